"""Whether an objective is convex or concave in several unknowns together, and the tactic for no closed form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import dot, is_zero, plus, separate, terms_of, times, transpose, unbind
from derive.algebra.dependence import has_corners, is_affine, is_unbroken
from derive.algebra.differentials import differential
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of, varies_with, varying_terms
from derive.algebra.rules.signs import Sign
from derive.algebra.shorten import shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.conditions import granted, simple_assumptions
from derive.deriving.solving.forms import at_zero, gathered, signed, simplest
from derive.deriving.solving.linear import write_form
from derive.deriving.solving.plan import Stage
from derive.deriving.solving.problem import WORDS, NotSolved, Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.solving.stationary import slope_of
from derive.deriving.variables import Variable, introduction
from derive.deriving.wording import listed_maths


@dataclass(frozen=True)
class Curvature:
    """The objective as its `known` convex terms plus a smooth rest, whose Hessian has the quadratic form `form`."""

    unknowns: tuple[Variable, ...]
    known: tuple[sp.Expr, ...]  # multiples of functions that are convex by a standard rule
    weights: tuple[sp.Expr, ...]  # of those terms
    directions: tuple[sp.Expr, ...]
    form: sp.Expr

    def must_be_positive(self, problem: Optimisation) -> list[sp.Expr]:
        return [-problem.sense * part for part in (*self.weights, self.form)]

    def holds(self, problem: Optimisation) -> bool:
        """Whether the objective is convex for a minimum, or concave for a maximum."""
        return all(problem.require(part, strict=False) == () for part in self.must_be_positive(problem))


def curvature(problem: Optimisation, unknowns: Sequence[Variable]) -> Curvature | None:
    """Analyse the objective in the unknowns together. None if it has a pole or a jump, or they include a family."""
    variables = [each.expr for each in unknowns]
    if any(each.over or each.domain.discrete for each in unknowns):
        return None
    weights = {term: _convex_weight(term, variables) for term in varying_terms(problem.objective, *variables)}
    known = {term: weight for term, weight in weights.items() if weight is not None}
    smooth = sp.Add(*[term for term in weights if term not in known])
    if has_corners(smooth, *variables) or not is_unbroken(smooth, variables, problem.context):
        return None
    directions: list[sp.Expr] = []
    for variable in variables:
        name = problem.unused(
            "VUW" if shape_of(variable)[1] != 1 else "vuc" if is_matrix(variable) else "uvc", *directions
        )
        directions.append(sp.MatrixSymbol(name, *variable.shape) if is_matrix(variable) else sp.Symbol(name, real=True))
    if len(variables) == 1 and not is_matrix(variables[0]):
        directions = [sp.S.One]
    form = plus(*[_second_differential(term, variables, directions) for term in terms_of(smooth)])
    form = rules.commute_inner_products.then(rules.as_norm)(form, problem.context)
    forms = [gathered(form, problem.context, *variables, *[d for d in directions if d != 1]), form]
    form = next((each for each in forms if problem.sign(each)), None)
    form = shorten(forms[1], problem.context) if form is None else form
    return Curvature(tuple(unknowns), tuple(known), tuple(known.values()), tuple(directions), form)


def _second_differential(term: sp.Expr, variables: Sequence[sp.Expr], directions: Sequence[sp.Expr]) -> sp.Expr:
    """The second differential along the directions. That of a squared residual stays a square, so its sign shows."""

    def along(expr: sp.Expr) -> sp.Expr:
        return plus(*[differential(expr, *pair) for pair in zip(variables, directions, strict=True)])

    squares = [power for power in term.atoms(sp.Pow) if power.exp == 2 and varies_with(power, *variables)]
    if len(squares) == 1 and len(variables) > 1:
        base, mask = squares[0].base, sp.Dummy()
        residual = base.body if isinstance(base, nodes.Norm) and base.order == 2 else base
        masked = term.xreplace({squares[0]: mask})
        is_multiple = is_affine(masked, mask) and at_zero(masked, mask) == 0 and not varies_with(masked, *variables)
        if is_multiple and is_affine(residual, *variables):
            return 2 * masked.xreplace({mask: base.xreplace({residual: signed(along(residual))[1]}) ** 2})
    return along(along(term))


def _convex_weight(term: sp.Expr, variables: Sequence[sp.Expr]) -> sp.Expr | None:
    """The c of a term c f, where f is a norm, a max or a log-sum-exp of affine functions, or a sum of such."""
    weight, core, _ = separate(term, lambda part: varies_with(part, *variables))
    if isinstance(core, sp.Sum):
        inner = _convex_weight(unbind(core)[0], variables)
        return None if inner is None else weight * inner
    if isinstance(core, sp.log) and isinstance(core.args[0], sp.Sum) and isinstance(core.args[0].function, sp.exp):
        return weight if is_affine(core.args[0].function.exp, *variables) else None
    if isinstance(core, nodes.Norm) and not (core.order - 1).is_nonnegative:
        return None
    is_known = isinstance(core, sp.Abs | sp.Max | nodes.Relu | nodes.Norm)
    return weight if is_known and all(is_affine(arg, *variables) for arg in core.args) else None


def write_curvature(sheet: Sheet, found: Curvature, slopes: Sequence[DerivedLine]) -> list[DerivedLine]:
    """Write the argument that the objective is convex or concave. Returns the lines of the second derivatives."""
    problem, variables = sheet.problem, [each.expr for each in found.unknowns]
    sign = Sign(-problem.sense, False)
    if found.known:
        terms = listed_maths(found.known)
        sheet.say(
            f"Absolute values, norms, maxima and log-sum-exps of affine functions are convex. So {terms} "
            f"{'are' if found.known[1:] else 'is'} {problem.words.curved}."
        )
        if is_zero(found.form):
            return []
    scalar = found.directions == (1,)
    directions = [Variable("", direction) for direction in found.directions if not scalar]
    if found.known or any(shape_of(variable)[1] != 1 for variable in variables):
        rest = sp.Add(*[term for term in terms_of(problem.objective) if term not in found.known])
        subject = "the other terms" if found.known else sheet.name
        sheet.say(
            f"{introduction(directions)} The second derivative of {subject}{' in that direction' * (not scalar)} is"
        )
        line = sheet.page.consider(_second_derivative(problem, rest, variables, found.directions))
        sheet.compare(line.rewrite(found.form, "differentiate twice"), sign)
        return []
    sheet.say("The second derivative is" if scalar else f"The Hessian {'has the blocks' if variables[1:] else 'is'}")
    products, seconds = [], []
    for row, column in combinations_with_replacement(range(len(variables)), 2):
        value = simplest(problem.derivative(slopes[row].value, variables[column]), problem.context, *variables)
        if scalar:
            line = sheet.differentiate_again(slopes[0], variables[0], value)
            line = line if problem.sign(value) or value == found.form else line.rewrite(found.form, "term by term")
            sheet.compare(line, problem.sign(found.form) or sign)
            return [line]
        seconds.append(sheet.differentiate_again(slopes[row], variables[column], value))
        left, right = found.directions[row], found.directions[column]
        if is_matrix(left) and is_matrix(right):
            term = dot(left, times(value, right))
        else:
            vector, number = (left, right) if is_matrix(left) else (right, left)
            term = times(number, transpose(vector), value)
        products.append(times(1 + (row != column), term))
    sign = sign._replace(strict=is_strict(problem, seconds))
    given = introduction(directions).removesuffix(".") + " be nonzero" * sign.strict
    sheet.say(f"{given}. The Hessian's quadratic form is")
    write_form(sheet, nodes.Terms(*products) if products[1:] else products[0], found.form, sign)
    return seconds


def is_strict(problem: Optimisation, seconds: Sequence[DerivedLine]) -> bool:
    """Whether there is one second derivative or Hessian, and it is strictly definite."""
    return len(seconds) == 1 and problem.sign(seconds[0].value) == Sign(-problem.sense, True)


def _second_derivative(
    problem: Optimisation, expr: sp.Expr, variables: Sequence[sp.Expr], directions: Sequence[sp.Expr]
) -> sp.Expr:
    if tuple(directions) == (1,):
        return nodes.Partial(expr, variables[0], variables[0])
    if len(variables) == 1 and variables[0].shape[1] == 1:
        return dot(directions[0], times(nodes.Group(nodes.Partial(expr, variables[0], variables[0])), directions[0]))
    time = sp.Symbol(problem.unused(["t", "s", r"\tau"], *directions), real=True)
    moved = {variable: plus(variable, times(time, step)) for variable, step in zip(variables, directions, strict=True)}
    return nodes.At(nodes.Partial(expr.xreplace(moved), time, time), time, 0)


def numerical(problem: Optimisation) -> Stage:
    """The last tactic: state the equations for a stationary point, and the curvature if it can be shown."""
    unknowns, words = _searched_unknowns(problem), problem.words
    variables = [each.expr for each in unknowns]
    if whole := [each.label for each in unknowns if each.domain.discrete]:
        raise NotSolved(
            f"{whole[0]} takes separate values, so there is no derivative in it; that needs a monotone objective"
        )
    found = None if problem.has_margin_in(*variables) else curvature(problem, unknowns)
    conditions = simple_assumptions(problem, found.must_be_positive(problem), strict=False) if found else None
    if not found or conditions is None or not found.holds(granted(problem, conditions)):
        if not problem.accepts_local:
            opposite = found and found.holds(replace(problem, sense=-problem.sense))
            raise NotSolved(
                f"the objective is {WORDS[-problem.sense].curved}, so a stationary point would be no {words.optimum}"
                if opposite
                else f"cannot show that the objective is {words.curved}, nor find its {words.optimum} in closed form. "
                "Declare what is known of the other symbols, or use `derive grad` for the gradient alone"
            )
        found, conditions = None, ()
    smooth = not has_corners(problem.objective, *variables)

    def argue(sheet: Sheet) -> list[DerivedLine]:
        slopes = [sheet.differentiate(each.expr, _shortest_slope(problem, each, variables)) for each in unknowns]
        if any(line.value.has(sp.polygamma) for line in slopes):
            sheet.say(r"Here $\psi$ is the digamma function, the derivative of the log of the gamma function.")
        if smooth:
            for line in slopes:
                subject = "this" if len(slopes) == 1 else f"the derivative in ${latex(line.left.variables[0])}$"
                sheet.solve(line.value, opening=f"Setting {subject} to zero,")
        else:
            sheet.say(f"That holds away from the corners, and the {words.optimum} may lie on one.")
        edge = " It may also lie at an edge of what the data allow." * bool(problem.margins)
        sheet.say(f"We find no closed form for the {words.optimum}, so it has to be sought numerically.{edge}")
        if found:
            write_curvature(sheet, found, slopes)
            sheet.say(f"So the function is {words.curved} in {listed_maths(variables)}{sheet.for_any_rest(unknowns)}.")
        return []

    return Stage(problem, dict.fromkeys(unknowns), "curvature" if found else "local", argue, conditions, unique=False)


def _shortest_slope(problem: Optimisation, unknown: Variable, variables: Sequence[sp.Expr]) -> sp.Expr:
    slope = problem.derivative(problem.objective, unknown.expr)
    short = simplest(slope, problem.context, *variables)
    if is_matrix(unknown.expr) or slope.has(sp.MatrixSymbol):
        return short
    return min(slope_of(problem, unknown), short, key=lambda form: len(latex(form)))


def _searched_unknowns(problem: Optimisation) -> tuple[Variable, ...]:
    """The unknowns, except for a variance that only scales the others' terms and so can be solved after them."""
    for scale in problem.unknowns if problem.unknowns[1:] and not problem.margins else ():
        others = [each.expr for each in problem.unknowns if each != scale]
        terms = varying_terms(problem.objective, *others)
        weight, rest = terms[0].as_independent(*map(letter_of, others), as_Add=False) if len(terms) == 1 else (0, 0)
        if len(terms) == 1 and not varies_with(rest, scale.expr) and problem.sign(weight):
            return tuple(each for each in problem.unknowns if each != scale)
    return problem.unknowns
