"""The moves that every tactic writes on the page, in the names that its stage has there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import sympy as sp

from derive.algebra.build import substitute, zero
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.printer import latex
from derive.algebra.rules.signs import Sign
from derive.algebra.rules.solving import Move
from derive.deriving.lines import DerivedEquation, DerivedLine
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.slopes import define_notation, write_derivative
from derive.deriving.variables import Variable, listed
from derive.output.writeups.page import DisplayRow

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation


def taken(page: Derivation, name: sp.Expr, value: sp.Expr, because: str) -> DerivedLine:
    """Give a name to a value that has been argued for."""
    page.context.definitions[name] = value
    return replace(page.cite(name, ":=", value, because), sign="=")


@dataclass(frozen=True)
class Sheet:
    page: Derivation
    problem: Optimisation
    marks: Mapping[sp.Basic, sp.Basic]  # for each letter that has been solved for, or is now, its name on the page
    direct: bool = True  # the stage's points are the final ones, and are reached by solving equations for them

    @property
    def name(self) -> str:
        """Of the objective, for prose."""
        function = self.problem.function
        return f"${latex(function.args[0] if function.args else function)}$"

    def say(self, prose: str) -> None:
        self.page.say(prose)

    def marked(self, expr: sp.Expr) -> sp.Expr:
        return substitute(expr, self.marks)

    def holding(self, solved: Sequence[Variable]) -> str:
        """Words for the unknowns that stay fixed meanwhile."""
        left = [f"${latex(each.expr)}$" for each in self.problem.unknowns if each not in solved]
        return f", whatever {listed(left)} may be" * bool(left)

    def slope(self, variable: sp.Expr, value: sp.Expr) -> DerivedLine:
        """The first derivative, ending in the form given."""
        define_notation(self.page, value)
        self.say(f"{'The gradient in' if is_matrix(variable) else 'The derivative in'} ${latex(variable)}$ is")
        start = DerivedLine(self.page.draft, self.problem.function, self.problem.objective)
        return write_derivative(start, variable, self.problem.context, value)

    def bend(self, slope: DerivedLine, variable: sp.Expr, value: sp.Expr) -> DerivedLine:
        """The second derivative."""
        line = DerivedLine(self.page.draft, slope.derivative(variable), value)
        return line.rewrite(value, "differentiate again")

    def solve(self, slope: sp.Expr, moves: Sequence[Move] = (), opening: str = "Setting this to zero,") -> DerivedLine:
        """The equation that makes a slope vanish, and the equations that follow from it."""
        return self.impose(slope, zero(shape_of(slope)), moves, opening, "a stationary point")

    def impose(self, left: sp.Expr, right: sp.Expr, moves: Sequence[Move], opening: str, because: str) -> DerivedLine:
        self.say(opening)
        left, right = self.marked(left), self.marked(right)
        row = self.page.draft.write(DisplayRow(latex(left), "=", latex(right), because, given=True), equation=True)
        equation = DerivedEquation(self.page.draft, left, right, row)
        for move in moves:
            equation = equation.rewrite(self.marked(move.left), self.marked(move.right), move.reason)
        return DerivedLine(self.page.draft, equation.left, equation.value, equation.row)

    def take(self, variable: sp.Expr, point: sp.Expr, because: str = "by the argument above") -> DerivedLine:
        """A point that prose has argued for."""
        return taken(self.page, self.marked(variable), self.marked(point), because)

    def compare(self, line: DerivedLine, sign: Sign) -> None:
        """End a chain with its sign."""
        if line.value != 0:
            parts = "term" if line.value.is_Add else "factor"
            line.rewrite(sp.S.Zero, "a number" if line.value.is_number else f"by the sign of each {parts}", sign.latex)
