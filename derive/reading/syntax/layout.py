"""The rows and columns of a formula, cut into chains: sides with relation signs between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Literal

from derive.reading.blocks import Maths, Token
from derive.reading.functions import function_named
from derive.reading.syntax.cursor import depths
from derive.reading.syntax.habits import respelled
from derive.reading.syntax.macros import with_undefined_macros
from derive.reading.syntax.words import CONSTANT, is_prose, join_thousands, join_words

SIGNS = frozenset(
    r"= < > \le \ge \ne \approx \equiv := =: \propto \sim \in \to \gets "
    r"\succ \succeq \prec \preceq \perp \ll \gg".split()
)
Connective = Literal["", "implies", "iff", "impliedby", "or", "comma"]
_ARROWS: dict[str, Connective] = {r"\implies": "implies", r"\iff": "iff", r"\impliedby": "impliedby"}
_OPERATORS = frozenset(r"+ - \pm \mp \cdot \times * / \odot".split())
_PUNCTUATION = (",", ".", ";", ":", r"\quad", "&")
_FILLER = (r"\quad", "&")
_CONNECTIVE = re.compile(r"(?i)\W*(and|or|so|then|thus|hence|therefore|gives|giving|i\.e\.)\W*")
_EXPLAINS = re.compile(r"(?i)\W*(where|with|since|because|using)\b")
_LABEL = re.compile(r"[\[(]\d{1,2}[\])]|\d{1,2}[.)]")
_TAG = re.compile(r"\((\d{1,2}(\.\d+)?|\*+)\)")
_LED_TAG = re.compile(rf"(\\dots|--+|\.)*{_TAG.pattern}")
_REASON = re.compile(r"(?i)(by|since|because|using|from|as|let|where|with|for|if)\b")
_ENDS_IN_VERB = re.compile(r"(?i)^\W*(by|since|using|from|so|and|which|then)\b|\b(is|get|gives|have|that|to)\W*$")


@dataclass
class TokenChain:
    """`sides` has one more item than `signs`. An empty first side continues the chain before."""

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    signs: list[Token] = field(default_factory=list)
    link: Connective = ""  # how it follows the chain before
    words: str = ""  # the upright text just before it
    hanging: bool = False  # its first side has a row to itself, flush left
    aside: bool = False  # it stands in a remark beside a row
    remarks: dict[int, str] = field(default_factory=dict)  # text beside the row of each sign

    def add(self, tokens: Sequence[Token]) -> None:
        before = list(self.sides[-1])
        if before and tokens and before[-1].text in _OPERATORS and before[-1].text == tokens[0].text:
            tokens = tokens[1:]  # an operator repeated after a line break
        for token, depth in zip(tokens, list(depths([*before, *tokens]))[len(before) :], strict=True):
            if token.text not in SIGNS or token.word or (depth and not _restarts(token, tokens)):
                self.sides[-1].append(token)
            elif self.sides[-1] or not self.signs:
                self.signs.append(token)
                self.sides.append([])
            else:
                self.signs[-1] = token  # a sign repeated after a line break

    @property
    def unfinished(self) -> bool:
        last = self.sides[-1]
        if not last:
            return bool(self.signs)
        return last[-1].text in _OPERATORS or _bracketed(last)


def _restarts(token: Token, tokens: Sequence[Token]) -> bool:
    """A sign that starts a row is a step even when a bracket was left open above."""
    return token is tokens[0]


def chains(maths: Maths) -> list[TokenChain]:
    found: list[TokenChain] = []
    columns: dict[int, TokenChain] = {}
    link: Connective = ""
    rows = list(_rows(_without_brace(join_thousands(respelled(join_words(with_undefined_macros(maths.tokens)))))))
    rows = [row for row in rows if {token.text for token in row} - {*_FILLER} != {r"\dots"} or len(rows) == 1]
    for row, following in zip(rows, [*rows[1:], []], strict=True):
        if _heads_the_next_row(row, following) and found and found[-1].signs and not found[-1].unfinished:
            columns.clear()
        link = _read_row(row, found, columns, link)
    for chain in found:
        chain.sides = [_trim(side) for side in chain.sides]
    return [chain for chain in found if chain.signs or chain.sides[0]]


def _heads_the_next_row(row: Sequence[Token], following: Sequence[Token]) -> bool:
    """A left side on a row of its own, flush left, above a sign that is indented."""
    texts, below = ([token.text for token in tokens] for tokens in (row, following))
    is_flush = texts[:1] == ["&"] and texts[1:2] not in ([], [r"\quad"], ["("], ["["]) and texts[1] not in _OPERATORS
    return (
        is_flush
        and not _has_sign(row)
        and below[:2] == ["&", r"\quad"]
        and next((t for t in below if t not in _FILLER), "") in SIGNS
    )


def _without_brace(tokens: list[Token]) -> list[Token]:
    """Cases with nothing in front of them are a system of equations, one to a row."""
    kept: list[Token] = []
    systems: list[bool] = []  # for each brace that is open
    for at, token in enumerate(tokens):
        if token.text == r"\begin{cases}":
            alone = not kept or kept[-1].text in (*_ARROWS, *_FILLER, r"\\")
            systems.append(alone and _opens_with_relation(islice(tokens, at, None)))
            if systems[-1]:
                continue
        ends_system = token.text == r"\end{cases}" and bool(systems) and systems.pop()
        kept.append(token._replace(text=r"\\") if ends_system else token)
    return kept


def _opens_with_relation(cases: Iterable[Token]) -> bool:
    """Whether the first row has a sign in its first column, or an `=` that is aligned on."""
    texts = list(takewhile(lambda text: text not in (r"\\", r"\end{cases}"), (token.text for token in cases)))
    column = texts.index("&") if "&" in texts else len(texts)
    return not SIGNS.isdisjoint(texts[:column]) or texts[column + 1 : column + 2] == ["="]


def _trim(side: list[Token]) -> list[Token]:
    while side and side[-1].text in _PUNCTUATION:
        side = side[:-1]
    start = _closing_remark(side)
    return _trim(side[:start]) if start else side


def _closing_remark(side: Sequence[Token]) -> int:
    """Where a last remark starts, if there is one: words in brackets, a number after a row of dots, or QED."""
    if len(side) < 2 or side[-1].text not in (")", "]"):
        return len(side) - 1 if side and side[-1].text.lower().replace(".", "") in ("qed", "bits", "nats") else 0
    start = max((at for at, depth in enumerate(depths(side)) if depth == 1 and side[at].text in ("(", "[")), default=0)
    if not start or start == len(side) - 1:
        return 0
    first, label = side[start + 1], "".join(token.text for token in side[start:])
    if (
        first.text == r"\because"
        or is_prose(first)
        and (len(side) == start + 3 and " " in first.text.strip() or _REASON.match(first.text))
    ):
        return start
    if side[start - 1].text != r"\dots" or not _TAG.fullmatch(label):
        return 0
    while start and side[start - 1].text == r"\dots":
        start -= 1
    is_product = start and side[start - 1].text in (*_OPERATORS, ")") and label == "(1)"  # n (n - 1) ... (1)
    return 0 if is_product else start


def _rows(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    row: list[Token] = []
    tables = 0
    for token in tokens:
        tables += token.text.startswith(r"\begin{") - token.text.startswith(r"\end{")
        if token.text == "\\\\" and tables <= 0:
            yield row
            row = []
        elif token.text == "&" and tables <= 0 and _bracketed(row):
            row.append(token._replace(text=r"\quad"))
        else:
            row.append(token)
    yield row


def _bracketed(row: list[Token]) -> bool:
    """Whether a bracket is still open at the end."""
    return bool(row) and list(depths([*row, row[-1]._replace(text="x")]))[-1] > 0


def _pieces(row: list[Token]) -> Iterator[tuple[list[Token], list[Token]]]:
    """Each stretch of mathematics in a row, with the spacing, punctuation, arrows and words before it."""
    gap: list[Token] = []
    piece: list[Token] = []
    for token, depth in zip(row, depths(row), strict=True):
        script = bool(piece) and piece[-1].text in ("_", "^")
        separates = token.text in (*_FILLER, ",", ";", ":", r"\forall", r"\exists", *_ARROWS) or is_prose(token)
        if token.text in _ARROWS or (separates and not depth and not script):
            if piece:
                yield gap, piece
                gap, piece = [], []
            gap.append(token)
        else:
            piece.append(token)
    yield gap, piece


def _has_sign(piece: Sequence[Token]) -> bool:
    return any(token.text in SIGNS and not depth for token, depth in zip(piece, depths(piece), strict=True))


def _is_remark(piece: Sequence[Token]) -> bool:
    first = next((token for token in piece if token.text not in ("(", "[", "{")), piece[0])
    if first.text in ("|", r"\mid", r"\lvert", r"\because", r"\gets") and len(piece) > 1 and piece[1].spaced:
        return True
    text = "".join(token.text for token in piece)
    if text.startswith(("//", r"\#", r"(\because")) or _LED_TAG.fullmatch(text):
        return True
    named = first.word and not function_named(first.text) and not CONSTANT.fullmatch(first.text) and len(first.text) > 1
    bracketed = first is not piece[0]
    if bracketed and (is_prose(first) or named or len(piece) <= 4 or _has_sign(piece[1:-1])):
        return True
    return named and not _has_sign(piece)


def _with_head(row: list[Token]) -> list[Token]:
    """A row without its label, as in `[2] & ...`, and with words that stand for its left side as one name."""
    texts = [token.text for token in row[:8]]
    start = texts.index("&", 1) + 1 if "&" in texts[1:] else 0
    after = row[start].text if start < len(row) else ""
    if _LABEL.fullmatch("".join(texts[: start - 1]).strip("&{}")) and start and after not in (*SIGNS, *_OPERATORS):
        return row[start:]
    is_phrase = (
        bool(row) and is_prose(row[0]) and len(row[0].text.split()) > 1 and not _ENDS_IN_VERB.search(row[0].text)
    )
    if is_phrase and next((text for text in texts[1:] if text != "&"), "") == "=":
        return [row[0]._replace(text=re.sub(r"\W+", "-", row[0].text).strip("-")), *row[1:]]
    return row


def _read_row(
    row: list[Token], found: list[TokenChain], columns: dict[int, TokenChain], link: Connective
) -> Connective:
    """Add a row to the chains, and return the arrow that it leaves pending."""
    pieces = list(_pieces(_with_head(row)))
    chain: TokenChain | None = None
    column, words = 0, ""
    is_aligned = any(token.text == "&" for gap, _ in pieces for token in gap)
    aside = bool(found and found[-1].signs) and any(_EXPLAINS.match(token.text) for token in pieces[0][0] if token.word)
    for at, (gap, piece) in enumerate(pieces):
        marks = {token.text for token in gap if not token.word}
        said = " ".join("for all" if t.text == r"\forall" else t.text for t in gap if t.word or t.text == r"\forall")
        words = f"{words} {said}".strip()
        link = next((_ARROWS[mark] for mark in marks if mark in _ARROWS), "or" if said == "or" else link)
        complete = chain is not None and bool(chain.signs) and not chain.unfinished
        if complete and chain and (said or (piece and marks & set(_FILLER) and _is_remark(piece))):
            text = said or " ".join(token.text for token in piece if token.word)
            chain.remarks[len(chain.signs) - 1] = f"{chain.remarks.get(len(chain.signs) - 1, '')} {text}".strip()
            aside = aside or not _CONNECTIVE.fullmatch(text)
            if not said:
                return ""
        if not piece:
            continue
        own_tabs = 1 if piece[0].text in SIGNS else 0  # the & of `&=` starts no column
        if complete and sum(token.text == "&" for token in gap) > own_tabs:
            column += 1
        above = None if link else columns.get(column)
        later = any(_has_sign(rest) for _, rest in pieces[at:])
        aligned = at + 1 < len(pieces) and bool(pieces[at + 1][1]) and pieces[at + 1][1][0].text in SIGNS
        if chain is None:
            flush = marks == {"&"} and above is not None and above.hanging
            chain = above if above and _continues(above, piece, bool(marks) and not flush, later, aligned) else None
            if chain is None and piece[0].text in SIGNS and link and columns.get(0):
                chain = columns[0]
        elif piece[0].text in SIGNS and complete and above and column:
            chain = above
        elif said or link or (complete and _starts_anew(chain, piece, marks, later, aligned)):
            link = link or ("comma" if marks & {",", ";"} or said == "and" else "")
            chain = None
        elif ":" in marks and not chain.signs and not any(token.text == r"\to" for token in piece):
            chain.sides = [[]]  # a tag, as in H_0: mu = 0
        else:
            piece = [*(token for token in gap if token.text in (",", ";", ":")), *piece]
        if chain is None:
            chain = TokenChain(link=link, words=words, aside=aside, hanging=marks == {"&"} and not later)
            found.append(chain)
            is_beside = complete and link in ("", "comma") and "&" not in marks and not aligned and is_aligned
            if not aside and not is_beside:  # the next row goes on from the sign that it is aligned with
                columns[column] = chain
        chain.add(piece)
        link = words = ""
    return link


def _continues(above: TokenChain, piece: Sequence[Token], indented: bool, later: bool, aligned: bool) -> bool:
    """Whether a row that starts with this piece goes on with the chain above it."""
    if piece[0].text in SIGNS or above.unfinished:
        return True
    if piece[0].text != "-":
        return piece[0].text in _OPERATORS or (not later and indented and bool(above.signs))
    # A minus may also open an equation of its own.
    if not above.signs or (not later and (indented or not above.hanging)):
        return True
    return indented and not aligned and len(above.signs) > 1


def _starts_anew(chain: TokenChain, piece: Sequence[Token], marks: set[str], later: bool, aligned: bool) -> bool:
    """Whether a piece in mid-row, after a whole relation, is something new."""
    if piece[0].text in SIGNS:
        return False
    if marks & {",", ";", ":"}:
        listed = chain.signs[-1].text == "=" and not _has_sign(piece) and not aligned
        first, before = piece[0].text, chain.sides[-1][-1].text
        goes_on = first in (r"\dots", "-") or first.isdigit() or before == r"\dots"  # i = 1, 2, ..., n
        return later and not (listed and goes_on)
    related = aligned or _has_sign(piece)
    if piece[0].text in _OPERATORS:
        return related and piece[0].text == "-"
    return related or "&" in marks
