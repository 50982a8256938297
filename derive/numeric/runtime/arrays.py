"""The array functions that NumPy lacks, or computes too slowly or with too few digits."""

from collections.abc import Callable
from string import ascii_letters
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[np.float64]]


def sum_along(matrix: Array, axis: int) -> Array:
    """The sums along one axis. NumPy's own are slow if the axis that runs through memory is short."""
    if not matrix.flags.forc or matrix.shape[1 if matrix.flags.c_contiguous else 0] > 128:
        return np.asarray(matrix.sum(axis=axis, dtype=float))
    ones = np.ones(matrix.shape[axis])
    return matrix @ ones if axis else ones @ matrix


def mean_along(matrix: Array, axis: int) -> Array:
    sums = sum_along(matrix, axis)
    sums /= matrix.shape[axis]
    return sums


def inner_product(A: Array, B: Array) -> Any:
    """The sum of A * B for matrices of one shape: one dot product, if they lie in memory in the same order."""
    return A.ravel("K") @ B.ravel("K") if A.flags.forc and A.strides == B.strides else np.einsum("ij,ij->", A, B)


def running_sum(terms: Array) -> Array:
    """The sums of the first 0, 1, 2, ... terms along the first axis."""
    sums = np.zeros((len(terms) + 1, *terms.shape[1:]))
    np.cumsum(terms, axis=0, out=sums[1:])
    return sums


def sums_of_others(terms: Array) -> Array:
    """For each term along the first axis, the sum of the rest: by subtraction, unless one term swamps them."""
    total, extremes = terms.sum(axis=0), np.array([terms.min(axis=0), terms.max(axis=0)])
    if np.isfinite(total).all() and np.all(100 * np.abs(total - extremes) >= np.abs(extremes)):
        return np.asarray(total - terms)
    return running_sum(terms)[:-1] + running_sum(terms[::-1])[-2::-1]


def off_diagonal(everything: Any, diagonal: Any, as_written: Callable[[], Any]) -> Any:
    """A sum over all pairs less its diagonal, unless that cancels more than four digits."""
    rest = everything - diagonal
    return rest if np.all(np.isfinite(rest) & (1e4 * np.abs(rest) >= np.abs(diagonal))) else as_written()


def squared_distances(A: Array, B: Array) -> Array:
    """From each row of A to each of B: by a matrix product, except where that cancels more than three digits."""
    with np.errstate(all="ignore"):
        origin = B[0] if len(B) else 0  # one of the points, so that whole numbers stay exact
        a, b = A - origin, B - origin
        sizes = np.einsum("ik,ik->i", a, a)[:, None] + np.einsum("jk,jk->j", b, b)
        squares: Array = a @ (-2 * b.T)
        squares += sizes
        sizes *= 1e-3
        rows, columns = np.divmod(np.flatnonzero(~(squares > sizes)), len(B))
    gaps = A[rows] - B[columns]
    squares[rows, columns] = np.einsum("pk,pk->p", gaps, gaps)
    return squares


def contract(subscripts: str, *operands: Array) -> Any:
    """`np.einsum` in NumPy's own order, but a product that recurs, as X^T X may, is computed once."""
    inputs, output = subscripts.split("->")
    left = list(zip(inputs.split(","), operands, strict=True))
    known: dict[Any, Any] = {}
    for places in np.einsum_path(subscripts, *operands, optimize=True)[0][1:]:
        axes, arrays = zip(*[left.pop(place) for place in sorted(places, reverse=True)], strict=True)
        letters = "".join(dict.fromkeys("".join(axes)))
        needed = output + "".join(own for own, _ in left)
        kept = "".join(letter for letter in letters if letter in needed) if left else output
        step = f"{','.join(axes)}->{kept}".translate(str.maketrans(letters, ascii_letters[: len(letters)]))
        if (key := (step, *map(id, arrays))) not in known:
            known[key] = np.einsum(step, *arrays, optimize=True)
        left.append((kept, known[key]))
    return left[0][1]


def weighted_log(weight: Any, value: Any, log: Any = np.log) -> Any:
    """A logarithm to multiply by `weight`. It is finite wherever the weight is 0, so that 0 log 0 gives 0."""
    with np.errstate(divide="ignore"):
        logs = log(value)
    if np.isfinite(np.sum(logs)):
        return np.broadcast_arrays(logs, weight)[0][()]
    return np.where((weight == 0) & (np.isinf(logs) | np.isnan(value)), 0.0, logs)[()]


def weighted_exponent(weight: Any, exponent: Any) -> Any:
    """The exponent of a term `weight * exp(exponent)`, or minus infinity where the weight is 0."""
    if np.all(weight):
        return np.broadcast_arrays(exponent, weight)[0][()]
    return np.where(weight == 0, -np.inf, exponent)[()]


def finite_or_zero(value: Any) -> Any:
    return np.where(np.isfinite(value), value, 0.0)[()]


def remainder(dividend: Any, divisor: Any) -> Any:
    if np.max(np.abs(dividend)) >= 2**53:
        raise ValueError("a remainder of a number beyond 2^53 cannot be found in floating point")
    return np.mod(dividend, divisor)


def gamma_sign(x: Any) -> Any:
    """The sign of the gamma function. It is 1 at a pole, so that the logarithm of its reciprocal is minus infinity."""
    return np.where((x < 0) & (x % 2 > 1), -1.0, 1.0)[()]


def within_range(directly: Callable[[], Any], by_logarithms: Callable[[], Any]) -> Any:
    """A product whose factors may overflow: computed directly if they do not, which keeps whole numbers exact."""
    lost: list[str] = []
    with np.errstate(all="call", call=lambda kind, _: lost.append(kind)):
        value = directly()
    if not lost and np.all(np.isfinite(value) & (value != 0)):
        return value
    with np.errstate(all="ignore"):
        other = by_logarithms()
        return np.where(np.isnan(other) | (np.abs(value / other - 1) <= 1e-11), value, other)[()]


def sigmoid(z: Any) -> Any:
    with np.errstate(over="ignore"):  # 1 / inf is the right answer
        return 1 / (1 + np.exp(-z))


def softplus(z: Any) -> Any:
    """log(1 + exp(z)), which in float64 is z itself long before exp overflows."""
    return np.maximum(z, np.log1p(np.exp(np.minimum(z, 40.0))))
