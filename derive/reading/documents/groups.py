"""Raw tokens nested by their braces and environments."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from derive.reading.blocks import ReadError, Token
from derive.reading.documents import limits, spellings
from derive.reading.documents.lexer import BLANK

TOO_DEEP = f"the formula is nested more than {limits.NESTING} deep"
_MARKUP = frozenset().union(
    spellings.TEXT,
    spellings.UPRIGHT,
    spellings.FONT_SWITCHES,
    spellings.STYLES,
    spellings.SIZES,
    spellings.REFERENCES,
    spellings.WRAPPERS,
    spellings.DROPPED,
    spellings.ARITY,
    [r"\underline"],
)


class TokenGroup(NamedTuple):
    """Braces or an environment, with what they hold."""

    opener: Token
    items: list["Item"]
    closer: Token


Item = Token | TokenGroup


def plain(items: Iterable[Item]) -> str:
    """The words in `items`, without markup."""
    return " ".join("".join(map(_plain, _visible(items))).split())


def _visible(items: Iterable[Item]) -> Iterator[Token]:
    hidden = 0  # arguments still to pass over, such as the name of a colour
    for item in items:
        if hidden and isinstance(item, TokenGroup):
            hidden -= 1
        elif isinstance(item, TokenGroup):
            yield from _visible(item.items)
        else:
            hidden = spellings.DROPPED.get(item.text) or spellings.WRAPPERS.get(item.text, 0)
            yield item


def _plain(token: Token) -> str:
    text = token.text
    if text in spellings.SPACES or text in (r"\quad", r"\qquad", "\\\\"):
        return " "
    if text[0] != "\\":
        return "" if text in "{}$" else text
    return "" if text in _MARKUP else text[1:]


def flat(items: Iterable[Item]) -> Iterator[Token]:
    for item in items:
        if isinstance(item, TokenGroup):
            yield from flat(item.items)
        else:
            yield item


def nest(raw: Sequence[Token]) -> list[Item]:
    opened: list[tuple[Token, list[Item]]] = []
    items: list[Item] = []
    for token in raw:
        text = token.text
        if text[-1] not in "{}" or text in (r"\{", r"\}"):
            items.append(token)
        elif text == "{" or text.startswith(r"\begin{"):
            if len(opened) == limits.NESTING:
                raise ReadError(TOO_DEEP)
            opened.append((token, items))
            items = []
        elif text == "}" or text.startswith(r"\end{"):
            if not opened:
                raise ReadError(f"{token.text} closes nothing")
            opener, outer = opened.pop()
            if (opener.text == "{") != (token.text == "}"):
                raise ReadError(f"{opener.text} is closed by {token.text}")
            outer.append(TokenGroup(opener, items, token))
            items = outer
        else:
            items.append(token)
    if opened:
        raise ReadError(f"{opened[-1][0].text} is never closed")
    return items


def text_of(item: Item) -> str:
    return item.opener.text if isinstance(item, TokenGroup) else item.text


def solid(items: Iterable[Item]) -> list[Item]:
    """The items that are not white space."""
    return [item for item in items if text_of(item) not in BLANK and text_of(item) not in spellings.SPACES]


def prefixed(items: Sequence[Item]) -> Sequence[Item]:
    """Rewrite `a \\over b` as `\\frac{a}{b}`."""
    for at, item in enumerate(items):
        if isinstance(item, Token) and item.text in spellings.INFIX:
            opener, closer = Token("{", item.span), Token("}", item.span)
            halves = (TokenGroup(opener, list(half), closer) for half in (items[:at], items[at + 1 :]))
            return [Token(spellings.INFIX[item.text], item.span), *halves]
    return items
