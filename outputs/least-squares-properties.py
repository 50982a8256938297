"""How good is the least-squares estimate?."""

from collections import namedtuple
from collections.abc import Iterator
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np


Result = namedtuple('Result', ['covariance'])


def compute(sigma, X):
    sigma = as_number('sigma', sigma)
    X = as_array('X', X, '(n, d)', None, None)
    n = X.shape[0]
    d = X.shape[1]
    sigma = require(sigma, has_no_negative(sigma), 'sigma must not be negative')
    covariance = sigma ** 2 * gram_inverse(X)
    return Result(covariance)


Array = np.ndarray[Any, np.dtype[np.float64]]


def as_floats(name: str, value: Any) -> Array:
    """Any numbers as float64, so that small integer types cannot overflow."""
    if type(value) is np.ndarray and value.dtype == float:
        return value
    try:
        array = np.asarray(value)
        is_odd = array.dtype.kind == "O" and any(item is None or isinstance(item, str) for item in array.flat)
        if is_odd or array.dtype.kind not in "biufO" or np.ma.is_masked(value):
            raise TypeError("text, dates, None, complex and masked values will not do")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers, in rows of equal length: {error}") from None


def as_number(name: str, value: Any) -> Any:
    array = as_floats(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one number, but it has shape {array.shape}; assume= declares a vector")
    return array[()]


def as_array(name: str, value: Any, written: str, *sizes: int | None) -> Array:
    """The argument as an array with these `sizes`, where None allows any. A column serves as a vector.

    `written` is the shape as error messages show it.
    """
    array = as_floats(name, value)
    shape = array.shape
    if len(sizes) == 1 and shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != len(sizes):
        raise ValueError(f"{name} has shape {shape}, but must be a {len(sizes)}-D array of shape {written}")
    for size, found in zip(sizes, array.shape, strict=True):
        if size is not None and size != found:
            wanted = tuple(own if size is None else size for size, own in zip(sizes, array.shape, strict=True))
            raise ValueError(f"{name} has shape {shape}, but must have shape {wanted}: that is {written}")
    if not array.size:
        raise ValueError(f"{name} is empty")
    return array


def require(value: Any, holds: Any, message: str) -> Any:
    if not holds:
        raise ValueError(message)
    return value


def has_no_negative(value: Any) -> bool:
    return not np.min(value, initial=0) < 0


_EPS = float(np.finfo(float).eps)


class DependentColumns(ValueError):
    """A design matrix without full column rank. Its `width` columns count from 0; one more would be the offset."""

    def __init__(self, columns: Sequence[int], width: int, names: Sequence[object] = ()) -> None:
        self.columns, self.width = tuple(columns), width
        labels = [repr(names[k] if names else k) for k in columns if k < width]
        cause = f"column {labels[0]} is {'constant, like the offset' if width in columns else 'all zeros'}"
        if len(labels) > 1:
            cause = f"columns {', '.join(labels)}{' and the offset' * (width in columns)} are linearly dependent"
        counting = "" if names else " (counting from 0)"
        super().__init__(f"{cause}{counting}, so least squares has no single answer: leave one out")


def gram_inverse(X: Array) -> Array:
    """(X^T X)^-1."""
    with np.errstate(all="ignore"):
        if not _is_hopeless(X) and (found := _safe_inverse(X.T @ X, 1e6 if _is_large(X) else 1e2)):
            return found[0]
    inverse, scale = _invert_triangle(_factor(X, np.zeros(len(X)))[: X.shape[1], :-1])
    inverse = inverse / scale[:, None]
    return inverse @ inverse.T


def _is_large(X: Array) -> bool:
    """Whether speed matters. A smaller problem takes under a millisecond on the most accurate route."""
    return X.size > 20_000


def _is_hopeless(X: Array) -> bool:
    """Whether a sample of the rows of a tall X shows it to be too ill conditioned for the normal equations."""
    if len(X) <= 200 * X.shape[1] or not _is_large(X):
        return False
    sample = _sample(X)
    return not _safe_inverse(sample.T @ sample, 1e6)


def _safe_inverse(gram: Array, most: float) -> tuple[Array, float] | None:
    """The inverse of X^T X, and the sum of the variance inflation factors, if that is at most `most`.

    The sum is about the square of the condition number, whatever the units: the factor by which rounding grows.
    """
    try:
        inverse: Any = np.linalg.inv(gram)
    except np.linalg.LinAlgError:
        return None
    inflation = np.abs(inverse.diagonal()).dot(gram.diagonal())
    return (inverse, inflation) if inflation <= most else None


def _sample(X: Array) -> Array:
    """A few evenly spread rows. Steps of the golden ratio avoid any period in the data."""
    places = np.arange(8 * X.shape[1] + 200) * 0.6180339887498949 % 1
    return np.asarray(X[(places * len(X)).astype(int)])


def _factor(X: Array, y: Array) -> Array:
    """The R of X = Q R, with Q^T y as a further column.

    In a tall X, the factor of a sample of rows makes the columns so nearly orthogonal that their normal equations
    lose nothing. That takes only matrix products. Where the sample misleads, Householder's method does the whole.
    """
    n, d = X.shape
    if n > 40 * d and _is_large(X):
        with suppress(ValueError), np.errstate(all="ignore"):
            rough = _triangle(_sample(X))
            inverse, scale = _invert_triangle(rough)
            inverse, gram, moments = inverse / scale[:, None], np.zeros((d, d)), np.zeros(d)
            for rows in _blocks(X):
                turned = inverse.T @ X[rows].T
                gram += turned @ turned.T
                moments += turned @ y[rows]
            lower = np.linalg.cholesky(gram)
            if np.linalg.cond(lower) < 30 and np.isfinite(moments).all():
                return np.column_stack([lower.T @ rough, np.linalg.solve(lower, moments)])
    return _triangle(X, y)


def _blocks(X: Array) -> Iterator[slice]:
    """Runs of rows that fit in the processor's cache."""
    rows = max(2**16 // X.shape[1], 8 * X.shape[1])
    return (slice(start, start + rows) for start in range(0, len(X), rows))


def _triangle(X: Array, *more: Array) -> Array:
    """The R in the QR factorisation of X with further columns, a block at a time, so that X is never copied whole."""
    if len(X) < X.shape[1]:
        raise ValueError(
            f"least squares needs at least as many rows as columns, and here are {len(X)} and {X.shape[1]}"
        )
    parts = []
    for rows in _blocks(X):
        block = np.empty((len(X[rows]), X.shape[1] + len(more)), order="F")  # the order that LAPACK works in
        np.concatenate([X[rows], *[column[rows, None] for column in more]], axis=1, out=block)
        parts.append(np.linalg.qr(block, mode="r"))
    R = np.asarray(parts[0]) if len(parts) == 1 else _triangle(np.vstack(parts))
    if not np.isfinite(R).all():
        raise ValueError("least squares needs finite numbers, and the data hold a NaN or an infinity")
    return R


def _invert_triangle(R: Array) -> tuple[Array, Array]:
    """The inverse of R / scale, and the scale: a power of two above each column's norm, so units do not matter.

    Raises `DependentColumns` for the first set of columns that is dependent to rounding.
    """
    scale = np.ldexp(1.0, np.frexp(np.hypot.reduce(R, axis=0, initial=0.0))[1])
    R = R / scale
    with suppress(np.linalg.LinAlgError):
        inverse: Any = np.linalg.inv(R)
        if np.abs(inverse).max() * len(R) ** 1.5 < 1e14:  # a bound on the condition number, which spares the SVD
            return inverse, scale
    singular = np.linalg.svd(R, compute_uv=False)
    noise = 16 * _EPS * singular[0]
    if singular[-1] > noise:
        return inverse, scale
    leading = (np.linalg.svd(R[:, :k]) for k in range(1, len(R) + 1))
    _, _, directions = next(parts for parts in leading if parts[1][-1] <= 2 * noise)
    raise DependentColumns(np.flatnonzero(np.abs(directions[-1]) > 1e-7).tolist(), len(R))
