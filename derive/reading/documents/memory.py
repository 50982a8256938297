"""A cache of canonical formulas from one reading of a text to the next. An edit moves many, but changes few."""

from collections.abc import Sequence
from itertools import repeat
from operator import sub
from typing import Any, NamedTuple

from derive.reading.blocks import Span, Token
from derive.reading.documents.canonical import Canonical, canonical
from derive.reading.documents.lexer import tokens_from


class _CachedFormula(NamedTuple):
    """A canonical formula stored field by field, the quickest form from which to rebuild its tokens."""

    found: Canonical  # without its tokens
    texts: tuple[str, ...]
    rest: list[tuple[Any, ...]]  # the fields of a token that follow its span
    places: list[int]  # of each token's span, among those of the raw tokens and then the `others`
    others: list[tuple[int, int]]  # from the start of the formula


class Memory:
    """Caches `canonical` by a formula's text, wherever in the document it stands."""

    def __init__(self) -> None:
        self._last: dict[object, _CachedFormula] = {}
        self._now: dict[object, _CachedFormula] = {}

    def start_reading(self) -> None:
        """Drop the formulas that the last reading did not use."""
        self._last, self._now = self._now, {}

    def canonical(self, raw: Sequence[Token]) -> Canonical:
        """The same as `canonical(raw)`."""
        if not raw:
            return canonical(raw)
        texts, spans, *_ = zip(*raw, strict=False)
        sources, starts, ends = zip(*spans, strict=False)
        source, start = sources[0], min(starts)
        if sources.count(source) < len(sources):
            return canonical(raw)
        key = texts, tuple(map(sub, starts, repeat(start))), source.text[start : max(ends) + 1]
        if (kept := self._now.get(key) or self._last.get(key)) is None:
            found = canonical(raw)
            if found.tokens and not found.remarks:
                self._now[key] = _kept(found, spans, start)
            return found
        self._now[key] = kept
        spans += tuple(Span(source, start + first, start + last) for first, last in kept.others)
        tokens = tokens_from(kept.texts, map(spans.__getitem__, kept.places), *kept.rest)
        return kept.found._replace(tokens=tuple(tokens))


def _kept(found: Canonical, spans: Sequence[Span], start: int) -> _CachedFormula:
    texts, own, *rest = zip(*found.tokens, strict=True)
    places = {span: at for at, span in enumerate(spans)}
    others = list(set(own) - places.keys())
    places |= {span: at for at, span in enumerate(others, len(spans))}
    bounds = [(span.start - start, span.end - start) for span in others]
    return _CachedFormula(found._replace(tokens=()), texts, rest, [places[span] for span in own], bounds)
