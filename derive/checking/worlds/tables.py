"""Densities that the text does not define, as random joint tables over a few values of each variable.

A table is a smooth positive function that is normalised over those values, so it can be read between them too.
A `value` node may list all the `states` of its variable, and the `parents` given which it is independent of the
variables before it.
"""

from collections.abc import Sequence
from contextlib import closing
from functools import reduce

from flint import arb

from derive.checking.worlds.calculus import dies_away, thin_tailed
from derive.checking.worlds.conditions import key_of
from derive.checking.worlds.unknowns import bump, mixtures
from derive.checking.worlds.values import Undecidable, Undefined, Value, entries, equal, plus, whole
from derive.checking.worlds.variables import outcomes, support
from derive.checking.worlds.world import Setting, World
from derive.reading.families import FAMILIES
from derive.reading.tree import Node, Op, arguments, make, num

MAX_VARIABLES = 7


def _variables(setting: Setting, letter: str | None = None) -> dict[str, Node]:
    """The variables of one table, or of all, each with a `value` node of it: a plain one, if there is one."""

    def found() -> dict[str, Node]:
        nodes = (node for tree in setting.trees for node in tree.walk() if node.op == "pdf")
        values = [value for node in nodes if letter in (None, node.name) for value in arguments(node)]
        return {value.name: value for value in values} | {
            value.name: value for value in values if value.args[0].op in ("sym", "member")
        }

    return setting.once(("variables", letter), found)


def _marked(value: Node, op: Op) -> Node | None:
    return next((part for part in value.args[1:] if part.op == op), None)


def _values(setting: Setting, name: str) -> list[Node]:
    """All that a variable is set to in the step."""
    return [node.args[0] for tree in setting.trees for node in tree.walk() if node.op == "value" and node.name == name]


def _limits(setting: Setting, name: str) -> tuple[Node, ...]:
    """The value, index and limits of the sum that runs over a variable's values."""
    nodes = [node for tree in setting.trees for node in tree.walk()]
    bound = {node.args[1] for node in nodes if node.op == "over"}  # a sum over i only picks which z_i that is
    for node in (node for node in nodes if node.op == "sum" and node.args[3].op != "const"):
        for value in (part.args[0] for part in node.walk() if part.op == "value" and part.name == name):
            if (
                value.size < 4
                and node.args[1] in value.walk()
                and not value.has("add")
                and (value.op == "sym" or value not in bound)
            ):
                return value, *node.args[1:4]
    return ()


def _numbers(world: World, name: str) -> list[Value]:
    """The numbers that a variable is set to, and one more."""
    written = sorted({value for value in _values(world.setting, name) if not value.free}, key=repr)
    return [*map(world, written), arb(world.stream(name).uniform(2, 3))]


def _states(world: World, name: str, node: Node) -> Sequence[Value]:
    """The few values that a variable takes. `node` is one that it is set to."""
    setting = world.setting
    if variable := setting.values_of.get(name):
        law = world.quantities[variable].facts.law
        if not law:
            return support(world, (variable,))
        low, high = FAMILIES[law.name].support(*map(world, law.args))
        return [arb(k) for k in range(whole(arb(low)), whole(arb(high)) + 1)]
    if known := _variables(setting).get(name):
        node = known.args[0]
        if listed := _marked(known, "states"):
            return [world(state) for state in listed.args]
    if limits := setting.once(("limits", name), lambda: _limits(setting, name)):
        value, index, low, high = limits
        return [world(make("at", value, index, num(k))) for k in range(whole(world(low)), whole(world(high)) + 1)]
    if not node.free:
        return _numbers(world, name)
    states: list[Value] = world.remembered(("states of", name), frozenset(), lambda: _drawn(world, name, node))
    return states


def _drawn(world: World, name: str, node: Node) -> list[Value]:
    if node.op not in ("sym", "member", "pow") or node.name not in world.quantities and node.op != "pow":
        return [world(node), world(node) * 2 + world(node) * world.stream(name).random()]
    base = next((part for part in node.walk() if part.op in ("sym", "member")), None)
    if base is None or base.name not in world.quantities:
        raise Undecidable("a density of a number or an index is not understood")
    if choices := world.quantities[base.name].facts.choices:
        return [world(choice) for choice in choices]
    key = (base.name, *[1] * len(base.args))
    count = 3 if len(_variables(world.setting)) < 4 and world.style.spread != "small" else 2
    return [world.sample(key, (name, k)) for k in range(count)]


def density(node: Node, world: World) -> Value:
    """p(x | y), from one joint distribution over all the variables that p has in this step."""
    values = {part.name: world(part.args[0]) for part in arguments(node)}
    if "" in values or len(values) < len(arguments(node)):
        raise Undecidable("the variables of this density are not understood")
    if dies_away(node, world):  # it is integrated over the line, and so is just some function
        inputs = [item for value in values.values() for item in entries(value)]
        bend, tilt = mixtures(world, (node.name, *values), inputs, 2)
        return thin_tailed(inputs, bend, tilt)
    given = {part.name: values[part.name] for part in node.args[-1].args} if node.args[-1].op == "given" else {}
    names = {*values, *_variables(world.setting, node.name)}
    linked = node.name != "q" and all(name in world.setting.values_of for name in names)
    top, bottom = (
        _probability(world, known) if linked else _mass(world, node.name, known) for known in (values, given)
    )
    if bottom.contains(0):
        raise Undefined("the condition has no probability", "state the law of the variable in the condition")
    return top / bottom


def _probability(world: World, known: dict[str, Value]) -> arb:
    total = arb(0)
    with closing(outcomes(world, 1)) as paths:
        for outcome in paths:
            taken = [outcome.value((world.setting.values_of[name],)) for name in known]
            if all(map(equal, taken, known.values())):
                total += outcome.weight
    return total


def _entry(label: object, point: dict[str, Value]) -> object:
    return label, frozenset((name, *(item.mid().man_exp() for item in entries(value))) for name, value in point.items())


def _mass(world: World, letter: str, known: dict[str, Value]) -> arb:
    """The table's sum over the variables that are not known."""
    variables = _variables(world.setting, letter)
    if any(letter in value.free and value.has("pdf") for value in variables.values()):
        raise Undecidable("a density has itself among its parameters")
    if len(variables) > MAX_VARIABLES:
        raise Undecidable("the density has too many variables")
    entry = _entry(("mass", letter), known)
    if entry not in world.cache:
        if (name := next((name for name in variables if name not in known), None)) is not None:
            states = _states(world, name, variables[name].args[0])
            total = sum((_mass(world, letter, {**known, name: state}) for state in states), arb(0))
        elif any(_marked(value, "parents") for value in variables.values()):
            total = reduce(arb.__mul__, [_conditional(world, letter, value, known) for value in variables.values()])
        else:
            total = _weight(world, letter, [known[name] for name in variables])
        world.cache[entry] = None, total
    mass: arb = world.cache[entry][1]
    return mass


def _conditional(world: World, letter: str, value: Node, point: dict[str, Value]) -> arb:
    """The probability of one variable given its parents."""
    parents = _marked(value, "parents")
    given = {parent.name: point[parent.name] for parent in (parents.args if parents else ())}
    label = letter, value.name
    entry = _entry(label, {**given, value.name: point[value.name]})
    if entry not in world.cache:
        states = [point[value.name], *_states(world, value.name, value.args[0])]
        own, *weights = (_weight(world, label, [state, *given.values()]) for state in states)
        world.cache[entry] = None, own / sum(weights, arb(0))
    chance: arb = world.cache[entry][1]
    return chance


def _weight(world: World, label: object, point: Sequence[Value]) -> arb:
    a, b = mixtures(world, label, [item for value in point for item in entries(value)], 2)
    weight = bump(3 * a) * bump(2 * b)
    return weight**4 if world.style.spread == "edges" and world.seed % 2 else weight  # some laws are nearly certain


def over(node: Node, world: World) -> Value:
    body, variable = node.args
    # With no density to give the variable its values, this is any linear functional: true of all, true of the integral.
    known = node.name in _variables(world.setting) or node.name in world.setting.values_of
    terms = []
    states = _states(world, node.name, variable)
    with world.binding(key_of(variable, world)) as assign:
        for at, state in enumerate(states):
            assign(state)
            terms.append(world(body) * (1 if known else arb(world.stream(node.name, at).uniform(0.5, 2))))
    return reduce(plus, terms)
