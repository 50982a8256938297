"""The families that a model may name: one row each, in the words that a user would type."""

import re
from collections.abc import Sequence, Sized
from difflib import get_close_matches
from typing import NamedTuple


class Family(NamedTuple):
    title: str
    density: str  # of x. A family of vectors has none here: see `laws`
    support: str
    parameters: tuple[str, ...]  # "role: range", in the order of the arguments in `gamma(3, theta)`
    moments: str = ""  # E[exp(t x)] as a formula in t, or E[x^j] as one in j
    known: str = ""  # the parameter that is not estimated unless asked for
    aliases: str = ""

    @property
    def is_by_class(self) -> bool:
        """Whether its last argument is a vector with an entry for each class."""
        return not self.density

    def is_listed(self, arguments: Sized) -> bool:
        """Whether that vector is given entry by entry."""
        return self.is_by_class and len(arguments) > len(self.parameters)

    @property
    def roles(self) -> list[str]:
        return [text.partition(": ")[0] for text in self.parameters]

    @property
    def ranges(self) -> list[str]:
        return [text.partition(": ")[2] for text in self.parameters]


_COUNTS = "x in {0, 1, 2, ...}"
_LOCATION = ("location: mu real", "scale: s > 0")
_GAUSSIAN = ("mean: mu real", "variance: sigma^2 > 0")
_CHANCE = "probability: 0 <= p <= 1"
_SOME_CHANCE = ("probability: 0 < p <= 1",)
_SHAPE = "shape: alpha > 0"
_LISTED = "abcpqrsuvw"  # a letter for each probability

# fmt: off
FAMILIES = (
    Family("Bernoulli", "p^x (1 - p)^(1 - x)", "x in {0, 1}", (_CHANCE,), "1 - p + p exp(t)", aliases="bern ber"),
    Family("binomial", "binom(m, x) p^x (1 - p)^(m - x)", "x in {0, ..., m}", ("trials: m in N", _CHANCE),
           "(1 - p + p exp(t))^m", "m", "bin binom"),
    Family("geometric", "p (1 - p)^(x - 1)", "x in {1, 2, ...}", _SOME_CHANCE, "p / (exp(-t) - 1 + p)",
           aliases="geom geo"),
    Family("geometric", "p (1 - p)^x", _COUNTS, _SOME_CHANCE, "p / (1 - (1 - p) exp(t))", aliases="geom geo"),
    Family("Poisson", "lambda^x exp(-lambda) / x!", _COUNTS, ("rate: lambda >= 0",), "exp(lambda * (exp(t) - 1))",
           aliases="pois poi"),
    Family("negative binomial", "Gamma(x + r) / (Gamma(r) x!) * p^r (1 - p)^x", _COUNTS,
           ("successes: r > 0", "probability: 0 < p < 1"), "(p / (1 - (1 - p) exp(t)))^r", aliases="negbin nbinom nb"),
    Family("discrete uniform", "1 / N", "x in {1, ..., N}", ("high: N in {1, 2, ...}",)),
    Family("uniform", "1 / (b - a)", "a <= x <= b", ("low: a real", "high: b > a"),
           "(b^(j + 1) - a^(j + 1)) / ((j + 1) (b - a))", aliases="unif u"),
    Family("normal", "1 / sqrt(2 pi sigma^2) * exp(-(x - mu)^2 / (2 sigma^2))", "x real", _GAUSSIAN,
           "exp(mu t + sigma^2 t^2 / 2)", aliases="gaussian n mvn multivariatenormal"),
    Family("log-normal", "1 / (x sqrt(2 pi sigma^2)) * exp(-(log(x) - mu)^2 / (2 sigma^2))", "x > 0",
           ("meanlog: mu real", "varlog: sigma^2 > 0"), "exp(j mu + j^2 sigma^2 / 2)"),
    Family("half-normal", "sqrt(2 / pi) / sigma * exp(-x^2 / (2 sigma^2))", "x >= 0", ("scale: sigma > 0",),
           "2^(j/2) sigma^j Gamma((j + 1)/2) / sqrt(pi)"),
    Family("exponential", "lambda * exp(-lambda x)", "x >= 0", ("rate: lambda > 0",), "j! / lambda^j",
           aliases="expon exp"),
    Family("gamma", "beta^alpha / Gamma(alpha) * x^(alpha - 1) exp(-beta x)", "x > 0", (_SHAPE, "rate: beta > 0"),
           "Gamma(alpha + j) / (Gamma(alpha) beta^j)", aliases="ga gam"),
    Family("inverse gamma", "beta^alpha / Gamma(alpha) * x^(-alpha - 1) exp(-beta / x)", "x > 0",
           (_SHAPE, "scale: beta > 0"), "beta^j Gamma(alpha - j) / Gamma(alpha)", aliases="invgamma ig"),
    Family("chi-squared", "x^(k/2 - 1) exp(-x/2) / (2^(k/2) Gamma(k/2))", "x > 0", ("df: k > 0",), "(1 - 2 t)^(-k/2)",
           aliases="chi2 chisquare chisq"),
    Family("beta", "Gamma(alpha + beta) / (Gamma(alpha) Gamma(beta)) * x^(alpha - 1) (1 - x)^(beta - 1)", "0 < x < 1",
           ("a: alpha > 0", "b: beta > 0"),
           "Gamma(alpha + j) Gamma(alpha + beta) / (Gamma(alpha) Gamma(alpha + beta + j))"),
    Family("Weibull", "k / lambda * (x / lambda)^(k - 1) exp(-(x / lambda)^k)", "x > 0",
           ("shape: k > 0", "scale: lambda > 0"), "lambda^j Gamma(1 + j/k)"),
    Family("Rayleigh", "x / sigma^2 * exp(-x^2 / (2 sigma^2))", "x > 0", ("scale: sigma > 0",),
           "2^(j/2) sigma^j Gamma(1 + j/2)"),
    Family("Maxwell", "sqrt(2 / pi) * x^2 / a^3 * exp(-x^2 / (2 a^2))", "x > 0", ("scale: a > 0",),
           "2^(j/2 + 1) a^j Gamma((j + 3)/2) / sqrt(pi)"),
    Family("Pareto", "alpha * c^alpha / x^(alpha + 1)", "x >= c", (_SHAPE, "scale: c > 0"), "alpha c^j / (alpha - j)"),
    Family("inverse Gaussian", "sqrt(lambda / (2 pi x^3)) * exp(-lambda * (x - mu)^2 / (2 mu^2 x))", "x > 0",
           ("mean: mu > 0", "shape: lambda > 0"), "exp(lambda / mu * (1 - sqrt(1 - 2 mu^2 t / lambda)))",
           aliases="wald"),
    Family("Laplace", "1 / (2 b) * exp(-abs(x - mu) / b)", "x real", ("location: mu real", "scale: b > 0"),
           "exp(mu t) / (1 - b^2 t^2)", aliases="doubleexponential"),
    Family("logistic", "exp(-(x - mu) / s) / (s * (1 + exp(-(x - mu) / s))^2)", "x real", _LOCATION),
    Family("Cauchy", "s / (pi * (s^2 + (x - mu)^2))", "x real", _LOCATION),
    Family("Gumbel", "1 / s * exp(-(x - mu) / s - exp(-(x - mu) / s))", "x real", _LOCATION),
    Family("categorical", "", "", ("probabilities: p",), aliases="cat multinoulli"),
    Family("multinomial", "", "", ("trials: m", "probabilities: p"), aliases="mult"),
    Family("Dirichlet", "", "", ("concentration: alpha",), aliases="dir"),
)
# fmt: on

# Other names for a role, and how to get the role's value from them.
_ROLES = {
    "mean": {"loc": "{}", "location": "{}"},
    "location": {"loc": "{}", "mean": "{}"},
    "variance": {
        **dict.fromkeys(("var", "cov", "covariance", "sigma2"), "{}"),
        **dict.fromkeys(("sd", "std", "scale", "sigma", "stddev"), "({})^2"),
        "precision": "({})^(-1)",
    },
    "varlog": {"sdlog": "({})^2", "sigma": "({})^2"},
    "rate": {"scale": "1/({})"},
    "scale": {"rate": "1/({})"},
    "probability": {"prob": "{}", "logit": "sigmoid({})", "logits": "sigmoid({})"},
    "probabilities": {"probs": "{}", "logits": "softmax({})"},
    "trials": {"n": "{}", "size": "{}"},
}
_MEANS = {"exponential": "1/({})", "Poisson": "{}", "Bernoulli": "{}"}  # the one parameter, from the mean


def _key(name: str) -> str:
    return re.sub(r"distribution|\\(?:math[a-z]+|text|operatorname)|[^a-z0-9]", "", name.lower().replace("𝒩", "n"))


def rows_named(name: str) -> list[Family]:
    """The usual row first."""
    return [row for row in FAMILIES if _key(name) in map(_key, (row.title, *row.aliases.split()))]


def listed_categorical(size: int) -> Family:
    """The row for `Categorical(p, q, 1 - p - q)`, which names the probability of each class."""
    if size > len(_LISTED):
        raise ValueError(f"list at most {len(_LISTED)} probabilities, or name their vector, as in 'Categorical(pi)'")
    chances = list(enumerate(_LISTED[:size], 1))
    return Family(
        "categorical",
        " * ".join(rf"{letter}^{{\mathbb{{1}}[x = {value}]}}" for value, letter in chances),
        f"x in {{{', '.join(str(value) for value, _ in chances)}}}",
        tuple(f"probability: 0 <= {letter} <= 1" for _, letter in chances),
        " + ".join(f"{letter} * exp({value} t)" for value, letter in chances),
    )


def no_such_family(name: str, otherwise: str = "") -> ValueError:
    titles = list(dict.fromkeys(family.title for family in FAMILIES))
    close = get_close_matches(name, titles, 1)
    advice = f"did you mean {close[0]}?" if close else f"{otherwise}use one of: {', '.join(titles)}"
    return ValueError(f"there is no family called '{name.strip()}'; {advice}")


def in_order(family: Family, arguments: Sequence[str]) -> list[str]:
    """The arguments as the family takes them, where some are named, as in `Gamma(shape=k, scale=theta)`."""
    letters = [re.findall(r"[A-Za-z]+(?:\^2)?", text)[0] for text in family.ranges]
    form = f"'{family.title}({', '.join(family.roles)})'"
    found: dict[int, str] = {}
    for place, argument in enumerate(arguments):
        name, named, value = (part.strip() for part in argument.rpartition("="))
        ways = [{role: "{}", **_ROLES.get(role, {})} for role in family.roles]
        ways = [{_key(letter): "{}", **way} for letter, way in zip(letters, ways, strict=True)]
        ways[0] |= {"mean": _MEANS[family.title]} if family.title in _MEANS else {}
        fits = (
            sorted((way[_key(name)] != "{}", at) for at, way in enumerate(ways) if _key(name) in way)
            if named
            else [(False, place)]
        )
        if not fits or fits[0][1] in found:
            raise ValueError(f"'{argument.strip()}' does not fit this family, which is written {form}")
        template = ways[fits[0][1]][_key(name)] if named else "{}"
        found[fits[0][1]] = (template.replace("({})^", "{}^") if re.fullmatch(r"[\w\\]+", value) else template).format(
            value
        )
    if sorted(found) != list(range(len(family.parameters))):
        raise ValueError(f"this family is written {form}")
    return [found[place] for place in sorted(found)]
