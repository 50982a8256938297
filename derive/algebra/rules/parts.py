"""Small helpers on expressions that several rules share."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from derive.algebra.build import children, factors_of, rebuild, terms_of, times
from derive.algebra.nodes import Entry, Group, MatrixSum, Member, is_matrix

SUMS = (sp.Sum, MatrixSum)


def everywhere(expr: sp.Expr, kind: Any, change: Callable[[Any], sp.Expr]) -> sp.Expr:
    """Change each node of a kind, innermost first, and leave the rest exactly as written."""
    parts = tuple(everywhere(child, kind, change) for child in children(expr))
    node = expr if parts == children(expr) else rebuild(expr, parts)
    return change(node) if isinstance(node, kind) else node


def depends(expr: sp.Basic, variable: sp.Basic) -> bool:
    return variable in expr.free_symbols if variable.is_Symbol else bool(expr.has(variable))


def letter_of(variable: sp.Expr) -> sp.Expr:
    """The symbol or family behind a variable such as sigma^2, theta_j or an inverse."""
    wrapped = isinstance(variable, sp.Pow | sp.Inverse | sp.Indexed | Entry | Member)
    return letter_of(variable.args[0]) if wrapped else variable


def varies_with(expr: sp.Expr, *variables: sp.Expr) -> bool:
    return any(depends(expr, letter_of(variable)) for variable in variables)


def varying_terms(expr: sp.Expr, *variables: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum that depend on any of the variables."""
    return [term for term in terms_of(expr) if varies_with(term, *variables)]


def product(*factors: sp.Expr) -> sp.Expr:
    """Like `times`, but a number is not distributed over a sum."""
    kept = [factor for factor in factors if factor != 1]
    sums = [factor for factor in kept if factor.is_Add and not is_matrix(factor)]
    if len(sums) == 1 and len(kept) > 1:
        rest = times(*[factor for factor in kept if factor is not sums[0]])
        if rest.is_Rational and rest != 1:
            return rest * Group(sums[0])
        return times(rest, sums[0])
    return times(*kept)


def monomials(expr: sp.Expr) -> list[sp.Expr]:
    """The terms of a sum, with (a + b) M counted as two."""
    pairs = [factors_of(term) for term in terms_of(expr)]
    return [times(scalar, *matrices) for total, matrices in pairs for scalar in terms_of(total)]


def masked(*exprs: sp.Expr, keep: sp.Basic | None = None) -> tuple[list[sp.Expr], dict[sp.Symbol, sp.Expr]]:
    """Replace all but sums, products and whole powers by new symbols, so that SymPy can factor or expand safely.

    Gives the expressions, and what each new symbol stands for. Functions of `keep` are not replaced.
    """
    masks: dict[sp.Expr, sp.Symbol] = {}

    def mask(expr: sp.Expr) -> sp.Expr:
        if expr.is_Atom and not isinstance(expr, sp.Indexed):
            return expr
        rational = isinstance(expr, sp.Add | sp.Mul) or expr.is_Pow and expr.exp.is_Integer
        if rational or keep is not None and isinstance(expr, sp.Pow | sp.Function) and depends(expr, keep):
            return expr.func(*map(mask, expr.args))
        signs = {"positive": True} if expr.is_positive else {"real": True}
        return masks.setdefault(expr, sp.Symbol(f"masked {len(masks)}", **signs))

    return [mask(expr) for expr in exprs], {symbol: expr for expr, symbol in masks.items()}
