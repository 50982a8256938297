"""Values are balls and matrices of balls. A 1 x 1 matrix is always a ball."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from threading import RLock

from flint import arb, arb_mat, ctx

Value = arb | arb_mat

PRECISION = 640  # bits: enough for a fourth derivative by differences
_PRECISION_LOCK = RLock()
MAX_ENTRIES = 20_000
NARROW = arb(2) ** -40  # two balls that overlap are equal only if they are narrower than this, relatively
ORDERS = {"=": (0,), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}  # what `order` may give under each sign


class NoValue(Exception):
    """The message says why, and the `remedy` what the author could state to give it one."""

    remedy = ""

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.remedy = remedy or self.remedy


class Undefined(NoValue):
    """The expression has no value in this world: another world may do."""

    remedy = "say which values its symbols may take"


class OutOfDomain(Undefined):
    """A logarithm or root of a negative number."""

    remedy = "say which of its symbols are positive"


class Unfit(Undefined):
    """Sizes or indices do not fit, or a matrix is singular, whatever signs the numbers have."""

    remedy = "declare the sizes, and the range of each index"


class Unmet(Undefined):
    def __init__(self) -> None:
        super().__init__("no values were found that meet the assumptions", "solve each assumption for one name")


class Diverges(Undefined):
    """An integral, series or limit has no finite value, or none that could be found."""

    remedy = "state the range of the parameters for which it converges"


class Unbounded(Diverges):
    """Its terms grow without end."""


class Undecidable(NoValue):
    """The expression has a value in no world."""

    remedy = 'check that part by hand, and state its value after "assume"'


# What evaluation may raise in one world. flint raises the last three for singular or unfit matrices.
FAILURES = (Undefined, ZeroDivisionError, ValueError, OverflowError)


@contextmanager
def precision(bits: int = PRECISION) -> Iterator[None]:
    """python-flint has one precision for the whole process, so threads take turns."""
    with _PRECISION_LOCK:
        before, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = before


def entries(value: Value) -> list[arb]:
    return [value] if isinstance(value, arb) else value.entries()


def dimensions(value: Value) -> tuple[int, int]:
    return (1, 1) if isinstance(value, arb) else (value.nrows(), value.ncols())


def check_size(rows: int, columns: int) -> None:
    """Refuse before allocating: flint ends the process when it runs out of memory."""
    if rows * columns > MAX_ENTRIES:
        raise Unfit("a matrix is too large")


def from_entries(rows: int, columns: int, items: Sequence[arb | int]) -> Value:
    return arb(items[0]) if rows == columns == 1 else arb_mat(rows, columns, list(items))


def column(items: Sequence[arb]) -> Value:
    return from_entries(len(items), 1, items)


def as_matrix(value: Value) -> arb_mat:
    return arb_mat(1, 1, [value]) if isinstance(value, arb) else value


def collapsed(matrix: arb_mat) -> Value:
    return matrix[0, 0] if matrix.nrows() == 1 == matrix.ncols() else matrix


def transposed(value: Value) -> Value:
    return value if isinstance(value, arb) else value.transpose()


def times(left: Value, right: Value) -> Value:
    if isinstance(left, arb) or isinstance(right, arb):
        return left * right
    check_size(left.nrows(), right.ncols())
    return collapsed(left * right)


def plus(left: Value, right: Value) -> Value:
    if type(left) is not type(right):
        raise Undefined("the sizes do not fit")
    return left + right


def each(function: Callable[..., arb], *values: Value) -> Value:
    """A function of numbers, entry by entry; a number among matrices goes with every entry."""
    for value in values:
        if not isinstance(value, arb):
            return _each_entry(function, values, dimensions(value))
    return function(*values)


def _each_entry(function: Callable[..., arb], values: Sequence[Value], shape: tuple[int, int]) -> Value:
    lists = [[value] * (shape[0] * shape[1]) if isinstance(value, arb) else entries(value) for value in values]
    return from_entries(*shape, [function(*items) for items in zip(*lists, strict=True)])


def exactly(value: Value) -> Hashable:
    """The midpoints of a value, as a key. Balls themselves cannot be compared or hashed."""
    return value.mid().man_exp() if isinstance(value, arb) else tuple(map(arb.man_exp, value.mid().entries()))


def identity(size: int) -> Value:
    return from_entries(size, size, [int(row == col) for row in range(size) for col in range(size)])


def magnitude(value: Value) -> arb:
    """The largest entry in size, as an exact number."""
    return abs(value.mid()) if isinstance(value, arb) else max(map(abs, value.mid().entries()))


def widened(value: Value, radius: arb) -> Value:
    error = arb(0, radius.abs_upper())
    return each(lambda item: item + error, value)


def is_finite(value: Value) -> bool:
    return value.is_finite() if isinstance(value, arb) else all(map(arb.is_finite, value.entries()))


def finite(value: Value) -> Value:
    if not is_finite(value):
        raise Undefined("it has no finite value")
    return value


def whole(value: Value) -> int:
    exact = value.unique_fmpz() if isinstance(value, arb) and value.is_finite() else None
    if exact is None or abs(number := int(exact)) > 10**15:
        raise Unfit("a count or index is not a whole number", "say which symbols are whole numbers")
    return number


def order(left: arb, right: arb, scale: arb | None = None) -> int:
    """-1, 0 or 1 as left is below, at or above right. Balls that are too wide to tell are an error."""
    gap = left - right
    if not gap.is_finite():
        if left.mid() == right.mid() and left.rad().is_zero() and not left.is_nan():
            return 0  # the same infinity
        if left.is_finite() != right.is_finite() and not gap.is_nan():
            return 1 if gap > 0 else -1
        raise Undefined("it has no finite value")
    if not gap.contains(0):
        return 1 if gap > 0 else -1
    size = scale or (arb(1) if left.contains(0) and right.contains(0) else abs(left.mid()) + abs(right.mid()))
    if gap.rad() > NARROW * size:
        raise Undefined("it cannot be computed precisely enough")
    return 0


def paired(left: Value, right: Value) -> Iterable[tuple[arb, arb]]:
    """The entries in the same places of two values."""
    if isinstance(left, arb) and isinstance(right, arb):
        return ((left, right),)
    if dimensions(left) != dimensions(right):
        raise Undefined("the sizes do not fit")
    return zip(entries(left), entries(right), strict=True)


def equal(left: Value, right: Value) -> bool:
    return set(starmap(order, paired(left, right))) == {0}


def cholesky(matrix: Value) -> arb_mat:
    """The lower triangle L with L L^T equal to the matrix."""
    source = as_matrix(matrix)
    size = source.nrows()
    lower = arb_mat(size, size)
    for row in range(size):
        for col in range(row + 1):
            rest = source[row, col] - sum((lower[row, k] * lower[col, k] for k in range(col)), arb(0))
            if row == col and not rest > 0:
                raise Undefined("a covariance matrix is not positive definite")
            lower[row, col] = rest.sqrt() if row == col else rest / lower[col, col]
    return lower
