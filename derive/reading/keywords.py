"""Regular expressions for tables with many rows, most of which cannot match a given sentence."""

import re
from collections.abc import Iterable
from functools import cache

_GAP = "\0"  # stands for any part of a pattern that is not literal text
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]])+\]")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_OPTIONAL = re.compile(r".(?:[?*]|\{[\d,]+\})|[.+^$]")


class PatternTable:
    """Patterns that each have keywords, of which every match contains one.

    Testing for the keywords is far cheaper than a search, and a pattern whose keywords never occur is never compiled.
    Each pattern is compiled with `flags`, and between the assertions `before` and `after`.
    """

    def __init__(self, patterns: Iterable[str], before: str = "", after: str = "", flags: int = 0) -> None:
        patterns = list(patterns)
        self._keywords = [(keyword, row) for row, pattern in enumerate(patterns) for keyword in _keywords(pattern)]
        self._compiled = cache(lambda row: re.compile(f"{before}(?:{patterns[row]}){after}", flags))

    def candidates(self, text: str) -> list[tuple[int, re.Pattern[str]]]:
        """The patterns that may match in a text, in order, each with its row number."""
        lowered = text.lower()
        rows = {row for keyword, row in self._keywords if keyword in lowered}
        return [(row, self._compiled(row)) for row in sorted(rows)]


def _keywords(pattern: str) -> tuple[str, ...]:
    """The longest literal text outside any group, for each alternative. It is empty where there is none."""
    flat, groups = _ESCAPE_OR_CLASS.sub(_GAP, pattern), 1
    while groups:
        flat, groups = _INNERMOST_GROUP.subn(_GAP, flat)
    return tuple(max(option.split(_GAP), key=len) for option in _OPTIONAL.sub(_GAP, flat).lower().split("|"))
