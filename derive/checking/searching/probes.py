"""Move the numbers of a world where the conclusion holds to places that no random draw reaches.

Each probe starts from the world's own values, moves one name at a time, and keeps every value in its domain.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf

from flint import arb

from derive.checking.searching.descent import can_be_nudged, is_admissible
from derive.checking.searching.solutions import is_met
from derive.checking.worlds import roots
from derive.checking.worlds.sampling import has_domain, limits, may_be_zero
from derive.checking.worlds.values import FAILURES, Value, each, entries, equal, paired
from derive.checking.worlds.world import Key, World
from derive.reading.facts import SCALAR
from derive.reading.tree import INFINITY, MOMENTS, OPTIMA, Node, literal, minus

MAX_NAMES = 4
_DIGITS = (3, 6, 12, 24, 48, 96, 1000)  # how far out a number is taken
_ESTIMATED = ("diff", "integral", "over", "limit", "pdf", "rounded", *OPTIMA, *MOMENTS)


def _changed(world: World, values: Mapping[Key, Value]) -> World:
    """A copy of the world with other values, which shares what is left of its work."""
    other = world.twin(world.setting)
    other.most_work = world.most_work - world.work
    for key, value in values.items():
        other.move(key, value)
    return other


def _is_allowed(world: World, moved: Iterable[Key]) -> bool:
    """Whether what has moved is still in its domain, and the problem's conditions are still met."""
    return is_admissible(world, moved) and all(is_met(world, tree, True) for tree in world.setting.trees[1:])


def _numbers(world: World, tree: Node) -> list[Key]:
    """The keys of the first few scalars that a tree depends on and that may take any real value."""
    names = tree.free | world.setting.law_names
    keys = (key for key, value in world.values.items() if key[0] in names and isinstance(value, arb))
    return [key for key in keys if can_be_nudged(key, world) and key[0] not in world.setting.random][:MAX_NAMES]


def _range(world: World, key: Key) -> tuple[float, float]:
    """The domain of a name. One with none keeps its sign, since a convention may give it that."""
    facts = world.quantities[key[0]].facts
    if has_domain(facts):
        return limits(world, facts)[:2]
    if world.style.undeclared == "unit":
        return 0, 1
    return (0, inf) if entries(world.values[key])[0] > 0 else (-inf, 0)


def _zeros(tree: Node, world: World, key: Key) -> list[arb]:
    """Where a tree vanishes as one number runs through its domain."""
    with world.binding(key) as assign:

        def curve(point: arb) -> arb:
            world.spend(2)
            assign(point)
            return entries(world(tree))[0]

        return roots.zeros(curve, *_range(world, key)) or []


def has_a_tie(inequality: Node, world: World) -> bool:
    """Whether the two sides are equal at some point inside the domain, other than where one of many numbers is zero."""
    if inequality.has(*_ESTIMATED):
        return False
    gap, keys = minus(*inequality.args), _numbers(world, inequality)
    is_few = len(keys) == len(world.values) <= 2 and all(may_be_zero(world, key[0]) for key in keys)
    with suppress(*FAILURES):
        ties = ({key: point} for key in keys for point in _zeros(gap, world, key) if is_few or not point.contains(0))
        if any(_is_allowed(_changed(world, tie), tie) for tie in ties):
            return True
        if 1 < len(keys) == len(world.values) <= 3:
            lowest = _changed(world, dict(zip(keys, _stationary(gap, world, keys), strict=True)))
            is_inside = all(2.0**-20 < abs(entries(lowest.values[key])[0]) < 2**20 for key in keys)
            return is_inside and _is_allowed(lowest, keys) and equal(*map(lowest, inequality.args))
    return False


def _stationary(tree: Node, world: World, keys: Sequence[Key]) -> list[arb]:
    def height(point: Sequence[arb]) -> arb:
        world.spend(tree.size)
        return entries(_changed(world, dict(zip(keys, point, strict=True)))(tree))[0]

    return roots.newton(partial(roots.gradient, height), [entries(world.values[key])[0] for key in keys])[0]


def far_failure(relation: Node, world: World) -> World | None:
    """A world in which a closed formula fails once a name is very large, or very near an end of its domain."""
    if relation.op != "rel" or relation.has(*_ESTIMATED) or _has_a_series(relation):
        return None
    counts = _counts(relation, world)
    movable = [key for key in world.values if key[0] in relation.free and (can_be_nudged(key, world) or key in counts)]
    names = list(dict.fromkeys(key[0] for key in movable))[:MAX_NAMES]
    for group in [*([name] for name in names), *[names] * (len(names) > 1)]:
        keys = [key for key in movable if key[0] in group]
        for side in (1, 0):
            with suppress(*FAILURES):  # what has no value here has none further out
                for digits in _DIGITS:
                    world.spend(relation.size)
                    far = _changed(world, {key: _pushed(world, key, side, digits) for key in keys})
                    if _is_allowed(far, keys) and _plainly_fails(relation, far):
                        return far
    return None


def _has_a_series(tree: Node) -> bool:
    return tree.has("sum") and any(node.op == "sum" and node.args[3] == INFINITY for node in tree.walk())


def _counts(tree: Node, world: World) -> list[Key]:
    """The whole numbers that may be huge, since they are no size of an array nor the end of a sum."""
    quantities = world.quantities
    if tree.has("sum", "prod", "stack", "member") or any(q.shape not in (None, SCALAR) for q in quantities.values()):
        return []
    whole = (name for name, found in quantities.items() if found.is_size or "integer" in found.facts.traits)
    return [(name,) for name in whole if not quantities[name].facts.choices]


def _pushed(world: World, key: Key, side: int, digits: int) -> Value:
    """A value with each entry moved towards the lower (0) or upper (1) end of its domain."""
    end, factor, value = _range(world, key)[side], arb(10) ** digits, world.values[key]
    if not can_be_nudged(key, world):
        return value * factor if end == inf else value
    if abs(end) < inf:
        return each(lambda item: (end + (item - end) / factor).mid(), value)
    return each(lambda item: (item * factor * (1 if side or item < 0 else -1)).mid(), value)


def _plainly_fails(relation: Node, world: World) -> bool:
    """Whether the sides differ in the wrong way. Far out they often agree to all their digits, which shows nothing."""
    pairs = paired(*map(world, relation.args))
    return any(a > b and relation.name[0] != ">" or a < b and relation.name[0] != "<" for a, b in pairs)


def past_the_poles(conclusion: Node, world: World) -> Iterator[World]:
    """Worlds on the other side of each place in a stated domain where a closed formula stops making sense.

    An integral or series that equals the formula seldom converges there.
    """
    for part in dict.fromkeys(_critical_parts(conclusion)):
        for key in _numbers(world, part):
            if key[0] not in part.free or not has_domain(world.quantities[key[0]].facts):
                continue
            (low, high), here, poles = _range(world, key), entries(world.values[key])[0], []
            with suppress(*FAILURES):
                poles = _zeros(part, world, key)
            for pole in poles[:2]:
                end = high if pole > here else low
                point = ((pole + end) / 2 if abs(end) < inf else pole + (pole - here).sgn() * 0.37).mid()
                with suppress(*FAILURES):
                    if _is_allowed(other := _changed(world, {key: point}), [key]):
                        yield other


def _critical_parts(node: Node) -> Iterator[Node]:
    """The sums that stand in a denominator or under a root, a logarithm or a gamma, outside any integral."""
    if node.op in _ESTIMATED or node.op == "sum":
        return
    is_whole_power = node.op == "pow" and (power := literal(node.args[1])) is not None and power == abs(int(power))
    if node.op == "div":
        yield from _sums(node.args[1])
    elif node.op == "pow" and not is_whole_power or node.op == "fn" and node.name in ("sqrt", "log", "gamma"):
        yield from _sums(node.args[0])
    for arg in node.args:
        yield from _critical_parts(arg)


def _sums(node: Node) -> Iterator[Node]:
    """The factors that are sums, and so may vanish inside a domain."""
    if node.op == "add" and not node.has(*_ESTIMATED):
        yield node
    for arg in node.args[: {"mul": None, "neg": 1, "pow": 1, "div": 1}.get(node.op, 0)]:
        yield from _sums(arg)


def may_diverge(conclusion: Node, world: World) -> bool:
    """Whether it is an equation with an integral, a series, a limit or a moment of a named law."""
    has_law = any(world.quantities[name].facts.law for name in world.setting.random)
    return conclusion.name == "=" and (has_law or conclusion.has("integral", "limit") or _has_a_series(conclusion))
