"""Finds rows that summarise the others, such as a total or a mean, and so are not observations."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from derive.numeric.data.cells import to_numbers
from derive.numeric.runtime.arrays import Array


class Statistic(NamedTuple):
    names: str  # labels that say little else
    short: str  # labels that may also be a person, a state or a category
    values: Callable[[Array], Sequence[Any]]


STATISTICS = {
    "sum": Statistic("(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|suma|somme", "all|Σ|∑", lambda c: [c.sum()]),
    "mean": Statistic("mean|average|avg|mittelwert|moyenne|promedio", "all|m|av|ave|media", lambda c: [c.mean()]),
    "median": Statistic("median", "50%|mdn|med", lambda c: [np.median(c)]),
    "variance": Statistic("variance", "var", lambda c: [c.var(), c.var(ddof=1)]),
    "deviation": Statistic(r"(?:st|std|standard)\.? ?dev\w*|std", r"s\.?d|s|σ", lambda c: [c.std(), c.std(ddof=1)]),
    "error": Statistic(r"(?:std|standard)\.? ?err\w*", r"s\.?e|sem", lambda c: [c.std(ddof=1) / np.sqrt(len(c))]),
    "minimum": Statistic("minimum", "min", lambda c: [c.min()]),
    "maximum": Statistic("maximum", "max", lambda c: [c.max()]),
    "range": Statistic("", "range", lambda c: [np.ptp(c)]),
    "count": Statistic("count", "n", lambda c: [len(c)]),
}
_MOST_ROWS = 200  # that are worked out, since a label such as M or N may be a category
_LAST_ROWS = 4  # in which a sum or a mean is looked for without a label


class Summary(NamedTuple):
    row: int
    evidence: str
    is_certain: bool = True  # if not, the numbers are few and round enough for a coincidence


def find_summary(frame: pd.DataFrame, decimal: str) -> Summary | None:
    """A row that sums up the others. A gap in the frame's index is an empty row."""
    numeric = [place for place in frame if np.isfinite(to_numbers(frame[place].iloc[:50], decimal)).mean() >= 0.5]
    columns = [to_numbers(frame[place], decimal) for place in numeric]
    for place in frame:
        if frame[place].dtype.kind not in "iufb" and (found := next(_labelled(frame[place], columns), None)):
            return Summary(int(frame.index[found[0]]), f"{found[1]!r} marks a summary")
    for end in range(max(len(frame) - _LAST_ROWS, 3) + 1, len(frame) + 1):
        above = [column[:end] for column in columns if np.isfinite(column[end - 1])]
        for name in _statistics_in_last_row(above):
            is_certain = _is_set_apart(frame[:end], numeric) or _is_unlikely(name, above)
            if is_certain or end == len(frame) and any(column[-1] not in column[:-1] for column in above):
                return Summary(int(frame.index[end - 1]), f"it holds the {name} of the rows above", is_certain)
    return None


def _labelled(labels: Any, columns: Sequence[Array]) -> Iterator[tuple[int, str]]:
    """Each row whose label names a statistic, if the label is unambiguous or the numbers confirm it."""
    codes, distinct = pd.factorize(labels)
    texts = [label.strip() if isinstance(label, str) else "" for label in distinct]
    named = {code: found for code, text in enumerate(texts) if _ANY_NAME.search(text) and (found := _named(text))}
    is_marked = np.isin(codes, list(named))
    observed = np.flatnonzero(~is_marked)
    marked = np.flatnonzero(is_marked)
    for position in marked if 0 < len(marked) <= _MOST_ROWS and len(observed) else ():
        code = codes[position]
        statistics, is_plain = named[code]
        is_alone = np.sum(codes == code) == 1
        is_outside = not observed[0] < position < observed[-1]
        above = observed[(observed > marked[marked < position].max(initial=-1)) & (observed < position)]
        verdicts = [
            [_is_statistic(column[position], column[rows], statistics) for column in columns]
            for rows in (observed, above)
        ]
        if is_plain:
            is_summary = (is_alone and is_outside) or any(map(any, verdicts))
        else:
            is_summary = is_alone and is_outside and bool(columns) and all(verdicts[0])
        if is_summary:
            yield int(position), texts[code]


def _named(label: str) -> tuple[list[Statistic], bool] | None:
    """The statistics that a label may name, and whether it plainly does: `Total`, `Mean (n=5)`, `Class average`."""
    plain = [s for s in STATISTICS.values() if s.names and re.search(rf"(?i)\b(?:{s.names})\b", label)]
    short = [s for s in STATISTICS.values() if re.fullmatch(rf"(?i)(?:{s.short})\W*", label)]
    is_bare = any(re.fullmatch(rf"(?i)\W*(?:{s.names})\W*(?:\(.*\))?", label) for s in plain)
    return (plain + short, is_bare) if plain or short else None


_ANY_NAME = re.compile(
    rf"(?i)(?<!\w)(?:{'|'.join(filter(None, (p for s in STATISTICS.values() for p in s[:2])))})(?!\w)"
)


def _is_statistic(value: float, others: Array, statistics: Sequence[Statistic]) -> bool:
    """Whether a number is one of these statistics, to the digits written."""
    others = others[np.isfinite(others)]
    if len(others) < 2 or not np.isfinite(value):
        return False
    candidates = (candidate for statistic in statistics for candidate in statistic.values(others))
    return any(abs(candidate - value) <= 0.5001 * _last_digit(value) for candidate in candidates)


def _last_digit(value: float) -> float:
    """The place value of the last digit written, but at least 1e-12 of the number."""
    decimals = np.format_float_positional(value).partition(".")[2]
    return max(10.0 ** -len(decimals), 1e-12 * abs(value))


def _is_set_apart(frame: pd.DataFrame, numeric: Sequence[int]) -> bool:
    """Whether the last row alone follows an empty row, or alone lacks a label."""
    is_after_gap = frame.index[-1] - frame.index[-2] > 1 and frame.index[-2] - frame.index[0] == len(frame) - 2
    lacking = (frame[place].isna().to_numpy() for place in frame if place not in numeric)
    return is_after_gap or any(empty[-1] and not empty[:-1].any() for empty in lacking)


def _statistics_in_last_row(columns: Sequence[Array]) -> Iterator[str]:
    for name in ("sum", "mean") if columns else ():
        if all(_is_statistic(column[-1], column[:-1], [STATISTICS[name]]) for column in columns):
            yield name


def _is_unlikely(name: str, columns: Sequence[Array]) -> bool:
    """Whether an observation would seldom equal this statistic by chance."""
    stands_out = name == "sum" and all(np.nanmin(column) > 0 for column in columns)
    return bool(np.prod([_chance(column) for column in columns]) < (1e-2 if stands_out else 1e-5))


def _chance(column: Array) -> float:
    """Roughly how likely the last number is to hit a given value, for numbers as round as these."""
    sample = np.append(column[:1000], column[-1])
    sample, digit = sample[np.isfinite(sample)], _last_digit(column[-1])
    if not 0 < np.ptp(sample) < 1e15 * digit:
        return float(np.ptp(sample) == 0)
    steps = np.round((sample - sample.min()) / digit).astype(np.int64)
    return float(np.gcd.reduce(steps) / steps.max()) if steps.any() else 1.0
