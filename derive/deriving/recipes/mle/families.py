"""The families that may be given by name: one row each, in the words that a user would type."""

import re
from typing import NamedTuple


class Family(NamedTuple):
    title: str
    density: str
    support: str
    parameters: tuple[str, ...]  # in the order of the arguments in `gamma(3, theta)`
    known: str = ""  # the one that is not estimated unless asked for
    aliases: str = ""


_COUNTS = "x in {0, 1, 2, ...}"
_SHAPES = ("alpha > 0", "beta > 0")
_LOCATION = ("mu real", "s > 0")
_GAUSSIAN = ("mu real", "sigma^2 > 0")
_CHANCE = "0 <= p <= 1"

FAMILIES = (
    Family("Bernoulli", "p^x (1 - p)^(1 - x)", "x in {0, 1}", (_CHANCE,), aliases="bern"),
    Family("binomial", "binom(m, x) p^x (1 - p)^(m - x)", "x in {0, ..., m}", ("m in N", _CHANCE), "m", "bin binom"),
    Family("geometric", "p (1 - p)^(x - 1)", "x in {1, 2, ...}", ("0 < p <= 1",), aliases="geom"),
    Family("geometric", "p (1 - p)^x", _COUNTS, ("0 < p <= 1",), aliases="geom"),  # where the support starts at 0
    Family("Poisson", "lambda^x exp(-lambda) / x!", _COUNTS, ("lambda >= 0",), aliases="pois"),
    Family(
        "negative binomial",
        "Gamma(x + r) / (Gamma(r) x!) * p^r (1 - p)^x",
        _COUNTS,
        ("r > 0", "0 < p < 1"),
        aliases="negbin nbinom nb",
    ),
    Family("discrete uniform", "1 / N", "x in {1, ..., N}", ("N in {1, 2, ...}",)),
    Family("uniform", "1 / (b - a)", "a <= x <= b", ("a real", "b > a"), aliases="unif u"),
    Family(
        "normal", "1 / sqrt(2 pi sigma^2) * exp(-(x - mu)^2 / (2 sigma^2))", "x real", _GAUSSIAN, aliases="gaussian n"
    ),
    Family("log-normal", "1 / (x sqrt(2 pi sigma^2)) * exp(-(log(x) - mu)^2 / (2 sigma^2))", "x > 0", _GAUSSIAN),
    Family("half-normal", "sqrt(2 / pi) / sigma * exp(-x^2 / (2 sigma^2))", "x >= 0", ("sigma > 0",)),
    Family("exponential", "lambda * exp(-lambda x)", "x >= 0", ("lambda > 0",), aliases="expon"),
    Family("gamma", "beta^alpha / Gamma(alpha) * x^(alpha - 1) exp(-beta x)", "x > 0", _SHAPES),
    Family("inverse gamma", "beta^alpha / Gamma(alpha) * x^(-alpha - 1) exp(-beta / x)", "x > 0", _SHAPES),
    Family(
        "chi-squared",
        "x^(k/2 - 1) exp(-x/2) / (2^(k/2) Gamma(k/2))",
        "x > 0",
        ("k > 0",),
        aliases="chi2 chisquare chisq",
    ),
    Family(
        "beta",
        "Gamma(alpha + beta) / (Gamma(alpha) Gamma(beta)) * x^(alpha - 1) (1 - x)^(beta - 1)",
        "0 < x < 1",
        _SHAPES,
    ),
    Family("Weibull", "k / lambda * (x / lambda)^(k - 1) exp(-(x / lambda)^k)", "x > 0", ("k > 0", "lambda > 0")),
    Family("Rayleigh", "x / sigma^2 * exp(-x^2 / (2 sigma^2))", "x > 0", ("sigma > 0",)),
    Family("Maxwell", "sqrt(2 / pi) * x^2 / a^3 * exp(-x^2 / (2 a^2))", "x > 0", ("a > 0",)),
    Family("Pareto", "alpha * c^alpha / x^(alpha + 1)", "x >= c", ("alpha > 0", "c > 0")),
    Family(
        "inverse Gaussian",
        "sqrt(lambda / (2 pi x^3)) * exp(-lambda * (x - mu)^2 / (2 mu^2 x))",
        "x > 0",
        ("mu > 0", "lambda > 0"),
        aliases="wald",
    ),
    Family("Laplace", "1 / (2 b) * exp(-abs(x - mu) / b)", "x real", ("mu real", "b > 0"), aliases="doubleexponential"),
    Family("logistic", "exp(-(x - mu) / s) / (s * (1 + exp(-(x - mu) / s))^2)", "x real", _LOCATION),
    Family("Cauchy", "s / (pi * (s^2 + (x - mu)^2))", "x real", _LOCATION),
    Family("Gumbel", "1 / s * exp(-(x - mu) / s - exp(-(x - mu) / s))", "x real", _LOCATION),
)


def _key(name: str) -> str:
    return re.sub(r"distribution|\\(?:math[a-z]+|text|operatorname)|[^a-z0-9]", "", name.lower())


def family_named(text: str) -> tuple[list[Family], list[str]] | None:
    """The rows for `Poisson` or `gamma(3, theta)`, the usual one first, and the arguments."""
    found = re.fullmatch(r"([A-Za-z\\{} _-]+2?)(?:\((.*)\))?", text.strip())
    rows = [row for row in FAMILIES if found and _key(found[1]) in map(_key, (row.title, *row.aliases.split()))]
    if not found or not rows:
        return None
    arguments = [argument.strip() for argument in found[2].split(",")] if found[2] else []
    if any(re.search(r"\bx\b|^[^(]*\)", argument) for argument in arguments):
        return None  # a formula that starts with a function, such as gamma(a + x) / ...
    return rows, arguments
