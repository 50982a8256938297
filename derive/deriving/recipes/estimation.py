"""`derive.mle` and `derive.map`: the parameters that make the data, or the posterior density, largest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import sympy as sp

from derive.algebra.dependence import has_corners
from derive.algebra.nodes import is_matrix
from derive.algebra.printer import latex
from derive.deriving.models import likelihood
from derive.deriving.models.information import Information, find_information, write_information
from derive.deriving.models.model import Model
from derive.deriving.models.reading import read_model
from derive.deriving.recipes.solution import Solution, request
from derive.deriving.requests.options import Declarations, texts_of
from derive.deriving.tables import numbers
from derive.deriving.variables import Variable
from derive.deriving.verification import Unverified
from derive.output.writeups.page import TableBlock
from derive.reading.models import states_laws, text_of
from derive.reading.names import identifier

_ROUNDING = 4e-16  # relative to the data: a smaller deviation is rounding error


class Estimation(Solution):
    """The result of `mle` or `map`. Its dictionaries are keyed by the parameters' names as typed."""

    def __init__(self, title: str, model: Model) -> None:
        super().__init__(title, likelihood.opening(model))
        self.model, self.givens = model, (*model.observed, *model.known)
        self.facts = [fact for fact in model.facts if not model.has_parameter(fact)]
        self.warnings = [model.warning] if model.warning else []
        self.information: sp.Expr | None = None  # of one observation; a matrix for several parameters
        self.estimates: dict[str, Any] = {}
        self.standard_errors: dict[str, Any] = {}


def mle(
    density: str | Path | sp.Expr,
    param: Declarations = (),
    support: Declarations = "",
    data: Any = None,
    *,
    assume: Declarations = "",
    column: str | None = None,
) -> Estimation:
    """Derive the maximum-likelihood estimates for a model, for a formula in x, or for a family given by name.

    `param` declares what to estimate ("0 < p < 1"), `support` where x lies, and `assume` the other letters. `data` is
    a file, a list of numbers, or a mapping from each observed or known letter to its value.
    """
    with request("this model"):
        text = density if isinstance(density, sp.Basic) else text_of(density)
        if isinstance(text, str) and states_laws(text):
            if texts_of(support):
                raise ValueError(f"'{texts_of(support)[0]}' cannot be used: each law in a model has its own support")
            model = _estimable(read_model(text, param, assume)[0])
            if model.priors:
                name = identifier(model.priors[0].letter.name)
                raise ValueError(f"{name} has a prior, which a likelihood does not use: ask `derive map`")
        else:
            from derive.deriving.models.densities import read_density

            model = read_density(text, param, support, assume)
        family = model.factors[0].family if model.is_one_sample else None
        page, information = _derive(
            f"Maximum likelihood{f' for the {family.title} family' if family else ''}", model, True
        )
    return _with_numbers(page, information, data, column)


def map(
    model: str | Path,
    param: Declarations = (),
    data: Any = None,
    *,
    assume: Declarations = "",
    column: str | None = None,
) -> Estimation:
    """Derive the posterior mode. The arguments are those of `mle`; a parameter with no prior has a flat one."""
    with request("this model"):
        stated = _estimable(read_model(model, param, assume)[0])
        if not stated.priors:
            raise ValueError("no parameter has a prior: state one, as in 'lambda ~ Gamma(a, b)', or ask `derive mle`")
        page, _ = _derive("The posterior mode", stated, False)
    return _with_numbers(page, None, data, column)


def _estimable(model: Model) -> Model:
    """The model, if it has observations and parameters whose bounds the solver can impose."""
    if not model.parameters or not model.observed:
        example = next(iter(model.known), None)
        raise ValueError(
            f"say what to estimate, as in --param {example.name if example else 'theta'}"
            if model.observed
            else "nothing in the model is observed"
        )
    if bounded := [
        each
        for each in model.parameters
        if is_matrix(each.expr) and each.domain.bounds and each.letter not in model.assumed
    ]:
        raise ValueError(
            f"the bound on {bounded[0].name} cannot be used: only bounds on a single number can be imposed"
        )
    return model


def _derive(title: str, model: Model, with_information: bool) -> tuple[Estimation, Information | None]:
    page = Estimation(title, model)
    line, tidy = likelihood.write_log_joint(page, model)
    page.solve(likelihood.problem_of(model, line, page.context, tidy))
    bounds = [bound for factor in model.factors for bound in factor.support.bounds]
    if any(not bound.is_closed and model.has_parameter(bound.end) for bound in bounds):
        page.say("Here the support includes its end, which changes no probability and lets the maximum exist.")
    information = None
    if (reason := _irregularity(page)) and not model.priors:
        page.say(f"{reason}, so the usual Fisher information and standard error do not apply.")
    elif (
        with_information
        and model.is_one_sample
        and not page.plan.problem.constraints
        and (information := find_information(model, page.context))
    ):
        write_information(page, model, information)
        page.information = information.matrix if len(information.errors) > 1 else information.matrix[0]
    try:
        page.verify()
    except Unverified:
        if information is None:
            raise
        return _derive(title, model, False)  # the estimates stand without it
    return page, information


def _irregularity(page: Estimation) -> str:
    """Why the usual theory of standard errors does not apply; empty if it does."""
    problem = page.plan.problem
    if problem.margins:
        return "The support depends on a parameter"
    return "The log-likelihood has corners" * has_corners(problem.objective, *[each.expr for each in problem.unknowns])


def _with_numbers(page: Estimation, information: Information | None, data: Any, column: str | None) -> Estimation:
    if data is None:
        if column is not None:
            raise ValueError(f"'{column}' cannot be used: a column can be chosen only from a file of data")
        return page
    from derive.deriving.models.data import read_data
    from derive.deriving.solving.evaluation import key_of

    model = page.model
    dataset = read_data(model, data, column, page.computation.evaluate)
    values = dataset.values
    found = _fitted(page, values)
    page.estimates = {each.name: value for each, value in found.items()}
    samples = {each.over: len(values[key_of(each.expr)]) for each in model.observed if each.over}
    counts = " and ".join(str(count) for count in samples.values())
    words = [f"The data hold {counts} observation{'s' * (counts != '1')}."] * bool(counts)
    if not page.closed_form:
        local = "a local maximum, and the highest of those found from several starts"
        kind = local if page.certificate.scope == "local" else "the global maximum"
        words.append(
            f"A numerical search ended at the point below, which a check of its surroundings shows to be {kind}."
        )
    at = values | {key_of(each.expr): value**0.5 if each.expr.is_Pow else value for each, value in found.items()}
    page.standard_errors, remark = _standard_errors(page, information, found, at)
    columns = [page.estimates, *filter(None, [page.standard_errors])]
    rows = [(f"${latex(each.expr)}$", *[numbers(column[each.name]) for column in columns]) for each in model.parameters]
    header = ("parameter", "estimate", "standard error")[: len(columns) + 1]
    page.add_numbers(" ".join([*words, remark]).strip(), TableBlock(header, tuple(rows)), dataset.notes)
    return page


def _fitted(page: Estimation, values: Mapping[str, Any]) -> dict[Variable, Any]:
    import numpy as np

    from derive.deriving.solving.evaluation import key_of

    model = page.model
    sample = values[key_of(model.observed[0].expr)]
    if model.is_one_sample and len(model.parameters) > 1 and np.ptp(sample) == 0:
        raise ValueError(f"the observations are all equal, which cannot settle {len(model.parameters)} parameters")
    found = page.computation.run(values)
    for each, value in found.items():
        if each.expr.is_Pow and np.all(value < (_ROUNDING * np.abs(sample).max()) ** 2):
            raise ValueError(f"the model fits these data exactly, so there is no maximum: {each.name} would be 0")
    return found


def _standard_errors(
    page: Estimation, information: Information | None, found: Mapping[Variable, Any], at: Mapping[str, Any]
) -> tuple[dict[str, Any], str]:
    """The standard errors that apply, and a sentence about them."""
    evaluate, has_prior = page.computation.evaluate, bool(page.model.priors)
    if not all(evaluate.admits(each.domain.interior(), value, at).all() for each, value in found.items()):
        so = "" if has_prior else ", where the usual standard error does not apply"
        return {}, f"The estimate is at an end of the domain{so}."
    if information:
        return {
            each.name: float(evaluate(error, at)) for each, error in zip(found, information.errors, strict=True)
        }, ""
    is_tied = page.plan.problem.constraints or any("definite" in each.traits for each in found)
    if has_prior or is_tied or _irregularity(page):
        return {}, ""
    errors = {each.name: error for each, error in page.computation.errors(found, at).items()}
    return errors, "Standard errors are from the observed information." if errors else ""
