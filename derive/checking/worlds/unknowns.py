"""Functions and densities that the text does not define, as random smooth ones."""

from collections.abc import Sequence
from contextlib import closing
from functools import reduce
from itertools import product

from flint import arb

from derive.checking.worlds.calculus import dies_away
from derive.checking.worlds.conditions import key_of
from derive.checking.worlds.values import Undecidable, Undefined, Value, entries, equal, from_entries, plus, whole
from derive.checking.worlds.variables import outcomes, support
from derive.checking.worlds.world import Setting, World
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import Facts
from derive.reading.families import FAMILIES
from derive.reading.names import stem
from derive.reading.tree import INEQUALITIES, Node, arguments, make, num

MAX_VARIABLES = 7


def _mixtures(world: World, label: object, inputs: Sequence[arb], count: int) -> list[arb]:
    """A few fixed random affine functions of the inputs."""

    def coefficients() -> list[list[arb]]:
        stream = world.stream(label)
        return [[arb(stream.uniform(-1, 1)) for _ in range(len(inputs) + 1)] for _ in range(count)]

    world.spend(count * len(inputs) // 4 + 2)
    rows = world.remembered((label, len(inputs)), frozenset(), coefficients)
    return [sum((a * x for a, x in zip(row, inputs, strict=False)), row[-1]) for row in rows]


def _bump(x: arb) -> arb:
    """Smooth, positive and lopsided. A ratio is much quicker than a sine at this precision."""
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
    is_signed = may_be_negative and world.setting.note("signs matter", lambda: _signs_matter(world.setting.trees[0]))
    rank = sorted(world.quantities).index(node.name) if is_signed else 0
    shift = 3 * ((world.seed >> rank % 3) % 2) if is_signed else 0  # neighbours take each pair of signs
    for position in range(rows * columns):
        a, b, c = _mixtures(world, (node.name, position), inputs, 3)
        if traits & {"convex", "concave"}:
            items.append((a.exp().log1p() + b * b / 4 + c - shift) * (1 if "convex" in traits else -1))
        elif node.name.startswith(r"\mathrm{in "):  # a set: about two values in three are in it
            items.append((50 * a).sin() + 0.5)
        elif dies_away(node, world):
            items.append(((a + c) ** 2 + 1 - shift) * (b - sum(x * x for x in inputs) / 2).exp())
        else:
            items.append(_bump(a) + b * b / 4 + c / (5 + 5 * c * c) - shift)
    return from_entries(rows, columns, items)


def _signs_matter(conclusion: Node) -> bool:
    if conclusion.has("argmax", "argmin") and conclusion.has("pow"):
        return True
    return conclusion.name in INEQUALITIES or any(node.name in ("abs", "sign", "relu") for node in conclusion.walk())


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


def _values(setting: Setting, name: str) -> list[Node]:
    """All that a variable is set to in the step."""
    return [node.args[0] for tree in setting.trees for node in tree.walk() if node.op == "value" and node.name == name]


def _limits(setting: Setting, name: str) -> tuple[Node, ...]:
    """The index and limits of the sum that runs over a variable's values."""
    values = _values(setting, name)
    sums = (node for tree in setting.trees for node in tree.walk() if node.op == "sum" and node.args[3].op != "const")
    return next(
        (node.args[1:4] for node in sums if any(node.args[1] in value.walk() and value.size < 3 for value in values)),
        (),
    )


def _numbers(world: World, name: str) -> list[Value]:
    """The numbers that a variable is set to, and one more."""
    written = sorted({value for value in _values(world.setting, name) if not value.free}, key=repr)
    return [*map(world, written), arb(world.stream(name).uniform(2, 3))]


def _states(world: World, name: str, node: Node) -> Sequence[Value]:
    """The few values that a density's variable takes."""
    if variable := world.setting.notes.get(("values of", name)):
        law = world.quantities[variable].facts.law
        if not law:
            return support(world, (variable,))
        low, high = FAMILIES[law.name].support(*map(world, law.args))
        return [arb(k) for k in range(whole(arb(low)), whole(arb(high)) + 1)]
    if limits := world.setting.note(("limits", name), lambda: _limits(world.setting, name)):
        index, low, high = limits
        value = next(value for value in _values(world.setting, name) if index in value.walk())
        return [world(make("at", value, index, num(k))) for k in range(whole(world(low)), whole(world(high)) + 1)]
    if node.op not in ("sym", "member", "pow") or node.name not in world.quantities and node.op != "pow":
        return (
            [world(node), world(node) * 2 + world(node) * world.stream(name).random()]
            if node.free
            else _numbers(world, name)
        )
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
        weight = arb(1)
        for group in groups:
            a, b = _mixtures(world, (letter, group), [item for at in group for item in entries(point[at])], 2)
            weight *= _bump(3 * a) * _bump(2 * b)
        total += weight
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
