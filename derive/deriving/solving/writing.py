"""A plan on the page."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, substitute
from derive.algebra.printer import latex
from derive.algebra.shorten import length, shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import hat
from derive.deriving.solving.conditions import as_assumption
from derive.deriving.solving.problem import SideCondition, Stage, put
from derive.deriving.solving.sheet import Sheet, taken
from derive.deriving.variables import Variable, listed

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation
    from derive.deriving.solving.plan import Certificate, Plan

Marks = Mapping[sp.Basic, sp.Basic]


def assumptions(plan: Plan) -> str:
    """The sentence for what we assume and the problem does not say, or nothing."""
    if not plan.assumed:
        return ""
    return f"We also assume that {listed([as_assumption(each) for each in plan.assumed])}; the problem does not say so."


def write_stages(
    page: Derivation, stages: Sequence[Stage], marks: Marks, *, final: bool = True
) -> dict[Variable, DerivedLine]:
    """Each stage in turn, and the line that gives each point. Unless `final`, they are on the way to others."""
    lines: dict[Variable, DerivedLine] = {}
    accent = "hat" if final else "tilde"
    for place, stage in enumerate(stages):
        if len(stages) > 1 and not (place and stages[place - 1].provisional):
            page.say(
                f"{'Next' if place else 'First'} we choose "
                f"{listed([f'${latex(each.expr)}$' for each in stage.points])}."
            )
        if place and stages[place - 1].provisional:
            _write_remainder(page, stages[place - 1], stage)
        lines |= _write_stage(page, stage, marks, accent)
        marks = {**marks, **{each.letter: hat(each.letter, accent) for each in stage.points if not stage.provisional}}
    for stage in reversed([stage for stage in stages if stage.provisional]):
        for each, value in stage.values.items():
            page.say(f"Going back to ${latex(each.expr)}$, we take")
            line = taken(page, hat(each.expr, accent), substitute(value, marks), "substitute")
            lines[each] = _with_short_values(line, list(lines.values()), page)
            remember(page, lines[each])
        marks = {**marks, **{each.letter: hat(each.letter, accent) for each in stage.points}}
    return lines


def _write_stage(page: Derivation, stage: Stage, marks: Marks, accent: str) -> dict[Variable, DerivedLine]:
    doubtful = stage.conditions and any(
        end not in (0, 1) for each in stage.points for _, end in each.domain.bounds if end.is_number
    )
    direct = not (stage.provisional or stage.clips or doubtful)  # a hat claims that the point lies in the domain
    own = accent if direct else "tilde" if accent == "hat" else "check"
    names = {each.letter: hat(each.letter, own) for each in stage.points}
    lines = dict(
        zip(stage.points, stage.argue(Sheet(page, stage.problem, {**marks, **names}, own == "hat")), strict=False)
    )
    for line in lines.values():
        remember(page, line)
    needs = [SideCondition(substitute(subject, marks), kind).words for subject, kind in stage.conditions]
    if needs:
        page.say(f"This needs {listed(needs)}.")
    if stage.marginal and not stage.provisional and stage.problem.local:
        page.say("(Data that put this estimate on an end of its range leave no maximum.)")
    if stage.clips:
        page.say(
            "That point may lie outside the domain. The objective worsens with the distance from it, so the nearest "
            "point of the domain is the best." + " We take" * (not stage.provisional)
        )
    elif not direct and not stage.provisional and lines:
        page.say("We take")
    if direct or stage.provisional:
        return {} if stage.provisional else lines
    for each, line in lines.items():
        allowed = stage.clipped(line.value if line.value.is_number else line.left)
        lines[each] = taken(page, hat(each.expr, accent), allowed, "the best point allowed")
        remember(page, lines[each])
    return lines


def _write_remainder(page: Derivation, before: Stage, stage: Stage) -> None:
    names = listed([f"${latex(each.expr)}$" for each in before.points])
    page.say(f"With {names} at that value, what is left to {stage.problem.words.optimise} is")
    function, objective = before.problem.function, stage.problem.objective
    if isinstance(function, nodes.Call):
        values = {each.expr: value for each, value in before.values.items()}
        function = nodes.Call(function.body, *[values.get(argument, argument) for argument in function.arguments])
        page.define(stage.problem.function, function, "definition").rewrite(objective, "substitute")
    else:
        page.define(stage.problem.function, objective, "substitute")


def _with_short_values(line: DerivedLine, others: Sequence[DerivedLine], page: Derivation) -> DerivedLine:
    """A formula with the other points put in, where that does not lengthen it much."""
    value = line.value
    for other in others:
        value = put(value, other.left, other.value)
    if value.has(sp.Sum, nodes.Binder, sp.Inverse) or value == line.value:
        return line
    value = shorten(value, page.context)
    if length(value) > 2 * length(line.value) + 6:
        return line
    return line.rewrite(value, "substitute")


def remember(page: Derivation, line: DerivedLine) -> None:
    """Let later results use a point. A square is kept by its root, which stands in all of its powers."""
    name, exponent = line.left.args if line.left.is_Pow else (line.left, 1)
    page.context.definitions.pop(line.left, None)
    page.context.definitions[name] = line.value if exponent == 1 else plain(line.value) ** (1 / exponent)


def conclusion(certificate: Certificate, optimum: str, several: bool) -> str:
    """The sentence that says what has been established, and no more."""
    if certificate.scope == "local":
        return (
            f"Nothing here shows that a stationary point is the {optimum}: it is a local one if the second-order "
            "check holds there."
        )
    if certificate.scope == "global if it exists":
        return f"So a local {optimum}, if there is one, is a global {optimum}."
    how = "Each unknown was given its best value for all values of those after it, so" if several else "So"
    provided = ", provided that what it needs holds" * any(not each.is_generic for each in certificate.provisos)
    return f"{how} this is {'the' if certificate.unique else 'a'} global {optimum}{provided}."
