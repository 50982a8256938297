"""A solution as a sequence of stages, and the certificate of what it establishes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import sympy as sp

from derive.deriving.lines import DerivedLine
from derive.deriving.solving.problem import NeededCondition, Optimisation, Sides, put_all
from derive.deriving.solving.sheet import Sheet
from derive.deriving.variables import DomainBound, Variable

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
    """The best values of some unknowns, for any values of the remaining ones."""

    problem: Optimisation
    points: Mapping[Variable, sp.Expr | None]  # None where there is no formula
    grounds: Grounds
    argue: Callable[[Sheet], list[DerivedLine]]  # writes the argument, and returns the line that gives each point
    conditions: tuple[NeededCondition, ...] = ()
    unique: bool = True
    clips: tuple[DomainBound, ...] = ()  # closed bounds that the point may pass, and is then clipped to
    names: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)  # abbreviations in the points, with their values
    used: tuple[Sides, ...] = ()  # the constraints that the points meet
    may_reach_open_end: bool = False  # degenerate data can put the point on an end that the domain excludes

    @property
    def values(self) -> dict[Variable, sp.Expr]:
        """The points that have formulas, clipped to their domains."""
        return {each: self.clipped(point) for each, point in self.points.items() if point is not None}

    @property
    def provisional(self) -> bool:
        """Whether the points depend on unknowns of later stages."""
        return any(self.problem.has_unknown(value, but=self.points) for value in self.values.values())

    def clipped(self, point: sp.Expr) -> sp.Expr:
        for bound in self.clips:
            extreme = sp.Max if bound.is_lower else sp.Min
            point = extreme(bound.end, point, evaluate=bool(bound.end.is_number and point.is_number))
        return point


def in_evaluation_order(stages: Sequence[Stage]) -> list[Stage]:
    """The stages in an order in which each needs only earlier ones: provisional stages go last, in reverse."""
    provisional = [stage for stage in stages if stage.provisional]
    return [*[stage for stage in stages if not stage.provisional], *reversed(provisional)]


def points_of(stages: Sequence[Stage]) -> dict[Variable, sp.Expr]:
    """Each point that has a formula, with the other points substituted."""
    points: dict[Variable, sp.Expr] = {}
    for stage in in_evaluation_order(stages):
        points |= {each: put_all(value, points) for each, value in stage.values.items()}
    return points


@dataclass(frozen=True)
class Plan:
    problem: Optimisation
    stages: tuple[Stage, ...]
    assumed: tuple[NeededCondition, ...] = ()  # on single symbols, which the page states before the argument

    @property
    def closed_form(self) -> bool:
        return all(point is not None for stage in self.stages for point in stage.points.values())


@dataclass(frozen=True)
class Certificate:
    """What has been established about a solution."""

    scope: Literal["global", "global if it exists", "local"]
    unique: bool
    provisos: tuple[NeededCondition, ...]


def certify(plan: Plan) -> Certificate:
    conditions = tuple(dict.fromkeys([*plan.assumed, *[each for stage in plan.stages for each in stage.conditions]]))
    unique = all(stage.unique for stage in plan.stages)
    if any(stage.grounds == "local" for stage in plan.stages):
        return Certificate("local", unique, conditions)
    return Certificate("global" if plan.closed_form else "global if it exists", unique, conditions)
