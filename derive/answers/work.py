"""A submission's work on each problem, and the reasons why an answer may have been overlooked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from derive.answers.outline import Place, Stretch, outline
from derive.answers.results import Candidate, holds, listed_with, results_in, sentences_in, sets_a_task, words_in
from derive.answers.scopes import CheckedDocument, snapshot
from derive.answers.solutions import Exercise, Solutions, split, within
from derive.checking.roles.forms import base_of
from derive.checking.verdicts import Step
from derive.reading.blocks import Break, Maths, Source, Span
from derive.reading.definitions import key
from derive.reading.documents.builder import PROBLEM_WORDS
from derive.reading.names import bold_and_light
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence

MOST_RESULTS = 30  # of one part, that are compared with the solutions
_RESTATED = 0.7  # the share of a sentence's words that the question has too
_EXCUSE = re.compile(
    r"(?i)\b(?:skip\w*|to ?do|tbd|n/a|omitted|blank|unanswered|no (?:answer|idea|time|attempt)|out of time"
    r"|gave up|stuck|no clue|not sure how|not (?:attempted|done|finished|solved)"
    r"|(?:I|we) (?:(?:did|could|can|do|was)(?: ?not|n?['’]t)) (?:\w+ ){0,2}?"
    r"(?:get|do|finish|solve|work|figure|attempt|know|manage|have time|understand)|your (?:answer|solution) here)\b"
)
_ELSEWHERE = re.compile(r"(?i)\b(?:attach\w+|photo\w*|scan\w*|see|above|below|appendix|handwritten|on paper)\b")
_ONLY_THE_WORKING = re.compile(r"(?i)\b(?:the|some) (?:\w+ )?(?:algebra|details|steps|proof|working)\b")
_CODE = re.compile(r"\\begin\{(?:[vV]erbatim|lstlisting|minted|tikzpicture)|^ *(?:```|~~~)", re.MULTILINE)
_A_CASE = re.compile(r"(?i)\b(?:for|if|when|at) +§")
_NO_CONTENT = frozenset("solution solutions answer proof points point marks pts part sorry".split())


@dataclass(frozen=True)
class Work:
    """A submission's stretches for one problem, without any repetition of the question."""

    stretches: list[Stretch]
    text: list[Sentence]
    results: list[Candidate]
    earlier: list[Candidate]  # claims before its solution opens
    has_solution_block: bool
    may_be_in_words: bool  # a sentence that was dropped as the question may really be the answer

    @property
    def claims(self) -> list[Candidate]:
        return [each for each in self.results if each.role == "claim"]

    @property
    def is_blank(self) -> bool:
        return not any(words_in(sentence) - _NO_CONTENT or sentence.formulas for sentence in self.text)

    @property
    def gives_up(self) -> bool:
        """Whether it ends by saying that it was skipped or not finished."""
        texts = (each.text for each in self.text[-2:] if _EXCUSE.search(each.text))
        return any(not (_ELSEWHERE.search(text) or _ONLY_THE_WORKING.search(text)) for text in texts)

    def beside(self, result: Candidate) -> list[Candidate]:
        return listed_with(result, [each for each in self.results if each.role != "premise"])

    def after(self, result: Candidate) -> list[Sentence]:
        return self.text[self.text.index(result.sentence) + 1 :] if result.sentence in self.text else []


class Submission:
    def __init__(self, checked: CheckedDocument, solutions: Solutions) -> None:
        self.checked, self.problems = checked, solutions.problems
        self.numbers = {problem.place[:1] for problem in self.problems}
        sole = min(self.numbers) if len(self.numbers) == 1 else None
        self.stretches = outline(checked.document.blocks, solutions.titles, sole)
        self.works = {problem.place: self._work(problem, self._own(problem)) for problem in self.problems}

    def loose(self, problem: Exercise) -> Work:
        """The work under a problem's number that is in none of its parts."""
        return self._work(problem, within(problem.place[:1], self._untaken))

    def scope_of(self, result: Candidate, names: frozenset[str]) -> Scope:
        """The scope of a result's sentence, with the names that the next one defines, as in "Here S = ...".

        Definitions that another problem gave to any of `names`, which the solutions use, are removed.
        """
        scope = self.checked.scope_after(result.sentence)
        scope = snapshot(scope)
        following = [each for work in self.works.values() for each in work.after(result) if each.formulas]
        is_a_case = following and _A_CASE.search(following[0].text)
        for definition in self.checked.scope_after(following[0]).definitions if following and not is_a_case else ():
            if definition.body.free and not scope.definitions.find(definition.name):
                scope.definitions.add(definition)
        own = self._numbers_at.get(result.sentence.formulas[-1].maths.span)
        elsewhere = [span for span, number in self._numbers_at.items() if number not in (own, ())]
        for definition in list(scope.definitions):
            name, source = base_of(definition.name).name, definition.source
            if not names.isdisjoint(bold_and_light(name)) and source and any(holds(span, source) for span in elsewhere):
                scope.definitions.table.pop(key(definition.name), None)
        return scope

    def text_bearing_on(self, problem: Exercise) -> list[Sentence]:
        """The sentences of all the problem's parts, and those before the first problem."""
        near = (each for each in self.stretches if each.place is not None and each.place[:1] in ((), problem.place[:1]))
        return [sentence for each in near for sentence in self._sentences[each]]

    def wrong_step(self, problem: Exercise) -> Step | None:
        blocks = (block for each in self.works[problem.place].stretches for block in each.blocks)
        spans = [block.span for block in blocks if isinstance(block, Maths)]
        wrong = (step for step in self.checked.steps if step.verdict == "wrong")
        return next((step for step in wrong if any(holds(span, step.sign) for span in spans)), None)

    def why_not_missing(self, problem: Exercise) -> str:
        """Why an answer may exist although no result was found; "" if it is surely missing."""
        work, loose, document = self.works[problem.place], self.loose(problem), self.checked.document
        if work.gives_up:
            return ""
        if (
            not work.is_blank
            or work.may_be_in_words
            or any(each.box or not work.has_solution_block for each in work.earlier)
        ):
            return "no formula here was recognised as the answer"
        if loose.claims or not (loose.is_blank and not loose.may_be_in_words or loose.gives_up or work.stretches):
            return "the parts of this problem are not marked as in the solutions"
        if self._has_work_outside(problem):
            return "nothing was found for this problem, but there is work under no known number"
        if not work.stretches and self._may_run_on(problem):
            return "this was not found, but it may stand unmarked in what comes before"
        if document.notes or document.skipped or getattr(document, "pictures", None):
            return "nothing was found for this problem, but some of the file was not read"
        if work.stretches and _may_have_code(work, document.sources):
            return "nothing was found for this problem, but it may be answered in code or a drawing"
        return ""

    def counted(self, place: Place) -> list[Place]:
        """A place and its siblings in the solutions, if the submission numbers them automatically and has another
        count.
        """
        depth = len(place)
        theirs = list(
            dict.fromkeys(each.place[:depth] for each in self.problems if each.place[: depth - 1] == place[:-1])
        )
        ours = {each.place: each.counted for each in self.stretches if each.place and each.place[:-1] == place[:-1]}
        has_gap = list(ours)[: len(theirs)] != theirs[: len(ours)]  # which a counter would not leave by itself
        return theirs if ours and len(ours) != len(theirs) and all(ours.values()) and not has_gap else []

    @cached_property
    def _numbers_at(self) -> dict[Span, Place]:
        """The problem that each formula stands in."""
        blocks = ((block, each.place or ()) for each in self.stretches for block in each.blocks)
        return {block.span: place[:1] for block, place in blocks if not isinstance(block, Break) and block.span}

    @cached_property
    def _sentences(self) -> dict[Stretch, list[Sentence]]:
        return {each: sentences_in(each.blocks) for each in self.stretches}

    @cached_property
    def _untaken(self) -> list[Stretch]:
        taken = {each for work in self.works.values() for each in work.stretches}
        return [each for each in self.stretches if each not in taken]

    def _has_work_outside(self, problem: Exercise) -> bool:
        own = self.works[problem.place].stretches
        near = self.stretches[self.stretches.index(own[-1]) + 1 :][:1] if own else self.stretches
        outside = [each for each in near if each in self._untaken and not self._is_known(each)]
        if all(not each.place for each in self.stretches):
            return not self._work(problem, outside).is_blank
        return any(result.signs or result.box for result in self._work(problem, outside).claims)

    def _is_known(self, stretch: Stretch) -> bool:
        """Whether it is within a problem of the solutions. "Problem 1.3" may also be the third of the first set."""
        place = stretch.place or ()
        return place[:1] in self.numbers and (
            bool(stretch.style) or any(p.place[: len(place)] == place for p in self.problems)
        )

    def _may_run_on(self, problem: Exercise) -> bool:
        """Whether a label for the problem stands in some running text, where it was not taken for a mark."""
        number, part = re.escape(problem.place[0]), re.escape(problem.label.removeprefix(problem.place[0]).strip("."))
        near = within(problem.place[:1], self.stretches)
        label = (
            rf"(?:\b[Pp]art |\(){part}\b|\b{number}?{part}\)"
            if near
            else rf"(?i)(?:^\W*(?:\w+\W{{1,2}})?|(?:{PROBLEM_WORDS}|number) |#){number}(?![.,]?\d)"
        )
        texts = (
            each.text
            for work in self.works.values()
            if not near or set(work.stretches) & set(near)
            for each in work.text
        )
        return any(re.search(label, re.sub(r"§\d+", "§", text)) for text in texts)

    def _own(self, problem: Exercise) -> list[Stretch]:
        """The stretches for a problem. Numbered items count as its parts only if they match the solutions' parts."""
        own, parent = within(problem.place, self.stretches), problem.place[:-1]
        if not any(each.place == problem.place for each in own) and not all(map(self._is_known, own)):
            return []
        if own and problem.style and own[0].style not in (problem.style, ".", "a"):
            theirs = {each.place[: len(parent) + 1] for each in self.problems if each.place[: len(parent)] == parent}
            ours = {each.place[: len(parent) + 1] for each in within(parent, self.stretches) if each.place}
            return own if ours - {parent} == theirs else []
        return own

    def _work(self, problem: Exercise, stretches: list[Stretch]) -> Work:
        before, after, opens = split(stretches)
        asked, text, boxes = sentences_in(before), sentences_in(after), self.checked.document.boxes
        in_words = False
        while text and _restates(text[0], results := results_in(text[:1], boxes), problem):
            in_words = _may_answer(text[0], results, problem) or in_words and not sets_a_task(text[0])
            asked.append(text.pop(0))
        claims = [each for each in results_in(asked, boxes) if each.role == "claim" and each.form not in problem.forms]
        earlier = [each for each in claims if not sets_a_task(each.sentence)]
        return Work(stretches, text, results_in(text, boxes)[-MOST_RESULTS:], earlier[-MOST_RESULTS:], opens, in_words)


def _may_have_code(work: Work, sources: Sequence[Source]) -> bool:
    """Whether the work may hold code or a drawing, which the reader skips. Code cells show as gaps in cell numbers."""
    spans = (block.span for each in work.stretches for block in each.blocks if not isinstance(block, Break))
    own, cells = {span.source.cell for span in spans if span}, {source.cell for source in sources} - {None}
    has_code_cell = bool(cells) and (not own or any(cell and cell + 1 not in cells for cell in own))
    return has_code_cell or any(_CODE.search(source.text) for source in sources)


def _restates(sentence: Sentence, results: Sequence[Candidate], problem: Exercise) -> bool:
    """Whether a sentence repeats the question, or asks one."""
    own = words_in(sentence) - _NO_CONTENT
    new = [each for each in results if each.role in ("claim", "condition") and each.form not in problem.forms]
    if _EXCUSE.search(sentence.text) and not own <= problem.words:
        return False
    if sets_a_task(sentence):
        return (
            not new
            or sentence.text.rstrip().endswith("?")
            or not any(each.box for each in new)
            and own <= problem.words
        )
    return not new and len(own & problem.words) >= _RESTATED * len(own)


def _may_answer(sentence: Sentence, results: Sequence[Candidate], problem: Exercise) -> bool:
    """Whether a sentence in the question's words may also answer it, as "The estimator is unbiased" does."""
    own = words_in(sentence) - _NO_CONTENT
    is_new = any(each.form not in problem.forms and each.role != "premise" for each in results[-1:])
    is_guess = is_new and own <= {"maybe", "perhaps"} and sentence.text.rstrip().endswith("?")
    if is_guess or any(formula.maths.problem for formula in sentence.formulas):
        return True
    if sets_a_task(sentence):
        return re.search(r":\s*\w|^\W*\w+ is\b(?!.*\?)", sentence.text) is not None and not own <= problem.words
    if _numbers(sentence).difference(*map(_numbers, problem.statement)):
        return True
    premises = [words_in(each) for each in problem.statement if not sets_a_task(each)]
    return is_new or bool(own) and not any(len(own & words) >= _RESTATED * len(own) for words in premises)


def _numbers(sentence: Sentence) -> set[str]:
    """The numbers in a sentence's words, other than the marks that the problem is worth."""
    return set(re.findall(r"(?<![§\d])\d+(?!\d| ?(?:points?|marks?|pts?)\b)", sentence.text))
