"""Tactics for an optimum that is not a stationary point, but lies at an end of the range or at a corner."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, substitute, unbind
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import depends, varies_with
from derive.algebra.rules.signs import Sign
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.forms import at_zero, has_corners, is_affine, is_unbroken, signed
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import NeededCondition, NotSolved, Optimisation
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


def balance(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the unknown occurs only in max(rising, falling), which should be small. The two are then equal."""
    variable = unknown.expr
    if is_matrix(variable) or unknown.domain.discrete or problem.has_margin_in(variable):
        return None
    for larger in sp.ordered(problem.objective.atoms(sp.Max)):
        gap = sp.Dummy(**{"positive" if problem.accepts_local or problem.sign(larger) else "real": True})
        outer = problem.objective.xreplace({larger: gap})
        if (
            len(larger.args) != 2
            or varies_with(outer, variable)
            or not all(is_affine(arg, variable) for arg in larger.args)
        ):
            continue
        trends = [problem.sign(problem.derivative(term, variable)) for term in larger.args]
        effect = problem.sign(problem.derivative(outer, gap))
        if {trend and trend.direction for trend in trends} == {1, -1} and effect and effect.direction == -problem.sense:
            difference = larger.args[0] - larger.args[1]
            point = -at_zero(difference, variable) / problem.derivative(difference, variable)

            def argue(sheet: Sheet, larger: sp.Expr = larger, point: sp.Expr = point) -> list[DerivedLine]:
                sheet.say(
                    f"This is {problem.words.best} where ${latex(larger)}$ is smallest. One of its terms rises with "
                    f"${latex(variable)}$ and the other falls, so that is where they are equal. We take"
                )
                return [sheet.take(variable, point)]

            return Stage(problem, {unknown: point}, "corner", argue)
    return None


def median(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the unknown occurs only in a weighted sum of distances to it, which should be small."""
    variable, words = unknown.expr, problem.words
    if is_matrix(variable) or variable.is_Pow or unknown.domain.discrete or not problem.objective.has(sp.Abs):
        return None
    own = problem.objective
    if unknown.over:  # the terms of one component
        own = sp.Add(*[_one_term(term, unknown) for term in sp.Add.make_args(own) if varies_with(term, variable)])
    moving = [term for term in sp.Add.make_args(own) if varies_with(term, variable)]
    weight, total = moving[0].as_independent(unknown.letter, as_Add=False) if len(moving) == 1 else (0, None)
    if not isinstance(total, sp.Sum) or len(total.limits) > 1 or problem.has_margin_in(variable):
        return None
    body, limits = unbind(total)
    share, distance = body.as_independent(unknown.letter, as_Add=False)
    if not isinstance(distance, sp.Abs) or not is_affine(distance.args[0], variable):
        return None
    rate = problem.derivative(distance.args[0], variable)
    target, shares = -at_zero(distance.args[0], variable) / rate, share * abs(rate)
    needs = problem.require(-problem.sense * weight), problem.require(shares, strict=False)
    if needs[0] is None or needs[1] is None or problem.has_unknown(sp.Tuple(target, shares)):
        return None
    weighted = depends(shares, limits[0])
    point = nodes.Median(*[nodes.Stack(column, limits) for column in (target, shares)[: 1 + weighted]])
    conditions = (*needs[0], *needs[1], *[NeededCondition(rate, "nonzero")] * (not rate.is_number))

    def argue(sheet: Sheet) -> list[DerivedLine]:
        name = f"${latex(variable)}$"
        sheet.say(
            f"The function has a corner wherever {name} meets one of the ${latex(target)}$, and is smooth between them."
        )
        line = sheet.differentiate(variable, shorten(problem.derivative(problem.objective, variable), problem.context))
        below, above = (
            sp.Sum(shares * nodes.Indicator(side(target, variable, evaluate=False)), limits) for side in (sp.Lt, sp.Gt)
        )
        line.rewrite(
            nodes.Factors(weight, nodes.Terms(below, -above)) if weight != 1 else nodes.Terms(below, -above),
            "split by sign",
        )
        amount = f"the total weight ${latex(shares)}$ of those" if weighted else "the number of them"
        sheet.say(
            f"That compares {amount} below {name} with that of those above. So {sheet.name} {words.improves} "
            f"while more lies above, {words.worsens} once more lies below, and is {words.best} at the "
            f"{'weighted ' * weighted}median{sheet.for_any_rest([unknown])}. Where the two sides balance over a "
            "stretch, every point of it does as well, and the median is its middle. We take"
        )
        return [sheet.take(variable, point)]

    return Stage(problem, {unknown: point}, "corner", argue, conditions, unique=False)


def _one_term(term: sp.Expr, unknown: Variable) -> sp.Expr:
    """For a term that sums over the members of a family of unknowns, the summand of its typical member."""
    factor, total = term.as_independent(unknown.letter, as_Add=False)
    if not isinstance(total, sp.Sum) or unbind(total)[1][1:] != unknown.over[0][1:]:
        return term
    body, limits = unbind(total)
    return factor * substitute(body, {limits[0]: unknown.over[0][0]})


def threshold(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies to a quadratic plus a multiple of the distance to one point, and gives the soft threshold."""
    variable, words = unknown.expr, problem.words
    corners = [part for part in problem.objective.atoms(sp.Abs) if varies_with(part, variable)]
    if len(corners) != 1 or not variable.is_Symbol or unknown.domain.discrete or problem.margins:
        return None
    (corner,), size = corners, sp.Dummy()
    masked = problem.objective.xreplace({corner: size})
    weight, smooth = problem.derivative(masked, size), masked.xreplace({size: 0})
    slope, rate = problem.derivative(smooth, variable), problem.derivative(corner.args[0], variable)
    if has_corners(smooth, variable) or not is_affine(slope, variable) or not rate.is_number or corner.has(sp.Indexed):
        return None
    second = shorten(problem.derivative(slope, variable), problem.context)
    needs = problem.require(-problem.sense * second), problem.require(-problem.sense * weight, strict=False)
    if weight.has(size, variable) or needs[0] is None or needs[1] is None:
        return None
    kink, pull = -at_zero(corner.args[0], variable) / rate, weight * abs(rate)
    free, shift = (shorten(part, problem.context) for part in (-at_zero(slope, variable) / second, pull / second))
    centre, reach = (sp.Symbol(problem.unused(letters), real=True) for letters in ("zcu", [r"\tau", "t", "s"]))
    names = {name: value for name, value in ((centre, free), (reach, shift)) if not value.is_Atom}
    centre, reach = (name if name in names else value for name, value in ((centre, free), (reach, shift)))
    sign, gap = signed(centre - kink)
    point = kink + sign * sp.sign(gap) * sp.Max(abs(gap) - reach, 0, evaluate=False)
    if problem.has_unknown(sp.Tuple(free, shift)):
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        name = f"${latex(variable)}$"
        sheet.define(names)
        sheet.say(f"The function has a corner where {name} is ${latex(kink)}$, and is smooth elsewhere.")
        line = sheet.differentiate(variable, slope + pull * sp.sign(variable - kink))
        bracket = nodes.Terms(variable, -centre, reach * sp.sign(variable - kink))
        if second != 1 or names:
            line.rewrite(nodes.Factors(second, bracket) if second != 1 else bracket, "factor")
        for side, place in ((1, "Above"), (-1, "Below")):
            root = centre - side * reach
            sheet.say(f"{place} the corner the sign is ${side}$, and the slope could vanish only at ${latex(root)}$:")
            sheet.page.consider(nodes.Terms(nodes.Group(root), -centre, side * reach)).rewrite(sp.S.Zero, "simplify")
        sheet.say(
            f"If neither point lies on its own side, the slope changes sign at the corner. The function is a sum of "
            f"{words.curved} functions, so it is {words.best} where its slope changes sign. In one formula, we take"
        )
        return [sheet.take(variable, point, "soft thresholding")]

    return Stage(problem, {unknown: point}, "corner", argue, (*needs[0], *needs[1]), names=names)
