"""The equations that a text has stated, as rewrite rules, and the search for those that explain a step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.checking.trials.difference import difference
from derive.reading import tree
from derive.reading.definitions import DENSITY_LETTERS, Definition, is_name
from derive.reading.names import light, stem
from derive.reading.tree import MOMENTS, NAMED, ZERO, Node, literal, make, substitute
from derive.reading.usage import COUNTERS, INDEX_LETTERS

MAX_FILED = 6  # rules for one expression
MAX_CITED = 3  # rules in one step
BEAM = 3
MAX_SIZE = 400  # nodes in a step, above which no search is made
_INERT = frozenset({"diff", "integral", "over", "limit", "opaque", *MOMENTS})  # no algebra turns these into names


class Rewriting(NamedTuple):
    """A step's sides after some rules. `gap` counts the names, then the other parts, that only one side has."""

    gap: tuple[int, int]
    left: Node
    right: Node
    used: tuple[Definition, ...] = ()

    @classmethod
    def of(cls, left: Node, right: Node, used: tuple[Definition, ...] = ()) -> "Rewriting":
        a, b = difference(left, right, lambda node: True)
        return cls((len(_leaves(a) ^ _leaves(b)), len(set(a.walk()) ^ set(b.walk()))), left, right, used)


@dataclass
class Library:
    rules: dict[object, list[Definition]] = field(default_factory=dict)

    def add(self, rule: Definition) -> None:
        filed = self.rules.get(_key(rule.name), [])
        self.rules[_key(rule.name)] = [rule, *filed[: MAX_FILED - 1]]

    def explaining(self, left: Node, right: Node, is_usable: Callable[[Definition, Node], bool]) -> list[Rewriting]:
        """The ways to bring two sides closer with a few rules, the closest first."""
        start = Rewriting.of(left, right)
        found: dict[tuple[Node, Node], Rewriting] = {}
        frontier = [start] * (left.size + right.size < MAX_SIZE)
        for _ in range(MAX_CITED):
            moves = {(new.left, new.right): new for old in frontier[::-1] for new in self._moves(old, is_usable)}
            frontier = sorted((new for at, new in moves.items() if at not in found), key=lambda new: new.gap)[:BEAM]
            found = moves | found
            frontier = [each for each in frontier if any(each.gap)]
        return sorted((each for each in found.values() if each.gap < start.gap), key=_closeness)

    def _moves(self, state: Rewriting, is_usable: Callable[[Definition, Node], bool]) -> Iterator[Rewriting]:
        sides = [dict.fromkeys(side.walk()) for side in difference(state.left, state.right, lambda node: True)]
        whole = [set(side.walk()) for side in (state.left, state.right)]
        sources = {each.source for each in state.used}
        for own, other in zip(sides, whole[::-1], strict=True):
            for part in (part for part in own if part.free and (part not in other or is_name(part))):
                for rule in reversed(self.rules.get(_key(part), ())):
                    is_undone = rule.source in sources and any(part in each.body.walk() for each in state.used)
                    value = None if is_undone or not is_usable(rule, part) else _instance(rule, part, other)
                    if value is not None and part not in value.walk() and (part not in other or _spells(value, whole)):
                        left, right = (tree.replace(side, {part: value}) for side in (state.left, state.right))
                        yield Rewriting.of(left, right, (*state.used, replace(rule, name=part, body=value)))


def solved_for_terms(left: Node, right: Node) -> Iterator[tuple[Node, Node]]:
    """Each term of an equation, less its numerical factor, with what it equals."""
    terms = [*_signed_terms(left, 1), *_signed_terms(right, -1)]
    for at, (sign, term) in enumerate(terms):
        rest = [make("neg", other) if own == sign else other for own, other in terms[:at] + terms[at + 1 :]]
        value = ZERO if not rest else rest[0] if len(rest) == 1 else make("add", *rest)
        if term.op == "mul" and literal(term.args[0]):
            term, value = tree.product(term.args[1:]), make("div", value, term.args[0])
        yield term, value


def _spells(value: Node, sides: Sequence[set[Node]]) -> bool:
    """A name that both sides have is replaced only by a formula in the step. Anything else may just empty the step."""
    return not is_name(value) and bool(value.free) and any(value in side for side in sides)


def _signed_terms(node: Node, sign: int) -> Iterator[tuple[int, Node]]:
    if node.op in ("add", "neg"):
        for arg in node.args:
            yield from _signed_terms(arg, -sign if node.op == "neg" else sign)
    elif node != ZERO:
        yield sign, node


def _closeness(rewriting: Rewriting) -> tuple[int, int, int]:
    return *rewriting.gap, len(rewriting.used)


def _leaves(node: Node) -> set[object]:
    inert = (part for part in node.walk() if part.op in _INERT) if node.ops & _INERT else ()
    return {*map(light, node.free - COUNTERS), *map(_key, inert)}


def _key(node: Node) -> object:
    """Parts that a rule could match share its key."""
    return light(node.name) if node.op in NAMED else (node.op, frozenset(map(light, node.free - INDEX_LETTERS)))


def _instance(rule: Definition, part: Node, beside: set[Node]) -> Node | None:
    """What a rule makes of a part, spelt as on the other side of the step, whose parts are `beside`."""
    pattern, value = rule.name, rule.body
    if pattern == part:
        return value
    indices: dict[Node, Node] = {}
    if _matches(pattern, part, indices, frozenset()):
        return _respelt(substitute(value, indices), beside)
    if pattern.op == part.op == "call":
        is_general = is_name(pattern) and stem(value.name) not in DENSITY_LETTERS  # each p is about its own variable
        return rule.apply(part) if is_general and rule.matches(part) else None
    if pattern.op == "sym" and part.op == "member":  # y = f(x), said of each y_n
        lifted = {name: Node("member", part.args, name.name) for name in value.walk() if name.op == "sym"}
        lifted = {name: member for name, member in lifted.items() if member in beside and name not in beside}
        lifted = {} if part.name in value.free else lifted
        return substitute(value, lifted) if lifted else None
    is_short = {pattern.op, part.op} == {"sym", "call"} and pattern.name == part.name  # arguments are left off
    return value if is_short and part.free - {part.name} <= value.free else None


def _matches(pattern: Node, node: Node, indices: dict[Node, Node], letters: frozenset[Node]) -> bool:
    """Equal, but for the weight of the names, and for the `letters` that are bound or that stand as indices."""
    if pattern in letters:
        return indices.setdefault(pattern, node) == node
    if (pattern.op, light(pattern.name), len(pattern.args)) != (node.op, light(node.name), len(node.args)):
        return False
    own = (arg for arg in pattern.args if arg.name in INDEX_LETTERS) if pattern.op == "member" else pattern.bound
    letters = letters.union(arg for arg in own if arg.op == "sym")
    return all(_matches(a, b, indices, letters) for a, b in zip(pattern.args, node.args, strict=True))


def _respelt(node: Node, beside: set[Node]) -> Node:
    """With each name in the weight that the step gives it."""
    spellings = {(part.op, light(part.name)): part.name for part in beside if part.op in NAMED}
    written = {part.name for part in beside}

    def respelt(part: Node) -> Node:
        part = part.map(respelt)
        name = part.name if part.name in written else spellings.get((part.op, light(part.name)), part.name)
        return part if name == part.name else Node(part.op, part.args, name, part.span)

    return respelt(node)
