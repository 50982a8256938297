"""The teacher's solutions: for each problem or part, its expected answers and the scope in which they stand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from uuid import UUID, uuid4

from derive.answers.outline import Place, Stretch, outline
from derive.answers.phrases import asks_for_optimum, side_topic
from derive.answers.results import (
    Candidate,
    holds,
    is_struck,
    listed_with,
    results_in,
    sentences_in,
    sets_a_task,
    words_in,
)
from derive.answers.scopes import CheckedDocument, by_definitions
from derive.answers.values import AnswerValue, numbered, value_of
from derive.checking.trials.questions import Term
from derive.checking.worlds.values import precision
from derive.reading.blocks import Block, Break, Document, Maths, ReadError, Span
from derive.reading.documents.project import real
from derive.reading.prose.tasks import task_in
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence
from derive.reading.tree import MOMENTS

_PROOF = re.compile(r"(?i)\b(?:prove|(?:show|verify|argue|demonstrate) that)\b")


@dataclass(frozen=True, eq=False)
class ExpectedAnswer:
    """One value that an answer must give."""

    result: Candidate
    value: AnswerValue
    scope: Scope
    names: frozenset[str]  # every name that its problem uses
    is_struck: bool  # some of it is crossed out


@dataclass(frozen=True, eq=False)
class Exercise:
    """A problem that has no parts, or one part of a problem."""

    place: Place
    label: str
    style: str
    expected: tuple[ExpectedAnswer, ...]
    statement: tuple[Sentence, ...]  # the question, with what is said for all parts
    others: frozenset[str]  # the subjects of the other results on the way to it

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset[str]().union(*map(words_in, self.statement))

    @cached_property
    def forms(self) -> frozenset[object]:
        """The `form` of each formula in the question."""
        return frozenset(each.form for sentence in self.statement for each in results_in([sentence], ()))

    @property
    def derivative(self) -> str:
        """The subject, as `subject_of` gives it, of the derivative that the question asks for; or ""."""
        task = task_in(self.statement[-1].text, self.statement[-1]) if self.statement else None
        return {"derivative": "'", "second derivative": "''"}.get(task.operation, "") if task else ""

    @property
    def asks_for_proof(self) -> bool:
        is_boxed = any(each.result.box for each in self.expected)
        return not is_boxed and any(_PROOF.search(sentence.text) for sentence in self.statement[-2:])


@dataclass(frozen=True)
class Solutions:
    """The solutions document. Only that is pickled for worker processes, and each works out the problems once."""

    document: Document = field(compare=False)
    assume: str = ""
    identity: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        path = self.document.sources[0].path
        for note in self.document.notes:
            if note.file:
                raise ReadError(f"the solutions in {path} were not read whole: {note.text}")
        if not any(problem.expected for problem in self.problems):
            raise ReadError(f"{path} has no answer to compare with: box each answer, or end each problem with it")

    @property
    def problems(self) -> tuple[Exercise, ...]:
        return _problems(self)

    @property
    def files(self) -> frozenset[Path]:
        """The main file, and every input file that holds an answer."""
        spans = (each.result.quote.span for problem in self.problems for each in problem.expected)
        return frozenset(real(Path(each.path)) for each in (self.document.sources[0], *(span.source for span in spans)))

    @property
    def titles(self) -> dict[frozenset[str], Place]:
        """The place of each problem whose heading has words that no other's has."""
        found = [(each.title, each.place) for each in _outline(self) if each.title and each.place]
        return {title: place for title, place in found if all(p == place for t, p in found if t == title)}


def split(stretches: Sequence[Stretch]) -> tuple[list[Block], list[Block], bool]:
    """The blocks before a solution environment opens, those after, and whether one opens at all."""
    before, after, opens = list[Block](), list[Block](), False
    for stretch in stretches:
        at = next((at for at, block in enumerate(stretch.blocks) if _opens_solution(block)), None)
        if at is not None and not opens:
            before, after, opens = before + after + stretch.blocks[:at], [], True
        after += stretch.blocks[at or 0 :]
    return before, after, opens


def within(place: Place, stretches: Sequence[Stretch]) -> list[Stretch]:
    return [each for each in stretches if each.place and each.place[: len(place)] == place]


def _opens_solution(block: Block) -> bool:
    return isinstance(block, Break) and block.kind == "open" and block.title in ("solution", "proof")


@lru_cache(4)
def _outline(solutions: Solutions) -> list[Stretch]:
    return outline(solutions.document.blocks, {}, ("1",))


@lru_cache(4)
def _problems(solutions: Solutions) -> tuple[Exercise, ...]:
    stretches, document = _outline(solutions), solutions.document
    places = list(dict.fromkeys(each.place for each in stretches if each.place))
    found: list[Exercise] = []
    for top in (place for place in places if not any(place[:count] in places for count in range(1, len(place)))):
        # Each problem is read by itself, so that none inherits another's declarations.
        own = [each for each in stretches if each.place is not None and each.place[: len(top)] in ((), top)]
        checked = CheckedDocument.of(
            replace(document, blocks=tuple(b for each in own for b in each.blocks)), solutions.assume
        )
        with precision():
            found += (_problem(leaf, own, checked) for leaf in _leaves(top, own, document.boxes))
    return tuple(found)


def _leaves(place: Place, stretches: Sequence[Stretch], boxes: Sequence[Span]) -> Iterator[Place]:
    """The parts to mark. Letters always make parts; other labels only if several have a box or a solution."""
    inside = [each for each in within(place, stretches) if each.place and len(each.place) == len(place) + 1]
    parts = list(dict.fromkeys(each.place for each in inside if each.place))
    solved = {each.place for each in inside if any(_opens_solution(b) or _has_box(b, boxes) for b in each.blocks)}
    if not any(each.style in ("a", ".") for each in inside) and len(solved) < 2:
        parts = []
    if not parts:
        yield place
    for part in parts:
        yield from _leaves(part, stretches, boxes)


def _has_box(block: Block, boxes: Sequence[Span]) -> bool:
    return isinstance(block, Maths) and any(holds(box, token.span) for box in boxes for token in block.tokens)


def _problem(place: Place, stretches: Sequence[Stretch], checked: CheckedDocument) -> Exercise:
    own = within(place, stretches)
    shared = [each for each in stretches if each.place is not None and each.place == place[: len(each.place)] != place]
    before, after, opens = split(own)
    asked, text = sentences_in(before), sentences_in(after)
    if not opens:
        start = max((at + 1 for at, sentence in enumerate(text) if sets_a_task(sentence)), default=0)
        asked, text = text[:start], text[start:]
    statement = (*(sentence for each in shared for sentence in sentences_in(each.blocks)), *asked)
    results = results_in(text, checked.document.boxes)
    every = [sentence for each in stretches for sentence in sentences_in(each.blocks) if sentence.formulas]
    names = frozenset(name for sentence in every for name in _names(sentence, checked.scope_after(sentence)))
    stated = [formula.maths.span for sentence in statement for formula in sentence.formulas]
    expected = tuple(
        _expected(each, checked.scope_after(each.sentence), stated, checked.document, names)
        for each in _final(_asked_for(results, statement, checked))
    )
    others = {value_of(each, checked.scope_after(each.sentence)).subject for each in results}
    others -= {"", *(each.value.subject for each in expected)}
    return Exercise(place, own[0].label, own[0].style, expected, statement, frozenset(others))


def _asked_for(
    results: Sequence[Candidate], statement: Sequence[Sentence], checked: CheckedDocument
) -> Sequence[Candidate]:
    """The results without side work, such as the second derivative that shows a maximum."""
    question = frozenset[str]().union(*map(words_in, statement))
    subjects = {each: value_of(each, checked.scope_after(each.sentence)).subject for each in results}
    is_optimum = asks_for_optimum(question)
    kept = [
        each
        for each in results
        if each.box or not (side_topic(each, question) or is_optimum and subjects[each] == "''")
    ]
    return kept if any(each.role == "claim" for each in kept) else results


def _final(results: Sequence[Candidate]) -> list[Candidate]:
    """The last result in each box, or else the last of all, each with those listed beside it."""
    claims = [each for each in results if each.role == "claim"]
    claims = claims or [each for each in results if each.role in ("condition", "comment")]
    boxes = dict.fromkeys(each.box for each in claims if each.box)
    found: list[Candidate] = []
    for group in [[each for each in claims if each.box == box] for box in boxes] or [claims] * bool(claims):
        found += listed_with(group[-1], group)
    return found


def _names(sentence: Sentence, scope: Scope) -> Iterator[str]:
    for side in (side for line in sentence.lines for side in line.sides):
        for tree in filter(None, (Term.of(side, scope).readable, side.written)):
            yield from tree.free | numbered(tree)


def _expected(
    result: Candidate, scope: Scope, stated: Sequence[Span], document: Document, names: frozenset[str]
) -> ExpectedAnswer:
    """An expected answer. Its scope drops the conditions imposed while solving, such as a gradient of zero."""
    value = value_of(result, scope)
    own = replace(by_definitions(scope), closed=set(), stated={}, followed=())
    definitions = own.definitions
    is_about_chance = any(term.readable and term.tree.has(*MOMENTS) for term in value.terms.values())
    definitions.conditions = [
        each
        for each in scope.definitions.conditions
        if each.source
        and (each.source.source not in document.sources or any(holds(span, each.source) for span in stated))
        if is_about_chance or not each.tree.has(*MOMENTS)
    ]
    arguments = {name for arg in value.head.args for name in arg.free} if value.head and value.head.op == "call" else ()
    for entry in (*scope.usage.variables, *arguments):
        definitions.table.pop(entry, None)
    return ExpectedAnswer(result, value, own, names, is_struck(result.quote.span, document.struck))
