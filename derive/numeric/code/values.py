"""Traced values: what a part of a function computes on one trial input, together with its formula."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from derive.algebra import nodes, tex
from derive.numeric.code import notation
from derive.numeric.code.notation import ONE, ONES, ZEROS, Index, LaidOut, minus, shifted, times, transposed

Entry = Callable[..., ast.expr]  # from one index for each axis


class CannotShow(ValueError):
    """Code that cannot be written faithfully as mathematics."""


class ShapeMismatch(ValueError):
    """An operation that makes no sense on the shapes that were tried."""


_OPERATIONS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


@dataclass(frozen=True)
class Traced:
    """A number or array, with its formula in two notations.

    `whole` is the matrix notation, with a 1-D array as a column, or None if there is none. `entry` gives one entry.
    """

    data: Any
    whole: ast.expr | None
    entry: Entry

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.data))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def at(self, indices: Sequence[ast.expr]) -> ast.expr:
        """The entry at these indices under NumPy's broadcasting."""
        return self.entry(*indices[len(indices) - self.ndim :])


def scalar(data: Any, node: ast.expr) -> Traced:
    return Traced(data, node, lambda: node)


def constant(number: Any) -> Traced:
    if isinstance(number, Traced):
        return number
    if not isinstance(number, int | float | np.number) or not np.isfinite(number):
        raise CannotShow(f"it computes with a {type(number).__name__} that is not one of its arguments")
    return scalar(number, notation.number(number.item() if isinstance(number, np.number) else number))


def from_whole(data: Any, node: ast.expr) -> Traced:
    """A value whose entries are written as subscripts on the whole."""

    def entry(*indices: ast.expr) -> ast.expr:
        kept = [index for index, size in zip(indices, np.shape(data), strict=True) if size != 1]
        return LaidOut(tex.subscripted, node, *kept) if kept else node

    return Traced(data, node, entry)


def from_entries(data: Any, entry: Entry, whole: ast.expr | None = None) -> Traced:
    return Traced(data, whole, entry) if np.ndim(data) else scalar(data, whole or entry())


def whole_of(value: Traced) -> ast.expr:
    if value.whole is None:
        raise CannotShow("it takes an inverse, determinant or the like of a matrix that has no matrix notation")
    return value.whole


class Sizes:
    """Gives a trial length its name. The trial sizes differ enough that a length such as n - 1 is recognised too."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self._names = names

    def of(self, length: int) -> Traced:
        for size, name in self._names.items():
            if abs(length - size) <= 2:
                return scalar(length, shifted(ast.Name(name), length - size))
        return constant(length)

    def over(self, command: str, length: int, body: Callable[[ast.expr], ast.expr]) -> ast.expr:
        """A sum, product or extreme over one axis."""
        index, last = Index(), self.of(length).entry()
        if length == 1:
            return body(ONE)
        if command in ("max", "min"):
            return LaidOut(partial(tex.extreme, f"\\{command}"), index, body(index), binds=index)
        return notation.repeated(f"\\{command}", index, ONE, last, body(index))


def entrywise(data: Any, make: Callable[..., ast.expr], *operands: Traced) -> Traced:
    """A function of each entry. It has matrix notation only for a vector, since exp(A) means something else."""
    plain = np.ndim(data) == 1 and len(operands) == 1 and operands[0].whole is not None
    whole = make(operands[0].whole) if plain else None
    return from_entries(data, lambda *indices: make(*[operand.at(indices) for operand in operands]), whole)


def arithmetic(op: ast.operator, left: Traced, right: Traced) -> Traced:
    if type(op) not in _OPERATIONS:
        raise CannotShow(f"it uses the operator {type(op).__name__}")
    data = _OPERATIONS[type(op)](left.data, right.data)
    if is_zero(left) and isinstance(op, ast.Add) and right.shape == np.shape(data):
        return right
    if is_zero(left) and isinstance(op, ast.Sub) and right.shape == np.shape(data):
        return negated(right)
    whole = _whole_arithmetic(op, left, right, np.shape(data)) if np.ndim(data) else None
    return from_entries(data, lambda *indices: ast.BinOp(left.at(indices), op, right.at(indices)), whole)


def is_zero(value: Traced) -> bool:
    return value.whole is ZEROS or isinstance(value.whole, ast.Constant) and value.whole.value == 0


def negated(value: Traced) -> Traced:
    whole = value.whole and minus(value.whole)
    return from_entries(-value.data, lambda *indices: minus(value.entry(*indices)), whole)


def _whole_arithmetic(op: ast.operator, left: Traced, right: Traced, shape: tuple[int, ...]) -> ast.expr | None:
    if left.whole is None or right.whole is None or isinstance(op, ast.Pow) or len(shape) > 2:
        return None
    if isinstance(op, ast.Div):
        return None if right.ndim else times(ast.BinOp(ONE, op, right.whole), left.whole)
    if isinstance(op, ast.Mult) and 0 in (left.ndim, right.ndim):
        return times(right.whole, left.whole) if left.ndim else times(left.whole, right.whole)
    if isinstance(op, ast.Mult):
        return _scaled_rows_or_columns(left, right, shape) or _scaled_rows_or_columns(right, left, shape)
    return ast.BinOp(_broadcast(left, shape), op, _broadcast(right, shape))


def _scaled_rows_or_columns(matrix: Traced, weights: Traced, shape: tuple[int, ...]) -> ast.expr | None:
    if matrix.shape != shape:
        return None
    if weights.shape == shape:
        return LaidOut(tex.hadamard, whole_of(matrix), whole_of(weights))
    column = transposed(whole_of(weights)) if weights.shape[0] == 1 else whole_of(weights)
    diagonal = notation.function(nodes.Diag, column)
    return times(diagonal, whole_of(matrix)) if weights.shape[1:] == (1,) else times(whole_of(matrix), diagonal)


def _broadcast(value: Traced, shape: tuple[int, ...]) -> ast.expr:
    """Broadcasting, written out with columns of ones."""
    node = whole_of(value)
    if value.shape == shape:
        return node
    if np.size(value.data) == 1:
        ones = [part for part, size in zip((ONES, transposed(ONES)), shape, strict=False) if size != 1] or [ONE]
        block = times(*ones) if len(ones) == 2 else ones[0]
        return block if isinstance(node, ast.Constant) and node.value == 1 else times(node, block)
    if value.shape[1:] == (1,):
        return times(node, transposed(ONES))
    return times(ONES, transposed(node) if value.ndim == 1 else node)


def product(sizes: Sizes, left: Traced, right: Traced) -> Traced:
    """What `@` computes."""
    if not (0 < left.ndim <= 2 and 0 < right.ndim <= 2):
        raise ShapeMismatch("a matrix product needs vectors or matrices")
    data = left.data @ right.data
    if left.whole is not None and right.whole is not None:
        if left.ndim == 2:
            return from_whole(data, times(left.whole, right.whole))
        row = times(transposed(left.whole), right.whole)
        return from_whole(data, row if right.ndim == 1 else transposed(row))

    def entry(*indices: ast.expr) -> ast.expr:
        rows, columns = indices[: left.ndim - 1], indices[left.ndim - 1 :]
        return sizes.over("sum", left.shape[-1], lambda k: times(left.entry(*rows, k), right.entry(k, *columns)))

    return from_entries(data, entry)


def transpose(value: Traced) -> Traced:
    if value.ndim == 0:
        raise ShapeMismatch("a number has no transpose")
    whole = transposed(value.whole) if value.whole is not None and value.ndim == 2 else value.whole
    return Traced(value.data.T, whole, lambda *indices: value.entry(*indices[::-1]))


def reshaped(value: Traced, data: Any) -> Traced:
    """The same entries, with axes of length 1 added or dropped."""
    if [size for size in value.shape if size != 1] != [size for size in np.shape(data) if size != 1]:
        raise CannotShow("it reshapes a matrix")

    def entry(*indices: ast.expr) -> ast.expr:
        running = iter(index for index, size in zip(indices, np.shape(data), strict=True) if size != 1)
        return value.entry(*[ONE if size == 1 else next(running) for size in value.shape])

    turned = len({len(shape) == 2 and shape[0] == 1 < shape[1] for shape in (value.shape, np.shape(data))}) == 2
    whole = value.whole if value.whole is None or not turned else transposed(value.whole)
    return from_entries(data, entry, whole if np.ndim(data) <= 2 else None)


def subscript(sizes: Sizes, value: Traced, keys: Sequence[Any]) -> Traced:
    """Indexing by None, numbers and slices of step 1. Python counts from 0, and mathematics from 1."""
    data = value.data[tuple(plain(key) for key in keys)]
    used = [key for key in keys if key is not None]
    if all(key == slice(None) for key in used):
        return reshaped(value, data)
    if None in keys or any(isinstance(key, slice) and key.step is not None or np.ndim(plain(key)) for key in used):
        raise CannotShow("it indexes by a mask, a list or a stride")

    def entry(*indices: ast.expr) -> ast.expr:
        running, places = iter(indices), []
        for key, length in zip([*used, *[slice(None)] * (value.ndim - len(used))], value.shape, strict=True):
            if isinstance(key, slice):
                places.append(shifted(next(running), plain(key).indices(length)[0]))
            else:
                places.append(sizes.of(length + key.data + 1).entry() if key.data < 0 else shifted(key.entry(), 1))
        return value.entry(*places)

    return from_entries(data, entry)


def plain(thing: Any) -> Any:
    """The value without its formula, as the function itself would hold it."""
    if isinstance(thing, slice):
        return slice(*map(plain, (thing.start, thing.stop, thing.step)))
    if isinstance(thing, tuple | list):
        return tuple(map(plain, thing))
    return thing.data if isinstance(thing, Traced) else thing
