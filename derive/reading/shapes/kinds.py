"""Guesses at what an undeclared symbol is: scalar, vector or matrix, the likeliest first."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import get_args

from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import SCALAR, MatrixTrait, Shape, Trait
from derive.reading.names import GREEK, bold, estimated, is_bold, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import INFINITY, MOMENTS, ONE, ZERO, Node, Op, arguments, num
from derive.reading.usage import ALWAYS_INDICES

_VECTOR_LETTERS = frozenset("x y w u v z theta beta mu".split())
_MAYBE_VECTORS = _VECTOR_LETTERS | frozenset("a b c e f g h m p q r s t d epsilon delta alpha phi xi eta pi".split())
_MATRIX_LETTERS = frozenset("A B C D G H K L M P Q R S U V W X Y Z E F J Sigma Lambda Phi Psi Omega Theta".split())
_COUNT_LETTERS = frozenset("N K M D T L".split())
_LOSS_LETTERS = ("L", "J")
_RANDOM_LETTERS = frozenset("X Y Z U V W epsilon".split())
_CONSTANT_LETTERS = frozenset(
    "a b c d i j k m n t A B C I K N mu theta sigma alpha beta gamma lambda rho tau p q w Sigma f".split()
)
MATRIX_TRAITS: frozenset[Trait] = frozenset(get_args(MatrixTrait))
_ARRAY_OPS: tuple[Op, ...] = ("transpose", "eye", "ones", "matrix", "entry", "inner", "hadamard", "kron")


def key(node: Node) -> str:
    return node.name + {"member": "_", "call": "()"}.get(node.op, "")


def kind_of(shape: Shape) -> str:
    if shape == SCALAR:
        return "scalar"
    return "vector" if ONE in shape else "matrix"


@dataclass
class KindEvidence:
    """What the trees of one step show about their symbols."""

    scope: Scope
    has_only_numbers: bool = False
    arrays: bool = False  # something in the step is no scalar
    certain: set[str] = field(default_factory=set)  # keys that cannot be scalars
    likely: set[str] = field(default_factory=set)
    matrices: set[str] = field(default_factory=set)  # under tr or det
    numbers: set[str] = field(default_factory=set)  # in a denominator, exponent or limit
    cells: set[str] = field(default_factory=set)  # alone in a place of a matrix
    exponents: set[str] = field(default_factory=set)  # anywhere in an exponent or numerator
    keys: set[str] = field(default_factory=set)
    families: dict[str, set[int]] = field(default_factory=dict)  # members with a letter as index, and how many indices
    members: dict[str, set[Node]] = field(default_factory=dict)  # of each family, with a letter as index
    ranges: dict[Node, tuple[Node, ...]] = field(default_factory=dict)  # the limits of the sum over each index
    from_zero: set[Node] = field(default_factory=set)  # the indices of sums that start at 0
    parted: set[str] = field(default_factory=set)  # names with a derivative in one of their entries
    activations: set[str] = field(default_factory=set)  # functions whose derivative is multiplied entry by entry
    has_transposes: bool = False
    has_joint: bool = False  # some density has several variables
    inside: set[str] = field(default_factory=set)  # names within an expectation
    averaged: set[str] = field(default_factory=set)  # names that an expectation is of, with no other
    outside: set[str] = field(default_factory=set)

    def gather(self, trees: Iterable[Node]) -> None:
        for tree in trees:
            self._see(tree, False)

    def _see(self, node: Node, averaged: bool) -> None:
        op, args = node.op, node.args
        function = node.name if op == "fn" else ""
        self.arrays |= op in _ARRAY_OPS or function in ("norm", "tr", "det", "diag")
        if op == "hadamard" or function == "diag":
            self.activations.update(arg.args[0].name for arg in args if arg.op == "diff" and arg.args[0].op == "call")
        self.has_transposes |= op == "transpose"
        if op == "diff" and args[1].op == "member" and len(args[1].args) == 1 and args[1].free != {args[1].name}:
            self.parted.add(args[1].name)
        if op == "member" or op == "entry" or op == "call" and {arg.name for arg in args} & ALWAYS_INDICES:
            indices = args[op == "entry" :] if op != "call" or _is_table(node.name) else ()
            self.numbers.update(index.name for index in indices if index.op == "sym")
        if op in ("sym", "member", "call"):
            self._see_name(node, averaged)
            self.has_joint |= op == "call" and len(arguments(node)) > 1 and stem(node.name) in DENSITY_LETTERS
        elif op == "transpose" and args[0].op in ("sym", "member"):
            self.certain.add(key(args[0]))
        elif op in ("transpose", "inner", "hadamard"):
            self.likely.update(key(part) for arg in args for part in _summands(arg))
        elif function in ("tr", "det", "rank"):
            self.matrices.update(map(key, _summands(args[0])))
        elif function == "norm" or function == "softmax" and args[0].op != "member":
            self.likely.update(map(key, _summands(args[0])))
        elif op == "mul":
            self._see_product(args, averaged)
        elif op == "matrix" and len(args) > 1:
            self.cells.update(key(cell) for row in args for cell in row.args)
        elif op in ("div", "pow"):
            self.exponents |= args[1 if op == "pow" else 0].free
            self.numbers.update(
                map(key, _summands(args[1].args[0] if op == "pow" and args[1].op == "div" else args[1]))
            )
        elif op == "rel" and averaged and any(map(_is_capital, args[0].free)):  # the x of X = x, or of X < x
            self.outside.update(name for name in args[1].free if stem(name).islower() and stem(name) != "epsilon")
        elif op in MOMENTS and len(names := args[0].free - ALWAYS_INDICES) == 1:
            self.averaged |= names
        elif op in ("sum", "prod", "stack"):
            self.numbers.update(args[3].free)
            self.from_zero |= {args[1]} if args[2] == ZERO and args[3] != INFINITY else set()
            self.ranges |= {args[1]: args[2:4]} if op == "sum" and args[3].op != "any" and args[3] != INFINITY else {}
        for arg in args:
            self._see(arg, averaged or op in MOMENTS)

    def _see_product(self, factors: tuple[Node, ...], averaged: bool) -> None:
        for left, right in pairwise(factors):
            if left.op == "transpose":
                self.likely.update(map(key, _summands(right)))
            elif _is_inverted_matrix(left, right) or _is_inverted_matrix(right, left):
                self.arrays = True
            elif not averaged and left.op == "sym" == right.op:
                self.arrays |= left.name in ("A", "X", "W") and stem(right.name) in _VECTOR_LETTERS
        if any(factor.op == "transpose" for factor in factors):  # y^T K(θ)^{-1} y
            bases = (factor.args[0] for factor in factors if factor.op == "pow" and factor.args[1] == num(-1))
            self.likely.update(key(base) for base in bases if base.op == "call" and _is_capital(base.name))
        first = factors[0]
        if first.op == "transpose" and first.args[0].name and stem(first.args[0].name).islower():
            # A product that opens with a row usually closes with a column.
            self.likely.update(key(part) for part in _summands(factors[-1]) if stem(part.name).islower())

    def _see_name(self, node: Node, averaged: bool) -> None:
        self.keys.add(key(node))
        (self.inside if averaged else self.outside).add(node.name)
        facts = self.scope.about(node.name)
        shape = facts.shape if node.op == "sym" else facts.member_shape
        if node.op != "call":
            self.arrays |= shape != SCALAR if shape else is_bold(node.name) or bool(facts.traits & MATRIX_TRAITS)
        if node.op == "member" and node.free != {node.name}:
            self.members.setdefault(node.name, set()).add(node)
            self.families.setdefault(node.name, set()).add(len(node.args))

    def kinds(self, node: Node) -> tuple[str, ...]:
        """What a symbol, member or unknown function's value may be."""
        name, entry, scope = node.name, key(node), self.scope
        facts, arrays = scope.about(name), _array_kinds(name)
        if self.has_only_numbers:
            return ("scalar",)
        if node.op == "sym" and facts.traits & MATRIX_TRAITS:
            return ("matrix", "scalar") if facts.traits & MATRIX_TRAITS == {"symmetric"} else ("matrix",)
        if node.op == "sym" and facts.traits & {"simplex", "unit", "one-hot"}:
            return ("vector",)
        if "any array" in facts.traits:
            return ("scalar",) if entry in self.numbers else ("matrix", "vector", "scalar")
        if self._is_under_frobenius(node):
            return ("matrix", "vector", "scalar")
        if entry in self.certain or (node.op == "sym" and is_bold(name)):
            return arrays
        if is_bold(name):
            return (*arrays, "scalar")
        if node.op == "call":
            is_array = entry in self.likely or entry in self.matrices and _is_capital(name)
            return (*arrays, "scalar") if is_array else ("scalar", *arrays)
        if entry in self.numbers:
            return ("scalar",)
        valued = facts.bounds or facts.choices or facts.traits & {"real", "integer", "event"}
        if "scalars" in scope.usage.topics or (valued and not (self.arrays and entry in self.likely)):
            return ("scalar", *arrays) if self.arrays else ("scalar",)
        if node.op == "sym" and self._has_entries(name):
            return arrays
        if self._is_likely_array(node):
            return (*arrays, "scalar")
        return ("scalar", *arrays) if _is_capital(name) or stem(name) in _MAYBE_VECTORS else ("scalar",)

    def _has_entries(self, name: str) -> bool:
        """Whether the x_i beside x are numbers, while x is differentiated in one of them or stands as a vector does."""
        are_numbers = self.families.get(name) == {1} and name + "_" not in self.certain | self.likely
        return are_numbers and (name in self.parted or name in self.likely) and not _is_capital(name)

    def _is_under_frobenius(self, node: Node) -> bool:
        usage, facts = self.scope.usage, self.scope.about(node.name)
        number = key(node) in self.numbers or node.name in usage.counts or facts.bounds
        return key(node) in usage.frobenius and _is_capital(node.name) and not number

    def _is_likely_array(self, node: Node) -> bool:
        name, entry, usage = node.name, key(node), self.scope.usage
        letter, facts = stem(name), self.scope.about(name)
        if usage.is_transposed(entry) or (node.op == "sym" and usage.is_transposed(estimated(name))):
            return True
        if entry in self.matrices and _is_capital(name):
            return True
        if facts.law and _is_multivariate(facts.law):
            return (node.op == "member") == bool(facts.indices)
        if node.op == "member":
            return entry in self.likely and not self.owner(name, "vector")
        if _is_capital(name):
            return self._is_likely_matrix(name)
        usual = letter in _VECTOR_LETTERS and "_" not in name and entry not in self.cells
        return self.arrays and (usual or (entry in self.likely and letter in _MAYBE_VECTORS))

    def _is_likely_matrix(self, name: str) -> bool:
        letter, usage, random = stem(name), self.scope.usage, self.is_random(name)
        counts = letter in _COUNT_LETTERS and name in usage.counts
        if counts or letter not in _MATRIX_LETTERS or (random and letter in ("Y", "Z")):
            return name in self.likely
        if letter == "Sigma" or (self.arrays and letter not in _LOSS_LETTERS):
            return True
        return "matrices" in usage.topics and not random and letter not in _COUNT_LETTERS

    def owner(self, name: str, kind: str) -> str | None:
        """The vector or matrix whose entries, rows or columns the members of a name would be."""
        twins = self.scope.bold_and_light
        names = twins(name) if kind == "vector" else (*twins(name), *twins(_capitalised(name)))
        if kind == "vector" and stem(name) == "y" and not self.inside:  # the column Y of the targets y_i
            names += tuple(capital for capital in twins(_capitalised(name)) if capital in self.keys)
        return next((candidate for candidate in names if self._kind(candidate) == kind), None)

    def _kind(self, name: str) -> str | None:
        """The likeliest kind of a symbol that is declared, or that stands in the step."""
        facts = self.scope.about(name)
        if facts.shape:
            return kind_of(facts.shape)
        if name in self.keys or facts.traits & (MATRIX_TRAITS | {"simplex", "one-hot"}):
            return self.kinds(Node("sym", name=name))[0]
        return None

    def is_random(self, name: str) -> bool:
        """Declared random; or, within an expectation, named as random variables are."""
        facts = self.scope.about(name)
        if facts.traits & {"random", "event"} or "random" in self.scope.about(bold(name)).traits:
            return True
        if name not in self.inside or "constant" in facts.traits or name in self.scope.usage.counts:
            return False
        if under("hat", name) or (self.scope.definitions.has_value(name) and name not in self.outside):
            return True
        letter = stem(name)
        if (
            name in self.averaged
            and letter not in GREEK
            and letter not in tuple("abc")
            and not self.scope.is_declared(name)
        ):
            return True
        if facts.shape and ONE not in facts.shape:
            return False
        if letter == "epsilon":
            return name not in self.outside and not facts.bounds
        if letter in _RANDOM_LETTERS:
            return not (self.arrays and letter in ("X", "W") and name in self.outside)
        return name not in self.outside and letter not in _CONSTANT_LETTERS


def _is_table(name: str) -> bool:
    """Whether the arguments of A(i, r) are indices."""
    return name == r"\delta" or name in ("A", "B", "X", "W")


def _is_capital(name: str) -> bool:
    return stem(name)[0].isupper() and not name.startswith((r"\mathrm", r"\mathcal"))


def _is_inverted_matrix(power: Node, neighbour: Node) -> bool:
    """Numbers are divided by; in P^{-1} A both are matrices."""
    pair = power.args[0] if power.op == "pow" and power.args[1] == num(-1) else power, neighbour
    letters = _MATRIX_LETTERS - _COUNT_LETTERS
    are_names = pair[0] is not power and all(part.op == "sym" for part in pair)
    return are_names and stem(pair[0].name) in letters and stem(neighbour.name) in _MATRIX_LETTERS


def _array_kinds(name: str) -> tuple[str, ...]:
    if not _is_capital(name):
        return ("vector",)
    return ("vector", "matrix") if stem(name) in ("Y", "Z") else ("matrix", "vector")


def _is_multivariate(law: Node) -> bool:
    return law.name == "normal" and any(part.op == "eye" or stem(part.name) == "Sigma" for part in law.walk())


def _capitalised(name: str) -> str:
    letter = stem(name)
    if is_bold(name) and letter in name[: len(r"\mathbf{")]:  # the font command has the letter too
        return name.replace(f"{{{letter}}}", f"{{{letter.title()}}}").replace(f"\\{letter}", f"\\{letter.title()}")
    return name.replace(letter, letter.title(), 1)


def _summands(node: Node) -> list[Node]:
    """The names that stand last in the terms of a sum: the x and y of (y - m x)."""
    if node.op in ("add", "neg"):
        return [part for arg in node.args for part in _summands(arg)]
    if node.op in ("mul", "dot"):
        return _summands(node.args[-1])
    return [node] if node.op in ("sym", "member", "call") else []
