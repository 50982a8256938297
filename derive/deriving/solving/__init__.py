"""The one engine for optimisation problems: `solve` makes a plan, `certify` says what it shows, `write` sets it out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.algebra.nodes import Stack, is_matrix
from derive.deriving.naming import field_name
from derive.deriving.solving.plan import Certificate, Plan, certify, solve
from derive.deriving.solving.problem import MAXIMISE, MINIMISE, NotSolved, Optimisation
from derive.deriving.solving.writing import assumptions, conclusion, write_stages
from derive.reading.names import identifier

if TYPE_CHECKING:
    from derive.deriving.derivation import Derivation
    from derive.deriving.lines import DerivedLine
    from derive.deriving.variables import Variable

__all__ = [
    "MAXIMISE",
    "MINIMISE",
    "Certificate",
    "NotSolved",
    "Plan",
    "Optimisation",
    "assumptions",
    "certify",
    "result_name",
    "solve",
    "write",
]


def result_name(unknown: Variable) -> str:
    """Its name among a derivation's results: `theta`, `sigma2`."""
    typed = unknown.name.replace("^", "").replace("**", "")
    return identifier(typed) if typed.isascii() and typed else field_name(unknown.expr)


def write(plan: Plan, page: Derivation) -> dict[Variable, DerivedLine]:
    """The argument, with each point boxed and kept as a result, and then the sentence that its certificate allows."""
    page.context.assumptions += [
        fact for fact in plan.problem.context.assumptions if fact not in page.context.assumptions
    ]
    page.context.traits |= plan.problem.context.traits
    page.draft.joining = True
    lines = write_stages(page, plan.stages, {})
    lines = {each: lines[each].conclude(result_name(each)) for each in plan.problem.unknowns if each in lines}
    for each, line in lines.items():
        if each.over and not is_matrix(line.value):  # the formula may not hold its index, as in p_j = 1/K
            page.draft.results[result_name(each)] = Stack(line.value, each.over[-1]), {}
    page.say(conclusion(certify(plan), plan.problem.words.optimum, len(plan.stages) > 1))
    page.draft.joining = False
    return lines
