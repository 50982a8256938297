"""Canonical tokens as MathML, which browsers typeset with no script or font to fetch."""

import re
from collections.abc import Mapping, Sequence
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from derive.output.reports.terminal import printable
from derive.reading.blocks import Span, Token

_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", r"\lvert": r"\rvert", r"\lVert": r"\rVert", r"\langle": r"\rangle"}
_TALL = frozenset((r"\frac", r"\sum", r"\prod", r"\int", r"\binom", r"\begin{matrix}"))
_RESPELLED = {
    r"\begin{matrix}": r"\begin{bmatrix}",
    r"\end{matrix}": r"\end{bmatrix}",
    r"\mathbf": r"\boldsymbol",
    r"\implies": r"\Longrightarrow",
    r"\iff": r"\Longleftrightarrow",
    ":=": "≔",
    "=:": "≕",
}
_LIMITS_BELOW = frozenset(("argmax", "argmin", "max", "min", "lim", "sup", "inf"))
# The converter would copy a document's links, styles and text into the page. It never sees words, and these alone pass.
_TAGS = frozenset("math mrow mi mn mo mtext mspace mfrac msqrt mroot mstyle mtable mtr mtd".split()) | frozenset(
    "msub msup msubsup munder mover munderover".split()
)
_ATTRIBUTES = frozenset("stretchy fence form linethickness width columnalign accent minsize maxsize".split())
_PLACEHOLDER = re.compile(r"derive(\d+)")


def typeset(
    tokens: Sequence[Token], marks: Mapping[Span, str], fault: Span | None = None, display: bool = False
) -> str:
    """One row of a formula. `marks` has a class for each sign that has a verdict; `fault` is highlighted."""
    pieces: list[str] = []
    inserts: list[str] = []
    for at, token in enumerate(tokens):
        text = _RESPELLED.get(token.text, token.text)
        if token.word:
            inserts.append(
                _word(token, tokens[at - 1] if at else None, tokens[at + 1] if at + 1 < len(tokens) else None)
            )
            text = rf"\text{{derive{len(inserts) - 1}}}"
        elif token.span in marks and (sign := _sign(text)):
            inserts.append(f'<mo class="{marks[token.span]}" form="infix">{escape(sign)}</mo>')
            text = rf"\text{{derive{len(inserts) - 1}}}"
        pieces.append(text)
    _grow_brackets(tokens, pieces)
    if fault:
        _box(tokens, pieces, fault)
    latex = re.sub(r"(?<=[\d.]) (?=\d)|(?<=\d) (?=\. ?\d)", "", " ".join(_with_braced_digits(pieces)))
    try:
        body = "".join(_serialised(child, inserts) for child in convert_to_element(latex, display="block"))
    except Exception:  # the converter has an exception class for each way in which a formula can be malformed
        return f"<code>{escape(printable(' '.join(token.text for token in tokens)))}</code>"
    return f'<math displaystyle="{str(display).lower()}">{body}</math>'


def _with_braced_digits(pieces: list[str]) -> list[str]:
    """A digit that is an argument must not run into the next one."""
    taking = ("^", "_", r"\frac", r"\binom", r"\sqrt")
    return [
        f"{{{piece}}}"
        if piece.isdigit()
        and at
        and (pieces[at - 1] in taking or pieces[at - 2] in taking[2:4] and pieces[at - 1] != "{")
        else piece
        for at, piece in enumerate(pieces)
    ]


def _sign(text: str) -> str:
    if not re.fullmatch(r"[=<>≔≕]|\\(?:[lg]e|ne|approx|equiv|propto|sim|in|to|Long\w+|succ\w*|prec\w*)", text):
        return ""
    return unescape("".join(convert_to_element(text).itertext()))


def _word(token: Token, before: Token | None, after: Token | None) -> str:
    def gap(neighbour: Token | None, tight: str) -> str:
        bare = neighbour is None or neighbour.text in tight or len(token.text) == 1
        return "0" if bare else "0.3em" if " " in token.text or token.text in ("and", "or", "if", "for") else "0.17em"

    limits = ' movablelimits="true"' if token.text in _LIMITS_BELOW else ""
    spaces = f'lspace="{gap(before, "{([^_=+-")}" rspace="{gap(after, "}()[]=+-")}"'
    return f"<mo {spaces}{limits}>{escape(printable(token.text))}</mo>"


def _grow_brackets(tokens: Sequence[Token], pieces: list[str]) -> None:
    """Canonical tokens have no `\\left` and `\\right`: put them back round what is tall."""
    opened: list[int] = []
    tall = -1
    for at, token in enumerate(tokens):
        if token.text in _TALL:
            tall = at
        if token.text in _CLOSERS or token.text == "{":
            opened.append(at)
        elif token.text == "}":
            while opened and tokens[opened.pop()].text != "{":
                pass
        elif opened and token.text == _CLOSERS.get(tokens[opened[-1]].text) and (start := opened.pop()) < tall:
            pieces[start], pieces[at] = rf"\left{pieces[start]}", rf"\right{pieces[at]}"


def _box(tokens: Sequence[Token], pieces: list[str], fault: Span) -> None:
    inside = [
        at
        for at, token in enumerate(tokens)
        if token.span.source is fault.source and fault.start <= token.span.start < fault.end
    ]
    if not inside:
        return
    first, last, depth = inside[0], inside[-1], 0
    for at in range(first, len(pieces)):
        depth += pieces[at].startswith(("{", r"\left", r"\begin")) - pieces[at].startswith(("}", r"\right", r"\end"))
        if depth < 0 or (depth == 0 and pieces[at] in ("&", "\\\\")):
            return
        if at >= last and depth == 0:
            pieces[first], pieces[at] = rf"{{\boxed{{{pieces[first]}", f"{pieces[at]} }}}}"
            return


def _serialised(element: Element, inserts: list[str]) -> str:
    text = unescape(element.text or "")
    if element.tag == "mtext" and (found := _PLACEHOLDER.fullmatch(text)) and int(found[1]) < len(inserts):
        return inserts[int(found[1])]
    children = [_serialised(child, inserts) for child in element]
    tag = element.tag if element.tag in _TAGS else "mrow"
    if tag == "msub" and children and "movablelimits" in children[0].partition(">")[0]:
        tag = "munder"
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    if element.tag == "menclose":
        attributes = ' class="fault"'
    elif "bold" in element.get("mathvariant", ""):
        attributes += ' class="bold"'
    if text in ("|", "‖", "/") and element.get("stretchy") != "true":
        tag, attributes = "mo", ' stretchy="false" lspace="0.05em" rspace="0.05em"'
    return f"<{tag}{attributes}>{escape(printable(text))}{''.join(children)}</{tag}>"
