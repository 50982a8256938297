"""Cancel what two sides share, so that only the part that a step changes has to be understood."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from derive.reading.tree import OPTIMA, ZERO, Node, Op, make

Pair = tuple[Node, Node]

# The arguments that hold a value. The rest are variables, limits and conditions.
_VALUES: dict[Op, int] = {
    **dict.fromkeys(("sum", "prod", "stack", "integral", "over", "limit", "at", "diff", "entry", "E", "Var"), 1),
    **dict.fromkeys(OPTIMA, 1),
    **dict.fromkeys(("div", "pow", "Cov", "inner"), 2),
    **dict.fromkeys(("neg", "transpose", "fn", "call", "matrix", "row", "tuple", "hadamard"), 99),
    **dict.fromkeys(("density", "law"), 99),
}
# A sign or a factor that is changed inside one of these changes its value too.
_FAITHFUL = frozenset("add mul dot div neg transpose sum prod stack integral over limit E matrix row tuple law".split())
_FAITHFUL_FUNCTIONS = frozenset({"log", "ln", "exp", "sqrt", "tr"})


def is_faithful(node: Node) -> bool:
    return node.op in _FAITHFUL or node.op == "fn" and node.name in _FAITHFUL_FUNCTIONS


def difference(left: Node, right: Node, may_enter: Callable[[Node], bool] = lambda node: True) -> Pair:
    """The smallest parts whose equality gives that of the two sides, going only through nodes that `may_enter`."""
    while left != right and (inner := _narrowed(left, right)) and may_enter(left if left.args else right):
        left, right = inner
    return left, right


def without_shared_terms(left: Node, right: Node) -> Pair:
    """The two sides without the terms that both have."""
    return _other_terms(left, right) or (left, right)


def _narrowed(left: Node, right: Node) -> Pair | None:
    if "add" in (left.op, right.op):
        return _other_terms(left, right)
    if {"mul", "dot"} >= {left.op, right.op} and (left.op == right.op or "dot" not in left.ops | right.ops):
        return _other_factors(left, right)
    if (left.op, left.name, len(left.args)) != (right.op, right.name, len(right.args)):
        return None
    changed = [at for at, (a, b) in enumerate(zip(left.args, right.args, strict=True)) if a != b]
    if len(changed) != 1 or changed[0] >= _VALUES.get(left.op, 0):
        return None
    a, b = left.args[changed[0]], right.args[changed[0]]
    if a.op == "row":
        return _narrowed(a, b)
    return None if {a.op, b.op} & {"given", "rel", "row", "law", "stack"} else (a, b)


def signed_terms(node: Node, sign: int = 1) -> Iterator[tuple[int, Node]]:
    """The terms of a sum that are not zero, each with its sign, through any brackets."""
    if node.op in ("add", "neg"):
        for arg in node.args:
            yield from signed_terms(arg, -sign if node.op == "neg" else sign)
    elif node != ZERO:
        yield sign, node


def _terms(node: Node) -> Iterator[Node]:
    """The terms of a sum, each with its minus sign if it has one."""
    if node.op == "add":
        for term in node.args:
            yield from _terms(term)
    else:
        yield node


def _other_terms(left: Node, right: Node) -> Pair | None:
    sides = list(_terms(left)), list(_terms(right))
    shared = Counter(sides[0]) & Counter(sides[1])
    if not shared:
        return None

    def rest(terms: Sequence[Node]) -> Node:
        spare, kept = Counter(shared), []
        for term in terms:
            spare[term] -= 1
            kept += [term] * (spare[term] < 0)
        return ZERO if not kept else kept[0] if len(kept) == 1 else make("add", *kept)

    return rest(sides[0]), rest(sides[1])


def _other_factors(left: Node, right: Node) -> Pair | None:
    """The two products without the factors that they share at either end. Inner ones may not commute."""
    a, b = left.args, right.args
    while len(a) > 1 < len(b) and a[0] == b[0]:
        a, b = a[1:], b[1:]
    while len(a) > 1 < len(b) and a[-1] == b[-1]:
        a, b = a[:-1], b[:-1]
    if len(a) == len(left.args):
        return None
    return a[0] if len(a) == 1 else make(left.op, *a), b[0] if len(b) == 1 else make(right.op, *b)
