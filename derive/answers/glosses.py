"""Words that give a name in an answer its meaning, as in "where x̄ is the total"."""

import re
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from derive.answers.results import Candidate
from derive.reading.names import light, under
from derive.reading.syntax.sentences import SLOT, Sentence
from derive.reading.tree import Node
from derive.reading.usage import key_of

_MEANS = r"is|are|be|denot(?:es?|ing)|means?|stands? for|represents?|refers? to|being|as|for|to (?:be|denote|mean)"
_AFTER = re.compile(rf"(?i)\s*(?:(?:here|now|will|just|shall) )*(?:(?:{_MEANS})\b|[(:=,](?= ?the ))([^§.;,]*)")
_BEFORE = re.compile(r"(?i)\b(?:call|denot|writ|abbreviat)\w*( (?:the|this|their|its) [^§.;]*) $")
_DESCRIBES = re.compile(r"(?i)\s*(?:the|my|our|their|its|twice|half|minus|one|total|sum|how many)\b")
_FILLERS = "the our their its and for with all this these"
# Words that name a quantity which is worked out from others.
_OPERATIONS = (
    "sum total product mean average median mode maximum minimum largest smallest reciprocal inverse square squared"
    " root log logarithm half twice double negative minus over ratio difference transpose variance deviation"
    " precision"
)
_MEAN = frozenset({"mean", "average"})
_USUAL = {
    "I": "identity matrix",
    "n": "number sample size observation data point",
    r"\sigma": "sigmoid logistic function",
}


class Gloss(NamedTuple):
    name: str  # as it is written
    words: str
    is_decisive: bool  # the words name an operation, so they cannot be a mere synonym


def unfamiliar_glosses(
    result: Candidate, text: Sequence[Sentence], known: Set[str], valued: Set[str]
) -> Iterator[Gloss]:
    """The glosses in `text` on a result's names that use words which are not `known`.

    Names in `valued` are skipped, since a formula defines them too.
    """
    written = result.sides[-1].written
    used = set(map(_name, written.walk())) - {light(name) for name in valued} if written else set()
    for name, source, words in (each for sentence in text for each in _glosses(sentence) if each[0] in used):
        said = _stems(words) - _stems(_FILLERS)
        if under("bar", name):  # it is read as a mean, whatever the question says
            if not said & _MEAN or said & _stems(_OPERATIONS) - _MEAN - {"over"}:
                yield Gloss(source, words, True)
        elif new := said - _stems(" ".join((*known, _USUAL.get(name, "")))):
            yield Gloss(source, words, not new.isdisjoint(_stems(_OPERATIONS)))


def _glosses(sentence: Sentence) -> Iterator[tuple[str, str, str]]:
    """For each name that the sentence describes: its key, its source text, and the description."""
    for formula, slot in zip(sentence.formulas, SLOT.finditer(sentence.text), strict=True):
        side = formula.lines[0].sides[0] if len(formula.lines) == 1 and not formula.lines[0].signs else None
        if side and side.span and side.written and (name := _name(side.written)):
            before, after = _BEFORE.search(sentence.text, 0, slot.start()), _AFTER.match(sentence.text, slot.end())
            said = (found[1] for found in (before, after) if found and _DESCRIBES.match(found[1]))
            yield from ((name, side.span.text, " ".join(words.split())) for words in said)


def _name(written: Node) -> str:
    """A name's key, without its index or bold type."""
    return light(key_of(written) or "").rstrip("_")


def _stems(words: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", words.lower())}
