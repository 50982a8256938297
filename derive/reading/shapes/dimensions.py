"""Dimensions for shape inference, unified by union-find. Each is known, unknown, or a sum of others."""

from derive.reading.blocks import ReadError, Span
from derive.reading.names import readable
from derive.reading.tree import ONE, Node, literal, make, num


class ShapeError(ReadError):
    """Shapes that do not fit. It is not `certain` if they would fit for some special size or reading."""

    def __init__(self, message: str, span: Span | None = None, certain: bool = True) -> None:
        super().__init__(message)
        self.span, self.certain = span, certain
        self.names: frozenset[str] = frozenset()  # in the smallest part that does not fit
        self.open: frozenset[str] = frozenset()  # choices under which they might


class TensorError(ShapeError):
    """A derivative that has more than two axes."""

    def __init__(self) -> None:
        super().__init__("a derivative of a matrix in a vector or matrix is not understood", certain=False)


class Dim:
    """One dimension of an array. Its `root` holds what is known of all those that it has been unified with."""

    def __init__(self, size: Node | None = None, parts: tuple["Dim", ...] = ()) -> None:
        self.size, self.parts = size, parts
        self.counted_by = ""  # the index of a sum without limits that runs over it
        self._same: Dim | None = None

    @property
    def root(self) -> "Dim":
        dim = self
        while dim._same:
            dim = dim._same
        return dim

    def join(self, other: "Dim") -> bool:
        """Unify two dimensions, and return whether that is possible."""
        a, b = self.root, other.root
        if a is b:
            return True
        if UNIT in (a, b) or _differ(a.size, b.size):
            return False
        if a.parts and len(a.parts) == len(b.parts):
            return all(x.join(y) for x, y in zip(a.parts, b.parts, strict=True))
        if a._contains(b) or b._contains(a):
            return False
        a.size, a.parts, a.counted_by = a.size or b.size, a.parts or b.parts, a.counted_by or b.counted_by
        b._same = a
        return True

    def _contains(self, other: "Dim") -> bool:
        return any(part.root is other or part.root._contains(other) for part in self.parts)

    def __str__(self) -> str:
        root = self.root
        if root.parts and not root.size:
            return f"({' + '.join(map(str, root.parts))})"
        return describe_size(root.size) if root.size else "?"


UNIT = Dim(ONE)
Dims = tuple[Dim, Dim]
NUMBER: Dims = (UNIT, UNIT)


def _differ(a: Node | None, b: Node | None) -> bool:
    """Whether two sizes are different letters or numbers. An expression such as d + 1 may equal anything."""
    return a is not None and b is not None and a != b and not (a.args or b.args)


def sized(size: Node) -> Dim:
    return UNIT if size == ONE else Dim(None if size.op == "any" else size)


def total(dims: list[Dim]) -> Dim:
    sizes = [dim.root.size and literal(dim.root.size) for dim in dims]
    if len(dims) > 1 and all(sizes):
        return Dim(num(int(sum(size or 0 for size in sizes))))
    return dims[0] if len(dims) == 1 else Dim(parts=tuple(dims))


def size_of(dim: Dim) -> Node:
    root = dim.root
    return root.size or make("add", *map(size_of, root.parts))


def describe_size(size: Node) -> str:
    if size.op == "add":
        return f"({' + '.join(map(describe_size, size.args)).replace('+ -', '- ')})"
    return ("-" if size.op == "neg" else "") + "".join(map(describe_size, size.args)) + readable(size.name)


def describe(shape: Dims) -> str:
    rows, columns = shape
    if "?" in (str(rows), str(columns)):
        if UNIT not in shape:
            return "a matrix"
        return "a column vector" if columns is UNIT else "a row vector"
    return "a scalar" if shape == NUMBER else f"{rows} × {columns}"


def is_column(shape: Dims) -> bool:
    return shape[0] is not UNIT and shape[1] is UNIT
