"""Functions and densities that the text does not define, as random smooth ones."""

from collections.abc import Sequence
from contextlib import closing
from functools import reduce
from itertools import product

from flint import arb

from derive.checking.worlds.conditions import key_of
from derive.checking.worlds.values import Undecidable, Undefined, Value, entries, equal, from_entries, plus, whole
from derive.checking.worlds.variables import outcomes, support
from derive.checking.worlds.world import Setting, World
from derive.reading.facts import Facts
from derive.reading.families import FAMILIES
from derive.reading.tree import Node, arguments

MAX_VARIABLES = 7


def _mixtures(world: World, label: object, inputs: Sequence[arb], count: int) -> list[arb]:
    """A few fixed random affine functions of the inputs."""

    def coefficients() -> list[list[arb]]:
        stream = world.stream(label)
        return [[arb(stream.uniform(-1, 1)) for _ in range(len(inputs) + 1)] for _ in range(count)]

    world.spend(count * len(inputs) // 4 + 2)
    rows = world.remembered((label, len(inputs)), frozenset(), coefficients)
    return [sum((a * x for a, x in zip(row, inputs, strict=False)), row[-1]) for row in rows]


def function(node: Node, world: World) -> Value:
    quantity = world.quantities[node.name]
    inputs = [item for arg in node.args for item in entries(world(arg))]
    rows, columns = (whole(world(size)) for size in quantity.shape) if quantity.shape else (1, 1)
    traits, items = quantity.facts.traits, []
    for position in range(rows * columns):
        a, b, c = _mixtures(world, (node.name, position), inputs, 3)
        if traits & {"convex", "concave"}:
            items.append((a.exp().log1p() + b * b / 4 + c) * (1 if "convex" in traits else -1))
        else:
            items.append(a.sin().exp() + b * b / 4 + c.atan() / 5)
    return from_entries(rows, columns, items)


def _variables(setting: Setting, letter: str | None = None) -> dict[str, Node]:
    """The variables of one density, or of all, each with a node that stands for it."""
    if ("variables", letter) not in setting.notes:
        densities = [
            node for tree in setting.trees for node in tree.walk() if node.op == "pdf" and letter in (None, node.name)
        ]
        setting.notes["variables", letter] = {
            value.name: value.args[0] for node in densities for value in arguments(node)
        }
    found: dict[str, Node] = setting.notes["variables", letter]
    return found


def _states(world: World, name: str, node: Node) -> Sequence[Value]:
    """The few values that a density's variable takes."""
    if variable := world.setting.notes.get(("values of", name)):
        law = world.quantities[variable].facts.law
        if not law:
            return support(world, (variable,))
        low, high = FAMILIES[law.name].support(*map(world, law.args))
        return [arb(k) for k in range(whole(arb(low)), whole(arb(high)) + 1)]
    base = next((part for part in node.walk() if part.op in ("sym", "member")), None)
    if base is None or base.name not in world.quantities:
        raise Undecidable("a density of a number or an index is not understood")
    if choices := world.quantities[base.name].facts.choices:
        return [world(choice) for choice in choices]
    key = (base.name, *[1] * len(base.args))
    count = 3 if len(_variables(world.setting)) < 4 and world.style.spread != "small" else 2
    states: list[Value] = world.remembered(
        ("states of", name), frozenset(), lambda: [world.sample(key, (name, k)) for k in range(count)]
    )
    return states


def density(node: Node, world: World) -> Value:
    """p(x | y), from one joint distribution over all the variables that p has in this step."""
    values = {part.name: world(part.args[0]) for part in arguments(node)}
    if "" in values or len(values) < len(arguments(node)):
        raise Undecidable("the variables of this density are not understood")
    given = {part.name: values[part.name] for part in node.args[-1].args} if node.args[-1].op == "given" else {}
    names = {*values, *_variables(world.setting, node.name)}
    linked = node.name != "q" and all(("values of", name) in world.setting.notes for name in names)
    top, bottom = (
        _probability(world, known) if linked else _mass(world, node.name, known) for known in (values, given)
    )
    if bottom.contains(0):
        raise Undefined("the condition has no probability")
    return top / bottom


def _probability(world: World, known: dict[str, Value]) -> arb:
    total = arb(0)
    with closing(outcomes(world, 1)) as paths:
        for outcome in paths:
            taken = [outcome.value((world.setting.notes["values of", name],)) for name in known]
            if all(map(equal, taken, known.values())):
                total += outcome.weight
    return total


def _mass(world: World, letter: str, known: dict[str, Value]) -> arb:
    variables = _variables(world.setting, letter)
    if len(variables) > MAX_VARIABLES:
        raise Undecidable("the density has too many variables")
    # Variables that are independent given the rest share no factor.
    facts = [world.quantities[name].facts if name in world.quantities else Facts() for name in variables]
    apart = [
        at
        for at, fact in enumerate(facts)
        if "conditionally independent" in fact.traits or set(variables) <= fact.independent_of
    ]
    rest = [at for at in range(len(variables)) if at not in apart]
    groups = [(at, *rest) for at in apart] or [tuple(rest)]
    entry = (
        "mass",
        letter,
        tuple((name, *(item.mid().man_exp() for item in entries(value))) for name, value in known.items()),
    )
    if entry in world.cache:
        mass: arb = world.cache[entry][1]
        return mass
    total = arb(0)
    for point in product(
        *([known[name]] if name in known else _states(world, name, node) for name, node in variables.items())
    ):
        energy = arb(0)
        for group in groups:
            a, b = _mixtures(world, (letter, group), [item for at in group for item in entries(point[at])], 2)
            energy += (3 * a).sin() + (2 * b).sin()
        total += energy.exp()
    world.cache[entry] = None, total
    return total


def over(node: Node, world: World) -> Value:
    body, variable = node.args
    # With no density to give the variable its values, this is any linear functional: true of all, true of the integral.
    known = node.name in _variables(world.setting) or ("values of", node.name) in world.setting.notes
    terms = []
    states = _states(world, node.name, variable)
    with world.binding(key_of(variable, world)) as assign:
        for at, state in enumerate(states):
            assign(state)
            terms.append(world(body) * (1 if known else arb(world.stream(node.name, at).uniform(0.5, 2))))
    return reduce(plus, terms)
