"""Read several formulas of one request together, with the shapes that a problem sheet leaves implicit."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from derive.reading.blocks import ReadError
from derive.reading.clauses import SIGNS, Clause
from derive.reading.facts import ANY, SCALAR, Facts, Quantity
from derive.reading.formulas import SideCondition, chain_of, define, meaning, scope_of, typed_together
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import bold, identifier, light
from derive.reading.python import from_python
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, ONE, Node, make, relation, sym


@dataclass(frozen=True)
class System:
    trees: tuple[Node, ...]  # typed; an equation or inequality is a `rel` node, and defines nothing
    conditions: tuple[SideCondition, ...]
    quantities: Mapping[str, Quantity]


def read_system(
    texts: Sequence[str],
    clauses: Sequence[Clause],
    declared: Mapping[str, Facts] | None = None,
    counts: Mapping[str, str] | None = None,
) -> System:
    """Read and type several formulas together. `declared` overrides what the clauses say of its names.

    `counts` gives the upper limit of a sum that has none, by the letter of its index or of a family in it. It is not
    used where the index picks the entries of a declared vector.
    """
    symbols = frozenset(identifier(name) for name in (*(declared or ()), *[n for c in clauses for n in c.facts]))
    chains = [chain_of(from_python(text, symbols)) for text in texts]
    for text, (_, signs) in zip(texts, chains, strict=True):
        if len(signs) > 1 or any(sign.text not in SIGNS for sign in signs):
            raise ReadError(f"'{text}' was not understood: it has a sign too many")
    sides = [side for sides, _ in chains for side in sides]
    scope = scope_of(clauses, sides)
    used = {name for side in sides for name in meaning(side, scope).free}
    scope.facts |= {in_the_weight_of(name, used): facts for name, facts in scope.facts.items()} | dict(declared or {})
    conditions = [replace(each, tree=_reweighted(each.tree, used)) for each in define(sides, scope, clauses)]
    trees = [[meaning(side, scope) for side in sides] for sides, _ in chains]
    whole = [
        relation(both[0], SIGNS[signs[0].text], both[1]) if signs else both[0]
        for both, (_, signs) in zip(trees, chains, strict=True)
    ]
    unfold = Unfolder(scope, chance=any(tree.has(*MOMENTS) for tree in whole))
    whole = [_with_limits(unfold(tree), scope, counts or {}) for tree in whole]
    for name, shape in (hint for tree in whole for hint in _evident_shapes(tree)):
        if scope.about(name).shape is None:
            scope.facts[name] = replace(scope.about(name), shape=shape)
    formulas, typed = typed_together([_with_ones(tree) for tree in whole], conditions, scope, clauses, unfold)
    return System(tuple(formula.tree for formula in formulas), typed, formulas[0].quantities)


def in_the_weight_of(name: str, used: Container[str]) -> str:
    """The form of a name, bold or light, that is among those `used`; the name itself if neither is."""
    return next((each for each in (name, bold(name), light(name)) if each in used), name)


def _reweighted(node: Node, used: Container[str]) -> Node:
    if node.op == "sym":
        return sym(in_the_weight_of(node.name, used)).placed(node.span)
    return node.map(lambda arg: _reweighted(arg, used))


def _with_limits(node: Node, scope: Scope, counts: Mapping[str, str]) -> Node:
    """Give each sum that has no upper limit its limit from `counts`."""
    node = node.map(lambda arg: _with_limits(arg, scope, counts))
    if node.op not in ("sum", "prod", "stack") or node.args[3].op != "any":
        return node
    body, index = node.args[:2]
    picked = [
        part for part in body.walk() if part.op in ("member", "entry") and index in part.args[part.op == "entry" :]
    ]
    names = [part.name if part.op == "member" else part.args[0].name for part in picked]
    if any(scope.about(name).shape or scope.about(name).length for name in names if name not in counts):
        return node
    count = next((counts[name] for name in (*names, index.name) if name in counts), None)
    return node if count is None else node.with_args(*node.args[:3], sym(count), *node.args[4:])


def _is_times_one(node: Node) -> bool:
    return node.op == "mul" and len(node.args) == 2 and node.args[0].op == "sym" and node.args[1] == ONE


def _evident_shapes(tree: Node) -> Iterator[tuple[str, tuple[Node, Node]]]:
    """The shapes that notation implies: a softmax takes a vector, and the b of `b 1` is a scalar."""
    for node in tree.walk():
        if _is_times_one(node) and node.args[0].name.lstrip("\\")[:1].islower():
            yield node.args[0].name, SCALAR
        elif node.op == "fn" and node.name == "softmax":
            terms = node.args[0].args if node.args[0].op == "add" else node.args
            cores = [term.args[0] if term.op in ("div", "neg") else term for term in terms]
            yield from ((core.name, (ANY, ONE)) for core in cores[:1] if core.op == "sym")


def _with_ones(node: Node) -> Node:
    """Turn the 1 of a term `b 1` or `1 b^T` into the vector of ones."""
    if node.op != "add":
        return node.map(_with_ones)

    def term(part: Node) -> Node:
        if part.op == "neg":
            return part.map(term)
        if part.op == "mul" and part.args[0] == ONE and part.args[1].op == "transpose":
            return part.with_args(make("ones", ANY, ONE), *part.args[1:])
        return make("mul", part.args[0], make("ones", ANY, ONE)) if _is_times_one(part) else _with_ones(part)

    return node.map(term)
