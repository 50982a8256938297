"""Transposes, norms, inverses and blocks, and the passage between sums and matrix products."""

import sympy as sp

from derive.algebra.build import (
    dot,
    factors_of,
    fresh_index,
    plus,
    push_transpose,
    separate,
    times,
    transpose,
    unbind,
)
from derive.algebra.entries import column_of
from derive.algebra.nodes import Diag, Entry, Norm, Ones, Row, Scalar, Stack, is_matrix
from derive.algebra.rules.parts import SUMS, depends, everywhere, product
from derive.algebra.rules.polynomials import distribute, factor, factors
from derive.algebra.rules.rule import Context, rule


@rule("a squared norm is an inner product")
def norm_as_product(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(power: sp.Pow) -> sp.Expr:
        norm = power.base
        if not (isinstance(norm, Norm) and norm.order == 2 and power.exp == 2):
            return power
        square = times(sp.Transpose(norm.body), norm.body)
        return sp.Trace(square) if is_matrix(square) else square

    return everywhere(expr, sp.Pow, change)


def transposed(matrix: sp.Expr, context: Context) -> sp.Expr:
    """The transpose, moved down to the symbols."""
    return push_transpose(matrix, context.symmetric(matrix))


@rule("transpose each term, reversing products")
def expand_transpose(expr: sp.Expr, context: Context) -> sp.Expr:
    return everywhere(expr, sp.Transpose, lambda node: transposed(node.arg, context))


@rule("an inner product is symmetric")
def commute_inner_products(expr: sp.Expr, context: Context) -> sp.Expr:
    """Write each number u^T A v the same way round, so that it collects with its own transpose."""

    def change(scalar: Scalar) -> sp.Expr:
        last = factors_of(scalar.body)[1][-1]
        if isinstance(last, Ones) and scalar == dot(last, last):
            return last.shape[0]
        return max(scalar, _reversed(scalar, context), key=_rank)

    return everywhere(expr, Scalar, change)


def _reversed(scalar: Scalar, context: Context) -> sp.Expr:
    return times(*[transposed(matrix, context) for matrix in reversed(factors_of(scalar.body)[1])])


def _rank(scalar: sp.Expr) -> tuple[bool, list[str]]:
    """Which way round an inner product is written: ones first, or else the later letter, so y comes before w."""
    matrices = [matrix for node in scalar.atoms(Scalar) for matrix in factors_of(node.body)[1]]
    return any(matrix.has(Ones) for matrix in matrices[:1]), [str(matrix) for matrix in matrices]


expand = norm_as_product.then(expand_transpose).then(distribute).then(commute_inner_products).because("multiply out")


@rule("a matrix cancels its inverse")
def cancel_inverses(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: sp.MatMul) -> sp.Expr:
        scalar, run = factors_of(node)
        for place, matrix in enumerate(run):
            inner = factors_of(matrix.arg)[1] if isinstance(matrix, sp.Inverse) else []
            for start in (place + 1, place - len(inner)):
                if inner and start >= 0 and run[start : start + len(inner)] == inner:
                    low, high = min(place, start), max(place + 1, start + len(inner))
                    left = [*run[:low], sp.Identity(matrix.shape[0]), *run[high:]]
                    return everywhere(times(scalar / factors_of(matrix.arg)[0], *left), sp.MatMul, change)
        return node

    return everywhere(expr, sp.MatMul, change)


@rule("multiply the blocks")
def multiply_blocks(expr: sp.Expr, context: Context) -> sp.Expr:
    def blocks(matrix: sp.Expr) -> list[list[sp.Expr]]:
        rows = matrix.blocks.tolist() if isinstance(matrix, sp.BlockMatrix) else [[matrix]]
        return [[block[0, 0] if block.shape == (1, 1) else block for block in row] for row in rows]

    def change(node: sp.MatMul) -> sp.Expr:
        if not any(isinstance(part, sp.BlockMatrix) for part in node.args):
            return node
        scalar, (first, *others) = factors_of(node)
        rows = [[times(scalar, block) for block in row] for row in blocks(first)]
        for other in others:
            columns = list(zip(*blocks(other), strict=True))
            rows = [[plus(*[times(a, b) for a, b in zip(r, c, strict=True)]) for c in columns] for r in rows]
        if len(rows) == len(rows[0]) == 1:
            return rows[0][0]
        return sp.BlockMatrix([[b if is_matrix(b) else sp.ImmutableMatrix([[b]]) for b in row] for row in rows])

    return everywhere(expand_transpose(expr, context), sp.MatMul, change)


@rule("write as a squared norm")
def as_norm(expr: sp.Expr, context: Context) -> sp.Expr:
    """A perfect square in inner products, such as p^T p - 2 p^T q + q^T q, as a squared norm."""
    vectors: dict[sp.Expr, sp.Symbol] = {}

    def as_numbers(scalar: Scalar) -> sp.Expr:
        run = factors_of(scalar.body)[1]
        if len(run) % 2:
            return scalar
        halves = transposed(times(*run[: len(run) // 2]), context), times(*run[len(run) // 2 :])
        return sp.Mul(*[vectors.setdefault(half, sp.Symbol(f"vector {len(vectors)}")) for half in halves])

    numbers = everywhere(expr, Scalar, as_numbers)
    parts = factors(numbers, context)
    squares = [part for part in parts if part.has(*vectors.values())]
    if len(squares) != 1 or squares[0].as_base_exp()[1] != 2:
        return plus(*[as_norm(term, context) for term in expr.args]) if expr.is_Add else expr
    inside = plus(*[times(squares[0].base.coeff(symbol), vector) for vector, symbol in vectors.items()])
    return product(*[part for part in parts if part not in squares], Norm(factor(inside)) ** 2)


@rule("write out the entries")
def as_sum(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(scalar: Scalar) -> sp.Expr:
        run = factors_of(scalar.body)[1]
        if len(run) != 2:
            return scalar
        index = fresh_index(expr)
        return sp.Sum(Entry(transpose(run[0]), index) * Entry(run[1], index), (index, 1, run[1].shape[0]))

    return everywhere(expr, Scalar, change)


@rule("in matrix form")
def as_matrices(expr: sp.Expr, context: Context) -> sp.Expr:
    """Sums over entries and rows as norms, inner products and matrix products."""

    def change(total: sp.Expr) -> sp.Expr:
        body, (index, low, length) = unbind(total)
        try:
            return _contracted(body, index, length) if low == 1 else total
        except _NoMatrixForm:
            return total

    return everywhere(expr, SUMS, change)


class _NoMatrixForm(Exception):
    """A sum that cannot be written in matrix notation."""


def _contracted(body: sp.Expr, index: sp.Symbol, length: sp.Expr) -> sp.Expr:
    """The sum of the body over the index, in matrix notation. Raises `_NoMatrixForm` if it has none."""
    left, moving, right = separate(body, lambda part: depends(part, index))
    weight, rows = factors_of(moving)
    if rows:
        match [row.arg if isinstance(row, sp.Transpose) else row for row in rows]:
            case [Row() as row] if row is rows[0]:
                return times(left, transpose(row.body), _stacked(weight, index, length), right)
            case [Row() as first, Row() as second] if first is rows[0]:
                weights = [] if weight == 1 else [Diag(_stacked(weight, index, length))]
                return times(left, transpose(first.body), *weights, second.body, right)
        raise _NoMatrixForm
    *others, last = sorted(sp.Mul.make_args(weight), key=lambda part: part.is_Pow and part.exp == 2)
    rest = _stacked(sp.Mul(*others), index, length)
    if not (last.is_Pow and last.exp == 2):
        return times(left, dot(rest, _stacked(last, index, length)))
    column = _stacked(last.base, index, length)
    return times(left, transpose(column), Diag(rest), column) if others else times(left, Norm(column) ** 2)


def _stacked(entry: sp.Expr, index: sp.Symbol, length: sp.Expr) -> sp.Expr:
    """The column with this entry."""
    column = column_of(entry, (index, 1, length))
    if isinstance(column, Stack):
        raise _NoMatrixForm
    return column


@rule("multiply out")
def calculate(expr: sp.Expr, context: Context) -> sp.Expr:
    """The value of an expression in names that are defined as matrices of numbers."""
    numbers = {name: value for name, value in context.definitions.items() if isinstance(value, sp.MatrixBase)}
    return sp.ImmutableMatrix(expr.xreplace(numbers).doit())
