"""A first look through a section, for how it uses each letter and what it talks about."""

from collections.abc import Iterator

from derive.reading.prose.forms import subjects
from derive.reading.syntax.sentences import Line, Section
from derive.reading.tree import Node, make
from derive.reading.usage import Usage

_CONVENTIONS = frozenset(
    {"natural logarithms", "numerator layout", "column gradients", "primes", "bits", "summation convention"}
)


def survey(section: Section, before: Usage, afresh: bool) -> Usage:
    """The usage in a section. One that starts afresh keeps only the conventions of what came before."""
    usage = Usage()
    if afresh:
        usage.talk = before.talk & _CONVENTIONS
    else:
        usage.talk, usage.indexed = before.talk - {"scalars"}, set(before.indexed)
    usage.hear(section.heading.title if section.heading else "")
    for sentence in section.sentences:
        usage.hear(sentence.text)
        for formula in sentence.formulas:
            usage.hear(" ".join(token.note or token.text for token in formula.maths.tokens if token.word or token.note))
            for line in formula.lines:
                _see(line, usage)
    return usage


def _see(line: Line, usage: Usage) -> None:
    for side in line.sides:
        if side.written:
            usage.see(side.written)
            usage.mentions.update(_mentions(side.written))
    first = line.sides[0].written
    if first is None:
        return
    if first.op == "sym" and line.equates:
        usage.equated.add(first.name)
    if "probability" not in usage.talk and _defines_e(line):
        usage.talk.add("E is a function")
    if not line.signs:
        usage.introduced.update(subject.name for subject in subjects(first))
        if not first.free:
            usage.talk.add("numbers")


def _mentions(written: Node) -> Iterator[str]:
    """Each letter in a formula, with its subscript where it has one."""
    for parent in make("add", written).walk():
        if parent.op != "sub":
            yield from (node.name for node in parent.args if node.op == "sym")
        elif parent.args[0].op == "sym":
            yield f"{parent.args[0].name}_{parent.name}"


def _defines_e(line: Line) -> bool:
    """In E(w) = (y - wx)^2 the E is an error or an energy, not an expectation."""
    if len(line.sides) < 2:
        return False
    left, right = line.sides[0].written, line.sides[1].written
    if not (left and right and left.op == "fn" and left.name == "E" and line.sides[0].tokens[1].text == "("):
        return False
    variable = left.args[1]
    return variable.op == "sym" and variable.name in right.free and all(node.name != "E" for node in right.walk())
