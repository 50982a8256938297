"""Reading the coefficient off an expression that is linear in one vector or matrix, the `step`."""

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    dot,
    factors_of,
    fresh_index,
    hadamard,
    is_zero,
    plus,
    substitute,
    summation,
    terms_of,
    times,
    transpose,
    unbind,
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


def gradient(change: sp.Expr, step: sp.MatrixSymbol) -> sp.Expr:
    """The G for which the scalar `change` is inner(G, step)."""

    def pull(expr: sp.Expr, weight: sp.Expr) -> sp.Expr:
        """The G for which inner(weight, expr) is inner(G, step)."""
        if expr == step:
            return weight
        if not expr.has(step):
            return zero(step.shape)
        match expr:
            case sp.Add():
                return plus(*[pull(term, weight) for term in expr.args])
            case sp.Mul():
                scalar, matrices = factors_of(expr)
                if scalar.has(step):
                    before, moving, after = _split(sp.Mul.make_args(scalar), step)
                    return pull(moving, times(*before, *after, inner(weight, times(*matrices))))
                before, moving, after = _split(matrices, step)
                return pull(moving, times(scalar, transpose(times(*before)), weight, transpose(times(*after))))
            case sp.HadamardProduct():
                before, moving, after = _split(expr.args, step)
                return pull(moving, hadamard(*before, *after, weight))
            case sp.Sum() | nodes.MatrixSum():
                body, limits = _unbind_for(expr, weight)
                return tidy_sum(pull(body, weight), limits)
            case nodes.Stack() if not nodes.is_matrix(expr.body):
                body, limits = _unbind_for(expr, weight)
                return tidy_sum(pull(body, entry_of(weight, limits[0] - limits[1] + 1)), limits)
            case nodes.Scalar():
                return pull(expr.body, weight)
            case sp.Transpose():
                return pull(expr.arg, transpose(weight))
            case sp.Trace():
                return pull(expr.arg, times(weight, sp.Identity(expr.arg.shape[0])))
            case nodes.Diag():
                return pull(expr.body, _diag(weight))
            case nodes.Entry():
                first, *second = map(nodes.Basis, expr.body.shape, expr.indices)
                return pull(expr.body, times(weight, first, *map(transpose, second)))
            case nodes.Row():
                return pull(expr.body, times(nodes.Basis(expr.body.shape[0], expr.args[1]), transpose(weight)))
            case nodes.Expectation():
                return nodes.Expectation(pull(expr.body, weight))
        raise ValueError(f"there is no rule for the gradient of {type(expr).__name__}")

    return pull(change, sp.S.One)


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
    match moving:
        case _ if moving == step:
            return jacobian(moving, step)
        case sp.MatAdd():
            return plus(*[jacobian(times(term, *after), step) for term in moving.args])
        case sp.Transpose() if isinstance(moving.arg, sp.MatAdd):
            return plus(*[jacobian(times(transpose(term), *after), step) for term in moving.arg.args])
        case nodes.MatrixSum():
            body, limits = _unbind_for(moving, *after)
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
    place = next(place for place, factor in enumerate(factors) if factor.has(step))
    return list(factors[:place]), factors[place], list(factors[place + 1 :])


def _unbind_for(expr: sp.Expr, *incoming: sp.Expr) -> tuple[sp.Expr, sp.Tuple]:
    """The body and limits, with an index that captures nothing in what is about to move under it."""
    body, (index, low, high) = unbind(expr)
    if any(part.has(index) for part in incoming):
        renamed = fresh_index(expr, *incoming)
        body, index = substitute(body, {index: renamed}), renamed
    return body, sp.Tuple(index, low, high)
