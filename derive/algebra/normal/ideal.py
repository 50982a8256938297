"""Whether a polynomial is zero, given relations such as a premise or A^{-1} A = I.

Wherever a term of a relation occurs within a term of the target, that multiple of the relation is written down.
Linear algebra then says whether the target is a combination of those multiples. Only how the multiples are formed
bears on soundness: the search for them can only miss.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from derive.algebra.normal.powers import cleared, factorise
from derive.algebra.normal.ring import Atom, Factor, Index, Monomial, Poly, Positivity, Ring
from derive.algebra.normal.sums import flatten, listed, total

_ROUNDS = 4


def vanishes(poly: Poly) -> bool:
    ring = poly.ring
    target = _normalised(poly)
    if not target:
        return True
    if cases := _cases(target):
        return all(map(vanishes, cases))
    relations = [_reduced(case) for relation in list(ring.relations) for case in _all_cases(relation)]
    patterns = [(relation, *_with_sums_opened(ring, term)) for relation in relations for term in relation.terms]
    rows: dict[Monomial, Poly] = {}  # in echelon form, by leading term
    seen, frontier = set(target.terms), list(target.terms)
    for _ in range(_ROUNDS):
        multiples = [multiple for term in frontier for multiple in _multiples(ring, term, patterns)]
        for multiple in multiples:
            if row := _remainder(multiple, rows):
                rows[max(row.terms)] = row
        if not _remainder(target, rows):
            return True
        frontier = sorted({term for multiple in multiples for term in multiple.terms} - seen)
        seen.update(frontier)
    return False


def _cases(poly: Poly) -> list[Poly]:
    """The polynomial at each value of one open index that has a short numeric range. Empty if there is none."""
    ranges = poly.ring.ranges
    index = next((index for index in poly.indices if index in ranges and listed(ranges[index])), None)
    return [poly.rename({index: value}) for value in listed(ranges[index])] if index else []


def _all_cases(poly: Poly) -> list[Poly]:
    return [case for part in _cases(poly) for case in _all_cases(part)] or [poly]


def _normalised(poly: Poly) -> Poly:
    """The polynomial without denominators, and with j replaced by i in the factors beside each delta_ij."""
    ring = poly.ring

    def normalise(monomial: Monomial) -> Poly:
        deltas = [factor for factor in monomial if ring.head(factor[0]).kind == "delta"]
        others = [factor for factor in monomial if factor not in deltas]
        for (_, (first, second)), _ in deltas:
            others = ring.renamed(others, {second: first})
        return ring.term([*deltas, *others])

    return cleared(poly.map(normalise))[0]


def _is_nonzero(ring: Ring, atom: Atom) -> bool:
    return ring.head(atom).sign == Positivity.POSITIVE or not atom[1] and atom in ring.divisors


def _reduced(relation: Poly) -> Poly:
    """The relation without its repeated factors and those that cannot be zero."""
    ring = relation.ring
    _, factors = factorise(_normalised(relation))
    kept = [(atom, 1) for atom, exponent in factors if exponent > 0 and not _is_nonzero(ring, atom)]
    return ring.term(kept) if kept else ring.number(0)


def _remainder(poly: Poly, rows: dict[Monomial, Poly]) -> Poly:
    while poly and (lead := max(poly.terms)) in rows:
        poly.ring.spend(len(poly.terms))
        poly -= rows[lead] * (Fraction(poly.terms[lead]) / rows[lead].terms[lead])
    return poly


def _with_sums_opened(ring: Ring, monomial: Monomial) -> tuple[list[Factor], list[Index]]:
    return flatten(ring, monomial, lambda _: True)


def _multiples(ring: Ring, term: Monomial, patterns: list[tuple[Poly, list[Factor], list[Index]]]) -> Iterator[Poly]:
    """The multiples of relations that contain this term."""
    factors, bound = _with_sums_opened(ring, term)
    heads = {head for (head, _), _ in factors}
    for relation, pattern, inner in patterns:
        needed = [factor for factor in pattern if factor[0][1] or not _is_nonzero(ring, factor[0])]
        if heads.isdisjoint(head for (head, _), _ in pattern) or any(head not in heads for (head, _), _ in needed):
            continue
        free = [index for index in relation.indices if index in ring.ranges]
        for names in _matches(ring, [factor for factor in needed if factor[0][1]], factors, {}):
            taken = {names[index] for index in inner}
            if len(taken) < len(inner) or not taken <= set(bound) or not names.keys() >= set(free):
                continue
            powers: dict[Atom, int | Fraction] = {}
            for atom, exponent in [*factors, *[(atom, -k) for atom, k in ring.renamed(pattern, names)]]:
                powers[atom] = powers.get(atom, 0) + exponent
            quotient = [(atom, exponent) for atom, exponent in powers.items() if exponent]
            instance = relation.rename(names)
            is_defined = all(k > 0 or _is_nonzero(ring, atom) or (atom, k) in factors for atom, k in quotient)
            if is_defined and taken.isdisjoint([*instance.indices, *[i for atom, _ in quotient for i in atom[1]]]):
                yield _normalised(total(ring.term(quotient) * instance, *[i for i in bound if i not in taken]))


def _matches(
    ring: Ring, pattern: Sequence[Factor], factors: Sequence[Factor], names: dict[Index, Index]
) -> Iterator[dict[Index, Index]]:
    """Each way to find the pattern's atoms among the factors, with every index kept within its range."""
    if not pattern:
        yield names
        return
    (head, wanted), _ = pattern[0]
    for (other, indices), _ in factors:
        for order in ring.heads[head].symmetries if other == head else ():
            ring.spend()
            extended = dict(names)
            if all(
                extended.setdefault(own, index) == index and ring.lies_in(index, ring.ranges[own])
                if own in ring.ranges
                else own == index
                for own, index in zip(wanted, [indices[place] for place in order], strict=True)
            ):
                yield from _matches(ring, pattern[1:], factors, extended)
