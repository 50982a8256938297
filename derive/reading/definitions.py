"""Definitions and earlier results, as rules that rewrite a name to what it stands for."""

import dataclasses
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, lru_cache
from typing import Literal

from derive.reading.blocks import Span
from derive.reading.names import estimated, light, stem
from derive.reading.tree import ONE, TWO, Node, Op, arguments, function, make, replace, substitute
from derive.reading.usage import INDEX_LETTERS

MAX_RESULTS = 24  # earlier results that are remembered, for each outermost operation

# These letters name a different function for each variable: p(x) is not p(y) at x.
DENSITY_LETTERS = frozenset({"p", "P", "q", "Pr"})


class Reliability(Enum):
    """How far a definition or condition can be relied on."""

    STATED = "stated"
    CASE = "case"  # supposed after an "if", up to the end of the paragraph
    SOLVED = "solved"  # part of some solving, or an equation solved for one of its terms
    GOAL = "goal"  # yet to be shown, and so not used
    UNCHECKED = "unchecked"  # claimed in a step that could not be decided
    REFUTED = "refuted"  # claimed in a wrong step, from which the text goes on


@dataclass(frozen=True, eq=False)
class Definition:
    """A rule that rewrites `name` to `body`, for any indices or arguments of the name."""

    name: Node  # a symbol, member, call or square; for an earlier result, any expression
    body: Node
    latest: Node  # the last thing that the text showed it to equal, right or wrong
    span: Span | None = None  # of `latest`
    only: Literal["", "chance", "data"] = ""  # for y = f(x) + noise: which kind of step may use it
    source: Span | None = None  # of the statement that made it
    reliability: Reliability = Reliability.STATED
    general: frozenset[Node] = frozenset()  # the symbols for all values of which it was stated
    sides: frozenset[Node] = frozenset()  # those that its step said are equal

    @cached_property
    def number(self) -> str:
        """The indices of the name, if it is one numbered member such as a_3. It then matches only that member."""
        return _number_of(self.name)

    @property
    def recurs(self) -> bool:
        """Whether this is a recurrence such as a_n = a_{n-1} + d, which applies only at the index it was stated for."""
        name = self.name.args[0] if is_square(self.name) else self.name
        is_general = name.op == "member" and len(name.free) > 1
        return is_general and any(node.op == "member" and node.name == name.name for node in self.body.walk())

    def matches(self, node: Node) -> bool:
        """Whether the node is the defined name, possibly with other indices or arguments."""
        if node == self.name:
            return True
        values = _match(self.name, node)
        return values is not None and not self.recurs and not self._ignores_arguments(values)

    def _ignores_arguments(self, values: dict[Node, Node]) -> bool:
        """Whether the body uses none of the arguments that changed, as H(X | Y) = 0 says nothing of H(Y | X)."""
        if self.name.op != "call":
            return False
        changed = [parameter for parameter, arg in values.items() if parameter != arg and parameter.op != "pow"]
        is_special = self.name.args[-1].op == "given" and not self.latest.free  # it was worked out for these arguments
        used = {light(name).lower() for name in self.body.free if not is_special}
        return bool(changed) and not any(light(parameter.name).lower() in used for parameter in changed)

    def apply(self, node: Node, latest: bool = False) -> Node | None:
        """The body, or with `latest` its last form, for the node's indices and arguments; None if they do not match."""
        body = self.latest if latest else self.body
        if node == self.name:
            return body
        values = _match(self.name, node)
        if values is None:
            return None
        entries = _entries(body, values)
        hidden = {member: Node("member", member.args, f"#{member.name}") for member in entries}
        result = substitute(replace(body, hidden), values)
        return _restored(result, {f"#{old.name}": new for old, new in entries.items()}) if entries else result


@dataclass(frozen=True, eq=False)
class Condition:
    """An assumption that defines no name, such as X^T 1 = 0."""

    tree: Node
    source: Span | None
    reliability: Reliability = Reliability.STATED


def _entries(body: Node, values: dict[Node, Node]) -> dict[Node, Node]:
    """Map each entry of a parameter to that of its argument: x_i to y_i, if f(x) = sum of x_i^2 is applied to y."""
    found = {}
    for parameter, arg in values.items():
        if parameter.op != "sym" or arg == parameter:
            continue
        letter = light(parameter.name)
        if letter == parameter.name and parameter in body.walk():
            continue  # beside a light x, the x_i are something else
        for member in (node for node in body.walk() if node.op == "member" and node.name == letter):
            if arg.op == "sym":
                found[member] = Node("member", member.args, light(arg.name))
            else:
                found[member] = make("entry", arg, *member.args)
    return found


def _restored(node: Node, entries: dict[str, Node]) -> Node:
    """Replace the members that `Definition.apply` hid from substitution by the entries that they stand for."""
    node = node.map(lambda arg: _restored(arg, entries))
    new = entries.get(node.name) if node.op == "member" else None
    if new is None:
        return node
    return new.with_args(new.args[0], *node.args) if new.op == "entry" else new.with_args(*node.args)


KEY_SUFFIXES: dict[Op, str] = {"sym": "", "member": "_", "call": "()"}


def key(node: Node) -> str:
    """The key in `Definitions.table` under which any definition that matches the node is filed."""
    suffix = KEY_SUFFIXES.get(node.op)
    if suffix is not None:
        return node.name + suffix
    return key(node.args[0]) if is_square(node) else f"<{node.op}>"


def is_square(node: Node) -> bool:
    return node.op == "pow" and node.args[1] == TWO and node.args[0].op in ("sym", "member")


def is_name(node: Node) -> bool:
    """Whether a node can be the left side of a definition: a symbol, a member, its square, or a call on such names."""
    if node.op == "call":
        return all(
            _is_parameter(arg) or not arg.free or arg.op in ("stack", "tuple", "rel", "law") for arg in arguments(node)
        )
    return _is_parameter(node)


def _number_of(node: Node) -> str:
    is_numbered = node.op == "member" and all(index.op == "num" for index in node.args)
    return ",".join(index.name for index in node.args) if is_numbered else ""


def _is_parameter(node: Node) -> bool:
    return node.op in ("sym", "member") or is_square(node)


@dataclass
class Definitions:
    """The definitions, earlier results and conditions in force. Each list in `table` has the newest first."""

    table: dict[str, list[Definition]] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    results: set[str] = field(default_factory=set)  # the keys of earlier results
    can_be_met: dict[Condition, bool] = field(default_factory=dict)  # as far as that has been tried
    goals: list[Definition] = field(default_factory=list)
    _hidden: list[tuple[str, list[Definition]]] = field(default_factory=list)  # the entries that a case has replaced
    recurring: frozenset[str] = frozenset()  # the keys under which a recurrence was ever filed

    def add(self, definition: Definition) -> None:
        if definition.reliability is Reliability.GOAL:
            self.goals = [*self.goals[-MAX_RESULTS:], definition]
            return
        entry = key(definition.name)
        number, before = definition.number, self.table.get(entry, [])
        if definition.reliability is Reliability.CASE:
            self._hidden.append((entry, before))
        kept = [
            old
            for old in self.table.get(entry, [])
            if number and old.number != number or not _replaces(definition, old)
        ]
        self.table[entry] = [definition, *(kept[: MAX_RESULTS - 1] if entry.startswith("<") else kept)]
        if entry.startswith("<"):
            self.results.add(entry)
        if definition.recurs:
            self.recurring |= {entry}

    def update(self, old: Definition, new: Definition) -> None:
        entry = key(old.name)
        self.table[entry] = [new if found is old else found for found in self.table[entry]]

    def suppose(self, condition: Condition) -> None:
        self.conditions = [*self.conditions[-MAX_RESULTS:], condition]

    def end_cases(self) -> None:
        """Undo the definitions and conditions that were supposed after an "if"."""
        while self._hidden:
            entry, before = self._hidden.pop()
            if any(found.reliability is Reliability.CASE for found in self.table.get(entry, ())):
                self.table[entry] = before
        self.conditions = [condition for condition in self.conditions if condition.reliability is not Reliability.CASE]

    def withdraw(self, sources: Set[Span]) -> None:
        """Drop the definitions, conditions and results that came from the statements at these spans."""
        ends = {(source.source, source.end) for source in sources}

        def as_defined(old: Definition) -> Definition:
            is_worked_out = old.span is not None and (old.span.source, old.span.end) in ends
            return dataclasses.replace(old, latest=old.body, span=None) if is_worked_out else old

        self.conditions = [condition for condition in self.conditions if condition.source not in sources]
        for entry, found in self.table.items():
            self.table[entry] = [as_defined(old) for old in found if old.source not in sources]

    def establish_goals(self) -> None:
        """Make the statements of a theorem usable, once its proof has ended."""
        goals, self.goals = self.goals, []
        for goal in goals:
            if not self.find(goal.name):
                self.add(dataclasses.replace(goal, reliability=Reliability.UNCHECKED))

    def matching(self, node: Node) -> Sequence[Definition]:
        """The definitions that apply to a node: an exact match first, then the newest."""
        found = self.table.get(key(node))
        if found and node.op == "member":  # a text may define hundreds of them, one by one
            numbers = "", _number_of(node)
            found = [definition for definition in found if definition.number in numbers]
        return _matching(tuple(found), node) if found else ()

    def recurrences(self, entry: str) -> list[Definition]:
        """Those that are filed under a key."""
        return [each for each in self.table.get(entry, ()) if each.recurs] if entry in self.recurring else []

    def find(self, node: Node) -> Definition | None:
        return next(iter(self.matching(node)), None)

    def function(self, name: str) -> Definition | None:
        """The newest definition of a function that has a parameter."""
        for found in self.table.get(name + "()", ()):
            if found.name.free - {name}:
                return found
        return None

    def has_value(self, name: str) -> bool:
        return bool(self.table.get(name))

    def forget(self, name: str) -> None:
        """Drop a name's definitions, and the results that rest on it."""
        for suffix in ("", "_", "()"):
            self.table.pop(name + suffix, None)
        self.conditions = [condition for condition in self.conditions if name not in condition.tree.free]
        self.forget_results(name)

    def forget_results(self, name: str) -> None:
        for entry in self.results:
            self.table[entry] = [definition for definition in self.table[entry] if name not in definition.name.free]

    def __iter__(self) -> Iterator[Definition]:
        return (definition for definitions in self.table.values() for definition in definitions)

    def copy(self) -> "Definitions":
        return dataclasses.replace(self, table=dict(self.table), results=set(self.results), _hidden=list(self._hidden))


def _replaces(new: Definition, old: Definition) -> bool:
    return _match(new.name, old.name) is not None and new.only in ("", old.only)


@lru_cache(1024)
def _matching(definitions: tuple[Definition, ...], node: Node) -> Sequence[Definition]:
    found = [definition for definition in definitions if definition.matches(node)]
    return sorted(found, key=lambda definition: _likeness(definition.name, node), reverse=True) if found[1:] else found


def _likeness(pattern: Node, node: Node) -> tuple[bool, int]:
    pairs = zip(arguments(pattern), arguments(node), strict=False)
    return pattern == node, sum(a.op == b.op for a, b in pairs)


def _match(pattern: Node, node: Node) -> dict[Node, Node] | None:
    """The values of the pattern's parameters and indices that make it equal to the node; None if there are none."""
    values: dict[Node, Node] = {}
    if pattern.op == "call" == node.op and pattern.name == node.name:
        return values if _match_call(pattern, node, values) else None
    return values if _match_indices(pattern, node, values, False) else None


def _match_indices(pattern: Node, node: Node, values: dict[Node, Node], is_index: bool) -> bool:
    """Whether the trees are equal once the pattern's index letters are bound. The bindings are added to `values`."""
    if is_index and pattern.op == "sym":
        return values.setdefault(pattern, node) == node
    if (pattern.op, len(pattern.args)) != (node.op, len(node.args)) or pattern.name != node.name and node.op != "given":
        return False
    indices = pattern.op == "member"
    pairs = zip(reversed(pattern.args), reversed(node.args), strict=True)  # derivatives differ soonest in the variable
    return all(_match_indices(a, b, values, indices) for a, b in pairs)


def _match_call(pattern: Node, node: Node, values: dict[Node, Node]) -> bool:
    parameters, given = _parameters_for(pattern, node), arguments(node)
    if parameters is None or _is_another_quantity(pattern.name, arguments(pattern), given):
        return False
    for parameter, arg in zip(parameters, given, strict=False):
        if not _is_parameter(parameter):
            if not _match_indices(parameter, arg, values, False):
                return False
        elif (_goes_by_name(pattern) and _is_another_variable(parameter, arg)) or not _bind(parameter, arg, values):
            return False
    return True


def _goes_by_name(pattern: Node) -> bool:
    """Whether a call is a density, whose arguments say which function is meant."""
    letter = stem(pattern.name)
    return letter in DENSITY_LETTERS and (letter != "q" or pattern.args[-1].op == "given")


def _parameters_for(pattern: Node, node: Node) -> Sequence[Node] | None:
    """The parameters of a defined call that the arguments of `node` stand for, in order; None if they cannot."""
    parameters, given, letter = arguments(pattern), arguments(node), stem(pattern.name)
    if letter == "H" and [arg.op == "given" for arg in pattern.args] != [arg.op == "given" for arg in node.args]:
        return None  # H(X, Y) is not H(X | Y)
    if len(parameters) == len(given) and not (_goes_by_name(pattern) and len(pattern.args) != len(node.args)):
        return parameters
    if letter in DENSITY_LETTERS or letter in ("H", "I") and pattern.args[-1].op == "given" == node.args[-1].op:
        return None  # another condition makes another quantity
    # J(w) for J(w; X, y), or the reverse: the arguments that are left out keep their names.
    if "given" in (pattern.args[-1].op, node.args[-1].op):
        return parameters
    if not _letters(given) < _letters(parameters) or any(len(_letters([arg])) != 1 for arg in given):
        return None
    by_letter = {own: parameter for parameter in reversed(parameters) for own in _letters([parameter])}
    return [by_letter[min(_letters([arg]))] for arg in given]


def _is_another_quantity(name: str, parameters: Sequence[Node], given: Sequence[Node]) -> bool:
    """Whether other arguments make a call a different function, as with I(mu) and I(sigma^2), or two biases."""
    if stem(name) == "I" and all(map(_is_parameter, given)) and _letters(given) != _letters(parameters):
        return True
    pairs = zip(parameters, given, strict=False)
    return name.startswith(r"\mathrm") and any("hat" in p.name and _letters([p]) != _letters([a]) for p, a in pairs)


def _is_another_variable(parameter: Node, arg: Node) -> bool:
    """Whether a density's argument names a different variable: p(y) is not p(x) with y substituted."""
    if arg.op in ("stack", "tuple", "rel"):
        return True
    if not _is_parameter(arg):
        return False
    return _letters([parameter]) != _letters([arg]) or (parameter.op == "member" and arg.op == "sym")


def _letters(nodes: Sequence[Node]) -> set[str]:
    """The undecorated letters that are free in the nodes, leaving out indices."""
    return {
        stem(light(estimated(name)))
        for node in nodes
        for name in node.free
        if name not in INDEX_LETTERS or node.op == "sym"
    }


def _root(square: Node) -> Node:
    if is_square(square):
        return square.args[0]
    return ONE if square == ONE else function("sqrt", square)


def _bind(parameter: Node, arg: Node, values: dict[Node, Node]) -> bool:
    """Add the parameter's value to `values`, and return whether it agrees with those already there."""
    if is_square(arg) and arg.args[0] == parameter and stem(parameter.name) == "sigma":
        return True  # a likelihood in σ and in σ² is one function
    if is_square(parameter):
        values[make("pow", parameter.args[0], TWO)] = arg
        parameter, arg = parameter.args[0], _root(arg)
    if parameter.op == "member" == arg.op and parameter.name == arg.name:
        return _match_indices(parameter, arg, values, False) or values.setdefault(parameter, arg) == arg
    return values.setdefault(parameter, arg) == arg
