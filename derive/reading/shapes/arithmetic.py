"""The shape rules of sums, products, powers and lists."""

from collections.abc import Callable, Sequence

from derive.reading.shapes import customs
from derive.reading.shapes.arrays import AS_NUMBERS, Arrays, Typed, matrix_product, transposed
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, ShapeError, describe, is_column
from derive.reading.tree import ONE, TWO, Node, Op, function, literal, make, num


def _added(arrays: Arrays, node: Node) -> Typed:
    terms, shape = arrays.fit_all(arrays.broadcast(node.args), "the terms have different shapes", are_terms=True)
    return node.with_args(*terms), shape


def _negated(arrays: Arrays, node: Node) -> Typed:
    inner, shape = arrays(node.args[0])
    return node.with_args(inner), shape


def _related(arrays: Arrays, node: Node) -> Typed:
    what = "the two sides have different shapes"
    if node.name not in ("=", "!="):
        return node.with_args(*arrays.fit_all(arrays.broadcast(node.args), what)[0]), NUMBER
    sides = arrays.alike(node.args)
    for at, other in ((0, 1), (1, 0)):
        if node.args[at].op == "tuple" and is_column(sides[at][1]) and is_column(transposed(sides[other])[1]):
            sides[at] = transposed(sides[at])
    if _is_jacobian(sides[0]) and is_column(sides[1][1]) and arrays.allows(customs.DIAGONAL):
        sides[1] = function("diag", sides[1][0]), (sides[1][1][0], sides[1][1][0])
    return node.with_args(*arrays.fit_all(sides, what)[0]), NUMBER


def _is_jacobian(typed: Typed) -> bool:
    return typed[0].op == "diff" and UNIT not in typed[1] and typed[1][0].root is typed[1][1].root


def _multiplied(arrays: Arrays, node: Node) -> Typed:
    """Type a product. A list (a, b) is a row if it stands before a matrix or a column."""
    parts = [arrays(arg) for arg in node.args]
    for at, arg in enumerate(node.args[:-1]):
        is_first = all(shape == NUMBER for _, shape in parts[:at])
        if arg.op == "tuple" and is_first and is_column(parts[at][1]) and parts[at + 1][1][0] is not UNIT:
            parts[at] = transposed(parts[at])
    return arrays.multiplied(parts)


def _dotted(arrays: Arrays, node: Node) -> Typed:
    """Type a product with dots. Between two columns a dot is their inner product."""
    left = arrays(node.args[0])
    for right in map(arrays, node.args[1:]):
        left = matrix_product([transposed(left) if is_column(left[1]) and is_column(right[1]) else left, right])
    return left


def _inner(arrays: Arrays, node: Node) -> Typed:
    (left, right), shape = arrays.same_shape(node.args, "an inner product of different shapes")
    inner = matrix_product([transposed((left, shape)), (right, shape)])
    return inner if inner[1] == NUMBER else (function("tr", inner[0]), NUMBER)


def _divided(arrays: Arrays, node: Node) -> Typed:
    (top, shape), (bottom, below) = map(arrays, node.args)
    if below == NUMBER:
        return node.with_args(top, bottom), shape
    if is_column(below) and shape == NUMBER and not top.free:
        return make("mul", top, make("pow", bottom, num(-1), name="entrywise")), below
    if is_column(below) and is_column(shape) and arrays.allows(customs.ENTRYWISE_POWER):
        reciprocals = make("pow", bottom, num(-1), name="entrywise"), below
        pair, shape = arrays.fit_all([(top, shape), reciprocals], "a quotient of different shapes")
        return make("hadamard", *pair), shape
    if UNIT not in below and arrays.allows(customs.QUOTIENT):
        arrays.square(below, "an inverse")
        inverse = make("inverse", bottom), below
        return matrix_product([(top, shape), inverse] if shape[0] is UNIT else [inverse, (top, shape)])
    raise ShapeError(f"cannot divide by {describe(below)}", node.args[1].span, certain=top != ONE and shape != below)


def _raised(arrays: Arrays, node: Node) -> Typed:
    (base, shape), exponent = arrays(node.args[0]), arrays.number(node.args[1])
    if node.name == "entrywise" or shape == NUMBER:
        return node.with_args(base, exponent), shape
    if UNIT in shape:
        if exponent == TWO and base.op != "fn" and arrays.allows(customs.SQUARED_LENGTH):
            return node.with_args(function("norm", base), exponent), NUMBER
        if arrays.allows(customs.ENTRYWISE_POWER):
            return make("pow", base, exponent, name="entrywise"), shape
        raise ShapeError("a power of a vector is not defined", certain=False)
    inverse = literal(exponent) == -1
    if exponent.free and not exponent.has("div"):
        arrays.dim(node.args[1])  # a whole number
    elif base.op == "sym" and (literal(exponent) or 0) % 1:
        arrays.structure[base.name] = frozenset({"symmetric", "definite"})
    arrays.square(shape, "an inverse" if inverse else "a power")
    return make("inverse", base) if inverse else node.with_args(base, exponent), shape


def _transposed(arrays: Arrays, node: Node) -> Typed:
    """Type a transpose. The lists (a, b) and (a, b)^T are both columns."""
    inner = arrays(node.args[0])
    return inner if node.args[0].op == "tuple" and inner[1][1] is UNIT else transposed(inner)


def _listed(arrays: Arrays, node: Node) -> Typed:
    """Type a list. Numbers make a column. Columns stand side by side, or are stacked if a number is among them."""
    parts = [arrays(arg) for arg in node.args]
    shapes = [shape for _, shape in parts]
    has_run = any(arg.op == "stack" for arg in node.args)
    if has_run and len(parts) == 1:
        body, *limits = node.args[0].args
        rows = arrays(node.args[0].with_args(make("transpose", body), *limits))
        return parts[0] if rows[1][1] is UNIT else transposed(rows)
    if all(columns is UNIT for _, columns in shapes) and (has_run or NUMBER in shapes):
        return arrays.stacked(parts)
    if all(height is UNIT for height, _ in shapes):
        return transposed(arrays.stacked(parts))
    return arrays.blocks([parts])


def _entrywise(arrays: Arrays, node: Node) -> Typed:
    parts = [arrays(arg) for arg in node.args]
    factors = [part for part in parts if part[1] != NUMBER]
    if len(factors) < 2:
        return matrix_product(parts)
    is_mixed = any(is_column(shape) for _, shape in factors) and any(map(_is_jacobian, factors))
    if is_mixed and arrays.allows(customs.DIAGONAL):
        factors = [(function("diag", f[0]), (f[1][0], UNIT)) if _is_jacobian(f) else f for f in factors]
    shape = factors[0][1]
    fitted = [arrays.fit(factor, shape, "an entry-wise product of different shapes")[0] for factor in factors]
    return matrix_product([*(part for part in parts if part[1] == NUMBER), (make("hadamard", *fitted), shape)])


def _kronecker(arrays: Arrays, node: Node) -> Typed:
    def times(dims: Sequence[Dim]) -> Dim:
        return UNIT if all(dim is UNIT for dim in dims) else Dim(make("mul", *map(arrays.size, dims)))

    factors, shapes = zip(*map(arrays, node.args), strict=True)
    if len(shapes) == 2 and all(map(is_column, shapes)) and arrays.choose(False, "⊗ is the outer product"):
        return matrix_product([(factors[0], shapes[0]), transposed((factors[1], shapes[1]))])
    heights, widths = zip(*shapes, strict=True)
    return node.with_args(*factors), (times(heights), times(widths))


def _cases(arrays: Arrays, node: Node) -> Typed:
    args = list(node.args)
    args[::2], shape = arrays.same_shape(args[::2], "the cases have different shapes")
    args[1::2] = map(arrays.condition, args[1::2])
    return node.with_args(*args), shape


def _identity(arrays: Arrays, node: Node) -> Typed:
    size = arrays.dim(node.args[0])
    return (ONE, NUMBER) if size is UNIT or AS_NUMBERS in arrays.flipped else arrays.filled("eye", (size, size))


RULES: dict[Op, Callable[[Arrays, Node], Typed]] = {
    **dict.fromkeys(("num", "const"), lambda arrays, node: (node, NUMBER)),
    "add": _added,
    "neg": _negated,
    "mul": _multiplied,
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
