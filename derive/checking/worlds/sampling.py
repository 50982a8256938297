"""Draw numbers from their domains, and build matrices with the structure declared for them."""

from dataclasses import dataclass
from math import ceil, floor, inf
from operator import eq, ge, le
from random import Random
from typing import TYPE_CHECKING, Literal

from flint import arb, arb_mat

from derive.checking.worlds.values import (
    ORDERS,
    Undecidable,
    Unfit,
    Unmet,
    Value,
    as_matrix,
    check_size,
    collapsed,
    dimensions,
    each,
    entries,
    from_entries,
    identity,
    order,
    times,
    transposed,
    whole,
)
from derive.reading.facts import Facts, Quantity
from derive.reading.names import stem

if TYPE_CHECKING:
    from derive.checking.worlds.world import Key, World

LARGE_SIZE = 24
SINGULAR = "singular"  # the note that some world had no inverse
_SIZE_ORDERS = ((3, 2, 4), (2, 3, 4), (4, 3, 2), (5, 2, 3), (3, 4, 2), (4, 2, 3), (2, 4, 3), (4, 3, 5))
_PATTERNS = {"diagonal": eq, "lower": ge, "upper": le}  # of the row and column of the entries that are not zero
_COUNT_LETTERS = ("n", "N")


@dataclass(frozen=True)
class Style:
    """`spread` is how numbers range; `undeclared` is the domain for names that have none.

    In an `alike` world all numbers are the same, so matrices are singular, and in a `sparse` one most are zero.
    `beyond` makes sizes large, and takes numbers past the given one. The name in `zero` is zero, and the names in
    `tied` are mostly `tie`, if their domains allow.
    """

    spread: Literal["usual", "wide", "edges", "small", "alike", "sparse"] = "usual"
    undeclared: str = "real"  # or positive, unit, whole
    beyond: int = 0
    zero: str = ""
    tied: frozenset[str] = frozenset()
    tie: int = 1
    scale: float = 1  # of all unbounded numbers at once


USUAL = Style()


def has_domain(facts: Facts) -> bool:
    return bool(facts.bounds or facts.choices or facts.traits & {"real", "integer", "random", "parameter", "arbitrary"})


def limits(world: "World", facts: Facts) -> tuple[float, float, set[float]]:
    """The lower and upper bound of a name, and those of the two that it may not take."""
    low, high, excluded = -inf, inf, {0.0} if "nonzero" in facts.traits else set()
    for sign, bound in facts.bounds:
        exact = world.number(bound)
        value = float(exact)
        low, high = (max(low, value), high) if sign[0] == ">" else (low, min(high, value))
        excluded |= {value} if len(sign) == 1 or exact != value else set()
    if not low <= high:
        raise Unmet
    return low, high, excluded


def admits(world: "World", facts: Facts, value: Value) -> bool:
    """Whether a value lies in its declared domain."""
    items = entries(value)
    for sign, bound in facts.bounds:
        limit = world.number(bound)
        if any(order(item, limit) not in ORDERS[sign] for item in items):
            return False
    if "simplex" in facts.traits and not all(item > 0 for item in items):
        return False
    if "definite" in facts.traits and isinstance(value, arb_mat):
        corners = (arb_mat([row[:k] for row in value.tolist()[:k]]) for k in range(1, value.nrows() + 1))
        return all(corner.det() > 0 for corner in corners)
    return "nonzero" not in facts.traits or not all(item.contains(0) for item in items)


def sizes_for(world: "World", name: str) -> int:
    """A small size, different from the other sizes where the assumptions allow."""
    names = [other for other, quantity in world.quantities.items() if quantity.is_size]
    rows = {
        quantity.shape[0].name for quantity in world.quantities.values() if quantity.shape and quantity.shape[1].free
    }
    rank = sorted(names, key=lambda other: (other not in rows, other not in _COUNT_LETTERS, other)).index(name)
    low, high, excluded = limits(world, world.quantities[name].facts)
    preferred = _SIZE_ORDERS[world.seed % len(_SIZE_ORDERS)][rank % 3]
    if SINGULAR in world.setting.notes and (rank == 0) == (world.seed % 2 == 0):
        preferred += 4  # X^T X needs many rows, and A A^T many columns
    if world.style.spread == "small":
        preferred = 2 + (world.seed >= 12) * (world.seed + rank) % 2 + (world.seed >= 24)
    if world.style.spread == "sparse":
        preferred = 2
    if world.style.beyond:
        sizes_nothing = not any(quantity.shape or quantity.member_shape for quantity in world.quantities.values())
        preferred += LARGE_SIZE + sizes_nothing * min(world.style.beyond, 1000)
    start: int = max(preferred, ceil(low) if low > -inf else 0)
    allowed: list[int] = [
        size
        for size in (*range(start, start + 3), *range(start - 1, 0, -1)[:6])
        if low <= size <= high and size not in excluded
    ]
    if not allowed:
        raise Unmet
    return (
        allowed[world.seed % 2]
        if start > preferred and len(allowed) > 1 and world.style.spread != "small"
        else allowed[0]
    )


def draw(world: "World", key: "Key", stream: Random) -> Value:
    name = key[0]
    quantity = world.quantities[name]
    facts = quantity.facts
    if quantity.index_range and len(key) == 1:
        if name in world.style.tied:
            return arb(1)
        top = max(1, whole(world(quantity.index_range)))
        same = world.stream("index").randrange(60)  # in every other world all free indices agree
        others = sorted(other for other, found in world.quantities.items() if found.index_range)
        return arb(1 + (same + others.index(name) * (world.seed % 2) * (1 + world.seed // 4)) % top)
    if len(key) > 1 and facts.traits & {"simplex", "orthonormal members"} and quantity.lengths:
        return _one_of_a_set(world, key, quantity)
    shape = quantity.shape if len(key) == 1 else quantity.member_shape
    rows, columns = (whole(world(size)) for size in shape) if shape else (1, 1)
    if min(rows, columns) < 1:
        raise Unfit("a matrix is empty")
    check_size(rows, columns)
    world.spend(rows * columns)
    if "one-hot" in facts.traits:
        if 1 not in (rows, columns) or rows * columns == 1:
            raise Undecidable("it is not clear which entries of a one-hot value belong together")
        hot = stream.randrange(rows * columns)
        return from_entries(rows, columns, [int(at == hot) for at in range(rows * columns)])
    domain = _Domain(world, name, facts, stream, scalar=rows * columns == 1)
    value = from_entries(rows, columns, [domain.draw() for _ in range(rows * columns)])
    if facts.traits & {"definite", "semidefinite"} and rows == columns and "diagonal" not in facts.traits:
        value = times(value, transposed(value)) + identity(rows) * arb(
            int("definite" in facts.traits or world.seed % 2)
        )
    elif facts.traits & {"definite", "semidefinite", "simplex"}:
        value = each(abs, value)
    if facts.traits & {"invertible", "full_rank"} and rows * columns > 1:
        matrix = as_matrix(value)
        if (
            (matrix.transpose() * matrix if rows > columns else matrix * matrix.transpose()).det().contains(0)
            or rows < columns
            and "full_rank" in facts.traits
            and world.seed < 16
        ):
            raise Unfit("a matrix is singular")
    if "idempotent" in facts.traits and rows == columns > 1:
        return _projector(
            as_matrix(value), stream.randrange(1, rows), "symmetric" in facts.traits or world.seed % 2 == 0
        )
    if "singular" in facts.traits and rows == columns > 1:
        value = _singular(as_matrix(value), "symmetric" in facts.traits)
    value = structured(value, facts.traits)
    if "nonzero" in facts.traits and all(item.is_zero() for item in entries(value)):
        raise Unmet
    return value


def _projector(basis: arb_mat, rank: int, orthogonal: bool) -> arb_mat:
    """Onto the first columns of a basis."""
    size = basis.nrows()
    basis = as_matrix(_orthonormal(basis)) if orthogonal else basis
    return basis * arb_mat(size, size, [int(r == c < rank) for r in range(size) for c in range(size)]) * basis.inv()


def _singular(matrix: arb_mat, symmetric: bool) -> arb_mat:
    """The matrix with its last column, and if need be its last row, made a copy of the first."""
    size = matrix.nrows()
    copy = arb_mat(size, size, [int(row == col % (size - 1)) for row in range(size) for col in range(size)])
    return (copy.transpose() * matrix if symmetric else matrix) * copy


def _one_of_a_set(world: "World", key: "Key", quantity: Quantity) -> Value:
    """A member of a family whose members sum to one, or are orthonormal, as its last index runs."""
    count, traits = whole(world(quantity.lengths[-1])), quantity.facts.traits
    size = whole(world(quantity.member_shape[0])) if quantity.member_shape else 1
    if not 1 <= key[-1] <= count:
        raise Unfit("an index is out of range")
    stream = world.stream(*key[:-1], "set")
    small = world.style.spread == "small"
    items = [
        arb(stream.randint(1, 3) if small else stream.uniform(0.05, 1) ** (4 if world.style.spread == "edges" else 1))
        for _ in range(size * count)
    ]
    if "simplex" in traits:
        if size > 1:
            return structured(from_entries(size, 1, items[(key[-1] - 1) * size : key[-1] * size]), traits)
        return items[int(key[-1]) - 1] / sum(items, arb(0))
    basis = as_matrix(structured(from_entries(size, count, [item - 0.5 for item in items]), frozenset({"orthonormal"})))
    return from_entries(size, 1, [basis[row, key[-1] - 1] for row in range(size)])


class _Domain:
    def __init__(self, world: "World", name: str, facts: Facts, stream: Random, scalar: bool) -> None:
        self.world, self.stream, self.spread = world, stream, world.style.spread
        self.beyond, self.vanishes = world.style.beyond, world.style.zero == name
        self.is_tied = scalar and name in world.style.tied and "continuous" not in facts.traits
        self.choices = [world.number(choice) for choice in facts.choices]
        self.low, self.high, self.excluded = limits(world, facts)
        self.integer = "integer" in facts.traits
        if self.spread == "small" and "continuous" in facts.traits:
            self.spread = "usual"  # no value of it may tie with another number
        if self.spread == "sparse" and "nonzero" in facts.traits and not scalar:
            self.excluded -= {0}  # only the whole must not be zero
        if not has_domain(facts):
            fallback = "positive" if stem(name) in _COUNT_LETTERS and scalar else world.style.undeclared
            fallback = "whole" if world.style.undeclared == "whole" else fallback
            self.low, self.high = {"real": (-inf, inf), "unit": (0, 1)}.get(fallback, (0, inf))
            self.excluded |= {self.low, self.high}
            self.integer = fallback == "whole"
        # The first world is all positive and the second all negative, so that signs are never left to chance.
        self.sign = {0: 1, 1: -1}.get(world.seed, 0) if scalar and self.spread != "small" else 0

    def draw(self) -> arb:
        if self.spread == "alike":
            self.stream = self.world.stream("alike")
        if self.choices:
            return self.stream.choice(self.choices)
        if self.spread == "sparse" and (
            allowed := [k for k in (0, 0, 0, 1, 1) if self.low <= k <= self.high and k not in self.excluded]
        ):
            return arb(self.stream.choice(allowed))
        if self.vanishes and self.low <= 0 <= self.high and 0 not in self.excluded:
            return arb(0)
        if self.is_tied:
            tie = self.world.style.tie + (self.stream.choice((0, 0, 1)) if self.world.seed in (1, 2) else 0)
            if self.low <= tie <= self.high and tie not in self.excluded:
                return arb(tie)
        for _ in range(20):
            value = self._whole() if self.integer else self._small() if self.spread == "small" else self._real()
            if self.low <= float(value) <= self.high and float(value) not in self.excluded:
                return arb(value)
        raise Unmet

    def _whole(self) -> int:
        reach = 3 if self.spread == "small" else 7 + 2 * self.beyond
        low = ceil(self.low) if self.low > -inf else floor(min(self.high, reach)) - 2 * reach
        return self.stream.randint(low, floor(min(self.high, low + reach * (1 if self.low > -inf else 2))))

    def _small(self) -> arb:
        if self.high - self.low <= 3:
            return self.low + arb(self.high - self.low) * self.stream.choice((0.5, 0.25, 0.75))
        if self.low == -inf and self.high == inf:
            return arb(self.stream.choice((1, 2, 3, 1, 2, -1) if self.world.seed < 18 else (1, 2, 3, -1, -2, 0)))
        return arb(
            floor(self.low) + self.stream.randint(1, 3)
            if self.low > -inf
            else ceil(self.high) - self.stream.randint(1, 3)
        )

    def _real(self) -> float:
        stream, wide = self.stream, self.spread in ("wide", "edges")
        edges = [edge for edge in (self.low, self.high, 0.0, 1.0, -1.0) if abs(edge) < inf]
        if self.spread == "edges" and stream.random() < 0.12:
            return stream.choice(edges)
        size = (
            10 ** stream.uniform(*stream.choice(((-0.5, 0.5), (-1.5, 1.5), (-4, 4))))
            if wide
            else stream.uniform(0.35, 2.4)
        )
        if self.low > -inf and self.high < inf:
            return self.low + (self.high - self.low) * (size / (1 + size) if wide else stream.uniform(0.08, 0.92))
        size *= max(1, 3 * self.beyond) * self.world.style.scale
        if self.low > -inf or self.high < inf:
            return self.low + size if self.low > -inf else self.high - size
        return size * (self.sign or stream.choice((1, -1)))


def structured(value: Value, traits: frozenset[str]) -> Value:
    """The nearest value with the declared structure; one that has it already is unchanged."""
    rows, columns = dimensions(value)
    if isinstance(value, arb) or not traits:
        return value
    for trait in traits & _PATTERNS.keys():
        kept = [value[r, c] * int(_PATTERNS[trait](r, c)) for r in range(rows) for c in range(columns)]
        value = arb_mat(rows, columns, kept)
    if "symmetric" in traits and rows == columns:
        value = (value + value.transpose()) / 2
    if "simplex" in traits and 1 in (rows, columns):
        value = value / sum(entries(value), arb(0))
    if "unit" in traits and 1 in (rows, columns):
        value = value / sum((item * item for item in entries(value)), arb(0)).sqrt()
    return _orthonormal(value) if "orthonormal" in traits else value


def _orthonormal(matrix: arb_mat) -> Value:
    rows = matrix.nrows()
    if rows < matrix.ncols():
        raise Unfit("a matrix has too many columns to be orthonormal")
    done: list[arb_mat] = []
    for items in matrix.transpose().tolist():
        vector = arb_mat(rows, 1, items)
        for other in done:
            vector -= other * (other.transpose() * vector)[0, 0]
        done.append(vector / (vector.transpose() * vector)[0, 0].sqrt())
    return collapsed(arb_mat([vector.entries() for vector in done]).transpose())
