"""What stands in a row beside its mathematics: reasons, labels and closing marks."""

import re
from collections.abc import Sequence

from derive.reading.blocks import Token
from derive.reading.functions import function_named
from derive.reading.syntax.cursor import depths
from derive.reading.syntax.signs import FILLER, OPERATORS, PUNCTUATION, SIGNS, has_sign
from derive.reading.syntax.words import CONSTANT, is_ideographic, is_prose

EXPLAINS = re.compile(r"(?i)\W*(where|with|since|because|using)\b")
_LABEL = re.compile(r"[\[(]\d{1,2}[\])]|\d{1,2}[.)]")
_TAG = re.compile(r"\((\d{1,2}(\.\d+)?|\*+)\)")
_LED_TAG = re.compile(r"(\\dots|\\to|--+|\.)*\((([A-Z]\.)?\d{1,2}(\.\d+)*|\d+\.\d+[a-h]|[ivx]{2,4}|\*+)\)|\*+")
POINTERS = frozenset(r"\to \gets \dots \downarrow \uparrow \Downarrow \triangleright \blacktriangleright".split())
_REASON = re.compile(r"(?i)(by|since|because|using|from|as|let|where|with|for|if)\b")
_SPACED_WORD = re.compile(r"\\[a-z]+\{[ ~]+[A-Za-z][a-z]{3}")
_COUNTS = re.compile(r"[i-nt](,[i-nt])?=\d,(\d,)*\\dots")
_TAKE_EVENTS = frozenset(r"P p Q q f F E I L \mathbb \mathbf \mathcal \delta \chi \pi".split())
_ENDS_IN_VERB = re.compile(r"(?i)^\W*(by|since|using|from|so|and|which|then)\b|\b(is|get|gives|have|that|to)\W*$")


def trimmed(side: list[Token]) -> list[Token]:
    """A side without its closing punctuation and remarks."""
    while side and side[-1].text in PUNCTUATION:
        side = side[:-1]
    start = _closing_remark(side)
    return trimmed(side[:start]) if start else side


def _closing_remark(side: Sequence[Token]) -> int:
    """The position of a closing remark, or 0: words in brackets, a number after a row of dots, or QED."""
    if len(side) < 2 or side[-1].text not in (")", "]"):
        return len(side) - 1 if side and side[-1].text.lower().replace(".", "") in ("qed", "bits", "nats") else 0
    start = max((at for at, depth in enumerate(depths(side)) if depth == 1 and side[at].text in ("(", "[")), default=0)
    if not start or start == len(side) - 1:
        return 0
    first, label = side[start + 1], "".join(token.text for token in side[start:])
    if (
        first.text == r"\because"
        or is_ideographic(first)
        and not side[start - 1].text.isalpha()
        or is_prose(first)
        and (len(side) == start + 3 and " " in first.text.strip() or _REASON.match(first.text))
        or (is_prose(first) or any(is_prose(token) and " " in token.text.strip() for token in side[start:]))
        and _is_set_apart(side, start)
    ):
        return start
    if side[start - 1].text != r"\dots" or not _TAG.fullmatch(label):
        return 0
    while start and side[start - 1].text == r"\dots":
        start -= 1
    is_product = start and side[start - 1].text in (*OPERATORS, ")") and label == "(1)"  # n (n - 1) ... (1)
    return 0 if is_product else start


def _is_set_apart(side: Sequence[Token], opener: int) -> bool:
    """Whether a bracket follows a whole factor and a space, so that it holds no argument."""
    before = side[opener - 1]
    return side[opener].spaced and (before.text in (")", "]") or before.text.strip("}").isdigit())


def with_spaced_remark(row: list[Token]) -> list[Token]:
    """The row with a wide space before a last word that is typed with its own space, as in `x^2 \\text{ expand}`.

    After a number the word may be a unit, and one that the row uses twice is a name.
    """
    at = len(row) - 1 - (bool(row) and row[-1].text in PUNCTUATION)
    if at < 2 or not row[at].word or not _SPACED_WORD.match(row[at].span.text):
        return row
    texts = [token.text for token in row[:at]]
    is_amount = texts[-1].isdigit() and not {"^", "_"} & set(texts[-2:])
    is_operand = texts[-1] in (*SIGNS, *OPERATORS, *PUNCTUATION, "_", "^") or row[at - 1].word
    if is_amount or is_operand or row[at].text in texts or not any(text.lstrip("\\").isalpha() for text in texts):
        return row
    return [*row[:at], Token(r"\quad", row[at].span), *row[at:]]


def with_spaced_range(row: list[Token]) -> list[Token]:
    """The row with a wide space before a last bracket that says where it holds, such as `(i = 1, ..., n)`."""
    end = len(row) - (bool(row) and row[-1].text in PUNCTUATION)
    if end < 6 or row[end - 1].text != ")":
        return row
    start = max((at for at, depth in enumerate(depths(row[:end])) if depth == 1 and row[at].text == "("), default=0)
    texts, inner = [token.text for token in row[:start]], row[start + 1 : end - 1]
    if not inner or not texts or texts[-1] in (*SIGNS, *OPERATORS, *PUNCTUATION) or not has_sign(row[:start]):
        return row
    is_range = inner[0].text == r"\forall" or _COUNTS.match("".join(token.text for token in inner))
    may_be_call = row[start - 1].word or texts[-1] == "1" or not _TAKE_EVENTS.isdisjoint(texts[-8:])
    is_condition = row[start].spaced and has_sign(inner) and texts[-1] not in (")", "]") and not may_be_call
    return [*row[:start], Token(r"\quad", row[start].span), *row[start:]] if is_range or is_condition else row


def is_remark(piece: Sequence[Token]) -> bool:
    """Whether a piece that is set apart at the end of a row is no part of its mathematics."""
    first = next((token for token in piece if token.text not in ("(", "[", "{", r"\{", r"\langle")), piece[0])
    if piece[0].text in (r"\{", r"\langle") and not first.word:
        return False
    if first.text in ("|", r"\mid", r"\lvert", r"\because", r"\gets") and len(piece) > 1 and piece[1].spaced:
        return True
    if piece[0].text in POINTERS and all(token.word and len(token.text) > 3 for token in piece[1:]):
        return bool(piece[1:]) or piece[0].text not in (r"\dots", r"\to")
    text = "".join(token.text for token in piece)
    if text.startswith(("//", r"\#", r"(\because")) or _LED_TAG.fullmatch(text):
        return True
    named = first.word and not function_named(first.text) and not CONSTANT.fullmatch(first.text) and len(first.text) > 1
    bracketed = first is not piece[0]
    if bracketed and (is_prose(first) or named or first.text == r"\forall" or len(piece) <= 4 or has_sign(piece[1:-1])):
        return True
    return named and not has_sign(piece)


def without_row_label(row: list[Token]) -> list[Token]:
    """A row without its label or reason, as in `[2] & ...`. Words that stand for its left side become one name."""
    texts = [token.text for token in row[:8]]
    start = texts.index("&", 1) + 1 if "&" in texts[1:] else 0
    after = row[start].text if start < len(row) else ""
    if _LABEL.fullmatch("".join(texts[: start - 1]).strip("&{}")) and start and after not in (*SIGNS, *OPERATORS):
        return row[start:]
    cell = [token for token in row[: start - 1] if token.text not in ("{", "}", *FILLER)] if start else []
    is_reason = (
        len(cell) == 3 and cell[0].text + cell[2].text in ("()", "[]") and cell[1].word and len(cell[1].text) > 3
    )
    if is_reason and after in SIGNS:
        return row[start - 1 :]
    is_phrase = (
        bool(row) and is_prose(row[0]) and len(row[0].text.split()) > 1 and not _ENDS_IN_VERB.search(row[0].text)
    )
    if is_phrase and next((text for text in texts[1:] if text != "&"), "") == "=":
        return [row[0]._replace(text=re.sub(r"\W+", "-", row[0].text).strip("-")), *row[1:]]
    return row


def with_open_reason(row: list[Token]) -> list[Token]:
    """A row whose closing remark, if it gives a reason or a range as a relation, has lost its brackets."""
    texts = [token.text for token in row]
    if r"\because" in texts and has_sign(row[(at := texts.index(r"\because")) :]) and not list(depths(row))[at]:
        return [*row[:at], row[at]._replace(text="because", word=True), *row[at + 1 :]]
    if sum(map(SIGNS.__contains__, texts)) < 2 or texts[-1] not in (")", "]", ".", ","):
        return row
    end = max((at for at, token in enumerate(row) if token.text not in PUNCTUATION), default=0)
    start = max((at for at, depth in enumerate(depths(row[:end])) if depth == 1 and row[at].text in "(["), default=0)
    inner = row[start + 1 : end]
    if not start or row[end].text not in ")]" or not has_sign(inner) or not has_sign(row[:start]):
        return row
    if inner[0].text == r"\because":
        return [*row[:start], inner[0]._replace(text="because", word=True), *inner[1:]]
    is_range = len(inner) == 3 and inner[1].text in ("<", ">", r"\le", r"\ge") and inner[2].text == "0"
    if is_range and row[start - 1].text in FILLER:
        return [*row[:start], row[start]._replace(text="where", word=True), *inner]
    is_reason = inner[0].word and EXPLAINS.fullmatch(inner[0].text.strip())
    return [*row[:start], *inner] if is_reason and not any(map(is_prose, inner[1:])) else row
