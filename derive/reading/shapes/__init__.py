"""Give every part of a step its shape, and so a typed tree (see `tree`).

Declared shapes are fixed. For the rest the likeliest kinds are tried first, and sizes follow by unification.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY, Quantity, Shape
from derive.reading.names import readable
from derive.reading.scope import Scope
from derive.reading.shapes import arithmetic, binders, chance, functions, symbols
from derive.reading.shapes.arrays import Typed
from derive.reading.shapes.dimensions import UNIT, ShapeError
from derive.reading.shapes.inference import Inference
from derive.reading.shapes.kinds import Evidence
from derive.reading.shapes.quantities import quantities_in
from derive.reading.shapes.sizes import with_sizes
from derive.reading.shapes.symbols import label_of
from derive.reading.tree import MOMENTS, ONE, OPTIMA, Node

__all__ = ["Typing", "infer", "label_of"]

MAX_GUESSES = 24
MAX_TYPED = 1000  # nodes, over all the guesses


@dataclass(frozen=True)
class Typing:
    trees: tuple[Node, ...]
    shapes: tuple[Shape, ...]  # of each tree, with its sizes left open
    quantities: dict[str, Quantity]
    open: frozenset[str]  # choices that another reading could flip
    guessed: frozenset[str]  # names whose kind was not declared, and sizes that were chosen for a sum


def infer(
    trees: Sequence[Node],
    scope: Scope,
    expand: Callable[[Node], Node] = lambda node: node,
    flipped: frozenset[str] = frozenset(),
    context: Sequence[Node] = (),
) -> Typing:
    """Type the trees together. `expand` writes out the definitions in declared sizes, bounds and laws.

    The trees in `context` are not typed, but show what kind of thing each name is likely to be.
    """
    evidence = Evidence(scope)
    evidence.gather([*trees, *context])
    about_chance = any(tree.has(*MOMENTS, "law") for tree in trees)
    first: ShapeError | None = None
    attempts: list[dict[str, int]] = [{}]  # each that fails adds its alternatives
    for choices in islice(attempts, max(3, min(MAX_GUESSES, MAX_TYPED // sum(tree.size for tree in trees)))):
        inference = _Attempt(evidence, expand, flipped, choices, about_chance)
        try:
            return inference.run(trees)
        except ShapeError as error:
            first = first or error.with_traceback(None)
            first.open |= inference.open
            attempts += [other for other in inference.alternatives(error.names) if other not in attempts[:MAX_GUESSES]]
    assert first
    try:
        raise first
    finally:
        first = None  # or the error and this frame would keep each other alive


class _Attempt(Inference):
    def __call__(self, node: Node) -> Typed:
        if node.op not in _RULES:
            raise ReadError(f"{node.span.text if node.span else node.op} is not understood here")
        try:
            typed, shape = _RULES[node.op](self, node)
        except ShapeError as error:
            error.span, error.names = error.span or node.span, error.names or node.free
            raise
        return typed.placed(node.span), shape

    def run(self, trees: Sequence[Node]) -> Typing:
        typed = [self(tree) for tree in trees]
        for name, (rows, columns) in self.shapes.items():
            if rows.root is columns.root is not UNIT and "oblong" in self.scope.about(name).traits:
                raise ShapeError(f"{readable(name)} would have to be square, which a matrix of data need not be")
        quantities = quantities_in(self)
        sized = tuple(with_sizes(self, tree) for tree, _ in typed)
        shapes = tuple((ONE if rows is UNIT else ANY, ONE if columns is UNIT else ANY) for _, (rows, columns) in typed)
        return Typing(sized, shapes, quantities, frozenset(self.open), frozenset(self.guessed))


_RULES: dict[str, Callable[[Inference, Node], Typed]] = {
    **arithmetic.RULES,
    "fn": functions.applied,
    "sym": symbols.symbol,
    "member": symbols.member,
    "entry": symbols.entry,
    "call": symbols.call,
    **dict.fromkeys(("sum", "prod", "stack"), binders.ranged),
    **dict.fromkeys(("integral", "limit"), binders.integral),
    "over": binders.over,
    "at": binders.at,
    "diff": binders.derivative,
    **dict.fromkeys(OPTIMA, binders.optimum),
    **dict.fromkeys(MOMENTS, chance.moment),
    **dict.fromkeys(("law", "density"), chance.law),
}
