"""The degree of a tree, typed or not, as a polynomial in some random variables."""

from math import inf

from derive.reading.tree import MOMENTS, Node, literal

_PRODUCTS = frozenset({"mul", "dot", "inner", "matmul", "hadamard"})
_LINEAR = frozenset({"add", "neg", "transpose", "matrix", "row", "sum", "stack", "entry", "given"})


def degree_in(node: Node, names: frozenset[str]) -> float:
    """It is infinite for what is no polynomial. A moment counts as a constant."""
    if names.isdisjoint(node.free) or node.op in MOMENTS:
        return 0
    if node.op in ("sym", "member"):
        return 1
    degrees = [degree_in(arg, names) for arg in node.args]
    if node.op == "pow" and (power := literal(node.args[1])) is not None and power > 0:
        base = node.args[0]
        return float(power) * (degree_in(base.args[0], names) if base.name == "norm" and power == 2 else degrees[0])
    if node.op in _PRODUCTS:
        return sum(degrees)
    is_linear = node.op in _LINEAR or node.op == "div" and not degrees[1] or node.name in ("tr", "diag")
    return max(degrees) if is_linear or not any(degrees) else inf
