"""Which decimals in a relation may stand for the numbers that round to them."""

from derive.reading.tree import Node, make


def has_decimals(conclusion: Node) -> bool:
    return any(node.op == "num" and "." in node.name or node.name in ("%", "≈") for node in conclusion.walk())


def with_rounding(conclusion: Node, on_both_sides: bool) -> Node:
    """Mark a decimal that is a whole side, or a long one that the other side lacks."""
    if conclusion.op != "rel":
        return conclusion.map(lambda part: with_rounding(part, on_both_sides))
    left, right = conclusion.args
    if on_both_sides:
        left = _marked(left, right, 2, alone=False)
    elif left.op == "num" and right.op != "num" and "." in left.name:
        left = make("rounded", left)
    return conclusion.with_args(left, _marked(right, conclusion.args[0], 1 if on_both_sides else 2, alone=True))


def _marked(side: Node, other: Node, least_digits: int, alone: bool) -> Node:
    if side.op == "num":
        whole, _, decimals = side.name.partition("e")[0].partition(".")
        long = len((whole + decimals).lstrip("0")) >= least_digits or least_digits == 2 and len(decimals) >= 2
        return make("rounded", side) if decimals and (alone or long and side not in other.walk()) else side
    if side.op == "div" and side.name in ("%", "≈"):  # 85%, or a whole number after ≈
        return (
            side.with_args(make("rounded", side.args[0]), side.args[1]) if side.args[0].op == "num" and alone else side
        )
    scientific = side.op == "mul" and not side.free and side.args[-1].op == "pow" and side.args[-1].args[0].name == "10"
    carries = scientific or side.op in ("neg", "matrix", "row", "transpose")
    return side.map(lambda part: _marked(part, other, least_digits, alone and carries))
