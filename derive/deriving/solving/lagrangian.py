"""The Lagrangian of a problem with equality constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import dot, plus, terms_of, times
from derive.algebra.nodes import is_matrix
from derive.algebra.order import ordered_terms
from derive.deriving.solving.problem import Optimisation, Sides
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import Variable
from derive.deriving.wording import listed

_MULTIPLIERS = (r"\lambda", r"\nu", r"\eta", r"\kappa", r"\rho", r"\omega")


def residual_of(sides: Sides) -> sp.Expr:
    return plus(sides[0], times(-1, sides[1]))


def _terms(side: sp.Expr) -> list[sp.Expr]:
    return list(ordered_terms(terms_of(side))) if side != 0 else []


@dataclass(frozen=True)
class Lagrangian:
    multipliers: tuple[sp.Expr, ...]
    function: sp.Expr  # its name on the page
    value: sp.Expr
    written: sp.Expr  # the value in terms of the objective's name

    def define(self, sheet: Sheet) -> None:
        declared = listed([Variable("", each).declaration() for each in self.multipliers])
        sheet.say(f"With the Lagrange multiplier{'s' * bool(self.multipliers[1:])} {declared}, define the Lagrangian")
        sheet.page.define(self.function, self.written, "definition")

    def as_objective_of(self, problem: Optimisation) -> Optimisation:
        return replace(problem, function=self.function, objective=self.value)


def lagrangian_of(problem: Optimisation, unknowns: Sequence[Variable], *, turned: bool = False) -> Lagrangian:
    """Each constraint enters as its right side minus its left, or with `turned` as its left minus its right."""
    multipliers: list[sp.Expr] = []
    for left, _ in problem.constraints:
        name = problem.unused(_MULTIPLIERS, *multipliers)
        multipliers.append(sp.MatrixSymbol(name, *left.shape) if is_matrix(left) else sp.Symbol(name, real=True))
    pairs = [
        (each, sides[::-1] if turned else sides) for each, sides in zip(multipliers, problem.constraints, strict=True)
    ]
    terms = [
        dot(each, nodes.Terms(right, times(-1, left)))
        if is_matrix(each)
        else nodes.Factors(each, nodes.Terms(*_terms(right), *[-term for term in _terms(left)]))
        for each, (left, right) in pairs
    ]
    value = plus(problem.objective, *[dot(each, residual_of((right, left))) for each, (left, right) in pairs])
    function = sp.Symbol(problem.unused([r"\mathcal{L}", r"\Lambda", "G"]), real=True)
    if problem.function.args and not any(each.over for each in unknowns):
        function = nodes.Call(function, *[each.expr for each in unknowns], *multipliers)
    return Lagrangian(tuple(multipliers), function, value, nodes.Terms(problem.function, *terms))
