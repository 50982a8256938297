"""Word an undecided step in its own terms: the part at issue, and what would settle it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import Link
from derive.checking.trials.difference import Pair, difference
from derive.checking.trials.edits import MAX_QUOTED, quoted, shortened
from derive.checking.trials.questions import Question
from derive.reading.definitions import Definition, Definitions, is_name
from derive.reading.names import light, readable
from derive.reading.tree import MOMENTS, NAMED, OPTIMA, ZERO, Node

MAX_EQUATIONS = 2
_HARD = ("integral", "over", "limit", "diff", *sorted(OPTIMA), *MOMENTS, "sum", "prod", "call", "fn", "pow", "div")
SHORT = 100  # characters: a longer step is not worth quoting back as the equation that it needs
LONGEST = 120  # characters, in one side of such an equation
MAX_TRACED = 30  # names, in the search for the definition that brings one in
_WRAPPERS = ("call", *MOMENTS)
_SETTLED_BY_EQUATION = ("needs-definition", "unknown-law", "unread-statement", "distant-fact", "no-value")
_SETTLED_BY_REWRITING = ("too-costly", "unreadable")
_IMPOSED = 'or, if the line is a definition, an assumption or a quoted result, put "define" or "assume" before it'


def advised(doubt: Doubt, question: Question, link: Link) -> Doubt:
    """The doubt, about a part that the step writes out, with the equation that the step needs where there is one."""
    conclusion = question.conclusion
    sides = conclusion.args if conclusion.op == "rel" else (conclusion, conclusion)
    changed = sides if question.premises else difference(sides[0], sides[1])
    doubt = _about_a_name(doubt, changed, link) if doubt.name else _about_a_part(doubt, changed)
    if doubt.code not in (*_SETTLED_BY_EQUATION, *_SETTLED_BY_REWRITING):
        return doubt
    is_equation = not question.premises and question.test == "holds" and conclusion.name == "="
    needed = _needed(sides[0], sides[1]) if is_equation else ""
    own = doubt.remedy or "add a line that works out that part"
    if needed and (changed != sides or not link.first and len(needed) <= SHORT):
        remedy = f"it holds if {needed}: state that before this step"
        return replace(doubt, remedy=f"{remedy}, or {own}" if doubt.code in _SETTLED_BY_REWRITING else remedy)
    if doubt.name and is_equation and not link.first and (turn := _turning(light(doubt.name), *changed)):
        return replace(doubt, remedy=f"state the equation that turns {turn[0]} into {turn[1]}")
    return replace(doubt, remedy=f"{own}; {_IMPOSED}" if link.first and not question.premises else own)


def _about_a_name(doubt: Doubt, changed: tuple[Node, ...], link: Link) -> Doubt:
    """The doubt, reworded to quote the part that has its name, or the written name whose definition brings it in."""
    name, definitions = light(doubt.name), link.scope.definitions
    nodes = [node for side in changed for node in side.walk() if node.span]
    holders = [node for node in nodes if node.op in (*NAMED, *_WRAPPERS) and name in map(light, node.free)]
    if not holders:
        if not (traced := _bringing_in(name, [node for node in nodes if is_name(node)], definitions)):
            return doubt
        message = f"with {_text(traced[0])} written out as it was defined, {doubt.message}"
        return replace(doubt, message=message, source=traced[1].source or doubt.source)
    part = holders[0]
    shown, known = _text(part), definitions.function(part.name) if part.op == "call" else None
    if doubt.code == "needs-definition" and part.op == "member" and shown and not definitions.find(part):
        remedy = f"write the equation for {shown} that this step uses"
        return replace(doubt, message=f"{shown} stands on one side only", remedy=remedy)
    if doubt.code != "needs-definition" or part.op not in _WRAPPERS or definitions.find(part):
        return doubt
    if known and known.source:
        message = f"the earlier formula for {readable(part.name)} does not give {shown}"
        return replace(doubt, message=message, remedy=f"write {shown} out first", source=known.source)
    return replace(doubt, message=f"nothing that was read gives {shown}", remedy=f"write an equation for {shown} first")


def _bringing_in(name: str, written: list[Node], definitions: Definitions) -> tuple[Node, Definition] | None:
    """The written name whose definitions lead to another, and the last of those."""
    pending = [(node, node) for node in written]
    for origin, node in islice(pending, MAX_TRACED):
        if found := definitions.find(node):
            if name in map(light, found.body.free | found.latest.free):
                return origin, found
            pending += [(origin, part) for part in found.body.walk() if is_name(part)]
    return None


def _about_a_part(doubt: Doubt, changed: tuple[Node, ...]) -> Doubt:
    """The doubt, prefixed with the costliest operator in the part that changes, which is the likeliest cause."""
    nodes = [node for side in changed for node in side.walk() if node.op in _HARD and node.span and node.free]
    if doubt.code not in ("no-value", *_SETTLED_BY_REWRITING) or not nodes or doubt.is_placed:
        return doubt
    part = min(nodes, key=lambda node: _HARD.index(node.op))
    return replace(doubt, message=f"at {_text(part)}: {doubt.message}")


def _needed(left: Node, right: Node) -> str:
    """The equations between the parts that change, if they can be quoted whole."""
    pairs = list(_changes(left, right))
    pairs = pairs if len(pairs) <= MAX_EQUATIONS else [difference(left, right)]
    equations = [[_text(part, LONGEST) for part in (pair[::-1] if pair[0] == ZERO else pair)] for pair in pairs]
    is_whole = all(text and not text.endswith("…") for equation in equations for text in equation)
    return " and ".join(map(" = ".join, equations)) if is_whole else ""


def _turning(name: str, left: Node, right: Node) -> tuple[str, str] | None:
    """The smallest parts, in the same place on each side, of which one has the name."""
    left, right = difference(left, right)
    if left.op == right.op in ("add", "mul", "div") and len(left.args) == len(right.args):
        pairs = [(a, b) for a, b in zip(left.args, right.args, strict=True) if name in map(light, a.free ^ b.free)]
        if pairs and (found := _turning(name, *pairs[0])):
            return found
    texts = _text(left), _text(right)
    return texts if all(text and not text.endswith("…") for text in texts) else None


def _changes(left: Node, right: Node) -> Iterator[Pair]:
    """Each part that a step replaces, with what replaces it."""
    left, right = difference(left, right)
    is_alike = left.op == right.op in ("add", "mul", "div") and len(left.args) == len(right.args)
    pairs = list(zip(left.args, right.args, strict=True)) if is_alike else []
    is_aligned = any(a == b for a, b in pairs) or all(difference(*pair) != pair for pair in pairs)
    if pairs and is_aligned:
        yield from dict.fromkeys(change for a, b in pairs if a != b for change in _changes(a, b))
    else:
        yield left, right


def _text(node: Node, longest: int = MAX_QUOTED) -> str:
    """As it was written; a sum or product that has lost some of its parts is put together from the rest."""
    if node.span or node.op not in ("add", "mul", "dot"):
        return quoted(node.span, longest) if node.span else "0" * (node == ZERO)
    parts = [_text(arg, longest) or arg.op == "neg" and f"- {_text(arg.args[0], longest)}" or "" for arg in node.args]
    joined = (" + " if node.op == "add" else " ").join(parts).replace("+ -", "-").replace("+ +", "+")
    return shortened(joined, longest) if all(parts) else ""
