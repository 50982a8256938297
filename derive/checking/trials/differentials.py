"""Differentials, as derivatives along a direction that is arbitrary for each variable."""

from collections.abc import Sequence

from derive.reading.facts import Facts
from derive.reading.scope import Scope
from derive.reading.tree import ZERO, Node, make, replace, sym

_STEP = sym("#t")


def without_differentials(trees: Sequence[Node], scope: Scope) -> tuple[list[Node], dict[str, Facts]]:
    """The trees with d(f) as the slope of f(V + t dV) at t = 0, and the facts about each new name dV.

    The variables are the names that have a differential of their own; or else all that are not declared constant.
    """
    taken = [node.args[0] for tree in trees for node in tree.walk() if node.op == "differential"]
    alone = {min(part.free) for part in taken if len(part.free) == 1}
    names = alone or {name for part in taken for name in part.free if "constant" not in scope.about(name).traits}
    directions = {name: sym(rf"\mathrm{{d}}{name}") for name in sorted(names)}
    moved = {sym(name): make("add", sym(name), make("mul", _STEP, change)) for name, change in directions.items()}

    def expanded(node: Node) -> Node:
        node = node.map(expanded)
        if node.op != "differential":
            return node
        body = make("add", replace(node.args[0], moved), make("mul", ZERO, _STEP, node.args[0]))
        return make("at", make("diff", body, _STEP), _STEP, ZERO).placed(node.span)

    def like(name: str) -> Facts:
        known = scope.about(name)
        return Facts(known.shape, traits=known.traits & {"symmetric"} | (set() if known.shape else {"any array"}))

    return [expanded(tree) for tree in trees], {change.name: like(name) for name, change in directions.items()}
