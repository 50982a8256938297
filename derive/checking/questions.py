"""Build the question that a relation sign asks, under any reading of its two sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from derive.checking.readings import Ask, Question
from derive.reading.blocks import ReadError, Span
from derive.reading.meaning import Resolver, membership, resolve
from derive.reading.names import GREEK, estimated, stem
from derive.reading.prose.forms import BOUND_SIGNS, law_in
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.syntax.sentences import Side
from derive.reading.tree import ONE, ZERO, Node, arguments, conjunction, make, relation, replace, sym
from derive.reading.usage import INDEX_LETTERS

SIGNS = {"=": "=", r"\equiv": "=", r"\approx": "=", r"\propto": "=", r"\ne": "!=", **BOUND_SIGNS}
_UNKNOWNS = ("x", "theta", "w", "t", "lambda", "p", "mu", "sigma", "beta", "y", "z", "u")


@dataclass(frozen=True)
class Term:
    """One side of a relation: as written, or an earlier result that stands in for it."""

    read: Callable[[frozenset[str]], tuple[Node, frozenset[str]]]
    span: Span | None
    nabla: bool = False

    @classmethod
    def of(cls, side: Side, scope: Scope, outer: frozenset[str] = frozenset()) -> "Term":
        found: dict[frozenset[str], tuple[Node, frozenset[str]]] = {}

        def read(flipped: frozenset[str]) -> tuple[Node, frozenset[str]]:
            usual = found.get(frozenset())
            flipped = flipped & usual[1] if usual else flipped
            if flipped not in found:
                written, open_in_parsing = side.parsed(flipped)
                tree, open_in_meaning = resolve(written, scope, flipped, outer)
                found[flipped] = tree, open_in_parsing | open_in_meaning
            return found[flipped]

        return cls(read, side.span, any(token.text == r"\nabla" for token in side.tokens))

    @classmethod
    def known(cls, tree: Node, span: Span | None, nabla: bool = False) -> "Term":
        return cls(lambda flipped: (tree, frozenset()), span, nabla)

    @property
    def tree(self) -> Node:
        return self.read(frozenset())[0]

    @property
    def readable(self) -> Node | None:
        try:
            return self.tree
        except ReadError:
            return None


def free_indices(side: Side) -> frozenset[str]:
    """The index letters of a left-hand side that has no sum to bind them."""
    texts = {token.text for token in side.tokens}
    return frozenset() if texts & {r"\sum", r"\prod"} else frozenset(texts & set("ijkl"))


def both_signs(condition: Node) -> Node:
    """x = a ± b is either of two equations; with ± on both sides, both must hold."""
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


def without_constants(node: Node, names: frozenset[str] = frozenset()) -> Node:
    """A side with each `const` term dropped."""
    if node.op == "constant" or node.op == "sym" and node.name in names:
        return ZERO
    if node.op == "mul" and any(arg.op == "constant" for arg in node.args):
        return node.with_args(*(ONE if arg.op == "constant" else arg for arg in node.args))
    return node.map(lambda arg: without_constants(arg, names))


def loose_constants(left: Node, right: Node, scope: Scope) -> frozenset[str]:
    """A C or c that is added on one side only, and that the text leaves open."""
    names = {
        term.name
        for side in (left, right)
        if side.op == "add"
        for term in (side.args[-1], *side.args[-1].args[:1] * (side.args[-1].op == "neg"))
        if term.op == "sym"
    }
    return frozenset(
        name
        for name in names - (left.free & right.free)
        if stem(name) in ("C", "c")
        and not scope.definitions.has_value(name)
        and not (scope.about(name).shape or "real" in scope.about(name).traits)
        and (stem(name) == "C" or "constant" in scope.about(name).traits)
    )


def varying(head: Node | None, sides: Sequence[Node], scope: Scope) -> list[tuple[str, ...]]:
    """What may be meant to vary in a step up to a constant, the likeliest first."""
    names = frozenset[str]().union(*[side.free for side in sides])
    call = head.args[0] if head and head.op in ("fn", "neg") else head
    call = call.args[0] if call and call.op == "fn" else call
    if call and call.op == "density":
        return [_names_of(call.args[0])]
    if call and call.op == "call":
        front = [name for arg in call.args if arg.op != "given" for name in _names_of(arg)]
        behind = [name for arg in arguments(call) for name in sorted(arg.free) if name not in front]
        likelihood = stem(call.name) in ("p", "P", "f") and not any(
            stem(name) in GREEK or stem(name) in "wz" for name in front
        )
        behind = behind or [name for name in sorted(names) if stem(name) in GREEK]
        likelihood |= (
            stem(call.name) in "pP" and call.args[-1].op != "given" and not any(stem(name) in GREEK for name in front)
        )
        return [
            tuple(group) for group in (front, behind * likelihood, *([name] for name in behind * likelihood)) if group
        ]
    active = [_names_of(scope.active)] if scope.active and scope.active.free <= names else []
    common = sorted(
        name
        for name in sides[0].free & sides[1].free - INDEX_LETTERS - scope.usage.counts
        if "constant" not in scope.about(name).traits
    )
    parameters = [name for name in common if stem(name) in GREEK or stem(name) in ("w", "p")]
    return list(dict.fromkeys([*active, *((name,) for name in (*parameters, *common))]))[:5]


def _names_of(variable: Node) -> tuple[str, ...]:
    """x_1 may turn out to be a symbol of its own."""
    return (
        (label_of(variable), variable.name)
        if variable.op == "member" and len(variable.free) == 1
        else tuple(sorted(variable.free))
    )


def ask_relation(
    left: Term,
    sign: str,
    right: Term,
    test: str = "holds",
    unknowns: tuple[str, ...] = (),
    constants: frozenset[str] = frozenset(),
) -> Ask:
    def ask(flipped: frozenset[str]) -> Question:
        (a, open_left), (b, open_right) = left.read(flipped), right.read(flipped)
        if test in ("constant", "proportional"):
            a, b = without_constants(a, constants), without_constants(b, constants)
        if sign == r"\approx" and b.op == "num" and "." not in b.name:
            b = Node("div", (b, ONE), "≈", b.span)
        return Question(
            both_signs(relation(a, SIGNS[sign], b)),
            test,
            (),
            unknowns,
            open_left | open_right,
            left.nabla or right.nabla,
        )

    return ask


def ask_law(left: Term, right: Side, scope: Scope) -> Ask:
    facts = law_in(right.parsed()[0], scope)
    if facts is None or facts.law is None:
        raise ReadError("the distribution is not one that is known")
    law = facts.law
    return lambda flipped: Question(relation(left.read(flipped)[0], "=", law), "law", open=left.read(flipped)[1])


def condition_term(
    sides: Sequence[Term], signs: Sequence[str], written: Sequence[Side], scope: Scope, span: Span | None
) -> Term:
    """A chain of relations as one condition."""

    def read(flipped: frozenset[str]) -> tuple[Node, frozenset[str]]:
        links, opened = [], frozenset[str]()
        for at, sign in enumerate(signs):
            left, more = sides[at].read(flipped)
            if sign == r"\in":
                links.append(membership(left, written[at + 1].parsed()[0], Resolver(scope, flipped, frozenset())))
                continue
            right, others = sides[at + 1].read(flipped)
            if sign not in SIGNS:
                raise ReadError(f"the relation {sign} is not understood")
            listed = right.op == "tuple" and not right.name and left.op != "tuple"
            links.append(
                make("or", *(relation(left, "=", value) for value in right.args))
                if listed
                else relation(left, SIGNS[sign], right)
            )
            opened |= more | others
        return both_signs(conjunction(links)), opened

    return Term(read, span)


def ask_follows(premises: Sequence[Node], conclusion: Term, scope: Scope, swap: bool = False) -> Ask:
    """Whether the conclusion holds wherever the premises do; with `swap`, whether it gives back the first premise."""

    def ask(flipped: frozenset[str]) -> Question:
        tree, opened = conclusion.read(flipped)
        trees = _same_unknown([tree, *premises], scope)
        unknowns = _unknowns(trees[0], trees[1:], scope)
        if swap:
            trees[:2] = trees[1::-1]
        return Question(trees[0], "holds", tuple(trees[1:]), unknowns, opened)

    return ask


def _same_unknown(trees: list[Node], scope: Scope) -> list[Node]:
    """While solving, a parameter and its estimate are one unknown."""
    names = frozenset[str]().union(*[tree.free for tree in trees])
    changes: dict[Node, Node] = {}
    for name in names:
        plain = estimated(name)
        together = any({name, plain} <= tree.free for tree in trees)
        solved_for = plain in scope.usage.variables or scope.active is not None and plain in scope.active.free
        in_function = any(
            plain in definition.name.free for definition in scope.definitions if definition.name.op == "call"
        )
        if plain != name and (
            solved_for or not together and (plain in names or in_function) and stem(name) not in "yf"
        ):
            changes |= {
                node: Node(node.op, node.args, plain, node.span)
                for tree in trees
                for node in tree.walk()
                if node.name == name and node.op in ("sym", "member")
            }
    return [replace(tree, changes) for tree in trees] if changes else trees


def isolated(condition: Node) -> list[str]:
    """The name that a condition has alone on one side."""
    found = []
    for node in [condition] if condition.op == "rel" else [part for part in condition.args if part.op == "rel"]:
        for side, other in (node.args, node.args[::-1]):
            base = side.args[0] if side.op == "pow" and not side.args[1].free else side
            if base.op in ("sym", "member") and base.name not in other.free:
                found.append(base.name)
    return found


def _unknowns(conclusion: Node, premises: Sequence[Node], scope: Scope) -> tuple[str, ...]:
    present = frozenset[str]().union(*[premise.free for premise in premises])
    present |= {
        name for definition in scope.definitions if definition.name.name in present for name in definition.body.free
    }
    indices = {
        name
        for tree in (conclusion, *premises)
        for node in tree.walk()
        if node.op == "member"
        for arg in node.args
        for name in arg.free
    }
    active = sorted(scope.active.free) if scope.active else []
    valued = [
        name
        for name in sorted(present)
        if not scope.definitions.has_value(name)
        and not scope.definitions.function(name)
        and name not in scope.usage.counts | indices
    ]
    likely = [name for name in valued if name in scope.usage.variables or estimated(name) != name]
    by_letter = [
        name for letter in _UNKNOWNS for name in valued if stem(name) == letter and sym(name) in conclusion.walk()
    ]
    alone = isolated(conclusion)[:1]
    sure = [name for name in (*alone, *active, *likely) if name in present]
    if (
        alone
        and active
        and active[0] in present
        and active[0] in conclusion.free
        and alone[0] not in likely
        and conclusion.op == "rel"
        and conclusion.args[0].name != alone[0]
    ):
        sure.insert(0, active[0])
    chosen = sure or [*by_letter, *(name for name in valued if name in conclusion.free), *valued][: len(premises)]
    # beta_0 may turn out to be a symbol of its own, apart from beta.
    members = [
        node for tree in (conclusion, *premises) for node in tree.walk() if node.op == "member" and len(node.free) == 1
    ]
    return tuple(
        dict.fromkeys(
            found for name in chosen for found in (*(label_of(node) for node in members if node.name == name), name)
        )
    )
