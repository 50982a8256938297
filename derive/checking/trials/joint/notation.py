"""Which calls in a step are densities, of which table, and of which variables.

A density becomes a `pdf` node whose arguments are `value` nodes. For now each is named after its variable as written;
`variables.named` decides later which of those are one.
"""

import re
from collections.abc import Iterator, Sequence

from derive.reading.blocks import ReadError
from derive.reading.definitions import is_square
from derive.reading.meaning.probability import ANY_VALUE
from derive.reading.names import GREEK, light, stem
from derive.reading.scope import Scope
from derive.reading.tree import MOMENTS, OPTIMA, Node, arguments, free_in, make, sym

MAIN = "p"  # the table behind P, Pr and an expectation that names no measure
_SCRIPTED = re.compile(r"([^_]+)_\{(.*)\}")
_LABELS = ("D", "G", "R")  # p_G(x) is the density of a generator, and not of a variable G
_BORROWED = ("f", r"\pi")  # these often name other conditionals of the main table


def is_density_name(name: str, call: Node | None = None) -> bool:
    """Whether a letter is one that densities have. A `call` of f or Q must also look like one."""
    if call is not None and stem(name) in ("f", "Q"):
        return call.args[-1].op == "given" and call.args[-1].name[:1] != ";" or bool(listed_variables(name, call))
    return stem(name) in ("p", "P", "Pr", "q", "Q", "pi", "f")


def letter_of(variable: Node) -> str:
    """The letter that X, x, bold x and x_i share, since all may stand for one variable."""
    while variable.op not in ("sym", "member", "opaque") and variable.args:
        variable = variable.args[0]
    letter = stem(variable.name)
    return letter if letter.lower() == "sigma" else letter.lower()


def is_parameter(variable: Node) -> bool:
    return letter_of(variable).lower() in {*GREEK, "w"} - {"tau", "epsilon", "omega", "xi"}


def heads(pdf: Node) -> tuple[Node, ...]:
    return tuple(arg for arg in pdf.args if arg.op != "given")


def givens(pdf: Node) -> tuple[Node, ...]:
    return pdf.args[-1].args if pdf.args and pdf.args[-1].op == "given" else ()


def pdf(table: str, of: Sequence[Node], given: Sequence[Node] = ()) -> Node:
    return make("pdf", *of, *([make("given", *given)] if given else []), name=table)


def densities(trees: Sequence[Node]) -> list[Node]:
    return [node for tree in trees for node in tree.walk() if node.op == "pdf"]


def listed_variables(name: str, call: Node) -> list[str]:
    """The variables that the subscript of f_{X | Y}(x | y) names."""
    scripted = _SCRIPTED.fullmatch(name)
    script = re.sub(r"\\mathrm\{([A-Z]+)\}", r"\1", light(scripted[2])).replace(r"\mid", "|") if scripted else ""
    names: list[str] = re.findall(r"(?:\\[A-Za-z]+|[A-Za-z])(?:_\w)?", script) if "{" not in script else []
    is_spelt = [stem(each) for each in names] == [letter_of(part) for part in arguments(call)][: len(names)]
    is_marked = (
        is_spelt and not any(map(is_parameter, map(sym, names))) or any(stem(each)[0].isupper() for each in names)
    )
    fits = is_marked and len(names) in (len(arguments(call)), len(heads(call)))
    fits = fits and (len(names) > 1 or stem(names[0]).lower() == letter_of(call.args[0]) or names[0] not in _LABELS)
    return [re.sub(r"_(\w)", r"_{\1}", each) for each in names] if fits else []


class Notation:
    """What one step shows about its densities. `notes` collects what the reader must be told was presumed."""

    def __init__(self, scope: Scope, trees: Sequence[Node], unknowns: frozenset[str]) -> None:
        self.scope = scope
        self.notes: dict[str, None] = {}
        self.subjects: dict[str, Node] = {}  # each variable as it was written, by the name of its `value` nodes
        self.written: dict[str, Node] = {}  # one of those for each variable, once they are named
        self.parameters: set[str] = set()  # those of them that stand in a subscript or after a semicolon
        nodes = [node for tree in trees for node in tree.walk()]
        self.moving = unknowns | free_in(arg for node in nodes if node.op in ("diff", *OPTIMA) for arg in node.args[1:])
        self._calls = [node for node in nodes if node.op == "call"]
        self._logs = [node for node in nodes if node.op == "prod" or node.name in ("log", "ln")]
        self._is_averaged = any(node.op in ("integral", "over", "sum", "prod", *MOMENTS) for node in nodes)
        self._random = free_in(node for node in nodes if node.op in MOMENTS) & frozenset("TUXYZ")
        self._measures = {self._split(node.args[1])[0] for node in nodes if node.op == "under"}
        self.has_policy = any(stem(call.name) == "pi" and letter_of(call.args[0]) == "a" for call in self._calls)
        self._has_law = "information" in scope.usage.topics or not scope.usage.called.isdisjoint("pP")
        self._tables = self._merged_tables()

    def value(self, subject: Node, value: Node | None = None) -> Node:
        self.subjects[repr(subject)] = subject
        return make("value", value or subject, name=repr(subject))

    def subject(self, value: Node) -> Node:
        return self.subjects[value.name]

    def read(self, trees: Sequence[Node]) -> list[Node]:
        return [self._read(tree) for tree in trees]

    def _read(self, node: Node) -> Node:
        if not node.has("call"):
            return node
        if node.op == "call" and self._is_density(node) and (found := self._density(node)):
            return found.placed(node.span)
        return node.map(self._read)

    def measure(self, name: Node) -> Node:
        """A bare q_phi, as a `pdf` of no variables."""
        base, parameters = self._split(name)
        return pdf(self._table(base, parameters), (), [self._parameter(each) for each in parameters])

    def _split(self, node: Node) -> tuple[str, list[Node]]:
        """The name of a density without the parameter or index in its subscript, and that."""
        if node.op == "member" and node.free != {node.name}:
            return node.name, list(node.args)
        if node.op == "member":
            return f"{node.name}_{{{node.args[0]!r}}}", []
        scripted = _SCRIPTED.fullmatch(node.name)
        if scripted and scripted[2] == r"\cdot":
            parameter = arguments(node)[-1]
            return scripted[1], [] if stem(parameter.name)[0].isupper() and len(node.args[0].free) else [parameter]
        if scripted and node.op == "call" and listed_variables(node.name, node):
            return scripted[1], []
        if scripted and is_parameter(sym(scripted[2])):
            return scripted[1], [sym(scripted[2])]
        return node.name, []

    def _is_density(self, call: Node) -> bool:
        base, letter = self._split(call)[0], stem(call.name)
        facts, topics = self.scope.about(call.name), self.scope.usage.topics
        if base in self._measures or letter in ("p", "P", "Pr") or "density" in facts.traits:
            return True
        others = {stem(other.name) for other in self._calls}
        if letter in ("q", "Q"):  # beside a policy, it is the value of an action
            is_value = "pi" in others or "pi" in call.name or {"s", "a"} <= set(map(letter_of, arguments(call)))
            return not is_value and (letter == "q" or _has_bar(call) or self._has_law)
        if letter not in ("f", "pi") or facts.traits & {"convex", "concave"}:
            return False
        if _has_bar(call) or listed_variables(call.name, call) or letter == "pi":
            return True
        is_likelihood = call.args[-1].name == ";" and any(call.name in log.free for log in self._logs)
        return (
            (is_likelihood or "densities" in topics and self._is_averaged)
            and not others & {"p", "P", "q"}
            and self._measures <= {""}
        )

    def _merged_tables(self) -> dict[str, str]:
        """The letters that name the main table. The f of f(x | y) does, unless p names the same conditional."""
        signatures: dict[object, set[str]] = {}
        for call in filter(self._is_density, self._calls):
            base = self._split(call)[0]
            signature = frozenset(map(letter_of, heads(call))), _has_bar(call)
            signatures.setdefault(signature, set()).add(MAIN if stem(base) in ("P", "Pr") else base)
        rivals = {base for bases in signatures.values() if len(bases) > 1 for base in bases}
        rivals |= self._measures if self._measures & {MAIN, "P"} else set()
        listed = {self._split(call)[0] for call in self._calls if listed_variables(call.name, call)}
        merged = [base for base in _BORROWED if base not in rivals or base in listed]
        return dict.fromkeys(("P", r"\mathrm{Pr}", "Pr", *merged), MAIN)

    def _table(self, base: str, parameters: Sequence[Node]) -> str:
        """The name of a density's table: p_theta and p_phi have two, and p_theta and p_theta' share one."""
        named = {letter_of(each[0]) for other, each in map(self._split, self._calls) if other == base and each}
        own = f"_{{{letter_of(parameters[0])}}}" if parameters and len(named) > 1 else ""
        return self._tables.get(base, base) + own

    def _parameter(self, parameter: Node) -> Node:
        self.parameters.add(repr(parameter))
        return self.value(parameter)

    def _density(self, call: Node) -> Node | None:
        base, parameters = self._split(call)
        of, given = list(heads(call)), list(givens(call))
        mark = call.args[-1].name if given else ""
        listed = [sym(name) for name in listed_variables(call.name, call)]
        if call.name.endswith(r"_{\cdot}"):
            listed = [] if parameters else [given[-1]]
            given.pop()
        if base == "f" and len(of) == 1 == len(self._random) and not listed and letter_of(of[0]) in "tus":
            listed = [sym(name) for name in self._random]  # the t of f(t) dt is a value of X
        if mark.startswith(";") and not listed[len(of) :]:
            given, parameters = given[: int(mark[1:] or 0)], [*given[int(mark[1:] or 0) :], *parameters]
        subjects = [*listed, *[None] * len(of + given)]
        values = [list(self.values(part, subject)) for part, subject in zip(of + given, subjects, strict=False)]
        if not all(values):
            return None
        known = [value for part in values[len(of) :] for value in part]
        for parameter in parameters:
            found = list(self.values(parameter)) or [self.value(parameter)]
            self.parameters.update(value.name for value in found)
            known += found
        return pdf(
            self._table(base, self._split(call)[1]), [each for part in values[: len(of)] for each in part], known
        )

    def values(self, part: Node, subject: Node | None = None) -> Iterator[Node]:
        """The variables that an argument sets, each with its value. None, if it is some other expression."""
        if part.op in ("tuple", "and") and not subject:
            found = [list(self.values(item)) for item in part.args]
            yield from (value for values in found for value in values) if all(found) else ()
        elif part.op == "rel" and part.name == "=" and _is_variable(part.args[0]):
            yield self.value(part.args[0], self._read(part.args[1]))
        elif part.op == "stack" and part.args[0].op == "rel":
            equal = part.args[0]
            if equal.name != "=" or letter_of(equal.args[0]) != letter_of(equal.args[1]):
                raise ReadError("a list of events is not understood")
            yield self.value(part.with_args(equal.args[1], *part.args[1:]))
        elif subject and part.op != "rel":
            yield self.value(subject, self._read(part))
        elif _is_variable(part):
            yield self.value(part)


def _has_bar(call: Node) -> bool:
    """Whether it is conditioned on something other than a parameter in its subscript or after a semicolon."""
    given = givens(call)
    return len(given) > call.name.endswith(r"_{\cdot}") and call.args[-1].name != ";"


def _is_variable(node: Node) -> bool:
    if node.op == "stack":
        return node.args[0].op == "member"
    is_marked = (
        node.op == "pow" and node.args[0].op in ("sym", "member") and node.args[1].op in ("sym", "mul", "matrix")
    )
    return node == ANY_VALUE or node.op in ("sym", "member", "opaque") or is_square(node) or is_marked
