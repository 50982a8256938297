"""A row of `reading/families.py` as models use it: its arguments by keyword, its domains and its density."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import sympy as sp

from derive.algebra import laws, nodes
from derive.algebra.build import Limits, plain
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.deriving.variables import Domain, DomainBound, Variable
from derive.reading.families import FAMILIES, Family, FamilyParameter, Interval, bare_name, symbol_for

_LISTED = "abcpqrsuvw"  # a letter for each probability
_MAX_SHIFT = 10  # a ratio of gamma functions has this many factors when written out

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


def listed_categorical(size: int) -> Family:
    """The row for `Categorical(p, q, 1 - p - q)`, which names the probability of each class."""
    if size > len(_LISTED):
        raise ValueError(f"list at most {len(_LISTED)} probabilities, or name their vector, as in 'Categorical(pi)'")
    chances = list(enumerate(_LISTED[:size], 1))
    return FAMILIES["categorical"]._replace(
        parameters=tuple(FamilyParameter("probability", letter, "probability") for _, letter in chances),
        values=Interval(1, size, "[]", True),
        formula=" * ".join(rf"{letter}^{{\mathbb{{1}}[x = {value}]}}" for value, letter in chances),
        moments=" + ".join(f"{letter} * exp({value} t)" for value, letter in chances),
    )


def no_such_family(name: str, otherwise: str = "") -> ValueError:
    titles = list(dict.fromkeys(family.title for family in FAMILIES.values()))
    close = get_close_matches(name, titles, 1)
    advice = f"did you mean {close[0]}?" if close else f"{otherwise}use one of: {', '.join(titles)}"
    return ValueError(f"there is no family called '{name.strip()}'; {advice}")


def in_order(family: Family, arguments: Sequence[str]) -> list[str]:
    """The arguments by position. Keywords are converted: `Gamma(scale=s, shape=k)` gives `["k", "1/(s)"]`."""
    form = f"'{family.title}({', '.join(family.roles)})'"
    keywords = _keywords(family)
    found: dict[int, str] = {}
    for position, argument in enumerate(arguments):
        keyword, named, value = (part.strip() for part in argument.rpartition("="))
        place, template = keywords.get(bare_name(keyword), (None, "")) if named else (position, "{}")
        if place is None or place in found:
            raise ValueError(f"'{argument.strip()}' does not fit this family, which is written {form}")
        found[place] = (template.replace("({})^", "{}^") if re.fullmatch(r"[\w\\]+", value) else template).format(value)
    if sorted(found) != list(range(len(family.parameters))):
        raise ValueError(f"this family is written {form}")
    return [found[place] for place in sorted(found)]


def _keywords(family: Family) -> dict[str, tuple[int, str]]:
    """For each keyword: the position of its parameter, and the template that converts its value."""
    found = []
    for place, (role, letter, *_) in enumerate(family.parameters):
        templates = {bare_name(letter): "{}", role: "{}", **_ROLES.get(role, {})}
        if family.name == "inverse_gamma":  # some call its scale a rate, after the law that it inverts
            templates.pop("rate", None)
        if family.mean in (letter, f"1 / {letter}"):
            templates["mean"] = "{}" if family.mean == letter else "1/({})"
        found += [(template != "{}", place, keyword, template) for keyword, template in templates.items()]
    # Where two parameters share a keyword, the one that needs no conversion has it.
    return {keyword: (place, template) for _, place, keyword, template in sorted(found, reverse=True)}


def slots(family: Family) -> list[Variable]:
    """The family's parameters as variables, under their usual letters."""
    letters = laws.letters(family)
    return [
        Variable(parameter.letter, letter, replace(domain, signed=not domain.bounds))
        for parameter, letter, domain in zip(family.parameters, letters, ranges(family, letters), strict=True)
    ]


def support(family: Family, arguments: Sequence[sp.Expr]) -> Domain:
    return _domain(family, family.values, arguments)


def ranges(family: Family, arguments: Sequence[sp.Expr]) -> list[Domain]:
    """The domain of each argument."""
    return [_domain(family, parameter.interval, arguments) for parameter in family.parameters]


def _domain(family: Family, interval: Interval, arguments: Sequence[sp.Expr]) -> Domain:
    bounds = tuple(DomainBound(sign, plain(sp.S(end))) for sign, end in family.bounds(interval, arguments))
    low, high = interval[:2]
    choices = range(low, high + 1) if interval.integer and isinstance(low, int) and isinstance(high, int) else ()
    return Domain(bounds, interval.integer, tuple(map(sp.Integer, choices)))


def density(family: Family, point: sp.Expr, arguments: Sequence[sp.Expr]) -> sp.Expr:
    """The density as a textbook writes it. The point is a number, or for the normal family a vector too."""
    if is_matrix(point):
        return laws.multivariate_normal(point, *map(plain, arguments))
    for role, value, domain in zip(family.roles, map(plain, arguments), ranges(family, arguments), strict=True):
        if any(bound.margin(value).is_negative for bound in domain.bounds if value.is_number):
            raise ValueError(f"the {role} of the {family.title} family cannot be {value}")
    written = laws.parsed(family, family.formula, written=True)
    if any(plain(value).is_number for value in arguments):
        written, arguments = plain(written), list(map(plain, arguments))
    return with_gammas_cancelled(laws.with_arguments(family, written, arguments, point))


def is_symmetric(family: Family) -> bool:
    """Whether a location-scale family is symmetric about its location."""
    left, right = (plain(density(family, sp.S(point), [sp.S.Zero, sp.S.One])) for point in (-1, 1))
    return bool(left.equals(right))


def with_gammas_cancelled(density: sp.Expr) -> sp.Expr:
    """Simplify a ratio such as Gamma(a + 1)/Gamma(a), which would hide a closed form."""
    factors = sp.Mul.make_args(plain(density))
    special = [factor for factor in factors if isinstance(factor.as_base_exp()[0], sp.gamma | sp.beta)]
    if not special or any(abs(number) > _MAX_SHIFT for number in sp.Tuple(*special).atoms(sp.Number)):
        return density
    ratio = sp.gammasimp(sp.Mul(*special).rewrite(sp.gamma))
    return density if ratio.has(sp.gamma) else sp.Mul(ratio, *[factor for factor in factors if factor not in special])


def over_classes(family: Family, point: sp.Expr, arguments: Sequence[sp.Expr], classes: Limits) -> sp.Expr:
    """The density of a vector with an entry for each class. The point and the last argument are typical entries."""
    if family.name == "dirichlet":
        (weight,) = arguments
        constant = sp.gamma(sp.Sum(weight, classes) if weight.has(classes[0]) else weight * classes[2]) / sp.Product(
            sp.gamma(weight), classes
        )
        return nodes.Factors(constant, sp.Product(point ** (weight - 1), classes))
    trials, chance = arguments
    return nodes.Factors(sp.factorial(trials), sp.Product(chance**point / sp.factorial(point), classes))


def law_latex(family: Family, arguments: Sequence[sp.Expr]) -> str:
    return symbol_for(family.name) + latex(sp.Tuple(*arguments))
