"""Where the table lies in a text file, judged from the first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from derive.numeric.data.cells import decimal_mark, is_outcome, is_value

SPACES = " "  # as a separator: any run of white space

_DECIMAL_COMMA = re.compile(r"[-+−]?[\d.]+,\d+(?:[eE][-+−]?\d+)?")
_RULE = re.compile(r"(?=.*[-=]{3})[-=:+\s]+")  # under a header, as in Markdown
_TINY = re.compile(r"[-+]?0?[.,](?=\d{17})0{5}\d+")
_YEARS = range(1800, 2200)

Rows = list[list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    header: list[str]  # empty if there is none
    start: int  # how many rows come before the data
    lines: int  # and how many lines, since a quoted cell may hold several
    width: int
    tiny: frozenset[int]  # columns with many zeros after the mark, of which older pandas drops the last digits


def find_layout(lines: Sequence[str]) -> Layout | None:
    """The layout, or None if no row holds a number. Raises `csv.Error` where the lines can be read in two ways."""
    separator, rows = _split(lines)
    if not any(is_value(cell) for row in rows for cell in row):
        return None
    width = Counter(_filled_width(row) for row in rows[::-1] if any(map(is_value, row))).most_common(1)[0][0]
    place, start = _find_header(rows, width)
    while start < len(rows) - 1 and ((width > 1 and not any(rows[start])) or _is_rule(rows[start], start, place)):
        start += 1
    if place is None and _is_header_of_numbers([row for row in rows[start:] if any(row)], start):
        place, start = start, start + 1
    header = [] if place is None else _header(rows[place], separator, width)
    above = _lines_in(lines, separator, start)
    data = [row for row in rows[start:] if any(row)]
    if header and _has_row_names(header, data, separator, lines[above:], lines[above - 1]):
        header = ["", *header]
    if separator == "," and not header:
        _refuse_commas_of_two_kinds(lines[above:], start)
    widest = max(map(len, [header, *rows[start:]]))
    tiny = frozenset(place for row in data for place, cell in enumerate(row) if _TINY.fullmatch(cell))
    return Layout(separator, decimal_mark(data, separator), header, start, above, widest, tiny)


def _split(lines: Sequence[str]) -> tuple[str, Rows]:
    """The first separator that cuts most rows into cells, of which one is a value."""
    for separator in ("\t", ";", "|", ",", SPACES):
        rows = _rows(lines, separator)
        cut = sum(len(row) > 1 and any(map(is_value, row)) for row in rows)
        whole = sum(len(row) == 1 and bool(re.match(r"[-+−.]?\d", row[0]) or is_value(row[0])) for row in rows)
        if cut > whole and not (separator == "," and _is_one_column_with_commas(rows)):
            return separator, rows
    return "\t", _rows(lines, "\t")


def _reader(lines: Sequence[str], separator: str) -> Any:
    if separator == SPACES:
        lines = [re.sub(r"[ \t]+", " ", line.strip(" \t\r")) for line in lines]
    return csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _rows(lines: Sequence[str], separator: str) -> Rows:
    return [[cell.strip() for cell in row] for row in _reader(lines, separator)]


def _lines_in(lines: Sequence[str], separator: str, rows: int) -> int:
    """How many lines the first rows take."""
    reader = _reader(lines, separator)
    list(islice(reader, rows))
    return int(reader.line_num)


def _is_one_column_with_commas(rows: Rows) -> bool:
    """Whether the rows are one name above numbers such as 1,5 or 1,200.5."""
    first = next(place for place, row in enumerate(rows) if any(map(is_value, row)))
    lines = [",".join(row) for row in rows[first:] if row]
    named = first > 0 and len(rows[first - 1]) == 1 and not rows[first - 1][0].startswith("#")
    return named and all(_DECIMAL_COMMA.fullmatch(line) or "," not in line for line in lines)


def _find_header(rows: Rows, width: int) -> tuple[int | None, int]:
    """The index of the header row, if there is one in words, and that of the first row that may be data."""
    valued = [row for row in rows if any(map(is_value, row))]
    counts = Counter(place for row in valued for place, cell in enumerate(row) if is_value(cell))
    numeric = [place for place, count in counts.items() if 2 * count >= max(counts.values())]
    # Above numbers, T is a name such as that of a temperature, and no toss.
    worded = {place for row in valued[1:] or valued for place, cell in enumerate(row) if is_outcome(cell)}

    def share(row: list[str]) -> float:
        cells = [(place, row[place]) for place in numeric if place < len(row)]
        return sum(is_value(cell) and (place in worded or not is_outcome(cell)) for place, cell in cells) / len(numeric)

    def fullness(place: int) -> tuple[bool, int]:
        return rows[place][0][:1] != "#", min(sum(map(bool, rows[place])), width)

    first = max(range(len(rows)), key=lambda place: share(rows[place]))
    above = _block_above(rows, first)
    if headers := [place for place in above if _may_be_header(rows[place], width) and share(rows[place]) < 0.5]:
        # The first of the fullest rows, so that a row of words under the header is an error and is not lost.
        place = max(headers, key=fullness)
        return place, place + 1
    return None, min([first, *[place for place in above if share(rows[place]) > 0]])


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
    """Whether a row can name the columns. A title cannot, since it fills only the first cell."""
    is_remark = width == 1 and re.match(r"sep=|# \S+ ", row[0])
    return _filled_width(row) >= min(width, 2) and not is_remark


def _is_rule(row: list[str], place: int, header: int | None) -> bool:
    return place - 1 == header and bool(_RULE.fullmatch("".join(row))) and sum(map(bool, row)) > 1


def _header(row: list[str], separator: str, width: int) -> list[str]:
    """The names in a row, which NumPy writes as a comment. Empty for a comment that does not name each column."""
    first, *rest = row
    names = [first.lstrip("#").strip(), *rest]
    if separator != SPACES:
        return names
    names = names[not names[0] and first != "" :]
    if len(names) > width and not first.startswith("#"):
        raise csv.Error(
            f"the header has {len(names)} names for {width} columns: put quotes round a name with a space in it"
        )
    return names if len(names) <= width else []


def _is_header_of_numbers(rows: Rows, start: int) -> bool:
    """Whether the first row holds years, or column numbers as pandas writes. Raises `csv.Error` in doubt."""
    top, *rest = rows
    places = [place for place, cell in enumerate(top) if is_value(cell)]
    if not rest or not places or not all(top[place].isdecimal() for place in places):
        return False
    numbers = [int(top[place]) for place in places]
    columns = [[row[place] for row in rest if place < len(row)] for place in places]
    has_corner = places[0] > 0 and all(is_value(row[places[0] - 1]) for row in rest if len(row) >= places[0])
    if len(numbers) > 1 and numbers[0] in _YEARS and all(0 < b - a <= 10 for a, b in pairwise(numbers)):
        if not any(cell.isdecimal() and int(cell) in _YEARS for column in columns for cell in column):
            return True
        is_doubtful = not all(map(_is_near_some_cell, numbers, columns))
    elif numbers == list(range(len(numbers))) or (len(numbers) > 1 and numbers == list(range(1, len(numbers) + 1))):
        is_over_decimals = len(numbers) > 2 and all("." in cell for column in columns for cell in column)
        if has_corner or is_over_decimals or (not top[0] and all(row[0] for row in rest)):
            return True
        is_doubtful = numbers[0] == 0 and _may_be_column_numbers(numbers, columns)
    else:
        return False
    if is_doubtful:
        raise csv.Error(
            f"row {start + 1} may be the column numbers or years of a header: delete it if so, or add a header above"
        )
    return False


def _may_be_column_numbers(numbers: Sequence[int], columns: Rows) -> bool:
    first = [0, *[int(cell) if cell.isdecimal() else -1 for cell in columns[0]]]
    is_grid = len(first) > 2 and first[1] > 0 and len({b - a for a, b in pairwise(first)}) == 1
    return not is_grid and (len(numbers) > 2 or not all(map(_is_near_some_cell, numbers, columns)))


def _is_near_some_cell(number: int, column: Sequence[str]) -> bool:
    """Whether the column has a whole number within 5 of this one."""
    return any(cell.lstrip("-").isdecimal() and abs(int(cell) - number) <= 5 for cell in column)


def _has_row_names(header: list[str], data: Rows, separator: str, lines: Sequence[str], above: str) -> bool:
    """Whether each row starts with a label that the header has no cell for, as R's `write.table` saves it."""
    if any(len(row) != len(header) + 1 for row in data) or not any(row[-1] for row in data):
        return False
    if above.startswith('"') and lines[0].startswith('"'):
        return True
    labels = [row[0] for row in data]
    counts = labels in ([str(first + place) for place in range(len(data))] for first in (0, 1))
    is_indented = separator == SPACES and above.startswith(" ")  # as pandas and R print a table
    # A comma may also stand inside a number.
    return separator != "," and is_value(data[0][-1]) and (counts or is_indented or not any(map(is_value, labels)))


def _refuse_commas_of_two_kinds(lines: Sequence[str], start: int) -> None:
    for number, line in enumerate(lines, start + 1):
        if ", " in line and '"' not in line and (found := re.search(r"\d+,\d{3}\b", line)):
            raise csv.Error(f"row {number}: {found[0]!r} may be one number or two: remove the comma, or add a space")


def _filled_width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)
