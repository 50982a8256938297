"""The named distributions: one row each, with the domains of its parameters, its density and its moments."""

from collections.abc import Callable
from math import comb, factorial
from typing import NamedTuple

from flint import arb, fmpz

from derive.reading.functions import FUNCTIONS

_INF = arb("inf")
_choose, _beta = FUNCTIONS["binom"].ball, FUNCTIONS["beta"].ball


class Family(NamedTuple):
    spellings: str
    domains: tuple[str, ...]  # of each parameter: real, positive, probability or count
    support: Callable[..., tuple[arb | int, arb | int]]
    density: Callable[..., arb]  # of the point and the parameters, inside the support
    moment: Callable[..., arb]  # E[X^k], of k and the parameters
    discrete: bool = False


def _total(terms: list[arb]) -> arb:
    return sum(terms, arb(0))


def _shifted(k: int, centre: arb, even_moment: Callable[[int], arb]) -> arb:
    """A raw moment of a law that is symmetric about its centre."""
    return _total([comb(k, j) * centre ** (k - j) * even_moment(j) for j in range(0, k + 1, 2)])


def _counting(k: int, falling_moment: Callable[[int], arb]) -> arb:
    """A raw moment from the moments of X(X-1)...(X-j+1)."""
    return _total([fmpz.stirling_s2(k, j) * falling_moment(j) for j in range(k + 1)])


def _die_moment(k: int, faces: arb) -> arb:
    """Faulhaber's formula for the sum of the k-th powers, over their number."""
    return ((faces + 1).bernoulli_poly(k + 1) - arb(1).bernoulli_poly(k + 1)) / ((k + 1) * faces)


FAMILIES = {
    "normal": Family(
        "n normal gaussian gauss mvn",
        ("real", "positive"),
        lambda m, v: (-_INF, _INF),
        lambda x, m, v: (-((x - m) ** 2) / (2 * v)).exp() / (2 * arb.pi() * v).sqrt(),
        lambda k, m, v: _shifted(k, m, lambda j: (v / 2) ** (j // 2) * (factorial(j) // factorial(j // 2))),
    ),
    "bernoulli": Family(
        "bernoulli bern ber",
        ("probability",),
        lambda p: (0, 1),
        lambda x, p: p**x * (1 - p) ** (1 - x),
        lambda k, p: p if k else arb(1),
        discrete=True,
    ),
    "binomial": Family(
        "binomial bin binom b",
        ("count", "probability"),
        lambda n, p: (0, n),
        lambda x, n, p: _choose(n, x) * p**x * (1 - p) ** (n - x),
        lambda k, n, p: _counting(k, lambda j: (n - j + 1).rising(j) * p**j),
        discrete=True,
    ),
    "poisson": Family(
        "poisson pois poiss poi po",
        ("positive",),
        lambda rate: (0, _INF),
        lambda x, rate: rate**x * (-rate).exp() * (x + 1).rgamma(),
        lambda k, rate: _counting(k, lambda j: rate**j),
        discrete=True,
    ),
    "geometric": Family(
        "geometric geom geo",
        ("probability",),
        lambda p: (1, _INF),
        lambda x, p: p * (1 - p) ** (x - 1),
        lambda k, p: _counting(k, lambda j: factorial(j) * (1 - p) ** (j - 1) / p**j if j else arb(1)),
        discrete=True,
    ),
    "failures": Family(  # geometric, counted from 0
        "",
        ("probability",),
        lambda p: (0, _INF),
        lambda x, p: p * (1 - p) ** x,
        lambda k, p: _counting(k, lambda j: factorial(j) * ((1 - p) / p) ** j),
        discrete=True,
    ),
    "die": Family(
        "",
        ("count",),
        lambda n: (1, n),
        lambda x, n: 1 / n,
        _die_moment,
        discrete=True,
    ),
    "exponential": Family(
        "exponential exp expo expon",
        ("positive",),
        lambda rate: (0, _INF),
        lambda x, rate: rate * (-rate * x).exp(),
        lambda k, rate: factorial(k) / rate**k,
    ),
    "uniform": Family(
        "uniform unif uni u",
        ("real", "real"),
        lambda a, b: (a, b),
        lambda x, a, b: 1 / (b - a),
        lambda k, a, b: (b ** (k + 1) - a ** (k + 1)) / ((k + 1) * (b - a)),
    ),
    "beta": Family(
        "beta",
        ("positive", "positive"),
        lambda a, b: (0, 1),
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / _beta(a, b),
        lambda k, a, b: a.rising(k) / (a + b).rising(k),
    ),
    "gamma": Family(
        "gamma gam ga",
        ("positive", "positive"),
        lambda a, rate: (0, _INF),
        lambda x, a, rate: rate**a * x ** (a - 1) * (-rate * x).exp() * a.rgamma(),
        lambda k, a, rate: a.rising(k) / rate**k,
    ),
    "laplace": Family(
        "laplace lap",
        ("real", "positive"),
        lambda m, b: (-_INF, _INF),
        lambda x, m, b: (-abs(x - m) / b).exp() / (2 * b),
        lambda k, m, b: _shifted(k, m, lambda j: factorial(j) * b**j),
    ),
    "chi2": Family(
        "chi",
        ("count",),
        lambda n: (0, _INF),
        lambda x, n: x ** (n / 2 - 1) * (-x / 2).exp() * (n / 2).rgamma() / 2 ** (n / 2),
        lambda k, n: (n / 2).rising(k) * 2**k,
    ),
}

_SPELLINGS = {spelling: name for name, family in FAMILIES.items() for spelling in family.spellings.split()}


def family_named(word: str) -> str | None:
    return _SPELLINGS.get(word.lower())
