"""Check successive versions of a document, redoing only the sections that an edit can affect.

A section keeps its verdicts if its text is unchanged, and so is the context after its heading. A problem's declarations
end with it, so an edit there affects no other. An edit to any other section may affect all later ones.

A section is always checked whole, since any use of a letter in it can settle what the letter is. So an edit in a long
section first gets a preview, from a checkpoint just before the edited sentences.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import NamedTuple

from derive.checking.document import begin, check_events, check_section
from derive.checking.roles.context import DocumentState
from derive.checking.verdicts import Step
from derive.editor.history import Edit, History
from derive.editor.states import alike, copied
from derive.reading.blocks import Block, Break, Document, Maths, Span, Token
from derive.reading.prose.outline import Boundary
from derive.reading.prose.statements import Event, Statement
from derive.reading.syntax.sentences import Section, Sentence, sections, sentences
from derive.reading.tree import Node

WORTH_A_PREVIEW = 25  # steps that are still to be checked after the edit
_LONG = 12  # steps in a section
_BETWEEN_CHECKPOINTS = 4  # steps, at the least
_MOST_CHECKPOINTS = 50  # in a section, since each holds a copy of the context
_READ_AHEAD = 4  # sentences, which may show what a step in a preview is for
_SPAN = Token._fields.index("span")


@dataclass(frozen=True)
class Finding:
    step: Step
    sides: tuple[Node | None, Node | None]  # as they were read
    change: tuple[Node, Node] | None  # that mends it


_Stages = Iterator[tuple[Span | None, list[Finding]]]


@dataclass
class _CheckedSection:
    """A section's check: from the context `before`, its text gives the `findings` and the context `after`."""

    section: Section
    written: tuple[object, ...]
    spans: list[Span]  # of its formulas
    before: DocumentState
    findings: list[Finding]
    after: DocumentState
    checkpoints: dict[int, DocumentState] = field(
        default_factory=dict
    )  # in a long one: the context after so many blocks


class _SectionText(NamedTuple):
    """A section of the latest version."""

    blocks: Sequence[Block]
    written: tuple[object, ...]
    spans: list[Span]
    known: _CheckedSection | None  # its last check, if it has not been edited since


class Rechecker:
    def __init__(self, assume: str = "") -> None:
        self.assume, self.history = assume, History()
        self._start: DocumentState | None = None
        self._known: list[_CheckedSection] = []
        self._finished: list[_CheckedSection] = []  # the sections of the last check that came to its end
        self._latest: list[Finding] = []  # and its findings

    def check(self, document: Document) -> Iterator[list[Finding] | None]:
        """Yield None after each statement, where the caller may pause or give up, and finally all the findings.

        If much is left to do after the edit, a preview is yielded first, with the old findings for the rest.
        """
        parts = self._parts(document)
        preview_at, findings, early = self._preview_at(parts), list[Finding](), list[Finding]()
        if edited := self._check_edited_sentences(parts):
            for _, found in edited:
                early += found
                yield None
            yield self._preview(early, 0)
        for span, found in self._check_parts(document, parts):
            findings += found
            yield self._preview(findings, WORTH_A_PREVIEW) if span in preview_at else None
            preview_at = set() if span in preview_at else preview_at
        self._finished, self._latest = list(self._known), findings
        yield findings

    def step_at(self, document: Document, offset: int) -> Step | None:
        """The step whose sign is at the offset in a trial version of the document. The cache is left as it is."""
        trial = copy(self)
        trial.history, trial._known = self.history.fork(), list(map(copy, self._known))
        steps = (each.step for _, found in trial._check_parts(document, trial._parts(document)) for each in found)
        return next((step for step in steps if step.sign[:2] == (document.sources[0], offset)), None)

    def _check_parts(self, document: Document, parts: Sequence[_SectionText]) -> _Stages:
        """Yield the findings of each formula that is judged anew, and of each section that is reused."""
        start, done = begin(document, self.assume), list[_CheckedSection]()
        state = self._start = self._start if self._start and self._alike(self._start, start) else start
        for blocks, written, spans, known in parts:
            if known and self._applies(known, state):
                known.before, known.spans, known.findings = state, spans, self.moved(known.findings)
                yield None, known.findings
            else:
                known = _CheckedSection(list(sections(blocks))[-1], written, spans, state, [], copied(state))
                yield from self._check_section(known)
                self._known.append(known)  # for the next version, should this one be given up
            state = known.after
            done.append(known)
        self._known = done

    def _check_section(self, checked: _CheckedSection) -> _Stages:
        """Check a section, and keep checkpoints of the context in a long one."""
        context, section, next_checkpoint = checked.after, checked.section, 0
        steps = sum(len(line.signs) for sentence in section.sentences for line in sentence.lines)
        next(check_section(context, section))
        for at, (sentence, events) in enumerate(context.reader.by_sentence(section.sentences)):
            start = sentence.start if at else 0
            if steps > _LONG and start is not None and len(checked.findings) >= next_checkpoint:
                checked.checkpoints[start + (section.heading is not None)] = copied(context)
                next_checkpoint = len(checked.findings) + max(_BETWEEN_CHECKPOINTS, steps // _MOST_CHECKPOINTS)
            for span, found in self._judged(context, events):
                checked.findings += found
                yield span, found

    def _judged(self, context: DocumentState, events: Iterable[Event | Boundary]) -> _Stages:
        for event, judged in check_events(context, events):
            if isinstance(event, Statement):
                found = [Finding(each.step, each.sides, each.mend.change if each.mend else None) for each in judged]
                yield event.formula.maths.span, self.moved(found)  # the context may be from an earlier version

    def _check_edited_sentences(self, parts: Sequence[_SectionText]) -> _Stages | None:
        """Check only the edited sentences, if all edits since the last full check are close together in one section."""
        pairs = zip(self._finished, parts, strict=False)
        edited = [(old, new) for old, new in pairs if old.written != new.written]
        if len(edited) != 1 or len(self._finished) != len(parts):
            return None
        ((old, new),) = edited
        edit = Edit.between(old.written, new.written)
        first, end = edit.start, edit.end + edit.growth
        start = max((at for at in old.checkpoints if at <= first), default=None)
        if start is None or 2 * (end - start) > len(new.blocks):
            return None
        passage, rest = list[Sentence](), sentences(new.blocks[start:])
        for sentence in rest:
            if start + (sentence.start or 0) >= end and passage:
                rest = chain([sentence], rest)
                break
            passage.append(sentence)
        context = copied(old.checkpoints[start])
        context.reader.admit(passage)
        read = islice(context.reader.by_sentence([*passage, *islice(rest, _READ_AHEAD)]), len(passage))
        return self._judged(context, (event for _, events in read for event in events))

    def _parts(self, document: Document) -> list[_SectionText]:
        for source in document.sources:
            self.history.add(source)
        known = {(each.written, self._places(each.spans)): each for each in self._known}
        found = [(blocks, _written(blocks), _spans(blocks)) for blocks in _sections(document.blocks)]
        parts = [_SectionText(*part, known.pop((part[1], self._places(part[2])), None)) for part in found]
        self._known = [part.known for part in parts if part.known]
        return parts

    def _preview_at(self, parts: Sequence[_SectionText]) -> set[Span]:
        """The formulas after the last edited section. A preview is due once the check reaches one of them."""
        last = max((at for at, part in enumerate(parts) if not part.known), default=len(parts) - 1)
        return {span for part in parts[last + 1 :] for span in part.spans} if self._latest else set()

    def _preview(self, new: Sequence[Finding], least: int) -> list[Finding] | None:
        """The new findings with the old ones for the rest, if more than `least` old ones remain."""
        seen = {finding.step.sign for finding in new}
        rest = [finding for finding in self.moved(self._latest) if finding.step.sign not in seen]
        return [*new, *rest] if len(rest) > least else None

    def moved(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings at their places in the latest version, without those whose sign was edited."""
        moved, found = self.history.moved, []
        for finding in findings:
            step = finding.step
            if sign := moved(step.sign):
                before, after, fault = (span and moved(span) for span in (step.before, step.after, step.fault))
                uses = tuple(use._replace(span=span) for use in step.uses if (span := moved(use.span)))
                step = replace(step, sign=sign, before=before, after=after, fault=fault, uses=uses)
                found.append(Finding(step, finding.sides, finding.change))
        return found

    def _places(self, spans: Sequence[Span]) -> object:
        return tuple(map(self.history.place, spans))

    def _alike(self, one: DocumentState, other: DocumentState) -> bool:
        return alike(one, other, self.history.place)

    def _applies(self, known: _CheckedSection, state: DocumentState) -> bool:
        if known.before is state:
            return True
        contexts = copied(known.before), copied(state)
        for context in contexts:
            next(check_section(context, known.section))
        return self._alike(*contexts)


def _sections(blocks: Sequence[Block]) -> list[Sequence[Block]]:
    starts = [at for at, block in enumerate(blocks) if isinstance(block, Break) and block.kind == "section"]
    return [blocks[start:end] for start, end in zip([0, *starts], [*starts, len(blocks)], strict=True)]


def _spans(blocks: Sequence[Block]) -> list[Span]:
    return [block.span for block in blocks if isinstance(block, Maths)]


def _written(blocks: Sequence[Block]) -> tuple[object, ...]:
    """A key for the blocks' content, without their positions."""
    return tuple(
        (block.display, block.labels, block.problem, *map(_spelling, (block.tokens, *sum(block.remarks, ()))))
        if isinstance(block, Maths)
        else block
        for block in blocks
    )


def _spelling(tokens: Sequence[Token]) -> object:
    """The tokens without their spans. They are transposed, since a tuple for each token would be too slow."""
    fields = tuple(zip(*tokens, strict=True))
    return fields[:_SPAN] + fields[_SPAN + 1 :]
