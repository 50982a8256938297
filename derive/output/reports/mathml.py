"""Canonical tokens as MathML, which browsers typeset with no script or font to fetch."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from derive.output.terminal import printable
from derive.reading.blocks import Span, Token
from derive.reading.documents.spellings import RELATIONS

_MATRIX, _END_MATRIX = r"\begin{matrix}", r"\end{matrix}"
_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", r"\lVert": r"\rVert", r"\langle": r"\rangle"}
_CLOSERS |= {_MATRIX: _END_MATRIX}
_TALL = frozenset((r"\frac", r"\sum", r"\prod", r"\int", r"\binom", _MATRIX))
_SIGNS = {":=": "≔", "=:": "≕", r"\sim": "∼", r"\implies": "⟹", r"\impliedby": "⟸", r"\iff": "⟺"}
_LIMITS_BELOW = frozenset(("argmax", "argmin", "max", "min", "lim", "sup", "inf"))
_FONTS = {"double-struck": "DOUBLE-STRUCK", "script": "SCRIPT", "fraktur": "FRAKTUR"}
# The converter would copy a document's links and styles into the page, so only these tags and attributes are kept.
_TAGS = frozenset(
    "mrow mi mn mo mtext mspace mfrac msqrt mroot mtable mtr mtd msub msup msubsup munder mover munderover".split()
)
_ATTRIBUTES = frozenset(
    "stretchy fence form linethickness width columnalign accent accentunder minsize maxsize".split()
)
_PLACEHOLDER = re.compile(r"derive(\d+)")


def escaped(text: str) -> str:
    """Text from a document, made safe for HTML."""
    return escape(printable(text))


def typeset(tokens: Sequence[Token], marks: Mapping[Span, str], fault: Span | None, display: bool) -> str:
    """One row of a formula as MathML. `marks` gives the CSS class of each judged sign, and `fault` is highlighted."""
    pieces: list[str] = []
    inserts: list[str] = []
    for at in range(len(tokens)):
        if element := _own_element(tokens, at, marks):
            inserts.append(element)
        pieces.append(rf"\text{{derive{len(inserts) - 1}}}" if element else _piece(tokens, at))
    _restore_brackets(tokens, pieces)
    if fault:
        _box(tokens, pieces, fault)
    latex = "".join(piece + " " * bool(re.search(r"\\[A-Za-z]+$", piece)) for piece in pieces)
    try:
        body = "".join(_serialised(child, inserts) for child in convert_to_element(latex, display="block"))
    except Exception:  # the converter has an exception class for each way in which a formula can be malformed
        return f"<code>{escaped(' '.join(token.text for token in tokens))}</code>"
    return f'<math displaystyle="{str(display).lower()}">{body}</math>'


def _text_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].text if 0 <= at < len(tokens) else ""


def _piece(tokens: Sequence[Token], at: int) -> str:
    text, before = tokens[at].text, _text_at(tokens, at - 1)
    is_second = _text_at(tokens, at - 2) in (r"\frac", r"\binom") and before != "{"
    if text.isalnum() and (before in ("^", "_", r"\frac", r"\binom", r"\sqrt") or is_second):
        return f"{{{text}}}"  # or a digit would run into the next one
    return r"\boldsymbol" if text == r"\mathbf" else text


def _own_element(tokens: Sequence[Token], at: int, marks: Mapping[Span, str]) -> str:
    """The MathML for a word, a relation sign or a unary minus, which bypass the converter; "" for any other token."""
    token, before, after = tokens[at], _text_at(tokens, at - 1), _text_at(tokens, at + 1)
    if token.word:
        wide = " " in token.text or token.text in ("and", "or", "if", "for", "where", "with")
        gap = "0.3em" if wide else "0.17em" if len(token.text) > 1 else "0"
        left, right = "0" if before in "{([^_=+-" else gap, "0" if after in "}()[]=+-" and not wide else gap
        limits = ' movablelimits="true"' if token.text in _LIMITS_BELOW else ""
        return f'<mo lspace="{left}" rspace="{right}"{limits}>{escaped(token.text)}</mo>'
    if token.text in RELATIONS and (token.span in marks or token.text in _SIGNS or not at):
        sign = _SIGNS.get(token.text) or unescape("".join(convert_to_element(token.text).itertext()))
        return f'<mo class="{marks.get(token.span, "")}" form="infix" stretchy="false">{escape(sign)}</mo>'
    if token.text == "-" and (before in RELATIONS or before in _CLOSERS or before in (",", "&", "\\\\")):
        return '<mo form="prefix">−</mo>'
    return ""


def _restore_brackets(tokens: Sequence[Token], pieces: list[str]) -> None:
    """Edit `pieces` so that brackets fit tall content, a matrix has brackets, and all of `x^(a+b)` is raised."""
    for start, end in _bracket_pairs(tokens):
        before, left, right = _text_at(tokens, start - 1), pieces[start], pieces[end]
        if tokens[start].text == _MATRIX:
            if before not in _CLOSERS or _text_at(tokens, end + 1) != _CLOSERS[before]:
                pieces[start], pieces[end] = rf"{{\left[{left}", rf"{right}\right]}}"
        elif before in ("^", "_", r"\sqrt") and left == "(":
            pieces[start], pieces[end] = ("{", "}") if before == r"\sqrt" else ("{(", ")}")
        elif any(token.text in _TALL for token in tokens[start:end]):
            pieces[start], pieces[end] = rf"{{\left{left}", rf"\right{right}}}"


def _bracket_pairs(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The positions of each pair of matching brackets within one braced group."""
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.text in _CLOSERS or token.text == "{":
            opened.append(at)
        elif token.text == "}":
            while opened and tokens[opened.pop()].text != "{":
                pass
        elif opened and token.text == _CLOSERS.get(tokens[opened[-1]].text):
            yield opened.pop(), at


def _box(tokens: Sequence[Token], pieces: list[str], fault: Span) -> None:
    """Edit `pieces` to box the tokens of the fault, if they make a balanced stretch within one cell."""
    inside = [
        at
        for at, token in enumerate(tokens)
        if token.span.source is fault.source and fault.start <= token.span.start < fault.end
    ]
    depth = 0
    for at in range(inside[0], len(pieces)) if inside else ():
        marks = re.findall(r"\\(?:begin|end)|(?<!\\)[{}]", pieces[at])
        depth += sum(1 if mark in ("{", r"\begin") else -1 for mark in marks)
        if depth < 0 or (depth == 0 and pieces[at] in ("&", "\\\\")):
            return
        if at >= inside[-1] and depth == 0:
            pieces[inside[0]] = r"{\boxed{" + pieces[inside[0]]
            pieces[at] += "}}"
            return


def _serialised(element: Element, inserts: list[str]) -> str:
    """An element as markup, with only the allowed tags and attributes, and `inserts` in place of their placeholders."""
    text, font = unescape(element.text or ""), element.get("mathvariant", "")
    if element.tag == "mtext" and (found := _PLACEHOLDER.fullmatch(text)) and int(found[1]) < len(inserts):
        return inserts[int(found[1])]
    children = [_serialised(child, inserts) for child in element]
    tag = element.tag if element.tag in _TAGS else "mrow"
    if tag == "msub" and children and "movablelimits" in children[0].partition(">")[0]:
        tag = "munder"
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    if element.tag == "menclose":
        attributes = ' class="fault"'
    elif "bold" in font:
        attributes += ' class="bold"'
    elif font in _FONTS:
        text = "".join(_in_font(_FONTS[font], character) for character in text)
    if text in ("|", "‖", "/") and element.get("stretchy") != "true":
        tag, attributes = "mo", ' stretchy="false" lspace="0.05em" rspace="0.05em"'
    return f"<{tag}{attributes}>{escaped(text)}{''.join(children)}</{tag}>"


def _in_font(font: str, character: str) -> str:
    """The Unicode letter in a mathematical font, since browsers ignore `mathvariant`."""
    name = unicodedata.name(character, "").replace("LATIN ", "").replace("LETTER ", "")
    for prefix in ("MATHEMATICAL ", ""):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix}{font} {name}")
    return character
