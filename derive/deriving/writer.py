"""The part of a derivation that writes prose and starts lines. The solver needs no more than this."""

import sympy as sp

from derive.algebra.rules import Context
from derive.deriving.draft import Draft
from derive.deriving.lines import DerivedEquation, DerivedLine
from derive.deriving.naming import named, shown
from derive.output.writeups.page import DisplayRow, Heading, Paragraph


class PageWriter:
    def __init__(self, context: Context) -> None:
        self.draft = Draft(context)

    @property
    def context(self) -> Context:
        """What the rules may assume. A script may add to it as it goes."""
        return self.draft.context

    def section(self, heading: str, prose: str = "") -> None:
        self.draft.add(Heading(heading))
        if prose:
            self.say(prose)

    def say(self, prose: str) -> None:
        self.draft.add(Paragraph(prose))

    def define(self, name: str | sp.Expr, value: sp.Expr, because: str = "") -> DerivedLine:
        """Start a chain by naming a value. A name such as `\\ell(\\theta)` makes a function."""
        left = named(name, value) if isinstance(name, str) else name
        self.context.definitions[left] = value
        return self.cite(left, "=", value, because)

    def cite(self, left: sp.Expr, sign: str, right: sp.Expr, because: str = "") -> DerivedLine:
        """Display an assumption or a theorem, which the prose before it must introduce as one."""
        self.draft.introduced.append(right)
        row = self.draft.write(DisplayRow(shown(left), sign, shown(right), because, given=True))
        return DerivedLine(self.draft, left, right, row, sign)

    def consider(self, expr: sp.Expr) -> DerivedLine:
        """Start a chain from an expression. Nothing is written until the first move."""
        self.draft.introduced.append(expr)
        return DerivedLine(self.draft, expr, expr)

    def impose(self, left: sp.Expr, right: sp.Expr | int) -> DerivedEquation:
        """Start from an equation to solve, which the prose before it must introduce as a condition."""
        sides = sp.sympify((left, right), strict=True)
        self.draft.introduced += sides
        self.draft.lead_in("Suppose that")
        return DerivedEquation.impose(self.draft, *sides)
