"""Compare piecewise answers branch by branch, since all the random trials may fall in one branch."""

from collections.abc import Callable
from fractions import Fraction

from derive.reading.tree import Node, literal, replace


def agree_in_each_case(answer: Node, key: Node, agree: Callable[[Node, Node], bool]) -> bool:
    """Whether the two switch at the same numbers, and each branch of either is a branch of the other."""
    own, theirs = _branches(answer), _branches(key)
    pairs = ((one, others) for ones, others in ((own, theirs), (theirs, own)) for one in ones)
    return _thresholds(answer) == _thresholds(key) and (
        len(own) == len(theirs) == 1
        or all(one in others or any(agree(one, other) for other in others) for one, others in pairs)
    )


def _branches(tree: Node) -> list[Node]:
    """One formula for each branch of the tree's first `cases`."""
    cases = next((node for node in tree.walk() if node.op == "cases"), None)
    return [replace(tree, {cases: value}) for value in cases.args[::2]] if cases else [tree]


def _thresholds(tree: Node) -> set[Fraction | None]:
    """The numbers in the tree's conditions, other than 0 and 1."""
    switches = (node for node in tree.walk() if node.op in ("cases", "indicator"))
    conditions = (each for node in switches for each in (node.args[1::2] if node.op == "cases" else node.args))
    return {literal(node) for each in conditions for node in each.walk() if node.op == "num"} - {0, 1}
