"""Matrices and vectors with a declared structure: symmetric, triangular, orthonormal, singular, idempotent."""

from operator import eq, ge, le

from flint import arb, arb_mat

from derive.checking.worlds.values import Unfit, Value, as_matrix, collapsed, dimensions, entries

_PATTERNS = {"diagonal": eq, "lower": ge, "upper": le}  # of the row and column of the entries that are not zero


def structured(value: Value, traits: frozenset[str]) -> Value:
    """The nearest value with the declared structure; one that has it already is unchanged."""
    rows, columns = dimensions(value)
    if isinstance(value, arb) or not traits:
        return value
    for trait in traits & _PATTERNS.keys():
        kept = [value[r, c] * int(_PATTERNS[trait](r, c)) for r in range(rows) for c in range(columns)]
        value = arb_mat(rows, columns, kept)
    if "symmetric" in traits and rows == columns:
        value = (value + value.transpose()) / 2
    if "simplex" in traits and 1 in (rows, columns):
        value = value / sum(entries(value), arb(0))
    if "unit" in traits and 1 in (rows, columns):
        value = value / sum((item * item for item in entries(value)), arb(0)).sqrt()
    return _orthonormal(value) if "orthonormal" in traits else value


def projector(basis: arb_mat, rank: int, orthogonal: bool) -> arb_mat:
    """The projection onto the first `rank` columns of a basis."""
    size = basis.nrows()
    basis = as_matrix(_orthonormal(basis)) if orthogonal else basis
    return basis * arb_mat(size, size, [int(r == c < rank) for r in range(size) for c in range(size)]) * basis.inv()


def singular(matrix: arb_mat, symmetric: bool) -> arb_mat:
    """The matrix with its last column, and if need be its last row, made a copy of the first."""
    size = matrix.nrows()
    copy = arb_mat(size, size, [int(row == col % (size - 1)) for row in range(size) for col in range(size)])
    return (copy.transpose() * matrix if symmetric else matrix) * copy


def _orthonormal(matrix: arb_mat) -> Value:
    rows = matrix.nrows()
    if rows < matrix.ncols():
        raise Unfit("a matrix has too many columns to be orthonormal")
    done: list[arb_mat] = []
    for items in matrix.transpose().tolist():
        vector = arb_mat(rows, 1, items)
        for other in done:
            vector -= other * (other.transpose() * vector)[0, 0]
        done.append(vector / (vector.transpose() * vector)[0, 0].sqrt())
    return collapsed(arb_mat([vector.entries() for vector in done]).transpose())
