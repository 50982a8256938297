"""A Gaussian mixture by EM."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['pi', 'mu', 'sigma2'])


def compute(mu, pi, sigma, x):
    mu = as_array('mu', mu, '(K,)', None)
    K = mu.shape[0]
    pi = as_array('pi', pi, '(K,), with K from mu', K)
    sigma = as_array('sigma', sigma, '(K,), with K from mu', K)
    x = as_array('x', x, '(n,)', None)
    n = x.shape[0]
    pi = require(pi, is_at_least(pi, 0), 'pi does not meet πₖ ≥ 0')
    pi = require(pi, is_simplex(pi), 'pi must be probabilities that add up to one')
    sigma = require(sigma, is_at_least(sigma, 0), 'sigma does not meet σₖ² > 0')
    t1 = np.sqrt(2)
    t2 = x[:, None]
    t3 = (t2 - mu) ** 2
    t4 = 2 * sigma ** 2
    t5 = weighted_exponent(pi, -t3 / t4)
    t6 = finite_or_zero(np.max(t5, axis=1))[:, None]
    t7 = t3 / t4
    t8 = -t6 - t7
    t9 = np.sqrt(np.pi)
    t10 = t1 * (np.exp(t5 - t6) @ (pi / sigma)) / (2 * t9)
    t11 = 1 / t10
    pi_ = t1 * pi * (np.exp(weighted_exponent(pi, t8)).T @ t11) / (2 * n * t9 * sigma)
    t12 = weighted_exponent(t2, t8)
    t13 = finite_or_zero(np.max(t12, axis=0))
    t14 = finite_or_zero(np.max(t8, axis=0))
    t15 = t13 - t14
    t16 = np.exp(t12 - t13).T @ (x / t10)
    t17 = 2 * t9 * (t1 * pi * (np.exp(-t14 - t6 - t7).T @ t11) / (2 * t9 * sigma)) * sigma
    mu_ = t1 * pi * np.exp(t15) * t16 / t17
    t18 = finite_or_zero(np.maximum(t15, 0))
    t19 = 2 * t18
    t20 = finite_or_zero(np.max(t19 - t6 - t7, axis=0))
    sigma2 = t1 * pi * np.exp(t20 - t14) * (((t2 * np.exp(-t18) - t1 * pi * np.exp(t13 - t18 - t14) * t16 / t17) ** 2 * np.exp(t19 - t20 - t6 - t7)).T @ t11) / t17
    return Result(pi_, mu_, sigma2)


Array = np.ndarray[Any, np.dtype[np.float64]]


def weighted_exponent(weight: Any, exponent: Any) -> Any:
    """The exponent of a term `weight * exp(exponent)`, or minus infinity where the weight is 0."""
    if np.all(weight):
        return np.broadcast_arrays(exponent, weight)[0][()]
    return np.where(weight == 0, -np.inf, exponent)[()]


def finite_or_zero(value: Any) -> Any:
    return np.where(np.isfinite(value), value, 0.0)[()]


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


def require(value: Any, holds: Any, message: str) -> Any:
    if not holds:
        raise ValueError(message)
    return value


def is_at_least(value: Any, bound: Any) -> bool:
    return bool(np.all(value >= bound - 1e-12 * np.abs(bound)))


def is_equal(value: Any, other: Any) -> bool:
    """Equal to single precision, in which the caller may have worked."""
    return bool(np.all(np.abs(value - other) <= 1e-6 * np.maximum(1, np.abs(other))))


def is_simplex(vector: Array) -> bool:
    return is_at_least(vector, 0) and is_equal(vector.sum(axis=-1), 1)
