"""The mean of a polynomial in independent observations, for any sample size.

Multiplied out, such a polynomial is a sum of products of totals, each a sum over one sample. The mean of a product of
totals is a sum over the ways to group them, of the product of each group's joint cumulant; and by independence a
group's cumulant is the sum over the observations of that of its terms.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import factorial
from typing import NamedTuple

import sympy as sp
from sympy.utilities.iterables import multiset_partitions

from derive.algebra import laws, rules
from derive.algebra.build import Limits, plain, substitute, unbind
from derive.algebra.entries import tidy_sum
from derive.algebra.rules.parts import everywhere, letter_of
from derive.deriving.models.model import Factor
from derive.deriving.solving.forms import distributed, with_distinct_indices

MAX_DEGREE = 4


class NotPolynomial(ValueError):
    pass


class _SampleSum(NamedTuple):
    """The sum of a term over a sample; or with `at`, the term for that one observation."""

    term: sp.Expr  # in the sample's own index
    over: Limits | None
    at: sp.Expr | None = None


class PolynomialMeans:
    """Means of polynomials in the points of independent factors."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = {factor.letter: factor for factor in factors}
        self.orders: dict[sp.Expr, int] = {}  # the highest moment that was needed of each letter
        self._of_one = cache(self._mean_of_one)

    def is_random(self, expr: sp.Expr) -> bool:
        return bool(expr.has(*self.factors))

    def multiplied_out(self, expr: sp.Expr) -> sp.Expr:
        """Expand until each sum is over one product of powers, and no bracket holds a random term."""
        before = None
        while expr != before:
            before = expr
            fixed = [
                part for part in expr.atoms(sp.Add, sp.Sum) if not (self.is_random(part) or self._is_indexed(part))
            ]
            expr = distributed(expr, fixed)
            expr = everywhere(rules.split_sum(expr), sp.Sum, self._in_own_index)
        return expr

    def _is_indexed(self, part: sp.Expr) -> bool:
        return any(isinstance(symbol, sp.Indexed) for symbol in part.free_symbols)

    def _in_own_index(self, total: sp.Sum) -> sp.Expr:
        body, limits = unbind(total)
        own = next(
            (f.over[0][0] for f in self.factors.values() if f.over and f.over[0][1:] == tuple(limits[1:])), limits[0]
        )
        return (
            total
            if own in total.free_symbols or body.has(sp.Sum)
            else sp.Sum(substitute(body, {limits[0]: own}), (own, *limits[1:]))
        )

    def mean(self, expr: sp.Expr) -> sp.Expr:
        terms = sp.Add.make_args(self.multiplied_out(with_distinct_indices(plain(expr))))
        return sp.Add(*map(self._mean_of_product, terms))

    def _mean_of_product(self, term: sp.Expr) -> sp.Expr:
        fixed, totals = sp.S.One, list[_SampleSum]()
        for part in sp.Mul.make_args(term):
            base, power = part.as_base_exp()
            if not self.is_random(part):
                fixed *= part
            elif not (power.is_Integer and 0 < power <= MAX_DEGREE * 2):
                raise NotPolynomial
            else:
                totals += [self._total(base)] * int(power)
        if len(totals) > MAX_DEGREE * 2:
            raise NotPolynomial
        groupings = multiset_partitions(list(range(len(totals)))) if totals else [[]]
        return fixed * sp.Add(
            *[sp.Mul(*[self._cumulant([totals[at] for at in group]) for group in groups]) for groups in groupings]
        )

    def _total(self, part: sp.Expr) -> _SampleSum:
        if isinstance(part, sp.Sum) and len(part.limits) == 1:
            body, limits = unbind(part)
            members = [each for each in body.atoms(sp.Indexed) if each.base in self.factors]
            if members and all(
                each.indices == (limits[0],) and self.factors[each.base].over == (tuple(limits),) for each in members
            ):
                return _SampleSum(body, tuple(limits))
        elif letter_of(part) in self.factors and (part.is_Symbol or isinstance(part, sp.Indexed)):
            factor = self.factors[letter_of(part)]
            if not factor.over:
                return _SampleSum(part, None, sp.S.One)
            if part.indices[0].is_Integer or part.indices[0] == factor.over[0][2]:
                return _SampleSum(factor.point, factor.over[0], part.indices[0])
        raise NotPolynomial

    def _cumulant(self, group: Sequence[_SampleSum]) -> sp.Expr:
        places = {total.at for total in group} - {None}
        if len({total.over for total in group}) > 1 or len(places) > 1:
            return sp.S.Zero
        each = _joint_cumulant([total.term for total in group], self._of_one)
        over = group[0].over
        if over is None:
            return each
        return substitute(each, {over[0]: places.pop()}) if places else rules.split_sum(tidy_sum(each, over))

    def _mean_of_one(self, term: sp.Expr) -> sp.Expr:
        """The mean of a product of powers of the points of one observation."""
        value = sp.S.One
        for part in sp.Mul.make_args(term):
            base, power = part.as_base_exp()
            if not self.is_random(part):
                value *= part
                continue
            factor = self.factors.get(letter_of(base))
            if not factor or not factor.family or base != factor.point or not (power.is_Integer and power > 0):
                raise NotPolynomial
            self.orders[factor.letter] = max(self.orders.get(factor.letter, 0), int(power))
            value *= laws.raw_moment(factor.family, factor.cases[0].arguments, int(power))
        return value


def _joint_cumulant(terms: Sequence[sp.Expr], mean: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    parts = [
        (-1) ** (len(groups) - 1)
        * factorial(len(groups) - 1)
        * sp.Mul(*[mean(sp.Mul(*[terms[at] for at in group])) for group in groups])
        for groups in multiset_partitions(list(range(len(terms))))
    ]
    return rules.distribute(sp.Add(*parts))
