"""Derivatives, and the places where optima lie."""

import sympy as sp

from derive.algebra.build import plus, separate, summation, terms_of, times, unbind, zero
from derive.algebra.differentials import derivative, take_derivatives
from derive.algebra.nodes import ArgMax, ArgMin, Optimiser, Partial, is_matrix, shape_of
from derive.algebra.rules.parts import SUMS, everywhere, varies_with, varying_terms
from derive.algebra.rules.rule import Context, rule
from derive.algebra.rules.signs import sign_of
from derive.algebra.rules.solving import solve


@rule("term by term")
def term_by_term(expr: sp.Expr, context: Context) -> sp.Expr:
    """Move each derivative past sums and constant factors, and drop the terms that are constant."""

    def change(node: Partial) -> sp.Expr:
        def varies(part: sp.Expr) -> bool:
            return varies_with(part, *node.variables)

        def derive(body: sp.Expr) -> sp.Expr:
            if is_matrix(body):
                return Partial(body, *node.variables)
            parts = [separate(term, varies) for term in terms_of(body) if varies(term)]
            return plus(zero(shape_of(node)), *[times(fixed, inside(moving)) for fixed, moving, _ in parts])

        def inside(body: sp.Expr) -> sp.Expr:
            if isinstance(body, SUMS):
                term, limits = unbind(body)
                return summation(Partial(term, *node.variables), limits)
            return Partial(body, *node.variables)

        return derive(node.body)

    return everywhere(expr, Partial, change)


@rule("differentiate")
def differentiate(expr: sp.Expr, context: Context) -> sp.Expr:
    return take_derivatives(expr, context.symmetric(expr))


@rule("the logarithm is increasing", written=True)
def take_log(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Optimiser) -> sp.Expr:
        sign = sign_of(node.body, context)
        return node.func(sp.log(node.body, evaluate=False), *node.variables) if sign and sign.direction == 1 else node

    return everywhere(expr, Optimiser, change)


@rule("constant terms do not move an optimum")
def drop_constants(expr: sp.Expr, context: Context) -> sp.Expr:
    def change(node: Optimiser) -> sp.Expr:
        kept = varying_terms(node.body, *node.variables)
        return node.func(sp.Add(*kept), *node.variables)

    return everywhere(expr, Optimiser, change)


@rule("drop a constant factor")
def drop_factor(expr: sp.Expr, context: Context) -> sp.Expr:
    """A negative factor turns a maximum into a minimum."""

    def change(node: Optimiser) -> sp.Expr:
        fixed, moving, _ = separate(node.body, lambda part: varies_with(part, *node.variables))
        sign = sign_of(fixed, context)
        if not sign or not sign.strict:
            return node
        return (ArgMax if isinstance(node, ArgMax) == (sign.direction == 1) else ArgMin)(moving, *node.variables)

    return everywhere(expr, Optimiser, change)


@rule("where the gradient vanishes")
def stationary_point(expr: sp.Expr, context: Context) -> sp.Expr:
    """Replace an arg max or arg min by its only stationary point. The checker tests that this is the optimum."""

    def change(node: Optimiser) -> sp.Expr:
        if len(node.variables) > 1:
            return node
        slope = derivative(node.body, node.variables[0], context.symmetric(node.body))
        return solve(slope, zero(shape_of(slope)), node.variables[0], context)[-1].right

    return everywhere(expr, Optimiser, change)
