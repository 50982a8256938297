"""Name each size that is still open: from sums elsewhere in the section, a count in the step, or a new letter."""

from collections.abc import Iterable

from derive.reading.names import readable
from derive.reading.shapes.dimensions import NUMBER, Dim, ShapeError, size_of
from derive.reading.shapes.inference import Inference, name_in
from derive.reading.tree import ONE, Node, make, num, sym

_COUNTS = ("n", "N", "K", "m", "M", "d", "D", "B", "T", "p")  # the likeliest first
_DIMENSIONS = ("d", "D", "k", "p")


def settle_sizes(inference: Inference) -> None:
    dims = [*inference.placed, *_of_names(inference), *inference.ranges.values()]
    for name, lengths in list(inference.lengths.items()):
        dims += lengths
        if not lengths[0].root.size and (length := inference.scope.usage.lengths.get(name)):
            lengths[0].join(inference.dim(length))
    _size_by_indices(inference)
    dims += [part for dim in dims for part in dim.root.parts]
    _join_fillers(inference)
    taken = {name for dim in dims if dim.root.size for name in dim.root.size.free}
    counts = [name for name in _COUNTS if name in inference.shapes and _may_count(inference, name)]
    has_open_array = any(not (dim.root.size or dim.root.parts or dim.root.counted_by) for dim in _of_names(inference))
    of_arrays = inference.evidence.exponents.intersection(_DIMENSIONS) if has_open_array else ()  # as in (2π)^d
    unnamed = 0
    for dim in sorted(dims, key=lambda dim: not dim.root.counted_by):
        root = dim.root
        if root.size or root.parts:
            continue
        spare = [name for name in counts if name not in taken and not (root.counted_by and name in of_arrays)]
        if names := _names_for(inference, root, spare, taken):
            letter = root.counted_by.rstrip("'").upper()  # k counts up to K
            name = letter if letter in names else names[0]
        else:
            unnamed += 1
            name = f"n_{{{unnamed}}}'" if f"n_{{{unnamed}}}" in inference.shapes else f"n_{{{unnamed}}}"
            inference.shapes[name] = NUMBER
        root.size = sym(name)
        taken.add(name)
        inference.sizes.add(name)


def with_sizes(inference: Inference, node: Node) -> Node:
    """A typed tree with its sizes filled in."""
    if not inference.placed or not node.args and node.op != "size":
        return node
    if node.op == "size":
        if node in inference.sizing:
            raise ShapeError("a size would have to be a multiple of itself", certain=False)
        inference.sizing.append(node)
        size = settled(inference, inference.placed[int(node.name)])
        inference.sizing.pop()
        return size
    if node.op == "place":
        index, dim = with_sizes(inference, node.args[0]), inference.placed[int(node.args[1].name)]
        return make("add", index, ONE) if dim.root in inference.zero_based else index
    return node.map(lambda arg: with_sizes(inference, arg))


def settled(inference: Inference, dim: Dim) -> Node:
    return with_sizes(inference, size_of(dim))


def _size_by_indices(inference: Inference) -> None:
    """Infer sizes from indices: a sum from 0 to n needs n + 1 entries, and x_1 and x_2 alone suggest two."""
    indices: dict[Dim, set[Node]] = {}
    for dim, index in inference.picked:
        indices.setdefault(dim.root, set()).add(index)
    for root, own in indices.items():
        is_open = not root.size and not root.parts
        if counted := sorted(own & inference.evidence.from_zero, key=repr):
            inference.zero_based.add(root)
            if is_open and (limits := inference.evidence.ranges.get(counted[0])):
                root.size = make("add", inference.number(limits[1]), ONE)
        elif is_open and len(own) > 1 and own == {num(at + 1) for at in range(len(own))}:
            root.size = num(len(own))
            inference.taken[f"a vector has just the {len(own)} entries that are named"] = None


def _of_names(inference: Inference) -> list[Dim]:
    return [dim for shape in inference.shapes.values() for dim in shape]


def _is_among(dim: Dim, others: Iterable[Dim]) -> bool:
    return any(dim.root is other.root for other in others)


def _join_fillers(inference: Inference) -> None:
    """Give each unsized identity or vector of ones, as in 1^T 1, the size of the others in the step."""
    for heights in inference.fillers.values():
        known = [dim for dim in heights if dim.root.size or _is_among(dim, _of_names(inference))]
        if len({dim.root for dim in known}) == 1:
            for dim in heights:
                dim.join(known[0])


def _names_for(inference: Inference, root: Dim, spare: list[str], taken: set[str]) -> list[str]:
    placed = _is_among(root, inference.placed)
    if spare and (root.counted_by or placed):
        return spare
    owner = next((name_in(entry) for entry, shape in inference.shapes.items() if _is_among(root, shape)), None)
    if owner is None:
        return list(taken) if placed and len(taken) == 1 else []  # an identity or a sum that nothing else sizes
    side = "size" if root is inference.shapes.get(owner, NUMBER)[0].root else "width"
    spare = spare + [
        name for name in _DIMENSIONS if name not in (*spare, *taken) and _is_undeclared_number(inference, name)
    ]
    return [name for name in spare if inference.choose(False, f"{name} is the {side} of {readable(owner)}")]


def _is_undeclared_number(inference: Inference, name: str) -> bool:
    """Whether a name is a scalar in the step that is neither declared, an index nor a variable."""
    is_free = name not in inference.ranges and name not in inference.scope.usage.variables
    return inference.shapes.get(name) == NUMBER and is_free and not inference.scope.is_declared(name)


def _may_count(inference: Inference, name: str) -> bool:
    evidence, usage, facts = inference.evidence, inference.scope.usage, inference.scope.about(name)
    if inference.shapes.get(name) != NUMBER or name in inference.ranges or name in usage.variables:
        return False
    if "random" in facts.traits or any(sign[0] == "<" for sign, _ in facts.bounds):
        return False
    if name in ("n", "N"):
        return True
    if "real" in facts.traits:
        return False
    if name in ("d", "p", "D") and not facts.bounds and name in evidence.exponents:
        return True  # as in (2 pi)^{d/2}
    return name == "K" or name in usage.counts or name in evidence.numbers or "integer" in facts.traits
