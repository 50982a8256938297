"""Phrases around a formula which show that it is not the answer as it stands."""

import re
from collections.abc import Sequence, Set

from derive.answers.results import Candidate
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.syntax.sentences import Sentence

_ARITHMETIC = r"twice|half|double|times|plus|minus|negative|over|squared|cubed|divided|multiplied"
_APPLIED_BEFORE = re.compile(rf"(?i)\b(?:{_ARITHMETIC}|of|to|by|from|and|or|(?<!more )(?<!less )than)\s*$")
_APPLIED_AFTER = re.compile(
    rf"(?i)\s*(?:(?:{_ARITHMETIC}|to the power|out of)\b(?! (?:all|the (?:data|sample)))|in [§\d])"
)
_WITHDRAWN = re.compile(r"(?i)\W*(?:which |but (?:this|that) )?(?:is|was|would be) (?:wrong|incorrect)\b")
_WORKS_ON = re.compile(
    r"(?i)\b(?:multipl|divid)\w*|\b(?:summ|negat|invert)(?:e|ed|ing)?\b|\b(?:per|each|times|plus|minus|add|up to)\b"
)
_HEARSAY = re.compile(
    r"(?i)\b(?:(?:should|supposed to|ought to) (?:be|get)|(?:book|notes|slides) (?:says?|has|have))\W*$"
)
_OTHERWISE = re.compile(r"(?i)\b(?:otherwise|else(?:where)?|if not)\b")
_OPENS_ANOTHER_CASE = re.compile(r"(?i)\W*(?:otherwise|else(?:where)?|if not|in (?:all )?other cases)\b")
_IN_A_CASE = re.compile(r"(?i)\b(?:if|when(?:ever)?|for(?! (?:all|each|every|any)\b)|unless)\b")
_ESTIMATE_OF = re.compile(
    r"(?i)\b(?:mle|estimat\w+) (?:of|for) the (mean|rate|scale|variance|precision|standard deviation)\b[^,;]*$"
)
_ASKS_FOR_CURVATURE = r"second|hessian|curvature|twice|information|convex|concave|newton"
# What a student works out beside the answer, each with the words by which a question would ask for it.
_SIDE_TOPICS = (
    (r"second derivative|hessian|curvature", _ASKS_FOR_CURVATURE),
    (r"standard deviation|standard error", r"standard|deviation|error|spread|scale|std"),
    (r"diverg\w+|unstable|blows up", r"diverg|unstable|blow|fail|not"),
    (r"odds", r"odds|ratio"),
)


def is_worked_on(result: Candidate) -> bool:
    """Whether words change or withdraw the formula, as in "one over x", "x squared" or "x would be wrong"."""
    is_operand = result.role == "mention" and _APPLIED_BEFORE.search(result.words)
    return bool(is_operand or not result.box and (_APPLIED_AFTER.match(result.rest) or _WITHDRAWN.match(result.rest)))


def may_work_on(text: str) -> bool:
    """Whether the words after a formula may do more arithmetic on it."""
    return _WORKS_ON.search(text) is not None


def is_hearsay(result: Candidate) -> bool:
    """Whether the formula is only quoted as the expected answer, as in "but it should be x"."""
    return _HEARSAY.search(result.words) is not None


def is_one_case(result: Candidate, following: Sequence[Sentence] = ()) -> bool:
    """Whether the formula is one of several cases told in words, as in "x if n > 5, and 0 otherwise".

    A bound is not: it is itself a condition, as in "it converges if η < 1".
    """
    if any(sign.text in BOUND_SIGNS for sign in result.signs):
        return False
    sentence = result.sentence
    own = {token.span for side in result.sides for token in side.tokens}
    tokens = (token for formula in sentence.formulas for token in formula.maths.tokens)
    text = " ".join([sentence.text, *(token.text for token in tokens if token.word and token.span not in own)])
    cases = len(_IN_A_CASE.findall(text))
    conditions = sum(any(sign in BOUND_SIGNS for sign in line.signs) for line in sentence.lines)
    goes_on = any(_OPENS_ANOTHER_CASE.match(each.text) for each in following[:1])
    lists_values = len(re.findall(r"§\d+[ ,]*(?:if|when)\b", sentence.text)) > 1
    return bool(_OTHERWISE.search(text)) or goes_on or lists_values or min(cases, conditions) > 1


def other_parameter(result: Candidate, question: Set[str]) -> str:
    """The word "mean" in "the MLE of the mean is x", or the like, if the question does not have it; else ""."""
    found = _ESTIMATE_OF.search(result.words)
    return found[1] if found and not question >= set(found[1].lower().split()) else ""


def asks_for_optimum(question: Set[str]) -> bool:
    """Whether the question asks for an estimate or an optimum, and not for curvature."""
    words = " ".join(question)
    return bool(re.search(r"\b(?:mle|map|m..imi[sz]er|estimat)", words)) and not re.search(_ASKS_FOR_CURVATURE, words)


def side_topic(result: Candidate, question: Set[str]) -> str:
    """The side topic, such as "hessian", that introduces the formula, if the question does not ask for it; else ""."""
    if result.box or not question:
        return ""
    for said, asks in _SIDE_TOPICS:
        found = re.search(rf"(?i)\b({said})(?: (?:is|are|equals|for|if|when))?\W*$", result.words)
        if found and not re.search(rf"\b(?:{asks})", " ".join(question)):
            return found[1]
    return ""
