"""The solver as a script calls it: on a line of its page, under the script's assumptions."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra.build import BINDERS, plain
from derive.algebra.printer import latex
from derive.algebra.rules.parts import letter_of
from derive.deriving.declarations import variable_of
from derive.deriving.lines import DerivedLine
from derive.deriving.solving.curvature import curvature, is_strict, write_curvature
from derive.deriving.solving.problem import MAXIMISE, MINIMISE, Optimisation
from derive.deriving.solving.sheet import Sheet
from derive.deriving.wording import listed
from derive.deriving.writer import PageWriter


def problem_on(page: PageWriter, function: DerivedLine, sense: int, variables: Sequence[sp.Expr]) -> Optimisation:
    """The problem of optimising a line's value over the variables."""
    objective = plain(function.value)
    ranges = {limits[0]: tuple(limits) for binder in objective.atoms(*BINDERS) for limits in binder.limits}
    unknowns = [
        replace(
            variable_of(each, page.context),
            over=tuple(
                ranges[index] for index in ranges if each.has(index) and index not in letter_of(each).free_symbols
            ),
        )
        for each in variables
    ]
    context = replace(page.context, assumptions=list(page.context.assumptions))
    return Optimisation(function.left, objective, sense, tuple(unknowns), context)


def certify_stationary_points(
    page: PageWriter, function: DerivedLine, slopes: Sequence[DerivedLine]
) -> list[DerivedLine]:
    """Write that the function is convex or concave, and what follows. Returns the second derivatives."""
    problem = problem_on(page, function, MINIMISE, [slope.left.variables[0] for slope in slopes])
    found = curvature(problem, problem.unknowns)
    senses = [each for each in (problem, replace(problem, sense=MAXIMISE)) if found and found.holds(each)]
    if not found or not senses:
        names = listed([latex(each.expr) for each in problem.unknowns])
        raise ValueError(f"the function's form does not show that it is convex or concave in {names}")
    sheet, words = Sheet(page, senses[0], {}), senses[0].words
    seconds = write_curvature(sheet, found, slopes)
    strictly, which = ("strictly ", "the one") if is_strict(senses[0], seconds) else ("", "a")
    page.say(f"So the function is {strictly}{words.curved}, and a stationary point is {which} global {words.optimum}.")
    return seconds
