"""Draw a value for a name from the domain that is declared for it."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil, floor, inf
from random import Random
from typing import NamedTuple, get_args

from flint import arb, arb_mat

from derive.checking.worlds.structure import projector, singular, structured
from derive.checking.worlds.values import (
    ORDERS,
    Undecidable,
    Unfit,
    Unmet,
    Value,
    as_matrix,
    check_size,
    dimensions,
    each,
    entries,
    from_entries,
    identity,
    order,
    precision,
    times,
    transposed,
    whole,
)
from derive.checking.worlds.world import Key, Style, World, stream_of
from derive.reading.facts import SCALAR, Facts, Quantity, RandomTrait, Shape, Trait
from derive.reading.names import stem
from derive.reading.tree import ONE, Node

LARGE_SIZE = 24
MAX_KEPT = 100  # entries of a drawn value that is kept for other steps
# The first worlds are the cheapest in which any two sizes differ, since a costly step is tried in no others.
_SIZE_ORDERS = ((3, 2, 2), (2, 3, 2), (3, 2, 3), (5, 2, 3), (3, 4, 2), (4, 2, 3), (2, 4, 3), (4, 3, 5))
_COUNT_LETTERS = ("n", "N")
_OF_ENTRIES = frozenset({"real", "integer", "described", *get_args(RandomTrait)})  # traits that give no structure


def has_domain(facts: Facts) -> bool:
    return bool(facts.bounds or facts.choices or facts.traits & {"real", "integer", "random", "parameter", "arbitrary"})


def has_structure(facts: Facts) -> bool:
    """Whether the entries of a value are tied to each other, as those of a symmetric matrix are."""
    return not facts.traits <= _OF_ENTRIES


def may_be_zero(world: World, name: str) -> bool:
    """Whether no convention keeps a number from zero, as one does for an undeclared n."""
    is_signed = world.style.undeclared == "real" and stem(name) not in _COUNT_LETTERS
    return is_signed or has_domain(world.quantities[name].facts)


def limits(world: World, facts: Facts) -> tuple[float, float, set[float]]:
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


def admits(world: World, facts: Facts, value: Value) -> bool:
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


def _ranked_sizes(quantities: Mapping[str, Quantity]) -> list[str]:
    """The names of sizes, with the numbers of rows and of data first."""
    names = [name for name, quantity in quantities.items() if quantity.is_size]
    rows = {quantity.shape[0].name for quantity in quantities.values() if quantity.shape and quantity.shape[1].free}
    return sorted(names, key=lambda name: (name not in rows, name not in _COUNT_LETTERS, name))


def _size(world: World, name: str) -> int:
    """A small size, different from the other sizes where the assumptions allow."""
    rank = world.setting.once("sizes", lambda: _ranked_sizes(world.quantities)).index(name)
    low, high, excluded = limits(world, world.quantities[name].facts)
    preferred = _SIZE_ORDERS[world.seed % len(_SIZE_ORDERS)][rank % 3]
    if world.setting.was_singular and (rank == 0) == (world.seed % 2 == 0):
        preferred += 2  # X^T X needs many rows, and A A^T many columns
    if world.style.spread == "small":
        preferred = 2 + (world.seed >= 12) * (world.seed + rank) % 2 + (world.seed >= 24)
    if world.style.spread == "sparse":
        preferred = 2
    if world.style.beyond:
        sizes_nothing = all(
            each.shape in (None, SCALAR) and not each.member_shape for each in world.quantities.values()
        )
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


def draw(world: World, key: Key, salt: object) -> Value:
    """A value within what is declared of the name. Each `salt` gives another."""
    quantity = world.quantities[key[0]]
    if quantity.is_size and len(key) == 1:
        return arb(_size(world, key[0]))
    if salt is None and (drawer := world.setting.drawers.get(key[0])):
        return drawer(world, key)
    if quantity.index_range and len(key) == 1:
        return _index(world, key[0], quantity.index_range)
    if len(key) > 1 and quantity.facts.traits & {"simplex", "orthonormal members"} and quantity.lengths:
        return _one_of_a_set(world, key, quantity)
    return _array(world, key, quantity, salt)


def _index(world: World, name: str, count: Node) -> arb:
    if name in world.style.tied:
        return arb(1)
    top = max(1, whole(world(count)))
    same = _shared_place(world)  # in every other world all free indices agree
    others = sorted(other for other, found in world.quantities.items() if found.index_range)
    return arb(1 + (same + others.index(name) * (world.seed % 2) * (1 + world.seed // 4)) % top)


def _shared_place(world: World) -> int:
    return world.stream("index").randrange(60)


def _hot_place(world: World, key: Key, salt: object) -> int:
    """Where a one-hot value has its 1. Some worlds put it at the free index, and some beside it."""
    if world.seed % 2 == 0 and salt is None and not key[1:]:
        return _shared_place(world) + world.seed // 2 % 2
    return world.stream(key, salt).randrange(60)


def sides(world: World, shape: Shape | None) -> tuple[int, int]:
    """The numbers of rows and of columns."""
    if shape is None or shape[0] is ONE is shape[1]:
        world.work += 2 * bool(shape)
        return 1, 1
    return whole(world(shape[0])), whole(world(shape[1]))


def _array(world: World, key: Key, quantity: Quantity, salt: object) -> Value:
    facts, shape = quantity.facts, quantity.shape if len(key) == 1 else quantity.member_shape
    rows, columns = sides(world, shape)
    if min(rows, columns) < 1:
        raise Unfit("a matrix is empty")
    check_size(rows, columns)
    world.spend(rows * columns)
    if "one-hot" in facts.traits:
        if 1 not in (rows, columns) or rows * columns == 1:
            raise Undecidable("it is not clear which entries of a one-hot value belong together")
        hot = _hot_place(world, key, salt) % (rows * columns)
        return from_entries(rows, columns, [int(at == hot) for at in range(rows * columns)])
    choices = list(map(world.number, facts.choices))
    declared = (
        _declared(world, facts)
        if facts.bounds
        else world.setting.once(("domain", key[0]), lambda: _declared(world, facts))
    )
    draw_entries = _entries if rows * columns <= MAX_KEPT else _entries.__wrapped__
    value = draw_entries(world.seed, world.style, key, salt, declared, rows, columns)
    if choices:
        value = each(lambda place: choices[whole(place)], value)
    return _with_traits(value, facts.traits, world, key, salt) if has_structure(facts) else value


class _Declared(NamedTuple):
    """The domain of a name's entries in one world."""

    low: float
    high: float
    excluded: frozenset[float]
    traits: frozenset[Trait]
    choices: int  # how many values are listed; an entry is then drawn as its place in the list
    has_domain: bool


def _declared(world: World, facts: Facts) -> _Declared:
    low, high, excluded = limits(world, facts)
    return _Declared(low, high, frozenset(excluded), facts.traits, len(facts.choices), has_domain(facts))


@lru_cache(8192)
def _entries(seed: int, style: Style, key: Key, salt: object, declared: _Declared, rows: int, columns: int) -> Value:
    """Random entries. They are kept, since the steps of a document ask for the same names in the same worlds."""
    domain = _Domain(seed, style, key[0], declared, stream_of(seed, key, salt), scalar=rows * columns == 1)
    with precision():
        return from_entries(rows, columns, [domain.draw() for _ in range(rows * columns)])


def _with_traits(value: Value, traits: frozenset[Trait], world: World, key: Key, salt: object) -> Value:
    """Random entries, made into a value with the declared properties."""
    (rows, columns), seed = dimensions(value), world.seed
    if traits & {"definite", "semidefinite"} and rows == columns and "diagonal" not in traits:
        value = times(value, transposed(value)) + identity(rows) * arb(int("definite" in traits or seed % 2))
    elif traits & {"definite", "semidefinite", "simplex"}:
        value = each(abs, value)
    if traits & {"invertible", "full_rank"} and rows * columns > 1:
        matrix = as_matrix(value)
        gram = matrix.transpose() * matrix if rows > columns else matrix * matrix.transpose()
        is_wide = rows < columns and "full_rank" in traits and seed < 16  # tall matrices are tried first
        if gram.det().contains(0) or is_wide:
            raise Unfit("a matrix is singular")
    if "idempotent" in traits and rows == columns > 1:
        rank = world.stream(key, salt, "rank").randrange(1, rows)
        return projector(as_matrix(value), rank, "symmetric" in traits or seed % 2 == 0)
    if "singular" in traits and rows == columns > 1:
        value = singular(as_matrix(value), "symmetric" in traits)
    value = structured(value, traits)
    if "nonzero" in traits and all(item.is_zero() for item in entries(value)):
        raise Unmet
    return value


def _one_of_a_set(world: World, key: Key, quantity: Quantity) -> Value:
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
    def __init__(self, seed: int, style: Style, name: str, declared: _Declared, stream: Random, scalar: bool) -> None:
        self.seed, self.style, self.stream, self.spread = seed, style, stream, style.spread
        self.beyond, self.vanishes = style.beyond, style.zero == name
        self.low, self.high, self.excluded, traits, self.choices, _ = declared
        self.is_tied = scalar and name in style.tied and "continuous" not in traits
        self.integer = "integer" in traits
        if self.spread == "small" and "continuous" in traits:
            self.spread = "usual"  # no value of it may tie with another number
        if self.spread == "sparse" and "nonzero" in traits and not scalar:
            self.excluded -= {0}  # only the whole must not be zero
        if not declared.has_domain:
            fallback = "positive" if stem(name) in _COUNT_LETTERS and scalar else style.undeclared
            fallback = "whole" if style.undeclared == "whole" else fallback
            self.low, self.high = {"real": (-inf, inf), "unit": (0, 1)}.get(fallback, (0, inf))
            self.excluded |= {self.low, self.high}
            self.integer = fallback == "whole"
        # The first world is all positive and the second all negative, so that signs are never left to chance.
        self.sign = {0: 1, 1: -1}.get(seed, 0) if scalar and self.spread != "small" else 0

    def draw(self) -> arb:
        if self.spread == "alike":
            self.stream = stream_of(self.seed, "alike")
        if self.choices:
            return arb(self.stream.randrange(self.choices))
        if self.spread == "sparse" and (
            allowed := [k for k in (0, 0, 0, 1, 1) if self.low <= k <= self.high and k not in self.excluded]
        ):
            return arb(self.stream.choice(allowed))
        if self.vanishes and self.low <= 0 <= self.high and 0 not in self.excluded:
            return arb(0)
        if self.is_tied:
            tie = self.style.tie + (self.stream.choice((0, 0, 1)) if self.seed in (1, 2) else 0)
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
            return arb(self.stream.choice((1, 2, 3, 1, 2, -1) if self.seed < 18 else (1, 2, 3, -1, -2, 0)))
        return arb(
            floor(self.low) + self.stream.randint(1, 3)
            if self.low > -inf
            else ceil(self.high) - self.stream.randint(1, 3)
        )

    def _real(self) -> float:
        stream, wide = self.stream, self.spread in ("wide", "edges")
        if self.spread == "edges" and stream.random() < 0.12:
            return stream.choice([edge for edge in (self.low, self.high, 0.0, 1.0, -1.0) if abs(edge) < inf])
        size = (
            10 ** stream.uniform(*stream.choice(((-0.5, 0.5), (-1.5, 1.5), (-4, 4))))
            if wide
            else stream.uniform(0.35, 2.4)
        )
        if self.low > -inf and self.high < inf:
            return self.low + (self.high - self.low) * (size / (1 + size) if wide else stream.uniform(0.08, 0.92))
        size *= max(1, 3 * self.beyond) * self.style.scale
        if self.low > -inf or self.high < inf:
            return self.low + size if self.low > -inf else self.high - size
        return size * (self.sign or stream.choice((1, -1)))
