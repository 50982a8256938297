"""Simplification for display: each node becomes the shortest of a few equal forms."""

from collections import defaultdict
from itertools import combinations
from math import gcd

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    bottom_up,
    children,
    factors_of,
    is_zero,
    lift,
    ones,
    plain,
    plus,
    substitute,
    summation,
    terms_of,
    times,
    unbind,
)
from derive.algebra.entries import tidy_sum
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.order import is_negative
from derive.algebra.rules import Context, rule
from derive.algebra.rules.matrices import cancel_inverses, commute_inner_products, transposed
from derive.algebra.rules.parts import SUMS, masked
from derive.algebra.rules.polynomials import factors

_MAX_SIZE = 120  # of a scalar that is worth multiplying out
MAX_DEGREE = 50


@rule("simplify")
def shorten(expr: sp.Expr, context: Context) -> sp.Expr:
    def best(node: sp.Basic) -> sp.Basic:
        if isinstance(node, SUMS):
            return tidy_sum(*unbind(node))
        return min([node, *_forms(node, context)], key=length)

    return bottom_up(bottom_up(expr, best), best)


def length(expr: sp.Basic) -> float:
    """Roughly, how many symbols it takes to write."""
    if isinstance(expr, sp.Symbol | sp.MatrixSymbol | sp.Indexed | nodes.Member | nodes.Row | nodes.Ones | sp.Identity):
        return 1
    if expr.is_Number:
        return 0.6 if abs(expr) == 1 else 1
    if isinstance(expr, nodes.Entrywise):
        return (2 if expr.function.expr.is_Pow else 1) + length(expr.body)
    own = 0 if isinstance(expr, sp.Mul | sp.HadamardProduct | nodes.Scalar) else len(expr.args) if expr.is_Add else 1
    return own + sum(map(length, expr.args))


def degree(expr: sp.Basic) -> float:
    """A bound on the degree of any polynomial that multiplying out would give."""
    inner = [degree(child) for child in children(expr)]
    if isinstance(expr, sp.Pow) and expr.exp.is_Rational:
        return inner[0] * float(abs(expr.exp.p))
    return sum(inner) if isinstance(expr, sp.Mul) else max(inner, default=float(not expr.is_Number))


def _forms(node: sp.Basic, context: Context) -> list[sp.Expr]:
    """Expressions equal to the node, which may be shorter."""
    match node:
        case sp.MatAdd():
            return [*_entry_by_entry(node, context), *_merged(node, context)]
        case sp.HadamardProduct():
            return _entry_by_entry(node, context)
        case sp.MatMul():
            return [cancel_inverses(node, context), _signs_out(node), _number_in(node)]
        case sp.Transpose():
            return [transposed(node.arg, context)]
        case nodes.Diag() | sp.Trace() if isinstance(node.args[0], sp.Transpose):
            return [node.func(node.args[0].arg)]
        case nodes.Scalar():
            return [commute_inner_products(node, context), _signs_out(node.body)]
        case sp.Add():
            return [*_scalar_forms(node, context), *_merged(node, context), commute_inner_products(node, context)]
        case sp.Mul():
            return [*_scalar_forms(node, context), sp.powsimp(node, combine="exp")] if node.has(sp.Add) else []
    return []


def _signs_out(product: sp.Expr) -> sp.Expr:
    """The product, with each factor (-a - b) written as -(a + b)."""
    scalar, matrices = factors_of(product)
    parts = [scalar]
    for matrix in matrices:
        inner = matrix.arg if isinstance(matrix, sp.Transpose) else matrix
        if inner.is_Add and all(map(is_negative, inner.args)):
            turned = plus(*[times(-1, term) for term in inner.args])
            parts += [sp.S.NegativeOne, turned if inner is matrix else sp.Transpose(turned)]
        else:
            parts.append(matrix)
    return times(*parts)


def _number_in(product: sp.MatMul) -> sp.Expr:
    """The product, with its number moved into the last factor: (1/2) A (2 a + 2 b) becomes A (a + b)."""
    scalar, (*before, last) = factors_of(product)
    number, rest = scalar.as_coeff_Mul()
    return times(rest, *before, plus(*[times(number, term) for term in last.args])) if last.is_Add else product


def _scalar_forms(expr: sp.Expr, context: Context) -> list[sp.Expr]:
    """The factored and the expanded form, unless the expression is too large."""
    if length(expr) > _MAX_SIZE or degree(expr) > MAX_DEGREE:
        return []
    hidden, shown = _exponentials_as_powers(expr)
    (rational,), masks = masked(expr.xreplace(hidden))
    factored = times(*[part.xreplace(shown) for part in factors(expr.xreplace(hidden), context)])
    return [factored, sp.expand(rational).xreplace(masks).xreplace(shown)]


def _exponentials_as_powers(expr: sp.Expr) -> tuple[dict[sp.Expr, sp.Expr], dict[sp.Symbol, sp.Expr]]:
    """Each exponential as the lowest possible power of a new symbol, and what each new symbol stands for.

    To factor, e^{6u} and e^{3u} must be seen as t^2 and t.
    """
    multiples: dict[sp.Expr, dict[sp.Expr, int]] = defaultdict(dict)
    for power in sorted(expr.atoms(sp.exp), key=sp.default_sort_key):
        number, rest = power.args[0].as_coeff_Mul(rational=True)
        if number.is_Integer:
            multiples[sp.sign(number) * rest][power] = abs(int(number))
    hidden: dict[sp.Expr, sp.Expr] = {}
    shown: dict[sp.Symbol, sp.Expr] = {}
    for exponent, powers in multiples.items():
        unit, step = sp.Symbol(f"unit {len(shown)}", positive=True), gcd(*powers.values())
        shown[unit] = sp.exp(step * exponent)
        hidden |= {power: unit ** (multiple // step) for power, multiple in powers.items()}
    return hidden, shown


def _entry_by_entry(expr: sp.Expr, context: Context) -> list[sp.Expr]:
    """The forms that come from simplifying a typical entry as a scalar, and lifting the result back."""
    if not expr.has(nodes.Entrywise, sp.HadamardProduct):
        return []
    entries: dict[sp.Expr, sp.Symbol] = {}

    def typical(matrix: sp.Expr) -> sp.Expr:
        scalar, run = factors_of(matrix)
        if scalar != 1:
            return scalar * typical(times(*run))
        if isinstance(matrix, sp.MatAdd | sp.HadamardProduct):
            return (sp.Add if matrix.is_Add else sp.Mul)(*map(typical, matrix.args))
        if isinstance(matrix, nodes.Entrywise):
            return matrix.function(typical(matrix.body))
        if matrix == ones(shape_of(matrix)):
            return sp.S.One
        return entries.setdefault(matrix, sp.Symbol(f"entry {len(entries)}", real=True))

    scalar = typical(expr)
    matrices = {symbol: matrix for matrix, symbol in entries.items()}
    return [lift(form, matrices) for form in (scalar, *_scalar_forms(scalar, context)) if matrices]


def _merged(expr: sp.Expr, context: Context) -> list[sp.Expr]:
    """The forms that come from joining terms that differ in one factor, for as long as that shortens the sum."""
    terms = list(terms_of(expr))
    for first, second in combinations(terms, 2):
        joined = _joined(first, second, context)
        if joined is not None and length(joined) <= length(first) + length(second) + 1:
            result = plus(joined, *[term for term in terms if term is not first and term is not second])
            return [result, *_merged(result, context)]
    return []


def _joined(first: sp.Expr, second: sp.Expr, context: Context) -> sp.Expr | None:
    """The sum of two terms as one product, if they differ in exactly one factor."""
    (a, left), (b, right) = (_coefficient_and_factors(term) for term in (first, second))
    differing = [place for place, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]]
    if len(left) != len(right) or len(differing) != 1:
        return None
    (place,) = differing
    p, q = left[place], right[place]
    if shape_of(p) != shape_of(q) or is_matrix(p) and p.shape[0] == 1:
        return None
    common = a if (b / a).is_Rational else sp.S.One
    a, b = a / common, b / common

    def inside(u: sp.Expr, v: sp.Expr) -> sp.Expr:
        return plain(shorten(plus(times(a, u), times(b, v)), context))

    if isinstance(p, nodes.Diag) and isinstance(q, nodes.Diag):
        middle = nodes.Diag(body) if not is_zero(body := inside(p.body, q.body)) else times(0, p)
    elif isinstance(p, SUMS) and isinstance(q, SUMS):
        (u, limits), (v, others) = unbind(p), unbind(q)
        if limits[1:] != others[1:] or sp.Tuple(a, b, q).has_free(limits[0]):
            return None
        middle = summation(inside(u, substitute(v, {others[0]: limits[0]})), limits)
    elif len(left) > 1:
        middle = inside(p, q)
    else:
        return None
    return times(common, *left[:place], middle, *left[place + 1 :])


def _coefficient_and_factors(term: sp.Expr) -> tuple[sp.Expr, list[sp.Expr]]:
    """A term's coefficient, and its matrices or, for a scalar, its one sum."""
    if is_matrix(term):
        return factors_of(term)
    sums = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.Sum)]
    return (term / sums[0], sums) if len(sums) == 1 else (term, [])
