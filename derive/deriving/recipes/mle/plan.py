"""How to maximise the log-likelihood, one parameter at a time. Nothing here writes on the page.

Each stage finds the best value of one parameter for all values of those still left, so the last ends at the global
maximum.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import sympy as sp

from derive.algebra import rules
from derive.algebra.build import substitute
from derive.algebra.differentials import derivative
from derive.algebra.nodes import Largest, Smallest
from derive.algebra.rules import Context, Rule, solving
from derive.algebra.rules.parts import depends, everywhere
from derive.deriving.naming import hat
from derive.deriving.recipes.mle.model import Model, Parameter
from derive.deriving.recipes.mle.probes import MEDIAN, Probes


@dataclass(frozen=True)
class Stage:
    parameter: Parameter
    kind: Literal["stationary", "edge", "flat", "median"]
    point: sp.Expr  # where the maximum is, the parameter's own domain aside
    rejected: tuple[sp.Expr, ...] = ()  # the other roots
    concave: bool = False
    rising: bool = False  # towards the edge
    room: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)  # what the sample allows, where the support moves
    clips: tuple[tuple[str, sp.Expr], ...] = ()  # closed ends of the domain that the point may pass
    may_leave: bool = False  # for some samples the point is at an end of the domain, or past an open one
    provisional: bool = False  # the point depends on parameters that are still left

    def clipped(self, point: sp.Expr) -> sp.Expr:
        for sign, end in self.clips:
            point = (sp.Max if sign[0] == ">" else sp.Min)(end, point, evaluate=False)
        return point

    @property
    def value(self) -> sp.Expr:
        return self.clipped(self.point)


def opening(symbol: sp.Symbol) -> Rule:
    """Split the sums that hold a parameter, where that brings it out of them."""

    def split(total: sp.Sum) -> sp.Expr:
        if not depends(total, symbol):
            return total
        body = sp.expand_power_exp(sp.expand_log(sp.expand_power_base(total.function)))
        whole = {part: sp.Dummy() for part in body.atoms(sp.Add) if not (part.has(symbol) and part.has(sp.Indexed))}
        body = rules.distribute(body.xreplace(whole)).xreplace({mask: part for part, mask in whole.items()})
        opened = rules.split_sum(sp.Sum(body, *total.limits))
        return total if any(depends(inner, symbol) for inner in opened.atoms(sp.Sum)) else opened

    return Rule(lambda expr, context: everywhere(expr, sp.Sum, split), "split the sum")


def make_plan(model: Model, objective: sp.Expr, context: Context, probes: Probes) -> list[Stage]:
    """A stage for every parameter; or failing that, for those whose estimates do not wait on the others."""
    stages: list[Stage] = []
    left, support = list(model.parameters), model.support
    while left:
        found: list[Stage] = []
        for parameter in sorted(left, key=lambda each: each.symbol not in support.symbols):
            others = [each.symbol for each in left if each is not parameter]
            if parameter.symbol in support.symbols:
                stage = _edge(replace(model, support=support), parameter, objective, probes)
            else:
                stage = _median(model, parameter, objective, probes) or _stationary(
                    parameter, objective, context, probes
                )
            if stage and (stage := _in_domain(stage, objective, probes)):
                found.append(replace(stage, provisional=stage.point.has(*others)))
                if not found[-1].provisional:
                    break
        if not found:
            return [stage for place, stage in enumerate(stages) if not any(s.provisional for s in stages[: place + 1])]
        stages.append(stage := min(found, key=lambda each: each.provisional))
        left.remove(stage.parameter)
        variable = stage.parameter.variable
        probes = probes.where(probes.inside(stage.parameter, stage.value, stage.parameter.domain))
        probes = probes.with_value(hat(variable), stage.value).with_value(variable, stage.value)
        objective = settled(objective, stage)
        support = replace(support, bounds=tuple((sign, settled(end, stage)) for sign, end in support.bounds))
    return stages


def settled(expr: sp.Expr, stage: Stage) -> sp.Expr:
    """With the stage's parameter at its best value."""
    variable, symbol = stage.parameter.variable, stage.parameter.symbol
    if not stage.provisional:
        return substitute(expr, {symbol: hat(symbol)})
    return substitute(expr, {symbol: sp.sqrt(stage.value) if variable.is_Pow else stage.value})


def _stationary(parameter: Parameter, objective: sp.Expr, context: Context, probes: Probes) -> Stage | None:
    variable, symbol = parameter.variable, parameter.symbol
    score = opening(symbol)(derivative(objective, variable))
    if parameter.domain.discrete or any(depends(part, symbol) for part in score.atoms(sp.Sum, sp.sign)):
        return None
    roots = _roots(score, variable, context)
    inside = [root for root in roots if probes.inside(parameter, root).any()]
    if len(inside) != 1:
        return None
    curvature = derivative(score, variable)
    concave = probes.sign(curvature) == -1
    at_root = probes.where(probes.inside(parameter, inside[0])).with_value(variable, inside[0])
    if not concave and at_root.sign(curvature) != -1:
        return None
    rejected = tuple(root for root in roots if root != inside[0])
    return Stage(parameter, "stationary", inside[0], rejected, concave)


def _roots(score: sp.Expr, variable: sp.Expr, context: Context) -> list[sp.Expr]:
    """The real ones. Cardano's formula is no closed form that anyone wants."""
    try:
        left, right, _ = [(score, 0, ""), *solving.rearrange(score, sp.S.Zero, [variable], context)][-1]
    except solving.NoClosedForm:
        return []
    unknown = variable.free_symbols.pop()
    powers = {term.as_independent(unknown, as_Add=False)[1] for term in sp.Add.make_args(left)}
    if len(powers) > 2 or any(power.has(sp.log) for power in powers) and len(powers) > 1:
        return []
    if len(powers) == 1 and (power := powers.pop()).as_base_exp()[0] == unknown and unknown.is_positive:
        exponent = power.as_base_exp()[1] / variable.as_base_exp()[1]
        return [
            rules.parts.product(1 / sp.Add(*[term / power for term in sp.Add.make_args(left)]), right) ** (1 / exponent)
        ]
    if left.is_polynomial(unknown) and len(powers) == 2:
        if powers != {variable, variable**2}:
            return []
        a, b = (sp.Add(*[t / p for t in left.args if not (t / p).has(unknown)]) for p in (variable**2, variable))
        spread = sp.sqrt(b**2 + 4 * a * right)
        if not sp.factor(b**2 + 4 * a * right).is_Pow:
            return [(spread - b) / (2 * a), (-spread - b) / (2 * a)]
    allowed, rejected = solving.roots(left - right, variable, Context())
    return [root for root in (*allowed, *rejected) if not root.has(sp.I)]


def _median(model: Model, parameter: Parameter, objective: sp.Expr, probes: Probes) -> Stage | None:
    """The parameter occurs only in the total distance to the observations, and that counts against it."""
    distance = sp.Sum(abs(model.observation - parameter.variable), model.limits)
    weight = objective.coeff(distance)
    if weight == 0 or sp.expand(objective - weight * distance).has(parameter.symbol) or weight.has(parameter.symbol):
        return None
    return Stage(parameter, "median", MEDIAN(model.sample)) if probes.sign(weight) == -1 else None


def _edge(model: Model, parameter: Parameter, objective: sp.Expr, probes: Probes) -> Stage | None:
    """The sample must lie in the support, which bounds the parameter; a monotone likelihood peaks at that bound."""
    variable = parameter.variable
    smallest, largest = (extreme(model.observation, model.limits) for extreme in (Smallest, Largest))
    limits = [(model.support.low, smallest, 1), (model.support.high, largest, -1)]
    if model.support.low == -model.support.high:
        limits = [(model.support.high, Largest(abs(model.observation), model.limits), -1)]
    floors, ceilings = [], []
    for end, extreme, side in limits:
        if end.has(parameter.symbol):
            slope, roots = probes.sign(derivative(end, variable)), _roots(end - extreme, variable, Context())
            if not slope or len(roots) != 1:
                return None
            (ceilings if slope == side else floors).append(roots[0])
    room = _one(sp.Max, floors, -sp.oo), _one(sp.Min, ceilings, sp.oo)
    direction = probes.sign(derivative(objective, variable))
    if direction == 0 and floors and ceilings and not parameter.domain.discrete:
        return Stage(parameter, "flat", sum(room) / 2, room=room)
    if not direction or (point := room[direction > 0]).is_infinite:
        return None
    if parameter.domain.discrete and not probes.inside(parameter, point).all():
        return None
    return Stage(parameter, "edge", point, rising=direction > 0, room=room)


def _one(combine: Callable[..., sp.Expr], limits: Sequence[sp.Expr], otherwise: sp.Expr) -> sp.Expr:
    return combine(*limits, evaluate=False) if len(limits) > 1 else limits[0] if limits else otherwise


def _in_domain(stage: Stage, objective: sp.Expr, probes: Probes) -> Stage | None:
    """The stage, held to the parameter's domain; None if any trial has a likelier value than the one it gives."""
    parameter, domain = stage.parameter, stage.parameter.domain
    defined = ~np.isnan(probes.values(stage.point))
    clips = [
        (sign, end)
        for sign, end in domain.bounds
        if sign[-1] == "=" and (defined & ~probes.inside(parameter, stage.point, type(domain)(((sign, end),)))).any()
    ]
    stage = replace(stage, clips=tuple(clips))
    inside = probes.inside(parameter, stage.value, domain if clips else None)
    probes = probes.where(inside)
    best, other = probes.with_value(parameter.variable, stage.value).values(objective), probes.values(objective)
    if not inside.any() or (best < other - 1e-7 * (1 + np.abs(other))).any():
        return None
    return replace(stage, may_leave=not inside.all())
