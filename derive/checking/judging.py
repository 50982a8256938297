"""The one place where a verdict is made.

A sign is `tested` if some claim that it may be making holds. Otherwise its likeliest claim is weighed against the
likeliest reading that asserts nothing, and against the guesses that the failure rests on: the weightier these are, the
more telling a mend it takes to call the step `wrong`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import inf

from derive.checking import findings, suppositions
from derive.checking.doubts import doubts_about
from derive.checking.doubts.case import Case, Doubt
from derive.checking.doubts.notation import unevaluated
from derive.checking.liberties import liberties
from derive.checking.roles.context import EQUALS, Link
from derive.checking.roles.costs import FAR_DEARER
from derive.checking.roles.reading import Claim, Define, Lesson, Reading, Search, Stipulation, Unchecked
from derive.checking.trials.edits import Evidence, Mend, text_of
from derive.checking.trials.mends import MAX_WORK, find_mend
from derive.checking.trials.posing import Attempt, View
from derive.checking.trials.questions import Ask, Question, ask_relation
from derive.checking.trials.trial import Effort, Trial
from derive.checking.verdicts import Prover, Step, Verdict
from derive.checking.worlds.world import Budget
from derive.reading import facts
from derive.reading.blocks import ReadError
from derive.reading.names import readable
from derive.reading.tree import MOMENTS, ZERO, Node

# Evaluations that one sign may take, by how much likelier a claim is than any other reading.
WORK = {Evidence.NONE: 150_000, Evidence.PLAUSIBLE: 50_000, Evidence.TYPICAL: 9_000, Evidence.OUT_OF_REACH: 3_000}
ALONE = 100_000  # for a step as plain algebra
BRIEF = 2  # times less work, in a text that is not being followed
THOROUGH = 8  # times as much work, for someone who waits for proofs
MAX_BLAMED = 3
LONG = 6  # nodes
_UP_TO_A_CONSTANT = ("constant", "proportional")


@dataclass(frozen=True)
class Judged:
    step: Step
    lessons: tuple[Lesson, ...] = ()  # of the reading that was taken
    confirmation: Attempt | None = None
    mend: Mend | None = None
    sides: tuple[Node | None, Node | None] = (None, None)  # as they were read


@dataclass
class Tried:
    claim: Claim
    trial: Trial


def verdict(link: Link, readings: Sequence[Reading], prover: Prover | None = None) -> Judged:
    """The verdict on one sign, from its readings, the cheapest first.

    Where recent steps are undecided the first try has a small budget, and an alarm is judged again with the full one.
    """
    is_brief = link.scope.is_unfollowed and not prover
    judged = _Judge(link, readings, prover, is_brief).verdict()
    return _Judge(link, readings, prover, False).verdict() if is_brief and judged.step.verdict == "wrong" else judged


class _Judge:
    """Tests the claims on construction. `rival` is the likeliest reading that claims nothing."""

    def __init__(self, link: Link, readings: Sequence[Reading], prover: Prover | None, is_brief: bool) -> None:
        self.link, self.prover, self.is_brief = link, prover, is_brief
        claims = _claims(readings)
        self.likeliest = first = next(claims, None)
        self.rival = rival = next((each for each in readings if isinstance(each, Stipulation | Unchecked)), None)
        self.required = _evidence_against(rival, first) if first else Evidence.OUT_OF_REACH
        self.tried, self.unreadable = list[Tried](), ""
        if first:
            has_others = any(isinstance(each, Claim) and each is not first for each in readings)
            work = _work_for(link, first, has_others, rival) * (THOROUGH if prover else 1) // (BRIEF if is_brief else 1)
            is_given = is_brief and isinstance(rival, Stipulation) and self.required == Evidence.OUT_OF_REACH
            self.tried, self.unreadable = _test(link, chain([first], () if is_given else claims), work, is_brief)

    def verdict(self) -> Judged:
        tried, last = self.tried, self.tried[-1] if self.tried else None
        if last and last.trial.confirmation and not last.claim.unstated:
            if not (mend := self._near_miss(last)):
                return self._if_still_in_force(last, last.trial.confirmation)
            if not self._is_looser(last):
                step = findings.either_way(self._step("undecided", last.claim), last.trial.confirmation, mend)
                return Judged(step, last.claim.lessons)
        held = tried.pop().claim if last and last.trial.confirmation else None
        guess = held if held and held.unstated else None
        failing = [each for each in tried if each.claim.cost == tried[0].claim.cost and each.trial.failure]
        count = 1 if self.is_brief and self.link.first else MAX_BLAMED
        doubted = [(each, _doubts(self.link, each, tried)) for each in failing[:count]]
        for each, doubts in _with_mend_first(self.link, doubted, self.required):
            if judged := self._refuted(each, doubts):
                return judged
        return self._unsettled(guess, doubted[0] if doubted else None)

    def _step(self, verdict: Verdict, claim: Claim | None) -> Step:
        before, after = (claim.before, claim.after) if claim else (self.link.left.span, self.link.right.span)
        return Step(self.link.token.span, verdict, before=before, after=after)

    def _near_miss(self, holding: Tried) -> Mend | None:
        """A typical mend of the plain identity, for a step that only holds by an earlier equation or another reading.

        Among many of those one may fit by chance, or have been meant of something else.
        """
        plain, attempt = self.tried[0], holding.trial.confirmation
        failure = plain.trial.failure
        assert attempt
        is_indirect = bool(
            holding.claim.scope or attempt.question.cited or attempt.question.premises or attempt.conditions
        )
        is_indirect |= not attempt.view.flipped <= self.link.context.habits or self._is_looser(holding)
        if not is_indirect or not failure or not failure.problem or failure.question.premises:
            return None
        after = holding.claim.after
        return find_mend(plain.trial, [after] if after else [], Evidence.TYPICAL, WORK[Evidence.OUT_OF_REACH])

    def _is_looser(self, holding: Tried) -> bool:
        """Whether a claim only forgives a constant in the likeliest one. One that was put in is not forgiven."""
        plain, loose = self.tried[0].trial.question, holding.trial.question
        return plain.test == "holds" and loose.test in _UP_TO_A_CONSTANT and plain.conclusion == loose.conclusion

    def _if_still_in_force(self, holding: Tried, attempt: Attempt) -> Judged:
        """The verdict on a claim that holds. If it uses an equation that has lapsed, it must hold without that too."""
        if not (lapsed := suppositions.lapsed(self.link, attempt)):
            return self._confirmed(holding, attempt)
        scope, claim = self.link.scope.copy(), holding.claim
        scope.definitions.withdraw(set(lapsed))
        again = Trial(claim.ask, scope, Budget(WORK[Evidence.PLAUSIBLE]), self.link.context.habits)
        if again.confirmation and not suppositions.lapsed(self.link, again.confirmation):
            return self._confirmed(Tried(claim, again), again.confirmation)
        return Judged(findings.lapsed(self._step("undecided", claim), lapsed[0]), claim.lessons)

    def _confirmed(self, tried: Tried, attempt: Attempt) -> Judged:
        """The verdict on a claim that holds. For an "if and only if", the converse is tested too."""
        claim = tried.claim
        back = _trial(self.link, claim.converse, Budget(WORK[self.required])) if claim.converse else None
        if back and not back.confirmation:
            is_sure = back.failure is not None and not doubts_about(back, back.failure)
            step = self._step("wrong" if is_sure else "undecided", claim)
            return Judged(findings.one_direction(step, back), claim.lessons)
        is_proved = self.prover and _is_proved(tried.trial, attempt, self.prover)
        step = self._step("proved" if is_proved else "tested", claim)
        return Judged(findings.confirmed(step, claim, attempt, self.link.scope), claim.lessons, attempt)

    def _refuted(self, tried: Tried, doubts: list[Doubt]) -> Judged | None:
        """The verdict `wrong`, or None if no mend outweighs the doubts. Adds to them a liberty that explains it."""
        link, claim, failure = self.link, tried.claim, tried.trial.failure
        assert failure
        # Shapes that do not fit are as wrong in an assumption as in a claim.
        is_defining = any(isinstance(lesson, Define) for lesson in self.rival.lessons) if self.rival else False
        is_misfit = failure.misfits and self.required == Evidence.PLAUSIBLE and not is_defining
        required = Evidence.NONE if is_misfit else self.required
        least = max([required, *(doubt.weight for doubt in doubts)])
        mend = _mend(link, tried, least, self.is_brief) if least < Evidence.OUT_OF_REACH else None
        if not mend and least > Evidence.NONE:
            return None
        if _returns_from_a_slip(link):
            return Judged(findings.after_slip(self._step("undecided", claim), link), claim.lessons)
        weight = mend.weight if mend else Evidence.NONE
        if liberty := next((found for found in liberties(link, failure) if found.weight > weight), None):
            doubts.insert(0, liberty)
            return None
        step = findings.refuted(self._step("wrong", claim), claim, tried.trial, mend, link.scope)
        return Judged(step, claim.lessons, mend=mend)

    def _unsettled(self, guess: Claim | None, doubted: tuple[Tried, list[Doubt]] | None) -> Judged:
        """The verdict `given`, or else `undecided` with its best reason. A `guess` holds by an unstated equation."""
        link, rival, cost = self.link, self.rival, self.likeliest.cost if self.likeliest else inf
        if isinstance(rival, Stipulation) and rival.cost < cost:
            return Judged(Step(link.token.span, "given", rival.what), rival.lessons)
        if guess:
            return Judged(findings.unstated(self._step("undecided", guess), guess), guess.lessons)
        likeliest = self.tried[0] if self.tried else None
        lessons = likeliest and likeliest.claim.lessons or (rival.lessons if rival else ())
        step = self._step("undecided", likeliest.claim if likeliest else None)
        if isinstance(rival, Unchecked) and rival.cost <= cost:
            return Judged(replace(step, code=rival.code, message=rival.message, hint=rival.remedy), lessons)
        if doubted:
            return Judged(findings.doubted(step, doubted[0].trial, doubted[1], link), lessons)
        return Judged(
            findings.unevaluated(step, likeliest.trial if likeliest else None, self.unreadable, link), lessons
        )


def _evidence_against(rival: Reading | None, claim: Claim) -> Evidence:
    """The least weight of a mend that shows that a failing relation was meant as a claim, and not as its rival."""
    lead = 2 if rival is None else rival.cost - claim.cost
    if lead >= 1:
        return Evidence.NONE if lead >= 2 else Evidence.PLAUSIBLE
    return Evidence.TYPICAL if -lead < FAR_DEARER else Evidence.OUT_OF_REACH


def _work_for(link: Link, claim: Claim, has_others: bool, rival: Reading | None) -> int:
    """The budget for one sign: largest for a likely claim, in a text whose recent steps were decided."""
    level = _evidence_against(rival, claim)
    if not link.scope.is_unfollowed and has_others:
        level = min(level, Evidence.PLAUSIBLE)  # a line in some solving takes a search
    if all(link.scope.followed) and (rival is None or rival.cost >= claim.cost):
        level = Evidence.NONE
    return WORK[max(level, _doubt_of_place(link))]


def _doubt_of_place(link: Link) -> Evidence:
    """Highest for a relation that opens a chain, in a text whose recent steps are undecided."""
    return Evidence(link.scope.is_unfollowed * (1 + link.first))


def _trial(link: Link, ask: Ask, budget: Budget, effort: Effort = Effort.FULL) -> Trial:
    return Trial(ask, link.scope, budget, link.context.habits, effort)


def _claims(readings: Iterable[Reading]) -> Iterator[Claim]:
    for reading in readings:
        if isinstance(reading, Search):
            yield from reading.claims()
        elif isinstance(reading, Claim):
            yield reading


def _test(link: Link, claims: Iterable[Claim], work: int, is_brief: bool) -> tuple[list[Tried], str]:
    """The trials up to the first that holds, and why a claim could not be put, if one could not."""
    tried, unreadable, budget = list[Tried](), "", Budget(work)
    for claim in claims:
        is_emptied = any(each.trial.caveat and each.trial.caveat.idle for each in tried)
        effort = Effort.GLANCE if tried else Effort.USUAL if link.first else Effort.FULL
        try:
            if is_emptied and _takes_a_fact(claim.ask(frozenset())):
                continue  # it would only put in what hid a term
            if claim.scope and not claim.presumed and tried and _fails_as_written(tried[0].trial):
                continue
            if claim.scope:
                trial = Trial(claim.ask, claim.scope, Budget(ALONE), link.context.habits, Effort.GLANCE)
            else:
                trial = _trial(link, claim.ask, budget, effort if is_brief else Effort.FULL)
        except ReadError as error:
            unreadable = unreadable or str(error)
            continue
        if claim.scope and not (trial.confirmation or trial.failure and trial.failure.problem):
            continue  # shapes that were guessed say nothing
        tried.append(Tried(claim, trial))
        if trial.confirmation:
            break
        fresh = work // (1 if is_brief else 2) if claim.cost == tried[0].claim.cost else 0
        budget = Budget(max(budget.left, fresh))
    return tried, unreadable


def _fails_as_written(trial: Trial) -> bool:
    """Whether a claim was refuted in a world, with no formula or law from the text."""
    failure = trial.failure
    is_plain = failure and failure.problem and failure.view == View() and not failure.relied_on
    return bool(is_plain) and not trial.question.conclusion.has(*MOMENTS)


def _takes_a_fact(question: Question) -> bool:
    return bool(question.premises) or any(rule.body == ZERO for rule in question.cited)


def _doubts(link: Link, blamed: Tried, tried: Sequence[Tried]) -> list[Doubt]:
    trial, is_step = blamed.trial, not link.first or link.statement.display
    is_chance = trial.question.conclusion.has(*MOMENTS)  # an earlier moment says what law is meant
    weighed = [(failure, doubts_about(trial, failure, is_step)) for failure in trial.failures[: 1 if is_chance else 2]]
    failure, own = min(weighed, key=lambda pair: max((doubt.weight for doubt in pair[1]), default=Evidence.NONE))
    trial.blamed, doubts = failure, [*blamed.claim.doubts, *own]
    case = Case(trial, failure)
    is_worked = case.is_balanced and trial.question.conclusion.args[0].op == "diff" and not failure.definitions
    rests_on_context = link.first and not (case.is_self_contained or is_worked)
    if rests_on_context and link.scope.is_unfollowed and not (failure.question.premises and link.statement.adjacent):
        message = "this may rest on the earlier steps that are undecided"
        doubts.append(Doubt("unread-statement", message, "settle those first", Evidence.PLAUSIBLE))
    if (
        rests_on_context
        and failure.definitions
        and (link.scope.is_unfollowed or link.sign != "=" and not link.statement.display)
    ):
        weight = Evidence.TYPICAL if link.statement.display else Evidence.OUT_OF_REACH
        used = failure.definitions[0]
        shown = text_of(used.name, readable(used.name.name) or "its left side")
        message = f"this does not agree with the earlier formula for {shown}"
        doubts.append(Doubt("distant-fact", message, f"define {shown} again if it has changed", weight, used.source))
    for other in tried:
        is_open = other.trial.failure is None and not other.trial.question.cited
        if other.claim.cost <= blamed.claim.cost + 1 and is_open:
            doubts.append(unevaluated(other.trial))
    previous = link.chain.previous
    if previous and previous.code == "shape-mismatch" and failure.misfits:
        doubts.append(Doubt("after-slip", "the shapes in the line before do not fit", "", Evidence.OUT_OF_REACH))
    return sorted(doubts, key=lambda doubt: -doubt.weight)


def _with_mend_first(
    link: Link, weighed: Sequence[tuple[Tried, list[Doubt]]], required: Evidence
) -> list[tuple[Tried, list[Doubt]]]:
    """Of claims that are equally likely, the one that comes nearest to holding is the one that was meant."""
    if sum(not tried.trial.question.cited for tried, _ in weighed) < 2 or required == Evidence.OUT_OF_REACH:
        return list(weighed)
    return sorted(weighed, key=lambda pair: _mend(link, pair[0], Evidence.TYPICAL) is None)


def _mend(link: Link, tried: Tried, least: Evidence, is_brief: bool = False) -> Mend | None:
    """A mend of at least this weight. The line before is searched too, unless it is confirmed or a short left side."""
    previous, is_long = link.chain.previous, link.first and link.statement.display and link.left.tree.size > LONG
    is_open = least == Evidence.NONE or previous is not None and previous.verdict not in ("tested", "proved")
    is_open |= is_long and tried.claim.before is link.left.span
    regions = (tried.claim.after, tried.claim.before if is_open else None)
    work = min(MAX_WORK, 2 * WORK[max(least, _doubt_of_place(link))]) // (BRIEF if is_brief else 1)
    return find_mend(tried.trial, [span for span in regions if span], least, work)


def _returns_from_a_slip(link: Link) -> bool:
    """Whether the line before is the one at fault, and this one agrees with the line before that."""
    previous, earlier = link.chain.previous, link.chain.before_last
    if not previous or previous.verdict != "wrong" or not earlier or link.sign not in EQUALS:
        return False
    return _trial(link, ask_relation(earlier, "=", link.right), Budget(WORK[Evidence.TYPICAL])).confirmation is not None


def _is_proved(trial: Trial, attempt: Attempt, prover: Prover) -> bool:
    def proves(attempt: Attempt) -> bool:
        problem = attempt.problem
        if (
            not problem
            or problem.test != "holds"
            or problem.conclusion.op != "rel"
            or problem.conclusion.has("rounded")
        ):
            return False
        return prover(facts.ProofGoal(problem.conclusion, (*problem.solved, *problem.assumed), problem.quantities))

    if proves(attempt):
        return True
    whole = trial.attempt(View()) if attempt.view.part != "whole" else attempt
    return whole is not attempt and whole.holds and proves(whole)
