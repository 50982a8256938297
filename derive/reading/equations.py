"""The equations and bounds that a text has stated, filed so that a later step can cite them."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from derive.reading.blocks import Span
from derive.reading.definitions import Definition
from derive.reading.names import light
from derive.reading.tree import NAMED, Node, Op
from derive.reading.usage import INDEX_LETTERS

MAX_FILED = 6  # rules for one expression
MAX_BOUNDS = 12
MAX_RUNS = 40  # the latest rules about a product or a sum, which are also looked for inside longer ones

Key = str | tuple[Op, frozenset[str]]


class Bound(NamedTuple):
    extreme: str  # "min" if the rule's name is at most its body, and "max" if it is at least that
    rule: Definition


@dataclass
class Equations:
    """Each equation is a rule that rewrites one side to the other. Every sequence has the newest first."""

    rules: dict[Key, tuple[Definition, ...]] = field(default_factory=dict)
    runs: tuple[Definition, ...] = ()
    bounds: tuple[Bound, ...] = ()
    names: set[str] = field(default_factory=set)  # that any of them has

    def add(self, rule: Definition) -> None:
        key = filed_under(rule.name)
        self.names |= rule.name.free | rule.body.free
        self.rules[key] = (rule, *self.rules.get(key, ())[: MAX_FILED - 1])
        if rule.name.op in ("mul", "add"):
            self.runs = (rule, *self.runs[: MAX_RUNS - 1])

    def add_bound(self, bound: Bound) -> None:
        self.names |= bound.rule.name.free | bound.rule.body.free
        self.bounds = (bound, *self.bounds[: MAX_BOUNDS - 1])

    def about(self, part: Node) -> Sequence[Definition]:
        """The rules that may match a part."""
        return self.rules.get(filed_under(part), ())

    def about_some_of(self, part: Node) -> Iterator[Definition]:
        """The rules that may match some factors of a product, or some terms of a sum."""
        for rule in self.runs if part.op in ("mul", "add") else ():
            if rule.name.op == part.op and rule.name.size < part.size and rule.name.free - INDEX_LETTERS <= part.free:
                yield rule

    def relating(self, names: Set[str]) -> Iterator[Definition]:
        """The rules that have all these names, in either weight of type."""
        wanted = set(map(light, names))
        for rule in (rule for rules in self.rules.values() for rule in rules):
            if wanted <= set(map(light, rule.name.free | rule.body.free)):
                yield rule

    def withdraw(self, sources: Set[Span]) -> None:
        """Drop the rules that came from the statements at these spans."""
        self._keep(lambda rule: rule.source not in sources)

    def forget(self, name: str) -> None:
        """Drop the rules about a name that has been given a new meaning."""
        if name in self.names:
            self.names -= {name}
            self._keep(lambda rule: name not in rule.name.free and name not in rule.body.free)

    def _keep(self, holds: Callable[[Definition], bool]) -> None:
        self.rules = {key: kept for key, rules in self.rules.items() if (kept := tuple(filter(holds, rules)))}
        self.runs = tuple(filter(holds, self.runs))
        self.bounds = tuple(bound for bound in self.bounds if holds(bound.rule))

    def copy(self) -> "Equations":
        return Equations(dict(self.rules), self.runs, self.bounds, set(self.names))


def filed_under(node: Node) -> Key:
    """The key of a rule about this part. Any part that the rule could match has the same key."""
    if node.op in NAMED:
        return light(node.name)
    calls = {part.name for part in node.walk() if part.op == "call"} if node.has("call") else ()
    return node.op, frozenset(map(light, calls or node.free - INDEX_LETTERS))
