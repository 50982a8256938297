"""The table of named distributions, which the reader, the checker, the prover and the models all use.

A row's formulas are text, which `algebra/laws.py` turns into SymPy. A family that documents can name also has its
density and moments as functions on balls. These repeat the text on purpose: the checker shares no algebra with what it
checks. The tests hold both forms to SciPy.
"""

import re
from collections.abc import Callable, Iterator, Sequence, Sized
from functools import partial
from math import comb, factorial, prod
from typing import Any, Literal, NamedTuple, TypeVar

from flint import arb, arb_mat, fmpz

from derive.reading.functions import FUNCTIONS

T = TypeVar("T")
BoundSign = Literal["<", "<=", ">", ">="]
ParameterKind = Literal["real", "positive", "probability", "count"]

_INF = arb("inf")
_choose, _beta = FUNCTIONS["binom"].ball, FUNCTIONS["beta"].ball


class Interval(NamedTuple):
    """A set of numbers. An end is a number, the letter of a parameter, or None for infinity."""

    low: int | str | None = None
    high: int | str | None = None
    brackets: Literal["()", "(]", "[)", "[]"] = "()"
    integer: bool = False


class FamilyParameter(NamedTuple):
    role: str  # its keyword, as in Gamma(shape=2, rate=1)
    letter: str  # in the row's formulas
    kind: ParameterKind = "positive"  # what the checker presumes of the argument
    allowed: Interval | None = None  # what a model allows, if that is not the usual interval for the kind
    is_polynomial: bool = False  # the k-th moment is one of degree k in it, whatever number it is

    @property
    def interval(self) -> Interval:
        return self.allowed or _INTERVALS[self.kind]


def _not_on_balls(*arguments: object) -> arb:
    raise NotImplementedError("`family_named` gives only families that the checker can evaluate")


class Family(NamedTuple):
    name: str  # the key in `FAMILIES`, and the name of a `law` node
    title: str
    spellings: str  # in lower case. A model may also use the title
    parameters: tuple[FamilyParameter, ...]
    values: Interval = Interval()  # the support
    formula: str = ""  # the density at x. Empty for a law over classes, which has no one formula in numbers
    moments: str = ""  # E[exp(t x)] as a formula in t, or E[x^j] as a formula in j
    mean: str = ""  # with `variance`, for scripts and proofs: as a textbook writes them
    variance: str = ""
    density: Callable[..., arb] = _not_on_balls  # of the point and the parameters, inside the support
    moment: Callable[..., arb] = _not_on_balls  # E[X^k], of k and the parameters
    shorthand: str = ""  # a spelling for documents only: in a model it could mean another family
    symbol: str = ""  # in LaTeX, if it is not the title
    in_models: str = ""  # a spelling for models only: in a document it often means another family
    has_heavy_tails: bool = False  # `moment` is not finite where the moment does not exist
    has_variants: bool = False  # texts differ on what its parameters are, or on their order

    @property
    def is_checkable(self) -> bool:
        return self.density is not _not_on_balls

    @property
    def discrete(self) -> bool:
        return self.values.integer

    @property
    def is_finite(self) -> bool:
        """Whether it takes finitely many values."""
        return self.values.integer and self.values.high is not None

    @property
    def is_by_class(self) -> bool:
        """Whether its last argument is a vector with an entry for each class."""
        return not self.formula

    @property
    def is_unbounded(self) -> bool:
        """Whether its support is the whole real line."""
        return self.values == Interval() and not self.is_by_class

    @property
    def domains(self) -> tuple[ParameterKind, ...]:
        return tuple(parameter.kind for parameter in self.parameters)

    @property
    def roles(self) -> list[str]:
        return [parameter.role for parameter in self.parameters]

    def is_listed(self, arguments: Sized) -> bool:
        """Whether the vector over classes is given entry by entry."""
        return self.is_by_class and len(arguments) > len(self.parameters)

    def bounds(self, interval: Interval, arguments: Sequence[T]) -> Iterator[tuple[BoundSign, T | int]]:
        """The finite ends of the support or of a parameter's interval, such as (">=", 0) and ("<=", arguments[0])."""
        if interval.low is not None:
            yield ">=" if interval.brackets[0] == "[" else ">", self._end(interval.low, arguments)
        if interval.high is not None:
            yield "<=" if interval.brackets[1] == "]" else "<", self._end(interval.high, arguments)

    def support(self, *arguments: Any) -> tuple[Any, Any]:
        """The two ends of the support. Each is an int, one of the arguments, or an infinite ball."""
        low, high = self.values[:2]
        return -_INF if low is None else self._end(low, arguments), _INF if high is None else self._end(high, arguments)

    def _end(self, end: int | str, arguments: Sequence[T]) -> T | int:
        return end if isinstance(end, int) else arguments[[each.letter for each in self.parameters].index(end)]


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


def _normal(x: Any, mean: Any, variance: Any) -> arb:
    """Of balls, or of columns and a covariance matrix."""
    gap, spread = x - mean, variance * (2 * arb.pi())
    if isinstance(variance, arb):
        distance = gap * gap / variance
    else:
        distance, spread = (gap.transpose() * variance.solve(gap))[0, 0], spread.det()
    return arb((-distance / 2).exp() / spread.sqrt())


def _dirichlet(x: arb_mat, alpha: arb_mat) -> arb:
    pairs = zip(x.entries(), alpha.entries(), strict=True)
    return prod((share ** (a - 1) * a.rgamma() for share, a in pairs), start=_total(alpha.entries()).gamma())


def _multinomial(x: arb_mat, trials: arb, chances: arb_mat) -> arb:
    if not _total(chances.entries()).contains(1):
        return arb.nan()
    pairs = zip(x.entries(), chances.entries(), strict=True)
    return prod((chance**count * (count + 1).rgamma() for count, chance in pairs), start=(trials + 1).gamma())


_REAL, _POSITIVE, _FROM_ZERO = Interval(), Interval(0), Interval(0, None, "[)")
_COUNTS, _FROM_ONE = Interval(0, None, "[)", True), Interval(1, None, "[)", True)
_INTERVALS = {"real": _REAL, "positive": _POSITIVE, "probability": Interval(0, 1, "[]"), "count": _FROM_ONE}

_P = FamilyParameter
_Polynomial = partial(FamilyParameter, is_polynomial=True)
_CHANCE, _SOME_CHANCE = (
    _Polynomial("probability", "p", "probability"),
    _P("probability", "p", "probability", Interval(0, 1, "(]")),
)
_TRIALS, _SHAPE, _SIGMA = _P("trials", "m", "count"), _P("shape", "alpha"), _Polynomial("scale", "sigma")
_LOCATION = _Polynomial("location", "mu", "real")

# fmt: off
_ROWS = (
    Family(
        "bernoulli", "Bernoulli", "bernoulli bern ber", (_CHANCE,), Interval(0, 1, "[]", True),
        "p^x (1 - p)^(1 - x)", moments="1 - p + p exp(t)", mean="p", variance="p * (1 - p)",
        density=lambda x, p: p**x * (1 - p) ** (1 - x),
        moment=lambda k, p: p if k else arb(1),
    ),
    Family(
        "binomial", "binomial", "binomial bin binom", (_TRIALS, _CHANCE), Interval(0, "m", "[]", True),
        "binom(m, x) p^x (1 - p)^(m - x)", moments="(1 - p + p exp(t))^m", mean="m p", variance="m p * (1 - p)",
        density=lambda x, n, p: _choose(n, x) * p**x * (1 - p) ** (n - x),
        moment=lambda k, n, p: _counting(k, lambda j: (n - j + 1).rising(j) * p**j),
        shorthand="b",
    ),
    Family(
        "geometric", "geometric", "geometric geom geo", (_SOME_CHANCE,), _FROM_ONE,
        "p (1 - p)^(x - 1)", moments="p / (exp(-t) - 1 + p)", mean="1 / p", variance="(1 - p) / p^2",
        density=lambda x, p: p * (1 - p) ** (x - 1),
        moment=lambda k, p: _counting(k, lambda j: factorial(j) * (1 - p) ** (j - 1) / p**j if j else arb(1)),
    ),
    Family(
        "failures", "geometric", "", (_SOME_CHANCE,), _COUNTS,
        "p (1 - p)^x", moments="p / (1 - (1 - p) exp(t))", mean="(1 - p) / p", variance="(1 - p) / p^2",
        density=lambda x, p: p * (1 - p) ** x,
        moment=lambda k, p: _counting(k, lambda j: factorial(j) * ((1 - p) / p) ** j),
    ),
    Family(
        "poisson", "Poisson", "poisson pois poiss poi po",
        (_Polynomial("rate", "lambda", allowed=_FROM_ZERO),), _COUNTS,
        "lambda^x exp(-lambda) / x!", moments="exp(lambda * (exp(t) - 1))", mean="lambda", variance="lambda",
        density=lambda x, rate: rate**x * (-rate).exp() * (x + 1).rgamma(),
        moment=lambda k, rate: _counting(k, lambda j: rate**j),
    ),
    Family(
        "negative_binomial", "negative binomial", "negbin nbinom nb",
        (_P("successes", "r"), _P("probability", "p", "probability", Interval(0, 1))), _COUNTS,
        "Gamma(x + r) / (Gamma(r) x!) * p^r (1 - p)^x", moments="(p / (1 - (1 - p) exp(t)))^r",
        mean="r * (1 - p) / p", variance="r * (1 - p) / p^2",
        density=lambda x, r, p: _choose(x + r - 1, x) * p**r * (1 - p) ** x,
        moment=lambda k, r, p: _counting(k, lambda j: r.rising(j) * ((1 - p) / p) ** j),
        shorthand="negativebinomial negbinom", has_variants=True,
    ),
    Family(
        "die", "discrete uniform", "", (_P("high", "N", "count"),), Interval(1, "N", "[]", True),
        "1 / N", mean="(N + 1) / 2", variance="(N^2 - 1) / 12",
        density=lambda x, n: 1 / n,
        moment=_die_moment,
    ),
    Family(
        "uniform", "uniform", "uniform unif uni u",
        (_Polynomial("low", "a", "real"), _Polynomial("high", "b", "real", Interval("a"))), Interval("a", "b", "[]"),
        "1 / (b - a)", moments="(b^(j + 1) - a^(j + 1)) / ((j + 1) (b - a))",
        mean="(a + b) / 2", variance="(b - a)^2 / 12",
        density=lambda x, a, b: 1 / (b - a),
        moment=lambda k, a, b: (b ** (k + 1) - a ** (k + 1)) / ((k + 1) * (b - a)),
    ),
    Family(
        "normal", "normal", "n normal gaussian gauss mvn multivariatenormal",
        (_Polynomial("mean", "mu", "real"), _Polynomial("variance", "sigma^2")), _REAL,
        "1 / sqrt(2 pi sigma^2) * exp(-(x - mu)^2 / (2 sigma^2))", moments="exp(mu t + sigma^2 t^2 / 2)",
        mean="mu", variance="sigma^2",
        density=_normal,
        moment=lambda k, m, v: _shifted(k, m, lambda j: (v / 2) ** (j // 2) * (factorial(j) // factorial(j // 2))),
        symbol=r"\mathcal{N}",
    ),
    Family(
        "log_normal", "log-normal", "", (_P("meanlog", "mu", "real"), _P("varlog", "sigma^2")), _POSITIVE,
        "1 / (x sqrt(2 pi sigma^2)) * exp(-(log(x) - mu)^2 / (2 sigma^2))", moments="exp(j mu + j^2 sigma^2 / 2)",
        mean="exp(mu + sigma^2 / 2)", variance="(exp(sigma^2) - 1) exp(2 mu + sigma^2)",
        density=lambda x, m, v: _normal(x.log(), m, v) / x,
        moment=lambda k, m, v: (k * m + k * k * v / 2).exp(),
        shorthand="lognormal lognorm", has_variants=True,
    ),
    Family(
        "half_normal", "half-normal", "", (_SIGMA,), _FROM_ZERO,
        "sqrt(2 / pi) / sigma * exp(-x^2 / (2 sigma^2))", moments="2^(j/2) sigma^j Gamma((j + 1)/2) / sqrt(pi)",
    ),
    Family(
        "exponential", "exponential", "exponential exp expo expon", (_P("rate", "lambda"),), _FROM_ZERO,
        "lambda * exp(-lambda x)", moments="j! / lambda^j", mean="1 / lambda", variance="1 / lambda^2",
        density=lambda x, rate: rate * (-rate * x).exp(),
        moment=lambda k, rate: factorial(k) / rate**k,
    ),
    Family(
        "gamma", "gamma", "gamma gam ga", (_Polynomial("shape", "alpha"), _P("rate", "beta")), _POSITIVE,
        "beta^alpha / Gamma(alpha) * x^(alpha - 1) exp(-beta x)", moments="Gamma(alpha + j) / (Gamma(alpha) beta^j)",
        mean="alpha / beta", variance="alpha / beta^2",
        density=lambda x, a, rate: rate**a * x ** (a - 1) * (-rate * x).exp() * a.rgamma(),
        moment=lambda k, a, rate: a.rising(k) / rate**k,
    ),
    Family(
        "inverse_gamma", "inverse gamma", "invgamma ig", (_SHAPE, _P("scale", "beta")), _POSITIVE,
        "beta^alpha / Gamma(alpha) * x^(-alpha - 1) exp(-beta / x)", moments="beta^j Gamma(alpha - j) / Gamma(alpha)",
        mean="beta / (alpha - 1)", variance="beta^2 / ((alpha - 1)^2 (alpha - 2))",
        density=lambda x, a, b: b**a * x ** (-a - 1) * (-b / x).exp() * a.rgamma(),
        moment=lambda k, a, b: b**k / (a - k).rising(k) if a > k else _INF,
        shorthand="invgam", has_heavy_tails=True, has_variants=True,
    ),
    Family(
        "chi2", "chi-squared", "chi2 chisquare chisq", (_P("df", "k", "count", _POSITIVE),), _POSITIVE,
        "x^(k/2 - 1) exp(-x/2) / (2^(k/2) Gamma(k/2))", moments="(1 - 2 t)^(-k/2)", mean="k", variance="2 k",
        density=lambda x, n: x ** (n / 2 - 1) * (-x / 2).exp() * (n / 2).rgamma() / 2 ** (n / 2),
        moment=lambda k, n: (n / 2).rising(k) * 2**k,
        shorthand="chi", symbol=r"\chi^2",
    ),
    Family(
        "beta", "beta", "beta", (_P("a", "alpha"), _P("b", "beta")), Interval(0, 1),
        "Gamma(alpha + beta) / (Gamma(alpha) Gamma(beta)) * x^(alpha - 1) (1 - x)^(beta - 1)",
        moments="Gamma(alpha + j) Gamma(alpha + beta) / (Gamma(alpha) Gamma(alpha + beta + j))",
        mean="alpha / (alpha + beta)", variance="alpha beta / ((alpha + beta)^2 (alpha + beta + 1))",
        density=lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / _beta(a, b),
        moment=lambda k, a, b: a.rising(k) / (a + b).rising(k),
    ),
    Family(
        "weibull", "Weibull", "", (_P("shape", "k"), _P("scale", "lambda")), _POSITIVE,
        "k / lambda * (x / lambda)^(k - 1) exp(-(x / lambda)^k)", moments="lambda^j Gamma(1 + j/k)",
        mean="lambda * Gamma(1 + 1/k)", variance="lambda^2 (Gamma(1 + 2/k) - Gamma(1 + 1/k)^2)",
        density=lambda x, k, scale: k / x * (x / scale) ** k * (-((x / scale) ** k)).exp(),
        moment=lambda j, k, scale: scale**j * (1 + j / k).gamma(),
        shorthand="weibull", has_variants=True,
    ),
    Family(
        "rayleigh", "Rayleigh", "", (_SIGMA,), _POSITIVE,
        "x / sigma^2 * exp(-x^2 / (2 sigma^2))", moments="2^(j/2) sigma^j Gamma(1 + j/2)",
        mean="sigma sqrt(pi / 2)", variance="(4 - pi) sigma^2 / 2",
        density=lambda x, s: x / (s * s) * (-x * x / (2 * s * s)).exp(),
        moment=lambda k, s: (arb(2).sqrt() * s) ** k * arb(1 + k / 2).gamma(),
        shorthand="rayleigh", has_variants=True,
    ),
    Family(
        "maxwell", "Maxwell", "", (_P("scale", "a"),), _POSITIVE,
        "sqrt(2 / pi) * x^2 / a^3 * exp(-x^2 / (2 a^2))", moments="2^(j/2 + 1) a^j Gamma((j + 3)/2) / sqrt(pi)",
    ),
    Family(
        "pareto", "Pareto", "", (_SHAPE, _P("scale", "c")), Interval("c", None, "[)"),
        "alpha * c^alpha / x^(alpha + 1)", moments="alpha c^j / (alpha - j)",
        mean="alpha c / (alpha - 1)", variance="alpha c^2 / ((alpha - 1)^2 (alpha - 2))",
        density=lambda x, a, c: a * c**a / x ** (a + 1),
        moment=lambda k, a, c: a * c**k / (a - k) if a > k else _INF,
        shorthand="pareto", has_heavy_tails=True, has_variants=True,
    ),
    Family(
        "inverse_gaussian", "inverse Gaussian", "wald", (_P("mean", "mu"), _P("shape", "lambda")), _POSITIVE,
        "sqrt(lambda / (2 pi x^3)) * exp(-lambda * (x - mu)^2 / (2 mu^2 x))",
        moments="exp(lambda / mu * (1 - sqrt(1 - 2 mu^2 t / lambda)))",
    ),
    Family(
        "laplace", "Laplace", "laplace lap doubleexponential", (_LOCATION, _Polynomial("scale", "b")), _REAL,
        "1 / (2 b) * exp(-abs(x - mu) / b)", moments="exp(mu t) / (1 - b^2 t^2)", mean="mu", variance="2 b^2",
        density=lambda x, m, b: (-abs(x - m) / b).exp() / (2 * b),
        moment=lambda k, m, b: _shifted(k, m, lambda j: factorial(j) * b**j),
    ),
    Family(
        "logistic", "logistic", "", (_LOCATION, _P("scale", "s")), _REAL,
        "exp(-(x - mu) / s) / (s * (1 + exp(-(x - mu) / s))^2)",
    ),
    Family(
        "cauchy", "Cauchy", "", (_LOCATION, _P("scale", "s")), _REAL, "s / (pi * (s^2 + (x - mu)^2))",
        density=lambda x, m, s: s / (arb.pi() * (s * s + (x - m) * (x - m))),
        moment=lambda k, m, s: _INF if k else arb(1),
        shorthand="cauchy", has_heavy_tails=True, has_variants=True,
    ),
    Family(
        "gumbel", "Gumbel", "", (_LOCATION, _P("scale", "s")), _REAL, "1 / s * exp(-(x - mu) / s - exp(-(x - mu) / s))",
    ),
    Family("categorical", "categorical", "cat multinoulli", (_P("probabilities", "p", "probability"),)),
    Family(
        "multinomial", "multinomial", "multinomial", (_TRIALS, _P("probabilities", "p", "probability")),
        density=_multinomial, in_models="mult", has_variants=True,
    ),
    Family("dirichlet", "Dirichlet", "dirichlet dir", (_P("concentration", "alpha"),), density=_dirichlet),
)
# fmt: on
FAMILIES = {row.name: row for row in _ROWS}
# How a document may spell each family that the checker can evaluate.
SPELLINGS = {
    word: row.name for row in _ROWS if row.is_checkable for word in (row.spellings + " " + row.shorthand).split()
}


def family_named(word: str) -> str | None:
    """The name of the family that a word in a document spells, if the checker can evaluate it."""
    return SPELLINGS.get(word.lower())


def rows_named(text: str) -> list[Family]:
    """The rows for a name in a model, the usual one first. Only "geometric" has two."""
    wanted = bare_name(text)
    titles = [row.title for row in _ROWS if wanted in (bare_name(row.title), row.in_models, *row.spellings.split())]
    return [row for row in _ROWS if row.title in titles]


def bare_name(text: str) -> str:
    r"""A name in lower case, without fonts, spaces or the word "distribution": `\mathcal{N}` is "n"."""
    return re.sub(r"distribution|\\(?:math[a-z]+|text|operatorname)|[^a-z0-9]", "", text.lower().replace("𝒩", "n"))


def symbol_for(name: str) -> str:
    """The LaTeX that stands before a law's arguments. A script may also name a law that is not in the table."""
    row = FAMILIES.get(name) or Family(name, name, "", ())
    return row.symbol or rf"\mathrm{{{re.sub('[ -]', '', row.title.title())}}}"
