"""Pick a submission's answer to each problem, and give it a verdict.

A wrong verdict costs a student marks, so it becomes `undecided` if another reading of the submission would change it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from derive.answers.comparing import Comparison, compare, undecided, worst
from derive.answers.fingerprints import Fingerprint, agree, fingerprint
from derive.answers.glosses import unfamiliar_glosses
from derive.answers.outline import Place
from derive.answers.phrases import is_hearsay, is_one_case, is_worked_on, may_work_on, other_parameter, side_topic
from derive.answers.results import Candidate, is_struck, words_in
from derive.answers.scopes import CheckedDocument, snapshot
from derive.answers.solutions import Exercise, ExpectedAnswer, Solutions
from derive.answers.values import AnswerValue, value_of
from derive.answers.verdicts import Answer
from derive.answers.work import Submission, Work
from derive.checking.worlds.values import precision
from derive.reading.scope import Scope

_NEIGHBOURS = 8  # the problems that an answer is tried against for being misplaced, whatever their fingerprints


class Mark(NamedTuple):
    found: Comparison
    result: Candidate | None = None  # that was taken for the answer


def answers_in(checked: CheckedDocument, solutions: Solutions) -> tuple[Answer, ...]:
    """One answer for each problem or part of the solutions, in their order."""
    with precision():
        submission = Submission(checked, solutions)
        marks = _Marker(submission).marks()
    return tuple(
        replace(_answer(problem, marks[problem.place]), wrong_step=submission.wrong_step(problem))
        for problem in solutions.problems
    )


def unread(solutions: Solutions) -> tuple[Answer, ...]:
    """The answers of a file that could not be read."""
    return tuple(_answer(problem, Mark(undecided("the file was not read"))) for problem in solutions.problems)


def _answer(problem: Exercise, mark: Mark) -> Answer:
    found, given = mark.found, mark.result.quote if mark.result else None
    expected = tuple(each.result.quote for each in problem.expected)
    return Answer(problem.label, found.verdict, found.message, given, expected, found.counterexample, found.mistake)


class _Marker:
    def __init__(self, submission: Submission) -> None:
        self.submission, self.problems = submission, submission.problems
        self.read, self.compare, self.matches = cache(self._read), cache(self._compare), cache(self._matches)
        self.fingerprint = cache(self._fingerprint)
        self.expected_fingerprint = cache(lambda expected: fingerprint(expected.value, expected.scope))

    def marks(self) -> dict[Place, Mark]:
        first = {problem.place: self._mark(problem, self.submission.works[problem.place]) for problem in self.problems}
        marks = dict(first)
        for problem in self.problems:
            found, result = first[problem.place]
            if found.verdict in ("differs", "missing") and (doubt := self._why_misplaced(problem, first)):
                marks[problem.place] = Mark(undecided(doubt), result)
        return marks

    # One result against one expected value.

    def _read(self, result: Candidate, expected: ExpectedAnswer) -> tuple[AnswerValue, Scope]:
        scope = self.submission.scope_of(result, expected.names).including(expected.scope.facts)
        reading = snapshot(scope)  # it also knows which letters the solutions make functions
        for definition in expected.scope.definitions:
            if definition.name.op == "call" and not scope.definitions.function(definition.name.name):
                reading.definitions.add(definition)
        return value_of(result, reading, expected.value), scope

    def _compare(self, result: Candidate, expected: ExpectedAnswer) -> Comparison:
        return compare(*self.read(result, expected), expected)

    def _matches(self, result: Candidate, expected: ExpectedAnswer) -> bool:
        return compare(*self.read(result, expected), expected, explain=False).verdict == "matches"

    def _fingerprint(self, result: Candidate) -> Fingerprint:
        scope = self.submission.scope_of(result, frozenset())
        return fingerprint(value_of(result, scope), scope)

    def _subject(self, result: Candidate, expected: ExpectedAnswer) -> str:
        return self.read(result, expected)[0].subject

    def _about(self, results: Sequence[Candidate], expected: ExpectedAnswer) -> list[Candidate]:
        """The results whose left side is about the same quantity as the expected answer's."""
        subject = expected.value.subject
        return [each for each in results if subject and self._subject(each, expected) == subject]

    def _matching(self, results: Sequence[Candidate], expected: ExpectedAnswer) -> Candidate | None:
        candidates = (each for each in reversed(results) if each.role != "mention" or each.quote.tokens[1:])
        return next((each for each in candidates if self.matches(each, expected)), None)

    def _has_value(self, result: Candidate, expected: ExpectedAnswer) -> bool:
        """Whether the result matches when its name is ignored, as eigenvalues in another order do."""
        value, scope = self.read(result, expected)
        return compare(replace(value, head=None), scope, expected, explain=False).verdict == "matches"

    # One problem, assuming that the submission numbers it rightly.

    def _mark(self, problem: Exercise, work: Work) -> Mark:
        judge = self._mark_single if len(problem.expected) == 1 else self._mark_one_of_several
        finals = [(expected, self._finals(problem, work, expected)) for expected in problem.expected]
        if not any(results for _, results in finals):
            return self._without_result(problem, work)
        marks = [judge(problem, work, results, expected) for expected, results in finals]
        found, result = next(mark for mark in marks if mark.found is worst([each.found for each in marks]))
        if result and is_worked_on(result):
            return Mark(undecided("the words beside this formula change it"), result)
        for mark, expected in zip(marks, problem.expected, strict=True):
            is_decisive = mark.found.verdict == found.verdict != "undecided"
            if is_decisive and mark.result and (doubt := self._why_qualified(problem, work, mark.result, expected)):
                return Mark(undecided(doubt), mark.result)
        if found.verdict == "differs" and problem.asks_for_proof:
            return Mark(undecided("the problem asks for a proof, and this one ends otherwise"), result)
        if found.verdict == "differs" and work.gives_up:
            return Mark(undecided("the work breaks off"), result)
        return Mark(found, result)

    def _why_qualified(self, problem: Exercise, work: Work, result: Candidate, expected: ExpectedAnswer) -> str:
        """Why the words or marks around the formula may change what it says; or ""."""
        definitions, struck = self.read(result, expected)[1].definitions, self.submission.checked.document.struck
        written = result.sides[-1].written
        used = [each.source for each in definitions if written and not written.free.isdisjoint(each.name.free)]
        if any(is_struck(span, struck) for span in (result.quote.span, *used)):
            return "some of this is crossed out"
        if expected.is_struck:
            return "some of the answer in the solutions is crossed out"
        if is_one_case(result, work.after(result)) or is_one_case(expected.result):
            return "the answer has several cases, which are told apart in words"
        valued = {each.name.name for each in definitions if each.source}
        known = problem.words | words_in(expected.result.sentence)
        for gloss in unfamiliar_glosses(result, self.submission.text_bearing_on(problem), known, valued):
            if gloss.is_decisive or self.compare(result, expected).verdict == "differs":
                return f'only words say what {gloss.name} is here: "{gloss.words}"'
        valued = {each.name.name for each in expected.scope.definitions if each.source}
        if any(unfamiliar_glosses(expected.result, (*problem.statement, expected.result.sentence), known, valued)):
            return "only words say what a name in the solutions is"
        return ""

    def _finals(self, problem: Exercise, work: Work, expected: ExpectedAnswer) -> list[Candidate]:
        """The results that may be the final answer. If any is boxed, only those are."""
        is_formula = any(term.readable and term.tree.free for term in expected.value.terms.values())
        found: list[Candidate] = []
        for result in work.results:
            is_stated = any(each.role == "claim" for each in self._about(found, expected))
            may_be_meant = result.role == "comment" or result.role == "condition" and not is_stated
            is_stray_number = is_formula and bool(found) and result.is_number and not (result.box or result.announced)
            if (result.role == "claim" or may_be_meant and self._about([result], expected)) and not is_stray_number:
                found.append(result)
        found = [each for each in found if not side_topic(each, problem.words)] or found
        boxed = [each for each in work.earlier + found if each.box]
        return boxed if boxed and not (found and found[-1].announced and not found[-1].box) else found

    def _mark_single(
        self, problem: Exercise, work: Work, finals: Sequence[Candidate], expected: ExpectedAnswer
    ) -> Mark:
        about, last = self._about(finals, expected), finals[-1]
        result = about[-1] if about and self._subject(last, expected) and not last.announced else last
        found = self.compare(result, expected)
        if "or" in [each.link for each in work.beside(result)]:
            return Mark(undecided("this is one of several alternatives"), result)
        if found.verdict == "matches":
            if is_hearsay(result) and any(self.compare(each, expected).verdict == "differs" for each in finals):
                return Mark(undecided("this is what the answer is said to be, but the work gives another"), result)
            rivals = [each for each in finals if each.box or each in work.beside(result)]
            subject = self._subject(result, expected)
            for rival in (each for each in rivals if self._subject(each, expected) == subject):
                if self.compare(rival, expected).verdict == "differs":
                    return Mark(undecided(f"this matches, but the answer on line {rival.quote.line} differs"), result)
        elif found.verdict == "differs" and (doubt := self._why_not_the_answer(problem, work, result, expected)):
            return Mark(undecided(doubt), result)
        return Mark(found, result)

    def _mark_one_of_several(
        self, problem: Exercise, work: Work, finals: Sequence[Candidate], expected: ExpectedAnswer
    ) -> Mark:
        subjects, about = [each.value.subject for each in problem.expected], self._about(finals, expected)
        if about and subjects.count(expected.value.subject) == 1:
            found = self.compare(about[-1], expected)
            is_doubted = found.verdict == "differs" and any(self._has_value(each, expected) for each in work.results)
            return Mark(undecided("this differs, but another formula here matches") if is_doubted else found, about[-1])
        others = set(subjects) - {expected.value.subject, ""}
        last = list(finals[-len(subjects) :])
        if last and work.beside(last[0])[0] not in last:
            return Mark(undecided("this gives more values than the solutions do"), last[-1])
        if not expected.value.subject or subjects.count(expected.value.subject) == 1:
            last = last[problem.expected.index(expected) :][:1]  # only their order tells which is which
        if result := self._matching([each for each in last if self._subject(each, expected) not in others], expected):
            return Mark(self.compare(result, expected), result)
        return Mark(undecided("the answer has several values, and not all were found"), finals[-1] if finals else None)

    def _why_not_the_answer(self, problem: Exercise, work: Work, result: Candidate, expected: ExpectedAnswer) -> str:
        """Why a result that differs may not be the final answer; or ""."""
        others = [*work.earlier, *work.results, *self.submission.loose(problem).results]
        if result in work.results and [each for each in others if each.box] == [result]:
            others = work.results[work.results.index(result) :]  # only what comes after the box can overrule it
        if other := self._matching(others, expected):
            return f"this differs, but the formula on line {other.quote.line} matches"
        if topic := side_topic(result, problem.words) or other_parameter(result, problem.words):
            return f'this follows "{topic}", which the problem does not ask about'
        subject = self._subject(result, expected)
        is_named = bool(subject) and subject in (expected.value.subject, problem.derivative)
        if not is_named and len(work.beside(result)) > 1:
            return "the answer may be in several pieces"
        if result.box or result.announced:
            return ""
        if not is_named and (subject in problem.others or subject.startswith("'")):
            return "the work seems to stop before its answer"
        later = [sentence for sentence in work.after(result) if len(words_in(sentence)) > 2]
        goes_on = not is_named and (later or subject and len(result.rest.split()) > 2)
        if goes_on or any(map(may_work_on, (result.rest, *(each.text for each in later[:1])))):
            return "the answer may be in the words after this"
        return ""

    def _without_result(self, problem: Exercise, work: Work) -> Mark:
        """The mark for a problem with no final result. A stray formula counts only if it matches no other problem."""
        claims = work.earlier or ([] if work.text else self.submission.loose(problem).claims)
        closing = [each for each in work.results[-1:] if each.role != "premise" and not each.rest.strip(" .")]
        closing = [each for each in closing if not is_worked_on(each)]
        for expected in problem.expected if len(problem.expected) == 1 else ():
            boxed = [each for each in claims if each.box]
            result = self._matching(self._about(claims, expected)[-1:] or boxed or closing, expected)
            others = self._by_distance(problem)
            if result and not any(self._answering([result], other, rank) for rank, other in enumerate(others)):
                doubt = self._why_qualified(problem, work, result, expected)
                return Mark(undecided(doubt) if doubt else self.compare(result, expected), result)
        if reason := self.submission.why_not_missing(problem):
            return Mark(undecided(reason if problem.expected else "the solutions give no formula for this"))
        return Mark(Comparison("missing", "no answer is given" if work.stretches else "the problem is absent"))

    # The problems together.

    def _by_distance(self, problem: Exercise) -> list[Exercise]:
        """The other problems, nearest first."""
        here = self.problems.index(problem)
        return [self.problems[at] for at in sorted(range(len(self.problems)), key=lambda at: abs(at - here))[1:]]

    def _answering(self, results: Sequence[Candidate], problem: Exercise, rank: int) -> Candidate | None:
        """One of the results that matches the problem, although they stand under another, its `rank`-th nearest.

        Beyond the neighbours, only those with the solution's fingerprint get a trial, so that trials grow linearly.
        """
        for expected in problem.expected:
            wanted = self.expected_fingerprint(expected)
            likely = [each for each in results if rank < _NEIGHBOURS or agree(self.fingerprint(each), wanted)]
            if found := self._matching(likely, expected):
                return found
        return None

    def _why_misplaced(self, problem: Exercise, marks: dict[Place, Mark]) -> str:
        """Why the answer may stand under another problem's number; or ""."""
        own, others = marks[problem.place].result, self._by_distance(problem)
        for rank, other in enumerate([] if own else others):
            unused = [
                each for each in self.submission.works[other.place].claims if each is not marks[other.place].result
            ]
            if stray := self._answering(unused, problem, rank):
                return f"the formula on line {stray.quote.line}, under {other.label}, matches this problem"
        for rank, other in enumerate(each for each in others if marks[each.place].found.verdict != "matches"):
            if (theirs := marks[other.place].result) and self._answering([theirs], problem, rank):
                return f"the answer under {other.label} matches this problem"
            if own and self._answering([own], other, rank):
                return f"this matches the answer to {other.label}"
        for depth in range(1, len(problem.place) + 1):
            # Automatic numbers shift if a problem is left out, so trust them only up to the last answer that fits.
            if not (siblings := self.submission.counted(problem.place[:depth])):
                continue
            fitting = [each.place[:depth] for each in self.problems if self._fits(each, marks[each.place])]
            sure = max((at + 1 for at, place in enumerate(siblings) if place in fitting), default=0)
            unsure = siblings[sure:]
            if problem.place[:depth] in unsure and any(each.place == unsure[0] for each in self.submission.stretches):
                return "the numbers come from a counter, and there are not as many as in the solutions"
        return ""

    def _fits(self, problem: Exercise, mark: Mark) -> bool:
        is_about = any(self._about([mark.result], each) for each in problem.expected if mark.result)
        return mark.found.verdict == "matches" or mark.found.verdict == "differs" and is_about
