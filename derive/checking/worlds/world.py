"""A world gives every name a concrete value. It draws each on first use, from a fixed seed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random
from typing import Any, Literal, NamedTuple, Protocol, TypeVar
from zlib import crc32

from flint import arb

from derive.checking.worlds.structure import structured
from derive.checking.worlds.values import Undecidable, Undefined, Value, dimensions, entries, from_entries, widened
from derive.reading.facts import Quantity
from derive.reading.tree import MOMENTS, Node, free_in

MAX_WORK = 400_000  # evaluations of a node, in one world
TOO_MUCH_WORK = "it takes too much work"

Key = tuple[Any, ...]  # a name and its indices; or `#` and what identifies a hidden parameter
Undeclared = Literal["real", "positive", "unit", "whole"]
T = TypeVar("T")


class TooMuchWork(Undefined):
    def __init__(self) -> None:
        super().__init__(TOO_MUCH_WORK)


@dataclass
class Budget:
    """Work that is left. It counts evaluations and not seconds, so a verdict is the same on every machine."""

    left: int


class Style(NamedTuple):
    """`spread` is how numbers range; `undeclared` is the domain for names that have none.

    In an `alike` world all numbers are the same, so matrices are singular, and in a `sparse` one most are zero.
    `beyond` makes sizes large, and takes numbers past the given one. The name in `zero` is zero, and the names in
    `tied` are mostly `tie`, if their domains allow.
    """

    spread: Literal["usual", "wide", "edges", "small", "alike", "sparse"] = "usual"
    undeclared: Undeclared = "real"
    beyond: int = 0
    zero: str = ""
    tied: frozenset[str] = frozenset()
    tie: int = 1
    scale: float = 1  # of all unbounded numbers at once


USUAL = Style()


def stream_of(seed: int, *key: object) -> Random:
    """The random numbers that the worlds with this seed have for one purpose."""
    return Random(crc32(f"{seed} {key}".encode()))


@lru_cache(4096)
def uniforms(seed: int, key: Key, low: float, high: float, count: int = 1) -> Sequence[arb]:
    """The first numbers of a stream. They are kept, since seeding costs more than most uses of them."""
    stream = stream_of(seed, *key)
    return [arb(stream.uniform(low, high)) for _ in range(count)]


class RandomValues(Protocol):
    """The values of the random variables in one outcome."""

    names: list[str]

    def value(self, key: Key) -> Value: ...


@dataclass
class Setting:
    """What all the worlds of one step share."""

    trees: Sequence[Node]
    quantities: Mapping[str, Quantity]
    evaluate: Callable[[Node, "World"], Value]
    draw: Callable[["World", Key, object], Value]
    is_sketch: bool = False  # integrals and series are replaced by short random sums
    was_singular: bool = False  # some world had a matrix with no inverse
    drawers: dict[str, Callable[["World", Key], Value]] = field(default_factory=dict)  # in place of `draw`
    values_of: dict[str, str] = field(default_factory=dict)  # X for x, where the step has X = x
    _analyses: dict[Hashable, Any] = field(default_factory=dict)

    met: dict[Node, bool] = field(default_factory=dict)  # whether each written condition has held in any world

    def __post_init__(self) -> None:
        chance = any(tree.has(*MOMENTS) for tree in self.trees)
        self.random = sorted(
            name for name, quantity in self.quantities.items() if chance and "random" in quantity.facts.traits
        )
        facts = [self.quantities[name].facts for name in self.random]
        parts = [part for fact in facts for part in (fact.law, fact.mean, fact.variance, fact.covariance) if part]
        self.law_names = free_in(parts) - set(self.random)

    def once(self, entry: Hashable, analyse: Callable[[], T]) -> T:
        """The result of an analysis that is the same in every world."""
        if entry not in self._analyses:
            self._analyses[entry] = analyse()
        result: T = self._analyses[entry]
        return result


class World:
    def __init__(self, setting: Setting, seed: int, style: Style = USUAL) -> None:
        self.setting, self.quantities, self.seed, self.style = setting, setting.quantities, seed, style
        self.values: dict[Key, Value] = {}
        self.stamps = defaultdict[str, int](int)  # changes whenever the name's value does
        self.cache: dict[Hashable, tuple[Any, Any]] = {}
        self.clock = self.work = 0
        self.most_work = MAX_WORK
        self.outcome: RandomValues | None = None  # inside an expectation
        self.pinned: frozenset[Key] = frozenset()  # bound, and so not drawn even if random
        self.differences = 0  # how many derivatives enclose this point
        self.pending_error = arb(0)
        self._drawing: set[Key] = set()

    def __call__(self, node: Node) -> Value:
        return self.setting.evaluate(node, self)

    def number(self, node: Node) -> arb:
        value = self.setting.evaluate(node, self)
        if not isinstance(value, arb):
            raise Undefined("the sizes do not fit")
        return value

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > self.most_work:
            raise TooMuchWork

    def give_up(self) -> None:
        """Stop what is foreseen to take too much work. That costs all that is left, as trying it would have."""
        self.work = max(self.work, self.most_work + 1)
        raise TooMuchWork

    def stream(self, *key: object) -> Random:
        return stream_of(self.seed, *key)

    def uniform(self, low: float, high: float, *key: object) -> arb:
        """The first number of a stream."""
        return uniforms(self.seed, key, low, high)[0]

    def get(self, key: Key) -> Value:
        if self.outcome and key[0] in self.outcome.names and key not in self.pinned:
            return self.outcome.value(key)
        value = self.values.get(key)
        if value is None:
            value = self.values[key] = self.sample(key)
        return value

    def sample(self, key: Key, salt: object = None) -> Value:
        """A fresh value for a name, within what is declared of it."""
        if key[0] not in self.quantities:
            raise Undecidable("an index is used outside its sum")
        if key in self._drawing:
            raise Undefined("the assumptions refer to each other")
        self._drawing.add(key)
        try:
            return self.setting.draw(self, key, salt)
        finally:
            self._drawing.discard(key)

    def hidden(self, key: Key, make: Callable[[], Value]) -> Value:
        """A parameter that has no name in the text, such as the probabilities of a random variable."""
        key = ("#", *key)
        self.spend(1 if key in self.values else 20)
        if key not in self.values:
            self.values[key] = make()
        return self.values[key]

    def touch(self, name: str) -> None:
        self.clock += 1
        self.stamps[name] = self.clock

    def binding(self, key: Key) -> "Binding":
        return Binding(self, key)

    def move(self, key: Key, value: Value) -> None:
        """Change a value for good, keeping the structure declared for it."""
        self.values[key] = value if key[0] == "#" else structured(value, self.quantities[key[0]].facts.traits)
        self.cache.clear()

    def remembered(
        self, entry: Hashable, names: frozenset[str], compute: Callable[..., Any], *arguments: object
    ) -> Any:
        """`compute(*arguments)`, which is done again only when one of the names has changed."""
        stamps = [self.differences > 0, *map(self.stamps.__getitem__, names)]
        found = self.cache.get(entry)
        if found is None or found[0] != stamps:
            found = self.cache[entry] = stamps, compute(*arguments)
        return found[1]

    def side(self, node: Node) -> Value:
        """The value of one side of a claim. It is remembered, since a claim is retried with edits to the other."""
        value: Value = self.remembered(
            ("side", node), node.free | self.setting.law_names, self.setting.evaluate, node, self
        )
        return value

    def kept(self, entry: Hashable, compute: Callable[[], T]) -> T:
        """A result that no binding changes."""
        found = self.cache.get(entry)
        if found is None:
            found = self.cache[entry] = None, compute()
        result: T = found[1]
        return result

    def approximate(self, value: Value, error: arb, scale: arb) -> Value:
        """Add a method's error to the ball. Inside a derivative the error is smooth, so it is added afterwards."""
        if not self.differences:
            return widened(value, error)
        if scale > 0:
            self.pending_error = self.pending_error.max((error / scale).abs_upper())
        return value

    def twin(self, setting: Setting) -> "World":
        """The same values, for other trees."""
        world = World(setting, self.seed, self.style)
        world.values = dict(self.values)
        return world


class Binding:
    """Lets a name take other values for the length of a `with` block, which is given the function that sets it."""

    def __init__(self, world: World, key: Key) -> None:
        self._world, self._key = world, key
        self._before = world.values.get(key), world.pinned, world.stamps[key[0]]

    def __enter__(self) -> Callable[[Value], None]:
        self._world.pinned |= {self._key}
        return self._assign

    def _assign(self, value: Value) -> None:
        self._world.values[self._key] = value
        self._world.touch(self._key[0])

    def __exit__(self, *_: object) -> None:
        world, key = self._world, self._key
        old, world.pinned, world.stamps[key[0]] = self._before
        if old is None:
            world.values.pop(key, None)
        else:
            world.values[key] = old


def with_entry(value: Value, position: int, item: arb) -> Value:
    items = entries(value)
    items[position] = item
    return from_entries(*dimensions(value), items)
