"""Factors, powers, logarithms and exponentials."""

from fractions import Fraction
from math import ceil, lcm

import flint

from derive.algebra.normal.ring import Atom, Factor, Monomial, Number, Poly, Positivity, Ring, Stuck
from derive.algebra.normal.signs import evident_sign, monomial_sign

_MAY_VANISH = "log 0"  # among the names of a logarithm whose argument may be zero
_MAX_DEGREE, _MAX_TERMS, _MAX_BITS = 24, 300, 64  # of what is worth factoring


def cleared(poly: Poly) -> tuple[Poly, list[Factor]]:
    """The polynomial with the sums in its denominators multiplied away, and the factors that did it."""
    ring, multipliers = poly.ring, list[Factor]()
    while True:
        needed: dict[Atom, int] = {}
        for monomial in poly.terms:
            for atom, exponent in monomial:
                if exponent < 0 and ring.head(atom).kind == "group":
                    needed[atom] = max(needed.get(atom, 0), ceil(-exponent))
        if not needed:
            return poly, multipliers
        multipliers += needed.items()
        poly = ring.add(ring.term([*monomial, *needed.items()], value) for monomial, value in poly.terms.items())


def factorise(poly: Poly) -> tuple[Number, list[Factor]]:
    """The rational content and the irreducible factors. A factor with several terms is a `group` atom."""
    poly, multipliers = cleared(poly)
    if not poly:
        return 0, []
    ring, atoms = poly.ring, poly.atoms
    rows = [dict(monomial) for monomial in poly.terms]
    lowest = {atom: min(row.get(atom, 0) for row in rows) for atom in atoms}
    factors = [*[(atom, -power) for atom, power in multipliers], *[item for item in lowest.items() if item[1]]]
    if len(rows) == 1:
        return next(iter(poly.terms.values())), factors

    unit = {atom: Fraction(1, lcm(*[(row.get(atom, 0) - lowest[atom]).denominator for row in rows])) for atom in atoms}
    degrees = [tuple(int((row.get(atom, 0) - lowest[atom]) / unit[atom]) for atom in atoms) for row in rows]
    if len(rows) > _MAX_TERMS or max(map(max, degrees)) > _MAX_DEGREE:
        raise Stuck("too large to factor")
    ring.spend(len(rows) * len(atoms))
    values = [flint.fmpq(value.numerator, value.denominator) for value in poly.terms.values()]
    whole = flint.fmpq_mpoly_ctx.get(("a", len(atoms))).from_dict(dict(zip(degrees, values, strict=True)))
    content, parts = whole.factor()
    number: Number = _fraction(content)
    for part, times in parts:
        inside = ring.add(
            ring.term([(atom, int(k) * unit[atom]) for atom, k in zip(atoms, row, strict=True)], _fraction(value))
            for row, value in part.terms()
        )
        flip, atom = _group(inside)
        number *= flip ** int(times)
        factors.append((atom, int(times)))
    return number, factors


def _fraction(value: flint.fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def _group(poly: Poly) -> tuple[int, Atom]:
    """A sign and an atom for a sum. The sum and its negative share one atom, which is the positive one if known."""
    ring, known = poly.ring, len(poly.ring.heads)
    atoms = {flip: ring.close("group", None, [poly * flip]) for flip in (1, -1)}
    for flip, atom in atoms.items():
        if atom[0] >= known:
            ring.head(atom).sign = evident_sign(poly * flip)
    return max(atoms.items(), key=lambda item: (ring.head(item[1]).sign, -item[1][0]))


def positivity(poly: Poly) -> Positivity:
    """The sign, as far as bounds and factors show it."""
    ring, evident = poly.ring, evident_sign(poly)
    if evident == Positivity.POSITIVE or not poly:
        return evident
    number, factors = factorise(poly)
    signs = []
    for atom, exponent in factors:
        sign = monomial_sign(ring, ((atom, exponent),)) or evident_sign(ring.poly(atom))
        if not sign and (sign := evident_sign(-ring.poly(atom))):
            number = -number
        signs.append(sign)
    return max(evident, min(signs, default=Positivity.POSITIVE) if number > 0 else Positivity.UNKNOWN)


def power(base: Poly, exponent: Number) -> Poly:
    ring = base.ring
    if exponent.denominator == 1 and exponent >= 0:
        return base ** int(exponent)
    number, factors = factorise(base)
    if not number:
        if exponent < 0:
            raise Stuck("division by zero")
        return base
    if exponent.denominator == 1:
        ring.divisors.update(atom for atom, _ in factors)
        if any(ring.head(atom).kind in ("delta", "indicator") for atom, _ in factors):
            raise Stuck("division by something that is mostly zero")
        return ring.term([(atom, times * exponent) for atom, times in factors], ring.raised(number, int(exponent)))

    # A root splits off those factors that cannot be negative.
    split = [factor for factor in factors if monomial_sign(ring, (factor,))]
    rest = ring.term([factor for factor in factors if factor not in split], 1 if number > 0 else -1)
    roots = [(atom if times % 2 else _magnitude(ring, atom), times * exponent) for atom, times in split]
    roots += [(prime, times * exponent) for prime, times in _primes(ring, max(number, -number))]
    if rest.constant == -1:
        raise Stuck("the root of a negative number")
    if rest.constant is None:
        roots.append((ring.as_atom(rest), exponent))
    return ring.term(roots)


def _magnitude(ring: Ring, atom: Atom) -> Atom:
    return atom if ring.head(atom).sign else ring.close("abs", None, [ring.poly(atom)], Positivity.NONNEGATIVE)


def absolute(poly: Poly) -> Poly:
    ring = poly.ring
    if evident_sign(poly) or evident_sign(-poly):
        return poly if evident_sign(poly) else -poly
    number, factors = factorise(poly)
    kept = [(atom if monomial_sign(ring, ((atom, k),)) else _magnitude(ring, atom), k) for atom, k in factors]
    return ring.term(kept, max(number, -number)) if number else ring.number(0)


def signum(poly: Poly) -> Poly:
    ring = poly.ring
    number, factors = factorise(poly)
    if any(exponent % 1 for _, exponent in factors):
        raise Stuck("the sign of a root")
    doubtful = [(atom, int(k)) for atom, k in factors if ring.head(atom).sign != Positivity.POSITIVE]
    signs = [(ring.close("sign", None, [ring.poly(atom)]), 2 - k % 2) for atom, k in doubtful]
    return ring.term(signs, 1 if number > 0 else -1) if number else ring.number(0)


def _primes(ring: Ring, number: Number) -> list[Factor]:
    if (number.numerator * number.denominator).bit_length() > _MAX_BITS:
        raise Stuck("too large to factor")
    return [
        (ring.close("prime", None, [ring.number(int(prime))], Positivity.POSITIVE), side * int(times))
        for side, whole in ((1, number.numerator), (-1, number.denominator))
        for prime, times in flint.fmpz(whole).factor()
    ]


def log(poly: Poly) -> Poly:
    """The logarithm, split over the factors unless the argument may be negative."""
    ring = poly.ring
    if not positivity(poly):
        return ring.poly(ring.close("log", None, [poly]))
    number, factors = factorise(poly)
    if not number:
        raise Stuck("the logarithm of zero")
    return ring.add(
        _log_of(ring, _magnitude(ring, atom)) * k for atom, k in [*factors, *_primes(ring, max(number, -number))]
    )


def _log_of(ring: Ring, atom: Atom) -> Poly:
    head = ring.head(atom)
    if head.kind == "exp":
        return ring.arguments(atom)[0]
    result = ring.close("log", None, [ring.poly(atom)])
    if head.sign != Positivity.POSITIVE:
        ring.head(result).names |= {_MAY_VANISH}
    return ring.poly(result)


def exp(poly: Poly) -> Poly:
    ring = poly.ring

    def of_term(monomial: Monomial, value: Number) -> Poly:
        if len(monomial) == 1 and monomial[0][1] == 1 and ring.head(monomial[0][0]).kind == "log":
            return power(ring.arguments(monomial[0][0])[0], value)
        argument = Poly(ring, {monomial: 1})
        sign = Positivity.NONNEGATIVE if _MAY_VANISH in argument.names else Positivity.POSITIVE
        return ring.term([(ring.close("exp", None, [argument], sign), value)])

    return ring.multiply(of_term(monomial, value) for monomial, value in poly.terms.items())


def general_power(base: Poly, exponent: Poly) -> Poly:
    ring = base.ring
    if exponent.constant is not None:
        return power(base, exponent.constant)
    if base and positivity(base):
        return exp(exponent * log(base))
    whole = exponent.terms.get((), 0) // 1
    return ring.poly(ring.close("power", None, [base, exponent - whole])) * power(base, whole)
