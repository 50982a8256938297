"""Spot checks: a user's function against a lambdified formula, on seeded inputs."""

import inspect
import os
import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from derive.numeric import formulas
from derive.numeric.code import CannotShow, show
from derive.numeric.code.interpreter import is_library
from derive.numeric.comparison import agree
from derive.numeric.inputs import python_name, respelled
from derive.numeric.spot.causes import Inputs, Trial, cause
from derive.numeric.spot.parameters import pair
from derive.numeric.spot.samples import Sampler
from derive.reading.facts import Formula
from derive.reading.formulas import read_formula
from derive.reading.tree import make

TRIALS = 24


class SpotCheck:
    """A function and the formula that it should compute, or with `wrt` that formula's derivative."""

    def __init__(
        self,
        function: Callable[..., Any],
        formula: str | os.PathLike[str],
        assume: str,
        label: str | None = None,
        wrt: str | None = None,
    ) -> None:
        if not callable(function) or not isinstance(formula, str | os.PathLike):
            raise ValueError("a spot check takes a function, and then a formula as text")
        _, value = formulas.sides(formulas.read(formula, assume, label))
        self.function, self.written = function, f"equation {label} of {formula}" if label else str(formula)
        self.sampler = Sampler(value, assume)
        if doubtful := ", ".join(self.sampler.doubtful):
            warnings.warn(f"only numbers are tried for {doubtful}: declare a matrix with assume=", stacklevel=3)
        if wrt is not None:
            value, self.written = _derivative(value, wrt), f"the derivative in {wrt} of {self.written}"
        self.formula = formulas.compiled(value)
        self.name = getattr(function, "__name__", "the function")
        self.parameters = pair(function, self.sampler.names, self.formula.arguments)

    def failure(self, rtol: float | None, seed: int) -> str:
        """A report of the first mismatch, on the simplest input that shows one; empty if there is none."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            trials = list(islice(self._trials(seed, simple=False), TRIALS))
            if len(trials) < TRIALS // 2:
                raise ValueError(f"{self.written} is undefined on the inputs drawn: declare its domain with assume=")
            failed = [trial for trial in trials if not _passes(trial, rtol)]
            if not failed:
                return ""
            simple = (trial for trial in islice(self._trials(seed, simple=True), 50) if not _passes(trial, rtol))
            return self._report(next(simple, failed[0]), trials)

    def _trials(self, seed: int, simple: bool) -> Iterator[Trial]:
        draws = self.sampler.draws(seed, simple)
        return (trial for trial in map(self._run, draws) if trial is not None)

    def _expected(self, inputs: Inputs) -> Any:
        try:
            return np.asarray(self.formula(*[inputs[name] for name in self.formula.arguments]))[()]
        except (ValueError, ArithmeticError):  # a singular matrix, or an index out of range
            return np.nan

    def _run(self, inputs: Inputs) -> Trial | None:
        """None where the formula is undefined, or too sensitive to judge by. An exception stands as the result."""
        expected = self._expected(inputs)
        if not np.isfinite(expected).all():
            return None
        noise = self._noise(inputs, expected)
        if np.max(noise) > 1e-6 * max(1, np.max(np.abs(expected))):
            return None
        try:
            found = self._call(inputs)
        except Exception as error:
            found = error
        return Trial(inputs, found, expected, noise)

    def _call(self, inputs: Inputs) -> Any:
        values = {part: inputs[part.symbol] ** part.power for part in self.parameters}  # a power is a copy
        by_name = {part.name: value for part, value in values.items() if not part.by_place}
        result = self.function(*[value for part, value in values.items() if part.by_place], **by_name)
        found = np.asarray(result[0] if len(getattr(result, "_fields", ())) == 1 else result)  # a derivation's result
        if found.dtype.kind not in "biuf":
            raise TypeError(f"the result is {result!r}, where real numbers are needed")
        return (found if found.dtype.kind == "f" else found.astype(float))[()]

    def _noise(self, inputs: Inputs, expected: Any) -> Any:
        """How far rounding alone can move the value, as seen by changing the last digits of the inputs.

        Without it, right code would fail wherever terms cancel or a matrix is nearly singular.
        """
        generator, moves = np.random.default_rng(0), []
        for _ in range(10):
            nudged = {
                name: value * (1 + 1e-13 * generator.uniform(-1, 1, np.shape(value))) if _is_real(value) else value
                for name, value in inputs.items()
            }
            moves.append(np.abs(self._expected(nudged) - expected))
        noise = 10 * np.nan_to_num(np.max(moves, axis=0))
        is_all_rounding = np.all(np.abs(expected) <= noise)  # of inputs near 1, whose terms cancel exactly
        return np.maximum(noise, 1e-12) if is_all_rounding else noise

    def _report(self, shown: Trial, trials: list[Trial]) -> str:
        given = dict.fromkeys([*[part.symbol for part in self.parameters], *self.formula.arguments])
        rows = [(f"{name} =", shown.inputs[name]) for name in given]
        rows += [("formula:", shown.expected), ("code:", shown.found)]
        lines = [f"{self.name} does not match {self.written}"]
        lines += [f"  {label} {_shown(value, len(label) + 3)}" for label, value in rows]
        if paired := [f"{part.name} is {part.symbol}" for part in self.parameters if part.guessed]:
            lines.append(f"  parameters were paired in order: {', '.join(paired)}")
        if not any(isinstance(trial.found, Exception) for trial in trials) and (reason := cause(trials, self._rerun)):
            lines.append(f"  {reason}")
        return "\n".join([*lines, self._code()])

    def _rerun(self, inputs: Inputs) -> Trial | None:
        trial = self._run(inputs)
        return replace(trial, found=np.nan) if trial and isinstance(trial.found, Exception) else trial

    def _code(self) -> str:
        shapes = {part.name: self.sampler.shapes[part.symbol] for part in self.parameters}
        try:
            return f"  the code computes {show(self.function, shapes)}"
        except CannotShow:
            pass
        if is_library(self.function):
            return f"  the code is {self.name}, from a library"
        try:
            return "  the code:\n" + textwrap.indent(textwrap.dedent(inspect.getsource(self.function)).rstrip(), "    ")
        except (OSError, TypeError):
            return "  (the code has no source to show)"


def _passes(trial: Trial, rtol: float | None) -> bool:
    if isinstance(trial.found, Exception):
        return False
    usual = 1e-4 if trial.found.dtype.itemsize < 8 else 1e-7
    return agree(trial.found, trial.expected, usual if rtol is None else rtol, trial.noise)


def _derivative(formula: Formula, wrt: str) -> Formula:
    named = {python_name(name): name for name in formula.quantities}
    variable = read_formula(named.get(respelled(wrt, list(named)), wrt)).tree
    if not variable.free <= formula.tree.free:
        names = ", ".join(sorted(map(python_name, formula.tree.free)))
        raise ValueError(f"the formula does not depend on {wrt}; its symbols are {names}")
    return Formula(make("diff", formula.tree, variable), formula.quantities)


def _is_real(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"


def _shown(value: Any, indent: int) -> str:
    if isinstance(value, Exception):
        return f"raised {type(value).__name__}: {value}"
    return np.array2string(
        np.asarray(value), separator=", ", prefix=" " * indent, formatter={"float_kind": "{:.9g}".format}
    )
