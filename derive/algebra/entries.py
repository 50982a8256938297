"""Between a vector and its entries."""

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import (
    Limits,
    factors_of,
    is_zero,
    lift,
    plus,
    substitute,
    summation,
    terms_of,
    times,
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
    vectors = {
        entry: entry.body
        for entry in body.atoms(nodes.Entry)
        if entry.indices == (index,) and not entry.body.has(index) and (low, high) == (1, entry.body.shape[0])
    }
    if not body.has(index):
        return times(body, nodes.Ones(high - low + 1))
    if vectors and not body.xreplace(dict.fromkeys(vectors, sp.Dummy())).has(index):
        try:
            return lift(body, vectors)
        except ValueError:
            pass  # no entry-wise notation fits, so the column is written out
    return nodes.Stack(body, tuple(limits))


def tidy_sum(body: sp.Expr, limits: Limits) -> sp.Expr:
    """The sum with its constant factors in front, and with any Kronecker delta or basis vector summed away."""
    index, low, high = limits
    if is_zero(body):
        return body
    if index not in body.free_symbols:
        return times(high - low + 1, body)
    scalar, matrices = factors_of(body)
    varying = [factor for factor in sp.Mul.make_args(scalar) if index in factor.free_symbols]
    constant = times(*[factor for factor in sp.Mul.make_args(scalar) if factor not in varying])
    for delta in varying:
        if isinstance(delta, sp.KroneckerDelta) and index in delta.args[:2]:
            # A free index is taken to lie within the range of the family that it picks from.
            return substitute(body, {index: delta.args[0] + delta.args[1] - index})
    if matrices == [nodes.Basis(high, index)] and low == 1:
        return times(constant, column_of(times(*varying), limits))
    for part in [*varying, *matrices]:
        if len(terms_of(part)) > 1 and _picks(part, index):
            rest = [factor for factor in varying if factor != part]
            bodies = [times(*rest, *(matrices if part in varying else []), term) for term in terms_of(part)]
            if part in varying or len(matrices) == 1:
                return times(constant, plus(*[tidy_sum(term, limits) for term in bodies]))
    return times(constant, summation(times(*varying, *matrices), limits))


def _picks(expr: sp.Expr, index: sp.Symbol) -> bool:
    return any(index in node.args for node in expr.atoms(sp.KroneckerDelta, nodes.Basis))
