"""The sign of a polynomial, from the signs of its terms and from known bounds."""

from fractions import Fraction

from derive.algebra.normal.ring import Head, Monomial, Number, Poly, Positivity, Ring, slot_names


def monomial_sign(ring: Ring, monomial: Monomial) -> Positivity:
    def of(head: Head, exponent: Number) -> Positivity:
        sign = head.sign if head.sign or exponent % 2 == 1 else Positivity.NONNEGATIVE  # an even power, or a root
        # A divisor is not zero. But b^(-k) need not divide, since k may be negative.
        return Positivity.POSITIVE if sign and exponent < 0 and head.kind != "exp" else sign

    return min((of(ring.head(atom), exponent) for atom, exponent in monomial), default=Positivity.POSITIVE)


def evident_sign(poly: Poly, depth: int = 2) -> Positivity:
    """The sign that shows term by term, after subtracting multiples of up to `depth` known bounds."""
    ring = poly.ring
    signs = [
        monomial_sign(ring, monomial) if value > 0 else Positivity.UNKNOWN for monomial, value in poly.terms.items()
    ]
    best = max(signs, default=Positivity.NONNEGATIVE) if all(signs) else Positivity.UNKNOWN
    if best == Positivity.POSITIVE or not depth:
        return best
    for bound, sign in _bounds_for(poly):
        ratios = {Fraction(poly.terms[m]) / value for m, value in bound.terms.items() if m and m in poly.terms}
        for ratio in sorted(ratio for ratio in ratios if ratio > 0):
            ring.spend(len(poly.terms))
            if rest := evident_sign(poly - bound * ratio, depth - 1):
                best = max(best, rest, sign)
        if best == Positivity.POSITIVE:
            break
    return best


def _bounds_for(poly: Poly) -> list[tuple[Poly, Positivity]]:
    """The known bounds. One on every member of a family is instantiated at each index that occurs here."""
    found = []
    for bound, sign in poly.ring.bounds:
        typical = {head for head, indices in bound.atoms if indices and list(indices) == slot_names(len(indices))}
        places = [indices for head, indices in poly.atoms if head in typical]
        found += [(bound.rename(dict(zip(slot_names(len(at)), at, strict=True))), sign) for at in places]
        found += [(bound, sign)] * (not typical)
    return found
