"""Gradients of quadratic forms."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['gradient_f', 'gradient_g', 'gradient_h'])


def compute(A, b, w):
    A = as_array('A', A, '(n, d)', None, None)
    n = A.shape[0]
    d = A.shape[1]
    b = as_array('b', b, '(n,), with n from A', n)
    w = as_array('w', w, '(d,), with d from A', d)
    gradient_f = 2 * w
    t1 = A @ w
    gradient_g = 2 * (A.T @ t1)
    gradient_h = 2 * (A.T @ (b + t1))
    return Result(gradient_f, gradient_g, gradient_h)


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
