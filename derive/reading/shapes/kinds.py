"""Guesses at what an undeclared symbol is: scalar, vector or matrix, the likeliest first."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args

from derive.reading.definitions import DENSITY_LETTERS, KEY_SUFFIXES
from derive.reading.facts import SCALAR, Facts, MatrixTrait, Shape, Trait
from derive.reading.families import FAMILIES
from derive.reading.names import GREEK, bold, bold_and_light, estimated, is_bold, stem, under
from derive.reading.scope import Scope
from derive.reading.tree import INFINITY, MOMENTS, ONE, ZERO, Node, Op, arguments, num
from derive.reading.usage import ALWAYS_INDICES

ValueKind = Literal["scalar", "vector", "matrix"]

_VECTOR_LETTERS = frozenset("x y w u v z theta beta mu nabla".split())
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
    """The name of a symbol, with `_` added for a member and `()` for a call."""
    return node.name + KEY_SUFFIXES.get(node.op, "")


def label_of(member: Node) -> str:
    """The name of x_1 as a symbol of its own."""
    indices = [repr(index) for index in member.args]
    return f"{member.name}_{{{(',' if max(map(len, indices)) > 1 else '').join(indices)}}}"


def kind_of(shape: Shape) -> ValueKind:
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
    swapped: set[str] = field(default_factory=set)  # integrated over outside an integral of an unknown function
    ranges: dict[Node, tuple[Node, ...]] = field(default_factory=dict)  # the limits of the sum over each index
    from_zero: set[Node] = field(default_factory=set)  # the indices of sums that start at 0
    varied_by_entry: set[str] = field(default_factory=set)  # names with a derivative in one of their entries
    by_class: set[str] = field(default_factory=set)  # vectors in a law over classes, or integrated with their entries
    under_gamma: set[Node] = field(default_factory=set)
    activations: set[str] = field(default_factory=set)  # functions whose derivative is multiplied entry by entry
    has_transposes: bool = False
    has_joint: bool = False  # some density has several variables
    in_runs: set[Node] = field(default_factory=set)  # densities of members that a sum or product with limits picks
    of_members: set[Node] = field(default_factory=set)  # all densities of members
    bound: set[str] = field(default_factory=set)  # names that are summed out, integrated or differentiated in
    inside: set[str] = field(default_factory=set)  # names within an expectation
    averaged: set[str] = field(default_factory=set)  # names that an expectation is of, with no other
    outside: set[str] = field(default_factory=set)
    _owners: dict[tuple[str, ValueKind], str | None] = field(default_factory=dict)  # the results of `owner`
    _kinds: dict[str, tuple[ValueKind, ...]] = field(default_factory=dict)  # and of `kinds`, by key
    _seen: set[tuple[Node, bool]] = field(default_factory=set)  # a step repeats many of its parts

    def gather(self, trees: Iterable[Node]) -> None:
        self._owners.clear()
        self._kinds.clear()
        for tree in trees:
            self._see(tree, False)

    def _see(self, node: Node, averaged: bool) -> None:
        """Record what a tree shows. `averaged` says that it stands within a moment."""
        if node.op == "num" or (node, averaged) in self._seen:
            return
        self._seen.add((node, averaged))
        if node.op in _ARRAY_OPS:
            self.arrays = True
        if observe := _OBSERVERS.get(node.op):
            observe(self, node, averaged)
        for arg in node.args:
            self._see(arg, averaged or node.op in MOMENTS)

    def _see_likely(self, operands: Iterable[Node]) -> None:
        self.likely.update(key(part) for operand in operands for part in _last_factors(operand))

    def _see_indices(self, indices: Iterable[Node]) -> None:
        self.numbers.update(index.name for index in indices if index.op == "sym")

    def _see_activations(self, factors: Iterable[Node]) -> None:
        self.activations.update(arg.args[0].name for arg in factors if arg.op == "diff" and arg.args[0].op == "call")

    def _see_member(self, node: Node, averaged: bool) -> None:
        self._see_name(node, averaged)
        self._see_indices(node.args)
        if node.free != {node.name}:
            self.members.setdefault(node.name, set()).add(node)
            self.families.setdefault(node.name, set()).add(len(node.args))

    def _see_call(self, node: Node, averaged: bool) -> None:
        self._see_name(node, averaged)
        if _is_table(node.name) and {arg.name for arg in node.args} & ALWAYS_INDICES:
            self._see_indices(node.args)
        if stem(node.name) in DENSITY_LETTERS:
            self.has_joint |= len(arguments(node)) > 1
            self.of_members.update([node] if node.args[0].op == "member" else [])

    def _see_transpose(self, node: Node, _: bool) -> None:
        self.has_transposes = True
        if node.args[0].op in ("sym", "member"):
            self.certain.add(key(node.args[0]))
        else:
            self._see_likely(node.args)

    def _see_entrywise(self, node: Node, _: bool) -> None:
        self._see_activations(node.args)
        self._see_likely(node.args)

    def _see_derivative(self, node: Node, _: bool) -> None:
        variable = node.args[1]
        self.bound.add(variable.name)
        if variable.op == "member" and len(variable.args) == 1 and variable.free != {variable.name}:
            self.varied_by_entry.add(variable.name)

    def _see_law(self, node: Node, _: bool) -> None:
        if FAMILIES[node.name].is_by_class:
            vectors = (node.args[-1], *node.args[: node.op == "density"])
            self.by_class.update(part.name for vector in vectors for part in _last_factors(vector) if part.op == "sym")

    def _see_integral(self, node: Node, _: bool) -> None:
        body, variable = node.args[:2]
        self.bound.add(variable.name.partition("_")[0])
        if node.op == "over" and node.name != "sum" and variable.op == "sym":
            if any(part.op == "over" and part.has("call") for part in body.walk()):
                self.swapped.add(variable.name)
            factors = (part for run in body.walk() if run.op == "prod" for part in run.walk())
            powers = (part.args[0] for part in factors if part.op == "pow")
            if any(base.op == "member" and base.name == variable.name for base in powers):
                self.by_class.add(variable.name)

    def _see_function(self, node: Node, _: bool) -> None:
        self.arrays |= node.name in ("norm", "tr", "det", "diag")
        if node.name == "gamma":
            self.under_gamma.add(node.args[0])
        elif node.name == "diag":
            self._see_activations(node.args)
        elif node.name in ("tr", "det", "rank"):
            self.matrices.update(map(key, _last_factors(node.args[0])))
        elif node.name == "norm" or node.name == "softmax" and node.args[0].op != "member":
            self._see_likely(node.args[:1])

    def _see_matrix(self, node: Node, _: bool) -> None:
        if len(node.args) > 1:
            self.cells.update(key(cell) for row in node.args for cell in row.args)

    def _see_quotient(self, node: Node, _: bool) -> None:
        self.exponents |= node.args[0].free
        self.numbers.update(map(key, _last_factors(node.args[1], in_forms=False)))

    def _see_power(self, node: Node, _: bool) -> None:
        exponent = node.args[1]
        self.exponents |= exponent.free
        self.numbers.update(map(key, _last_factors(exponent.args[0] if exponent.op == "div" else exponent, False)))

    def _see_relation(self, node: Node, averaged: bool) -> None:
        if averaged and any(map(_is_capital, node.args[0].free)):  # the x of X = x, or of X < x, is not random
            self.outside.update(name for name in node.args[1].free if stem(name).islower() and stem(name) != "epsilon")

    def _see_moment(self, node: Node, _: bool) -> None:
        if len(names := node.args[0].free - ALWAYS_INDICES) == 1:
            self.averaged |= names

    def _see_range(self, node: Node, _: bool) -> None:
        index, low, high = node.args[1:4]
        self.numbers.update(high.free)
        if high.op != "any" and node.op != "stack" and node.has("call"):
            self.in_runs.update(part for part in node.walk() if part.op == "call" and index.name in part.args[0].free)
        if low == ZERO and high != INFINITY:
            self.from_zero.add(index)
        if node.op == "sum" and high.op != "any" and high != INFINITY:
            self.ranges[index] = low, high

    def _see_product(self, node: Node, averaged: bool) -> None:
        factors = node.args
        for left, right in pairwise(factors):
            if left.op == "transpose":
                self._see_likely([right])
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
            self.likely.update(key(part) for part in _last_factors(factors[-1]) if stem(part.name).islower())

    def _see_name(self, node: Node, averaged: bool) -> None:
        self.keys.add(key(node))
        (self.inside if averaged else self.outside).add(node.name)
        if averaged and (law := self.scope.about(node.name).law):
            self._see_law(law, averaged)
        if node.op != "call" and not self.arrays:
            facts = self.scope.about(node.name)
            shape = facts.shape if node.op == "sym" else facts.member_shape
            self.arrays = shape != SCALAR if shape else is_bold(node.name) or bool(facts.traits & MATRIX_TRAITS)

    def kinds(self, node: Node) -> tuple[ValueKind, ...]:
        """The kinds that a symbol, member or unknown function's value may have, the likeliest first."""
        if (entry := key(node)) not in self._kinds:
            found = self._kinds_by_traits(node) or self._kinds_by_notation(node) or self._kinds_by_usage(node)
            self._kinds[entry] = found
        return self._kinds[entry]

    def _kinds_by_traits(self, node: Node) -> tuple[ValueKind, ...]:
        traits = self.scope.about(node.name).traits
        if self.has_only_numbers:
            return ("scalar",)
        if node.op == "sym" and traits & MATRIX_TRAITS:
            if traits & MATRIX_TRAITS == {"symmetric", "definite"} and node.name in self.numbers - self.certain:
                return ("matrix", "scalar")  # the V of N(m, V) may be a variance
            return ("matrix", "scalar") if traits & MATRIX_TRAITS == {"symmetric"} else ("matrix",)
        if node.op == "sym" and (traits & {"simplex", "unit", "one-hot"} or self._has_classes(node.name)):
            return ("vector",)
        if "any array" in traits:
            return ("scalar",) if key(node) in self.numbers else ("matrix", "vector", "scalar")
        return ()

    def _has_classes(self, name: str) -> bool:
        """Whether a name has an entry for each class, as the values and the last parameter of a Dirichlet law do."""
        return name in self.by_class or _is_by_class(self.scope.about(name))

    def _kinds_by_notation(self, node: Node) -> tuple[ValueKind, ...]:
        name, entry, arrays = node.name, key(node), _array_kinds(node.name)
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
        return ("scalar", *arrays) if "_{" in name and name.partition("_{")[0] + "_" in self.numbers else ()

    def _kinds_by_usage(self, node: Node) -> tuple[ValueKind, ...]:
        name, facts, arrays = node.name, self.scope.about(node.name), _array_kinds(node.name)
        valued = facts.bounds or facts.choices or facts.traits & {"real", "integer", "event"}
        if "scalars" in self.scope.usage.topics or (valued and not (self.arrays and key(node) in self.likely)):
            return ("scalar", *arrays) if self.arrays else ("scalar",)
        if node.op == "sym" and self._has_entries(name):
            return arrays
        if self._is_likely_array(node):
            return (*arrays, "scalar")
        return ("scalar", *arrays) if _is_capital(name) or stem(name) in _MAYBE_VECTORS else ("scalar",)

    def _has_entries(self, name: str) -> bool:
        """Whether x is a vector of the numbers x_i: it is differentiated in one of them, or stands where vectors do."""
        are_numbers = self.families.get(name) == {1} and name + "_" not in self.certain | self.likely
        return are_numbers and (name in self.varied_by_entry or name in self.likely) and not _is_capital(name)

    def _is_under_frobenius(self, node: Node) -> bool:
        usage = self.scope.usage
        if key(node) not in usage.frobenius or not _is_capital(node.name):
            return False
        return not (key(node) in self.numbers or node.name in usage.counts or self.scope.about(node.name).bounds)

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

    def splits_a_run(self, name: str) -> bool:
        """Whether a density of a sequence's members stands in a sum or product, and also for a single one of them."""
        own = {density for density in self.of_members if density.name == name}
        inside, outside = ({each.args[0].name for each in group} for group in (own & self.in_runs, own - self.in_runs))
        return bool(inside & outside) and not any(self.bound & density.args[0].free for density in own)

    def owner(self, name: str, kind: ValueKind) -> str | None:
        """The vector or matrix whose entries, rows or columns the members of a name would be."""
        if (name, kind) not in self._owners:
            self._owners[name, kind] = self._find_owner(name, kind)
        return self._owners[name, kind]

    def _find_owner(self, name: str, kind: ValueKind) -> str | None:
        twins = bold_and_light
        names = twins(name) if kind == "vector" else (*twins(name), *twins(_capitalised(name)))
        if kind == "vector" and stem(name) == "y" and not self.inside:  # the column Y of the targets y_i
            names += tuple(capital for capital in twins(_capitalised(name)) if capital in self.keys)
        return next((candidate for candidate in names if self._kind(candidate) == kind), None)

    def _kind(self, name: str) -> ValueKind | None:
        """The likeliest kind of a symbol that is declared, or that stands in the step."""
        facts = self.scope.about(name)
        if facts.shape:
            return kind_of(facts.shape)
        if self._has_classes(name):
            return "vector"
        if name in self.keys or facts.traits & (MATRIX_TRAITS | {"simplex", "one-hot"}):
            return self.kinds(Node("sym", name=name))[0]
        return None

    def is_random(self, name: str) -> bool:
        """Whether a name is declared random, or stands in an expectation and has a letter that usually is."""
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
            return not (self.arrays and letter in ("V", "W", "X") and name in self.outside)
        return name not in self.outside and letter not in _CONSTANT_LETTERS


_OBSERVERS: dict[Op, Callable[[KindEvidence, Node, bool], None]] = {
    "sym": KindEvidence._see_name,
    "member": KindEvidence._see_member,
    "call": KindEvidence._see_call,
    "entry": lambda evidence, node, _: evidence._see_indices(node.args[1:]),
    "transpose": KindEvidence._see_transpose,
    "inner": lambda evidence, node, _: evidence._see_likely(node.args),
    "hadamard": KindEvidence._see_entrywise,
    "diff": KindEvidence._see_derivative,
    "fn": KindEvidence._see_function,
    "mul": KindEvidence._see_product,
    "matrix": KindEvidence._see_matrix,
    "div": KindEvidence._see_quotient,
    "pow": KindEvidence._see_power,
    "rel": KindEvidence._see_relation,
    **dict.fromkeys(("over", "integral"), KindEvidence._see_integral),
    **dict.fromkeys(("law", "density"), KindEvidence._see_law),
    **dict.fromkeys(MOMENTS, KindEvidence._see_moment),
    **dict.fromkeys(("sum", "prod", "stack"), KindEvidence._see_range),
}


def _is_table(name: str) -> bool:
    """Whether the arguments of A(i, r) are indices."""
    return name == r"\delta" or name in ("A", "B", "X", "W")


def _is_capital(name: str) -> bool:
    return stem(name)[0].isupper() and not name.startswith((r"\mathrm", r"\mathcal"))


def _is_inverted_matrix(power: Node, neighbour: Node) -> bool:
    """Whether two factors have the form P^{-1} A. Authors divide by numbers, so both are matrices."""
    pair = power.args[0] if power.op == "pow" and power.args[1] == num(-1) else power, neighbour
    letters = _MATRIX_LETTERS - _COUNT_LETTERS
    are_names = pair[0] is not power and all(part.op == "sym" for part in pair)
    return are_names and stem(pair[0].name) in letters and stem(neighbour.name) in _MATRIX_LETTERS


def _array_kinds(name: str) -> tuple[ValueKind, ...]:
    if not _is_capital(name):
        return ("vector",)
    return ("vector", "matrix") if stem(name) in ("Y", "Z") else ("matrix", "vector")


def _is_by_class(facts: Facts) -> bool:
    return facts.law is not None and FAMILIES[facts.law.name].is_by_class and not facts.indices


def _is_multivariate(law: Node) -> bool:
    return law.name == "normal" and any(part.op == "eye" or stem(part.name) == "Sigma" for part in law.walk())


def _capitalised(name: str) -> str:
    letter = stem(name)
    if is_bold(name) and letter in name[: len(r"\mathbf{")]:  # the font command has the letter too
        return name.replace(f"{{{letter}}}", f"{{{letter.title()}}}").replace(f"\\{letter}", f"\\{letter.title()}")
    return name.replace(letter, letter.title(), 1)


def _last_factors(node: Node, in_forms: bool = True) -> list[Node]:
    """The last factor of each term of a sum, if it is a name: the y and x of (y - m x).

    Without `in_forms`, the u that closes a form such as v^T A u is left out.
    """
    if node.op in ("add", "neg"):
        return [part for arg in node.args for part in _last_factors(arg, in_forms)]
    if node.op in ("mul", "dot"):
        is_form = any(factor.op == "transpose" for factor in node.args)
        return _last_factors(node.args[-1], in_forms) if in_forms or not is_form else []
    return [node] if node.op in ("sym", "member", "call") else []
