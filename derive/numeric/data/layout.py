"""Where the table lies in a text file, and how its numbers are written, judged from the first lines."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

SPACES = " "  # as a separator: any run of white space
OUTCOMES = (("t", "h"), ("tails", "heads"), ("tail", "head"), ("false", "true"), ("f", "t"), ("no", "yes"))

_NUMBER = re.compile(r"[-+−]?[$€£]?\d[\d.,]*(?:[eE][-+−]?\d+)?%?|[-+−]?[.,]\d+")
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "?", "-"}
_DECIMAL_COMMA = re.compile(r"[-+−]?\d+,\d+(?:[eE][-+−]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    header: list[str]  # empty if there is none
    start: int  # how many rows come before the data
    width: int


def find_layout(head: str) -> Layout | None:
    """The layout, or None if no row holds a number."""
    separator, rows = _split(head)
    valued = [row for row in rows if any(map(_is_value, row))]
    if not valued:
        return None
    counts = Counter(place for row in valued for place, cell in enumerate(row) if _is_value(cell))
    numeric = [place for place, count in counts.items() if 2 * count >= max(counts.values())]
    width = Counter(_filled_width(row) for row in valued[::-1]).most_common(1)[0][0]
    # Above numbers, T is a name such as that of a temperature, and no toss.
    worded = {place for row in valued[1:] or valued for place, cell in enumerate(row) if _is_outcome(cell)}

    def share(row: list[str]) -> float:
        cells = [(place, row[place]) for place in numeric if place < len(row)]
        return sum(_is_value(cell) and (place in worded or not _is_outcome(cell)) for place, cell in cells) / len(
            numeric
        )

    first = max(range(len(rows)), key=lambda place: share(rows[place]))
    above = _block_above(rows, first)
    headers = [place for place in above if _may_be_header(rows[place], width) and share(rows[place]) < 0.5]
    if headers:
        # The first of the fullest rows, so that a row of words under the header is an error and is not lost.
        place = max(headers, key=lambda place: (rows[place][0][:1] != "#", min(_filled(rows[place]), width)))
        header, start = " \0".join(rows[place]).lstrip("#").split(" \0"), place + 1
        header = [cell.strip() for cell in header[separator == SPACES and not header[0] :]]
    else:
        header, start = [], min([first, *[place for place in above if share(rows[place]) > 0]])
    while width > 1 and not any(rows[start]):
        start += 1
    if not header and _may_be_column_numbers([row for row in rows[start:] if any(row)]):
        raise csv.Error(
            f"row {start + 1} may be the column numbers that pandas writes: delete it, or add a header above"
        )
    commas = [cell for row in rows[start:] for cell in row if _DECIMAL_COMMA.fullmatch(cell)]
    points = sum("." in cell and _is_value(cell) for row in rows[start:] for cell in row)
    is_decimal = len(commas) > points and (separator == ";" or not all(map(_THOUSANDS.fullmatch, commas)))
    return Layout(separator, "," if is_decimal else ".", header, start, max(len(header), *map(len, rows[start:])))


def _split(head: str) -> tuple[str, Rows]:
    """The first separator that cuts most rows into cells, of which one is a value."""
    for separator in ("\t", ";", "|", ",", SPACES):
        rows = _rows(head, separator)
        cut = sum(len(row) > 1 and any(map(_is_value, row)) for row in rows)
        whole = sum(len(row) == 1 and bool(re.match(r"[-+−.]?\d", row[0]) or _is_value(row[0])) for row in rows)
        if cut > whole and not (separator == "," and _is_one_column_with_commas(rows)):
            return separator, rows
    return "\t", _rows(head, "\t")


def _rows(head: str, separator: str) -> Rows:
    text = re.sub(r"[ \t]+", " ", re.sub(r"(?m)^[ \t]+|[ \t]+$", "", head)) if separator == SPACES else head
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _is_one_column_with_commas(rows: Rows) -> bool:
    """One name straight above numbers such as 1,5."""
    first = next(place for place, row in enumerate(rows) if any(map(_is_value, row)))
    lines = [",".join(row) for row in rows[first:] if row]
    named = first > 0 and len(rows[first - 1]) == 1 and not rows[first - 1][0].startswith("#")
    return named and all(_DECIMAL_COMMA.fullmatch(line) or "," not in line for line in lines)


def _block_above(rows: Rows, first: int) -> range:
    """The nearest run of rows above the first whole row of data. An empty row parts a title from it."""
    end = first
    while end and not any(rows[end - 1]):
        end -= 1
    start = end
    while start and any(rows[start - 1]):
        start -= 1
    return range(start, end)


def _may_be_header(row: list[str], width: int) -> bool:
    """A title fills one cell, the first. A header names the columns, but perhaps not the index on its left."""
    is_remark = width == 1 and re.match(r"sep=|# \S+ ", row[0])
    return _filled_width(row) >= min(width, 2) and not is_remark


def _may_be_column_numbers(rows: Rows) -> bool:
    """0, 1, 2, ... above nothing but decimals."""
    skipped = int(not rows[0][0])
    top, *rest = [row[skipped:] for row in rows]
    return bool(rest) and top == list(map(str, range(len(top)))) and all("." in cell for row in rest for cell in row)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _filled_width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _is_value(cell: str) -> bool:
    """Whether a cell is meant as data, even if it will be refused."""
    return bool(_NUMBER.fullmatch(cell)) or _is_outcome(cell) or cell.lower() in _MISSING


def _is_outcome(cell: str) -> bool:
    return any(cell.lower() in pair for pair in OUTCOMES)
