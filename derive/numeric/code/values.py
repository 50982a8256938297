"""A value in a user's function: the numbers on one trial input, and the mathematics that they come from."""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Entry = Callable[..., ast.expr]  # from one index for each axis


class CannotShow(ValueError):
    """Code that cannot be written faithfully as mathematics."""


class Misfit(ValueError):
    """An operation that makes no sense on the shapes that were tried."""


class Template(ast.expr):
    """Notation that Python's syntax lacks.

    Each operand fills a blank in the template: `#` as it is, `@` as the base of a script, `$` as the term of a sum.
    """

    _fields = ()

    def __init__(self, template: str, *operands: ast.expr, kind: str = "closed", binds: "Index | None" = None) -> None:
        super().__init__()
        self.template, self.operands, self.binds = template, operands, binds
        self.kind = kind  # "open" runs on to its right, as a sum does; "scripted" takes no further script


class Index(ast.expr):
    """It gets its letter when it is printed, by how deep it stands."""

    _fields = ()


SQUARED = "^{2}"  # ends the symbol of an argument such as sigma2
ONES = Template(r"\mathbf{1}")
_OPERATIONS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}


@dataclass(frozen=True)
class Value:
    """`whole` is the matrix notation, with a 1-D array as a column, if there is one."""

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
        """The entry that broadcasting takes."""
        return self.entry(*indices[len(indices) - self.ndim :])


def scalar(data: Any, node: ast.expr) -> Value:
    return Value(data, node, lambda: node)


def constant(number: Any) -> Value:
    if isinstance(number, Value):
        return number
    if not isinstance(number, int | float | np.number) or not np.isfinite(number):
        raise CannotShow(f"it computes with a {type(number).__name__} that is not one of its arguments")
    digits, _, power = repr(abs(float(number))).partition("e")
    node: ast.expr = Template(digits.removesuffix(".0"))
    if power:
        scale = ast.BinOp(Template("10"), ast.Pow(), Template(str(int(power))))
        node = scale if digits == "1" else times(node, scale)
    return scalar(number, ast.UnaryOp(ast.USub(), node) if number < 0 else node)


def from_whole(data: Any, node: ast.expr) -> Value:
    """A value whose entries are written as subscripts on the whole."""

    def entry(*indices: ast.expr) -> ast.expr:
        kept = [index for index, size in zip(indices, np.shape(data), strict=True) if size != 1]
        return Template("@_{" + ",".join("#" * len(kept)) + "}", node, *kept, kind="subscripted") if kept else node

    return Value(data, node, entry)


def from_entries(data: Any, entry: Entry, whole: ast.expr | None = None) -> Value:
    return Value(data, whole, entry) if np.ndim(data) else scalar(data, whole or entry())


def times(left: ast.expr, right: ast.expr) -> ast.expr:
    return ast.BinOp(left, ast.Mult(), right)


def transposed(node: ast.expr) -> ast.expr:
    if isinstance(node, Template) and node.template == r"@^{\top}":
        return node.operands[0]
    return Template(r"@^{\top}", node, kind="scripted")


def whole_of(value: Value) -> ast.expr:
    if value.whole is None:
        raise CannotShow("it takes an inverse, determinant or the like of a matrix that has no matrix notation")
    return value.whole


class Sizes:
    """Names for lengths. The trial sizes lie far enough apart that a length near one, such as n - 1, is known too."""

    def __init__(self, names: Mapping[int, str]) -> None:
        self._names = names

    def of(self, length: int) -> Value:
        for size, name in self._names.items():
            if abs(length - size) <= 2:
                gap = ast.BinOp(
                    ast.Name(name), ast.Add() if length > size else ast.Sub(), Template(str(abs(length - size)))
                )
                return scalar(length, ast.Name(name) if length == size else gap)
        return constant(length)

    def over(self, command: str, length: int, body: Callable[[ast.expr], ast.expr]) -> ast.expr:
        """A sum, product or extreme over one axis."""
        index, last = Index(), self.of(length).entry()
        if length == 1:
            return body(Template("1"))
        if command in ("max", "min"):
            return Template(rf"\{command}_{{#}} $", index, body(index), kind="open", binds=index)
        return Template(rf"\{command}_{{#=1}}^{{#}} $", index, last, body(index), kind="open", binds=index)


def entrywise(data: Any, make: Callable[..., ast.expr], *operands: Value) -> Value:
    """A function of each entry. Of a vector it is written as that of the whole; of a matrix that would mislead."""
    plain = np.ndim(data) == 1 and len(operands) == 1 and operands[0].whole is not None
    whole = make(operands[0].whole) if plain else None
    return from_entries(data, lambda *indices: make(*[operand.at(indices) for operand in operands]), whole)


def arithmetic(op: ast.operator, left: Value, right: Value) -> Value:
    if type(op) not in _OPERATIONS:
        raise CannotShow(f"it uses the operator {type(op).__name__}")
    data = _OPERATIONS[type(op)](left.data, right.data)
    if is_zero(left) and isinstance(op, ast.Add) and right.shape == np.shape(data):
        return right
    if is_zero(left) and isinstance(op, ast.Sub) and right.shape == np.shape(data):
        return negated(right)
    whole = _whole_arithmetic(op, left, right, np.shape(data)) if np.ndim(data) else None
    return from_entries(data, lambda *indices: ast.BinOp(left.at(indices), op, right.at(indices)), whole)


def is_zero(value: Value) -> bool:
    return isinstance(value.whole, Template) and value.whole.template in ("0", r"\mathbf{0}")


def negated(value: Value) -> Value:
    whole = value.whole and ast.UnaryOp(ast.USub(), value.whole)
    return from_entries(-value.data, lambda *indices: ast.UnaryOp(ast.USub(), value.entry(*indices)), whole)


def _whole_arithmetic(op: ast.operator, left: Value, right: Value, shape: tuple[int, ...]) -> ast.expr | None:
    if left.whole is None or right.whole is None or isinstance(op, ast.Pow) or len(shape) > 2:
        return None
    if isinstance(op, ast.Div):
        return None if right.ndim else times(ast.BinOp(Template("1"), op, right.whole), left.whole)
    if isinstance(op, ast.Mult) and 0 in (left.ndim, right.ndim):
        return times(right.whole, left.whole) if left.ndim else times(left.whole, right.whole)
    if isinstance(op, ast.Mult):
        return _scaled_rows_or_columns(left, right, shape) or _scaled_rows_or_columns(right, left, shape)
    return ast.BinOp(_spread(left, shape), op, _spread(right, shape))


def _scaled_rows_or_columns(matrix: Value, weights: Value, shape: tuple[int, ...]) -> ast.expr | None:
    if matrix.shape != shape:
        return None
    if weights.shape == shape:
        return Template(r"@ \odot @", whole_of(matrix), whole_of(weights), kind="loose")
    column = transposed(whole_of(weights)) if weights.shape[0] == 1 else whole_of(weights)
    diagonal = Template(r"\operatorname{diag}(#)", column)
    return times(diagonal, whole_of(matrix)) if weights.shape[1:] == (1,) else times(whole_of(matrix), diagonal)


def _spread(value: Value, shape: tuple[int, ...]) -> ast.expr:
    """Broadcasting, written out with columns of ones."""
    node = whole_of(value)
    if value.shape == shape:
        return node
    if np.size(value.data) == 1:
        ones = [part for part, size in zip((ONES, transposed(ONES)), shape, strict=False) if size != 1] or [
            Template("1")
        ]
        block = times(*ones) if len(ones) == 2 else ones[0]
        return block if isinstance(node, Template) and node.template == "1" else times(node, block)
    if value.shape[1:] == (1,):
        return times(node, transposed(ONES))
    return times(ONES, transposed(node) if value.ndim == 1 else node)


def product(sizes: Sizes, left: Value, right: Value) -> Value:
    """What `@` computes."""
    if not (0 < left.ndim <= 2 and 0 < right.ndim <= 2):
        raise Misfit("a matrix product needs vectors or matrices")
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


def transpose(value: Value) -> Value:
    if value.ndim == 0:
        raise Misfit("a number has no transpose")
    whole = transposed(value.whole) if value.whole is not None and value.ndim == 2 else value.whole
    return Value(value.data.T, whole, lambda *indices: value.entry(*indices[::-1]))


def reshaped(value: Value, data: Any) -> Value:
    """The same entries, with axes of length 1 added or dropped."""
    if [size for size in value.shape if size != 1] != [size for size in np.shape(data) if size != 1]:
        raise CannotShow("it reshapes a matrix")

    def entry(*indices: ast.expr) -> ast.expr:
        running = iter(index for index, size in zip(indices, np.shape(data), strict=True) if size != 1)
        return value.entry(*[Template("1") if size == 1 else next(running) for size in value.shape])

    turned = len({len(shape) == 2 and shape[0] == 1 < shape[1] for shape in (value.shape, np.shape(data))}) == 2
    whole = value.whole if value.whole is None or not turned else transposed(value.whole)
    return from_entries(data, entry, whole if np.ndim(data) <= 2 else None)


def subscript(sizes: Sizes, value: Value, keys: Sequence[Any]) -> Value:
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


def shifted(node: ast.expr, by: int) -> ast.expr:
    """An index plus a number, with the numbers gathered."""
    match node:
        case Template(template=digits) if digits.isdigit():
            return constant(int(digits) + by).entry()
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, Template(template=digits)) if digits.isdigit():
            return shifted(left, by + int(digits) * (1 if isinstance(op, ast.Add) else -1))
    return ast.BinOp(node, ast.Add() if by > 0 else ast.Sub(), Template(str(abs(by)))) if by else node


def plain(thing: Any) -> Any:
    """What the function itself would hold in its place."""
    if isinstance(thing, slice):
        return slice(*map(plain, (thing.start, thing.stop, thing.step)))
    if isinstance(thing, tuple | list):
        return tuple(map(plain, thing))
    return thing.data if isinstance(thing, Value) else thing
