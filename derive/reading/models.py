"""A model as a problem sheet states it, cut into statements. Nothing here knows what a family is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from derive.reading.blocks import ReadError
from derive.reading.documents import limits
from derive.reading.documents.sources import load

_DRAWN = r"\\(?:overset|stackrel)\s*\{(?:[^{}]|\{[^{}]*\})*\}\s*\{?\\sim\b\}?|\\sim\b|[~∼]"
_INDEPENDENT = r"(?:\\text\w*\{ *)?(?:i\.?i\.?d\.?|independent(?:ly)?|ind\.?)(?: *\})?"
_FOR = r"(?:,|\\q?quad|\bfor(?: all| each)?\b|\\text\{ *for *\})[\s,]*"
_RANGE = _FOR + r"([ijkl])\s*=\s*1\s*,?\s*(?:\.{2,3}|…|\\[lc]?dots)\s*,?\s*(\w)\s*$"
_DRESS = (
    r"\$|\\\[|\\\]|&|\\(?:left|right|[bB]igg?[lr]?)(?![a-z])|\\(?:begin|end)\{(?:align|gather|equation)\w*\*?\}|\\[,!]"
)


@dataclass(frozen=True)
class Statement:
    """`left ~ family(arguments)`; or `left = arguments[0]`, with no family."""

    text: str  # as it was typed
    left: str
    family: str
    arguments: tuple[str, ...]
    given: tuple[str, ...] = ()  # what stands after a bar on the left
    count: tuple[str, str] | None = None  # from "i = 1, ..., m": the index, and how far it runs

    @property
    def listed(self) -> tuple[str, ...]:
        """The entries of a last argument such as `[p, 1 - p]`; none if it is no list."""
        bracketed = re.fullmatch(r"(?:\w+\s*=\s*)?[(\[](.*)[)\]]", self.arguments[-1])
        entries = _split(bracketed[1], ",") if bracketed else []
        return tuple(map(str.strip, entries)) if entries[1:] else ()

    def refused(self, why: str) -> ReadError:
        return ReadError(f"'{self.text}' cannot be used: {why}")


def text_of(model: str | Path) -> str:
    """The model itself, where it is given as the name of a file."""
    is_name = (
        isinstance(model, Path) or not re.search(r"[~=∼\n(]", model) and re.search(r"\.(?:txt|tex|md|model)$", model)
    )
    return (
        load(Path(model), limits.FILE_BYTES)
        if is_name or len(str(model)) < 200 and Path(model).is_file() and "." in str(model)
        else str(model)
    )


def states_laws(text: str) -> bool:
    return re.search(_DRAWN, text) is not None


def read_statements(text: str) -> list[Statement]:
    lines = re.sub(r"(?m)^\s*[%#].*", "", "\n".join(text.splitlines()))
    return [_statement(part) for part in _parts(lines)]


def _parts(text: str) -> Iterator[str]:
    """Statements end at a semicolon or a line end, and at a comma or "and" before another statement."""
    for line in _split(re.sub(r"\\\\|\n", ";", text), r"(?<!\\);"):
        pending = ""
        for piece in _split(line, r",|\b(?:and|where|with)\b", keep=True):
            starts = re.search(rf"{_DRAWN}|=(?! *1 *(?:$|\.\.))", re.sub(r"\(.*\)", "", piece)) and re.search(
                rf"{_DRAWN}|=", pending
            )
            if starts:
                yield pending.strip()
            pending = re.sub(r"^\s*(?:,|and|where|with)\b|^\s*,", "", piece) if starts else pending + piece
        if re.sub(_DRESS, "", pending).strip(" .,"):
            yield pending.strip()


def _split(text: str, separator: str, *, keep: bool = False) -> list[str]:
    """At separators outside brackets. With `keep`, each piece starts with the separator before it."""
    pieces, depth, start = [], 0, 0
    for found in re.finditer(rf"[(\[{{]|[)\]}}]|(?P<cut>{separator})", text):
        if found["cut"] is None:
            depth += 1 if found[0] in "([{" else -1
        elif depth <= 0:
            pieces.append(text[start : found.start()])
            start = found.start() if keep else found.end()
    return [*pieces, text[start:]]


def _statement(typed: str) -> Statement:
    text = re.sub(_DRESS, " ", typed).strip(" ,")
    text = re.sub(r"(?<![.d])\.$", "", text)
    count = re.search(_RANGE, text)
    text = text[: count.start()] if count else text
    text = re.sub(rf"(?:[,\s]|\\q?quad)*(?<![A-Za-z]){_INDEPENDENT}\s*$", "", text).strip(" ,")
    ranged = (count[1], count[2]) if count else None
    if not states_laws(text):
        left, *right = _split(text, "=")
        if len(right) != 1 or not left.strip() or not right[0].strip():
            raise ReadError(
                f"'{typed}' was not understood: write a statement as in 'y_i ~ N(w^T x_i, sigma^2)' or 'y_i = w^T x_i "
                "+ e_i'"
            )
        return Statement(typed, left.strip(), "", (right[0].strip(),), count=ranged)
    left, law = re.split(_DRAWN, text, maxsplit=1)
    left, *given = re.split(r"\||\\mid\b", re.sub(rf"\s{_INDEPENDENT}\s*$", "", left), maxsplit=1)
    if listed := re.fullmatch(r"\s*(\S+?)_\{?1\}?\s*,\s*(?:\.{2,3}|…|\\[lc]?dots)\s*,\s*\1_\{?(\w)\}?\s*", left):
        index = "i" if listed[2] in "nN" else "j"
        left, ranged = f"{listed[1]}_{index}", (index, listed[2])
    found = re.fullmatch(rf"\s*(?:{_INDEPENDENT}\s+)?([^()]+?)(?:_\{{?\w\}}?)?\s*\((.*)\)\s*", law)
    if not found or not left.strip() or states_laws(law) or len(_split(f"({found[2]})", r"(?<=\))(?=.)")) > 1:
        raise ReadError(
            f"'{typed}' was not understood: write a law as a family with its arguments, as in 'x_i ~ Poisson(lambda)'"
        )
    arguments = tuple(argument.strip() for argument in _split(found[2], ","))
    return Statement(
        typed,
        left.strip(),
        found[1],
        arguments,
        tuple(part.strip() for each in given for part in _split(each, ",")),
        ranged,
    )
