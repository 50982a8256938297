"""Sums and products of symbolic length."""

from collections.abc import Callable

import sympy as sp

from derive.algebra.build import factors_of, plus, separate, summation, terms_of, times, unbind
from derive.algebra.nodes import MatrixSum, Scalar
from derive.algebra.rules.parts import SUMS, depends, everywhere, product
from derive.algebra.rules.rule import Context, rule


def linear(
    body: sp.Expr, varies: Callable[[sp.Expr], bool], operator: Callable[[sp.Expr], sp.Expr], of_one: sp.Expr
) -> sp.Expr:
    """A linear operator taken term by term, with fixed factors outside. `of_one` is its value on the constant 1."""
    results = []
    for term in terms_of(body):
        left, moving, right = separate(term, varies)
        if moving == 1:
            results.append(times(of_one, term))
        elif len(terms_of(moving)) > 1:
            results.append(product(left, linear(moving, varies, operator, of_one), right))
        else:
            results.append(times(left, operator(moving), right))
    return plus(*results)


@rule("split the sum")
def split_sum(expr: sp.Expr, context: Context) -> sp.Expr:
    """One sum for each term, with constant factors outside and constant terms counted."""

    def change(total: sp.Expr) -> sp.Expr:
        body, limits = unbind(total)
        index, low, high = limits
        body = change(body) if len(total.limits) > 1 else body  # SymPy holds a sum of sums as one
        return linear(body, lambda part: depends(part, index), lambda part: summation(part, limits), high - low + 1)

    return everywhere(expr, SUMS, change)


@rule("take constants out of the sum", written=True)
def constants_out(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(total: sp.Expr) -> sp.Expr:
        body, limits = unbind(total)
        left, moving, right = separate(body, lambda part: depends(part, limits[0]))
        return total if moving == 1 else times(left, summation(moving, limits), right)

    return everywhere(expr, SUMS, change)


@rule("multiply the factors")
def split_product(expr: sp.Expr, context: Context) -> sp.Expr:
    """Constant factors become powers, and powers of one base add their exponents."""

    def change(whole: sp.Product) -> sp.Expr:
        body, limits = unbind(whole)
        index, low, high = limits
        fixed, rest = [], []
        for factor in sp.Mul.make_args(body):
            base, exponent = factor.as_base_exp()
            if depends(base, index):
                rest.append(factor)
            else:
                fixed.append(base ** split_sum(sp.Sum(exponent, limits)))
        return sp.Mul(*fixed) * (sp.Product(sp.Mul(*rest), limits) if rest else 1)

    return everywhere(expr, sp.Product, change)


@rule("move the factors inside the sum")
def into_sum(expr: sp.Expr, context: Context) -> sp.Expr:
    """Matrices that multiply a sum of matrices go inside it."""

    def change(node: sp.MatMul | Scalar) -> sp.Expr:
        scalar, run = factors_of(node.body if isinstance(node, Scalar) else node)
        totals = [matrix for matrix in run if isinstance(matrix, MatrixSum)]
        if len(totals) != 1 or len(run) == 1:
            return node
        body, limits = unbind(totals[0])
        if any(depends(matrix, limits[0]) for matrix in run):
            return node
        return times(scalar, summation(times(*[body if matrix is totals[0] else matrix for matrix in run]), limits))

    return everywhere(expr, (sp.MatMul, Scalar), change)
