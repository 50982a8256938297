"""The derivative of a polynomial in one entry of a symbol."""

from collections.abc import Callable
from typing import Any, cast

from derive.algebra.normal.matrices import inverse, reopen
from derive.algebra.normal.powers import log, power, signum
from derive.algebra.normal.ring import Atom, Monomial, Poly, Stuck
from derive.algebra.normal.sums import flatten, total

UNKNOWN_DEPENDENCE = "any parameter"  # among the names of an atom that may depend on symbols it does not show

# The derivative of a named function in one of its arguments, at these arguments.
FunctionSlope = Callable[[Any, int, list[Poly]], Poly]


def slope(poly: Poly, variable: Atom, function_slope: FunctionSlope) -> Poly:
    ring = poly.ring
    names = ring.head(variable).names

    def d(part: Poly) -> Poly:
        return part.map(of_monomial)

    def of_monomial(monomial: Monomial) -> Poly:
        moving = [(atom, k) for atom, k in monomial if ring.head(atom).names & {*names, UNKNOWN_DEPENDENCE}]
        return ring.add(ring.term([*monomial, (atom, -1)], k) * of_atom(atom) for atom, k in moving)

    def of_atom(atom: Atom) -> Poly:
        head = ring.head(atom)
        match head.kind:
            case "symbol" if atom[0] == variable[0]:
                # In a symmetric matrix, an entry and its mirror image share the change.
                ways = [map(ring.delta, [atom[1][k] for k in order], variable[1]) for order in head.symmetries]
                return ring.add(map(ring.multiply, ways)) * ring.raised(len(ways), -1)
            case "sum":
                factors, bound = flatten(ring, ((atom, 1),), lambda _: True)
                if not any(ring.ranges[index].count.names & names for index in bound):
                    return total(d(ring.term(factors)), *bound)
            case "group":
                return d(ring.arguments(atom)[0])
            case "exp":
                return ring.poly(atom) * d(ring.arguments(atom)[0])
            case "log" | "abs":
                (inside,) = ring.arguments(atom)
                if head.kind == "log" and ring.head(lone := ring.as_atom(inside)).kind == "abs":
                    (inside,) = ring.arguments(lone)
                return d(inside) * (power(inside, -1) if head.kind == "log" else signum(inside))
            case "power":
                base, exponent = ring.arguments(atom)
                return ring.poly(atom) * (exponent * d(base) * power(base, -1) + d(exponent) * log(base))
            case "function":
                arguments = ring.arguments(atom)
                changes = enumerate(map(d, arguments))
                return ring.add(function_slope(cast(Any, head.label), k, arguments) * c for k, c in changes if c)
            case "inverse":
                matrix, row, column = reopen(ring, atom)
                undone, (_, a, b) = inverse(matrix), matrix
                return -total(undone.at(row, a) * d(matrix.entry) * undone.at(b, column), a, b)
            case "determinant":
                matrix, _, _ = reopen(ring, atom)
                _, a, b = matrix
                return ring.poly(atom) * total(inverse(matrix).at(b, a) * d(matrix.entry), a, b)
        raise Stuck(f"the derivative of {head.kind}")

    return d(poly)
