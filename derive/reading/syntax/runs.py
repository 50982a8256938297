"""Rewrite a row of sums or integrals with dots between them as a single one over x_{1:n}."""

import re
from collections.abc import Iterator, Sequence

from derive.reading.blocks import Token

_MARKS = {r"\sum": "∑", r"\int": "∫", r"\dots": "…", r"\infty": "∞"}
_LIMITS = r"(?:[_^](?:∞|\{[-+]?∞\}))*"
_FIRST, _NEXT, _LAST = r"(?P<name>\w)_\{?(?P<first>[01])\}?", r"(?P=name)_\{?\d\}?", r"(?P=name)_\{?(?P<last>\w)\}?"
# Each pattern, and what takes its place; N, F and L are the name and the two ends.
_RULES = (
    (re.compile(rf"∑_\{{{_FIRST}\}}(?:∑_\{{{_NEXT}\}})*…∑_\{{{_LAST}\}}"), "∑_{N_{F:L}}"),
    (re.compile(rf"∑_\{{{_FIRST},(?:{_NEXT},)*…,?{_LAST}(?<!\}})\}}"), "∑_{N_{F:L}}"),
    (re.compile(rf"∑_\{{{_FIRST},(?:{_NEXT},)*…,?(?P=name)_\{{(?P<last>\w)\}}\}}"), "∑_{N_{F:L}}"),
    (re.compile(rf"d{_FIRST}(?:d{_NEXT})*…d(?P=name)_(?P<brace>\{{)?(?P<last>\w)(?(brace)\}})"), "dN_{F:L}"),
    (re.compile(rf"(?:∫{_LIMITS})+…(?:∫{_LIMITS})+(?![_^])"), "∫"),
)


def whole_runs(tokens: Sequence[Token], texts: list[str]) -> Iterator[tuple[int, str]]:
    """The new text of each token that changes; an empty one drops it."""
    letters = {text: chr(0x4E00 + at) for at, text in enumerate(sorted(set(texts))) if len(text) > 1} | _MARKS
    spelled = {letter: text for text, letter in letters.items()}
    line = "".join(letters.get(text, text) for text in texts)
    for pattern, template in _RULES:
        for found in pattern.finditer(line):
            parts = {key[0].upper(): part for key, part in found.groupdict().items() if part}
            new = [spelled.get(letter, letter) for letter in (parts.get(each, each) for each in template)]
            yield from enumerate([*new, *[""] * (len(found[0]) - len(new))], found.start())
