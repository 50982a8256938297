"""One attempt at typing a step: the guesses made so far, and the shapes and ranges that follow from them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from derive.reading.blocks import ReadError
from derive.reading.facts import ANY, SCALAR, Facts, Shape, Trait
from derive.reading.names import is_bold, light, readable, stem
from derive.reading.shapes.arrays import Arrays
from derive.reading.shapes.customs import ALL_ROWS, ROWS, Custom
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, sized
from derive.reading.shapes.kinds import MATRIX_TRAITS, KindEvidence, ValueKind, key, label_of
from derive.reading.tree import ONE, Node

# What a guess may settle: a name's kind, the part of an array that a member is, or how a function takes a vector.
Guess = Literal[
    Literal[ValueKind, "covector"],
    Literal["entry", "row", "row as written", "column", "diagonal", "basis"],
    Literal["entries", "whole"],
]
Choice = Custom | tuple[str, Sequence[Guess]]  # whether to follow a custom, or what to guess for a key
SHAPES: dict[Guess, Shape] = {"scalar": SCALAR, "vector": (ANY, ONE), "matrix": (ANY, ANY), "covector": (ONE, ANY)}

_FITTING: dict[str, tuple[Guess, ...]] = {  # the guesses that give each kind
    "scalar": ("scalar", "entry", "diagonal"),
    "vector": ("vector", "row", "column", "basis"),
    "matrix": ("matrix",),
}

CAPITAL_VECTORS = "the capitals for weights and targets are vectors"
_SQUARE: frozenset[Trait] = frozenset(
    {"symmetric", "definite", "semidefinite", "diagonal", "invertible", "singular", "square"}
)


def name_in(entry: str) -> str:
    """The name in a key, without the `_` or `()` that `key` adds."""
    return entry.rstrip("_()")


class Inference(Arrays):
    """The state of one attempt. Calling it types a node, and a name's shape is guessed at its first use."""

    def __init__(
        self,
        evidence: KindEvidence,
        expand: Callable[[Node], Node],
        flipped: frozenset[str],
        choices: dict[str, int],
        chance: bool,
        customs: frozenset[Custom],
    ) -> None:
        super().__init__(flipped, customs)
        self.evidence = evidence
        self.scope = evidence.scope
        self.expand = expand
        self.chance = chance  # the step has a moment or a law in it
        self.choices = choices  # which option each guess takes, where not the first
        self.options: dict[str, int] = {}  # for each guess made, how many there were to choose from
        self.made: list[tuple[Choice, bool | Guess]] = []  # all that may differ between attempts on the same evidence
        self.expected: dict[str, ValueKind] = {}  # by key, what the place of a name's first use asks for
        self.adds_evidence = False
        self.shapes: dict[str, Dims] = {}  # by key
        self.lengths: dict[str, list[Dim]] = {}
        self.ranges: dict[str, Dim] = {}  # of each index
        self.labels: dict[str, Dim] = {}  # for each name whose values are indices, what they run over
        self.unlimited: dict[str, Dim] = {}  # one range for all sums without limits over the same letter
        self.bound: dict[str, Dims] = {}
        self.counting = 0  # how many sums with limits enclose this point
        self.sizing: list[Node] = []  # the sizes that are being typed
        self.picked: list[tuple[Dim, Node]] = []  # the indices that each dimension of an array is given
        self.zero_based: set[Dim] = set()  # the roots of those that count from 0
        self.takes_numbers: dict[str, bool] = {}  # for each function of one argument
        self.events: set[str] = set()
        self.sizes: set[str] = set()
        self.counts: set[str] = set()  # families whose members end a sum

    def alternatives(self, at_fault: frozenset[str]) -> Iterator[dict[str, int]]:
        """The choices to try next. Each moves one guess on to its next option, preferring names that are `at_fault`."""
        letters = {light(name).lower() for name in at_fault}
        guesses = [pair for pair in reversed(self.options.items()) if self.choices.get(pair[0], 0) + 1 < pair[1]]
        for entry, _ in [pair for pair in guesses if light(name_in(pair[0])).lower() in letters] or guesses:
            yield {**self.choices, entry: self.choices.get(entry, 0) + 1}

    def make(self, choice: Choice) -> bool | Guess:
        return self.allows(choice) if isinstance(choice, Custom) else self._chosen(*choice)

    def allows(self, custom: Custom) -> bool:
        is_allowed = super().allows(custom)
        self.made.append((custom, is_allowed))
        return is_allowed

    def expect(self, node: Node, shape: Dims) -> None:
        while node.op == "neg":
            node = node.args[0]
        if node.op in ("sym", "member") and (shape[1] is UNIT or shape[0] is not UNIT):
            kind: ValueKind = "scalar" if shape == NUMBER else "vector" if shape[1] is UNIT else "matrix"
            for entry in (key(node), *([label_of(node)] if node.args and len(node.free) == 1 else [])):
                if entry not in self.options:
                    self.expected.setdefault(entry, kind)

    def guess(self, entry: str, likely: Sequence[Guess]) -> Guess:
        fitting = _FITTING.get(self.expected.get(entry, ""))
        may_be_column = likely[0] in ("matrix", "row", "column")  # `_as_matrix` rules on that, and so on its parts
        if fitting and not (may_be_column and (likely[0] == "matrix") == ("vector" in fitting)):
            likely = sorted(likely, key=lambda option: option not in fitting)
        return self._chosen(entry, likely)

    def _chosen(self, entry: str, likely: Sequence[Guess]) -> Guess:
        options = self._as_vector(likely) if likely[0] == "vector" else self._as_matrix(entry, likely)
        self.options[entry] = len(options)
        option = options[min(self.choices.get(entry, 0), len(options) - 1)]
        if option == "covector":
            super().allows(ROWS if ROWS in self.customs else ALL_ROWS)
        self.made.append(((entry, likely), option))
        return option

    def _as_vector(self, options: Sequence[Guess]) -> Sequence[Guess]:
        """The options for what is likely to be a column."""
        if ROWS in self.customs:
            return "vector", "covector", *options[1:]
        self.missed.add(ALL_ROWS)
        return ("covector", *options) if ALL_ROWS in self.customs else options

    def _as_matrix(self, entry: str, options: Sequence[Guess]) -> Sequence[Guess]:
        """The options for what is likely to be a matrix. W, T and Θ may be vectors; under a custom, no other may."""
        if tuple(options[:2]) != ("matrix", "vector"):
            return options
        is_open = stem(entry) in ("W", "T", "Theta") and entry not in self.evidence.matrices
        if is_open and self.evidence.has_transposes and self.choose(False, CAPITAL_VECTORS):
            return "vector", "matrix", *options[2:]
        if not self.customs and CAPITAL_VECTORS not in self.flipped:
            return options
        return ("matrix",) if is_bold(entry) else ("matrix", *options[2:])

    def presume_definite(self, matrix: Node, is_covariance: bool) -> bool:
        """Take the matrix of a normal kernel as positive definite, if that is left open. Says if it did."""
        facts = self.scope.about(matrix.name)
        is_symmetric = facts.traits & MATRIX_TRAITS == {"symmetric"}
        is_open = is_covariance and is_symmetric or not self.scope.is_declared(matrix.name)
        if matrix.op not in ("sym", "member") or not is_open or facts.denied:
            return False
        self.structure[matrix.name] = frozenset({"symmetric", "definite"})
        return True

    def is_number(self, name: str) -> bool:
        """Whether a symbol is already known to be a scalar."""
        return (self.bound.get(name) or self.shapes.get(name)) == NUMBER

    def unbound(self, node: Node) -> frozenset[str]:
        return node.free.difference(self.bound)

    def dim(self, size: Node) -> Dim:
        if size.op == "any":
            return Dim()
        if size is ONE:
            return UNIT
        if size in self.sizing:
            raise ReadError("a size is defined in terms of itself")
        self.sizing.append(size)
        if size.op == "sym" and size.name not in self.bound and not self.scope.definitions.has_value(size.name):
            self.shapes.setdefault(size.name, NUMBER)
        written = self.expand(size)
        typed = self.number(size if written.has("opaque") else written)  # D may also name the data
        self.sizing.pop()
        self.sizes |= self.unbound(typed)
        return sized(typed)

    def declared(self, shape: Shape, facts: Facts) -> Dims:
        rows, columns = self.dim(shape[0]), self.dim(shape[1])
        if facts.traits & _SQUARE and UNIT not in (rows, columns):
            rows.join(columns)
        return rows, columns

    def shape_of(self, node: Node, shape: Shape | None) -> Dims:
        """The shape that a name has throughout the step: `shape` if that is declared, and otherwise a guess."""
        entry = key(node)
        if entry not in self.shapes:
            self.shapes[entry] = NUMBER  # a size may be declared in terms of this name
            shape = shape or SHAPES[self.guess(entry, self.evidence.kinds(node))]
            self.shapes[entry] = self.declared(shape, self.scope.about(node.name))
        return self.shapes[entry]

    @contextmanager
    def binding(self, variable: Node, dim: Dim | None = None, shape: Dims = NUMBER) -> Iterator[None]:
        """Bind a variable for the length of a `with` block. As an index, it runs over `dim`."""
        if variable.op != "sym":
            yield
            return
        bound, ranges = self.bound, self.ranges
        self.bound = {**bound, variable.name: shape}
        self.ranges = {**ranges, variable.name: dim or Dim()}
        try:
            yield
        finally:
            self.bound = bound
            if variable.name in ranges:
                self.ranges |= ranges
            else:
                del self.ranges[variable.name]

    def condition(self, node: Node) -> Node:
        if node.op in ("and", "or", "not", "true"):
            return node.map(self.condition)
        if node.op in ("sym", "member"):
            typed = self.number(node)
            self.events.add(typed.name)
            return typed
        if node.op != "rel":
            raise ReadError("this condition is not understood")
        typed = self(node)[0]
        for index, other in (typed.args, typed.args[::-1]) if typed.name == "=" else ():
            self._see_label(index, other)
        return typed

    def _see_label(self, index: Node, other: Node) -> None:
        """In y_i = k under a sum over k, a y of which nothing is known may be one of the values of k."""
        name = other.args[0].name if other.op == "entry" else other.name
        is_summed = index.op == "sym" and index.name in self.bound and self.counting
        is_name = other.op in ("sym", "member", "entry") and name and name not in {*self.ranges, *self.sizes}
        if not (is_summed and is_name):
            return
        facts, dim = self.scope.about(name), self.ranges[index.name]
        is_open = not (facts.bounds or facts.choices or facts.law or facts.traits & {"real", "arbitrary"})
        reading = f"{readable(name)} takes only the values that {readable(index.name)} runs over"
        if is_open and (dim.root.size or dim.root.counted_by) and self.choose(False, reading):
            self.labels.setdefault(name, dim).join(dim)
