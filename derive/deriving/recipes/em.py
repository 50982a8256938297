"""`derive.em`: the E step and the M step for a mixture."""

from dataclasses import replace
from pathlib import Path

import sympy as sp

from derive.algebra import nodes, rules
from derive.algebra.build import Limits, bottom_up, fresh_index, plain, substitute
from derive.algebra.printer import latex
from derive.algebra.rules import Rule
from derive.deriving.lines import DerivedLine
from derive.deriving.models import likelihood
from derive.deriving.models.model import Factor, Model
from derive.deriving.models.reading import read_model
from derive.deriving.naming import renamed
from derive.deriving.recipes.solution import Solution, request
from derive.deriving.requests.options import Declarations
from derive.deriving.variables import Variable, introduction
from derive.deriving.wording import assuming

_NUMERALS = "I II III IV V VI VII VIII IX X".split()  # a label, where a digit would be a power


def em(model: str | Path, param: Declarations = (), latent: str = "", *, assume: Declarations = "") -> Solution:
    """Derive one iteration of EM. `lambdify()` takes the data and the current parameters, and returns the next.

    `latent` names the quantity that says which component an observation came from: a categorical or Bernoulli one.
    """
    with request("this mixture"):
        if not latent.strip():
            raise ValueError("name the latent quantity, as in --latent z")
        stated = read_model(model, param, assume, latent)[0]
        latent_factor = _latent_factor(stated)
        page = Solution("Expectation maximisation", likelihood.opening(stated))
        page.draft.context = likelihood.positive_density_context(stated)
        current = {each: _current(each) for each in stated.parameters}
        weights, tidy = _e_step(page, stated, latent_factor, current)
        line = _expected_log_joint(page, stated, latent_factor, weights, tidy)
        page.solve(likelihood.problem_of(stated, line, page.context, tidy))
        page.say(
            "These are the next parameters. Repeating the two steps never lowers the likelihood, but it need not "
            "reach the likelihood's own global maximum."
        )
        page.givens = (*stated.observed, *stated.known, *current.values())
        page.starts = {each: old.letter for each, old in current.items()}
        page.formulas = {each.name: line.value for each, line in page.lines.items()}  # in the responsibilities
        page.verify()
    return page


def _latent_factor(model: Model) -> Factor:
    """The law of the latent class. Raises `ValueError` unless the model is a mixture that EM can handle."""
    assert model.latent
    own = [factor for factor in model.factors if factor.letter == model.latent.letter]
    if not own or not own[0].family or own[0].family.name not in ("categorical", "bernoulli") or not own[0].over:
        raise ValueError(
            f"{model.latent.name} must say which component each observation came from, as in 'z_i ~ Categorical(pi)'"
        )
    if not model.parameters:
        raise ValueError("say what to estimate, as in --param 'pi in R^K'")
    if not any(_depends(factor, model.latent) for factor in model.factors if factor is not own[0]):
        raise ValueError(f"no observation depends on {model.latent.name}: pick the component by it, as in 'mu_{{z_i}}'")
    if any(factor.over[:1] != own[0].over for factor in _factors_with_latent(model)):
        raise ValueError(f"each law in a mixture must have the index of {model.latent.name}")
    if model.has_moving_support:
        raise ValueError("the support moves with a parameter, and EM can never move it past an observation")
    if any(factor.selector is not None and not factor.selector.has(model.latent.letter) for factor in model.factors):
        raise ValueError("only the latent quantity may pick the components here")
    return own[0]


def _depends(factor: Factor, latent: Variable) -> bool:
    return bool(sp.Tuple(factor.selector or 0, *[case.density for case in factor.cases]).has(latent.letter))


def _current(parameter: Variable) -> Variable:
    """The parameter under the name of its current value, which is marked "old"."""
    name = latex(parameter.letter)
    letter, _, script = name.partition("_")
    below = rf"{letter}_{{{script[1:-1] + ',' if script else ''}\mathrm{{old}}}}"
    return replace(parameter, expr=renamed(parameter.expr, rf"{name}^{{\mathrm{{old}}}}" if parameter.over else below))


def _density_in_component(factor: Factor, latent: Variable, value: sp.Expr) -> sp.Expr:
    """A factor's density for one observation, in the component that the value names."""
    case = next((case for case in factor.cases if case.value == value), factor.cases[0])
    if factor.point == latent.expr and factor.selector is None and case.arguments[1:]:  # listed probabilities
        return plain(case.arguments[int(value) - 1])
    if not case.density.has(latent.letter):
        return case.density
    return plain(substitute(plain(case.density), {latent.expr: value}))


def _factors_with_latent(model: Model) -> list[Factor]:
    assert model.latent
    return [factor for factor in model.factors if _depends(factor, model.latent)]


def _for_class(letter: str, observation: sp.Expr, value: sp.Expr) -> sp.Expr:
    if value.is_Integer:
        return sp.IndexedBase(rf"{letter}^{{\mathrm{{{_NUMERALS[int(value) - 1]}}}}}", positive=True)[observation]
    return sp.IndexedBase(letter, positive=True)[observation, value]


def _e_step(
    page: Solution, model: Model, latent_factor: Factor, current: dict[Variable, Variable]
) -> tuple[dict[sp.Expr, sp.Expr], Rule]:
    """Write the E step. Returns each component's responsibility, and the rule that names their totals."""
    assert model.latent
    latent, (over,), components = model.latent, latent_factor.over, latent_factor.components
    names = {each.letter: old.letter for each, old in current.items()}
    page.section("The E step", f"{introduction(list(current.values()))} These are the current parameters.")
    chances = [substitute(plain(each), names) for each in latent_factor.cases[0].arguments]
    if facts := [sp.Gt(each, 0, evaluate=False) for each in chances if len(each.free_symbols) > 1 and each.is_Add]:
        page.facts = facts
        page.say(assuming(facts))
    values = [components[0]] if components else sorted(latent.domain.choices, key=lambda value: (value == 0, value))
    letters = [model.unused("qphg")]
    letters.append(model.unused("pqhg", sp.Symbol(letters[0])))
    page.say("Under them, the joint density of an observation and a component is given by")
    joints = []
    for place, value in enumerate(values):
        parts = [
            likelihood.over_each(
                sp.Product, bottom_up(_density_in_component(f, latent, value), lambda n: names.get(n, n)), f.over[1:]
            )
            for f in _factors_with_latent(model)
        ]
        name = (
            sp.IndexedBase(letters[place], positive=True)[over[0]]
            if len(values) == 2
            else _for_class(letters[0], over[0], value)
        )
        joints.append(
            page.define(
                name, nodes.Factors(*parts), "the model" if components else f"where ${latex(latent.expr)}$ is {value}"
            ).left
        )
    letter = model.unused(["r", r"\gamma", r"\rho"])
    share = sp.IndexedBase(letter, positive=True)[joints[0].indices]
    page.say(
        "By Bayes' rule, the posterior probability of "
        + ("component 1" if len(values) == 2 else "a component")
        + ", its responsibility, is given by"
    )
    if values[2:]:
        shares = {value: _for_class(letter, over[0], value) for value in values}
        for each, joint in zip(shares.values(), joints, strict=True):
            page.define(each, nodes.Quotient(joint, nodes.Terms(*joints)), "Bayes' rule")
        return shares, rules.collect
    if not components:
        page.define(share, nodes.Quotient(joints[0], nodes.Terms(*joints)), "Bayes' rule")
        page.context.assumptions.append(share < 1)
        return {values[0]: share, values[1]: 1 - share}, rules.collect
    other = fresh_index(share, *[each.expr for each in model.variables])
    page.define(
        share, joints[0] / sp.Sum(joints[0].xreplace({components[0]: other}), (other, *components[1:])), "Bayes' rule"
    )
    page.say("The responsibilities for one observation add up to one:")
    page.consider(sp.Sum(share, components)).rewrite(sp.S.One, "common denominator")
    count = sp.IndexedBase(model.unused("Ncm"), positive=True)[components[0]]
    page.say("Define the expected size of each component,")
    page.define(count, sp.Sum(share, over), "definition")
    return {components[0]: share}, likelihood.totals_rule(share, count, over, components)


def _expected_log_joint(
    page: Solution, model: Model, latent_factor: Factor, weights: dict[sp.Expr, sp.Expr], tidy: Rule
) -> DerivedLine:
    assert model.latent
    context, mixed = page.context, _factors_with_latent(model)
    classes: tuple[Limits, ...] = (*filter(None, [latent_factor.components]),)
    plates = {factor.over: [each for each in mixed if each.over == factor.over] for factor in mixed}
    parts = [
        (
            weight,
            sp.Add(
                *[
                    likelihood.logarithm(_density_in_component(factor, model.latent, value), context)
                    for factor in factors
                ]
            ),
            (*classes, *over),
        )
        for over, factors in plates.items()
        for value, weight in weights.items()
    ]
    parts += [
        part for factor in model.factors if factor not in mixed for part in likelihood.weighted_logs(factor, context)
    ]
    page.section(
        "The M step",
        "The expected log-likelihood weighs each component's log joint density by its responsibility. Define",
    )
    line = page.define(
        likelihood.head(model.unused("QG"), model.parameters), likelihood.summed(parts, split=False), "definition"
    )
    return line.rewrite(tidy(likelihood.summed(parts, split=True), context), "split the sum")
