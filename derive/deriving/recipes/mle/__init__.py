"""Maximum likelihood for any density in one variable."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra.printer import latex
from derive.deriving.derivation import Derivation
from derive.deriving.naming import hat
from derive.deriving.recipes.limit import SECONDS, time_limit
from derive.deriving.recipes.mle.argument import Argument, field_of, setting, write_likelihood
from derive.deriving.recipes.mle.fitting import Likelihood, Observations, check_support, fit, observations
from derive.deriving.recipes.mle.information import Information, find_information, log_density, write_information
from derive.deriving.recipes.mle.mass import normalised
from derive.deriving.recipes.mle.model import Model
from derive.deriving.recipes.mle.plan import Stage, make_plan
from derive.deriving.recipes.mle.probes import Probes, admits, evaluate
from derive.deriving.recipes.mle.request import Declarations, read_model
from derive.output.writeups.page import Table


class Estimation(Derivation):
    """A derivation of maximum-likelihood estimates. Its dictionaries are keyed by the parameters' names as typed."""

    def __init__(self, model: Model, warning: str) -> None:
        super().__init__(
            f"Maximum likelihood for the {model.name} family" if model.name else "Maximum likelihood", setting(model)
        )
        self.name, self.model = "estimate", model
        self.warnings = [warning] if warning else []
        self.closed_form = False
        self.information: sp.Expr | None = None  # of one observation; a matrix for several parameters
        self.estimate: dict[str, float] = {}  # type: ignore[assignment]
        self.standard_error: dict[str, float] = {}

    @property
    def formulas(self) -> dict[str, sp.Expr]:
        """As `result`, whose keys are Python names."""
        result = self.result
        return {each.name: result[field_of(each)] for each in self.model.parameters if field_of(each) in result}


def mle(
    density: str | sp.Expr,
    param: Declarations = (),
    support: Declarations = "",
    data: Any = None,
    *,
    assume: Declarations = "",
    column: str | None = None,
) -> Estimation:
    """Derive the maximum-likelihood estimates for a formula in x, or for a family given by name.

    `param` declares what to estimate ("0 < p < 1"), `support` where x lies, and `assume` the known constants.
    `data` is a file or a list of numbers.
    """
    sample = None if data is None else observations(data, column)
    with time_limit(SECONDS, "this density"):
        model, warning = normalised(read_model(density, param, support, assume))
        page = Estimation(model, warning)
        for sentence in page.warnings:
            page.say(sentence)
        probes = Probes.of(model)
        log_likelihood = write_likelihood(page, model, probes)
        logarithm = log_density(model, page.context)
        if sample:
            check_support(model, logarithm, sample)
        stages = make_plan(model, log_likelihood.value, page.context, probes)
        page.closed_form = len(stages) == len(model.parameters)
        if whole := [p.name for p in model.parameters if p.domain.discrete and p not in [s.parameter for s in stages]]:
            raise ValueError(f"{whole[0]} takes separate values, so the likelihood has no score in it to set to zero")
        Argument(page, model, log_likelihood).write(stages)
        information = _add_information(page, logarithm)
        if sample:
            _add_numbers(page, Likelihood(model, logarithm, sample.values), stages, information)
        page.steps  # noqa: B018  (checked within the time limit)
    return page


def _irregularity(model: Model, logarithm: sp.Expr) -> str:
    if model.has_moving_support:
        return "The support depends on a parameter"
    if any(corner.has(*model.symbols) for corner in logarithm.atoms(sp.Abs, sp.Max, sp.Min)):
        return "The log-likelihood has corners"
    return ""


def _add_information(page: Estimation, logarithm: sp.Expr) -> Information | None:
    if reason := _irregularity(page.model, logarithm):
        page.say(f"{reason}, so the usual Fisher information and standard error do not apply.")
        return None
    information = find_information(page.model, page.context)
    if information is None:
        page.say("No closed form was found for the Fisher information.")
        return None
    write_information(page, page.model, information)
    page.information = information.matrix if len(information.errors) > 1 else information.matrix[0]
    return information


def _add_numbers(
    page: Estimation, likelihood: Likelihood, stages: Sequence[Stage], information: Information | None
) -> None:
    model, values = page.model, fit(likelihood, stages)
    page.estimate = {each.name: float(values[each.variable]) for each in model.parameters}
    interior = all(admits(each.domain.ends_open(), values[each.variable], values) for each in model.parameters)
    count = len(likelihood.sample)
    words = [f"The data hold {count} observation{'s' * (count > 1)}."]
    if not page.closed_form:
        words.append(
            "SciPy solved the score equations from several starts. The likeliest root is below, and it passed the "
            "second-order check, so it is a local maximum and the highest found."
            if interior
            else "SciPy searched the domain from several starts, and found nothing likelier than the point below."
        )
    if not interior:
        words.append("The estimate is at an end of the domain, where the usual standard error does not apply.")
    elif not _irregularity(model, likelihood.logarithm):
        errors = likelihood.errors(values, model.parameters)
        if information:
            errors = [evaluate(error, values) for error in information.errors]
        else:
            words.append("Standard errors are from the observed information.")
        if errors is not None:
            page.standard_error = dict(zip(page.estimate, map(float, errors), strict=True))
    page.section("Numbers", " ".join(words))
    columns = [page.estimate, *filter(None, [page.standard_error])]
    rows = [
        (f"${latex(each.variable)}$", *[_number(column[each.name]) for column in columns]) for each in model.parameters
    ]
    page.add(Table(("parameter", "estimate", "standard error")[: len(columns) + 1], tuple(rows)))


def _number(value: float) -> str:
    return f"${latex(sp.Float(f'{value:.6g}', 15))}$"
