"""A family's row in SymPy: its density, support, ranges and moments, for given arguments."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import Limits, dot, factors_of, is_zero, plain, plus, times
from derive.algebra.entries import entry_of
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.deriving.models.declared import parameters_in
from derive.deriving.models.families import Family
from derive.deriving.recipes.letters import domain_of
from derive.deriving.variables import Domain, Variable
from derive.reading.clauses import read_clauses
from derive.reading.formulas import read_formula

X, T, J = (sp.Symbol(name, real=True) for name in "xtj")
_MAX_SHIFT = 10  # a ratio of gamma functions has this many factors when written out
_SYMBOLS = {"normal": r"\mathcal{N}", "chi-squared": r"\chi^2"}


class Row(NamedTuple):
    """In the family's own letters, all of them plain real symbols."""

    slots: tuple[Variable, ...]
    density: sp.Expr
    support: Domain


@cache
def row_of(family: Family) -> Row:
    bridge, slots = Bridge({}), []
    for text in family.ranges:
        (named, *_), (clause, *_) = parameters_in(text)
        symbol = sp.Symbol(named.letter, real=True)
        domain = domain_of(clause.facts[named.letter], bridge) if clause.facts else Domain()
        slots.append(Variable(named.typed, symbol**2 if named.squared else symbol, domain))
    if family.is_by_class:
        return Row(tuple(slots), sp.S.One, Domain())
    support = domain_of(read_clauses(family.support)[0].facts["x"], bridge)
    return Row(tuple(slots), _formula(family.density, slots, written=True), support)


def _formula(text: str, slots: Sequence[Variable], *, written: bool = False) -> sp.Expr:
    names = [each.letter.name for each in slots] + ["x", "t", "j"]
    tree = read_formula(text, ", ".join(rf"${name} \in \mathbb{{R}}$" for name in names)).tree
    return Bridge({}, written=written).convert(tree)


def _values(family: Family, arguments: Sequence[sp.Expr]) -> dict[sp.Basic, sp.Basic]:
    return {slot.expr: value for slot, value in zip(row_of(family).slots, arguments, strict=True)}


def _put(expr: sp.Expr, values: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
    """All at once, keeping the written form. A variance stands for sigma^2 as a whole."""
    return expr.xreplace({**{old.base: sp.sqrt(new) for old, new in values.items() if old.is_Pow}, **values})


def support(family: Family, arguments: Sequence[sp.Expr]) -> Domain:
    values = _values(family, list(map(plain, arguments)))
    domain = row_of(family).support
    return Domain(tuple((sign, _put(end, values)) for sign, end in domain.bounds), domain.integer, domain.choices)


def ranges(family: Family, arguments: Sequence[sp.Expr]) -> list[Domain]:
    """Of each argument."""
    values = _values(family, list(map(plain, arguments)))
    return [
        Domain(tuple((sign, _put(end, values)) for sign, end in slot.domain.bounds), slot.domain.integer)
        for slot in row_of(family).slots
    ]


def density(family: Family, point: sp.Expr, arguments: Sequence[sp.Expr]) -> sp.Expr:
    """Of a number, or for the normal family of a vector too."""
    if is_matrix(point):
        return _multivariate_normal(point, *map(plain, arguments))
    written = row_of(family).density
    if any(plain(value).is_number for value in arguments):
        written, arguments = plain(written), list(map(plain, arguments))
    return with_gammas_cancelled(_put(written, {**_values(family, arguments), X: point}))


def is_symmetric(family: Family) -> bool:
    """Of a family with a location and a spread."""
    left, right = (plain(density(family, sp.S(point), [sp.S.Zero, sp.S.One])) for point in (-1, 1))
    return bool(left.equals(right))


def with_gammas_cancelled(density: sp.Expr) -> sp.Expr:
    """A ratio such as Gamma(a + 1)/Gamma(a) would hide a closed form."""
    factors = sp.Mul.make_args(plain(density))
    special = [factor for factor in factors if isinstance(factor.as_base_exp()[0], sp.gamma | sp.beta)]
    if not special or any(abs(number) > _MAX_SHIFT for number in sp.Tuple(*special).atoms(sp.Number)):
        return density
    ratio = sp.gammasimp(sp.Mul(*special).rewrite(sp.gamma))
    return density if ratio.has(sp.gamma) else sp.Mul(ratio, *[factor for factor in factors if factor not in special])


def _multivariate_normal(point: sp.Expr, mean: sp.Expr, covariance: sp.Expr) -> sp.Expr:
    size = point.shape[0]
    gap = point if is_zero(mean) else plus(point, times(-1, mean))
    scale, matrices = factors_of(covariance)
    matrix = times(*matrices)
    spread = nodes.Factors(2, sp.pi, scale) if scale != 1 else 2 * sp.pi
    volume = nodes.Group(spread) ** (size / 2)
    if isinstance(matrix, sp.Identity):
        distance = nodes.Norm(gap) ** 2
    elif isinstance(matrix, nodes.Diag):
        place = sp.Symbol("j", integer=True, positive=True)
        distance = sp.Sum(entry_of(gap, place) ** 2 / entry_of(matrix.body, place), (place, 1, size))
        volume *= sp.Product(sp.sqrt(entry_of(matrix.body, place)), (place, 1, size))
    else:
        inverted = isinstance(matrix, sp.Inverse)
        distance = dot(gap, times(matrix.arg if inverted else sp.Inverse(matrix), gap))
        volume *= sp.Determinant(matrix.arg if inverted else matrix) ** sp.Rational(-1 if inverted else 1, 2)
    return nodes.Factors(nodes.Quotient(1, volume), sp.exp(-distance / (2 * scale)))


def over_classes(family: Family, point: sp.Expr, arguments: Sequence[sp.Expr], classes: Limits) -> sp.Expr:
    """The density of a vector with an entry for each class. The point and the last argument are typical entries."""
    if family.title == "Dirichlet":
        (weight,) = arguments
        constant = sp.gamma(sp.Sum(weight, classes) if weight.has(classes[0]) else weight * classes[2]) / sp.Product(
            sp.gamma(weight), classes
        )
        return nodes.Factors(constant, sp.Product(point ** (weight - 1), classes))
    trials, chance = arguments
    return nodes.Factors(sp.factorial(trials), sp.Product(chance**point / sp.factorial(point), classes))


@cache
def _raw_moment(family: Family, order: int) -> sp.Expr:
    positive = {
        each.letter: sp.Symbol(each.letter.name, positive=True) for each in row_of(family).slots if each.domain.low == 0
    }
    formula = _formula(family.moments, row_of(family).slots).xreplace(positive)
    value = (
        formula.diff(T, order).subs(T, 0) if formula.has(T) else sp.gammasimp(sp.expand_func(formula.subs(J, order)))
    )
    return sp.cancel(value).xreplace({new: old for old, new in positive.items()})


def raw_moment(family: Family, arguments: Sequence[sp.Expr], order: int) -> sp.Expr:
    """E[x^order]."""
    if not family.moments:
        raise ValueError(f"the moments of the {family.title} family are not known here")
    return _put(_raw_moment(family, order), _values(family, list(map(plain, arguments))))


def finite_if_positive(family: Family, arguments: Sequence[sp.Expr], order: int) -> list[sp.Expr]:
    """What a heavy tail needs for E[x^order] to exist, such as alpha - j."""
    parts = _formula(family.moments, row_of(family).slots).atoms(sp.Add) if family.moments else ()
    values = {**_values(family, list(map(plain, arguments))), J: sp.S(order)}
    return [_put(part, values) for part in parts if part.coeff(J) == -1]


def said(family: Family, arguments: Sequence[sp.Expr]) -> str:
    """The law in LaTeX."""
    word = family.title.title().replace(" ", "").replace("-", "")
    return _SYMBOLS.get(family.title, rf"\mathrm{{{word}}}") + latex(sp.Tuple(*arguments))
