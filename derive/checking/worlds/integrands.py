"""Take an integrand apart into terms, each a polynomial in the variable times what may be a density's kernel."""

from collections.abc import Iterator
from functools import partial
from math import inf
from typing import NamedTuple

from derive.checking.worlds.conditions import CUT, kinks
from derive.reading.degrees import degree_in
from derive.reading.families import FAMILIES
from derive.reading.functions import PIECEWISE
from derive.reading.tree import MOMENTS, ONE, TWO, Node, function, literal, make, num, product

MAX_TERMS = 6
MAX_DEGREE = 6  # of one factor; a higher power is part of the kernel

# Functions with corners or jumps that `kinks` does not find. An inverse has them where it undoes a wave.
_UNCUT = PIECEWISE - CUT | {"norm", "delta", "arcsin", "arccos", "arctan", "arcosh"}


class Term(NamedTuple):
    kernel: Node
    polynomial: Node = ONE  # between any two kinks
    degree: float = 0
    logged: Node | None = None  # its logarithm is one more factor


def terms_of(body: Node, name: str) -> list[Term]:
    """The terms of a body in the variable with this name; none if it jumps at places that `kinks` does not find."""
    if _has_other_kinks(body, name):
        return []
    terms = []
    for factors in _expanded(list(_factors(body)), name):
        degrees = [degree_in(_as_polynomial(name, factor), frozenset({name})) for factor in factors]
        kernel = [factor for factor, degree in zip(factors, degrees, strict=True) if degree > MAX_DEGREE]
        rest = [factor for factor, degree in zip(factors, degrees, strict=True) if degree <= MAX_DEGREE]
        logs = [factor for factor in kernel if factor.op == "fn" and factor.name == "log"]
        logged = kernel.pop(kernel.index(logs[0])).args[0] if len(logs) == 1 else None
        terms.append(Term(product(kernel), product(rest), sum(each for each in degrees if each <= MAX_DEGREE), logged))
    return terms


def is_smooth(body: Node, name: str) -> bool:
    """Whether one formula gives the body for all values of a variable."""
    return not _has_other_kinks(body, name) and not any(name in kink.free for kink in kinks(body))


def _has_other_kinks(node: Node, name: str) -> bool:
    if name not in node.free:
        return False
    if node.op == "pow" and node.args[0].name == "norm" and node.args[1] == TWO and not node.args[0].args[1:]:
        return _has_other_kinks(node.args[0].args[0], name)
    if node.op == "fn" and node.name in _UNCUT or _may_be_a_modulus(node, name):
        return True
    if node.op == "fn" and node.name in ("max", "min") and not node.args[1:]:
        return True
    if node.op == "density":  # at an end of its support, other than where the variable's own range ends
        ends = [end for end in FAMILIES[node.name].values[:2] if end is not None]
        if any(isinstance(end, str) for end in ends) or ends and node.args[0].args and name in node.args[0].free:
            return not FAMILIES[node.name].discrete
    return any(_has_other_kinks(arg, name) for arg in node.args)


def _may_be_a_modulus(node: Node, name: str) -> bool:
    """Whether it is a root of what may be a square, such as (x - 7)²."""
    is_root = node.name == "sqrt" or node.op == "pow" and (node.args[1].free or (literal(node.args[1]) or 0) % 1)
    if not is_root or not any(part.op == "add" and name in part.free for part in node.args[0].walk()):
        return False
    return degree_in(node.args[0], frozenset({name})) > 1


def _factors(node: Node) -> Iterator[Node]:
    if node.op == "mul":
        yield from (factor for arg in node.args for factor in _factors(arg))
    elif node.op == "neg":
        yield from (num(-1), *_factors(node.args[0]))
    elif node.op == "div":
        yield from (*_factors(node.args[0]), make("div", ONE, node.args[1]))
    else:
        yield node


def _expanded(factors: list[Node], name: str) -> list[list[Node]]:
    """The products that come of multiplying out each sum that is no polynomial, if they are few."""
    for at, factor in enumerate(factors):
        if factor.op == "add" and degree_in(_as_polynomial(name, factor), frozenset({name})) == inf:
            parts = ([*factors[:at], *_factors(arg), *factors[at + 1 :]] for arg in factor.args)
            is_small = sum(len(each.args) for each in factors if each.op == "add") <= 2 * MAX_TERMS
            found = [each for part in parts for each in _expanded(part, name)] if is_small else []
            return found if 0 < len(found) <= MAX_TERMS else [factors]
    return [factors]


def _as_polynomial(name: str, node: Node) -> Node:
    """A tree whose form shows the degree that this one has between its kinks."""
    if name not in node.free or node.op in ("sym", "member"):
        return node
    if node.op == "indicator" or node.op == "fn" and node.name == "sign":
        return ONE
    if node.op == "fn" and node.name == "log":
        return _logarithm(name, node.args[0])
    is_root = node.op == "pow" and (literal(node.args[1]) or 0) % 1
    if is_root or node.op in MOMENTS:
        return function("exp", node.args[0] if is_root else Node("sym", name=name))
    inner = node.map(partial(_as_polynomial, name))
    if node.op == "cases" or node.op == "fn" and node.name in CUT:
        return make("add", *inner.args[:: 1 + (node.op == "cases")])
    return inner


def _logarithm(name: str, node: Node) -> Node:
    """A tree with the degree of a node's logarithm."""
    if name not in node.free:
        return ONE
    if node.op in ("mul", "div") or node.op == "prod" or node.op == "fn" and node.name == "sqrt":
        return make("add", *(_logarithm(name, arg) for arg in node.args))
    if node.op == "pow":
        return make("mul", _logarithm(name, node.args[0]), _as_polynomial(name, node.args[1]))
    if node.op == "fn" and node.name == "exp":
        return _as_polynomial(name, node.args[0])
    if node.op == "density" and node.name == "normal" and name not in node.args[2].free:
        return make("pow", _as_polynomial(name, make("add", *node.args[:2])), TWO)
    return function("log", node)
