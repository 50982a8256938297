"""Words round a formula that keep it from being the answer as it stands."""

import re

from derive.answers.results import Result
from derive.answers.solutions import Problem

_ARITHMETIC = r"twice|half|double|times|plus|minus|negative|over|squared|cubed|divided|multiplied"
_APPLIED_BEFORE = re.compile(rf"(?i)\b(?:{_ARITHMETIC}|of|to|by|from|(?<!more )(?<!less )than)\s*$")
_APPLIED_AFTER = re.compile(
    rf"(?i)\s*(?:(?:{_ARITHMETIC}|to the power|out of)\b(?! (?:all|the (?:data|sample)))|in [§\d])"
)
_WORKS_ON = re.compile(
    r"(?i)\b(?:multipl|divid)\w*|\b(?:summ|negat|invert)(?:e|ed|ing)?\b|\b(?:per|each|times|plus|minus|add|up to)\b"
)
_HEARSAY = re.compile(
    r"(?i)\b(?:(?:should|supposed to|ought to) (?:be|get)|(?:book|notes|slides) (?:says?|has|have))\W*$"
)
# What a student works out beside the answer, each with the words by which a question would ask for it.
_SIDE_TOPICS = (
    (r"second derivative|hessian|curvature", r"second|hessian|curvature|twice|information|convex|concave|newton"),
    (r"standard deviation|standard error", r"standard|deviation|error|spread|scale|std"),
    (r"diverg\w+|unstable|blows up", r"diverg|unstable|blow|fail|not"),
    (r"odds", r"odds|ratio"),
)


def is_worked_on(result: Result) -> bool:
    """As in "one over x" or "x squared"."""
    is_operand = result.role == "mention" and _APPLIED_BEFORE.search(result.words)
    return bool(is_operand or not result.box and _APPLIED_AFTER.match(result.rest))


def may_work_on(text: str) -> bool:
    """Whether the words after a formula may do more arithmetic on it."""
    return _WORKS_ON.search(text) is not None


def is_hearsay(result: Result) -> bool:
    """As in "but it should be x"."""
    return _HEARSAY.search(result.words) is not None


def side_topic(result: Result, problem: Problem) -> str:
    """What the words just before a formula call it, if the question is known and asks for no such thing."""
    asked = " ".join(problem.words)
    if result.box or not asked or any(each.value.subject == "''" for each in problem.expected):
        return ""
    for said, asks in _SIDE_TOPICS:
        found = re.search(rf"(?i)\b({said})(?: (?:is|are|equals|for|if|when))?\W*$", result.words)
        if found and not re.search(rf"\b(?:{asks})", asked):
            return found[1]
    return ""
