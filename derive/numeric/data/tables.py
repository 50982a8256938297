"""CSV, TSV and `.npy` files as tables, read by pandas and NumPy."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from derive.numeric.data import cells, rows
from derive.numeric.data.layout import SPACES, Layout, find_layout
from derive.numeric.runtime.arrays import Array
from derive.reading.blocks import ReadError
from derive.reading.documents.sources import decode

_HEAD = 2**20  # the layout is judged from the start of a file
_PLAIN_ASCII = re.compile(rb"[\t\n -~]*")
_INDEX_NAMES = re.compile(r"|Unnamed: \d+(?:\.\d+)?|\.\.\.\d+")  # as pandas and readr call a column with no name
_COUNTERS = re.compile(r"(?i:(?:.+[ _])?id|index|idx|row|rownames|obs|no\.?|nr\.?|level_0)|.*[a-z]I[dD]")


@dataclass(frozen=True)
class Table:
    """Cells as the file has them. The frame's index is each row's number, as a spreadsheet shows it."""

    path: str
    frame: pd.DataFrame
    has_header: bool
    decimal: str = "."
    notes: tuple[str, ...] = ()  # what was passed over that might have been data

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, wanted: str, *, by_place: bool = True) -> str:
        """The column of this name, in any letter case, or at this place, counting from 1."""
        places = {str(place): name for place, name in enumerate(self.columns, 1) if by_place}
        alike = [name for name in self.columns if name.casefold() == wanted.strip().casefold()]
        if wanted in self.columns or len(alike) == 1 or wanted in places:
            return wanted if wanted in self.columns else alike[0] if len(alike) == 1 else places[wanted]
        raise ReadError(f"{self.path} has no column {wanted!r}; its columns are {_listed(self.columns)}")

    def place(self, position: int, column: str) -> str:
        return f"{self.path}, row {self.frame.index[position]}, column {column!r}"

    def numbers(self, column: str, *, outcomes: bool = False, advice: str = "") -> Array:
        """A column as finite floats. With `outcomes`, H and T and the like stand for 1 and 0."""
        values = cells.to_numbers(self.frame[column], self.decimal, cells.OUTCOMES if outcomes else cells.TRUTH)
        good = np.isfinite(values)
        if not good.all():
            position = int(np.argmin(good))
            cell = self.frame[column].iloc[position]
            text = "" if pd.isna(cell) else str(cell).strip()
            fault = cells.fault(text, outcomes and not good.any(), self.decimal)
            fault += "" if good.any() or cells.is_value(text) else advice
            others = f" ({np.sum(~good)} cells of this column are at fault)" * int(np.sum(~good) > 1)
            raise ReadError(f"{self.place(position, column)}: {fault}{others}")
        return values

    def matrix(self, columns: Sequence[str], advice: str = "") -> pd.DataFrame:
        return pd.DataFrame({column: self.numbers(column, advice=advice) for column in columns}, copy=False)

    def numbers_the_rows(self, column: str) -> bool:
        """Whether a column seems to be an index, by its name or, where it has none, by counting from 0."""
        values = self.frame[column]
        if values.dtype.kind not in "iuf":
            return False
        if not self.has_header:
            return column == self.columns[0] and np.array_equal(values, np.arange(len(values)))
        is_index_saved_twice = column == "X" and bool(self.notes) and np.array_equal(values, 1 + np.arange(len(values)))
        return is_index_saved_twice or bool(_COUNTERS.fullmatch(column) and values.is_unique and not (values % 1).any())


@dataclass(frozen=True)
class Sample:
    """One column of observations."""

    values: Array
    name: str
    table: Table

    def place(self, position: int) -> str:
        return self.table.place(position, self.name)


def sample_in(table: Table, column: str | None = None, *, option: str = "--column") -> Sample:
    """The column that is named, or else the table's only row or only column of values. `option` is how to name one."""
    if column is None and len(table.frame) == 1 and not table.has_header:
        frame = table.frame.T.set_axis(["x1"], axis=1).set_axis([table.frame.index[0]] * len(table.columns))
        table = replace(table, frame=frame)
    valued = [name for name in table.columns if _holds_values(table.frame[name])] or table.columns
    if column is None and len(valued) > 1:
        raise ReadError(f"{table.path} has the columns {_listed(table.columns)}: choose one with {option}")
    name = valued[0] if column is None else table.find(column)
    return Sample(table.numbers(name, outcomes=True), name, table)


def _holds_values(column: pd.Series) -> bool:
    return any(re.search(r"\d", cell) or cells.is_outcome(cell) for cell in map(str, column.dropna().head(100)))


def read_table(path: str | Path) -> Table:
    """Columns without a header are named x1, x2, ..."""
    try:
        with Path(path).open("rb") as file:
            table = _read(file, str(path))
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise ReadError(f"cannot read {path} as a table: {str(error).split('C error: ')[-1].strip()}") from None
    if table.frame.empty:
        raise ReadError(f"{path} has no rows of numbers")
    return table


def _read(file: BinaryIO, path: str) -> Table:
    head = file.read(_HEAD)
    if head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ReadError(f"{path} is a workbook or an archive: save the table as CSV, TSV or .npy")
    if head.startswith(b"\x93NUMPY"):
        return _read_npy(head + file.read(), path)
    # A long file in plain ASCII is never held in memory as text.
    if len(head) == _HEAD and file.seekable() and _PLAIN_ASCII.fullmatch(head.replace(b"\r\n", b"\n")[:-1]):
        return _read_text(file, path)
    text = re.sub(r"\r+\n|\r", "\n", decode(head + file.read(), path))
    text = re.sub(r"(?m)^```\w*$", "", text)  # as copied from a page in Markdown
    if re.fullmatch(r"[HT\s]+", text):  # flips written in a run: HTTH
        text = "\n".join("".join(text.split()))
    return _read_text(io.BytesIO(text.encode()), path)


def _read_npy(data: bytes, path: str) -> Table:
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ReadError(f"cannot read {path}: {error}") from None
    fields = array.dtype.names or ()
    if array.ndim not in (1, 2) or (fields and array.ndim == 2):
        raise ReadError(f"{path} holds an array of shape {array.shape}; a table has one or two axes")
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False), index=range(1, len(array) + 1))
    return Table(path, frame.set_axis(_names(fields, frame.shape[1], path), axis=1), bool(fields))


def _read_text(file: BinaryIO, path: str) -> Table:
    """A table from UTF-8 whose lines end in a line feed."""
    file.seek(0)
    lines = file.readlines(_HEAD)[:500]
    layout = find_layout([line.decode(errors="replace").rstrip("\r\n") for line in lines])
    if layout is None:
        raise ReadError(f"{path} has no rows of numbers")
    if layout.lines == layout.start and not isinstance(file, io.BytesIO):
        frame = _parse_rows(Path(path).resolve(), layout, layout.start)  # given a path, pandas reads on every core
    else:
        file.seek(sum(map(len, lines[: layout.lines])))
        frame = _parse_rows(file, layout, 0)
    frame.index += layout.start + 1
    named = [place for place, name in enumerate(layout.header) if name]
    frame, notes = rows.observations(frame, layout, path)
    index = [place for place in frame if named and place < _first_named(layout.header) and _is_index(frame[place])]
    if any(frame[place].dtype.kind in "iuf" for place in index):
        which = "the first column is" if len(index) == 1 else f"the first {len(index)} columns are"
        notes.append(f"{which} taken for an index, and left out; a name in the header makes a column data")
    frame = frame.drop(columns=index)
    names = _names([layout.header[place] if place in named else "" for place in frame], frame.shape[1], path)
    return Table(path, frame.set_axis(names, axis=1), bool(named), layout.decimal, tuple(notes))


def _parse_rows(file: BinaryIO | Path, layout: Layout, skipped: int) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `numbers` names the odd cell
        return pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == SPACES else layout.separator,
            decimal=layout.decimal,
            dtype=dict.fromkeys(layout.tiny, object) or None,
            skiprows=skipped,
            names=range(layout.width),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            compression=None,
            encoding_errors="replace",
        )


def _first_named(header: Sequence[str]) -> int:
    return next((place for place, name in enumerate(header) if not _INDEX_NAMES.fullmatch(name)), 0)


def _is_index(column: pd.Series) -> bool:
    """Whether a column with no name holds labels or whole numbers, as the index that pandas and R write does."""
    return column.dtype.kind != "f" or not (column % 1).any()


def _names(header: Sequence[str], width: int, path: str) -> list[str]:
    names = [" ".join((header[place] if header else "").split()) or f"x{place + 1}" for place in range(width)]
    for name in names:
        if names.count(name) > 1:
            raise ReadError(f"{path} has two columns named {name!r}: rename one")
    return names


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
