"""The tokens of a formula in Markdown, without what only keeps Markdown and HTML out of it."""

import re

from derive.reading.blocks import Span, Token
from derive.reading.documents.lexer import lex, made
from derive.reading.names import GREEK

_STAND_INS = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&nbsp;": " "}
_ALWAYS = r"(?<!\\)\\{1,2}(?=_)|(?<!\\)\\(?=\*)|&(?:lt|gt|amp|nbsp);|<br ?/?>|\(\\\#(?P<label>eq:[\w-]+)\)"
# A row break is never followed by these, so the backslash before them has been doubled.
_DOUBLED_SPACE = r"(?<!\\)\\(?=\\[,;!])"
_COMMANDS = "|".join(("d?frac|sum|prod|left|right|begin|end|math[a-z]{2,3}|partial|text|hat|cdot|sqrt|nabla", *GREEK))
# What shows that a backslash has been doubled, and each place where that is then so.
_DOUBLED = (
    (re.compile(rf"(?<!\\)\\\\(?:{_COMMANDS})(?![A-Za-z])"), r"(?<!\\)\\(?=\\[A-Za-z]{2}|\\[{}|])"),
    (re.compile(r"(?<!\\)\\\\\{(?:[^{}]|\{[^{}]*\}){0,300}?[^\\{}]\\\\\}"), r"(?<!\\)\\(?=\\[{}])"),
    (re.compile(r"(?<!\\)\\\\\|[^&=\n]{1,200}\\\\\|[_^]"), r"(?<!\\)\\(?=\\\|)"),
)
_MAY_BE_ESCAPED = re.compile(r"\\[\\_*#]|&[a-z]+;|<br")
_GUARDED = re.compile(
    r"(?<!`)`(\$\$[^`]{1,5000}\$\$|\$[^`$\n]{1,500}\$|\\\([^`]{1,500}\\\)|\\\[[^`]{1,5000}\\\])`(?!`)"
)


def without_guards(text: str) -> str:
    """The text without the backticks round its formulas, if it keeps them from Markdown that way as blogdown does.

    A text that only shows how to type a formula has no aligned or broken display in backticks.
    """
    found = _GUARDED.findall(text) if "`$$" in text or "`\\[" in text else []
    is_habit = any("\n" in formula or "&" in formula for formula in found)
    return _GUARDED.sub(r" \1 ", text) if is_habit else text


def unescaped(span: Span) -> list[Token]:
    """The raw tokens of a formula. A label in the style of bookdown becomes a `\\label`."""
    source, start, end = span
    if not _MAY_BE_ESCAPED.search(source.text, start, end):
        return lex(span)
    doubled = [place for sign, place in _DOUBLED if sign.search(source.text, start, end)]
    tokens: list[Token] = []
    for escape in re.compile("|".join((_ALWAYS, _DOUBLED_SPACE, *doubled))).finditer(source.text, start, end):
        stand_in = rf"\label{{{escape['label']}}}" if escape["label"] else _STAND_INS.get(escape[0], "")
        tokens += [*lex(Span(source, start, escape.start())), *made(stand_in, Span(source, *escape.span()))]
        start = escape.end()
    return tokens + lex(Span(source, start, end))
