"""Polynomials with rational coefficients, whose variables are indexed atoms.

An atom is a head, such as "the symbol A" or "the logarithm of this polynomial", with an index in each of its slots. The
ring interns heads, so equal atoms are equal tuples. An index is open while a sum over it is being built.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from fractions import Fraction
from itertools import permutations
from math import floor
from typing import Literal

from derive.algebra.rules.signs import Sign

Number = int | Fraction
Index = str  # "@7" is open, "#0" is a slot of a head, "$0" is bound in a head; others are as the claim writes them
Atom = tuple[int, tuple[Index, ...]]  # the number of its head, and the index in each slot
Factor = tuple[Atom, Number]
Monomial = tuple[Factor, ...]
Order = tuple[int, ...]  # a permutation of slots
AtomKind = Literal[
    "symbol",  # an entry of one of the user's symbols
    "index",  # an index, used as a number
    "pi",
    "prime",  # a prime number, under a root or a logarithm
    "delta",
    "indicator",
    "sum",  # a sum over indices that splits no further
    "group",  # a polynomial that is kept whole, as a denominator or under a root
    "abs",
    "sign",
    "exp",
    "log",
    "power",
    "function",  # any other function of numbers
    "inverse",
    "determinant",
    "expectation",
    "opaque",  # a function of a whole vector or family
    "marker",  # records the indices over which an opaque atom ranges
]

HIDDEN: Index = "*"  # in a slot that the value does not depend on, such as the row of a determinant
UNKNOWN_DEPENDENCE = "any parameter"  # among the names of an atom that may depend on symbols it does not show
_MAX_SLOTS = 4
_MAX_BITS = 20_000


class Stuck(Exception):
    """The prover gives up: the expression has no normal form, or the budget is spent."""


class Positivity(IntEnum):
    """What is known of a value's sign. A product has the lowest level of its factors."""

    UNKNOWN = 0
    NONNEGATIVE = 1
    POSITIVE = 2

    @classmethod
    def of(cls, sign: Sign | None) -> "Positivity":
        return cls(1 + sign.strict) if sign and sign.direction == 1 else cls.UNKNOWN


@dataclass(frozen=True, order=True)
class IndexRange:
    """The range of an index, which is never empty."""

    low: Index
    high: Index
    count: "Poly" = field(compare=False)


@dataclass
class Head:
    """An atom without its indices."""

    kind: AtomKind
    label: Hashable
    arguments: tuple["Poly", ...]  # in terms of slots
    symmetries: Sequence[Order]  # the orders of the slots that give the same value
    names: frozenset[str]  # of the symbols that the value depends on
    sign: Positivity


class Poly:
    """A sum of monomials with rational coefficients. Exponents may be negative or fractions."""

    __slots__ = ("ring", "terms")

    def __init__(self, ring: "Ring", terms: dict[Monomial, Number]) -> None:
        self.ring, self.terms = ring, terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: "Poly | Number") -> "Poly":
        return self.ring.add([self, other if isinstance(other, Poly) else self.ring.number(other)])

    def __neg__(self) -> "Poly":
        return self * -1

    def __sub__(self, other: "Poly | Number") -> "Poly":
        return self + -other

    def __mul__(self, other: "Poly | Number") -> "Poly":
        if not isinstance(other, Poly):
            return Poly(self.ring, {monomial: value * other for monomial, value in self.terms.items() if other})
        return self.ring.add(
            self.ring.term(left + right, a * b) for left, a in self.terms.items() for right, b in other.terms.items()
        )

    def __pow__(self, exponent: int) -> "Poly":
        return self.ring.multiply(self for _ in range(exponent))

    @property
    def key(self) -> tuple[tuple[Monomial, Number], ...]:
        return tuple(sorted(self.terms.items()))

    @property
    def atoms(self) -> list[Atom]:
        return sorted({atom for monomial in self.terms for atom, _ in monomial})

    @property
    def indices(self) -> list[Index]:
        return sorted({index for _, indices in self.atoms for index in indices} - {HIDDEN})

    @property
    def names(self) -> frozenset[str]:
        return frozenset[str]().union(*[self.ring.heads[head].names for head, _ in self.atoms])

    @property
    def constant(self) -> Number | None:
        """The value, if it is a rational number."""
        return self.terms.get((), 0) if self.terms.keys() <= {()} else None

    def map(self, change: Callable[[Monomial], "Poly"]) -> "Poly":
        """Apply a linear map that is given on monomials."""
        return self.ring.add(change(monomial) * value for monomial, value in self.terms.items())

    def rename(self, names: Mapping[Index, Index]) -> "Poly":
        return self.map(lambda monomial: self.ring.term(self.ring.renamed(monomial, names)))


class Ring:
    """The state of one proof: its heads, open indices and known facts, and its remaining budget."""

    def __init__(self, budget: int) -> None:
        self.heads: list[Head] = []
        self.ranges: dict[Index, IndexRange] = {}
        self.bounds: list[tuple[Poly, Positivity]] = []  # polynomials of known sign
        self.relations: list[Poly] = []  # zero for all values of those indices that have a range
        self.divisors: set[Atom] = set()  # not zero, because the claim divides by them
        self._numbers: dict[Hashable, int] = {}
        self._budget = budget

    def spend(self, work: int = 1) -> None:
        self._budget -= work
        if self._budget < 0:
            raise Stuck("out of budget")

    def open(self, values: IndexRange) -> Index:
        """A new index over this range."""
        index = f"@{len(self.ranges)}"
        self.ranges[index] = values
        return index

    def lies_in(self, index: Index, values: IndexRange) -> bool:
        return self.ranges.get(index) == values or index in (values.low, values.high)

    def head(self, atom: Atom) -> Head:
        return self.heads[atom[0]]

    def number(self, value: Number) -> Poly:
        return Poly(self, {(): value} if value else {})

    def add(self, parts: Iterable[Poly]) -> Poly:
        terms: dict[Monomial, Number] = {}
        for part in parts:
            for monomial, value in part.terms.items():
                terms[monomial] = terms.get(monomial, 0) + value
        return Poly(self, {monomial: value for monomial, value in terms.items() if value})

    def multiply(self, parts: Iterable[Poly]) -> Poly:
        product = self.number(1)
        for part in parts:
            self.spend()
            product *= part
        return product

    def raised(self, value: Number, exponent: int) -> Number:
        value = Fraction(value)
        if abs(exponent) * (value.numerator * value.denominator).bit_length() > _MAX_BITS:
            raise Stuck("a huge number")
        return value**exponent

    def term(self, factors: Iterable[Factor], value: Number = 1) -> Poly:
        """The product of these powers, each simplified by its rule in `_REDUCTIONS`."""
        powers: dict[Atom, Number] = {}
        for atom, exponent in factors:
            powers[atom] = powers.get(atom, 0) + exponent
        self.spend(1 + len(powers))
        kept, expanded = [], []
        for atom, exponent in sorted(powers.items()):
            kind = self.heads[atom[0]].kind
            if kind in _REDUCTIONS:
                exponent, factor = _REDUCTIONS[kind](self, atom, exponent)
                if isinstance(factor, Poly):
                    expanded.append(factor)
                elif not (value := value * factor):
                    return self.number(0)
            if exponent:
                kept.append((atom, exponent))
        product = Poly(self, {tuple(kept): value})
        return self.multiply([product, *expanded]) if expanded else product

    def as_atom(self, poly: Poly) -> Atom:
        """The polynomial's only atom, or else a `group` atom that holds it."""
        atom = poly.atoms[0]
        return atom if poly.terms == {((atom, 1),): 1} else self.close("group", None, [poly])

    def poly(self, atom: Atom) -> Poly:
        return self.term([(atom, 1)])

    def placed(self, head: int, indices: Sequence[Index]) -> Atom:
        """The atom with this head and these indices, in canonical order under the head's symmetries."""
        orders = self.heads[head].symmetries
        if len(orders) < 2:
            return head, tuple(indices)
        return head, min(tuple(indices[place] for place in order) for order in orders)

    def renamed(self, factors: Iterable[Factor], names: Mapping[Index, Index]) -> list[Factor]:
        return [(self.placed(head, [names.get(i, i) for i in indices]), power) for (head, indices), power in factors]

    def intern(self, head: Head) -> int:
        number = self._numbers.setdefault((head.kind, head.label, *[a.key for a in head.arguments]), len(self.heads))
        if number == len(self.heads):
            self.heads.append(head)
        return number

    def leaf(
        self,
        kind: AtomKind,
        label: Hashable,
        indices: Sequence[Index],
        sign: Positivity = Positivity.UNKNOWN,
        symmetric: bool = False,
    ) -> Poly:
        """An atom with no polynomial inside. If `symmetric`, its last two indices may be swapped."""
        same = tuple(range(len(indices)))
        orders = [same, (*same[:-2], same[-1], same[-2])] if symmetric else [same]
        head = Head(kind, (label, len(indices), sign), (), orders, frozenset(), sign)
        return self.poly(self.placed(self.intern(head), indices))

    def delta(self, left: Index, right: Index) -> Poly:
        return self.leaf("delta", None, (left, right), Positivity.NONNEGATIVE, symmetric=True)

    def close(
        self, kind: AtomKind, label: Hashable, arguments: Sequence[Poly], sign: Positivity = Positivity.UNKNOWN
    ) -> Atom:
        """The atom for a function of these polynomials. Their indices become its slots, in canonical order."""
        indices = sorted({index for argument in arguments for index in argument.indices})
        if len(indices) > _MAX_SLOTS:
            raise Stuck("too many indices")
        forms = {
            order: tuple(a.rename(slots(order)) if order else a for a in arguments) for order in permutations(indices)
        }
        keys = {order: [argument.key for argument in form] for order, form in forms.items()}
        least = min(keys.values())
        best = [order for order, key in keys.items() if key == least]
        names = frozenset[str]().union(*[argument.names for argument in arguments])
        head = Head(kind, label, forms[best[0]], symmetries(best), names, sign)
        return self.placed(self.intern(head), best[0])

    def arguments(self, atom: Atom) -> list[Poly]:
        """The polynomials inside an atom, at its indices."""
        names = {slot: index for index, slot in zip(atom[1], slot_names(len(atom[1])), strict=True)}
        return [argument.rename(names) if names else argument for argument in self.head(atom).arguments]


# Each reduction takes a power of an atom, and gives the exponent that stays and the factor that comes out.
_Reduced = tuple[Number, Poly | Number]


def _reduce_delta(ring: Ring, atom: Atom, exponent: Number) -> _Reduced:
    left, right = atom[1]
    if left == right or not exponent:
        return 0, 1
    return 1, 0 if left.isdigit() and right.isdigit() else 1


def _reduce_prime(ring: Ring, atom: Atom, exponent: Number) -> _Reduced:
    return exponent % 1, ring.raised(ring.head(atom).arguments[0].terms[()], floor(exponent))


def _reduce_group(ring: Ring, atom: Atom, exponent: Number) -> _Reduced:
    if exponent >= 1:
        return exponent % 1, ring.arguments(atom)[0] ** floor(exponent)
    if len(set(atom[1])) < len(atom[1]) and not ring.arguments(atom)[0]:
        raise Stuck("a denominator that is zero where two indices are equal")
    return exponent, 1


def _reduce_abs(ring: Ring, atom: Atom, exponent: Number) -> _Reduced:
    if not (even := exponent // 2 * 2):
        return exponent, 1
    (inside,) = ring.arguments(atom)
    return exponent % 2, inside**even if even > 0 else ring.term([(ring.as_atom(inside), even)])


_REDUCTIONS: dict[AtomKind, Callable[[Ring, Atom, Number], _Reduced]] = {
    "delta": _reduce_delta,
    "indicator": lambda ring, atom, exponent: (1 if exponent > 0 else exponent, 1),
    "prime": _reduce_prime,
    "group": _reduce_group,
    "abs": _reduce_abs,
}


def slot_names(count: int) -> list[Index]:
    return [f"#{place}" for place in range(count)]


def slots(order: Sequence[Index]) -> dict[Index, Index]:
    return dict(zip(order, slot_names(len(order)), strict=True))


def symmetries(orders: Sequence[Sequence[Index]]) -> list[Order]:
    """Each ordering of the same indices, as a permutation of the first."""
    return sorted({tuple(orders[0].index(index) for index in order) for order in orders})
