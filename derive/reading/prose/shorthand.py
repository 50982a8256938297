"""Definitions with words for their equals sign: "write z for w^T x + b", "X and Y have correlation ρ"."""

from collections.abc import Iterator
from contextlib import suppress

from derive.reading.blocks import ReadError
from derive.reading.definitions import Definition
from derive.reading.meaning.conventions import correlation
from derive.reading.names import stem
from derive.reading.patterns import Lazy
from derive.reading.prose.cues import DENIAL
from derive.reading.prose.laws import law_in
from derive.reading.prose.statistics import END, alone
from derive.reading.prose.subjects import subjects, value_of
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Sentence
from derive.reading.tree import Node, make
from derive.reading.usage import INDEX_LETTERS

_NAME, _BODY = r"§(?P<name>\d+)", r"§(?P<body>\d+)"
_NOUN = r"(?:the (?:(?!(?:of|in|at|for|to|with|from|by|on|and|or|than|as|is|under|over) )[a-z-]+ ){1,3})?"
_IS = r"(?:be|is|equals?|denotes?|represents?|stands? for|is (?:short(?:hand)? for|defined as|equal to|given by))"
_FORMULAS = [
    Lazy(pattern + END)
    for pattern in (
        rf"\b(?:let|where|here,?) {_NAME} {_IS} {_NOUN}{_BODY}",
        rf"\b(?:writ(?:e|ing)|us(?:e|ing)) {_NAME} (?:for|to denote) {_NOUN}{_BODY}",
        rf"\b(?:denot(?:e|ing)|abbreviat(?:e|ing)) {_NOUN}{_BODY} (?:by|as) {_NAME}",
    )
]
_PAIR, _LINK = r"§(?P<x>\d+) (?:and|,) §(?P<y>\d+)", r"(?P<what>correlation|covariance)(?: coefficient)?"
_LINKS = [
    Lazy(rf"{_NAME} (?:is|be|denotes?) the {_LINK} (?:between|of) {_PAIR}{END}"),
    Lazy(rf"{_PAIR} (?:(?!where|if)[^.;:]){{0,80}}?(?:have|with|and) (?:a )?{_LINK} (?:of )?{_NAME}{END}"),
]
_CASE = Lazy(r"\b(?:if|when|whenever|unless|case)\b")


def shorthands(sentence: Sentence, scope: Scope) -> Iterator[Definition]:
    """The definitions by which a sentence gives a name to a formula, or to the correlation of two variables."""
    text = " ".join(sentence.text.lower().split()) if sentence.formulas[1:] else ""
    for found in (found for form in (*_FORMULAS, *_LINKS) for found in form.finditer(text)) if text else ():
        slots = {
            part: alone(sentence.formulas[int(slot)]) for part, slot in found.groupdict().items() if slot.isdigit()
        }
        written = {part: tree for part, tree in slots.items() if tree}
        if len(written) < len(slots) or _CASE.search(text, 0, found.end()) or DENIAL.search(text, 0, found.end()):
            continue
        with suppress(ReadError):
            name = value_of(written["name"], scope)
            body = _formula(written["body"], scope) if "body" in written else _link(found["what"], written, scope)
            if body and name.op in ("sym", "member") and _may_name(name, body):
                yield Definition(name, body, body, source=sentence.formulas[int(found["name"])].maths.span)


def _may_name(name: Node, body: Node) -> bool:
    """Whether a name is no index, is not in the formula, and has each index that the formula leaves free."""
    return name.name not in body.free | INDEX_LETTERS and body.free & {"i", "j"} <= name.free


def _formula(written: Node, scope: Scope) -> Node | None:
    """The value of a formula that can be what a name stands for: not a name, a number, a shape, a law or an order."""
    if subjects(written) or written.op == "dot" or not written.free or law_in(written, scope):
        return None
    body = value_of(written, scope)
    return None if body.has("order", "tuple", "pm", "constant", "law") or r"\mathbb{R}" in body.free else body


def _link(what: str, written: dict[str, Node], scope: Scope) -> Node | None:
    """The correlation or covariance of two plain variables. A capital would be a matrix that they share."""
    x, y, name = written["x"], written["y"], written["name"]
    if x.op != "sym" or y.op != "sym" or not (named := subjects(name)) or not stem(named[0].name).islower():
        return None
    if scope.about(x.name).law or scope.about(y.name).law:
        return None
    return correlation(x, y) if what == "correlation" else make("Cov", x, y)
