"""Walk through a document, keeping its scope up to date, and give each chain with the cues around it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.reading.blocks import Block, ReadError, Span, Token
from derive.reading.facts import Facts
from derive.reading.patterns import Lazy
from derive.reading.prose.conditions import centring_equations, eigenvector_equations
from derive.reading.prose.cues import (
    Cue,
    Turn,
    cue_for,
    is_goal,
    optimised,
    role_of,
    turn_in,
    varying,
    withdrawn,
    zero_phrases,
)
from derive.reading.prose.declarations import combine, descriptions, places_of_names, read_prose
from derive.reading.prose.declaring import Declarer, declared_by, domains_under_operators, heads_in
from derive.reading.prose.errors import conditional_moments
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.outline import Boundary, Outline
from derive.reading.prose.subjects import Subject, subjects, value_of
from derive.reading.prose.survey import is_foreign, survey
from derive.reading.prose.tasks import Task, since_last_relation, task_in
from derive.reading.scope import Scope
from derive.reading.syntax.layout import Connective
from derive.reading.syntax.sentences import (
    SLOT,
    Section,
    Sentence,
    Side,
    WrittenFormula,
    WrittenLine,
    sections,
    sentences,
)
from derive.reading.usage import INDEX_LETTERS

_AFRESH = Lazy(r"(?i)\b(let|now|consider|suppose|take|any|arbitrary|this time|instead|next)\b")
_ONE_CASE = Lazy(r"(?i)\W*(?:\w+,? ){0,3}?(if|when|whenever|were|had|in the (\w+ )?case|special case|in case)\b")
_EXPLAINS = Lazy(r"(?i)\b(where|with|here|since|because|using|as)\b")
_NAMES_VARIABLE = Lazy(r"respect to|w\.r\.t|\bin §|\bof §")
_NAMES_A_KIND = Lazy(r"\b(function|map|matrix|vector|sequence|model|estimator|variable)s? +$")
_WORD = Lazy(r"[^\W\d]{2}")
_SUPPOSING = ("", "assume", "reason")
_LOOKAHEAD = 8  # chains


@dataclass
class Statement:
    """A chain of sides and signs, with its cue and its place in the text."""

    sides: list[Side]
    signs: list[Token]
    cue: Cue
    formula: WrittenFormula
    sentence: Sentence
    link: Connective = ""
    declares: bool = False  # its last relation is a declaration, and the scope has it
    aside: bool = False  # it stands in a remark on another formula
    labelled: bool = False  # its row opens with a label such as "Full model:"
    adjacent: bool = False  # no words stand between it and the statement before
    unannounced: bool = False  # no words stand just before it in its sentence
    turn: Turn = Turn.NONE  # the sharpest in the words since the statement before
    task: Task | None = None  # what the words before it say is being worked out
    remarks: dict[int, str] = field(default_factory=dict)
    following: list[WrittenLine] = field(default_factory=list)  # the next few chains in the same passage

    @property
    def display(self) -> bool:
        return self.formula.maths.display

    @property
    def continues(self) -> bool:
        return not self.sides[0].tokens and not self.sides[0].problem


@dataclass(frozen=True)
class SetToZero:
    """The prose says that a derivative, or the formula that it names, is zero."""

    named: Side | None
    words: str
    task: Task | None


Event = Statement | SetToZero


class Cued(NamedTuple):
    line: WrittenLine
    cue: Cue
    display: bool


class Reader:
    """Reads sections into events, keeping `scope` up to date. `assume` holds declarations in force throughout."""

    def __init__(self, assume: Sequence[Block] = ()) -> None:
        self._outline = Outline()
        self._declarer = Declarer()
        self._assume = list(sentences(assume))
        self._antecedent: list[Subject] = []  # what "they" or "its" would refer to
        self._place: Span | None = None  # of the latest formula, which stands for a sentence that has none
        self._turn = Turn.NONE  # since the last statement
        self._is_adjacent = False  # no words since the last statement
        self._task: Task | None = None  # announced, and not yet met by a formula

    @property
    def scope(self) -> Scope:
        return self._outline.scope

    def read(self, blocks: Sequence[Block]) -> Iterator[Event | Boundary]:
        self.scope.usage.foreign = is_foreign(blocks)
        for section in sections(blocks):
            yield from self.read_section(section)

    def read_section(self, section: Section) -> Iterator[Event | Boundary]:
        yield self._enter(section)
        for _, events in self.by_sentence(section.sentences):
            yield from events

    def by_sentence(self, passage: Sequence[Sentence]) -> Iterator[tuple[Sentence, Iterator[Event | Boundary]]]:
        """Each sentence of a passage with its events. They are read lazily, so a caller can stop between sentences."""
        ahead = _lines_ahead(passage)
        for sentence, following in zip(passage, [*passage[1:], Sentence()], strict=False):
            yield sentence, self._read_sentence(sentence, following, ahead)

    def admit(self, passage: list[Sentence]) -> None:
        """Add a passage to the section's `Usage` and declared shapes, as if the first pass had included it."""
        scope, section = self.scope, Section(None, passage)
        seen = vars(survey(section, scope.usage, afresh=False))
        scope.usage = replace(scope.usage, **{name: seen[name] | old for name, old in vars(scope.usage).items()})
        scope.later = scope.later | self._shapes_in(section)

    def _read_sentence(
        self, sentence: Sentence, following: Sentence, ahead: dict[WrittenLine, list[WrittenLine]]
    ) -> Iterator[Event | Boundary]:
        if boundary := max(map(self._outline.cross, sentence.breaks), default=Boundary.NONE):
            self._end_cases()
            yield boundary
        if boundary >= Boundary.ITEM:
            self._is_adjacent, self._task = False, None
        self.scope.clock += bool(sentence.formulas)
        self._turn = max(self._turn, turn_in(SLOT.split(sentence.text)[0]))
        cued = self._cued(sentence, "" if following.starts_item else following.text)
        declaring = self._declare(sentence, cued)
        supposed = (line for line, cue, _ in cued if cue.role in _SUPPOSING and not (cue.goal or cue.denied))
        moments = list(conditional_moments(supposed, self.scope))
        complete = {fact.about for _, fact in moments if fact.what.variance}
        declaring.update(line for line, fact in moments if fact.about in complete)
        yield from self._events(sentence, cued, declaring, ahead)
        for _, fact in moments:  # only now, or the line that gives the mean would confirm itself
            self.scope.add(fact)
            self.scope.refresh(fact.about)
        if not any(cue.role != "case" and line.signs for line, cue, _ in cued):
            self._declarer.end_cases(self.scope)  # an "if" with no formula as its consequence

    def assumptions(self) -> Iterator[Statement]:
        """The statements in the declarations that hold throughout."""
        for sentence in self._assume:
            cued = _assumed(sentence)
            for event in self._events(sentence, cued, self._declare(sentence, cued, throughout=True), {}):
                if isinstance(event, Statement):
                    yield event

    def _enter(self, section: Section) -> Boundary:
        self._end_cases()
        boundary, scope = self._outline.enter_section(section.heading), self.scope
        scope.usage = survey(section, scope.usage, afresh=boundary == Boundary.PROBLEM)
        self._declarer.end_sentences()
        self._is_adjacent, self._task, self._place = False, None, None
        scope.later = {}  # the last section's shapes must not affect the search for this one's
        scope.later = self._shapes_in(section)
        for sentence in self._assume:
            self._declarer.declare(self._skim(sentence, _assumed(sentence)), scope, {})
        return boundary

    def _end_cases(self) -> None:
        self._declarer.end_cases(self.scope)
        self.scope.definitions.end_cases()

    def _shapes_in(self, section: Section) -> dict[str, Facts]:
        """The first shape that the section declares for each name. It also applies before that declaration."""
        shapes: dict[str, Facts] = {}
        for sentence in section.sentences:
            memberships = [line for line in sentence.lines if line.signs[-1:] == [r"\in"]]
            if not memberships and not (sentence.formulas and re.search(r"vector|matri|scalar|dimens", sentence.text)):
                continue
            cued = [Cued(line, Cue(), False) for line in memberships]
            for name, facts in self._skim(sentence, cued).items():
                if facts.shape or facts.member_shape or facts.length:
                    shapes.setdefault(name, Facts(facts.shape, facts.member_shape, facts.length))
        return shapes

    def _skim(self, sentence: Sentence, cued: Sequence[Cued]) -> dict[str, Facts]:
        """What a sentence would declare, without adding it to the scope."""
        found = [declaration for entry in cued for declaration in declared_by(*entry, self.scope, {})]
        return combine(found + read_prose(sentence, self.scope, self._antecedent).declarations)

    def _declare(self, sentence: Sentence, cued: Sequence[Cued], throughout: bool = False) -> set[WrittenLine]:
        """Add a sentence's declarations to the scope, and return the chains that declared something."""
        scope, heads = self.scope, heads_in(sentence)
        by_line = {entry.line: declared_by(*entry, scope, heads) for entry in cued}
        reading = read_prose(sentence, scope, self._antecedent)
        declared = combine([*(found for each in by_line.values() for found in each), *reading.declarations])
        places = places_of_names(sentence) if sentence.formulas else {}
        self._place = sentence.formulas[-1].maths.span if sentence.formulas else self._place
        for name, words in descriptions(sentence):
            self._declarer.describe(name, words, scope)
        if declared:
            is_hypothesis = self._outline.states_goals or is_goal(sentence.text)
            one_case = not (throughout or is_hypothesis) and _ONE_CASE.match(sentence.text) is not None
            afresh = not (throughout or one_case) and _AFRESH.search(sentence.text) is not None
            self._declarer.declare(declared, scope, places, afresh, one_case)
        for trait in withdrawn(sentence.text):
            holders = [name for name, facts in scope.facts.items() if trait in facts.traits]
            self._declarer.declare(dict.fromkeys(holders, Facts(denied=frozenset({trait}))), scope, places)
        unclear = ((name, places.get(name, self._place)) for name in sorted(reading.unclear - INDEX_LETTERS))
        scope.unread |= {name: place for name, place in unclear if place}
        self._antecedent = reading.named or self._antecedent
        for found in domains_under_operators(sentence, scope):
            self._declarer.declare(found, scope, places)
        for definition in reading.definitions:
            scope.definitions.add(definition)
        for condition in (*eigenvector_equations(sentence, scope), *centring_equations(declared, scope, places)):
            scope.definitions.suppose(condition)
        for slot in varying(sentence.text) if sentence.formulas else ():
            self._activate(sentence.formulas[slot])
        if slots := optimised(sentence.text) if sentence.formulas else ():
            lines = (line for slot in slots for line in sentence.formulas[slot].lines[:1])
            scope.optimised = frozenset(subject.name for line in lines for subject in subjects(line.sides[0].written))
        return {line for line, found in by_line.items() if found}

    def _activate(self, formula: WrittenFormula) -> None:
        """Make the x of "as a function of x" the default variable from here on."""
        written = formula.lines[0].sides[0].written if formula.lines else None
        named = subjects(written)
        if written and named and not named[0].indices:
            with suppress(ReadError):
                self.scope.active = value_of(written, self.scope)

    def _cued(self, sentence: Sentence, following: str) -> list[Cued]:
        """Each chain of a sentence, with its cue."""
        cued: list[Cued] = []
        for formula, slot in zip(sentence.formulas, SLOT.finditer(sentence.text), strict=True):
            display, cue = formula.maths.display, Cue()
            if any(line.signs for line in formula.lines):
                before, after = (
                    sentence.text[max(0, slot.start() - 400) : slot.start()],
                    sentence.text[slot.end() + 1 :],
                )
                cue = cue_for(before, after[:400], following, display)
                if self._outline.states_goals:
                    cue = replace(cue, goal=not cue.stipulates and (display or not _NAMES_A_KIND.search(before)))
            cued += [Cued(line, _within_formula(cue, line), display) for line in formula.lines]
        return cued

    def _events(
        self,
        sentence: Sentence,
        cued: Sequence[Cued],
        declaring: set[WrittenLine],
        ahead: dict[WrittenLine, list[WrittenLine]],
    ) -> Iterator[Event]:
        cues = {line: cue for line, cue, _ in cued}
        words = SLOT.split(sentence.text)[::2]  # before each formula, and after the last
        starts = [slot.start() for slot in SLOT.finditer(sentence.text)]
        zeros = _zeros(sentence)
        events: list[Event] = []
        for slot, formula in enumerate(sentence.formulas):
            events += zeros.get(slot, [])
            self._is_adjacent &= not _WORD.search(words[slot])
            related = any(line.signs and line not in declaring for line in formula.lines)
            task = self._take_task(sentence, starts[slot]) if related else None
            for line in formula.lines:
                chain = line.chain
                events.append(
                    Statement(
                        line.sides,
                        chain.signs,
                        cues[line],
                        formula,
                        sentence,
                        link=chain.link,
                        declares=line in declaring,
                        aside=chain.aside,
                        labelled=chain.words.rstrip().endswith(":"),
                        adjacent=self._is_adjacent,
                        unannounced=not _WORD.search(words[slot]),
                        task=None if chain.aside or self._is_adjacent else task,
                        remarks=chain.remarks,
                        following=ahead.get(line, []),
                    )
                )
                self._is_adjacent |= bool(chain.signs)
        events += zeros.get(len(sentence.formulas), [])
        self._is_adjacent &= not _WORD.search(words[-1])
        has_relation = any(line.signs for line in sentence.lines)
        self._task = (
            None
            if has_relation or sentence.formulas[2:] or len(sentence.text) > 120
            else task_in(sentence.text, sentence)
        )
        events = _explanations_first(events, sentence)
        if first := next((event for event in events if isinstance(event, Statement)), None):
            first.turn, self._turn = self._turn, Turn.NONE
        yield from events
        if any(formula.maths.display for formula in sentence.formulas):
            self._declarer.end_sentences()

    def _take_task(self, sentence: Sentence, start: int) -> Task | None:
        """The task in the words before a formula, or if they are few, in the short sentence before."""
        before = sentence.text[max(0, start - 400) : start]
        pending, self._task = self._task if len(before.split()) <= 3 else None, None
        return task_in(since_last_relation(before, sentence), sentence) or pending


def _assumed(sentence: Sentence) -> list[Cued]:
    return [Cued(line, Cue("assume"), formula.maths.display) for formula in sentence.formulas for line in formula.lines]


def _within_formula(cue: Cue, line: WrittenLine) -> Cue:
    """A chain's own cue: an arrow or words inside the formula override the role that its sentence gives."""
    role = role_of(line.chain.words) if line.chain.words else ""
    if line.chain.link in ("implies", "iff"):
        role = "conclude"
    elif line.chain.aside:
        role = role or "reason"
    elif line.chain.link == "comma" and all(sign in BOUND_SIGNS for sign in line.signs) and line.signs[1:]:
        role = role or "assume"  # the range of a variable, after a formula in it
    return replace(cue, role=role, goal=cue.goal and not line.chain.aside and role != "assume") if role else cue


def _zeros(sentence: Sentence) -> dict[int, list[SetToZero]]:
    """The sentence's "set this to zero" events, by the number of formulas that come before each."""
    zeros: dict[int, list[SetToZero]] = {}
    for found in zero_phrases(" ".join(sentence.text.split())):
        slot = SLOT.search(found[0])
        lines = sentence.formulas[int(slot[1])].lines if slot and not _NAMES_VARIABLE.search(found[0]) else []
        named = lines[0].sides[0] if len(lines) == 1 and not lines[0].signs else None
        task = task_in(since_last_relation(found.string[: found.end()], sentence), sentence)
        zeros.setdefault(found.string.count("§", 0, found.end()), []).append(SetToZero(named, found.string, task))
    return zeros


def _explanations_first(events: list[Event], sentence: Sentence) -> list[Event]:
    """Move a remark beside a row, or a "where ..." or "since ..." after a display, before what it explains."""
    displays = ((at, event) for at, event in enumerate(events) if isinstance(event, Statement) and event.display)
    start, display = next(displays, (0, None))
    if display is None:
        return events
    after = sentence.text.partition(f"§{sentence.formulas.index(display.formula)} ")[2]
    goes_on = _EXPLAINS.match(after.lstrip(" ,\n")) is not None
    moved: list[Event] = []
    rest: list[Event] = []
    for event in events[start:]:
        if isinstance(event, Statement) and _explains(event, display.formula, goes_on):
            moved.append(replace(event, aside=True))
        else:
            rest.append(event)
    return [*events[:start], *moved, *rest]


def _explains(statement: Statement, display: WrittenFormula, goes_on: bool) -> bool:
    if not statement.signs or statement.continues or statement.cue.role not in ("assume", "reason"):
        return False
    return statement.aside if statement.formula is display else goes_on


def _lines_ahead(passage: Sequence[Sentence]) -> dict[WrittenLine, list[WrittenLine]]:
    """For each chain, the next few chains in the same list item."""
    runs: list[list[WrittenLine]] = [[]]
    for sentence in passage:
        if sentence.starts_item:
            runs.append([])
        runs[-1] += [line for line in sentence.lines if line.signs and not line.chain.aside]
    return {line: run[at + 1 : at + 1 + _LOOKAHEAD] for run in runs for at, line in enumerate(run)}
