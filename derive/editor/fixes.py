"""Turn a mend of a tree into edits of the source, keeping the author's spelling of every part that stays.

A tree has lost its brackets, so these are only proposals: the caller checks each before it offers one.
"""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

from derive.reading.blocks import Span
from derive.reading.tree import ONE, ZERO, Node, literal, make, num

_SIGN_BEFORE = re.compile(r"([-+])([\s&]*)\Z")
_OPPOSITE = {"<": ">", ">": "<", "≤": "≥", "≥": "≤", "le": "ge", "ge": "le", "lt": "gt", "gt": "lt"}
_OPPOSITE |= {"max": "min", "min": "max"}
_ENCLOSED = re.compile(r"(?:\\left|\\[bB]igg?l?)?[(\[].*[)\]]", re.DOTALL)
_PRODUCTS = ("mul", "matmul", "dot")
_TIGHT = ("sym", "member", "num", "const", "entry", "call", "matrix")  # a script can follow these


class Fix(NamedTuple):
    span: Span
    text: str


class _Unwritable(Exception):
    """A part of the new tree is not in the source, and `_SPELLINGS` has no rule for it."""


def fixes(old: Node, new: Node, sign: Span) -> Iterator[Fix]:
    """Edits that write `new` for `old`, smallest first. `sign` is the step's relation sign."""
    if old.op == "rel":
        yield _reversed(sign)
    elif old.span:
        for rule in (_deleted, _negated, _scaled, _within, _rewritten):
            try:
                yield from rule(old, new, old.span)
            except _Unwritable:
                continue


def _reversed(span: Span) -> Fix:
    return Fix(span, re.sub("|".join(_OPPOSITE), lambda found: _OPPOSITE[found[0]], span.text, count=1))


def _sign_before(span: Span) -> re.Match[str] | None:
    return _SIGN_BEFORE.search(span.source.text, max(span.start - 40, 0), span.start)


def _deleted(old: Node, new: Node, span: Span) -> Iterator[Fix]:
    if new == make("mul", ZERO, old):
        sign = None if span.text.startswith("-") else _sign_before(span)
        start = len(span.source.text[: sign.start() if sign else span.start].rstrip(" "))
        plus = re.compile(r" *\+").match(span.source.text, span.end) if not sign and old.op != "neg" else None
        yield Fix(Span(span.source, start, plus.end() if plus else span.end), "")


def _negated(old: Node, new: Node, span: Span) -> Iterator[Fix]:
    if new != make("neg", old):
        return
    if span.text.startswith("-") and old.op != "add":
        is_first = re.search(
            r"(?:^|[=(\[{&$<>,]|\\[lg]eq?)\s*\Z", span.source.text[max(span.start - 40, 0) : span.start]
        )
        yield Fix(span, span.text[1:].lstrip() if is_first else "+" + span.text[1:])
    elif sign := _sign_before(span):
        yield Fix(span._replace(start=sign.start()), ("-" if sign[1] == "+" else "+") + sign[2] + span.text)


def _scaled(old: Node, new: Node, span: Span) -> Iterator[Fix]:
    """Merge a new factor into the coefficient or the denominator, inside any minus sign."""
    if new.op not in ("mul", "div") or len(new.args) != 2 or new.args[new.op == "mul"] != old:
        return
    other = new.args[new.op != "mul"]
    if old.op == "neg":
        inner = old.args[0]
        yield from fixes(inner, new.with_args(*((other, inner) if new.op == "mul" else (inner, other))), span)
        return
    first, factor = old.args[0] if old.op in _PRODUCTS else old, literal(other)
    if factor and (coefficient := literal(first)) is not None and first.span:
        value = coefficient * factor if new.op == "mul" else coefficient / factor
        dot = re.compile(r"\s*(?:\\cdot|\\times)\s*|\s+").match(span.source.text, first.span.end)
        end = dot.end() if dot else first.span.end
        is_dropped = value == 1 and first is not old
        yield Fix(first.span._replace(end=end), "") if is_dropped else Fix(first.span, _number(value, first.span.text))
    elif first.op == "div" and other.op == "num" and (below := first.args[1]).span:
        has_factor = (below.args[0] if below.op in _PRODUCTS else below) == other
        if below.span.source.text[below.span.start - 1] == "{" and (new.op == "div" or has_factor):
            yield from fixes(below, make("mul", other, below) if new.op == "div" else make("div", below, other), span)


def _within(old: Node, new: Node, span: Span) -> Iterator[Fix]:
    """If the trees differ only in one operand, or in max against min, edit just that."""
    if old.args == new.args and new.op.endswith(("max", "min")):
        yield _reversed(span)
    if old.op == "pow" and new.op == "pow" and new.args[0] == old.args[0] and literal(new.args[1]) == 1:
        yield from _rewritten(old, old.args[0], span)
    if (old.op, len(old.args)) != (new.op, len(new.args)):
        return
    changed = [(a, b) for a, b in zip(old.args, new.args, strict=True) if a != b]
    if len(changed) == 1 and (place := changed[0][0].span):
        part, replacement = changed[0]
        yield from _negated(part, replacement, place)
        text = _SourceWriter(old).write(replacement)
        is_bare = place.source.text[place.start - 1 : place.start] in ("^", "_")
        yield Fix(place, f"{{{text}}}" if is_bare and len(text) > 1 else text)


def _rewritten(old: Node, new: Node, span: Span) -> Iterator[Fix]:
    text = _SourceWriter(old).write(new)
    follows_command = re.search(r"\\[A-Za-z]+\Z", span.source.text[max(span.start - 40, 0) : span.start])
    precedes_letter = span.source.text[span.end : span.end + 1].isalnum() and text[-1].isalpha() and "\\" in text
    yield Fix(span, " " * bool(follows_command) + text + " " * precedes_letter)
    yield Fix(span, f"({text})")


def _number(value: Fraction, like: str = "") -> str:
    if value.denominator == 1:
        return str(value)
    if "." in like and Fraction(f"{float(value):.6g}") == value:
        return f"{float(value):.6g}"
    return "-" * (value < 0) + rf"\frac{{{abs(value.numerator)}}}{{{value.denominator}}}"


class _SourceWriter:
    """Writes a tree as LaTeX, copying the source text of each part that has one."""

    def __init__(self, old: Node) -> None:
        self.spans = {part: part.span for part in old.walk() if part.span}
        self.is_top = old.span is not None and r"\top" in old.span.source.text

    def write(self, node: Node) -> str:
        node = node if node in self.spans else _folded(node)
        span = self.spans.get(node) or (node.span if node.op in ("sym", "member", "entry") and node.size < 3 else None)
        if span:
            return span.text
        if (value := literal(node)) is not None:
            return _number(value)
        if node.op not in _SPELLINGS:
            raise _Unwritable
        return _SPELLINGS[node.op](self, node)

    def enclosed(self, node: Node, loose: bool) -> str:
        text = self.write(node)
        return f"({text})" if loose and not (_ENCLOSED.fullmatch(text) and text.count("(") < 2) else text

    def factor(self, node: Node) -> str:
        return self.enclosed(node, node.op in ("add", "neg"))

    def base(self, node: Node) -> str:
        return self.enclosed(node, node.op not in _TIGHT or "^" in self.write(node))

    def terms(self, node: Node) -> str:
        texts = [self.write(term) for term in node.args]
        return texts[0] + "".join(f" - {text[1:].lstrip()}" if text[0] == "-" else f" + {text}" for text in texts[1:])

    def script(self, node: Node) -> str:
        text = self.write(node)
        return text if len(text) == 1 else f"{{{text}}}"


def _folded(node: Node) -> Node:
    """The node without a double minus sign or a factor of 1, and with a sum of whole numbers added up."""
    if node.op in ("mul", "div") and node.args[1:] == (ONE,):
        return node.args[0]
    if node.op == "neg" and node.args[0].op == "neg":
        return node.args[0].args[0]
    values = [literal(arg) for arg in node.args] if node.op == "add" else [None]
    return num(int(sum(filter(None, values)))) if all(v is not None and v.denominator == 1 for v in values) else node


_SPELLINGS: dict[str, Callable[[_SourceWriter, Node], str]] = {
    "sym": lambda writer, node: node.name,
    "add": _SourceWriter.terms,
    "neg": lambda writer, node: "-" + writer.factor(node.args[0]),
    **dict.fromkeys(_PRODUCTS, lambda writer, node: " ".join(map(writer.factor, node.args))),
    "div": lambda writer, node: r"\frac" + "".join(f"{{{writer.write(arg)}}}" for arg in node.args),
    "pow": lambda writer, node: f"{writer.base(node.args[0])}^{writer.script(node.args[1])}",
    "transpose": lambda writer, node: writer.base(node.args[0]) + (r"^\top" if writer.is_top else "^T"),
    "inverse": lambda writer, node: writer.base(node.args[0]) + "^{-1}",
    "entry": lambda writer, node: f"{writer.base(node.args[0])}_{{{''.join(map(writer.write, node.args[1:]))}}}",
    "fn": lambda writer, node: ("|{}|" if node.name == "abs" else rf"\{node.name}({{}})").format(
        writer.write(node.args[0])
    ),
}
