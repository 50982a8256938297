"""Guesses at what an undeclared symbol is: scalar, vector or matrix, the likeliest first."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from derive.reading.facts import SCALAR
from derive.reading.names import bold, estimated, is_bold, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, ONE, Node

_VECTOR_LETTERS = frozenset("x y w u v z theta beta mu".split())
_MAYBE_VECTORS = _VECTOR_LETTERS | frozenset("a b c e f g h m p q r s t d epsilon delta alpha phi xi eta pi".split())
_MATRIX_LETTERS = frozenset("A B C D G H K L M P Q R S U V W X Y Z E F J Sigma Lambda Phi Psi Omega Theta".split())
_COUNT_LETTERS = frozenset("N K M D T L".split())
_RANDOM_LETTERS = frozenset("X Y Z U V W epsilon".split())
_CONSTANT_LETTERS = frozenset(
    "a b c d i j k m n t A B C I K N mu theta sigma alpha beta gamma lambda rho tau p q w Sigma f".split()
)
MATRIX_TRAITS = frozenset(
    "symmetric definite semidefinite diagonal orthonormal invertible full_rank full_row_rank square".split()
)
_ARRAY_OPS = ("transpose", "eye", "ones", "matrix", "entry", "inner", "hadamard", "kron")


def key(node: Node) -> str:
    return node.name + {"member": "_", "call": "()"}.get(node.op, "")


@dataclass
class Evidence:
    """What the trees of one step show about their symbols."""

    scope: Scope
    arrays: bool = False  # something in the step is no scalar
    certain: set[str] = field(default_factory=set)  # keys that cannot be scalars
    likely: set[str] = field(default_factory=set)
    matrices: set[str] = field(default_factory=set)  # under tr or det
    numbers: set[str] = field(default_factory=set)  # in a denominator, exponent or limit
    exponents: set[str] = field(default_factory=set)  # anywhere in an exponent or numerator
    keys: set[str] = field(default_factory=set)
    families: dict[str, set[int]] = field(default_factory=dict)  # members with a letter as index, and how many indices
    inside: set[str] = field(default_factory=set)  # names within an expectation
    outside: set[str] = field(default_factory=set)

    def gather(self, trees: Iterable[Node]) -> None:
        for tree in trees:
            self._see(tree, False)

    def _see(self, node: Node, averaged: bool) -> None:
        op, args = node.op, node.args
        self.arrays |= op in _ARRAY_OPS or op == "fn" and node.name in ("norm", "tr", "det", "diag")
        if op in ("sym", "member", "call"):
            self._see_name(node, averaged)
        elif op == "transpose" and args[0].op in ("sym", "member"):
            self.certain.add(key(args[0]))
        elif op == "fn" and node.name in ("tr", "det", "rank"):
            self.matrices.update(key(part) for part in _summands(args[0]))
        elif op in ("transpose", "inner", "hadamard") or op == "fn" and node.name in ("norm", "softmax"):
            self.likely.update(key(part) for arg in args[: 1 if op == "fn" else None] for part in _summands(arg))
        elif op == "mul":
            self.likely.update(
                key(part) for a, b in zip(args, args[1:], strict=False) if a.op == "transpose" for part in _summands(b)
            )
            self.arrays |= not averaged and any(
                a.op == "sym" == b.op and a.name in "AXW" and stem(b.name) in _VECTOR_LETTERS
                for a, b in zip(args, args[1:], strict=False)
            )
            if args[0].op == "transpose" and stem(args[0].args[0].name or "A").islower():
                self.likely.update(key(part) for part in _summands(args[-1]) if stem(part.name).islower())
        elif op in ("div", "pow"):
            self.exponents |= args[op == "pow"].free
            self.numbers.update(key(part) for part in _summands(args[1]))
        elif op in ("sum", "prod", "stack"):
            self.numbers.update(args[3].free)
        for arg in args:
            self._see(arg, averaged or op in MOMENTS)

    def _see_name(self, node: Node, averaged: bool) -> None:
        self.keys.add(key(node))
        (self.inside if averaged else self.outside).add(node.name)
        facts = self.scope.about(node.name)
        shape = facts.shape if node.op == "sym" else facts.member_shape
        self.arrays |= node.op != "call" and (
            shape != SCALAR if shape else is_bold(node.name) or bool(facts.traits & MATRIX_TRAITS)
        )
        if node.op == "member" and node.free != {node.name}:
            self.families.setdefault(node.name, set()).add(len(node.args))

    def kinds(self, node: Node) -> tuple[str, ...]:
        """What a symbol, member or unknown function's value may be."""
        name, entry, scope = node.name, key(node), self.scope
        facts, letter = scope.about(name), stem(name)
        capital = letter[0].isupper() and not name.startswith((r"\mathrm", r"\mathcal"))
        arrays = (
            ("matrix", "vector")
            if capital and letter not in ("Y", "Z")
            else ("vector", "matrix")
            if capital
            else ("vector",)
        )
        if facts.traits & MATRIX_TRAITS and node.op == "sym":
            return ("matrix",)
        if facts.traits & {"simplex", "unit"} and node.op == "sym":
            return ("vector",)
        if (
            entry in self.certain
            or is_bold(name)
            and not (node.op == "member" and self.owner(name, "vector") and entry not in self.likely)
        ):
            return arrays if entry in self.certain or node.op == "sym" else (*arrays, "scalar")
        if is_bold(name):
            return (*arrays, "scalar")
        if node.op == "call":
            return (*arrays, "scalar") if entry in self.likely else ("scalar", *arrays)
        valued = facts.bounds or facts.choices or facts.traits & {"real", "integer", "event"}
        if (
            entry in self.numbers
            or "scalars" in scope.usage.talk
            or valued
            and not (self.arrays and entry in self.likely)
        ):
            return ("scalar",) if entry in self.numbers or not self.arrays else ("scalar", *arrays)
        if self._is_likely_array(node, capital):
            return (*arrays, "scalar")
        return ("scalar", *arrays) if capital or letter in _MAYBE_VECTORS else ("scalar",)

    def _is_likely_array(self, node: Node, capital: bool) -> bool:
        name, entry, usage = node.name, key(node), self.scope.usage
        letter, facts = stem(name), self.scope.about(name)
        if (
            entry in self.matrices
            and capital
            or usage.is_transposed(entry)
            or usage.is_transposed(estimated(name))
            and node.op == "sym"
        ):
            return True
        if (
            facts.law
            and facts.law.name == "normal"
            and any(part.op == "eye" or stem(part.name) == "Sigma" for part in facts.law.walk())
        ):
            return (node.op == "member") == bool(facts.indices)
        if node.op == "member":
            return entry in self.likely and not self.owner(name, "vector")
        if capital:
            if (
                self.is_random(name)
                and letter in "YZ"
                or letter in _COUNT_LETTERS
                and name in usage.counts
                or letter not in _MATRIX_LETTERS
            ):
                return entry in self.likely
            talked = "matrices" in usage.talk and not self.is_random(name) and letter not in _COUNT_LETTERS
            return self.arrays and letter not in ("L", "J") or talked or letter == "Sigma"
        return self.arrays and (
            entry in self.likely and letter in _MAYBE_VECTORS or letter in _VECTOR_LETTERS and "_" not in name
        )

    def owner(self, name: str, kind: str) -> str | None:
        """The vector or matrix whose entries, rows or columns the members of a name would be."""
        letter = stem(name)
        capital = name.replace(letter, letter.title(), 1) if letter not in name[:8] or not is_bold(name) else name
        capital = (
            capital
            if capital != name
            else name.replace(f"{{{letter}}}", f"{{{letter.title()}}}").replace(f"\\{letter}", f"\\{letter.title()}")
        )
        names = self.scope.twins(name) if kind == "vector" else (*self.scope.twins(name), *self.scope.twins(capital))
        for candidate in names:
            facts = self.scope.about(candidate)
            if facts.shape:
                found = "scalar" if facts.shape == SCALAR else "vector" if ONE in facts.shape else "matrix"
            elif candidate in self.keys or facts.traits & (MATRIX_TRAITS | {"simplex"}):
                found = self.kinds(Node("sym", name=candidate))[0]
            else:
                continue
            if found == kind:
                return candidate
        return None

    def is_random(self, name: str) -> bool:
        """Declared random; or, within an expectation, named as random variables are."""
        facts = self.scope.about(name)
        if facts.traits & {"random", "event"} or any(
            "random" in self.scope.about(twin).traits for twin in (bold(name),)
        ):
            return True
        if name not in self.inside or "constant" in facts.traits or name in self.scope.usage.counts:
            return False
        if under("hat", name) or self.scope.definitions.has_value(name) and name not in self.outside:
            return True
        letter = stem(name)
        if facts.shape and ONE not in facts.shape:
            return False
        if letter == "epsilon":
            return name not in self.outside and not facts.bounds
        if letter in _RANDOM_LETTERS:
            return not (self.arrays and letter in "XW" and name in self.outside)
        return name not in self.outside and letter not in _CONSTANT_LETTERS


def _summands(node: Node) -> list[Node]:
    """The names that stand last in the terms of a sum: the x and y of (y - m x)."""
    if node.op in ("add", "neg"):
        return [part for arg in node.args for part in _summands(arg)]
    if node.op in ("mul", "dot"):
        return _summands(node.args[-1])
    return [node] if node.op in ("sym", "member", "call") else []
