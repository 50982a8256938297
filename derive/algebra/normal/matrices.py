"""Inverses and determinants of a matrix that is given by its typical entry."""

from typing import NamedTuple, cast

from derive.algebra.normal.powers import exp, factorise, general_power, log, positivity, power
from derive.algebra.normal.ring import HIDDEN, Atom, AtomKind, Index, IndexRange, Poly, Positivity, Ring, slot_names
from derive.algebra.normal.sums import listed, total


class Square(NamedTuple):
    """The matrix that has `entry` at the open indices `row` and `column`."""

    entry: Poly
    row: Index
    column: Index

    @property
    def size(self) -> IndexRange:
        return self.entry.ring.ranges[self.row]

    def at(self, row: Index, column: Index) -> Poly:
        return self.entry.rename({self.row: row, self.column: column})


def inverse(matrix: Square) -> Square:
    ring = matrix.entry.ring
    if diagonal := _diagonal(matrix):
        return matrix._replace(entry=ring.delta(matrix.row, matrix.column) * power(diagonal, -1))
    if len(listed(matrix.size)) == 2:
        (a, b), (c, d) = ([matrix.at(i, j) for j in "12"] for i in "12")
        cells = {("1", "1"): d, ("1", "2"): -b, ("2", "1"): -c, ("2", "2"): a}
        picked = (ring.delta(matrix.row, i) * ring.delta(matrix.column, j) * cell for (i, j), cell in cells.items())
        return matrix._replace(entry=ring.add(picked) * power(a * d - b * c, -1))
    scale, matrix = _unscaled(matrix)
    known = len(ring.heads)
    atom = _close("inverse", matrix)
    result = matrix._replace(entry=ring.poly(atom))
    if atom[0] >= known:
        i, j, k = (ring.open(matrix.size) for _ in range(3))
        for left, right in ((matrix, result), (result, matrix)):
            ring.relations.append(total(left.at(i, k) * right.at(k, j), k) - ring.delta(i, j))
    return result._replace(entry=result.entry * power(scale, -1))


def determinant(matrix: Square, sign: Positivity = Positivity.UNKNOWN) -> Poly:
    ring = matrix.entry.ring
    if 0 < len(places := listed(matrix.size)) <= 4:
        return _expanded([[matrix.at(i, j) for j in places] for i in places])
    if (diagonal := _diagonal(matrix)) and positivity(diagonal) == Positivity.POSITIVE:
        return exp(total(log(diagonal), matrix.row))
    scale, matrix = _unscaled(matrix)
    atom = _close("determinant", matrix)
    if positivity(scale) == Positivity.POSITIVE:
        ring.head(atom).sign = max(ring.head(atom).sign, sign)
    value = ring.poly(atom).rename({matrix.row: HIDDEN, matrix.column: HIDDEN})
    return value if scale.constant == 1 else value * general_power(scale, matrix.size.count)


def reopen(ring: Ring, atom: Atom) -> tuple[Square, Index, Index]:
    """The matrix inside an inverse or determinant, and the indices at which the atom takes it."""
    head = ring.head(atom)
    entry, axes = head.arguments
    names = dict(zip(slot_names(len(atom[1])), atom[1], strict=True))
    fresh = {slot: ring.open(cast(IndexRange, head.label)) for slot in axes.indices}
    return Square(entry.rename(names | fresh), *fresh.values()), names[axes.indices[0]], names[axes.indices[1]]


def _close(kind: AtomKind, matrix: Square) -> Atom:
    # The axes are marked as an unordered pair, so a matrix and its transpose share one head.
    ring = matrix.entry.ring
    return ring.close(kind, matrix.size, [matrix.entry, ring.delta(matrix.row, matrix.column)])


def _diagonal(matrix: Square) -> Poly | None:
    """The typical diagonal entry, if the matrix is diagonal."""
    (delta,) = matrix.entry.ring.delta(matrix.row, matrix.column).atoms
    return matrix.at(matrix.row, matrix.row) if all((delta, 1) in term for term in matrix.entry.terms) else None


def _unscaled(matrix: Square) -> tuple[Poly, Square]:
    """Split the matrix into a scalar factor and the rest."""
    ring = matrix.entry.ring
    number, factors = factorise(matrix.entry)
    scalars = [(atom, k) for atom, k in factors if {matrix.row, matrix.column}.isdisjoint(atom[1])]
    rest = ring.term([factor for factor in factors if factor not in scalars], 1 if number > 0 else -1)
    return ring.term(scalars, max(number, -number) or 1), matrix._replace(entry=rest if number else matrix.entry)


def _expanded(rows: list[list[Poly]]) -> Poly:
    """The determinant, by Laplace's expansion."""
    first, *others = rows
    if not others:
        return first[0]
    minors = ([row[:k] + row[k + 1 :] for row in others] for k in range(len(first)))
    return first[0].ring.add(first[k] * _expanded(minor) * (-1 if k % 2 else 1) for k, minor in enumerate(minors))
