"""The derivative of a polynomial in one entry of a symbol.

`differentials` writes derivatives for the page. It will not do for proofs, since it moves a derivative inside an
expectation whose law may depend on the variable, and gives zero for a function with jumps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from derive.algebra.normal.matrices import inverse, reopen
from derive.algebra.normal.powers import log, power, signum
from derive.algebra.normal.ring import UNKNOWN_DEPENDENCE, Atom, AtomKind, Monomial, Poly, Ring, Stuck
from derive.algebra.normal.sums import flatten, total


@dataclass
class Differentiator:
    """Call it on a polynomial. `function_slope(label, k, arguments)` is a named function's derivative in argument k."""

    ring: Ring
    variable: Atom
    function_slope: Callable[[Any, int, list[Poly]], Poly]

    def __call__(self, poly: Poly) -> Poly:
        return poly.map(self._of_monomial)

    @property
    def names(self) -> frozenset[str]:
        return self.ring.head(self.variable).names

    def _of_monomial(self, monomial: Monomial) -> Poly:
        ring, names = self.ring, {*self.names, UNKNOWN_DEPENDENCE}
        varying = [(atom, k) for atom, k in monomial if ring.head(atom).names & names]
        return ring.add(ring.term([*monomial, (atom, -1)], k) * self._of_atom(atom) for atom, k in varying)

    def _of_atom(self, atom: Atom) -> Poly:
        if (kind := self.ring.head(atom).kind) not in _RULES:
            raise Stuck(f"the derivative of {kind}")
        return _RULES[kind](self, atom)


def _symbol(d: Differentiator, atom: Atom) -> Poly:
    """A product of deltas. In a symmetric matrix, an entry and its mirror image share the change."""
    ring, (head, indices) = d.ring, atom
    if head != d.variable[0]:
        raise Stuck("the derivative of a symbol that may depend on the variable")
    ways = [map(ring.delta, [indices[k] for k in order], d.variable[1]) for order in ring.head(atom).symmetries]
    return ring.add(map(ring.multiply, ways)) * ring.raised(len(ways), -1)


def _sum(d: Differentiator, atom: Atom) -> Poly:
    factors, bound = flatten(d.ring, ((atom, 1),), lambda _: True)
    if any(d.ring.ranges[index].count.names & d.names for index in bound):
        raise Stuck("a derivative in the number of terms")
    return total(d(d.ring.term(factors)), *bound)


def _log(d: Differentiator, atom: Atom) -> Poly:
    (inside,) = d.ring.arguments(atom)
    if d.ring.head(lone := d.ring.as_atom(inside)).kind == "abs":
        (inside,) = d.ring.arguments(lone)
    return d(inside) * power(inside, -1)


def _abs(d: Differentiator, atom: Atom) -> Poly:
    (inside,) = d.ring.arguments(atom)
    return d(inside) * signum(inside)


def _power(d: Differentiator, atom: Atom) -> Poly:
    base, exponent = d.ring.arguments(atom)
    return d.ring.poly(atom) * (exponent * d(base) * power(base, -1) + d(exponent) * log(base))


def _function(d: Differentiator, atom: Atom) -> Poly:
    label, arguments = d.ring.head(atom).label, d.ring.arguments(atom)
    changes = enumerate(map(d, arguments))
    return d.ring.add(d.function_slope(label, k, arguments) * change for k, change in changes if change)


def _inverse(d: Differentiator, atom: Atom) -> Poly:
    matrix, row, column = reopen(d.ring, atom)
    inverted, (entry, a, b) = inverse(matrix), matrix
    return -total(inverted.at(row, a) * d(entry) * inverted.at(b, column), a, b)


def _determinant(d: Differentiator, atom: Atom) -> Poly:
    matrix, _, _ = reopen(d.ring, atom)
    entry, a, b = matrix
    return d.ring.poly(atom) * total(inverse(matrix).at(b, a) * d(entry), a, b)


_RULES: dict[AtomKind, Callable[[Differentiator, Atom], Poly]] = {
    "symbol": _symbol,
    "sum": _sum,
    "group": lambda d, atom: d(*d.ring.arguments(atom)),
    "exp": lambda d, atom: d.ring.poly(atom) * d(*d.ring.arguments(atom)),
    "log": _log,
    "abs": _abs,
    "power": _power,
    "function": _function,
    "inverse": _inverse,
    "determinant": _determinant,
}
