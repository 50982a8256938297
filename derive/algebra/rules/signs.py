"""The sign of an expression, from its form and the assumptions."""

from itertools import combinations
from typing import NamedTuple

import sympy as sp

from derive.algebra.build import factors_of, plain, transpose, unbind
from derive.algebra.nodes import Scalar, Sigmoid
from derive.algebra.rules.rule import Context


class Sign(NamedTuple):
    direction: int  # 1 or -1
    strict: bool

    @property
    def latex(self) -> str:
        """The relation to zero."""
        return {(1, True): ">", (1, False): r"\ge", (-1, True): "<", (-1, False): r"\le"}[self]


POSITIVE, NONNEGATIVE, NEGATIVE = Sign(1, True), Sign(1, False), Sign(-1, True)


def sign_of(expr: sp.Expr, context: Context) -> Sign | None:
    """None where it cannot be told."""
    return _sign(plain(expr), context)


def _sign(expr: sp.Expr, context: Context) -> Sign | None:
    weak = None
    for method in (_declared, _assumed, _by_form, _by_terms):
        found = method(expr, context)
        if found and found.strict:
            return found
        weak = weak or found
    return weak


def _declared(expr: sp.Expr, context: Context) -> Sign | None:
    if expr.is_nonnegative:
        return Sign(1, bool(expr.is_positive))
    return Sign(-1, bool(expr.is_negative)) if expr.is_nonpositive else None


def _assumed(expr: sp.Expr, context: Context) -> Sign | None:
    """An expression that is at least as large as one or two quantities that are assumed positive."""
    gaps = [(plain(fact.gts - fact.lts), fact.rel_op in "<>") for fact in context.assumptions if hasattr(fact, "gts")]
    gaps += [(1 - sigmoid, True) for sigmoid in expr.atoms(Sigmoid)]
    gaps = [(gap, strict) for gap, strict in gaps if gap.free_symbols & expr.free_symbols]
    choices = [*combinations(gaps, 1), *combinations(gaps, 2)] if expr.is_Add else [*combinations(gaps, 1)]
    for chosen in sorted(choices, key=lambda pairs: not any(strict for _, strict in pairs)):
        for direction in (1, -1):
            excess = direction * expr - sum(gap for gap, _ in chosen)
            if excess.is_nonnegative:
                return Sign(direction, any(strict for _, strict in chosen) or bool(excess.is_positive))
    return None


def _by_form(expr: sp.Expr, context: Context) -> Sign | None:
    if isinstance(expr, sp.Add | sp.Mul):
        signs = [sign for arg in expr.args if (sign := _sign(arg, context))]
        directions = [sign.direction for sign in signs]
        if len(signs) < len(expr.args):
            return None
        if expr.is_Mul:
            return Sign((-1) ** directions.count(-1), all(sign.strict for sign in signs))
        return Sign(directions[0], any(sign.strict for sign in signs)) if len(set(directions)) == 1 else None
    if isinstance(expr, sp.Pow):
        base = _sign(expr.base, context)
        if expr.exp.is_even:
            return Sign(1, bool(base and base.strict or expr.exp.is_negative))
        return base if base and (base.direction == 1 or expr.exp.is_odd) else None
    if isinstance(expr, sp.Sum | sp.Product | sp.factorial | sp.gamma):
        inner = _sign(expr.args[0], context)
        return inner if inner and (inner.direction == 1 or isinstance(expr, sp.Sum)) else None
    if isinstance(expr, sp.Determinant):
        return POSITIVE if expr.arg in context.definite else None
    if isinstance(expr, Scalar):
        matrices = factors_of(expr.body)[1]
        half = len(matrices) // 2
        mirrored = matrices[:half] == [transpose(matrix) for matrix in matrices[: -half - 1 : -1]]
        middle = matrices[half : len(matrices) - half]
        return NONNEGATIVE if mirrored and all(matrix in context.definite for matrix in middle) else None
    return None


def _by_terms(expr: sp.Expr, context: Context) -> Sign | None:
    """A sum less a constant, with the constant shared out among the sum's terms."""
    totals = [term for term in sp.Add.make_args(expr) if isinstance(term.as_coeff_Mul()[1], sp.Sum)]
    if len(totals) != 1 or expr == totals[0]:
        return None
    number, total = totals[0].as_coeff_Mul()
    body, (index, low, high) = unbind(total)
    share = (
        sp.cancel((expr - totals[0]) / (high - low + 1)) if not (expr - totals[0]).has(index, sp.MatrixExpr) else None
    )
    return None if share is None else _sign(number * body + share, context)
