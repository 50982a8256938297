"""Functions that the text does not define, as random smooth ones."""

from collections.abc import Sequence
from operator import mul

from flint import arb

from derive.checking.worlds.calculus import dies_away, thin_tailed
from derive.checking.worlds.values import Value, entries, from_entries, whole
from derive.checking.worlds.world import World
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.names import stem
from derive.reading.tree import INEQUALITIES, Node


def mixtures(world: World, label: object, inputs: Sequence[arb], count: int) -> list[arb]:
    """A few fixed random affine functions of the inputs."""

    def coefficients() -> list[list[arb]]:
        stream = world.stream(label)
        return [[arb(stream.uniform(-1, 1)) for _ in range(len(inputs) + 1)] for _ in range(count)]

    world.spend(count * len(inputs) // 4 + 2)
    rows = world.remembered((label, len(inputs)), frozenset(), coefficients)
    return [sum(map(mul, row, inputs), row[-1]) for row in rows]


def bump(x: arb) -> arb:
    """A smooth, positive, asymmetric function. A ratio is much quicker than a sine at this precision."""
    return (2 + x + x * x) / (1 + 3 * x * x)


def function(node: Node, world: World) -> Value:
    quantity = world.quantities[node.name]
    inputs = [item for arg in node.args for item in entries(world(arg))]
    rows, columns = (whole(world(size)) for size in quantity.shape) if quantity.shape else (1, 1)
    traits, items = quantity.facts.traits, []
    if node.name in world.style.tied and rows * columns == 1 and not world.differences and not traits:
        return arb(world.style.tie)  # a classifier's output may equal a label
    # Values are positive, so that they have logarithms, unless their sign is what is in question.
    may_be_negative = (
        not quantity.facts.bounds and stem(node.name) not in DENSITY_LETTERS and world.style.undeclared == "real"
    )
    is_signed = may_be_negative and world.setting.once("signs matter", lambda: _signs_matter(world.setting.trees[0]))
    rank = sorted(world.quantities).index(node.name) if is_signed else 0
    shift = 3 * ((world.seed >> rank % 3) % 2) if is_signed else 0  # neighbours take each pair of signs
    for position in range(rows * columns):
        a, b, c = mixtures(world, (node.name, position), inputs, 3)
        if traits & {"convex", "concave"}:
            items.append((a.exp().log1p() + b * b / 4 + c - shift) * (1 if "convex" in traits else -1))
        elif node.name.startswith(r"\mathrm{in "):  # a set: about two values in three are in it
            items.append((50 * a).sin() + 0.5)
        elif dies_away(node, world):
            items.append(thin_tailed(inputs, a + c, b, shift))
        else:
            items.append(bump(a) + b * b / 4 + c / (5 + 5 * c * c) - shift)
    return from_entries(rows, columns, items)


def _signs_matter(conclusion: Node) -> bool:
    if conclusion.has("argmax", "argmin") and conclusion.has("pow"):
        return True
    return conclusion.name in INEQUALITIES or any(node.name in ("abs", "sign", "relu") for node in conclusion.walk())
