"""A class's answers, as a table of files by problems, with equal wrong answers grouped."""

import csv
import io
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from derive.answers.verdicts import Answer
from derive.output.reports.files import FileReport, Files
from derive.output.terminal import printable
from derive.reading.documents.containers import numeral

SIGNS = {"matches": "✓", "differs": "✗", "missing": "–", "undecided": "?"}


class Cell(NamedTuple):
    row: int
    name: str  # of the file
    answer: Answer


@dataclass(frozen=True)
class Column:
    cells: tuple[Cell, ...]

    @property
    def problem(self) -> str:
        return self.cells[0].answer.problem

    @property
    def counts(self) -> Counter[str]:
        return Counter(cell.answer.verdict for cell in self.cells)

    @cached_property
    def mistakes(self) -> dict[str, list[Cell]]:
        """The wrong answers, grouped by mistake under the letters A, B, ..., the commonest first."""
        groups: dict[object, list[Cell]] = {}
        for cell in self.cells:
            if cell.answer.verdict == "differs":
                groups.setdefault(cell.answer.mistake, []).append(cell)
        ordered = sorted(groups.values(), key=len, reverse=True)
        return {numeral(rank, "A"): group for rank, group in enumerate(ordered, 1)}

    @cached_property
    def letters(self) -> dict[int, str]:
        """The letter of the mistake in each row that has one."""
        return {cell.row: letter for letter, group in self.mistakes.items() for cell in group}

    @property
    def undecided(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.answer.verdict == "undecided"]

    def sign(self, row: int) -> str:
        return SIGNS[self.cells[row].answer.verdict] + self.letters.get(row, "")


class ClassTable:
    """A row for each submission and a column for each problem. Names leave out the folder that all files share."""

    def __init__(self, files: Files) -> None:
        self.files: list[FileReport] = [file for file in files if file.answers]
        self.rows = {id(file): row for row, file in enumerate(self.files)}
        folders = [file.path.split(os.sep)[:-1] for file in self.files]
        shared = len(os.path.commonprefix(folders)) if folders else 0
        self.names = [os.sep.join(file.path.split(os.sep)[shared:]) for file in self.files]
        rows = [[Cell(row, self.names[row], each) for each in file.answers] for row, file in enumerate(self.files)]
        self.columns = [Column(cells) for cells in zip(*rows, strict=True)]


def as_csv(files: Files) -> str:
    table, out = ClassTable(files), io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["file", *(column.problem for column in table.columns)])
    writer.writerows(
        [_spreadsheet_safe(file.path), *(answer.verdict for answer in file.answers)] for file in table.files
    )
    text = out.getvalue().removesuffix("\n")
    return text if text.isascii() else "\ufeff" + text  # or Excel does not take it for UTF-8


def _spreadsheet_safe(path: str) -> str:
    """The path, changed so that no spreadsheet reads it as a formula or a number, or splits it at a semicolon."""
    path = printable(path).replace(";", "\N{FULLWIDTH SEMICOLON}")
    return path if path[0].isalpha() or path[0] in "/.<" else f"./{path}"
