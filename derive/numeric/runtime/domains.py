"""Whether arguments are what was declared. A vector lies along the last axis, and a matrix along the last two."""

from typing import Any

import numpy as np

from derive.numeric.runtime.arrays import Array


def require(value: Any, holds: Any, message: str) -> Any:
    if not holds:
        raise ValueError(message)
    return value


def is_above(value: Any, bound: Any) -> bool:
    return bool(np.all(value > bound))


def is_below(value: Any, bound: Any) -> bool:
    return bool(np.all(value < bound))


def is_at_least(value: Any, bound: Any) -> bool:
    return bool(np.all(value >= bound - 1e-12 * np.abs(bound)))


def is_at_most(value: Any, bound: Any) -> bool:
    return bool(np.all(value <= bound + 1e-12 * np.abs(bound)))


def has_no_negative(value: Any) -> bool:
    return not np.min(value, initial=0) < 0


def has_no_positive(value: Any) -> bool:
    return not np.max(value, initial=0) > 0


def is_equal(value: Any, other: Any) -> bool:
    """Equal to single precision, in which the caller may have worked."""
    return bool(np.all(np.abs(value - other) <= 1e-6 * np.maximum(1, np.abs(other))))


def is_unequal(value: Any, other: Any) -> bool:
    return bool(np.all(value != other))


def is_among(value: Any, *choices: Any) -> bool:
    return bool(np.isin(value, choices).all())


def is_whole(value: Any) -> bool:
    return bool(np.all(value == np.floor(value)))


def has_no_nan(value: Any) -> bool:
    return not np.isnan(np.min(value, initial=0))


def is_nonzero(vector: Array) -> bool:
    return bool(np.any(vector, axis=-1).all())


def is_simplex(vector: Array) -> bool:
    return is_at_least(vector, 0) and is_equal(vector.sum(axis=-1), 1)


def is_one_hot(vector: Array) -> bool:
    return is_among(vector, 0, 1) and is_equal(vector.sum(axis=-1), 1)


def is_unit(vector: Array) -> bool:
    return is_equal(np.linalg.norm(vector, axis=-1), 1)


def is_symmetric(matrix: Array) -> bool:
    return bool(np.abs(matrix - matrix.mT).max() <= 1e-6 * np.abs(matrix).max())


def is_diagonal(matrix: Array) -> bool:
    return not np.any(matrix * (1 - np.eye(*matrix.shape[-2:])))


def is_orthonormal(matrix: Array) -> bool:
    return is_equal(matrix.mT @ matrix, np.eye(matrix.shape[-1]))


def is_definite(matrix: Array) -> bool:
    try:
        return is_symmetric(matrix) and has_no_nan(np.linalg.cholesky(matrix))
    except np.linalg.LinAlgError:
        return False


def is_semidefinite(matrix: Array) -> bool:
    return not matrix.any() or is_definite(matrix + 1e-6 * np.abs(matrix).max() * np.eye(matrix.shape[-1]))


def has_independent_columns(matrix: Array) -> bool:
    """Whether the columns are independent, whatever their scales. X^T X decides most cases without an SVD."""
    gram = matrix.mT @ matrix
    lengths = np.sqrt(np.diagonal(gram, 0, -2, -1))[..., None, :]
    if not is_above(lengths, 0):
        return False
    is_clear = is_above(np.linalg.eigvalsh(gram / lengths / lengths.mT), 1e-10)
    return is_clear or is_equal(np.linalg.matrix_rank(matrix / lengths, rtol=4e-15), matrix.shape[-1])


def has_independent_rows(matrix: Array) -> bool:
    return has_independent_columns(matrix.mT)


def either_is_a_number(value: Any, other: Any) -> bool:
    return 0 in (np.ndim(value), np.ndim(other))
