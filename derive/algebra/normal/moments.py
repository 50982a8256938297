"""Expectations, from the laws, means, variances and independence that the text gives."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import combinations
from typing import cast

import sympy as sp

from derive.algebra import laws
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.normal.ring import HIDDEN, UNKNOWN_DEPENDENCE, Atom, Factor, Index, Monomial, Poly, Stuck
from derive.algebra.normal.signs import monomial_sign
from derive.algebra.normal.sums import flatten, total
from derive.algebra.normal.symbols import FIRST, Symbols, is_random
from derive.reading.tree import Node

_MAX_MEMBERS, _MAX_DEGREE = 4, 8


class MomentRules:
    """Takes expectations of polynomials in the random variables of one claim."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.ring = symbols, symbols.ring
        self.random = frozenset(name for name, quantity in symbols.quantities.items() if is_random(quantity.facts))

    def expectation(self, poly: Poly) -> Poly:
        if not self.random:
            raise Stuck("an expectation with nothing declared random")
        return poly.map(self._of_monomial)

    def _is_random(self, atom: Atom) -> bool:
        return not self.random.isdisjoint(self.ring.head(atom).names)

    def _of_monomial(self, monomial: Monomial) -> Poly:
        factors, bound = flatten(self.ring, monomial, self._is_random)
        return total(self.ring.term(factors).map(self._of_product), *bound)

    def _of_product(self, monomial: Monomial) -> Poly:
        """The expectation of a product with no sum in it: constants come out, and independent factors split."""
        groups: list[list[Factor]] = []
        for factor in (factor for factor in monomial if self._is_random(factor[0])):
            joined = [group for group in groups if not self._independent(group, [factor])]
            groups = [*(group for group in groups if group not in joined), sum(joined, [factor])]
        fixed = self.ring.term(factor for factor in monomial if not self._is_random(factor[0]))
        return self.ring.multiply([fixed, *map(self._of_dependent, groups)])

    def _names(self, factors: Sequence[Factor]) -> list[str]:
        return sorted({name for atom, _ in factors for name in self.ring.head(atom).names & self.random})

    def _independent(self, left: Sequence[Factor], right: Sequence[Factor]) -> bool:
        facts = self.symbols.facts
        pairs = [(a, b) for a in self._names(left) for b in self._names(right)]
        return all(a != b and (b in facts(a).independent_of or a in facts(b).independent_of) for a, b in pairs)

    def _of_dependent(self, factors: list[Factor]) -> Poly:
        """The expectation of a product that does not split."""
        name, *others = self._names(factors)
        if others:
            return self._unknown(factors)
        if not self._is_family(name):
            return self._of_member(name, factors, None)
        members = [self._member_of(atom) for atom, _ in factors]
        distinct = sorted({member for member in members if member})
        if None in members or len(distinct) > _MAX_MEMBERS:
            return self._unknown(factors)
        return self.ring.add(self._of_partition(name, factors, blocks) for blocks in _partitions(distinct))

    def _of_partition(self, name: str, factors: list[Factor], blocks: list[list[Index]]) -> Poly:
        """The term for the case in which the indices within each block, and only those, are equal."""
        ring, leader = self.ring, {index: block[0] for block in blocks for index in block}
        same = [ring.delta(index, first) for index, first in leader.items()]
        apart = [-ring.delta(a[0], b[0]) + 1 for a, b in combinations(blocks, 2)]
        if not (case := ring.multiply([*same, *apart])):
            return case
        product = ring.term(ring.renamed(factors, leader))
        if list(product.terms.values()) != [1]:
            raise Stuck("a product that changes form when two members are the same")
        (merged,) = product.terms
        parts = {block[0]: [f for f in merged if self._member_of(f[0]) == block[0]] for block in blocks}
        moment = ring.multiply(self._of_member(name, part, member) for member, part in parts.items())
        facts = self.symbols.facts(name)
        if len(blocks) == 1 or "independent" in facts.traits:
            return case * moment
        plain = all(ring.head(atom).kind == "symbol" and len(atom[1]) == 1 and k == 1 for atom, k in merged)
        if plain and len(merged) == 2 and facts.covariance is not None and not facts.indices:
            return case * (moment + self.symbols.convert(self._parameter(name, facts.covariance)))
        return case * self._unknown(list(merged))

    def _is_family(self, name: str) -> bool:
        """Whether the first index picks one of several variables. In a vector with a covariance it does not."""
        quantity = self.symbols.quantities[name]
        if quantity.member_shape is not None:
            return quantity.shape is None
        symbol = self.symbols.bridge.symbol(name)
        return is_matrix(symbol) and symbol.shape[1] == 1 and not is_matrix(self._stated(name)[1])

    def _member_of(self, atom: Atom) -> Index | None:
        """The one member of a family that the atom depends on, if it is only one."""
        head = self.ring.head(atom)
        if head.kind == "symbol":
            return atom[1][0] if cast(tuple[tuple[str, int], ...], head.label)[0][1] < 2 else None
        inside = {self._member_of(a) for part in self.ring.arguments(atom) for a in part.atoms if self._is_random(a)}
        return inside.pop() if len(inside) == 1 and inside <= set(atom[1]) - {HIDDEN} else None

    def _stated(self, name: str) -> tuple[sp.Expr | None, sp.Expr | None]:
        """The declared mean and variance, each None if unknown."""
        facts = self.symbols.facts(name)
        if facts.law is not None:
            law = self._parameter(name, facts.law)
            return laws.mean(law), laws.variance(law)
        mean, variance = (
            None if part is None else self._parameter(name, part) for part in (facts.mean, facts.variance)
        )
        return mean, variance

    def _parameter(self, name: str, node: Node) -> sp.Expr:
        if not self.random.isdisjoint(node.free):
            raise Stuck("a law whose parameters are random")
        if node.free & self.symbols.bound - {index.name for index in self.symbols.facts(name).indices}:
            raise Stuck("a parameter with the name of an index")
        return self.symbols.bridge.convert(node)

    def _of_member(self, name: str, factors: list[Factor], member: Index | None) -> Poly:
        """The expectation of a function of one variable, or of one member of a family."""
        facts = self.symbols.facts(name)
        powers = all(self.ring.head(atom).kind == "symbol" and k % 1 == 0 and k > 0 for atom, k in factors)
        if powers and sum(k for _, k in factors) <= _MAX_DEGREE:
            with ExitStack() as stack:
                for index in facts.indices[:1] if member else ():
                    if index.op != "sym":
                        raise Stuck("a law that is stated for one member only")
                    stack.enter_context(self.symbols.binding(sp.Symbol(index.name), cast(Index, member)))
                entries = [atom for atom, k in factors for _ in range(int(k))]
                if (known := self._of_entries(name, entries, member)) is not None:
                    return known
        return self._unknown(factors, member if "identical" in facts.traits else None)

    def _of_entries(self, name: str, entries: list[Atom], member: Index | None) -> Poly | None:
        ring, law = self.ring, self.symbols.facts(name).law
        mean, variance = self._stated(name)
        places = {atom: atom[1][member is not None :] for atom in entries}
        if any(len(place) > 1 for place in places.values()):
            return None
        is_vector = any(places.values())

        def centre(atom: Atom) -> Poly:
            if mean is None:
                return self._unknown([(atom, 1)], member if "identical" in self.symbols.facts(name).traits else None)
            return self.symbols.convert(mean, *(places[atom] or [member or FIRST]))

        def spread(left: Atom, right: Atom) -> Poly:
            return self.symbols.convert(variance, *places[left], *places[right])

        def gaussian(atoms: list[Atom]) -> Poly:  # Isserlis's recursion, which for two factors holds in any law
            if not atoms:
                return ring.number(1)
            first, *rest = atoms
            pairs = [spread(first, other) * gaussian(rest[:k] + rest[k + 1 :]) for k, other in enumerate(rest)]
            return ring.add([centre(first) * gaussian(rest), *pairs])

        if len(entries) == 1 or law is not None and law.name == "bernoulli" and len(places) == 1:
            return centre(entries[0])
        if variance is None or (shape_of(variance)[0] != 1) != is_vector:
            return None
        return gaussian(entries) if len(entries) == 2 or law is not None and law.name == "normal" else None

    def _unknown(self, factors: list[Factor], typical: Index | None = None) -> Poly:
        """An atom for an expectation that the facts do not give. `typical` indexes identically distributed members."""
        ring = self.ring
        body = ring.term(factors)
        if typical and all(ring.head(atom).kind == "symbol" and typical not in atom[1][1:] for atom, _ in factors):
            body = body.rename({typical: FIRST})
        atom = ring.close("expectation", None, [body], monomial_sign(ring, tuple(factors)))
        ring.head(atom).names = frozenset([UNKNOWN_DEPENDENCE])
        return ring.poly(atom)


def _partitions(items: list[Index]) -> Iterator[list[list[Index]]]:
    if not items:
        yield []
        return
    for blocks in _partitions(items[:-1]):
        yield [*blocks, [items[-1]]]
        for place, block in enumerate(blocks):
            yield [*blocks[:place], [*block, items[-1]], *blocks[place + 1 :]]
