"""How good is the estimate for a coin?."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['mean', 'variance', 'standard_error'])


def compute(n, theta):
    n = as_points('n', n)
    theta = as_points('theta', theta)
    n = require(n, has_no_negative(n), 'n must not be negative')
    theta = require(theta, has_no_negative(theta), 'theta must not be negative')
    t1 = 1 - theta
    variance = theta * t1 / n
    standard_error = np.sqrt(theta) * np.sqrt(t1) / np.sqrt(n)
    return Result(theta, variance, standard_error)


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


def as_points(name: str, value: Any) -> Array:
    """A scalar argument, which may be an array to broadcast over. A 2-D array for a capital letter is refused."""
    array = as_floats(name, value)
    if array.ndim > 1 and name[0].isupper():
        raise ValueError(f"the formula takes {name} for a number, not a matrix: declare its shape with assume=")
    return array


def require(value: Any, holds: Any, message: str) -> Any:
    if not holds:
        raise ValueError(message)
    return value


def has_no_negative(value: Any) -> bool:
    return not np.min(value, initial=0) < 0
