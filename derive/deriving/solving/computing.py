"""Evaluate a plan on numbers: its formulas in order, a search where it has none, and its side conditions."""

import inspect
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.rules.rule import SYMMETRIC
from derive.deriving.draft import Draft
from derive.deriving.solving.evaluation import Evaluator, key_of, sizes_in
from derive.deriving.solving.numerical import CompiledObjective, Values, search
from derive.deriving.solving.plan import Plan, Stage, in_evaluation_order
from derive.deriving.solving.problem import NeededCondition, NotSolved
from derive.deriving.solving.writing import result_name
from derive.deriving.variables import Domain, Variable
from derive.deriving.wording import listed
from derive.numeric.inputs import python_name, respelled
from derive.numeric.runtime.arguments import as_floats
from derive.numeric.runtime.domains import is_definite, is_symmetric
from derive.output.writeups.text import prose

_SEARCH_POINTS = 400  # starting points are ranked on this many rows; the result is checked on all


class Computation:
    """The best values of a plan's unknowns, as a function of the other symbols."""

    def __init__(self, plan: Plan, draft: Draft, givens: Sequence[Variable]) -> None:
        self.plan, self.givens, self.evaluate = plan, givens, Evaluator(draft)
        self._searches: dict[tuple[Variable, ...], CompiledObjective] = {}

    def run(self, values: Values, starts: Mapping[Variable, Any] | None = None) -> dict[Variable, Any]:
        """Raises `NotSolved` if the values break a side condition, or put a point outside its domain."""
        known = {**values, **sizes_in(self.givens, values)}
        found: dict[Variable, Any] = {}
        self.require(self.plan.assumed, known)
        for stage in in_evaluation_order(self.plan.stages):
            self.require(stage.conditions, known)
            if stage.values:
                points = {each: self.evaluate(each.stacked(value), known) for each, value in stage.values.items()}
            else:
                points = dict(zip(stage.points, self._searched(stage, known, starts or {}), strict=True))
            for each, value in points.items():
                found[each] = value if np.ndim(value) else float(value)
                with np.errstate(all="ignore"):
                    known[key_of(each.expr)] = np.sqrt(value) if each.expr.is_Pow else value
        self._require_allowed(found, known)
        return {each: found[each] for each in self.plan.problem.unknowns}

    def errors(self, found: Mapping[Variable, Any], values: Values) -> dict[Variable, Any]:
        """Standard errors from the observed information at the optimum. Empty if that is singular."""
        surface = CompiledObjective(self.plan.problem, list(found), self.evaluate.compiled).on(values)
        with np.errstate(all="ignore"):
            errors = surface.errors(np.concatenate([np.ravel(value) for value in found.values()]))
        if errors is None:
            return {}
        parts = zip(found, surface.parts(errors), strict=True)
        return {each: part if np.ndim(part) else float(part) for each, part in parts}

    def require(self, conditions: Sequence[NeededCondition], values: Values) -> None:
        for condition in conditions:
            if set(self.evaluate.arguments(condition.subject)) <= values.keys() and not self.evaluate.holds(
                condition, values
            ):
                optimum = self.plan.problem.words.optimum
                raise NotSolved(f"for these values the formula gives no {optimum}: it needs {prose(condition.words)}")

    def _searched(self, stage: Stage, known: Values, starts: Mapping[Variable, Any]) -> list[Any]:
        waiting = {
            key_of(each.expr): _any_point(each.domain) for each in stage.problem.unknowns if each not in stage.points
        }
        rows = [each for each in self.givens if each.over and key_of(each.expr) in known]
        sample = np.ravel(known[key_of(rows[0].expr)]) if rows else np.ones(1)
        subsample = {}
        if rows and len(first := np.asarray(known[key_of(rows[0].expr)])) > _SEARCH_POINTS:
            middles = ((np.arange(_SEARCH_POINTS) + 0.5) / _SEARCH_POINTS * len(first)).astype(int)
            chosen = np.argsort(first.reshape(len(first), -1)[:, 0])[middles]
            subsample = {
                key_of(each.expr): known[key_of(each.expr)][chosen] for each in rows if each.over == rows[0].over
            }
        start = np.concatenate([np.ravel(starts[each]) for each in stage.points]).astype(float) if starts else None
        if (unknowns := tuple(stage.points)) not in self._searches:
            self._searches[unknowns] = CompiledObjective(stage.problem, unknowns, self.evaluate.compiled)
        surface = self._searches[unknowns].on({**known, **waiting})
        found = search(surface, concave=stage.grounds == "curvature", sample=sample, subsample=subsample, start=start)
        for each, value in zip(unknowns, found, strict=True):  # the search varies a matrix's entries freely
            if each.traits & SYMMETRIC and not (is_definite if "definite" in each.traits else is_symmetric)(value):
                needed = prose(listed(each.properties()))
                raise NotSolved(f"no {stage.problem.words.optimum} was found for these data at which {needed}")
        return found

    def _require_allowed(self, found: Mapping[Variable, Any], known: Values) -> None:
        """Raise `NotSolved` if a point leaves data outside the support, or lies outside its own domain."""
        problem = self.plan.problem
        for margin in problem.margins:
            size = max(np.abs(self.evaluate(term, known)).max() for term in sp.Add.make_args(margin))
            if np.any(self.evaluate(margin, known) < -1e-14 * size):  # a point at an edge may be rounded past it
                raise NotSolved("no value of the parameters puts all the data in the support")
        for each, value in found.items():
            rounded = np.where(np.abs(value - np.round(value)) < 1e-14, np.round(value), value)
            if not np.all(
                self.evaluate.admits(each.domain, value, known)
                | self.evaluate.admits(each.domain, rounded, known) & (rounded != 0)
            ):
                given = (
                    f"gives {each.label} = {np.array2string(np.asarray(value), precision=6)}"
                    if np.isfinite(value).all()
                    else f"has no value for {each.label}"
                )
                raise NotSolved(
                    f"for these values there is no {problem.words.optimum} with "
                    f"{prose(each.domain.written(each.entry))}: the formula {given}, and the objective keeps "
                    "improving towards an end of that range"
                )


def _any_point(domain: Domain) -> float:
    low, high = domain.low, domain.high
    return float(
        (low + high) / 2 if (high - low).is_finite else low + 1 if low.is_finite else high - 1 if high.is_finite else 1
    )


class SearchFunction:
    """The function that `lambdify` returns when part of a solution has to be found numerically."""

    def __init__(self, computation: Computation, names: Sequence[str], starts: Mapping[Variable, sp.Expr]) -> None:
        self._computation, problem = computation, computation.plan.problem
        self._starts = {each: key_of(old) for each, old in starts.items()}
        self._wanted = [next(each for each in problem.unknowns if result_name(each) == name) for name in names]
        ends = [bound.end for each in problem.unknowns for bound in each.domain.bounds]
        parts = (problem.objective, *problem.margins, *ends)
        used = {name for part in parts for name in computation.evaluate.arguments(part)}
        used -= {*self._starts.values(), *[key_of(each.expr) for each in problem.unknowns]}
        used |= {python_name(each.argument) for each in starts}
        self.arguments, self.fields = tuple(sorted(used, key=str.lower)), tuple(map(python_name, names))
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in self.arguments])
        self._result = namedtuple("Result", self.fields)  # type: ignore[misc]

    @property
    def source(self) -> str:
        raise ValueError("there is no source: part of this solution has no formula, and is found by a search")

    def __repr__(self) -> str:
        return f"compute({', '.join(self.arguments)})"

    def __call__(self, *values: Any, **named: Any) -> Any:
        bound = self.__signature__.bind(
            *values, **{respelled(name, self.arguments): value for name, value in named.items()}
        )
        given = {name: as_floats(name, value)[()] for name, value in bound.arguments.items()}
        starts = {each: given[python_name(each.argument)] ** (2 if each.expr.is_Pow else 1) for each in self._starts}
        given |= {old: given.pop(python_name(each.argument)) for each, old in self._starts.items()}
        for each in (each for each in self._computation.givens if key_of(each.expr) in given):
            if not np.all(self._computation.evaluate.admits(each.domain, given[key_of(each.expr)], given)):
                raise ValueError(
                    f"{each.name or key_of(each.expr)} does not meet {prose(each.domain.written(each.entry))}"
                )
        found = self._computation.run(given, starts)
        return self._result(*[found[each] for each in self._wanted])
