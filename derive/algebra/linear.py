"""Reading a gradient or Jacobian off a differential, which is linear in one vector or matrix, the `step`."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    dot,
    factors_of,
    hadamard,
    is_zero,
    plus,
    rule_for,
    summation,
    terms_of,
    times,
    transpose,
    unbind,
    unbind_avoiding,
    zero,
)
from derive.algebra.entries import entry_of, tidy_sum
from derive.algebra.nodes import shape_of


def inner(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """The sum of the products of corresponding entries."""
    rows, columns = shape_of(left)
    if columns == 1 or rows == 1:
        return dot(left, right) if columns == 1 else times(left, transpose(right))
    return trace(dot(left, right))


def trace(matrix: sp.Expr) -> sp.Expr:
    scalar, factors = factors_of(matrix)
    return sp.S.Zero if is_zero(matrix) else times(scalar, sp.Trace(times(*factors)))


def gradient(change: sp.Expr, step: sp.MatrixSymbol, weight: sp.Expr = sp.S.One) -> sp.Expr:
    """The G for which inner(weight, change) is inner(G, step). Reverse mode: `weight` is the adjoint of `change`."""
    if change == step:
        return weight
    if not change.has(step):
        return zero(step.shape)
    if (rule := rule_for(change, _ADJOINTS)) is None:
        raise ValueError(f"there is no rule for the gradient of {type(change).__name__}")
    return rule(change, step, weight)


def _through_product(product: sp.Mul, step: sp.MatrixSymbol, weight: sp.Expr) -> sp.Expr:
    scalar, matrices = factors_of(product)
    if scalar.has(step):
        before, moving, after = _split(sp.Mul.make_args(scalar), step)
        return gradient(moving, step, times(*before, *after, inner(weight, times(*matrices))))
    before, moving, after = _split(matrices, step)
    return gradient(moving, step, times(scalar, transpose(times(*before)), weight, transpose(times(*after))))


def _through_hadamard(product: sp.HadamardProduct, step: sp.MatrixSymbol, weight: sp.Expr) -> sp.Expr:
    before, moving, after = _split(product.args, step)
    return gradient(moving, step, hadamard(*before, *after, weight))


def _through_sum(total: sp.Expr, step: sp.MatrixSymbol, weight: sp.Expr) -> sp.Expr:
    body, limits = unbind_avoiding(total, weight)
    return tidy_sum(gradient(body, step, weight), limits)


def _through_stack(stack: nodes.Stack, step: sp.MatrixSymbol, weight: sp.Expr) -> sp.Expr:
    if nodes.is_matrix(stack.body):
        raise ValueError("there is no rule for the gradient of a stack of rows")
    body, limits = unbind_avoiding(stack, weight)
    return tidy_sum(gradient(body, step, entry_of(weight, limits[0] - limits[1] + 1)), limits)


def selector(entry: nodes.Entry) -> sp.Expr:
    """The vector or matrix with a one at this entry and zeros elsewhere: e_i, or e_i e_j^T."""
    first, *second = map(nodes.Basis, entry.body.shape, entry.indices)
    return times(first, *map(transpose, second))


_ADJOINTS: dict[type, Callable[[Any, sp.MatrixSymbol, sp.Expr], sp.Expr]] = {
    sp.Add: lambda e, step, w: plus(*[gradient(term, step, w) for term in e.args]),
    sp.Mul: _through_product,
    sp.HadamardProduct: _through_hadamard,
    sp.Transpose: lambda e, step, w: gradient(e.arg, step, transpose(w)),
    sp.Trace: lambda e, step, w: gradient(e.arg, step, times(w, sp.Identity(e.arg.shape[0]))),
    nodes.Scalar: lambda e, step, w: gradient(e.body, step, w),
    nodes.Stack: _through_stack,
    nodes.Diag: lambda e, step, w: gradient(e.body, step, _diag(w)),
    nodes.Entry: lambda e, step, w: gradient(e.body, step, times(w, selector(e))),
    nodes.Row: lambda e, step, w: gradient(e.body, step, times(nodes.Basis(e.body.shape[0], e.args[1]), transpose(w))),
    nodes.Expectation: lambda e, step, w: nodes.Expectation(gradient(e.body, step, w)),
    **dict.fromkeys((sp.Sum, nodes.MatrixSum), _through_sum),
}


def jacobian(change: sp.Expr, step: sp.MatrixSymbol) -> sp.Expr:
    """The J for which the column `change` is J step."""
    if change == step:
        return sp.Identity(step.shape[0])
    if not change.has(step):
        return zero((change.shape[0], step.shape[0]))
    scalar, matrices = factors_of(change)
    if scalar.has(step):
        slope = gradient(scalar, step)
        terms = [slope] if isinstance(matrices[-1], sp.MatAdd) else terms_of(slope)  # (x - m)(x - m)^T stays whole
        return plus(*[times(*matrices, transpose(term)) for term in terms])
    before, moving, after = _split(matrices, step)
    return times(scalar, *before, _jacobian_of_product(moving, after, step))


def _jacobian_of_product(moving: sp.Expr, after: list[sp.Expr], step: sp.MatrixSymbol) -> sp.Expr:
    """The Jacobian of a product whose first factor holds the step."""
    match moving:
        case _ if moving == step:
            return jacobian(moving, step)
        case sp.MatAdd():
            return plus(*[jacobian(times(term, *after), step) for term in moving.args])
        case sp.Transpose() if isinstance(moving.arg, sp.MatAdd):
            return plus(*[jacobian(times(transpose(term), *after), step) for term in moving.arg.args])
        case nodes.MatrixSum():
            body, limits = unbind_avoiding(moving, *after)
            return tidy_sum(jacobian(times(body, *after), step), limits)
        case nodes.Diag() if after:
            return times(_diag(times(*after)), jacobian(moving.body, step))
        case sp.HadamardProduct() if not after:
            before, factor, behind = _split(moving.args, step)
            return times(_diag(hadamard(*before, *behind)), jacobian(factor, step))
        case nodes.Stack() if not nodes.is_matrix(moving.body):
            body, (index, low, high) = unbind(moving)
            unit = nodes.Basis(moving.shape[0], index - low + 1)
            return summation(times(unit, transpose(gradient(body, step))), (index, low, high))
        case nodes.Expectation() if not after:
            return nodes.Expectation(jacobian(moving.body, step))
    raise ValueError(f"there is no rule for the Jacobian of {type(moving).__name__}")


def _diag(matrix: sp.Expr) -> sp.Expr:
    scalar, factors = factors_of(matrix)
    body = times(*factors)
    if isinstance(body, sp.Identity | nodes.Ones):
        return times(scalar, (nodes.Ones if isinstance(body, sp.Identity) else sp.Identity)(body.shape[0]))
    return times(scalar, nodes.Diag(body))


def _split(factors: list[sp.Expr], step: sp.Expr) -> tuple[list[sp.Expr], sp.Expr, list[sp.Expr]]:
    """The factors before the one that holds the step, that one, and those after it."""
    place = next(place for place, factor in enumerate(factors) if factor.has(step))
    return list(factors[:place]), factors[place], list(factors[place + 1 :])
