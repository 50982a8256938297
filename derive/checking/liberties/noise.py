"""One letter may stand for a fresh draw of noise wherever it is written, as in a diffusion model."""

from collections.abc import Iterator
from itertools import count

from derive.checking.doubts.case import Doubt
from derive.checking.liberties.testing import holds, loosely
from derive.checking.roles.context import Link
from derive.checking.trials.posing import Attempt
from derive.checking.trials.questions import Question
from derive.reading.names import readable
from derive.reading.tree import MOMENTS, ONE, TWO, ZERO, Node, make, minus, relation


def merged(link: Link, failure: Attempt) -> Iterator[Doubt]:
    """Several draws become one with the same variance."""
    left, right = link.sides
    for name in sorted(left.free & right.free) if link.sign == "=" and not left.has(*MOMENTS) else ():
        draws = [sum(node.op == "sym" and node.name == name for node in side.walk()) for side in (left, right)]
        if "random" not in link.scope.about(name).traits or not draws[0] > draws[1] == 1:
            continue
        before, after = _mean_and_variance(left, name, draws[0]), _mean_and_variance(right, name, 1)
        if all(_agree(link, *pair) for pair in zip(before, after, strict=True)):
            shown = readable(name)
            yield loosely(f"this holds in law, if each {shown} is a new draw", f"give each {shown} a name of its own")


def _agree(link: Link, one: Node, other: Node) -> bool:
    question = Question(relation(one, "=", other))
    return holds(link, lambda flipped: question)


def _mean_and_variance(side: Node, name: str, draws: int) -> tuple[Node, Node]:
    """Those of a side that is linear in its standard draws."""
    mean = _with_one_draw(side, name, -1)
    weights = (minus(_with_one_draw(side, name, at), mean) for at in range(draws))
    return mean, make("add", ZERO, *(make("pow", weight, TWO) for weight in weights))


def _with_one_draw(side: Node, name: str, at: int) -> Node:
    """The side with 1 for the name in one of its places, and 0 in the others."""
    places = count()

    def filled(node: Node) -> Node:
        if node.op == "sym" and node.name == name:
            return ONE if next(places) == at else ZERO
        return node.map(filled)

    return filled(side)
