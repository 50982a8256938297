"""Which neighbouring bars make a double bar: those of `||w||` do, and those of `|a||b|` do not."""

from bisect import bisect_left
from collections.abc import Sequence

from derive.reading.blocks import Token
from derive.reading.documents.lexer import joined
from derive.reading.documents.spellings import RELATIONS

Labels = tuple[tuple[str, int], ...]


def pair_bars(tokens: Sequence[Token], labels: Sequence[tuple[str, int]]) -> tuple[tuple[Token, ...], Labels]:
    """The tokens with double bars joined, and the labels at their new positions."""
    doubles = _plain_doubles(tokens) | _sided_doubles(tokens)
    result = [
        token._replace(text=doubles[at], span=joined(token.span, tokens[at + 1].span)) if at in doubles else token
        for at, token in enumerate(tokens)
        if at - 1 not in doubles
    ]
    places = sorted(doubles)
    return tuple(result), tuple((name, min(at - bisect_left(places, at), len(result))) for name, at in labels)


def _plain_doubles(tokens: Sequence[Token]) -> dict[int, str]:
    doubles: dict[int, str] = {}
    single_is_open = [False]  # for each open bracket
    for at, token in enumerate(tokens):
        if token.text in ("(", "[", "{", r"\{"):
            single_is_open.append(False)
        elif token.text in (")", "]", "}", r"\}") and len(single_is_open) > 1:
            single_is_open.pop()
        elif token.text in RELATIONS or token.text == "\\\\":
            single_is_open[-1] = False
        elif token.text in ("|", r"\mid") and at - 1 not in doubles:
            twin = at + 1 < len(tokens) and tokens[at + 1].text == token.text
            if token.text == r"\mid":
                doubles |= {at: r"\|"} if twin else {}
            elif twin and not tokens[at + 1].spaced and not single_is_open[-1]:
                doubles[at] = r"\|"
            else:
                single_is_open[-1] = not single_is_open[-1]
    return doubles


def _sided_doubles(tokens: Sequence[Token]) -> dict[int, str]:
    doubles: dict[int, str] = {}
    opened: list[int] = []
    inner = (-2, -2)  # the pair that closed last
    for at, token in enumerate(tokens):
        if token.text == r"\lvert":
            opened.append(at)
        elif token.text == r"\rvert" and opened:
            start = opened.pop()
            if inner == (start + 1, at - 1) and start + 1 not in doubles:
                doubles |= {start: r"\lVert", at - 1: r"\rVert"}
            inner = start, at
    return doubles
