"""Inputs for a spot check: the checker's worlds, as NumPy arrays, moved to meet each condition."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, get_args

import numpy as np
import sympy as sp
from flint import arb

from derive.algebra.bridge import Bridge
from derive.checking.worlds.evaluate import setting_of
from derive.checking.worlds.sampling import has_domain
from derive.checking.worlds.values import Undecidable, Undefined, entries, precision, whole
from derive.checking.worlds.world import Style, Undeclared, World
from derive.numeric.densities import AllowedRange, parameter_ranges, support_range
from derive.numeric.functions import CompiledFormula, vectorise
from derive.numeric.inputs import python_name
from derive.numeric.requirements import RELATIONS, Requirement, labels, of_range, requirements
from derive.numeric.spot.moves import Inputs, Mover, structured, value_at
from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR, Facts, Quantity, Trait
from derive.reading.formulas import Request, read_request
from derive.reading.names import stem
from derive.reading.tree import ONE, REVERSED, ZERO, Node

_DRAWS = 100  # for each domain, since the formula may be undefined on most
_MAX_MISSES = 30  # draws in a row that cannot be made to meet the conditions
_LONGEST = 200  # of a size that a threshold asks for
_MATRICES = ("A", "B", "M", "Q", "W", "X", "Sigma")
_POSITIVE = ("sigma", "lambda")


class _Condition:
    """A requirement, ready to be tested on inputs."""

    def __init__(self, requirement: Requirement) -> None:
        self.requirement = requirement
        self.sign = next((sign for sign, test in RELATIONS.items() if test is requirement.test), "")
        self._whole = [python_name(requirement.name)] if requirement.name else []
        self._operands: list[CompiledFormula] = [vectorise(operand) for operand in requirement.operands]
        self.names = [*self._whole, *[name for operand in self._operands for name in operand.arguments]]

    def sides(self, inputs: Inputs) -> list[Any]:
        return [*[inputs[name] for name in self._whole], *[value_at(operand, inputs) for operand in self._operands]]

    def holds(self, inputs: Inputs) -> bool:
        """Whether the inputs meet it. An equation must hold to 1e-12, since the code may rely on it."""
        sides = self.sides(inputs)
        return np.allclose(sides[0], sides[1], 1e-12, 1e-12) if self.sign == "=" else self.requirement.test(*sides)

    def residuals(self, inputs: Inputs, margin: float) -> Any:
        left, right = self.sides(inputs)
        if self.sign == "=":
            return np.ravel(left - right)
        excess = left - right if self.sign[0] == "<" else right - left
        return np.ravel(np.maximum(0, excess + margin * np.where(right == 0, 1, np.minimum(np.abs(right), 1))))


class Sampler:
    """Draws values for the formula's names, and for names that are only declared, which a function may also take."""

    def __init__(self, request: Request, assume: str) -> None:
        tree, quantities = request.formula.tree, dict(request.formula.quantities)
        declared = [name for clause in request.clauses for name in clause.facts]
        for name in [name for name in declared if name not in quantities]:
            with suppress(ReadError):
                quantities = {**read_request(name, assume).formula.quantities, **quantities}
        self.doubtful = [python_name(name) for name in sorted(tree.free) if _may_be_matrix(name, quantities.get(name))]
        required, bridge = requirements(request), Bridge(request.formula.quantities)
        for density in [node for node in tree.walk() if node.op == "density"]:
            support = [support_range(density)] * (not _has_own_range(density.args[0], request))
            required += [each for allowed in support for each in of_range(allowed, bridge, density.name)]
            for allowed in [*parameter_ranges(density), *support]:
                quantities |= _within(allowed, quantities)
        for condition in request.conditions:
            quantities |= _with_integer_bound(condition.tree, quantities)
        counts = _counts(tree)
        self._quantities = {name: _with_convention(name, quantity, counts) for name, quantity in quantities.items()}
        written = [node.name for node in tree.walk() if node.name in tree.free]
        self._symbols = {python_name(name): name for name in (*declared, *written, *quantities) if name in quantities}
        self.indices = [key for key, name in self._symbols.items() if quantities[name].index_range]
        self.names = [key for key in self._symbols if key not in self.indices]
        self.data = [key for key in self.names if not quantities[self._symbols[key]].is_size]
        self.labels = [*self.indices, *map(python_name, labels(tree))]
        self.shapes = {key: tuple(map(repr, _axes(quantities[name]))) for key, name in self._symbols.items()}
        self._facts = {key: self._quantities[name].facts for key, name in self._symbols.items()}
        required += [each for name, quantity in self._quantities.items() for each in _by_convention(name, quantity)]
        self._conditions = [each for each in map(_Condition, required) if set(each.names) <= set(self._symbols)]
        self._setting = setting_of([], self._quantities)
        self.mover = Mover(self._facts)
        self.unmet: Counter[str] = Counter()  # the messages of the conditions for which draws were passed over

    def draws(self, seed: int, simple: bool) -> Iterator[Inputs]:
        """Inputs that meet the conditions. Undeclared numbers take either sign at first, then narrower domains."""
        for domain, tall in product(get_args(Undeclared), (True, False)):
            style, misses = Style("small" if simple else "usual", domain), 0
            for number in range(_DRAWS):
                world = World(self._setting, seed * _DRAWS + number, style)
                self._choose_sizes(world, tall, spare=0 if simple and number < _DRAWS // 4 else 3)
                if (drawn := self._values(world)) is None:
                    continue
                if (inputs := self._projected(drawn, world.stream("margin").uniform(0.02, 0.6))) is not None:
                    misses = 0
                    yield inputs
                elif (misses := misses + 1) == _MAX_MISSES:
                    break

    def resized(self, name: str, size: int, seed: int) -> Inputs | None:
        """A draw in which one size is given."""
        world = World(self._setting, seed)
        world.values[self._symbols[name],] = arb(size)
        drawn = self._values(world) if 0 < size <= _LONGEST else None
        return drawn and self._projected(drawn, 0.1)

    def _values(self, world: World) -> Inputs | None:
        try:
            with precision():
                return {key: _value(world, name) for key, name in self._symbols.items()}
        except Undefined:
            return None
        except Undecidable as reason:
            raise ValueError(f"inputs cannot be drawn: {reason}") from None

    def admits(self, inputs: Inputs) -> bool:
        return all(condition.holds(inputs) for condition in self._conditions)

    def steered(self, inputs: Inputs, names: Collection[str], miss: Callable[[Inputs], Any]) -> Inputs | None:
        """Nearby inputs that meet the conditions and bring `miss` towards 0, or None."""
        equations = [condition for condition in self._conditions if condition.sign == "="]
        moved = self._solved(inputs, equations, 0, names, miss)
        return moved if self.admits(moved) else None

    def _projected(self, inputs: Inputs, margin: float) -> Inputs | None:
        """The nearest inputs that meet every condition, each inequality by this margin, or None."""
        solving: list[_Condition] = []
        while unmet := [condition for condition in self._conditions if not condition.holds(inputs)]:
            more = [each for each in unmet if each.sign not in ("", "!=") and each not in solving]
            if not more:
                self.unmet.update(condition.requirement.message for condition in unmet)
                return None
            solving += more
            solved = self._solved(inputs, solving, margin)
            inputs = {name: value * (abs(value) > 1e-14) for name, value in solved.items()}  # what is meant to be 0
        return inputs

    def _solved(
        self,
        inputs: Inputs,
        conditions: list[_Condition],
        margin: float,
        names: Collection[str] = (),
        miss: Callable[[Inputs], Any] = lambda _: 0.0,
    ) -> Inputs:
        def residuals(moved: Inputs) -> Any:
            parts = [condition.residuals(moved, margin) for condition in conditions]
            return np.resize(np.concatenate([[miss(moved)], *parts]), count)  # NaN has no shape of its own

        count = 1 + sum(len(condition.residuals(inputs, margin)) for condition in conditions)
        moving = dict.fromkeys([*names, *[name for condition in conditions for name in condition.names]])
        return self.mover.solve(inputs, self.mover.entries(inputs, moving), residuals)

    def _choose_sizes(self, world: World, tall: bool, spare: int) -> None:
        """Give the sizes distinct values, so that a wrong axis shows. If `tall`, rows outnumber columns."""
        rows = {axes[0].name for axes in map(_axes, self._quantities.values()) if len(axes) > 1}
        names = [name for name, quantity in self._quantities.items() if quantity.is_size and not _is_bounded(quantity)]
        names.sort(key=lambda name: (name in ("n", "N"), name in rows))
        sizes = world.stream("sizes").sample(range(2, 2 + len(names) + spare), len(names))
        for name, size in zip(names, sorted(sizes) if tall else sizes, strict=True):
            world.values[name,] = arb(size)


def name_of(node: Node) -> str:
    """The name, if the node is a symbol or one of its members or entries."""
    node = node.args[0] if node.op == "entry" else node
    return node.name if node.op in ("sym", "member") else ""


def _has_own_range(point: Node, request: Request) -> bool:
    """Whether the caller says where a density is to be tested. `x in R^n` gives only a shape."""
    said = [clause.facts[name] for clause in request.clauses for name in point.free & set(clause.facts)]
    return any(
        facts.bounds or facts.choices or ("real" in facts.traits and facts.shape in (None, SCALAR)) for facts in said
    )


def _within(allowed: AllowedRange, quantities: dict[str, Quantity]) -> dict[str, Quantity]:
    """The quantity of the name in `allowed`, with that range added to its facts. Empty if it is no name."""
    if (name := name_of(allowed.node)) not in quantities:
        return {}
    quantity, facts = quantities[name], quantities[name].facts
    if allowed.relations and allowed.node.op == "sym" and quantity.shape != SCALAR:
        facts = replace(facts, traits=facts.traits | {"symmetric", "definite"})
    else:
        strict = {} if allowed.is_whole else {">=": ">", "<=": "<"}
        bounds = [(strict.get(each.name, each.name), each.args[1]) for each in allowed.relations]
        bounds = [(sign, end) for sign, end in bounds if not end.has("member", "entry")]
        traits: frozenset[Trait] = facts.traits | {"integer"} if allowed.is_whole else facts.traits
        facts = replace(facts, bounds=(*facts.bounds, *bounds), traits=traits)
    return {name: replace(quantity, facts=facts)}


def _with_integer_bound(relation: Node, quantities: dict[str, Quantity]) -> dict[str, Quantity]:
    """The quantity of a whole number that a relation such as n = 3 bounds, with that bound added to its facts.

    Whole numbers are not moved after a draw, so the draw itself must meet the bound.
    """
    sign = relation.name
    signs = {"=": (">=", "<="), "!=": ()}.get(sign, (sign,))
    for (name, end), own in ((relation.args, signs), (relation.args[::-1], [REVERSED[each] for each in signs])):
        quantity = quantities.get(name.name) if name.op == "sym" and name.name not in end.free else None
        if quantity and (quantity.is_size or "integer" in quantity.facts.traits or name.name in ("n", "N")):
            bounds = (*quantity.facts.bounds, *[(each, end) for each in own])
            return {name.name: replace(quantity, facts=replace(quantity.facts, bounds=bounds))}
    return {}


def _by_convention(name: str, quantity: Quantity) -> Iterator[Requirement]:
    """A requirement for each sign bound, so that moving an input keeps a sign that only convention gave it."""
    for sign in (sign for sign, end in quantity.facts.bounds if end == ZERO):
        yield Requirement(RELATIONS[sign], name, (sp.S.Zero,), f"{python_name(name)} {sign} 0", frozenset({name}))


def _is_bounded(size: Quantity) -> bool:
    """Whether more is declared of a size than that it is positive."""
    return any(sign[0] == "<" or bound not in (ZERO, ONE) for sign, bound in size.facts.bounds)


def _may_be_matrix(name: str, quantity: Quantity | None) -> bool:
    """Whether an undeclared name was read as a number, although it usually stands for a matrix."""
    return stem(name) in _MATRICES and quantity == Quantity(Facts(), SCALAR)


def _counts(tree: Node) -> set[str]:
    """The names that stand for whole numbers: n, and those under a factorial or in a binomial coefficient."""
    counting = (node for node in tree.walk() if node.op == "fn" and node.name in ("factorial", "binom"))
    return {"n", "N"}.union(*[node.free for node in counting])


def _with_convention(name: str, quantity: Quantity, counts: set[str]) -> Quantity:
    """The quantity with its conventional domain, unless one is declared: a count is whole, and sigma positive."""
    facts = quantity.facts
    if quantity.is_size or "real" in facts.traits or (quantity.shape or quantity.member_shape) != SCALAR:
        return quantity
    if name in counts:
        facts = replace(facts, traits=facts.traits | {"integer"}, bounds=facts.bounds or ((">=", ZERO),))
    elif stem(name) in _POSITIVE and not has_domain(facts):
        facts = replace(facts, bounds=((">", ZERO),))
    return replace(quantity, facts=facts)


def _axes(quantity: Quantity) -> list[Node]:
    members = () if quantity.shape else quantity.lengths
    return [*members, *[size for size in quantity.shape or quantity.member_shape or () if size != ONE]]


def _value(world: World, name: str) -> Any:
    quantity = world.quantities[name]
    shape = [whole(world(size)) for size in _axes(quantity)]
    members = shape[: 0 if quantity.shape else len(quantity.lengths)]
    keys = product(*[range(1, length + 1) for length in members])
    array = np.reshape([float(entry) for key in keys for entry in entries(world.get((name, *key)))], shape)
    if "one-hot" in quantity.facts.traits and shape:
        stream = world.stream(name, "one-hot")
        places = [stream.randrange(shape[-1]) for _ in range(array.size // shape[-1])]
        array = np.eye(shape[-1])[places].reshape(shape)
    is_whole = quantity.is_size or quantity.index_range or "integer" in quantity.facts.traits
    is_whole = is_whole or world.style.undeclared == "whole"
    if (is_whole or quantity.facts.choices) and np.all(array % 1 == 0):
        return array.astype(int) if shape else int(array)
    return structured(array, quantity.facts)[()]
