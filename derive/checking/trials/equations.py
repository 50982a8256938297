"""The question whether one equation follows from others, and which name they are solved for."""

from collections.abc import Sequence

from derive.checking.trials.questions import SIGNS, Ask, Question, Term, both_signs, names_of
from derive.reading.blocks import ReadError, Span
from derive.reading.meaning import Resolver, membership
from derive.reading.names import estimated, stem, under
from derive.reading.scope import Scope
from derive.reading.syntax.sentences import Side
from derive.reading.tree import Node, conjunction, free_in, make, relation, replace, sym

_USUAL_UNKNOWNS = ("x", "theta", "w", "t", "lambda", "p", "mu", "sigma", "beta", "y", "z", "u")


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
    """The trees with each estimate replaced by its parameter, where the two are one unknown."""
    names = free_in(trees)
    premised = free_in(trees[1:])
    changes: dict[Node, Node] = {}
    for name in names:
        is_new = not scope.definitions.has_value(name) and name not in premised
        plain = is_new and under("tilde", name) or estimated(name)
        together = any({name, plain} <= tree.free for tree in trees)
        solved_for = plain in scope.usage.variables or scope.active is not None and plain in scope.active.free
        in_function = any(
            plain in definition.name.free for definition in scope.definitions if definition.name.op == "call"
        )
        compares = any(tree.free == {name, plain} for tree in trees[1:])  # β = β̂ is no equation to solve
        if (
            plain != name
            and not compares
            and (solved_for or not together and (plain in names or in_function) and stem(name) not in ("y", "f"))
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
    """What the conclusion isolates, or the text differentiates in; failing those, the usual letters."""
    definitions = scope.definitions
    present = free_in(premises)
    present |= {name for definition in definitions if definition.name.name in present for name in definition.body.free}
    members = [node for tree in (conclusion, *premises) for node in tree.walk() if node.op == "member"]
    counts = scope.usage.counts.union(*(arg.free for node in members for arg in node.args))
    open_names = [
        name for name in sorted(present - counts) if not (definitions.has_value(name) or definitions.function(name))
    ]
    marked = [name for name in open_names if name in scope.usage.variables or estimated(name) != name]
    active, alone = sorted(scope.active.free) if scope.active else [], isolated(conclusion)[:1]
    incidental = alone and alone[0] not in marked and conclusion.op == "rel" and conclusion.args[0].name != alone[0]
    first = [name for name in active[:1] if incidental and name in conclusion.free]
    chosen = [name for name in (*first, *alone, *active, *marked) if name in present]
    if not chosen:
        usual = [
            name
            for letter in _USUAL_UNKNOWNS
            for name in open_names
            if stem(name) == letter and sym(name) in conclusion.walk()
        ]
        chosen = [*usual, *(name for name in open_names if name in conclusion.free), *open_names][: len(premises)]
    numbered = [node for node in members if len(node.free) == 1]
    return tuple(
        dict.fromkeys(
            found for name in chosen for found in (*(names_of(node)[0] for node in numbered if node.name == name), name)
        )
    )
