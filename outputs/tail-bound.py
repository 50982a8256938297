"""A tail bound for a coin."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['bound', 'N'])


def compute(delta, epsilon, n):
    delta = as_points('delta', delta)
    epsilon = as_points('epsilon', epsilon)
    n = as_points('n', n)
    t1 = epsilon ** 2
    bound = 1 / (4 * t1 * n)
    N = 1 / (4 * delta * t1)
    return Result(bound, N)


Array = np.ndarray[Any, np.dtype[np.float64]]


def as_floats(name: str, value: Any) -> Array:
    """Any numbers as float64, so that small integer types cannot overflow."""
    try:
        if value is None or isinstance(value, str) or np.iscomplexobj(value) or np.ma.is_masked(value):
            raise TypeError("text, None, complex and masked values will not do")
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers, in rows of equal length: {error}") from None


def as_points(name: str, value: Any) -> Array:
    """The points at which to evaluate a formula in numbers. A matrix under a capital was not meant as such."""
    array = as_floats(name, value)
    if array.ndim > 1 and name[0].isupper():
        raise ValueError(f"the formula takes {name} for a number, not a matrix: declare its shape with assume=")
    return array
