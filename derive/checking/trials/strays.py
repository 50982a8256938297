"""Names that show, with no evaluation, that a step rests on something that was never stated."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from derive.reading.names import estimated, light, stem
from derive.reading.scope import Scope
from derive.reading.shapes import label_of
from derive.reading.tree import MOMENTS, NAMED, OPTIMA, ZERO, Node, Op
from derive.reading.usage import INDEX_LETTERS

_MAY_DROP = frozenset({"diff", "at", "limit", "integral", "over", "pdf", "order", *OPTIMA, *MOMENTS})
_MAY_CANCEL: tuple[Op, ...] = ("sum", "over", "transpose", "indicator", "matrix", *MOMENTS)
_OTHER_MEANINGS = frozenset({"e", "pi", "I", "T", "d"})  # another reading takes these for no name at all


def strays(before: Sequence[Node], after: Node, conditions: Sequence[Node], scope: Scope) -> list[str]:
    """The names that stand just once, that nothing can cancel, and of which the text has said nothing plain.

    `before` holds the left side or the premises. Premises may lose names, so only those of `after` count then.
    """
    letters = [{_letter(name) for tree in side for name in tree.free} for side in ([after], before, conditions)]
    candidates = letters[0] - letters[1] if after.op == "rel" else letters[0] ^ letters[1]
    if not (candidates := candidates - letters[2]):
        return []
    trees = [*before, after]
    exposed = {name for tree in (after, *before[: after.op != "rel"]) for name in _exposed(tree, tree is not after)}
    lone = [name for name in sorted(exposed) if _letter(name) in candidates and _is_unexplained(name, scope)]
    if not lone:
        return []
    counts = Counter(_letter(node.name) for tree in trees for node in tree.walk() if node.op in NAMED)
    tied = {_letter(name) for tree in trees for own in _own_names(tree) for name in scope.about(own).names}
    return [name for name in lone if counts[_letter(name)] == 1 and _letter(name) not in tied]


@lru_cache(4096)
def _letter(name: str) -> str:
    """The letter that x, bold x, its estimate and the matrix X share, since they may be parts of one thing."""
    return light(estimated(name)).partition("_")[0].lower()


def _own_names(tree: Node) -> frozenset[str]:
    return tree.free.union(label_of(node) for node in tree.walk() if node.op == "member" and len(node.free) == 1)


def _exposed(node: Node, is_lost: bool) -> Iterable[str]:
    """The free names that no operator may get rid of."""
    may_vanish = node.op in ("mul", "dot", "div") and node.has(*_MAY_CANCEL)
    if (
        node.op in _MAY_DROP
        or node.op == "opaque"
        or node.op in ("mul", "dot")
        and ZERO in node.args
        or is_lost
        and may_vanish
    ):
        return ()
    names = {name for arg in node.args for name in _exposed(arg, is_lost)} & node.free
    return names | {node.name} if node.op in NAMED else names


def _is_unexplained(name: str, scope: Scope) -> bool:
    if name in INDEX_LETTERS or name in scope.usage.counts or stem(name) in _OTHER_MEANINGS or name in ("N", "D"):
        return False
    if name.startswith(r"\mathrm{in "):  # a set under a sum
        return False
    facts = scope.about(name)
    has_structure = facts.choices or facts.traits & {"simplex", "unit", "orthonormal", "random", "one-hot"}
    is_density = stem(name) in ("p", "P", "q")  # it may sum to one
    return not (has_structure or is_density or scope.is_settled(name) or scope.usage.is_mistyped(name))
