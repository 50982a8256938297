"""The steps that tactics share when they write their arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from derive.algebra.build import substitute, zero
from derive.algebra.nodes import is_matrix, shape_of
from derive.algebra.printer import latex
from derive.algebra.rules.signs import Sign
from derive.algebra.rules.solving import Move
from derive.deriving.lines import DerivedEquation, DerivedLine
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.slopes import define_notation, write_derivative
from derive.deriving.variables import Variable
from derive.deriving.wording import listed
from derive.deriving.writer import PageWriter


def take_value(page: PageWriter, name: sp.Expr, value: sp.Expr, because: str) -> DerivedLine:
    """Write `name := value` for a value that the prose has argued for, and make it a definition."""
    page.context.definitions[name] = value
    return replace(page.cite(name, ":=", value, because), sign="=")


@dataclass(frozen=True)
class Sheet:
    """Writes one stage's argument on the page, and puts a hat or a tilde on each unknown that is solved."""

    page: PageWriter
    problem: Optimisation
    accents: Mapping[sp.Basic, sp.Basic]  # the hat or tilde form of each unknown of this stage or an earlier one
    direct: bool = True  # whether the stage's points are final, so that equations may be solved for them

    @property
    def name(self) -> str:
        """The objective's name, between dollar signs."""
        function = self.problem.function
        return f"${latex(function.args[0] if function.args else function)}$"

    def say(self, prose: str) -> None:
        self.page.say(prose)

    def accented(self, expr: sp.Expr) -> sp.Expr:
        return substitute(expr, self.accents)

    def for_any_rest(self, solved: Sequence[Variable]) -> str:
        """A clause such as ", whatever b may be" for the unknowns that are not yet solved, if there are any."""
        left = [f"${latex(each.expr)}$" for each in self.problem.unknowns if each not in solved]
        return f", whatever {listed(left)} may be" * bool(left)

    def define(self, names: Mapping[sp.Expr, sp.Expr]) -> None:
        if names:
            self.say("Define")
        for name, value in names.items():
            self.page.define(name, value, "definition")

    def differentiate(self, variable: sp.Expr, value: sp.Expr) -> DerivedLine:
        """Write the objective's derivative, ending in `value`."""
        define_notation(self.page, value)
        self.say(f"{'The gradient in' if is_matrix(variable) else 'The derivative in'} ${latex(variable)}$ is")
        start = DerivedLine(self.page.draft, self.problem.function, self.problem.objective)
        return write_derivative(start, variable, self.problem.context, value)

    def differentiate_again(self, slope: DerivedLine, variable: sp.Expr, value: sp.Expr) -> DerivedLine:
        """Write that the derivative of a slope is `value`."""
        line = DerivedLine(self.page.draft, slope.derivative(variable), value)
        return line.rewrite(value, "differentiate again")

    def solve(self, slope: sp.Expr, moves: Sequence[Move] = (), opening: str = "Setting this to zero,") -> DerivedLine:
        """Set a slope to zero, and write the equations that follow."""
        self.say(opening)
        draft, nothing = self.page.draft, zero(shape_of(slope))
        equation = DerivedEquation.impose(draft, self.accented(slope), nothing, "a stationary point")
        end = equation.follow([Move(self.accented(left), self.accented(right), why) for left, right, why in moves])
        return DerivedLine(draft, end.left, end.value, end.row)

    def take(self, variable: sp.Expr, point: sp.Expr, because: str = "by the argument above") -> DerivedLine:
        """Write the point that the prose has argued for."""
        return take_value(self.page, self.accented(variable), self.accented(point), because)

    def compare(self, line: DerivedLine, sign: Sign) -> None:
        """End a chain with its sign."""
        if line.value != 0:
            parts = "term" if line.value.is_Add else "factor"
            line.rewrite(sp.S.Zero, "a number" if line.value.is_number else f"by the sign of each {parts}", sign.latex)
