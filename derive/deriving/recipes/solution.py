"""A derivation that solves an optimisation problem: what `minimize`, `mle`, `map` and `em` return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra.build import plain, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.rules import factor
from derive.algebra.shorten import length
from derive.deriving.derivation import Derivation
from derive.deriving.naming import hat, renamed
from derive.deriving.recipes.limit import SECONDS, time_limit
from derive.deriving.solving.forms import with_distinct_indices
from derive.deriving.solving.plan import Plan, certify
from derive.deriving.solving.problem import Optimisation
from derive.deriving.solving.solver import solve
from derive.deriving.solving.writing import result_name, stated_assumptions, write_plan
from derive.deriving.variables import Variable
from derive.deriving.verification import Unverified

if TYPE_CHECKING:
    from derive.deriving.solving.computing import Computation


@contextmanager
def request(what: str) -> Iterator[None]:
    """Limit the work on a request, and turn a line that fails its check into a refusal."""
    try:
        with time_limit(SECONDS, what):
            yield
    except Unverified as error:
        raise ValueError(
            f"{what} is out of reach: a derivation was found, but it could not be checked in full"
        ) from error


class Solution(Derivation):
    """A derivation of an optimum. Its `certificate` says what the page has established."""

    plan: Plan
    starts: Mapping[Variable, sp.Expr] = {}  # for EM: the symbol for each unknown's current value

    def solve(self, problem: Optimisation) -> None:
        """Solve a problem and write the plan, after any assumptions that the solver adds."""
        plan = solve(problem)
        if plan.assumed:
            self.say(stated_assumptions(plan))
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        """Write a plan on the page."""
        self.plan, self.closed_form, self.certificate = plan, plan.closed_form, certify(plan)
        self.lines = write_plan(plan, self)

    @property
    def result(self) -> dict[str, sp.Expr]:
        """Each formula in terms of the data alone. One that needs a numerical search is left out."""
        return {name: with_distinct_indices(self._shortest(value)) for name, value in self._formulas.items()}

    @cached_property
    def _formulas(self) -> dict[str, sp.Expr]:
        searched = [hat(each.letter) for stage in self.plan.stages if not stage.values for each in stage.points]
        return {name: value for name, value in super().result.items() if not value.has(*searched)}

    def _shortest(self, value: sp.Expr) -> sp.Expr:
        return value if is_matrix(value) else min(value, plain(factor(value, self.context)), key=length)

    @cached_property
    def formulas(self) -> dict[str, sp.Expr]:
        """As `result`, but keyed by the names as they were typed."""
        result, names = self.result, {result_name(each): each.name for each in self.plan.problem.unknowns}
        return {typed or name: result[name] for name, typed in names.items() if name in result}

    @cached_property
    def computation(self) -> Computation:
        from derive.deriving.solving.computing import Computation

        return Computation(self.plan, self.draft, self.givens)

    def lambdify(self, *names: str) -> Any:
        """As for any derivation. The function also checks side conditions, and searches if there is no formula."""
        from derive.deriving.guards import guards
        from derive.deriving.solving.computing import SearchFunction

        names = tuple(self._chosen(names, [result_name(each) for each in self.plan.problem.unknowns]))
        if not self._formulas.keys() >= set(names):
            return SearchFunction(self.computation, names, self.starts)
        conditions = [
            each._replace(subject=self._in_the_data(each.subject))
            for each in self.certificate.provisos
            if not each.is_generic
        ]
        givens = [each.replaced(self._spellings) for each in self.givens]
        return self.draft.vectorise(
            {name: self.draft.results[name] for name in names},
            spellings=self._spellings,
            name="compute",
            doc=f"{self.title}.",
            requires=guards(givens, self.facts, conditions, self.plan.problem.unknowns),
        )

    @property
    def _spellings(self) -> dict[sp.Expr, sp.Expr]:
        return {old: renamed(old, each.argument) for each, old in self.starts.items()}

    def _in_the_data(self, expr: sp.Expr) -> sp.Expr:
        hats = {each.letter: hat(each.letter) for each in self.plan.problem.unknowns}
        return substitute(self.draft.written_out(substitute(expr, hats), {}), self._spellings)
