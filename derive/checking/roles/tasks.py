"""A formula as the logarithm, derivative or optimiser that the prose says it is, whatever name it gets."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from derive.checking.doubts.case import Doubt
from derive.checking.roles.context import DocumentState, Link
from derive.checking.roles.costs import Costs
from derive.checking.roles.forms import base_of, core, derivative_order
from derive.checking.roles.reading import Claim, Define, Reading
from derive.checking.roles.working import Equation
from derive.checking.searching.relations import Test
from derive.checking.trials.edits import text_of
from derive.checking.trials.questions import Term, ask_relation, names_of
from derive.reading.blocks import ReadError, Span
from derive.reading.definitions import is_name
from derive.reading.meaning.unfold import Unfolder
from derive.reading.names import estimated, light, readable, stem
from derive.reading.prose.statements import SetToZero
from derive.reading.prose.tasks import Task
from derive.reading.tree import NAMED, ZERO, Node, function, make, relation, replace, sym
from derive.reading.usage import COUNTERS

ANNOUNCED = -1  # the cost of a claim that the prose announces: less than that of a new name


class TaskFunction(NamedTuple):
    """The function that a task is about."""

    tree: Node
    span: Span | None
    shown: str
    doubts: tuple[Doubt, ...] = ()  # that it is the one meant


def announced(link: Link, costs: Costs) -> Iterator[Reading]:
    task, (left, right) = link.statement.task, link.sides
    if not task or not link.first or link.sign != "=" or not is_name(left) or link.known or link.cue.stipulates:
        return
    if task.operation == "likelihood" or right.has("diff", "argmax", "argmin", "opaque") or not right.free:
        return  # it only says what is to be worked out
    for count, objective in enumerate(_objectives(link.context, task, left)):
        if objective.tree.name in right.free and task.operation != "log":
            return
        if not task.of and _is_another_model(objective.tree, right, link.context, task):
            continue
        for tree, test, varying, subject in _targets(link, task, objective):
            ask = ask_relation(Term.known(tree, objective.span), "=", link.right, test, varying)
            presumed = ("terms that are constant were left out",) if test == "constant" else ()
            cost, lessons = ANNOUNCED + bool(count or presumed), (Define(left, right),)
            yield Claim(cost, ask, objective.span, link.right.span, lessons, objective.doubts, None, subject, presumed)


def _is_another_model(objective: Node, formula: Node, context: DocumentState, task: Task) -> bool:
    """Whether each has a name that the other lacks. A logarithm drops none, so there the formula's is enough."""
    written = (_written_out(tree, context) for tree in (objective, formula))
    a, b = (
        {(node.op, light(estimated(node.name))) for node in tree.walk() if node.op in NAMED and node.name in tree.free}
        - {("sym", name) for name in (*COUNTERS, *context.scope.usage.counts)}
        for tree in written
    )
    return bool(b - a and (a - b or task.operation == "log"))


def _targets(link: Link, task: Task, objective: TaskFunction) -> Iterator[tuple[Node, Test, tuple[str, ...], str]]:
    """What the right side should equal: a tree, the kind of test, what varies, and words for it."""
    left, context = link.left.tree, link.context
    if task.operation == "log":
        tree = function("log", objective.tree)
        tree, words = (make("neg", tree), "the negative log") if task.negated else (tree, "the log")
        yield tree, "holds", (), f"{words} of {objective.shown}"
        if left.op == "call" and left.args[0].op == "sym":
            yield tree, "constant", names_of(left.args[0]), f"{words} of {objective.shown}"
    elif task.operation.endswith("derivative"):
        for variable in _variables(context, task, objective)[:1]:
            tree = make("diff", objective.tree, variable, name="nabla")
            tree = make("diff", tree, variable) if task.operation.startswith("second") else tree
            yield tree, "holds", (), f"the {task.operation} of {objective.shown}"
    elif (variable := _renamed(left, estimated)).free <= _written_out(objective.tree, context).free:
        others = [name for name in sorted(link.right.tree.free) if estimated(name) != name]
        hats = {sym(estimated(name)): sym(name) for name in others}
        for other in _variables(context, task, objective):
            hat = _renamed(other, lambda name: rf"\hat{{{name}}}")
            if base_of(other) != base_of(variable) and link.scope.definitions.find(hat):
                hats[other] = hat  # the other parameters are at their own best values
        body = replace(_written_out(objective.tree, context), hats)
        yield (
            make("argmax" if task.operation == "maximiser" else "argmin", body, variable),
            "holds",
            (),
            f"the {task.operation} of {objective.shown}",
        )


def _renamed(node: Node, rename: Callable[[str], str]) -> Node:
    return sym(rename(node.name)) if node.op == "sym" else node.map(lambda arg: _renamed(arg, rename))


def _written_out(tree: Node, context: DocumentState) -> Node:
    return Unfolder.small(context.scope, "latest")(tree)


def _objectives(context: DocumentState, task: Task, new: Node | None = None) -> Iterator[TaskFunction]:
    """The function that the sentence names; or else the last ones that were defined, the newest first."""
    scope = context.scope
    named = Term.of(task.of, scope).readable if task.of else None
    if named is not None and named != new and (not new or named.name != new.name):
        known = scope.definitions.find(named)
        if known or not is_name(named):
            yield TaskFunction(named, known.span if known else named.span, text_of(named, "the function"))
        return
    recent = [found for name in context.functions[::-1][:3] if (found := scope.definitions.find(name))]
    recent = [found for found in recent if not scope.is_distant(found.name.name)]
    if task.operation == "log":
        recent = [found for found in recent if not _is_logarithm(found.latest) and _is_function_of(found.name, new)]
    for found in recent[:2]:
        shown = readable(found.name.name)
        is_plain = found.name.op == "call" and stem(found.name.name) not in ("p", "P", "f") or len(recent) == 1
        doubt = Doubt("unclear-role", f"this is not the {task.operation} of {shown}", "name the function that is meant")
        needs_log = task.of_log and not _is_logarithm(found.latest)
        tree = function("log", found.name) if needs_log else found.name
        yield TaskFunction(tree, found.span, f"log {shown}" if needs_log else shown, () if is_plain else (doubt,))


def _is_logarithm(tree: Node) -> bool:
    return tree.op in ("add", "sum", "neg") or any(node.name in ("log", "ln") for node in tree.walk())


def _is_function_of(name: Node, new: Node | None) -> bool:
    """Whether two functions have the same first argument, as a likelihood and its logarithm do."""
    return new is None or name.op != "call" or new.op != "call" or name.args[0] == new.args[0]


def _variables(context: DocumentState, task: Task | None, objective: TaskFunction) -> list[Node]:
    scope, tree = context.scope, objective.tree
    if task and task.variable and (named := Term.of(task.variable, scope).readable):
        parts = named.args if named.op == "tuple" else (named,)
        if all(is_name(part) for part in parts):
            return list(parts)
    call = tree.args[0] if tree.op == "fn" else tree
    if call.op == "call":
        return [arg for arg in call.args if arg.op != "given"]
    return [scope.active] if scope.active and scope.active.free <= _written_out(tree, context).free else []


def stationary(context: DocumentState, phrase: SetToZero) -> list[Equation]:
    """The equations that "set it to zero" imposes without writing them."""
    scope = context.scope
    named = Term.of(phrase.named, scope) if phrase.named else None
    if named and named.readable and named.tree.has("diff"):
        return [Equation(relation(named.tree, "=", ZERO), named.span)]
    worked = [found for name in context.derivatives if (found := scope.definitions.find(name))]
    if slopes := [found for found in worked if derivative_order(found.name) < 2] or worked[-1:]:
        subject = _differentiated(slopes[-1].name)
        newest = {core(found.name).args[-1:]: found for found in slopes if _differentiated(found.name) == subject}
        return [Equation(relation(found.latest, "=", ZERO), found.span) for found in newest.values()]
    chain, task = context.chain, phrase.task
    if (
        not task
        and chain
        and not chain.is_solving
        and re.search(r"(?i)\b(this|it|that|expression|which)\b", phrase.words)
    ):
        last = chain.last.readable
        return [Equation(relation(last, "=", ZERO), chain.last.span)] if last and last.free else []
    with suppress(ReadError):
        for objective in _objectives(context, task or Task("derivative")):
            return [
                Equation(
                    relation(make("diff", objective.tree, variable, name="nabla"), "=", ZERO),
                    objective.span,
                    f"setting the derivative of {objective.shown} to zero",
                    objective.doubts,
                )
                for variable in _variables(context, task, objective)
            ]
    return []


def _differentiated(derivative: Node) -> Node | str:
    body = core(derivative).args[0] if derivative_order(derivative) else derivative
    return light(body.name) if body.op == "call" else body
