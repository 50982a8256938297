"""The rows and columns of a formula, cut into chains: sides with relation signs between them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Literal

from derive.reading.blocks import Maths, Token
from derive.reading.syntax.atoms import LEAVES
from derive.reading.syntax.cursor import depths
from derive.reading.syntax.habits import respelled
from derive.reading.syntax.macros import with_undefined_macros
from derive.reading.syntax.remarks import (
    EXPLAINS,
    POINTERS,
    is_remark,
    trimmed,
    with_open_reason,
    with_spaced_range,
    with_spaced_remark,
    without_row_label,
)
from derive.reading.syntax.signs import FILLER, OPERATORS, SIGNS, has_sign
from derive.reading.syntax.words import (
    is_prose,
    join_thousands,
    join_words,
    with_noted_laws,
    with_numbered_names,
    with_phrases_as_names,
)

Connective = Literal["", "implies", "iff", "impliedby", "or", "comma"]
_ARROWS: dict[str, Connective] = {r"\implies": "implies", r"\iff": "iff", r"\impliedby": "impliedby"}
_SEPARATORS = frozenset((*FILLER, ",", ";", ":", r"\forall", r"\exists"))
_CONNECTIVE = re.compile(r"(?i)\W*(and|or|so|then|thus|hence|therefore|gives|giving|i\.e\.)\W*")


@dataclass(slots=True)
class TokenChain:
    """Sides with relation signs between them, as tokens. An empty first side continues the chain before."""

    sides: list[list[Token]] = field(default_factory=lambda: [[]])
    signs: list[Token] = field(default_factory=list)
    link: Connective = ""  # how it follows the chain before
    words: str = ""  # the upright text just before it
    hanging: bool = False  # its first side has a row to itself, flush left
    aside: bool = False  # it stands in a remark beside a row
    remarks: dict[int, str] = field(default_factory=dict)  # text beside the row of each sign

    def add(self, tokens: Sequence[Token]) -> None:
        before = list(self.sides[-1])
        if before and tokens and before[-1].text in OPERATORS and before[-1].text == tokens[0].text:
            tokens = tokens[1:]  # an operator repeated after a line break
        for token, depth in zip(tokens, list(depths([*before, *tokens]))[len(before) :], strict=True):
            is_nested = depth and token is not tokens[0]  # a bracket left open above does not hide a row's first sign
            if token.text not in SIGNS or token.word or is_nested:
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
        return last[-1].text in OPERATORS or _has_open_bracket(last)


def chains(maths: Maths) -> list[TokenChain]:
    """The chains of a formula, in written order."""
    if len(maths.tokens) == 1 and maths.tokens[0].text in LEAVES and not maths.tokens[0].word:
        return [TokenChain([list(maths.tokens)])]  # many formulas are one letter
    tokens = join_words(with_undefined_macros(maths.tokens))
    tokens = with_phrases_as_names(with_noted_laws(with_numbered_names(tokens)))
    rows = list(_rows(_systems_as_rows(join_thousands(respelled(tokens)))))
    rows = [row for row in rows if len(rows) == 1 or {token.text for token in row} - {*FILLER} != {r"\dots"}]
    builder = _ChainBuilder()
    for row, following in zip(rows, [*rows[1:], []], strict=True):
        builder.read_row(row, following)
    for chain in builder.chains:
        chain.sides = [trimmed(side) for side in chain.sides]
    return [chain for chain in builder.chains if chain.signs or chain.sides[0]]


def _heads_the_next_row(row: Sequence[Token], following: Sequence[Token]) -> bool:
    """Whether a row is a left side on its own, flush left, above a row that starts with an indented sign."""
    texts, below = ([token.text for token in tokens] for tokens in (row, following))
    is_flush = texts[:1] == ["&"] and texts[1:2] not in ([], [r"\quad"], ["("], ["["]) and texts[1] not in OPERATORS
    return (
        is_flush
        and not has_sign(row)
        and below[:2] == ["&", r"\quad"]
        and next((t for t in below if t not in FILLER), "") in SIGNS
    )


def _systems_as_rows(tokens: list[Token]) -> list[Token]:
    """Unwrap each `cases` that has nothing before it, which is a system of equations with one in each row."""
    kept: list[Token] = []
    systems: list[bool] = []  # for each brace that is open
    for at, token in enumerate(tokens):
        if token.text == r"\begin{cases}":
            alone = not kept or kept[-1].text in (*_ARROWS, *FILLER, r"\\")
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


def _rows(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    row: list[Token] = []
    tables = 0
    for token in tokens:
        tables += token.text.startswith(r"\begin{") - token.text.startswith(r"\end{")
        if token.text == "\\\\" and tables <= 0:
            yield row
            row = []
        elif token.text == "&" and tables <= 0 and _has_open_bracket(row):
            row.append(token._replace(text=r"\quad"))
        else:
            row.append(token)
    yield row


def _has_open_bracket(row: list[Token]) -> bool:
    """Whether a bracket is still open after the last token."""
    return bool(row) and list(depths([*row, row[-1]._replace(text="x")]))[-1] > 0


class _RowPiece:
    """A stretch of mathematics in a row, and the `gap` before it: spacing, punctuation, arrows and words."""

    def __init__(self, gap: list[Token], tokens: list[Token], following: "_RowPiece | None") -> None:
        self.gap, self.tokens = gap, tokens
        self.marks = {token.text for token in gap if not token.word}
        words = (token.text for token in gap if token.word or token.text == r"\forall")
        self.said = " ".join(words).replace(r"\forall", "for all")
        self.starts_with_sign = bool(tokens) and tokens[0].text in SIGNS
        self.sign_next: bool = following is not None and following.starts_with_sign
        self.sign_ahead: bool = following is not None and following.sign_ahead or has_sign(tokens)  # here or later

    @property
    def is_remark(self) -> bool:
        return bool(self.tokens) and not self.marks.isdisjoint(FILLER) and is_remark(self.tokens)


def _pieces(row: list[Token]) -> list[_RowPiece]:
    """Cut a row at each separator outside brackets. The last piece may have no tokens."""
    gap: list[Token] = []
    tokens: list[Token] = []
    parts = [(gap, tokens)]
    for token, depth in zip(row, depths(row), strict=True):
        separates = not depth and (token.text in _SEPARATORS or is_prose(token))
        if token.text in _ARROWS or (separates and not (tokens and tokens[-1].text in ("_", "^"))):
            if tokens:
                gap, tokens = [], []
                parts.append((gap, tokens))
            gap.append(token)
        else:
            tokens.append(token)
    pieces: list[_RowPiece] = []
    for gap, tokens in reversed(parts):
        pieces.append(_RowPiece(gap, tokens, pieces[-1] if pieces else None))
    return pieces[::-1]


class _ChainBuilder:
    """Adds the rows of a formula to its chains, piece by piece."""

    def __init__(self) -> None:
        self.chains: list[TokenChain] = []
        self.columns: dict[int, TokenChain] = {}  # the chain that the next row may continue, in each column
        self.link: Connective = ""  # the connective that waits for the next chain
        # The state within one row:
        self.chain: TokenChain | None = None
        self.column = 0
        self.words = ""  # since the last piece
        self.aside = False  # the rest of the row is a remark
        self.has_tabs = False

    def read_row(self, row: list[Token], following: list[Token]) -> None:
        last = self.chains[-1] if self.chains else None
        if last and last.signs and _heads_the_next_row(row, following) and not last.unfinished:
            self.columns.clear()
        pieces = _pieces(with_open_reason(with_spaced_range(with_spaced_remark(without_row_label(row)))))
        self.chain, self.column, self.words = None, 0, ""
        self.has_tabs = any("&" in piece.marks for piece in pieces)
        self.aside = bool(last and last.signs) and any(EXPLAINS.match(t.text) for t in pieces[0].gap if t.word)
        for piece in pieces:
            self.words = f"{self.words} {piece.said}".strip()
            arrows = (_ARROWS[mark] for mark in piece.marks if mark in _ARROWS)
            self.link = next(arrows, "or" if piece.said == "or" else self.link)
            is_complete = self.chain is not None and bool(self.chain.signs) and not self.chain.unfinished
            if self.chain and is_complete and (piece.said or piece.is_remark):
                self._add_remark(self.chain, piece)
                if not piece.said:
                    self.link = ""
                    return
            if self.chain is None and piece.is_remark and piece.tokens[0].text in POINTERS:  # a row that only explains
                return
            if piece.tokens:
                self._add(piece, is_complete)

    def _add_remark(self, chain: TokenChain, piece: _RowPiece) -> None:
        text = piece.said or " ".join(token.text for token in piece.tokens if token.word)
        at = len(chain.signs) - 1
        chain.remarks[at] = f"{chain.remarks.get(at, '')} {text}".strip()
        self.aside = self.aside or not _CONNECTIVE.fullmatch(text)

    def _add(self, piece: _RowPiece, is_complete: bool) -> None:
        """Add a piece to the chain that it belongs to. `is_complete`: a whole relation precedes it in its row."""
        own_tabs = 1 if piece.starts_with_sign else 0  # the & of `&=` starts no column
        if is_complete and sum(token.text == "&" for token in piece.gap) > own_tabs:
            self.column += 1
        above = None if self.link else self.columns.get(self.column)
        chain, tokens = self.chain, piece.tokens
        if chain is None:
            chain = self._continued_by(piece, above)
        elif piece.starts_with_sign and is_complete and above and self.column:
            chain = above
        elif piece.said or self.link or (is_complete and _starts_anew(chain, piece)):
            self.link = self.link or ("comma" if piece.marks & {",", ";"} or piece.said == "and" else "")
            chain = None
        elif ":" in piece.marks and not chain.signs and not any(token.text == r"\to" for token in tokens):
            chain.sides = [[]]  # a tag, as in H_0: mu = 0
        else:
            tokens = [*(token for token in piece.gap if token.text in (",", ";", ":")), *tokens]
        self.chain = chain or self._start_chain(piece, is_complete)
        self.chain.add(tokens)
        self.link = self.words = ""

    def _continued_by(self, first: _RowPiece, above: TokenChain | None) -> TokenChain | None:
        """The chain from an earlier row that the first piece of this row continues, if any."""
        if above and _continues(above, first):
            return above
        return self.columns.get(0) if first.starts_with_sign and self.link else None

    def _start_chain(self, piece: _RowPiece, is_complete: bool) -> TokenChain:
        hanging = piece.marks == {"&"} and not piece.sign_ahead
        chain = TokenChain(link=self.link, words=self.words, aside=self.aside, hanging=hanging)
        self.chains.append(chain)
        is_off_column = self.has_tabs and "&" not in piece.marks and not piece.sign_next
        if not self.aside and not (is_complete and self.link in ("", "comma") and is_off_column):
            self.columns[self.column] = chain  # the next row goes on from the sign that it is aligned with
        return chain


def _continues(above: TokenChain, piece: _RowPiece) -> bool:
    """Whether a row that starts with this piece goes on with the chain above it."""
    first = piece.tokens[0].text
    is_indented = bool(piece.marks) and not (piece.marks == {"&"} and above.hanging)
    if first in SIGNS or above.unfinished:
        return True
    if first != "-":
        return first in OPERATORS or (not piece.sign_ahead and is_indented and bool(above.signs))
    # A minus may also open an equation of its own.
    if not above.signs or (not piece.sign_ahead and (is_indented or not above.hanging)):
        return True
    return is_indented and not piece.sign_next and len(above.signs) > 1


def _starts_anew(chain: TokenChain, piece: _RowPiece) -> bool:
    """Whether a piece in mid-row, after a whole relation, starts another chain."""
    first = piece.tokens[0].text
    if first in SIGNS:
        return False
    is_relation = piece.sign_next or has_sign(piece.tokens)
    if piece.marks & {",", ";", ":"}:
        is_listed = chain.signs[-1].text == "=" and not is_relation
        goes_on = first in (r"\dots", "-") or first.isdigit() or chain.sides[-1][-1].text == r"\dots"
        return piece.sign_ahead and not (is_listed and goes_on)  # i = 1, 2, ..., n is one chain
    if first in OPERATORS:
        return is_relation and first == "-"
    return is_relation or "&" in piece.marks
