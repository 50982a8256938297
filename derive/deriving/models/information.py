"""The Fisher information of one observation, and the standard errors that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import sympy as sp

from derive.algebra import laws, rules
from derive.algebra.build import plain, substitute, times
from derive.algebra.differentials import derivative
from derive.algebra.nodes import Call, Entry, Factors, Group, Indicator, Partial, Terms
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.shorten import length
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.models.likelihood import head, logarithm
from derive.deriving.models.model import Model
from derive.deriving.naming import hat, shown
from derive.deriving.solving.forms import apart, coefficients


@dataclass(frozen=True)
class ExpectedCurvature:
    """The mean of one second derivative of the log-density."""

    value: sp.Expr
    weights: tuple[sp.Expr, ...] = ()  # the derivative is its mean plus these multiples of the scores; () if integrated


@dataclass(frozen=True)
class Information:
    means: dict[tuple[int, int], ExpectedCurvature]
    matrix: sp.ImmutableMatrix
    errors: tuple[sp.Expr, ...]  # in the parameters and the sample size


def log_density(model: Model, context: Context) -> sp.Expr:
    return model.of_one(logarithm(model.factors[0].cases[0].density, context))


def find_information(model: Model, context: Context) -> Information | None:
    """The information matrix and the standard errors, or None if they have no closed form."""
    variables = [each.expr for each in model.parameters]
    scores = [derivative(log_density(model, context), variable) for variable in variables]
    means = {}
    for row, column in combinations_with_replacement(range(len(variables)), 2):
        second = derivative(scores[row], variables[column])
        mean = _by_scores(second, scores, model.point, context) or _by_moments(second, model, context)
        if not mean:
            return None
        means[row, column] = mean
    count = len(variables)
    matrix = sp.ImmutableMatrix(count, count, lambda *place: _tidy(-means[min(place), max(place)].value, context))
    if (determinant := _tidy(matrix.det(method="berkowitz"), context)) == 0:
        return None
    minors = [matrix.minor(place, place) if count > 1 else 1 for place in range(count)]
    variances = [plain(rules.factor(minor / determinant, context)) / model.size for minor in minors]
    return Information(means, matrix, tuple(map(_root, variances)))


def _root(variance: sp.Expr) -> sp.Expr:
    """The square root, left under one root sign unless only the sample size would stay under it."""
    root = sp.sqrt(variance)
    under = [power.base for power in root.atoms(sp.Pow) if not power.exp.is_Integer]
    return root if all(base.is_integer for base in under) and not root.has(sp.Abs) else sp.sqrt(Group(variance))


def _tidy(expr: sp.Expr, context: Context) -> sp.Expr:
    """The factored form, unless it is much longer."""
    factored, other = plain(rules.factor(expr, context)), min(expr, sp.expand(expr), key=length)
    return factored if length(factored) <= 1.3 * length(other) else other


def _statistics(expr: sp.Expr, point: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of the observation."""
    return coefficients(rules.distribute(apart(expr)), point)


def _by_scores(
    second: sp.Expr, scores: Sequence[sp.Expr], point: sp.Symbol, context: Context
) -> ExpectedCurvature | None:
    """The mean of a second derivative that is a constant plus multiples of the scores, whose means are zero.

    This is always so in an exponential family.
    """
    if not second.has(point):
        return ExpectedCurvature(second, (sp.S.Zero,) * len(scores))
    weights = [sp.Dummy() for _ in scores]
    rest = _statistics(second, point)
    for weight, score in zip(weights, scores, strict=True):
        for statistic, coefficient in _statistics(score, point).items():
            rest[statistic] -= weight * coefficient
    constant = rest.pop(sp.S.One, sp.S.Zero)
    for solution in sp.linsolve(list(rest.values()), weights):
        chosen = [_tidy(value.xreplace(dict.fromkeys(weights, 0)), context) for value in solution]
        return ExpectedCurvature(
            _tidy(constant.xreplace(dict(zip(weights, chosen, strict=True))), context), tuple(chosen)
        )
    return None


def _mean_as_total(model: Model, body: sp.Expr) -> sp.Expr:
    """The mean of a function of the observation, as an unevaluated sum or integral."""
    support, weighted = model.factors[0].support, Factors(Group(body), model.density)
    if support.choices:
        return Terms(
            *[Factors(*[_at(part, model, choice) for part in (body, model.density)]) for choice in support.choices]
        )
    return (sp.Sum if support.integer else sp.Integral)(weighted, (model.point, support.low, support.high))


def _at(expr: sp.Expr, model: Model, value: sp.Expr) -> sp.Expr:
    counted = {part: sp.Integer(int(part.body.rhs == value)) for part in expr.atoms(Indicator)}
    return expr.xreplace(counted).xreplace({model.point: value})


def _by_moments(second: sp.Expr, model: Model, context: Context) -> ExpectedCurvature | None:
    """The mean of a second derivative, by summing over a finite support or from the family's moments."""
    if model.factors[0].support.choices:
        return ExpectedCurvature(_tidy(plain(_mean_as_total(model, second)), context))
    family, statistics = model.factors[0].family, _statistics(second, model.point)
    orders = {each: each.as_coeff_exponent(model.point) for each in statistics}
    if (
        not family
        or not family.moments
        or any(rest != 1 or not (power.is_Integer and power >= 0) for rest, power in orders.values())
    ):
        return None
    moments = {
        each: laws.raw_moment(family, model.factors[0].cases[0].arguments, int(power))
        for each, (_, power) in orders.items()
    }
    return ExpectedCurvature(_tidy(sp.Add(*[statistics[each] * moment for each, moment in moments.items()]), context))


def write_information(page: Derivation, model: Model, information: Information) -> None:
    variables = [each.expr for each in model.parameters]
    several = len(variables) > 1
    page.section("Fisher information", f"One observation ${latex(model.point)}$ has the log-likelihood")
    one = page.define(
        head(model.unused([r"\ell_{1}", r"\Lambda_{1}"]), model.parameters),
        log_density(model, page.context),
        "laws of logarithms",
    )
    page.say("Its derivatives are")
    scores = [_differentiated(one, variable) for variable in variables]
    seconds = {}
    for (row, column), mean in information.means.items():
        seconds[row, column] = line = _differentiated(scores[row], variables[column])
        if multiples := [times(w, s.left) for w, s in zip(mean.weights, scores, strict=False) if w != 0]:
            terms = [mean.value] * (mean.value != 0) + multiples
            line.rewrite(Terms(*terms) if terms[1:] else terms[0], f"in terms of the score{'s' * several}")
    for place, mean in information.means.items():
        if not mean.weights:
            page.say(f"The mean of ${shown(seconds[place].left)}$ is")
            page.consider(_mean_as_total(model, seconds[place].value)).rewrite(mean.value, "evaluate")
    used = any(weight != 0 for mean in information.means.values() for weight in mean.weights)
    page.say(
        "A score has mean zero. " * used + "The Fisher information is minus the mean of the "
        f"{'Hessian' if several else 'second derivative'}:"
    )
    name, value = model.unused("IJ"), information.matrix
    letter = sp.MatrixSymbol(name, *value.shape) if several else sp.Symbol(name, real=True)
    matrix = page.define(Call(letter, *variables), value if several else value[0], "take the mean").conclude()
    page.say(f"For a large sample, the standard error{'s are' if several else ' is'}")
    hats = {symbol: hat(symbol) for symbol in (each.letter for each in model.parameters)}
    there = matrix(*map(hat, variables))
    for number, error in enumerate(information.errors, 1):
        spread = (
            sp.sqrt(Entry(sp.Inverse(there), number, number) / model.size)
            if several
            else 1 / sp.sqrt(Factors(model.size, there))
        )
        name = rf"\mathrm{{se}}_{{{latex(model.parameters[number - 1].expr)}}}" if several else r"\mathrm{se}"
        line = page.define(sp.Symbol(name, positive=True), spread, "definition")
        line.rewrite(substitute(error, hats), "invert" if several else "substitute").conclude()


def _differentiated(line: DerivedLine, variable: sp.Expr) -> DerivedLine:
    left = line.derivative(variable)
    return DerivedLine(line.draft, left, Partial(line.value, variable)).apply(rules.differentiate)
