"""Read an estimator, which is an expression in a model's observations, and what it is meant to estimate."""

import re
from pathlib import Path

import sympy as sp

from derive.algebra import nodes
from derive.algebra.rules.parts import letter_of
from derive.deriving.models.model import Model
from derive.deriving.models.reading import read_model
from derive.deriving.requests.options import Declarations
from derive.deriving.variables import Domain
from derive.deriving.wording import as_unicode

_ORDER_STATISTIC = re.compile(r"([A-Za-z])_(\{)? *\(([^()]*)\) *(?(2)\})")


def read_estimator(
    expression: str, statements: str | Path, estimates: str, assume: Declarations
) -> tuple[Model, sp.Expr, sp.Expr | None]:
    """The model, the estimator, and its target if there is one. Raises `ValueError` if they do not fit together."""
    extras = [_ORDER_STATISTIC.sub(_as_extreme, expression), *[estimates] * bool(estimates.strip())]
    model, (written, *target) = read_model(statements, (), assume, extras=extras)
    _refuse_unsuitable(model, written, target)
    _refuse_other_observations(model, written, expression)
    return model, written, target[0] if target else None


def _as_extreme(statistic: re.Match[str]) -> str:
    """The order statistic x_(1) as a minimum, and any other as a maximum."""
    extreme = "min" if statistic[3].strip() == "1" else "max"
    return rf"{{\{extreme}_i {statistic[1]}_i}}"


def _refuse_other_observations(model: Model, written: sp.Expr, typed: str) -> None:
    """Raise for an observation past the end of its sample, or an order statistic other than the first and last."""
    sizes = {factor.letter.name: sp.S(factor.over[0][2]) for factor in model.factors if factor.over}
    for statistic in _ORDER_STATISTIC.finditer(typed):
        if statistic[3].strip() not in ("1", str(sizes.get(statistic[1]))):
            raise ValueError(f"{statistic[0]} is out of reach: of the order statistics, use the first or the last")
    for each in written.atoms(sp.Indexed, nodes.Member):
        if (size := sizes.get(letter_of(each).name)) and (each.args[1] - size).is_positive:
            raise ValueError(f"the sample has no {as_unicode(each)}: its size is {size}")


def _refuse_unsuitable(model: Model, written: sp.Expr, target: list[sp.Expr]) -> None:
    drawn = [factor.letter for factor in model.factors]
    for factor, variable in zip(model.factors, model.observed, strict=True):
        if (
            factor.selector is not None
            or factor.components
            or any(case_.has(*drawn) for case_ in factor.cases[0].arguments)
        ):
            name = as_unicode(factor.point)
            raise ValueError(
                f"the law of {name} has classes, or rests on another random quantity: that is out of reach"
            )
        if _is_narrower(variable.domain, factor.support) or any(fact.has(factor.letter) for fact in model.facts):
            raise ValueError(f"{as_unicode(factor.point)} is random, so no condition can be put on it beyond its law")
    if not written.has(*drawn) or isinstance(written, sp.Rel):
        raise ValueError("the estimator must be an expression in the model's observations, such as '1/n sum_i x_i'")
    if any(
        isinstance(each, sp.Indexed | nodes.Member)
        and each.args[1].is_Symbol
        and each.args[1] in written.free_symbols
        and each.args[1] not in [f.over[0][2] for f in model.factors if f.over]
        for each in written.atoms(sp.Indexed, nodes.Member)
    ):
        raise ValueError("the estimator has an index that no sum binds: name one observation, as in x_1")
    if target and (target[0].has(*drawn) or nodes.shape_of(target[0]) != nodes.shape_of(written)):
        raise ValueError("what is estimated must be a fixed quantity with the estimator's shape")


def _is_narrower(domain: Domain, support: Domain) -> bool:
    """Whether a domain within the support leaves out values that have some probability."""
    if domain.discrete != support.discrete or set(domain.interior().bounds) - set(support.interior().bounds):
        return True
    return bool(domain.choices) and len(domain.choices) != support.high - support.low + 1
