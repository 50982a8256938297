"""Give every part of a step its shape, and so a typed tree (see `tree`).

Declared shapes are fixed. For the rest the likeliest kinds are tried first, and sizes follow by unification.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from derive.reading import tree
from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS
from derive.reading.facts import ANY, SCALAR, Facts, Quantity, Shape
from derive.reading.names import bold, estimated, is_bold, light, readable, stem
from derive.reading.scope import Scope
from derive.reading.shapes.arrays import Arrays, Typed
from derive.reading.shapes.dimensions import NUMBER, UNIT, Dim, Dims, ShapeError, size_of, sized
from derive.reading.shapes.kinds import Evidence, key
from derive.reading.tree import INFINITY, MOMENTS, ONE, OPTIMA, Node, arguments, literal, make, sym

MAX_GUESSES = 24
_SQUARE = frozenset("symmetric definite semidefinite diagonal invertible square".split())
_COUNTS = ("n", "N", "K", "m", "M", "d", "D", "B", "T", "p")


@dataclass(frozen=True)
class Typing:
    trees: tuple[Node, ...]
    quantities: dict[str, Quantity]
    open: frozenset[str]  # choices that another reading could flip
    guessed: frozenset[str]  # names whose kind was not declared, and sizes that were chosen for a sum


def infer(
    trees: Sequence[Node],
    scope: Scope,
    expand: Callable[[Node], Node] = lambda node: node,
    flipped: frozenset[str] = frozenset(),
) -> Typing:
    """Type the trees together. `expand` writes out the definitions in declared sizes, bounds and laws."""
    evidence = Evidence(scope)
    evidence.gather(trees)
    first: ShapeError | None = None
    pending: list[dict[str, int]] = [{}]
    seen = set()
    for choices in islice(pending, MAX_GUESSES):
        inference = Inference(evidence, expand, flipped, choices, any(t.has(*MOMENTS, "law") for t in trees))
        try:
            return inference.run(trees)
        except ShapeError as error:
            first = first or error
            first.open = frozenset(inference.open)
            for other in inference.alternatives():
                if (mark := frozenset(other.items())) not in seen:
                    seen.add(mark)
                    pending.append(other)
    assert first
    raise first


class Inference(Arrays):
    def __init__(
        self,
        evidence: Evidence,
        expand: Callable[[Node], Node],
        flipped: frozenset[str],
        choices: dict[str, int],
        chance: bool,
    ) -> None:
        super().__init__(flipped)
        self.evidence, self.scope, self.expand, self.choices, self.chance = (
            evidence,
            evidence.scope,
            expand,
            choices,
            chance,
        )
        self.options: dict[str, int] = {}  # for each guess made, how many there were to choose from
        self.shapes: dict[str, Dims] = {}  # by key
        self.lengths: dict[str, list[Dim]] = {}
        self.ranges: dict[str, Dim] = {}  # of each index
        self.unlimited: dict[str, Dim] = {}  # one range for all sums without limits over the same letter
        self.bound: dict[str, Dims] = {}
        self.counting = 0  # how many sums with limits enclose this point
        self.events: set[str] = set()
        self.sizes: set[str] = set()
        self.guessed: set[str] = set()
        self.facts: dict[str, Facts] = {}

    def alternatives(self) -> Iterator[dict[str, int]]:
        for entry, count in reversed(self.options.items()):
            if self.choices.get(entry, 0) + 1 < count:
                yield {**self.choices, entry: self.choices.get(entry, 0) + 1}

    def guess(self, entry: str, options: Sequence[str]) -> str:
        self.options[entry] = len(options)
        self.guessed.add(entry.rstrip("_()"))
        return options[min(self.choices.get(entry, 0), len(options) - 1)]

    def __call__(self, node: Node) -> Typed:
        rule = _RULES.get(node.op)
        try:
            typed, shape = rule(self, node) if rule else self.operation(node)
        except ShapeError as error:
            error.span = error.span or node.span
            raise
        return typed if typed.span or not node.span else Node(typed.op, typed.args, typed.name, node.span), shape

    def run(self, trees: Sequence[Node]) -> Typing:
        typed = [self(node)[0] for node in trees]
        while pending := [name for entry in self.shapes if (name := entry.rstrip("_()")) not in self.facts]:
            self.facts[pending[0]] = self.typed_facts(pending[0])
        self.settle_sizes()
        names = {entry.rstrip("_()") for entry in self.shapes}
        quantities = {name: self.quantity(name) for name in sorted(names)}
        return Typing(tuple(map(self.with_sizes, typed)), quantities, frozenset(self.open), frozenset(self.guessed))

    # Names

    def dim(self, size: Node) -> Dim:
        if size.op == "any":
            return Dim()
        typed = self.number(self.expand(size))
        self.sizes |= typed.free - set(self.bound)
        return sized(typed)

    def declared(self, shape: Shape, facts: Facts) -> Dims:
        rows, columns = self.dim(shape[0]), self.dim(shape[1])
        if facts.traits & _SQUARE and UNIT not in (rows, columns):
            rows.join(columns)
        return rows, columns

    def shape_of(self, node: Node, shape: Shape | None) -> Dims:
        entry = key(node)
        if entry not in self.shapes:
            self.shapes[entry] = NUMBER  # a size may be declared in terms of this name
            if shape is None:
                kind = self.guess(entry, self.evidence.kinds(node))
                shape = SCALAR if kind == "scalar" else (ANY, ONE if kind == "vector" else ANY)
            self.shapes[entry] = self.declared(shape, self.scope.about(node.name))
        return self.shapes[entry]

    def symbol(self, node: Node) -> Typed:
        if node.name in self.bound:
            return node, self.bound[node.name]
        facts = self.scope.about(node.name)
        shape = self.shape_of(node, facts.shape)
        entries = self.scope.about(light(node.name))
        if shape[0] is not UNIT and shape[1] is UNIT and entries.member_shape in (None, SCALAR):
            if entries.length:
                shape[0].join(self.dim(entries.length))
            if self.chance and entries.indices:
                index = sym("i'")
                member = self.within(
                    index, shape[0], lambda: self.family(Node("member", (index,), light(node.name)), SCALAR)
                )[0]
                return make("stack", member, index, ONE, self.size(shape[0])), shape
        return node, shape

    def index(self, node: Node, dim: Dim) -> Node:
        typed = self.number(node)
        if typed.op == "sym" and (
            typed.name in self.bound
            or typed.name not in self.scope.usage.counts - self.scope.usage.indices | self.sizes
            or typed.name in "ijkl"
        ):
            self.ranges.setdefault(typed.name, Dim()).join(dim)
        elif typed.op == "sym" and not dim.root.size and not dim.root.parts:
            dim.root.size = typed  # x_n is the last one
            self.sizes.add(typed.name)
        else:
            for name in typed.free - set(self.bound):
                self.ranges.setdefault(name, Dim()) if name in "ijkl" else self.sizes.add(name)
        return typed

    def member(self, node: Node) -> Typed:
        name, evidence = node.name, self.evidence
        facts = self.scope.about(name)
        vector, matrix = evidence.owner(name, "vector"), evidence.owner(name, "matrix")
        if node.free == {name} and self.is_own_name(node, vector, matrix):
            return self.symbol(Node("sym", (), label_of(node), node.span))
        if len(node.args) == 2:
            one = node.with_args(node.args[0])
            if not matrix and (
                facts.member_shape not in (None, SCALAR)
                or 1 in evidence.families.get(name, ())
                and evidence.kinds(one)[0] == "vector"
            ):
                return self.entry(make("entry", one, node.args[1]))
            if not matrix and bold(name) in evidence.families and not is_bold(name):
                return self.entry(make("entry", Node("member", one.args, bold(name)), node.args[1]))
            return (
                self.entry(make("entry", sym(matrix), *node.args))
                if matrix
                else self.family(node, SCALAR if 1 in evidence.families.get(name, ()) else facts.member_shape)
            )
        if len(node.args) > 2:
            return self.family(node, None)
        declared = facts.member_shape
        kinds = (
            evidence.kinds(node)
            if declared is None
            else ("scalar",)
            if declared == SCALAR
            else ("vector",)
            if ONE in declared
            else ("matrix",)
        )
        ways = []
        for kind in kinds:
            if kind == "scalar" and vector and not (self.chance and facts.indices):
                ways.append("entry")
            elif (
                matrix
                and (kind == "vector" or light(matrix) == light(name))
                and not (self.chance and facts.indices)
                and "row" not in ways
            ):
                across = stem(matrix) not in ("X", "Phi", "Z") and stem(matrix) != stem(name)
                ways += (
                    ["column", "row"]
                    if self.choose(
                        across,
                        f"{readable(name)}_i is a column of {readable(matrix)}",
                        f"{readable(name)}_i is a row of {readable(matrix)}",
                    )
                    else [
                        "row",
                        *["row as written"] * (declared is None and not self.scope.definitions.find(node)),
                        "column",
                    ]
                )
            ways.append(kind)
        if (
            vector
            and "entry" in ways
            and "entry" not in ways[:1]
            and key(node) not in evidence.certain
            and not is_bold(name)
        ):
            ways.insert(0, ways.pop(ways.index("entry")))
        way = self.guess(key(node), ways) if declared is None or len(ways) > 1 else ways[0]
        if way in ("entry", "row", "row as written", "column"):
            self.guessed -= {name} if way == "entry" else set()
            owner = sym((vector if way == "entry" else matrix) or "")
            picked = make("entry", make("transpose", owner) if way == "column" else owner, *node.args)
            return self(make("transpose", picked) if way == "row as written" else picked)
        return self.family(node, declared or {"scalar": SCALAR, "vector": (ANY, ONE), "matrix": (ANY, ANY)}[way])

    def is_own_name(self, node: Node, vector: str | None, matrix: str | None) -> bool:
        """Whether x_1 is a symbol of its own, and not the first of the x_i."""
        facts = self.scope.about(node.name)
        if node.name in self.evidence.families and not (vector and literal(node.args[0]) == 0):
            return label_of(node) in self.scope.facts and self.scope.facts[label_of(node)].shape not in (
                None,
                facts.member_shape or SCALAR,
            )
        if self.scope.is_declared(label_of(node)) or literal(node.args[0]) == 0 and not facts.indices:
            return True
        entries = (
            (vector or matrix and len(node.args) == 2)
            and not is_bold(node.name)
            and key(node) not in self.evidence.certain
        )
        return not (
            entries
            or facts.length
            or facts.member_shape
            or facts.indices
            or node.name in self.scope.usage.indexed
            and self.scope.is_declared(node.name)
        )

    def family(self, node: Node, shape: Shape | None) -> Typed:
        dims = self.shape_of(node, shape)
        lengths = self.lengths.setdefault(node.name, [])
        length = self.scope.about(node.name).length
        lengths += [self.dim(length) if length and not at else Dim() for at in range(len(lengths), len(node.args))]
        return node.with_args(*map(self.index, node.args, lengths)), dims

    def entry(self, node: Node) -> Typed:
        (whole, shape), indices = self(node.args[0]), node.args[1:]
        dims = [dim for dim in shape if dim is not UNIT]
        if node.name and len(indices) > len(dims):
            return self.member(Node("member", indices, node.name))  # x_i is not part of the x that was defined
        if len(indices) > len(dims):
            raise ShapeError("this has more indices than dimensions", certain=False)
        whole = make("transpose", whole) if shape[0] is UNIT else whole
        return make("entry", whole, *map(self.index, indices, dims)), NUMBER if len(indices) == len(dims) else (
            shape[1],
            UNIT,
        )

    def call(self, node: Node) -> Typed:
        def typed(arg: Node) -> Node:
            return arg.map(typed) if arg.op == "given" else self(arg)[0]

        density = stem(node.name) in DENSITY_LETTERS and "function" not in self.scope.about(node.name).traits
        if (
            density
            and all(part.op in ("sym", "member") or part.op == "pow" or not part.free for part in arguments(node))
            and node.args[0].op in ("sym", "member")
            and not (
                node.args[0].op == "sym"
                and node.args[0].name in self.ranges
                and node.args[0].name in self.bound
                and len(node.args) == 1
                and self.counting
            )
        ):
            self.shapes[key(node)] = NUMBER
            return Node(
                "pdf",
                node.map(lambda arg: arg.map(self.variable) if arg.op == "given" else self.variable(arg)).args,
                node.name,
            ), NUMBER
        facts = self.scope.about(node.name)
        args = [typed(arg) for arg in arguments(node)]
        return node.with_args(*args), self.shape_of(
            node, SCALAR if density or facts.traits & {"convex", "concave"} else None
        )

    def variable(self, node: Node) -> Node:
        """An argument of a density, under the name that says which variable it is."""
        base = node.args[0] if node.op == "pow" else node
        name = label_of(base) if base.op == "member" and base.free == {base.name} else key(base)
        return make("value", self(node)[0], name=estimated(name).replace("'", "") if node.free else "")

    # Binders

    def within(self, variable: Node, dim: Dim | None, body: Callable[[], Typed], shape: Dims = NUMBER) -> Typed:
        if variable.op != "sym":
            return body()
        outer = self.bound, self.ranges
        self.bound = {**self.bound, variable.name: shape}
        self.ranges = {**self.ranges, variable.name: dim or Dim()}
        try:
            return body()
        finally:
            self.bound = outer[0]
            self.ranges = (
                {**self.ranges, **outer[1]}
                if variable.name in outer[1]
                else {name: dim for name, dim in self.ranges.items() if name != variable.name}
            )

    def ranged(self, node: Node) -> Typed:
        body, index, low, high, *conditions = node.args
        if high.op == "any":
            used = index.name in body.free
            dim = (
                Dim()
                if used and index.name not in self.unlimited or index.name in self.bound
                else self.unlimited.setdefault(index.name, Dim())
            )
            if index.name.endswith("'") and used:
                dim = Dim()  # a mean that we wrote out: its count follows its own sum
            self.unlimited[index.name] = dim
            dim.counted_by = index.name
            top = self.size(dim)
        else:
            top = self.number(high)
            self.sizes |= top.free - set(self.bound) - set("ijl")
            for name in top.free & set("ijl") - set(self.bound):
                self.ranges.setdefault(name, Dim())
            dim = (
                Dim(top)
                if low == ONE and top != INFINITY and not top.free & set(self.bound) and top.op != "add"
                else Dim()
            )
        bottom = self.number(low)
        self.counting += 1
        typed, shape = self.within(index, dim, lambda: self(body))
        self.counting -= 1
        tests = [self.within(index, dim, lambda: (self.condition(conditions[0]), NUMBER))[0]] if conditions else []
        if node.name == "count":
            return top, NUMBER
        if node.op == "stack":
            rows = Dim() if shape[0] is not UNIT or low != ONE else dim if high.op == "any" else Dim(top)
            rows.size = rows.size or (
                None
                if high.op == "any" and rows is dim
                else make("mul", self.size(shape[0]), make("add", top, ONE, make("neg", bottom)))
            )
            shape = (rows, shape[1])
        elif node.op == "prod":
            self.square(shape, "a product of matrices")
        return node.with_args(typed, index, bottom, top, *tests), shape

    def integral(self, node: Node) -> Typed:
        body, variable, *ends = node.args
        if (
            variable.op != "sym"
            or self.scope.about(variable.name).shape not in (None, SCALAR)
            and node.op == "integral"
        ):
            raise ReadError("an integral or limit in this variable is not understood")
        limits = [self.number(end) for end in ends]
        counts = node.op == "limit" and any(
            part.op in ("sum", "prod") and variable.name in part.args[3].free for part in body.walk()
        )
        if counts:
            raise ReadError("a limit in the number of terms is not understood")
        typed, shape = self.within(variable, None, lambda: self(body))
        return node.with_args(typed, variable, *limits), shape

    def over(self, node: Node) -> Typed:
        """A sum or integral with no limits: over the values of a density's variable, or over the variable's domain."""
        body, variable = node.args
        (typed, shape), target = self(body), self(variable)[0]
        facts = self.scope.about(variable.name)
        if typed.has("pdf", "P"):
            return make("over", typed, target, name=self.variable(variable).name), shape
        if facts.choices and node.name != "antiderivative":
            return self(make("add", *(tree.substitute(body, {variable: choice}) for choice in facts.choices)))
        if node.name == "sum":
            return (
                self(make("sum", body, variable, ONE, ANY))
                if variable.op == "sym" and typed.has("member", "entry")
                else (make("over", typed, target, name=key(variable)), shape)
            )
        ends = {sign[0]: bound for sign, bound in facts.bounds}
        if node.name == "antiderivative":
            raise ReadError("the integral has no limits")
        if typed.has("call") or self(variable)[1] != NUMBER:
            return make("over", typed, target, name=key(variable)), shape
        self.guessed.add(variable.name)
        return self(make("integral", body, variable, ends.get(">", make("neg", INFINITY)), ends.get("<", INFINITY)))

    def at(self, node: Node) -> Typed:
        body, variable, value = node.args
        point, shape = self(value)
        if variable.op != "sym":
            if variable.op != "pow" or variable.args[0].op != "sym":
                return self(tree.substitute(body, {variable: value}))
            return self(make("at", body, variable.args[0], make("pow", value, make("div", ONE, variable.args[1]))))
        declared = self.scope.about(variable.name).shape
        if value == tree.ZERO and declared not in (None, SCALAR):
            point, shape = self.fit((point, shape), self.declared(declared or SCALAR, Facts()), "")
        scalar_function = (
            declared == SCALAR
            or not declared
            and not body.has("transpose", "inner")
            and not any(part.name in ("norm", "softmax") or part.op == "member" for part in body.walk())
        )
        if (
            shape[0] is not UNIT
            and shape[1] is UNIT
            and scalar_function
            and body.free
            <= {variable.name}
            | {
                name
                for name in body.free
                if self.scope.about(name).shape in (None, SCALAR) and not stem(name)[0].isupper() and not is_bold(name)
            }
        ):
            index = tree.fresh("i'", value.free | set(self.bound))  # a function of a number acts entry by entry
            return self(make("stack", node.with_args(body, variable, make("entry", value, index)), index, ONE, ANY))
        if node.name == "call" and value != tree.ZERO:
            return self(tree.substitute(body, {variable: value}))
        typed, result = self.within(variable, None, lambda: self(body), shape)
        return node.with_args(typed, variable, point), result

    def derivative(self, node: Node) -> Typed:
        (body, shape), (variable, across) = self(node.args[0]), self(node.args[1])
        if variable.op == "stack" or variable.op == "entry" and variable.args[0].op not in ("sym", "member", "entry"):
            raise ReadError("a derivative in this variable is not understood")
        base = variable.args[0] if variable.op == "entry" else variable
        if (
            base.name not in body.free
            and base.op != "pow"
            and body.free
            and not all(map(self.is_constant, body.free))
            and (
                body.op in ("sym", "member", "call", "pdf", "entry")
                or body.has("pdf")
                or body.op == "fn"
                and body.args[0].op in ("sym", "call")
            )
        ):
            raise ReadError(f"how this depends on {readable(base.name)} is not defined")
        return self.laid_out(make("diff", body, variable), shape, across, node.name)

    def is_constant(self, name: str) -> bool:
        return (
            self.scope.is_declared(name)
            and not self.scope.definitions.has_value(name)
            and name + "()" not in self.shapes
        )

    def optimum(self, node: Node) -> Typed:
        body = self.number(node.args[0])
        variables = [self(variable) for variable in node.args[1:]]
        if any(variable.op not in ("sym", "pow") for variable, _ in variables):
            raise ReadError("an optimum over this variable is not understood")
        typed = node.with_args(body, *(variable for variable, _ in variables))
        if node.op in ("max", "min"):
            return typed, NUMBER
        return typed, variables[0][1] if len(variables) == 1 else (
            Dim(parts=tuple(shape[0] for _, shape in variables)),
            UNIT,
        )

    # Probability

    def condition(self, node: Node) -> Node:
        if node.op in ("and", "or", "not", "true"):
            return node.map(self.condition)
        if node.op in ("sym", "member"):
            typed = self.number(node)
            self.events.add(typed.name)
            return typed
        if node.op != "rel":
            raise ReadError("this condition is not understood")
        return self(node)[0]

    def given(self, nodes: Sequence[Node], events: bool) -> list[Node]:
        def typed(part: Node) -> Node:
            capital = (
                events
                and part.op == "sym"
                and stem(part.name)[0].isupper()
                and stem(part.name) not in "XYZ"
                and "random" not in self.scope.about(part.name).traits
            )
            return (
                self.condition(part)
                if part.op in ("rel", "and", "or", "not") or capital or "event" in self.scope.about(part.name).traits
                else self(part)[0]
            )

        return [node.map(typed) for node in nodes]

    def moment(self, node: Node) -> Typed:
        count = 2 if node.op == "Cov" else 1
        given = self.given(node.args[count:], node.op == "P")
        if node.op == "P":
            return node.with_args(self.condition(node.args[0]), *given), NUMBER
        parts = [self(arg) for arg in node.args[:count]]
        if node.op != "E" and any(shape[1] is not UNIT for _, shape in parts):
            raise ShapeError("a variance needs a scalar or a column vector", certain=False)
        shape = parts[0][1] if node.op == "E" else (parts[0][1][0], parts[-1][1][0])
        return node.with_args(*(typed for typed, _ in parts), *given), shape

    def law(self, node: Node, shape: Dims | None = None) -> Typed:
        parts = [self(arg) for arg in node.args]
        if node.name != "normal":
            return node.with_args(*map(self.scalar, parts)), NUMBER
        shape = shape or next((found for part, found in parts[:-1] if part != tree.ZERO), (parts[-1][1][0], UNIT))
        fitted = [self.fit(part, shape, "a mean")[0] for part in parts[:-1]]
        return node.with_args(
            *fitted, self.fit(parts[-1], (shape[0], shape[0]), "a covariance")[0]
        ), NUMBER if node.op == "density" else shape

    # Results

    def typed_facts(self, name: str) -> Facts:
        """A name's facts, typed. Its law counts only in a step about chance."""
        facts = self.scope.about(name)
        for twin in self.scope.twins(name)[1:] if is_bold(name) and name in self.shapes else ():
            entries = self.scope.about(twin)
            facts = replace(
                facts,
                bounds=facts.bounds or entries.bounds,
                choices=facts.choices or entries.choices,
                traits=facts.traits | entries.traits & {"simplex", "random"},
            )
        if base := name.partition("_{")[0] if not self.scope.is_declared(name) else "":
            shared = self.scope.about(base)
            facts = replace(facts, bounds=shared.bounds, traits=facts.traits | shared.traits & {"real"})
        traits = facts.traits | ({"event"} if name in self.events and not facts.law else set())
        traits |= (
            {"random"}
            if self.chance
            and (
                self.evidence.is_random(name)
                or self.evidence.is_random(name.partition("_{")[0])
                and not self.scope.is_declared(name)
                or "event" in traits
            )
            else set()
        )
        bounds = []
        for sign, bound in facts.bounds:
            written = self.expand(bound)
            if name not in written.free and (
                written.op == "fn" or all(self.scope.about(other).shape in (None, SCALAR) for other in written.free)
            ):
                bounds.append((sign, self.number(written)))
        typed = replace(
            facts,
            traits=traits,
            bounds=tuple(bounds),
            choices=tuple(map(self.number, facts.choices)),
            law=None,
            mean=None,
            variance=None,
            covariance=None,
            density=None,
        )
        shape = (
            self.shapes.get(name + "_" * bool(facts.indices)) or self.shapes.get(name + "_") or self.shapes.get(name)
        )
        if not self.chance or "random" not in traits or shape is None:
            return typed
        outer, self.bound = self.bound, dict.fromkeys((index.name for index in facts.indices), NUMBER)
        outer_ranges, self.ranges = (
            self.ranges,
            {**self.ranges, **dict(zip(self.bound, self.lengths.get(name, []), strict=False))},
        )
        self.evidence.gather(self.expand(part) for part in (facts.law, facts.mean, facts.variance) if part)
        square = (shape[0], shape[0])
        typed = replace(
            typed,
            law=facts.law and self.law(self.expand(facts.law), shape)[0],
            mean=facts.mean and self.fit(self(self.expand(facts.mean)), shape, "a mean")[0],
            variance=facts.variance and self.fit(self(self.expand(facts.variance)), square, "a covariance")[0],
            covariance=facts.covariance and self.number(self.expand(facts.covariance)),
        )
        self.bound, self.ranges = outer, outer_ranges
        return typed

    def settle_sizes(self) -> None:
        """Name each size that is still open: by the sums seen elsewhere, by a count in the step, or afresh."""
        dims = [*self.placed, *(dim for shape in self.shapes.values() for dim in shape), *self.ranges.values()]
        for name, lengths in self.lengths.items():
            dims += lengths
            if not lengths[0].root.size and (length := self.scope.usage.lengths.get(name)):
                lengths[0].join(self.dim(length))
        dims += [part for dim in dims for part in dim.root.parts]
        for heights in self.fillers.values():  # 1^T 1 has the length of the other ones in the step
            known = [
                dim
                for dim in heights
                if any(dim.root is other.root for shape in self.shapes.values() for other in shape) or dim.root.size
            ]
            for dim in heights if len({id(dim.root) for dim in known}) == 1 else ():
                dim.join(known[0])
        taken = {name for dim in dims if dim.root.size for name in dim.root.size.free}
        spare = [
            name
            for name in _COUNTS
            if self.shapes.get(name) == NUMBER and name not in self.ranges and self.may_count(name)
        ]
        unnamed = 0
        for dim in sorted(dims, key=lambda dim: not dim.root.counted_by):
            root = dim.root
            if root.size or root.parts:
                continue
            letter = root.counted_by.rstrip("'").upper()
            names = (
                [name for name in spare if name not in taken]
                if root.counted_by or root in [d.root for d in self.placed]
                else []
            )
            owners = [
                entry.rstrip("_()") for entry, shape in self.shapes.items() if root in (shape[0].root, shape[1].root)
            ]
            if not names and owners:
                side = "size" if root is self.shapes.get(owners[0], NUMBER)[0].root else "width"
                names = [
                    name
                    for name in spare
                    if name not in taken
                    and self.choose(
                        False,
                        f"{name} is the {side} of {readable(owners[0])}",
                    )
                ]
            if (
                not names
                and len(taken) == 1
                and root in [d.root for d in self.placed]
                and all(root is not d.root for shape in self.shapes.values() for d in shape)
            ):
                names = list(taken)  # an identity or a sum that nothing else sizes
            if names := sorted(names, key=lambda name: name != letter):
                root.size = sym(names[0])
                self.guessed.add(names[0])
            else:
                unnamed += 1
                root.size = sym(f"n_{{{unnamed}}}'" if f"n_{{{unnamed}}}" in self.shapes else f"n_{{{unnamed}}}")
                self.shapes[root.size.name] = NUMBER
            taken.add(root.size.name)
            self.sizes.add(root.size.name)
        for entry in list(self.shapes):
            self.facts.setdefault(
                entry.rstrip("_()"), self.scope.about(entry.rstrip("_()")) if not self.chance else Facts()
            )

    def may_count(self, name: str) -> bool:
        facts = self.scope.about(name)
        if (
            facts.traits & ({"random"} if name in "nN" else {"random", "real"})
            or any(sign[0] == "<" for sign, _ in facts.bounds)
            or name in self.scope.usage.variables
        ):
            return False
        return (
            name in "nNK"
            or name in "dpD"
            and not facts.bounds
            and name in self.evidence.numbers | self.evidence.exponents
            or name in self.scope.usage.counts
            or name in self.evidence.numbers
            or "integer" in facts.traits
        )

    def with_sizes(self, node: Node) -> Node:
        return self.with_sizes(size_of(self.placed[int(node.name)])) if node.op == "size" else node.map(self.with_sizes)

    def quantity(self, name: str) -> Quantity:
        def settled(entry: str) -> Shape | None:
            dims = self.shapes.get(entry)
            return dims and (self.with_sizes(size_of(dims[0])), self.with_sizes(size_of(dims[1])))

        facts = self.facts[name]
        law, mean, variance = (part and self.with_sizes(part) for part in (facts.law, facts.mean, facts.variance))
        is_index = name in self.ranges and name not in self.sizes
        return Quantity(
            replace(facts, law=law, mean=mean, variance=variance),
            settled(name) or settled(name + "()"),
            settled(name + "_"),
            tuple(self.with_sizes(size_of(dim)) for dim in self.lengths.get(name, ())),
            name in self.sizes,
            self.with_sizes(size_of(self.ranges[name])) if is_index else None,
        )


def label_of(member: Node) -> str:
    """The name of x_1 as a symbol of its own."""
    return f"{member.name}_{{{''.join(repr(index) for index in member.args)}}}"


_RULES: dict[str, Callable[[Inference, Node], Typed]] = {
    "sym": Inference.symbol,
    "member": Inference.member,
    "entry": Inference.entry,
    "call": Inference.call,
    **dict.fromkeys(("sum", "prod", "stack"), Inference.ranged),
    **dict.fromkeys(("integral", "limit"), Inference.integral),
    "over": Inference.over,
    "at": Inference.at,
    "diff": Inference.derivative,
    **dict.fromkeys(OPTIMA, Inference.optimum),
    **dict.fromkeys(MOMENTS, Inference.moment),
    **dict.fromkeys(("law", "density"), Inference.law),
}
