"""A rule is a function from one expression to the next, with the words that justify it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy as sp

from derive.algebra.build import plain
from derive.reading.facts import Trait

SYMMETRIC: set[Trait] = {"symmetric", "definite", "semidefinite", "diagonal"}


class Moments(NamedTuple):
    """What is known of a random variable with no named law."""

    mean: sp.Expr | int | None = None
    variance: sp.Expr | int | None = None


@dataclass
class Context:
    """The facts that rules may use. Distinct random variables, and the members of a family, are independent."""

    assumptions: list[sp.Basic] = field(default_factory=list)  # inequalities
    random: dict[sp.Basic, sp.Basic | Moments] = field(default_factory=dict)  # a symbol or family, and its `Law`
    definitions: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    traits: dict[str, frozenset[Trait]] = field(default_factory=dict)  # of matrices, by name

    def assuming(self, *facts: sp.Basic) -> "Context":
        return replace(self, assumptions=[*self.assumptions, *facts])

    def declare(self, matrix: sp.Expr, *traits: Trait) -> None:
        """Add traits to a matrix symbol. The table is replaced, since copies of the context share it."""
        self.traits = self.traits | {matrix.name: self.traits_of(matrix) | set(traits)}

    def traits_of(self, matrix: sp.Basic) -> frozenset[Trait]:
        return self.traits.get(matrix.name, frozenset()) if isinstance(matrix, sp.MatrixSymbol) else frozenset()

    def symmetric(self, expr: sp.Basic) -> list[sp.Expr]:
        """The matrices in an expression that are known to be symmetric."""
        return [matrix for matrix in expr.atoms(sp.MatrixSymbol) if self.traits_of(matrix) & SYMMETRIC]


Change = Callable[[sp.Expr, Context], sp.Expr]


@dataclass(frozen=True)
class Rule:
    change: Change
    reason: str
    sign: str = "="  # in LaTeX: how the old expression relates to the new

    def __call__(self, expr: sp.Expr, context: Context | None = None) -> sp.Expr:
        return self.change(expr, context or Context())

    def then(self, other: "Rule") -> "Rule":
        """Both rules in one line, under this one's reason."""
        sign = other.sign if self.sign == "=" else self.sign
        return Rule(lambda expr, context: other(self(expr, context), context), self.reason, sign)

    def because(self, reason: str) -> "Rule":
        return replace(self, reason=reason)


def rule(reason: str, *, sign: str = "=", written: bool = False) -> Callable[[Change], Rule]:
    """Make a rule of a function. Unless `written`, the function gets the expression without its `Written` nodes."""

    def make(change: Change) -> Rule:
        return Rule(change if written else lambda expr, context: change(plain(expr), context), reason, sign)

    return make
