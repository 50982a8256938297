"""Rearrangements of an objective and its derivatives, which the tactics and the recipes share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import (
    bottom_up,
    factors_of,
    fresh_index,
    is_zero,
    plain,
    plus,
    substitute,
    summation,
    terms_of,
    times,
    transpose,
    unbind,
    zero,
)
from derive.algebra.dependence import (
    is_affine,
    is_summed_over,
)
from derive.algebra.differentials import derivative
from derive.algebra.entries import tidy_sum
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.order import is_negative
from derive.algebra.rules import Context
from derive.algebra.rules.parts import SUMS, depends, everywhere, monomials, varies_with
from derive.algebra.shorten import length, shorten


def at_zero(expr: sp.Expr, *variables: sp.Expr) -> sp.Expr:
    """The value where the variables are zero."""

    def vanish(node: sp.Basic) -> sp.Basic:
        if node in variables:
            return zero(shape_of(node))
        if isinstance(node, SUMS):
            return tidy_sum(*unbind(node))
        linear = (sp.Transpose, sp.Trace, nodes.Entry, nodes.Row, nodes.Norm, nodes.Expectation, sp.HadamardProduct)
        return zero(shape_of(node)) if isinstance(node, linear) and any(map(is_zero, node.args)) else node

    return bottom_up(expr, vanish)


def apart(expr: sp.Expr) -> sp.Expr:
    """Expand logarithms and powers of products."""
    return sp.expand_power_exp(sp.expand_log(sp.expand_power_base(expr)))


def exponentials_apart(expr: sp.Expr) -> sp.Expr:
    """Write e^(a + b) as e^a e^b. Unlike `apart`, this leaves matrices alone."""
    return expr.replace(sp.exp, lambda power: sp.Mul(*map(sp.exp, sp.Add.make_args(sp.expand_mul(power, deep=False)))))


def distributed(expr: sp.Expr, keeping: Iterable[sp.Expr]) -> sp.Expr:
    """Multiply out, treating the scalars in `keeping` as atoms."""
    masks = {part: sp.Dummy() for part in keeping if not is_matrix(part)}
    return rules.distribute(expr.xreplace(masks)).xreplace({mask: part for part, mask in masks.items()})


def outside_sums(expr: sp.Expr, letter: sp.Expr) -> sp.Expr:
    """Split each sum that holds the scalar `letter`, if that brings the letter out of all the resulting sums."""

    def split(total: sp.Sum) -> sp.Expr:
        if not depends(total, letter):
            return total
        body = exponentials_apart(total.function) if total.has(sp.MatrixSymbol) else apart(total.function)
        indices = [limits[0] for limits in total.limits]
        body = distributed(body, (part for part in body.atoms(sp.Add) if not (part.has(letter) and part.has(*indices))))
        parts = rules.split_sum(sp.Sum(body, *total.limits))
        return total if is_summed_over(parts, letter) else parts

    return everywhere(expr, sp.Sum, split)


def coefficients(expr: sp.Expr, letter: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """Group the terms of a sum by their factors that depend on `letter`, and give each group's coefficient."""
    found: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(expr):
        moving = [factor for factor in sp.Mul.make_args(term) if depends(factor, letter)]
        found[sp.powsimp(sp.Mul(*moving))] += sp.Mul(*[part for part in sp.Mul.make_args(term) if part not in moving])
    return found


def gathered(expr: sp.Expr, context: Context, *variables: sp.Expr) -> sp.Expr:
    """Merge the sums that hold the variables, if they have the same range and matrix factors, and factor each."""
    groups: dict[tuple[sp.Basic, ...], list[sp.Expr]] = defaultdict(list)
    rest = []
    for term in monomials(plain(expr)):
        scalar, matrices = factors_of(term)
        totals = [part for part in matrices or sp.Mul.make_args(scalar) if isinstance(part, SUMS)]
        if len(totals) != 1 or len(matrices) > 1 or not varies_with(totals[0], *variables):
            rest.append(term)
            continue
        body, limits = unbind(totals[0])
        if depends(outside := scalar if matrices else scalar / totals[0], limits[0]):
            rest.append(term)
            continue
        for inner in terms_of(body) if is_matrix(body) else [body]:
            weight, run = factors_of(inner)
            groups[limits, *run].append(outside * weight)
    for (limits, *run), weights in groups.items():
        weight = min(rules.factor(sp.Add(*weights), context), sp.Add(*weights), key=length)
        rest.append(tidy_sum(times(weight, *run), limits))
    return plus(*rest)


def simplest(expr: sp.Expr, context: Context, *variables: sp.Expr) -> sp.Expr:
    """The shortest of the expression, its simplified form and its form with sums merged."""
    forms = [gathered(expr, context, *variables)] if expr.has(*SUMS) else []
    return oriented(min([*forms, shorten(expr, context), expr], key=length))


def linear_parts(expr: sp.Expr, variable: sp.Expr) -> sp.Expr | None:
    """The A of an affine expression A v + c in a vector or number v, or of V A + C in a matrix V. Otherwise None."""
    if shape_of(expr)[1] != 1:
        return None
    if shape_of(variable)[1] == 1:
        return derivative(expr, variable)
    spread = rules.distribute.then(rules.split_sum).then(rules.distribute)(expr)
    runs = [factors_of(term) for term in monomials(spread) if term.has(variable)]
    if all(len(run) > 1 and run[0] == variable for _, run in runs):
        return plus(*[times(scalar, *run[1:]) for scalar, run in runs])
    return None


def applied(coefficient: sp.Expr, variable: sp.Expr, shape: nodes.Shape) -> sp.Expr:
    """The inverse of `linear_parts`: the variable times its coefficient, in this shape, with any minus sign first."""
    sign, size = signed(coefficient)
    if shape_of(variable)[1] != 1:
        return times(sign, variable, size)
    return (
        times(sign, transpose(variable), size)
        if is_matrix(variable) and shape == nodes.SCALAR
        else times(sign, size, variable)
    )


def signed(expr: sp.Expr) -> tuple[int, sp.Expr]:
    """Split into 1 or -1 and an expression whose leading term is positive. A term with data counts as leading."""
    leading = max(terms_of(expr), key=lambda term: (term.has(sp.Indexed, nodes.Member), -length(term)))
    rest = [term for term in terms_of(expr) if term is not leading]
    if rest in ([1], [-1]) and leading.is_integer and leading.has(sp.Indexed):  # 1 - y_i
        leading = rest[0]
    if is_negative(leading):
        return -1, plus(*[times(-1, term) for term in terms_of(expr)])
    return 1, expr


def oriented(expr: sp.Expr) -> sp.Expr:
    """Negate bracketed factors as needed so that data come first in them: x_i - m, and not m - x_i."""

    def turned(part: sp.Expr) -> tuple[int, sp.Expr]:
        if isinstance(part, sp.Transpose):
            sign, inner = turned(part.arg)
            return sign, sp.Transpose(inner)
        if part.is_Pow and part.exp.is_Integer:
            sign, inner = turned(part.base)
            return sign**part.exp, inner**part.exp
        has_data = part.has(sp.Indexed, nodes.Member) and not part.has(*SUMS)
        return signed(part) if part.is_Add and (has_data or all(map(is_negative, part.args))) else (1, part)

    def change(node: sp.Expr) -> sp.Expr:
        if isinstance(node, SUMS):
            return tidy_sum(*unbind(node))
        pairs = [turned(part) for part in (node.args if node.is_Mul else [node])]
        return times(*[part for pair in pairs for part in pair])

    return everywhere(expr, (sp.Mul, sp.Pow, *SUMS), change)


def regrouped(expr: sp.Expr, variables: Sequence[sp.Expr]) -> sp.Expr:
    """Collect each affine bracket on the variables: y - w x + w m becomes y - w (x - m)."""

    def change(total: sp.Expr) -> sp.Expr:
        moving = [variable for variable in variables if varies_with(total, variable)]
        if not moving or not is_affine(total, *moving) or shape_of(total)[1] != 1 or total.has(*SUMS):
            return total
        parts = [linear_parts(total, variable) for variable in moving]
        if any(part is None for part in parts):
            return total
        terms = [applied(part, variable, shape_of(total)) for part, variable in zip(parts, moving, strict=True)]
        return plus(at_zero(total, *moving), *terms)

    return everywhere(expr, sp.Add, change)


def with_distinct_indices(expr: sp.Expr, *beside: sp.Expr) -> sp.Expr:
    """Rename each bound index that an enclosing sum, a free symbol or one of the expressions `beside` also uses."""
    binders = (*SUMS, nodes.Largest, nodes.Smallest)

    def visit(node: sp.Basic, bound: frozenset[sp.Basic]) -> sp.Basic:
        if not isinstance(node, binders):
            parts = [visit(arg, bound) for arg in node.args] if node.has(*binders) else node.args
            return node if list(parts) == list(node.args) else node.func(*parts)
        body, (index, *ends) = unbind(node)
        if index in bound:
            fresh = fresh_index(expr, *beside, *bound)
            body, index = substitute(body, {index: fresh}), fresh
        inner = visit(body, bound | {index})
        return summation(inner, (index, *ends)) if isinstance(node, SUMS) else node.func(inner, (index, *ends))

    return visit(expr, frozenset(symbol for symbol in sp.Tuple(expr, *beside).free_symbols if symbol.is_Symbol))
