"""Write a model on the page, with its joint density and its logarithm, and pose the problem of maximising that."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import Limits, plain, substitute, summation, times, unbind
from derive.algebra.order import is_negative, ordered_terms
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Rule
from derive.algebra.rules.parts import everywhere
from derive.algebra.rules.signs import sign_of
from derive.algebra.shorten import length
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.models.factors import statement_of
from derive.deriving.models.model import Factor, Model
from derive.deriving.solving.problem import MAXIMISE, Optimisation
from derive.deriving.variables import DomainBound, Variable, introduction
from derive.deriving.wording import assuming, listed, listed_maths, paragraph

_LONG = 75  # symbols: a line so long is left out where the next says the same


def opening(model: Model, seeking: str = "We estimate") -> str:
    """The sentences that declare the model. They are all that the checker knows of its symbols."""
    letters = [each.letter for each in model.parameters]
    observed = [replace(each, domain=each.domain.interior(closed_at=letters)) for each in model.observed]
    sentences = [introduction(observed, "We observe")]
    if model.known:
        sentences.append(introduction(model.known, "We know"))
    if model.parameters:
        sentences.append(introduction(model.parameters, seeking))
    if model.latent:
        sentences.append(introduction([model.latent], "We do not observe"))
    sentences += [f"The ${latex(each.expr)}$ add up to one." for each in model.parameters if "simplex" in each.traits]
    sentences.append(assuming(model.facts))
    if chosen := [each.expr for each in model.variables if each.letter in model.assumed]:
        ranges = f"ranges of {listed_maths(chosen)} are" if chosen[1:] else f"range of {listed_maths(chosen)} is"
        sentences.append(f"(The {ranges} our assumption, which the model needs.)")
    if stated := [_stated(factor) for factor in model.factors if factor.family]:
        independent = ", with independent observations" * any(factor.over for factor in model.factors)
        sentences.append(f"The model is {listed(stated)}{independent}.")
    return paragraph(*sentences, model.warning)


def _stated(factor: Factor) -> str:
    if factor.selector is None or factor.selector == factor.point:
        return f"${statement_of(factor)}$"
    cases = [
        f"${statement_of(replace(factor, cases=(case,)))}$ where ${latex(factor.selector)}$ is ${latex(case.value)}$"
        for case in factor.cases
    ]
    return ", and ".join(cases)


def positive_density_context(model: Model) -> Context:
    """The model's context, with the sign of each base in a density that follows from the density being positive."""
    context = model.context
    for density in (plain(case.density) for factor in model.factors for case in factor.cases):
        number, rest = density.as_coeff_Mul()
        powers = [part.as_base_exp() for part in sp.Mul.make_args(rest)]
        context = context.assuming(
            *[
                sp.Gt(base, 0, evaluate=False)
                for base, power in powers
                if not power.is_Integer and not sign_of(base, context)
            ]
        )
        unsigned = [base for base, power in powers if power.is_odd and not sign_of(base, context)]
        if len(unsigned) == 1 and (rest_sign := sign_of(density.xreplace({unsigned[0]: sp.S.One}), context)):
            context = context.assuming(sp.Gt(rest_sign.direction * unsigned[0], 0, evaluate=False))
    return context


def over_each(binder: type, body: sp.Expr, ranges: Sequence[Limits]) -> sp.Expr:
    for limits in reversed(ranges):
        body = binder(body, limits)
    return body


def joint(factor: Factor) -> sp.Expr:
    """The density of all the factor's points."""
    if factor.selector is None:
        density = factor.cases[0].density
    else:
        powers = [
            nodes.Group(case.density) ** factor.weight(case)
            if not case.density.is_symbol
            else case.density ** factor.weight(case)
            for case in factor.cases
        ]
        density = sp.Product(powers[0], factor.components) if factor.components else nodes.Factors(*powers)
    return over_each(
        sp.Product,
        nodes.Group(density) if factor.over and not isinstance(density, sp.Product) else density,
        factor.over,
    )


def logarithm(density: sp.Expr, context: Context) -> sp.Expr:
    """The logarithm of a density, as a sum of terms."""

    def spread(term: sp.Expr) -> sp.Expr:
        logs = [part for part in sp.Mul.make_args(term) if part.is_Add and all(each.has(sp.log) for each in part.args)]
        return sp.Add(*[term / logs[0] * each for each in logs[0].args]) if logs and term.has(sp.pi) else term

    return sp.Add(*map(spread, sp.Add.make_args(laws_of_logarithms(sp.log(plain(density), evaluate=False), context))))


def weighted_logs(factor: Factor, context: Context) -> list[tuple[sp.Expr, sp.Expr, tuple[Limits, ...]]]:
    """For each case: its weight, its log-density, and the ranges over which their product is summed."""
    ranges = (factor.components, *factor.over) if factor.selector is not None and factor.components else factor.over
    return [(factor.weight(case), logarithm(case.density, context), ranges) for case in factor.cases]


def summed(parts: Sequence[tuple[sp.Expr, sp.Expr, Sequence[Limits]]], *, split: bool) -> sp.Expr:
    """The sum of the weighted logs over their ranges; with `split`, as a separate sum for each term."""
    if not split:
        terms = [
            over_each(sp.Sum, log if weight == 1 else nodes.Factors(weight, log), ranges)
            for weight, log, ranges in parts
        ]
        terms = [each for term in terms for each in ordered_terms(sp.Add.make_args(term))]
        return nodes.Terms(*terms) if terms[1:] else terms[0]
    totals = [
        over_each(sp.Sum, sp.Add(*[times(weight, term) for term in sp.Add.make_args(log)]), ranges)
        for weight, log, ranges in parts
    ]
    return rules.split_sum.then(_minus_in_front)(sp.Add(*totals))


def head(name: str, unknowns: Sequence[Variable]) -> sp.Expr:
    """The left side f(unknowns) of a definition, or a bare f if an unknown is a family."""
    symbol = sp.Symbol(name, real=True)
    return symbol if any(each.over for each in unknowns) else nodes.Call(symbol, *[each.expr for each in unknowns])


def write_log_joint(page: Derivation, model: Model) -> tuple[DerivedLine, Rule]:
    """Write the likelihood times any prior, and its logarithm. Returns that line, and the rule that names counts."""
    context = page.draft.context = positive_density_context(model)
    discrete = all(factor.support.discrete for factor in model.factors)
    if model.priors:
        page.say("By Bayes' rule, the posterior density is proportional to the likelihood times the prior:")
    else:
        zero = (
            ". It is zero unless every observation lies in the support, and there it is"
            if model.has_moving_support
            else ":"
        )
        page.say(f"The likelihood is the {'probability' if discrete else 'density'} of all the observations{zero}")
    products = [joint(factor) for factor in sorted(model.factors, key=lambda factor: factor in model.priors)]
    whole = nodes.Factors(*products) if products[1:] else products[0]
    function = page.define(
        head(model.unused("qh" if model.priors else "LK"), model.parameters),
        whole,
        "independence" if any(factor.over for factor in model.factors) else "the model",
    )
    page.say("The logarithm is increasing, so it peaks at the same place:" if not model.priors else "Its logarithm is")
    line = page.define(head(model.unused([r"\ell", r"\Lambda"]), model.parameters), sp.log(function.left), "definition")
    parts = [
        part
        for factor in sorted(model.factors, key=lambda factor: factor in model.priors)
        for part in weighted_logs(factor, context)
    ]
    line = _write_split(line, parts, "laws of logarithms")
    return _name_counts(page, model, line)


def _write_split(
    line: DerivedLine, parts: Sequence[tuple[sp.Expr, sp.Expr, Sequence[Limits]]], reason: str
) -> DerivedLine:
    whole, split = summed(parts, split=False), summed(parts, split=True)
    if length(whole) > _LONG or latex(whole) == latex(split) or not whole.has(sp.Sum):
        return line.rewrite(split, reason)
    return line.rewrite(whole, reason).rewrite(split, "split the sum")


def totals_rule(weight: sp.Expr, count: sp.Expr, over: Limits, components: Limits) -> Rule:
    """The rule that writes a class's summed weights as its count, and the summed counts as the sample size."""
    place = components[0]

    def change(total: sp.Sum) -> sp.Expr:
        body, limits = unbind(total)
        body = change(body) if len(total.limits) > 1 else body
        for other in sorted((s for s in body.free_symbols if s.is_Symbol and s.is_integer), key=str):
            if limits[1:] == over[1:] and body == substitute(weight, {over[0]: limits[0], place: other}):
                return substitute(count, {place: other})
        return sp.S(over[2]) if body == substitute(count, {place: limits[0]}) else summation(body, limits)

    return Rule(lambda expr, context: everywhere(expr, sp.Sum, change), "the counts")


def _name_counts(page: Derivation, model: Model, line: DerivedLine) -> tuple[DerivedLine, Rule]:
    """Define the count of each class or tabulated value. Returns the line in those terms, and the rule for that."""
    chosen = next((factor for factor in model.factors if factor.selector is not None and factor.components), None)
    letter = model.unused("cNk")
    if chosen and chosen.components and chosen.over:
        weight = chosen.weight(chosen.cases[0])
        count = sp.IndexedBase(letter, nonnegative=True)[chosen.components[0]]
        page.say("Define the count of each class,")
        page.define(count, sp.Sum(weight, chosen.over[0]), "definition")
        tidy = totals_rule(weight, count, chosen.over[0], chosen.components)
    elif totals := {
        each.function.body.rhs: each for each in line.value.atoms(sp.Sum) if isinstance(each.function, nodes.Indicator)
    }:
        page.say("Define the count of each value,")
        names = {
            totals[value]: page.define(
                sp.Symbol(f"{letter}_{{{place}}}", integer=True, nonnegative=True), totals[value], "definition"
            ).left
            for place, value in enumerate(sorted(totals), int(min(totals) != 0))
        }
        tidy = Rule(lambda expr, context: expr.xreplace(names), "the counts")
    else:
        return line, rules.collect
    if tidy(line.value) != line.value:
        page.say("In terms of these,")
    return line.attempt(tidy), tidy


def problem_of(model: Model, line: DerivedLine, context: Context, tidy: Rule) -> Optimisation:
    """The problem of maximising the line's value over the parameters."""
    constraints = [
        (sp.Sum(each.expr, *each.over), sp.S.One) for each in model.parameters if "simplex" in each.traits and each.over
    ]
    constraints += [(fact.lhs, fact.rhs) for fact in model.facts if model.has_parameter(fact)]
    margins = [margin for factor in model.factors for margin in _margins(factor, model)]
    extremes = sorted(sp.Tuple(*margins).atoms(nodes.Largest, nodes.Smallest), key=str)
    spreads = [
        high - low
        for high in extremes
        for low in extremes
        if isinstance(high, nodes.Largest) and low == nodes.Smallest(*high.args)
    ]
    context = context.assuming(*[sp.Ge(margin, 0, evaluate=False) for margin in (*margins, *spreads)])
    context = replace(context, assumptions=[fact for fact in context.assumptions if not isinstance(fact, sp.Eq)])
    assumable = tuple(each.letter for each in model.known)
    return Optimisation(
        line.left,
        plain(line.value),
        MAXIMISE,
        model.parameters,
        context,
        tuple(dict.fromkeys(constraints)),
        tuple(margins),
        assumable,
        tidy,
        accepts_local=True,
    )


def _margins(factor: Factor, model: Model) -> list[sp.Expr]:
    """For each end of the support that depends on a parameter, how far inside it the nearest observation lies."""
    bounds = [bound for bound in factor.support.bounds if model.has_parameter(bound.end)]
    if not factor.over or factor in model.priors:
        return [bound.margin(factor.point) for bound in bounds]
    if bounds and factor.support.low == -factor.support.high:
        return [factor.support.high - nodes.Largest(abs(factor.point), factor.over[0])]
    return [_nearest_margin(bound, factor, model) for bound in bounds]


def _nearest_margin(bound: DomainBound, factor: Factor, model: Model) -> sp.Expr:
    """The least margin over the sample. A known shift or scale for each observation is moved to the data's side."""
    (over, *_), end = factor.over, bound.end
    known, _ = end.as_independent(*[each.letter for each in model.parameters], as_Add=end.is_Add)
    shift = known if end.is_Add and known.has(over[0]) else sp.S.Zero
    scale = known if not end.is_Add and known.has(over[0]) and known.is_positive else sp.S.One
    moving = (end - shift) / scale
    if over[0] in moving.free_symbols:
        raise ValueError("the support moves differently for each observation, which is out of reach")
    nearest = (nodes.Smallest if bound.is_lower else nodes.Largest)((factor.point - shift) / scale, over)
    return DomainBound(bound.sign, moving).margin(nearest)


@rules.rule("take out the sign", written=True)
def _minus_in_front(expr: sp.Expr, context: Context) -> sp.Expr:
    """Write (-a - 1) log x as -(a + 1) log x."""

    def change(term: sp.Mul) -> sp.Expr:
        turned = [
            factor
            for factor in term.args
            if factor.is_Add and all(map(is_negative, factor.args)) and not nodes.is_matrix(factor)
        ]
        return times((-1) ** len(turned), *[-f if f in turned else f for f in term.args]) if turned else term

    return everywhere(expr, sp.Mul, change)


@rules.rule("take out the number", written=True)
def _numbers_apart(expr: sp.Expr, context: Context) -> sp.Expr:
    """Take a numeric factor out of the logarithm of a sum, since SymPy stores (1 + a x)/2 as 1/2 + a x/2."""

    def change(log: sp.log) -> sp.Expr:
        number, rest = log.args[0].primitive() if log.args[0].is_Add else (1, log.args[0])
        return sp.log(rest) + rules.split_log(sp.log(number))

    return everywhere(expr, sp.log, change)


@rules.rule("the sign is known", written=True)
def _without_bars(expr: sp.Expr, context: Context) -> sp.Expr:
    """Drop absolute values of known sign, since SymPy stores ((1 - p)^2)^x as |p - 1|^(2x)."""

    def change(size: sp.Abs) -> sp.Expr:
        sign = sign_of(size.args[0], context)
        return sign.direction * size.args[0] if sign else size

    return everywhere(expr, sp.Abs, change)


laws_of_logarithms = rules.split_log.then(_without_bars).then(_numbers_apart).then(_minus_in_front)
