"""Whether the form of a matrix shows that it is positive definite or semidefinite."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import factors_of, fresh_index, terms_of, transpose
from derive.algebra.entries import entry_of
from derive.algebra.normal.ring import Sign

_FULL_RANK = {"full_rank", "invertible", "definite", "orthonormal"}
SYMMETRIC = {"symmetric", "definite", "semidefinite", "diagonal"}


def declared_sign(scalar: sp.Expr) -> Sign:
    return Sign.POSITIVE if scalar.is_positive else Sign(bool(scalar.is_nonnegative))


@dataclass(frozen=True)
class Definiteness:
    traits: Mapping[str, frozenset[str]]  # by name
    scalar_sign: Callable[[sp.Expr], Sign] = declared_sign

    def sign(self, matrix: sp.Expr) -> Sign:
        """`POSITIVE` for symmetric positive definite, `NONNEGATIVE` for semidefinite."""
        if len(terms := terms_of(matrix)) > 1:
            signs = [self.sign(term) for term in terms]
            return max(signs) if all(signs) else Sign.UNKNOWN
        scalar, factors = factors_of(matrix)
        return min(self.scalar_sign(scalar) if scalar != 1 else Sign.POSITIVE, self.of_product(factors))

    def of_product(self, factors: Sequence[sp.Expr]) -> Sign:
        if len(factors) < 2:
            return self._alone(factors[0]) if factors else Sign.POSITIVE
        first, *middle, last = factors
        if first not in (transpose(last), sp.Transpose(last)) and not (first == last and self._alone(first)):
            return Sign.UNKNOWN
        return min(self.of_product(middle), Sign.POSITIVE if self._has_independent_columns(last) else Sign.NONNEGATIVE)

    def _alone(self, matrix: sp.Expr) -> Sign:
        match matrix:
            case sp.Identity():
                return Sign.POSITIVE
            case sp.ZeroMatrix():
                return Sign.NONNEGATIVE
            case sp.Inverse():
                return Sign.POSITIVE if self.sign(matrix.arg) else Sign.UNKNOWN
            case nodes.MatrixSum() | nodes.Expectation():
                return self.sign(matrix.body)
            case sp.Transpose() | sp.MatAdd():
                return self.sign(matrix if isinstance(matrix, sp.MatAdd) else matrix.args[0])
            case nodes.Diag() if matrix.shape[1] != 1:
                return self.scalar_sign(entry_of(matrix.body, fresh_index(matrix)))
        traits = self._traits(matrix)
        return Sign.POSITIVE if "definite" in traits else Sign("semidefinite" in traits)

    def _has_independent_columns(self, matrix: sp.Expr) -> bool:
        if isinstance(matrix, sp.Transpose) and self._traits(matrix.arg) & {"full_row_rank", "invertible"}:
            return True
        traits = self._traits(matrix)
        if isinstance(matrix, nodes.Ones):
            return True
        if "full_rank" in traits and (matrix.shape[1] - matrix.shape[0]).is_positive:
            return False
        if "nonzero" in traits and matrix.shape[1] == 1:
            return True
        return not _FULL_RANK.isdisjoint(traits) or self._alone(matrix) == Sign.POSITIVE

    def _traits(self, matrix: sp.Expr) -> frozenset[str]:
        symbol = matrix.body if isinstance(matrix, nodes.Member) else matrix
        return self.traits.get(symbol.name, frozenset()) if isinstance(symbol, sp.MatrixSymbol) else frozenset()
