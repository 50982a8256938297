"""Tactics for an objective whose gradient gives a linear system: a quadratic, or the logarithm of one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import (
    dot,
    factors_of,
    is_zero,
    plain,
    plus,
    terms_of,
    times,
    transpose,
    unbind,
)
from derive.algebra.dependence import is_affine
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.order import ordered_terms
from derive.algebra.printer import latex
from derive.algebra.rules.parts import SUMS, monomials, product, varies_with, varying_terms
from derive.algebra.rules.polynomials import common_scalar
from derive.algebra.rules.rule import SYMMETRIC
from derive.algebra.rules.signs import POSITIVE, Sign
from derive.algebra.rules.solving import Move
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import hat, symbol_for_value
from derive.deriving.solving.forms import applied, at_zero, linear_parts, oriented, signed, simplest
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import WORDS, NotSolved, Optimisation
from derive.deriving.solving.roots import clearing
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.stationary import is_smooth, stands_alone
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode


def quadratic(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the gradient in the unknown u is H u + c, with H definite."""
    variable = unknown.expr
    if not is_smooth(problem, unknown) or unknown.traits & SYMMETRIC:
        return None
    slope = problem.derivative(problem.objective, variable)
    if not varies_with(slope, variable) or not is_affine(slope, variable):
        return None
    slope = simplest(slope, problem.context, variable)
    system = _system(problem, slope, variable) if stands_alone(slope, unknown) else None
    if system is None:
        return None
    conditions = problem.require(system.matrix)
    if conditions is None:
        sign = problem.sign(system.matrix)
        if sign and sign.direction < 0 and not unknown.domain.bounds:
            shape = f"{WORDS[-problem.sense].curved} in {as_unicode(variable)}"
            raise NotSolved(f"there is no {problem.words.optimum}: the objective is {shape}")
        return None
    point, names = _with_statistics(problem, unknown, system.solution)
    others = [each.expr for each in problem.unknowns]
    if is_matrix(variable) and problem.has_unknown(point) and not is_affine(plain(point), *others):
        return None  # the remaining problem would be harder than this one

    def argue(sheet: Sheet) -> list[DerivedLine]:
        first = sheet.differentiate(variable, slope)
        if sheet.direct and not system.reads_better_factored(unknown):
            line = sheet.solve(slope, system.moves(variable))
        else:
            line = _write_factored(sheet, first, variable, system, point, names)
        _write_hessian(sheet, first, variable, system.hessian, system.on_the_right)
        provided = " (given what is needed below)" * (not all(condition.is_generic for condition in conditions))
        sheet.say(
            f"So the function is {problem.words.curved} in ${latex(variable)}${provided}, and it is "
            f"{problem.words.best} at that point{sheet.for_any_rest([unknown])}."
        )
        return [line]

    return Stage(problem, {unknown: plain(point)}, "curvature", argue, conditions, names=names)


def divided(target: sp.Expr, matrix: sp.Expr, on_the_right: bool = False) -> sp.Expr:
    """Solve `matrix` u = `target`, or u `matrix` = `target`, for u. The matrix may be a number."""
    if not is_matrix(matrix):
        return product(1 / matrix, target)
    scalar, run = factors_of(matrix)
    inverse = run[0].arg if len(run) == 1 and isinstance(run[0], sp.Inverse) else sp.Inverse(times(*run))
    return times(1 / scalar, *([target, inverse] if on_the_right else [inverse, target]))


class _LinearSystem(NamedTuple):
    """An affine slope times `scale` is `matrix` u - `target`. The matrix is definite if the problem has a solution."""

    hessian: sp.Expr
    scale: sp.Expr
    matrix: sp.Expr
    target: sp.Expr
    on_the_right: bool  # the unknown is a matrix U, and the slope's linear part is `front` U `hessian`
    front: sp.Expr | None

    @property
    def solution(self) -> sp.Expr:
        return divided(self.target, self.matrix, self.on_the_right)

    def moves(self, variable: sp.Expr) -> list[Move]:
        """The equations that lead from a zero slope to the solution."""
        left = times(variable, self.matrix) if self.on_the_right else product(self.matrix, variable)
        return [
            Move(left, self.target, f"cancel ${latex(self.scale)}$" if is_matrix(self.scale) else clearing(self.scale)),
            Move(variable, self.solution, "multiply by the inverse" if is_matrix(self.matrix) else "divide"),
        ]

    def reads_better_factored(self, unknown: Variable) -> bool:
        """Whether solving a matrix equation would have to cancel a factor that is hard to follow."""
        is_awkward = bool(unknown.over) if is_matrix(self.scale) else not sp.denom(self.scale).is_number
        return is_matrix(unknown.expr) and is_awkward


def _write_factored(
    sheet: Sheet,
    slope: DerivedLine,
    variable: sp.Expr,
    system: _LinearSystem,
    point: sp.Expr,
    names: Mapping[sp.Expr, sp.Expr],
) -> DerivedLine:
    """Write the slope as the Hessian times the distance from the point, and then the point."""
    sheet.define(names)
    if names:
        sheet.say("In these terms,")
    gap = nodes.Terms(variable, *[times(-1, term) for term in ordered_terms(terms_of(plain(point)))])
    factors = [gap, system.hessian] if system.on_the_right else [system.hessian, gap]
    factored = nodes.Factors(*factors) if system.front is None else nodes.Factors(system.front, *factors)
    if latex(plain(factored)) != latex(plain(slope.value)):
        slope.rewrite_if_changed(factored, "factor")
    sheet.say("For the point where this vanishes, we take")
    return sheet.take(variable, point, "solve")


def _system(problem: Optimisation, slope: sp.Expr, variable: sp.Expr) -> _LinearSystem | None:
    constant, on_the_right, front = oriented(at_zero(slope, variable)), False, None
    if shape_of(variable)[1] == 1:
        hessian = oriented(shorten(problem.derivative(slope, variable), problem.context))
    elif found := _two_sided(problem, slope, variable):
        hessian, on_the_right, front = found
        constant = _without_leading(front, rules.split_sum(constant)) if front is not None else constant
    else:
        return None
    if constant is None or is_zero(hessian):
        return None
    terms = [
        monomials(problem.tidy(part, problem.context)) if not is_zero(part) else [] for part in (hessian, constant)
    ]
    common = sp.Mul(
        *[part for part in sp.Mul.make_args(common_scalar([*terms[0], *terms[1]])) if problem.sign(part) == POSITIVE]
    )
    scale = -problem.sense / common
    matrix = plus(*[times(scale, term) for term in terms[0]])
    target = plus(*[times(-scale, term) for term in terms[1]]) if terms[1] else constant
    first = next(iter(factors_of(monomials(matrix)[0])[1]), None)
    if first is not None and not on_the_right and problem.sign(first) == POSITIVE:
        shorter = _without_leading(first, matrix), _without_leading(first, target)
        if (
            shorter[0] is not None
            and shorter[1] is not None
            and all(len(factors_of(t)[1]) == 1 for t in monomials(matrix))
        ):
            matrix, target, scale = *shorter, first
    scalar, run = factors_of(matrix)
    if run and all(isinstance(part, sp.Identity) for part in run):
        matrix = scalar
    return _LinearSystem(hessian, scale, matrix, target, on_the_right, front)


def _without_leading(first: sp.Expr, expr: sp.Expr) -> sp.Expr | None:
    """A sum of products with the matrix `first` removed from the front of each; None unless all start with it."""
    runs = [factors_of(term) for term in monomials(expr)]
    if is_zero(expr) or isinstance(first, sp.Identity):
        return expr
    if any(run[:1] != [first] for _, run in runs):
        return None
    return plus(*[times(scalar, sp.Identity(first.shape[1]), *run[1:]) for scalar, run in runs])


def _two_sided(problem: Optimisation, slope: sp.Expr, variable: sp.Expr) -> tuple[sp.Expr, bool, sp.Expr | None] | None:
    """For a gradient in a matrix U whose linear part is G U, U G or F U G: G, whether it is on the right, and F."""
    expanded = rules.expand.then(rules.split_sum).then(rules.distribute)(
        _with_brackets_hidden(slope, variable), problem.context
    )
    parts = []
    for term in monomials(expanded):
        scalar, run = factors_of(term)
        if term.has(variable):
            if variable not in run:
                return None
            parts.append((scalar, run[: run.index(variable)], run[run.index(variable) + 1 :]))
    fronts = {tuple(before) for _, before, _ in parts}
    if not any(after for _, _, after in parts):
        return (
            _with_brackets_shown(plus(*[times(c, sp.Identity(variable.shape[0]), *before) for c, before, _ in parts])),
            False,
            None,
        )
    front = fronts.pop()
    if fronts or len(front) > 1 or front and problem.sign(front[0]) != POSITIVE:
        return None
    matrix = plus(*[times(c, sp.Identity(variable.shape[1]), *after) for c, _, after in parts])
    return _with_brackets_shown(matrix), True, front[0] if front else None


def _with_brackets_hidden(expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """Hide each bracket that does not hold the variable, such as x_i - m, so that it is not multiplied out."""
    brackets = [part for part in expr.atoms(sp.MatAdd) if not part.has(variable)]
    return expr.xreplace({part: _Hidden(nodes.Terms(*part.args)) for part in brackets})


class _Hidden(nodes.Operator):
    @staticmethod
    def shape_from(*args: sp.Expr) -> nodes.Shape:
        return shape_of(args[0])


def _with_brackets_shown(expr: sp.Expr) -> sp.Expr:
    return plain(expr.xreplace({part: part.body for part in expr.atoms(*_Hidden._twins)}))


def _with_statistics(
    problem: Optimisation, unknown: Variable, point: sp.Expr
) -> tuple[sp.Expr, dict[sp.Expr, sp.Expr]]:
    """A point that is affine in other unknowns, with names for the statistics in it, as in y̅ - w^T x̅; and the names."""
    value = plain(point)
    others = [each.expr for each in problem.unknowns if each != unknown and varies_with(value, each.expr)]
    if not others or not is_affine(value, *others) or not value.has(*SUMS, nodes.Ones):
        return point, {}
    parts = [at_zero(value, *others), *[linear_parts(value, other) for other in others]]
    if any(part is None for part in parts):
        return point, {}
    names: dict[sp.Expr, sp.Expr] = {}
    for place, part in enumerate(parts):
        if part is not None and part.has(*SUMS, nodes.Ones):
            sign, size = signed(shorten(part, problem.context))
            name = _statistic_name(problem, size, list(names))
            names[name], parts[place] = size, times(sign, name)
    terms = [applied(part, other, shape_of(value)) for part, other in zip(parts[1:], others, strict=True)]
    return plus(parts[0], *terms), names


def _statistic_name(problem: Optimisation, value: sp.Expr, taken: Sequence[sp.Expr]) -> sp.Expr:
    """The letter with a bar for a sample mean, and otherwise a new letter."""
    scalar, run = factors_of(value)
    total = run[0] if len(run) == 1 else next((f for f in sp.Mul.make_args(scalar) if isinstance(f, sp.Sum)), None)
    if isinstance(total, SUMS):
        body, (_, _, count) = unbind(total)
        if isinstance(body, sp.Indexed | nodes.Member) and value == times(1 / count, total):
            return symbol_for_value(hat(body, "bar").args[0].name, value)
    return symbol_for_value(problem.unused("cmpqsuv", *taken), value)


def _write_hessian(sheet: Sheet, slope: DerivedLine, variable: sp.Expr, hessian: sp.Expr, on_the_right: bool) -> None:
    problem = sheet.problem
    sign = problem.sign(hessian)
    if not is_matrix(variable):
        sheet.say("The second derivative is")
        line = sheet.differentiate_again(slope, variable, hessian)
        if sign:
            sheet.compare(line, sign)
        return
    direction = sp.MatrixSymbol(problem.unused("vuh"), hessian.shape[0], 1)
    space = rf"${latex(direction)} \in \mathbb{{R}}^{{{latex(hessian.shape[0])}}}$"
    if variable.shape[1] == 1:
        sheet.say("The Hessian is")
        sheet.differentiate_again(slope, variable, hessian)
        opening = "For any"
    else:
        lines = "rows" if on_the_right else "columns"
        opening = f"The gradient is linear in ${latex(variable)}$, and acts on all its {lines} by one matrix. For any"
    if sign and (variable.shape[1] != 1 or hessian.has(*SUMS, sp.Transpose)):
        sheet.say(f"{opening} {space},")
        write_form(
            sheet,
            nodes.Scalar(nodes.Factors(transpose(direction), hessian, direction)),
            _form_along(hessian, direction, problem),
            sign._replace(strict=False),
        )


def _form_along(matrix: sp.Expr, direction: sp.Expr, problem: Optimisation) -> sp.Expr:
    """The quadratic form of a matrix in a direction, written as squared norms where it can be."""
    forms = [dot(direction, times(term, direction)) for term in terms_of(matrix)]
    tidy = rules.into_sum.then(rules.commute_inner_products)
    return plus(
        *[
            form if form.has(*SUMS, sp.Inverse) else rules.as_norm(form)
            for form in (tidy(f, problem.context) for f in forms)
        ]
    )


def write_form(sheet: Sheet, form: sp.Expr, value: sp.Expr, sign: Sign) -> None:
    """Write a quadratic form, its value and its sign."""
    sheet.compare(sheet.page.consider(form).rewrite_if_changed(value, "multiply out"), sign)


def under_a_logarithm(problem: Optimisation, unknown: Variable) -> Stage | None:
    """Applies if the unknown occurs only in the logarithm of a quadratic, as after a variance has been solved for."""
    weight, log = sp.Add(*varying_terms(problem.objective, unknown.expr)).as_independent(unknown.letter, as_Add=False)
    if (
        not isinstance(log, sp.log)
        or not (sign := problem.sign(weight))
        or not sign.strict
        or not problem.sign(log.args[0])
    ):
        return None
    name = nodes.Call(sp.Symbol(problem.unused("SRhu"), real=True), unknown.expr)
    inner = replace(problem, function=name, objective=log.args[0], sense=problem.sense * sign.direction)
    if unknown.over or problem.has_unknown(inner.objective, but=[unknown]) or not (stage := quadratic(inner, unknown)):
        return None

    def argue(sheet: Sheet) -> list[DerivedLine]:
        sheet.say(f"The logarithm is increasing, so it is enough to {inner.words.optimise} what is inside it. Define")
        sheet.page.define(name, inner.objective, "definition")
        return stage.argue(replace(sheet, problem=inner))

    return replace(stage, problem=problem, argue=argue)
