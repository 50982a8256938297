"""The shape rules of sums, products, powers and lists."""

from collections.abc import Callable, Sequence

from derive.reading.shapes.arrays import Arrays, Typed, chained, turned
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, ShapeError, describe, is_column
from derive.reading.tree import ONE, Node, function, literal, make, num


def _added(arrays: Arrays, node: Node) -> Typed:
    terms, shape = arrays.alike(node.args, "the terms have different shapes", broadcast=True)
    return node.with_args(*terms), shape


def _negated(arrays: Arrays, node: Node) -> Typed:
    inner, shape = arrays(node.args[0])
    return node.with_args(inner), shape


def _related(arrays: Arrays, node: Node) -> Typed:
    sides, _ = arrays.alike(node.args, "the two sides have different shapes", broadcast=node.name not in ("=", "!="))
    return node.with_args(*sides), NUMBER


def _dotted(arrays: Arrays, node: Node) -> Typed:
    """A dot between two columns is their inner product; anywhere else it is a plain product."""
    left = arrays(node.args[0])
    for right in map(arrays, node.args[1:]):
        left = chained([turned(left) if is_column(left[1]) and is_column(right[1]) else left, right])
    return left


def _inner(arrays: Arrays, node: Node) -> Typed:
    (left, right), shape = arrays.alike(node.args, "an inner product of different shapes")
    inner = chained([turned((left, shape)), (right, shape)])
    return inner if inner[1] == NUMBER else (function("tr", inner[0]), NUMBER)


def _divided(arrays: Arrays, node: Node) -> Typed:
    (top, shape), (bottom, below) = map(arrays, node.args)
    if below == NUMBER:
        return node.with_args(top, bottom), shape
    if is_column(below) and shape == NUMBER and not top.free:
        return make("mul", top, make("pow", bottom, num(-1), name="entrywise")), below
    raise ShapeError(f"cannot divide by {describe(below)}", node.args[1].span, certain=top != ONE and shape != below)


def _raised(arrays: Arrays, node: Node) -> Typed:
    (base, shape), exponent = arrays(node.args[0]), arrays.number(node.args[1])
    if node.name == "entrywise" or shape == NUMBER:
        return node.with_args(base, exponent), shape
    if UNIT in shape:
        raise ShapeError("a power of a vector is not defined", certain=False)
    inverse = literal(exponent) == -1
    arrays.square(shape, "an inverse" if inverse else "a power")
    return make("inverse", base) if inverse else node.with_args(base, exponent), shape


def _transposed(arrays: Arrays, node: Node) -> Typed:
    """(a, b) and (a, b)^T are both the column."""
    inner = arrays(node.args[0])
    return inner if node.args[0].op == "tuple" and inner[1][1] is UNIT else turned(inner)


def _listed(arrays: Arrays, node: Node) -> Typed:
    """Numbers in a list make a column; columns in a list stand side by side, unless a number is among them."""
    parts = [arrays(arg) for arg in node.args]
    shapes = [shape for _, shape in parts]
    has_run = any(arg.op == "stack" for arg in node.args)
    if has_run and len(parts) == 1:
        body, *limits = node.args[0].args
        rows = arrays(node.args[0].with_args(make("transpose", body), *limits))
        return parts[0] if rows[1][1] is UNIT else turned(rows)
    if all(columns is UNIT for _, columns in shapes) and (has_run or NUMBER in shapes):
        return arrays.stacked(parts)
    if all(height is UNIT for height, _ in shapes):
        return turned(arrays.stacked(parts))
    return arrays.blocks([parts])


def _entrywise(arrays: Arrays, node: Node) -> Typed:
    parts = [arrays(arg) for arg in node.args]
    factors = [part for part in parts if part[1] != NUMBER]
    if len(factors) < 2:
        return chained(parts)
    shape = factors[0][1]
    fitted = [arrays.fit(factor, shape, "an entry-wise product of different shapes")[0] for factor in factors]
    return chained([*(part for part in parts if part[1] == NUMBER), (make("hadamard", *fitted), shape)])


def _kronecker(arrays: Arrays, node: Node) -> Typed:
    def times(dims: Sequence[Dim]) -> Dim:
        return UNIT if all(dim is UNIT for dim in dims) else Dim(make("mul", *map(arrays.size, dims)))

    factors, shapes = zip(*map(arrays, node.args), strict=True)
    heights, widths = zip(*shapes, strict=True)
    return node.with_args(*factors), (times(heights), times(widths))


def _cases(arrays: Arrays, node: Node) -> Typed:
    args = list(node.args)
    args[::2], shape = arrays.alike(args[::2], "the cases have different shapes")
    args[1::2] = map(arrays.condition, args[1::2])
    return node.with_args(*args), shape


def _identity(arrays: Arrays, node: Node) -> Typed:
    size = arrays.dim(node.args[0])
    return (ONE, NUMBER) if size is UNIT else arrays.filled("eye", (size, size))


RULES: dict[str, Callable[[Arrays, Node], Typed]] = {
    **dict.fromkeys(("num", "const"), lambda arrays, node: (node, NUMBER)),
    "add": _added,
    "neg": _negated,
    "mul": lambda arrays, node: chained([arrays(arg) for arg in node.args]),
    "dot": _dotted,
    "inner": _inner,
    "div": _divided,
    "pow": _raised,
    "transpose": _transposed,
    "hadamard": _entrywise,
    "kron": _kronecker,
    "eye": _identity,
    "ones": lambda arrays, node: arrays.filled("ones", (arrays.dim(node.args[0]), arrays.dim(node.args[1]))),
    "tuple": _listed,
    "matrix": lambda arrays, node: arrays.blocks([[arrays(cell) for cell in row.args] for row in node.args]),
    "cases": _cases,
    "indicator": lambda arrays, node: (node.map(arrays.condition), NUMBER),
    "rel": _related,
    **dict.fromkeys(("and", "or", "not", "true"), lambda arrays, node: (arrays.condition(node), NUMBER)),
}
