"""Word an undecided step in its own terms: the part at issue, and what would settle it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.trials.changes import changed_parts, needed_equations, source_of, turning
from derive.checking.trials.presumptions import listed
from derive.checking.trials.questions import Question
from derive.reading.definitions import Definition, Definitions, is_name
from derive.reading.names import light, readable
from derive.reading.tree import MOMENTS, NAMED, OPTIMA, ZERO, Node
from derive.reading.usage import INDEX_LETTERS

MAX_TRACED = 30  # names, in the search for the definition that brings one in
MAX_LISTED = 3
_HARD = ("integral", "over", "limit", "diff", *sorted(OPTIMA), *MOMENTS, "sum", "prod", "call", "fn", "pow", "div")
_WRAPPERS = ("call", *MOMENTS)
_SETTLED_BY_EQUATION = ("needs-definition", "unknown-law", "unread-statement", "distant-fact", "no-value")
_SETTLED_BY_REWRITING = ("too-costly", "unreadable", "unknown-shape", "unknown-range")
_IMPOSED = 'if the line is a definition, an assumption or a quoted result, put "define" or "assume" before it'
_KNOWN = 'if the step is a known result, state it before the chain, after "assume"'


def advised(doubt: Doubt, question: Question, link: Link) -> Doubt:
    """The doubt, about a part that the step writes out, with the equation that the step needs where there is one."""
    conclusion = question.conclusion
    sides = (conclusion.args[0], conclusion.args[-1]) if conclusion.op == "rel" else (conclusion, conclusion)
    changed = (question.premises[-1], conclusion) if question.premises else changed_parts(*sides)
    doubt = _about_a_name(doubt, changed, link) if doubt.name else _about_a_part(doubt, changed)
    if doubt.code in ("needs-definition", "unknown-law") and link.scope.usage.foreign:
        doubt = replace(doubt, message=f"{doubt.message} (only English prose is read)")
    if doubt.code == "too-costly" and link.scope.is_unfollowed and not doubt.is_placed:
        doubt = replace(doubt, message=f"{doubt.message} (less is spent after several undecided steps)")
    if doubt.code not in (*_SETTLED_BY_EQUATION, *_SETTLED_BY_REWRITING) or doubt.is_plain:
        return doubt
    is_equation = not question.premises and question.test == "holds" and conclusion.name == "="
    needed = needed_equations(*sides) if is_equation else ""
    own = doubt.remedy or "add a line that works out that part"
    if needed and (changed != sides or " and " in needed):  # the whole step is not worth quoting back
        remedy = f"it holds if {needed}: check that, and state it before this step"
        return replace(doubt, remedy=f"{remedy}, or {own}" if doubt.code in _SETTLED_BY_REWRITING else remedy)
    if doubt.name and is_equation and not link.first and (turn := turning(light(doubt.name), *changed, sides)):
        return replace(doubt, remedy=f"state the equation that turns {turn[0]} into {turn[1]}")
    if not link.first or question.premises:
        return replace(doubt, remedy=f"{own}; {_KNOWN}" if is_equation else own)
    is_named = sides[0].op in (*NAMED, *MOMENTS)  # such a line most often says what the name stands for
    return replace(doubt, remedy=f"{_IMPOSED}; if not, {own}" if is_named else f"{own}; or, {_IMPOSED}")


def _about_a_name(doubt: Doubt, changed: tuple[Node, Node], link: Link) -> Doubt:
    """The doubt, reworded to quote the part that has its name, or the written name whose definition brings it in."""
    name, definitions = light(doubt.name), link.scope.definitions
    nodes = [node for side in changed for node in side.walk() if node.span]
    holders = [node for node in nodes if node.op in (*NAMED, *_WRAPPERS) and name in map(light, node.free)]
    if not holders:
        if traced := _bringing_in(name, filter(is_name, nodes), definitions):
            return _through_a_definition(doubt, *traced)
        return _unrelated(doubt, changed) if doubt.code == "needs-definition" else doubt
    part = holders[0]
    if doubt.code != "needs-definition" or definitions.find(part):
        return doubt
    if part.op not in _WRAPPERS:
        return _unrelated(doubt, changed)
    shown, known = source_of(part), definitions.function(part.name) if part.op == "call" else None
    if known and known.source:
        message = f"the earlier formula for {readable(part.name)} does not give {shown}"
        return replace(doubt, message=message, remedy=f"write an equation for {shown} first", source=known.source)
    return replace(doubt, message=f"nothing that was read gives {shown}", remedy=f"write an equation for {shown} first")


def _unrelated(doubt: Doubt, changed: tuple[Node, Node]) -> Doubt:
    """The doubt, reworded to list the names that only one side has."""
    lost, gained = _only_in(*changed), _only_in(*changed[::-1])
    if lost and changed[1] == ZERO:
        message = f"nothing that was read makes {source_of(changed[0]) or 'the left side'} zero"
        return replace(
            doubt, message=message, remedy="first state the equation that this rearranges or puts values into"
        )
    if lost and gained:
        message = f"this has {gained} in place of {lost}, and nothing that was read relates them"
        return replace(doubt, message=message, remedy=f"first state the equation that relates {gained} to {lost}")
    if gained:
        message = f"this brings in {gained}, which nothing that was read relates to what comes before"
        return replace(doubt, message=message, remedy=f"first state the equation that defines {gained}")
    if lost:
        message = f"this loses {lost}, and nothing that was read says why"
        return replace(doubt, message=message, remedy=f"first state the value or the equation that removes {lost}")
    return doubt


def _only_in(own: Node, other: Node) -> str:
    """The first few names of one part that the other lacks, as they are written."""
    lone = set(map(light, own.free - INDEX_LETTERS)).difference(map(light, other.free))
    found: dict[str, str] = {}
    for node in (node for node in own.walk() if node.op in NAMED and light(node.name) in lone):
        found.setdefault(light(node.name), source_of(node) or readable(node.name))
    return listed(list(found.values())[:MAX_LISTED]) if found else ""


def _through_a_definition(doubt: Doubt, written: Node, definition: Definition) -> Doubt:
    """The doubt about a name that the step does not write, but that one of its definitions brings in."""
    shown, name = source_of(written), readable(doubt.name)
    message = (
        f"{shown} was defined in terms of {name}, and nothing that was read relates {name} to the rest of this step"
    )
    remedy = f"define {shown} again if it means something else here, or state the equation for {name} that this uses"
    return replace(doubt, message=message, remedy=remedy, source=definition.source or doubt.source)


def _bringing_in(name: str, written: Iterable[Node], definitions: Definitions) -> tuple[Node, Definition] | None:
    """The written name whose definitions lead to another, and the last of those."""
    pending = [(node, node) for node in written]
    for origin, node in islice(pending, MAX_TRACED):
        if found := definitions.find(node):
            if name in map(light, found.body.free | found.latest.free):
                return origin, found
            pending += [(origin, part) for part in found.body.walk() if is_name(part)]
    return None


def _about_a_part(doubt: Doubt, changed: tuple[Node, Node]) -> Doubt:
    """The doubt, prefixed with the costliest operator in the part that changes, which is the likeliest cause."""
    nodes = [node for side in changed for node in side.walk() if node.op in _HARD and node.span and node.free]
    if doubt.code not in ("no-value", "too-costly", "unreadable") or not nodes or doubt.is_placed:
        return doubt
    shown = source_of(min(nodes, key=lambda node: _HARD.index(node.op)))
    return doubt if shown[:20] in doubt.message else replace(doubt, message=f"at {shown}: {doubt.message}")
