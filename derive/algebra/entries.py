"""Between a vector and its entries."""

from contextlib import suppress

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    Limits,
    factors_of,
    is_zero,
    lift,
    plus,
    separate,
    substitute,
    summation,
    terms_of,
    times,
    transpose,
    unbind,
)


def entry_of(matrix: sp.Expr, *indices: sp.Expr) -> sp.Expr:
    """One entry, taken inside whatever works entry by entry."""
    scalar, factors = factors_of(matrix)
    if is_zero(matrix):
        return sp.S.Zero
    if scalar != 1:
        return times(scalar, entry_of(times(*factors), *indices))
    if isinstance(matrix, sp.MatAdd | sp.HadamardProduct):
        return (plus if isinstance(matrix, sp.MatAdd) else times)(*[entry_of(arg, *indices) for arg in matrix.args])
    if isinstance(matrix, nodes.Entrywise):
        return matrix.function(entry_of(matrix.body, *indices))
    if isinstance(matrix, nodes.Row):
        return nodes.Entry(matrix.body, matrix.args[1], *indices)
    if isinstance(matrix, sp.MatrixBase) and all(place.is_Integer for place in indices):
        return matrix[indices[0] - 1, indices[-1] - 1 if len(indices) == 2 else 0]
    if isinstance(matrix, nodes.Ones):
        return sp.S.One
    if isinstance(matrix, nodes.Basis):
        return sp.KroneckerDelta(matrix.args[1], indices[0])
    if isinstance(matrix, sp.Identity):
        return sp.KroneckerDelta(*indices)
    if isinstance(matrix, nodes.Stack) and not nodes.is_matrix(matrix.body):
        index, low, _ = matrix.limits[0]
        return substitute(matrix.body, {index: indices[0] + low - 1})
    if isinstance(matrix, nodes.MatrixSum) and not any(place.has(matrix.limits[0][0]) for place in indices):
        return tidy_sum(entry_of(matrix.body, *indices), matrix.limits[0])
    return nodes.Entry(matrix, *indices)


def column_of(body: sp.Expr, limits: Limits) -> sp.Expr:
    """The column whose entries are the body, in terms of whole vectors where that can be done."""
    index, low, high = limits
    if index not in body.free_symbols:
        return times(body, nodes.Ones(high - low + 1))
    parts = sorted(body.atoms(nodes.Entry, nodes.Scalar, sp.Sum), key=sp.default_sort_key)
    columns = {part: _whole_column(part, index) for part in parts if index in part.free_symbols}
    entries = {part: sp.Dummy(real=True) for part, column in columns.items() if column and column.shape[0] == high}
    masked = body.xreplace(entries)
    if low == 1 and index not in masked.free_symbols:
        with suppress(ValueError):  # where no entry-wise notation fits, the column is written out
            return lift(masked, {entry: columns[part] for part, entry in entries.items()})
    return nodes.Stack(body, tuple(limits))


def _whole_column(part: sp.Expr, index: sp.Symbol) -> sp.Expr | None:
    """The column of which this is a typical entry: for v_i, A_{ki}, x_i^T w, or the sum over j of A_{ij} c_j."""
    column = None
    if isinstance(part, nodes.Entry) and part.indices[-1] == index:
        column = nodes.Row(part.body, part.indices[0]) if len(part.indices) == 2 else part.body
    elif isinstance(part, nodes.Scalar):
        run = factors_of(part.body)[1]
        for first, *rest in (run, [*map(transpose, reversed(run))]):
            if isinstance(row := transpose(first), nodes.Row) and row.args[1] == index:
                column = times(row.body, *rest)
    elif isinstance(part, sp.Sum):
        body, limits = unbind(part)
        for entry in sp.Mul.make_args(body):
            if isinstance(entry, nodes.Entry) and set(entry.indices) == {index, limits[0]}:
                matrix = entry.body if entry.indices[0] == index else transpose(entry.body)
                if limits[1:] == (1, matrix.shape[1]):
                    column = times(matrix, column_of(body / entry, limits))
    return None if column is None or index in column.free_symbols else column


def _whole_matrix(row: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """A column that is made entry by entry from rows i of some matrices, made from the whole of those matrices."""
    if isinstance(row, nodes.Row) and row.args[1] == index:
        return row.body
    if isinstance(row, nodes.Entrywise):
        return nodes.Entrywise(_whole_matrix(row.body, index), row.function)
    if isinstance(row, sp.HadamardProduct | sp.MatAdd):
        return row.func(*[_whole_matrix(part, index) for part in row.args])
    scalar, matrices = factors_of(row)
    if scalar == 1 or len(matrices) > 1:
        raise ValueError("this is no row of a matrix")
    return times(scalar, _whole_matrix(matrices[0], index))


def tidy_sum(body: sp.Expr, limits: Limits) -> sp.Expr:
    """The sum with its constant factors outside, and with any Kronecker delta or basis vector summed away."""
    index, low, high = limits
    if is_zero(body):
        return body
    if index not in body.free_symbols:
        return times(high - low + 1, body)
    left, varying, right = separate(body, lambda part: index in part.free_symbols)
    return times(left, _sum_of_varying(varying, limits), right)


def _sum_of_varying(body: sp.Expr, limits: Limits) -> sp.Expr:
    index, low, high = limits
    scalar, matrices = factors_of(body)
    scalars = [factor for factor in sp.Mul.make_args(scalar) if factor != 1]
    for delta in scalars:
        if isinstance(delta, sp.KroneckerDelta) and index in delta.args[:2]:
            # A free index is taken to lie within the range of the family that it picks from.
            return substitute(body, {index: delta.args[0] + delta.args[1] - index})
    unit = nodes.Basis(high, index) if low == 1 else None
    match matrices:
        case [first] if first == unit:
            return column_of(times(*scalars), limits)
        case [sp.Transpose() as first] if first.arg == unit:
            return transpose(column_of(times(*scalars), limits))
        case [nodes.Row() as row] if unit and row.args[1:] == (index,) and row.body.shape[0] == high:
            if not isinstance(weights := column_of(times(*scalars), limits), nodes.Stack):
                return times(transpose(row.body), weights)
        case [first, sp.Transpose() as row] if first == unit and not scalars:
            with suppress(ValueError):
                if index not in (matrix := _whole_matrix(row.arg, index)).free_symbols and matrix.shape[0] == high:
                    return matrix
    for part in [*scalars, *matrices[: len(matrices) == 1]]:
        if len(terms_of(part)) > 1 and _picks(part, index):
            rest = [factor for factor in [*scalars, *matrices] if factor is not part]
            return plus(*[tidy_sum(times(*rest, term), limits) for term in terms_of(part)])
    return summation(body, limits)


def _picks(expr: sp.Expr, index: sp.Symbol) -> bool:
    return any(index in node.args for node in expr.atoms(sp.KroneckerDelta, nodes.Basis))
