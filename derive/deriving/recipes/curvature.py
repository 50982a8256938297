"""Whether an objective is convex, and what must be assumed for that. Nothing here writes on the page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import fresh_index, plain, substitute
from derive.algebra.definite import Definiteness
from derive.algebra.differentials import derivative
from derive.algebra.nodes import is_matrix
from derive.algebra.normal.ring import Sign
from derive.algebra.rules.parts import letter_of, varies_with
from derive.algebra.rules.signs import sign_of
from derive.algebra.rules.solving import roots
from derive.algebra.shorten import shorten
from derive.deriving.recipes.grad import line_through, rate_at_start
from derive.deriving.recipes.objective import Objective

_MAX_EXTRAS = 3


@dataclass(frozen=True)
class Test:
    """An objective is convex if none of these is negative: its Hessian, its leading minors, or its bend on a line."""

    kind: Literal["hessian", "minors", "line"]
    forms: tuple[sp.Expr, ...]

    def sign(self, objective: Objective) -> Sign:
        sign = min(sign_given(objective, form) for form in self.forms)
        return Sign.UNKNOWN if self.kind == "minors" and sign != Sign.POSITIVE else sign


def sign_given(objective: Objective, expr: sp.Expr) -> Sign:
    """Of a number, or of a matrix as a quadratic form."""
    definiteness = Definiteness(objective.traits, lambda scalar: sign_given(objective, scalar))
    if is_matrix(expr := plain(expr)):
        return definiteness.sign(expr)
    signs = {form: definiteness.sign(form.args[0]) for form in expr.atoms(nodes.Scalar, sp.Trace)}
    signs |= {total: sign_given(objective, total.args[0]) for total in expr.atoms(sp.Sum, nodes.Expectation)}
    for bound in objective.bounds:  # what is said of a typical entry holds of all
        if isinstance(bound, sp.Gt | sp.Ge) and bound.rhs.is_nonnegative and not bound.lhs.is_Symbol:
            alike = [entry for entry in expr.atoms(type(bound.lhs)) if entry.args[0] == bound.lhs.args[0]]
            signs |= dict.fromkeys(alike, Sign.POSITIVE if isinstance(bound, sp.Gt) else Sign.NONNEGATIVE)
    divisors = {power.base for power in expr.atoms(sp.Pow) if power.exp.is_negative}
    masks = {
        part: sp.Dummy(**{"positive" if sign == Sign.POSITIVE or part in divisors else "nonnegative": True})
        for part, sign in signs.items()
        if sign
    }
    if (masked := expr.xreplace(masks)) == 0:
        return Sign.NONNEGATIVE
    found = sign_of(masked, objective.context) or sign_of(rules.factor(masked, objective.context), objective.context)
    return Sign.UNKNOWN if not found or found.direction < 0 else Sign(1 + found.strict)


def tests_for(objective: Objective) -> Iterator[Test]:
    value, variables, context = objective.value, list(objective.variables), objective.context

    def second(first: sp.Expr, other: sp.Expr) -> sp.Expr:
        slope = shorten(derivative(value, first, objective.symmetric), context)
        return shorten(derivative(slope, other, objective.symmetric), context)

    if len(variables) == 1 and nodes.shape_of(variables[0])[1] == 1:
        yield Test("hessian", (second(variables[0], variables[0]),))
        if not is_matrix(variables[0]):  # the terms may each be positive, which a common denominator hides
            yield Test("hessian", (derivative(derivative(value, variables[0]), variables[0]),))
    elif not any(map(is_matrix, variables)):
        hessian = sp.Matrix([[second(a, b) for b in variables] for a in variables])
        sizes = range(1, len(variables) + 1)
        yield Test("minors", tuple(shorten(hessian[:k, :k].det(method="laplace"), context) for k in sizes))
    if not any(variable.is_Pow for variable in variables) and (len(variables) > 1 or is_matrix(variables[0])):
        _, time, values = line_through(objective, variables)
        yield Test("line", (shorten(rate_at_start(objective, substitute(value, values), time, 2), context),))


def convexity(objective: Objective) -> tuple[Objective, Test] | None:
    """A test that shows convexity, and the objective with the fewest added assumptions under which it does."""
    if not is_smooth_on_a_convex_set(objective):
        return None
    tests = list(tests_for(objective))
    for count in range(_MAX_EXTRAS + 1):
        for test in tests:
            for extras in combinations(_parameters(test.forms, objective), count):
                assumed = _assuming_positive(objective, extras)
                if test.sign(assumed):
                    return _with_full_rank(assumed, test), test
    return None


def with_one_root(objective: Objective) -> Objective:
    """The objective with its parameters positive, if that is what leaves one stationary point out of several."""
    variable, *others = objective.variables
    if others or is_matrix(variable):
        return objective
    slope = derivative(objective.value, variable)
    assumed = _assuming_positive(objective, _parameters([slope], objective))
    before, after = (len(roots(slope, variable, case.context)[0]) for case in (objective, assumed))
    return assumed if before > after == 1 else objective


def _parameters(forms: Iterable[sp.Expr], objective: Objective) -> list[sp.Expr]:
    """The numbers, typical entries and square matrices on whose sign that of the forms may turn."""
    whole, variables = sp.Tuple(*forms), {letter_of(variable) for variable in objective.variables}
    found = {part for part in whole.free_symbols if part.is_Symbol and part.is_positive is None}
    found -= {sp.Symbol(member.base.name, **member.base.assumptions0) for member in whole.atoms(sp.Indexed)}
    found |= whole.atoms(sp.Indexed, nodes.Entry)
    found |= {nodes.Entry(diag.body, fresh_index(whole)) for diag in whole.atoms(nodes.Diag) if diag.body.is_symbol}
    found |= {matrix for matrix in whole.atoms(sp.MatrixSymbol) if matrix.shape[0] == matrix.shape[1]}
    own = [part for part in found if objective.value.has(letter_of(part)) and letter_of(part) not in variables]
    unsigned = [p for p in own if not sign_given(objective, -p) and sign_given(objective, p) != Sign.POSITIVE]
    return sorted(unsigned, key=str)


def _assuming_positive(objective: Objective, parts: Sequence[sp.Expr]) -> Objective:
    bounds = [sp.Gt(part, 0) for part in parts if not is_matrix(part)]
    for matrix in filter(is_matrix, parts):
        objective = _with_trait(objective, matrix, "definite")
    return replace(objective, bounds=(*objective.bounds, *[bound for bound in bounds if bound is not sp.true]))


def _with_trait(objective: Objective, matrix: sp.MatrixSymbol, trait: str) -> Objective:
    traits = objective.traits.get(matrix.name, frozenset()) | {trait}
    return replace(objective, traits={**objective.traits, matrix.name: traits})


def _with_full_rank(objective: Objective, test: Test) -> Objective:
    """A quadratic has one minimiser only if its Hessian is invertible, which may come down to one matrix's rank."""
    if test.sign(objective) != Sign.POSITIVE and not varies_with(test.forms[0], *objective.variables):
        for matrix in sorted(test.forms[0].atoms(sp.MatrixSymbol), key=str):
            assumed = _with_trait(objective, matrix, "full_rank")
            if matrix.shape[1] != 1 and test.sign(assumed) == Sign.POSITIVE:
                return assumed
    return objective


def is_smooth_on_a_convex_set(objective: Objective) -> bool:
    """No pole or gap splits the domain: else the second derivative can be positive around two different minima."""
    variables = objective.variables

    def is_affine(expr: sp.Expr) -> bool:
        return not any(varies_with(derivative(expr, variable), *variables) for variable in variables)

    def keeps_sign(expr: sp.Expr) -> bool:
        return Sign.POSITIVE in (sign_given(objective, expr), sign_given(objective, -expr))

    value = objective.value
    entries = [each.function(nodes.Entry(each.body, fresh_index(value))) for each in value.atoms(nodes.Entrywise)]
    for part in sp.Tuple(value, *entries).atoms(sp.Pow, sp.log, sp.tan, sp.gamma, sp.Inverse, sp.Determinant):
        inside = part.args[0]
        if not varies_with(inside, *variables) or part.is_Pow and part.exp.is_Integer and part.exp > 0:
            continue
        one_sided = isinstance(part, sp.log) or part.is_Pow and not part.exp.is_Integer
        if isinstance(part, sp.tan) or not (keeps_sign(inside) or one_sided and is_affine(inside)):
            return False
    return True
