"""Backpropagation through a two-layer network."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['gradient_W_1', 'gradient_b_1', 'gradient_W_2', 'gradient_b_2'])


def compute(b_1, b_2, W_1, W_2, x, y):
    W_1 = as_array('W_1', W_1, '(m, d)', None, None)
    m = W_1.shape[0]
    d = W_1.shape[1]
    W_2 = as_array('W_2', W_2, '(k, m), with m from W_1', None, m)
    k = W_2.shape[0]
    b_1 = as_array('b_1', b_1, '(m,), with m from W_1', m)
    b_2 = as_array('b_2', b_2, '(k,), with k from W_2', k)
    x = as_array('x', x, '(d,), with d from W_1', d)
    y = as_array('y', y, '(k,), with k from W_2', k)
    y = require(y, is_equal(np.sum(y), 1), 'the arguments do not meet 1ᵀy = 1')
    W_1 = require(W_1, has_no_nan(W_1), 'W_1 holds a NaN')
    b_1 = require(b_1, has_no_nan(b_1), 'b_1 holds a NaN')
    x = require(x, has_no_nan(x), 'x holds a NaN')
    z_1 = b_1 + W_1 @ x
    t1 = z_1 > 0
    h = np.maximum(z_1, 0)
    t2 = W_2 @ h
    z_2 = b_2 + t2
    t3 = np.exp(b_2 + t2 - finite_or_zero(np.max(z_2)))
    p = t3 / np.sum(t3)
    gradient_b_2 = p - y
    t4 = W_2.T @ gradient_b_2
    gradient_W_1 = np.where(t1, x[:, None] * t4, 0).T
    gradient_b_1 = np.where(t1, t4, 0)
    gradient_W_2 = gradient_b_2[:, None] * h
    return Result(gradient_W_1, gradient_b_1, gradient_W_2, gradient_b_2)


Array = np.ndarray[Any, np.dtype[np.float64]]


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


def is_equal(value: Any, other: Any) -> bool:
    """Equal to single precision, in which the caller may have worked."""
    return bool(np.all(np.abs(value - other) <= 1e-6 * np.maximum(1, np.abs(other))))


def has_no_nan(value: Any) -> bool:
    return not np.isnan(np.min(value, initial=0))
