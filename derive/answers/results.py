"""The formulas in a solution that could be its answer, each with the role that the words around it give it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from derive.answers.verdicts import Quote
from derive.reading.blocks import Block, Maths, Prose, Span, Token
from derive.reading.documents.formulas import hull
from derive.reading.functions import function_named
from derive.reading.names import light
from derive.reading.prose.cues import cue_for, role_of
from derive.reading.syntax.sentences import SLOT, Sentence, Side, WrittenFormula, WrittenLine, sentences

# claim: asserted. condition: after "when" or "with". comment: after "note that" or "which". check: in a sanity check or
# an example. premise: after "let" or "where", or taken back. mention: a formula in a sentence that asserts nothing.
Role = Literal["claim", "condition", "comment", "check", "premise", "mention"]

_NUMBER = re.compile(
    r"(?<![\w.,/^*+-])(?:-?(?:\d{1,3}(?:,\d{3})+|\d*\.?\d+(?:e-?\d+)?)(?: ?/ ?\d*\.?\d+)?"
    r"(?: ?%| per ?cent\b)?|\bzero\b)"
    r"(?=\s*(?:[,.;!)](?!\d)|$)| \(| in (?:all|total)\b"
    r"| (?:bits?|nats?|samples|examples|steps|iterations|parameters|chance)\b)"
)
_LEADS_TO_A_VALUE = re.compile(
    r"(?i)(?:\b(?:is|are|be|equals?|equal to|gets?|gives?|giving|given by|obtain|find|have|need|yields?|becomes?|leaves"
    r"|simplifies to|comes to|probability(?: of)?|answer|namely|i\.e\.|at least|at most|so|thus"
    r"|hence|therefore|in total|total of|there is an?|has(?= *$))|[:=≈~])"
    r"[ ,]*(?:(?:then|thus|therefore|just|simply|only|exactly|about|around|roughly|approx\w*\.?|also|still) )*$"
)
_GOES_ON = re.compile(r"(?i)\s*(?:is|are|has|and §|times|plus|minus|of|-\w)")
_ANNOUNCES = re.compile(r"(?i)\b(?:answer|ans|final(?:ly)?|in conclusion|we conclude|to summari[sz]e|in summary)\b")
_CONCLUDES = re.compile(r"(?i)\W*(?:therefore|hence|thus)\b")
_CHECKS = re.compile(
    r"(?i)\b(?:sanity|check\w*|verif\w+|confirm\w*|for (?:example|instance)|e\.g\."
    r"|as an? (?:example|illustration)|special case|in the limit|by comparison|compare\w*|bonus|aside)\b"
)
_COMMENTS = re.compile(
    r"(?i)\b(?:note|notice|observe|remark|indeed|moreover|in particular|as expected|makes sense|interesting\w*"
    r"|this is an? (?:\w+ )?(?:max|min)imum"
    r"|(?:which|this|it) (?:reduces|goes|tends|converges|agrees|matches|recovers))\b"
    r"|\bwhich is (?:\w+ )?$"
)
_PREMISES = re.compile(r"(?i)\b(?:let|suppos\w+|assum\w+|defin\w+|denot\w+|where|consider|call|write|put|recall)\b")
_TAKEN_BACK = re.compile(
    r"(?i)\b(?:first (?:try|attempt|guess)|at first|initially|instead of|rather than|not)\b[^,;]*$"
)
_SUPPOSES_A_CASE = re.compile(r"(?i)\b(?:if|when|whenever|for|at|as|with|take|taking|case)\W*$")
_SUPPOSES_A_PROPERTY = re.compile(r"(?i)\b(?:if|when) §0 (?:is|are|were) (?!equal|set)[a-z]")
_TASK = re.compile(
    r"(?i)\W*(?:\(?\d+ (?:points?|marks?|pts?)\W*)?(?:(?:hence|now|then|please|(?:we are|I am) asked to),? )?"
    r"(?:find|compute|calculate|derive|determine|show|prove|verify that|evaluate|estimate|give|state|write down|express"
    r"|what|how|which|why|explain|differentiate|solve|simplify)\b|.*\?\s*$",
    re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A chain of relations with its continuations, or a single formula with no signs."""

    sides: tuple[Side, ...]
    signs: tuple[Token, ...]
    role: Role
    sentence: Sentence = field(repr=False)
    words: str = ""  # the words just before it
    rest: str = ""  # the rest of its sentence
    box: Span | None = None
    announced: bool = False  # its sentence calls it the answer
    link: str = ""  # "and" or "or", where it is listed with the one before

    @property
    def quote(self) -> Quote:
        """The last side, with the side before it if the two make an inequality or a law."""
        whole = bool(self.signs) and self.signs[-1].text not in ("=", ":=", r"\equiv", r"\approx")
        tokens = (*self.sides[-2].tokens, self.signs[-1]) * whole if self.signs else ()
        tokens = (*tokens, *self.sides[-1].tokens)
        return Quote(hull(tokens), tokens)

    @property
    def is_number(self) -> bool:
        return not self.signs and self.sides[0].written is not None and not self.sides[0].written.free

    @property
    def form(self) -> tuple[object, ...]:
        """A key that is equal for two candidates written alike, apart from bold type."""
        return tuple(light(repr(side.written or [token.text for token in side.tokens])) for side in self.sides)


def sentences_in(blocks: Sequence[Block]) -> list[Sentence]:
    """The sentences of the blocks, in which a number that ends a clause counts as a formula."""
    return list(sentences(piece for block in blocks for piece in _with_numbers(block)))


def words_in(sentence: Sentence) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]{3,}", sentence.text.lower()))


def sets_a_task(sentence: Sentence) -> bool:
    """Whether a sentence asks for something. "Differentiate: ...", which goes on to do it, does not."""
    works = any(formula.maths.display for formula in sentence.formulas) or re.search(r":\s*§|to get", sentence.text)
    asks = sentence.text.rstrip().endswith("?") or any(
        token.text == "?" for formula in sentence.formulas[-1:] for token in formula.maths.tokens[-2:]
    )
    return asks or _TASK.match(sentence.text) is not None and not (works and not re.search(r"\bthat\b", sentence.text))


def results_in(text: Sequence[Sentence], boxes: Sequence[Span]) -> list[Candidate]:
    found: list[Candidate] = []
    checking = False
    for sentence in text:
        checking &= not (_CONCLUDES.match(sentence.text) or _ANNOUNCES.search(sentence.text))
        words = SLOT.split(sentence.text)[::2]  # before each formula, and after the last
        is_case = False
        for slot, formula in enumerate(sentence.formulas):
            before, after = (re.sub(r"\s+", " ", " §0 ".join(part)) for part in (words[: slot + 1], words[slot + 1 :]))
            for line in formula.lines:
                has_claim = any(result.role in ("claim", "condition") for result in found)
                checking |= has_claim and _CHECKS.search(f"{words[slot]} {line.chain.words}") is not None
                role = _role(line, formula, before, after, has_claim)
                is_case |= has_claim and _picks_a_case(line, f"{words[slot]} {line.chain.words}")
                is_case |= has_claim and _SUPPOSES_A_PROPERTY.search(before) is not None
                role = "check" if (checking or is_case) and role not in ("premise", "mention") else role
                first = line is formula.lines[0]
                link = _link(line, words[slot] if first and slot else None)
                result = Candidate(
                    tuple(line.sides), tuple(line.chain.signs), role, sentence, words[slot], after, link=link
                )
                is_adjacent = formula.maths.display or not first or not re.search(r"\w\w", words[slot])
                _add(replace(result, announced=_ANNOUNCES.search(before) is not None), found, is_adjacent)
        checking |= bool(found) and not sentence.formulas and _CHECKS.search(sentence.text) is not None
    trimmed = (_trimmed(result) for result in found if any(side.tokens for side in result.sides))
    return [_with_box(result, boxes) for result in trimmed]


def _with_numbers(block: Block) -> Iterator[Block]:
    if isinstance(block, Maths) and [token.text for token in block.tokens] == ["0"]:  # or it would become a word
        (zero,) = block.tokens
        block = replace(block, tokens=(zero._replace(text="{"), zero, zero._replace(text="}")))
    if not isinstance(block, Prose) or block.span is None:
        yield block
        return
    done, (source, start, end) = 0, block.span
    for number in _NUMBER.finditer(block.text):
        digits = re.split(r" ?%| per", number[0])[0]
        at = source.text.find(digits, start, end)
        span = block.span if at < 0 else Span(source, at, start := at + len(digits))
        texts = [*digits.replace("zero", "0").replace(" ", ""), *[r"\%"] * (digits != number[0])]
        if digits != number[0] and (sign := re.compile(r" ?\\?%").match(source.text, span.end)):
            span = span._replace(end=sign.end())
        yield Prose(block.text[done : number.start()])
        yield from _with_numbers(Maths(tuple(Token(text, span) for text in texts), block.span, False))
        done = number.end()
    yield Prose(block.text[done:])


def _role(line: WrittenLine, formula: WrittenFormula, before: str, after: str, has_claim: bool) -> Role:
    display, chain = formula.maths.display, line.chain
    cue, nearest = cue_for(before, after, "", display), before.rpartition("§0")[2]
    role = "conclude" if chain.link in ("implies", "iff") else role_of(chain.words) if chain.words else cue.role
    if cue.denied or not display and _TAKEN_BACK.search(nearest) or chain.aside and role != "conclude":
        return "premise"
    if not chain.signs and not display:
        stands_alone = not re.search(r"\w", before + after)
        if not (stands_alone or _LEADS_TO_A_VALUE.search(nearest) and not _GOES_ON.match(after)):
            return "mention"
    elif role in ("assume", "case", "reason") and not (role == "assume" and _is_arithmetic(line)):
        return "premise" if _PREMISES.search(f"{before} {chain.words}") else "condition"
    return "comment" if has_claim and _COMMENTS.search(before) else "claim"


def _is_arithmetic(line: WrittenLine) -> bool:
    return all(side.written is not None and not side.written.free for side in line.sides)


def _picks_a_case(line: WrittenLine, before: str) -> bool:
    """Whether a formula puts in a value, as in "for n = 2" or "as n → ∞"."""
    if len(line.signs) != 1 or line.signs[0] not in ("=", r"\to") or not _SUPPOSES_A_CASE.search(before):
        return False
    name, value = (side.written for side in line.sides)
    return name is not None and value is not None and name.op in ("sym", "sub") and value.free <= {r"\infty"}


def _link(line: WrittenLine, words: str | None) -> str:
    said = line.chain.words if words is None else words.strip(" ,;\n")
    if line.chain.link == "or" or said == "or":
        return "or"
    return "and" if line.chain.link == "comma" or said == "and" or words is not None and not said else ""


def _add(result: Candidate, found: list[Candidate], is_adjacent: bool) -> None:
    """Add a result, or go on with the chain that it continues."""
    last = next((each for each in reversed(found) if each.role != "premise"), found[-1] if found else None)
    if last is None or not is_adjacent:
        found.append(result)
    elif not result.sides[0].tokens and result.signs:
        role = "claim" if last.role == "mention" else last.role
        found.remove(last)
        sides, signs = (*last.sides, *result.sides[1:]), (*last.signs, *result.signs)
        found.append(replace(last, sides=sides, signs=signs, role=role, sentence=result.sentence, rest=result.rest))
    elif not last.sides[-1].tokens and last is found[-1]:
        found[-1] = replace(last, sides=(*last.sides[:-1], *result.sides), signs=(*last.signs, *result.signs))
    else:
        found.append(result)


def _trimmed(result: Candidate) -> Candidate:
    """The result without an empty side at either end, or a unit after its last number."""
    sides, signs = list(result.sides), result.signs
    while not sides[0].tokens:
        sides, signs = sides[1:], signs[1:]
    while not sides[-1].tokens:
        sides, signs = sides[:-1], signs[:-1]
    *value, unit = sides[-1].tokens
    if value and value[-1].text.isdigit() and unit.word and re.fullmatch("[a-z]{3,}", unit.text):
        sides[-1] = sides[-1] if function_named(unit.text) else Side(value, sides[-1].problem)
    return replace(result, sides=tuple(sides), signs=signs)


def _with_box(result: Candidate, boxes: Sequence[Span]) -> Candidate:
    """The result with the box around it, if any, and cut off where that box ends."""
    for count in range(len(result.sides), 0, -1):
        tokens = result.sides[count - 1].tokens
        around = [box for box in boxes if any(holds(box, token.span) for token in tokens)]
        if around:
            box = min(around, key=lambda box: box.end - box.start)
            is_tight = box.end - box.start < 2 * len(hull([t for side in result.sides for t in side.tokens]).text) + 20
            role = "claim" if is_tight else result.role
            return replace(result, sides=result.sides[:count], signs=result.signs[: count - 1], box=box, role=role)
    return result


def listed_with(result: Candidate, results: Sequence[Candidate]) -> list[Candidate]:
    """The result together with those that "and", "or" or a comma join to it."""
    runs: list[list[Candidate]] = []
    for each in results:
        is_joined = bool(each.link and runs) and runs[-1][-1].sentence is each.sentence
        runs[-1].append(each) if is_joined else runs.append([each])
    return next((run for run in runs if result in run), [result])


def is_struck(span: Span | None, struck: Sequence[Span]) -> bool:
    """Whether any part of the span is crossed out."""
    return span is not None and any(
        s.source is span.source and s.start < span.end and span.start < s.end for s in struck
    )


def holds(outer: Span, inner: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start and inner.end <= outer.end
