"""The bias-variance decomposition."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['error'])


def compute(f, m, sigma, tau):
    f = as_points('f', f)
    m = as_points('m', m)
    sigma = as_points('sigma', sigma)
    tau = as_points('tau', tau)
    error = sigma ** 2 + tau ** 2 + (f - m) ** 2
    return Result(error)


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
