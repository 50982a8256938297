"""How to maximise the log-likelihood, one parameter at a time. Nothing here writes on the page.

Each stage finds the best value of one parameter for all values of those still left, so the last ends at the global
maximum.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import sympy as sp

from derive.algebra import rules
from derive.algebra.build import substitute
from derive.algebra.differentials import derivative
from derive.algebra.nodes import Largest, Smallest
from derive.algebra.rules import Context, Rule, solving
from derive.algebra.rules.parts import depends, everywhere, letter_of, product
from derive.algebra.shorten import length
from derive.deriving.naming import hat
from derive.deriving.recipes.limit import OutOfTime, time_limit
from derive.deriving.recipes.mle.model import Domain, Model, Parameter
from derive.deriving.recipes.mle.probes import MEDIAN, Probes

_SECONDS = 2.0  # for SymPy to solve an equation


@dataclass(frozen=True)
class Stage:
    parameter: Parameter
    kind: Literal["stationary", "edge", "flat", "median", "balance"]
    point: sp.Expr  # where the maximum is, the parameter's own domain aside
    rejected: tuple[tuple[sp.Expr, int | None], ...] = ()  # the other roots, each with its sign
    concave: bool = False
    rising: bool = False  # towards the edge
    room: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)  # what the sample allows, where the support moves
    corner: sp.Expr | None = None  # the maximum of two terms that is to be balanced
    clips: tuple[tuple[str, sp.Expr], ...] = ()  # closed ends of the domain that the point may pass
    outside: float = 0  # the share of trials that put the point at an end of the domain, or past an open one
    provisional: bool = False  # the point depends on parameters that are still left

    def clipped(self, point: sp.Expr) -> sp.Expr:
        for sign, end in self.clips:
            point = (sp.Max if sign[0] == ">" else sp.Min)(end, point, evaluate=False)
        return point

    @property
    def value(self) -> sp.Expr:
        return self.clipped(self.point)


def apart(expr: sp.Expr) -> sp.Expr:
    """With logarithms and powers of products taken apart."""
    return sp.expand_power_exp(sp.expand_log(sp.expand_power_base(expr)))


def opening(symbol: sp.Symbol) -> Rule:
    """Split the sums that hold a parameter, where that brings it out of them."""

    def split(total: sp.Sum) -> sp.Expr:
        if not depends(total, symbol):
            return total
        body = apart(total.function)
        whole = {part: sp.Dummy() for part in body.atoms(sp.Add) if not (part.has(symbol) and part.has(sp.Indexed))}
        body = rules.distribute(body.xreplace(whole)).xreplace({mask: part for part, mask in whole.items()})
        opened = rules.split_sum(sp.Sum(body, *total.limits))
        return total if any(depends(inner, symbol) for inner in opened.atoms(sp.Sum)) else opened

    return Rule(lambda expr, context: everywhere(expr, sp.Sum, split), "split the sum")


def make_plan(model: Model, objective: sp.Expr, context: Context, probes: Probes) -> list[Stage]:
    """A stage for every parameter; or failing that, for those whose estimates do not wait on the others."""
    options = []
    for parameter in sorted(model.parameters, key=lambda each: each.symbol not in model.support.symbols):
        if stage := _stage(model, parameter, objective, context, probes):
            if not stage.provisional:
                return _from(stage, model, objective, context, probes)
            options.append(stage)
    for stage in sorted(options, key=lambda each: length(each.point)):
        if len(plan := _from(stage, model, objective, context, probes)) == len(model.parameters):
            return plan
    return []


def _from(stage: Stage, model: Model, objective: sp.Expr, context: Context, probes: Probes) -> list[Stage]:
    """The stage, and a plan for what it leaves."""
    parameter = stage.parameter
    probes = probes.where(probes.inside(parameter, stage.value, parameter.domain))
    probes = probes.with_value(hat(parameter.variable), stage.value).with_value(parameter.variable, stage.value)
    rest = replace(
        model,
        parameters=tuple(each for each in model.parameters if each != parameter),
        support=Domain(tuple(bound for bound in model.support.bounds if not bound[1].has(parameter.symbol))),
    )
    return [stage, *make_plan(rest, profile(objective, stage, context), context, probes)]


def _stage(model: Model, parameter: Parameter, objective: sp.Expr, context: Context, probes: Probes) -> Stage | None:
    if parameter.symbol in model.support.symbols:
        stage = _edge(model, parameter, objective, probes)
    elif any(part.has(parameter.symbol) for part in objective.atoms(sp.Abs, sp.Max, sp.Min)):
        stage = _median(model, parameter, objective, probes) or _balance(parameter, objective, probes)
    else:
        stage = _stationary(parameter, objective, context, probes)
    if not stage or not (stage := _in_domain(stage, objective, probes)):
        return None
    provisional = sp.Tuple(stage.point, *stage.room).has(*set(model.symbols) - {parameter.symbol})
    if provisional and not any(limit.is_infinite for limit in stage.room):  # it would leave the others a constraint
        return None
    return replace(stage, provisional=provisional)


def profile(objective: sp.Expr, stage: Stage, context: Context) -> sp.Expr:
    """The objective with the stage's parameter at its best value."""
    variable, symbol = stage.parameter.variable, stage.parameter.symbol
    if not stage.provisional:
        return substitute(objective, {symbol: hat(symbol)})
    settled = substitute(objective, {symbol: sp.sqrt(stage.value) if variable.is_Pow else stage.value})
    split = rules.split_log(settled, context)
    return min(split, rules.distribute(split), key=length)


def _stationary(parameter: Parameter, objective: sp.Expr, context: Context, probes: Probes) -> Stage | None:
    """The score has one root in the domain, and the second derivative there is negative."""
    variable, symbol = parameter.variable, parameter.symbol
    score = opening(symbol)(derivative(objective, variable))
    if parameter.domain.discrete or any(depends(part, symbol) for part in score.atoms(sp.Sum)):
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
    rejected = tuple((root, probes.sign(root)) for root in roots if root != inside[0])
    return Stage(parameter, "stationary", inside[0], rejected, concave)


def _roots(expr: sp.Expr, variable: sp.Expr, context: Context) -> list[sp.Expr]:
    """All the real ones, or none. Cardano's formula is no closed form that anyone wants."""
    try:
        left, right, _ = [(expr, 0, ""), *solving.rearrange(expr, sp.S.Zero, [variable], context)][-1]
    except solving.NoClosedForm:
        return []
    symbol, multiple = letter_of(variable), variable.as_base_exp()[1]
    terms = coefficients(left, symbol)
    powers = [power.as_base_exp() for power in terms]
    if len(terms) == 1 and powers[0][0] == symbol and symbol.is_positive:
        return [product(1 / sum(terms.values()), right) ** (multiple / powers[0][1])]
    if set(terms) == {variable, variable**2}:
        a, b = terms[variable**2], terms[variable]
        if not sp.factor(discriminant := b**2 + 4 * a * right).is_Pow:
            return [(sign * sp.sqrt(discriminant) - b) / (2 * a) for sign in (1, -1)]
    elif len(terms) > 2 or len(terms) == 2 and not all(base == sp.E for base, _ in powers):
        return []
    with suppress(OutOfTime), time_limit(_SECONDS, "the roots"):
        allowed, rejected = solving.roots(left - right, variable, Context())
        return [root for root in (*allowed, *rejected) if not root.has(sp.I)]
    return []


def coefficients(expr: sp.Expr, symbol: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """Of each function of the symbol among the terms of a sum."""
    found: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(expr):
        coefficient, function = term.as_independent(symbol, as_Add=False)
        found[sp.powsimp(function)] += coefficient
    return found


def _balance(parameter: Parameter, objective: sp.Expr, probes: Probes) -> Stage | None:
    """The parameter occurs only in the larger of two terms that move apart, and that counts against it."""
    for larger in objective.atoms(sp.Max):
        gap = sp.Dummy(positive=True)
        outer = objective.xreplace({larger: gap})
        slopes = {probes.sign(derivative(term, parameter.variable)) for term in larger.args}
        if len(larger.args) == 2 and slopes == {1, -1} and not outer.has(parameter.symbol):
            roots = _roots(larger.args[0] - larger.args[1], parameter.variable, Context())
            if len(roots) == 1 and probes.sign(derivative(outer, gap).xreplace({gap: larger})) == -1:
                return Stage(parameter, "balance", roots[0], corner=larger)
    return None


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
    floors: list[sp.Expr] = []
    ceilings: list[sp.Expr] = []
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
        if sign[-1] == "=" and (defined & ~probes.inside(parameter, stage.point, Domain(((sign, end),)))).any()
    ]
    stage = replace(stage, clips=tuple(clips))
    inside = probes.inside(parameter, stage.value, domain if clips else None)
    probes = probes.where(inside)
    best, other = probes.with_value(parameter.variable, stage.value).values(objective), probes.values(objective)
    if not inside.any() or (best < other - 1e-7 * (1 + np.abs(other))).any():
        return None
    return replace(stage, outside=1 - inside.mean())
