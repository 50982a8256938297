"""Tactics for equality constraints: Lagrange multipliers, and solving a constraint for one unknown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import plain, plus, substitute, times
from derive.algebra.dependence import is_affine
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import varies_with
from derive.algebra.rules.signs import POSITIVE
from derive.algebra.shorten import length, shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import symbol_for_value
from derive.deriving.solving.conditions import granted
from derive.deriving.solving.eigenvectors import eigenvector
from derive.deriving.solving.forms import at_zero, exponentials_apart, outside_sums, signed, with_distinct_indices
from derive.deriving.solving.lagrangian import lagrangian_of, residual_of
from derive.deriving.solving.linear import divided
from derive.deriving.solving.plan import Stage, points_of
from derive.deriving.solving.problem import (
    NeededCondition,
    NotSolved,
    Optimisation,
    Sides,
    nondegenerate,
    put_all,
)
from derive.deriving.solving.roots import crossing
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.writing import write_stages
from derive.deriving.variables import Variable, is_inequality
from derive.deriving.wording import listed

Solver = Callable[[Optimisation], list[Stage]]


def constraint_stages(problem: Optimisation, solver: Solver) -> Iterator[Stage]:
    """The stages that would meet the constraints, the most usual first. `solver` solves unconstrained problems."""
    if stage := eigenvector(problem) or problem.constraints and _by_multipliers(problem, solver):
        yield stage
        return
    for sides in problem.constraints:
        yield from filter(None, (_by_elimination(problem, sides, each) for each in reversed(problem.unknowns)))
    if stage := _by_comparison(problem):
        yield stage


def _by_multipliers(problem: Optimisation, solver: Solver) -> Stage | None:
    """Lagrange's method, in the unknowns that the constraints hold, or failing that in all of them.

    A point that is best for the Lagrangian and meets the constraints is best among the points that meet them.
    """
    every = sp.Tuple(*[side for sides in problem.constraints for side in sides])
    constrained = [each for each in problem.unknowns if varies_with(every, each.expr)]
    return _by_multipliers_in(problem, constrained, solver) or (
        _by_multipliers_in(problem, list(problem.unknowns), solver)
        if len(constrained) < len(problem.unknowns)
        else None
    )


def _by_multipliers_in(
    problem: Optimisation, constrained: list[Variable], solver: Solver, turned: bool = False
) -> Stage | None:
    lagrangian = lagrangian_of(problem, constrained, turned=turned)
    multipliers = lagrangian.multipliers
    free = tuple(replace(each, domain=each.domain.interior()) for each in constrained)
    inside = [fact for each in free for fact in each.domain.relations(each.entry)]
    inner = replace(lagrangian.as_objective_of(problem), unknowns=free, constraints=(), accepts_local=True)
    inner = replace(inner, context=problem.context.assuming(*inside), taken=(*problem.taken, problem.function))
    stages: list[Stage] = []
    with suppress(NotSolved):
        stages = solver(inner)
    points = points_of(stages)
    if len(points) < len(free) or problem.without(constrained).has_unknown(sp.Tuple(*points.values())):
        return None
    needs = [condition for stage in stages for condition in stage.conditions]
    signs = [condition for condition in needs if condition.subject.free_symbols <= set(multipliers)]
    if not turned and any(-each.subject in multipliers for each in signs):  # a positive multiplier reads better
        return _by_multipliers_in(problem, constrained, solver, True)
    equations = [(put_all(left, points), right) for left, right in problem.constraints]
    found = (
        _one_multiplier(granted(problem, signs), *equations, *multipliers)
        if len(equations) == 1
        else _several_multipliers(problem, equations, multipliers)
    )
    if found is None:
        return None
    values, conditions = found.values, list(found.conditions)
    outer = problem.defining(found.names)
    for need in needs:
        if not need.subject.has(*values):
            conditions.append(need)
        elif (more := outer.require(_substituted(outer, need.subject, values), strict=need in signs)) is not None:
            conditions += more
        else:
            return None
    final = {
        each: with_distinct_indices(_substituted(outer, points[own], values), each.expr)
        for each, own in zip(constrained, free, strict=True)
    }

    def argue(sheet: Sheet) -> list[DerivedLine]:
        lagrangian.define(sheet)
        if signs and not all(is_affine(left, *[each.expr for each in constrained]) for left, _ in problem.constraints):
            supposed = listed([f"${latex(each.subject)} > 0$" for each in signs])
            sheet.say(
                f"A multiplier may have either sign, and the value found below settles which. Suppose {supposed}."
            )
        known = {
            letter: mark
            for letter, mark in sheet.accents.items()
            if letter not in [each.letter for each in constrained]
        }
        quiet = [replace(stage, conditions=(), may_reach_open_end=False) for stage in stages]
        write_stages(sheet.page, quiet, known, final=False)
        plainly = replace(sheet, accents=known)
        found.write(plainly)
        sheet.say(f"{'With that sign the point is allowed. ' * bool(signs)}Putting that in, we take")
        lines = [sheet.take(each.expr, point, "substitute") for each, point in final.items()]
        checks = [
            (plainly.accented(put_all(left, final)), plainly.accented(right)) for left, right in problem.constraints
        ]
        for left, right in (sides for sides in checks if sides[0] != sides[1]):
            sheet.page.draft.lead_in("It does meet the constraint:")
            sheet.page.consider(with_distinct_indices(left)).rewrite(right, "simplify")
        sheet.say(
            f"Where the constraint holds, the objective is the Lagrangian, which is {problem.words.best} at this "
            f"point. So no other point that meets it does better{sheet.for_any_rest(constrained)}."
        )
        return lines

    unique = all(stage.unique for stage in stages)
    names = {name: value for stage in stages for name, value in stage.names.items()} | dict(found.names)
    return Stage(problem, final, "multipliers", argue, tuple(conditions), unique, names=names, used=problem.constraints)


def _substituted(problem: Optimisation, expr: sp.Expr, values: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    """The expression with the multipliers' values, simplified."""
    value = plain(substitute(expr, values))
    if not is_matrix(value):
        value = exponentials_apart(value)
    return problem.tidy(shorten(value, problem.context), problem.context)


class _MultiplierValues(NamedTuple):
    """The multipliers at which the stationary point meets the constraints, and how to write that."""

    values: dict[sp.Expr, sp.Expr]
    write: Callable[[Sheet], None]
    conditions: Sequence[NeededCondition] = ()
    names: Mapping[sp.Expr, sp.Expr] = {}


def _with_multipliers_outside(problem: Optimisation, expr: sp.Expr, multipliers: Sequence[sp.Expr]) -> sp.Expr:
    """The expression with the multipliers factored out of sums and inner products."""
    if not is_matrix(expr):
        expr = (
            rules.expand.then(rules.cancel_inverses)(expr, problem.context)
            if expr.has(nodes.Scalar, nodes.Norm)
            else expr
        )
        for each in multipliers:
            expr = outside_sums(expr, each)
    return problem.tidy(expr, problem.context)


def _write_sides(sheet: Sheet, forms: Sequence[Sides], multipliers: Sequence[sp.Expr]) -> None:
    """Write the left side of each constraint at the stationary point, and then its simplified form."""
    sheet.say(f"Define the left side of {'each' if forms[1:] else 'the'} constraint at that point,")
    for left, flat in forms:
        name = symbol_for_value(sheet.problem.unused("GHJCDE", *multipliers, *sheet.page.context.definitions), left)
        sheet.page.define(name, sheet.accented(left), "substitute").rewrite_if_changed(sheet.accented(flat), "simplify")


def _one_multiplier(problem: Optimisation, equation: Sides, unknown: sp.Expr) -> _MultiplierValues | None:
    """Solve the one constraint for its multiplier."""
    left, right = equation
    flat, conditions = _with_multipliers_outside(problem, left, [unknown]), []
    if not flat.has(unknown):
        return None
    if is_affine(flat, unknown):
        sign, matrix = signed(shorten(problem.derivative(flat, unknown), problem.context))
        value = shorten(
            divided(plus(times(sign, right), times(-sign, at_zero(flat, unknown))), matrix), problem.context
        )
        conditions = [nondegenerate(matrix)] * (problem.sign(matrix) != POSITIVE)
    elif is_matrix(flat) or (value := _root(problem, flat - right, unknown)) is None:
        return None

    def write(sheet: Sheet) -> None:
        _write_sides(sheet, [(left, flat)], [unknown])
        sheet.say(f"The constraint asks for this to be ${latex(right)}$, so we take")
        sheet.take(unknown, value, "solve for the multiplier")

    return _MultiplierValues({unknown: plain(value)}, write, conditions)


def _root(problem: Optimisation, expr: sp.Expr, unknown: sp.Expr) -> sp.Expr | None:
    """The root of an expression in a multiplier. If a shift such as 1 - lambda is known positive, it is solved for."""
    gaps = [fact.gts - fact.lts for fact in problem.context.assumptions if is_inequality(fact) and fact.has(unknown)]
    if not gaps or gaps[0] == unknown or abs(rate := gaps[0].diff(unknown)) != 1:
        found = crossing(_numerator(expr, unknown), unknown, problem.context)
        return found and found.root
    gap = sp.Symbol("the gap", positive=True)
    shifted = rate * (gap - gaps[0].xreplace({unknown: 0}))
    terms = [
        sp.factor_terms(term.xreplace({unknown: shifted}).replace(sp.Add, lambda *parts: sp.expand(sp.Add(*parts))))
        for term in sp.Add.make_args(expr)
    ]
    found = crossing(_numerator(sp.Add(*terms), gap), gap, problem.context)
    return found and shifted.xreplace({gap: found.root})


def _several_multipliers(
    problem: Optimisation, equations: Sequence[Sides], multipliers: Sequence[sp.Expr]
) -> _MultiplierValues | None:
    """Solve the constraints as a linear system in the multipliers, with a name for each inner product or sum."""
    flats = [_with_multipliers_outside(problem, left, multipliers) for left, _ in equations]
    if any(map(is_matrix, flats)) or not all(is_affine(flat, *multipliers) for flat in flats):
        return None
    names: dict[sp.Expr, sp.Expr] = {}
    for part in sp.ordered(sp.Tuple(*flats).atoms(nodes.Scalar, sp.Sum)):
        names[symbol_for_value(problem.unused("abcghpqstu", *names), part)] = part
    short = [flat.xreplace({part: name for name, part in names.items()}) for flat in flats]
    matrix, targets = sp.linear_eq_to_matrix(
        [flat - right for flat, (_, right) in zip(short, equations, strict=True)], multipliers
    )
    if (determinant := sp.factor(matrix.det())) == 0:
        return None
    values = {
        each: shorten(sp.factor(value / determinant))
        for each, value in zip(multipliers, matrix.adjugate() * targets, strict=True)
    }

    def write(sheet: Sheet) -> None:
        sheet.define({name: sheet.accented(part) for name, part in names.items()})
        _write_sides(sheet, [(left, flat) for (left, _), flat in zip(equations, short, strict=True)], multipliers)
        sheet.say(
            "Making these equal to the constraints' right sides is a linear system in the multipliers. For its "
            "solution we take"
        )
        for each, value in values.items():
            sheet.take(each, value, "Cramer's rule")

    return _MultiplierValues(values, write, [nondegenerate(determinant)] * (not determinant.is_number), names)


def _numerator(expr: sp.Expr, unknown: sp.Expr) -> sp.Expr:
    """The expression divided by its lowest power of the unknown."""
    lowest = min(term.as_coeff_exponent(unknown)[1] for term in sp.Add.make_args(expr))
    return sp.Add(*[term / unknown**lowest for term in sp.Add.make_args(expr)])


def _by_elimination(problem: Optimisation, sides: Sides, unknown: Variable) -> Stage | None:
    """Solve a constraint for a scalar unknown in which it is affine."""
    variable, residual = unknown.expr, residual_of(sides)
    if not variable.is_Symbol or is_matrix(residual) or not residual.has(variable) or not is_affine(residual, variable):
        return None
    rate = problem.derivative(residual, variable)
    sign = problem.sign(rate)
    if unknown.domain.discrete or problem.has_unknown(rate) and not (sign and sign.strict):
        return None
    point = -at_zero(residual, variable) / rate
    point = sp.expand_mul(point) if abs(rate) == 1 else shorten(point, problem.context)

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.say(f"The constraint fixes ${latex(variable)}$, so we take")
        return [sheet.take(variable, point, "solve the constraint")]

    conditions = (NeededCondition(rate, "nonzero"),) * (not (sign and sign.strict))
    return Stage(problem, {unknown: point}, "constraint", argue, conditions, used=(sides,))


def _by_comparison(problem: Optimisation) -> Stage | None:
    """Compare all stationary points of the Lagrangian, for a polynomial objective on a conic or quadric.

    This needs an optimum to exist: the constraint bounds the variables, or the objective is coercive.
    """
    variables = [each.expr for each in problem.unknowns]
    if len(problem.constraints) != 1 or not all(
        each.expr.is_Symbol and not each.domain.bounds for each in problem.unknowns
    ):
        return None
    residual, words = residual_of(problem.constraints[0]), problem.words
    both = (problem.objective, residual)
    if not all(part.free_symbols <= set(variables) and part.is_polynomial(*variables) for part in both):
        return None
    degrees = [sp.Poly(part, *variables).total_degree() for part in both]
    if max(degrees) > 3 or degrees[1] != 2 or len(variables) > 3:
        return None
    bounded = sp.hessian(residual, variables).is_positive_definite
    coercive = degrees[0] == 2 and (-problem.sense * sp.hessian(problem.objective, variables)).is_positive_definite
    singular = sp.solve([residual, *[residual.diff(variable) for variable in variables]], variables, dict=True)
    if not (bounded or coercive) or singular:
        return None
    lagrangian = lagrangian_of(problem, problem.unknowns)
    slopes = [sp.expand(lagrangian.value.diff(variable)) for variable in variables]
    found = sp.solve([*slopes, residual], [*variables, *lagrangian.multipliers], dict=True)
    if not found or not all(
        set(variables) <= set(each) and not any(v.free_symbols for v in each.values()) for each in found
    ):
        return None
    heights = {tuple(each[v] for v in variables): sp.simplify(problem.objective.xreplace(each)) for each in found}
    if any(length(sp.Tuple(*point)) > 40 for point in heights):
        return None
    best = max(heights, key=lambda point: (problem.sense * heights[point].evalf(30), sp.Add(*point).evalf(30)))

    def argue(sheet: Sheet) -> list[DerivedLine]:
        lagrangian.define(sheet)
        inner = replace(sheet, problem=lagrangian.as_objective_of(problem))
        for variable, slope in zip(variables, slopes, strict=True):
            inner.differentiate(variable, slope)
        why = (
            "The constraint bounds the variables"
            if bounded
            else f"{sheet.name} grows in size without bound in every direction"
        )
        sheet.say(
            f"{why}, so there is a {words.optimum}. The constraint's gradient is nowhere zero on it, so the "
            f"{words.optimum} makes these derivatives vanish. Together with the constraint, that leaves only these "
            "points:"
        )
        for point, height in heights.items():
            sheet.page.consider(nodes.Call(problem.function.body, *point)).rewrite(height, "substitute")
        sheet.say(f"We take one where the value is {words.best}:")
        return [sheet.take(variable, number) for variable, number in zip(variables, best, strict=True)]

    unique = list(heights.values()).count(heights[best]) == 1
    return Stage(
        problem,
        dict(zip(problem.unknowns, best, strict=True)),
        "comparison",
        argue,
        unique=unique,
        used=problem.constraints,
    )
