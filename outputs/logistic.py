"""Logistic regression."""

from collections import namedtuple
from typing import Any

import numpy as np


Result = namedtuple('Result', ['gradient', 'hessian'])


def compute(w, X, y):
    X = as_array('X', X, '(n, d)', None, None)
    n = X.shape[0]
    d = X.shape[1]
    w = as_array('w', w, '(d,), with d from X', d)
    y = as_array('y', y, '(n,), with n from X', n)
    t1 = X @ w
    t2 = sigmoid(t1)
    gradient = X.T @ (t2 - y)
    hessian = ((sigmoid(-t1) * t2)[:, None] * X).T @ X
    return Result(gradient, hessian)


Array = np.ndarray[Any, np.dtype[np.float64]]


def sigmoid(z: Any) -> Any:
    with np.errstate(over="ignore"):  # 1 / inf is the right answer
        return 1 / (1 + np.exp(-z))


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
