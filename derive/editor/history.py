"""Track spans from earlier versions of a file to the latest."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple
from weakref import WeakKeyDictionary

from derive.reading.blocks import Source, Span


class Edit(NamedTuple):
    """The one changed range between two versions of a text, or of any sequence."""

    start: int
    end: int  # in the text before
    growth: int

    @classmethod
    def between(cls, old: Sequence[object], new: Sequence[object]) -> "Edit":
        start = _shared(old, new)
        return cls(start, len(old) - _shared(old[start:][::-1], new[start:][::-1]), len(new) - len(old))


class History:
    def __init__(self) -> None:
        self._latest: dict[str, Source] = {}
        self._edits: dict[str, list[Edit]] = {}
        self._seen: WeakKeyDictionary[Source, int] = WeakKeyDictionary()  # how many edits each version has had

    def add(self, source: Source) -> None:
        """Record a new version of a file."""
        edits, last = self._edits.setdefault(source.path, []), self._latest.get(source.path, source)
        if last.text != source.text:
            edits.append(Edit.between(last.text, source.text))
        self._latest[source.path], self._seen[source] = source, len(edits)

    def fork(self) -> "History":
        other = History()
        other._latest, other._seen = dict(self._latest), self._seen.copy()
        other._edits = {path: list(edits) for path, edits in self._edits.items()}
        return other

    def moved(self, span: Span) -> Span | None:
        """The span's position in the latest version, or None if it was edited. A span in an untracked file is
        unchanged.
        """
        source, start, end = span
        if (seen := self._seen.get(source)) is None:
            return span
        for edit in self._edits[source.path][seen:]:
            if start >= edit.end:
                start, end = start + edit.growth, end + edit.growth
            elif end > edit.start:
                return None
        return Span(self._latest[source.path], start, end)

    def place(self, span: Span) -> object:
        """A key that is equal for two spans of the same unedited text, whatever their versions."""
        moved = self.moved(span)
        return (moved.source.path, moved.start, moved.text) if moved else object()


def _shared(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the common prefix. Blocks of 512 items are compared first, for speed."""
    page = next((at for at in range(0, len(one), 512) if one[at : at + 512] != other[at : at + 512]), len(one))
    return page + sum(takewhile(bool, map(eq, one[page : page + 512], other[page : page + 512])))
