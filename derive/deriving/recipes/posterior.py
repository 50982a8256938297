"""`derive.posterior`: a conjugate posterior, found by matching the log joint density with that of a family."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sympy as sp

from derive.algebra import laws, nodes, rules
from derive.algebra.build import dot, factors_of, is_zero, plain, plus, terms_of, times, transpose
from derive.algebra.dependence import is_affine, is_summed_over
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.algebra.rules import Context
from derive.algebra.rules.parts import varies_with, varying_terms
from derive.algebra.shorten import length, shorten
from derive.deriving.derivation import Derivation
from derive.deriving.lines import DerivedLine
from derive.deriving.models import families, likelihood
from derive.deriving.models.model import Model
from derive.deriving.models.reading import read_model
from derive.deriving.naming import symbol_for_value
from derive.deriving.recipes.solution import request
from derive.deriving.requests.options import Declarations
from derive.deriving.solving.forms import at_zero, coefficients, distributed, oriented, outside_sums, simplest
from derive.deriving.solving.problem import NeededCondition, Optimisation
from derive.deriving.tables import numbers
from derive.deriving.variables import Variable
from derive.deriving.wording import as_unicode
from derive.output.writeups.page import TableBlock
from derive.reading.families import FAMILIES, Family


class Posterior(Derivation):
    """Its results are `mean` and `variance`. `family` and `parameters` name the law; `estimates` holds the numbers."""

    def __init__(self, model: Model) -> None:
        super().__init__("The posterior distribution", likelihood.opening(model, "We infer"))
        self.givens, self.facts = (*model.observed, *model.known), model.facts
        self.family = ""
        self.parameters: dict[str, sp.Expr] = {}  # by their roles in the family, such as shape and rate
        self.estimates: dict[str, Any] = {}
        self.lines: dict[str, DerivedLine] = {}  # that give the results


@dataclass(frozen=True)
class _ConjugateForm:
    """A family whose log-density matches, with a name and a value for each of its parameters."""

    family: Family
    names: Sequence[sp.Expr]
    values: Sequence[sp.Expr]
    kernel: sp.Expr  # the family's log-density up to a constant, in the names
    constant: sp.Expr  # the collected log joint minus the kernel
    mean: sp.Expr
    variance: sp.Expr
    needs: Sequence[sp.Expr] = ()  # positive where the moments are finite


def posterior(
    model: str | Path,
    param: Declarations = (),
    data: Any = None,
    *,
    assume: Declarations = "",
    column: str | None = None,
) -> Posterior:
    """Derive the posterior of one parameter, if it is of a family that has a name. The arguments are those of `mle`."""
    with request("this posterior"):
        stated = read_model(model, param, assume)[0]
        unknown = _sought(stated)
        page = Posterior(stated)
        line, tidy = likelihood.write_log_joint(page, stated)
        problem = likelihood.problem_of(stated, line, page.context, tidy)
        moving = sp.Add(*varying_terms(problem.objective, unknown.expr))
        collected, rest, matches = _collected(problem, unknown, moving)
        if (match := next(matches, None)) is None:
            raise ValueError(
                f"the posterior of {as_unicode(unknown.expr)} matches none of the families: either the prior is "
                "not conjugate, or its range is cut short. `derive map` finds its mode"
            )
        _write(page, problem, line, collected, plus(problem.objective, -moving, rest), match)
        page.verify()
    if data is not None or column is not None:
        _add_numbers(page, stated, match, data, column)
    return page


def _sought(model: Model) -> Variable:
    if len(model.parameters) != 1:
        raise ValueError("name one parameter, as in --param theta; the posterior is for given values of the others")
    (unknown,) = model.parameters
    if not model.priors:
        raise ValueError(f"{unknown.name} has no prior: state one, as in 'lambda ~ Gamma(a, b)'")
    if any(model.has_parameter(fact) for fact in model.facts) or is_matrix(unknown.expr) and unknown.domain.bounds:
        raise ValueError(f"a posterior cannot be held to a further condition on {unknown.name}")
    return unknown


def _collected(
    problem: Optimisation, unknown: Variable, moving: sp.Expr
) -> tuple[sp.Expr, sp.Expr, Iterator[_ConjugateForm]]:
    """The parameter's terms, collected by sufficient statistic; the constant left over; and the matching families."""
    variable = unknown.expr
    if unknown.over:
        return moving, sp.S.Zero, _dirichlet(problem, unknown, moving)
    slope = problem.derivative(moving, variable)
    if (
        not variable.is_Pow
        and varies_with(slope, variable)
        and is_affine(slope, variable)
        and nodes.shape_of(variable)[1] == 1
    ):
        precision = oriented(shorten(times(-1, problem.derivative(slope, variable)), problem.context))
        pull = simplest(at_zero(slope, variable), problem.context)
        square = dot(variable, times(nodes.Group(precision) if precision.is_Add else precision, variable))
        terms = [
            nodes.Factors(-sp.S.Half, square),
            *[dot(variable, nodes.Group(pull) if pull.is_Add else pull)] * (not is_zero(pull)),
        ]
        return nodes.Terms(*terms), at_zero(moving, variable), _normal(problem, unknown, precision, pull)
    if is_matrix(variable):
        return moving, sp.S.Zero, iter(())
    found = _statistics(moving, variable, problem.context)
    rest = found.pop(sp.S.One, sp.S.Zero)
    terms = [
        nodes.Factors(nodes.Group(weight), statistic) if weight.is_Add else weight * statistic
        for statistic, weight in found.items()
    ]
    return nodes.Terms(*terms), rest, _scalar_families(problem, unknown, found)


def _statistics(expr: sp.Expr, variable: sp.Expr, context: Context) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each function of a scalar. For sigma^2 the statistic is log sigma^2, and not log sigma."""
    letter, power = variable.as_base_exp()
    whole = outside_sums(likelihood.laws_of_logarithms(expr, context), letter)
    flat = distributed(whole, (part for part in whole.atoms(sp.Add, sp.Sum) if not part.has(letter)))
    found = dict(coefficients(flat, letter))
    if power != 1 and sp.log(letter) in found:
        found[sp.log(variable, evaluate=False)] = found.pop(sp.log(letter)) / power
    return {statistic: shorten(weight, context) for statistic, weight in found.items() if weight != 0}


def _parameter_names(
    problem: Optimisation, letters: Sequence[str], values: Sequence[sp.Expr], **assumptions: bool
) -> list[sp.Expr]:
    """A name for each parameter of the posterior."""
    names: list[sp.Expr] = []
    for letter, value in zip(letters, values, strict=True):
        taken = {
            each.name
            for each in sp.Tuple(problem.objective, *problem.context.definitions, *names).atoms(
                sp.Symbol, sp.MatrixSymbol
            )
        }
        names.append(
            symbol_for_value(
                next(name for name in (rf"\tilde{{{letter}}}", rf"\check{{{letter}}}") if name not in taken),
                value,
                **assumptions,
            )
        )
    return names


def _scalar_families(
    problem: Optimisation, unknown: Variable, found: dict[sp.Expr, sp.Expr]
) -> Iterator[_ConjugateForm]:
    """Each family whose log-density has the same statistics on the same range."""
    variable, domain = unknown.expr, unknown.domain
    if any(is_summed_over(statistic, unknown.letter) for statistic in found):
        return
    floors = [plain(variable - margin) for margin in problem.margins]
    if any(varies_with(floor, variable) for floor in floors):
        return
    low = sp.Max(*dict.fromkeys([domain.low, *floors]), evaluate=False) if floors else domain.low
    for family in (each for each in FAMILIES.values() if each.formula and each.moments):
        slots = families.slots(family)
        letters = [sp.Dummy(positive=True) for _ in slots]
        ends = families.support(family, letters)
        values = {ends.low: low} if ends.low in letters and problem.sign(low) and low != 0 else {}
        if family.discrete or domain.discrete or (ends.low.xreplace(values), ends.high) != (low, domain.high):
            continue
        point = sp.Dummy(positive=True)
        context = Context([point < 1] if ends.high == 1 else [])
        own = _statistics(sp.log(plain(families.density(family, point, letters))), point, context)
        own.pop(sp.S.One, None)
        own = {plain(_at(statistic, point, variable)): weight for statistic, weight in own.items()}
        theirs = {plain(statistic): weight for statistic, weight in found.items()}
        if not theirs.keys() <= own.keys() or any(statistic.has(*letters) for statistic in own):
            continue
        masks = {statistic: sp.Dummy(real=True) if statistic in theirs else sp.S.Zero for statistic in own}
        free = {letter: sp.Dummy() for letter in letters if letter not in values}
        solutions = sp.solve([own[each].xreplace(free) - masks[each] for each in own], list(free.values()), dict=True)
        if len(solutions) != 1 or len(solutions[0]) != len(free):
            continue
        unmasked = {mask: theirs[statistic] for statistic, mask in masks.items() if statistic in theirs}
        values |= {
            letter: shorten(solutions[0][stand_in].xreplace(unmasked), problem.context)
            for letter, stand_in in free.items()
        }
        if any(
            (sign := problem.sign(values[letter])) and sign.direction < 0
            for letter, slot in zip(letters, slots, strict=True)
            if slot.domain.bounds
        ):
            continue
        ordered = [values[letter] for letter in letters]
        names = _parameter_names(problem, [latex(slot.letter) for slot in slots], ordered, positive=True)
        named = dict(zip(letters, names, strict=True))
        kernel = [
            nodes.Factors(nodes.Group(weight.xreplace(named)), _shown(statistic, found))
            if weight.is_Add
            else weight.xreplace(named) * _shown(statistic, found)
            for statistic, weight in own.items()
        ]
        mean, second = (laws.raw_moment(family, names, order) for order in (1, 2))
        variance = plain(rules.factor(second - mean**2))
        needs = [
            base
            for base, power in (part.as_base_exp() for part in sp.Mul.make_args(variance))
            if power.is_negative and not base.is_positive
        ]
        yield _ConjugateForm(
            family, names, ordered, nodes.Terms(*kernel), sp.S.Zero, plain(rules.factor(mean)), variance, needs
        )


def _at(statistic: sp.Expr, point: sp.Symbol, variable: sp.Expr) -> sp.Expr:
    return sp.log(variable, evaluate=False) if statistic == sp.log(point) else statistic.xreplace({point: variable})


def _shown(statistic: sp.Expr, found: dict[sp.Expr, sp.Expr]) -> sp.Expr:
    return next((each for each in found if plain(each) == statistic), statistic)


def _normal(problem: Optimisation, unknown: Variable, precision: sp.Expr, pull: sp.Expr) -> Iterator[_ConjugateForm]:
    """Match a quadratic on the whole line or space with a normal log-density, by completing the square."""
    variable, sign = unknown.expr, problem.sign(precision)
    if unknown.domain.bounds or unknown.domain.discrete or problem.margins or not sign or sign.direction < 0:
        return
    spread = sp.Inverse(precision) if is_matrix(precision) else shorten(1 / precision, problem.context)
    scalar, run = factors_of(precision)
    spread = times(shorten(1 / scalar), *run) if run and isinstance(run[0], sp.Identity) and not run[1:] else spread
    (variance,) = _parameter_names(problem, ["V" if is_matrix(variable) else "v"], [spread], positive=True)
    (mean,) = _parameter_names(problem, ["m"], [variable])
    gap, inverse = nodes.Terms(variable, times(-1, mean)), sp.Inverse(variance) if is_matrix(variable) else 1 / variance
    if is_matrix(variable):
        kernel = nodes.Factors(-sp.S.Half, nodes.Scalar(nodes.Factors(sp.Transpose(gap), inverse, gap)))
    else:
        kernel = nodes.Factors(-1, nodes.Quotient(gap**2, 2 * variance))
    constant = dot(mean, times(inverse, mean)) / 2
    yield _ConjugateForm(
        FAMILIES["normal"], (mean, variance), (times(variance, pull), spread), kernel, constant, mean, variance
    )


def _dirichlet(problem: Optimisation, unknown: Variable, moving: sp.Expr) -> Iterator[_ConjugateForm]:
    """Match a weighted sum of the logs of probabilities with a Dirichlet log-density."""
    variable, (classes,) = unknown.expr, unknown.over
    weight = shorten(problem.derivative(moving, variable) * variable, problem.context)
    if (
        "simplex" not in unknown.traits
        or varies_with(weight, variable)
        or any(not bound.is_lower or bound.end != 0 for bound in unknown.domain.bounds)
    ):
        return
    name = sp.IndexedBase(r"\tilde{\alpha}", positive=True)[classes[0]]
    other = sp.Symbol(problem.unused("jlm", name), integer=True, positive=True)
    total = sp.Sum(name.xreplace({classes[0]: other}), (other, *classes[1:]))
    mean = nodes.Stack(name / total, classes)
    variance = times(1 / (total + 1), plus(nodes.Diag(mean), times(-1, mean, transpose(mean))))
    kernel = sp.Sum(nodes.Factors(nodes.Group(name - 1), sp.log(variable)), classes)
    yield _ConjugateForm(FAMILIES["dirichlet"], [name], [weight + 1], kernel, sp.S.Zero, mean, variance)


def _write(
    page: Posterior, problem: Optimisation, line: DerivedLine, collected: sp.Expr, rest: sp.Expr, match: _ConjugateForm
) -> None:
    (unknown,) = problem.unknowns
    letter = f"${latex(unknown.expr)}$"
    page.section("Collecting terms", f"Define the part that does not depend on {letter},")
    constant = page.define(sp.Symbol(problem.unused("CDE"), real=True), rest, "definition").left
    page.say(f"The rest, collected by the functions of {letter} in it, gives")
    page.consider(line.left).rewrite(nodes.Terms(*terms_of(collected), constant), "collect terms")
    page.section("The posterior", "Define")
    for name, value in (
        reversed(list(zip(match.names, match.values, strict=True)))
        if match.constant != 0
        else zip(match.names, match.values, strict=True)
    ):
        page.define(name, value, "match the coefficients").conclude()
    page.say("In these terms,")
    leftover = [match.constant] * (match.constant != 0)
    chain = page.consider(line.left)
    if leftover:
        inverse = sp.Inverse(match.variance) if is_matrix(match.variance) else 1 / match.variance
        square, cross = (dot(unknown.expr, times(inverse, each)) for each in (unknown.expr, match.mean))
        chain = chain.rewrite(nodes.Terms(-square / 2, cross, constant), "substitute")
    reason = "complete the square" if leftover else "substitute"
    chain.rewrite(nodes.Terms(*terms_of(match.kernel), *leftover, constant), reason)
    whole = [each.args[0] if isinstance(each, sp.Indexed) else each for each in match.names]
    on_support = f" That holds where the data allow {letter} to be, which is the support of that family." * bool(
        problem.margins
    )
    page.say(
        f"Up to a constant this is the log-density of the {match.family.title} family.{on_support} So the posterior of "
        f"{letter} is ${families.law_latex(match.family, whole)}$."
        + " Its mean and variance are given by"
        * (match.mean not in match.names)
    )
    page.family = match.family.title
    page.parameters = dict(
        zip(match.family.roles, [page.draft.written_out(value, {}) for value in match.values], strict=True)
    )
    for result, value, letters in (("mean", match.mean, "Mu"), ("variance", match.variance, "SW")):
        if value in match.names:
            page.draft.results[result] = value, {}
            page.lines[result] = DerivedLine(page.draft, value, value)
            continue
        name = symbol_for_value(problem.unused(letters, *page.context.definitions), value)
        earlier = {line.value: line.left for line in page.lines.values() if is_matrix(line.value)}
        row = page.define(name, value.xreplace(earlier), f"the family's {result}")
        full = (
            shorten(page.draft.written_out(value, {}, (sp.IndexedBase,)), page.context)
            if result == "mean" and not is_matrix(value)
            else value
        )
        row = row.rewrite(full, "substitute") if full != value and length(full) < 30 else row
        page.lines[result] = row.conclude(result)
    page.conditions = [NeededCondition(page.draft.written_out(each, {}), "positive") for each in match.needs]
    if needs := [f"${latex(each)}$" for each in match.needs]:
        page.say(f"These are finite only where {' and '.join(needs)} {'are' if needs[1:] else 'is'} positive.")


def _add_numbers(page: Posterior, model: Model, match: _ConjugateForm, data: Any, column: str | None) -> None:
    import numpy as np

    from derive.deriving.models.data import read_data
    from derive.deriving.solving.evaluation import Evaluator

    evaluate = Evaluator(page.draft)
    dataset = read_data(model, data, column, evaluate)
    values = dataset.values
    for result, value in (("mean", match.mean), ("variance", match.variance)):
        divisors = [each for each in match.needs if result == "variance" or sp.denom(value).has(each)]
        found = evaluate(value, values) if all(evaluate(each, values) > 0 for each in divisors) else np.inf
        page.estimates[result] = found if np.ndim(found) else float(found)
    over = model.parameters[0].over
    rows = [
        (f"${latex(name)}$", numbers(evaluate(nodes.Stack(name, *over) if over else name, values)))
        for name in match.names
        if name not in (match.mean, match.variance)
    ]
    rows += [
        (result, numbers(value) if np.isfinite(value).all() else r"$\infty$")
        for result, value in page.estimates.items()
    ]
    page.add_numbers("On the data given:", TableBlock(("of the posterior", "value"), tuple(rows)), dataset.notes)
