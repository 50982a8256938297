"""Functions that the text does not define, as random smooth ones."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from operator import mul

from flint import arb

from derive.checking.worlds.calculus import dies_away, thin_tailed
from derive.checking.worlds.sampling import sides
from derive.checking.worlds.values import Value, entries, from_entries
from derive.checking.worlds.world import World, stream_of
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.names import stem
from derive.reading.tree import INEQUALITIES, Node


def mixtures(world: World, label: Hashable, inputs: Sequence[arb], count: int) -> list[arb]:
    """A few fixed random affine functions of the inputs."""
    world.spend(count * len(inputs) // 4 + 2)
    return [sum(map(mul, row, inputs), row[-1]) for row in _coefficients(world.seed, label, count, len(inputs) + 1)]


@lru_cache(1024)
def _coefficients(seed: int, label: Hashable, rows: int, columns: int) -> list[list[arb]]:
    stream = stream_of(seed, label)
    return [[arb(stream.uniform(-1, 1)) for _ in range(columns)] for _ in range(rows)]


def bump(x: arb) -> arb:
    """A smooth, positive, asymmetric function. A ratio is much quicker than a sine at this precision."""
    square = x * x
    return (x + square + 2) / (square * 3 + 1)


def function(node: Node, world: World) -> Value:
    quantity = world.quantities[node.name]
    inputs = [item for arg in node.args for item in entries(world(arg))]
    rows, columns = sides(world, quantity.shape)
    traits, items = quantity.facts.traits, []
    if node.name in world.style.tied and rows * columns == 1 and not world.differences and not traits:
        return arb(world.style.tie)  # a classifier's output may equal a label
    shift, is_thin = world.kept(("form", node), lambda: (_shift(node.name, world), dies_away(node, world)))
    for position in range(rows * columns):
        a, b, c = mixtures(world, (node.name, position), inputs, 3)
        if "convex" in traits or "concave" in traits:
            items.append((a.exp().log1p() + b * b / 4 + c - shift) * (1 if "convex" in traits else -1))
        elif node.name.startswith(r"\mathrm{in "):  # a set: about two values in three are in it
            items.append((50 * a).sin() + 0.5)
        elif is_thin:
            items.append(thin_tailed(inputs, a + c, b, shift))
        else:
            items.append(bump(a) + b * b / 4 + c / (5 + 5 * c * c) - shift)
    return from_entries(rows, columns, items)


def _shift(name: str, world: World) -> int:
    """How far a function is lowered. Its values are positive, and so have logarithms, unless signs matter."""
    if world.quantities[name].facts.bounds or stem(name) in DENSITY_LETTERS or world.style.undeclared != "real":
        return 0
    if not world.setting.once("signs matter", lambda: _signs_matter(world.setting.trees[0])):
        return 0
    return 3 * ((world.seed >> sorted(world.quantities).index(name) % 3) % 2)  # neighbours take each pair of signs


def _signs_matter(conclusion: Node) -> bool:
    if conclusion.has("argmax", "argmin") and conclusion.has("pow") or conclusion.has("max", "min"):
        return True
    return conclusion.name in INEQUALITIES or any(node.name in ("abs", "sign", "relu") for node in conclusion.walk())
