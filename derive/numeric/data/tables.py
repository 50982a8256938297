"""CSV, TSV and `.npy` files as tables, read by pandas and NumPy."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from derive.numeric.data.layout import OUTCOMES, SPACES, Layout, find_layout
from derive.numeric.runtime.arrays import Array
from derive.reading.blocks import ReadError
from derive.reading.documents.sources import decode

_HEAD = 2**20  # the layout is judged from the start of a file
_FIGURES = re.compile(rb"[\t\r\n -~]*")
_SUMMARIES = re.compile(r"(?:grand )?(?:totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells as the file has them. The frame's index is each row's number, as a spreadsheet shows it."""

    path: str
    frame: pd.DataFrame
    has_header: bool
    decimal: str = "."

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
        cells = self.frame[column]
        if cells.dtype.kind in "iuf" or (outcomes and cells.dtype.kind == "b"):
            values = cells.to_numpy(dtype=float)
        else:
            values = self._parse(cells, outcomes)
        good = np.isfinite(values)
        if not good.all():
            position = int(np.argmin(good))
            cell = "" if pd.isna(cells.iloc[position]) else str(cells.iloc[position]).strip()
            fault = _fault(cell, outcomes and not good.any(), self.decimal) + ("" if good.any() else advice)
            others = f" ({np.sum(~good)} cells of this column are at fault)" * int(np.sum(~good) > 1)
            raise ReadError(f"{self.place(position, column)}: {fault}{others}")
        return np.asarray(values)

    def matrix(self, columns: Sequence[str], advice: str = "") -> pd.DataFrame:
        return pd.DataFrame({column: self.numbers(column, advice=advice) for column in columns}, copy=False)

    def _parse(self, cells: Any, outcomes: bool) -> Any:
        text = cells.map(lambda cell: cell.strip() if isinstance(cell, str) else str(cell).replace(".", self.decimal))
        swap = {"−": "-"} | ({",": ".", ".": ","} if self.decimal == "," else {})
        values = pd.to_numeric(text.str.translate(str.maketrans(swap)), errors="coerce").to_numpy(dtype=float)
        readings = [text.str.lower().map({no: 0.0, yes: 1.0}).to_numpy(dtype=float) for no, yes in OUTCOMES * outcomes]
        return max([values, *readings], key=lambda reading: np.isfinite(reading).sum())


@dataclass(frozen=True)
class Sample:
    """One column of observations."""

    values: Array
    name: str
    table: Table

    def place(self, position: int) -> str:
        return self.table.place(position, self.name)


def read_sample(path: str | Path, column: str | None = None, *, option: str = "--column") -> Sample:
    """A file's only column, or only row, or the column that is named. `option` is how a user would name one."""
    table = read_table(path)
    if column is None and len(table.frame) == 1 and not table.has_header:
        frame = table.frame.T.set_axis(["x1"], axis=1).set_axis([table.frame.index[0]] * len(table.columns))
        table = Table(table.path, frame, False, table.decimal)
    if column is None and len(table.columns) > 1:
        raise ReadError(f"{path} has the columns {_listed(table.columns)}: choose one with {option}")
    name = table.columns[0] if column is None else table.find(column)
    return Sample(table.numbers(name, outcomes=True), name, table)


def read_table(path: str | Path) -> Table:
    """Columns without a header are named x1, x2, ..."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(_HEAD)
            # A long file of plain figures is left to pandas, which is several times faster when given a path.
            on_disk = len(data) == _HEAD and _FIGURES.fullmatch(data[_HEAD // 2 :]) and Path(path).is_file()
            data += b"" if on_disk else file.read()
    except OSError as error:
        raise ReadError(f"cannot read {path}: {error.strerror}") from None
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ReadError(f"{path} is a workbook or an archive: save the table as CSV, TSV or .npy")
    if data.startswith(b"\x93NUMPY"):
        table = _read_npy(data, str(path))
    else:
        table = _read_text(decode(data, str(path)), str(path), whole=not on_disk)
    if table.frame.empty:
        raise ReadError(f"{path} has no rows of numbers")
    return table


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


def _read_text(text: str, path: str, whole: bool) -> Table:
    if whole and re.fullmatch(r"[HT\s]+", text):  # flips written in a run: HTTH
        text = "\n".join("".join(text.split()))
    lines = text[:_HEAD].splitlines(keepends=True)[: None if len(text) < _HEAD and whole else -1]
    try:
        layout = find_layout("".join(lines[:500]))
        if layout is None:
            raise ReadError(f"{path} has no rows of numbers")
        frame = _parse_rows(io.BytesIO(text.encode()) if whole else Path(path).resolve(), layout)
    except (csv.Error, pd.errors.ParserError) as error:
        raise ReadError(f"cannot read {path} as a table: {str(error).split('C error: ')[-1].strip()}") from None
    frame.index += layout.start + 1
    named = [place for place, name in enumerate(layout.header) if name]
    unused = [place for place in frame if place not in named and frame[place].isna().all()]
    frame = _without_empty_rows(frame.drop(columns=unused))
    _refuse_stray_rows(frame, named, path)
    if named and 0 in frame and 0 not in named and len(frame) and _counts_rows(frame[0]):
        frame = frame.drop(columns=0)
    names = _names([layout.header[place] if place in named else "" for place in frame], frame.shape[1], path)
    return Table(path, frame.set_axis(names, axis=1), bool(named), layout.decimal)


def _parse_rows(file: Path | io.BytesIO, layout: Layout) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # `numbers` names the odd cell
        return pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == SPACES else layout.separator,
            decimal=layout.decimal,
            skiprows=layout.start,
            names=range(layout.width),
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            compression=None,
            encoding_errors="replace",
        )


def _without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """A row with nothing in it is spacing, except amid a single column, where it is a missing value."""
    filled = frame.notna().any(axis=1)
    if frame.shape[1] == 1:
        filled = filled[::-1].cummax()[::-1]
    return frame if filled.all() else frame[filled]


def _refuse_stray_rows(frame: pd.DataFrame, named: Sequence[int], path: str) -> None:
    for place in frame:
        if named and place > named[-1]:
            row = frame[place].first_valid_index()
            raise ReadError(f"{path}, row {row}: there are more cells than the header has names")
    for row, cells in frame.tail(1).iterrows():
        for cell in filter(_SUMMARIES.fullmatch, map(str, cells)):
            if (frame == cell).to_numpy().sum() == 1:
                raise ReadError(f"{path}, row {row}: {cell!r} marks a summary, which is no observation: remove the row")


def _counts_rows(cells: Any) -> bool:
    """Whether an unnamed first column is the index that pandas and R write."""
    return bool(cells.dtype.kind in "iuf" and (cells % 1 == 0).all() and cells.is_unique)


def _names(header: Sequence[str], width: int, path: str) -> list[str]:
    names = [" ".join((header[place] if header else "").split()) or f"x{place + 1}" for place in range(width)]
    for name in names:
        if names.count(name) > 1:
            raise ReadError(f"{path} has two columns named {name!r}: rename one")
    return names


def _fault(cell: str, outcomes: bool, decimal: str) -> str:
    if not cell:
        return "the cell is empty: fill it in, or delete the row"
    wanted = "number, H or T" if outcomes else "finite number" if cell.lower().lstrip("+-") == "inf" else "number"
    fault = f"{cell[:40]!r} is not a {wanted}"
    if re.fullmatch(r"[-+(−]?\W?[\d.,' \u00a0\u202f]*\d ?\W?\)?", cell):
        return f"{fault}; write it as 1234{decimal}5, with no unit or thousands separator"
    return fault


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
