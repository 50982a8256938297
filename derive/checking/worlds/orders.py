"""The degree of a body in its random variables, which says how many nodes a Gauss rule needs to average it exactly."""

from math import inf

from derive.checking.worlds.world import Setting
from derive.reading.families import FAMILIES
from derive.reading.tree import MOMENTS, Node, literal

MAX_DEGREE = 12


def degree(node: Node, setting: Setting, within: frozenset[str] = frozenset()) -> float:
    """The degree of an expression as a polynomial in the variables that have infinitely many values.

    `within` are the variables that count as constants: they are fixed, or it is a parameter of their laws.
    """
    if not any(name in node.free for name in setting.random):
        return 0
    op, args = node.op, node.args
    if op in ("sym", "member"):
        if node.name in within:
            return 0
        law = setting.quantities[node.name].facts.law
        inner = within | {node.name}
        parameters = [
            _through(law.name, at, degree(arg, setting, inner))
            for law in filter(None, [law])
            for at, arg in enumerate(law.args)
        ]
        return max([int(is_unbounded(node.name, setting)), *parameters])
    if op in MOMENTS:
        return (
            (1 if op == "E" else 2) * max(degree(arg, setting, within) for arg in args) if args[-1].op == "given" else 0
        )
    if op == "pow" and (power := literal(args[1])) is not None and power >= 0:
        if args[0].op == "fn" and args[0].name in ("norm", "abs", "sqrt") and len(args[0].args) == 1 and power % 2 == 0:
            return degree(args[0].args[0], setting, within) * int(power) / (2 if args[0].name == "sqrt" else 1)
        return (
            degree(args[0], setting, within) * int(power)
            if power.denominator == 1 or not degree(args[0], setting, within)
            else inf
        )
    degrees = [degree(arg, setting, within) for arg in args]
    if op in ("mul", "matmul", "hadamard", "kron"):
        return sum(degrees)
    if op == "prod":
        return degrees[0] * 5
    if op == "div" and not degrees[1] or op in ("sum", "stack", "entry", "diff", "at") and not any(degrees[1:]):
        return degrees[0]
    linear = (
        op in ("add", "neg", "transpose", "matrix", "row", "given") or op == "fn" and node.name in ("tr", "diag", "vec")
    )
    return max(degrees) if linear or not any(degrees) else inf


def _through(family: str, place: int, found: float) -> float:
    """The degree that a variable has by way of a parameter of its law, which itself has the degree `found`."""
    return found if not found or FAMILIES[family].parameters[place].is_polynomial else inf


def is_unbounded(name: str, setting: Setting) -> bool:
    law = setting.quantities[name].facts.law
    return law is not None and not FAMILIES[law.name].is_finite
