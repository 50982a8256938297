"""Which chains declare, and how a new declaration meets what the scope has already."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.reading.blocks import ReadError
from derive.reading.facts import Facts
from derive.reading.prose.cues import Cue
from derive.reading.prose.declarations import combine, consequences
from derive.reading.prose.forms import BOUND_SIGNS, Declaration, declarations, domain, law_in, merged, subjects, traits
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Line, Sentence
from derive.reading.tree import OPTIMA, Node, literal

Heads = dict[tuple[str, bool], Line]  # by name, and whether it has an index

_KINDS = frozenset({"real", "integer", "random", "event", "function"})


def heads_in(sentence: Sentence) -> Heads:
    """The first chain of the sentence that gives each name a value or a law."""
    heads: Heads = {}
    for line in sentence.lines:
        if (line.equates or line.signs[:1] == [r"\sim"]) and len(named := subjects(line.sides[0].written)) == 1:
            heads.setdefault((named[0].name, bool(named[0].indices)), line)
    return heads


def declared_by(line: Line, cue: Cue, display: bool, scope: Scope, heads: Heads) -> list[Declaration]:
    """What a chain declares here. The same form may instead be a claim, or a step in solving."""
    if not line.signs or cue.false or line.chain.link in ("implies", "iff", "or"):
        return []
    found, sign = declarations(line, scope), line.signs[-1]
    if not found or cue.role == "assume" or (line.chain.aside and sign != "="):
        return found
    if sign == r"\in" and any(facts.shape for _, facts in found):
        return found
    for subject, _ in found:
        if _is_defined(subject.name, scope) or heads.get((subject.name, bool(subject.indices)), line) is not line:
            return []  # what is said of a defined name can be checked
    return [] if _is_claim(line, found, cue, display) else found


def _is_claim(line: Line, found: list[Declaration], cue: Cue, display: bool) -> bool:
    sign, concluded = line.signs[-1], cue.role == "conclude"
    if sign == r"\in":
        return concluded
    if sign == r"\sim":
        middle = line.sides[1].written if len(line.signs) > 1 else None
        return cue.cited or (middle is not None and not middle.has("dots"))
    if sign not in BOUND_SIGNS:
        return display and cue.role in ("conclude", "solve")
    bounds = [bound for _, facts in found for _, bound in facts.bounds]
    if all(literal(bound) in (0, 1) for bound in bounds):
        return display and concluded
    return display or concluded or not all(literal(bound) is not None or bound.op == "sym" for bound in bounds)


def _is_defined(name: str, scope: Scope) -> bool:
    keys = (name, name + "_", name.partition("_{")[0] + "_")
    found = (definition for key in keys for definition in scope.definitions.table.get(key, ()))
    return name not in scope.stale and any(definition.only != "data" for definition in found)


def domains_under_operators(sentence: Sentence, scope: Scope) -> Iterator[dict[str, Facts]]:
    """What is declared under each max, min or expectation."""
    trees = (side.written for line in sentence.lines for side in line.sides if side.written)
    for node in (node for tree in trees for node in tree.walk() if node.op in (*OPTIMA, "fn")):
        under = node.args[0] if node.op == "fn" else node.args[1]
        if under.op == "rel":
            with suppress(ReadError):
                if facts := _facts_in(under, scope):
                    yield combine([(subject, facts) for subject in subjects(under.args[0])])


def _facts_in(condition: Node, scope: Scope) -> Facts | None:
    sign, limit = condition.name, condition.args[1]
    if sign == "in":
        return domain(limit, scope)
    if sign == "~":
        law = law_in(limit, scope)
        return law and merged(law, traits("random"))
    return Facts(bounds=((sign, limit),)) if sign in BOUND_SIGNS.values() and limit.op == "num" else None


def record(declared: dict[str, Facts], scope: Scope, recent: set[str], afresh: bool = False) -> None:
    """Put declarations in the scope. They add to the `recent` ones, and may take the place of older ones."""
    for name, new in declared.items():
        old = scope.facts.get(name, Facts())
        if name not in recent and _supersedes(new, old, afresh, name in scope.stale):
            _forget(name, scope)
            old = Facts()
        elif name not in recent and new.bounds:
            old = replace(old, bounds=tuple(bound for bound in old.bounds if not afresh and not _clashes(bound, new)))
        scope.facts[name] = merged(old, new)
        if _says_kind(new) or new.bounds or name not in scope.stale:
            scope.refresh(name)
    recent.update(declared)
    for name, facts in consequences(declared).items():
        if _is_defined(name, scope):
            continue
        old = scope.facts.get(name, Facts())
        is_array = old.shape is not None and old.shape[0].name != "1"
        scope.facts[name] = merged(old, replace(facts, bounds=()) if is_array else facts)


def _says_kind(facts: Facts) -> bool:
    return bool(facts.shape or facts.member_shape or facts.traits & _KINDS)


def _supersedes(new: Facts, old: Facts, afresh: bool, stale: bool) -> bool:
    """Whether a letter is being used for something else."""
    if not _says_kind(new):
        return stale and bool(new.bounds)
    shapes = ((old.shape, new.shape), (old.member_shape, new.member_shape))
    return afresh or stale or any(a and b and merged(Facts(a), Facts(b)).shape != a for a, b in shapes)


def _forget(name: str, scope: Scope) -> None:
    if name not in scope.facts and name not in scope.stale:
        return
    scope.definitions.forget(name)
    for other, facts in scope.facts.items():
        if name in facts.independent_of:
            scope.facts[other] = replace(facts, independent_of=facts.independent_of - {name})


def _clashes(bound: tuple[str, Node], new: Facts) -> bool:
    return any(sign[0] == bound[0][0] or limit == bound[1] for sign, limit in new.bounds)
