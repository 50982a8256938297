"""A write-up as plain data. Prose is text with LaTeX between dollar signs, and each writer escapes the text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

_INLINE_MATHS = re.compile(r"\$([^$]+)\$")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True, eq=False)
class DisplayRow:
    """One relation, in LaTeX. With no `left`, it continues the row above."""

    left: str
    sign: str
    right: str
    reason: str = ""  # prose
    boxed: bool = False
    given: bool = False  # a definition, an assumption or a cited theorem, which no check can confirm

    @property
    def shown(self) -> str:
        return rf"\boxed{{{self.right}}}" if self.boxed else self.right

    @property
    def latex(self) -> str:
        return f"{self.left} {self.sign} {self.right}".strip()


@dataclass(frozen=True)
class Display:
    rows: tuple[DisplayRow, ...]


@dataclass(frozen=True)
class TableBlock:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]  # each cell is prose


@dataclass(frozen=True)
class Listing:
    code: str


@dataclass(frozen=True)
class Series:
    kind: Literal["curve", "points", "histogram", "mark"]  # a mark is a vertical line at each x
    label: str
    x: Sequence[float]
    y: Sequence[float] = ()


@dataclass(frozen=True)
class Figure:
    caption: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]


Block = Heading | Paragraph | Display | TableBlock | Listing | Figure


@dataclass(frozen=True)
class Page:
    title: str
    blocks: tuple[Block, ...]

    def figure_files(self, name: str) -> dict[str, Figure]:
        """The file for each figure, beside a write-up called `name`."""
        figures = [block for block in self.blocks if isinstance(block, Figure)]
        return {f"{name}-{number}.png": figure for number, figure in enumerate(figures, 1)}

    def file_of(self, figure: Figure, name: str) -> str:
        return next(file for file, other in self.figure_files(name).items() if other is figure)


def convert(prose: str, text: Callable[[str], str], maths: Callable[[str], str]) -> str:
    """Prose with one function applied to its text and another to its formulas."""
    parts = _INLINE_MATHS.split(" ".join(prose.split()))
    return "".join((maths if position % 2 else text)(part) for position, part in enumerate(parts))


def wrap(prose: str, width: int) -> str:
    """Break prose at spaces, but never inside a formula."""
    lines = [""]
    for word in re.findall(r"(?:\\.|\$[^$]+\$|\S)+", prose):
        if lines[-1] and len(lines[-1]) + len(word) >= width and word[0].isalpha():
            lines.append(word)
        else:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    return "\n".join(lines)
