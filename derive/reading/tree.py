"""The one expression tree. Nodes are inert; each interpretation (shape, value, SymPy) is a table keyed by `op`.

A typed tree, as `shapes.infer` returns it, has these nodes. A 1 x 1 value is a scalar, and indices count from 1.

    op                  name            args
    num                 "3", "0.25"
    const               pi, e, inf
    sym                 its LaTeX                                   a scalar, column or matrix
    member              its LaTeX       indices                     one of a family: x_i, x^{(i)}, c_{ij}
    entry                               matrix, row[, column]       one index on a matrix takes that row, as a column
    add, mul                            terms, factors              `mul` has at most one factor that is no scalar
    matmul, hadamard, kron              factors
    neg, transpose, inverse             operand
    div, pow                            left, right                 a matrix power, unless named "entrywise"
    fn                  see functions   arguments                   of a vector or matrix: entry by entry
    call                its LaTeX       arguments                   a function that the text does not define
    eye, ones, zeros                    rows, columns
    matrix                              `row` nodes                 entries or blocks
    stack                               body, index, low, high      the bodies, one below the other
    sum, prod                           body, index, low, high[, condition]
    integral                            body, variable[, low, high]
    limit               "", "+", "-"    body, variable, point
    at                                  body, variable, value       the body with the variable set to the value
    diff                                body, variable              gradient as a column; Jacobian; shape of a matrix
    max, min, argmax, argmin            body, variables...
    E, Var                              body[, `given` node]
    Cov                                 left, right[, `given` node]
    P                                   condition[, `given` node]
    law                 see families    parameters
    density             see families    point, parameters...
    cases                               value, condition, value, condition...
    indicator                           condition
    pdf                 its LaTeX       variables[, `given` node]   a density that the text does not define
    value               its variable    value[, `states`][, `parents`]   an argument of a `pdf`; see `worlds/tables`
    over                                body, variable              the sum over all values of a `pdf`'s variable
    rel                 = < <= > >= !=  left, right                 conditions, with `and`, `or`, `not` and `true`

A derivative's variable may be `sym`, `member`, `entry` or a power such as sigma^2.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from functools import lru_cache, partial, reduce
from itertools import chain
from operator import and_, is_
from typing import Literal, get_args

from derive.reading.blocks import Span

TypedOp = Literal[  # the table above
    Literal["num", "const", "sym", "member", "entry", "fn", "call"],
    Literal["add", "mul", "matmul", "hadamard", "kron", "neg", "transpose", "inverse", "div", "pow"],
    Literal["eye", "ones", "zeros", "matrix", "row", "stack"],
    Literal["sum", "prod", "integral", "limit", "at", "diff", "max", "min", "argmax", "argmin"],
    Literal["E", "Var", "Cov", "P", "given", "law", "density", "pdf", "value", "states", "parents", "over"],
    Literal["cases", "indicator", "rel", "and", "or", "not", "true"],
]
SyntaxOp = Literal[  # notation as parsed, which `meaning` replaces
    Literal["sub", "sup", "prime", "label", "entrywise", "overline", "percent", "root"],
    Literal["paren", "angle", "bar", "apply", "call-fn", "fn-power", "grad", "lim"],
    Literal["set", "union", "intersection", "without", "dots", "nothing"],
]
UntypedOp = Literal[  # resolved notation that `shapes` or the checker replaces
    Literal["dot", "inner", "tuple", "pm", "mp", "constant", "order", "differential", "under"],
    Literal["opaque", "reason", "rounded", "variable"],
]
PlaceholderOp = Literal["any", "size", "place", "each"]  # sizes and values that are filled in later
Op = Literal[TypedOp, SyntaxOp, UntypedOp, PlaceholderOp]
_BITS: dict[Op, int] = {op: 1 << at for at, op in enumerate(get_args(Op))}


class Node:
    """An immutable expression. Equality and hash ignore where it was written."""

    __slots__ = ("op", "args", "name", "span", "size", "_hash", "_free", "_ops", "_below")

    def __init__(self, op: Op, args: tuple["Node", ...] = (), name: str = "", span: Span | None = None) -> None:
        self.op = op
        self.args = args
        self.name = name
        self.span = span
        size, ops = 1, _BITS[op]
        for arg in args:  # a plain loop, since nothing is done more often
            size += arg.size
            ops |= arg._ops
        self.size: int = size
        self._ops: int = ops  # the bits of all the operations in the tree
        # Each of these is worked out on first use.
        self._hash = 0
        self._free: frozenset[str] | None = None
        self._below: list[Node] | None = None

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash((self.op, self.name, self.args))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Node)
            and self.op == other.op
            and self.name == other.name
            and self.size == other.size
            and self.args == other.args
        )

    def __repr__(self) -> str:
        if self.op in ("sym", "num", "const"):
            return self.name
        head = f"{self.op}:{self.name}" if self.name else self.op
        return f"{head}({', '.join(map(repr, self.args))})"

    def placed(self, span: Span | None) -> "Node":
        """A copy of the node with this span, or the node itself if it already has one."""
        return self if self.span or not span else Node(self.op, self.args, self.name, span)

    def with_args(self, *args: "Node") -> "Node":
        """The same operation on other arguments."""
        same = len(args) == len(self.args) and all(map(is_, args, self.args))
        return self if same else Node(self.op, args, self.name, self.span)

    def map(self, change: Callable[["Node"], "Node"]) -> "Node":
        """This node with `change` applied to each argument."""
        args, is_same = [], True
        for arg in self.args:
            args.append(new := change(arg))
            if new is not arg:
                is_same = False
        return self if is_same else Node(self.op, tuple(args), self.name, self.span)

    def walk(self) -> Iterator["Node"]:
        """Every node, parents first, in written order."""
        if self._below is None:
            below, pending = [], list(self.args[::-1])
            while pending:
                node = pending.pop()
                below.append(node)
                if node._below is not None:
                    below += node._below
                elif node.args:
                    pending += node.args[::-1]
            self._below = below
        return chain((self,), self._below)

    def has(self, *ops: Op) -> bool:
        """Whether any node in the tree has one of these operations."""
        return self._ops & _bits_of(ops) != 0

    @property
    def ops(self) -> frozenset[Op]:
        return _ops_of(self._ops)

    @property
    def bound(self) -> tuple["Node", ...]:
        """The variables that this node binds in its body."""
        if self.op in OPTIMA:
            return self.args[1:]
        return self.args[1:2] if self.op in BINDERS else ()

    @property
    def free(self) -> frozenset[str]:
        """The names of the symbols, families and functions that the value depends on."""
        if self._free is None:
            names = free_in(self.args) if self.args else _NONE
            if self.op in NAMED:
                names = _with(names, self.name)
            elif self.op in _BINDING:
                bound = {variable.name for variable in self.bound if variable.op == "sym"}
                names = names - bound | free_in(self.args[2:4] if self.op in BINDERS else ())
            self._free = names
        return self._free


NAMED: frozenset[Op] = frozenset({"sym", "member", "call", "pdf"})
BINDERS: frozenset[Op] = frozenset({"sum", "prod", "stack", "integral", "limit", "at", "over"})
MOMENTS: tuple[Op, ...] = ("E", "Var", "Cov", "P")
REVERSED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}  # each inequality, read from the right
INEQUALITIES = frozenset(REVERSED)
OPTIMA: frozenset[Op] = frozenset({"max", "min", "argmax", "argmin"})
_BINDING = BINDERS | OPTIMA
_NONE: frozenset[str] = frozenset()


@lru_cache(1024)
def _bits_of(ops: tuple[Op, ...]) -> int:
    return sum({_BITS[op] for op in ops})


@lru_cache(4096)
def _ops_of(bits: int) -> frozenset[Op]:
    return frozenset(op for op, bit in _BITS.items() if bit & bits)


@lru_cache(4096)
def _with(members: frozenset[str], new: str) -> frozenset[str]:
    """A set with one more member. Nodes have few different sets, so they share them."""
    return members | {new}


def free_in(trees: Iterable[Node]) -> frozenset[str]:
    """The names that are free in any of the trees."""
    names = _NONE
    for tree in trees:
        more = tree.free if tree._free is None else tree._free
        names = names if more <= names else names | more if names else more
    return names


def free_outside(node: Node, *ops: Op) -> frozenset[str]:
    """The names that stand somewhere other than under one of these operations."""
    if not node.has(*ops):
        return node.free
    return _NONE.union(*(() if node.op in ops else (free_outside(arg, *ops) for arg in node.args)))


def make(op: Op, *args: Node, name: str = "") -> Node:
    return Node(op, args, name)


def sym(name: str) -> Node:
    return Node("sym", (), name)


def num(value: int) -> Node:
    return Node("num", (), str(value)) if value >= 0 else make("neg", num(-value))


def minus(left: Node, right: Node) -> Node:
    return make("add", left, make("neg", right))


ZERO, ONE, TWO = num(0), num(1), num(2)
INFINITY = Node("const", (), "inf")
TRUE = Node("true")
_fraction: Callable[[str], Fraction] = lru_cache(1024)(Fraction)


def literal(node: Node) -> Fraction | None:
    """The value of a written number, which may be negated or a fraction; None for anything else."""
    if node.op == "num":
        return _fraction(node.name)
    parts = [literal(arg) for arg in node.args] if node.op in ("neg", "div") else []
    match parts:
        case [Fraction() as value]:
            return -value
        case [Fraction() as top, Fraction() as bottom] if bottom:
            return top / bottom
    return None


def replace(node: Node, changes: Mapping[Node, Node]) -> Node:
    """Replace each subtree that is a key of `changes`, without regard to bound variables."""
    if not changes:
        return node
    return _replaced(changes, min(old.size for old in changes), reduce(and_, [old._ops for old in changes]), node)


def _replaced(changes: Mapping[Node, Node], smallest: int, shared_ops: int, node: Node) -> Node:
    if node.size < smallest or shared_ops & ~node._ops:
        return node
    return changes.get(node) or node.map(partial(_replaced, changes, smallest, shared_ops))


def substitute(node: Node, values: Mapping[Node, Node]) -> Node:
    """Replace the free occurrences of symbols and members, renaming bound variables to avoid capture."""
    values = {old: new for old, new in values.items() if old.free <= node.free and old != new}
    if not values:
        return node
    if node in values:
        return values[node]
    incoming = free_in(values.values())
    if node.op == "diff" and node.args[1] in values and values[node.args[1]].op != "sym":
        variable = node.args[1]
        return (
            substitute(make("at", node, variable, variable), values) if variable.op == "sym" else replace(node, values)
        )
    if not node.bound:
        return node.map(lambda arg: substitute(arg, values))
    inner = {old: new for old, new in values.items() if not old.free & {variable.name for variable in node.bound}}
    for variable in node.bound:
        if variable.op == "sym" and variable.name in incoming and inner:
            inner[variable] = fresh(variable.name, incoming | {part.name for part in node.walk()})
    outside = range(2, 4) if node.op in BINDERS else ()
    return node.with_args(*[substitute(arg, values if at in outside else inner) for at, arg in enumerate(node.args)])


def fresh(name: str, taken: Set[str]) -> Node:
    """A symbol with this name, primed until it is not among those taken."""
    while name in taken:
        name += "'"
    return sym(name)


def product(factors: Sequence[Node]) -> Node:
    if not factors:
        return ONE
    return factors[0] if len(factors) == 1 else make("mul", *factors)


def conjunction(conditions: Sequence[Node]) -> Node:
    return conditions[0] if len(conditions) == 1 else make("and", *conditions) if conditions else TRUE


def relation(left: Node, sign: str, right: Node) -> Node:
    return Node("rel", (left, right), sign)


def function(name: str, *args: Node) -> Node:
    return Node("fn", args, name)


def arguments(call: Node) -> tuple[Node, ...]:
    """A call's arguments, on both sides of its bar."""
    parts: tuple[Node, ...] = ()
    for arg in call.args:
        parts += arg.args if arg.op == "given" else (arg,)
    return parts


def opaque(text: str, names: Iterable[str], reason: str) -> Node:
    """A placeholder for a part that could not be read. It may depend on any of the names in it."""
    return Node("opaque", (Node("reason", name=reason), *map(sym, sorted(set(names)))), text)
