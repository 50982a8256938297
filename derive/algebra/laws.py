"""The formulas in the table of distributions, `reading/families.py`, as SymPy expressions in given arguments."""

from collections.abc import Sequence
from functools import cache

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import dot, factors_of, fresh_index, index, is_zero, plain, plus, times
from derive.algebra.entries import entry_of
from derive.algebra.nodes import Law, is_matrix
from derive.reading.families import FAMILIES, Family
from derive.reading.formulas import read_formula

X, T, J = (sp.Symbol(name, real=True) for name in "xtj")


def mean(law: Law) -> sp.Expr:
    return _of_law(law, FAMILIES[law.name].mean)


def variance(law: Law) -> sp.Expr:
    """For a vector, its covariance matrix."""
    return _of_law(law, FAMILIES[law.name].variance)


def density(law: Law, point: sp.Expr) -> sp.Expr:
    """The density at a point of the support."""
    if is_matrix(point):
        return plain(multivariate_normal(point, *law.args[1:]))
    return _of_law(law, FAMILIES[law.name].formula, point)


def _of_law(law: Law, text: str, point: sp.Expr = X) -> sp.Expr:
    family = FAMILIES[law.name]
    if not text:
        raise ValueError(f"the table of distributions has no such formula for the {family.title} family")
    blanks, formula = _template(family, text)
    return formula.xreplace(dict(zip(blanks, (sp.S(point), *law.args[1:]), strict=True)))


@cache
def _template(family: Family, text: str) -> tuple[list[sp.Dummy], sp.Expr]:
    """A formula in blanks for the point and the arguments. They have no assumptions, so they fit any value."""
    blanks = [sp.Dummy() for _ in range(1 + len(family.parameters))]
    return blanks, plain(with_arguments(family, parsed(family, text, written=True), blanks[1:], blanks[0]))


@cache
def letters(family: Family) -> tuple[sp.Expr, ...]:
    """The parameters as they stand in the family's formulas: real symbols, or the square of one."""
    return tuple(Bridge({}).convert(read_formula(each.letter).tree) for each in family.parameters)


@cache
def parsed(family: Family, text: str, *, written: bool = False) -> sp.Expr:
    """One of the family's formulas, in its own letters. `written` keeps the order of its terms and factors."""
    names = [letter.as_base_exp()[0].name for letter in letters(family)] + ["x", "t", "j"]
    tree = read_formula(text, ", ".join(rf"${name} \in \mathbb{{R}}$" for name in names)).tree
    return Bridge({}, written=written).convert(tree)


def with_arguments(family: Family, formula: sp.Expr, arguments: Sequence[sp.Expr], point: sp.Expr = X) -> sp.Expr:
    """Substitute for the family's letters and x, all at once. A variance replaces sigma^2, and its root sigma."""
    values = dict(zip(letters(family), arguments, strict=True))
    roots = {old.base: sp.sqrt(new) for old, new in values.items() if old.is_Pow}
    return formula.xreplace({**roots, **values, X: point})


def multivariate_normal(point: sp.Expr, mean: sp.Expr, covariance: sp.Expr) -> sp.Expr:
    """The density as a textbook writes it, with the short forms for a spherical or diagonal covariance."""
    size = point.shape[0]
    gap = point if is_zero(mean) else plus(point, times(-1, mean))
    scale, matrices = factors_of(covariance)
    matrix = times(*matrices)
    spread = nodes.Factors(2, sp.pi, scale) if scale != 1 else 2 * sp.pi
    volume = nodes.Group(spread) ** (size / 2)
    if isinstance(matrix, sp.Identity):
        distance = nodes.Norm(gap) ** 2
    elif isinstance(matrix, nodes.Diag):
        place = fresh_index(gap, matrix, index("i"))
        distance = sp.Sum(entry_of(gap, place) ** 2 / entry_of(matrix.body, place), (place, 1, size))
        volume *= sp.Product(sp.sqrt(entry_of(matrix.body, place)), (place, 1, size))
    else:
        inverted = isinstance(matrix, sp.Inverse)
        distance = dot(gap, times(matrix.arg if inverted else sp.Inverse(matrix), gap))
        volume *= sp.Determinant(matrix.arg if inverted else matrix) ** sp.Rational(-1 if inverted else 1, 2)
    return nodes.Factors(nodes.Quotient(1, volume), sp.exp(-distance / (2 * scale)))


def raw_moment(family: Family, arguments: Sequence[sp.Expr], order: int) -> sp.Expr:
    """E[x^order]. Raises `ValueError` if the table has no moments for the family."""
    if not family.moments:
        raise ValueError(f"the moments of the {family.title} family are not known here")
    return with_arguments(family, _raw_moment(family, order), list(map(plain, arguments)))


@cache
def _raw_moment(family: Family, order: int) -> sp.Expr:
    symbols = [letter.as_base_exp()[0] for letter in letters(family)]
    positive = {
        symbol: sp.Symbol(symbol.name, positive=True)
        for symbol, parameter in zip(symbols, family.parameters, strict=True)
        if parameter.interval.low == 0
    }
    formula = parsed(family, family.moments).xreplace(positive)
    value = (
        formula.diff(T, order).subs(T, 0) if formula.has(T) else sp.gammasimp(sp.expand_func(formula.subs(J, order)))
    )
    return sp.cancel(value).xreplace({new: old for old, new in positive.items()})


def moment_conditions(family: Family, arguments: Sequence[sp.Expr], order: int) -> list[sp.Expr]:
    """The expressions that must be positive for E[x^order] to be finite, such as alpha - order for a Pareto law."""
    sums = parsed(family, family.moments).atoms(sp.Add) if family.moments else ()
    margins = [each.xreplace({J: sp.S(order)}) for each in sums if each.coeff(J) == -1]
    return [with_arguments(family, margin, list(map(plain, arguments))) for margin in margins]
