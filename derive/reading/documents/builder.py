"""Collects the blocks of a document, whatever its format."""

import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from derive.reading.blocks import Block, Break, Document, Maths, Note, Prose, ReadError, Source, Span, joined
from derive.reading.documents import limits
from derive.reading.documents.containers import Container, Containers, kind_of
from derive.reading.documents.macros import Macros
from derive.reading.documents.memory import Memory
from derive.reading.documents.variants import told_apart, variants_apart
from derive.reading.patterns import Lazy

PROBLEM_WORDS = "problem|exercise|question|task|aufgabe|exercice|ejercicio|problema"
_NOT_MARKED = "this looks like mathematics, but was not read: no `$` or known environment marks it"
# What starts a problem or one of its parts, at the start of a line.
MARKER = Lazy(
    rf"""^[ \t]*+(?:(?P<problem>(?i:{PROBLEM_WORDS})[ ]\#?(?:\d+(?:\.\d+)*+[a-z]?|[A-Z]\b)
            |(?:Ex|Prob)\.[ ]\d+[a-z]?|Q\d+[a-h]?(?=[.:)]|[ ]?\([a-h]\)|[ ]*$)|[A-Z]\.\d{{1,2}}(?=[ .:)]))
        (?![ ][a-z](?![.)])|,)[.:)]?
    |(?:(?:Part[ ])?\(?(?P<part>[a-h]|[ivx]{{1,4}}|\d{{1,2}}[a-h]?)\)[.:]?|Part[ ](?P<named>[a-hA-H])(?:[.:]|[ ]*$)
        |(?P<both>\d{{1,2}}\.?[ ]?\([a-h])\)[.:]?|(?P<number>\d{{1,2}}[a-h]?|[a-h])\.)
        (?=\s|$)(?![ ]*[=+*/^<>]))""",
    re.VERBOSE | re.MULTILINE,
)
_ANSWER = Lazy(r"(?i)\W*(?:my |your )?(?:solutions?|answers?|proof)\b(?:\W*$|\W+(?:to|of|for)?\W*(\d))")
_REFERS = Lazy(r"(?:\b(?:parts?|in|from|by|of|see|and|or|to|using|with|as|than|for|equation)|[,(])\s*\Z", re.I)
# The head of a block that has no marked end, at the start of a paragraph.
_HEAD = Lazy(
    r"\s*(Theorem|Lemma|Proposition|Corollary|Claim|Definition|Example|Proof|Solution)"
    r"(?: ([A-Z]?[\d.]*\d))?(?: \([^()\n]{1,80}\))? ?(?:[.:]|\s*\Z)"
)
# Mathematics with no delimiters round it: a sign that only a formula has, on a line with an equals sign.
_UNDELIMITED = Lazy(r"&=|[\w)}]\^[\w({\\]|\\(?:d?frac|sum|prod|int|sqrt|partial|left)(?![a-z])|[\d)] ?[+*] ?[\d(].* = ")
_WEAK = (Break("line"), Break("paragraph"))


@dataclass(frozen=True)
class Reading(Document):
    """A document, with the other files that it uses."""

    files: frozenset[Path] = frozenset()  # every LaTeX file that was read, if only for its macros
    pictures: frozenset[str] = frozenset()  # the names, without folder or suffix, of the figures that it shows


class Builder:
    """Receives text, formulas and structure from a format's reader, and makes the blocks of a `Reading`."""

    def __init__(self, memory: Memory | None = None) -> None:
        self.memory = memory
        self.blocks: list[Block] = []
        self.sources: list[Source] = []
        self.files: set[Path] = set()
        self.notes: dict[object, Note] = {}
        self.skipped: list[Span] = []
        self.macros = Macros()
        self.containers = Containers(self._add_break)
        self.undelimited_lines: list[Span] = []
        self.pictures: set[str] = set()
        self.skip_in: Source | None = None  # the file whose next display is to be left out
        self.assumptions: list[Block] = []  # the blocks that came from `derive: assume`
        self.boxes: list[Span] = []
        self.struck: list[Span] = []
        self.counters: dict[str, int] = {}  # of LaTeX's headings, and of problems where the document has set it
        self._text: list[str] = []
        self._places: list[Span] = []  # of that text
        self._heading_level = 1
        self._problem_level = 0

    def prose(self, text: str, span: Span | None = None) -> None:
        self._text.append(text)
        if span:
            self._places.append(span)

    def maths(self, maths: Maths) -> None:
        if len(self.blocks) > limits.BLOCKS:
            raise ReadError(f"the document has more than {limits.BLOCKS:,} formulas and stretches of text")
        if maths.display and self.skip_in is maths.span.source and (maths.tokens or maths.problem):
            self.skip_in = None
            self.skipped.append(maths.span)
            self.boundary("paragraph")
        elif maths.tokens or maths.problem:
            self.flush()
            self.blocks.append(maths)

    def label(self, name: str) -> None:
        """Attach a label to the display that has just ended."""
        for at in range(len(self.blocks) - 1, max(len(self.blocks) - 3, -1), -1):
            if isinstance(maths := self.blocks[at], Maths) and maths.display and len(maths.labels) < 100:
                self.blocks[at] = replace(maths, labels=((name, 0), *maths.labels))
                return

    def boundary(self, kind: Literal["line", "paragraph"]) -> None:
        self.flush()
        self._add_break(Break(kind))

    def open(self, container: Container) -> None:
        self.flush()
        self.containers.open(container)

    def close(self, key: str) -> None:
        self.flush()
        self.containers.close(key)

    def item(self, label: str | None = None) -> None:
        self.flush()
        self.containers.item(label)

    def heading(self, level: int, title: str, number: str = "") -> None:
        if answer := _ANSWER.fullmatch(title):  # it belongs to its problem, whose declarations still hold
            self.flush()
            self.containers.run_in_block("proof" if "proof" in title.lower() else "solution", answer[1] or "")
            return
        self.flush()
        self.containers.end_run_ins()
        at = len(self.blocks) - 1 - self.just_opened()
        if at >= 0 and self.blocks[at] == Break("section", self._problem_level, title.partition(" ")[0]):
            if isinstance(own := self.blocks[at], Break):  # a `\problem` command that prints its own heading
                self.blocks[at] = replace(own, level=level, title=title)
        else:
            self._add_break(Break("section", level, title, number=number))
        self._heading_level = level
        if (marker := MARKER.match(title)) and marker["problem"]:
            self._problem_level = level
        elif level <= self._problem_level:
            self._problem_level = 0

    def problem(self, title: str, number: str = "") -> None:
        self.flush()
        self.containers.end_run_ins()
        self._problem_level = self._problem_level or self._heading_level + 1
        self._add_break(Break("section", self._problem_level, title, number=number))

    def note(self, text: str, span: Span | None = None, file: Path | None = None) -> None:
        """Record that something was not read, at most once for each line."""
        line = span and (span.source.path, span.source.cell, span.source.position(span.start)[0])
        self.notes.setdefault((text, line), Note(text, span, file))

    def undelimited(self, text: Span) -> None:
        """Record each line of running text that looks like an equation."""
        start = text.start
        for line in text.text.split("\n"):
            if "=" in line and _UNDELIMITED.search(line[:1000]):
                self.undelimited_lines.append(Span(text.source, start, start + len(line)))
            start += len(line) + 1

    def picture(self, path: str) -> None:
        self.pictures.add(PurePosixPath(path).stem.lower())

    def flush(self) -> None:
        """Turn the text so far into prose, broken where a line starts a problem or a part."""
        if not self._text:
            return
        text, self._text, done = "".join(self._text), [], 0
        place, self._places = joined(self._places[0], self._places[-1]) if self._places else None, []
        if (head := _HEAD.match(text)) and self._starts_line() and not self.just_opened():
            self.containers.run_in_block(kind_of(head[1]), head[2] or "")
        for marker in MARKER.finditer(text):
            before = text[max(done, marker.start() - 80) : marker.start()]
            at_start = marker.start() - done <= 80 and not before.strip() and self._starts_line()
            is_next = (
                not marker["problem"] and self.containers.expects(_label_of(marker)) and not _REFERS.search(before)
            )
            follows_on = "\n" in before or not marker.start() and marker[0].startswith(" (") and "(a" not in marker[0]
            if before.rstrip()[-1:] in (".", ":", "?", "!") or at_start or is_next and follows_on:
                self._add_prose(text[done : marker.start()], place)
                done = marker.start() + self.take_markers(text[marker.start() : marker.end() + 20])
        self._add_prose(text[done:], place)

    def take_markers(self, line: str) -> int:
        """Break at each marker that starts a line, as in `Problem 2. (a)`, and return their length."""
        done = 0
        while done < 40 and (marker := MARKER.match(line[done:])):
            self.flush()
            if marker["problem"]:
                self.problem(marker["problem"])
            else:
                self.containers.run_in_item(_label_of(marker))
            done += marker.end()
        return done

    def document(self) -> Reading:
        self.flush()
        self.containers.close_from(0)
        for span in self.undelimited_lines:
            self.note(_NOT_MARKED, span)
        if self.pictures and all(isinstance(block, Break) for block in self.blocks):
            self.note("it shows only pictures, which are not read")
        apart = variants_apart([block.tokens for block in self.blocks if isinstance(block, Maths)])
        notes, files, pictures = tuple(self.notes.values()), frozenset(self.files), frozenset(self.pictures)
        blocks, boxes, struck = told_apart(self.blocks, apart), tuple(self.boxes), tuple(self.struck)
        return Reading(blocks, tuple(self.sources), notes, tuple(self.skipped), apart, boxes, struck, files, pictures)

    def _starts_line(self) -> bool:
        last = self.blocks[-1] if self.blocks else None
        return last is None or isinstance(last, Break) or (isinstance(last, Maths) and last.display)

    def just_opened(self, marked: bool = False) -> bool:
        """Whether the last block opens a theorem-like container. With `marked`, it must be opened by markup."""
        last = self.blocks[-1] if self.blocks else None
        return isinstance(last, Break) and last.kind == "open" and not (marked and (last.run_in or self._text))

    def _add_prose(self, text: str, span: Span | None) -> None:
        text = " ".join(f"|{text}|".split())[1:-1]  # the bars keep a space at either end
        if self.blocks and isinstance(last := self.blocks[-1], Prose) and len(last.text) < 10_000:
            span = joined(last.span, span) if last.span and span else span or last.span
            self.blocks[-1] = Prose((last.text + text).replace("  ", " "), span)
        elif text.strip() or (text and not self._starts_line()):
            self.blocks.append(Prose(text.lstrip() if self._starts_line() else text, span))

    def _add_break(self, new: Break) -> None:
        """Append a break. A line or paragraph break is dropped next to a stronger one."""
        if self.blocks and self.blocks[-1] == Prose(" "):
            self.blocks.pop()
        last = self.blocks[-1] if self.blocks else None
        if isinstance(last, Break) and last in _WEAK:
            self.blocks[-1] = last if new.kind == "line" else new
        elif new not in _WEAK or isinstance(last, Prose | Maths):
            self.blocks.append(new)


def _label_of(marker: re.Match[str]) -> str:
    """The label in a marker, such as `b`, `2` or `2b`."""
    return re.sub(r"\W", "", marker[marker.lastgroup or 0]).lower()
