"""A font that is set over a stretch of a formula, as in `\\mathbf{y = Xb}`. It groups nothing."""

from collections.abc import Iterator, Sequence

from derive.reading.blocks import Token
from derive.reading.names import GREEK
from derive.reading.syntax.cursor import ACCENT_COMMANDS, FONT_COMMANDS
from derive.reading.syntax.signs import SIGNS

_FONTS = (r"\mathbf", r"\mathbb", r"\mathcal")
_BREAKS = frozenset((*SIGNS, "+", "-", "&", "\\\\"))
_DEPTH = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}


def with_fonts_on_letters(tokens: list[Token]) -> list[Token]:
    """The tokens, with each such font moved onto the letters under it."""
    texts = [token.text for token in tokens]
    fonts = [
        at for at, text in enumerate(texts[:-4]) if text in _FONTS and texts[at + 1] == "{" and texts[at + 3] != "}"
    ]
    for at in reversed(fonts):
        end = _closer(tokens, at + 1)
        inside, is_argument = tokens[at + 2 : end], at > 0 and texts[at - 1] in ("_", "^", *ACCENT_COMMANDS)
        if inside and end < len(tokens) and not is_argument and _is_stretch(texts[at], inside):
            first, *rest = _styled(tokens[at], inside)
            tokens = [*tokens[:at], first._replace(spaced=tokens[at].spaced), *rest, *tokens[end + 1 :]]
    return tokens


def _closer(tokens: Sequence[Token], opener: int) -> int:
    depth = 0
    for at in range(opener, len(tokens)):
        depth += (tokens[at].text == "{") - (tokens[at].text == "}")
        if not depth:
            return at
    return len(tokens)


def _is_stretch(font: str, inside: Sequence[Token]) -> bool:
    """Whether a font covers several letters or terms, half of a bracket, or an operator with its subscript."""
    if inside[0].text in ("E", "P", "V") and inside[1:] and inside[1].text == "_":
        return True
    if font != r"\mathbf":
        return False
    depth = 0
    for token in inside:
        depth += _DEPTH.get(token.text, 0)
        if depth < 0 or not depth and token.text in _BREAKS:
            return any(map(_is_letter, inside))
    return depth > 0 or all(map(_is_letter, inside))


def _is_letter(token: Token) -> bool:
    text = token.text
    return not token.word and (len(text) == 1 and text.isalpha() or text[0] == "\\" and text[1:] in GREEK)


def _styled(font: Token, inside: Sequence[Token]) -> Iterator[Token]:
    """The tokens with the font on each letter that is in no script, and has no font of its own."""
    at = 0
    while at < len(inside):
        token, end = inside[at], at + 1
        if token.text in ("_", "^", *FONT_COMMANDS) and end < len(inside):
            end = (_closer(inside, end) if inside[end].text == "{" else end) + 1
        if _is_letter(token):
            opener, closer = (Token(brace, token.span) for brace in "{}")
            yield from (
                font._replace(span=token.span, spaced=token.spaced),
                opener,
                token._replace(spaced=False),
                closer,
            )
        else:
            yield from inside[at:end]
        at = end
