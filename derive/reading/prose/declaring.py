"""Decide which chains are declarations, and merge new declarations into the scope."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.reading.blocks import ReadError, Span
from derive.reading.facts import ANY, Fact, Facts, Trait, merged
from derive.reading.names import stem, under
from derive.reading.prose.cues import Cue
from derive.reading.prose.declarations import combine, consequences
from derive.reading.prose.domains import domain
from derive.reading.prose.forms import BOUND_SIGNS, declarations
from derive.reading.prose.laws import law_in
from derive.reading.prose.subjects import Declaration, subjects, traits
from derive.reading.scope import Description, Scope
from derive.reading.syntax.sentences import Sentence, WrittenLine
from derive.reading.tree import ONE, OPTIMA, Node, arguments, literal, make

Heads = dict[tuple[str, bool], WrittenLine]  # by name, and whether it has an index

_KINDS: frozenset[Trait] = frozenset({"real", "integer", "random", "event", "function"})


def heads_in(sentence: Sentence) -> Heads:
    """The first chain of the sentence that gives each name a value or a law."""
    heads: Heads = {}
    for line in sentence.lines:
        if (line.equates or line.signs[:1] == [r"\sim"]) and len(named := subjects(line.sides[0].written)) == 1:
            heads.setdefault((named[0].name, bool(named[0].indices)), line)
    return heads


def declared_by(line: WrittenLine, cue: Cue, display: bool, scope: Scope, heads: Heads) -> list[Declaration]:
    """The declarations that a chain makes; none if it is more likely a claim or a step in solving."""
    if not line.signs or cue.denied or line.chain.link in ("implies", "iff", "or"):
        return []
    found, sign = declarations(line, scope), line.signs[-1]
    if not found or cue.stipulates or (line.chain.aside and sign != "="):
        return found
    if sign == r"\sim" and display and _is_posterior(line, cue, scope):
        return []
    if sign == r"\in" and any(facts.shape for _, facts in found) or any("index" in facts.traits for _, facts in found):
        return found
    for subject, _ in found:
        if _is_defined(subject.name, scope) or heads.get((subject.name, bool(subject.indices)), line) is not line:
            return []  # what is said of a defined name can be checked
        if sign in BOUND_SIGNS and "arbitrary" in scope.about(subject.name).traits and (display or subject.squared):
            return []
    return [] if _is_claim(line, found, cue, display) else found


def _is_posterior(line: WrittenLine, cue: Cue, scope: Scope) -> bool:
    """Whether `θ | y ~ ...` is a result: it follows "hence", a prior or conditional density of θ, or a law of y."""
    left = line.sides[0].written
    if left is None or left.op != "tuple" or left.args[0].op != "sym" or left.args[-1].op != "given":
        return False
    laws = (scope.about(name).law for name in left.args[-1].free)
    heads = (definition.name for definition in scope.definitions if definition.name.op == "call")
    is_worked_out = any(head.args[0] == left.args[0] and head.args[-1].op == "given" for head in heads)
    has_prior = scope.about(left.args[0].name).law is not None and not scope.is_distant(left.args[0].name)
    return (
        cue.role == "conclude"
        or has_prior
        or is_worked_out
        or any(law and left.args[0].name in law.free for law in laws)
    )


def _is_claim(line: WrittenLine, found: list[Declaration], cue: Cue, display: bool) -> bool:
    sign, concluded = line.signs[-1], cue.role == "conclude"
    if sign == r"\in":
        return concluded
    if sign == r"\sim":
        middle = line.sides[1].written if len(line.signs) > 1 else None
        is_mean = concluded and any(under("bar", subject.name) for subject, _ in found)
        return cue.cited or is_mean or (middle is not None and not middle.has("dots"))
    if sign not in BOUND_SIGNS:
        return display and cue.role in ("conclude", "solve")
    bounds = [bound for _, facts in found for _, bound in facts.bounds]
    if all(literal(bound) in (0, 1) for bound in bounds):
        return concluded and (display or cue.consequent)
    return display or concluded or not all(literal(bound) is not None or bound.op == "sym" for bound in bounds)


def _is_defined(name: str, scope: Scope) -> bool:
    keys = (name, name + "_", name.partition("_{")[0] + "_")
    found = (definition for key in keys for definition in scope.definitions.table.get(key, ()))
    return not scope.is_distant(name) and any(definition.only != "data" for definition in found)


def domains_under_operators(sentence: Sentence, scope: Scope) -> Iterator[dict[str, Facts]]:
    """The facts implied by the subscript of a max, min or expectation, or by a name's place in a normal law."""
    trees = (side.written for line in sentence.lines for side in line.sides if side.written)
    for node in (node for tree in trees for node in tree.walk() if node.op in (*OPTIMA, "fn", "apply")):
        if node.op == "apply":
            yield from _covariances(node)
            continue
        under = node.args[0] if node.op == "fn" else node.args[1]
        if unit := next(filter(None, map(_of_unit_length, under.walk())), ""):
            yield {unit: merged(traits("unit"), Facts((ANY, ONE)))}
        elif under.op == "rel":
            with suppress(ReadError):
                if facts := _facts_in(under, scope):
                    yield combine([(subject, facts) for subject in subjects(under.args[0])])


def _of_unit_length(constraint: Node) -> str:
    """The name u in a constraint ‖u‖ = 1 or u'u = 1; empty for any other."""
    if constraint.op != "rel" or constraint.name != "=" or constraint.args[1] != ONE:
        return ""
    length = constraint.args[0]
    length = length.args[0] if length.op == "sup" and length.args[1].name == "2" else length
    length = length.args[0] if length.op == "sub" and length.args[1].name == "2" else length
    vector = length.args[-1] if length.name == "norm" or length.op == "mul" and len(length.args) == 2 else length
    is_square = length.op == "mul" and length.args[0].args[:1] == (vector,)
    return vector.name if vector.op == "sym" and (length.name == "norm" or is_square) else ""


def _covariances(call: Node) -> Iterator[dict[str, Facts]]:
    """Mark as symmetric the capital letter in the covariance's place of a normal law or density."""
    head, parts = call.args[0], arguments(make("call", *call.args[1:]))
    if head.op == "sym" and stem(head.name) in ("N", "MN") and len(parts) > 1:
        for subject in (subject for part in parts[-len(stem(head.name)) :] for subject in subjects(part)):
            if stem(subject.name)[0].isupper() and stem(subject.name) != "I" and not subject.squared:
                yield {subject.name: traits("symmetric")}


def _facts_in(condition: Node, scope: Scope) -> Facts | None:
    sign, limit = condition.name, condition.args[1]
    if sign == "in":
        return domain(limit, scope)
    if sign == "~":
        law = law_in(limit, scope)
        return law and merged(law, traits("random"))
    return Facts(bounds=((sign, limit),)) if sign in BOUND_SIGNS.values() and limit.op == "num" else None


class Declarer:
    """Adds declarations to a scope. Those made since the last display accumulate, and may replace older ones."""

    def __init__(self) -> None:
        self._recent: set[str] = set()
        self._cases: list[Fact] = []  # said of a known name after an "if"

    def declare(
        self,
        declared: dict[str, Facts],
        scope: Scope,
        places: dict[str, Span],
        afresh: bool = False,
        one_case: bool = False,
    ) -> None:
        """Add facts to the scope, where `places` has the span of each name.

        `afresh` is for a sentence such as "Now let ...", which replaces old facts. With `one_case`, the facts last only
        until `end_cases`.
        """
        elsewhere = next(iter(places.values()), None)
        for name, new in declared.items():
            if new.mean and name in new.mean.free:  # "our solution for w is unbiased for w" is not about w itself
                continue
            if name not in self._recent or afresh and "arbitrary" in new.traits and _says_kind(new):
                _drop_replaced(name, new, scope, afresh)
            if _has_contradictory_bounds(merged(scope.about(name), new)):  # the bounds belong to different cases
                earlier = scope.record.get(name, ())
                scope.keep(name, (replace(fact, what=replace(fact.what, bounds=())) for fact in earlier))
                new = replace(new, bounds=())
            last = scope.record.get(name, ())[-1:]
            fact = Fact(name, new, places.get(name) or elsewhere or (last[0].span if last else None))
            is_known = scope.is_declared(name) and not scope.is_distant(name) or "symmetric" in new.traits
            if one_case and is_known and not _says_kind(new):
                self._cases.append(fact)
            scope.add(fact)
            if _says_kind(new) or new.bounds or new.denied or not scope.is_distant(name):
                scope.refresh(name)
            if "arbitrary" in new.traits and not _says_kind(new) or new.denied:
                scope.unread.pop(name, None)
        self._recent.update(declared)
        for name, facts in consequences(declared).items():
            if not _is_defined(name, scope):
                shape = scope.about(name).shape
                is_array = shape is not None and shape[0].name != "1"
                scope.add(Fact(name, replace(facts, bounds=()) if is_array else facts, elsewhere))

    def describe(self, name: str, words: frozenset[str], scope: Scope) -> None:
        """Record what the text says that a name is. If it said something else before, the old results lapse."""
        old = scope.descriptions.get(name)
        is_reworded = old is not None and not (old.words <= words or words <= old.words) and name not in self._recent
        if is_reworded:
            scope.definitions.forget_results(name)
            scope.equations.forget(name)
        scope.descriptions[name] = Description(words, scope.clock, is_reworded)

    def end_sentences(self) -> None:
        """Note that a display or heading has passed, so the next declaration of a name may replace the old one."""
        self._recent = set()

    def end_cases(self, scope: Scope) -> None:
        """Withdraw the facts that held for one case. Their names count as unread, since the case may still be meant."""
        for fact in self._cases:
            if any(other is fact for other in scope.record.get(fact.about, ())):
                scope.keep(fact.about, (other for other in scope.record[fact.about] if other is not fact))
                scope.unread.update({fact.about: fact.span} if fact.span else {})
        self._cases = []


def _drop_replaced(name: str, new: Facts, scope: Scope, afresh: bool) -> None:
    """Drop the facts that a new declaration replaces."""
    old = scope.record.get(name, ())
    if _supersedes(new, scope.facts.get(name, Facts()), afresh, scope.is_distant(name)):
        _forget(name, scope)
        if afresh:
            scope.equations.forget(name)
    elif new.bounds and old:

        def still_holds(bound: tuple[str, Node]) -> bool:
            return not afresh and not _clashes(bound, new)

        bounds = [tuple(filter(still_holds, fact.what.bounds)) for fact in old]
        scope.keep(name, (replace(f, what=replace(f.what, bounds=b)) for f, b in zip(old, bounds, strict=True)))


def _says_kind(facts: Facts) -> bool:
    return bool(facts.shape or facts.member_shape or facts.traits & _KINDS)


def _supersedes(new: Facts, old: Facts, afresh: bool, distant: bool) -> bool:
    """Whether a declaration gives the letter a new meaning, as opposed to adding to the old one."""
    if not _says_kind(new):
        return distant and bool(new.bounds)
    shapes = ((old.shape, new.shape), (old.member_shape, new.member_shape))
    return afresh or distant or any(a and b and merged(Facts(a), Facts(b)).shape != a for a, b in shapes)


def _forget(name: str, scope: Scope) -> None:
    scope.unread.pop(name, None)
    if name not in scope.facts and not scope.is_distant(name):
        return
    partners = scope.about(name).independent_of & scope.facts.keys()
    scope.definitions.forget(name)
    scope.keep(name, ())
    for other in partners:
        apart = [replace(fact.what, independent_of=fact.what.independent_of - {name}) for fact in scope.record[other]]
        scope.keep(other, (replace(fact, what=what) for fact, what in zip(scope.record[other], apart, strict=True)))


def _clashes(bound: tuple[str, Node], new: Facts) -> bool:
    return any(sign[0] == bound[0][0] or limit == bound[1] for sign, limit in new.bounds)


def _has_contradictory_bounds(facts: Facts) -> bool:
    ends = [(sign, value) for sign, bound in facts.bounds if (value := literal(bound)) is not None]
    lows, highs = ([end for end in ends if end[0][0] == side] for side in "><")
    return any(a > b or a == b and (up, down) != (">=", "<=") for up, a in lows for down, b in highs)
