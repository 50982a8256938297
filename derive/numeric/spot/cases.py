"""What a formula and its derivatives are on one input, and how much of that is rounding."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.numeric import formulas
from derive.numeric.inputs import python_name, respelled
from derive.numeric.spot.moves import Inputs, is_real, value_at
from derive.numeric.spot.results import VALUE
from derive.reading.facts import SCALAR, Formula
from derive.reading.formulas import read_formula
from derive.reading.names import GREEK, stem
from derive.reading.tree import ONE, TWO, Node, fresh, make


@dataclass(frozen=True)
class SpotCase:
    """One input, with the expected results and their rounding error."""

    inputs: Inputs
    expected: Mapping[str, Any]  # under `VALUE`, and under each variable for the derivative in it
    noise: Mapping[str, Any]
    where: str  # the threshold to which the inputs were steered, if any


class Oracle:
    """A formula, and its derivative in each variable. `indices` are the free indices that the inputs give."""

    def __init__(self, formula: Formula, variables: Mapping[str, Node], indices: Collection[str] = ()) -> None:
        trees = {key: _derivative(formula, node) for key, node in variables.items()} or {VALUE: formula.tree}
        self.keys = list(trees)
        self.functions = {
            key: formulas.compiled(Formula(tree, formula.quantities), indices=indices) for key, tree in trees.items()
        }
        self.needed = {name for function in self.functions.values() for name in function.arguments}
        if variables:
            with suppress(ValueError):  # only a function that also returns the value needs it
                self.functions[VALUE] = formulas.compiled(formula, indices=indices)
        self._variables = {python_name(name) for node in variables.values() for name in node.free}
        self.ambiguous = _ambiguous(formula)

    def case(self, inputs: Inputs, where: str = "", ties: Collection[str] = ()) -> SpotCase | None:
        """The expected results, or None where the formula is undefined or too sensitive, as a derivative is at a kink.

        `ties` names the inputs that lie exactly on a threshold on purpose.
        """
        expected = {key: value_at(function, inputs) for key, function in self.functions.items()}
        if not all(np.isfinite(value).all() for value in expected.values()):
            return None
        loose = [name for name in inputs if is_real(inputs[name]) and (name not in ties or name in self._variables)]
        noise = self._noise(inputs, loose, expected)
        if any(np.max(noise[key]) > 1e-6 * max(1, np.max(np.abs(value))) for key, value in expected.items()):
            return None
        return SpotCase(inputs, expected, noise, where)

    def _noise(self, inputs: Inputs, names: Sequence[str], expected: Mapping[str, Any]) -> dict[str, Any]:
        """How far rounding alone can move each value, as seen by changing the last digits of some inputs.

        Without it, right code would fail wherever terms cancel or a matrix is nearly singular.
        """
        generator, noise = np.random.default_rng(0), {}

        def nudged(value: Any) -> Any:
            return value + 1e-13 * generator.uniform(-1, 1, np.shape(value)) * np.where(value == 0, 1e-3, value)

        others = [{**inputs, **{name: nudged(inputs[name]) for name in names}} for _ in range(10)]
        for key, value in expected.items():
            moves = [np.abs(value_at(self.functions[key], other) - value) for other in others]
            spread = 10 * np.nan_to_num(np.max(moves, axis=0))
            is_all_rounding = np.all(np.abs(value) <= spread)  # of inputs near 1, whose terms cancel exactly
            noise[key] = np.maximum(spread, 1e-12) if is_all_rounding else spread
        return noise


def _derivative(formula: Formula, variable: Node) -> Node:
    """The tree of the derivative. For a family x_i, it has an entry or a row for each member."""
    quantity = formula.quantities.get(variable.name)
    if variable.op != "sym" or quantity is None or quantity.shape or not quantity.lengths:
        return make("diff", formula.tree, variable)
    if len(quantity.lengths) > 1:
        raise ValueError(f"declare the shape of {python_name(variable.name)} with assume=, as in 'W in R^(m x d)'")
    index = fresh("i", {node.name for node in formula.tree.walk()})
    row = make("transpose", make("diff", formula.tree, Node("member", (index,), variable.name)))
    return make("stack", row, index, ONE, quantity.lengths[0])


def variables_in(wrt: str | Sequence[str], formula: Formula) -> dict[str, Node]:
    """Each variable of a derivative, from names in a sequence or between commas."""
    texts = re.split(r",(?![^{(]*[})])", wrt) if isinstance(wrt, str) else list(wrt)
    if not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError("wrt takes the names of the variables, as in 'w' or 'w, b'")
    named = {python_name(name): name for name in formula.quantities}
    variables: dict[str, Node] = {}
    for text in map(str.strip, texts):
        key = respelled(text, list(named))
        variable = read_formula(named.get(key, text)).tree
        if not variable.free or not variable.free <= formula.tree.free:
            names = ", ".join(sorted(map(python_name, formula.tree.free)))
            raise ValueError(f"the formula does not depend on {text}; its symbols are {names}")
        if variable in variables.values():
            raise ValueError(f"wrt names {text} twice")
        variables[key] = variable
    return variables


def _ambiguous(formula: Formula) -> set[str]:
    """The scalars that code may take in another form: parameters of a density, and Greek letters that are squared."""
    parts = list(formula.tree.walk())
    names = {name for node in parts if node.op == "density" for part in node.args[1:] for name in part.free}
    squared = (node.args[0] for node in parts if node.op == "pow" and node.args[1] == TWO)
    names |= {base.name for base in squared if base.op == "sym" and stem(base.name) in GREEK}
    return {
        python_name(name) for name in names if name in formula.quantities and formula.quantities[name].shape == SCALAR
    }
