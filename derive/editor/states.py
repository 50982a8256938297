"""Copy and compare the checker's contexts. Both walk all attributes, so that a new field cannot be missed."""

from collections.abc import Callable
from copy import copy
from enum import Enum
from typing import Any, TypeVar

from derive.checking.trials.questions import Term
from derive.checking.verdicts import Step
from derive.reading.blocks import Span
from derive.reading.definitions import Condition, Definition
from derive.reading.facts import Fact, Facts
from derive.reading.syntax.sentences import Sentence
from derive.reading.tree import Node

T = TypeVar("T")

# These do not change, and some are told apart by their identity.
_SHARED = (Fact, Facts, Definition, Condition, Sentence, Term, Step, Enum)
_CACHES = frozenset({"can_be_met"})


def copied(value: T) -> T:
    """A deep copy that shares the immutable parts."""
    copies: dict[int, Any] = {}

    def deep(part: Any) -> Any:
        if id(part) in copies:
            return copies[id(part)]
        if type(part) in (list, tuple):
            copies[id(part)] = type(part)(map(deep, part))
        elif isinstance(part, dict):
            copies[id(part)] = new = copy(part)
            dict.update(new, {key: deep(entry) for key, entry in part.items()})
        elif isinstance(part, set):
            copies[id(part)] = copy(part)
        elif hasattr(part, "__dict__") and not isinstance(part, _SHARED):
            copies[id(part)] = new = copy(part)
            vars(new).update({name: deep(entry) for name, entry in vars(part).items()})
        return copies.get(id(part), part)

    result: T = deep(value)
    return result


def alike(one: Any, other: Any, place: Callable[[Span], object]) -> bool:
    """Whether two contexts are equal, with spans compared by `place`."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, Span) and isinstance(b, Span):
            return place(a) == place(b)
        if type(a) is not type(b):
            return False
        if isinstance(a, Sentence):  # of the declarations that hold throughout
            return bool(a.text == b.text)
        if isinstance(a, Node):
            return bool(a == b) and same(a.span, b.span)
        if isinstance(a, list | tuple):
            return len(a) == len(b) and all(map(same, a, b))
        if isinstance(a, dict):
            return len(a) == len(b) and all(map(same, a.items(), b.items()))
        if hasattr(a, "__dict__") and not isinstance(a, Enum) and not callable(a):
            return all(name in _CACHES or same(entry, vars(b).get(name)) for name, entry in vars(a).items())
        return bool(a == b)

    return same(one, other)
