"""Write a plan on a page."""

from collections.abc import Mapping, Sequence

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import plain, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.shorten import length, shorten
from derive.deriving.lines import DerivedLine
from derive.deriving.naming import field_name, hat
from derive.deriving.solving.conditions import as_assumption
from derive.deriving.solving.plan import Certificate, Plan, Stage, certify
from derive.deriving.solving.problem import NeededCondition, put
from derive.deriving.solving.sheet import Sheet, take_value
from derive.deriving.variables import Variable
from derive.deriving.wording import listed, listed_maths
from derive.deriving.writer import PageWriter
from derive.reading.names import identifier

Accents = Mapping[sp.Basic, sp.Basic]


def stated_assumptions(plan: Plan) -> str:
    """The sentence that states the solver's own assumptions, or nothing."""
    if not plan.assumed:
        return ""
    return f"We also assume that {listed([as_assumption(each) for each in plan.assumed])}; the problem does not say so."


def result_name(unknown: Variable) -> str:
    """Its name among a derivation's results: `theta`, `sigma2`."""
    typed = unknown.name.replace("^", "").replace("**", "")
    return identifier(typed) if typed.isascii() and typed else field_name(unknown.expr)


def write_plan(plan: Plan, page: PageWriter) -> dict[Variable, DerivedLine]:
    """Write the argument and its conclusion. Each point is boxed and kept as a result, and its line is returned."""
    context = page.context
    context.assumptions += [fact for fact in plan.problem.context.assumptions if fact not in context.assumptions]
    context.traits |= plan.problem.context.traits
    page.draft.joining = True
    lines = write_stages(page, plan.stages, {})
    lines = {each: lines[each].conclude(result_name(each)) for each in plan.problem.unknowns if each in lines}
    for each, line in lines.items():
        if each.over and not is_matrix(line.value):  # the formula may not hold its index, as in p_j = 1/K
            page.draft.results[result_name(each)] = each.stacked(line.value), {}
    page.say(_conclusion(certify(plan), plan.problem.words.optimum, len(plan.stages) > 1))
    page.draft.joining = False
    return lines


def write_stages(
    page: PageWriter, stages: Sequence[Stage], accents: Accents, *, final: bool = True
) -> dict[Variable, DerivedLine]:
    """Write each stage, and return the line of each point. Points have hats if `final`, and tildes otherwise."""
    lines: dict[Variable, DerivedLine] = {}
    accent = "hat" if final else "tilde"
    for place, stage in enumerate(stages):
        if len(stages) > 1 and not (place and stages[place - 1].provisional):
            page.say(f"{'Next' if place else 'First'} we choose {listed_maths(each.expr for each in stage.points)}.")
        if place and stages[place - 1].provisional:
            _write_remainder(page, stages[place - 1], stage)
        lines |= _write_stage(page, stage, accents, accent)
        accents = {
            **accents,
            **{each.letter: hat(each.letter, accent) for each in stage.points if not stage.provisional},
        }
    for stage in reversed([stage for stage in stages if stage.provisional]):
        for each, value in stage.values.items():
            page.say(f"Going back to ${latex(each.expr)}$, we take")
            line = take_value(page, hat(each.expr, accent), substitute(value, accents), "substitute")
            lines[each] = _with_short_values(line, list(lines.values()), page)
            _define_point(page, lines[each])
        accents = {**accents, **{each.letter: hat(each.letter, accent) for each in stage.points}}
    return lines


def _write_stage(page: PageWriter, stage: Stage, accents: Accents, accent: str) -> dict[Variable, DerivedLine]:
    doubtful = stage.conditions and any(
        end not in (0, 1) for each in stage.points for _, end in each.domain.bounds if end.is_number
    )
    direct = not (stage.provisional or stage.clips or doubtful)  # a hat claims that the point lies in the domain
    own = accent if direct else "tilde" if accent == "hat" else "check"
    names = {each.letter: hat(each.letter, own) for each in stage.points}
    lines = dict(
        zip(stage.points, stage.argue(Sheet(page, stage.problem, {**accents, **names}, own == "hat")), strict=False)
    )
    for line in lines.values():
        _define_point(page, line)
    needs = [NeededCondition(substitute(subject, accents), kind).words for subject, kind in stage.conditions]
    if needs:
        page.say(f"This needs {listed(needs)}.")
    if stage.may_reach_open_end and not stage.provisional and stage.problem.accepts_local:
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
        lines[each] = take_value(page, hat(each.expr, accent), allowed, "the best point allowed")
        _define_point(page, lines[each])
    return lines


def _write_remainder(page: PageWriter, before: Stage, stage: Stage) -> None:
    """Write the objective that is left once a provisional stage's points are substituted."""
    names = listed_maths(each.expr for each in before.points)
    page.say(f"With {names} at that value, what is left to {stage.problem.words.optimise} is")
    function, objective = before.problem.function, stage.problem.objective
    if isinstance(function, nodes.Call):
        values = {each.expr: value for each, value in before.values.items()}
        function = nodes.Call(function.body, *[values.get(argument, argument) for argument in function.arguments])
        page.define(stage.problem.function, function, "definition").rewrite(objective, "substitute")
    else:
        page.define(stage.problem.function, objective, "substitute")


def _with_short_values(line: DerivedLine, others: Sequence[DerivedLine], page: PageWriter) -> DerivedLine:
    """Substitute the other points into a line, unless that makes it much longer."""
    value = line.value
    for other in others:
        value = put(value, other.left, other.value)
    if value.has(sp.Sum, nodes.Binder, sp.Inverse) or value == line.value:
        return line
    value = shorten(value, page.context)
    if length(value) > 2 * length(line.value) + 6:
        return line
    return line.rewrite(value, "substitute")


def _define_point(page: PageWriter, line: DerivedLine) -> None:
    """Make a solved point a definition. For sigma^2 it is sigma that is defined, so that all its powers unfold."""
    name, exponent = line.left.args if line.left.is_Pow else (line.left, 1)
    page.context.definitions.pop(line.left, None)
    page.context.definitions[name] = line.value if exponent == 1 else plain(line.value) ** (1 / exponent)


def _conclusion(certificate: Certificate, optimum: str, several: bool) -> str:
    """The sentence that states what the certificate establishes."""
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
