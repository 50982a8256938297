"""What is known at one point of a document: facts, definitions and habits."""

from dataclasses import dataclass, field, replace

from derive.reading.definitions import Definitions
from derive.reading.facts import Facts
from derive.reading.names import bold, estimated, light
from derive.reading.tree import Node
from derive.reading.usage import Usage

STALE_AFTER = 24  # sentences
NO_FACTS = Facts()
_ALWAYS_SHARED = frozenset({"real", "integer", "nonzero", "symmetric", "definite", "square", "simplex"})


@dataclass
class Scope:
    facts: dict[str, Facts] = field(default_factory=dict)
    definitions: Definitions = field(default_factory=Definitions)
    usage: Usage = field(default_factory=Usage)
    later: dict[str, Facts] = field(default_factory=dict)  # declared further on in the section
    stale: set[str] = field(default_factory=set)  # declared long ago, or in an earlier section
    active: Node | None = None  # the variable last differentiated in, integrated over or solved for
    layout: str = ""  # of derivatives, once a confirmed step has shown it
    stated: dict[str, int] = field(default_factory=dict)  # the sentence in which each name was last declared or defined
    clock: int = 0

    def about(self, name: str) -> Facts:
        """A name's facts. An estimate has its parameter's shape and domain unless it has its own."""
        own = self.facts.get(name) or self.later.get(name) or NO_FACTS
        parameter = estimated(name)
        if parameter == name or own.shape or not (shared := self.facts.get(parameter)):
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
        kinds = facts.traits - {"described", "special"}
        return bool(kinds or facts.shape or facts.member_shape or facts.bounds or facts.choices or facts.length)

    def twins(self, name: str) -> tuple[str, ...]:
        """The name, and the same letter in the other weight: entries of a bold vector are written light."""
        return tuple(dict.fromkeys((name, bold(name), light(name))))

    def without_stale(self) -> "Scope":
        scope = self.copy()
        scope.usage = replace(
            self.usage, transposed=self.usage.transposed - self.stale, talk=self.usage.talk - {"matrices"}
        )
        for name in self.stale:
            scope.facts.pop(name, None)
            scope.definitions.forget(name)
        return scope

    def refresh(self, name: str) -> None:
        self.stale.discard(name)
        self.stated[name] = self.clock

    def tick(self) -> None:
        """Another sentence has passed."""
        self.clock += 1
        self.stale |= {name for name, when in self.stated.items() if when == self.clock - STALE_AFTER}

    def copy(self) -> "Scope":
        return Scope(
            dict(self.facts),
            self.definitions.copy(),
            self.usage,
            {},
            set(self.stale),
            self.active,
            self.layout,
            dict(self.stated),
            self.clock,
        )
