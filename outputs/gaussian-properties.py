"""Are the Gaussian estimates biased?."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['variance_mu', 'expected_sigma2', 'corrected'])


def compute(sigma, x):
    sigma = as_number('sigma', sigma)
    x = as_array('x', x, '(n,)', None)
    n = x.shape[0]
    sigma = require(sigma, has_no_negative(sigma), 'sigma must not be negative')
    t1 = sigma ** 2
    variance_mu = t1 / n
    t2 = n - 1
    expected_sigma2 = t1 * t2 / n
    mu_hat = np.mean(x)
    t3 = x - mu_hat
    corrected = t3 @ t3 / t2
    return Result(variance_mu, expected_sigma2, corrected)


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
