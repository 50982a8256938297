"""Maximum likelihood for a multivariate Gaussian."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['mu', 'Sigma'])


def compute(x):
    x = as_array('x', x, '(n, d)', None, None)
    n = x.shape[0]
    d = x.shape[1]
    mu = mean_along(x, axis=0)
    t1 = x - mu
    Sigma = t1.T @ t1 / n
    return Result(mu, Sigma)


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
