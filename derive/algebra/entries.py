"""From matrix notation to entries, and from sums of entries back to matrix notation, as a page shows them."""

from collections.abc import Iterable
from contextlib import suppress

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    Limits,
    factors_of,
    is_zero,
    lift,
    plus,
    rule_for,
    separate,
    substitute,
    summation,
    terms_of,
    times,
    transpose,
    unbind,
)
from derive.algebra.indexform import ENTRY_RULES, EntryForm


def entry_of(matrix: sp.Expr, *indices: sp.Expr) -> sp.Expr:
    """One entry, with the indices moved inward as far as they go without a new sum: (A + B C)_ij = A_ij + (B C)_ij."""
    return SymbolicEntries().subscripted(matrix, map(sp.S, indices))


class SymbolicEntries(EntryForm[sp.Expr, sp.Expr]):
    """Entries as SymPy expressions, in the user's own indices."""

    first = sp.S.One

    def entry(self, expr: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        if not nodes.is_matrix(expr):
            return expr
        scalar, matrices = factors_of(expr)
        if len(matrices) > 1:
            return times(scalar, self.opaque(times(*matrices), row, column))
        rule = rule_for(expr, ENTRY_RULES)
        return rule(self, expr, row, column) if rule else self.opaque(expr, row, column)

    def opaque(self, matrix: sp.Expr, row: sp.Expr, column: sp.Expr) -> sp.Expr:
        """The entry of a matrix that the shared rules do not take apart."""
        match matrix:
            case sp.MatrixBase() if row.is_Integer and column.is_Integer:
                return matrix[row - 1, column - 1]
            case nodes.Stack() if not nodes.is_matrix(matrix.body):
                index, low, _ = matrix.limits[0]
                return substitute(matrix.body, {index: row + low - 1})
            case nodes.MatrixSum() if not sp.Tuple(row, column).has(matrix.limits[0][0]):
                return tidy_sum(self.entry(matrix.body, row, column), matrix.limits[0])
        return nodes.Entry(matrix, row) if matrix.shape[1] == 1 else nodes.Entry(matrix, row, column)

    def index(self, subscript: sp.Expr) -> sp.Expr:
        return subscript

    def number(self, value: int) -> sp.Expr:
        return sp.Integer(value)

    def add(self, terms: Iterable[sp.Expr]) -> sp.Expr:
        return sp.Add(*terms)

    def multiply(self, factors: Iterable[sp.Expr]) -> sp.Expr:
        return times(*factors)

    def delta(self, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        return sp.KroneckerDelta(left, right)

    def apply(self, function: sp.Lambda, argument: sp.Expr) -> sp.Expr:
        return function(argument)


def column_of(body: sp.Expr, limits: Limits) -> sp.Expr:
    """The column whose entry at the index is the body: in matrix notation if possible, or else as a `Stack`."""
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
    """The matrix whose row i is this: tanh(X) for tanh(x_i). Raises `ValueError` if there is none."""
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
    """The sum of a product in which every factor depends on the index."""
    index = limits[0]
    scalar, matrices = factors_of(body)
    scalars = [factor for factor in sp.Mul.make_args(scalar) if factor != 1]
    for delta in scalars:
        if isinstance(delta, sp.KroneckerDelta) and index in delta.args[:2]:
            # A free index is taken to lie within the range of the family that it picks from.
            return substitute(body, {index: delta.args[0] + delta.args[1] - index})
    if (whole := _in_matrix_notation(times(*scalars), matrices, limits)) is not None:
        return whole
    for part in [*scalars, *matrices[: len(matrices) == 1]]:
        if len(terms_of(part)) > 1 and _has_selector(part, index):
            rest = [factor for factor in [*scalars, *matrices] if factor is not part]
            return plus(*[tidy_sum(times(*rest, term), limits) for term in terms_of(part)])
    return summation(body, limits)


def _in_matrix_notation(weight: sp.Expr, matrices: list[sp.Expr], limits: Limits) -> sp.Expr | None:
    """The sum over i of c_i e_i, c_i e_i^T, c_i x_i or e_i x_i^T, as c, c^T, X^T c or X. None for any other."""
    index, low, high = limits
    unit = nodes.Basis(high, index)
    match matrices if low == 1 else []:
        case [first] if first == unit:
            return column_of(weight, limits)
        case [sp.Transpose() as first] if first.arg == unit:
            return transpose(column_of(weight, limits))
        case [nodes.Row() as row] if row.args[1:] == (index,) and row.body.shape[0] == high:
            if not isinstance(weights := column_of(weight, limits), nodes.Stack):
                return times(transpose(row.body), weights)
        case [first, sp.Transpose() as row] if first == unit and weight == 1:
            with suppress(ValueError):
                if index not in (matrix := _whole_matrix(row.arg, index)).free_symbols and matrix.shape[0] == high:
                    return matrix
    return None


def _has_selector(expr: sp.Expr, index: sp.Symbol) -> bool:
    """Whether the index occurs in a Kronecker delta or a basis vector, which a sum over it would remove."""
    return any(index in node.args for node in expr.atoms(sp.KroneckerDelta, nodes.Basis))
