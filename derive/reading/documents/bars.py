"""Which neighbouring bars make a double bar: those of `||w||` do, and those of `|a||b|` do not."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from derive.reading.blocks import Token, joined
from derive.reading.documents.spellings import RELATIONS

_BEFORE_OPERAND = frozenset(["", "+", "-", "(", "[", "{", ",", "&"])
_AFTER_OPERAND = frozenset(["", "+", "-", ")", "]", "}", ",", ".", "&", "^"])
Labels = tuple[tuple[str, int], ...]


def pair_bars(tokens: Sequence[Token], labels: Sequence[tuple[str, int]]) -> tuple[tuple[Token, ...], Labels]:
    """The tokens with double bars joined, and the labels at their new positions."""
    doubles = _without_nested(tokens, _plain_doubles(tokens)) | _sided_doubles(tokens)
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


def _without_nested(tokens: Sequence[Token], doubles: dict[int, str]) -> dict[int, str]:
    """In `||a| - b|` the two bars have no partner like them, so they open two absolute values."""
    ends = [at for at, token in enumerate(tokens) if token.text in RELATIONS or token.text == "\\\\"] if doubles else []
    for start, end in pairwise([-1, *ends, len(tokens)]) if doubles else ():
        texts = ["", *(token.text for token in tokens[start + 1 : end]), ""]
        own = [at - start for at in range(start + 1, end) if at in doubles and tokens[at].text == "|"]
        for at in _nested(texts, own):
            del doubles[start + at]
    return doubles


def _nested(texts: Sequence[str], doubles: Sequence[int]) -> Sequence[int]:
    """Of the double bars in one side, those that pair with single ones."""
    singles = [at for at, text in enumerate(texts) if text == "|" and at not in doubles and at - 1 not in doubles]
    if len(singles) < 2 or not doubles:
        return ()
    if len(doubles) % 2 == 0:  # ||a| - |b||
        is_inside = len(doubles) == 2 and doubles[0] < singles[0] and singles[-1] < doubles[1]
        return doubles if is_inside and texts[singles[0] + 1] in ("+", "-") else ()
    if texts[doubles[0] - 1] in _BEFORE_OPERAND:
        return doubles[:1]
    return doubles[-1:] if texts[doubles[-1] + 2] in _AFTER_OPERAND else ()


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
