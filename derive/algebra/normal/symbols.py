"""Symbols and indices in the normal form, with what the text declares about them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import sympy as sp

from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import transpose
from derive.algebra.nodes import shape_of
from derive.algebra.normal.ring import UNKNOWN_DEPENDENCE, Index, IndexRange, Poly, Positivity, Ring, Stuck, slot_names
from derive.algebra.normal.sums import total
from derive.algebra.rules.rule import SYMMETRIC
from derive.algebra.rules.signs import SignOracle, declared_sign
from derive.reading.facts import Facts, Quantity

FIRST: Index = "1"


class Symbols:
    """Makes the atoms for a claim's symbols, and records their declared bounds and relations in the ring."""

    def __init__(self, ring: Ring, quantities: Mapping[str, Quantity], convert: Callable[..., Poly]) -> None:
        self.ring, self.quantities, self.convert = ring, quantities, convert
        self.bridge = Bridge(quantities)
        self.traits = {name: quantity.facts.traits for name, quantity in quantities.items()}
        self._indices: dict[str, Index] = {}  # by the name that the claim gives each
        self._met: set[tuple[str, int]] = set()

    def facts(self, name: str) -> Facts:
        return self.quantities[name].facts if name in self.quantities else Facts()

    def positivity(self, expr: sp.Expr) -> Positivity:
        """The sign that the declarations and the structure show, before anything is expanded."""
        return Positivity.of(SignOracle(self.traits).sign(expr))

    def declare(self) -> None:
        """Open the free indices, and record the bounds on scalars, which may matter even if the claim omits them."""
        for name, quantity in self.quantities.items():
            if quantity.index_range is not None:
                with suppress(ValueError):
                    self._indices[name] = self.open_range(self.bridge.convert(quantity.index_range))
        for name, quantity in self.quantities.items():
            if quantity.facts.bounds and quantity.member_shape is None and name not in self._indices:
                with suppress(ValueError):
                    if not nodes.is_matrix(symbol := self.bridge.symbol(name)):
                        self.entry(symbol, FIRST, FIRST)

    # Indices

    def range(self, low: sp.Expr, high: sp.Expr) -> IndexRange:
        count = high - low + 1
        if not (low.is_integer and high.is_integer and count.is_positive) or self._mentions_index(low, high):
            raise Stuck("a range that may be empty, endless or set by another index")
        return IndexRange(str(low), str(high), self.convert(count))

    def open_range(self, size: sp.Expr) -> Index:
        return self.ring.open(self.range(sp.S.One, sp.S(size)))

    def open(self, size: sp.Expr) -> Index:
        return FIRST if size == 1 else self.open_range(size)

    @contextmanager
    def binding(self, symbol: sp.Symbol, index: Index) -> Iterator[None]:
        outer, self._indices = self._indices, {**self._indices, symbol.name: index}
        try:
            yield
        finally:
            self._indices = outer

    @property
    def bound(self) -> frozenset[str]:
        """The names that are bound as indices at this point."""
        return frozenset(self._indices)

    def is_index(self, expr: sp.Expr) -> bool:
        return bool(expr.is_Integer and expr >= 0 or expr.is_Symbol and expr.name in self._indices)

    def index(self, expr: sp.Expr) -> Index:
        if expr.is_Symbol and expr.name in self._indices:
            return self._indices[expr.name]
        if not (expr.is_Integer or all(self._is_fixed(symbol) for symbol in expr.free_symbols)):
            raise Stuck("an index that is computed or random")
        return str(expr)

    def _is_fixed(self, symbol: sp.Basic) -> bool:
        known = isinstance(symbol, sp.Symbol) and symbol.name not in self._indices
        return known and not is_random(self.facts(symbol.name))

    def _mentions_index(self, *exprs: sp.Expr) -> bool:
        return not all(self._is_fixed(symbol) for expr in exprs for symbol in expr.free_symbols)

    # Values

    def entry(self, expr: sp.Expr, row: Index, column: Index) -> Poly:
        """An entry of a symbol, or of a member of a family."""
        if expr.is_Symbol and expr.name in self._indices:
            index = self._indices[expr.name]
            if index.isdigit():
                return self.ring.number(int(index))
            return self.ring.leaf("index", None, [index], Positivity.of(declared_sign(expr)))
        symbol, members = (expr.args[0], expr.indices) if isinstance(expr, sp.Indexed | nodes.Member) else (expr, ())
        sizes = [size for size in shape_of(expr) if size != 1]
        entries = [index for index, size in zip((row, column), shape_of(expr), strict=True) if size != 1]
        indices = [*map(self.index, members), *entries]
        if (symbol.name, len(indices)) not in self._met:
            self._met.add((symbol.name, len(indices)))
            self._learn(expr, symbol.name, len(members), sizes)
        if len(entries) == 2 and "diagonal" in self.facts(symbol.name).traits:
            return self.ring.delta(row, column) * self.value(symbol.name, indices[:-1], len(members))
        return self.value(symbol.name, indices, len(members))

    def value(self, name: str, indices: Sequence[Index], members: int) -> Poly:
        """The atom for a name at these indices, of which the first `members` pick from its family."""
        facts, assumed = self.facts(name), self.bridge.assumptions(name)
        sign = Positivity.POSITIVE if "positive" in assumed else Positivity("nonnegative" in assumed)
        symmetric = len(indices) - members == 2 and not SYMMETRIC.isdisjoint(facts.traits)
        poly = self.ring.leaf("symbol", (name, members), indices, sign, symmetric)
        (atom,) = poly.atoms
        self.ring.head(atom).names = frozenset([name, *[UNKNOWN_DEPENDENCE] * ("function" in facts.traits)])
        if "nonzero" in assumed and not indices:
            self.ring.divisors.add(atom)
        return poly

    def _learn(self, expr: sp.Expr, name: str, members: int, sizes: list[sp.Expr]) -> None:
        """Record what the declarations imply, the first time that a symbol is met."""
        facts, ring = self.facts(name), self.ring
        if "diagonal" not in facts.traits:
            self._learn_bounds(self.value(name, slot_names(members + len(sizes)), members), name)
        if members == 1 and not sizes and "simplex" in facts.traits and self.quantities[name].lengths:
            index = self.open_range(self.bridge.convert(self.quantities[name].lengths[0]))
            ring.relations.append(total(self.value(name, [index], 1), index) - 1)
        if members or not sizes:
            return
        if "simplex" in facts.traits and len(sizes) == 1:
            index = self.open(sizes[0])
            ring.relations.append(total(self.value(name, [index], 0), index) - 1)
        if "orthonormal" in facts.traits or "unit" in facts.traits and shape_of(expr)[1] == 1:
            for tall in [expr, transpose(expr)][: 1 + (expr.shape[0] == expr.shape[1])]:
                i, j = self.open(tall.shape[1]), self.open(tall.shape[1])
                ring.relations.append(self.convert(sp.MatMul(transpose(tall), tall), i, j) - ring.delta(i, j))

    def _learn_bounds(self, typical: Poly, name: str) -> None:
        if name in self.quantities and self.quantities[name].is_size:
            self.ring.bounds.append((typical - 1, Positivity.NONNEGATIVE))
        for relation, limit in self.facts(name).bounds:
            with suppress(ValueError, Stuck):
                edge = self.bridge.convert(limit)
                if nodes.is_matrix(edge) or self._mentions_index(edge):
                    continue
                gap = typical - self.convert(edge)
                if relation == "!=" and len(gap.terms) == 1:
                    self.ring.divisors.update(gap.atoms)
                elif relation[0] in "<>" and (edge != 0 or relation[0] == "<"):
                    sign = Positivity.POSITIVE if len(relation) == 1 else Positivity.NONNEGATIVE
                    self.ring.bounds.append((gap if relation[0] == ">" else -gap, sign))


def is_random(facts: Facts) -> bool:
    return "random" in facts.traits or any(part is not None for part in (facts.law, facts.mean, facts.variance))
