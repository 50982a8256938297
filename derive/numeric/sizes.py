"""Whether a letter is the number of terms in a sum that has no limits.

The reader guesses that any count in the formula is, such as the n of `1/n sum_i x_i`. That guess would put the length
of w for the n of `lambda/(2n) sum_j w_j^2`. So a doubtful letter is untied from the sum, and becomes an argument.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from derive.reading.facts import SCALAR, Facts, Formula, Quantity
from derive.reading.formulas import Request
from derive.reading.names import stem
from derive.reading.tree import Node, sym

_RANGED = ("sum", "prod", "stack")
_DATA = frozenset("xyXY")


def without_guessed_sizes(request: Request) -> Request:
    """The request, with a new size in place of each doubtful guess."""
    trees = [request.formula.tree, *[condition.tree for condition in request.conditions]]
    quantities = request.formula.quantities
    limits = [node.args[3] for tree in trees for node in tree.walk() if node.op in _RANGED]
    declared = {size.name for quantity in quantities.values() for size in (*_sizes(quantity), *limits) if size.span}
    sizes = [name for name, quantity in quantities.items() if quantity.is_size]
    untied = [name for name in sizes if not _is_array_length(name, trees, name in declared)]
    spare = (sym(name) for number in count(1) if (name := f"n_{{{number}}}") not in quantities)
    unnamed = dict(zip(untied, spare, strict=False))

    def rename(node: Node) -> Node:
        return unnamed[node.name] if _is_filled_in(node) and node.name in unnamed else node.map(rename)

    renamed = {name: _with_sizes(quantity, rename) for name, quantity in quantities.items()}
    for name, size in unnamed.items():
        renamed |= {
            name: replace(renamed[name], is_size=name in declared),
            size.name: Quantity(Facts(), SCALAR, is_size=True),
        }
    conditions = tuple(replace(condition, tree=rename(condition.tree)) for condition in request.conditions)
    return replace(request, formula=Formula(rename(trees[0]), renamed), conditions=conditions)


def _is_filled_in(node: Node) -> bool:
    """Whether a size was supplied by the reader, and so has no place in the text."""
    return node.op == "sym" and node.span is None


def _sizes(quantity: Quantity) -> list[Node]:
    return [*(quantity.shape or ()), *(quantity.member_shape or ()), *quantity.lengths]


def _is_array_length(name: str, trees: list[Node], is_declared: bool) -> bool:
    """Whether a size may be read from the arrays: each sum up to it is written so, or uses it as a count."""
    parts = [node for tree in trees for node in tree.walk()]
    ranged = [
        node for node in parts if node.op in _RANGED and node.args[3].name == name and _is_filled_in(node.args[3])
    ]
    arrays = {stem(array) for node in ranged for array in _indexed_by(node.args[1].name, node.args[0])}
    is_written = any(name in _written(tree) for tree in trees)
    if not arrays or not (is_written or is_declared):
        return True
    if is_declared:  # it is the size of something else
        return False
    if not all(_only_averages(name, node.args[0], ranged) for node in ranged):
        return False
    indices = {node.args[1].name for node in ranged}
    if name.isupper() and name.lower() in indices:
        return True
    if "k" in indices and not arrays & _DATA:  # it counts classes, and n observations
        return False
    if any(node.op == "fn" and node.name in ("factorial", "binom") and name in _written(node) for node in parts):
        return False
    is_mean = name in ("n", "N", "m", "d") and any(_is_mean(node, name, ranged) for node in parts)
    return is_mean or (name in ("n", "N") and bool(arrays & _DATA))


def _written(node: Node) -> set[str]:
    return {part.name for part in node.walk() if part.op == "sym" and part.span}


def _only_averages(name: str, body: Node, ranged: list[Node]) -> bool:
    """Whether a size stands in a sum only to divide the whole term, or to make an inner sum a mean."""

    def is_harmless(node: Node) -> bool:
        return (
            name not in _written(node)
            or _is_mean(node, name, ranged)
            or (bool(node.args) and all(map(is_harmless, node.args)))
        )

    return all(is_harmless(part) or (divides and part.free == {name}) for part, divides in _factors(body))


def _indexed_by(index: str, body: Node) -> Iterator[str]:
    for node in body.walk():
        if node.op in ("member", "entry") and index in node.free:
            yield from node.free - {index}


def _is_mean(node: Node, name: str, ranged: list[Node]) -> bool:
    """Whether a product is one of these sums over the size, with no other factor but a number."""
    factors = [part for part in _factors(node) if part[0].free]
    over = [part for part, divides in factors if divides]
    under = [part for part, divides in factors if not divides]
    return len(over) == len(under) == 1 and over[0].free == {name} and under[0] in ranged


def _factors(node: Node, divides: bool = False) -> Iterator[tuple[Node, bool]]:
    if node.op in ("mul", "neg", "div"):
        for place, part in enumerate(node.args):
            yield from _factors(part, divides != (node.op == "div" and place == 1))
    else:
        yield node, divides


def _with_sizes(quantity: Quantity, rename: Callable[[Node], Node]) -> Quantity:
    def renamed(shape: tuple[Node, Node] | None) -> tuple[Node, Node] | None:
        return shape and (rename(shape[0]), rename(shape[1]))

    return replace(
        quantity,
        facts=replace(quantity.facts, bounds=tuple((sign, rename(end)) for sign, end in quantity.facts.bounds)),
        shape=renamed(quantity.shape),
        member_shape=renamed(quantity.member_shape),
        lengths=tuple(map(rename, quantity.lengths)),
        index_range=quantity.index_range and rename(quantity.index_range),
    )
