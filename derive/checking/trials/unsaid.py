"""What a typed step takes for granted, though the text does not say it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from derive.reading.facts import ANY, SCALAR, Quantity
from derive.reading.names import readable
from derive.reading.scope import Scope
from derive.reading.shapes.kinds import MATRIX_TRAITS
from derive.reading.tree import (
    MOMENTS,
    ONE,
    Node,
    literal,
)


def only_values(conclusion: Node, quantities: Mapping[str, Quantity]) -> Iterator[str]:
    """A note for each variable with no law that is given only the values that the step compares it with."""
    events = (node for side in conclusion.args if side.has("P") for node in side.walk() if node.op == "rel")
    pairs = {event.args for event in events if event.name == "=" and literal(event.args[1]) is not None}
    for name, count in sorted(Counter(variable.name for variable, _ in pairs).items()):
        if count > 1 and name in quantities and not (quantities[name].facts.law or quantities[name].facts.choices):
            yield f"{readable(name)} takes only the values that the step names"


def newly_inverted(conclusion: Node, scope: Scope) -> list[str]:
    """The matrices that only the right side inverts, and that the text does not make square."""
    if conclusion.op != "rel" or not conclusion.args[1].has("inverse"):
        return []
    left, right = (
        {node.args[0].name for node in side.walk() if node.op == "inverse" and node.args[0].op == "sym"}
        for side in conclusion.args
    )
    shapes = {
        name: scope.about(name).shape or (ANY, ANY) for name in sorted(right - left) if name in conclusion.args[0].free
    }
    return [name for name, shape in shapes.items() if ANY in shape and not scope.about(name).traits & MATRIX_TRAITS]


def matrix_as_number(conclusion: Node, quantities: Mapping[str, Quantity], scope: Scope) -> str:
    """A capital that is used as a matrix but was typed as a number or a vector, which hides a transpose or an order."""
    for name in _used_as_matrices(conclusion) if conclusion.has("fn", "Var", "Cov", "pow") else ():
        is_loose = name in ("A", "B", "M", "W", "X") and name in quantities and not scope.is_declared(name)
        if is_loose and ONE in (quantities[name].shape or ()) and "random" not in quantities[name].facts.traits:
            return name
    return ""


def _used_as_matrices(tree: Node) -> Iterator[str]:
    """The names that multiply under a norm or a covariance, and those in an inverse that is written as a power."""
    has_numbers = tree.has("div", "sum")  # then M^-1 is more likely one over a count
    for node in tree.walk():
        if node.name == "norm" or node.op in ("Var", "Cov") and node.span and "Cov" in node.span.text[:18]:
            products = (part for part in node.args[0].walk() if part.op == "mul")
            yield from (factor.name for part in products for factor in part.args if factor.op == "sym")
        elif node.op == "pow" and literal(node.args[1]) == -1 and len(node.args[0].free) == 1 and not has_numbers:
            yield from node.args[0].free


def multiplied_capitals(conclusion: Node, quantities: Mapping[str, Quantity], scope: Scope) -> list[str]:
    """Undeclared capitals that are taken to commute, with nothing in the step to show that they are numbers."""
    if not conclusion.has("mul") or conclusion.has("div", "fn", "diff", *MOMENTS):
        return []
    capitals = {
        name
        for name, quantity in quantities.items()
        if name[0].isupper() and name[1:2] in ("", "_") and not (quantity.is_size or scope.is_declared(name))
    }
    products = (capitals & node.free for node in conclusion.walk() if node.op == "mul" and not node.has("matmul"))
    names = {name for product in products if len(product) > 1 for name in product}
    return sorted(names) if all((quantities[name].shape or SCALAR) == SCALAR for name in names) else []
