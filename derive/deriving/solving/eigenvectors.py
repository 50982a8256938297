"""The tactic for a Rayleigh quotient, or for a quadratic form with another held fixed."""

from dataclasses import replace

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import dot, is_zero, plus, times
from derive.algebra.dependence import is_affine
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.solving import Move
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.forms import at_zero
from derive.deriving.solving.lagrangian import lagrangian_of
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.sheet import Sheet


def _quadratic_form(problem: Optimisation, expr: sp.Expr, variable: sp.Expr) -> sp.Expr | None:
    """The symmetric A for which an expression is v^T A v."""
    if is_matrix(expr) or expr.has(sp.Abs) or not is_affine(slope := problem.derivative(expr, variable), variable):
        return None
    if not is_zero(at_zero(slope, variable)) or at_zero(expr, variable) != 0 or is_zero(slope):
        return None
    return shorten(times(sp.S.Half, shorten(problem.derivative(slope, variable), problem.context)), problem.context)


def is_quotient(problem: Optimisation) -> bool:
    """Whether the objective may be a Rayleigh quotient."""
    return (
        len(problem.unknowns) == 1
        and is_matrix(problem.unknowns[0].expr)
        and problem.has_unknown(sp.denom(problem.objective))
    )


def eigenvector(problem: Optimisation) -> Stage | None:
    """Optimise v^T A v subject to v^T B v = c, or their quotient, by a generalised eigenvector."""
    unknown, words = problem.unknowns[0], problem.words
    variable = unknown.expr
    if problem.unknowns[1:] or not is_matrix(variable) or variable.shape[1] != 1 or problem.constraints[1:]:
        return None
    top, bottom = sp.fraction(problem.objective)
    quotient = problem.has_unknown(bottom)
    measure, level = problem.constraints[0] if problem.constraints else (bottom, sp.S.One)
    forms = [_quadratic_form(problem, part, variable) for part in (top if quotient else problem.objective, measure)]
    if forms[0] is None or forms[1] is None or quotient and problem.constraints or problem.has_unknown(level):
        return None
    needs = problem.require(forms[1]), problem.require(level)
    if needs[0] is None or needs[1] is None:
        return None
    matrix, metric = forms
    point = times(sp.sqrt(level), nodes.Eigenvector(matrix, metric, problem.sense))
    numerator = replace(problem, objective=top if quotient else problem.objective, constraints=((measure, level),))
    if quotient:
        numerator = replace(numerator, function=nodes.Call(sp.Symbol(problem.unused("gh"), real=True), variable))
    lagrangian = lagrangian_of(numerator, [unknown])
    (multiplier,) = lagrangian.multipliers

    def argue(sheet: Sheet) -> list[DerivedLine]:
        if quotient:
            sheet.say(
                f"Scaling ${latex(variable)}$ does not change {sheet.name}. So we may hold its denominator at one, and "
                f"{words.optimise} the numerator. Define"
            )
            sheet.page.define(numerator.function, top, "definition")
        lagrangian.define(sheet)
        sides = times(matrix, variable), times(multiplier, metric, variable)
        slope = plus(times(2, sides[0]), times(-2, sides[1]))
        inner = replace(sheet, problem=lagrangian.as_objective_of(problem))
        inner.differentiate(variable, slope)
        replace(inner, accents={}).solve(slope, [Move(*sides, "rearrange")])
        kind = "an eigenvector" if isinstance(metric, sp.Identity) else "a generalised eigenvector"
        sheet.say(f"So a stationary point is {kind}, and the multiplier is its eigenvalue. There,")
        form = sheet.page.consider(dot(variable, times(matrix, variable)))
        form.rewrite(nodes.Factors(multiplier, dot(variable, times(metric, variable))), "the equation above")
        sheet.say(
            "The constraint fixes the last factor, so the objective is proportional to the eigenvalue. The points "
            f"that meet the constraint are a closed and bounded set, so the {words.optimum} exists, and it belongs to "
            f"the {words.best} eigenvalue. Its sign is free. With that eigenvector scaled so that "
            f"${latex(dot(variable, times(metric, variable)))}$ is one, we take"
        )
        return [sheet.take(variable, point)]

    return Stage(
        problem, {unknown: point}, "eigenvalue", argue, (*needs[0], *needs[1]), False, used=problem.constraints
    )
