"""Walk through a document, keeping its scope up to date, and give each chain with what it is for."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.reading.blocks import Block, ReadError, Token
from derive.reading.facts import Facts
from derive.reading.prose.cues import Cue, cue_for, role_of, varying, zero_phrases
from derive.reading.prose.declarations import combine, read_prose
from derive.reading.prose.declaring import declared_by, domains_under_operators, heads_in, record
from derive.reading.prose.forms import Subject, subjects, value_of
from derive.reading.prose.survey import survey
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import SLOT, Formula, Line, Section, Sentence, Side, sections, sentences

_PROBLEM = re.compile(r"(?i)\W*((problem|exercise|question|task|example|aufgabe|q|ex)\b|[A-Z]?\.?\d+\W*$|$)")
_AFRESH = re.compile(r"(?i)\b(let|now|consider|suppose|take|any|arbitrary|this time|instead|next)\b")
_EXPLAINS = re.compile(r"(?i)\b(where|with|here)\b")
_NAMES_VARIABLE = re.compile(r"respect to|w\.r\.t|\bin §|\bof §")
_WORD = re.compile(r"[^\W\d]{2}")
_LOOKAHEAD = 8  # chains


@dataclass
class Statement:
    sides: list[Side]
    signs: list[Token]
    cue: Cue
    formula: Formula
    link: str = ""  # implies, iff, impliedby, or, comma
    declares: bool = False  # its last relation is a declaration, and the scope has it
    aside: bool = False
    adjacent: bool = False  # no words stand between it and the statement before
    remarks: dict[int, str] = field(default_factory=dict)
    following: list[Line] = field(default_factory=list)  # the next few chains in the same passage

    @property
    def display(self) -> bool:
        return self.formula.maths.display

    @property
    def continues(self) -> bool:
        return not self.sides[0].tokens and not self.sides[0].problem


@dataclass(frozen=True)
class Boundary:
    kind: str  # paragraph, item, section or problem


@dataclass(frozen=True)
class SetToZero:
    """The prose says that a derivative, or the formula that it names, is zero."""

    named: Side | None
    words: str


Event = Statement | SetToZero


class Cued(NamedTuple):
    line: Line
    cue: Cue
    display: bool


class Reader:
    def __init__(self, assume: Sequence[Block] = ()) -> None:
        self.scope = Scope()
        self._assume = list(sentences(assume))
        self._outer: list[tuple[int, Scope]] = []  # the scope before each problem that is open
        self._recent: set[str] = set()  # declared since the last display
        self._antecedent: list[Subject] = []  # what "they" or "its" would refer to
        self._silent = False  # no words since the last statement

    def read(self, blocks: Sequence[Block]) -> Iterator[Event | Boundary]:
        for section in sections(blocks):
            yield self._enter(section)
            ahead = _lines_ahead(section.sentences)
            for sentence, following in zip(section.sentences, [*section.sentences[1:], Sentence()], strict=False):
                if sentence.opens in ("item", "paragraph"):
                    yield Boundary(sentence.opens)
                if sentence.opens == "item":
                    self._silent = False
                self.scope.tick()
                cued = _cued(sentence, following.text if following.opens != "item" else "")
                declaring = self._declare(sentence, cued, afresh=bool(_AFRESH.search(sentence.text)))
                yield from self._events(sentence, cued, declaring, ahead)

    def assumptions(self) -> Iterator[Statement]:
        """The statements in the declarations that hold throughout."""
        for sentence in self._assume:
            declaring = self._declare(sentence, _assumed(sentence), afresh=False)
            for event in self._events(sentence, _cued(sentence), declaring, {}):
                if isinstance(event, Statement):
                    yield replace(event, cue=Cue("assume"))

    def declare(self, declared: dict[str, Facts], afresh: bool = False) -> None:
        record(declared, self.scope, self._recent, afresh)

    def _enter(self, section: Section) -> Boundary:
        heading, scope = section.heading, self.scope
        problem = heading is not None and _PROBLEM.match(heading.title) is not None
        while heading and self._outer and self._outer[-1][0] >= heading.level:
            scope = self._outer.pop()[1]
        if heading and problem:
            self._outer.append((heading.level, scope.copy()))
        scope.stale = {*scope.facts, *(definition.name.name for definition in scope.definitions)} if heading else set()
        scope.usage = survey(section, scope.usage, afresh=problem)
        self.scope, self._recent, self._silent = scope, set(), False
        scope.later = {}  # the last section's shapes must not colour the search for this one's
        scope.later = self._shapes_in(section)
        for sentence in self._assume:
            self.declare(self._skim(sentence, _assumed(sentence)))
        return Boundary("problem" if problem else "section")

    def _shapes_in(self, section: Section) -> dict[str, Facts]:
        """The first shape that the section gives each name, which holds before that point too."""
        shapes: dict[str, Facts] = {}
        for sentence in section.sentences:
            if not re.search(r"vector|matri|scalar|§", sentence.text):
                continue
            memberships = {line for line in sentence.lines if line.signs[-1:] == [r"\in"]}
            cued = [entry for entry in _cued(sentence) if entry.line in memberships] if memberships else []
            for name, facts in self._skim(sentence, cued).items():
                if facts.shape or facts.member_shape or facts.length:
                    shapes.setdefault(name, Facts(facts.shape, facts.member_shape, facts.length))
        return shapes

    def _skim(self, sentence: Sentence, cued: Sequence[Cued]) -> dict[str, Facts]:
        """What a sentence would declare, read out of its turn."""
        found = [declaration for entry in cued for declaration in declared_by(*entry, self.scope, {})]
        return combine(found + read_prose(sentence, self.scope, self._antecedent).declarations)

    def _declare(self, sentence: Sentence, cued: Sequence[Cued], afresh: bool) -> set[Line]:
        """Put what a sentence declares in the scope, and give the chains that declared something."""
        heads = heads_in(sentence)
        by_line = {entry.line: declared_by(*entry, self.scope, heads) for entry in cued}
        reading = read_prose(sentence, self.scope, self._antecedent)
        self.declare(combine([*(d for found in by_line.values() for d in found), *reading.declarations]), afresh)
        self._antecedent = reading.named or self._antecedent
        for declared in domains_under_operators(sentence, self.scope):
            self.declare(declared)
        for definition in reading.definitions:
            self.scope.definitions.add(definition)
        for slot in varying(sentence.text):
            self._activate(sentence.formulas[slot])
        return {line for line, found in by_line.items() if found}

    def _activate(self, formula: Formula) -> None:
        """Make the name in "as a function of x" the variable that is meant from here on."""
        written = formula.lines[0].sides[0].written if formula.lines else None
        named = subjects(written)
        if written and named and not named[0].indices:
            with suppress(ReadError):
                self.scope.active = value_of(written, self.scope)

    def _events(
        self, sentence: Sentence, cued: Sequence[Cued], declaring: set[Line], ahead: dict[Line, list[Line]]
    ) -> Iterator[Event]:
        cues = {line: cue for line, cue, _ in cued}
        words = SLOT.split(sentence.text)[::2]  # before each formula, and after the last
        zeros = _zeros(sentence)
        events: list[Event] = []
        for slot, formula in enumerate(sentence.formulas):
            events += zeros.get(slot, [])
            self._silent &= not _WORD.search(words[slot])
            for line in formula.lines:
                chain = line.chain
                events.append(
                    Statement(
                        line.sides,
                        chain.signs,
                        cues[line],
                        formula,
                        link=chain.link,
                        declares=line in declaring,
                        aside=chain.aside,
                        adjacent=self._silent,
                        remarks=chain.remarks,
                        following=ahead.get(line, []),
                    )
                )
                self._silent |= bool(chain.signs)
        events += zeros.get(len(sentence.formulas), [])
        self._silent &= not _WORD.search(words[-1])
        yield from _definitions_first(events, sentence)
        if any(formula.maths.display for formula in sentence.formulas):
            self._recent = set()


def _cued(sentence: Sentence, following: str = "") -> list[Cued]:
    """Each chain of a sentence, with what it is for."""
    cued: list[Cued] = []
    for formula, slot in zip(sentence.formulas, SLOT.finditer(sentence.text), strict=True):
        before, after = sentence.text[: slot.start()], sentence.text[slot.end() + 1 :]
        cue = cue_for(before, after, following, formula.maths.display)
        cued += [Cued(line, _within_formula(cue, line), formula.maths.display) for line in formula.lines]
    return cued


def _assumed(sentence: Sentence) -> list[Cued]:
    return [Cued(line, Cue("assume"), formula.maths.display) for formula in sentence.formulas for line in formula.lines]


def _within_formula(cue: Cue, line: Line) -> Cue:
    """An arrow or words inside the formula count for more than the sentence round it."""
    role = role_of(line.chain.words) if line.chain.words else ""
    if line.chain.link in ("implies", "iff"):
        role = "conclude"
    elif line.chain.aside:
        role = role or "reason"
    return replace(cue, role=role) if role else cue


def _zeros(sentence: Sentence) -> dict[int, list[SetToZero]]:
    """Each "set this to zero", by the number of formulas before its end."""
    zeros: dict[int, list[SetToZero]] = {}
    for found in zero_phrases(" ".join(sentence.text.split())):
        slot = SLOT.search(found[0])
        lines = sentence.formulas[int(slot[1])].lines if slot and not _NAMES_VARIABLE.search(found[0]) else []
        named = lines[0].sides[0] if len(lines) == 1 and not lines[0].signs else None
        zeros.setdefault(found.string.count("§", 0, found.end()), []).append(SetToZero(named, found.string))
    return zeros


def _definitions_first(events: list[Event], sentence: Sentence) -> list[Event]:
    """'..., where p = ...' explains the display before it, so it is read first."""
    displays = ((at, event) for at, event in enumerate(events) if isinstance(event, Statement) and event.display)
    start, display = next(displays, (0, None))
    if display is None:
        return events
    after = sentence.text.partition(f"§{sentence.formulas.index(display.formula)} ")[2]
    if not _EXPLAINS.match(after.lstrip(" ,\n")):
        return events
    moved: list[Event] = []
    rest: list[Event] = []
    for event in events[start:]:
        if isinstance(event, Statement) and event.formula is not display.formula and _defines_name(event):
            moved.append(replace(event, aside=True))
        else:
            rest.append(event)
    return [*events[:start], *moved, *rest]


def _defines_name(statement: Statement) -> bool:
    if statement.cue.role != "assume" or not statement.signs or statement.signs[0].text not in ("=", ":="):
        return False
    written = statement.sides[0].written
    return written is not None and written.op in ("sym", "sub", "sup", "apply")


def _lines_ahead(passage: Sequence[Sentence]) -> dict[Line, list[Line]]:
    """For each chain, the next few up to the end of its item."""
    runs: list[list[Line]] = [[]]
    for sentence in passage:
        if sentence.opens == "item":
            runs.append([])
        runs[-1] += [line for line in sentence.lines if line.signs and not line.chain.aside]
    return {line: run[at + 1 : at + 1 + _LOOKAHEAD] for run in runs for at, line in enumerate(run)}
