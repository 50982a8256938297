"""The named distributions: one row each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp

from derive.algebra.build import dot, plus, times
from derive.algebra.nodes import Law, is_matrix


class Family(NamedTuple):
    mean: Callable[..., Any]
    variance: Callable[..., Any]
    density: Callable[..., Any]  # of the point and the parameters, on the support


def _normal(x: sp.Expr, centre: sp.Expr, spread: sp.Expr) -> sp.Expr:
    if not is_matrix(x):
        return sp.exp(-((x - centre) ** 2) / (2 * spread)) / sp.sqrt(2 * sp.pi * spread)
    gap = plus(x, times(-1, centre))
    scale = (2 * sp.pi) ** (x.shape[0] / 2) * sp.sqrt(sp.Determinant(spread))
    return sp.exp(-dot(gap, times(sp.Inverse(spread), gap)) / 2) / scale


def _gamma(x: sp.Expr, shape: sp.Expr, rate: sp.Expr) -> sp.Expr:
    return rate**shape * x ** (shape - 1) * sp.exp(-rate * x) / sp.gamma(shape)


FAMILIES = {
    "normal": Family(lambda m, v: m, lambda m, v: v, _normal),
    "bernoulli": Family(lambda p: p, lambda p: p * (1 - p), lambda x, p: p**x * (1 - p) ** (1 - x)),
    "binomial": Family(
        lambda n, p: n * p,
        lambda n, p: n * p * (1 - p),
        lambda x, n, p: sp.binomial(n, x) * p**x * (1 - p) ** (n - x),
    ),
    "poisson": Family(lambda r: r, lambda r: r, lambda x, r: r**x * sp.exp(-r) / sp.factorial(x)),
    "exponential": Family(lambda r: 1 / r, lambda r: 1 / r**2, lambda x, r: r * sp.exp(-r * x)),
    "uniform": Family(lambda a, b: (a + b) / 2, lambda a, b: (b - a) ** 2 / 12, lambda x, a, b: 1 / (b - a)),
    "beta": Family(
        lambda a, b: a / (a + b),
        lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1)),
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b),
    ),
    "gamma": Family(lambda a, r: a / r, lambda a, r: a / r**2, _gamma),
    "geometric": Family(lambda p: 1 / p, lambda p: (1 - p) / p**2, lambda x, p: p * (1 - p) ** (x - 1)),
    "laplace": Family(lambda m, b: m, lambda m, b: 2 * b**2, lambda x, m, b: sp.exp(-abs(x - m) / b) / (2 * b)),
    "chi2": Family(lambda k: k, lambda k: 2 * k, lambda x, k: _gamma(x, k / 2, sp.S.Half)),
}


def mean(law: Law) -> sp.Expr:
    return FAMILIES[law.name].mean(*law.args[1:])


def variance(law: Law) -> sp.Expr:
    """For a vector, its covariance matrix."""
    return FAMILIES[law.name].variance(*law.args[1:])


def density(law: Law, point: sp.Expr) -> sp.Expr:
    return FAMILIES[law.name].density(point, *law.args[1:])
