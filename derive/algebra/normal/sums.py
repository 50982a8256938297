"""Sums over indices, in a canonical form that does not depend on the names of the bound indices."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, cast

from derive.algebra.normal.ring import (
    HIDDEN,
    Atom,
    Factor,
    Head,
    Index,
    IndexRange,
    Monomial,
    Poly,
    Positivity,
    Ring,
    slot_names,
    slots,
    symmetries,
)
from derive.algebra.normal.signs import monomial_sign

_MAX_UNROLLED = 10


def listed(values: IndexRange) -> list[Index]:
    """The values of a short range with numeric ends, over which a sum is written out. Empty for any other."""
    if values.low.isdigit() and values.high.isdigit() and int(values.high) - int(values.low) < _MAX_UNROLLED:
        return [str(value) for value in range(int(values.low), int(values.high) + 1)]
    return []


def total(poly: Poly, *indices: Index) -> Poly:
    """The sum over these open indices."""
    ring, symbolic = poly.ring, []
    for index in indices:
        if values := listed(ring.ranges[index]):
            poly = ring.add([poly.rename({index: value}) for value in values])
        else:
            symbolic.append(index)
    if not symbolic:
        return poly

    def of_monomial(monomial: Monomial) -> Poly:
        if proper := _partial_fractions(ring, monomial, symbolic):
            return total(proper, *symbolic)
        factors, inner = flatten(ring, monomial, lambda atom: any(index in symbolic for index in atom[1]))
        return ring.term(factors).map(lambda flat: _bind(ring, flat, [*symbolic, *inner]))

    return poly.map(of_monomial)


def flatten(ring: Ring, monomial: Monomial, wanted: Callable[[Atom], bool]) -> tuple[list[Factor], list[Index]]:
    """Open the sums that are `wanted`: gives the factors, and the new indices over which to sum their product."""
    factors, bound = list[Factor](), list[Index]()
    for atom, exponent in monomial:
        head = ring.head(atom)
        if head.kind != "sum" or exponent < 0 or exponent % 1 or not wanted(atom):
            factors.append((atom, exponent))
            continue
        for _ in range(int(exponent)):
            ring.spend()
            names = {f"${k}": ring.open(values) for k, values in enumerate(cast(tuple[IndexRange, ...], head.label))}
            bound += names.values()
            (body,) = head.arguments[0].terms
            factors += ring.renamed(body, names | dict(zip(slot_names(len(atom[1])), atom[1], strict=True)))
    return factors, bound


def _bind(ring: Ring, monomial: Monomial, bound: list[Index]) -> Poly:
    """The sum of a monomial over these indices. A delta removes an index, and independent factors are summed apart."""
    for atom, _ in monomial:
        if ring.head(atom).kind == "delta":
            for index, other in (atom[1], atom[1][::-1]):
                if index in bound and ring.lies_in(other, ring.ranges[index]):
                    rest = [kept for kept in bound if kept != index]
                    return total(ring.term(ring.renamed(monomial, {index: other})), *rest)

    # Factors that share no bound index are summed apart.
    parts: list[tuple[set[Index], list[Factor]]] = [({index}, []) for index in bound]
    outside = []
    for factor in monomial:
        joined = [part for part in parts if not part[0].isdisjoint(factor[0][1])]
        if not joined:
            outside.append(factor)
            continue
        parts = [part for part in parts if part not in joined]
        parts.append((set(chain(*[part[0] for part in joined])), [factor, *chain(*[part[1] for part in joined])]))
    sums = [(_sum_atom(ring, factors, indices), 1) for indices, factors in parts if factors]
    counts = [ring.ranges[index].count for indices, factors in parts if not factors for index in indices]
    return ring.multiply([ring.term([*outside, *sums]), *counts]) if counts else ring.term([*outside, *sums])


def _sum_atom(ring: Ring, factors: list[Factor], bound: set[Index]) -> Atom:
    """The atom for a sum that splits no further, with its indices named canonically."""
    free = {index for (_, indices), _ in factors for index in indices} - bound - {HIDDEN}
    start = dict.fromkeys(free, (0,)) | {index: (1, ring.ranges[index]) for index in bound}
    forms = []
    for order in _canonical_orders(ring, factors, _ranked(start)):
        names = slots(order[: len(free)]) | {index: f"${k}" for k, index in enumerate(order[len(free) :])}
        forms.append((tuple(sorted(ring.renamed(factors, names))), order))
    body, order = min(forms)
    best = [other[: len(free)] for form, other in forms if form == body]
    inside = Poly(ring, {body: 1})
    ranges = tuple(ring.ranges[index] for index in order[len(free) :])
    sign = Positivity(monomial_sign(ring, body))
    head = Head("sum", ranges, (inside,), symmetries(best), inside.names.union(*[r.count.names for r in ranges]), sign)
    return ring.placed(ring.intern(head), best[0])


def _ranked(keys: dict[Index, Any]) -> dict[Index, int]:
    distinct = sorted(set(keys.values()))
    return {index: distinct.index(key) for index, key in keys.items()}


def _canonical_orders(ring: Ring, factors: list[Factor], colours: dict[Index, int]) -> Iterator[list[Index]]:
    """The candidates for the canonical order of the indices, by colour refinement as in graph isomorphism."""

    def view(index: Index, atom: Atom) -> Any:
        seen = [(other == index, colours.get(other, -1)) for other in atom[1]]
        return atom[0], min(tuple(seen[place] for place in order) for order in ring.head(atom).symmetries)

    while len(set(colours.values())) < len(colours):
        ring.spend(len(colours))
        refined = _ranked(
            {
                index: (colour, *sorted((view(index, atom), power) for atom, power in factors if index in atom[1]))
                for index, colour in colours.items()
            }
        )
        if refined == colours:
            tied = min(colour for colour in colours.values() if list(colours.values()).count(colour) > 1)
            for first in sorted(index for index, colour in colours.items() if colour == tied):
                split = _ranked({index: (colour, index != first) for index, colour in colours.items()})
                yield from _canonical_orders(ring, factors, split)
            return
        colours = refined
    yield sorted(colours, key=colours.__getitem__)


def _partial_fractions(ring: Ring, monomial: Monomial, indices: Sequence[Index]) -> Poly | None:
    """One step of long division, such as e/(1 + e) = 1 - 1/(1 + e), for a denominator that cannot leave the sum."""
    powers = dict(monomial)
    for group, exponent in monomial:
        if exponent >= 0 or ring.head(group).kind != "group" or set(indices).isdisjoint(group[1]):
            continue
        (inside,) = ring.arguments(group)
        pivot = next(atom for atom in inside.atoms if not set(indices).isdisjoint(atom[1]))
        degrees = {term: dict(term).get(pivot, 0) for term in inside.terms}
        low, high, own = min(degrees.values()), max(degrees.values()), powers.get(pivot, 0)
        ends = [term for term, degree in degrees.items() if degree == (high if own >= high else low)]
        if low <= own < high or low == high or len(ends) > 1:
            continue
        (end,) = ends
        if all(powers.get(atom, 0) >= k or ring.head(atom).sign == Positivity.POSITIVE for atom, k in end):
            quotient = [*monomial, *[(atom, -k) for atom, k in end]]
            remainder = ring.term(quotient) * (inside - Poly(ring, {end: inside.terms[end]}))
            return (ring.term([*quotient, (group, 1)]) - remainder) * ring.raised(inside.terms[end], -1)
    return None
