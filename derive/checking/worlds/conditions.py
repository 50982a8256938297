"""Whether a condition holds in a world, and where in a world a variable lives."""

from collections.abc import Iterator
from itertools import combinations, starmap

from flint import arb

from derive.checking.worlds.values import ORDERS, Undecidable, order, paired, whole
from derive.checking.worlds.world import Key, World
from derive.reading.tree import Node, minus

CONDITIONS = ("rel", "and", "or", "not")
CUT = frozenset({"abs", "sign", "relu", "max", "min"})  # the functions whose corners `kinks` finds


def key_of(node: Node, world: World) -> Key:
    if node.op not in ("sym", "member"):
        raise Undecidable("this variable is not understood")
    key: Key = (node.name,)
    for index in node.args:
        key += (whole(world.setting.evaluate(index, world)),)
    return key


def holds(condition: Node, world: World) -> bool:
    op = condition.op
    if op == "rel":
        left, right = map(world if world.pinned or world.outcome else world.side, condition.args)
        orders = set(starmap(_rounded_order if condition.has("rounded") else order, paired(left, right)))
        return any(orders) if condition.name == "!=" else orders.issubset(ORDERS[condition.name])
    if op in ("and", "or", "true"):
        return (any if op == "or" else all)(holds(part, world) for part in condition.args)
    return not holds(condition.args[0], world) if op == "not" else not world.number(condition).is_zero()


def _rounded_order(left: arb, right: arb) -> int:
    return 0 if left.overlaps(right) else 1 if left > right else -1


def admits_term(condition: Node, world: World, needs_tie: bool = False) -> bool:
    """Whether the condition on a term holds. The setting notes whether it ever has; with `needs_tie`, ever failed."""
    found, met = holds(condition, world), world.setting.met
    if condition.span and not met.get(condition):
        met[condition] = found != needs_tie
    return found


def gaps(condition: Node) -> Iterator[Node]:
    """Left minus right, for each relation in a condition."""
    if condition.op == "rel":
        yield minus(*condition.args)
    elif condition.op in ("and", "or", "not"):
        for part in condition.args:
            yield from gaps(part)


def kinks(body: Node) -> Iterator[Node]:
    """Expressions at whose zeros the body may jump or bend."""
    for node in body.walk():
        if node.op == "rel":
            yield minus(*node.args)
        elif node.op == "fn" and node.name in ("max", "min"):
            yield from starmap(minus, combinations(node.args, 2))
        elif node.op == "fn" and node.name in CUT:
            yield node.args[0]
        elif node.op == "density" and node.name == "laplace":
            yield minus(*node.args[:2])
