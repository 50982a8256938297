"""Write out the definitions in a tree, so that only free symbols and unknown functions remain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from derive.reading.blocks import ReadError
from derive.reading.definitions import DENSITY_LETTERS, Definition, is_square, key
from derive.reading.facts import ANY, SCALAR
from derive.reading.meaning.conventions import may_have_usual_meaning, usual_meaning
from derive.reading.meaning.recurrences import Step, Steps, step_of
from derive.reading.names import bold, estimated, is_bold, light, stem
from derive.reading.scope import Scope
from derive.reading.tree import (
    BINDERS,
    MOMENTS,
    NAMED,
    ONE,
    OPTIMA,
    TRUE,
    TWO,
    ZERO,
    Node,
    Op,
    arguments,
    conjunction,
    fresh,
    function,
    literal,
    make,
    minus,
    num,
    relation,
    substitute,
    sym,
)

Depth = Literal["all", "latest", "functions", "none"]

MAX_NODES = 20_000
_NOISE_LETTERS = ("epsilon", "e", "u", "eta", "xi", "nu")
_MAY_BE_NAMED = frozenset({*NAMED, *MOMENTS, "pow"})
_SPECIAL = frozenset({*_MAY_BE_NAMED, *BINDERS, *OPTIMA, "diff"})  # only an earlier result rewrites any other node

# How to write the symbol in terms of a compound variable, as in a derivative in log(sigma).
_INVERSES: dict[tuple[str, str], Callable[[Node], Node]] = {
    ("fn", "log"): lambda variable: function("exp", variable),
    ("fn", "ln"): lambda variable: function("exp", variable),
    ("pow", "-1"): lambda variable: make("pow", variable, num(-1)),
}
Mark = int | tuple[int, Step]  # a definition by identity, alone or with the step at which it was applied


@dataclass
class Unfolder:
    """Writes out the definitions in a tree when called on it.

    `depth` says which: `all`, `latest` (all, in their last form and with earlier results), only `functions`, or `none`.
    """

    scope: Scope
    depth: Depth = "all"
    chance: bool = False  # the step is about expectations or laws
    frozen: frozenset[str] = frozenset()  # keys that stay as they are
    expanding: frozenset[Mark] = frozenset()  # the definitions that enclose this point
    moved: Mapping[Node, Node] = field(default_factory=dict)  # variables of the derivatives around this point
    used: dict[str, str] = field(default_factory=dict)  # the keys written out, with a note where it was a convention
    applied: dict[Definition, None] = field(default_factory=dict)  # the definitions that were used, in order
    nodes_left: list[int] = field(default_factory=lambda: [MAX_NODES])  # how many more nodes may be visited
    keeps: Callable[[Node], bool] | None = None  # calls that stay as they are, wherever they turn up
    steps: Steps = field(default_factory=Steps)
    _found: dict[Node, Node | None] = field(default_factory=dict, init=False, compare=False)
    _names: dict[Node, tuple[Node | None, int]] = field(default_factory=dict, init=False, compare=False)
    _within: dict[tuple[str, ...], "Unfolder"] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def small(
        cls, scope: Scope, depth: Depth = "all", chance: bool = False, frozen: frozenset[str] = frozenset()
    ) -> "Unfolder":
        """An unfolder with a low limit on size, for a caller that has other views to try."""
        return cls(scope, depth, chance, frozen, nodes_left=[MAX_NODES // 20])

    def __call__(self, node: Node) -> Node:
        op = node.op
        if op != "sym" and not node.free:
            return node
        if self.moved and node in self.moved:
            return self.moved[node]
        if op == "sym" and self._is_plain(node):
            result = node
        elif op == "sym" or op == "member":
            result = self._name(node)
        elif op == "rel" and not self.expanding and node.has("member"):
            result = self._relation(node)
        elif op in _SPECIAL or self.depth == "latest":
            result = self._unfolded(node)
        else:
            result = node.map(self.__call__)
        self.nodes_left[0] -= 1
        if result.size > MAX_NODES or self.nodes_left[0] < 0:
            raise ReadError("the definitions make this too large to check")
        return result

    def _unfolded(self, node: Node) -> Node:
        return (self._written_out(node) if self._may_stand_for_more(node) else None) or self._inside(node)

    def _relation(self, node: Node) -> Node:
        """A relation in which a recurrence stops at the same step on both sides."""
        steps: Steps | None = Steps.of(node)
        while steps:
            result = replace(self, steps=steps)._unfolded(node)
            steps = steps.evened()
        return result

    def _name(self, node: Node) -> Node:
        """A symbol or member, worked out once. Each occurrence still counts towards the limit."""
        if known := self._names.get(node):
            self.nodes_left[0] -= known[1]
            return known[0] or node
        before = self.nodes_left[0]
        result = self._unfolded(node)
        if result is node or node.op == "sym":  # the indices in a member's body are those written at this place
            self._names[node] = None if result is node else result, before - self.nodes_left[0]
        return result

    def _is_plain(self, symbol: Node) -> bool:
        """A quick test that neither a definition nor a convention applies to a symbol, as holds for most."""
        name, table = symbol.name, self.scope.definitions.table
        return name not in table and light(name) + "_" not in table and not may_have_usual_meaning(name)

    def _may_stand_for_more(self, node: Node) -> bool:
        if self.keeps and self.keeps(node):
            return False
        is_result = self.depth == "latest" and f"<{node.op}>" in self.scope.definitions.results
        return is_result or node.op in _MAY_BE_NAMED

    def freezing(self, *keys: str) -> "Unfolder":
        return self._with(self.frozen.union(keys), self.expanding)

    def _with(self, frozen: frozenset[str], expanding: frozenset[Mark]) -> "Unfolder":
        shared = self.moved, self.used, self.applied, self.nodes_left, self.keeps, self.steps
        return Unfolder(self.scope, self.depth, self.chance, frozen, expanding, *shared)

    def _usable(self, definition: Definition) -> bool:
        entry = key(definition.name)
        if entry in self.frozen:
            return False
        if definition.only == ("data" if self.chance else "chance"):
            return False
        if entry.startswith("<"):  # an earlier result
            return self.depth == "latest"
        return self.depth in ("latest", "all") or (self.depth == "functions" and entry.endswith("()"))

    def _lookup(self, node: Node) -> Node | None:
        """The body of the definition that applies to a node, itself written out; None if none is usable."""
        if key(node) not in self.scope.definitions.table:
            return None
        if not self.expanding or node.op == "call":
            return self._body(node)
        if node not in self._found:  # once for each definition, or a_{k+1} = a_k + a_k would double the work
            self._found[node] = self._body(node)
        return self._found[node]

    def _square_of(self, name: Node) -> Node | None:
        """The body for the square of a symbol or member, where that is what the text defined."""
        return self._lookup(make("pow", name, TWO)) if key(name) in self.scope.definitions.table else None

    def _body(self, node: Node) -> Node | None:
        for definition in self.scope.definitions.matching(node):
            is_loose = node.op == "call" and len(arguments(node)) != len(arguments(definition.name))
            if not self._usable(definition) or (is_loose and self.scope.is_distant(node.name)):
                continue
            if marks := self._entered(definition, node):
                self.used.setdefault(key(node), "")
                self.applied[definition] = None
                inner = self._with(self.frozen, self.expanding | marks)
                if node.op == "call":
                    return self._applied(definition, node, inner)
                return inner(definition.apply(node, self.depth == "latest") or node)
        return self._at_another_step(node) if node.op == "member" and self.steps.named else None

    def _at_another_step(self, member: Node) -> Node | None:
        """Write out h_{t-1} by the recurrence for h_t, in a relation that goes on to h_{t-2}."""
        recurrences = self.scope.definitions.recurrences(key(member))
        for found in recurrences[:1]:
            if self._usable(found) and (body := self.steps.shifted(found, member)):
                self.used.setdefault(key(member), "")
                self.applied[found] = None
                return self._with(self.frozen, self.expanding | {id(found)})(body)
        return None

    def _entered(self, definition: Definition, node: Node) -> set[Mark]:
        """What joins `expanding` when a definition is applied to a node; nothing if it must not apply again here."""
        is_again = id(definition) in self.expanding
        if node.op != "member" or node.free == {node.name}:
            return set() if is_again else {id(definition)}
        step = step_of(node)
        mark = id(definition), step
        if mark in self.expanding:
            return set()
        (self.steps.stopped if is_again else self.steps.opened).add(step)
        return set() if is_again and step not in self.steps.due else {id(definition), mark}

    def _applied(self, definition: Definition, call: Node, inner: "Unfolder") -> Node:
        """The body of a defined function at a call's arguments. These are put in last, so they may call it again."""
        latest, parameter, first = self.depth == "latest", definition.name.args[0], call.args[0]
        renamed = len(call.args) == 1 and parameter.op == "sym" and parameter != first
        renamed &= parameter in definition.body.walk() or parameter.name not in definition.body.free
        if renamed and self._may_be_array(parameter if first == ZERO else first):
            body = inner.freezing(parameter.name)(definition.latest if latest else definition.body)
            return make("at", body, parameter, self(first), name="call")  # the shapes decide how it is put in
        dummies = {
            arg: sym(f"#{at}.{len(self.expanding)}")
            for at, arg in enumerate(call.args)
            if arg.op != "given" and self._may_reenter(arg, definition, call)
        }
        body = definition.apply(call.with_args(*(dummies.get(arg, arg) for arg in call.args)), latest) or call
        return substitute(inner(body), {dummy: self(arg) for arg, dummy in dummies.items()})

    def _may_reenter(self, arg: Node, definition: Definition, call: Node) -> bool:
        """Whether writing an argument out may meet the function again, as in f(f(x))."""
        if call.name in arg.free:
            return True
        parameter = definition.name.args[0]
        if stem(call.name) in DENSITY_LETTERS or len(call.args) > 1 or parameter.op != "sym" or arg.op == "sym":
            return False
        return parameter in definition.body.walk() and self(arg) != arg

    def _may_be_array(self, node: Node) -> bool:
        return any(
            part.op == "sym" and (is_bold(part.name) or (self.scope.about(part.name).shape or SCALAR) != SCALAR)
            for part in self(node).walk()
        )

    def _written_out(self, node: Node) -> Node | None:
        power = literal(node.args[1]) if node.op == "pow" and node.args[0].op in ("sym", "member") else None
        if power and power % 2 == 0:
            if node.args[0] not in self.moved and (square := self._square_of(node.args[0])):
                return square if power == 2 else make("pow", square, num(int(power) // 2))
            return None
        found = self._lookup(node) or (_INDIRECT[node.op](self, node) if node.op in _INDIRECT else None)
        if found and node.op == "member":
            return self._with_moved_member(node, found)
        if found or not self._is_left_to_convention(node):
            return found
        if meaning := usual_meaning(node, self.scope):
            self.used[key(node)] = meaning[1]
            return self(meaning[0])
        return None

    def _is_left_to_convention(self, node: Node) -> bool:
        if key(node) in self.frozen or (self.depth == "none" and node.op not in ("call", "member")):
            return False
        found = self.scope.definitions.find(node) if node.op in NAMED else None
        # A special function or a mean is defined by an integral or a sum. Any other formula gives it a new meaning.
        return not found or self.depth == "none" and found.body.has("integral", "sum", "opaque")

    def _with_moved_member(self, node: Node, value: Node) -> Node:
        """Under a derivative in z_j, make z_k the derivative's variable where k = j."""
        for variable, dummy in self.moved.items():
            if variable.op == "member" and key(variable) == key(node):
                return make("cases", dummy, _all_equal(node.args, variable.args), value, TRUE)
        return value

    def _symbol(self, node: Node) -> Node | None:
        if square := self._square_of(node):
            return function("sqrt", square)
        shape = self.scope.about(node.name).shape
        declared = shape is not None and shape != SCALAR and shape[1] == ONE
        if declared or (is_bold(node.name) and stem(node.name).islower()) or self.scope.usage.is_transposed(node.name):
            index = sym("i'")
            entry = self._lookup(Node("member", (index,), light(node.name)))
            return entry and make("stack", entry, index, ONE, shape[0] if shape else ANY)
        return None

    def _member(self, node: Node) -> Node | None:
        sources = node.name + "_", node.name, bold(node.name), node.name + r"_{\cdot}()"
        if not self.moved and self.scope.definitions.table.keys().isdisjoint(sources):
            return None
        if square := self._square_of(node):
            return function("sqrt", square)
        indices = [self(index) for index in node.args]
        whole_call = self.scope.definitions.function(node.name + r"_{\cdot}")
        if whole_call and len(indices) == 1:  # s_j, for the s_j(w) that was defined
            *front, given = whole_call.name.args
            return self._lookup(whole_call.name.with_args(*front, given.with_args(*given.args[:-1], *indices)))
        if not is_bold(node.name) and self.scope.about(node.name).member_shape in (None, SCALAR):
            for owner in (node.name, bold(node.name)):
                if whole := self.moved.get(sym(owner)) or self._lookup(sym(owner)):
                    is_moved = any(dummy.name in whole.free for dummy in self.moved.values())
                    return Node("entry", (whole, *indices), "" if is_moved else node.name, node.span)
        return self._by_cases(node, indices) if node.free != {node.name} else None

    def _by_cases(self, node: Node, indices: list[Node]) -> Node | None:
        """Write x_i out by cases, where x_1, x_2 and so on were defined one by one."""
        cases: list[Node] = []
        for definition in self.scope.definitions.table.get(key(node), ()):
            name = definition.name
            numbered = name.op == "member" and name.free == {node.name} and len(name.args) == len(indices)
            if numbered and self._usable(definition) and id(definition) not in self.expanding:
                cases += [self(name), _all_equal(indices, name.args)]
        return make("cases", *cases, node.with_args(*indices), TRUE) if cases else None

    def _call(self, node: Node) -> Node | None:
        """Write out L(w), where L was defined with an index, with no arguments, or with the entries of w."""
        letter, _, label = node.name.partition("_{")
        if label[:-1].isdigit() and self.scope.definitions.function(letter + r"_{\cdot}"):  # f_1(x), for f_k(x)
            return self._lookup(
                make("call", *node.args, make("given", num(int(label[:-1]))), name=letter + r"_{\cdot}")
            )
        if entries := self._unpacked(node):
            return self._lookup(node.with_args(*entries))
        is_other = stem(node.name) in DENSITY_LETTERS or self.scope.definitions.function(node.name)
        body = None if is_other else self._lookup(sym(node.name))
        names = [arg.args[0] if is_square(arg) else arg for arg in arguments(node)]
        if body is None or any(name.op != "sym" for name in names):
            return None
        return substitute(body, {sym(estimated(name.name)): self(name) for name in names if name.name not in body.free})

    def _unpacked(self, call: Node) -> list[Node]:
        definition, packed = self.scope.definitions.function(call.name), call.args[0]
        parameters = definition.name.args if definition and len(call.args) == 1 else ()
        is_own = packed.op == "sym" and all(
            part.op == "member" and part.name == light(packed.name) for part in parameters
        )
        if len(parameters) < 2 or stem(call.name) in DENSITY_LETTERS or not (is_own or packed.op == "matrix"):
            return []
        return [make("entry", self(packed), num(at + 1)) for at in range(len(parameters))]

    def _complement(self, node: Node) -> Node | None:
        """Write out P(not A), where P(A) has been given."""
        event = node.args[0]
        known = self._lookup(node.with_args(event.args[0], *node.args[1:])) if event.op == "not" else None
        return known and minus(ONE, known)

    def _inside(self, node: Node) -> Node:
        if node.op == "diff":
            return self._derivative(node)
        if not node.bound:
            return node.map(self)
        keys = tuple(map(key, node.bound))
        inner = self._within.get(keys) or self._within.setdefault(keys, self.freezing(*keys))
        outside = range(2, 4) if node.op in BINDERS else ()
        return node.with_args(*[self(arg) if at in outside else inner(arg) for at, arg in enumerate(node.args)])

    def _derivative(self, node: Node) -> Node:
        """Write out a derivative. One in a defined or compound variable is taken in a dummy, then evaluated."""
        body, variable = node.args
        value = self(variable)
        plain = variable.args[0] if variable.op == "pow" and (literal(variable.args[1]) or 0) > 0 else variable
        if (value == variable and plain.op in ("sym", "member", "entry")) or variable in self.moved:
            return node.with_args(self(body), value)
        if variable.op == "member" and value.op == "entry" and not self.scope.definitions.find(variable):
            return self._derivative_in_entry(node, sym(value.name))
        dummy = fresh("#", {part.name for part in self.moved.values()} | body.free)
        moved = {variable: dummy}
        inverse = _INVERSES.get(
            (variable.op, variable.name or str(literal(variable.args[-1])) if variable.args else "")
        )
        if inverse and variable.args[0].op == "sym":
            moved = {variable.args[0]: inverse(dummy)}
        inner = replace(self, moved={**self.moved, **moved})(body)
        is_named = variable.op in NAMED or is_square(variable) and self.scope.definitions.find(variable) is not None
        if dummy.name not in inner.free or (not is_named and inner.free & value.free):
            raise ReadError("it is not clear how this depends on what it is differentiated in").remedied_by(
                "define it as a function of that variable first"
            )
        return make("at", node.with_args(inner, dummy), dummy, value)

    def _derivative_in_entry(self, node: Node, vector: Node) -> Node:
        """A derivative in one entry of a defined vector, as that entry of the gradient."""
        body, variable = node.args
        owner = vector if self.scope.definitions.find(vector) else sym(bold(vector.name))
        if len(variable.args) != 1 or body.op == "sym" and is_bold(body.name):
            raise ReadError("a derivative in one entry of a defined matrix is not understood")
        return Node("entry", (self._derivative(node.with_args(body, owner)), self(variable.args[0])), span=node.span)


def _all_equal(indices: Sequence[Node], others: Sequence[Node]) -> Node:
    return conjunction([relation(a, "=", b) for a, b in zip(indices, others, strict=False)])


_INDIRECT: dict[Op, Callable[[Unfolder, Node], Node | None]] = {
    "sym": Unfolder._symbol,
    "member": Unfolder._member,
    "call": Unfolder._call,
    "P": Unfolder._complement,
}


def as_data(name: Node, body: Node, scope: Scope) -> tuple[Node, Node] | None:
    """Solve a model y = f + noise for the noise, so that y is fixed data. Return the noise and its value, or None."""
    if body.op != "add" or name.op not in ("sym", "member") or stem(name.name) not in ("y", "Y", "t", "x", "z", "X"):
        return None
    *signal, noise = body.args
    noisy = stem(noise.name) in _NOISE_LETTERS and "constant" not in scope.about(noise.name).traits
    if noise.op != name.op or not noisy or estimated(name.name) != name.name:
        return None
    return noise, minus(name, make("add", *signal) if len(signal) > 1 else signal[0])
