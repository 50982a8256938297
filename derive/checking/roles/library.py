"""The equations that a text has stated, as rewrite rules, and the search for those that explain a step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from derive.checking.trials.difference import Pair, difference, signed_terms
from derive.reading import tree
from derive.reading.definitions import DENSITY_LETTERS, Definition, is_name
from derive.reading.names import estimated, light, stem
from derive.reading.tree import MOMENTS, NAMED, ZERO, Node, function, literal, make, num, substitute
from derive.reading.usage import COUNTERS, INDEX_LETTERS

MAX_FILED = 6  # rules for one expression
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
        a, b = difference(left, right)
        return cls((len(_leaves(a) ^ _leaves(b)), len(set(a.walk()) ^ set(b.walk()))), left, right, (a, b), used)


class Bound(NamedTuple):
    extreme: str  # "min" if the rule's name is at most its body, and "max" if it is at least that
    rule: Definition


@dataclass
class Library:
    bounds: tuple[Bound, ...] = ()  # the newest first
    rules: dict[object, list[Definition]] = field(default_factory=dict)

    def add(self, rule: Definition) -> None:
        filed = self.rules.get(_key(rule.name), [])
        self.rules[_key(rule.name)] = [rule, *filed[: MAX_FILED - 1]]

    def explaining(self, left: Node, right: Node, is_usable: Callable[[Definition, Node], bool]) -> list[Rewriting]:
        """The ways to bring two sides closer with a few rules, the closest first."""
        if not self.rules or left.size + right.size >= MAX_SIZE:
            return []
        start = Rewriting.of(left, right)
        found: dict[tuple[Node, Node], Rewriting] = {}
        frontier = [start]
        for _ in range(MAX_CITED):
            moves = {(new.left, new.right): new for old in frontier[::-1] for new in self._moves(old, is_usable)}
            frontier = sorted((new for at, new in moves.items() if at not in found), key=lambda new: new.gap)[:BEAM]
            found = moves | found
            frontier = [each for each in frontier if any(each.gap)]
        return sorted((each for each in found.values() if each.gap < start.gap), key=_closeness)

    def _about(self, part: Node) -> list[Definition]:
        """The rules that may match a part. An estimate with none of its own takes those of its parameter."""
        found = self.rules.get(_key(part), [])
        if found or part.op not in ("sym", "member") or estimated(part.name) == part.name:
            return found
        plain = self.rules.get(light(estimated(part.name)), [])
        return [replace(rule, name=Node(rule.name.op, rule.name.args, part.name)) for rule in plain]

    def _moves(self, state: Rewriting, is_usable: Callable[[Definition, Node], bool]) -> Iterator[Rewriting]:
        sides = [dict.fromkeys(side.walk()) for side in state.parts]
        whole = [set(side.walk()) for side in (state.left, state.right)]
        sources = {each.source for each in state.used}
        for own, other in zip(sides, whole[::-1], strict=True):
            for part in (part for part in own if part.free and (part not in other or is_name(part))):
                for rule in reversed(self._about(part)):
                    is_undone = rule.source in sources and any(part in each.body.walk() for each in state.used)
                    value = None if is_undone or not is_usable(rule, part) else _instance(rule, part, other)
                    if value is not None and part not in value.walk() and (part not in other or _spells(value, whole)):
                        left, right = (tree.replace(side, {part: value}) for side in (state.left, state.right))
                        yield Rewriting.of(left, right, (*state.used, replace(rule, name=part, body=value)))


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


def _key(node: Node) -> object:
    """The key under which rules are filed. Any part that a rule could match has the rule's key."""
    if node.op in NAMED:
        return light(node.name)
    calls = {part.name for part in node.walk() if part.op == "call"} if node.has("call") else ()
    return node.op, frozenset(map(light, calls or node.free - INDEX_LETTERS))


def _instance(rule: Definition, part: Node, beside: set[Node]) -> Node | None:
    """What a rule makes of a part, spelt as on the other side of the step, whose parts are `beside`."""
    pattern, value = rule.name, rule.body
    if pattern == part:
        return value
    indices: dict[Node, Node] = {}
    if _matches(pattern, part, indices, rule.general):
        return _folded(_respelt(substitute(value, indices), beside))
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
    """Whether a node is the pattern, but for bold type and for its indices and `letters`. Fills in `indices`."""
    letter, shift = _offset(pattern)
    if letter in letters and (not shift or letter.name in INDEX_LETTERS):
        value = _shifted(node, -shift)
        return indices.setdefault(letter, value) == value
    if (pattern.op, light(pattern.name), len(pattern.args)) != (node.op, light(node.name), len(node.args)):
        return False
    scripts = (_offset(arg)[0] for arg in pattern.args if pattern.op == "member")
    letters = letters.union(pattern.bound, (arg for arg in scripts if arg.op == "sym" and arg.name in INDEX_LETTERS))
    return all(_matches(a, b, indices, letters) for a, b in zip(pattern.args, node.args, strict=True))


def _offset(index: Node) -> tuple[Node, int]:
    """An index as a start and a shift: t and -1, for t - 1."""
    last = literal(index.args[-1]) if index.op == "add" else literal(index)
    if last is None or last.denominator != 1 or index.op == "add" and len(index.args) != 2:
        return index, 0
    start, shift = _offset(index.args[0]) if index.op == "add" else (ZERO, 0)
    return start, shift + int(last)


def _shifted(index: Node, by: int) -> Node:
    start, shift = _offset(index)
    return num(shift + by) if start == ZERO else make("add", start, num(shift + by)) if shift + by else start


def _folded(node: Node) -> Node:
    """With t for t + 1 - 1 in each index."""
    return node.map(lambda index: _shifted(index, 0)) if node.op == "member" else node.map(_folded)


def _respelt(node: Node, beside: set[Node]) -> Node:
    """With each name in the weight that the step gives it."""
    spellings = {(part.op, light(part.name)): part.name for part in beside if part.op in NAMED}
    written = {part.name for part in beside}

    def respelt(part: Node) -> Node:
        part = part.map(respelt)
        name = part.name if part.name in written else spellings.get((part.op, light(part.name)), part.name)
        return part if name == part.name else Node(part.op, part.args, name, part.span)

    return respelt(node)


def bounded(tree: Node, bounds: Sequence[Bound], beside: Node) -> tuple[Node, list[Definition]]:
    """With min(a, b) for each part a of which the text has said a ≤ b, which puts that fact into every world."""
    used: dict[Definition, None] = {}
    parts = set(beside.walk())

    def visit(node: Node) -> Node:
        if node.op == "mul" and literal(node.args[0]) and node.args[2:]:
            return make("mul", node.args[0], visit(make("mul", *node.args[1:])))
        inner = node.map(visit)
        for extreme, rule in (each for each in bounds if node not in parts and _key(each.rule.name) == _key(node)):
            value = _instance(rule, node, parts)
            if value is not None and value.free - INDEX_LETTERS <= tree.free | beside.free:
                used[rule] = None
                inner = function(extreme, inner, value)
        return inner

    return visit(tree), list(used)
