"""Two spellings of a letter, such as `\\phi` and `\\varphi`, are one symbol unless the text uses both."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from derive.reading.blocks import Block, Maths, Token
from derive.reading.documents.spellings import ARITY, RELATIONS
from derive.reading.names import GREEK_VARIANTS

Variant = tuple[str, str]  # a spelling, and the letter that it is a spelling of
_TEXT, _VARIANT = attrgetter("text"), attrgetter("variant")
_TWO_FORMS = frozenset("\\" + name.removeprefix("var") for name in GREEK_VARIANTS)
_DECORATIONS = frozenset(ARITY.keys() - {r"\frac", r"\binom", r"\sqrt", "^"})


def variants_apart(formulas: Sequence[Sequence[Token]]) -> frozenset[Variant]:
    """The spellings that these formulas use beside another spelling of the same letter."""
    marked = [tokens for tokens in formulas if any(map(_VARIANT, tokens))]
    letters = {letter for tokens in marked for at, _, letter in _letters(tokens) if tokens[at].variant}
    used = _spellings(tokens for tokens in formulas if not letters.isdisjoint(map(_TEXT, tokens))) if marked else {}
    apart = {(variant, letter) for (_, letter), found in used.items() for variant in _distinct(found)}
    # An arrow and bold type are different symbols only if one formula has both.
    arrows = {key[1] for tokens in marked for key, found in _spellings([tokens]).items() if found >= {"", r"\vec"}}
    return frozenset((variant, letter) for variant, letter in apart if variant != r"\vec" or letter in arrows)


def told_apart(blocks: Iterable[Block], apart: frozenset[Variant]) -> tuple[Block, ...]:
    """The blocks, with each of these spellings as a symbol of its own."""
    return tuple(_told_apart(block, apart) if apart and isinstance(block, Maths) else block for block in blocks)


def _distinct(spellings: set[str]) -> set[str]:
    """The spellings of a letter that are symbols of their own. ϕ means `\\phi`, and a keyboard's φ may mean either."""
    usual, either = spellings & {"", "ϕ", "ϵ"}, spellings & {"φ", "ε"}
    others = spellings - usual - either
    if usual - {""} or (usual and others):
        return others | either
    return others if len(others) > 1 else set()


def _spellings(formulas: Iterable[Sequence[Token]]) -> dict[tuple[str, str], set[str]]:
    """For each font and letter, the ways in which it is written. The usual way is the empty string."""
    used = defaultdict(set)
    for tokens in formulas:
        for at, font, letter in _letters(tokens):
            used[font, letter].add(tokens[at].variant)
    return used


def _letters(tokens: Sequence[Token]) -> Iterator[tuple[int, str, str]]:
    """The place, font and letter of each symbol that could have another spelling."""
    texts = ["", "", *(token.text for token in tokens), "", ""]
    for at, token in enumerate(tokens):
        text, before, after = token.text, texts[at + 1], texts[at + 3]
        if text in (r"\mathcal", r"\mathbf"):
            yield at, text, texts[at + 4] if after == "{" else after
        elif token.variant == r"\underline":
            if before not in RELATIONS or after not in ("", ".", ",", "\\\\"):  # else it marks the answer
                yield at, "", text
        elif token.variant or text in _TWO_FORMS:
            yield at, "", text
        elif text.isalpha() or text[1:].isalpha():
            decorated = (texts[at] if before == "{" else before) in _DECORATIONS
            if not decorated and after != "_":  # the entries of an underlined vector are not underlined
                yield at, "", text


def _told_apart(maths: Maths, apart: frozenset[Variant]) -> Maths:
    if not any(token.variant for token in maths.tokens):
        return maths
    pieces = [[token] for token in maths.tokens]
    for at, font, letter in _letters(maths.tokens):
        token = maths.tokens[at]
        if (token.variant, letter) not in apart:
            continue
        if token.variant == r"\underline":
            pieces[at] = [token._replace(text=token.variant), token._replace(spaced=False)]
        else:
            pieces[at] = [token._replace(text=token.variant if font else "\\var" + letter[1:])]
    labels = tuple((name, sum(map(len, pieces[:at]))) for name, at in maths.labels)
    return replace(maths, tokens=tuple(token for piece in pieces for token in piece), labels=labels)
