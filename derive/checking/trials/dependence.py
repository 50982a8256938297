"""Under a derivative or a sum, a name may move with the variable though it is written without it."""

from derive.reading.definitions import key
from derive.reading.scope import Scope
from derive.reading.tree import NAMED, TWO, Node, free_in, free_outside, function, make, num, replace, sym
from derive.reading.usage import ALWAYS_INDICES, INDEX_LETTERS


def is_hollow(slope: Node) -> bool:
    """Whether a derivative's variable does not occur under it. A shared index, as in ∂aₖ/∂wⱼₖ, does not count."""
    top, variable = slope.args[:2]
    return top.free.isdisjoint(variable.free - ALWAYS_INDICES or variable.free)


def with_hidden_dependence(conclusion: Node, scope: Scope) -> Node:
    """The conclusion with each name that is differentiated in a variable that it lacks made to depend on it.

    Otherwise that derivative is zero, and any factor beside it would pass.
    """
    hollow = [node for node in _derivatives(conclusion.args[-1]) if is_hollow(node)]
    fixed = INDEX_LETTERS | scope.usage.counts | free_outside(conclusion, "diff")
    fixed -= {name for name in fixed if name.endswith(r"^{\pi}")}  # a value under a policy moves with it
    fixed |= free_in(node.args[1] for node in _derivatives(conclusion))
    moved: dict[str, Node] = {}
    for node in hollow:
        variable = node.args[1].args[0] if node.args[1].op == "pow" else node.args[1]
        for name in sorted(node.args[0].free - fixed - moved.keys()):
            if "constant" not in scope.about(name).traits:
                moved[name] = _moving_factor(variable, len(moved))
    for node in _derivatives(conclusion):  # the words say that these move
        variable = node.args[1].args[0] if node.args[1].op == "pow" else node.args[1]
        for name in sorted(node.args[0].free - variable.free - moved.keys()):
            if _is_said_to_move(name, node, scope):
                moved[name] = _moving_factor(variable, len(moved))
    leaves = (node for node in conclusion.walk() if node.op in ("sym", "member", "call") and node.name in moved)
    return replace(conclusion, {leaf: make("mul", moved[leaf.name], leaf).placed(leaf.span) for leaf in leaves})


def _moving_factor(variable: Node, count: int) -> Node:
    """A positive function of the variable, which differs from the `count` that were made before it."""
    return make("add", num(count + 1), make("pow", function("norm", variable), TWO))


def _is_said_to_move(name: str, slope: Node, scope: Scope) -> bool:
    """Whether the prose makes a name depend on something, and the derivative does not show what."""
    traits, bare = scope.about(name).traits, sym(name) in slope.args[0].walk() and slope.args[0].op != "sym"
    shows = any(node.name == name and slope.args[1].free <= node.free for node in slope.args[0].walk())
    is_said = "dependent" in traits and slope.args[0].op not in NAMED or "function" in traits and bare
    return is_said and not shows and not scope.is_distant(name) and not scope.definitions.has_value(name)


def unmoved(conclusion: Node, scope: Scope) -> set[str]:
    """The keys of the names in a claimed derivative whose definitions do not involve its variable."""
    moving = free_in(node.args[1] for node in _derivatives(conclusion)) - ALWAYS_INDICES
    while more := {found.name.name for found in scope.definitions if found.body.free & moving} - moving:
        moving |= more
    named = (node for node in conclusion.args[-1].walk() if node.op in ("sym", "member", "call"))
    return {key(node) for node in named if node.name not in moving}


def names_behind(name: Node, scope: Scope) -> frozenset[str]:
    """The names that a definition brings in, at any depth."""
    found, pending = set[str](), [name]
    for node in pending:
        if definition := scope.definitions.find(node):
            body = definition.apply(node) or definition.body
            pending += [part for part in body.walk() if part.op in NAMED and part.name in body.free - found]
            found |= body.free
    return frozenset(found) - name.free


def tied_to_its_variable(binder: Node, scope: Scope) -> list[Node]:
    """The names under a sum, an integral or a derivative whose recent definitions have its variable."""
    variables = free_in(binder.args[1:] if binder.op == "diff" else binder.bound)
    names = (node for node in dict.fromkeys(binder.walk()) if node.op in NAMED and node.name in binder.free)
    defined = [node for node in names if scope.definitions.find(node) and not scope.is_distant(node.name)]
    return [node for node in defined if variables & (names_behind(node, scope) | {node.name})]


def _derivatives(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.op == "diff"] if tree.has("diff") else []
