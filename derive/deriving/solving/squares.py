"""The tactic for a quadratic in many coupled numbers: complete the squares, and make each of them vanish.

Taking such unknowns one at a time would restate the whole objective after each, on a page of quadratic length.
"""

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, terms_of
from derive.algebra.nodes import is_matrix
from derive.algebra.order import ordered_terms
from derive.algebra.shorten import degree, shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import Variable

_FEWEST = 3  # fewer unknowns read better one at a time


def completed_squares(problem: Optimisation) -> Stage | None:
    """Applies if the unknowns are all free numbers, and the Hessian is numerical, definite and not diagonal."""
    unknowns = problem.unknowns
    if len(unknowns) < _FEWEST or problem.constraints or problem.margins or not all(map(_is_free_number, unknowns)):
        return None
    if not (found := _squares(problem)):
        return None
    squares, optimum = found
    if not any(problem.has_unknown(bracket, but=[each]) for each, (_, bracket) in squares.items()):
        return None
    values: dict[sp.Expr, sp.Expr] = {}
    for each, (_, bracket) in squares.items():
        values[each.expr] = shorten(sp.expand((each.expr - bracket).xreplace(values)), problem.context)

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.say("We complete the square in one unknown after another, from the last to the first:")
        terms = [weight * nodes.Group(bracket) ** 2 for weight, bracket in squares.values()]
        completed = nodes.Terms(*terms, *filter(None, ordered_terms(terms_of(optimum))))
        sheet.page.consider(problem.function).rewrite(completed, "complete the squares")
        sheet.say(
            f"No square is negative, so {sheet.name} is {problem.words.best} where they all vanish. Each has one more "
            "unknown than those before it, so there is one such point. We take"
        )
        lines = [sheet.take(each.expr, values[each.expr], "solve in turn") for each in unknowns]
        sheet.say("Indeed,")
        sheet.page.consider(sheet.accented(problem.objective)).rewrite(sheet.accented(optimum), "substitute")
        return lines

    return Stage(problem, {each: values[each.expr] for each in unknowns}, "curvature", argue)


def _is_free_number(unknown: Variable) -> bool:
    is_number = not (is_matrix(unknown.expr) or unknown.over or unknown.expr.is_Pow)
    return is_number and not (unknown.domain.bounds or unknown.domain.discrete or "nonzero" in unknown.traits)


def _squares(problem: Optimisation) -> tuple[dict[Variable, tuple[sp.Expr, sp.Expr]], sp.Expr] | None:
    """The objective as a constant plus one term `weight * bracket^2` for each unknown, which is an LDL factorisation.

    A bracket is its unknown plus a function of earlier ones. None unless each weight is a number of the right sign.
    """
    objective, variables = plain(problem.objective), [each.expr for each in problem.unknowns]
    if objective.has(sp.Sum, sp.MatrixExpr, sp.Float) or degree(objective) > 4:
        return None
    ring, rest = sp.sring(objective, field=True)
    generators = dict(zip(ring.symbols, ring.gens, strict=True))
    if not ring.domain.is_QQ or set(filter(problem.has_unknown, generators)) != set(variables):
        return None
    squares = {}
    for each in reversed(problem.unknowns):
        slope = rest.diff(generators[each.expr])
        weight = slope.diff(generators[each.expr]) / 2
        if not weight.is_ground or problem.sense * weight.LC >= 0:
            return None
        bracket = slope / (2 * weight.LC)
        rest -= weight * bracket**2
        squares[each] = weight.as_expr(), bracket.as_expr()
    return dict(reversed(squares.items())), shorten(rest.as_expr(), problem.context)
