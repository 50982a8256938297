"""One open document: its latest findings, and the fixes for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from derive.editor.fixes import Fix, fixes
from derive.editor.rechecking import Finding, Rechecker
from derive.reading.blocks import Note, ReadError, Span
from derive.reading.documents import Format, Memory, Reading, read_file, read_text

MOST_PROPOSALS = 4  # edits that are tried for one fix


@dataclass(frozen=True)
class Settings:
    assume: str = ""
    preamble: Path | None = None
    root: Path | None = None


class Buffer:
    """One open document. `path` is None for text that has never been saved."""

    def __init__(self, path: Path | None, format: Format | None, settings: Settings) -> None:
        self.path, self.format, self.settings = path, format, settings
        self.name = str(path or "<untitled>")
        self.findings: list[Finding] = []  # whose signs are in this file, and not in one that it inputs
        self.notes: tuple[Note, ...] = ()
        self._rechecker = Rechecker(settings.assume)
        self._memory = Memory()

    def check(self, text: str) -> Iterator[bool]:
        """Check a new version in short stages, yielding after each whether there are new findings to show."""
        try:
            document = self._read(text)
        except ReadError as error:
            self.findings, self.notes = [], (Note(str(error)),)
            yield True
            return
        for found in self._rechecker.check(document):
            if found is not None:
                self.findings = [each for each in found if each.step.sign.source.path == self.name]
                self.notes = document.notes
            yield found is not None

    def fix(self, finding: Finding) -> Fix | None:
        """The first proposed edit after which the step is confirmed, if any."""
        step = finding.step
        if finding.change is None or step.fault is None and finding.change[0].op != "rel":
            return None  # with no fault, the mend is to the line before, which may well be right
        for proposal in islice(fixes(*finding.change, step.sign), MOST_PROPOSALS):
            span = self._rechecker.history.moved(proposal.span)
            if span and span.source is step.sign.source and self._confirms(Fix(span, proposal.text), step.sign):
                return _narrowed(Fix(span, proposal.text))
        return None

    def _confirms(self, fix: Fix, sign: Span) -> bool:
        (source, start, end), text = fix
        at = sign.start + (len(text) - (end - start)) * (sign.start >= end)
        document = self._read(source.text[:start] + text + source.text[end:])
        step = self._rechecker.step_at(document, at)
        return step is not None and step.verdict in ("tested", "proved")

    def _read(self, text: str) -> Reading:
        preamble, root, memory = self.settings.preamble, self.settings.root, self._memory
        if self.path is None:
            return read_text(text, self.format, path=self.name, preamble=preamble, root=root, memory=memory)
        return read_file(self.path, self.format, preamble=preamble, root=root, unsaved=text, memory=memory)


def _narrowed(fix: Fix) -> Fix:
    """The fix without the common suffix of the old and new text."""
    (source, start, end), text = fix
    while text and start < end and text[-1] == source.text[end - 1]:
        text, end = text[:-1], end - 1
    return Fix(Span(source, start, end), text)
