"""A class's answers, as a table of files by problems, with equal wrong answers grouped."""

import csv
import io
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from derive.answers.verdicts import Answer
from derive.output.reports.findings import FileReport, Findings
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
        """The wrong answers under a letter for each mistake, the commonest first."""
        groups: dict[object, list[Cell]] = {}
        for cell in self.cells:
            if cell.answer.verdict == "differs":
                groups.setdefault(cell.answer.mistake, []).append(cell)
        ordered = sorted(groups.values(), key=len, reverse=True)
        return {numeral(rank, "A"): group for rank, group in enumerate(ordered, 1)}

    @cached_property
    def letters(self) -> dict[int, str]:
        """The mistake in each row that has one."""
        return {cell.row: letter for letter, group in self.mistakes.items() for cell in group}

    @property
    def undecided(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.answer.verdict == "undecided"]

    def sign(self, row: int) -> str:
        return SIGNS[self.cells[row].answer.verdict] + self.letters.get(row, "")


class ClassTable:
    """A row for each submission, named without the folder that all of them are in."""

    def __init__(self, findings: Findings) -> None:
        self.files: list[FileReport] = [file for file in findings.files if file.answers]
        self.rows = {id(file): row for row, file in enumerate(self.files)}
        folders = [file.path.split(os.sep)[:-1] for file in self.files]
        shared = len(os.path.commonprefix(folders)) if folders else 0
        self.names = [os.sep.join(file.path.split(os.sep)[shared:]) for file in self.files]
        rows = [[Cell(row, self.names[row], each) for each in file.answers] for row, file in enumerate(self.files)]
        self.columns = [Column(cells) for cells in zip(*rows, strict=True)]


def as_csv(findings: Findings) -> str:
    table, out = ClassTable(findings), io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["file", *(column.problem for column in table.columns)])
    writer.writerows([_as_text(file.path), *(answer.verdict for answer in file.answers)] for file in table.files)
    text = out.getvalue().removesuffix("\n")
    return text if text.isascii() else "\ufeff" + text  # or Excel does not take it for UTF-8


def _as_text(path: str) -> str:
    """A name that no spreadsheet takes for a formula or a number, even one that parts cells at semicolons."""
    path = printable(path).replace(";", "\N{FULLWIDTH SEMICOLON}")
    return path if path[0].isalpha() or path[0] in "/.<" else f"./{path}"
