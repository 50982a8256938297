"""The one solver. Each stage finds the best value of some unknowns for all values of those still left, so a plan whose
stages all have grounds ends at the global optimum. Nothing here writes on the page, and no sign is guessed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import plain
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules.parts import varies_with
from derive.algebra.shorten import MAX_DEGREE, degree, length
from derive.deriving.solving import boundary, constraints, curvature, eigenvectors, linear, stationary
from derive.deriving.solving.conditions import granted, is_simple, simple_assumptions
from derive.deriving.solving.forms import is_affine, must_be_positive, regrouped, with_distinct_indices
from derive.deriving.solving.problem import NotSolved, Optimisation, SideCondition, Stage, put
from derive.deriving.variables import Variable
from derive.output.writeups.text import formula

# For one unknown with no constraint on it. The first that applies is used.
TACTICS: tuple[Callable[[Optimisation, Variable], Stage | None], ...] = (
    linear.quadratic,
    linear.covariance,
    stationary.stationary,
    linear.under_a_logarithm,
    boundary.monotone,
    boundary.median,
    boundary.threshold,
    boundary.balance,
    stationary.point_by_point,
)


@dataclass(frozen=True)
class Plan:
    problem: Optimisation
    stages: tuple[Stage, ...]
    assumed: tuple[SideCondition, ...] = ()  # of single letters, beyond what the problem says

    @property
    def closed_form(self) -> bool:
        return all(point is not None for stage in self.stages for point in stage.points.values())


@dataclass(frozen=True)
class Certificate:
    """What has been established about a solution."""

    scope: Literal["global", "global if it exists", "local"]
    unique: bool
    provisos: tuple[SideCondition, ...]


def solve(problem: Optimisation) -> Plan:
    """Raises `NotSolved` with the reason where there is none, or where no tactic applies."""
    if degree(problem.objective) > MAX_DEGREE:  # factoring it would not heed the limit on work
        raise ValueError(f"the objective's degree is above the limit of {MAX_DEGREE}")
    stages = _stages(problem)
    assumed: list[SideCondition] = []
    for condition in (condition for stage in stages for condition in stage.conditions):
        if is_simple(problem, condition):
            assumed.append(condition)
        elif condition.kind != "nonzero":
            assumed += simple_assumptions(granted(problem, assumed), [condition.subject], strict=True) or ()
    if assumed:
        problem = replace(granted(problem, assumed), assumable=())
        stages = _stages(problem)
    return Plan(problem, tuple(stages), tuple(dict.fromkeys(assumed)))


def certify(plan: Plan) -> Certificate:
    conditions = (*plan.assumed, *[condition for stage in plan.stages for condition in stage.conditions])
    local = any(stage.grounds == "local" for stage in plan.stages)
    scope: Literal["global", "global if it exists", "local"] = (
        "local" if local else "global" if plan.closed_form else "global if it exists"
    )
    return Certificate(scope, all(stage.unique for stage in plan.stages), tuple(dict.fromkeys(conditions)))


def _stages(problem: Optimisation) -> list[Stage]:
    """Formulas for as many unknowns as can be had without waiting on a numerical search, and then that search."""
    stages = in_closed_form(problem)
    left = remainder(stages[-1]) if stages else problem
    if not left.unknowns:
        return stages
    if left.constraints:
        raise NotSolved(
            f"no {problem.words.optimum} under these constraints could be both found in closed form and shown to be one"
        )
    search = curvature.numerical(left)
    return [*stages, search, *_stages(remainder(search))]


def in_closed_form(problem: Optimisation) -> list[Stage]:
    """A stage for every unknown; or failing that, for those whose best values do not wait on the others."""
    waiting = []
    for stage in _options(problem):
        if not stage.provisional:
            return [stage, *in_closed_form(remainder(stage))]
        waiting.append(stage)
    for stage in sorted(waiting, key=_cost):
        stages = [stage, *in_closed_form(remainder(stage))]
        if not remainder(stages[-1]).unknowns:
            return stages
    return []


def _cost(stage: Stage) -> tuple[bool, bool, bool, float]:
    """An intercept goes before a slope, and both before a variance."""
    values = list(stage.values.values())
    affine = all(is_affine(value, *[each.expr for each in stage.problem.unknowns]) for value in values)
    inverts = any(value.has(sp.Inverse) for value in (*values, *stage.names.values()))
    return not affine, any(map(is_matrix, values)), inverts, sum(map(length, [*values, *stage.names.values()]))


def _options(problem: Optimisation) -> Iterator[Stage]:
    if not problem.unknowns:
        return
    if problem.constraints or eigenvectors.is_quotient(problem):
        yield from filter(None, map(_in_domain, constraints.options(problem, in_closed_form)))
    tied = sp.Tuple(*[side for sides in problem.constraints for side in sides])
    hemmed = sp.Tuple(*problem.room)
    for unknown in sorted(problem.unknowns, key=lambda each: not varies_with(hemmed, each.expr)):
        if not varies_with(sp.Tuple(problem.objective, tied, hemmed), unknown.expr):
            raise NotSolved(
                f"no {problem.words.optimum} settles {formula(latex(unknown.expr))}: with the other unknowns at their "
                "best, every value of it does equally well"
            )
        if not varies_with(tied, unknown.expr):
            found = next(filter(None, (tactic(problem, unknown) for tactic in TACTICS)), None)
            if found and (stage := _in_domain(found)):
                yield stage


def remainder(stage: Stage) -> Optimisation:
    """The problem that a stage leaves. A point that needs no other unknown keeps its letter, as a known quantity."""
    problem = stage.problem.without(stage.points)
    solved = [each.expr for each in stage.points]
    context = replace(problem.context, definitions={**problem.context.definitions, **stage.names})
    problem = replace(
        problem,
        context=context,
        constraints=tuple(sides for sides in problem.constraints if sides not in stage.used),
        room=tuple(margin for margin in problem.room if not varies_with(margin, *solved)),
    )
    if not stage.provisional:
        return problem

    def settled(expr: sp.Expr) -> sp.Expr:
        for each, value in stage.values.items():
            expr = put(expr, each.expr, value)
        return expr

    objective = regrouped(plain(settled(problem.objective)), [each.expr for each in problem.unknowns])
    facts = [fact for fact in map(settled, context.assumptions) if fact is not sp.true]
    context = replace(context, assumptions=facts)
    split = rules.split_log(objective, context)
    sums = {total: sp.Dummy() for total in split.atoms(sp.Sum)}
    spread = rules.distribute(split.xreplace(sums)).xreplace({mask: total for total, mask in sums.items()})
    objective = min(split, spread, key=length) if not split.has(sp.MatrixSymbol) else split
    name = sp.Symbol(problem.unused("ghuvwqrt"), real=True)
    arguments = [each.expr for each in problem.unknowns]
    return replace(
        problem,
        function=nodes.Call(name, *arguments) if isinstance(problem.function, nodes.Call) else name,
        objective=problem.tidy(with_distinct_indices(objective), context),
        context=context,
        taken=(*problem.taken, stage.problem.function),
        constraints=tuple((settled(left), settled(right)) for left, right in problem.constraints),
    )


def _in_domain(stage: Stage) -> Stage | None:
    """The stage, with what it takes for its points to exist and to lie in their domains."""
    problem = granted(stage.problem, stage.conditions)
    problem = replace(
        problem, context=replace(problem.context, definitions={**problem.context.definitions, **stage.names})
    )
    conditions, clips, marginal = list(stage.conditions), [], False
    deferred = stage.grounds in ("monotone", "flat", "constraint")  # its point is allowed wherever the others are
    for unknown, point in stage.values.items():
        for inside in must_be_positive(point):
            if (needs := problem.require(inside, strict=False)) is None:
                _refuse_outside(stage, unknown)
                return None
            conditions += [SideCondition(subject, "positive") for subject, _ in needs]
        for mark, end in unknown.domain.bounds if not is_matrix(point) and stage.grounds != "flat" else ():
            margin = point - end if mark[0] == ">" else end - point
            sign = granted(problem, conditions).sign(margin)
            if sign and sign.direction > 0 and (margin != 0 or "=" in mark):
                marginal |= not sign.strict and "=" not in mark
            elif deferred and problem.moves(margin):
                continue
            elif "=" in mark and stage.grounds not in ("multipliers", "constraint"):
                clips.append((mark, end))
            elif sign or problem.moves(margin):
                if sign:
                    _refuse_outside(stage, unknown)
                return None
            else:
                conditions.append(
                    SideCondition(
                        granted(problem, conditions).doubtful_part(margin),
                        "non-negative" if "=" in mark else "positive",
                    )
                )
    return replace(stage, conditions=tuple(dict.fromkeys(conditions)), clips=tuple(clips), marginal=marginal)


def _refuse_outside(stage: Stage, unknown: Variable) -> None:
    """A stationary point that can never be reached. With a closed end, another tactic may still find the optimum."""
    problem = stage.problem
    if not stage.provisional and not problem.local and not any("=" in mark for mark, _ in unknown.domain.bounds):
        raise NotSolved(
            f"there is no {problem.words.optimum}: the objective has no stationary point in the domain of "
            f"{formula(latex(unknown.expr))}, and keeps improving towards its edge"
        )
