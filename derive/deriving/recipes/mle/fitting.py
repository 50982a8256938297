"""The estimates on data: by the formulas where there are any, and by SciPy where there are none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import sympy as sp
from scipy import optimize, special

from derive.algebra.differentials import derivative
from derive.deriving.naming import hat
from derive.deriving.recipes.mle.model import Model, Parameter
from derive.deriving.recipes.mle.plan import Stage
from derive.deriving.recipes.mle.probes import Values, admits, ends, evaluate, put, settings
from derive.output.writeups.text import prose

_SEARCH_POINTS = 400  # the search for a start sees this many quantiles; the score equations see all the data
_CANDIDATES = 600
_STARTS = 4
_slope = lru_cache(maxsize=128)(derivative)


@dataclass(frozen=True)
class Observations:
    values: Any
    place: Callable[[int], str]


def observations(data: Any, column: str | None) -> Observations:
    if isinstance(data, str | Path):
        from derive.numeric.data import read_sample

        sample = read_sample(data, column)
        return Observations(sample.values, sample.place)
    from derive.numeric.runtime.arrays import as_floats

    values = np.atleast_1d(np.squeeze(as_floats("data", data)))
    if values.ndim != 1 or not len(values):
        raise ValueError("data must be a file, or a list of at least one number")
    return Observations(values, lambda position: f"data[{position}]")


def check_support(model: Model, logarithm: sp.Expr, data: Observations) -> None:
    """Refuse the first observation that no value of the parameters could have produced."""
    if model.constants:
        name = model.constants[0].name
        raise ValueError(f"with data, {name} needs a value, as in --assume '{name} = 2', or a --param of its own")
    if len(model.parameters) > 1 and np.ptp(data.values) == 0:
        raise ValueError(f"the observations are all equal, which cannot settle {len(model.parameters)} parameters")
    widest = []  # x >= theta, where theta > 0, puts x above 0
    for sign, end in model.support.bounds:
        bounds = [bound for each in model.parameters if each.variable == end for bound in each.domain.bounds]
        widest += [(sign, end), *[(max(sign, s, key=len), limit) for s, limit in bounds if s[0] == sign[0]]]
    inside = admits(replace(model.support, bounds=tuple(widest)), data.values, {})
    fault = f"is outside the support, {prose(model.support.written(model.point))}"
    if inside.all():
        fault, trial = (
            "is an end of the support at which the density is zero or infinite",
            next(settings(model, 1, 0.3)),
        )
        for end in set(ends(model.support, {})) & {data.values.min(), data.values.max()}:
            inside &= (data.values != end) | np.isfinite(evaluate(logarithm, trial | {model.point: end}))
    if not inside.all():
        position, more = int(np.argmin(inside)), int((~inside).sum()) - 1
        others = f" ({more} more {'values are' if more > 1 else 'value is'} too)" * bool(more)
        raise ValueError(f"{data.place(position)}: {data.values[position]:.12g} {fault}{others}")


class Likelihood:
    """The log-likelihood of one sample, and its derivatives."""

    def __init__(self, model: Model, logarithm: sp.Expr, sample: Any) -> None:
        self.model, self.logarithm, self.sample = model, logarithm, sample
        self.extremes = np.array([sample.min(), sample.max()])

    def total(self, expr: sp.Expr, values: Values) -> float:
        terms = evaluate(expr, values | {self.model.point: self.sample})
        with np.errstate(all="ignore"):
            return float(np.sum(terms) if np.ndim(terms) else terms * len(self.sample))

    def __call__(self, values: Values) -> float:
        allowed = all(admits(each.domain, values[each.variable], values) for each in self.model.parameters)
        low, high = ends(self.model.support, values)
        slack = 1e-14 * np.abs(self.extremes).max()  # an estimate at an edge may be rounded past it
        if not allowed or self.extremes[0] + slack < low or self.extremes[1] - slack > high:
            return -math.inf
        total = self.total(self.logarithm, values)
        return -math.inf if math.isnan(total) else total

    def score(self, values: Values, free: Sequence[Parameter]) -> Any:
        return np.array([self.total(_slope(self.logarithm, each.variable), values) for each in free])

    def hessian(self, values: Values, free: Sequence[Parameter]) -> Any:
        slopes = [_slope(self.logarithm, each.variable) for each in free]
        return np.array([[self.total(_slope(slope, each.variable), values) for each in free] for slope in slopes])

    def errors(self, values: Values, free: Sequence[Parameter]) -> Any:
        """From the observed information; None unless that is positive definite, beyond rounding."""
        information = -self.hessian(values, free)
        if not np.isfinite(information).all() or (np.diag(information) <= 0).any():
            return None
        scale = np.sqrt(np.diag(information))
        scaled = information / np.outer(scale, scale)
        return np.sqrt(np.diag(np.linalg.inv(scaled))) / scale if np.linalg.eigvalsh(scaled)[0] > 1e-11 else None


def fit(likelihood: Likelihood, stages: Sequence[Stage]) -> Values:
    model = likelihood.model
    values: Values = {model.sample: likelihood.sample, model.size: len(likelihood.sample)}
    waiting = [stage for stage in stages if stage.provisional]
    for stage in [*[stage for stage in stages if not stage.provisional], *reversed(waiting)]:
        parameter, value = stage.parameter, float(evaluate(stage.value, values))
        if not admits(parameter.domain, value, values):
            found = (
                f"gives {parameter.name} = {value:.6g}"
                if math.isfinite(value)
                else f"has no value for {parameter.name}"
            )
            allowed = prose(parameter.domain.written(parameter.variable))
            raise ValueError(
                f"for these data the likelihood has no maximum with {allowed}: the formula {found}, "
                "and the likelihood keeps rising towards an end of that range"
            )
        values = put(put(values, parameter.variable, value), hat(parameter.variable), value)
    free = [each for each in model.parameters if each.variable not in values]
    if free:
        return _search(likelihood, values, free)
    best = likelihood(values)
    if best == -math.inf and model.has_moving_support:
        support = prose(model.support.written(model.point))
        raise ValueError(f"no value of the parameters puts all the data in the support, {support}")
    for each, step in product(model.parameters, (-1e-3, 1e-3)):
        nearby = likelihood(put(values, each.variable, values[each.variable] * (1 + step)))
        if best > -math.inf and nearby > best + 1e-9 * (abs(best) + len(likelihood.sample)):
            raise ValueError(
                f"for these data the formula for {each.name} is not a maximum: a value beside it is likelier"
            )
    return values


def _search(likelihood: Likelihood, known: Values, free: Sequence[Parameter]) -> Values:
    """The likeliest of the checked interior maximum and those on the closed ends of the domain."""
    if not free:
        return known
    climbed = _climb(likelihood, known, free)
    found = [point for start in climbed if (point := _polish(likelihood, start, free))]
    for each in free:
        for sign, end in each.domain.bounds:
            if sign[-1] == "=" and end.is_number:
                try:
                    found.append(
                        _search(likelihood, put(known, each.variable, float(end)), [p for p in free if p != each])
                    )
                except ValueError:
                    continue
    best = max(found, key=likelihood, default=None)
    height = -math.inf if best is None else likelihood(best)
    rival = max(climbed, key=likelihood, default=None)
    if best is None or not math.isfinite(height) or rival and likelihood(rival) > height + 1e-7 * (1 + abs(height)):
        towards = ", ".join(f"{each.name} = {rival[each.variable]:.4g}" for each in free) if rival else ""
        raise ValueError(
            "no maximum was found for these data: no root of the score equations passed the second-order check"
            + f", and the likelihood is highest towards {towards}" * bool(towards)
        )
    return best


def _placed(known: Values, free: Sequence[Parameter], numbers: Sequence[float]) -> Values:
    for each, number in zip(free, numbers, strict=True):
        known = put(known, each.variable, float(number))
    return known


def _climb(likelihood: Likelihood, known: Values, free: Sequence[Parameter]) -> list[Values]:
    """Where a search without derivatives ends, from the likeliest of many starts on the scale of the data."""
    sample = likelihood.sample
    if len(sample) > _SEARCH_POINTS:
        middles = (np.arange(_SEARCH_POINTS) + 0.5) / _SEARCH_POINTS
        sample = np.quantile(sample, middles, method="nearest")
    thin = Likelihood(likelihood.model, likelihood.logarithm, sample)
    thin.extremes = likelihood.extremes
    ranges = [ends(each.domain, known) for each in free]

    def place(coordinates: Sequence[float]) -> Values:
        return _placed(known, free, [_inside(u, *span) for u, span in zip(coordinates, ranges, strict=True)])

    def loss(coordinates: Sequence[float]) -> float:
        return -thin(place(coordinates))

    axes = [_starts(sample, *span) for span in ranges]
    stream = Random(0)
    few = math.prod(map(len, axes)) <= _CANDIDATES
    candidates = product(*axes) if few else [tuple(map(stream.choice, axes)) for _ in range(_CANDIDATES)]
    ranked = sorted((value, start) for start in candidates if math.isfinite(value := loss(start)))
    options = {"xatol": 1e-5, "fatol": 1e-8, "maxfev": 250 * len(free)}
    with np.errstate(all="ignore"):
        runs = [optimize.minimize(loss, start, method="Nelder-Mead", options=options) for _, start in ranked[:_STARTS]]
    return [place(run.x) for run in {round(run.fun, 4): run for run in runs}.values()]


def _inside(coordinate: float, low: float, high: float) -> float:
    """The real line, mapped onto a range."""
    if math.isfinite(high - low):
        return float(low + (high - low) * special.expit(coordinate))
    reach = math.exp(min(coordinate, 700))
    return low + reach if low > -math.inf else high - reach if high < math.inf else coordinate


def _starts(sample: Any, low: float, high: float) -> list[float]:
    if math.isfinite(high - low):
        return [-3, -1, 0.1, 1, 3]
    quantiles = np.quantile(sample, [0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
    centre, spread = np.abs(sample).mean() or 1.0, quantiles[4] - quantiles[2] or sample.std() or 1.0
    if low == -math.inf and high == math.inf:
        return sorted(
            {*quantiles[1:-1], quantiles[0] - spread, quantiles[-1] + spread, -1.0, 0.1, 1.0, math.log(centre)}
        )
    sizes = {0.3, 1.1, 4, centre, 1 / centre, spread, spread**2, (centre / spread) ** 2, centre / spread**2}
    return sorted(math.log(size) for size in sizes | {2 * np.abs(quantiles).max() or 1.0})


def _polish(likelihood: Likelihood, start: Values, free: Sequence[Parameter]) -> Values | None:
    """The root of the score equations near a point, if it is a strict maximum inside the domain."""
    origin, scale = np.array([start[each.variable] for each in free]), likelihood.errors(start, free)
    if scale is None:
        return None

    def place(steps: Any) -> Values:  # in standard errors, so that one tolerance suits data in any unit
        return _placed(start, free, origin + scale * steps)

    root = optimize.root(
        lambda steps: likelihood.score(place(steps), free) * scale,
        np.zeros(len(free)),
        jac=lambda steps: likelihood.hessian(place(steps), free) * np.outer(scale, scale),
        tol=1e-12,
    )
    values = place(root.x)
    if not math.isfinite(likelihood(values)) or (errors := likelihood.errors(values, free)) is None:
        return None
    step = np.linalg.solve(likelihood.hessian(values, free), likelihood.score(values, free))
    size = np.abs(origin + scale * root.x)
    settled = (np.abs(step) <= 1e-7 * np.maximum(size, np.minimum(errors, 1e-3 + size))).all()
    return values if settled and _falls_away(likelihood, values, free, errors) else None


def _falls_away(likelihood: Likelihood, values: Values, free: Sequence[Parameter], errors: Any) -> bool:
    """As the Hessian says, in each direction. Far out on a ridge, rounding alone can make a root of the score."""
    bends, directions = np.linalg.eigh(-likelihood.hessian(values, free) * np.outer(errors, errors))
    origin, height = np.array([values[each.variable] for each in free]), likelihood(values)
    length = max(1e-3, 1e-6 * math.sqrt(abs(height)))  # in standard errors: short, but felt above rounding
    for move in (length * errors[:, None] * directions / np.sqrt(bends)).T:
        drops = [height - likelihood(_placed(values, free, origin + side * move)) for side in (1, -1)]
        if min(drops) == math.inf or any(not 0.1 < drop / length**2 < 2.5 for drop in drops if drop < math.inf):
            return False
    return True
