"""The order in which a person writes terms and factors. SymPy's own is alphabetical, and gives -mu + x_i."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import children
from derive.reading.names import GREEK, stem

_DATA_FIRST = {"y": 0, "x": 1, "X": 1}


def flat_factors(expr: sp.Expr) -> list[sp.Expr]:
    if isinstance(expr, sp.Mul):
        return [factor for arg in expr.args for factor in flat_factors(arg)]
    return [expr]


def is_negative(term: sp.Expr) -> bool:
    """Whether the term is written with a minus sign in front."""
    if isinstance(term, nodes.Factors):
        return is_negative(term.args[0])
    return sum(bool(factor.is_Number and factor.is_extended_negative) for factor in flat_factors(term)) % 2 == 1


def ordered_terms(terms: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The terms in writing order: as `_ranked`, but a positive term comes first, as does the 1 of 1 + e^z."""
    ordered = _ranked(terms)
    if len(ordered) == 2 and ordered[1] == 1 and not isinstance(ordered[0], sp.Symbol | sp.Indexed | sp.Mul):
        return ordered[::-1]
    first = next((place for place, term in enumerate(ordered) if not is_negative(term)), 0)
    return [ordered[first], *ordered[:first], *ordered[first + 1 :]]


def with_leading_plus(expr: sp.Expr) -> sp.Expr:
    """The sum or its negative, whichever starts with a positive term: x_i - mu, not mu - x_i."""
    return -expr if isinstance(expr, sp.Add) and is_negative(_ranked(expr.args)[0]) else expr


def _ranked(terms: Iterable[sp.Expr]) -> list[sp.Expr]:
    """Logarithms first, then falling powers of the data, then numbers."""
    degrees = {term: _degrees(term) for term in terms}
    names = sorted({name for found in degrees.values() for name in found}, key=_rank)

    def place(term: sp.Expr) -> tuple[Any, ...]:
        logs = _logs(term)
        falling = [-degrees[term][name] for name in names]
        return bool(term.is_Number), not logs, sum(map(_size, logs)), falling, _size(term), sp.default_sort_key(term)

    return sorted(terms, key=place)


def ordered_factors(factors: Iterable[sp.Expr]) -> list[sp.Expr]:
    """The factors in writing order: numbers, constants, data, brackets, functions, then sums and derivatives."""

    def place(factor: sp.Expr) -> tuple[Any, ...]:
        base, exponent = factor.args if isinstance(factor, sp.Pow) else (factor, sp.S.One)
        kind = next((kind for kind, classes in enumerate(_FACTOR_ORDER) if isinstance(base, classes)), _FUNCTIONS)
        if exponent == sp.S.Half:
            kind = _FUNCTIONS
        elif isinstance(base, sp.Add) and base.is_integer and not base.has(sp.Indexed):
            kind = _FACTOR_ORDER.index(sp.Symbol)  # (n - 1) sigma^2
        letter = stem(base.name) if isinstance(base, sp.Symbol) else ""
        late = (
            2
            if letter in _DATA_FIRST or len(letter) == 1 and letter.isupper() and not base.is_integer
            else letter in GREEK
        )
        return (
            kind,
            late,
            not base.is_integer,
            not letter,
            letter == "d",
            letter,
            _size(base),
            sp.default_sort_key(base),
        )

    return sorted(factors, key=place)


_FACTOR_ORDER: tuple[Any, ...] = (
    sp.Number | sp.binomial,
    sp.NumberSymbol,
    sp.Symbol,
    sp.Indexed | nodes.Entry,
    sp.Add | nodes.Terms | nodes.Group,
    (),
    nodes.Scalar | nodes.Norm,
    sp.exp,
    sp.log,
    sp.Sum | sp.Product | sp.Integral | nodes.Binder | nodes.Partial | nodes.Optimum,
)
_FUNCTIONS = _FACTOR_ORDER.index(())


def _rank(name: str) -> tuple[int, bool, bool, str, str]:
    """A sort key for names: data, then other Latin letters with the intercept b last, then Greek."""
    letter = stem(name)
    return _DATA_FIRST.get(letter, 2), letter in GREEK, letter == "b", letter.lower(), name


def _size(expr: sp.Basic) -> int:
    return (not expr.is_number) + sum(map(_size, children(expr)))


def _logs(term: sp.Expr) -> list[sp.Expr]:
    inside = [factor.function if isinstance(factor, sp.Sum) else factor for factor in flat_factors(term)]
    return [factor for factor in inside if isinstance(factor, sp.log)]


def _degrees(expr: sp.Basic) -> Counter[str]:
    """The power of each name in a term; a bracket counts as its first term."""
    if isinstance(expr, sp.Symbol | sp.MatrixSymbol | sp.IndexedBase):
        return Counter({expr.name: 1})
    if isinstance(expr, sp.Mul | sp.HadamardProduct | nodes.Factors):
        total: Counter[str] = Counter()
        for arg in expr.args:
            total.update(_degrees(arg))
        return total
    if isinstance(expr, sp.Pow | sp.MatPow):
        power = expr.exp if expr.exp.is_Rational else 1
        return Counter({name: degree * power for name, degree in _degrees(expr.base).items()})
    if isinstance(expr, sp.Add):
        return _degrees(ordered_terms(expr.args)[0])
    if isinstance(expr, nodes.Ones | nodes.Basis | sp.Identity | sp.ZeroMatrix) or not expr.args:
        return Counter()
    return _degrees(expr.args[0])
