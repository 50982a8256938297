"""A step as the use of an equation from anywhere earlier in the text, in either direction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as changed

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.reading import Claim, Reading
from derive.checking.trials.questions import Ask, Question, ask_relation
from derive.reading.definitions import Definition, is_name
from derive.reading.tree import ONE, ZERO, Node, replace
from derive.reading.usage import COUNTERS

_UNEVALUATED = ("unreadable", "unknown-shape", "too-costly", "no-value")
MAX_CITED = 3  # equations in one step


def cited(link: Link, costs: Costs) -> Iterator[Reading]:
    """The step holds once a part that only one side has is replaced by what the text has equated it to."""
    if link.first and not link.statement.display or link.known is None and link.first and is_name(link.left.tree):
        return
    found = _equations_for(link)
    for chosen in [found, found[:1]] if found[1:] else [found] * len(found):
        doubt = Doubt("distant-fact", "this is not what an earlier equation gives", "", source=chosen[0].source)
        yield Claim(costs.identity, _ask(link, chosen), link.left.span, link.right.span, doubts=(doubt,))


def past_an_unread_row(link: Link, costs: Costs) -> Iterator[Reading]:
    """A row that could not be evaluated is passed over, and the chain goes on from the one before it."""
    previous, earlier = link.chain.previous, link.chain.before_last
    if previous and earlier and previous.code in _UNEVALUATED and link.sign in EQUALS and earlier.readable:
        doubt = Doubt("unreadable", "the line before could not be checked", "settle that first")
        ask, presumed = ask_relation(earlier, "=", link.right), ("the line before, which was not checked, is right",)
        yield Claim(costs.identity + 1, ask, earlier.span, link.right.span, doubts=(doubt,), presumed=presumed)


def _ask(link: Link, equations: Sequence[Definition]) -> Ask:
    plain, values = ask_relation(link.left, link.sign, link.right), {each.name: each.body for each in equations}

    def ask(flipped: frozenset[str]) -> Question:
        question = plain(flipped)
        conclusion = question.conclusion.map(lambda side: replace(side, values))
        return changed(question, conclusion=conclusion, cited=tuple(equations))

    return ask


def _equations_for(link: Link) -> list[Definition]:
    """For each such part, the largest first, the newest equation that brings the two sides closer."""
    library, (left, right) = link.context.equations, link.sides
    parts = [dict.fromkeys(side.walk()) for side in (left, right)]
    found: list[Definition] = []
    for own, other, side in ((parts[0], parts[1], right), (parts[1], parts[0], left)):
        for part in (part for part in own if part in library and part not in other):
            if any(part in each.name.walk() for each in found):
                continue
            usable = (each for each in reversed(library[part]) if _brings_closer(each, side, link))
            found += [each for each in [next(usable, None)] if each]
    return sorted(found, key=lambda each: -each.name.size)[:MAX_CITED]


def _brings_closer(equation: Definition, other: Node, link: Link) -> bool:
    part, value = equation.name, equation.body
    if equation in link.chain.equations or part in value.walk():
        return False
    if link.first and part in link.sides or any(link.scope.about(name).denied for name in part.free):
        return False  # saying it again does not make it so, and what it rested on may have been withdrawn
    known = link.scope.definitions.find(part)
    if (
        known
        and is_name(part)
        and known.name == part
        and value in (known.body, known.latest)
        and not known.only
        and not known.recurs
    ):
        return False  # the plain reading writes that out
    if not value.free:
        return not is_name(part) or part.op == "call" and value not in (ZERO, ONE)
    return (
        not (value.free - COUNTERS).isdisjoint(other.free) and len(value.free - COUNTERS - other.free - part.free) <= 1
    )
