"""What is known at one point of a document, and where the text said it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from derive.reading.blocks import Span
from derive.reading.definitions import Definitions
from derive.reading.equations import Equations
from derive.reading.facts import Fact, Facts, Trait, merged
from derive.reading.names import bold_and_light, estimated, under
from derive.reading.tree import Node
from derive.reading.usage import Usage

DISTANT_AFTER = 24  # sentences with a formula
NO_FACTS = Facts()
_ALWAYS_SHARED: frozenset[Trait] = frozenset(
    {"real", "integer", "nonzero", "symmetric", "definite", "square", "simplex"}
)
_NO_KIND: frozenset[Trait] = frozenset({"described", "dependent", "special", "absorbs", "density", "unnormalised"})


class Description(NamedTuple):
    """The words with which the text last said what a name is."""

    words: frozenset[str]
    clock: int
    is_reworded: bool  # it had said something else before


@dataclass
class Scope:
    """The facts, definitions and usage in force. A name is *distant* once the text may have reused its letter."""

    facts: dict[str, Facts] = field(default_factory=dict)  # for each name, its `record` merged
    record: dict[str, tuple[Fact, ...]] = field(default_factory=dict)
    definitions: Definitions = field(default_factory=Definitions)
    equations: Equations = field(default_factory=Equations)  # for later steps to cite
    unread: dict[str, Span] = field(default_factory=dict)  # the last statement about a name that could not be used
    descriptions: dict[str, Description] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    later: dict[str, Facts] = field(default_factory=dict)  # shapes that are declared further on in the section
    active: Node | None = None  # the variable last differentiated in, integrated over or solved for
    integrated: Node | None = None  # that variable, if it was integrated over
    optimised: frozenset[str] = frozenset()  # what the text last said that it maximises or minimises over
    clock: int = 0  # counts the sentences that have a formula
    stated: dict[str, int] = field(default_factory=dict)  # when each name was last declared, defined or relied on
    followed: tuple[bool, ...] = ()  # for each of the last few claims, whether it was decided
    closed: set[str] = field(default_factory=set)  # names whose section, theorem or item has ended

    def about(self, name: str) -> Facts:
        """A name's facts. An estimate has its parameter's shape and domain unless it has its own."""
        own = self.facts.get(name) or self.later.get(name) or NO_FACTS
        if own.shape or (parameter := estimated(name)) == name or not (shared := self.facts.get(parameter)):
            return own
        return replace(
            own,
            shape=shared.shape,
            member_shape=own.member_shape or shared.member_shape,
            length=own.length or shared.length,
            bounds=own.bounds or shared.bounds,
            traits=own.traits | shared.traits & _ALWAYS_SHARED,
        )

    def is_declared(self, name: str) -> bool:
        """Whether the text says what kind of thing a name is."""
        facts = self.about(name)
        if facts is NO_FACTS:
            return False
        kinds = facts.traits - _NO_KIND
        return bool(kinds or facts.shape or facts.member_shape or facts.bounds or facts.choices or facts.length)

    def is_distant(self, name: str) -> bool:
        """Whether a name was last declared so far back, or in a part now closed, that it may mean something else."""
        return name in self.closed or self.clock - self.stated.get(name, self.clock) > DISTANT_AFTER

    @property
    def is_unfollowed(self) -> bool:
        """Whether the prose is not English or several recent claims were undecided, so facts may have been missed."""
        return self.usage.foreign or self.followed.count(False) > 1

    def is_settled(self, name: str) -> bool:
        """Whether a name was declared nearby, and everything that the text says about it was understood."""
        is_marked = estimated(name) != name or under("bar", name) or under("tilde", name)
        if self.is_unfollowed or is_marked and "random" not in self.about(name).traits:
            return False
        declared = next(filter(self.is_declared, (*bold_and_light(name), name.partition("_{")[0])), None)
        if declared is None or declared in self.unread or self.is_distant(declared):
            return False
        traits = self.about(declared).traits
        return "special" not in traits and ("described" not in traits or "parameter" in traits)

    def add(self, fact: Fact) -> None:
        """Record a fact. One that denies a trait also drops the earlier results about that name."""
        earlier = self.record.get(fact.about, ())
        if fact.what.denied:
            self.definitions.forget_results(fact.about)
        facts = merged(self.facts.get(fact.about, NO_FACTS), fact.what)
        if facts != self.facts.get(fact.about):
            self.facts[fact.about], self.record[fact.about] = facts, (*earlier, fact)

    def keep(self, name: str, facts: Iterable[Fact]) -> None:
        """Replace all the facts about a name with these, and drop the earlier results that mention it."""
        self.definitions.forget_results(name)
        self.record[name] = tuple(facts)
        self.facts[name] = reduce(merged, [fact.what for fact in self.record[name]], NO_FACTS)

    def refresh(self, name: str) -> None:
        """Mark a name as mentioned just now, so that it is not distant."""
        self.closed.discard(name)
        self.stated[name] = self.clock

    def close(self, since: int) -> None:
        """End a section or block: every name that was declared after the clock read `since` becomes distant."""
        self.closed.update(name for name, when in self.stated.items() if when > since)

    def including(self, facts: Mapping[str, Facts]) -> "Scope":
        """A shallow copy in which these names have these facts."""
        return replace(self, facts={**self.facts, **facts})

    def without(self, names: frozenset[str]) -> "Scope":
        """A copy with no facts or definitions for these names."""
        scope = self.copy()
        keys = names | {name + "_" for name in names}
        scope.usage = replace(
            self.usage, transposed=self.usage.transposed - keys, topics=self.usage.topics - {"matrices"}
        )
        for name in names:
            scope.facts.pop(name, None)
            scope.definitions.forget(name)
        return scope

    def copy(self) -> "Scope":
        """A copy that can take other facts and definitions. It shares the `equations`."""
        return replace(
            self,
            facts=dict(self.facts),
            record=dict(self.record),
            definitions=self.definitions.copy(),
            unread=dict(self.unread),
            descriptions=dict(self.descriptions),
            later={},
            stated=dict(self.stated),
            closed=set(self.closed),
        )
