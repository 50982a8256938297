"""The Lagrangian of a problem with equality constraints."""

from collections.abc import Callable, Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import dot, plus, terms_of, times
from derive.algebra.nodes import is_matrix
from derive.algebra.order import ordered_terms
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import Variable, listed

Sides = tuple[sp.Expr, sp.Expr]
_MULTIPLIERS = (r"\lambda", r"\nu", r"\eta", r"\kappa", r"\rho", r"\omega")


def residual_of(sides: Sides) -> sp.Expr:
    return plus(sides[0], times(-1, sides[1]))


def _terms(side: sp.Expr) -> list[sp.Expr]:
    return list(ordered_terms(terms_of(side))) if side != 0 else []


def lagrangian(
    problem: Optimisation, tied: Sequence[Variable], *, turned: bool = False
) -> tuple[list[sp.Expr], sp.Expr, Callable[[Sheet], None], sp.Expr]:
    """The multipliers, the Lagrangian's value, what writes its definition, and its name.

    Each constraint enters as its right side less its left, or `turned` the other way.
    """
    multipliers: list[sp.Expr] = []
    for left, _ in problem.constraints:
        name = problem.unused(_MULTIPLIERS, *multipliers)
        multipliers.append(sp.MatrixSymbol(name, *left.shape) if is_matrix(left) else sp.Symbol(name, real=True))
    pairs = [
        (each, sides[::-1] if turned else sides) for each, sides in zip(multipliers, problem.constraints, strict=True)
    ]
    written = [
        dot(each, nodes.Terms(right, times(-1, left)))
        if is_matrix(each)
        else nodes.Factors(each, nodes.Terms(*_terms(right), *[-term for term in _terms(left)]))
        for each, (left, right) in pairs
    ]
    value = plus(problem.objective, *[dot(each, residual_of((right, left))) for each, (left, right) in pairs])
    head = sp.Symbol(problem.unused([r"\mathcal{L}", r"\Lambda", "G"]), real=True)
    function = (
        nodes.Call(head, *[each.expr for each in tied], *multipliers)
        if problem.function.args and not any(each.over for each in tied)
        else head
    )

    def define(sheet: Sheet) -> None:
        declared = listed([Variable("", each).declaration() for each in multipliers])
        sheet.say(f"With the Lagrange multiplier{'s' * bool(pairs[1:])} {declared}, define the Lagrangian")
        sheet.page.define(function, nodes.Terms(problem.function, *written), "definition")

    return multipliers, value, define, function
