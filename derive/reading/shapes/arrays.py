"""The shape rules of arithmetic: sums, products, powers, blocks and functions of matrices."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

from derive.reading.blocks import ReadError
from derive.reading.choices import Choices
from derive.reading.functions import FUNCTIONS
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError, describe, total
from derive.reading.tree import INFINITY, ONE, TWO, ZERO, Node, function, literal, make, num, product

Typed = tuple[Node, Dims]

# Choices that another reading may flip.
BROADCAST = "a scalar added to a vector is added to each entry"
ROW_GRADIENTS = "gradients are rows (numerator layout)"
ROW_DERIVATIVES = "a derivative is a row, and a gradient a column"
TURNED_JACOBIANS = "a Jacobian has one column for each output (denominator layout)"
TURNED_MATRICES = "a derivative in a matrix is transposed (numerator layout)"
BASE_2, BASE_10 = "log is to base 2", "log is to base 10"


class Arrays(Choices, ABC):
    def __init__(self, flipped: frozenset[str]) -> None:
        super().__init__(flipped)
        self.placed: list[Dim] = []  # sizes that stand in the tree, to be filled in at the end
        self.fillers: dict[str, list[Dim]] = {}  # the heights of each identity, and of each vector of ones

    @abstractmethod
    def __call__(self, node: Node) -> Typed: ...

    @abstractmethod
    def dim(self, size: Node) -> Dim: ...

    @abstractmethod
    def condition(self, node: Node) -> Node: ...

    def operation(self, node: Node) -> Typed:
        if node.op not in _RULES:
            raise ReadError(f"{node.span.text if node.span else node.op} is not understood here")
        return _RULES[node.op](self, node)

    def size(self, dim: Dim) -> Node:
        if dim is UNIT:
            return ONE
        self.placed.append(dim)
        return Node("size", name=str(len(self.placed) - 1))

    def filled(self, op: str, shape: Dims) -> Typed:
        self.fillers.setdefault(op, []).append(shape[0])
        return make(op, self.size(shape[0]), self.size(shape[1])), shape

    def scalar(self, typed: Typed) -> Node:
        if typed[1] != NUMBER:
            raise ShapeError(f"a scalar is needed here, but this is {describe(typed[1])}", typed[0].span)
        return typed[0]

    def number(self, node: Node) -> Node:
        return self.scalar(self(node))

    def square(self, shape: Dims, what: str) -> None:
        if not shape[0].join(shape[1]):
            raise ShapeError(f"{what} needs a square matrix, but this is {describe(shape)}")

    def fit(self, typed: Typed, shape: Dims, what: str) -> Typed:
        """Give a value the shape that its place needs. A written 0 has any shape."""
        node, own = typed
        if own == NUMBER != shape and _is_zero(node):
            return self.filled("zeros", shape)
        if own[0].join(shape[0]) and own[1].join(shape[1]):
            return node, shape
        sizes = [dim.root.size for dim in (*own, *shape) if dim is not UNIT]
        mixed = len({size is not None and size.op == "num" for size in sizes}) > 1
        raise ShapeError(f"{what}: {describe(shape)} against {describe(own)}", node.span, certain=not mixed)

    def alike(self, nodes: Sequence[Node], what: str, broadcast: bool = False) -> tuple[list[Node], Dims]:
        parts = [self(node) for node in nodes]
        shape = next((shape for node, shape in parts if not _is_zero(node)), NUMBER)
        column = next((shape for _, shape in parts if shape != NUMBER and UNIT in shape), None)
        if (
            broadcast
            and column
            and any(shape == NUMBER and not _is_zero(node) for node, shape in parts)
            and self.choose(False, BROADCAST)
        ):
            shape = column
            parts = [
                (make("mul", node, self.filled("ones", column)[0]), column) if own == NUMBER else (node, own)
                for node, own in parts
            ]
        return [self.fit(part, shape, what)[0] for part in parts], shape

    def added(self, node: Node) -> Typed:
        terms, shape = self.alike(node.args, "the terms have different shapes", broadcast=True)
        return node.with_args(*terms), shape

    def related(self, node: Node) -> Typed:
        sides, _ = self.alike(node.args, "the two sides have different shapes", broadcast=node.name not in ("=", "!="))
        return node.with_args(*sides), NUMBER

    def chained(self, parts: Sequence[Typed]) -> Typed:
        """A product in written order. A row times a column is a scalar, wherever it stands."""
        scalars: list[Node] = []
        runs: list[tuple[list[Node], Dims]] = []
        for node, shape in parts:
            if shape == NUMBER:
                scalars.append(node)
                continue
            if not runs or shape[0] is UNIT and runs[-1][1][1] is not UNIT:
                runs.append(([node], shape))
                continue
            factors, left = runs.pop()
            if not left[1].join(shape[0]):
                raise ShapeError(f"cannot multiply {describe(left)} by {describe(shape)}")
            if (left[0], shape[1]) == NUMBER:
                scalars.append(make("matmul", *factors, node))
            else:
                runs.append(([*factors, node], (left[0], shape[1])))
        if len(runs) > 1:
            raise ShapeError(f"cannot multiply {describe(runs[0][1])} by {describe(runs[1][1])}")
        arrays = [make("matmul", *factors) if factors[1:] else factors[0] for factors, _ in runs]
        return product([*scalars, *arrays]), runs[0][1] if runs else NUMBER

    def dotted(self, node: Node) -> Typed:
        """A dot between two columns is their inner product; anywhere else it is a plain product."""
        result = self(node.args[0])
        for arg in node.args[1:]:
            right = self(arg)
            columns = all(shape[0] is not UNIT and shape[1] is UNIT for _, shape in (result, right))
            result = self.chained([_turned(result) if columns else result, right])
        return result

    def inner(self, node: Node) -> Typed:
        (left, right), shape = self.alike(node.args, "an inner product of different shapes")
        inner = self.chained([_turned((left, shape)), (right, shape)])
        return inner if inner[1] == NUMBER else (function("tr", inner[0]), NUMBER)

    def divided(self, node: Node) -> Typed:
        top, shape = self(node.args[0])
        bottom, below = self(node.args[1])
        if below != NUMBER and below[1] is UNIT and shape == NUMBER and not top.free:
            return make("mul", top, make("pow", bottom, num(-1), name="entrywise")), below
        if below != NUMBER:
            raise ShapeError(
                f"cannot divide by {describe(below)}", node.args[1].span, certain=top != ONE and shape != below
            )
        return node.with_args(top, bottom), shape

    def raised(self, node: Node) -> Typed:
        (base, shape), exponent = self(node.args[0]), self.number(node.args[1])
        if node.name == "entrywise":
            return node.with_args(base, exponent), shape
        if shape != NUMBER and UNIT in shape:
            raise ShapeError("a power of a vector is not defined", certain=False)
        inverse = literal(exponent) == -1 and shape != NUMBER
        self.square(shape, "an inverse" if inverse else "a power")
        return make("inverse", base) if inverse else node.with_args(base, exponent), shape

    def transposed(self, node: Node) -> Typed:
        inner = self(node.args[0])
        return inner if node.args[0].op == "tuple" and inner[1][1] is UNIT else _turned(inner)

    def listed(self, node: Node) -> Typed:
        """Numbers in a list make a column; columns in a list stand side by side, unless a number is among them."""
        parts = [self(arg) for arg in node.args]
        runs = [arg.op == "stack" for arg in node.args]
        if len(parts) == 1 and runs[0]:
            (stack, shape), body = (
                parts[0],
                self(node.args[0].with_args(make("transpose", node.args[0].args[0]), *node.args[0].args[1:])),
            )
            return (
                (stack, shape)
                if body[1][1] is UNIT and shape[1] is UNIT and body[0] == stack or body[1][1] is UNIT
                else _turned(body)
            )
        if all(shape[1] is UNIT for _, shape in parts) and any(
            shape == NUMBER or run for (_, shape), run in zip(parts, runs, strict=True)
        ):
            return self.blocks([[part] for part in parts])
        if all(shape[0] is UNIT for _, shape in parts):
            return _turned(self.blocks([[part] for part in parts]))
        return self.blocks([parts])

    def blocks(self, rows: Sequence[Sequence[Typed]]) -> Typed:
        regular = len({len(row) for row in rows}) == 1
        tall = (
            len(rows) > 1
            and any(shape[0] is not UNIT for row in rows for _, shape in row)
            and all(len(row) == 1 for row in rows)
        )
        heights = [
            next((shape[0] for node, shape in row if not _is_zero(node)), None)
            or (Dim() if tall and self.choose(True, "", "the 0 in a block is one number") else UNIT)
            for row in rows
        ]
        widths = (
            [_first(row[at][1][1] for row in rows if not _is_zero(row[at][0])) for at in range(len(rows[0]))]
            if regular
            else []
        )
        typed, across = [], []
        for row, height in zip(rows, heights, strict=True):
            cells = [
                self.fit(cell, (height, widths[at] if regular else cell[1][1]), "the blocks do not fit")
                for at, cell in enumerate(row)
            ]
            typed.append(make("row", *(node for node, _ in cells)))
            across.append(total([shape[1] for _, shape in cells]))
        if not regular and not all(across[0].join(width) for width in across):
            raise ShapeError("the rows have different lengths", certain=False)
        if len(rows) == 1 == len(rows[0]):
            return rows[0][0]
        return make("matrix", *typed), (total(heights), across[0])

    def entrywise(self, node: Node) -> Typed:
        parts = [self(arg) for arg in node.args]
        arrays = [part for part in parts if part[1] != NUMBER]
        if len(arrays) < 2:
            return self.chained(parts)
        whole = make(
            "hadamard",
            *(self.fit(part, arrays[0][1], "an entry-wise product of different shapes")[0] for part in arrays),
        )
        return self.chained([*(part for part in parts if part[1] == NUMBER), (whole, arrays[0][1])])

    def kronecker(self, node: Node) -> Typed:
        parts = [self(arg) for arg in node.args]

        def times(dims: list[Dim]) -> Dim:
            return UNIT if all(dim is UNIT for dim in dims) else Dim(make("mul", *map(self.size, dims)))

        return node.with_args(*(part for part, _ in parts)), (
            times([s[0] for _, s in parts]),
            times([s[1] for _, s in parts]),
        )

    def cases(self, node: Node) -> Typed:
        values, shape = self.alike(node.args[::2], "the cases have different shapes")
        return node.with_args(
            *(
                part
                for value, test in zip(values, node.args[1::2], strict=True)
                for part in (value, self.condition(test))
            )
        ), shape

    def applied(self, node: Node) -> Typed:
        name, parts = node.name, [self(arg) for arg in node.args]
        (first, shape), rest = parts[0], [part for part, _ in parts[1:]]
        if name in _MATRIX_FUNCTIONS and (name not in FUNCTIONS or shape != NUMBER):
            return _MATRIX_FUNCTIONS[name](self, parts)
        if name in ("max", "min", "argmax", "argmin"):
            array = next((shape for _, shape in parts if shape != NUMBER), NUMBER)
            listed = len(parts) == 1 or any(arg.op == "stack" for arg in node.args)
            if name.startswith("arg") and not listed:
                raise ReadError("an arg max over listed values is not understood")
            return function(name, self.blocks([[part] for part in parts])[0]) if listed else function(
                name, first, *rest
            ), NUMBER if listed else array
        if rest:
            return function(name, *map(self.scalar, parts)), NUMBER
        if UNIT not in shape and name in ("sqrt", "exp", "log"):
            raise ShapeError(f"{name} of a matrix is not understood", certain=False)
        result = function("log" if name == "ln" else name, first)
        if name == "log" and (base := 2 if self.choose(False, BASE_2) else 10 if self.choose(False, BASE_10) else 0):
            result = make("div", result, function("log", num(base)))
        return result, shape

    def laid_out(self, node: Node, shape: Dims, across: Dims, style: str) -> Typed:
        """A derivative of something of `shape` in a variable of shape `across`."""
        as_row = style == "row"
        if across == NUMBER:
            return node, shape
        if shape == NUMBER:
            turned = (
                self.choose(False, ROW_GRADIENTS if UNIT in across else TURNED_MATRICES)
                and not node.args[0].has("diff")
                or as_row
            )
            turned = turned or style != "nabla" and UNIT in across and self.choose(False, ROW_DERIVATIVES)
            return _turned((node, across)) if turned else (node, across)
        if UNIT not in shape or UNIT not in across:
            raise ReadError("a derivative of a matrix in a vector or matrix is not understood")
        if shape[0] is UNIT:
            return _turned(
                (
                    node.with_args(make("transpose", node.args[0]), node.args[1]),
                    (shape[1], across[0] if across[1] is UNIT else across[1]),
                )
            )
        jacobian = node, (shape[0], across[0] if across[1] is UNIT else across[1])
        return _turned(jacobian) if not as_row and self.choose(False, TURNED_JACOBIANS) else jacobian


def _is_zero(node: Node) -> bool:
    return node == ZERO or node.op in ("neg", "mul") and any(map(_is_zero, node.args)) and not node.free


def _first(dims: Iterator[Dim]) -> Dim:
    return next(dims, UNIT)


def _turned(typed: Typed) -> Typed:
    node, shape = typed
    return typed if shape == NUMBER else (make("transpose", node), (shape[1], shape[0]))


def _square_to_number(name: str, what: str) -> Callable[[Arrays, list[Typed]], Typed]:
    def rule(arrays: Arrays, parts: list[Typed]) -> Typed:
        arrays.square(parts[0][1], what)
        return parts[0] if parts[0][1] == NUMBER else (function(name, parts[0][0]), NUMBER)

    return rule


def _bars(arrays: Arrays, parts: list[Typed]) -> Typed:
    """|A| is a determinant, and |x| a length."""
    return _MATRIX_FUNCTIONS["norm" if UNIT in parts[0][1] else "det"](arrays, parts)


def _norm(arrays: Arrays, parts: list[Typed]) -> Typed:
    (inner, shape), order = parts[0], parts[1:]
    if order and order[0][1] != NUMBER:
        return function("sqrt", arrays.scalar(arrays.chained([_turned(parts[0]), order[0], parts[0]]))), NUMBER
    if shape == NUMBER:
        return function("abs", inner), NUMBER
    if UNIT not in shape and order and order[0][0] not in (ONE, TWO, INFINITY):
        raise ReadError("this matrix norm is not understood")
    usual = (
        not order
        or order[0][0] == TWO
        and (UNIT in shape or arrays.choose(False, "the 2-norm of a matrix is the Frobenius norm"))
    )
    return function("norm", inner) if usual else function("norm", inner, order[0][0]), NUMBER


def _diagonal(arrays: Arrays, parts: list[Typed]) -> Typed:
    inner, shape = arrays.blocks([[part] for part in parts])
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


def _negated(arrays: Arrays, node: Node) -> Typed:
    inner, shape = arrays(node.args[0])
    return node.with_args(inner), shape


def _identity(arrays: Arrays, node: Node) -> Typed:
    size = arrays.dim(node.args[0])
    return (ONE, NUMBER) if size is UNIT else arrays.filled("eye", (size, size))


_RULES: dict[str, Callable[[Arrays, Node], Typed]] = {
    "num": lambda arrays, node: (node, NUMBER),
    "const": lambda arrays, node: (node, NUMBER),
    "add": Arrays.added,
    "neg": _negated,
    "mul": lambda arrays, node: arrays.chained([arrays(arg) for arg in node.args]),
    "dot": Arrays.dotted,
    "inner": Arrays.inner,
    "div": Arrays.divided,
    "pow": Arrays.raised,
    "transpose": Arrays.transposed,
    "hadamard": Arrays.entrywise,
    "kron": Arrays.kronecker,
    "fn": Arrays.applied,
    "eye": _identity,
    "ones": lambda arrays, node: arrays.filled("ones", (arrays.dim(node.args[0]), arrays.dim(node.args[1]))),
    "tuple": Arrays.listed,
    "matrix": lambda arrays, node: arrays.blocks([[arrays(cell) for cell in row.args] for row in node.args]),
    "cases": Arrays.cases,
    "indicator": lambda arrays, node: (node.map(arrays.condition), NUMBER),
    "rel": Arrays.related,
    **dict.fromkeys(("and", "or", "not", "true"), lambda arrays, node: (arrays.condition(node), NUMBER)),
}
