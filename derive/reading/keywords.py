"""Regular expressions for tables with many rows, most of which cannot match a given sentence."""

import re
from functools import cached_property

_GAP = "\0"  # stands for any part of a pattern that is not literal text
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[(?:\\.|[^\]])+\]")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)")
_OPTIONAL = re.compile(r".(?:[?*]|\{[\d,]+\})|[.+^$]")


class KeywordPattern:
    """A case-insensitive pattern with keywords, of which every match contains one.

    Testing for the keywords is far cheaper than a search, and a pattern whose keywords never occur is never compiled.
    `before` and `after` are assertions round the whole pattern.
    """

    def __init__(self, pattern: str, before: str = "", after: str = "") -> None:
        self._source = f"{before}(?:{pattern}){after}"
        self._keywords = _keywords(pattern)

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)

    def occurs_in(self, lowered: str) -> bool:
        """Whether the pattern matches somewhere in a text, which must be in lower case."""
        return any(map(lowered.__contains__, self._keywords)) and self.compiled.search(lowered) is not None


def _keywords(pattern: str) -> tuple[str, ...]:
    """The longest literal text outside any group, for each alternative. It is empty where there is none."""
    flat, groups = _ESCAPE_OR_CLASS.sub(_GAP, pattern), 1
    while groups:
        flat, groups = _INNERMOST_GROUP.subn(_GAP, flat)
    return tuple(max(option.split(_GAP), key=len) for option in _OPTIONAL.sub(_GAP, flat).lower().split("|"))
