"""Test whether a user's formula is a density, by summing or integrating it at a few values of its symbols.

This needs four digits for any tail or peak. The checker's sums and integrals give many more digits, but give up on
tails like a power of x or log x, and take a series with a late peak for divergent.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product
from random import Random
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.deriving.draft import Draft
from derive.deriving.models.model import Model, with_assumptions
from derive.deriving.solving.evaluation import Evaluator, key_of
from derive.deriving.variables import POSITIVE, Domain
from derive.output.writeups.text import prose
from derive.reading.names import readable

Values = dict[str, Any]

_TERMS = 20_000
_TOLERANCE = 2e-4
_HUGE = 1e6
_NODES = np.linspace(-7, 7, 897)
_OFFSETS = np.logspace(-9, 9, 400)
_RANGES = (Domain(), POSITIVE, Domain.of((">", 0), ("<", 1)))
_LEVELS = (0.001, 0.5, 0.999)  # quadrature is split here, or it could miss a narrow peak
_evaluate = Evaluator(Draft(Context()))


def normalised(model: Model) -> Model:
    """The model with the widest range for each undeclared symbol that leaves it a density.

    A total mass other than 1 becomes a warning if it is constant. Otherwise this raises `ValueError`.
    """
    undeclared = [each.name for each in (*model.known, *model.parameters) if each.domain == Domain()]
    faults = {}
    for choice in sorted(product(range(len(_RANGES)), repeat=len(undeclared)), key=sum):
        candidate = _with_ranges(model, {name: _RANGES[place] for name, place in zip(undeclared, choice, strict=True)})
        faults[choice], mass = _why_no_density(candidate)
        whole = [name for name, place in zip(undeclared, choice, strict=True) if place == 0]
        if not faults[choice] and not any(_fails_when_negative(candidate, name) for name in whole):
            assumed = [
                each.letter for each in candidate.variables if each.name in undeclared and each.name not in whole
            ]
            return replace(candidate, warning=_warning(model, mass), assumed=(*candidate.assumed, *assumed))
    factor = model.factors[0]
    read = prose(f"${latex(model.of_one(factor.cases[0].density))}$ with {factor.support.written(model.point)}")
    fault = faults[(1,) * len(undeclared)]
    raise ValueError(f"{fault}.\nIt was read as {read}. Check the formula, --support and the ranges in --param")


def _with_ranges(model: Model, ranges: Mapping[str, Domain]) -> Model:
    parameters, known = (
        tuple(replace(each, domain=ranges.get(each.name, each.domain)) for each in group)
        for group in (model.parameters, model.known)
    )
    return with_assumptions(replace(model, parameters=parameters, known=known))


def _fails_when_negative(model: Model, name: str) -> bool:
    """Whether a negative value of the symbol breaks the density. The few random trials may all have been positive."""
    negative = _with_ranges(model, {name: Domain.of(("<", 0))})
    return not list(_settings(negative)) or bool(_why_no_density(negative)[0])


def _why_no_density(model: Model) -> tuple[str, float]:
    """Why the formula is no multiple of a density, or ""; and its total mass, or NaN if that is not known."""
    support = model.factors[0].support
    masses, verb = [], "sum" if support.discrete else "integrate"
    for values in _settings(model):
        letters = (*model.parameters, *model.known)
        where = ", ".join(f"{readable(each.name)} = {_evaluate(each.expr, values):.3g}" for each in letters)
        stream = Random(0)
        grid = np.array([_draw(support, values, stream, 0.8) for _ in range(30)])
        grid = grid[_evaluate.admits(support, grid, values)]
        heights = _density_at(model, values, grid)
        if (bad := (heights < 0) | np.isnan(heights) & (np.abs(grid) < 5)).any():
            kind = "negative" if heights[bad][0] < 0 else "undefined"
            return f"the density is {kind} at {readable(model.point.name)} = {grid[bad][0]:.3g}, with {where}", math.nan
        mass, error = _mass(model, values)
        if not 0 < mass < _HUGE or error > 0.05 * mass and abs(mass - 1) > 0.2:
            amount = "0" if mass == 0 else "no finite number"
            return f"the density does not {verb} to 1: it {verb}s to {amount} with {where}", math.nan
        if error < _TOLERANCE * mass:
            masses.append((mass, f"{mass:.4g} with {where}"))
    for (first, one), (second, other) in combinations(masses, 2):
        if abs(first - second) > 4 * _TOLERANCE * first:
            return f"the density does not {verb} to 1: it {verb}s to {one}, and to {other}", math.nan
    return "", masses[0][0] if masses else math.nan


def _warning(model: Model, mass: float) -> str:
    verb = "sum" if model.factors[0].support.discrete else "integrate"
    if math.isnan(mass):
        return f"It could not be confirmed that the density {verb}s to 1."
    if abs(mass - 1) < 2 * _TOLERANCE:
        return ""
    return (
        f"This density does not {verb} to 1, but to {mass:.4g}: check the formula and its support. "
        "A constant factor does not move the maximum, so the derivation goes on."
    )


def _ends(domain: Domain, values: Values) -> tuple[float, float]:
    """The range as numbers, ignoring any bound whose symbols have no value yet."""
    waiting = [bound for bound in domain.bounds if not set(_evaluate.arguments(bound.end)) <= values.keys()]
    return domain.without(waiting).interval(lambda end: _evaluate(end, values))


def _draw(domain: Domain, values: Values, stream: Random, reach: float) -> float:
    """A random value in the domain, whose distance from an end is within `reach` powers of ten of 1."""
    if domain.choices:
        return float(stream.choice(domain.choices))
    low, high = _ends(domain, values)
    size = (2.5 if domain.integer else 1.3) * 10 ** stream.uniform(-reach, reach)
    if math.isfinite(high - low):
        value = low + (high - low) * (stream.random() if domain.integer else size / (1.3 + size))
    else:
        value = low + size if low > -math.inf else high - size if high < math.inf else size * stream.choice((1, -1))
    return float(round(value - 0.4 * (high == math.inf))) if domain.integer and math.isfinite(value) else value


def _settings(model: Model) -> Iterator[Values]:
    """A few sets of moderate values for the symbols, each inside its range."""
    stream, letters = Random(0), (*model.known, *model.parameters)
    for _ in range(4):
        for _ in range(50):
            values: Values = {}
            for each in letters:
                value = _draw(each.domain, values, stream, 0.35)
                values[key_of(each.expr)] = math.sqrt(abs(value)) if each.expr.is_Pow else value
            low, high = _ends(model.factors[0].support, values)
            if low < high and all(
                _evaluate.admits(each.domain.interior(), _evaluate(each.expr, values), values) for each in letters
            ):
                yield values
                break


def _density_at(model: Model, values: Values, x: Any) -> Any:
    """The density at the points x. Where it overflows, it is computed from the logarithms of its factors."""
    at = values | {key_of(model.point): x}
    direct = _evaluate(model.density, at) + np.zeros_like(x)
    if np.isfinite(direct).all():
        return direct
    number, rest = model.density.as_coeff_Mul()
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest)]
    logarithm = _evaluate(sp.Add(*[power * sp.log(base) for base, power in powers]), at)
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(direct), direct, float(number) * np.exp(logarithm))


def _quantiles(model: Model, values: Values, levels: Sequence[float]) -> Any:
    """Rough quantiles, from a grid that is dense near each number in the model. Empty if no mass is found."""
    support, numbers = model.factors[0].support, [float(number) for number in model.density.atoms(sp.Number)]
    marks = {0.0, *_ends(support, values), *[sign * n for n in (*numbers, *values.values()) for sign in (1, -1)]}
    offsets = np.concatenate([-_OFFSETS, [0], _OFFSETS])
    grid = np.unique(np.concatenate([mark + offsets for mark in marks if math.isfinite(mark)]))
    grid = grid[_evaluate.admits(support.interior(), grid, values)]
    if len(grid) < 2:
        return grid[:0]
    mass = np.cumsum(np.nan_to_num(_density_at(model, values, grid), posinf=0).clip(0) * np.gradient(grid))
    return grid[np.searchsorted(mass, np.multiply(levels, mass[-1]))] if 0 < mass[-1] < math.inf else grid[:0]


def _mass(model: Model, values: Values) -> tuple[float, float]:
    """The sum or integral of the density, and an estimate of its error."""

    def integrand(x: Any) -> Any:
        return np.nan_to_num(_density_at(model, values, x), posinf=0, neginf=0)

    support = model.factors[0].support
    low, high = _ends(support, values)
    with np.errstate(all="ignore"):
        if support.discrete:
            start = math.floor(max(low, min(high, 0) - _TERMS))
            grid = np.array(support.choices or np.arange(start, min(high, start + 2 * _TERMS) + 1), dtype=float)
            terms = integrand(grid[_evaluate.admits(support, grid, values)])
            tail = terms[-len(terms) // 4 :].sum() if high > grid[-1] else 0.0
            return float(terms.sum()), 20 * abs(float(tail))
        marks = (0.0, *values.values(), *_quantiles(model, values, _LEVELS))
        corners = sorted({low, high, *[mark for mark in marks if low < mark < high]})
        total, error = np.sum([_double_exponential(integrand, *span) for span in pairwise(corners)], axis=0)
    return float(total), float(error)


def _double_exponential(integrand: Callable[[Any], Any], low: float, high: float) -> tuple[float, float]:
    """An integral and its error. SciPy's `quad` misses heavy tails and singular ends, and reports a small error."""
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
