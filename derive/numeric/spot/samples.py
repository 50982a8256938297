"""Inputs for a spot check: the checker's worlds, as NumPy arrays."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from flint import arb

from derive.checking.worlds.evaluate import evaluate
from derive.checking.worlds.sampling import Style, has_domain
from derive.checking.worlds.values import Undecidable, Undefined, entries, precision, whole
from derive.checking.worlds.world import Setting, World
from derive.numeric.inputs import python_name
from derive.reading.blocks import ReadError
from derive.reading.facts import SCALAR, Facts, Formula, Quantity
from derive.reading.formulas import read_declarations, read_formula
from derive.reading.names import stem
from derive.reading.tree import ONE, ZERO, Node

_DRAWS = 100  # for each domain, since the formula may be undefined on most
_MATRICES = ("A", "B", "M", "Q", "W", "X", "Sigma")
_POSITIVE = ("sigma", "lambda")


class Sampler:
    """Values for the formula's names, and for those that are only declared, which a function may also take."""

    def __init__(self, formula: Formula, assume: str) -> None:
        declared = list(read_declarations(assume))
        quantities = dict(formula.quantities)
        for name in declared:
            with suppress(ReadError):
                quantities = {**read_formula(name, assume).quantities, **quantities}
        counts = _counts(formula.tree)
        self._quantities = {name: _with_convention(name, quantity, counts) for name, quantity in quantities.items()}
        written = [node.name for node in formula.tree.walk() if node.name in formula.tree.free]
        ordered = dict.fromkeys(name for name in (*declared, *written, *quantities) if name in quantities)
        self._symbols = {python_name(name): name for name in ordered if quantities[name].index_range is None}
        self.names = list(self._symbols)
        self.doubtful = [key for key, name in self._symbols.items() if _may_be_matrix(name, quantities[name])]
        self.shapes = {key: tuple(map(repr, _axes(quantities[name]))) for key, name in self._symbols.items()}

    def draws(self, seed: int, simple: bool) -> Iterator[dict[str, Any]]:
        """Undeclared numbers take either sign. Only for a formula that needs it do later draws narrow their domain."""
        setting = Setting([], self._quantities, evaluate)
        for domain, tall in product(("real", "positive", "unit", "whole"), (True, False)):
            style = Style("small" if simple else "usual", domain)
            for number in range(_DRAWS):
                world = World(setting, seed * _DRAWS + number, style)
                try:
                    with precision():
                        self._choose_sizes(world, tall, spare=0 if simple and number < _DRAWS // 4 else 3)
                        drawn = {key: _value(world, name) for key, name in self._symbols.items()}
                except Undefined:
                    continue
                except Undecidable as reason:
                    raise ValueError(f"inputs cannot be drawn: {reason}") from None
                yield drawn

    def _choose_sizes(self, world: World, tall: bool, spare: int) -> None:
        """All unequal, so that no wrong axis goes unnoticed. If `tall`, there are more observations than features."""
        rows = {axes[0].name for axes in map(_axes, self._quantities.values()) if len(axes) > 1}
        names = [name for name, quantity in self._quantities.items() if quantity.is_size and not _is_bounded(quantity)]
        names.sort(key=lambda name: (name in ("n", "N"), name in rows))
        sizes = world.stream("sizes").sample(range(2, 2 + len(names) + spare), len(names))
        for name, size in zip(names, sorted(sizes) if tall else sizes, strict=True):
            world.values[name,] = arb(size)


def _is_bounded(size: Quantity) -> bool:
    """Whether more is declared of a size than that it is positive."""
    return any(sign[0] == "<" or bound not in (ZERO, ONE) for sign, bound in size.facts.bounds)


def _may_be_matrix(name: str, quantity: Quantity) -> bool:
    """Whether an undeclared name was read as a number, although it usually stands for a matrix."""
    return stem(name) in _MATRICES and quantity == Quantity(Facts(), SCALAR)


def _counts(tree: Node) -> set[str]:
    """The names that stand for whole numbers: n, and those under a factorial or in a binomial coefficient."""
    counting = (node for node in tree.walk() if node.op == "fn" and node.name in ("factorial", "binom"))
    return {"n", "N"}.union(*[node.free for node in counting])


def _with_convention(name: str, quantity: Quantity, counts: set[str]) -> Quantity:
    """What the author of the code may take for granted, unless something else is declared."""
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
    is_whole = quantity.is_size or "integer" in quantity.facts.traits or world.style.undeclared == "whole"
    if (is_whole or quantity.facts.choices) and np.all(array % 1 == 0):
        return array.astype(int) if shape else int(array)
    return array[()]
