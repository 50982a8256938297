"""What one cell says: a number with its decimal mark and thousands separators, an outcome, or neither."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from derive.numeric.runtime.arrays import Array

TRUTH = (("false", "true"),)
OUTCOMES = (("t", "h"), ("tails", "heads"), ("tail", "head"), *TRUTH, ("f", "t"), ("no", "yes"))

_OTHER = {".": ",", ",": "."}
_NUMBER = re.compile(r"[-+−]?[$€£]?\d[\d.,'’]*(?:\s\d{3}[\d.,]*)*(?:[eE][-+−]?\d+)?%?|[-+−]?[.,]\d+")
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "?", "-"}
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,610 is 1610 or 1.61
_DECIMAL = re.compile(r"[-+−]?(?:\d*|\d{1,3}(?:[.,'’\s]\d{3})+)([.,])\d+(?:[eE][-+−]?\d+)?")


def is_value(cell: str) -> bool:
    """Whether a cell is meant as data, even if it will be refused."""
    return bool(_NUMBER.fullmatch(cell)) or is_outcome(cell) or cell.lower() in _MISSING


def is_outcome(cell: str) -> bool:
    return any(cell.lower() in pair for pair in OUTCOMES)


def decimal_mark(rows: Sequence[Sequence[str]], separator: str) -> str:
    """The table's decimal mark. If no cell shows it, the mark under which an ambiguous cell will be refused."""
    if shown := _shown_mark(cell for row in rows for cell in row):
        return shown
    columns = ([row[place] for row in rows if place < len(row)] for place in range(max(map(len, rows))))
    for column in columns:
        pointed = [cell for cell in column if "." in cell and _TWO_READINGS.fullmatch(cell)]
        # No format for decimals writes both 1.610 and 950.
        is_grouped = any(cell.endswith("0") for cell in pointed) and any(map(str.isdigit, column))
        if pointed and (separator == ";" or (separator != "," and is_grouped)):
            return ","
    return "."


def _shown_mark(cells: Iterable[str]) -> str:
    """The commonest decimal mark among the cells that can be read in one way only; empty if there are none."""
    found = (_DECIMAL.fullmatch(cell) for cell in cells if not _TWO_READINGS.fullmatch(cell))
    marks = Counter(match[1] for match in found if match and match[0].count(match[1]) == 1)
    return marks.most_common(1)[0][0] if marks else ""


def to_numbers(column: Any, decimal: str, words: Sequence[tuple[str, str]] = ()) -> Array:
    """A pandas column as floats, with NaN for what is no number or has two readings. `words` stand for 0 and 1."""
    if column.dtype.kind in "iufb":
        return np.asarray(column.to_numpy(dtype=float))
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = [cell.strip() if isinstance(cell, str) else "" for cell in distinct]
    decimal = _shown_mark(texts) or decimal
    has_thousands = any(re.search(rf"\d[{_OTHER[decimal]}]\d{{3}}[.,]\d", text) for text in texts)
    numbers = [
        _number(cell.strip(), decimal, has_thousands) if isinstance(cell, str) else _number(str(cell), ".")
        for cell in distinct
    ]
    lowered = [str(cell).strip().lower() for cell in distinct]
    readings = [numbers, *[[pair.index(word) if word in pair else np.nan for word in lowered] for pair in words]]
    columns: list[Array] = [np.array(reading, dtype=float)[codes] for reading in readings]
    return max(columns, key=lambda values: int(np.isfinite(values).sum()))


def _number(cell: str, decimal: str, has_thousands: bool = False) -> float:
    group = _OTHER[decimal]
    is_grouped = re.fullmatch(rf"[-+−]?[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+(?:[{decimal}]\d+)?", cell)
    if is_grouped and (has_thousands or not _TWO_READINGS.fullmatch(cell)):
        cell = re.sub(rf"[{group}'’\s]", "", cell)
    if not re.fullmatch(rf"[-+−]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][-+−]?\d+)?", cell):
        return np.nan
    return float(cell.replace(",", ".").replace("−", "-"))


def fault(cell: str, outcomes: bool, decimal: str) -> str:
    """Why a cell is not read as a number, and how to mend it."""
    if not cell:
        return "the cell is empty: fill it in, or delete the row"
    if _TWO_READINGS.fullmatch(cell):
        whole, part = re.sub("[.,]", "", cell), cell.replace(",", ".")
        return f"{cell!r} may be {whole} or {part}: write it with no thousands separator, or with a fourth decimal"
    wanted = "number, H or T" if outcomes else "finite number" if cell.lower().lstrip("+-") == "inf" else "number"
    if re.fullmatch(r"[-+(−]?\W?[\d.,'\s]*\d ?\W?\)?", cell):
        return f"{cell[:40]!r} is not a {wanted}; write it as 1234{decimal}5, with no unit or thousands separator"
    return f"{cell[:40]!r} is not a {wanted}"
