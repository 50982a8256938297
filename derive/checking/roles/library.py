"""The search for the few equations, of those that a text has stated, that bring the two sides of a step together."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

from derive.checking.roles.matching import flat, instance, within
from derive.checking.trials.difference import Pair, difference, signed_terms
from derive.reading import tree
from derive.reading.definitions import Definition, is_name
from derive.reading.equations import Bound, Equations, filed_under
from derive.reading.names import estimated, light
from derive.reading.tree import MOMENTS, ZERO, Node, function, literal, make
from derive.reading.usage import COUNTERS, INDEX_LETTERS

MAX_CITED = 3  # rules in one step
BEAM = 2
MAX_SIZE = 400  # nodes in a step, above which no search is made
_INERT = frozenset({"diff", "integral", "over", "limit", "opaque", *MOMENTS})  # no algebra turns these into names


class Rewriting(NamedTuple):
    """A step's sides after some rules. `gap` counts the names, then the other parts, that only one side has."""

    gap: tuple[int, int]
    left: Node
    right: Node
    parts: Pair  # those that differ
    used: tuple[Definition, ...] = ()

    @classmethod
    def of(cls, left: Node, right: Node, used: tuple[Definition, ...] = ()) -> "Rewriting":
        parts = difference(left, right)
        a, b = map(flat, parts)
        return cls((len(_leaves(a) ^ _leaves(b)), len(set(a.walk()) ^ set(b.walk()))), left, right, parts, used)

    def by(self, rule: Definition, part: Node, value: Node) -> "Rewriting":
        left, right = (tree.replace(side, {part: value}) for side in (self.left, self.right))
        return Rewriting.of(left, right, (*self.used, replace(rule, name=part, body=value)))


@dataclass
class Library:
    """The text's equations, with the test of whether one may be applied to a part of this step."""

    equations: Equations
    is_usable: Callable[[Definition, Node], bool]

    def explaining(self, left: Node, right: Node) -> list[Rewriting]:
        """The ways to bring two sides closer with a few rules, the closest first."""
        if not self.equations.rules or left.size + right.size >= MAX_SIZE:
            return []
        start = Rewriting.of(left, right)
        found: dict[tuple[Node, Node], Rewriting] = {}
        frontier = [start]
        for _ in range(MAX_CITED):
            moves = {(new.left, new.right): new for old in frontier[::-1] for new in self._moves(old)}
            frontier = sorted((new for at, new in moves.items() if at not in found), key=lambda new: new.gap)[:BEAM]
            found = moves | found
            frontier = [each for each in frontier if any(each.gap)]
        return sorted((each for each in found.values() if each.gap < start.gap), key=_closeness)

    def _about(self, part: Node) -> Sequence[Definition]:
        """The rules that may match a part. An estimate with none of its own takes those of its parameter."""
        found = self.equations.about(part)
        if not found and part.op in ("sym", "member") and estimated(part.name) != part.name:
            plain = self.equations.about(tree.sym(estimated(part.name)))
            found = [replace(rule, name=Node(rule.name.op, rule.name.args, part.name)) for rule in plain]
        return found

    def _moves(self, state: Rewriting) -> Iterator[Rewriting]:
        sides = [dict.fromkeys(_with_enclosing(*pair)) for pair in zip(state.parts, state[1:3], strict=True)]
        whole = [set(side.walk()) for side in (state.left, state.right)]
        for own, other in zip(sides, whole[::-1], strict=True):
            for part in (part for part in own if part.free and (part not in other or is_name(part))):
                for rule, value in self._values(part, other, state.used):
                    if part not in value.walk() and (part not in other or _spells(value, whole)):
                        yield state.by(rule, part, value)

    def _values(self, part: Node, beside: Set[Node], used: Sequence[Definition]) -> Iterator[tuple[Definition, Node]]:
        """What each rule makes of a part, or of some of its factors or terms. No rule undoes one that was `used`."""
        sources = {each.source for each in used if each.source}
        for rule in reversed(self._about(part)):
            is_undone = rule.source in sources and any(part in each.body.walk() for each in used)
            if not is_undone and self.is_usable(rule, part) and (value := instance(rule, part, beside)):
                yield rule, value
        for rule in self.equations.about_some_of(part):
            if rule.source not in sources and self.is_usable(rule, rule.name):
                yield from ((rule, value) for value in within(rule, part, beside))


def _with_enclosing(part: Node, side: Node) -> Iterator[Node]:
    """The nodes of a part. If it is only some factors or terms, the whole product or sum takes its place."""
    nodes = part.walk()
    if part.op in ("mul", "add") and not part.span:
        next(nodes)
        holders = [node for node in side.walk() if node.op == part.op and set(part.args) <= set(node.args)]
        yield from holders[-1:]
    yield from nodes


def solved_for_terms(left: Node, right: Node) -> Iterator[tuple[Node, Node]]:
    """Each term of an equation, less its numerical factor, with what it equals."""
    terms = [*signed_terms(left), *signed_terms(right, -1)]
    for at, (sign, term) in enumerate(terms):
        rest = [make("neg", other) if own == sign else other for own, other in terms[:at] + terms[at + 1 :]]
        value = ZERO if not rest else rest[0] if len(rest) == 1 else make("add", *rest)
        if term.op == "mul" and literal(term.args[0]):
            term, value = tree.product(term.args[1:]), make("div", value, term.args[0])
        yield term, value


def _spells(value: Node, sides: Sequence[set[Node]]) -> bool:
    """Whether a value is a formula that the step writes out. Only that may replace a name that both sides have."""
    return not is_name(value) and value.size > 4 and bool(value.free) and any(value in side for side in sides)


def _closeness(rewriting: Rewriting) -> tuple[int, int, int]:
    return *rewriting.gap, len(rewriting.used)


def _leaves(node: Node) -> set[object]:
    inert = (part for part in node.walk() if part.op in _INERT) if node.ops & _INERT else ()
    return {
        *map(light, node.free - COUNTERS),
        *((part.op, frozenset(map(light, part.free - INDEX_LETTERS))) for part in inert),
    }


def bounded(tree: Node, bounds: Sequence[Bound], beside: Node) -> tuple[Node, list[Definition]]:
    """With min(a, b) for each part a of which the text has said a ≤ b, which puts that fact into every world."""
    used: dict[Definition, None] = {}
    parts = set(beside.walk())

    def visit(node: Node) -> Node:
        if node.op == "mul" and literal(node.args[0]) and node.args[2:]:
            return make("mul", node.args[0], visit(make("mul", *node.args[1:])))
        inner = node.map(visit)
        for extreme, rule in bounds if node not in parts else ():
            value = instance(rule, node, parts) if filed_under(rule.name) == filed_under(node) else None
            if value is not None and value.free - INDEX_LETTERS <= tree.free | beside.free:
                used[rule] = None
                inner = function(extreme, inner, value)
        return inner

    return visit(tree), list(used)
