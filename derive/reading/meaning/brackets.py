"""Brackets, lists, matrices and conditions."""

from collections.abc import Iterator, Sequence

from derive.reading.blocks import ReadError
from derive.reading.meaning import dots
from derive.reading.meaning.context import MeaningContext
from derive.reading.meaning.sets import in_any_set
from derive.reading.meaning.symbols import CONDITIONS
from derive.reading.names import stem
from derive.reading.tree import Node, arguments, function, make
from derive.reading.usage import key_of


def listing(context: MeaningContext, items: Sequence[Node]) -> list[Node]:
    """Resolve the items of a list. A run with dots becomes one `stack`."""
    resolved = [
        make("given", *listing(context, item.args), name=item.name) if item.op == "given" else context(item)
        for item in _with_commas(items)
    ]
    return dots.collapse(resolved, "stack")


def _with_commas(items: Sequence[Node]) -> Iterator[Node]:
    """In (x_1, x_2 ... x_n) the commas round the dots were left out."""
    for before, item in zip([None, *items], items, strict=False):
        parts = item.args if item.op == "mul" and item.has("dots") else ()
        letters = {key_of(part) for part in (before or item, *parts) if part.op != "dots"}
        yield from parts if parts and len(letters) == 1 and None not in letters else [item]


def bracket(context: MeaningContext, node: Node) -> Node:
    inner = context(node.args[0])
    if inner.op in ("or", "and") and all(map(_is_number, node.args[0].args)):  # a ∨ b
        return function("max" if inner.op == "or" else "min", *inner.args)
    if inner.op in CONDITIONS and node.name != "(":
        return make("indicator", inner)
    return inner if node.name == "{" else Node(inner.op, inner.args, inner.name, node.span)


def _is_number(written: Node) -> bool:
    """Whether a part of a join is arithmetic in small letters, so that it is no event or set."""
    return not written.has(*CONDITIONS, "set") and all(
        stem(name).islower() and "math" not in name for name in written.free
    )


def listed(context: MeaningContext, node: Node) -> Node:
    """Resolve a bracketed list: (a; b) is a column, [A | B] a row of blocks, and [[a, b], [c, d]] a matrix."""
    last = node.args[-1]
    if last.op == "given" and last.name == ";":
        return make("matrix", *(make("row", context(item)) for item in arguments(node)))
    if last.op == "given":
        return make("matrix", make("row", *map(context, arguments(node))))
    if node.name == "[]" and all(item.op == "tuple" for item in node.args):
        return make("matrix", *(make("row", *map(context, item.args)) for item in node.args))
    return Node("tuple", tuple(listing(context, node.args)), node.name)


def matrix(context: MeaningContext, node: Node) -> Node:
    cells = [cell for row in node.args for cell in row.args]
    may_be_binomial = len(node.args) == len(cells) == 2 and cells[0].free & (context.scope.usage.counts | set("nmNk"))
    if may_be_binomial and context.choose(False, "a column of two is a binomial coefficient"):
        return function("binom", *map(context, cells))
    return make("matrix", *dots.matrix([row.map(context) for row in node.args]))


def related(context: MeaningContext, node: Node) -> Node:
    if node.name in ("in", "not in"):
        element = node.args[0]
        elements = [context(part) for part in (element.args if element.op == "tuple" else (element,))]
        inside = in_any_set(elements, node.args[1], context)
        return inside if node.name == "in" else make("not", inside)
    if node.name == "~" or node.name.endswith("to"):
        raise ReadError("this arrow or tilde is not understood here")
    return node.map(context)
