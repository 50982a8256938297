"""The question that a relation sign asks, under any reading of its two sides."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cache

from derive.checking.searching.relations import Test
from derive.checking.trials.scripts import loose_scripts, near_twins
from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import Definition
from derive.reading.facts import Facts
from derive.reading.meaning import resolve
from derive.reading.prose.forms import BOUND_SIGNS
from derive.reading.prose.laws import law_in
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.syntax.sentences import Side
from derive.reading.tree import ONE, Node, make, relation

SIGNS = {"=": "=", r"\equiv": "=", r"\approx": "=", r"\propto": "=", r"\ne": "!=", **BOUND_SIGNS}


@dataclass(frozen=True)
class Question:
    """What a step claims, in resolved trees."""

    conclusion: Node
    test: Test = "holds"
    premises: tuple[Node, ...] = ()
    unknowns: tuple[str, ...] = ()
    open: frozenset[str] = frozenset()  # readings that the parser passed over
    nabla: bool = False
    twins: tuple[Node, Node] | None = None  # two scripts that differ, and that a world may take for the same
    set_aside: tuple[Node, ...] = ()  # conditions that may not be used: the equations being solved
    later: tuple[Definition, ...] = ()  # that the text gives only after this step
    cited: tuple[Definition, ...] = ()  # equations that have been put in
    facts: tuple[tuple[str, Facts], ...] = ()  # about names that a reading of the step has brought in
    is_repeated: bool = False  # it was claimed before, so earlier results may not be used


Ask = Callable[[frozenset[str]], Question]


@dataclass(frozen=True)
class Term:
    """One side of a relation: as written, or an earlier result that stands in for it."""

    read: Callable[[frozenset[str]], tuple[Node, frozenset[str]]]
    span: Span | None
    nabla: bool = False
    scripts: frozenset[Node] = frozenset()

    @classmethod
    def of(cls, side: Side, scope: Scope, outer: frozenset[str] = frozenset()) -> "Term":
        found: dict[frozenset[str], tuple[Node, frozenset[str]]] = {}
        first: list[tuple[Node | None, Node | None]] = []

        def as_first_read() -> Scope:
            """Reading a side moves the scope's variable on. Its other readings start where the first one did."""
            if not first:
                first.append((scope.active, scope.integrated))
                return scope
            earlier = copy(scope)
            earlier.active, earlier.integrated = first[0]
            return earlier

        def read(flipped: frozenset[str]) -> tuple[Node, frozenset[str]]:
            usual = found.get(frozenset())
            flipped = flipped & usual[1] if usual else flipped
            if flipped not in found:
                written, open_in_parsing = side.parsed(flipped, recover=True)
                tree, open_in_meaning = resolve(written, as_first_read(), flipped, outer, recover=True)
                found[flipped] = tree, open_in_parsing | open_in_meaning
            return found[flipped]

        return cls(read, side.span, any(token.text == r"\nabla" for token in side.tokens), loose_scripts(side.written))

    @classmethod
    def known(cls, tree: Node, span: Span | None, nabla: bool = False) -> "Term":
        return cls(lambda flipped: (tree, frozenset()), span, nabla)

    def changed(self, change: Callable[[Node], Node]) -> "Term":
        @cache
        def read(flipped: frozenset[str]) -> tuple[Node, frozenset[str]]:
            tree, passed_over = self.read(flipped)
            return change(tree), passed_over

        return replace(self, read=read)

    @property
    def tree(self) -> Node:
        return self.read(frozenset())[0]

    @property
    def readable(self) -> Node | None:
        return self.as_read(frozenset())

    def as_read(self, flipped: frozenset[str]) -> Node | None:
        try:
            return self.read(flipped)[0]
        except ReadError:
            return None


def both_signs(condition: Node) -> Node:
    """The condition without ±: x = a ± b is either of two equations, and with ± on both sides both must hold."""
    if not condition.has("pm", "mp"):
        return condition

    def signed(node: Node, upper: bool) -> Node:
        node = node.map(lambda arg: signed(arg, upper))
        return (
            node
            if node.op not in ("pm", "mp")
            else node.args[0]
            if upper == (node.op == "pm")
            else make("neg", node.args[0])
        )

    if condition.op != "rel":
        return condition.map(both_signs)
    left, right = condition.args
    if not (left.has("pm", "mp") and right.has("pm", "mp")):
        return make("or", signed(condition, True), signed(condition, False))
    pairings = [
        [condition.with_args(signed(left, upper), signed(right, upper == same)) for upper in (True, False)]
        for same in (True, False)
    ]
    return make("or", *(make("and", *pair) for pair in pairings))


def names_of(variable: Node) -> tuple[str, ...]:
    """The names that a variable may have once it is typed: x_1 may be an entry of x, or a symbol of its own."""
    return (
        (label_of(variable), variable.name)
        if variable.op == "member" and len(variable.free) == 1
        else tuple(sorted(variable.free))
    )


def ask_relation(left: Term, sign: str, right: Term, test: Test = "holds", unknowns: tuple[str, ...] = ()) -> Ask:
    def ask(flipped: frozenset[str]) -> Question:
        (a, open_left), (b, open_right) = left.read(flipped), right.read(flipped)
        if sign == r"\approx" and b.op == "num" and "." not in b.name:
            b = Node("div", (b, ONE), "≈", b.span)
        return Question(
            both_signs(relation(a, SIGNS[sign], b)),
            test,
            (),
            unknowns,
            open_left | open_right,
            left.nabla or right.nabla,
            near_twins(left.scripts, right.scripts),
        )

    return ask


def with_facts(ask: Ask, facts: Mapping[str, Facts]) -> Ask:
    """The same question, with these facts in place of what the text says of some names."""
    return lambda flipped: replace(ask(flipped), facts=tuple(facts.items()))


def ask_law(left: Term, right: Side, scope: Scope) -> Ask:
    facts = law_in(right.parsed()[0], scope)
    if facts is None or facts.law is None:
        raise ReadError("the right side is not one known distribution, such as N(m, v), with nothing round it")
    law = facts.law
    return lambda flipped: Question(relation(left.read(flipped)[0], "=", law), "law", open=left.read(flipped)[1])
