"""Stand a fresh symbol in for a part that cannot be read, or is costly to evaluate.

What holds for every value of the symbol holds for the part. A failure proves nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from derive.reading.blocks import ReadError, Span
from derive.reading.facts import SCALAR, Facts, Shape, Trait
from derive.reading.meaning.symbols import is_array
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.shapes import infer
from derive.reading.tree import MOMENTS, OPTIMA, Node, replace, sym

COSTLY = frozenset({"opaque", "integral", "over", "limit", "diff", "at", "call", *OPTIMA, *MOMENTS})
_NUMBERS = frozenset({"P", "max", "min", "density"})
_CONDITIONS = frozenset({"rel", "and", "or", "not", "given"})


def is_atom(name: str) -> bool:
    return "atom#" in name


def costly_parts(tree: Node) -> set[Node]:
    return {node for node in tree.walk() if node.op in COSTLY} if tree.has(*COSTLY) else set()


@dataclass
class Atoms:
    """`chosen` says which parts to replace. The parts depend on the names in `varying`, as on any bound variable."""

    scope: Scope
    chosen: Callable[[Node], bool]
    varying: frozenset[str] = frozenset()
    facts: dict[str, Facts] = field(default_factory=dict)
    places: dict[str, Span | None] = field(default_factory=dict)
    _names: dict[Node, str] = field(default_factory=dict)

    def __call__(self, tree: Node) -> Node:
        return self._replaced(tree, [sym(name) for name in sorted(self.varying)], False)

    def _replaced(self, node: Node, variables: Sequence[Node], averaged: bool) -> Node:
        if not node.has(*COSTLY):
            return node
        if node.op in COSTLY and (node.op == "opaque" or self.chosen(node)):
            return self._atom(node, variables, averaged)
        moving = node.args[1:] if node.op == "diff" else node.bound
        inner = [*variables, *(variable for variable in moving if variable not in variables)]
        return node.map(lambda arg: self._replaced(arg, inner, averaged or node.op in MOMENTS))

    def _atom(self, node: Node, variables: Sequence[Node], averaged: bool) -> Node:
        written = self._written_out(node) if variables else node
        inputs = [variable for variable in variables if variable.free & written.free]
        if any(variable.op != "sym" for variable in inputs) and not averaged:
            inputs = self._with_their_family(inputs, written)
        pattern = replace(node, {variable: sym(f"#{at}") for at, variable in enumerate(inputs) if variable.op == "sym"})
        if pattern not in self._names:
            name = self._names[pattern] = rf"\mathrm{{atom#{len(self._names)}}}"
            self.facts[name], self.places[name] = self._facts(node, bool(inputs)), node.span
        name = self._names[pattern]
        self.facts.setdefault(name, self.scope.about(name))
        is_random = node.op not in MOMENTS or node.args[-1].op == "given"
        if averaged and is_random:
            if inputs:
                raise ReadError("an expectation of this is not understood")
            self.facts[name] = Facts(self.facts[name].shape, traits=self.facts[name].traits | {"random"})
        return Node("call" if inputs else "sym", tuple(inputs), name, node.span)

    def _with_their_family(self, inputs: Sequence[Node], written: Node) -> list[Node]:
        """The inputs of a part that varies with an x_j. Raises `ReadError` if it has some other x_i."""
        found = [variable for variable in inputs if variable.op == "sym"]
        for variable in (variable for variable in inputs if variable.op != "sym"):
            base = variable.args[0] if variable.op == "pow" else variable
            if base.op == "member" and base.name in written.free and base not in written.walk():
                raise ReadError("it is not clear how this depends on the variable")
            found.append(base)
        return found

    def _written_out(self, node: Node) -> Node:
        try:
            return Unfolder.small(self.scope)(node)
        except ReadError:
            return node

    def _facts(self, node: Node, is_function: bool) -> Facts:
        shape = self._shape(node)
        traits: set[Trait] = {"function"} if is_function else {"constant"} if node.op in MOMENTS else set()
        return Facts(shape, traits=frozenset(traits if shape else {*traits, "any array"}))

    def _shape(self, node: Node) -> Shape | None:
        """A number, a column, a row or a matrix; None if it may be any."""
        written = self._written_out(node)
        is_density = node.op == "call" and stem(node.name) in ("p", "P", "q")
        if node.op in _NUMBERS or is_density:
            return SCALAR
        values = (self.scope.about(call.name).shape for call in written.walk() if call.op == "call")
        if not (is_array(written, self.scope) or written.has("transpose") or set(values) - {None, SCALAR}):
            return SCALAR
        try:
            return infer([written], self.scope).shapes[0]
        except ReadError:
            return None
