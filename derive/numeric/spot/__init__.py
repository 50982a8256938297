"""Spot checks: a user's function against a lambdified formula, on seeded inputs."""

import inspect
import os
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from derive.numeric import formulas
from derive.numeric.code import CannotShow, show
from derive.numeric.comparison import agree
from derive.numeric.inputs import python_name, respelled
from derive.numeric.spot.causes import Inputs, Trial, cause
from derive.numeric.spot.samples import Sampler
from derive.reading.facts import Formula
from derive.reading.formulas import read_formula
from derive.reading.tree import make

TRIALS = 24
_DRAWS = 400  # the formula may be undefined on most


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
        if wrt is not None:
            value, self.written = _derivative(value, wrt), f"the derivative in {wrt} of {self.written}"
        self.formula = formulas.compiled(value)
        self.name = getattr(function, "__name__", "the function")
        self.parameters = _pair(function, self.name, self.sampler.names, self.formula.arguments)

    def failure(self, rtol: float | None, seed: int) -> str:
        """A report of the first mismatch, on the simplest input that shows one; empty if there is none."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            trials = list(islice(self._trials(seed, simple=False), TRIALS))
            if len(trials) < TRIALS // 2:
                raise ValueError(f"{self.written} is undefined on the inputs drawn: declare its domain with assume=")
            failed = [trial for trial in trials if not self._passes(trial, rtol)]
            if not failed:
                return ""
            simple = (trial for trial in islice(self._trials(seed, simple=True), 50) if not self._passes(trial, rtol))
            return self._report(next(simple, failed[0]), trials)

    def _trials(self, seed: int, simple: bool) -> Iterator[Trial]:
        draws = islice(self.sampler.draws(seed, simple), _DRAWS)
        return (trial for trial in map(self._run, draws) if trial is not None)

    def _expected(self, inputs: Inputs) -> Any:
        try:
            return np.asarray(self.formula(*[inputs[name] for name in self.formula.arguments]))[()]
        except (ValueError, ArithmeticError):  # a singular matrix, or an index out of range
            return np.nan

    def _run(self, inputs: Inputs) -> Trial | None:
        """None where the formula is undefined. What the function raises stands as its result."""
        expected = self._expected(inputs)
        if not np.isfinite(expected).all():
            return None
        try:
            found = self._call(inputs)
        except Exception as error:
            found = error
        return Trial(inputs, found, expected)

    def _call(self, inputs: Inputs) -> Any:
        values = {name: inputs[source] ** power for name, (source, power, _) in self.parameters.items()}  # copies
        by_place = [values.pop(name) for name, (*_, positional) in self.parameters.items() if positional]
        result = self.function(*by_place, **values)
        found = np.asarray(result)
        if found.dtype.kind not in "biuf":
            raise TypeError(f"the result is {result!r}, where real numbers are needed")
        return (found if found.dtype.kind == "f" else found.astype(float))[()]

    def _passes(self, trial: Trial, rtol: float | None) -> bool:
        if isinstance(trial.found, Exception):
            return False
        rtol = rtol if rtol is not None else 1e-4 if trial.found.dtype.itemsize < 8 else 1e-7
        return agree(trial.found, trial.expected, rtol) or agree(trial.found, trial.expected, rtol, self._noise(trial))

    def _noise(self, trial: Trial) -> Any:
        """How far rounding alone can move the value, as seen by changing the last digits of the inputs.

        Without it, right code would fail wherever terms cancel or a matrix is nearly singular.
        """
        generator, moves = np.random.default_rng(0), []
        for _ in range(5):
            nudged = {
                name: value * (1 + 1e-13 * generator.uniform(-1, 1, np.shape(value))) if _is_real(value) else value
                for name, value in trial.inputs.items()
            }
            moves.append(np.abs(self._expected(nudged) - trial.expected))
        noise = 100 * np.median(moves, axis=0)
        return np.where(noise < 1e-6 * np.maximum(1, np.abs(trial.expected)), noise, 0)  # more is a jump, not rounding

    def _report(self, shown: Trial, trials: list[Trial]) -> str:
        given = dict.fromkeys([*[source for source, *_ in self.parameters.values()], *self.formula.arguments])
        rows = [(f"{name} =", shown.inputs[name]) for name in given]
        rows += [("formula:", shown.expected), ("code:", shown.found)]
        lines = [f"{self.name} does not match {self.written}"]
        lines += [f"  {label} {_shown(value, len(label) + 3)}" for label, value in rows]
        if paired := [
            f"{name} is {source}"
            for name, (source, power, _) in self.parameters.items()
            if power == 1 and respelled(name, [source]) != source
        ]:
            lines.append(f"  parameters were paired in order: {', '.join(paired)}")
        if not any(isinstance(trial.found, Exception) for trial in trials) and (reason := cause(trials, self._rerun)):
            lines.append(f"  {reason}")
        return "\n".join([*lines, self._code()])

    def _rerun(self, inputs: Inputs) -> Trial | None:
        trial = self._run(inputs)
        return replace(trial, found=np.nan) if trial and isinstance(trial.found, Exception) else trial

    def _code(self) -> str:
        shapes = {name: self.sampler.shapes[source] for name, (source, *_) in self.parameters.items()}
        try:
            return f"  the code computes {show(self.function, shapes)}"
        except CannotShow:
            pass
        try:
            return "  the code:\n" + textwrap.indent(textwrap.dedent(inspect.getsource(self.function)).rstrip(), "    ")
        except (OSError, TypeError):
            return "  (the code has no source to show)"


def _derivative(formula: Formula, wrt: str) -> Formula:
    named = {python_name(name): name for name in formula.quantities}
    variable = read_formula(named.get(respelled(wrt, list(named)), wrt)).tree
    if not variable.free <= formula.tree.free:
        names = ", ".join(sorted(map(python_name, formula.tree.free)))
        raise ValueError(f"the formula does not depend on {wrt}; its symbols are {names}")
    return Formula(make("diff", formula.tree, variable), formula.quantities)


def _pair(
    function: Callable[..., Any], name: str, names: list[str], needed: tuple[str, ...]
) -> dict[str, tuple[str, int, bool]]:
    """For each parameter: the symbol that fills it, its power (sigma2 is sigma squared), and whether it goes by place.

    Parameters pair by name. Those left over pair with the formula's remaining symbols, in the order of declaration.
    """
    try:
        parameters = [part for part in inspect.signature(function).parameters.values() if part.kind != part.VAR_KEYWORD]
    except ValueError:
        parameters = [inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)]
    if parameters and parameters[0].kind == inspect.Parameter.VAR_POSITIONAL:
        return {source: (source, 1, True) for source in names if source in needed}
    sources = {}
    for parameter in parameters:
        squared = re.fullmatch(r"(.+?)_?(?:2|sq|squared)", parameter.name)
        if (source := respelled(parameter.name, names)) in names:
            sources[parameter.name] = source, 1
        elif squared and squared[1] in names:
            sources[parameter.name] = squared[1], 2
    left = [
        part.name
        for part in parameters
        if part.name not in sources and part.default is part.empty and part.kind != part.VAR_POSITIONAL
    ]
    free = [source for source in names if source not in {source for source, _ in sources.values()}]
    for candidates in ([source for source in free if source in needed], free):
        if len(candidates) == len(left):
            sources |= {parameter: (source, 1) for parameter, source in zip(left, candidates, strict=True)}
            left = []
    if left:
        raise ValueError(f"{name} takes {', '.join(left)}, but the symbols are {', '.join(names)}: name them alike")
    return {
        part.name: (*sources[part.name], part.kind == part.POSITIONAL_ONLY)
        for part in parameters
        if part.name in sources
    }


def _is_real(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"


def _shown(value: Any, indent: int) -> str:
    if isinstance(value, Exception):
        return f"raised {type(value).__name__}: {value}"
    return np.array2string(
        np.asarray(value), separator=", ", prefix=" " * indent, formatter={"float_kind": "{:.9g}".format}
    )
