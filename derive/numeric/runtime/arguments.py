"""Convert a generated function's arguments and indices, or say what is wrong with them."""

from typing import Any

import numpy as np

from derive.numeric.runtime.arrays import Array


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


def as_number(name: str, value: Any) -> Any:
    array = as_floats(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one number, but it has shape {array.shape}; assume= declares a vector")
    return array[()]


def as_count(name: str, value: Any) -> int:
    number = as_number(name, value)
    if not (number >= 0 and number.is_integer()):
        raise ValueError(f"{name} must be a whole number, not {number}")
    return int(number)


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


def as_positions(name: str, indices: Any, first: int, length: int) -> Any:
    """Indices that count from `first`, checked and made to count from 0. NumPy would accept negative ones."""
    indices = np.asarray(indices)
    outside = (indices < first) | (indices >= first + length) | (indices != np.floor(indices))
    if outside.any():
        last = first + length - 1
        raise ValueError(f"{name} has no entry {indices[outside][0]:g}: its indices run from {first} to {last}")
    return indices.astype(int) - first
