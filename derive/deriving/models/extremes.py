"""The law of the largest or smallest of a continuous sample."""

from dataclasses import dataclass

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, substitute, unbind
from derive.deriving.models.model import Factor, Model

_NO_CLOSED_FORM = "the estimator is out of reach: we find no closed form for the moments of this max or min"


@dataclass(frozen=True)
class Extreme:
    """An estimator that is linear in the maximum or minimum of a sample.

    G(t) is the probability that one observation is below t (for the minimum, above it), so that of all n is G(t)^n.
    """

    is_largest: bool
    estimator: sp.Expr  # with t for the extreme
    factor: Factor
    point: sp.Symbol  # t
    chance: sp.Expr  # G(t)

    @property
    def size(self) -> sp.Expr:
        return sp.S(self.factor.over[0][2])

    @property
    def density(self) -> sp.Expr:
        slope = self.size * self.chance.diff(self.point) * (1 if self.is_largest else -1)
        return sp.powsimp(slope * self.chance ** (self.size - 1))

    def integral(self, function: sp.Expr) -> sp.Expr:
        """The mean of a function of the extreme, as an unevaluated integral."""
        support = self.factor.support
        return sp.Integral(nodes.Factors(function, self.density), (self.point, support.low, support.high))

    def mean(self, polynomial: sp.Expr) -> sp.Expr:
        """The mean of a polynomial in the extreme, by the substitution u = G(t)."""
        level = sp.Dummy(positive=True)
        quantiles = sp.solve(self.chance - level, self.point)
        if len(quantiles) == 1:
            terms = sp.Add.make_args(sp.expand(polynomial.subs(self.point, quantiles[0]), power_base=False))
            return sp.Add(*[self._mean_of_term(term, level) for term in terms])
        raise ValueError(_NO_CLOSED_FORM)

    def _mean_of_term(self, term: sp.Expr, level: sp.Symbol) -> sp.Expr:
        """The mean of a power of u or of log u, where u = G(extreme) has the density n u^(n - 1)."""
        scale, rest = term.as_independent(level, as_Add=False)
        base, power = rest.as_base_exp()
        if rest == 1:
            return scale
        if base == level and power.is_positive:
            return scale * self.size / (self.size + power)
        if base == sp.log(level) and power.is_Integer and power > 0:
            return scale * sp.factorial(power) / (-self.size) ** power
        raise ValueError(_NO_CLOSED_FORM)


def extreme_in(estimator: sp.Expr, model: Model) -> Extreme | None:
    """The estimator as an `Extreme`, or None if it has no max or min of the data. Raises if it is not linear in one."""
    found = estimator.atoms(nodes.Largest, nodes.Smallest)
    if not (found := {each for each in found if each.has(*[factor.letter for factor in model.factors])}):
        return None
    node, point = min(found, key=str), sp.Symbol(model.unused("tsuv", estimator), real=True)
    body, limits = unbind(node)
    shift, body = body.as_independent(limits[0], as_Add=True)  # min_i x_i - 1/n is read as the least x_i - 1/n
    rest = estimator.xreplace({node: point + shift})
    for factor in (factor for factor in model.factors if factor.over and factor.over[0][1:] == tuple(limits[1:])):
        density = plain(factor.cases[0].density).xreplace({factor.point: point})
        is_alike = not density.has(factor.over[0][0]) and not factor.support.discrete
        is_linear = not rest.has(*[each.letter for each in model.factors]) and not rest.diff(point).has(point)
        if substitute(body, {limits[0]: factor.over[0][0]}) == factor.point and is_alike and is_linear:
            is_largest = isinstance(node, nodes.Largest)
            return Extreme(is_largest, rest, factor, point, _chance(density, point, factor, is_largest))
    raise ValueError("the estimator is out of reach: it must be linear in the max or min of one continuous sample")


def _chance(density: sp.Expr, point: sp.Symbol, factor: Factor, below: bool) -> sp.Expr:
    """The probability that an observation is below the point, or above it."""
    primitive = sp.integrate(density, point, conds="none")
    if primitive.has(sp.Integral, sp.Piecewise, sp.erf, sp.lowergamma, sp.hyper):
        raise ValueError(_NO_CLOSED_FORM)
    end = sp.limit(primitive, point, factor.support.low if below else factor.support.high, "+" if below else "-")
    return sp.factor((primitive - end) * (1 if below else -1))
