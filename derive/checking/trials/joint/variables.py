"""Which arguments of the densities in a step are one variable, and which values it takes."""

import re
from collections.abc import Sequence
from itertools import pairwise

from derive.checking.trials.joint.notation import Notation, densities, givens, heads, is_parameter, letter_of, pdf
from derive.reading.blocks import ReadError
from derive.reading.names import light, readable, stem
from derive.reading.tree import INEQUALITIES, ONE, ZERO, Node, arguments, free_in, literal, make, num, replace, sym

Position = tuple[str, int]  # in a sequence: a letter, or none, and what is added to it
Run = tuple[Position, Position]  # from the first of these up to, and without, the second

_END = r"(?:([A-Za-z])([+-]\d+)?|(\d+))"
_RUN = re.compile(rf"[^_]+_\{{(?:{_END}:{_END}|(<|\\le)([a-z]))\}}")
_CLASS_LETTERS = ("c", "omega", "h", "m")  # C_1 and C_2 are two values of one variable
_PAIRS = ({0, 1}, {-1, 1})


def position(index: Node) -> Position | None:
    if (number := literal(index)) is not None:
        return "", int(number)
    if index.op == "add" and len(index.args) == 2 and index.args[0].op == "sym":
        return None if (shift := literal(index.args[1])) is None else (index.args[0].name, int(shift))
    return (index.name, 0) if index.op == "sym" else None


def rank(at: Position) -> tuple[bool, bool, bool, str, int]:
    """A sort key: numbers come first, then a running index such as t, then a length such as n or T."""
    letter, shift = at
    return bool(letter), letter.isupper(), letter == "n", letter, shift


def run_of(subject: Node) -> Run | None:
    """The members that x_t, x_{1:t} or x_1, ..., x_t stands for."""
    ends: list[Position | None] = []
    if subject.op == "member" and len(subject.args) == 1:
        ends = [position(subject.args[0])] * 2
    elif subject.op == "stack" and subject.args[0].args == subject.args[1:2]:
        ends = [position(end) for end in subject.args[2:4]]
    elif subject.op == "sym" and (found := _RUN.fullmatch(subject.name)):
        a, b, c, d, e, f, sign, last = found.groups("")
        ends = [("", 1), (last, -(sign == "<"))] if sign else [(a, int(b or c or 0)), (d, int(e or f or 0))]
    if len(ends) < 2 or ends[0] is None or ends[1] is None:
        return None
    return ends[0], (ends[1][0], ends[1][1] + 1)


def named(trees: Sequence[Node], notation: Notation) -> list[Node]:
    """The trees as the typing takes them: each `value` and `over` has the name of its variable."""
    trees = _without_idle_parameters(_with_runs_split(trees, notation), notation)
    names = _names(trees, notation)
    states = _listed_states(trees, names, notation)
    _refuse_jumps(trees, notation)

    def rewritten(node: Node) -> Node:
        if node.op == "value":
            return make("value", rewritten(node.args[0]), *states.get(names[node.name], ()), name=names[node.name])
        if node.op == "over" and len(node.args) == 3:
            variable = Node("variable", name=names[node.args[2].name])
            return node.with_args(rewritten(node.args[0]), node.args[1], variable)
        if node.op == "pdf" and len({names[value.name] for value in arguments(node)}) < len(arguments(node)):
            raise ReadError("a density has the same variable twice")
        return node.map(rewritten)

    values = (value for each in densities(trees) for value in arguments(each))
    odd = [value.args[0] for value in values if value.name == repr(value.args[0]) and value.args[0].op != "member"]
    plain = {part: _stand_in(part) for part in odd if part.op != "sym"}
    for part in (part for part in plain if part.op == "pow" and literal(part.args[1]) is not None):
        if part.free & (notation.moving | free_in(replace(tree, plain) for tree in trees)):
            del plain[part]  # the variance is written as a square, and its root is used too
            break
    return [rewritten(replace(tree, plain)) for tree in trees]


def _stand_in(part: Node) -> Node:
    """A name for a list, or for something unreadable, which moves with the indices in it."""
    indices = [sym(name) for name in sorted(part.free & frozenset("ijk"))]
    name = rf"\mathrm{{{re.sub(r'[^A-Za-z0-9+]', '', repr(part).replace('neg', 'minus'))}}}"
    return Node("member" if indices else "sym", tuple(indices), name, part.span)


def _refuse_jumps(trees: Sequence[Node], notation: Notation) -> None:
    """Raise `ReadError` for an event that a finite table gets wrong: an equation, or a moving threshold."""
    tests = [part for tree in trees for node in tree.walk() if node.op == "indicator" for part in node.walk()]
    tests = [test for test in tests if test.op == "rel"]
    if any(test.name not in INEQUALITIES for test in tests) or free_in(tests) & notation.moving:
        raise ReadError("this event is not understood")
    if tests and any(tree.has("integral", "limit") for tree in trees):
        raise ReadError("this event is not understood")


def _with_runs_split(trees: Sequence[Node], notation: Notation) -> Sequence[Node]:
    """The trees with x_{1:t} as the two variables x_{1:t-1} and x_t, if they have either."""
    values = {value.name: notation.subject(value) for each in densities(trees) for value in arguments(each)}
    runs = {name: run for name, subject in values.items() if (run := run_of(subject))}
    parts: dict[str, list[Node]] = {}
    for name, (start, end) in runs.items():
        subject = values[name]
        if subject.op == "member":
            continue
        family = [other for other in runs if letter_of(values[other]) == letter_of(subject)]
        cuts = sorted({cut for other in family for cut in runs[other]}, key=rank)
        counters = free_in(node.args[1] for tree in trees for node in tree.walk() if node.op in ("sum", "prod"))
        if rank(start) >= rank(end) or any(letter in counters for letter, _ in cuts):
            continue
        singles = {runs[other]: values[other] for other in family if values[other].op == "member"}
        inside = pairwise(cuts[cuts.index(start) : cuts.index(end) + 1])
        parts[name] = [notation.value(singles.get(run) or _run_name(letter_of(subject), run)) for run in inside]

    def split(node: Node) -> Node:
        node = node.map(split)
        if node.op in ("pdf", "given"):
            return node.with_args(*(part for arg in node.args for part in parts.get(arg.name, [arg])))
        if node.op == "over" and len(node.args) == 3 and node.args[2].name in parts:
            body = node.args[0]
            for value in parts[node.args[2].name]:
                body = make("over", body, value.args[0], value, name=node.name)
            return body.placed(node.span)
        return node

    trees = [split(tree) for tree in trees] if parts else trees
    whole = {values[name]: found[0].args[0] for name, found in parts.items() if len(found) == 1}
    if any(values[name] in tree.walk() for name in parts if values[name] not in whole for tree in trees):
        raise ReadError("a sequence is both split and used whole")
    return [replace(tree, whole) for tree in trees]


def _run_name(letter: str, run: Run) -> Node:
    ends = (run[0], (run[1][0], run[1][1] - 1))
    first, last = (f"{name}{shift:+}".removesuffix("+0") if name else str(shift) for name, shift in ends)
    return sym(f"{letter}_{{{first}:{last}}}")


def _without_idle_parameters(trees: Sequence[Node], notation: Notation) -> Sequence[Node]:
    """The trees without each parameter that is the same in every density, since authors often leave it out."""
    found, subject = densities(trees), notation.subject
    varying = {letter_of(subject(value)) for each in found for value in heads(each)}
    varying |= {letter_of(variable) for tree in trees for node in tree.walk() for variable in node.bound}
    given = {value for each in found for value in givens(each)}
    idle = {
        value
        for value in given
        if (value.name in notation.parameters or is_parameter(subject(value)))
        and letter_of(subject(value)) not in varying
        and value.args[0].op != "member"
        and value.args[0].free.isdisjoint(notation.moving)
        and sum(letter_of(subject(other)) == letter_of(subject(value)) for other in given) == 1
    }
    sides = [
        {value for value in idle if value in side.walk() and value.name not in notation.parameters}
        for side in trees[0].args
    ]
    if sides[0] - sides[-1] and sides[-1] - sides[0]:
        return trees  # one takes the place of another
    changes = {each: pdf(each.name, heads(each), [v for v in givens(each) if v not in idle]) for each in found}
    for a, b in ((a, b) for a in changes for b in changes if a != b and changes[a] == changes[b]):
        lost = set(givens(a)) - set(givens(b))
        if lost and (set(givens(b)) - set(givens(a)) or any(value.name not in notation.parameters for value in lost)):
            return trees  # p(x | a) and p(x | b) would become one

    def changed(node: Node) -> Node:
        return changes[node].placed(node.span) if node.op == "pdf" else node.map(changed)

    return [changed(tree) for tree in trees] if idle else trees


def _names(trees: Sequence[Node], notation: Notation) -> dict[str, str]:
    """The variable that each argument stands for. Spellings of one letter are one, unless a density has both."""
    found = densities(trees)
    nodes = [node for tree in trees for node in tree.walk()]
    subjects = {node.name: notation.subject(node) for node in nodes if node.op == "value"}
    dummies = {node.args[1] for node in nodes if node.op == "over" and node.span and stem(node.args[1].name).islower()}
    summed = {letter_of(node.args[1]) for node in nodes if node.op == "over" and node.args[1].op == "sym"}
    counters = free_in(node.args[1] for node in nodes if node.op in ("sum", "prod"))
    running = {letter_of(each) for each in subjects.values() if each.op == "member" and free_in(each.args) & counters}
    varying = {letter_of(notation.subject(value)) for each in found for value in heads(each)}

    def loosely(subject: Node) -> str:
        letter = letter_of(subject)
        is_indexed = subject.op == "member" and all(index.op == "sym" for index in subject.args)
        is_class = (
            letter in _CLASS_LETTERS
            and subject.op == "member"
            and not stem(subject.name).islower()
            or letter == "omega"
        )
        if is_parameter(subject) and letter not in varying or is_class:
            return letter
        if is_indexed and letter in summed:
            return letter
        if is_indexed and letter in running:
            return letter + "_"
        return letter if subject in dummies and subject.op == "sym" and "_" not in subject.name else exactly(subject)

    def exactly(subject: Node) -> str:
        name = light(subject.name)
        name = (
            name.replace(stem(name), letter_of(subject), 1).removeprefix("\\")
            if subject.op in ("sym", "member")
            else ""
        )
        indices = "_{" + ",".join(map(_index_text, subject.args)) + "}" if subject.args else ""
        return name + indices if name else repr(subject)

    names = {name: loosely(subject) for name, subject in subjects.items()}
    for finer in (exactly, repr):
        for each in found:
            own = [value.name for value in arguments(each)]
            clashing = {letter_of(subjects[a]) for a in own for b in own if a != b and names[a] == names[b]}
            names |= {name: finer(subject) for name, subject in subjects.items() if letter_of(subject) in clashing}
    notation.written = {name: subjects[written] for written, name in reversed(names.items())}
    return names


def _index_text(index: Node) -> str:
    letter, shift = position(index) or (repr(index), 0)
    return f"{letter}{shift:+}".removesuffix("+0") if letter else str(shift)


def _listed_states(trees: Sequence[Node], names: dict[str, str], notation: Notation) -> dict[str, list[Node]]:
    """The only values of each variable that is set to both 0 and 1, or to the classes C_1 and C_2."""
    values: dict[str, dict[Node, None]] = {}
    for value in (value for each in densities(trees) for value in heads(each)):
        values.setdefault(names[value.name], {})[value.args[0]] = None
    compared = free_in(node for tree in trees for node in tree.walk() if node.op == "indicator")
    states = {}
    for name, taken in values.items():
        subject = notation.written[name]
        facts = [notation.scope.about(each) for each in (subject.name, light(subject.name).upper())]
        numbers = [value for value in taken if literal(value) is not None]
        classes = [value for value in taken if value.op == "member" and value.args in ((ZERO,), (ONE,), (num(2),))]
        if choices := next((each.choices for each in facts if each.choices), ()):
            states[name] = [make("states", *choices)]
        elif (
            any(each.law and each.law.name != "bernoulli" or "integer" in each.traits for each in facts)
            or subject.name in compared
        ):
            continue
        elif len(values) == 1 == len(set(names.values())) and stem(subject.name).isupper():
            continue  # P(X = 0) + P(X = 1) may be the start of a longer sum
        elif set(map(literal, numbers)) in _PAIRS or len(classes) == 2 == len(taken) and name == letter_of(subject):
            states[name] = [make("states", *(numbers or classes))]
            notation.notes[f"{readable(subject.name)} takes only these two values"] = None
    return states
