"""An integral against a normal density, or an expectation under one that the text names, as a moment of a variable."""

from dataclasses import dataclass, field

from derive.checking.trials.joint.notation import heads, letter_of
from derive.reading.definitions import Definition
from derive.reading.facts import Facts
from derive.reading.names import stem
from derive.reading.scope import Scope
from derive.reading.tree import INFINITY, MOMENTS, ONE, Node, fresh, make, product, substitute, sym

_WHOLE_LINE = (make("neg", INFINITY), INFINITY)


@dataclass
class Averages:
    """Each law gets a variable of its own, so one step may have expectations under several."""

    scope: Scope
    taken: frozenset[str]
    facts: dict[str, Facts] = field(default_factory=dict)
    used: list[Definition] = field(default_factory=list)

    def __call__(self, node: Node) -> Node:
        if not node.has("over", "integral", *MOMENTS):
            return node
        node = node.map(self)
        if node.op in ("E", "Var") and len(node.args) == 1 and node.args[0].op == "law":  # Var(Bin(n, p))
            return node.with_args(self._drawn(sym("X"), sym("X"), node.args[0]))
        if node.op == "over" or node.op == "integral" and node.args[2:] == _WHOLE_LINE:
            return self._integral(node) or node
        return (self._moment(node) if node.op in ("E", "Var") and not node.args[1:] else None) or node

    def _integral(self, node: Node) -> Node | None:
        body, variable = node.args[:2]
        factors = list(body.args if body.op in ("mul", "dot") else [body])
        for at, factor in enumerate(factors if variable.op == "sym" else ()):
            if (law := self._law_of(factor, variable)) and variable.name not in law.free:
                rest = product(factors[:at] + factors[at + 1 :])
                return Node("E", (self._drawn(rest, variable, law),), span=node.span)
        return None

    def _moment(self, node: Node) -> Node | None:
        """E_q[...] as a moment of a new variable, where q is a normal law. With no subscript the law is p."""
        letter, body = node.name or "p", node.args[0]
        known = self.scope.definitions
        for definition in (*known.table.get(letter + "()", ()), *known.table.get(letter, ())):
            stated = definition.name
            letters = {letter_of(part) for part in heads(stated)} if stated.op == "call" else {"x", "z"}
            variables = [sym(name) for name in sorted(body.free) if stem(name).lower() in letters]
            is_open = len(variables) == 1 and not self.scope.about(variables[0].name).law
            is_meant = node.name or stated.op == "call" and len(stated.args) == 1 and not known.table.get("q()")
            law = _normal(definition.body, stated.args[0] if stated.args else None)
            if is_open and is_meant and law and not any(name in self.facts for name in body.free):
                self.used.append(definition)
                return Node(node.op, (self._drawn(body, variables[0], law),), span=node.span)
        return None

    def _law_of(self, factor: Node, variable: Node) -> Node | None:
        definition = self.scope.definitions.find(factor) if factor.op == "call" else None
        if definition and heads(factor) == (variable,):
            factor = definition.apply(factor) or factor
            self.used += [definition] * bool(_normal(factor, variable))
        elif factor.op == "law":
            return None
        return _normal(factor, variable)

    def _drawn(self, body: Node, variable: Node, law: Node) -> Node:
        same = (name for name, facts in self.facts.items() if facts.law == law and name not in body.free)
        name = next(same, None) or fresh(variable.name, self.taken | self.facts.keys() | {variable.name}).name
        shape = self.scope.about(variable.name).shape
        self.facts[name] = Facts(shape, traits=frozenset({"random"}), law=law, independent_of=frozenset("*"))
        return substitute(body, {variable: sym(name)})


def _normal(node: Node, point: Node | None) -> Node | None:
    if node.name != "normal" or node.op == "density" and node.args[0] != point:
        return None
    return make("law", *node.args[-2:], name="normal")


def with_typical_members(tree: Node, scope: Scope) -> Node:
    """The tree with X_1 for a bare X under a moment, where X_1, ..., X_n have one law."""
    families = {node.name for node in tree.walk() if node.op == "member"}
    typical = {
        sym(name): Node("member", (ONE,), name)
        for name in families - scope.usage.equated
        if "identical" in (facts := scope.about(name)).traits and not (facts.shape or scope.definitions.has_value(name))
    }

    def changed(node: Node) -> Node:
        return substitute(node, typical) if node.op in MOMENTS and not node.has("member") else node.map(changed)

    return changed(tree) if typical else tree
