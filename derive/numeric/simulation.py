"""Seeded simulation of a statistic, with the sampling error of each moment."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Estimate:
    """A simulated number or array, and one standard error of it."""

    value: Any
    error: Any

    def agrees(self, expected: ArrayLike, errors: float = 4) -> bool:
        """Whether each entry lies within so many standard errors. Four fail a right value once in 16,000 times."""
        rounding = 1e-12 * np.abs(self.value)
        close = np.abs(self.value - np.asarray(expected)) <= errors * self.error + rounding
        return np.shape(expected) in ((), np.shape(self.value)) and bool(np.all(close))


class Simulation:
    """The values of a statistic, one trial a row."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.asarray(values, dtype=float)
        if self.values.ndim == 0 or len(self.values) < 2 or not np.isfinite(self.values).all():
            raise ValueError("a simulation needs at least two trials, each with a finite result")

    @property
    def mean(self) -> Estimate:
        return _average(self.values)

    @property
    def variance(self) -> Estimate:
        return _average(self._deviations**2)

    @property
    def covariance(self) -> Estimate:
        deviations = self._deviations.reshape(len(self.values), -1)
        return _average(deviations[:, :, None] * deviations[:, None, :])

    @property
    def _deviations(self) -> Any:
        """Scaled so that the mean of their products is unbiased."""
        trials = len(self.values)
        return (self.values - self.values.mean(axis=0)) * np.sqrt(trials / (trials - 1))


def simulate(statistic: Callable[[np.random.Generator], ArrayLike], trials: int = 4000, seed: int = 0) -> Simulation:
    """Call the statistic once a trial, on one seeded generator."""
    generator = np.random.default_rng(seed)
    return Simulation(np.array([statistic(generator) for _ in range(trials)]))


def _average(values: Any) -> Estimate:
    return Estimate(values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values)))
