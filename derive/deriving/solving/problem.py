"""An optimisation problem, and the side conditions that its solution may need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import sympy as sp

from derive.algebra import rules
from derive.algebra.build import factors_of, plain, substitute, times
from derive.algebra.differentials import derivative
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Rule
from derive.algebra.rules.parts import varies_with
from derive.algebra.rules.polynomials import factors
from derive.algebra.rules.signs import POSITIVE, Sign, sign_of
from derive.algebra.shorten import MAX_DEGREE, degree, length
from derive.deriving.naming import unused
from derive.deriving.variables import Variable

MAXIMISE, MINIMISE = 1, -1
_WORTH_FACTORING = 150  # the greatest length of an expression that is factored to find its sign

Sides = tuple[sp.Expr, sp.Expr]  # of an equation


class NotSolved(ValueError):
    """The problem has been shown to have no solution, or none of the tactics applies. The message says which."""


class Words(NamedTuple):
    """The words that differ between maximising and minimising."""

    optimum: str
    optimise: str
    title: str
    curved: str
    best: str
    improves: str
    improving: str
    worsens: str


WORDS = {
    MAXIMISE: Words("maximum", "maximise", "Maximisation", "concave", "largest", "rises", "rising", "falls"),
    MINIMISE: Words("minimum", "minimise", "Minimisation", "convex", "smallest", "falls", "falling", "rises"),
}
ConditionKind = Literal[
    "positive", "non-negative", "nonzero", "invertible", "positive definite", "of full column rank", "of full row rank"
]


class NeededCondition(NamedTuple):
    """A condition that a solution needs, and that the problem does not state."""

    subject: sp.Expr
    kind: ConditionKind

    @property
    def is_generic(self) -> bool:
        """Whether it fails only for degenerate values."""
        return self.kind in ("nonzero", "invertible")

    @property
    def words(self) -> str:
        return f"${latex(self.subject)}$ to be {self.kind}"


def nondegenerate(expr: sp.Expr) -> NeededCondition:
    """The condition for dividing by a number, or inverting a matrix."""
    scalar, matrices = factors_of(expr)
    return (
        NeededCondition(times(*matrices), "invertible")
        if matrices
        else NeededCondition(scalar.as_coeff_Mul()[1], "nonzero")
    )


@dataclass(frozen=True)
class Optimisation:
    """Find the unknowns, each in its domain, that make the objective largest or smallest."""

    function: sp.Expr  # the name that the page has given the objective
    objective: sp.Expr
    sense: int  # MAXIMISE or MINIMISE
    unknowns: tuple[Variable, ...]
    context: Context  # what holds wherever the unknowns are allowed to be
    constraints: tuple[Sides, ...] = ()
    margins: tuple[sp.Expr, ...] = ()  # each must be >= 0: how far the data lie inside a support that the unknowns move
    assumable: tuple[sp.Expr, ...] = ()  # symbols that the solver may assume positive or definite, if it says so
    tidy: Rule = rules.collect  # replaces sums by the names that the page has given them
    taken: tuple[sp.Basic, ...] = ()  # other names that the page has used
    accepts_local: bool = False  # whether a stationary point will do where it cannot be shown to be the best

    @property
    def words(self) -> Words:
        return WORDS[self.sense]

    def has_unknown(self, expr: sp.Expr, but: Iterable[Variable] = ()) -> bool:
        """Whether an expression depends on any unknown other than those in `but`."""
        return varies_with(expr, *[each.expr for each in self.unknowns if each not in but])

    def has_margin_in(self, *variables: sp.Expr) -> bool:
        """Whether the data restrict any of the variables."""
        return varies_with(sp.Tuple(*self.margins), *variables)

    def defining(self, names: Mapping[sp.Expr, sp.Expr]) -> Optimisation:
        return replace(self, context=replace(self.context, definitions={**self.context.definitions, **names}))

    def without(self, solved: Iterable[Variable]) -> Optimisation:
        return replace(self, unknowns=tuple(each for each in self.unknowns if each not in solved))

    def unused(self, letters: Iterable[str], *others: sp.Basic) -> str:
        """The first of the letters that neither the problem nor the other expressions use."""
        known = [self.function, self.objective, *self.context.assumptions, *self.context.definitions, *self.taken]
        return unused(letters, *known, *[side for sides in self.constraints for side in sides], *others)

    def derivative(self, expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
        return self.tidy(derivative(expr, variable, self.context.symmetric(expr)), self.context)

    def sign(self, expr: sp.Expr) -> Sign | None:
        """The sign of an expression, which is factored if that helps. Zero counts as non-negative."""
        found = sign_of(expr := plain(expr), self.context)
        if found and found.strict or is_matrix(expr) or length(expr) > _WORTH_FACTORING or degree(expr) > MAX_DEGREE:
            return found
        return sign_of(rules.factor(expr, self.context), self.context) or found

    def require(self, expr: sp.Expr, *, strict: bool = True) -> tuple[NeededCondition, ...] | None:
        """The conditions under which a number is positive, or a matrix positive definite; () if it always is.

        None if it is not, or if that depends on the unknowns. Without `strict`, zero and semidefinite will do.
        """
        sign, matrix = self.sign(expr), is_matrix(expr)
        if sign and sign.direction == 1 and (sign.strict or not strict):
            return ()
        if sign and sign.direction == -1 or expr == 0 or self.has_unknown(expr):
            return None
        if sign:
            return (nondegenerate(expr),)
        if matrix and self.sign(times(*factors_of(expr)[1])) == POSITIVE:
            return self.require(factors_of(expr)[0], strict=strict)
        if matrix:
            return (NeededCondition(expr, "positive definite"),)
        return (NeededCondition(self.doubtful_part(expr), "positive" if strict else "non-negative"),)

    def doubtful_part(self, expr: sp.Expr) -> sp.Expr:
        """The expression with each factor of known sign replaced by that sign."""
        if length(expr) > _WORTH_FACTORING:
            return expr
        parts = [part.base if part.is_Pow and part.exp.is_odd else part for part in factors(plain(expr), self.context)]
        signs = [(part, sign_of(part, self.context)) for part in parts]
        return sp.Mul(*[sp.Integer(sign.direction) if sign and sign.strict else part for part, sign in signs])


def put(expr: sp.Expr, variable: sp.Expr, value: sp.Expr) -> sp.Expr:
    """Substitute a value for a variable, which may be a square or the typical member of a family."""
    if variable.is_Pow:
        variable, value = variable.base, value ** (1 / variable.exp)
    if variable.is_Symbol or isinstance(variable, sp.MatrixSymbol):
        return substitute(expr, {variable: value})
    return rules.substitution.unfold(variable, value)(expr)


def put_all(expr: sp.Expr, points: Mapping[Variable, sp.Expr]) -> sp.Expr:
    for each, value in points.items():
        expr = put(expr, each.expr, value)
    return plain(expr)
