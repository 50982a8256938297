"""Commands that the document never defines, as when its macros live in a file that we do not have."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from derive.reading.blocks import Token
from derive.reading.documents.spellings import FAMILIAR, OTHER_SIGNS
from derive.reading.functions import function_named
from derive.reading.names import GREEK

_LETTER = rf"[A-Za-z]|{'|'.join(GREEK)}"
# A prefix and a letter name a symbol in some font, as \bX, \vmu and \calH do.
_IN_A_FONT = re.compile(
    rf"\\(?:(?P<mathbf>bf|bm|bb(?=[a-z]{{2}}|[a-z]$)|mb|vec|b|v|m(?=[A-Z]))|(?P<mathcal>cal|c(?=[A-Z])))(?P<letter>{_LETTER})"
)
_ACCENTED = re.compile(rf"\\(?!hbar)(?P<letter>{_LETTER})(?P<accent>hat|bar|tilde)")
_ACCENT_FIRST = re.compile(rf"\\(?P<accent>hat|bar|tilde)(?P<letter>{_LETTER})")
_BRACKET = re.compile("p|b|s|sq|sb|cb|par|br|bra|brk|set")  # after \\l or \\r
_END_MARKS = (r"\square", r"\blacksquare", r"\Box", r"\checkmark", r"\qed")
_LAYOUT = frozenset({r"\nn", r"\nonu", r"\nnb", r"\qty", r"\disp", r"\ds", r"\hookrightarrow", *_END_MARKS})
_SPELLED_OUT = {
    "\\" + name: tokens
    for tokens, names in {
        r"\top": "T tp",
        r"\mid": "given cond",
        r"\partial": "part",
        r"\mathbf": "vector vct vecb bvec bfvec matr mtx mbf bsym mb bs",
        r"\mathcal": "mc mcal",
        r"\hat": "wh",
        r"\tilde": "wt",
        r"\bar": "ol",
        r"\mathbb { 1 }": "ind Ind indic Indic indicator Indicator",
        r"\mathbb { E }": "Ex EX Ep Expt Expec Expectation expect Expect expec expectation bbE mbbE",
        r"\mathbb { V }": "variance Variance bbV",
        r"\mathbb { P }": "prob pr bbP mbbP",
        "d": "d ud rd",
        "d x": "dx",
        "d t": "dt",
        "e": "e",
    }.items()
    for name in names.split()
}
_KNOWN = frozenset({*(f"\\{name}" for name in GREEK), r"\vee", r"\bot", r"\mp"})


def with_undefined_macros(tokens: Sequence[Token]) -> list[Token]:
    """The tokens, with a plain stand-in for each undefined command whose name says what it is."""
    if not any(map(_may_stand_in, {token.text for token in tokens})):
        return list(tokens)
    brackets = _paired(tokens)
    return [part for token in _by_their_places(list(tokens)) for part in _stand_in(token, brackets)]


def _by_their_places(tokens: list[Token]) -> list[Token]:
    """Write out the undefined commands whose meaning shows in what stands round them."""
    for at in reversed(range(len(tokens))):
        token, before = tokens[at], [each.text for each in tokens[max(at - 2, 0) : at]]
        after = tokens[at + 1].text if at + 1 < len(tokens) else ""
        if token.text in (r"\p", r"\del") and before == [r"\frac", "{"]:
            tokens = [each._replace(text=r"\partial") if each.text == token.text else each for each in tokens]
        elif token.text == r"\inv" and after in ("{", "(") and (after == "{" or not _ends_a_factor(before)):
            tokens[at] = token._replace(text="inv", word=True)
        elif token.text == r"\inv" and (before == ["^", "{"] or _ends_a_factor(before)):
            parts = "-1" if before == ["^", "{"] else "^{-1}"
            tokens[at : at + 1] = [token._replace(text=part, spaced=False) for part in parts]
    return tokens


def _ends_a_factor(texts: Sequence[str]) -> bool:
    return bool(texts) and (texts[-1] in (")", "]", "}") or re.fullmatch(_LETTER, texts[-1].lstrip("\\")) is not None)


@lru_cache(1024)
def _may_stand_in(text: str) -> bool:
    """Whether a command could be changed or dropped. Most formulas have none that could."""
    if text[:1] != "\\" or text in _KNOWN:
        return False
    is_spelled = any(pattern.fullmatch(text) for pattern in (_IN_A_FONT, _ACCENTED, _ACCENT_FIRST))
    return is_spelled or text in _SPELLED_OUT or text in _LAYOUT or text[1:2].isupper() or is_unknown_command(text)


def _paired(tokens: Sequence[Token]) -> dict[str, str]:
    """Map undefined commands such as \\lsq and \\rsq to brackets, if the two occur equally often."""
    texts = [token.text for token in tokens if not token.word]
    pairs = ((text, r"\r" + text[2:]) for text in set(texts) if text.startswith(r"\l") and is_unknown_command(text))
    return {
        text: bracket
        for pair in pairs
        if texts.count(pair[0]) == texts.count(pair[1]) and _BRACKET.fullmatch(pair[0][2:])
        for text, bracket in zip(pair, "()", strict=True)
    }


def is_unknown_command(text: str) -> bool:
    """Whether a command is not one of LaTeX's known operations, relations or brackets."""
    return text[0] == "\\" and text[1:].isalpha() and text not in FAMILIAR and text not in OTHER_SIGNS


def _is_an_own_font(text: str) -> bool:
    """Whether a command has the name of an alphabet that a preamble declares, such as \\mathmybb."""
    return re.fullmatch(r"\\math\w*(?:bb|bf|cal|pzc|scr)\w*", text) is not None and is_unknown_command(text)


def _stand_in(token: Token, brackets: dict[str, str]) -> Iterator[Token]:
    text = token.text
    if token.word or len(text) < 2 or text[0] != "\\" or text in _KNOWN:
        yield token
    elif text in brackets:
        yield token._replace(text=brackets[text])
    elif text in _SPELLED_OUT:
        yield from (token._replace(text=part) for part in _SPELLED_OUT[text].split())
    elif _is_an_own_font(text):
        yield token._replace(text=r"\mathbb" if "bb" in text else r"\mathbf" if "bf" in text else r"\mathcal")
    elif found := _IN_A_FONT.fullmatch(text):
        letter = found["letter"] if len(found["letter"]) == 1 else "\\" + found["letter"]
        font = r"\mathbf" if found["mathbf"] else r"\mathcal"
        yield from (
            token._replace(text=part, spaced=token.spaced and part == font)
            for part in ("{", font, "{", letter, "}", "}")
        )
    elif found := _ACCENTED.fullmatch(text) or _ACCENT_FIRST.fullmatch(text):
        letter = found["letter"] if len(found["letter"]) == 1 else "\\" + found["letter"]
        yield from (token._replace(text=part) for part in ("\\" + found["accent"], "{", letter, "}"))
    elif text[1].isupper() and function_named(text[1:]):
        yield token._replace(text=text[1:], word=True)
    elif text not in _LAYOUT:
        yield token
