"""A document as the rest of the reader sees it: prose, formulas as tokens, and the breaks between them."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self


class ReadError(ValueError):
    """A file or formula that cannot be read. The message is for the user, as is the `remedy` if there is one."""

    remedy = ""

    def remedied_by(self, remedy: str) -> Self:
        self.remedy = remedy
        return self


@dataclass(eq=False)
class Source:
    """The text of one file, or of one notebook cell, with `\\n` line ends."""

    path: str
    text: str = field(repr=False)
    cell: int | None = None

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.text.split("\n"):
            starts.append(starts[-1] + len(line) + 1)
        return starts

    def position(self, offset: int) -> tuple[int, int]:
        """The 1-based line and column of a character."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def offset(self, line: int) -> int:
        """The offset at which a 1-based line starts. For a line after the last, it lies past the end of the text."""
        return self._line_starts[min(line, len(self._line_starts)) - 1]

    def line(self, number: int) -> str:
        return self.text[self._line_starts[number - 1] : self._line_starts[number] - 1]


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]


def joined(first: Span, last: Span) -> Span:
    """The span from the start of `first` to the end of `last`; just `first` if they are in different sources."""
    if first.source is last.source and last.end > first.end:
        return Span(first.source, first.start, last.end)
    return first


class Token(NamedTuple):
    """One unit of mathematics, after macro expansion and in its one canonical spelling.

    `text` is a command (`\\frac`), one character (digits come one by one), `\\begin{name}` or `\\end{name}`; or, where
    `word` is set, upright text: `log`, `Var`, `T`, `subject to`. A macro's tokens have the span of its use.
    """

    text: str
    span: Span
    word: bool = False
    spaced: bool = False  # white space, or a spacing command, comes just before it
    note: str = ""  # the words set over or under a relation sign: `def`, `!`, `iid`, the label in an `\\eqref`
    variant: str = ""  # how a letter or font was written, where that is its second spelling: `\varphi`, `\mathscr`


Remark = tuple[tuple[Token, ...], tuple[Token, ...]]  # a part under or over a brace, and what is written there


@dataclass(frozen=True)
class Prose:
    """Running text without markup."""

    text: str
    span: Span | None = field(default=None, compare=False)  # a stretch of the source that holds it


@dataclass(frozen=True)
class Maths:
    """One inline formula or one display. Rows end in `\\\\` and columns in `&`, as in LaTeX."""

    tokens: tuple[Token, ...]
    span: Span
    display: bool
    labels: tuple[tuple[str, int], ...] = ()  # each `\\label`, with the number of tokens before it
    problem: str = ""  # why the tokens are incomplete, such as a macro that expands itself
    remarks: tuple["Remark", ...] = ()


@dataclass(frozen=True)
class Break:
    """A boundary.

    - `section`: a heading or the start of a problem, with its `title`; `level` 1 is the outermost.
    - `open`, `close`: round a block whose `title` is theorem, lemma, proposition, corollary, definition, example,
      remark, exercise, problem, question, proof or solution.
    - `item`: starts an item of a list, or a row of a table, that is `level` lists deep. `title` is its label without
      brackets, such as `b` or `2`, and empty for a bullet. A `close` with the title `list` ends the list.

    Blocks and lists nest properly, and each is closed. A section may start inside one. Any other break also ends a
    paragraph, and no `line` or `paragraph` stands next to it.
    """

    kind: Literal["line", "paragraph", "item", "section", "open", "close"]
    level: int = 0
    title: str = ""
    run_in: bool = False  # only words mark it, such as "Lemma 2." or "(b)", so where it ends is a guess
    number: str = field(default="", compare=False)  # that the markup gives a section, a problem or a solution


Block = Prose | Maths | Break


class Note(NamedTuple):
    """Something that was not read, such as a missing `\\input`, and why."""

    text: str
    span: Span | None = None
    file: Path | None = None  # the file that was left out, which may yet be checked in its own right


@dataclass(frozen=True)
class Document:
    """The blocks of a text in order, with its sources and what was not read."""

    blocks: tuple[Block, ...]
    sources: tuple[Source, ...]  # the file itself first, then each file or cell whose body was read
    notes: tuple[Note, ...] = ()
    skipped: tuple[Span, ...] = ()  # the displays that `derive: skip` left out
    apart: frozenset[tuple[str, str]] = frozenset()  # each variant spelling that is a separate symbol, with its letter
    boxes: tuple[Span, ...] = ()  # what is framed or highlighted, as an answer is
    struck: tuple[Span, ...] = ()  # what is crossed out; it is read like the rest
