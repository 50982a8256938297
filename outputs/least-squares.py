"""Least squares."""

import math
from collections import namedtuple
from collections.abc import Iterator
from collections.abc import Sequence
from typing import Any

import numpy as np


Result = namedtuple('Result', ['w'])


def compute(X, y):
    X = as_array('X', X, '(n, d)', None, None)
    n = X.shape[0]
    d = X.shape[1]
    y = as_array('y', y, '(n,), with n from X', n)
    w = least_squares(X, y)
    return Result(w)


Array = np.ndarray[Any, np.dtype[np.float64]]


def as_floats(name: str, value: Any) -> Array:
    """Any numbers as float64, so that small integer types cannot overflow."""
    try:
        array = np.asarray(value)
        is_odd = array.dtype.kind == "O" and any(item is None or isinstance(item, str) for item in array.flat)
        if is_odd or array.dtype.kind not in "biufO" or np.ma.is_masked(value):
            raise TypeError("text, dates, None, complex and masked values will not do")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers, in rows of equal length: {error}") from None


def as_array(name: str, value: Any, written: str, *sizes: int | None) -> Array:
    """An array of the shape that is `written`, of which some `sizes` are known. A column serves as a vector."""
    array = as_floats(name, value)
    shape = array.shape
    if len(sizes) == 1 and shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != len(sizes):
        raise ValueError(f"{name} has shape {shape}, but must be a {len(sizes)}-D array of shape {written}")
    wanted = tuple(found if size is None else size for size, found in zip(sizes, array.shape, strict=True))
    if wanted != array.shape:
        raise ValueError(f"{name} has shape {shape}, but must have shape {wanted}: that is {written}")
    if not array.size:
        raise ValueError(f"{name} is empty")
    return array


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


def least_squares(X: Array, y: Array) -> Array:
    """(X^T X)^-1 X^T y, for a vector y or for each column of a matrix."""
    if y.ndim == 2:
        return np.stack([least_squares(X, column) for column in y.T], axis=1)
    if (inverse := _quick_gram_inverse(X)) is not None:
        w = inverse @ (y @ X)
        if np.isfinite(w).all():
            return np.asarray(w + inverse @ ((y - X @ w) @ X))
    d = X.shape[1]
    R = _triangle(X, y)
    inverse = _invert_triangle(R[:d, :d])
    w = inverse @ R[:d, d]
    pieces, rounds = (2, 1) if _is_large(X) else (3, 3)
    for _ in range(rounds):
        w = w + inverse @ (_precise_gradient(X, y, w, _powers_of_two(R[:, :d]), pieces) @ inverse)
    return np.asarray(w)


def _is_large(X: Array) -> bool:
    """Below this size the careful route takes about a millisecond, so it is always taken."""
    return X.size > 20_000


def _quick_gram_inverse(X: Array) -> Array | None:
    """The inverse from X^T X itself, if forming that product costs at most six digits."""
    if not _is_large(X):
        return None
    with np.errstate(all="ignore"):
        gram = X.T @ X
    norms = np.sqrt(gram.diagonal())
    if not np.all((norms > 1e-140) & (norms < 1e140)):
        return None
    scale = np.outer(norms, norms)
    eigenvalues = np.linalg.eigvalsh(gram / scale)
    return np.linalg.solve(gram / scale, np.eye(len(gram))) / scale if eigenvalues[0] > 1e-6 * eigenvalues[-1] else None


def _blocks(X: Array) -> Iterator[slice]:
    """Runs of rows that fit in the processor's cache."""
    rows = max(min(2048, 2**16 // X.shape[1]), 8 * X.shape[1])
    return (slice(start, start + rows) for start in range(0, len(X), rows))


def _triangle(X: Array, *more: Array) -> Array:
    """The R in the QR factorisation of X with further columns, a block at a time, so that X is never copied whole."""
    if len(X) < X.shape[1]:
        raise ValueError(
            f"least squares needs at least as many rows as columns, and here are {len(X)} and {X.shape[1]}"
        )
    parts = [np.linalg.qr(np.column_stack([part[rows] for part in (X, *more)]), mode="r") for rows in _blocks(X)]
    R = np.asarray(parts[0]) if len(parts) == 1 else _triangle(np.vstack(parts))
    if not np.isfinite(R).all():
        raise ValueError("least squares needs finite numbers, and the data hold a NaN or an infinity")
    return R


def _powers_of_two(a: Array) -> Array:
    """For each column, a power of two above its norm. Dividing by it rounds nothing."""
    return np.asarray(np.ldexp(1.0, np.frexp(np.hypot.reduce(a, axis=0, initial=0.0))[1]))


def _invert_triangle(R: Array) -> Array:
    """R^-1, or an error that names the first set of dependent columns. Units do not matter: columns are scaled."""
    scale = _powers_of_two(R)
    R = R / scale
    singular = np.linalg.svd(R, compute_uv=False)
    noise = 16 * np.finfo(float).eps * singular[0]
    if singular[-1] <= noise:
        leading = (np.linalg.svd(R[:, :k]) for k in range(1, len(R) + 1))
        _, _, directions = next(parts for parts in leading if parts[1][-1] <= 2 * noise)
        raise DependentColumns(np.flatnonzero(np.abs(directions[-1]) > 1e-7).tolist(), len(R))
    return np.asarray(np.linalg.solve(R, np.eye(len(R))) / scale[:, None])


def _split(a: Array, bound: float, pieces: int) -> Array:
    """Pieces that add up to `a`. All but the last hold 20 bits on one grid, so their dot products are exact."""
    parts = np.empty((pieces, *a.shape))
    for k, part in enumerate(parts[:-1]):
        shift = math.ldexp(1.5, math.frexp(bound)[1] + 32 - 20 * k)
        np.add(a, shift, out=part)
        part -= shift
        a = np.subtract(a, part, out=parts[-1])
    return parts


def _precise_gradient(X: Array, y: Array, w: Array, scale: Array, pieces: int) -> Array:
    """X^T (y - X w) with 20 more bits for each further piece, at the speed of ordinary matrix products."""
    weights = _split(-w * scale, np.abs(w * scale).max(), pieces)
    partial = []
    for rows in _blocks(X):
        scaled = np.multiply(X[rows].T, 1 / scale[:, None], order="C")
        parts = _split(scaled, max(scaled.max(), -scaled.min()), pieces)
        residual, lost = y[rows], np.zeros(scaled.shape[1])
        for term in (weights @ parts).reshape(pieces**2, -1):
            total = residual + term
            kept = total - residual
            lost += (residual - (total - kept)) + (term - kept)  # Knuth's two-sum
            residual = total
        residuals = _split(residual, np.abs(residual).max(), pieces)
        residuals[-1] += lost
        partial.append((residuals @ parts.transpose(0, 2, 1)).reshape(pieces**2, -1))
    return np.asarray([math.fsum(column) for column in np.vstack(partial).T.tolist()] * scale)
