"""Tactics for an optimum at a corner of the objective: where two terms cross, at a median, or at a soft threshold."""

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import substitute, unbind
from derive.algebra.dependence import has_corners, is_affine
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import depends, varies_with, varying_terms
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.forms import at_zero, signed
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import NeededCondition, Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import Variable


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
        own = sp.Add(*[_one_term(term, unknown) for term in varying_terms(own, variable)])
    moving = varying_terms(own, variable)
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
