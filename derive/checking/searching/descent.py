"""A local search for a counterexample to an inequality, from the world where it is tightest."""

from collections.abc import Iterable

from derive.checking.worlds.conditions import holds
from derive.checking.worlds.sampling import admits
from derive.checking.worlds.values import FAILURES, each, entries
from derive.checking.worlds.world import Key, World
from derive.reading.tree import Node

TURNS = 60
_RIGID = frozenset({"integer", "simplex", "definite", "semidefinite", "orthonormal members", "idempotent", "one-hot"})


def margin_of(inequality: Node, world: World) -> float:
    """The relative gap by which it holds in its tightest entry. It is negative if it fails."""
    left, right = (entries(world.side(side)) for side in inequality.args)
    gaps = [float((b - a) / (abs(a) + abs(b) + 2.0**-200).mid()) for a, b in zip(left, right, strict=True)]
    return min(gaps) if inequality.name[0] == "<" else -max(gaps)


def descend(inequality: Node, margin: float, world: World, most_work: int) -> World | None:
    """Nudge the values, keeping each nudge that narrows the margin. Gives the world once the inequality fails in it."""
    stream, keys = world.stream("descent"), [key for key in world.values if can_be_nudged(key, world)]
    world.work = 0
    for turn in range(TURNS if keys else 0):
        key = stream.choice(keys)
        before, reach = world.values[key], 0.5 ** (turn % 6)
        world.move(key, each(lambda item: (item * (1 + reach * stream.uniform(-0.9, 1.5))).mid(), before))  # noqa: B023
        try:
            found = margin_of(inequality, world) if is_admissible(world) else margin
            if found < -1e-9 and not holds(inequality, world):
                return world
        except FAILURES:
            found = margin
        if found >= margin:
            world.move(key, before)
        margin = min(margin, found)
        if world.work > most_work:
            break
    return None


def can_be_nudged(key: Key, world: World) -> bool:
    if key[0] == "#":
        return True
    quantity = world.quantities[key[0]]
    return not (quantity.is_size or quantity.index_range or quantity.facts.choices or quantity.facts.traits & _RIGID)


def is_admissible(world: World, moved: Iterable[Key] = ()) -> bool:
    """Whether every value is in its declared domain; or only those that have `moved`, or have a bound that has."""
    names = {key[0] for key in moved}
    named = [(key[2][0] if key[:2] == ("#", "value") else key[0], value) for key, value in world.values.items()]
    known = [(name, world.quantities[name].facts, value) for name, value in named if name != "#"]
    return all(admits(world, facts, value) for name, facts, value in known if not names or names & {name, *facts.names})
