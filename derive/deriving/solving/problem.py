"""An optimisation problem, and the stages in which it is solved."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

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

if TYPE_CHECKING:
    from derive.deriving.lines import DerivedLine
    from derive.deriving.solving.sheet import Sheet

MAXIMISE, MINIMISE = 1, -1
_WORTH_FACTORING = 150  # symbols


class NotSolved(ValueError):
    """The problem has been shown to have no solution, or none of the tactics applies. The message says which."""


class Words(NamedTuple):
    optimum: str
    optimise: str
    curved: str
    best: str
    improves: str
    worsens: str


_WORDS = {
    MAXIMISE: Words("maximum", "maximise", "concave", "largest", "rises", "falls"),
    MINIMISE: Words("minimum", "minimise", "convex", "smallest", "falls", "rises"),
}


class SideCondition(NamedTuple):
    """What a solution needs and the problem does not say."""

    subject: sp.Expr
    kind: Literal[
        "positive",
        "non-negative",
        "nonzero",
        "invertible",
        "positive definite",
        "of full column rank",
        "of full row rank",
    ]

    @property
    def is_generic(self) -> bool:
        """Whether it fails only for degenerate values."""
        return self.kind in ("nonzero", "invertible")

    @property
    def words(self) -> str:
        return f"${latex(self.subject)}$ to be {self.kind}"


def nondegenerate(expr: sp.Expr) -> SideCondition:
    """That one may divide by a number or a matrix."""
    scalar, matrices = factors_of(expr)
    return (
        SideCondition(times(*matrices), "invertible")
        if matrices
        else SideCondition(scalar.as_coeff_Mul()[1], "nonzero")
    )


@dataclass(frozen=True)
class Optimisation:
    """Find the unknowns, each in its domain, that make the objective largest or smallest."""

    function: sp.Expr  # the name that the page has given the objective
    objective: sp.Expr
    sense: int  # MAXIMISE or MINIMISE
    unknowns: tuple[Variable, ...]
    context: Context  # what holds wherever the unknowns are allowed to be
    constraints: tuple[tuple[sp.Expr, sp.Expr], ...] = ()  # the sides of each equation
    room: tuple[sp.Expr, ...] = ()  # none may be negative: how the data hem in the unknowns, where a support moves
    assumable: tuple[sp.Expr, ...] = ()  # letters that may be taken to be positive, if the page says so
    tidy: Rule = rules.collect  # puts names for the sums that the page has named
    taken: tuple[sp.Basic, ...] = ()  # other names that the page has used
    local: bool = False  # whether a stationary point is still of use where nothing shows it to be the best

    @property
    def words(self) -> Words:
        return _WORDS[self.sense]

    def moves(self, expr: sp.Expr, but: Iterable[Variable] = ()) -> bool:
        """Whether an expression holds any unknown other than those named."""
        return varies_with(expr, *[each.expr for each in self.unknowns if each not in but])

    def without(self, solved: Iterable[Variable]) -> Optimisation:
        return replace(self, unknowns=tuple(each for each in self.unknowns if each not in solved))

    def unused(self, letters: Iterable[str], *others: sp.Basic) -> str:
        known = [self.function, self.objective, *self.context.assumptions, *self.context.definitions, *self.taken]
        return unused(letters, *known, *[side for sides in self.constraints for side in sides], *others)

    def derivative(self, expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
        return self.tidy(derivative(expr, variable, self.context.symmetric(expr)), self.context)

    def sign(self, expr: sp.Expr) -> Sign | None:
        """As the form shows it, factored if need be. Zero counts as non-negative."""
        found = sign_of(expr := plain(expr), self.context)
        if found and found.strict or is_matrix(expr) or length(expr) > _WORTH_FACTORING or degree(expr) > MAX_DEGREE:
            return found
        return sign_of(rules.factor(expr, self.context), self.context) or found

    def require(self, expr: sp.Expr, *, strict: bool = True) -> tuple[SideCondition, ...] | None:
        """What must be granted for a number or matrix to be positive; None if it is not, or if unknowns decide."""
        sign, matrix = self.sign(expr), is_matrix(expr)
        if sign and sign.direction == 1 and (sign.strict or not strict):
            return ()
        if sign and sign.direction == -1 or expr == 0 or self.moves(expr):
            return None
        if sign:
            return (nondegenerate(expr),)
        if matrix and self.sign(times(*factors_of(expr)[1])) == POSITIVE:
            return self.require(factors_of(expr)[0], strict=strict)
        if matrix:
            return (SideCondition(expr, "positive definite"),)
        return (SideCondition(self.doubtful_part(expr), "positive" if strict else "non-negative"),)

    def doubtful_part(self, expr: sp.Expr) -> sp.Expr:
        """A number with the same sign, without the factors whose signs are known."""
        if length(expr) > _WORTH_FACTORING:
            return expr
        parts = [part.base if part.is_Pow and part.exp.is_odd else part for part in factors(plain(expr), self.context)]
        signs = [(part, sign_of(part, self.context)) for part in parts]
        return sp.Mul(*[sp.Integer(sign.direction) if sign and sign.strict else part for part, sign in signs])


Grounds = Literal[
    "curvature",  # the function is concave or convex, and the point is stationary
    "one crossing",  # the slope changes sign once
    "monotone",
    "flat",
    "corner",
    "comparison",  # of all the stationary points with each other and with the ends
    "multipliers",
    "eigenvalue",
    "constraint",  # an equation fixes the unknown
    "local",  # nothing shows that a stationary point is the best
]


@dataclass(frozen=True)
class Stage:
    """The best values of some unknowns, whatever the values of those that are still left."""

    problem: Optimisation
    points: Mapping[Variable, sp.Expr | None]  # None where there is no formula
    grounds: Grounds
    argue: Callable[[Sheet], list[DerivedLine]]  # writes the argument, and returns the line that gives each point
    conditions: tuple[SideCondition, ...] = ()
    unique: bool = True
    clips: tuple[tuple[str, sp.Expr], ...] = ()  # closed ends of the domain that the point may pass
    names: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)  # that the points use, and what they stand for
    used: tuple[tuple[sp.Expr, sp.Expr], ...] = ()  # the constraints that the points meet
    marginal: bool = False  # degenerate data put the point on an end that the domain leaves out

    @property
    def values(self) -> dict[Variable, sp.Expr]:
        """The points that have formulas, held to their domains."""
        return {each: self.clipped(point) for each, point in self.points.items() if point is not None}

    @property
    def provisional(self) -> bool:
        """Whether the points depend on unknowns that are still left."""
        return any(self.problem.moves(value, but=self.points) for value in self.values.values())

    def clipped(self, point: sp.Expr) -> sp.Expr:
        for sign, end in self.clips:
            extreme = sp.Max if sign[0] == ">" else sp.Min
            point = extreme(end, point, evaluate=bool(end.is_number and point.is_number))
        return point


def put(expr: sp.Expr, variable: sp.Expr, value: sp.Expr) -> sp.Expr:
    """An expression with a value for a variable, which may be a square or the typical member of a family."""
    if variable.is_Pow:
        variable, value = variable.base, value ** (1 / variable.exp)
    if variable.is_Symbol or isinstance(variable, sp.MatrixSymbol):
        return substitute(expr, {variable: value})
    return rules.substitution.unfold(variable, value)(expr)


def points_of(stages: Sequence[Stage]) -> dict[Variable, sp.Expr]:
    """Each point that has a formula, with the others put in."""
    points: dict[Variable, sp.Expr] = {}
    for stage in [*[s for s in stages if not s.provisional], *reversed([s for s in stages if s.provisional])]:
        points |= {each: put_all(value, points) for each, value in stage.values.items()}
    return points


def put_all(expr: sp.Expr, points: Mapping[Variable, sp.Expr]) -> sp.Expr:
    for each, value in points.items():
        expr = put(expr, each.expr, value)
    return plain(expr)
