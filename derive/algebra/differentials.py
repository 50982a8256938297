"""Derivatives by the method of differentials, since SymPy's are silently wrong for matrices.

`differential` finds how an expression changes, which is linear in the change of the variable. For a scalar variable
that is the derivative already; for a vector or matrix, `linear` reads the gradient or Jacobian off it.
The prover needs stricter rules, which are in `normal.derivatives`.
"""

from collections.abc import Callable, Collection
from typing import Any

import sympy as sp

from derive.algebra import linear, nodes
from derive.algebra.build import (
    BINDERS,
    bottom_up,
    dot,
    entrywise,
    hadamard,
    is_symmetric,
    is_zero,
    plain,
    plus,
    power_as_product,
    rule_for,
    times,
    transpose,
    unbind,
    unbind_avoiding,
    zero,
)
from derive.algebra.entries import entry_of, tidy_sum
from derive.algebra.nodes import is_matrix, shape_of

Differential = Callable[[sp.Expr], sp.Expr]


def derivative(expr: sp.Expr, variable: sp.Expr, symmetric: Collection[sp.Expr] = ()) -> sp.Expr:
    """The derivative in a scalar, a power such as sigma**2, an entry, a member of a family, a vector or a matrix.

    A gradient is a column, a Jacobian has a row for each output, and a derivative in a matrix has its shape.
    """
    expr = take_derivatives(expr, symmetric)
    if isinstance(variable, nodes.Entry) and not is_matrix(expr):
        return entry_of(derivative(expr, variable.body, symmetric), *variable.indices)
    if not is_matrix(variable):
        return _drop_transposes(differential(expr, variable, sp.S.One), symmetric)
    if _is_written_out(variable, expr):
        outputs = [entry_of(expr, sp.Integer(k + 1)) for k in range(expr.shape[0])] if is_matrix(expr) else [expr]
        inputs = [nodes.Entry(variable, k + 1) for k in range(variable.shape[0])]
        partials = sp.ImmutableMatrix([[differential(out, entry, sp.S.One) for entry in inputs] for out in outputs])
        return partials if is_matrix(expr) else partials.T
    step = sp.MatrixSymbol(f"d {variable}", *variable.shape)
    change = differential(expr, variable, step)
    if not is_matrix(expr):
        return _drop_transposes(linear.gradient(change, step), symmetric)
    if expr.shape[1] != 1 or variable.shape[1] != 1:
        raise ValueError("this derivative would have more than two indices: take it of a scalar, or in a scalar")
    return _drop_transposes(linear.jacobian(change, step), symmetric)


def _is_written_out(variable: sp.Expr, expr: sp.Expr) -> bool:
    """Whether a short vector occurs through numbered entries, so that its gradient is best written entry by entry."""
    length, columns = variable.shape
    numbered = any(entry.body == variable and entry.indices[0].is_Integer for entry in expr.atoms(nodes.Entry))
    return bool(numbered and columns == shape_of(expr)[1] == 1 and length.is_Integer and length <= 10)


def take_derivatives(expr: sp.Basic, symmetric: Collection[sp.Expr] = ()) -> sp.Basic:
    """Work out each `Partial`."""

    def take(node: sp.Basic) -> sp.Basic:
        if not isinstance(node, nodes.Partial) or isinstance(node.body, nodes.Call):
            return node
        result = node.body
        for variable in node.variables:
            result = derivative(result, variable, symmetric)
        return result

    if expr.has(nodes.Written):
        expr = plain(expr)
    return bottom_up(expr, take) if expr.has(nodes.Partial) else expr


def differential(expr: sp.Expr, variable: sp.Expr, step: sp.Expr) -> sp.Expr:
    """The first-order change of the expression when the variable changes by `step`."""
    if isinstance(variable, sp.Pow):
        return differential(expr, variable.base, times(step, 1 / (variable.exp * variable / variable.base)))
    if isinstance(variable, nodes.Entry):
        return differential(expr, variable.body, times(step, linear.selector(variable)))
    in_family = isinstance(variable, sp.Indexed | nodes.Member)
    moving = variable.args[0] if in_family else variable

    def d(node: sp.Expr) -> sp.Expr:
        if node == variable:
            return step
        if not node.has(moving):
            return zero(shape_of(node))
        if in_family and isinstance(node, sp.Indexed | nodes.Member):
            return times(step, *map(sp.KroneckerDelta, node.indices, variable.indices))
        if isinstance(node, nodes.Call | nodes.Partial) and not is_matrix(node):
            return linear.inner(nodes.Partial(node, variable), step)
        if (rule := rule_for(node, _RULES)) is None:
            raise ValueError(f"there is no rule for the derivative of {type(node).__name__}")
        return rule(_without_capture(node, variable, step) if isinstance(node, BINDERS) else node, d)

    return d(expr)


def _without_capture(binder: sp.Expr, variable: sp.Expr, step: sp.Expr) -> sp.Expr:
    """The sum or product, with an index that neither the variable nor the step mentions."""
    body, limits = unbind_avoiding(binder, variable, step)
    if sp.Tuple(*limits[1:]).has(variable.args[0] if isinstance(variable, sp.Indexed | nodes.Member) else variable):
        raise ValueError(f"cannot differentiate in {variable}, which counts the terms of a sum or product")
    return binder.func(body, limits)


def _product_rule(multiply: Callable[..., sp.Expr]) -> Callable[[Any, Differential], sp.Expr]:
    def rule(expr: sp.Expr, d: Differential) -> sp.Expr:
        parts = expr.args
        return plus(*[multiply(*parts[:place], d(part), *parts[place + 1 :]) for place, part in enumerate(parts)])

    return rule


def _power(expr: sp.Pow, d: Differential) -> sp.Expr:
    base, exponent = expr.args
    in_base, in_exponent = d(base), d(exponent)
    return plus(
        0 if is_zero(in_base) else times(exponent, base ** (exponent - 1), in_base),
        0 if is_zero(in_exponent) else times(expr, sp.log(base), in_exponent),
    )


def _function(expr: sp.Function, d: Differential) -> sp.Expr:
    changes = {place: change for place, change in enumerate(map(d, expr.args), 1) if not is_zero(change)}
    return plus(*[times(expr.fdiff(place), change) for place, change in changes.items()])


def _max_or_min(expr: sp.Max | sp.Min, d: Differential) -> sp.Expr:
    """The change of the largest or smallest argument, which holds away from ties."""
    beats = sp.Gt if isinstance(expr, sp.Max) else sp.Lt
    wins = {arg: beats(arg, expr.func(*(set(expr.args) - {arg})), evaluate=False) for arg in expr.args}
    return plus(*[times(nodes.Indicator(condition), d(arg)) for arg, condition in wins.items()])


def _sum(expr: sp.Expr, d: Differential) -> sp.Expr:
    body, limits = unbind(expr)
    return tidy_sum(d(body), limits)


def _product(expr: sp.Product, d: Differential) -> sp.Expr:
    body, limits = unbind(expr)
    return times(expr, tidy_sum(times(d(body), 1 / body), limits))


def _norm(expr: nodes.Norm, d: Differential) -> sp.Expr:
    order = expr.order
    if not order.is_Rational or order != 2 and shape_of(expr.body)[1] != 1:
        raise ValueError("there is no rule for the derivative of this norm")
    slope = expr.body if order == 2 else entrywise(lambda z: sp.sign(z) * abs(z) ** (order - 1), expr.body)
    return times(expr ** (1 - order), linear.inner(slope, d(expr.body)))


def _entrywise(expr: nodes.Entrywise, d: Differential) -> sp.Expr:
    def slope(z: sp.Expr) -> sp.Expr:
        return derivative(expr.function(z), z).replace(nodes.Indicator, lambda c: nodes.UnitStep(c.gts - c.lts))

    if isinstance(expr.function.expr, sp.log) and isinstance(expr.body, nodes.Softmax):
        change = d(expr.body.body)
        return plus(change, times(-1, dot(expr.body, change), nodes.Ones(expr.shape[0])))
    return hadamard(entrywise(slope, expr.body), d(expr.body))


def _softmax(expr: nodes.Softmax, d: Differential) -> sp.Expr:
    change = d(expr.body)
    return plus(hadamard(expr, change), times(-1, dot(expr, change), expr))


def _determinant(expr: sp.Determinant, d: Differential) -> sp.Expr:
    sign, matrix = (-1, expr.arg.arg) if isinstance(expr.arg, sp.Inverse) else (1, expr.arg)
    return times(sign, expr, linear.trace(times(sp.Inverse(matrix), d(matrix))))


def _matrix_power(expr: sp.MatPow, d: Differential) -> sp.Expr:
    if not (expr.exp.is_Integer and 0 < abs(expr.exp) <= 20):
        raise ValueError("a matrix power has a derivative here only for a small whole exponent")
    return d(power_as_product(expr))


def _linear(expr: sp.Expr, d: Differential) -> sp.Expr:
    change = d(expr.args[0])
    return zero(shape_of(expr)) if is_zero(change) else expr.func(change, *expr.args[1:])


def _piecewise_constant(expr: sp.Expr, d: Differential) -> sp.Expr:
    """Zero, which holds away from the jumps."""
    return sp.S.Zero


_RULES: dict[type, Callable[[Any, Differential], sp.Expr]] = {
    sp.Add: lambda e, d: plus(*map(d, e.args)),
    sp.Mul: _product_rule(times),
    sp.HadamardProduct: _product_rule(hadamard),
    sp.Pow: _power,
    sp.Function: _function,
    sp.Abs: lambda e, d: times(sp.sign(e.args[0]), d(e.args[0])),
    sp.Piecewise: lambda e, d: sp.Piecewise(*[(d(value), condition) for value, condition in e.args]),
    sp.Product: _product,
    sp.Transpose: lambda e, d: transpose(d(e.arg)),
    sp.Inverse: lambda e, d: times(-1, e, d(e.arg), e),
    sp.Trace: lambda e, d: linear.trace(d(e.arg)),
    sp.MatPow: _matrix_power,
    sp.Determinant: _determinant,
    sp.ImmutableDenseMatrix: lambda e, d: e.applyfunc(d),
    nodes.Scalar: lambda e, d: times(d(e.body)),
    nodes.Norm: _norm,
    nodes.Entry: lambda e, d: entry_of(d(e.body), *e.indices),
    nodes.Entrywise: _entrywise,
    nodes.Softmax: _softmax,
    **dict.fromkeys((sp.Max, sp.Min), _max_or_min),
    **dict.fromkeys((sp.Sum, nodes.MatrixSum), _sum),
    **dict.fromkeys((sp.sign, nodes.UnitStep, sp.floor, sp.ceiling, nodes.Indicator), _piecewise_constant),
    **dict.fromkeys((nodes.Row, nodes.Diag, nodes.Stack, nodes.Expectation), _linear),
}


def _drop_transposes(expr: sp.Expr, symmetric: Collection[sp.Expr]) -> sp.Expr:
    """Drop the transpose from each matrix that is symmetric."""

    def drop(node: sp.Basic) -> sp.Basic:
        return node.arg if isinstance(node, sp.Transpose) and is_symmetric(node.arg, symmetric) else node

    return bottom_up(expr, drop) if expr.has(sp.Transpose) else expr
