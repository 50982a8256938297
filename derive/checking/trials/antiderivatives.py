"""A density f and its distribution function F, where the text gives a formula for neither."""

from derive.reading.blocks import ReadError
from derive.reading.meaning.calculus import slope
from derive.reading.meaning.unfold import Unfolder
from derive.reading.scope import Scope
from derive.reading.tree import INFINITY, MOMENTS, ONE, ZERO, Node, make, minus

_AT_INFINITY = {INFINITY: ONE, make("neg", INFINITY): ZERO}


def with_distribution_functions(conclusion: Node, scope: Scope) -> Node:
    """The conclusion with f as the derivative of F, and an integral of f as a difference of two values of F."""
    if "densities" not in scope.usage.topics or not conclusion.has("call") or conclusion.has(*MOMENTS):
        return conclusion
    try:
        written = Unfolder.small(scope)(conclusion)
    except ReadError:
        return conclusion
    names = {node.name for node in written.walk() if node.op == "call" and len(node.args) == 1}
    pairs = {
        name: name[0].upper() + name[1:] for name in names if name[0] in "fg" and name[0].upper() + name[1:] in names
    }

    def changed(node: Node) -> Node:
        body = node.args[0] if node.op == "integral" else node
        if body is not node and body.op == "call" and body.name in pairs and body.args == node.args[1:2]:
            low, high = (_AT_INFINITY.get(end) or make("call", end, name=pairs[body.name]) for end in node.args[2:])
            return minus(high, low).placed(node.span)
        node = node.map(changed)
        is_density = node.op == "call" and node.name in pairs and len(node.args) == 1
        return (
            slope(scope, make("call", *node.args, name=pairs[node.name]), 1).placed(node.span) if is_density else node
        )

    return changed(written) if pairs else conclusion
