"""A table stands for a density only up to the unit of its variable: a density may exceed 1, and a probability not."""

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.searching.relations import Problem
from derive.checking.trials.posing import Attempt
from derive.reading.names import light
from derive.reading.scope import Scope
from derive.reading.tree import INEQUALITIES, ONE, Node, make, num

_UNITS = (num(1000), make("div", ONE, num(1000)))


def in_other_units(attempt: Attempt, scope: Scope) -> Iterator[Problem]:
    """An inequality about continuous variables, with their tables made narrower, and then wider."""
    problem, written = attempt.problem, attempt.question.conclusion
    if not problem or problem.conclusion.name not in INEQUALITIES or not problem.conclusion.has("pdf"):
        return
    letters = {light(name).lower() for name, facts in scope.facts.items() if "continuous" in facts.traits}
    is_integrated = any(node.op == "over" and node.span and r"\int" in node.span.text for node in written.walk())
    summed = {node.name for node in problem.conclusion.walk() if node.op == "over"}
    if variables := summed if is_integrated else summed & letters:
        yield from (replace(problem, conclusion=_scaled(problem.conclusion, variables, unit)) for unit in _UNITS)


def weighs_a_point(tree: Node, scope: Scope) -> bool:
    """Whether it has the probability that a continuous variable equals something, which is not its density there."""
    events = (node.args[0] for node in tree.walk() if node.op == "P")
    return any(event.name == "=" and "continuous" in scope.about(event.args[0].name).traits for event in events)


def _scaled(node: Node, variables: set[str], unit: Node) -> Node:
    inner = node.map(lambda arg: _scaled(arg, variables, unit))
    if node.op == "over" and node.name in variables:
        return make("div", inner, unit)
    count = sum(arg.op == "value" and arg.name in variables for arg in node.args) if node.op == "pdf" else 0
    return make("mul", *[unit] * count, inner) if count else inner
