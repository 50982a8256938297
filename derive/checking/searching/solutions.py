"""Move a world onto the set where its premises hold."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise, product

from flint import arb

from derive.checking.worlds import roots
from derive.checking.worlds.conditions import gaps, holds, key_of
from derive.checking.worlds.sampling import admits, has_structure, limits
from derive.checking.worlds.values import (
    Undefined,
    Unmet,
    Value,
    dimensions,
    entries,
    from_entries,
    identity,
    magnitude,
    whole,
)
from derive.checking.worlds.world import Key, World
from derive.reading.degrees import degree_in
from derive.reading.tree import Node, free_in

MAX_UNKNOWNS = 60
_SCALES = (1, 0.5, 2, 0.2, 6, 0.03)


@dataclass
class Premises:
    """`solved` are equations being solved for the `unknowns`; `assumed` hold for every value of a free index."""

    solved: Sequence[Node] = ()
    assumed: Sequence[Node] = ()
    unknowns: Sequence[str] = ()
    nonlinear: bool = field(default=False, init=False)  # some solution came from Newton's method alone

    def __bool__(self) -> bool:
        return bool(self.solved or self.assumed)

    def worlds(self, world: World, conclusion: Node) -> Iterator[World]:
        """The world at each solution in turn."""
        unknown = self._scalar_unknown(world)
        scanned = unknown is not None and not any(unknown.name in condition.free for condition in self.assumed)
        self._project(world, [] if scanned else self.solved, conclusion)
        if unknown is None or not scanned:
            yield world
            return
        key, found = key_of(unknown, world), False
        for point in self._candidates(world, key, conclusion):
            world.move(key, point)
            try:
                fits = admits(world, world.quantities[key[0]].facts, point) and holds(self.solved[0], world)
            except (Undefined, ZeroDivisionError):
                continue
            if fits:
                found = True
                yield world
        if not found:
            raise Undefined("the equation before has no solution")

    def _scalar_unknown(self, world: World) -> Node | None:
        if len(self.solved) != 1 or not self.unknowns:
            return None
        premise, name = self.solved[0], self.unknowns[0]
        uses = {node for node in premise.walk() if node.op in ("sym", "member") and node.name == name}
        if len(uses) != 1 or not (unknown := uses.pop()).free <= premise.free or name in world.setting.random:
            return None
        scalar = isinstance(world(unknown), arb) and not world.quantities[name].facts.traits & {"simplex"}
        named = [world.quantities[other] for other in premise.free & world.quantities.keys()]
        shapes = [tuple(size.name for size in found.shape or ()) for found in named]
        if scalar and any(shape not in ((), ("1", "1")) for shape in shapes):
            scalar = all(isinstance(world(gap), arb) for gap in gaps(premise))
        return unknown if scalar else None

    def _candidates(self, world: World, key: Key, conclusion: Node) -> list[arb]:
        """Every zero of the premise; for inequalities also the conclusion's, and points between them all."""
        premise, sampled = self.solved[0], entries(world.get(key))[0]
        low, high, _ = limits(world, world.quantities[key[0]].facts)
        ranges = any(node.op == "rel" and node.name != "=" for node in premise.walk())
        points: list[arb] = []
        for gap in [*gaps(premise), *(gaps(conclusion) if ranges else ())]:

            def curve(point: arb, gap: Node = gap) -> arb:
                world.spend(8)
                world.values[key] = point
                world.touch(key[0])
                return entries(world(gap))[0]

            found = roots.zeros(curve, low, high)
            points += [sampled] if found is None else found
        if ranges:
            ordered = sorted(points, key=lambda point: point.mid())
            points += [((a + b) / 2).mid() for a, b in pairwise(ordered) if b - a > 2.0**-60] + roots.grid(low, high)[
                3:-3:2
            ]
            points += [(point + side * (1 + abs(point)) / 1024).mid() for point in ordered for side in (1, -1)]
        return sorted(points, key=lambda point: (not point.is_integer(), abs(point.mid())))

    def _project(self, world: World, solved: Sequence[Node], conclusion: Node) -> None:
        parts = [
            (part, every)
            for every, group in ((False, solved), (True, self.assumed))
            for whole_one in group
            for part in _conjuncts(whole_one, world.seed)
        ]
        equations = [(part, every) for part, every in parts if part.op == "rel" and part.name == "="]
        if equations:
            start = dict(world.values)
            try:
                self._solve(world, equations, bool(solved))
            except (Undefined, ZeroDivisionError):
                if not solved or conclusion.name != "=" or conclusion.args[0].op != "sym":
                    raise
                world.values, self.nonlinear = start, True  # start again, from the solution that is claimed
                world.cache.clear()
                world.move(key_of(conclusion.args[0], world), world(conclusion.args[1]))
                self._solve(world, equations, True)
        for part, every in (entry for entry in parts if entry not in equations):
            if not _rescaled(world, part, every, _SCALES[: 1 if equations else None]):
                raise Unmet
        if not all(is_met(world, part, every) for part, every in parts[:-1] if (part, every) not in equations):
            raise Unmet

    def _solve(self, world: World, equations: Sequence[tuple[Node, bool]], solving: bool) -> None:
        def residual() -> list[arb]:
            return [
                item
                for part, every in equations
                for _ in _instances(world, part, every)
                for item in entries(world(part.args[0]) - world(part.args[1]))
            ]

        first = residual()
        if all(item.contains(0) for item in first):
            return
        names = free_in(part for part, _ in equations) | world.setting.law_names
        movable = [key for key in world.values if key[0] == "#" or key[0] in names and _can_move(world, key)]
        plain = {key[0] for key in movable if key[0] != "#" and not has_structure(world.quantities[key[0]].facts)}
        moved = self.unknowns if solving else _linear_in([part for part, _ in equations], sorted(plain), world.seed)
        chosen, start = [key for key in movable if key[0] in moved], dict(world.values)
        for keys in [chosen, movable] if chosen and chosen != movable else [movable]:
            try:
                affine = _newton(world, keys, residual, scatter=solving or len(first) == 1 == len(keys))
            except (Undefined, ZeroDivisionError):
                if keys is movable:
                    raise
                world.values = dict(start)
                world.cache.clear()
                continue
            self.nonlinear |= solving and not affine
            is_long = any(part.size > 9 for part, _ in equations)
            if not solving and any(key[0] != "#" and _is_degenerate(world.values[key], is_long) for key in keys):
                raise Undefined("the assumptions leave only zero or one")
            return


def _linear_in(equations: Sequence[Node], names: Sequence[str], seed: int) -> Sequence[str]:
    """Names in which all the equations are linear, so that one step solves them; empty if there are none.

    Worlds differ in which they try first, since a product may vanish by either factor.
    """
    chosen = frozenset[str]()
    for name in (*names[seed % len(names) :], *names) if names else ():
        degrees = [max(degree_in(side, chosen | {name}) for side in each.args) for each in equations]
        if max(degrees) <= 1 and any(name in each.free and chosen.isdisjoint(each.free) for each in equations):
            chosen |= {name}
    return () if any(chosen.isdisjoint(each.free) for each in equations) else sorted(chosen)


def is_met(world: World, condition: Node, every: bool) -> bool:
    return all(holds(condition, world) for _ in _instances(world, condition, every))


def _rescaled(world: World, inequality: Node, every: bool, scales: Sequence[float]) -> bool:
    """Shrink or stretch the values on the left of an inequality until it holds, if that keeps them in their domains."""
    start: dict[Key, Value] = {}
    for scale in scales:
        for key, value in start.items():
            world.move(key, value * scale)
        inside = all(admits(world, world.quantities[key[0]].facts, world.values[key]) for key in start)
        if inside and is_met(world, inequality, every):
            return True
        names = inequality.args[0].free
        start = start or {
            key: value for key, value in world.values.items() if key[0] in names and _can_move(world, key)
        }
    return False


def _is_degenerate(value: Value, is_long: bool) -> bool:
    """Whether solving gave 0, the identity matrix, or 1 in a long equation. False steps would hold there."""
    if isinstance(value, arb):
        return is_long and bool(min(magnitude(value), magnitude(abs(value) - 1)) < 2.0**-12)
    rows, columns = dimensions(value)
    return bool(magnitude(value) < 2.0**-12 or rows == columns and magnitude(value - identity(rows)) < 2.0**-12)


def _can_move(world: World, key: Key) -> bool:
    quantity = world.quantities[key[0]]
    tied = len(key) > 1 and quantity.facts.traits & {"simplex", "orthonormal members"}
    return not (
        quantity.is_size
        or quantity.index_range
        or quantity.facts.choices
        or quantity.facts.traits & {"integer", "singular", "idempotent", "one-hot"}
        or tied
    )


def _newton(world: World, keys: Sequence[Key], residual: Callable[[], list[arb]], scatter: bool) -> bool:
    shapes = [dimensions(world.values[key]) for key in keys]
    start = [item for key in keys for item in entries(world.values[key])]
    if not 0 < len(start) <= MAX_UNKNOWNS:
        raise Unmet

    def place(point: Sequence[arb]) -> list[Value]:
        rest = list(point)
        for key, (rows, columns) in zip(keys, shapes, strict=True):
            world.move(key, from_entries(rows, columns, rest[: rows * columns]))
            del rest[: rows * columns]
        return [world.values[key] for key in keys]

    def field(point: Sequence[arb]) -> list[arb]:
        place(point)
        world.spend(20 + 4 * len(point))
        return residual()

    scale = (1, 1, 0.3, 4, 1, 40)[world.seed % 6] if scatter and world.style.spread != "small" else 1
    bounded = any(
        key[0] != "#" and any(sign[0] == "<" for sign, _ in world.quantities[key[0]].facts.bounds) for key in keys
    )
    point, affine = roots.newton(field, [x * (1 if bounded else scale) for x in start])
    for key, value in zip(keys, place(point), strict=True):
        if key[0] != "#" and not admits(world, world.quantities[key[0]].facts, value):
            raise Unmet
    return affine


def _conjuncts(condition: Node, seed: int) -> Iterator[Node]:
    """The parts that must all hold; of alternatives, each world takes one."""
    if condition.op == "and":
        for part in condition.args:
            yield from _conjuncts(part, seed)
    elif condition.op == "or":
        yield from _conjuncts(condition.args[seed % len(condition.args)], seed)
    else:
        yield condition


def _instances(world: World, condition: Node, every: bool) -> Iterator[None]:
    """Give the condition's free indices each of their values, or leave them as they are."""
    names = sorted(condition.free & world.quantities.keys()) if every else ()
    ranges = {name: top for name in names if (top := world.quantities[name].index_range)}
    if not ranges:
        yield None
        return
    with ExitStack() as stack:
        counts = [range(1, whole(world(top)) + 1) for top in ranges.values()]
        assigns = [stack.enter_context(world.binding((name,))) for name in ranges]
        for values in product(*counts):
            for assign, value in zip(assigns, values, strict=True):
                assign(arb(value))
            yield None
