"""The tactic for a covariance or precision matrix in a normal log-likelihood."""

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import (
    factors_of,
    plus,
    terms_of,
    times,
)
from derive.algebra.printer import latex
from derive.algebra.rules.parts import monomials, varies_with
from derive.algebra.rules.polynomials import common_scalar
from derive.algebra.rules.signs import POSITIVE
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import symbol_for_value
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import NeededCondition, Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.stationary import is_smooth, stands_alone
from derive.deriving.variables import Variable


def covariance(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies to a multiple of log det P plus a linear function of P, where P is the unknown or its inverse."""
    variable, words = unknown.expr, problem.words
    if "definite" not in unknown.traits or not is_smooth(problem, unknown):
        return None
    slope = rules.split_sum(problem.derivative(problem.objective, variable))
    slope, inverse = problem.tidy(slope, problem.context), sp.Inverse(variable)
    runs = [factors_of(term) for term in monomials(slope)]
    weight = sp.Add(*[scalar for scalar, run in runs if run == [inverse]])
    rest = [(scalar, run) for scalar, run in runs if run != [inverse]]
    in_inverse = all(len(run) > 2 and run[0] == run[-1] == inverse for _, run in rest)
    scatter = plus(*[times(scalar, *(run[1:-1] if in_inverse else run)) for scalar, run in rest]) if rest else None
    if (
        scatter is None
        or weight == 0
        or varies_with(sp.Tuple(weight, scatter), variable)
        or not stands_alone(slope, unknown)
    ):
        return None
    count = problem.sense * weight * (-1 if in_inverse else 1)
    scatter = shorten(times(problem.sense * (1 if in_inverse else -1), scatter), problem.context)
    common = common_scalar([count, *monomials(scatter)]).as_coeff_Mul()[0]
    count, scatter = count / common, plus(*[times(1 / common, term) for term in terms_of(scatter)])
    needs = problem.require(count), problem.sign(scatter)
    if needs[0] is None or problem.has_unknown(sp.Tuple(count, scatter)) or needs[1] and needs[1].direction < 0:
        return None
    conditions = (
        *needs[0],
        *(
            []
            if needs[1] == POSITIVE
            else [NeededCondition(scatter, "invertible" if needs[1] else "positive definite")]
        ),
    )
    point = times(1 / count, scatter) if in_inverse else times(count, sp.Inverse(scatter))
    name = symbol_for_value(problem.unused("SCM"), scatter)

    def argue(sheet: Sheet) -> list[DerivedLine]:
        first = sheet.differentiate(variable, slope)
        sheet.say("Define")
        sheet.page.define(name, scatter, "definition")
        sheet.say("Then the gradient factors:")
        size = abs(weight / count) if (weight / count).is_number else weight / count
        gap = (
            nodes.Terms(name, times(-count, variable))
            if in_inverse
            else nodes.Terms(times(count, inverse), times(-1, name))
        )
        factored = nodes.Factors(problem.sense * size, *([inverse, gap, inverse] if in_inverse else [gap]))
        DerivedLine(first.draft, first.left, slope).rewrite(factored, "factor")
        precision = latex(inverse if in_inverse else variable)
        sheet.say(
            f"As a function of ${precision}$, it is a multiple of its log-determinant plus a linear function, "
            f"so it is {words.curved}, and it is {words.best} where the bracket vanishes"
            f"{sheet.for_any_rest([unknown])}. We take"
        )
        return [sheet.take(variable, point, "the bracket vanishes")]

    return Stage(problem, {unknown: point}, "curvature", argue, conditions)
