"""Numerical integrals against the density: whether it is one, and what its expectations are."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import combinations, pairwise, product
from random import Random
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.printer import latex
from derive.deriving.recipes.mle.model import Domain, Model
from derive.deriving.recipes.mle.probes import Values, admits, ends, evaluate, height, points, quantiles, settings
from derive.deriving.recipes.mle.request import with_assumptions
from derive.output.writeups.text import prose
from derive.reading.names import readable

_TERMS = 20_000
_TOLERANCE = 2e-4
_HUGE = 1e6
_NODES = np.linspace(-7, 7, 897)
_RANGES = (Domain(), Domain(((">", sp.S.Zero),)), Domain(((">", sp.S.Zero), ("<", sp.S.One))))
_LEVELS = (0.001, 0.5, 0.999)  # quadrature is split here, or it could miss a narrow peak


def integral(model: Model, values: Values, weight: sp.Expr = sp.S.One) -> tuple[float, float]:
    """The sum or integral of a weight against the density, and an estimate of its error."""

    def integrand(x: Any) -> Any:
        weighted = height(model, values, x) * evaluate(weight, values | {model.point: x})
        return np.nan_to_num(weighted, posinf=0, neginf=0)

    low, high = ends(model.support, values)
    with np.errstate(all="ignore"):
        if model.support.discrete:
            start = math.floor(max(low, min(high, 0) - _TERMS))
            grid = np.array(model.support.choices or np.arange(start, min(high, start + 2 * _TERMS) + 1), dtype=float)
            terms = integrand(grid[admits(model.support, grid, values)])
            tail = terms[-len(terms) // 4 :].sum() if high > grid[-1] else 0.0
            return float(terms.sum()), 20 * abs(float(tail))
        marks = (0.0, *values.values(), *quantiles(model, values, _LEVELS))
        corners = sorted({low, high, *[mark for mark in marks if low < mark < high]})
        total, error = np.sum([_piece(integrand, *span) for span in pairwise(corners)], axis=0)
    return float(total), float(error)


def _piece(integrand: Callable[[Any], Any], low: float, high: float) -> tuple[float, float]:
    """The double-exponential rule. SciPy's `quad` misses heavy tails and singular ends, with a small error estimate."""
    reach = np.exp(np.sinh(_NODES))
    weights = reach * np.cosh(_NODES) * (_NODES[1] - _NODES[0])
    if math.isfinite(width := high - low):
        x = np.where(reach < 1, low + width / (1 + 1 / reach), high - width / (1 + reach))
        weights = weights / (1 + reach) * width / (1 + reach)
    else:
        x = low + reach if high == math.inf else high - reach
    terms = (integrand(x) * weights)[(low < x) & (x < high)]
    coarse = 2 * terms[::2].sum()
    return terms.sum(), abs(terms.sum() - coarse) + 50 * np.abs([*terms[:1], *terms[-1:]]).sum()


def trials(model: Model) -> list[Values]:
    """Moderate settings, at which quadrature can be trusted."""
    return list(settings(model, 4, 0.35))


def _fault(model: Model) -> tuple[str, float]:
    """Why this is no density even up to a constant factor, if so; and otherwise that factor, or NaN."""
    masses, verb = [], "sum" if model.support.discrete else "integrate"
    for values in trials(model):
        where = ", ".join(
            f"{readable(each.name)} = {values[each.variable]:.3g}" for each in (*model.parameters, *model.constants)
        )
        grid = points(model, values, 30, Random(0), 0.8)
        heights = height(model, values, grid)
        if (bad := (heights < 0) | np.isnan(heights) & (np.abs(grid) < 5)).any():
            kind = "negative" if heights[bad][0] < 0 else "undefined"
            return f"the density is {kind} at {readable(model.point.name)} = {grid[bad][0]:.3g}, with {where}", math.nan
        mass, error = integral(model, values)
        if not 0 < mass < _HUGE or error > 0.05 * mass and abs(mass - 1) > 0.2:
            amount = "0" if mass == 0 else "no finite number"
            return f"the density does not {verb} to 1: it {verb}s to {amount} with {where}", math.nan
        if error < _TOLERANCE * mass:
            masses.append((mass, f"{mass:.4g} with {where}"))
    for (first, one), (second, other) in combinations(masses, 2):
        if abs(first - second) > 4 * _TOLERANCE * first:
            return f"the density does not {verb} to 1: it {verb}s to {one}, and to {other}", math.nan
    return "", masses[0][0] if masses else math.nan


def normalised(model: Model) -> tuple[Model, str]:
    """The model, with each undeclared range as wide as leaves it a density; and a warning if its mass is not 1."""
    undeclared = [each.name for each in (*model.constants, *model.parameters) if each.domain == Domain()]
    faults = {}
    for choice in sorted(product(range(len(_RANGES)), repeat=len(undeclared)), key=sum):
        candidate = _with_ranges(model, {name: _RANGES[place] for name, place in zip(undeclared, choice, strict=True)})
        faults[choice], mass = _fault(candidate)
        whole = [name for name, place in zip(undeclared, choice, strict=True) if place == 0]
        if not faults[choice] and not any(_fails_below_zero(candidate, name) for name in whole):
            return candidate, _warning(model, mass)
    read = prose(f"${latex(model.written)}$ with {model.support.written(model.point)}")
    fault = faults[(1,) * len(undeclared)]
    raise ValueError(f"{fault}.\nIt was read as {read}. Check the formula, --support and the ranges in --param")


def _with_ranges(model: Model, ranges: Mapping[str, Domain]) -> Model:
    parameters, constants = (
        tuple(replace(each, domain=ranges.get(each.name, each.domain)) for each in group)
        for group in (model.parameters, model.constants)
    )
    return with_assumptions(replace(model, parameters=parameters, constants=constants))


def _fails_below_zero(model: Model, name: str) -> bool:
    """The few trials may all have drawn a positive value by chance."""
    negative = _with_ranges(model, {name: Domain((("<", sp.S.Zero),))})
    return not trials(negative) or bool(_fault(negative)[0])


def _warning(model: Model, mass: float) -> str:
    verb = "sum" if model.support.discrete else "integrate"
    if math.isnan(mass):
        return f"It could not be confirmed that the density {verb}s to 1."
    if abs(mass - 1) < 2 * _TOLERANCE:
        return ""
    return (
        f"This density does not {verb} to 1, but to {mass:.4g}: check the formula and its support. "
        "A constant factor does not move the maximum, so the derivation goes on."
    )
