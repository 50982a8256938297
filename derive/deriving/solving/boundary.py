"""The tactic for an optimum at an end of the unknown's range, or at a limit that the data set."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain
from derive.algebra.dependence import has_corners, is_unbroken
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import varies_with
from derive.algebra.rules.signs import Sign
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import NotSolved, Optimisation
from derive.deriving.solving.roots import crossing
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.stationary import slope_of
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode


class _DataLimits(NamedTuple):
    """The limits that the data put on an unknown, as x_i <= theta puts theta above max x_i."""

    lower: list[sp.Expr]
    upper: list[sp.Expr]

    def on_side(self, upper: bool) -> list[sp.Expr]:
        return self.upper if upper else self.lower


def monotone(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the objective is monotone or constant in a scalar unknown. The best value is then an allowed end."""
    variable, words = unknown.expr, problem.words
    if is_matrix(variable) or unknown.over or has_corners(problem.objective, variable):
        return None
    limits, slope = _data_limits(problem, unknown), slope_of(problem, unknown)
    sign = problem.sign(slope)
    if limits is None or sign is None or not is_unbroken(problem.objective, [variable], problem.context):
        return None
    if slope == 0:
        return _flat(problem, unknown, limits)
    upward = sign.direction == problem.sense
    if (point := _best_end(problem, unknown, limits, sign)) is None:
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        if any(limits):
            sheet.say(_allowed(sheet, variable, limits))
        if unknown.domain.discrete:
            sheet.say("The formula extends between the whole numbers.")
        sheet.compare(sheet.differentiate(variable, slope), sign)
        sheet.say(
            f"So {sheet.name} {'increases' if sign.direction > 0 else 'decreases'} with ${latex(variable)}$, and its "
            f"{words.optimum} is no stationary point, but the {'largest' if upward else 'smallest'} value allowed. We "
            "take"
        )
        return [sheet.take(variable, point)]

    return Stage(problem, {unknown: point}, "monotone", argue, unique=sign.strict)


def _best_end(problem: Optimisation, unknown: Variable, limits: _DataLimits, slope: Sign) -> sp.Expr | None:
    """The allowed end towards which the objective improves. Raises `NotSolved` if it improves with no such end."""
    upward, words = slope.direction == problem.sense, problem.words
    bounds = [bound for bound in unknown.domain.bounds if bound.is_lower != upward]
    ends = limits.on_side(upward) or [bound.end for bound in bounds if bound.is_closed]
    if not ends:
        if not slope.strict or problem.accepts_local and not any(limits):
            return None
        towards = f"towards the edge of its domain, {as_unicode(bounds[0].end)}" if bounds else "without end"
        raise NotSolved(
            f"there is no {words.optimum}: the objective {words.improves} as {as_unicode(unknown.expr)} "
            f"{'grows' if upward else 'shrinks'} {towards}"
        )
    if all(limits) and problem.has_unknown(sp.Tuple(*limits.lower, *limits.upper)):
        return None  # the two ends must not cross, which would be a constraint on the other unknowns
    point = _tightest(ends, upward)
    is_whole = (point.body if isinstance(point, nodes.Largest | nodes.Smallest) else point).is_integer
    return None if unknown.domain.discrete and (not is_whole or unknown.domain.choices and any(limits)) else point


def _flat(problem: Optimisation, unknown: Variable, limits: _DataLimits) -> Stage | None:
    """The midpoint of the allowed range, for an objective that is constant on it."""
    if not all(limits) or unknown.domain.discrete or problem.has_unknown(sp.Tuple(*limits.lower, *limits.upper)):
        return None
    bounds = unknown.domain.bounds
    low, high = (
        _tightest([*limits.on_side(upper), *[bound.end for bound in bounds if bound.is_lower != upper]], upper)
        for upper in (False, True)
    )
    point = (low + high) / 2

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.say(_allowed(sheet, unknown.expr, _DataLimits([low], [high])))
        sheet.say(
            f"Over that range the function is constant, so the {problem.words.optimum} is not unique: every value in "
            "the range attains it. We take the midpoint,"
        )
        return [sheet.take(unknown.expr, point)]

    return Stage(problem, {unknown: point}, "flat", argue, unique=False)


def _data_limits(problem: Optimisation, unknown: Variable) -> _DataLimits | None:
    """Solve each margin for the unknown. None if one cannot be solved."""
    limits, context = _DataLimits([], []), problem.context
    context = replace(context, assumptions=[fact for fact in context.assumptions if not fact.has(nodes.Binder)])
    for margin in (margin for margin in problem.margins if varies_with(margin, unknown.expr)):
        found = crossing(margin, unknown.expr, context)
        if not found or not (sign := problem.sign(found.slopes[0])):
            return None
        limits.on_side(sign.direction < 0).append(plain(found.root))
    return limits


def _tightest(ends: list[sp.Expr], upper: bool) -> sp.Expr:
    return (sp.Min if upper else sp.Max)(*ends, evaluate=False) if ends[1:] else ends[0]


def _allowed(sheet: Sheet, variable: sp.Expr, limits: _DataLimits) -> str:
    clauses = [
        f"the {words} value allowed for ${latex(variable)}$ is ${latex(sheet.accented(_tightest(ends, upper)))}$"
        for upper, words, ends in zip((False, True), ("smallest", "largest"), limits, strict=True)
        if ends
    ]
    return f"Every observation must lie in the support, so {' and '.join(clauses)}."
