"""Tactics for a smooth function of one number."""

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import plain
from derive.algebra.dependence import has_corners, is_summed_over, is_unbroken
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.polynomials import factors
from derive.algebra.rules.signs import POSITIVE, Sign, sign_of
from derive.algebra.rules.solving import roots
from derive.algebra.shorten import length, shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.forms import outside_sums
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import NeededCondition, NotSolved, Optimisation, put
from derive.deriving.solving.roots import Crossing, crossing
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode, listed_maths


def is_smooth(problem: Optimisation, unknown: Variable) -> bool:
    """Whether the unknown is continuous and not limited by the data, and the objective is differentiable in it."""
    variable = unknown.expr
    return not (unknown.domain.discrete or problem.has_margin_in(variable) or has_corners(problem.objective, variable))


def stands_alone(slope: sp.Expr, unknown: Variable) -> bool:
    """Whether the slope in one member of a family holds no other member, so that each can be solved separately."""
    members = [each for each in slope.atoms(sp.Indexed, nodes.Member) if each.args[0] == unknown.letter]
    own = unknown.expr.as_base_exp()[0] if unknown.expr.is_Pow else unknown.expr
    bound = {limits[0] for total in slope.atoms(sp.Sum, nodes.MatrixSum) if total.has(own) for limits in total.limits}
    return all(each == own for each in members) and not any(limits[0] in bound for limits in unknown.over)


def slope_of(problem: Optimisation, unknown: Variable) -> sp.Expr:
    """The derivative in a scalar unknown, with the unknown taken out of sums where possible."""
    slope = problem.tidy(
        outside_sums(problem.derivative(problem.objective, unknown.expr), unknown.letter), problem.context
    )
    collected = rules.distribute(slope)
    return collected if length(collected) < 0.8 * length(slope) else slope


def stationary(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the slope changes sign exactly once, and in the right direction."""
    variable = unknown.expr
    if is_matrix(variable) or not is_smooth(problem, unknown):
        return None
    slope = slope_of(problem, unknown)
    if not stands_alone(slope, unknown) or not is_unbroken(problem.objective, [variable], problem.context):
        return None
    if not (found := crossing(slope, variable, problem.context)):
        return None
    second = problem.derivative(slope, variable)
    sign = problem.sign(second)
    curved = sign if sign and sign.direction == -problem.sense else None
    conditions = () if curved else _conditions_for_turning(problem, unknown, found)
    if conditions is None:
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        first = sheet.differentiate(variable, slope)
        cancelled = sign_of(found.scale.as_independent(unknown.letter, as_Add=False)[1], sheet.page.context)
        # The checker cannot solve an equation for one column of a table of data, but it can test a root.
        is_column = unknown.over and any(
            each.indices[1:] and each.indices[-1] == unknown.over[-1][0] and each.base.is_integer
            for each in slope.atoms(sp.Indexed)
        )
        # An earlier stage may have narrowed the domain, and so shut out other roots.
        if sheet.direct and cancelled and not is_column:
            point = sheet.solve(slope, found.moves)
        else:
            sheet.say("Solving for the point where this vanishes, we take")
            point = sheet.take(variable, found.root, "the root")
            sheet.say("Indeed,")
            sheet.page.consider(sheet.accented(slope)).rewrite(sp.S.Zero, "substitute")
        if found.other_root is not None:
            sheet.say(
                f"The other root, ${latex(sheet.accented(found.other_root))}$, is never positive, so it lies outside "
                "the domain."
            )
        if curved:
            sheet.say("The second derivative is")
            _compare(sheet, sheet.differentiate_again(first, variable, second), curved)
            grounds = f"So the function is {problem.words.curved} in ${latex(variable)}$, and"
        else:
            sheet.say("To see what kind of point this is, factor the derivative:")
            parts = (found.scale, nodes.Group(found.core)) if found.scale != 1 else (found.core,)
            DerivedLine(first.draft, first.left, slope).rewrite(nodes.Factors(*parts), "factor")
            grounds = (
                f"It changes sign only at that point: {sheet.name} {problem.words.improves} before it and "
                f"{problem.words.worsens} after it. So"
            )
        sheet.say(f"{grounds} it is {problem.words.best} there{sheet.for_any_rest([unknown])}.")
        return [point]

    return Stage(problem, {unknown: plain(found.root)}, "curvature" if curved else "one crossing", argue, conditions)


def _compare(sheet: Sheet, line: DerivedLine, sign: Sign) -> None:
    if not sign_of(line.value, sheet.problem.context):
        line = line.rewrite(rules.factor(line.value, sheet.problem.context), "factor")
    sheet.compare(line, sign)


def _conditions_for_turning(
    problem: Optimisation, unknown: Variable, found: Crossing
) -> tuple[NeededCondition, ...] | None:
    """The conditions under which the function improves before the root and worsens after it."""
    options = [problem.require(-problem.sense * slope, strict=False) for slope in found.slopes]
    if () in options:
        return ()
    sign = problem.sign(found.slopes[0])
    if sign and sign.strict and not unknown.domain.closed_ends:
        raise NotSolved(
            f"there is no {problem.words.optimum}: the only stationary point in {as_unicode(unknown.expr)} is "
            f"of the opposite kind, and the objective keeps {problem.words.improving} away from it"
        )
    return None if options[0] is None else problem.require(-problem.sense * found.slopes[0])


def point_by_point(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies to a last unknown whose stationary points can all be found. They are compared with the ends."""
    variable, words = unknown.expr, problem.words
    if problem.unknowns != (unknown,) or not variable.is_Symbol or not is_smooth(problem, unknown):
        return None
    if problem.objective.has(sp.Sum, sp.MatrixSymbol) or is_summed_over(problem.objective, variable):
        return None
    slope = plain(rules.factor(problem.derivative(problem.objective, variable), problem.context))
    if not all(_has_known_roots(problem, factor, variable) for factor in factors(slope, problem.context)):
        return None
    found = [root for root in roots(slope, variable, problem.context)[0] if root.is_real is not False]
    if not found or not all(root.is_real or not root.is_number and not root.has(sp.I) for root in found):
        return None
    open_ends = _open_ends(problem, unknown)
    if open_ends is None:
        return None
    found += [end for end in unknown.domain.closed_ends if end not in found]
    values = {point: _evaluated(put(problem.objective, variable, point)) for point in found}
    values = {point: value for point, value in values.items() if value.is_finite is not False and value is not sp.nan}
    best = [point for point in values if all(_no_worse(problem, values[point], other) for other in values.values())]
    limits = [sp.limit(problem.objective, variable, end, side) for end, side in open_ends]
    if any(limit == problem.sense * sp.oo for limit in limits):
        raise NotSolved(f"there is no {words.optimum}: the objective {words.improves} without bound")
    if not best or not all(
        limit == -problem.sense * sp.oo or _no_worse(problem, values[best[0]], limit) for limit in limits
    ):
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.differentiate(variable, slope)
        sheet.say(
            f"A {words.optimum} can lie only where this vanishes or at an end of the domain, which leaves "
            f"{listed_maths(values)}. The values there are"
        )
        for point, value in values.items():
            at = put(problem.function, variable, point)
            sheet.page.consider(at if at != problem.function else nodes.At(at, variable, point)).rewrite(
                value, "substitute"
            )
        towards = listed_maths(dict.fromkeys(end for end, _ in open_ends))
        ends = f"Towards {towards} it does no better. " * bool(open_ends)
        same = f", which ties with {listed_maths(best[:-1])}" * bool(best[:-1])
        sheet.say(f"{ends}So {sheet.name} is {words.best} at ${latex(best[-1])}${same}. We take")
        return [sheet.take(variable, best[-1])]

    return Stage(problem, {unknown: best[-1]}, "comparison", argue, unique=len(best) == 1)


def _evaluated(value: sp.Expr) -> sp.Expr:
    return sp.expand(value) if value.is_number else shorten(value)


def _no_worse(problem: Optimisation, value: sp.Expr, other: sp.Expr) -> bool:
    if not other.is_finite and not other.free_symbols or other.has(sp.Limit, sp.AccumBounds, sp.oo, -sp.oo):
        return False
    return problem.require(problem.sense * _evaluated(value - other), strict=False) == ()


def _open_ends(problem: Optimisation, unknown: Variable) -> list[tuple[sp.Expr, str]] | None:
    """The open ends of the domain and the poles, each with the side of its limit. None if the poles are not known."""
    variable, domain = unknown.expr, unknown.domain
    ends = [(end, side) for end, side in ((domain.low, "+"), (domain.high, "-")) if end not in domain.closed_ends]
    if is_unbroken(problem.objective, [variable], problem.context):
        return ends
    if not problem.objective.is_rational_function(variable) or problem.objective.free_symbols != {variable}:
        return None
    poles = sp.Poly(sp.denom(sp.together(problem.objective)), variable).real_roots()
    inside = [
        pole for pole in dict.fromkeys(poles) if all(fact.subs(variable, pole) for fact in domain.relations(variable))
    ]
    return [*ends, *[(pole, side) for pole in inside for side in "+-"]]


def _has_known_roots(problem: Optimisation, factor: sp.Expr, variable: sp.Symbol) -> bool:
    """Whether SymPy will find every root of a factor. For a transcendental one it may silently miss some."""
    if problem.sign(factor) == POSITIVE or factor.as_base_exp()[1].is_negative:
        return True
    inner = {part for part in factor.atoms(sp.Function) if part.has(variable)}
    if not inner:  # Cardano's formula is too long to be of use
        base = factor.as_base_exp()[0]
        terms = sp.Poly(base, variable) if base.is_polynomial(variable) else None
        return bool(
            factor.is_algebraic_expr(variable) if terms is None else terms.degree() < 3 or len(terms.terms()) < 3
        )
    one_to_one = all(isinstance(part, sp.exp | sp.log) and part.args[0].is_polynomial(variable) for part in inner)
    return one_to_one and len(inner) == 1 and not factor.xreplace({inner.pop(): sp.Dummy()}).has(variable)
