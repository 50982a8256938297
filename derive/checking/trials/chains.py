"""The chain rule, among quantities that the text defines only in part, or not at all."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from derive.reading.definitions import Definition
from derive.reading.facts import ANY, SCALAR, Facts
from derive.reading.names import bold_and_light, is_bold, light
from derive.reading.scope import Scope
from derive.reading.tree import ONE, Node, free_in, make, substitute, sym
from derive.reading.usage import ALWAYS_INDICES

ONLY_THROUGH = "each quantity depends on the others only through those that the step names"
UNKNOWN = "_{fn}"  # ends the name of the unknown function that a name stands for
MAX_REACHED = 40

_NAMES = ("sym", "member", "call")
_LINKS = frozenset({"add", "neg", "mul", "dot", "hadamard", "transpose", "sum"})
Limits = Mapping[Node, tuple[Node, ...]]  # of the sums round a point, by index


class _Slope(NamedTuple):
    top: Node
    variable: Node
    limits: Limits


def dependents(trees: Sequence[Node], scope: Scope) -> list[Definition]:
    """A name that is differentiated, as in dy/dx, is an unknown function where no definition says otherwise.

    It is a function of the last of its variables only: beside dL/dz and z = wx, L depends on w through z.
    """
    slopes = [slope for tree in trees if tree.has("diff") for slope in _slopes(tree, {})]
    if not any(slope.top.op in _NAMES for slope in slopes):
        return []
    links = _Links(scope)
    slopes += [
        slope
        for name in dict.fromkeys(part for tree in trees for part in tree.walk() if part.op in _NAMES)
        for slope in _slopes(links.body(name) or name, {})
    ]
    is_recurrent = any(
        _is_same(top, variable) and top != variable and not links.body(top) for top, variable, _ in slopes
    )
    slopes = [slope for slope in slopes if _may_be_loose(slope, scope)]
    for is_defined in (False, True):  # a defined name may reach its variable through one that is not
        for slope in slopes:
            if (slope.top.op == "call" or links.body(slope.top) is not None) == is_defined and links.lacks(slope):
                links.loose[_family(slope.top)] = [s for s in slopes if _family(s.top) == _family(slope.top)]
    return [] if is_recurrent else [links.definition(own) for own in links.loose.values() if links.is_ordered(own)]


def facts_about(functions: Sequence[Definition], scope: Scope) -> dict[str, Facts]:
    """Each unknown function has the shape of its name: a number, unless that is bold or declared."""
    found = {}
    for name in (function.name for function in functions):
        known = scope.about(name.name)
        shape = known.member_shape if name.op == "member" else known.shape
        is_variable = name.name in scope.usage.variables
        if shape := shape or (None if is_bold(name.name) or is_variable else SCALAR):
            found[name.name + UNKNOWN] = Facts(shape, traits=frozenset({"function"}))
    return found


def _slopes(node: Node, limits: Limits) -> Iterator[_Slope]:
    if node.op == "diff":
        yield _Slope(node.args[0], node.args[1], limits)
    inner = {**limits, node.args[1]: node.args[2:4]} if node.op == "sum" else limits
    for arg in node.args if node.has("diff") else ():
        yield from _slopes(arg, inner)


def _may_be_loose(slope: _Slope, scope: Scope) -> bool:
    top, variable, _ = slope
    is_named = top.op in _NAMES and not any("#" in name for name in top.free | variable.free)
    return is_named and not _is_same(top, variable) and "constant" not in scope.about(top.name).traits


def _family(name: Node) -> Node:
    """All the x_i are one quantity, but x_1 and x_2 are two."""
    return Node("member", (), name.name) if name.op == "member" and len(name.free) > 1 else name


def _is_same(a: Node, b: Node) -> bool:
    """Whether they are one quantity, or one is a part of the other."""
    if a.op not in _NAMES or b.op not in _NAMES or a.op == b.op == "member" and len(a.free | b.free) == 1:
        return a == b
    is_part = "member" in (a.op, b.op) and a.op != b.op
    return light(a.name) == light(b.name) or is_part and light(a.name).lower() == light(b.name).lower()


class _Links:
    """What depends on what: by the text's definitions, and by the derivatives of the names that are `loose`."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.loose = scope, dict[Node, list[_Slope]]()

    def body(self, name: Node) -> Node | None:
        found = self.scope.definitions.find(name) if name.op in _NAMES else None
        return found.apply(name) if found else None

    def reaches(self, start: Node, goal: Node) -> bool:
        seen, pending = {start}, [start]
        while pending and len(seen) < MAX_REACHED:
            node = pending.pop()
            variables = [slope.variable for slope in self.loose.get(_family(node), ())]
            body = None if variables else self.body(node)
            parts = (part for tree in (*node.args, *variables, *filter(None, [body])) for part in tree.walk())
            for part in (part for part in parts if part.op in _NAMES and part not in seen or part == goal):
                if part.op == "member" and part.has("add") and not goal.has("add"):
                    continue  # an earlier time or layer
                if _is_same(part, goal):
                    return True
                seen.add(part)
                pending.append(part)
        return False

    def lacks(self, slope: _Slope) -> bool:
        """Whether nothing shows how the top depends on the variable. What is defined may well not depend on it."""
        top, variable, _ = slope
        if top.op != "call" and self.body(top) is None:
            owners = [name for name in bold_and_light(top.name) if self.scope.definitions.has_value(name)]
            return (top.op == "sym" or not owners) and variable.op != "pow"
        is_between = variable.op not in (*_NAMES, "pow", "fn", "entry") or self.body(variable) is not None
        return (is_between or _family(variable) in self.loose) and not self.reaches(top, variable)

    def is_ordered(self, slopes: Sequence[_Slope]) -> bool:
        """Whether it is clear what depends on what. It is not for h_t and h_{t+1}, or where two names go round."""
        members = {slope.variable for slope in slopes if slope.variable.op == "member" and not slope.limits}
        is_shifted = len(set(map(_family, members))) < len(members) and any(each.has("add") for each in members)
        goes_round = not self._last(slopes) or any(self.reaches(slope.variable, slope.top) for slope in slopes)
        return not is_shifted and not goes_round

    def _last(self, slopes: Sequence[_Slope]) -> list[_Slope]:
        """Those whose variables no other variable depends on."""
        variables = {slope.variable for slope in slopes}
        earlier = {a for a in variables for b in variables if not _is_same(a, b) and self.reaches(b, a)}
        return [slope for slope in slopes if slope.variable not in earlier]

    def definition(self, slopes: Sequence[_Slope]) -> Definition:
        top, last = slopes[0].top, self._last(slopes)
        own = [sym(f"#i{at}") for at in range(len(top.args))] if _family(top) != top else []
        summed = {slope.variable.name: found for slope in last if (found := self._summed(slope, slopes))}
        plain = list(dict.fromkeys(slope.variable for slope in last if slope.variable.name not in summed))
        terms = []
        for variable, limits in summed.values() or [(None, {})]:
            term = Node("call", (*filter(None, [variable]), *plain, *limits, *own), top.name + UNKNOWN)
            for index, ends in limits.items():
                term = make("sum", term, index, *ends)
            terms.append(term)
        body = terms[0] if len(terms) == 1 else make("add", *terms)
        return Definition(top.with_args(*own) if own else top, body, body)

    def _summed(self, slope: _Slope, slopes: Sequence[_Slope]) -> tuple[Node, Limits] | None:
        """The variable over all its indices, unless the step singles out one member that alone carries the change."""
        variable, body = slope.variable, self.body(slope.variable)
        if variable.op != "member":
            return None
        mixes = body is not None and (body.has("sum") or any(part.name == "softmax" for part in body.walk()))
        earlier = [each.variable for each in slopes if self.reaches(variable, each.variable)]
        tied = free_in([slope.top, *(earlier or [variable])]) - (variable.args[-1].free if mixes else set())
        indices = [arg for arg in variable.args if arg in slope.limits or arg.op == "sym" and arg.name not in tied]
        fresh = {index: sym(index.name + "''") for index in indices}
        limits = {fresh[index]: slope.limits.get(index, (ONE, ANY)) for index in indices}
        return (substitute(variable, fresh), limits) if indices else None


def as_plain_chain(conclusion: Node) -> Node | None:
    """A step that only links derivatives, with a number for each quantity and one term for each sum; else None."""
    if conclusion.op != "rel" or conclusion.name != "=" or conclusion.args[0].op != "diff":
        return None
    left, right = conclusion.args
    slopes = list(_slopes(right, {}))
    tops, variables = {slope.top for slope in slopes}, {slope.variable for slope in slopes}
    if left in right.walk():
        return None  # a total derivative, beside the partial one
    if len(slopes) < 2 or not _only_links(right) or any(top.has("diff") for top in (*tops, left.args[0])):
        return None
    between = tops & variables
    if (right.free - left.free) & {*ALWAYS_INDICES, "t"} or tops - between != {left.args[0]}:
        return None
    if any(not any(index.name in part.free for part in between) for slope in slopes for index in slope.limits):
        return None
    names = {part: sym(f"q_{{{at}}}'") for at, part in enumerate(sorted({*tops, *variables, *left.args}, key=repr))}

    def plain(node: Node) -> Node:
        if node.op == "diff":
            return Node("diff", tuple(names[arg] for arg in node.args), span=node.span)
        if node.op in ("sum", "transpose"):
            return plain(node.args[0])
        return Node("mul" if node.op in ("dot", "hadamard") else node.op, tuple(map(plain, node.args)), span=node.span)

    return conclusion.map(plain)


def _only_links(node: Node) -> bool:
    return (
        node.op == "diff" or node.op in _LINKS and all(map(_only_links, node.args[: 1 if node.op == "sum" else None]))
    )


def leaves_out_paths(conclusion: Node, written: Node) -> bool:
    """Whether an unknown function was differentiated in two variables, of which one may act only through the other."""
    if not any(name.endswith(UNKNOWN) for name in written.free):
        return False
    slopes = {(slope.top, slope.variable) for slope in _slopes(conclusion, {})}
    return len({top for top, _ in slopes}) < len(slopes)
