"""Plain text, in which nothing marks where the mathematics starts; and the declarations of `derive:` comments."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from derive.reading.blocks import Maths, Source, Span, Token
from derive.reading.documents.builder import Builder
from derive.reading.documents.formulas import Collector
from derive.reading.documents.keyboard import SET, lex_keyboard
from derive.reading.documents.macros import Expander, Macros
from derive.reading.documents.words import CONNECTIVES, OPERATORS, is_word
from derive.reading.patterns import Lazy

_CHUNK = Lazy(r"\$\$?[^$]+\$\$?[.,;:]?|(?:\\text\w*\{[^{}]*\}|[^\s$])+|\$")
_WORDS = Lazy(r"""[("“'*_\[]*([^\W\d_]+(?:[-'’./][^\W\d_]+)*)[-)"”'*_\].,;:!?]*""")
_ABBREVIATION = Lazy(r"(?i)(?:[a-z]\.){1,3}[a-z]|[a-z]+['’](?:s|t|m|ll|re|ve|d)|w/o|[a-z]-th")
_NOT_MATHS = Lazy(
    r"""(?:\#+|//|--+|—|[-=_*~]{3,}|[.,;:!?"]|\d+(?:st|nd|rd|th)|\w+://\S+|\w+-[a-z]{4,}|\W*[✓✔∎□])[.,;:]?"""
)
_RELATION = Lazy(r"[=<>~≤≥≈≠∈∼∝]|\\(?:in|[lg]eq?|neq?|sim|succ|succeq)\b|\bin\b|^R\^")
_OPERATOR = "=<>+-*/^~≤≥≈≠∈∝·×"
_LETTER_WORDS = ("a", "A", "I")
_AFTER_A_SYMBOL = frozenset("and or is are be has in to by must denotes denote equals with".split())
_ARITHMETIC = frozenset("of times plus minus over mod choose".split())
_CONTINUES_LIST = Lazy(r"\.\.|…|\\[lc]?dots|-?[\d.]+[,.]$")
_NUMBERED = Lazy(r"(?<=\S)\s{2,}\((\d{1,3}|\*+)\)\s*$")
_DIRECTIVE = Lazy(r"\s*(?:[%#]+|//)\s*derive:\s*")
_HEADING = Lazy(r"(#{1,6}) +(?=\w)")
_BULLET = Lazy(r"\s*(?:[•*]|-(?= [A-Za-z]{3}))\s+")

_ChunkKind = Literal["word", "maths", "unsure"]


@dataclass
class _Chunk:
    """A piece of text between two spaces."""

    text: str
    start: int
    kind: _ChunkKind = "unsure"
    word: str = ""

    @property
    def ends_clause(self) -> bool:
        return self.text[-1] in ".,;:?" and not self.text.endswith("..")


def read_plain(source: Source, builder: Builder) -> None:
    start = 0
    for line in source.text.split("\n"):
        span = Span(source, start, start + len(line))
        start = span.end + 1
        if not line.strip():
            builder.boundary("paragraph")
        elif _DIRECTIVE.match(line):
            obey(span, builder)
        elif (heading := _HEADING.match(line)) and not _RELATION.search(line):
            builder.heading(len(heading[1]), line[heading.end() :].strip())
        else:
            _read_line(span, builder)
            builder.boundary("line")


def obey(directive: Span, builder: Builder) -> None:
    """Carry out a `derive:` comment. The span may leave out that prefix."""
    if prefix := _DIRECTIVE.match(directive.text):
        directive = directive._replace(start=directive.start + prefix.end())
    if found := re.match(r"(?i)assume\b:?\s*(?=\S)", directive.text):
        inner = Builder()
        inner.macros = builder.macros
        inner.prose("Assume ")
        end = directive.start + len(directive.text.rstrip(". "))
        read_declarations(Span(directive.source, directive.start + found.end(), end), inner)
        inner.prose(".")
        inner.boundary("line")
        builder.boundary("line")
        builder.blocks += inner.blocks
        builder.assumptions += inner.blocks
    elif re.match(r"(?i)skip\b", directive.text):
        builder.skip_in = directive.source
    else:
        builder.note("a `derive:` comment must say `assume ...` or `skip`", directive)


def read_declarations(span: Span, builder: Builder) -> None:
    _write(span, _runs(span, _classify(span, declarations=True)), builder)


def keyboard_formula(span: Span, macros: Macros, display: bool) -> Maths:
    found: list[Maths] = []
    Collector(Expander(lex_keyboard(span), macros), Token("", span), None, display).read(found.append, lambda _: None)
    return replace(found[0], span=span)


def _read_line(span: Span, builder: Builder) -> None:
    if bullet := _BULLET.match(span.text):
        builder.item("")
    span = span._replace(start=span.start + (bullet.end() if bullet else builder.take_markers(span.text)))
    if number := _NUMBERED.search(span.text[-40:]):
        span = span._replace(end=span.end - len(number[0]))
    chunks = _classify(span, declarations=False)
    if chunks and all(chunk.kind == "maths" for chunk in chunks):
        formula = Span(span.source, chunks[0].start, chunks[-1].start + len(chunks[-1].text))
        builder.maths(keyboard_formula(formula, builder.macros, display=True))
        if number:
            builder.label(number[1])
    else:
        _write(span, _runs(span, chunks), builder)


def _write(span: Span, runs: list[Span], builder: Builder) -> None:
    done = span.start
    for run in runs:
        builder.prose(span.source.text[done : run.start], span._replace(start=done, end=run.start))
        builder.maths(keyboard_formula(run, builder.macros, display=False))
        done = run.end
    builder.prose(span.source.text[done : span.end], span._replace(start=done))


def _classify(span: Span, declarations: bool) -> list[_Chunk]:
    matches = _CHUNK.finditer(span.source.text, span.start, span.end)
    chunks = [_Chunk(found[0], found.start(), *_first_guess(found[0])) for found in matches]
    _mark_arguments_as_maths(chunks)
    edge = _Chunk(".", 0, "word")
    for at, chunk in enumerate(chunks):
        if chunk.kind == "unsure":
            near = _Neighbours(chunk, chunks[at - 1] if at else edge, chunks[at + 1 : at + 7] or [edge])
            chunk.kind = "maths" if _is_maths(chunk.word, near, declarations) else "word"
    return chunks


@lru_cache(4096)
def _first_guess(text: str) -> tuple[_ChunkKind, str]:
    """The kind of a chunk by its own text, and the word in it."""
    found = _WORDS.fullmatch(text)
    if not found or re.search(r"\.T\b(?!\.\w)|^[^\W\d]-by-[^\W\d]\b", text):
        return "word" if _NOT_MATHS.fullmatch(text) else "maths", ""
    word = found[1]
    parts = re.split(r"[-'’./]", word)
    if _ABBREVIATION.fullmatch(word) or (len(parts) > 1 and "/" not in word and any(map(is_word, parts))):
        return "word", word
    if len(parts) > 1:
        return "word" if CONNECTIVES.issuperset(parts) and "/" in word else "maths", word
    if word in _LETTER_WORDS or is_word(word) or (word.lower() in CONNECTIVES and not word.isupper()):
        return "unsure", word
    return "word" if re.search(r"[\u0400-\u04ff\u3040-\ud7ff]", word) else "maths", ""


def _mark_arguments_as_maths(chunks: list[_Chunk]) -> None:
    """Mark the words inside the brackets of a call, as in `P(two heads)`, as mathematics."""
    start, depth = 0, 0
    for at, chunk in enumerate(chunks):
        if depth > 0:
            depth += _balance(chunk.text)
            for inside in chunks[start : at + 1] if depth <= 0 else ():
                inside.kind = "maths"
        elif chunk.kind == "maths" and chunk.text[0] not in "([":
            start, depth = at, _balance(chunk.text)


class _Neighbours:
    """What stands round a chunk whose kind is unsure. `ahead` is the next few chunks."""

    def __init__(self, chunk: _Chunk, before: _Chunk, ahead: list[_Chunk]) -> None:
        self.before, self.after, self._ahead = before, ahead[0], ahead
        self.follows_maths = before.kind == "maths" and not before.ends_clause
        self.follows_operator = self.follows_maths and before.text[-1] in _OPERATOR
        self.is_last = chunk.ends_clause or self.after.text == "."
        self.precedes_maths = not self.is_last and self.after.kind == "maths"
        self.precedes_operator = self.precedes_maths and self.after.text[0] in _OPERATOR
        self.is_between_maths = self.follows_maths and self.precedes_maths

    @property
    def precedes_equation(self) -> bool:
        return any("=" in chunk.text for chunk in self._ahead)


def _is_maths(word: str, near: _Neighbours, declarations: bool) -> bool:
    """Whether something that could be a word of the sentence is part of a formula."""
    if word in _LETTER_WORDS:
        return _is_symbol(word, near, declarations)
    if word == "in":
        return near.is_between_maths and bool(SET.match(near.after.text))
    if word in _ARITHMETIC:  # in `30% of 50 = 15`, `50 = 15` is no claim
        return near.is_between_maths and near.precedes_equation
    if word in ("iff", "implies", "approx", "propto"):
        return near.is_between_maths
    if word.lower() in CONNECTIVES:  # the `by` of `ax + by = 1`
        is_term = near.follows_operator and (near.is_last or near.precedes_operator)
        return len(word) == 2 and (is_term or near.after.text in ("=", "+"))
    if word in OPERATORS and near.before.word.lower() not in ("the", "a", "its"):
        return near.precedes_maths or near.after.word in (*_LETTER_WORDS, *OPERATORS) or near.follows_operator
    if near.follows_operator:
        return near.is_last or near.precedes_maths
    return not near.follows_maths and near.precedes_maths and near.after.text in ("=", ":=", "+", "≈")


def _is_symbol(letter: str, near: _Neighbours, declarations: bool) -> bool:
    """Whether `a`, `A` or `I` is a symbol, and not the article or pronoun."""
    if near.is_last or near.precedes_operator or near.after.word in _AFTER_A_SYMBOL:
        return True
    if near.follows_maths:
        return not near.follows_operator or near.precedes_maths or letter != "a" or near.after.word in CONNECTIVES
    if declarations if near.before.ends_clause else letter == "A":
        return True
    return near.precedes_maths and (letter == "I" or near.precedes_equation)


def _runs(span: Span, chunks: list[_Chunk]) -> list[Span]:
    """The spans of the formulas among the chunks. One ends with its sentence, or at a comma after a statement."""
    runs: list[Span] = []
    start, depth, stated = None, 0, False
    for at, chunk in enumerate(chunks):
        if chunk.kind != "maths":
            continue
        start = chunk.start if start is None else start
        depth += _balance(chunk.text)
        stated = stated or bool(_RELATION.search(chunk.text))
        after = chunks[at + 1] if at + 1 < len(chunks) else None
        ends = after is None or after.kind != "maths"
        if after and chunk.ends_clause and depth <= 0:
            listing = _CONTINUES_LIST.match(after.text) or re.search(r"(\.\.|…|dots),$", chunk.text)
            new_subject = [other.text for other in chunks[at + 2 : at + 3]] in (["is"], ["has"])
            ends = ends or chunk.text[-1] != "," or ((stated or new_subject) and not listing)
        if ends:
            runs += _trimmed(Span(span.source, start, chunk.start + len(chunk.text)))
            start, depth, stated = None, 0, False
    return runs


def _trimmed(run: Span) -> list[Span]:
    """The run without the punctuation and brackets of the sentence round it."""
    text, start, end = run.source.text, run.start, run.end
    balance = _balance(run.text)
    while start < end:
        if text[end - 1] in ",;:?" or (text[end - 1] == "." and not text.endswith("..", start, end)):
            end -= 1
        elif balance < 0 and text[end - 1] == ")":
            end, balance = end - 1, balance + 1
        elif balance > 0 and text[start] == "(":
            start, balance = start + 1, balance - 1
        else:
            break
    return [Span(run.source, start, end)] if text[start:end].strip(_OPERATOR[3:7] + " ") else []


def _balance(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
