"""The likely cause of a mismatch: a simple relation between the two results that holds on every input."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations
from typing import Any

import numpy as np

from derive.numeric.comparison import agree
from derive.numeric.spot.moves import Inputs

_CLOSE = 1e-6


@dataclass(frozen=True)
class SpotTrial:
    """What the code returned on one input, and what the formula gives."""

    inputs: Inputs
    found: Any
    expected: Any
    noise: Any  # the part of the expected value that is rounding
    where: str = ""  # for inputs that were steered to a threshold


def cause(trials: Sequence[SpotTrial], rerun: Callable[[Inputs], SpotTrial | None]) -> str:
    """A sentence that explains the failing trials, or an empty one. `rerun` makes a trial on other inputs."""
    if all(np.shape(trial.found) == np.shape(trial.expected) for trial in trials):
        for sentence, holds in _RELATIONS.items():
            if all(holds(trial.found, trial.expected) for trial in trials):
                return sentence
        return _factor(trials) or _special_case(trials, rerun)
    if all(agree(np.transpose(trial.found), trial.expected, _CLOSE) for trial in trials):
        return "it is the transpose"
    if all(agree(np.squeeze(trial.found), trial.expected, _CLOSE) for trial in trials):
        return "the numbers agree, but it has an axis of length 1 too many (vectors are 1-D)"
    return "the shapes differ: look for a wrong axis, a lost transpose or a broadcast"


def _only_off_diagonal(found: Any, expected: Any) -> bool:
    return np.ndim(found) == 2 and agree(np.diagonal(found), np.diagonal(expected), _CLOSE)


_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "the sign is wrong": lambda found, expected: agree(-found, expected, _CLOSE),
    "it is the transpose": lambda found, expected: agree(np.transpose(found), expected, _CLOSE),
    "it is the square of the formula": lambda found, expected: agree(found, expected**2, _CLOSE),
    "it is the square root of the formula": lambda found, expected: agree(found**2, expected, _CLOSE),
    "it is the reciprocal of the formula": lambda found, expected: agree(1 / found, expected, _CLOSE),
    "only the diagonal is right: is a number added to every entry, in place of an identity?": _only_off_diagonal,
    "they are close: for approximate code, give a larger rtol": lambda found, expected: agree(found, expected, 1e-3),
}


def _factor(trials: Sequence[SpotTrial]) -> str:
    """A sentence on the constant or simple factor by which the results differ, or an empty one."""
    usable = [trial for trial in trials if np.any(trial.expected) and np.any(trial.found)]
    ratios = np.array([np.sum(trial.found * trial.expected) / np.sum(trial.expected**2) for trial in usable])
    if len(usable) < 3 or not all(agree(t.found, r * t.expected, _CLOSE) for t, r in zip(usable, ratios, strict=True)):
        return ""
    for top, bottom, values in _candidates([trial.inputs for trial in usable]):
        constant = ratios / values
        fraction = Fraction(constant[0]).limit_denominator(12) if np.isfinite(constant[0]) else Fraction(0)
        if fraction and agree(constant, np.full(len(usable), float(fraction)), _CLOSE):
            above = f"{'-' * (fraction < 0)}{_product(abs(fraction.numerator), top)}"
            below = _product(fraction.denominator, bottom)
            return f"it is off by the factor {above}" + (f"/({below})" if " " in below else f"/{below}") * (
                below != "1"
            )
    if agree(ratios, np.full(len(usable), ratios[0]), _CLOSE):
        is_base_two = agree(ratios[0], 1 / np.log(2), _CLOSE)
        return f"it is off by the factor {ratios[0]:.6g}" + " = 1/log(2): is a logarithm to base 2?" * is_base_two
    return ""


def _product(number: int, name: str) -> str:
    return " ".join(filter(None, [str(number) * (number != 1 or not name), name]))


def _candidates(inputs: Sequence[Inputs]) -> Iterator[tuple[str, str, Any]]:
    """Simple quotients of the sizes and numbers: the top, the bottom, and the value on each input."""
    parts = {"": np.ones(len(inputs))}
    for name in [name for name, value in inputs[0].items() if np.ndim(value) == 0]:
        values = np.array([given[name] for given in inputs], dtype=float)
        parts |= {name: values, f"{name}^2": values**2, f"sqrt({name})": np.sqrt(values)}
        if isinstance(inputs[0][name], int):
            parts |= {f"({name}-1)": values - 1, f"({name}+1)": values + 1}
    yield "", "", parts[""]
    for top, bottom in permutations(parts, 2):
        yield top, bottom, parts[top] / parts[bottom]
        if top and bottom and "sqrt" not in top + bottom and "^" not in top + bottom:
            yield f"sqrt({top}/{bottom})", "", np.sqrt(parts[top] / parts[bottom])


def _special_case(trials: Sequence[SpotTrial], rerun: Callable[[Inputs], SpotTrial | None]) -> str:
    """A property of one input under which every trial passes, as a sentence, or an empty one."""
    for condition, ranks, change in _SPECIAL_CASES:
        for name, value in trials[0].inputs.items():
            if (
                np.ndim(value) in ranks
                and not isinstance(value, int)
                and (change is not _symmetric or _is_square(value))
            ):
                again = [rerun({**trial.inputs, name: change(trial.inputs[name])}) for trial in trials]
                telling = [trial for trial in again if trial is not None and np.any(trial.expected)]
                if len(telling) > 2 and all(agree(trial.found, trial.expected, _CLOSE) for trial in telling):
                    return f"they agree where {condition.format(name)}"
    return ""


def _is_square(matrix: Any) -> bool:
    return bool(matrix.shape[0] == matrix.shape[1])


def _symmetric(matrix: Any) -> Any:
    return matrix + matrix.T


_SPECIAL_CASES: list[tuple[str, tuple[int, ...], Callable[[Any], Any]]] = [
    ("{} is symmetric: declare that, or look for a lost transpose", (2,), _symmetric),
    ("{0} = 1: look at the power of {0}, or for a lost {0}", (0,), lambda value: 1.0),
    ("{0} = 0: look at the terms in {0}", (0,), lambda value: 0.0),
    ("{} has no negative part: declare that, or look for a lost absolute value", (0, 1, 2), np.abs),
    ("{} has mean 0: look for a lost centring", (1, 2), lambda value: value - value.mean(axis=0)),
]
