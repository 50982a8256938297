"""A tail bound for a coin."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['bound', 'N'])


def compute(delta, epsilon, n):
    delta = as_points('delta', delta)
    epsilon = as_points('epsilon', epsilon)
    n = as_points('n', n)
    delta = require(delta, has_no_negative(delta), 'delta must not be negative')
    epsilon = require(epsilon, has_no_negative(epsilon), 'epsilon must not be negative')
    n = require(n, has_no_negative(n), 'n must not be negative')
    t1 = epsilon ** 2
    bound = 1 / (4 * t1 * n)
    N = 1 / (4 * delta * t1)
    return Result(bound, N)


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
