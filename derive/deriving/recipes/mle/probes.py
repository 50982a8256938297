"""Trial values for the parameters and the sample. They suggest signs and roots, which the checker then judges."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from random import Random
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.build import plain
from derive.deriving.recipes.mle.model import Domain, Model, Parameter
from derive.numeric.functions import vectorise
from derive.numeric.inputs import python_name

Values = dict[sp.Basic, Any]  # a number for each symbol, and an array for the sample
MEDIAN = sp.Function("median")

_TRIALS = 80
_OFFSETS = np.logspace(-9, 9, 400)
_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def _log_gamma(z: sp.Expr) -> sp.Expr:
    return sp.loggamma(z.evalf() if z.is_number else z)  # of a whole number, SymPy would write out the factorial


_LOG_OF: dict[type, Callable[..., sp.Expr]] = {  # these overflow long before their logarithms do
    sp.gamma: _log_gamma,
    sp.factorial: lambda n: _log_gamma(n + 1),
    sp.binomial: lambda n, k: _log_gamma(n + 1) - _log_gamma(k + 1) - _log_gamma(n - k + 1),
    sp.beta: lambda a, b: _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b),
}


def evaluate(expr: sp.Expr, values: Mapping[sp.Basic, Any]) -> Any:
    """NaN where the expression is undefined."""
    if expr in values:
        return values[expr]
    with np.errstate(all="ignore"):
        return _compiled(expr)(values)


@lru_cache(maxsize=512)
def _compiled(expr: sp.Expr) -> Callable[[Mapping[sp.Basic, Any]], Any]:
    if expr.is_number:
        number = float(expr) if expr.is_extended_real else math.nan
        return lambda values: number
    stable = plain(expr).replace(
        lambda node: isinstance(node, sp.log) and type(node.args[0]) in _LOG_OF,
        lambda node: _LOG_OF[type(node.args[0])](*node.args[0].args),
    )
    function = vectorise(stable)
    letters = {python_name(each.name): each for kind in (sp.Symbol, sp.IndexedBase) for each in stable.atoms(kind)}
    wanted = [letters[name] for name in function.arguments]
    return lambda values: function.__wrapped__(*[values[letter] for letter in wanted])


def put(values: Values, variable: sp.Expr, value: float) -> Values:
    """The values with one more, which may be for a power such as sigma^2."""
    if not variable.is_Pow:
        return values | {variable: value}
    return values | {variable.base: math.sqrt(value) if value >= 0 else math.nan, variable: value}


def admits(domain: Domain, value: Any, values: Values) -> Any:
    """For an array, entry by entry. A bound whose symbols have no value yet is passed over."""
    inside = np.isfinite(value) & (np.floor(value) == value if domain.integer else True)
    if domain.choices:
        inside &= np.isclose(np.subtract.outer(value, [float(choice) for choice in domain.choices]), 0).any(axis=-1)
    for sign, end in domain.bounds:
        if end.free_symbols <= values.keys():
            inside &= _COMPARE[sign](value, evaluate(end, values))
    return inside


def ends(domain: Domain, values: Values) -> tuple[float, float]:
    known = [(sign, float(evaluate(end, values))) for sign, end in domain.bounds if end.free_symbols <= values.keys()]
    low = max([-math.inf, *[end for sign, end in known if sign[0] == ">"]])
    return low, min([math.inf, *[end for sign, end in known if sign[0] == "<"]])


def _draw(domain: Domain, values: Values, stream: Random, reach: float) -> float:
    """`reach` is in powers of ten."""
    if domain.choices:
        return float(stream.choice(domain.choices))
    low, high = ends(domain, values)
    size = (2.5 if domain.integer else 1.3) * 10 ** stream.uniform(-reach, reach)
    if math.isfinite(high - low):
        value = low + (high - low) * (stream.random() if domain.integer else size / (1.3 + size))
    else:
        value = low + size if low > -math.inf else high - size if high < math.inf else size * stream.choice((1, -1))
    return float(round(value - 0.4 * (high == math.inf))) if domain.integer and math.isfinite(value) else value


def settings(model: Model, count: int, reach: float) -> Iterator[Values]:
    """Values for the constants and the parameters, each inside its domain."""
    stream, everything = Random(0), (*model.constants, *model.parameters)
    for _ in range(count):
        for _ in range(50):
            values: Values = {}
            for each in everything:
                values = put(values, each.variable, _draw(each.domain, values, stream, reach))
            low, high = ends(model.support, values)
            if low < high and all(
                admits(each.domain.ends_open(), values[each.variable], values) for each in everything
            ):
                yield values
                break


def points(model: Model, values: Values, count: int, stream: Random, reach: float = 1.0) -> Any:
    """Observations anywhere in the support, however unlikely."""
    drawn = np.array([_draw(model.support, values, stream, reach) for _ in range(count)])
    return drawn[admits(model.support, drawn, values)]


def height(model: Model, values: Values, x: Any) -> Any:
    """The density, by way of its logarithm where it is a quotient of huge numbers."""
    at = values | {model.point: x}
    direct = evaluate(model.density, at) + np.zeros_like(x)
    if np.isfinite(direct).all():
        return direct
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(direct), direct, np.exp(evaluate(model.rough_logarithm, at)))


def quantiles(model: Model, values: Values, levels: Sequence[float]) -> Any:
    """Rough ones, from a grid that is dense near each number in the model. Empty if no mass is found."""
    numbers = [float(number) for number in model.density.atoms(sp.Number)]
    marks = {0.0, *ends(model.support, values), *[sign * n for n in (*numbers, *values.values()) for sign in (1, -1)]}
    offsets = np.concatenate([-_OFFSETS, [0], _OFFSETS])
    grid = np.concatenate([mark + offsets for mark in marks if math.isfinite(mark)])
    grid = np.unique(np.round(grid) if model.support.integer else grid)
    grid = grid[admits(model.support.ends_open(), grid, values)]
    if len(grid) < 2:
        return grid[:0]
    with np.errstate(all="ignore"):
        mass = np.cumsum(np.nan_to_num(height(model, values, grid), posinf=0).clip(0) * np.gradient(grid))
    return grid[np.searchsorted(mass, np.multiply(levels, mass[-1]))] if 0 < mass[-1] < math.inf else grid[:0]


class Probes:
    """Many settings of a model, each with a sample."""

    def __init__(self, trials: Sequence[Values]) -> None:
        self.trials = trials

    @classmethod
    def of(cls, model: Model) -> "Probes":
        stream, trials = Random(1), []
        for number, values in enumerate(settings(model, _TRIALS, 1.3)):
            sample = points(model, values, (2, 3, 5, 8)[number % 4], stream, (0.3, 1.0, 1.5)[number % 3])
            if number % 5 == 1 and len(
                likely := quantiles(model, values, [stream.uniform(0.1, 0.9) for _ in range(8)])
            ):
                sample = likely  # on the model's own scale, however far that is from 1
            if number % 10 == 0 and model.support.discrete and len(model.parameters) == 1:
                sample[:] = min([*ends(model.support, values), *sample], key=lambda end: math.isinf(end))
            if len(set(sample)) >= min(2, len(model.parameters)):
                trials.append(values | {model.sample: sample, model.size: len(sample)})
        if not trials:
            raise ValueError("no values meet all the declarations: check --param and --support")
        return cls(trials)

    def values(self, expr: sp.Expr) -> Any:
        """One for each trial; where an index is free, that of the first observation."""
        return np.array([np.ravel(evaluate(expr, trial))[0] for trial in self.trials], dtype=float)

    def sign(self, expr: sp.Expr) -> int | None:
        """1 or -1 if it is never on the other side of zero, 0 if it is always zero, and None otherwise."""
        found = self.values(expr)
        signs = set(np.sign(found[~np.isnan(found)]))
        return None if not signs or {1, -1} <= signs else int(sum(signs))

    def with_value(self, variable: sp.Expr, value: sp.Expr) -> "Probes":
        found = zip(self.trials, self.values(value), strict=True)
        return Probes([put(trial, variable, number) for trial, number in found])

    def inside(self, parameter: Parameter, value: sp.Expr, domain: Domain | None = None) -> Any:
        """For each trial, whether the value lies in the parameter's domain, by default without its ends."""
        domain = domain or parameter.domain.ends_open()
        found = zip(self.trials, self.values(value), strict=True)
        return np.array([admits(domain, float(f"{number:.12g}"), trial) for trial, number in found], dtype=bool)

    def where(self, kept: Any) -> "Probes":
        return Probes([trial for trial, keep in zip(self.trials, kept, strict=True) if keep])
