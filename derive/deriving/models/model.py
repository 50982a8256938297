"""A statistical model: the laws of its random quantities, and a record for every symbol in them."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from derive.algebra import nodes
from derive.algebra.build import Limits, bottom_up, plain, substitute
from derive.algebra.nodes import is_matrix
from derive.algebra.rules import Context
from derive.algebra.rules.parts import letter_of, varies_with
from derive.deriving.naming import unused
from derive.deriving.requests.letters import refuse_empty_ranges, refuse_unheeded
from derive.deriving.variables import Domain, Variable, context_of
from derive.reading.clauses import Clause
from derive.reading.families import Family
from derive.reading.tree import REVERSED


@dataclass(frozen=True)
class DensityCase:
    """A factor's density for one value of its selector."""

    density: sp.Expr  # as a person writes it
    value: sp.Expr | None = None  # a number, or the index k of a typical component
    arguments: tuple[sp.Expr, ...] = ()  # of the family


@dataclass(frozen=True)
class Factor:
    """The law of one quantity, given the quantities in its arguments."""

    point: sp.Expr  # such as y_i, w or sigma^2
    cases: tuple[DensityCase, ...]
    support: Domain = Domain()
    over: tuple[Limits, ...] = ()  # the range of the index, for independent observations
    family: Family | None = None
    selector: sp.Expr | None = None  # the z_i of mu_{z_i}; for a categorical law, the point itself
    components: Limits | None = None  # the range of k

    @property
    def letter(self) -> sp.Expr:
        return letter_of(self.point)

    @property
    def is_binary(self) -> bool:
        """Whether the selector is 0 or 1. Otherwise it numbers the classes from 1."""
        return any(case.value == 0 for case in self.cases)

    def weight(self, case: DensityCase) -> sp.Expr:
        """The indicator of a case: one where it holds, and zero elsewhere."""
        if self.selector is None:
            return sp.S.One
        if not self.is_binary:
            return nodes.Indicator(sp.Eq(self.selector, case.value, evaluate=False))
        return self.selector if case.value == 1 else 1 - self.selector

    def replaced(self, values: Mapping[sp.Basic, sp.Basic]) -> "Factor":
        def change(expr: sp.Expr) -> sp.Expr:
            return bottom_up(expr, lambda node: values.get(node, node))

        cases = tuple(
            DensityCase(change(case.density), case.value, tuple(map(change, case.arguments))) for case in self.cases
        )
        selector = self.selector and change(self.selector)
        return replace(
            self, point=change(self.point), cases=cases, support=self.support.replaced(values), selector=selector
        )


@dataclass(frozen=True)
class Model:
    factors: tuple[Factor, ...]
    parameters: tuple[Variable, ...]
    observed: tuple[Variable, ...]
    known: tuple[Variable, ...] = ()
    latent: Variable | None = None
    facts: tuple[sp.Basic, ...] = ()  # relations that the request states
    assumed: tuple[sp.Expr, ...] = ()  # symbols whose range was chosen because the request gives none
    warning: str = ""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.observed, *self.known, *self.parameters, *filter(None, [self.latent]))

    @property
    def priors(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.letter in [each.letter for each in self.parameters]]

    def has_parameter(self, expr: sp.Basic) -> bool:
        return varies_with(expr, *[each.expr for each in self.parameters])

    @property
    def has_moving_support(self) -> bool:
        return any(self.has_parameter(end) for factor in self.factors for _, end in factor.support.bounds)

    @property
    def is_one_sample(self) -> bool:
        """Whether it is one family of numbers, independent and identically distributed."""
        (first, *others), everything = self.factors, (*self.parameters, *self.known)
        plain_letters = not any(each.over or is_matrix(each.expr) for each in everything)
        return (
            not others and first.selector is None and bool(first.over) and not is_matrix(first.point) and plain_letters
        )

    @property
    def point(self) -> sp.Symbol:
        """For a model of one sample, the symbol x that stands for any x_i."""
        letter = self.factors[0].letter
        return sp.Symbol(letter.name, **letter.assumptions0)

    @property
    def size(self) -> sp.Expr:
        return sp.S(self.factors[0].over[0][2])

    @property
    def density(self) -> sp.Expr:
        return self.of_one(plain(self.factors[0].cases[0].density))

    def of_one(self, expr: sp.Expr) -> sp.Expr:
        """The expression with `point` in place of x_i."""
        return expr.xreplace({self.factors[0].point: self.point})

    @cached_property
    def context(self) -> Context:
        """The context for calculus: the open range of each unknown or observed symbol, and the stated facts."""
        letters = [each.letter for each in self.parameters]
        opened = [
            replace(each, domain=each.domain.interior(closed_at=letters if each in self.observed else ()))
            for each in self.variables
        ]
        return context_of(
            [own if own in self.known else each for each, own in zip(opened, self.variables, strict=True)], *self.facts
        )

    def replaced(self, names: Mapping[sp.Basic, sp.Basic]) -> "Model":
        """The model with its symbols renamed."""

        def each_of(group: Iterable[Variable]) -> tuple[Variable, ...]:
            return tuple(each.replaced(names) for each in group)

        return replace(
            self,
            factors=tuple(factor.replaced(names) for factor in self.factors),
            parameters=each_of(self.parameters),
            observed=each_of(self.observed),
            known=each_of(self.known),
            latent=self.latent and self.latent.replaced(names),
            facts=tuple(plain(substitute(fact, names)) for fact in self.facts),
            assumed=tuple(names.get(letter, letter) for letter in self.assumed),
        )

    def unused(self, letters: Iterable[str], *others: sp.Basic) -> str:
        sizes = [sp.Tuple(*limits) for each in self.variables for limits in each.over]
        return unused(letters, *[each.expr for each in self.variables], *sizes, *others)


def with_usable_ranges(model: Model, clauses: Sequence[Clause]) -> Model:
    """Raise `ValueError` for a range that the solver cannot impose, and open each bound between two parameters.

    An estimate may be clipped to a closed bound, which is wrong if the bound could move to meet it.
    """
    drawn, parameters = {each.letter.name for each in model.observed}, []
    ends = {symbol.name for factor in model.factors for symbol in factor.support.symbols}
    model = _with_bounds_on_parameters(model, but=ends)
    refuse_empty_ranges(clauses, model.variables)
    refuse_unheeded(clauses, model.parameters, model.variables, tied=drawn | ends)
    for each in model.parameters:
        if any(symbol.name in drawn for symbol in each.domain.symbols) or each.bounds_by_families:
            raise ValueError(f"{each.label} cannot be bounded by the data: only a law's support can do that")
        if "simplex" in each.traits and not each.over:
            raise ValueError(f"{each.label} cannot be held to add up to one, since it is no vector of probabilities")
        bounds = [
            bound.with_closure(False) if model.has_parameter(bound.end) else bound for bound in each.domain.bounds
        ]
        parameters.append(replace(each, domain=replace(each.domain, bounds=tuple(bounds))))
    return replace(model, parameters=tuple(parameters))


def _with_bounds_on_parameters(model: Model, but: Container[str]) -> Model:
    """Turn a known number's bound c >= theta into theta <= c, unless its name is in `but`."""
    parameters, known = {each.expr: each for each in model.parameters}, []
    for each in model.known:
        is_free = each.expr.is_Symbol and each.letter.name not in but
        turned = [bound for bound in each.domain.bounds if is_free and bound.end in parameters]
        for sign, end in turned:
            parameters[end] = parameters[end].within(Domain.of((REVERSED[sign], each.expr)))
        known.append(replace(each, domain=each.domain.without(turned)))
    return replace(model, parameters=tuple(parameters.values()), known=tuple(known))


def with_assumptions(model: Model) -> Model:
    """The model in symbols that carry their signs and integrality as SymPy assumptions."""
    variables = [*model.known, *model.parameters, *model.observed, *filter(None, [model.latent])]
    renamed: dict[sp.Basic, sp.Basic] = {}
    for each in [*variables, *variables]:  # twice, since a bound may hold a later symbol
        if not is_matrix(each.letter):
            domain = each.domain.replaced(renamed)
            domain = domain if each in model.known else domain.interior()
            lows = [bound for bound in domain.bounds if bound.is_lower and bound.end.is_nonnegative]
            positive = each.expr.is_Pow or any(low.end.is_positive or not low.is_closed for low in lows)
            assumptions = {"positive": positive, "nonnegative": lows, "integer": domain.integer, "real": True}
            holding = {name: True for name, holds in assumptions.items() if holds}
            renamed[each.letter] = type(each.letter)(each.letter.name, **holding)
    return model.replaced(renamed)
