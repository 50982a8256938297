"""The shape rules of the named functions."""

from collections.abc import Callable

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY
from derive.reading.functions import FUNCTIONS
from derive.reading.shapes import customs
from derive.reading.shapes.arrays import BASE_2, BASE_10, Arrays, Typed, matrix_product, transposed
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError
from derive.reading.tree import INFINITY, ONE, OPTIMA, TWO, Node, function, make, num, sym
from derive.reading.usage import ALWAYS_INDICES


def applied(arrays: Arrays, node: Node) -> Typed:
    name, parts = node.name, [arrays(arg) for arg in node.args]
    first, shape = parts[0]
    if name == "diag" and len(parts) == 1 and shape == NUMBER and len(index := first.free & ALWAYS_INDICES) == 1:
        return arrays(node.with_args(make("stack", node.args[0], sym(*index), ONE, ANY)))  # by its typical entry
    if name == "softmax" and shape == NUMBER:
        return arrays(_entry_of_softmax(node))
    if name in _MATRIX_FUNCTIONS and (name not in FUNCTIONS or shape != NUMBER):
        return _MATRIX_FUNCTIONS[name](arrays, parts)
    if name in OPTIMA:
        return _extreme(arrays, node, parts)
    if name == "binom" and parts[1][1] != NUMBER and node.args[1].op == "tuple":
        return arrays(_multinomial(*node.args))
    if len(parts) > 1:
        return function(name, *map(arrays.scalar, parts)), NUMBER
    return _of_one_argument(arrays, name, first, shape)


def _of_one_argument(arrays: Arrays, name: str, argument: Node, shape: Dims) -> Typed:
    """A function of numbers, which acts on an array entry by entry."""
    if UNIT not in shape and name == "sqrt" and arrays.allows(customs.MATRIX_ROOT):
        arrays.square(shape, "a root")
        return make("pow", argument, make("div", ONE, TWO)), shape
    if UNIT not in shape and name in ("sqrt", "exp", "log"):
        raise ShapeError(f"{name} of a matrix is not understood", certain=False)
    if name in ("log", "ln") and argument.op == "entry":
        arrays.logged.add(argument.args[0].name)
    if name == "log":
        return _logarithm(arrays, argument), shape
    return function("log" if name == "ln" else name, argument), shape


def _multinomial(total: Node, counts: Node) -> Node:
    index = sym("j'")
    below = make("prod", function("factorial", make("entry", counts, index)), index, ONE, ANY)
    return make("div", function("factorial", total), below)


def _entry_of_softmax(node: Node) -> Node:
    """Rewrite softmax(z_i) as softmax(z)_i."""
    member, index = node.args[0], sym("j'")
    if member.op != "member":
        raise ShapeError("a softmax needs a vector", certain=False)
    scores = make("stack", member.with_args(*member.args[:-1], index), index, ONE, ANY)
    return make("entry", node.with_args(scores), member.args[-1])


def _logarithm(arrays: Arrays, argument: Node) -> Node:
    for base, reading in ((2, BASE_2), (10, BASE_10)):
        if arrays.choose(False, reading):
            return make("div", function("log", argument), function("log", num(base)))
    return function("log", argument)


def _extreme(arrays: Arrays, node: Node, parts: list[Typed]) -> Typed:
    """Type a max or min: over the entries of one vector or list, or entry by entry over several arguments."""
    if len(parts) == 1 or any(arg.op == "stack" for arg in node.args):
        return function(node.name, arrays.stacked(parts)[0]), NUMBER
    if node.name.startswith("arg"):
        raise ReadError("an arg max over listed values is not understood")
    shape = next((shape for _, shape in parts if shape != NUMBER), NUMBER)
    return function(node.name, *(part for part, _ in parts)), shape


def _square_to_number(name: str, what: str) -> Callable[[Arrays, list[Typed]], Typed]:
    def rule(arrays: Arrays, parts: list[Typed]) -> Typed:
        arrays.square(parts[0][1], what)
        return parts[0] if parts[0][1] == NUMBER else (function(name, parts[0][0]), NUMBER)

    return rule


def _bars(arrays: Arrays, parts: list[Typed]) -> Typed:
    """Type |A| as a determinant, and |x| as a length."""
    return _MATRIX_FUNCTIONS["norm" if UNIT in parts[0][1] else "det"](arrays, parts)


def _norm(arrays: Arrays, parts: list[Typed]) -> Typed:
    (inner, shape), order = parts[0], parts[1:]
    if order and order[0][1] != NUMBER:
        return function("sqrt", arrays.scalar(matrix_product([transposed(parts[0]), order[0], parts[0]]))), NUMBER
    if shape == NUMBER:
        return function("abs", inner), NUMBER
    if UNIT not in shape and order and order[0][0] not in (ONE, TWO, INFINITY):
        raise ReadError("this matrix norm is not understood")
    if not order:
        return function("norm", inner), NUMBER
    if order[0][0] == TWO and (UNIT in shape or arrays.choose(False, "the 2-norm of a matrix is the Frobenius norm")):
        return function("norm", inner), NUMBER
    return function("norm", inner, order[0][0]), NUMBER


def _diagonal(arrays: Arrays, parts: list[Typed]) -> Typed:
    inner, shape = arrays.stacked(parts)
    if UNIT not in shape:
        arrays.square(shape, "diag")
        return function("diag", inner), (shape[0], UNIT)
    if shape == NUMBER:
        raise ShapeError("diag needs a vector or a matrix", certain=False)
    size = shape[0] if shape[1] is UNIT else shape[1]
    return function("diag", inner), (size, size)


def _flattened(arrays: Arrays, parts: list[Typed]) -> Typed:
    return function("vec", parts[0][0]), (Dim(make("mul", *map(arrays.size, parts[0][1]))), UNIT)


_MATRIX_FUNCTIONS: dict[str, Callable[[Arrays, list[Typed]], Typed]] = {
    "tr": _square_to_number("tr", "a trace"),
    "det": _square_to_number("det", "a determinant"),
    "abs": _bars,
    "norm": _norm,
    "diag": _diagonal,
    "vec": _flattened,
    "rank": lambda arrays, parts: (function("rank", parts[0][0]), NUMBER),
    "softmax": lambda arrays, parts: (function("softmax", parts[0][0]), parts[0][1]),
}
