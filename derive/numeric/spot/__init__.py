"""Spot checks: a user's function against a lambdified formula, on seeded inputs."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from derive.numeric import formulas
from derive.numeric.comparison import agree
from derive.numeric.spot import reports, results
from derive.numeric.spot.cases import Oracle, SpotCase, variables_in
from derive.numeric.spot.causes import SpotTrial, cause
from derive.numeric.spot.moves import Inputs
from derive.numeric.spot.parameters import FormulaNames, Pairing, pairings, spare_parameters
from derive.numeric.spot.results import VALUE
from derive.numeric.spot.samples import Sampler
from derive.numeric.spot.thresholds import ThresholdWalk, thresholds_in

TRIALS = 24

Binding = Sequence[Pairing]


class SpotCheck:
    """A function and the formula that it should compute, or with `wrt` that formula's derivatives."""

    def __init__(
        self,
        function: Callable[..., Any],
        formula: str | os.PathLike[str],
        assume: str,
        label: str | None = None,
        wrt: str | Sequence[str] | None = None,
    ) -> None:
        if not callable(function) or not isinstance(formula, str | os.PathLike):
            raise ValueError("a spot check takes a function, and then a formula as text")
        request = formulas.valued(formulas.read(formula, assume, label))
        self.function, self.written = function, f"equation {label} of {formula}" if label else str(formula)
        self.name = getattr(function, "__name__", "the function")
        self.sampler = Sampler(request, assume)
        if doubtful := self.sampler.doubtful:
            raise ValueError(
                f"{', '.join(doubtful)} may be a matrix or a number: say which, as in "
                f"assume='{doubtful[0]} in R^(n x d)' or assume='{doubtful[0]} real'"
            )
        variables = {} if wrt is None else variables_in(wrt, request.formula)
        self.oracle = Oracle(request.formula, variables)
        symbols = FormulaNames(self.sampler.names, self.sampler.indices, self.oracle.needed, self.oracle.ambiguous)
        self.bindings = pairings(function, symbols)
        if given := [part.symbol for part in self.bindings[0] if part.symbol in self.sampler.indices]:
            self.oracle = Oracle(request.formula, variables, given)
        self.thresholds = thresholds_in(request.formula)

    def failure(self, rtol: float | None, seed: int) -> str:
        """A report of the first mismatch, on the simplest input that shows one; empty if there is none."""
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            cases = self._drawn(seed)
            visits = ThresholdWalk(self.thresholds, self.sampler, seed).visits([case.inputs for case in cases])
            cases += filter(None, (self.oracle.case(visit.inputs, visit.where, visit.ties) for visit in visits))
            binding, *others = self.bindings
            key = self._first_wrong(cases, binding, rtol)
            self._refuse_if_order_matters(cases, others, key is None, rtol)
            if key is None:
                return ""
            self._refuse_if_miscalled(cases, binding, rtol)
            return self._report(cases, key, rtol, seed)

    def _drawn(self, seed: int) -> list[SpotCase]:
        cases = list(islice(filter(None, map(self.oracle.case, self.sampler.draws(seed, simple=False))), TRIALS))
        if len(cases) >= TRIALS // 2:
            return cases
        for message, _ in self.sampler.unmet.most_common(1):
            raise ValueError(f"too few inputs could be drawn for {self.written}: {message}")
        raise ValueError(f"{self.written} is undefined on the inputs drawn: declare its domain with assume=")

    def _trials(self, case: SpotCase, binding: Binding, shift: int = 0) -> dict[str, SpotTrial]:
        """Call the function on one case, and give a trial for each result. An exception counts as the result.

        `shift` is added to the arguments that are indices.
        """
        values = {part: case.inputs[part.symbol] ** part.power for part in binding}  # a power is a copy
        values |= {part: value + shift for part, value in values.items() if part.symbol in self.sampler.labels}
        by_name = {part.name: value for part, value in values.items() if not part.by_place}
        found: dict[str, Any]
        try:
            result = self.function(*[value for part, value in values.items() if part.by_place], **by_name)
            found = results.split(result, case.expected)
        except results.UnclearKeys:
            raise
        except Exception as error:
            found = {self.oracle.keys[0]: error}
        if VALUE in found and VALUE not in case.expected:
            raise ValueError(f"{self.name} also returns a value, and that of {self.written} cannot be computed")
        return {
            key: SpotTrial(case.inputs, found[key], case.expected[key], case.noise[key], case.where) for key in found
        }

    def _first_wrong(
        self, cases: Iterable[SpotCase], binding: Binding, rtol: float | None, shift: int = 0
    ) -> str | None:
        trials = (pair for case in cases for pair in self._trials(case, binding, shift).items())
        return next((key for key, trial in trials if not _passes(trial, rtol)), None)

    def _refuse_if_order_matters(
        self, cases: list[SpotCase], others: Sequence[Binding], passes: bool, rtol: float | None
    ) -> None:
        """Raise `ValueError` if another pairing of parameters with symbols also runs, and gives the other verdict."""
        for binding in others:
            trials = (trial for case in cases for trial in self._trials(case, binding).values())
            runs = any(not _raised(trial) and np.shape(trial.found) == np.shape(trial.expected) for trial in trials)
            if runs and (self._first_wrong(cases, binding, rtol) is None) != passes:
                guessed = [part for part in self.bindings[0] if part.guessed]
                raise ValueError(
                    f"the verdict depends on which of {', '.join(part.name for part in guessed)} is which of "
                    f"{', '.join(part.symbol for part in guessed)}: name the parameters after the symbols, or pass a "
                    "lambda that does"
                )

    def _refuse_if_miscalled(self, cases: list[SpotCase], binding: Binding, rtol: float | None) -> None:
        """Raise `ValueError` if the mismatch may come from how the function was called, and not from its code."""
        filled = {part.symbol for part in binding}
        if (labels := sorted(filled & set(self.sampler.labels))) and self._first_wrong(
            cases, binding, rtol, -1
        ) is None:
            raise ValueError(
                f"{self.name} matches only if it counts {', '.join(labels)} from 0, and the formula counts from 1: "
                f"if that is meant, pass it {labels[0]} - 1 from a lambda"
            )
        unfilled = [name for name in self.sampler.data if name in self.oracle.needed and name not in filled]
        if counts := [name for name in unfilled if name in ("n", "N", "m", "d") and not self.sampler.shapes[name]]:
            raise ValueError(
                f"{self.name} is not given {counts[0]}, which nothing ties to an array: declare the shape that it "
                f"counts, as in assume='y in R^{counts[0]}', or add it to the parameters"
            )
        if unfilled and (spare := spare_parameters(self.function, binding)):
            raise ValueError(
                f"{self.name} is not given {', '.join(unfilled)}, and leaves {', '.join(spare)} to their defaults: "
                "pass a lambda whose parameters are named after the symbols"
            )

    def _report(self, cases: list[SpotCase], key: str, rtol: float | None, seed: int) -> str:
        binding = self.bindings[0]

        def trial(case: SpotCase | None) -> SpotTrial | None:
            trials = self._trials(case, binding) if case else {}
            return trials.get(key) or next(filter(_raised, trials.values()), None)

        def rerun(inputs: Inputs) -> SpotTrial | None:
            found = trial(self.oracle.case(inputs))
            return SpotTrial(inputs, np.nan, found.expected, 0) if found and _raised(found) else found

        trials = list(filter(None, map(trial, cases)))
        shown = next(each for each in trials if not _passes(each, rtol))
        reason = shown.where and f"they differ {shown.where}"
        if not shown.where:
            simple = islice(filter(None, map(trial, map(self.oracle.case, self.sampler.draws(seed, simple=True)))), 50)
            shown = next((each for each in simple if not _passes(each, rtol)), shown)
            reason = "" if any(map(_raised, trials)) else cause([each for each in trials if not each.where], rerun)
        what = self.written if key == VALUE else f"the derivative in {key} of {self.written}"
        given = dict.fromkeys([*[part.symbol for part in binding], *self.oracle.functions[key].arguments])
        shapes = {part.name: self.sampler.shapes[part.symbol] for part in binding}
        lines = [f"{self.name} does not match {what}", *reports.values(shown, given)]
        if paired := [f"{part.name} is {part.symbol}" for part in binding if part.guessed]:
            lines.append(f"  parameters were paired in order: {', '.join(paired)}")
        return "\n".join([*lines, *[f"  {reason}"] * bool(reason), reports.code(self.function, self.name, shapes)])


def _raised(trial: SpotTrial) -> bool:
    return isinstance(trial.found, Exception)


def _passes(trial: SpotTrial, rtol: float | None) -> bool:
    if _raised(trial):
        return False
    usual = 1e-4 if trial.found.dtype.itemsize < 8 else 1e-7
    return agree(trial.found, trial.expected, usual if rtol is None else rtol, trial.noise)
