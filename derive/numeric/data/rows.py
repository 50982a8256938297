"""Which rows of a table are observations. Spacing and footnotes are passed over, and any other row is an error."""

import re

import pandas as pd

from derive.numeric.data.cells import is_value
from derive.numeric.data.layout import SPACES, Layout
from derive.numeric.data.summaries import find_summary
from derive.reading.blocks import ReadError

_FOOTNOTE = re.compile(r"#.*|[^\W\d].*?[\s:].*|\[\d+ rows x \d+ columns\]")
_MOST_FOOTNOTES = 20


def observations(frame: pd.DataFrame, layout: Layout, path: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows and columns that hold data, and a note on any text that is left out. The index numbers the rows."""
    notes = []
    if (first := _first_footnote(frame)) is not None:
        frame = frame.loc[: first - 1]
        notes.append(f"the text from row {first} on is taken for a footnote")
    named = [place for place, name in enumerate(layout.header) if name]
    frame = frame.drop(columns=[place for place in frame if place not in named and frame[place].isna().all()])
    frame = _without_empty_rows(frame)
    if frame.empty:
        return frame, notes
    if found := _misread_row(frame, layout, named):
        raise ReadError(f"{path}, row {found[0]}: {found[1]}")
    if summary := find_summary(frame, layout.decimal):
        if summary.is_certain:
            raise ReadError(f"{path}, row {summary.row}: {summary.evidence}, which is no observation: remove the row")
        notes.append(f"row {summary.row} is taken as data, though {summary.evidence}: remove it if it is a summary")
    return frame, notes


def _first_footnote(frame: pd.DataFrame) -> int | None:
    """The first of the last rows that are comments, or are phrases with no number below an empty row."""
    first = below = None
    for row, cells in frame.tail(_MOST_FOOTNOTES)[::-1].iterrows():
        filled = [str(cell).strip() for cell in cells.dropna()]
        if filled and not filled[0].startswith("#"):
            if any(map(is_value, filled[1:])) or not _FOOTNOTE.fullmatch(" ".join(filled)):
                break
            below = row
        elif filled or below is not None:
            first, below = row if filled else below, None
    return first


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """A row with nothing in it is spacing, except amid a single column, where it is a missing value."""
    filled = frame.notna().any(axis=1)
    if frame.shape[1] == 1:
        filled = filled[::-1].cummax()[::-1]
    return frame if filled.all() else frame[filled]


def _misread_row(frame: pd.DataFrame, layout: Layout, named: list[int]) -> tuple[int, str] | None:
    """A row that would be misread, and why."""
    for place in frame:
        if named and place > named[-1]:
            is_split = layout.separator == "," and frame[place].dtype.kind in "iuf"
            advice = ": is there a comma inside a number?" * is_split
            return frame[place].first_valid_index(), f"there are more cells than the header has names{advice}"
        if (
            frame[place].dtype.kind not in "iufb"
            and (row := _row_with_open_quote(frame[place], layout.separator)) is not None
        ):
            return row, 'a quotation mark (") opens a cell that runs over the next rows: remove it, or close it'
    last = frame.iloc[:, -1].isna()
    if layout.separator == SPACES and last.any():
        return last.idxmax(), "a cell is missing, and spaces do not show which: fill it in, or delete the row"
    return None


def _row_with_open_quote(column: pd.Series, separator: str) -> int | None:
    """The row of a cell with a line break in it and what looks like further cells."""
    broken = (cell for cell in column.unique() if isinstance(cell, str) and "\n" in cell)
    found = [cell for cell in broken if separator in cell and any(map(is_value, re.split(f"[{separator}\r\n]", cell)))]
    return int((column == found[0]).idxmax()) if found else None
