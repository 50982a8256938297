"""Changes inputs as little as possible to solve some equations, keeping their declared structure."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from derive.numeric.functions import CompiledFormula
from derive.reading.facts import Facts

Inputs = Mapping[str, Any]  # by Python name, with the sizes
Place = tuple[str, int]  # a name, and a place in its flattened value

_STEPS = 25
_STRUCTURES: dict[str, Callable[[Any], Any]] = {
    "symmetric": lambda matrix: (matrix + matrix.mT) / 2,
    "diagonal": lambda matrix: matrix * np.eye(*matrix.shape[-2:]),
    "simplex": lambda vector: np.abs(vector) / np.abs(vector).sum(axis=-1, keepdims=True),
    "unit": lambda vector: vector / np.linalg.norm(vector, axis=-1, keepdims=True),
}


def structured(value: Any, facts: Facts) -> Any:
    """The value, made symmetric, diagonal, a probability vector or a unit vector, as the facts say."""
    for trait, restore in _STRUCTURES.items():
        value = restore(value) if trait in facts.traits and np.ndim(value) else value
    return value


def is_real(value: Any) -> bool:
    """Whether the value is floating point, unlike a size or a label."""
    return np.asarray(value).dtype.kind == "f"


def value_at(function: CompiledFormula, inputs: Inputs) -> Any:
    """The function's value on the inputs, or NaN where it is undefined."""
    try:
        return np.asarray(function(*[inputs[name] for name in function.arguments]))[()]
    except (ValueError, ArithmeticError):  # a singular matrix, or an index out of range
        return np.nan


def with_entries(inputs: Inputs, entries: Sequence[Place], values: Sequence[Any]) -> dict[str, Any]:
    changed = {name: np.array(inputs[name]) for name, _ in entries}
    for (name, place), value in zip(entries, values, strict=True):
        changed[name].flat[place] = value
    return {**inputs, **{name: v[()] if v.ndim or is_real(v) else int(v) for name, v in changed.items()}}


class Mover:
    """Solves for chosen entries of the inputs. `facts` are by Python name."""

    def __init__(self, facts: Mapping[str, Facts]) -> None:
        self._facts = facts

    def entries(self, inputs: Inputs, names: Collection[str]) -> list[Place]:
        """The entries of these names that may vary continuously."""
        free = [name for name in names if is_real(inputs[name]) and "orthonormal" not in self._facts[name].traits]
        return [(name, place) for name in free for place in range(np.size(inputs[name]))]

    def solve(self, inputs: Inputs, entries: Sequence[Place], residuals: Callable[[Inputs], Any]) -> Inputs:
        """Take Gauss-Newton steps while they shrink the residuals. The result need not be a solution."""

        def at(point: Any) -> Inputs:
            moved = with_entries(inputs, entries, point)
            return moved | {name: structured(moved[name], self._facts[name]) for name in dict(entries)}

        point = np.array([np.ravel(inputs[name])[place] for name, place in entries], dtype=float)
        is_bounded = [bool(self._facts[name].bounds or "simplex" in self._facts[name].traits) for name, _ in entries]
        errors = residuals(inputs)
        for _ in range(_STEPS if entries else 0):
            if not np.isfinite(errors).all() or np.abs(errors).max(initial=0) < 1e-15:
                break
            units = np.where(is_bounded, np.sqrt(np.abs(point)), 1.0)  # a positive entry then moves in proportion
            nudges = 1e-7 * np.where(is_bounded, np.abs(point) + 1e-300, np.maximum(1, np.abs(point)))
            slopes = np.array([residuals(at(point + nudge)) - errors for nudge in np.diag(nudges)]).T * units / nudges
            lengths = np.linalg.norm(slopes, axis=1)
            if not np.isfinite(lengths).all():
                break
            lengths[lengths == 0] = 1
            step = units * np.linalg.lstsq(slopes / lengths[:, None], -errors / lengths, rcond=1e-6)[0]
            tries = ((point + step / 2**k, residuals(at(point + step / 2**k))) for k in range(6))
            size = np.linalg.norm(errors / lengths)
            if (better := next((t for t in tries if np.linalg.norm(t[1] / lengths) < size), None)) is None:
                break
            point, errors = better
        return at(point)
