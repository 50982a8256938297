"""Eliminate a model's equations, which name a part or add noise, so that only laws remain."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra.build import factors_of, plain, plus, times
from derive.algebra.dependence import is_affine
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import letter_of
from derive.algebra.rules.substitution import unfold
from derive.deriving.models.families import is_symmetric
from derive.deriving.models.statements import StatedLaw
from derive.deriving.solving.forms import at_zero


def _uses(law: StatedLaw, letter: sp.Expr) -> bool:
    return any(sp.Tuple(*group).has(letter) for group in law.arguments.values())


def without_equations(
    stated: Sequence[StatedLaw], kept: set[str], formulas: Sequence[sp.Expr]
) -> tuple[list[StatedLaw], list[sp.Expr]]:
    """The laws and the other `formulas`, with each equation eliminated. Names in `kept` cannot be eliminated.

    An equation that names a part is substituted. One that adds noise gives its left side the noise's law.
    """
    laws, formulas = list(stated), list(formulas)
    names = [letter_of(law.point).name for law in laws]
    if twice := [law for law, name in zip(laws, names, strict=True) if names.count(name) > 1]:
        raise twice[-1].statement.refused("that name has a law or a value already")
    while equations := [law for law in laws if law.family is None]:
        parts = [
            law for law in equations if any(_uses(other, letter_of(law.point)) for other in laws if other is not law)
        ]
        law = (parts or equations)[0]
        laws.remove(law)
        if letter_of(law.point).name in kept or _uses(law, letter_of(law.point)):
            raise law.statement.refused("a parameter cannot be given a value, nor a name be defined by itself")
        if parts and law.selector:
            raise law.statement.refused("write the indexed part into the law that uses it")
        if parts:
            rule = unfold(law.point, law.arguments[None][0])
            formulas = [rule(each) if each.has(letter_of(law.point)) else each for each in formulas]
            laws = [
                other._replace(
                    arguments={v: tuple(rule(each) for each in group) for v, group in other.arguments.items()}
                )
                for other in laws
            ]
            continue
        noise = [
            other
            for other in laws
            if other.family and letter_of(other.point).name not in kept and _uses(law, letter_of(other.point))
        ]
        noise = sorted(
            noise, key=lambda other: letter_of(other.point).name.lstrip("\\") not in ("e", "epsilon", "eta", "xi")
        )
        if not noise or any(_uses(other, letter_of(noise[0].point)) for other in laws):
            raise law.statement.refused(
                "it needs a noise term with a law of its own, as in 'y_i = w^T x_i + e_i; e_i ~ N(0, sigma^2)'"
            )
        if sp.Tuple(*formulas).has(letter_of(noise[0].point)):
            raise noise[0].statement.refused("noise is not observed, so an estimator cannot hold it")
        laws[laws.index(noise[0])] = _with_noise(law, noise[0])
    return laws, formulas


def _with_noise(equation: StatedLaw, noise: StatedLaw) -> StatedLaw:
    """The law of an equation's left side: that of the noise, shifted and scaled."""
    assert noise.family
    roles, arguments = noise.family.roles, {}
    for value, (written,) in equation.arguments.items():
        whole = plain(written)
        centre = at_zero(whole, noise.point)
        scale = (
            factors_of(plus(whole, times(-1, centre)))[0]
            if is_matrix(whole)
            else sp.expand((whole - centre) / noise.point)
        )
        own = noise.arguments.get(value) or noise.arguments.get(None)
        shifts = (
            roles[0] in ("mean", "location") and noise.family.is_unbounded or roles == ["low", "high"] and scale == 1
        )
        if not is_affine(whole, noise.point) or own is None or not shifts or is_matrix(whole) != is_matrix(noise.point):
            raise equation.statement.refused(
                "the noise must be added to the rest, and have a law with a location, such as the normal"
            )
        if not scale.is_positive and not is_symmetric(noise.family):
            raise equation.statement.refused(
                f"{noise.family.title} noise is not symmetric: add it as it is, and put any scale in its law"
            )
        first, second = map(plain, own)
        second = (
            plus(centre, second)
            if roles[1] == "high"
            else times(scale**2 if roles[1] == "variance" else abs(scale), second)
        )
        arguments[value] = (plus(centre, times(scale, first)), second)
    return StatedLaw(equation.statement, noise.family, equation.point, arguments, equation.selector)
