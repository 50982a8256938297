"""Numerical integrals against the density: whether it is one, and what its expectations are."""

import math
import warnings
from dataclasses import replace
from itertools import combinations, pairwise
from random import Random

import numpy as np
import sympy as sp
from scipy.integrate import quad

from derive.algebra.printer import latex
from derive.algebra.rules import Context, split_log
from derive.deriving.recipes.mle.model import Domain, Model
from derive.deriving.recipes.mle.probes import Values, admits, ends, evaluate, points, settings
from derive.deriving.recipes.mle.request import with_assumptions
from derive.output.writeups.text import prose
from derive.reading.names import readable

_TERMS = 20_000
_TOLERANCE = 2e-4
_HUGE = 1e6


def integral(model: Model, values: Values, weight: sp.Expr = sp.S.One) -> tuple[float, float]:
    """The sum or integral of a weight against the density, and an estimate of its error."""
    logarithm = split_log(sp.log(model.density), Context())

    def integrand(x: object) -> np.ndarray:
        at = values | {model.point: x}
        density = evaluate(model.density, at)
        if not np.isfinite(density).all():  # a quotient of two huge numbers
            density = np.where(np.isfinite(density), density, np.exp(evaluate(logarithm, at)))
        return np.asarray(np.nan_to_num(density * evaluate(weight, at), posinf=0) + np.zeros_like(x))

    low, high = ends(model.support, values)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if model.support.discrete:
            start = math.floor(max(low, min(high, 0) - _TERMS))
            grid = np.array(model.support.choices or np.arange(start, min(high, start + 2 * _TERMS) + 1), dtype=float)
            terms = integrand(grid[admits(model.support, grid, values)])
            tail = terms[-len(terms) // 4 :].sum() if math.isinf(high - low) else 0.0
            return float(terms.sum()), 20 * abs(float(tail))
        corners = sorted({low, high, *[value for value in (0.0, *values.values()) if low < value < high]})
        pieces = [quad(lambda x: float(integrand(x)), start, stop, epsrel=1e-7) for start, stop in pairwise(corners)]
    return sum(piece[0] for piece in pieces), sum(piece[1] for piece in pieces)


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
        heights = evaluate(model.density, values | {model.point: grid}) + np.zeros_like(grid)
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
    """The model, with undeclared signs settled by where it is a density; and a warning if its mass is not 1."""
    open_signs = [each for each in (*model.constants, *model.parameters) if each.domain == Domain()]
    for count in range(len(open_signs) + 1):
        for chosen in combinations(open_signs, count):
            candidate = _with_positive(model, {each.symbol for each in chosen})
            fault, mass = _fault(candidate)
            if not fault and not any(_fails_below_zero(candidate, each.name) for each in open_signs):
                return candidate, _warning(model, mass)
    read = prose(f"${latex(model.written)}$ with {model.support.written(model.point)}")
    raise ValueError(f"{fault}.\nIt was read as {read}. Check the formula, --support and the ranges in --param")


def _with_positive(model: Model, chosen: set[sp.Symbol], sign: str = ">") -> Model:
    half = Domain(((sign, sp.S.Zero),))
    groups = {
        name: tuple(replace(each, domain=half) if each.symbol in chosen else each for each in getattr(model, name))
        for name in ("parameters", "constants")
    }
    return with_assumptions(replace(model, parameters=groups["parameters"], constants=groups["constants"]))


def _fails_below_zero(model: Model, name: str) -> bool:
    """The few trials may all have drawn a positive value by chance."""
    each = next(each for each in (*model.constants, *model.parameters) if each.name == name)
    if each.domain.bounds or any(values[each.variable] < 0 for values in trials(model)):
        return False
    negative = _with_positive(model, {each.symbol}, "<")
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
