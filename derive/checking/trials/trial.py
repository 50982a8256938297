"""Try the views of a question in turn, the cheapest first, until one holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

from derive.checking.searching.relations import Problem
from derive.checking.searching.search import TOO_COSTLY, Result, decide, satisfiable
from derive.checking.trials import flips
from derive.checking.trials.atoms import COSTLY
from derive.checking.trials.bearing import may_bear_on
from derive.checking.trials.caveats import Caveat, caveat_of
from derive.checking.trials.chains import ONLY_THROUGH, as_plain_chain
from derive.checking.trials.densities import MODEL, with_models
from derive.checking.trials.joint import JOINT, tabulated
from derive.checking.trials.lawless import LAWLESS, without_laws
from derive.checking.trials.posing import (
    EVERY_INDEX,
    FORGOTTEN,
    NUMBERS,
    Attempt,
    Posing,
    View,
    doubtful_names,
)
from derive.checking.trials.presumptions import PRESUMPTIONS, Presumption
from derive.checking.trials.questions import Ask, Question
from derive.checking.trials.rounding import has_decimals, with_rounding
from derive.checking.trials.scalars import has_no_matrices, is_formal, is_worth_trying
from derive.checking.trials.sensitivity import idle_term
from derive.checking.worlds.world import Budget
from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition, Reliability, is_name
from derive.reading.meaning import PARTIAL_EXPECTATION, PERCENT_AS_UNIT
from derive.reading.meaning.subscripts import ONE_WEIGHT
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import AS_NUMBERS
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.syntax.parser import STRAY_BRACKET
from derive.reading.tree import Node

ROUNDED_BEFORE = "the decimals in the line before were rounded"
TYPING = 20  # the work of typing one node
FAILED_POSING = 2500  # that of trying each guess at the shapes, or of writing out too much
SATISFYING = 8000  # the work for finding one world that meets a condition
TABULATING = 15_000  # the least work that a joint table is given
AS_WRITTEN = 2500  # the least work that a view which writes nothing out is given
MAX_FLIPS = 5


@dataclass(frozen=True)
class Proviso:
    """Something under which a failing step would hold, and that may not be presumed."""

    text: str
    names: tuple[str, ...] = ()
    presumption: Presumption | None = None  # None for another reading of the notation


class Effort(IntEnum):
    """Which views are tried."""

    GLANCE = 0  # the difference, and the whole
    USUAL = 1  # also other readings, and those that leave definitions alone
    FULL = 2  # also under stated conditions and conventions, and with symbols for costly parts


class Trial:
    """Decides one claim on construction. It holds if there is a `confirmation`; if not, it may have a `failure`.

    `habits` are the unusual readings that have confirmed earlier steps, and so are tried first.

    Raises `ReadError` if the usual reading cannot be parsed.
    """

    def __init__(
        self, ask: Ask, scope: Scope, budget: Budget, habits: frozenset[str] = frozenset(), effort: Effort = Effort.FULL
    ) -> None:
        self.ask, self.scope, self.budget, self.habits, self.effort = ask, scope, budget, habits, effort
        self.question = ask(frozenset())
        self.attempts: list[Attempt] = []
        self.proviso: Proviso | None = None
        self.lenient: Attempt | None = None  # it fails though every missing property is granted
        self.blamed: Attempt | None = None  # the one of the `failures` that rests on the fewest guesses
        self.is_incomplete = False  # some view that might have held could not be evaluated
        self._posed: dict[object, Attempt] = {}
        self.caveat: Caveat | None = None
        holding = self._search()
        self.caveat = caveat_of(holding, self) if holding else None
        self.confirmation = None if self.caveat else holding

    @property
    def failure(self) -> Attempt | None:
        """The fullest view in which it fails. One whose shapes fit goes before one whose shapes do not."""
        if self.caveat:
            return None
        return self.blamed or next(iter(self.failures), None)

    @property
    def usual_flips(self) -> frozenset[str]:
        """The other readings of this step's notation that have confirmed earlier steps."""
        return self.habits & self.question.open - {JOINT}

    @property
    def failures(self) -> list[Attempt]:
        """The fullest failure, and then the other that is as full but for the use of earlier results."""
        fullness = partial(_fullness, usual=self.usual_flips)
        failing = sorted((attempt for attempt in self.attempts if attempt.fails), key=fullness, reverse=True)
        misfit = self.misfit
        if misfit and (
            not failing
            or _is_partial(failing[0])
            and isinstance(misfit.error, ShapeError)
            and misfit.error.certain
            and failing[0].strays
        ):
            return [misfit]
        return [
            attempt
            for attempt in failing
            if fullness(attempt)[:-1] == fullness(failing[0])[:-1]
            and (attempt is failing[0] or not _is_partial(attempt))
        ][:2]

    @property
    def misfit(self) -> Attempt | None:
        """The first attempt at the whole claim whose shapes do not fit."""
        return next((attempt for attempt in self.attempts if attempt.misfits and attempt.view.part == "whole"), None)

    @property
    def reason(self) -> str:
        """Why no view could be evaluated."""
        if self.caveat:
            return self.caveat.message
        reasons = [attempt.result.reason for attempt in self.attempts if attempt.view.part == "whole"]
        return next(filter(None, reasons), "it was tested only with a symbol in its place, and then fails")

    def _search(self) -> Attempt | None:
        for view in self._views():
            if (attempt := self._try(view)).holds:
                return attempt
        if self.effort == Effort.GLANCE:
            return None if self.failure else self.for_any_law()
        if found := self._in_a_table() or self._in_a_model():
            return found
        failure = self.failure
        if failure is None:
            return self.for_any_law() or self._forgotten() or self._read_otherwise()
        if _is_partial(failure) and (found := self.for_any_law()):
            return found
        found = self._rounded(failure) or (self._presumed(failure) if self.effort == Effort.FULL else None)
        return found or (None if self.question.cited else self._flipped(failure) or self._as_numbers())

    def _as_numbers(self) -> Attempt | None:
        whole = [attempt for attempt in self.attempts if attempt.view.part == "whole"]
        misfit = self.misfit or next((attempt for attempt in whole if attempt.liberties and attempt.fails), None)
        is_typed = any(attempt.problem and attempt.fails and not attempt.liberties for attempt in whole)
        if not misfit or is_typed or not is_worth_trying(misfit, self.scope):
            return None
        attempt = self.attempt(replace(misfit.view, flipped=frozenset({AS_NUMBERS})))
        if attempt.fails and attempt.problem:
            self.attempts.append(attempt)
        is_enough = attempt.holds and (has_no_matrices(misfit, self.scope) or is_formal(misfit, self.scope))
        return replace(attempt, presumed=(*attempt.presumed, AS_NUMBERS)) if is_enough else None

    def _in_a_table(self) -> Attempt | None:
        """An attempt that holds for a random joint distribution, and so for any model that the text has."""
        choices = sorted(self.question.open - {JOINT, PARTIAL_EXPECTATION, STRAY_BRACKET, PERCENT_AS_UNIT})
        for others in [(), *((flip,) for flip in sorted(choices, key=lambda flip: flip not in self.habits)[:2])]:
            view, count = View(depth="none", flipped=frozenset({JOINT, *others})), len(self.attempts)
            for reading in tabulated(self.ask, self.scope, view.flipped):
                self.budget.left = max(self.budget.left, 0 if others else TABULATING)
                if (attempt := self.attempt(view, reading.question)).holds and idle_term(attempt):
                    return None  # it shows nothing, and a failure under a less usual reading would show less
                self.attempts += [attempt] * (not reading.unsupported)
                if attempt.holds and not reading.unsupported:
                    return replace(attempt, presumed=(*attempt.presumed, *reading.presumed, *others))
                self.proviso = Proviso(reading.unsupported) if attempt.holds else self.proviso
            if len(self.attempts) == count:
                break
        return None

    def _in_a_model(self) -> Attempt | None:
        if not (question := with_models(self.question, self.scope)):
            return None
        self.budget.left = max(self.budget.left, TABULATING)
        self.attempts.append(attempt := self.attempt(View(flipped=frozenset({MODEL})), question))
        if attempt.fails and attempt.problem and has_decimals(question.conclusion):
            attempt = self._decided(attempt, with_rounding(attempt.problem, False))
        return replace(attempt, presumed=(*attempt.presumed, MODEL)) if attempt.holds else None

    def for_any_law(self) -> Attempt | None:
        """An attempt that holds as it is written, whatever the laws, and has no term that vanishes."""
        if not (question := without_laws(self.question, self.scope)):
            return None
        self.budget.left = max(self.budget.left, TABULATING // 2)
        attempt = self.attempt(View("faithful", "none", flipped=frozenset({LAWLESS})), question)
        return attempt if attempt.holds and idle_term(attempt) is None else None

    def _forgotten(self) -> Attempt | None:
        """An attempt that holds once doubtful declarations are left out, for a claim that could not be evaluated."""
        if self.question.premises or not doubtful_names([self.question.conclusion], self.scope):
            return None
        attempt = self._try(View("faithful", "differing", sketch=True, flipped=frozenset({FORGOTTEN})))
        return replace(attempt, presumed=(*attempt.presumed, FORGOTTEN)) if attempt.holds else None

    def _read_otherwise(self) -> Attempt | None:
        """An attempt that holds under a flip, for a claim that has no value as it was read."""
        whole = next((attempt for attempt in self.attempts if attempt.view.part == "whole"), None)
        is_open = whole and not whole.result.is_too_costly and not self.question.cited
        return self._flipped(whole) if whole and is_open else None

    def _views(self) -> Iterator[View]:
        """The difference first, then the whole. Each later view depends on how the earlier ones came out."""
        is_chain = not self.question.premises and as_plain_chain(self.question.conclusion) is not None
        if is_chain and not any(map(self.scope.definitions.find, self.question.conclusion.walk())):
            yield View(flipped=frozenset({ONLY_THROUGH}))  # in any other view each link may be zero
            return
        if self.question.cited:  # what had to be written out has been
            yield View("narrowest", "none", "shared", sketch=True)
        yield View("narrowest", "differing", "shared", sketch=True)
        yield View()
        definitions, used = self.scope.definitions, self._used()
        is_refuted = any(each.fails and each.definitions for each in self.attempts if each.view.part == "whole")
        if is_chain and not is_refuted:
            yield View(flipped=frozenset({ONLY_THROUGH}))
        if self.question.cited:
            yield View("faithful", "none")
            return
        has_results = any(found.latest != found.body or not is_name(found.name) for found in used)
        if has_results or any(f"<{op}>" in definitions.results for tree in self._trees() for op in tree.ops):
            yield View(depth="latest")
        if self.effort == Effort.GLANCE:
            return
        is_costly = any(attempt.result.is_too_costly for attempt in self.attempts)
        if (
            self.effort == Effort.FULL
            and not is_costly
            and may_bear_on([self.question.conclusion, *self._trees()], self.scope)
        ):
            yield View(assumed=True)
            if has_results:
                yield View(depth="latest", assumed=True)
            if used and _has_a_condition_as_written(self.question.conclusion, self.scope):
                yield View("faithful", "none", assumed=True)
        yield from self._partial_views(used)

    def _partial_views(self, used: list[Definition]) -> Iterator[View]:
        """With fewer of the `used` definitions written out, and at last with symbols for the costly parts."""
        if any(attempt.fails and attempt.problem for attempt in self.attempts if attempt.view.part == "whole"):
            if any(found.name.op == "call" for found in used):  # the same letter may name another function here
                yield View("narrowest", "none", "shared", sketch=True)
            return
        is_too_large = any(attempt.error and not attempt.written for attempt in self.attempts)
        if is_too_large or used and self.attempts[-1].view.depth != "none":
            if any(found.name.op == "call" for found in used):
                yield View("faithful", "functions")
            yield View("faithful", "none")
        if self.effort == Effort.FULL and self.question.conclusion.has(*COSTLY) and not self.question.premises:
            yield View("faithful", "differing", "costly", sketch=True)

    def _trees(self) -> list[Node]:
        return [tree for attempt in self.attempts for tree in attempt.written]

    def _used(self) -> list[Definition]:
        return [definition for attempt in self.attempts for definition in attempt.definitions]

    def _rounded(self, failure: Attempt) -> Attempt | None:
        if not failure.problem or not has_decimals(failure.problem.conclusion):
            return None
        whole = self._try(View(flipped=failure.view.flipped)) if failure.view.part != "whole" else failure
        for both in (False, True) if whole.problem else ():
            assert whole.problem
            rounded = with_rounding(whole.problem, both)
            if (attempt := self._decided(whole, rounded)).holds and not both:
                return attempt
            self.proviso = Proviso(ROUNDED_BEFORE) if attempt.holds else self.proviso
        return None

    def _presumed(self, failure: Attempt) -> Attempt | None:
        """An attempt that holds under firm conventions. If it needs any other property, that becomes the `proviso`.

        Every property is granted at once first, since most failing claims still fail then.
        """
        problem = failure.problem
        wanted = [(each, names) for each in PRESUMPTIONS if problem and (names := each.names(problem))]
        if not problem or not wanted:
            return None
        granted = problem
        for presumption, names in wanted:
            granted = presumption.applied(granted, names)
        if (lenient := self._decided(failure, granted)).fails:
            self.lenient = lenient
            return None
        if not lenient.holds and all(each.is_met(names, failure.result.world) for each, names in wanted):
            return None
        firm, said = problem, list[str]()
        for presumption, names in wanted:
            if names := [name for name in names if presumption.is_firm(name, problem, self.scope)]:
                firm, said = presumption.applied(firm, names), [*said, presumption.said_of(names)]
                if (attempt := self._decided(failure, firm)).holds and not self._hides_a_definition(failure):
                    return replace(attempt, presumed=(*attempt.presumed, *said))
        proviso = self._missing_property(failure, firm, wanted)
        self.proviso = proviso or self.proviso
        self.is_incomplete |= not proviso
        return None

    def _missing_property(
        self, failure: Attempt, problem: Problem, wanted: list[tuple[Presumption, list[str]]]
    ) -> Proviso | None:
        """One property, of as few names as possible, under which the problem holds."""
        for presumption, names in wanted:
            unsettled = [name for name in names if not self.scope.is_settled(name)]
            groups = [*([name] for name in unsettled[:2]), unsettled, *([name] for name in names[:3]), names]
            for group in map(list, dict.fromkeys(tuple(group) for group in groups if group)):
                if self._decided(failure, presumption.applied(problem, group)).holds:
                    return Proviso(presumption.said_of(group), tuple(group), presumption)
        return None

    def _hides_a_definition(self, attempt: Attempt) -> bool:
        """Whether a defined name was not written out. Nothing may be presumed of it, since its definition decides."""
        return any(self.scope.definitions.has_value(name) for name in attempt.written[0].free) and (
            attempt.view.depth not in ("all", "latest")
        )

    def _flipped(self, failure: Attempt) -> Attempt | None:
        """Take the other reading of each open choice, one at a time."""
        passed_over = frozenset[str]().union(*[attempt.open for attempt in self.attempts])
        choices = flips.worth_trying(self.question, failure, passed_over, self.scope, self.habits)
        if failure.strays:  # only these can give a stray name a value
            choices = [flip for flip in choices if flip in (NUMBERS, FORGOTTEN, ONE_WEIGHT)]
        for flip in choices[: MAX_FLIPS if failure.strays or self.budget.left > 10 * FAILED_POSING else 2]:
            attempt = self._try(replace(failure.view, flipped=frozenset({flip})))
            is_far_fetched = flips.is_far_fetched(flip, self.question, attempt, failure, self.scope, self.habits)
            if attempt.fails and failure.misfits and not is_far_fetched:
                attempt = self._presumed(attempt) or attempt
            attempt = attempt.fails and self._rounded(attempt) or attempt
            if attempt.holds and not is_far_fetched:
                return replace(attempt, presumed=(*attempt.presumed, *attempt.view.flipped - {EVERY_INDEX}))
            if attempt.holds:
                self.proviso = self.proviso or Proviso(flip)
        self.is_incomplete |= self.budget.left <= 0
        return None

    def _try(self, view: View) -> Attempt:
        if view.depth == "none" or FORGOTTEN in view.flipped and view.part != "whole":
            self.budget.left = max(self.budget.left, AS_WRITTEN)
        attempt = self.attempt(view)
        if attempt not in self.attempts:
            self.attempts.append(attempt)
        return attempt

    def attempt(self, view: View, question: Question | None = None) -> Attempt:
        """Decide the question, or an edited form of it, under one view."""
        attempt = Attempt(question or self.question, view, result=TOO_COSTLY)
        if self.budget.left <= 0:
            return attempt
        try:
            attempt.question = question or (self.ask(view.flipped) if view.flipped else self.question)
            posing = Posing(attempt, self.scope)
            if known := self._posed.get(posing.identity):
                if view.part == "whole" and known.view.part != "whole":
                    known.view, known.presumed = view, attempt.presumed
                return known
            self._posed[posing.identity] = attempt
            if posing.find_strays():
                attempt.result = Result("fails")
                return attempt
            self.budget.left -= TYPING * sum(tree.size for tree in attempt.written)
            attempt.problem = posing.problem()
        except ReadError as error:
            self.budget.left -= FAILED_POSING
            self.is_incomplete |= view.assumed and bool(attempt.conditions)
            attempt.error, attempt.result = error.with_traceback(None), Result("unknown", reason=str(error))
            attempt.open |= error.open if isinstance(error, ShapeError) else frozenset()
            if isinstance(error, ShapeError) and error.certain and attempt.question.conclusion.name == "!=":
                attempt.error, attempt.result = None, Result("holds")
            return attempt
        if attempt.problem.assumed and not self._keep_what_can_be_met(attempt):
            return attempt
        attempt.result = self.decide(attempt.problem)
        self.is_incomplete |= view.assumed and attempt.result.status == "unknown"
        return attempt

    def _keep_what_can_be_met(self, attempt: Attempt) -> bool:
        """Leave out the conditions that no world meets, and say whether any are left."""
        assert attempt.problem
        problem = attempt.problem
        pairs = list(zip(attempt.conditions, problem.assumed, strict=False))
        for condition, typed in pairs:
            if condition not in self.scope.definitions.can_be_met:
                alone = Problem("holds", typed.with_args(*typed.args), problem.quantities, assumed=(typed,))
                self.scope.definitions.can_be_met[condition] = satisfiable(
                    alone, Budget(min(SATISFYING, self.budget.left // 4))
                )
        kept = [(condition, typed) for condition, typed in pairs if self.scope.definitions.can_be_met[condition]]
        self.is_incomplete |= len(kept) < len(pairs)
        attempt.conditions = [condition for condition, _ in kept]
        attempt.problem = replace(problem, assumed=(*(typed for _, typed in kept), *problem.assumed[len(pairs) :]))
        return bool(attempt.problem.assumed)

    def _decided(self, attempt: Attempt, problem: Problem) -> Attempt:
        """The same attempt with a changed problem."""
        return replace(attempt, problem=problem, result=self.decide(problem))

    def decide(self, problem: Problem) -> Result:
        """Decide a problem with a share of the budget, so that some is left for a later, cheaper view."""
        share = Budget(max(self.budget.left * 3 // 4, min(self.budget.left, 2000)))
        allowed, result = share.left, decide(problem, share)
        self.budget.left -= allowed - share.left
        return result


def _has_a_condition_as_written(conclusion: Node, scope: Scope) -> bool:
    """Whether a stated condition has only names of the step, one of which is defined."""
    own = (each.tree.free for each in scope.definitions.conditions if each.tree.free <= conclusion.free)
    return any(names[1:] and any(map(scope.definitions.has_value, names)) for names in map(list, own))


def _is_partial(attempt: Attempt) -> bool:
    return attempt.view.part != "whole" or attempt.view.depth not in ("all", "latest")


def _fullness(attempt: Attempt, usual: frozenset[str]) -> tuple[int, ...]:
    """A sort key for how much of the claim an attempt tested. Earlier results count only if they add something."""
    view = attempt.view
    adds = any(is_name(each.name) or each.reliability is not Reliability.STATED for each in attempt.definitions)
    results = 0 if view.depth != "latest" else 1 if adds or attempt.question.conclusion.has(*COSTLY) else -1
    return (
        not view.flipped - usual - {AS_NUMBERS},
        view.part == "whole",
        not attempt.atoms,
        bool(attempt.conditions),
        results,
    )
