"""Which decimals in a relation may stand for the numbers that round to them."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod

from derive.checking.searching.relations import Problem
from derive.reading.tree import Node, literal, make


def has_decimals(conclusion: Node) -> bool:
    return any(node.op == "num" and "." in node.name or node.name in ("%", "≈") for node in conclusion.walk())


def with_rounding(problem: Problem, on_both_sides: bool) -> Problem:
    """Mark as rounded each decimal that is a whole side, and each long one that no number given before equals."""
    return replace(problem, conclusion=_rounded(problem.conclusion, problem.assumed, on_both_sides))


def _rounded(conclusion: Node, assumed: Sequence[Node], on_both_sides: bool) -> Node:
    if conclusion.op != "rel":
        return conclusion.map(lambda part: _rounded(part, assumed, on_both_sides))
    left, right = conclusion.args
    exact = {_exactly(part) for tree in (left, *assumed) for part in tree.walk()}
    if on_both_sides:
        left = _marked(left, set(map(_exactly, right.walk())), 2, alone=False)
    elif left.op == "num" and right.op != "num" and "." in left.name:
        left = make("rounded", left)
    return conclusion.with_args(left, _marked(right, exact, 1 if on_both_sides else 2, alone=True))


def _exactly(node: Node) -> Fraction | None:
    """The value of a sum, product or square of numbers."""
    if node.op not in ("add", "mul", "pow") or node.free:
        return literal(node)
    values = [value for arg in node.args if (value := _exactly(arg)) is not None]
    if len(values) < len(node.args) or node.op == "pow" and values[1] != 2:
        return None
    return (
        values[0] ** 2
        if node.op == "pow"
        else sum(values, Fraction())
        if node.op == "add"
        else prod(values, start=Fraction(1))
    )


def _marked(side: Node, exact: set[Fraction | None], least_digits: int, alone: bool) -> Node:
    if side.op == "num":
        whole, _, decimals = side.name.partition("e")[0].partition(".")
        long = len((whole + decimals).lstrip("0")) >= least_digits
        return make("rounded", side) if decimals and (alone or long and literal(side) not in exact) else side
    if side.op == "div" and side.name in ("%", "≈"):  # 85%, or a whole number after ≈
        return (
            side.with_args(make("rounded", side.args[0]), side.args[1]) if side.args[0].op == "num" and alone else side
        )
    scientific = side.op == "mul" and not side.free and side.args[-1].op == "pow" and side.args[-1].args[0].name == "10"
    carries = scientific or side.op in ("neg", "matrix", "row", "transpose")
    return side.map(lambda part: _marked(part, exact, least_digits, alone and carries))
