"""Functions of whole vectors and matrices."""

from collections.abc import Callable, Sequence
from functools import reduce

from flint import acb_mat, arb, arb_mat

from derive.checking.worlds.values import (
    Undefined,
    Unfit,
    Value,
    as_matrix,
    check_size,
    collapsed,
    column,
    dimensions,
    each,
    entries,
    equal,
    from_entries,
    identity,
    magnitude,
    order,
    widened,
)

_ITERATION_ERROR = arb(2) ** -400


def total(items: Sequence[arb]) -> arb:
    return sum(items, arb(0))


def blocks(rows: Sequence[Sequence[Value]]) -> Value:
    lines: list[list[arb]] = []
    for row in rows:
        tables = [as_matrix(block).tolist() for block in row]
        lines += [[item for part in parts for item in part] for parts in zip(*tables, strict=True)]
    return collapsed(arb_mat(lines))


def kronecker(left: Value, right: Value) -> Value:
    check_size(len(entries(left)), len(entries(right)))
    return blocks([[right * item for item in row] for row in as_matrix(left).tolist()])


def power(matrix: arb_mat, exponent: arb) -> Value:
    """A whole power, or a half power of a positive definite matrix."""
    halves = (2 * exponent).unique_fmpz()
    if halves is None or abs(halves) > 2000:
        raise Unfit("this power of a matrix is not defined")
    base, count = (_root(matrix), int(halves)) if halves % 2 else (matrix, int(halves) // 2)
    return (base.inv() if count < 0 else base) ** abs(count)


def _root(matrix: arb_mat) -> arb_mat:
    if not equal(matrix, matrix.transpose()):
        raise Unfit("a root of a matrix that is not symmetric")
    root, inverse = matrix.mid(), as_matrix(identity(matrix.nrows()))
    for _ in range(40):  # Denman and Beavers's iteration
        root, inverse = ((root + inverse.inv()) / 2).mid(), ((inverse + root.inv()) / 2).mid()
        if magnitude(root * root - matrix) < _ITERATION_ERROR:
            return as_matrix(widened(root, _ITERATION_ERROR * 2**40))
    raise Unfit("a root of a matrix that is not positive definite")


def norm(value: Value, degree: Value | None = None) -> arb:
    sizes = [abs(item) for item in entries(value)]
    if degree is None:
        return total([size * size for size in sizes]).nonnegative_part().sqrt()
    assert isinstance(degree, arb)
    if 1 not in dimensions(value):
        return _operator_norm(as_matrix(value), degree)
    if degree.is_zero():
        return arb(sum(not size.contains(0) for size in sizes))
    return total([size**degree for size in sizes]) ** (1 / degree) if degree.is_finite() else reduce(arb.max, sizes)


def _operator_norm(matrix: arb_mat, degree: arb) -> arb:
    if degree == 2:
        eigenvalues = acb_mat(matrix.transpose() * matrix).eig(algorithm="approx")
        largest: arb = reduce(arb.max, [value.real for value in eigenvalues])
        return (largest * arb(1, _ITERATION_ERROR)).sqrt()
    rows = (matrix.transpose() if degree == 1 else matrix).tolist()
    return reduce(arb.max, [total([abs(item) for item in row]) for row in rows])


def _diagonal(value: Value) -> Value:
    rows, columns = dimensions(value)
    items = entries(value)
    if 1 not in (rows, columns):
        return column(items[:: columns + 1])
    check_size(len(items), len(items))
    return from_entries(
        len(items), len(items), [item * int(r == c) for r, item in enumerate(items) for c in range(len(items))]
    )


def _rank(value: Value) -> arb:
    rows, rank = as_matrix(value).tolist(), 0
    for col in range(len(rows[0])):
        pivot = next((row for row in rows if not row[col].contains(0)), None)
        if pivot is not None:
            rank += 1
            rows = [
                [a - b * row[col] / pivot[col] for a, b in zip(row, pivot, strict=True)]
                for row in rows
                if row is not pivot
            ]
        if not rows:
            break
    return arb(rank)


def _softmax(value: Value) -> Value:
    weights = each(arb.exp, value)
    return weights / total(entries(weights))


def _extreme(pick: Callable[[arb, arb], arb]) -> Callable[..., Value]:
    return lambda *values: (
        reduce(pick, entries(values[0])) if len(values) == 1 else each(lambda *items: reduce(pick, items), *values)
    )


def _position(pick: Callable[[arb, arb], arb]) -> Callable[[Value], Value]:
    def position(value: Value) -> Value:
        items = entries(value)
        best = [at for at, item in enumerate(items, 1) if order(item, reduce(pick, items)) == 0]
        if len(best) != 1:
            raise Undefined("the best entry is not unique")
        return arb(best[0])

    return position


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "norm": norm,
    "tr": lambda value: as_matrix(value).trace(),
    "det": lambda value: as_matrix(value).det(),
    "diag": _diagonal,
    "rank": _rank,
    "softmax": _softmax,
    "vec": lambda value: column(entries(as_matrix(value).transpose())),
    "max": _extreme(arb.max),
    "min": _extreme(arb.min),
    "argmax": _position(arb.max),
    "argmin": _position(arb.min),
}
