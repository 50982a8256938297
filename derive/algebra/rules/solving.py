"""Solving an equation a step at a time, through sums and matrices."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import sympy as sp

from derive.algebra.build import factors_of, is_zero, plain, plus, separate, terms_of, times, transpose, zero
from derive.algebra.nodes import Group, Scalar, is_matrix, shape_of
from derive.algebra.order import is_negative
from derive.algebra.printer import latex
from derive.algebra.rules.matrices import expand
from derive.algebra.rules.parts import SUMS, depends, everywhere, letter_of, masked, monomials, product, varies_with
from derive.algebra.rules.polynomials import common_scalar, distribute, factors
from derive.algebra.rules.rule import Context, Rule
from derive.algebra.rules.signs import NEGATIVE, sign_of
from derive.algebra.rules.sums import split_sum


class NoClosedForm(ValueError):
    """The rules cannot isolate the unknown, or cannot choose among its roots."""


class Move(NamedTuple):
    """An equation, and the reason why it follows from the one before."""

    left: sp.Expr
    right: sp.Expr
    reason: str


def solve(left: sp.Expr, right: sp.Expr, unknown: sp.Expr, context: Context) -> list[Move]:
    """Equations that each follow from the one before, and end with the unknown alone on the left.

    The unknown is a symbol, a member of a family, a power such as sigma^2, a vector, a matrix or an inverse.
    """
    moves = [Move(left, right, ""), *rearrange(left, right, [unknown], context)]
    left, right, _ = moves[-1]
    if not left.has(letter_of(unknown)) or right.has(letter_of(unknown)):
        raise NoClosedForm(f"the equation cannot be solved for ${latex(unknown)}$")
    isolate = _isolate_matrix if is_matrix(unknown) else _isolate_scalar
    return _without_repeats([*moves, *isolate(plain(left), plain(right), unknown, context)])[1:]


def rearrange(left: sp.Expr, right: sp.Expr, unknowns: Sequence[sp.Expr], context: Context) -> list[Move]:
    """Equations that end with the unknowns' terms on the left, the rest on the right, and no common factor."""

    def varies(part: sp.Expr) -> bool:
        return varies_with(part, *unknowns)

    def open_sum(total: sp.Expr) -> sp.Expr:
        return split_sum(distribute(total)) if varies(total) else total

    moves = [Move(left, right, "")]
    residual = plus(plain(left), times(-1, plain(right)))
    nothing = zero(shape_of(residual))
    if (opened := everywhere(residual, SUMS, open_sum)) != residual:
        moves.append(Move(residual := opened, nothing, "split the sum"))
    residual, reason = _cancel(_multiplied_out(residual, varies, context), varies, context)
    terms = monomials(residual)
    wanted, others = [term for term in terms if varies(term)], [term for term in terms if not varies(term)]
    if not wanted:
        raise NoClosedForm("the equation does not depend on the unknown")
    leading = max(wanted, key=lambda term: (len(factors_of(term)[1]), term.has(*SUMS), not is_negative(term)))
    turn = -1 if is_negative(leading) else 1
    sides = plus(*[times(turn, term) for term in wanted]), plus(nothing, *[times(-turn, term) for term in others])
    in_place = not varies(right) and all(map(varies, monomials(plain(left)))) and len(moves) == 1
    crossing = "" if reason and in_place and (not others or not is_zero(right)) else "rearrange"
    moves.append(Move(*sides, " and ".join(filter(None, [reason, crossing]))))
    return _without_repeats(moves)[1:]


def _without_repeats(moves: list[Move]) -> list[Move]:
    return [move for place, move in enumerate(moves) if not place or move[:2] != moves[place - 1][:2]]


def _multiplied_out(residual: sp.Expr, varies: Callable[[sp.Expr], bool], context: Context) -> sp.Expr:
    """Matrix products that hold an unknown, expanded."""
    terms = terms_of(residual)
    return plus(*[expand(t, context) if varies(t) and (is_matrix(t) or t.has(Scalar)) else t for t in terms])


def _cancel(residual: sp.Expr, varies: Callable[[sp.Expr], bool], context: Context) -> tuple[sp.Expr, str]:
    """The residual without its factors that cannot be zero, expanded, and the reason for that step."""
    if is_matrix(residual):
        terms = monomials(residual)
        removed = separate(common_scalar(terms), varies)[0]
        runs = [factors_of(term)[1] for term in terms]
        first = runs[0][0]
        invertible = "definite" in context.traits_of(first) or isinstance(first, sp.Inverse)
        skip = int(invertible and all(len(run) > 1 and run[0] == first for run in runs))
        rest = plus(*[times(factors_of(term)[0] / removed, *run[skip:]) for term, run in zip(terms, runs, strict=True)])
        if skip:
            return rest, f"multiply by the inverse of ${latex(times(removed, first))}$"
    else:
        parts = factors(residual, context)
        kept = [part for part in parts if varies(part) and not _never_zero(part, context)]
        removed = sp.Mul(abs(parts[0]), *[part for part in parts[1:] if part not in kept])
        (rest,), masks = masked(sp.Mul(*kept))
        rest = sp.expand(rest).xreplace(masks)
    if removed == 1:
        return rest, ""
    return rest, f"divide by ${latex(removed)}$" if sp.denom(removed) == 1 else f"multiply by ${latex(1 / removed)}$"


def _never_zero(factor: sp.Expr, context: Context) -> bool:
    sign = sign_of(factor, context)
    return bool(factor.as_base_exp()[1].is_negative or sign and sign.strict)


def _isolate_scalar(left: sp.Expr, right: sp.Expr, unknown: sp.Expr, context: Context) -> Iterator[Move]:
    slope = sp.Add(*[term / unknown for term in terms_of(left)])
    if not slope.has(letter_of(unknown)):
        if slope.is_Add:
            yield Move(times(slope, unknown), right, f"collect ${latex(unknown)}$")
        divisor = "the nonzero bracket" if slope.is_Add else f"${latex(slope)}$"
        yield Move(unknown, product(1 / slope, right), f"divide by {divisor}")
        return
    coefficient, power, _ = separate(left, lambda part: varies_with(part, unknown))
    if power.is_Pow and power.base == unknown and power.exp.is_Integer and unknown.is_positive:
        value = product(1 / coefficient, right)
        if (sign := sign_of(value, context)) and sign.direction == 1:
            yield Move(power, value, f"divide by ${latex(coefficient)}$")
            yield Move(unknown, Group(value) ** (1 / power.exp), "take the positive root")
            return
    allowed, rejected = roots(left - right, unknown, context)
    if len(allowed) != 1:
        problem = "several roots" if allowed else "no root in closed form"
        raise NoClosedForm(f"the equation has {problem} for ${latex(unknown)}$")
    yield Move(unknown, allowed[0], "the only root in the domain" if rejected else f"solve for ${latex(unknown)}$")


def roots(residual: sp.Expr, unknown: sp.Expr, context: Context) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The roots that the assumptions allow, and those that they rule out. Both are empty unless all are found."""
    (base, exponent), free = unknown.as_base_exp(), sp.Symbol("the unknown")
    (equation,), masks = masked(residual.xreplace({base: free ** (1 / exponent)}), keep=free)
    opaque = any(depends(f, free) and not isinstance(f, sp.exp | sp.log) for f in equation.atoms(sp.Function))
    if opaque or any(depends(hidden, free) for hidden in masks.values()):  # SymPy would find only some roots
        return [], []
    try:
        found = [root.xreplace(masks) for root in sp.solve(equation, free)]
    except NotImplementedError:
        return [], []
    gaps = [(fact.gts - fact.lts) for fact in context.assumptions if hasattr(fact, "gts") and fact.has(unknown)]
    gaps += [unknown] if unknown.is_positive else []

    def ruled_out(root: sp.Expr) -> bool:
        signs = [sign_of(gap.xreplace({unknown: root}), context) for gap in gaps]
        return root.is_real is False or unknown.is_positive and root == 0 or any(s and s.direction < 0 for s in signs)

    if any(root.has(sp.LambertW, sp.RootOf) for root in found):
        return [], []
    if unknown.is_positive and len(found) == 2 and equation.is_polynomial(free) and sp.degree(equation, free) == 2:
        a, b, c = (part.xreplace(masks) for part in sp.Poly(equation, free).all_coeffs())
        if (leading := sign_of(a, context)) and sign_of(a * c, context) == NEGATIVE:  # one root on each side of zero
            spread = leading.direction * sp.sqrt(b**2 - 4 * a * c)
            return [(spread - b) / (2 * a)], [(-spread - b) / (2 * a)]
    return [root for root in found if not ruled_out(root)], [root for root in found if ruled_out(root)]


def _isolate_matrix(left: sp.Expr, right: sp.Expr, unknown: sp.Expr, context: Context) -> Iterator[Move]:
    operator = plus(*[_coefficient_matrix(term, unknown) for term in monomials(left)])
    scalar, matrices = factors_of(operator)
    if matrices == [sp.Identity(unknown.shape[0])]:
        yield Move(unknown, times(1 / scalar, right), f"divide by ${latex(scalar)}$")
        return
    if operator.is_Add:
        yield Move(times(operator, unknown), right, f"collect ${latex(unknown)}$")
    matrix = times(*matrices)
    inverse = matrix.arg if isinstance(matrix, sp.Inverse) else sp.Inverse(matrix)
    yield Move(unknown, times(1 / scalar, inverse, right), f"${latex(matrix)}$ is invertible")


def collect_on(unknown: sp.Expr) -> Rule:
    """Gather the terms that are linear in a vector into one matrix times that vector."""

    def change(expr: sp.Expr, context: Context) -> sp.Expr:
        terms = monomials(plain(expr))
        matrices = [_coefficient_matrix(term, unknown) for term in terms if term.has(unknown)]
        gathered = [times(plus(*matrices), unknown)] if matrices else []
        return plus(*gathered, *[term for term in terms if not term.has(unknown)])

    return Rule(change, f"collect ${latex(unknown)}$")


def _coefficient_matrix(term: sp.Expr, unknown: sp.Expr) -> sp.Expr:
    """The matrix A for which the term is A times the unknown. Raises `NoClosedForm` if there is none."""
    scalar, run = factors_of(term)
    for inner in sp.Mul.make_args(scalar):
        if isinstance(inner, Scalar) and inner.has(unknown):  # (p^T w) q is q p^T w
            parts = factors_of(inner.body)[1]
            scalar, run = scalar / inner, run + (parts if parts[-1] == unknown else [*map(transpose, parts[::-1])])
    if run[-1] != unknown or any(part.has(letter_of(unknown)) for part in (scalar, *run[:-1])):
        raise NoClosedForm(f"the equation is not linear in ${latex(unknown)}$")
    return times(scalar, *run[:-1], sp.Identity(unknown.shape[0]))
