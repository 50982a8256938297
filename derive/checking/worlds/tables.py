"""Densities that the text does not define, as random joint tables over a few values of each variable.

A table is a smooth positive function that is normalised over those values, so it can be read between them too.
A `value` node may list all the `states` of its variable, and the `parents` given which it is independent of the
variables before it.
"""

from collections.abc import Hashable, Sequence
from contextlib import closing
from functools import reduce
from typing import Literal, NamedTuple

from flint import arb

from derive.checking.worlds.averaging import NO_PROBABILITY
from derive.checking.worlds.calculus import dies_away, thin_tailed
from derive.checking.worlds.conditions import key_of
from derive.checking.worlds.unknowns import bump, mixtures
from derive.checking.worlds.values import Undecidable, Undefined, Value, entries, equal, exactly, plus, whole
from derive.checking.worlds.variables import outcomes, support
from derive.checking.worlds.world import Setting, World
from derive.reading.families import FAMILIES
from derive.reading.tree import Node, Op, arguments, free_in, make, num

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
    return [*map(world, written), world.uniform(2, 3, name)]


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
    states: list[Value] = world.remembered(("states of", name), frozenset(), _drawn, world, name, node)
    return states


def _drawn(world: World, name: str, node: Node) -> list[Value]:
    if node.op not in ("sym", "member", "pow") or node.name not in world.quantities and node.op != "pow":
        return [world(node), world(node) * 2 + world(node) * world.uniform(0, 1, name)]
    base = next((part for part in node.walk() if part.op in ("sym", "member")), None)
    if base is None or base.name not in world.quantities:
        raise Undecidable("a density of a number or an index is not understood")
    if choices := world.quantities[base.name].facts.choices:
        return [world(choice) for choice in choices]
    key = (base.name, *[1] * len(base.args))
    count = 3 if len(_variables(world.setting)) < 4 and world.style.spread != "small" else 2
    picked = [world(value) for value in _picked(world.setting, name)]
    drawn = [world.sample(key, (name, k)) for k in range(min(len(picked), count - 1), count)]
    return list({exactly(value): value for value in picked + drawn}.values()) if picked else drawn


def _picked(setting: Setting, variable: str) -> list[Node]:
    """The names that an indicator sets a summed variable to. They are among its values, or it would never count."""

    def found() -> list[Node]:
        nodes = [node for tree in setting.trees if tree.has("indicator", "cases") for node in tree.walk()]
        bound = free_in(name for node in nodes for name in node.bound)
        totals = (node for node in nodes if node.op == "over" and node.name == variable)
        tests = (test for total in totals for test in total.walk() if test.op == "rel" and total.args[1] in test.args)
        names = (side for test in tests if test.name == "=" for side in test.args if side.op == "sym")
        return [name for name in dict.fromkeys(names) if name.name not in bound]

    return setting.once(("picked", variable), found)


def density(node: Node, world: World) -> Value:
    """p(x | y), from one joint distribution over all the variables that p has in this step."""
    parts = arguments(node)
    values = {part.name: world.setting.evaluate(part.args[0], world) for part in parts}
    if "" in values or len(values) < len(parts):
        raise Undecidable("the variables of this density are not understood")
    source = world.setting.once(("source", node), lambda: _source(node, world))
    if source == "function":
        inputs = [item for value in values.values() for item in entries(value)]
        bend, tilt = mixtures(world, (node.name, *values), inputs, 2)
        return thin_tailed(inputs, bend, tilt)
    given = [part.name for part in node.args[-1].args] if node.args[-1].op == "given" else []
    if isinstance(source, _Table):
        known = {name: _State.of(name, value) for name, value in values.items()}
        top, bottom = source.mass(world, known), source.mass(world, {name: known[name] for name in given})
    else:
        top, bottom = _probability(world, values), _probability(world, {name: values[name] for name in given})
    if bottom.contains(0):
        raise Undefined(*NO_PROBABILITY)
    return top / bottom


def _source(node: Node, world: World) -> "_Table | Literal['function', 'outcomes']":
    """Where a density takes its values from."""
    setting = world.setting
    if dies_away(node, world):
        return "function"  # it is integrated over the line, and so is just some function
    names = {*(part.name for part in arguments(node)), *_variables(setting, node.name)}
    if node.name != "q" and names <= setting.values_of.keys():
        return "outcomes"
    return setting.once(("table", node.name), lambda: _Table(setting, node.name))


def _probability(world: World, known: dict[str, Value]) -> arb:
    total = arb(0)
    with closing(outcomes(world, 1)) as paths:
        for outcome in paths:
            taken = [outcome.value((world.setting.values_of[name],)) for name in known]
            if all(map(equal, taken, known.values())):
                total += outcome.weight
    return total


class _State(NamedTuple):
    """A value of one variable."""

    key: Hashable
    items: list[arb]

    @classmethod
    def of(cls, name: str, value: Value) -> "_State":
        return cls((name, exactly(value)), entries(value))


class _Table:
    """The joint distribution that one letter stands for."""

    def __init__(self, setting: Setting, letter: str) -> None:
        self.letter, self.variables = letter, _variables(setting, letter)
        if any(letter in value.free and value.has("pdf") for value in self.variables.values()):
            raise Undecidable("a density has itself among its parameters")
        if len(self.variables) > MAX_VARIABLES:
            raise Undecidable("the density has too many variables")
        listed = {name: _marked(value, "parents") for name, value in self.variables.items()}
        self.is_factored = any(listed.values())
        self.parents = {name: [part.name for part in found.args] if found else [] for name, found in listed.items()}

    def mass(self, world: World, known: dict[str, _State]) -> arb:
        """The sum over the variables that are not known."""
        entry = self.letter, frozenset([state.key for state in known.values()])
        return world.kept(entry, lambda: self._summed(world, known))

    def _summed(self, world: World, known: dict[str, _State]) -> arb:
        for name, value in self.variables.items():
            if name not in known:
                states = _states(world, name, value.args[0])
                return sum([self.mass(world, {**known, name: _State.of(name, state)}) for state in states], arb(0))
        if self.is_factored:
            return reduce(arb.__mul__, [self._conditional(world, name, known) for name in self.variables])
        return _weight(world, self.letter, [item for name in self.variables for item in known[name].items])

    def _conditional(self, world: World, name: str, point: dict[str, _State]) -> arb:
        """The probability of one variable given its parents."""
        label, parents = (self.letter, name), [point[parent] for parent in dict.fromkeys(self.parents[name])]

        def chance() -> arb:
            given = [item for parent in parents for item in parent.items]
            states = [point[name].items, *map(entries, _states(world, name, self.variables[name].args[0]))]
            own, *weights = (_weight(world, label, state + given) for state in states)
            return own / sum(weights, arb(0))

        return world.kept((label, point[name].key, *[parent.key for parent in parents]), chance)


def _weight(world: World, label: Hashable, point: Sequence[arb]) -> arb:
    a, b = mixtures(world, label, point, 2)
    weight = bump(3 * a) * bump(2 * b)
    return weight**4 if world.style.spread == "edges" and world.seed % 2 else weight  # some laws are nearly certain


def over(node: Node, world: World) -> Value:
    body, variable = node.args
    # With no density to give the variable its values, this is any linear functional: true of all, true of the integral.
    known = node.name in _variables(world.setting) or node.name in world.setting.values_of
    known = known or bool(_picked(world.setting, node.name))
    terms = []
    states = _states(world, node.name, variable)
    with world.binding(key_of(variable, world)) as assign:
        for at, state in enumerate(states):
            assign(state)
            terms.append(world(body) * (1 if known else world.uniform(0.5, 2, node.name, at)))
    return reduce(plus, terms)
