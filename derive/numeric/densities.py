"""Named densities as formulas that are zero off their support, and the ranges of their points and parameters."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from derive.algebra import build, laws, nodes
from derive.reading.families import FAMILIES
from derive.reading.tree import ONE, ZERO, Node, num, relation

_DOMAINS = {  # of a parameter: in words, and as bounds
    "positive": ("positive", ((">", ZERO),)),
    "probability": ("between 0 and 1", ((">=", ZERO), ("<=", ONE))),
    "count": ("a whole number", ((">=", ZERO),)),
}


class AllowedRange(NamedTuple):
    """The range in which a density's point or parameter, `node`, must lie."""

    node: Node
    words: str
    relations: list[Node]  # each with `node` on its left
    is_whole: bool


def parameter_ranges(density: Node) -> Iterator[AllowedRange]:
    family, parameters = FAMILIES[density.name], density.args[1:]
    for parameter, domain in zip(parameters, family.domains, strict=True):
        if domain in _DOMAINS:
            words, bounds = _DOMAINS[domain]
            yield AllowedRange(parameter, words, [relation(parameter, *bound) for bound in bounds], domain == "count")
    low, high = family.support(*parameters)
    if isinstance(low, Node) and isinstance(high, Node):
        yield AllowedRange(high, "above the lower end", [relation(high, ">", low)], False)


def support_range(density: Node) -> AllowedRange:
    family, (point, *parameters) = FAMILIES[density.name], density.args
    signs = (">=", "<=") if family.discrete else (">", "<")
    ends = [(sign, num(end) if isinstance(end, int) else end) for sign, end in _ends(density.name, parameters, signs)]
    return AllowedRange(point, "on the support", [relation(point, *end) for end in ends], family.discrete)


def _ends(family: str, parameters: Any, signs: tuple[Any, Any]) -> list[tuple[Any, Any]]:
    """Each finite end of the support, with its sign."""
    pairs = zip(signs, FAMILIES[family].support(*parameters), strict=True)
    return [(sign, end) for sign, end in pairs if not isinstance(end, arb)]


class OnSupport(sp.Function):
    """`OnSupport(logarithm, indicator)`: a log-density, which is minus infinity where the indicator is 0."""

    is_real = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Defined(self.args[1])


class Defined(sp.Function):
    """`Defined(indicator)`: 1, or NaN where the indicator is 0."""

    is_real = True


def written_out(expr: sp.Basic) -> sp.Basic:
    """Each density as the exponential of its logarithm, which neither overflows nor spoils a derivative."""
    return build.bottom_up(expr, _formula) if expr.has(nodes.Density) else expr


def _formula(node: sp.Basic) -> sp.Basic:
    if not isinstance(node, nodes.Density):
        return node
    point, *parameters = node.args[1:]
    # Logarithms are taken apart before the arguments go in, since the factors of those may be negative.
    blanks = [part if nodes.is_matrix(part) else sp.Dummy(real=True) for part in node.args[1:]]
    formula = build.plain(laws.density(nodes.Law(node.name, *blanks[1:]), blanks[0]))
    factors = [
        factor if factor.has(sp.MatrixExpr) else factor.rewrite(sp.gamma) for factor in sp.Mul.make_args(formula)
    ]
    logarithm = sp.Add(*[_logarithm(part) for factor in factors for part in sp.Mul.make_args(factor)])
    logarithm = build.substitute(logarithm, dict(zip(blanks, node.args[1:], strict=True)))
    inside = [sign(point, end, evaluate=False) for sign, end in _ends(node.name, parameters, (sp.Ge, sp.Le))]
    if FAMILIES[node.name].discrete and not point.is_integer:
        inside.append(sp.Eq(sp.floor(point), point, evaluate=False))
    if inside:
        logarithm = OnSupport(logarithm, nodes.Indicator(sp.And(*inside, evaluate=False)))
    return sp.exp(logarithm, evaluate=False)


def _logarithm(factor: sp.Expr) -> sp.Expr:
    base, exponent = factor.as_base_exp()
    return exponent * (sp.loggamma(*base.args) if isinstance(base, sp.gamma) else sp.log(base))
