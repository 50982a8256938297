"""A coin with a Beta prior."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['theta'])


def compute(alpha, beta, k, n):
    alpha = as_points('alpha', alpha)
    beta = as_points('beta', beta)
    k = as_points('k', k)
    n = as_points('n', n)
    theta = (alpha + k - 1) / (alpha + beta + n - 2)
    return Result(theta)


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
