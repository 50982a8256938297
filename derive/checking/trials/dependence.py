"""Under a derivative, a name that the text does not define may still move with the variable."""

from derive.reading.definitions import key
from derive.reading.scope import Scope
from derive.reading.tree import TWO, Node, free_in, free_outside, function, make, num, replace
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
                moved[name] = make("add", num(len(moved) + 1), make("pow", function("norm", variable), TWO))
    leaves = (node for node in conclusion.walk() if node.op in ("sym", "member", "call") and node.name in moved)
    return replace(conclusion, {leaf: make("mul", moved[leaf.name], leaf).placed(leaf.span) for leaf in leaves})


def unmoved(conclusion: Node, scope: Scope) -> set[str]:
    """The keys of the names in a claimed derivative whose definitions do not involve its variable."""
    moving = free_in(node.args[1] for node in _derivatives(conclusion)) - ALWAYS_INDICES
    while more := {found.name.name for found in scope.definitions if found.body.free & moving} - moving:
        moving |= more
    named = (node for node in conclusion.args[-1].walk() if node.op in ("sym", "member", "call"))
    return {key(node) for node in named if node.name not in moving}


def _derivatives(tree: Node) -> list[Node]:
    return [node for node in tree.walk() if node.op == "diff"] if tree.has("diff") else []
