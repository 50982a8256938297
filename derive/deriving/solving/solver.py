"""The solver, which tries tactics on one unknown after another and writes nothing.

Each stage finds the best value of some unknowns for all values of the remaining ones. So a plan with no local stage
ends at the global optimum.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import plain
from derive.algebra.dependence import is_affine, must_be_positive
from derive.algebra.nodes import is_matrix
from derive.algebra.rules.parts import varies_with
from derive.algebra.shorten import MAX_DEGREE, degree, length
from derive.deriving.solving import (
    boundary,
    constraints,
    corners,
    covariance,
    curvature,
    eigenvectors,
    linear,
    squares,
    stationary,
)
from derive.deriving.solving.conditions import granted, is_assumable, simple_assumptions
from derive.deriving.solving.forms import distributed, regrouped, with_distinct_indices
from derive.deriving.solving.plan import Plan, Stage
from derive.deriving.solving.problem import NeededCondition, NotSolved, Optimisation, put
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode

# For one unknown with no constraint on it. The first that applies is used.
TACTICS: tuple[Callable[[Optimisation, Variable], Stage | None], ...] = (
    linear.quadratic,
    covariance.covariance,
    stationary.stationary,
    linear.under_a_logarithm,
    boundary.monotone,
    corners.median,
    corners.threshold,
    corners.balance,
    stationary.point_by_point,
)
_MOST_DEAD_ENDS = 64  # enough for every order of four unknowns; trying all orders of more takes factorial time


def solve(problem: Optimisation) -> Plan:
    """A plan for the problem. Raises `NotSolved` if there is no optimum, or no tactic applies."""
    if degree(problem.objective) > MAX_DEGREE:  # factoring it could not be interrupted
        raise ValueError(f"the objective's degree is above the limit of {MAX_DEGREE}")
    stages = _stages(problem)
    assumed: list[NeededCondition] = []
    for condition in (condition for stage in stages for condition in stage.conditions):
        if is_assumable(problem, condition):
            assumed.append(condition)
        elif condition.kind != "nonzero":
            assumed += simple_assumptions(granted(problem, assumed), [condition.subject], strict=True) or ()
    if assumed:
        problem = replace(granted(problem, assumed), assumable=())
        stages = _stages(problem)
    return Plan(problem, tuple(stages), tuple(dict.fromkeys(assumed)))


def _stages(problem: Optimisation) -> list[Stage]:
    """The stages in closed form, then a numerical search for the unknowns that are left, then those that follow it."""
    stages = _in_closed_form(problem)
    left = _remainder(stages[-1]) if stages else problem
    if not left.unknowns:
        return stages
    if left.constraints:
        raise NotSolved(
            f"no {problem.words.optimum} under these constraints could be both found in closed form and shown to be one"
        )
    search = curvature.numerical(left)
    return [*stages, search, *_stages(_remainder(search))]


def _in_closed_form(problem: Optimisation) -> list[Stage]:
    """Stages for all the unknowns; or failing that, for those whose best values do not depend on the others."""
    stage = squares.completed_squares(problem)
    return [stage] if stage else _one_at_a_time(problem, [])


def _one_at_a_time(problem: Optimisation, dead_ends: list[Stage]) -> list[Stage]:
    """Search depth first for an order in which each unknown has a closed form. Failures are added to `dead_ends`."""
    waiting = []
    for stage in _possible_stages(problem):
        if not stage.provisional:
            return [stage, *_one_at_a_time(_remainder(stage), dead_ends)]
        waiting.append(stage)
    for stage in sorted(waiting, key=_cost):
        stages = [stage, *_one_at_a_time(_remainder(stage), dead_ends)]
        if not _remainder(stages[-1]).unknowns:
            return stages
        dead_ends.append(stage)
        if len(dead_ends) >= _MOST_DEAD_ENDS:
            break
    return []


def _cost(stage: Stage) -> tuple[bool, bool, bool, float]:
    """The order in which to try provisional stages: an intercept before a slope, and both before a variance."""
    values = list(stage.values.values())
    affine = all(is_affine(value, *[each.expr for each in stage.problem.unknowns]) for value in values)
    inverts = any(value.has(sp.Inverse) for value in (*values, *stage.names.values()))
    return not affine, any(map(is_matrix, values)), inverts, sum(map(length, [*values, *stage.names.values()]))


def _possible_stages(problem: Optimisation) -> Iterator[Stage]:
    if not problem.unknowns:
        return
    if problem.constraints or eigenvectors.is_quotient(problem):
        yield from filter(None, map(_in_domain, constraints.constraint_stages(problem, _in_closed_form)))
    constrained = sp.Tuple(*[side for sides in problem.constraints for side in sides])
    for unknown in sorted(problem.unknowns, key=lambda each: not problem.has_margin_in(each.expr)):
        if not varies_with(sp.Tuple(problem.objective, constrained, *problem.margins), unknown.expr):
            raise NotSolved(
                f"no {problem.words.optimum} settles {as_unicode(unknown.expr)}: with the other unknowns at their "
                "best, every value of it does equally well"
            )
        if not varies_with(constrained, unknown.expr):
            found = next(filter(None, (tactic(problem, unknown) for tactic in TACTICS)), None)
            if found and (stage := _in_domain(found)):
                yield stage


def _remainder(stage: Stage) -> Optimisation:
    """The problem left after a stage. A provisional point is substituted, and any other becomes a known symbol."""
    problem = stage.problem.without(stage.points).defining(stage.names)
    solved, context = [each.expr for each in stage.points], problem.context
    problem = replace(
        problem,
        constraints=tuple(sides for sides in problem.constraints if sides not in stage.used),
        margins=tuple(margin for margin in problem.margins if not varies_with(margin, *solved)),
    )
    if not stage.provisional:
        return problem

    def substituted(expr: sp.Expr) -> sp.Expr:
        for each, value in stage.values.items():
            expr = put(expr, each.expr, value)
        return expr

    objective = regrouped(plain(substituted(problem.objective)), [each.expr for each in problem.unknowns])
    facts = [fact for fact in map(substituted, context.assumptions) if fact is not sp.true]
    context = replace(context, assumptions=facts)
    split = rules.split_log(objective, context)
    objective = split if split.has(sp.MatrixSymbol) else min(split, distributed(split, split.atoms(sp.Sum)), key=length)
    name = sp.Symbol(problem.unused("ghuvwqrt"), real=True)
    arguments = [each.expr for each in problem.unknowns]
    return replace(
        problem,
        function=nodes.Call(name, *arguments) if isinstance(problem.function, nodes.Call) else name,
        objective=problem.tidy(with_distinct_indices(objective), context),
        context=context,
        taken=(*problem.taken, stage.problem.function),
        constraints=tuple((substituted(left), substituted(right)) for left, right in problem.constraints),
    )


def _in_domain(stage: Stage) -> Stage | None:
    """The stage with the conditions and clipping that keep its points in their domains; None if nothing does."""
    problem = granted(stage.problem, stage.conditions).defining(stage.names)
    conditions, clips, may_reach_open_end = list(stage.conditions), [], False
    deferred = stage.grounds in ("monotone", "flat", "constraint")  # its point is allowed wherever the others are
    for unknown, point in stage.values.items():
        for inside in must_be_positive(point):
            if (needs := problem.require(inside, strict=False)) is None:
                _refuse_outside(stage, unknown)
                return None
            conditions += [NeededCondition(subject, "positive") for subject, _ in needs]
        for bound in unknown.domain.bounds if not is_matrix(point) and stage.grounds != "flat" else ():
            margin = bound.margin(point)
            sign = granted(problem, conditions).sign(margin)
            if sign and sign.direction > 0 and (margin != 0 or bound.is_closed):
                may_reach_open_end |= not sign.strict and not bound.is_closed
            elif deferred and problem.has_unknown(margin):
                continue
            elif bound.is_closed and stage.grounds not in ("multipliers", "constraint"):
                clips.append(bound)
            elif sign or problem.has_unknown(margin):
                if sign:
                    _refuse_outside(stage, unknown)
                return None
            else:
                subject = granted(problem, conditions).doubtful_part(margin)
                conditions.append(NeededCondition(subject, "non-negative" if bound.is_closed else "positive"))
    return replace(
        stage, conditions=tuple(dict.fromkeys(conditions)), clips=tuple(clips), may_reach_open_end=may_reach_open_end
    )


def _refuse_outside(stage: Stage, unknown: Variable) -> None:
    """Raise `NotSolved` for a stationary point outside the domain, unless a closed end may still be the optimum."""
    problem = stage.problem
    if not stage.provisional and not problem.accepts_local and not unknown.domain.closed_ends:
        raise NotSolved(
            f"there is no {problem.words.optimum}: the objective has no stationary point in the domain of "
            f"{as_unicode(unknown.expr)}, and keeps improving towards its edge"
        )
