"""Turn what the readings found into a verdict: when a failing step may be called wrong, and what to say."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from derive.checking.judging.diagnosis import Diagnosis
from derive.checking.judging.edits import Mend
from derive.checking.judging.excuses import Excuse, excuse_for
from derive.checking.judging.problems import INDEPENDENT, Attempt
from derive.checking.judging.questions import Ask
from derive.checking.judging.readings import Readings, distinct
from derive.checking.searching.counterexamples import counterexample
from derive.checking.verdicts import Prover, Step
from derive.checking.worlds.world import Budget
from derive.reading.blocks import Span
from derive.reading.facts import Claim
from derive.reading.scope import Scope
from derive.reading.shapes.dimensions import ShapeError
from derive.reading.tree import INEQUALITIES

NO_IDENTITY = "this is no identity, and nothing before it implies it"
MAX_DIAGNOSES = 3  # readings in which a mend is looked for
_FAILED = {
    "proportional": "this is not proportional to {before}",
    "constant": "this differs from {before} by more than a constant",
    "order": "this differs from {before} by more than the O term",
    "law": "this is not the law of the left side",
}


@dataclass(frozen=True)
class Place:
    sign: Span
    before: Span | None
    after: Span | None

    @property
    def on_one_line(self) -> bool:
        before, sign = self.before, self.sign
        return (
            before is None
            or before.source is sign.source
            and before.end <= sign.start
            and "\n" not in sign.source.text[before.end : sign.start]
        )


class Judgement:
    def __init__(self, ask: Ask, scope: Scope, place: Place, budget: Budget, doubted: Collection[str]) -> None:
        self.scope, self.place, self.doubted = scope, place, doubted
        self.readings = Readings(ask, scope, budget)
        self.finding = self.readings.find()
        self.holds = self.finding.holds
        self.fails = not self.holds and bool(self.finding.failing)
        self._mended: Attempt | None = None  # the reading in which a mend was last found
        self._mends: dict[int, Mend | None] = {}

    @cached_property
    def _case(self) -> tuple[Attempt, Excuse | None]:
        """The failing attempt with the least to excuse it."""
        cases = [
            (attempt, excuse_for(attempt, self.scope, self.doubted, self.finding.unsettled))
            for attempt in self.finding.failing
        ]
        return min(cases, key=lambda case: case[1].needs if case[1] else 0) if cases else (self.finding.attempt, None)

    @property
    def attempt(self) -> Attempt:
        return self.finding.attempt if self.holds else self._case[0]

    def mend(self, least: int) -> Mend | None:
        if least not in self._mends:
            candidates = [
                self.attempt,
                *self.finding.failing,
                *(sorted(self.finding.others, key=lambda other: other.depth != "none") if least else ()),
            ]
            attempts = distinct(candidates)[:MAX_DIAGNOSES]
            self._mends[least] = None
            for attempt in attempts if self.fails and least <= 2 else ():
                if mend := Diagnosis(self.readings, attempt, [self.place.after, self.place.before]).mend(
                    least if attempt in self.finding.failing else 2
                ):
                    self._mends[least], self._mended = mend, attempt
                    break
        return self._mends[least]

    def is_wrong(self, needs: int = 0) -> bool:
        """Whether the failure stands. `needs` asks for a mend of that weight even where nothing excuses it."""
        if (
            not self.fails
            or self.finding.rescue
            and not (self.finding.rescue == INDEPENDENT and "independence" not in self.scope.usage.talk)
        ):
            return False
        needs = max(needs, excuse.needs if (excuse := self._case[1]) else 0)
        return not needs or self.mend(needs) is not None

    def step(self, needs: int = 0, prover: Prover | None = None) -> Step:
        place = self.place
        base = Step(place.sign, "undecided", before=place.before, after=place.after)
        if self.holds:
            problem = self.attempt.problem
            provable = (
                prover
                and problem
                and problem.test == "holds"
                and problem.conclusion.op == "rel"
                and not problem.conclusion.has("rounded")
            )
            proved = (
                provable
                and prover
                and problem
                and prover(Claim(problem.conclusion, (*problem.solved, *problem.assumed), problem.quantities))
            )
            return replace(base, verdict="proved" if proved else "tested", assumes=self.finding.assumes)
        return self._wrong(base) if self.is_wrong(needs) else self._undecided(base)

    def _undecided(self, base: Step) -> Step:
        if self.finding.rescue:
            return replace(
                base,
                message=f"this holds only if {self.finding.rescue}",
                hint="say so in the text, if that is what is meant",
            )
        if not self.fails:
            return replace(base, message=self.finding.attempt.result.reason or "this could not be evaluated")
        if excuse := self._case[1]:
            return replace(base, message=excuse.reason, hint=excuse.remedy)
        return replace(
            base, message=NO_IDENTITY, hint="if it is an assumption or an equation to solve, say so before it"
        )

    def _wrong(self, base: Step) -> Step:
        mend = self._mends.get(2) or self._mends.get(1) if self._mended not in (None, self.attempt) else self.mend(0)
        attempt = self._mended or self.attempt
        if mend and mend.span and not self._within(mend.span) and not self.place.on_one_line:
            hint = f"the two lines agree if the one before is changed at {mend.span.text}: {mend.hint}"
            mend = Mend(mend.slip, hint)  # the line before may well be right, so it is not marked
        step = replace(base, verdict="wrong", assumes=attempt.notes, fault=mend and mend.span or self._new_term())
        step = replace(step, slip=mend.slip, hint=mend.hint) if mend else step
        problem, world = attempt.problem, attempt.result.world
        if problem is None:
            error = attempt.error
            return replace(
                step,
                message=str(error),
                slip=step.slip or "shapes",
                fault=mend and mend.span or self._within(error.span if isinstance(error, ShapeError) else None),
            )
        if attempt.result.partly and problem.solved and problem.conclusion.name not in INEQUALITIES:
            step = replace(
                step, slip="a lost solution", hint="the equation before has a solution that this leaves out", fault=None
            )
        return replace(
            step, message=self._message(attempt), counterexample=counterexample(problem, world) if world else None
        )

    def _message(self, attempt: Attempt) -> str:
        problem = attempt.problem
        assert problem
        earlier = "the left side" if self.place.on_one_line else "the line before"
        if problem.solved:
            return "this does not follow from the equation before"
        if problem.test in _FAILED:
            return _FAILED[problem.test].format(before=earlier)
        return {"=": f"this does not equal {earlier}", "!=": "the two sides are always equal"}.get(
            problem.conclusion.name, "this inequality does not always hold"
        )

    def _within(self, span: Span | None) -> Span | None:
        after = self.place.after
        return (
            span
            if span and after and span.source is after.source and after.start <= span.start and span.end <= after.end
            else None
        )

    def _new_term(self) -> Span | None:
        """The one term of the newer line that the older lacks, where there is just one."""
        conclusion = self.attempt.question.conclusion
        if conclusion.op != "rel" or conclusion.args[1].op != "add":
            return None
        old = set(conclusion.args[0].walk())
        new = [
            term
            for term in conclusion.args[1].args
            if term not in old and not (term.op == "neg" and term.args[0] in old)
        ]
        return self._within(new[0].span) if len(new) == 1 else None
