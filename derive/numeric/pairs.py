"""A sum over pairs of different indices as the sum over all pairs less the diagonal, which needs no mask."""

import sympy as sp

from derive.numeric.indexing import Reduce
from derive.numeric.stability import is_polynomial


class OffDiagonal(sp.Function):
    """`OffDiagonal(everything, diagonal, as_written)`: the difference, or the sum as written where that cancels."""


def without_masks(expr: sp.Expr) -> sp.Expr:
    return expr.replace(lambda part: isinstance(part, Reduce) and part.kind == "sum", _over_all_pairs)


def _over_all_pairs(outer: Reduce) -> sp.Expr:
    body, i, *ends = outer.args[1:]
    sums = [factor for factor in sp.Mul.make_args(body) if isinstance(factor, Reduce) and factor.kind == "sum"]
    if len(sums) != 1 or not (found := _pairs(sums[0], i, *ends)):
        return outer
    (term, sign), j = found, sums[0].args[2]
    term *= body / sums[0]
    if not is_polynomial(term) or (sign != "!=" and not _is_symmetric(term, i, j)):
        return outer
    times = 1 if sign == "!=" else 2
    everything, on_diagonal = Reduce("sum", Reduce("sum", term, j, *ends), i, *ends), term.xreplace({j: i})
    if on_diagonal == 0:
        return everything / times
    return OffDiagonal(everything, Reduce("sum", on_diagonal, i, *ends), times * outer) / times


def _pairs(inner: Reduce, i: sp.Symbol, low: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, str] | None:
    """The term of a sum over j != i, j < i or j > i within the range of i, and that sign."""
    term, j, *ends = inner.args[1:]
    if ends in ([low, i - 1], [i + 1, high]):
        return term, "<"
    if ends == [low, high] and isinstance(term, sp.Piecewise) and term.args[1:] == ((0, True),):
        value, condition = term.args[0]
        if set(condition.args) == {i, j} and condition.rel_op in ("!=", "<", ">"):
            return value, condition.rel_op
    return None


def _is_symmetric(term: sp.Expr, i: sp.Symbol, j: sp.Symbol) -> bool:
    return bool(sp.expand(term - term.xreplace({i: j, j: i})) == 0)
