"""A document as sections of sentences, with each formula in its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from derive.reading.blocks import Block, Break, Maths, Prose, ReadError, Remark, Span, Token
from derive.reading.syntax.cursor import depths
from derive.reading.syntax.layout import TokenChain, chains
from derive.reading.syntax.parser import parse
from derive.reading.syntax.signs import SIGNS
from derive.reading.syntax.words import covering, join_words
from derive.reading.tree import Node

SLOT = re.compile(r"§(\d+)")  # where a formula stands in a sentence's text
UNWRITTEN = "unwritten"  # the note on a sign that the text only implies
Parsed = tuple[Node, frozenset[str]]  # a tree, and the choices that it left open
_ENDS_A_SIDE = re.compile(r"\s*(?:[=.,;]|$)")
_FULL_STOP = re.compile(
    r"[.?!。！？](?:(?<=[。！？])|(?=\s+[^a-z\s]|\s*$)"
    r"(?<!\b[a-zA-Z]\.[a-zA-Z].)(?<!\b[eE]q.)(?<!\bresp.)(?<!\bcf.)(?<!\bvs.)(?<!\.\..))"
)


class Side:
    """The tokens on one side of a relation sign."""

    __slots__ = ("tokens", "problem", "span", "_usual", "_others")  # a long text has very many

    def __init__(self, tokens: Sequence[Token], problem: str = "") -> None:
        self.tokens, self.problem = tokens, problem
        self.span: Span | None = covering(tokens) if tokens else None
        self._usual: Parsed | ReadError | None = None
        self._others: dict[frozenset[str], Parsed | ReadError] | None = None

    def parsed(self, flipped: frozenset[str] = frozenset(), recover: bool = False) -> Parsed:
        """The tree and its open choices. With `recover`, a part that cannot be parsed becomes an `opaque` node."""
        if recover and self.written is None and self.tokens and not self.problem:
            return parse(self.tokens, flipped, recover=True)
        if flipped:
            others = self._others = self._others or {}
            found = others.get(flipped) or others.setdefault(flipped, self._parse(flipped))
        else:
            found = self._usual = self._usual or self._parse(flipped)
        if isinstance(found, ReadError):
            raise ReadError(*found.args)
        return found

    @property
    def written(self) -> Node | None:
        """The tree under the usual reading; None if the side cannot be parsed."""
        found = self._usual = self._usual or self._parse(frozenset())
        return None if isinstance(found, ReadError) else found[0]

    def _parse(self, flipped: frozenset[str]) -> Parsed | ReadError:
        if self.problem or not self.tokens:
            return ReadError(self.problem or "one side is empty")
        try:
            return parse(self.tokens, flipped)
        except ReadError as error:
            return ReadError(*error.args)  # without the traceback, which would keep the parser alive


@dataclass(eq=False, slots=True)
class WrittenLine:
    """A chain, with its sides ready to parse."""

    chain: TokenChain
    sides: list[Side]

    @property
    def signs(self) -> list[str]:
        return [sign.text for sign in self.chain.signs]

    @property
    def equates(self) -> bool:
        return self.signs[:1] in (["="], [":="])


@dataclass(eq=False, slots=True)
class WrittenFormula:
    """An inline formula or a display, cut into its chains."""

    maths: Maths
    lines: list[WrittenLine]

    @classmethod
    def of(cls, maths: Maths) -> "WrittenFormula":
        if maths.problem:
            found = [TokenChain([[], []], [sign]) for sign in maths.tokens if sign.text in SIGNS]
        else:
            found = [*chains(maths), *filter(None, map(_braced, maths.remarks))]
        return cls(maths, [WrittenLine(chain, [Side(side, maths.problem) for side in chain.sides]) for chain in found])


def _braced(remark: Remark) -> TokenChain | None:
    """The aside that a brace's label makes, such as `= 0` or a name; None for any other label."""
    part, said = (join_words(tokens) for tokens in remark)
    if not part or not said or any(token.word and not token.text.isupper() for token in said[:2]):
        return None
    is_signed = said[0].text in ("=", ":=", "=:", r"\equiv")
    sign, said = (said[0], said[1:]) if is_signed else (Token("=", said[0].span, note=UNWRITTEN), said)
    if not said or any(token.text in (*SIGNS, r"\times", "\\\\") for token in (*part, *said)):
        return None
    return TokenChain([part, said], [sign], words="where", aside=True)


@dataclass(eq=False, slots=True)
class Sentence:
    """The text of a sentence, in which `§0`, `§1` and so on stand for its `formulas`."""

    text: str = ""
    formulas: list[WrittenFormula] = field(default_factory=list)
    breaks: list[Break] = field(default_factory=list)  # those before it
    start: int | None = None  # how many blocks come before it and its breaks, unless it starts within one

    @property
    def starts_item(self) -> bool:
        return any(mark.kind == "item" for mark in self.breaks)

    @property
    def lines(self) -> list[WrittenLine]:
        return [line for formula in self.formulas for line in formula.lines]

    def add(self, formulas: Sequence[WrittenFormula]) -> None:
        self.text += ",".join(f" §{slot} " for slot, _ in enumerate(formulas, len(self.formulas)))
        self.formulas += formulas


@dataclass
class Section:
    heading: Break | None
    sentences: list[Sentence]


def _split_at_comma(formula: WrittenFormula) -> list[WrittenFormula]:
    """Split "N(m, s^2), s > 0" in two, where the comma belongs to the sentence and not to a list."""
    maths, first = formula.maths, formula.lines[0] if formula.lines else None
    listed = first.sides[0].written if first and first.signs and not maths.display else None
    if listed is None or listed.op != "tuple" or listed.name:
        return [formula]
    value, *names = listed.args
    if any(name.op != "sym" for name in names):
        return [formula]
    if value.op not in ("apply", "fn", "dot") and (value.op != "sup" or not set(names) <= set(value.walk())):
        return [formula]
    commas = zip(maths.tokens, depths(maths.tokens), strict=True)
    at = next(at for at, (token, depth) in enumerate(commas) if token.text == "," and not depth)
    return [WrittenFormula.of(replace(maths, tokens=part)) for part in (maths.tokens[:at], maths.tokens[at + 1 :])]


def sections(blocks: Iterable[Block]) -> Iterator[Section]:
    heading: Break | None = None
    body: list[Block] = []
    for block in blocks:
        if isinstance(block, Break) and block.kind == "section":
            yield Section(heading, list(sentences(body)))
            heading, body = block, []
        else:
            body.append(block)
    yield Section(heading, list(sentences(body)))


def sentences(blocks: Iterable[Block]) -> Iterator[Sentence]:
    """Group blocks into sentences. One runs on through its displays, and through the blank lines round them."""
    found, breaks = [Sentence()], list[Break]()
    has_ended, after_display, passed = False, False, 0
    for count, block in enumerate(_with_loose_signs(list(blocks)), 1):
        if isinstance(block, Break):
            breaks.append(block)
            has_ended |= block.kind in ("item", "open")
            continue
        text = block.text.replace("§", " ") if isinstance(block, Prose) else ""
        if isinstance(block, Prose) and not text.strip():
            continue
        display = isinstance(block, Maths) and block.display
        is_interrupted = breaks or (after_display and text)
        if has_ended or (is_interrupted and not display and not text.lstrip(" \n,;(")[:1].islower()):
            unused = [] if found[-1].text.strip() else found.pop().breaks
            found.append(Sentence(breaks=unused + breaks, start=passed))
        else:
            found[-1].breaks += [mark for mark in breaks if mark.kind == "close"]
        breaks, after_display, passed = [], display, count
        has_ended = _add_formula(found[-1], block) if isinstance(block, Maths) else _add_text(found, text)
        yield from found[:-1]
        del found[:-1]
    if found[-1].text.strip():
        yield found[-1]


def _with_loose_signs(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with a formula for each equals sign that stands alone in the text before an inline formula."""
    for at, block in enumerate(blocks):
        is_sign = isinstance(block, Prose) and block.text.strip() == "=" and _is_whole_side(blocks[at + 1 : at + 3])
        if is_sign and isinstance(block, Prose) and block.span and "=" in block.span.text:
            start = block.span.start + block.span.text.rindex("=")
            place = block.span._replace(start=start, end=start + 1)
            yield Maths((Token("=", place),), place, False)
        else:
            yield block


def _is_whole_side(ahead: Sequence[Block]) -> bool:
    """Whether an inline formula comes first, and does not open a description as that of "$i$-th sample" does."""
    if not ahead or not isinstance(ahead[0], Maths) or ahead[0].display:
        return False
    return all(
        isinstance(block, Break) or isinstance(block, Prose) and _ENDS_A_SIDE.match(block.text) for block in ahead[1:]
    )


def _add_formula(sentence: Sentence, maths: Maths) -> bool:
    """Add a formula to a sentence, and return whether it ends with a full stop."""
    texts = [token.text for token in maths.tokens]
    if whole := _joined(sentence, maths):
        sentence.formulas[-1] = WrittenFormula.of(whole)
    elif texts == ["0"]:
        sentence.text += " zero "
    else:
        sentence.add(_split_at_comma(WrittenFormula.of(maths)))
    return [text for text in texts if text not in ("\\\\", r"\quad")][-1:] == ["."]


def _joined(sentence: Sentence, maths: Maths) -> Maths | None:
    """The formula with the one just before it, if a relation sign ends that or is all of this, as in a table."""
    if not sentence.formulas or not sentence.text.rstrip().endswith(f"§{len(sentence.formulas) - 1}"):
        return None
    last = sentence.formulas[-1].maths
    if last.display and maths.display and not (last.problem or maths.problem) and _goes_on(last, maths):
        tokens = (*last.tokens, Token("\\\\", maths.span), *maths.tokens)
        return replace(
            last, tokens=tokens, span=last.span._replace(end=maths.span.end), remarks=last.remarks + maths.remarks
        )
    is_sign = [token.text for token in maths.tokens] == ["="]
    is_open = bool(last.tokens) and (last.tokens[-1].text in SIGNS) != is_sign and last.span.source is maths.span.source
    if not is_open or last.display or maths.display or last.problem or maths.problem:
        return None
    span = last.span._replace(end=maths.span.end)
    return Maths(last.tokens + maths.tokens, span, False, remarks=last.remarks + maths.remarks)


def _goes_on(first: Maths, second: Maths) -> bool:
    """Whether two displays in a row are one side that is broken at a plus or times sign."""
    ends = {token.text for token in (*first.tokens[-1:], *second.tokens[:1])}
    is_short = len(first.tokens) < 1000 and first.span.source is second.span.source and not second.labels
    return is_short and not ends.isdisjoint(("+", r"\times", r"\cdot"))


def _add_text(found: list[Sentence], text: str) -> bool:
    """Add text to the last sentence, starting another after each full stop. Return whether it ends with one."""
    start, end = 0, len(text.rstrip())
    for stop in _FULL_STOP.finditer(text):
        found[-1].text += text[start : stop.end()]
        if (start := stop.end()) < end:
            found.append(Sentence())
    found[-1].text += text[start:]
    return start >= end
