"""`derive.moments`: the mean, variance, bias and mean squared error of an estimator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import sympy as sp

from derive.algebra import laws, nodes, rules
from derive.algebra.build import is_zero, plain, plus, times
from derive.algebra.dependence import is_affine
from derive.algebra.nodes import Expectation, Variance, is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments
from derive.algebra.rules.parts import everywhere, letter_of
from derive.algebra.rules.signs import POSITIVE, sign_of
from derive.algebra.shorten import length, shorten
from derive.deriving.declarations import letters_in
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.models.estimators import read_estimator
from derive.deriving.models.expectations import NotPolynomial, PolynomialMeans
from derive.deriving.models.extremes import Extreme, extreme_in
from derive.deriving.models.factors import statement_of
from derive.deriving.models.model import Factor, Model
from derive.deriving.naming import symbol_for_value
from derive.deriving.recipes.solution import request
from derive.deriving.requests.options import Declarations
from derive.deriving.solving.forms import with_distinct_indices
from derive.deriving.solving.problem import NeededCondition
from derive.deriving.variables import Domain, introduction
from derive.deriving.wording import assuming, listed_maths, paragraph
from derive.reading.families import bare_name, family_named, symbol_for

_LONG = 60  # the length from which an intermediate line is left out


def moments(expression: str, model: str | Path, estimates: str = "", *, assume: Declarations = "") -> Derivation:
    """Derive the `mean` and `variance` of an expression in a model's observations, for any sample size.

    With `estimates`, the quantity that it is meant to estimate, the results also have `bias` and `mse`.
    """
    with request("this estimator"):
        stated, written, target = read_estimator(expression, model, estimates, assume)
        linear = is_affine(plain(written), *[factor.point for factor in stated.factors])
        has_vectors = is_matrix(written) or any(is_matrix(factor.point) for factor in stated.factors)
        extreme = extreme_in(plain(written), stated)
        polynomial = None if extreme or linear and has_vectors else _as_polynomial(stated, written, has_vectors)
        margins = _tail_margins(stated, polynomial.means.orders) if polynomial else []
        page = Derivation("The moments of an estimator", _opening(stated, written, margins))
        page.conditions = [NeededCondition(margin, "positive") for margin in margins]
        page.givens, page.facts = stated.known, (*stated.facts, *_least_sample_sizes(stated, written))
        used = [factor for factor in stated.factors if written.has(factor.letter)]
        page.draft.context = replace(stated.context, random={factor.letter: _moments_of(factor) for factor in used})
        estimator = page.define(
            symbol_for_value(stated.unused(["T", "U", "S"], written), written), with_distinct_indices(written)
        )
        if extreme:
            lines = _of_extreme(page, estimator, extreme)
        elif polynomial:
            lines = _of_polynomial(page, stated, estimator, polynomial, linear)
        else:
            lines = _of_linear(page, estimator)
        if target is not None:
            _write_bias_and_mse(page, estimator, *lines, plain(target), extreme)
        page.verify()
    return page


def _is_checkable(factor: Factor) -> bool:
    """Whether the checker takes the printed name of the factor's law for that same law."""
    return factor.family is not None and family_named(bare_name(symbol_for(factor.family.name))) == factor.family.name


class _Polynomial(NamedTuple):
    """The mean of a polynomial in the observations, and that of its square."""

    means: PolynomialMeans
    mean: sp.Expr
    square: sp.Expr


def _as_polynomial(model: Model, written: sp.Expr, has_vectors: bool) -> _Polynomial:
    means, value = PolynomialMeans(model.factors), plain(with_distinct_indices(written))
    if not has_vectors:
        with suppress(NotPolynomial):
            return _Polynomial(means, means.mean(value), means.mean(value**2))
    raise ValueError(
        "the estimator is out of reach: it must be a polynomial of low degree in the observations, or a linear "
        "function of normal vectors or of a max or min"
    )


def _tail_margins(model: Model, orders: Mapping[sp.Expr, int]) -> list[sp.Expr]:
    """What must be positive for the moments up to these orders to be finite, unless the model already says so."""
    signs = {
        margin: sign_of(margin, model.context)
        for factor in model.factors
        if factor.family and factor.letter in orders
        for margin in laws.moment_conditions(factor.family, factor.cases[0].arguments, orders[factor.letter])
    }
    if any(margin == 0 or sign and sign.direction < 0 for margin, sign in signs.items()):
        raise ValueError("the estimator has no finite variance: the tail of the model's law is too heavy")
    return [margin for margin, sign in signs.items() if sign != POSITIVE]


def _opening(model: Model, written: sp.Expr, margins: Sequence[sp.Expr]) -> str:
    """The declarations. The conditions for finite moments come first, since a law may be given by its moments."""
    sentences = [introduction(model.known)]
    if margins:
        bounds = [sp.Gt(rest, -number, evaluate=False) for number, rest in (each.as_coeff_Add() for each in margins)]
        sentences += ["The moments that we need are finite only for a light enough tail.", assuming(bounds)]
    for factor, variable in zip(model.factors, model.observed, strict=True):
        free = replace(variable, domain=Domain())
        alike = not any(each.has(factor.over[0][0]) for each in factor.cases[0].arguments) if factor.over else False
        kind = "i.i.d." if alike else "independent" if factor.over else "random"
        if _is_checkable(factor):
            sentences.append(f"Let {free.declaration()} be {kind}, with ${statement_of(factor)}$.")
        elif not written.has(factor.letter):
            sentences.append(f"Let {free.declaration()} be {kind}, with the model's law.")
        else:  # the checker can still use its mean and variance
            mean, variance = map(latex, _moments_of(factor))
            sentences.append(
                f"Let {free.declaration()} be {kind}, with mean ${mean}$ and variance ${variance}$, as the model's "
                "law has."
            )
    if model.factors[1:]:
        sentences.append(f"Assume that {listed_maths(factor.point for factor in model.factors)} are independent.")
    return paragraph(*sentences, assuming([*model.facts, *_least_sample_sizes(model, written)]), "Define")


def _least_sample_sizes(model: Model, written: sp.Expr) -> list[sp.Basic]:
    """Bounds on each sample's size, so that the named observations exist and differ, and no divisor is zero."""
    facts = []
    for factor in (factor for factor in model.factors if factor.over and sp.S(factor.over[0][2]).is_Symbol):
        size = factor.over[0][2]
        places = {each.args[1] for each in written.atoms(sp.Indexed, nodes.Member) if each.args[0] == factor.letter}
        least = max([place for place in places if place.is_Integer], default=0) + (size in places)
        divisors = [power.base for power in plain(written).atoms(sp.Pow) if power.exp.is_negative]
        least = max([least, *[size - each + 1 for each in divisors if (size - each).is_Integer]])
        facts += [sp.Ge(size, least, evaluate=False)] * bool(least > 1)
    return facts


def _moments_of(factor: Factor) -> Moments:
    assert factor.family
    if is_matrix(factor.point):
        return Moments(*map(plain, factor.cases[0].arguments))
    first, second = (laws.raw_moment(factor.family, factor.cases[0].arguments, order) for order in (1, 2))
    return Moments(shorten(first), shorten(rules.distribute(second - first**2)))


def _tidy(expr: sp.Expr, context: Context) -> sp.Expr:
    """The shorter of the factored expression, and its terms in the model's symbols with factored coefficients."""
    expr = rules.distribute(expr)
    letters = [each for each in letters_in(expr) if each.is_Symbol and not each.is_integer]
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(expr):
        number, rest = term.as_independent(*letters, as_Add=False)
        groups[rest] = groups.get(rest, sp.S.Zero) + number
    apart = sp.Add(*[plain(rules.factor(number, context)) * rest for rest, number in groups.items()])
    return min(rules.factor(expr, context), apart, key=length)


def _of_polynomial(
    page: Derivation, model: Model, estimator: DerivedLine, polynomial: _Polynomial, linear: bool
) -> tuple[DerivedLine, DerivedLine]:
    """Write the mean and variance of a polynomial in the observations."""
    means, square, context, value = polynomial.means, polynomial.square, page.context, plain(estimator.value)
    mean = _tidy(polynomial.mean, context)
    variance = _tidy(square - mean**2, context)
    for factor in (factor for factor in model.factors if factor.letter in means.orders):
        assert factor.family
        if _is_checkable(factor) or not linear:
            page.say("One observation has")
        if _is_checkable(factor):  # the opening gives those of any other law
            known = _moments_of(factor)
            page.consider(Expectation(factor.point)).rewrite(known.mean, f"the {factor.family.title} law")
            page.consider(Variance(factor.point)).rewrite(known.variance, "likewise")
        for order in range(2, means.orders[factor.letter] + 1) if not linear else ():
            moment = shorten(laws.raw_moment(factor.family, factor.cases[0].arguments, order))
            page.consider(Expectation(factor.point**order)).rewrite(moment, "likewise")
    page.say("The mean is")
    first = page.consider(Expectation(estimator.left))
    spread_out = rules.linearity(
        Expectation(value if linear else means.multiplied_out(with_distinct_indices(value))), context
    )
    first = _through(
        first, [(spread_out, "linearity of expectation"), *_with_known_moments(spread_out, context, linear)]
    )
    first = first.rewrite_if_changed(mean, "simplify" if linear else "independence, and the moments above").conclude(
        "mean"
    )
    second = page.consider(Variance(estimator.left))
    if linear:
        page.say(
            "In the variance, constants drop out, factors are squared, and the variances of independent terms add:"
        )
        step = (
            rules.scale_variance.then(rules.independence)
            .then(rules.scale_variance)
            .then(rules.independence)
            .then(rules.scale_variance)
        )
        apart = step(Variance(value), context)
        second = _through(second, [(apart, "independence"), *_with_known_moments(apart, context, True)])
    else:
        page.say("For the variance, multiplying out the square, and grouping its terms by which observations coincide,")
        page.consider(Expectation(estimator.left**2)).rewrite(
            _tidy(square, context), "independence, and the moments above"
        )
        page.say("So")
        second = second.rewrite(
            nodes.Terms(Expectation(estimator.left**2), -(Expectation(estimator.left) ** 2)), "definition"
        )
    return first, second.rewrite_if_changed(variance, "simplify").conclude("variance")


def _with_known_moments(expr: sp.Expr, context: Context, linear: bool) -> list[tuple[sp.Expr, str]]:
    """For a linear estimator, the step that substitutes each observation's mean and variance."""

    def known(node: sp.Expr) -> sp.Expr:
        body = node.body
        law = context.random.get(letter_of(body)) if body.is_symbol or isinstance(body, nodes.Member) else None
        if not isinstance(law, Moments):
            return node
        value = sp.S(law.mean if isinstance(node, Expectation) else law.variance)
        places = {
            place for each in value.atoms(sp.Indexed, nodes.Member) for place in each.args[1:]
        } & value.free_symbols
        return value.xreplace(dict.fromkeys(places, body.args[1])) if body.args and places else value

    return [(everywhere(expr, (Expectation, Variance), known), "the moments above")] * linear


def _through(line: DerivedLine, steps: list[tuple[sp.Expr, str]]) -> DerivedLine:
    """Write a row for each step, unless its value is long or prints as the one before does."""
    for value, reason in steps:
        if length(value) < _LONG and latex(value) != latex(line.value):
            line = line.rewrite(with_distinct_indices(value), reason)
    return line


def _of_linear(page: Derivation, estimator: DerivedLine) -> tuple[DerivedLine, DerivedLine]:
    """Write the mean and covariance of a linear function of random vectors."""
    context, lines = page.context, []
    for name, node, steps in (
        ("mean", Expectation, rules.distribute_products.then(rules.linearity)),
        (
            "variance",
            Variance,
            rules.scale_variance.then(rules.independence)
            .then(rules.scale_variance)
            .because("a linear function of independent terms"),
        ),
    ):
        apart = steps(node(plain(estimator.value)), context)
        ((known, reason),) = _with_known_moments(apart, context, True)
        value = shorten(
            rules.split_sum.then(rules.expand_transpose).then(rules.cancel_inverses)(known, context), context
        )
        if value.has(Expectation, Variance):
            raise ValueError(
                "the estimator is out of reach: write it as a fixed matrix times the observations, or a sum of such "
                "terms"
            )
        page.say(
            "By linearity, the mean is" if name == "mean" else f"The {'co' * is_matrix(estimator.left)}variance is"
        )
        line = _through(page.consider(node(estimator.left)), [(apart, steps.reason), (known, "the model")])
        lines.append(line.rewrite_if_changed(value, "simplify").conclude(name))
    return lines[0], lines[1]


def _of_extreme(page: Derivation, estimator: DerivedLine, extreme: Extreme) -> tuple[DerivedLine, DerivedLine]:
    """Write the mean and variance as integrals under the density of the largest or smallest observation."""
    point, factor, context, value = extreme.point, extreme.factor, page.context, extreme.estimator
    mean, square = (_tidy(extreme.mean(value**order), context) for order in (1, 2))
    which, side = ("largest", "at most") if extreme.is_largest else ("smallest", "above")
    within = factor.support.interior().written(point)
    page.say(f"Let {within}. One observation is {side} ${latex(point)}$ with the probability")
    event = sp.Rel(factor.point, point, "<=" if extreme.is_largest else ">", evaluate=False)
    page.consider(nodes.Probability(event)).rewrite(extreme.chance, "integrate the density")
    page.say(
        f"The {which} is {side} ${latex(point)}$ exactly when all are, so by independence that has the "
        f"${latex(extreme.size)}$th power of this probability. So the {which} has the density"
    )
    slope = nodes.Partial(nodes.Group(extreme.chance) ** extreme.size, point)
    page.consider(slope if extreme.is_largest else -slope).rewrite(extreme.density, "chain rule")
    page.say(f"The mean of ${latex(estimator.left)}$ is")
    first = page.consider(extreme.integral(value)).rewrite(mean, "integrate").conclude("mean")
    page.say("The variance is the mean of its square, less the square of its mean:")
    second = page.consider(nodes.Terms(extreme.integral(value**2), -(nodes.Group(mean) ** 2)))
    second = second.rewrite(nodes.Terms(square, -(nodes.Group(mean) ** 2)), "integrate")
    return replace(first, left=mean), second.rewrite(_tidy(square - mean**2, context), "simplify").conclude("variance")


def _write_bias_and_mse(
    page: Derivation,
    estimator: DerivedLine,
    mean: DerivedLine,
    variance: DerivedLine,
    target: sp.Expr,
    extreme: Extreme | None,
) -> None:
    context, vectors = page.context, is_matrix(target)
    gap = plus(plain(mean.value), times(-1, target))
    bias = shorten(gap, context) if vectors else _tidy(gap, context)
    page.say(f"As an estimate of ${latex(target)}$, its bias is")
    page.consider(nodes.Terms(mean.left, times(-1, target))).rewrite(bias, "from above").conclude("bias")
    page.say(
        ("So it is unbiased. " if is_zero(bias) else "")
        + "The mean squared error is the variance plus the squared bias:"
    )
    error = nodes.Terms(extreme.estimator if extreme else estimator.left, times(-1, target))
    spread = sp.Trace(plain(variance.value)) if vectors else variance.value
    squared = [nodes.Norm(bias) ** 2 if vectors else nodes.Group(bias) ** 2] * (not is_zero(bias))
    line = page.consider((extreme.integral if extreme else Expectation)((nodes.Norm(error) if vectors else error) ** 2))
    line = line.rewrite(nodes.Terms(spread, *squared) if squared else spread, "variance plus squared bias")
    total = plain(line.value) if vectors else _tidy(plain(line.value), context)
    (line.rewrite(total, "simplify") if length(total) < length(plain(line.value)) else line).conclude("mse")
