"""Least squares: by the normal equations where they are safe, and otherwise by QR with refinement."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from derive.numeric.runtime.arrays import Array

_EPS = float(np.finfo(float).eps)
_LONG_GAIN = _EPS / float(np.finfo(np.longdouble).eps)  # 1 where a long double is only a double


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
    if (y.ndim == 1 or _is_large(X)) and (w := _by_normal_equations(X, y)) is not None:
        return w
    if y.ndim == 2:
        return np.stack([least_squares(X, column) for column in y.T], axis=1)
    R = _factor(X, y)[: X.shape[1]]
    inverse, scale = _invert_triangle(R[:, :-1])
    # From here on each column of X, and y, is divided by a power of two that brings it below 1.
    unit = _power_of_two(np.abs(y).max())
    units = np.concatenate([scale, [unit]])
    w = inverse.dot(R[:, -1] / unit)
    if _is_large(X):
        w += inverse.dot(_precise_gradient(_split_blocks(X, y, units, 2), w, 2).dot(inverse))
    else:
        # A round in float64 brings the fitted values to within rounding, so that one precise round usually does.
        w += inverse.dot((((y - X.dot(w * (unit / scale))) / unit).dot(X) / scale).dot(inverse))
        blocks = list(_split_blocks(X, y, units, 3))
        for _ in range(3):
            shift = _precise_gradient(blocks, w, 3).dot(inverse)  # of the fitted values, in an orthonormal basis
            w += (step := inverse.dot(shift))
            if shift.dot(shift) <= (4 * _EPS) ** 2 * w.dot(w) or (np.abs(step) <= 1e-11 * np.abs(w)).all():
                break
    return np.asarray(w * (unit / scale))


def centred_least_squares(X: Array, y: Array) -> Array:
    """Least squares on X less its column means. A column of ones does the same without rounding X."""
    try:
        return least_squares(np.column_stack([X, np.ones(len(X))]), y)[:-1]
    except DependentColumns as error:
        raise DependentColumns(error.columns, X.shape[1]) from None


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


@np.errstate(all="ignore")
def _by_normal_equations(X: Array, y: Array) -> Array | None:
    """The solution by the normal equations with refinement, or None if they are not accurate enough.

    A large problem may lose as much as QR would, and a small one must keep 14 digits. Only a large one may have
    several targets.
    """
    if _is_hopeless(X):
        return None
    gram, moments = _normal_equations(X, y)
    if not (found := _safe_inverse(gram, 1e6 if _is_large(X) else 1e9)):
        return None
    inverse, inflation = found
    w: Array = inverse.dot(moments)
    if _is_large(X):
        if y.ndim == 1 or inflation > 100:  # for several targets, refining takes longer than all the rest
            w += inverse.dot(sum(X[rows].T @ (y[rows] - X[rows] @ w) for rows in _blocks(X)))
        return w if np.isfinite(w).all() else None
    residuals = y - X @ w
    w += inverse.dot(X.T @ residuals)
    # `rounding` estimates the squared error of a weight, in units of eps^2 times its entry of (X^T X)^-1. It is
    # compared with the weight or, if X is well conditioned, with its standard error, since a weight may be near 0.
    misfit, powers = residuals.dot(residuals), w * w
    rounding = inflation * misfit / 10 + powers.dot(gram.diagonal()) / len(X)
    allowed = 1e4 * max(min((powers / inverse.diagonal()).tolist()), misfit / len(X) * (inflation < 100))
    if not 1e-280 < rounding < allowed * _LONG_GAIN**2 < math.inf:
        return None
    if rounding > allowed or inflation > 1e6:
        long = X.astype(np.longdouble)
        w += inverse.dot((y - long.dot(w)).dot(long).astype(float))
    return w


def _normal_equations(X: Array, y: Array) -> tuple[Array, Array]:
    """X^T X and X^T y. A large X is read from memory once for both."""
    if not _is_large(X):
        return X.T @ X, X.T @ y
    gram, moments = np.zeros((X.shape[1], X.shape[1])), np.zeros((X.shape[1], *y.shape[1:]))
    for rows in _blocks(X):
        gram += X[rows].T @ X[rows]
        moments += X[rows].T @ y[rows]
    return gram, moments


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


def _power_of_two(size: float) -> float:
    """The next above a size. Dividing by it rounds nothing."""
    return math.ldexp(1.0, min(max(math.frexp(size)[1], -1022), 1023))


def _split(parts: Array, size: float) -> Array:
    """Share out the last of `parts` among them all, without error.

    The first takes the 24 bits below `size`, each next one 18 more, and the last keeps what is left.
    """
    shift, rest = 1.5 * 2**28 * size, parts[-1]  # adding the shift rounds away the lower bits
    for part in parts[:-1]:
        np.add(rest, shift, out=part)
        part -= shift
        rest -= part
        shift /= 2**18
    return parts


def _split_blocks(X: Array, y: Array, units: Array, pieces: int) -> Iterator[Array]:
    """Each block of rows of [X y] / units, transposed and split into pieces."""
    factors = 1 / units[:, None]
    for rows in _blocks(X):
        parts = np.empty((pieces, len(units), len(y[rows])))
        np.multiply(X[rows].T, factors[:-1], out=parts[-1, :-1])
        np.multiply(y[rows], factors[-1], out=parts[-1, -1])
        yield _split(parts, 1.0)


# For each number of pieces: entry (k, j, i) is 1 if piece j of X times piece i of w belongs to order k of the product.
_ORDERS = {p: 1.0 * np.fromfunction(lambda k, j, i, p=p: np.minimum(i + j, p - 1) == k, (p, p, p)) for p in (2, 3)}


def _precise_gradient(blocks: Iterable[Array], w: Array, pieces: int) -> Array:
    """X^T (y - X w), with 18 more bits than float64 for each piece after the first (Ozaki's scheme).

    The leading pieces have so few bits that their ordinary matrix products are exact.
    """
    weights = np.empty((pieces, len(w) + 1))
    weights[-1, :-1], weights[-1, -1] = -w, 1
    weights = _ORDERS[pieces].dot(_split(weights, _power_of_two(np.abs(w).sum() + 1))).reshape(pieces, 1, -1)
    products = []
    for parts in blocks:
        stacked = parts.reshape(-1, parts.shape[-1])
        residuals = (weights @ stacked)[:, 0]  # BLAS is faster on a few vectors than on one thin matrix
        total, error = residuals[0], 0.0
        for term in residuals[1:]:
            total, before = total + term, total
            error += (before - total) + term  # Dekker's exact error of the addition
        residuals[-1] = total
        _split(residuals, _power_of_two(math.sqrt(total.dot(total))))[-1] += error
        products.append((residuals[:, None] @ stacked.T).reshape(pieces**2, -1))
    return np.array([math.fsum(column) for column in np.concatenate(products).T[:-1].tolist()])
