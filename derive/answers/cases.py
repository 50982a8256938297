"""Piecewise answers. The worlds that are tried may all fall in one branch, so agreement there is not enough."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial

from derive.reading.tree import Node, literal


def agree_in_each_case(answer: Node, key: Node, agree: Callable[[Node, Node], bool]) -> bool:
    """Whether the two switch at the same numbers, and each branch of either is a branch of the other."""
    own, theirs = _branches(answer), _branches(key)
    pairs = ((one, others) for ones, others in ((own, theirs), (theirs, own)) for one in ones)
    return _thresholds(answer) == _thresholds(key) and (
        len(own) == len(theirs) == 1
        or all(one in others or any(agree(one, other) for other in others) for one, others in pairs)
    )


def replaced(values: Mapping[Node, Node], tree: Node) -> Node:
    """With these values for whole parts, whatever variables are bound round them."""
    return values.get(tree) or tree.map(partial(replaced, values))


def _branches(tree: Node) -> list[Node]:
    """The formula with each branch in the place of its first `cases`."""
    cases = next((node for node in tree.walk() if node.op == "cases"), None)
    return [replaced({cases: value}, tree) for value in cases.args[::2]] if cases else [tree]


def _thresholds(tree: Node) -> set[Fraction | None]:
    """The numbers in its conditions, but for 0 and 1."""
    switches = (node for node in tree.walk() if node.op in ("cases", "indicator"))
    conditions = (each for node in switches for each in (node.args[1::2] if node.op == "cases" else node.args))
    return {literal(node) for each in conditions for node in each.walk() if node.op == "num"} - {0, 1}
