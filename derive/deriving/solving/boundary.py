"""Tactics for an optimum that is no stationary point: at an end of the range, or at a corner."""

from dataclasses import replace

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, substitute, unbind
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import depends, varies_with
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.forms import at_zero, has_corners, is_affine, is_unbroken, signed
from derive.deriving.solving.problem import NotSolved, Optimisation, SideCondition, Stage
from derive.deriving.solving.roots import crossing
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.stationary import slope_of
from derive.deriving.variables import Variable
from derive.output.writeups.text import formula


def monotone(problem: Optimisation, unknown: Variable) -> Stage | None:
    """The objective only rises or only falls, so the best value is an end of what is allowed; or it is constant."""
    variable, words = unknown.expr, problem.words
    if is_matrix(variable) or unknown.over or has_corners(problem.objective, variable):
        return None
    room, slope = _room(problem, unknown), slope_of(problem, unknown)
    sign = problem.sign(slope)
    if room is None or sign is None or not is_unbroken(problem.objective, [variable], problem.context):
        return None
    hemmed = any(room)
    if slope == 0:
        return _flat(problem, unknown, room) if hemmed else None
    upward = sign.direction == problem.sense
    own = [(mark, end) for mark, end in unknown.domain.bounds if (mark[0] == "<") == upward]
    ends = room[upward] or [end for mark, end in own if "=" in mark]
    if not ends:
        if not sign.strict or problem.local and not hemmed:
            return None
        towards = f"towards the edge of its domain, {formula(latex(own[0][1]))}" if own else "without end"
        raise NotSolved(
            f"there is no {words.optimum}: the objective {words.improves} as {formula(latex(variable))} "
            f"{'grows' if upward else 'shrinks'} {towards}"
        )
    point = _tightest(ends, upward)
    if all(room) and problem.moves(sp.Tuple(*room[0], *room[1])):
        return None  # the two ends must not cross, which would leave the other unknowns a constraint
    is_whole = (point.body if isinstance(point, nodes.Largest | nodes.Smallest) else point).is_integer
    if unknown.domain.discrete and (not is_whole or unknown.domain.choices and hemmed):
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        if hemmed:
            sheet.say(_allowed(sheet, variable, room))
        if unknown.domain.discrete:
            sheet.say("The formula extends between the whole numbers.")
        sheet.compare(sheet.slope(variable, slope), sign)
        sheet.say(
            f"So {sheet.name} {'increases' if sign.direction > 0 else 'decreases'} with ${latex(variable)}$, and its "
            f"{words.optimum} is no stationary point, but the {'largest' if upward else 'smallest'} value allowed. We "
            "take"
        )
        return [sheet.take(variable, point)]

    return Stage(problem, {unknown: point}, "monotone", argue, unique=sign.strict)


def _flat(problem: Optimisation, unknown: Variable, room: tuple[list[sp.Expr], list[sp.Expr]]) -> Stage | None:
    if not all(room) or unknown.domain.discrete or problem.moves(sp.Tuple(*room[0], *room[1])):
        return None
    ends = [
        _tightest([*room[upper], *[end for mark, end in unknown.domain.bounds if (mark[0] == "<") == upper]], upper)
        for upper in (False, True)
    ]
    point = (ends[0] + ends[1]) / 2

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.say(
            f"{_allowed(sheet, unknown.expr, ([ends[0]], [ends[1]]))} Over that range the function is constant, so the "
            f"{problem.words.optimum} is not unique: every value in the range attains it. We take the midpoint,"
        )
        return [sheet.take(unknown.expr, point)]

    return Stage(problem, {unknown: point}, "flat", argue, unique=False)


def _room(problem: Optimisation, unknown: Variable) -> tuple[list[sp.Expr], list[sp.Expr]] | None:
    """The floors and the ceilings that the data put on an unknown."""
    room: tuple[list[sp.Expr], list[sp.Expr]] = [], []
    for margin in problem.room:
        if varies_with(margin, unknown.expr):
            own = replace(
                problem.context, assumptions=[f for f in problem.context.assumptions if not f.has(nodes.Binder)]
            )
            found = crossing(margin, unknown.expr, own)
            if not found or not (sign := problem.sign(found.slopes[0])):
                return None
            room[sign.direction < 0].append(plain(found.root))
    return room


def _tightest(ends: list[sp.Expr], upper: bool) -> sp.Expr:
    return (sp.Min if upper else sp.Max)(*ends, evaluate=False) if ends[1:] else ends[0]


def _allowed(sheet: Sheet, variable: sp.Expr, room: tuple[list[sp.Expr], list[sp.Expr]]) -> str:
    limits = [
        f"the {words} value allowed for ${latex(variable)}$ is ${latex(sheet.marked(_tightest(ends, upper)))}$"
        for upper, words, ends in zip((False, True), ("smallest", "largest"), room, strict=True)
        if ends
    ]
    return f"Every observation must lie in the support, so {' and '.join(limits)}."


def balance(problem: Optimisation, unknown: Variable) -> Stage | None:
    """The unknown occurs only in the larger of two terms that move apart, and the objective would have that small."""
    variable = unknown.expr
    if is_matrix(variable) or unknown.domain.discrete or any(varies_with(margin, variable) for margin in problem.room):
        return None
    for larger in sp.ordered(problem.objective.atoms(sp.Max)):
        gap = sp.Dummy(**{"positive" if problem.local or problem.sign(larger) else "real": True})
        outer = problem.objective.xreplace({larger: gap})
        if (
            len(larger.args) != 2
            or varies_with(outer, variable)
            or not all(is_affine(arg, variable) for arg in larger.args)
        ):
            continue
        trends = [problem.sign(problem.derivative(term, variable)) for term in larger.args]
        harm = problem.sign(problem.derivative(outer, gap))
        if {trend and trend.direction for trend in trends} == {1, -1} and harm and harm.direction == -problem.sense:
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
    """The unknown occurs only in a weighted sum of distances to it, and the objective would have that small."""
    variable, words = unknown.expr, problem.words
    if is_matrix(variable) or variable.is_Pow or unknown.domain.discrete or not problem.objective.has(sp.Abs):
        return None
    own = problem.objective
    if unknown.over:  # the terms of one component
        own = sp.Add(*[_one_term(term, unknown) for term in sp.Add.make_args(own) if varies_with(term, variable)])
    moving = [term for term in sp.Add.make_args(own) if varies_with(term, variable)]
    weight, total = moving[0].as_independent(unknown.letter, as_Add=False) if len(moving) == 1 else (0, None)
    if not isinstance(total, sp.Sum) or len(total.limits) > 1 or any(varies_with(m, variable) for m in problem.room):
        return None
    body, limits = unbind(total)
    share, distance = body.as_independent(unknown.letter, as_Add=False)
    if not isinstance(distance, sp.Abs) or not is_affine(distance.args[0], variable):
        return None
    rate = problem.derivative(distance.args[0], variable)
    target, shares = -at_zero(distance.args[0], variable) / rate, share * abs(rate)
    needs = problem.require(-problem.sense * weight), problem.require(shares, strict=False)
    if needs[0] is None or needs[1] is None or problem.moves(sp.Tuple(target, shares)):
        return None
    weighted = depends(shares, limits[0])
    point = nodes.Median(*[nodes.Stack(column, limits) for column in (target, shares)[: 1 + weighted]])
    conditions = (*needs[0], *needs[1], *[SideCondition(rate, "nonzero")] * (not rate.is_number))

    def argue(sheet: Sheet) -> list[DerivedLine]:
        name = f"${latex(variable)}$"
        sheet.say(
            f"The function has a corner wherever {name} meets one of the ${latex(target)}$, and is smooth between them."
        )
        line = sheet.slope(variable, shorten(problem.derivative(problem.objective, variable), problem.context))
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
            f"{'weighted ' * weighted}median{sheet.holding([unknown])}. Where the two sides balance over a stretch, "
            "every point of it does as well, and the median is its middle. We take"
        )
        return [sheet.take(variable, point)]

    return Stage(problem, {unknown: point}, "corner", argue, conditions, unique=False)


def _one_term(term: sp.Expr, unknown: Variable) -> sp.Expr:
    factor, total = term.as_independent(unknown.letter, as_Add=False)
    if not isinstance(total, sp.Sum) or unbind(total)[1][1:] != unknown.over[0][1:]:
        return term
    body, limits = unbind(total)
    return factor * substitute(body, {limits[0]: unknown.over[0][0]})


def threshold(problem: Optimisation, unknown: Variable) -> Stage | None:
    """A quadratic plus a multiple of the distance to one point: soft thresholding."""
    variable, words = unknown.expr, problem.words
    corners = [part for part in problem.objective.atoms(sp.Abs) if varies_with(part, variable)]
    if len(corners) != 1 or not variable.is_Symbol or unknown.domain.discrete or problem.room:
        return None
    (corner,), size = corners, sp.Dummy()
    masked = problem.objective.xreplace({corner: size})
    weight, smooth = problem.derivative(masked, size), masked.xreplace({size: 0})
    slope, rate = problem.derivative(smooth, variable), problem.derivative(corner.args[0], variable)
    if has_corners(smooth, variable) or not is_affine(slope, variable) or not rate.is_number or corner.has(sp.Indexed):
        return None
    bend = shorten(problem.derivative(slope, variable), problem.context)
    needs = problem.require(-problem.sense * bend), problem.require(-problem.sense * weight, strict=False)
    if weight.has(size, variable) or needs[0] is None or needs[1] is None:
        return None
    kink, pull = -at_zero(corner.args[0], variable) / rate, weight * abs(rate)
    free, shift = (shorten(part, problem.context) for part in (-at_zero(slope, variable) / bend, pull / bend))
    centre, reach = (sp.Symbol(problem.unused(letters), real=True) for letters in ("zcu", [r"\tau", "t", "s"]))
    names = {name: value for name, value in ((centre, free), (reach, shift)) if not value.is_Atom}
    centre, reach = (name if name in names else value for name, value in ((centre, free), (reach, shift)))
    sign, gap = signed(centre - kink)
    point = kink + sign * sp.sign(gap) * sp.Max(abs(gap) - reach, 0, evaluate=False)
    if problem.moves(sp.Tuple(free, shift)):
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        name = f"${latex(variable)}$"
        if names:
            sheet.say("Define")
            for letter, value in names.items():
                sheet.page.define(letter, value, "definition")
        sheet.say(f"The function has a corner where {name} is ${latex(kink)}$, and is smooth elsewhere.")
        line = sheet.slope(variable, slope + pull * sp.sign(variable - kink))
        bracket = nodes.Terms(variable, -centre, reach * sp.sign(variable - kink))
        if bend != 1 or names:
            line.rewrite(nodes.Factors(bend, bracket) if bend != 1 else bracket, "factor")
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
