"""How shapes fit together: side by side, in a product, and in blocks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from derive.reading.choices import Choices
from derive.reading.facts import Trait
from derive.reading.shapes import customs
from derive.reading.shapes.customs import Custom
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError, describe, is_column, total
from derive.reading.tree import ONE, ZERO, Node, Op, make, product

Typed = tuple[Node, Dims]

# Choices that another reading may flip.
BROADCAST = customs.EACH_ENTRY.reading
ROW_GRADIENTS = "gradients are rows (numerator layout)"
ROW_DERIVATIVES = "a derivative is a row, and a gradient a column"
TURNED_JACOBIANS = "a Jacobian has one column for each output (denominator layout)"
TURNED_MATRICES = "a derivative in a matrix is transposed (numerator layout)"
BASE_2, BASE_10 = "log is to base 2", "log is to base 10"

AS_NUMBERS = "vectors and matrices are handled as if they were numbers"


class Arrays(Choices, ABC):
    """Operations on typed values, shared by the shape rules. Calling it types a node."""

    def __init__(self, flipped: frozenset[str], allowed: frozenset[Custom]) -> None:
        super().__init__(flipped)
        self.customs = allowed
        self.logged: set[str] = set()  # arrays of whose entries logarithms are taken
        self.structure: dict[str, frozenset[Trait]] = {}  # traits that the notation implies
        self.taken: dict[str, None] = {}  # the readings of the customs that were followed
        self.missed: set[Custom] = set()  # those that were asked for, and are not allowed
        self.placed: list[Dim] = []  # sizes that stand in the tree, to be filled in at the end
        self.fillers: dict[Op, list[Dim]] = {}  # the heights of each identity, and of each vector of ones

    @abstractmethod
    def __call__(self, node: Node) -> Typed: ...

    @abstractmethod
    def dim(self, size: Node) -> Dim: ...

    @abstractmethod
    def condition(self, node: Node) -> Node: ...

    @abstractmethod
    def expect(self, node: Node, shape: Dims) -> None:
        """Have a name whose kind is still to be guessed try this shape first."""

    def alike(self, nodes: Sequence[Node]) -> list[Typed]:
        """Type values that should have one shape. The first that is more than a number sets it."""
        parts: list[Typed] = []
        shape = None
        for node in nodes:
            if shape:
                self.expect(node, shape)
            parts.append(self(node))
            shape = shape or (parts[-1][1] if node.free else None)
        return parts

    def allows(self, custom: Custom) -> bool:
        """Whether a custom may be followed. The request is recorded, so ask only if the shapes need it."""
        if custom in self.customs:
            self.taken[custom.reading] = None
            return True
        self.missed.add(custom)
        return False

    def size(self, dim: Dim) -> Node:
        """A placeholder node for a dimension, which `with_sizes` fills in."""
        if dim is UNIT:
            return ONE
        self.placed.append(dim)
        return Node("size", name=str(len(self.placed) - 1))

    def filled(self, op: Op, shape: Dims) -> Typed:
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

    def fit(self, typed: Typed, shape: Dims, what: str, is_term: bool = False) -> Typed:
        """Unify a value's shape with `shape`, or raise a `ShapeError` that starts with `what`.

        A written 0 fits any shape. By custom a scalar may stand for a multiple of the identity, unless it `is_term` of
        a sum.
        """
        node, own = typed
        if own == NUMBER != shape and _is_zero(node):
            return self.filled("zeros", shape)
        if own == NUMBER != shape and shape[0].root is shape[1].root and not is_term and self.allows(customs.AS_MATRIX):
            return self._times(typed, "eye", shape)
        if own[0].join(shape[0]) and own[1].join(shape[1]):
            return node, shape
        sizes = [dim.root.size for dim in (*own, *shape) if dim is not UNIT]
        mixed = len({size is not None and size.op == "num" for size in sizes}) > 1
        raise ShapeError(f"{what}: {describe(shape)} against {describe(own)}", node.span, certain=not mixed)

    def same_shape(self, nodes: Sequence[Node], what: str) -> tuple[list[Node], Dims]:
        """Type values that must all have one shape."""
        return self.fit_all(self.alike(nodes), what)

    def fit_all(self, parts: Sequence[Typed], what: str, are_terms: bool = False) -> tuple[list[Node], Dims]:
        shape = next((shape for node, shape in parts if not _is_zero(node)), NUMBER)
        return [self.fit(part, shape, what, are_terms)[0] for part in parts], shape

    def broadcast(self, nodes: Sequence[Node]) -> list[Typed]:
        """Type terms, and expand those that have fewer dimensions than the others, as far as customs allow."""
        parts = self.alike(nodes)
        has_number = any(shape == NUMBER and not _is_zero(node) for node, shape in parts)
        vector = next((shape for _, shape in parts if shape != NUMBER and UNIT in shape), None)
        matrix = next((shape for _, shape in parts if UNIT not in shape), None)
        if matrix and vector and not has_number and self.allows(customs.EACH_ROW):
            return [self._repeated(part, matrix) for part in parts]
        if matrix and has_number and not vector and self.allows(customs.IDENTITY):
            self.square(matrix, "a multiple of the identity")
            return [self._times(part, "eye", matrix) for part in parts]
        if vector and has_number:
            is_usual = len(nodes) == 2 and nodes[0] == ONE and vector[0].root.size is not None  # 1 - p
            if self.choose(is_usual, BROADCAST) or self.allows(customs.EACH_ENTRY):
                return [self._times(part, "ones", vector) for part in parts]
        return parts

    def _times(self, part: Typed, filler: Op, shape: Dims) -> Typed:
        return (make("mul", part[0], self.filled(filler, shape)[0]), shape) if part[1] == NUMBER else part

    def _repeated(self, part: Typed, shape: Dims) -> Typed:
        if part[1] == NUMBER or UNIT not in part[1]:
            return part
        if part[1][0] is UNIT:
            return matrix_product([self.filled("ones", (shape[0], UNIT)), part])
        return matrix_product([part, self.filled("ones", (UNIT, shape[1]))])

    def multiplied(self, parts: Sequence[Typed]) -> Typed:
        """Type juxtaposed factors. Two columns in a row are an error, unless a custom allows them."""
        joined: list[Typed] = []
        column = -1  # the place of the last array, if it is a column that no row stands before
        is_closing = False
        for part in parts:
            if column >= 0 and part[1] != NUMBER and part[1][0] is not UNIT:
                self.allows(customs.ROWS)
                if is_column(part[1]) and self.allows(customs.INNER):
                    joined[column], column, is_closing = transposed(joined[column]), -1, True
                elif is_column(part[1]) and self.allows(customs.ENTRYWISE):
                    pair, shape = self.fit_all([joined[column], part], "an entry-wise product of different shapes")
                    joined[column] = make("hadamard", *pair), shape
                    continue
            if is_column(part[1]):
                column, is_closing = -1 if is_closing else len(joined), False
            elif part[1] != NUMBER:
                column, is_closing = -1, is_closing or part[1][0] is UNIT
            joined.append(part)
        return matrix_product(joined)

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


def transposed(typed: Typed) -> Typed:
    node, shape = typed
    return typed if shape == NUMBER else (make("transpose", node), (shape[1], shape[0]))


def matrix_product(parts: Sequence[Typed]) -> Typed:
    """Multiply factors in written order. Each row times column among them becomes a scalar factor."""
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
