"""How shapes fit together: side by side, in a product, and in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from derive.reading.choices import Choices
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError, describe, total
from derive.reading.tree import ONE, ZERO, Node, make, product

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
        """Type values that must all have one shape."""
        parts = [self(node) for node in nodes]
        shapes = [shape for node, shape in parts if not _is_zero(node)]
        shape = shapes[0] if shapes else NUMBER
        vector = next((own for _, own in parts if own != NUMBER and UNIT in own), None)
        is_one_minus = nodes[0] == ONE and len(nodes) == 2 and vector is not None and vector[0].root.size is not None
        if broadcast and vector and NUMBER in shapes and self.choose(is_one_minus, BROADCAST):
            shape = vector
            parts = [self._spread(part[0], vector) if part[1] == NUMBER else part for part in parts]
        return [self.fit(part, shape, what)[0] for part in parts], shape

    def _spread(self, number: Node, shape: Dims) -> Typed:
        return make("mul", number, self.filled("ones", shape)[0]), shape

    def blocks(self, rows: Sequence[Sequence[Typed]]) -> Typed:
        stacked = len(rows) > 1 and all(len(row) == 1 for row in rows)
        tall = stacked and any(shape[0] is not UNIT for row in rows for _, shape in row)
        heights = [self._height(row, tall) for row in rows]
        regular = len({len(row) for row in rows}) == 1
        widths = [_width(column) for column in zip(*rows, strict=True)] if regular else []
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

    def stacked(self, parts: Sequence[Typed]) -> Typed:
        return self.blocks([[part] for part in parts])

    def _height(self, row: Sequence[Typed], tall: bool) -> Dim:
        for node, shape in row:
            if not _is_zero(node):
                return shape[0]
        return Dim() if tall and self.choose(True, "", "the 0 in a block is one number") else UNIT


def _width(column: Sequence[Typed]) -> Dim:
    return next((shape[1] for node, shape in column if not _is_zero(node)), UNIT)


def _is_zero(node: Node) -> bool:
    return node == ZERO or (node.op in ("neg", "mul") and not node.free and any(map(_is_zero, node.args)))


def turned(typed: Typed) -> Typed:
    node, shape = typed
    return typed if shape == NUMBER else (make("transpose", node), (shape[1], shape[0]))


def chained(parts: Sequence[Typed]) -> Typed:
    """A product in written order. A row times a column is a scalar, wherever it stands."""
    scalars: list[Node] = []
    runs: list[tuple[list[Node], Dims]] = []
    for node, shape in parts:
        if shape == NUMBER:
            scalars.append(node)
            continue
        if not runs or (shape[0] is UNIT and runs[-1][1][1] is not UNIT):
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
