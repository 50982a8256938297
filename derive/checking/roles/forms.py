"""Questions about the form of a side."""

from derive.reading.definitions import is_square
from derive.reading.names import estimated, light
from derive.reading.tree import MOMENTS, OPTIMA, Node, Op, literal

OPERATORS: tuple[Op, ...] = ("diff", "integral", "limit", *OPTIMA, *MOMENTS)


def is_name_or_number(node: Node) -> bool:
    return node.op in ("sym", "member") or literal(node) is not None or node.name == "%"


def is_number(node: Node) -> bool:
    """Whether it is a number with no arithmetic in it."""
    return node.op == "num" or node.name == "%" or node.op == "neg" and is_number(node.args[0])


def base_of(name: Node) -> Node:
    """The sigma of sigma^2."""
    return name.args[0] if is_square(name) else name


def unknowns_in(*nodes: Node) -> set[str]:
    """The names in some trees, with each estimate as its parameter."""
    return {light(estimated(name)) for node in nodes for name in node.free}


def has_estimate(*nodes: Node) -> bool:
    return any(estimated(name) != name for node in nodes for name in node.free)


def is_computed(node: Node) -> bool:
    """Whether a side asks for something to be worked out: a derivative, an integral, an expectation."""
    return node.op in (*OPERATORS, "at") or node.op in ("neg", "mul", "transpose", "fn") and is_computed(node.args[-1])


def core(node: Node) -> Node:
    """A derivative, without the point that it is taken at."""
    while node.op in ("at", "transpose"):
        node = node.args[0]
    return node


def derivative_order(node: Node | None) -> int:
    if node is None:
        return 0
    inner = core(node)
    inner = inner.args[0].args[0] if inner.op == "matrix" else inner
    return 1 + derivative_order(inner.args[0]) if inner.op == "diff" else 0
