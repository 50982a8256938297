"""Maximum likelihood for any density in one variable."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.algebra.build import fresh_index, plain
from derive.algebra.nodes import Largest, Smallest
from derive.algebra.printer import latex
from derive.algebra.rules import factor
from derive.algebra.rules.parts import everywhere
from derive.algebra.shorten import length
from derive.deriving.derivation import Derivation
from derive.deriving.recipes.limit import SECONDS, time_limit
from derive.deriving.recipes.mle.argument import Argument, field_of
from derive.deriving.recipes.mle.fitting import Likelihood, Observations, check_support, fit, observations
from derive.deriving.recipes.mle.information import Information, find_information, log_density, write_information
from derive.deriving.recipes.mle.likelihood import name_counts, setting, write_likelihood
from derive.deriving.recipes.mle.mass import normalised
from derive.deriving.recipes.mle.model import Model
from derive.deriving.recipes.mle.plan import Stage, make_plan
from derive.deriving.recipes.mle.probes import Probes, admits, evaluate
from derive.deriving.recipes.mle.request import Declarations, read_model
from derive.deriving.verification import Unverified
from derive.output.writeups.page import Table

_ROWS_A_SECOND = 200_000  # long data extend the time limit


class Estimation(Derivation):
    """A derivation of maximum-likelihood estimates. Its dictionaries are keyed by the parameters' names as typed."""

    def __init__(self, model: Model, warning: str) -> None:
        super().__init__(
            f"Maximum likelihood for the {model.name} family" if model.name else "Maximum likelihood", setting(model)
        )
        self.name, self.model = "estimate", model
        self.warnings = [warning] if warning else []
        for sentence in self.warnings:
            self.say(sentence)
        self.closed_form = False
        self.information: sp.Expr | None = None  # of one observation; a matrix for several parameters
        self.estimates: dict[str, float] = {}
        self.standard_errors: dict[str, float] = {}

    @property
    def result(self) -> dict[str, sp.Expr]:
        forms = {name: (value, plain(factor(value, self.context))) for name, value in super().result.items()}
        return {name: _with_distinct_indices(min(pair, key=length)) for name, pair in forms.items()}

    @property
    def formulas(self) -> dict[str, sp.Expr]:
        """As `result`, whose keys are Python names."""
        result = self.result
        return {each.name: result[field_of(each)] for each in self.model.parameters if field_of(each) in result}


def _with_distinct_indices(expr: sp.Expr) -> sp.Expr:
    """A sum inside another, as the mean is inside the variance, takes a letter of its own."""

    def rename(inner: sp.Expr) -> sp.Expr:
        return inner.xreplace({inner.limits[0][0]: fresh_index(expr)})

    binders = (sp.Sum, Largest, Smallest)
    return expr.replace(
        lambda node: isinstance(node, binders),
        lambda outer: outer.func(everywhere(outer.args[0], binders, rename), *outer.limits),
    )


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
    with time_limit(SECONDS + (len(sample.values) // _ROWS_A_SECOND if sample else 0), "this density"):
        model, warning = normalised(read_model(density, param, support, assume))
        return _derive(model, warning, sample)


def _derive(model: Model, warning: str, sample: Observations | None, *, with_information: bool = True) -> Estimation:
    page, probes = Estimation(model, warning), Probes.of(model)
    log_likelihood = write_likelihood(page, model, probes)
    log_likelihood, counts = name_counts(page, model, log_likelihood)
    for name, count in counts.items():
        probes = probes.with_value(name, count)
    logarithm = log_density(model, page.context)
    if sample:
        check_support(model, logarithm, sample)
    stages = make_plan(model, log_likelihood.value, page.context, probes)
    left = [each for each in model.parameters if each not in [stage.parameter for stage in stages]]
    if whole := [each.name for each in left if each.domain.discrete]:
        raise ValueError(
            f"{whole[0]} takes separate values, so there is no score in it; that needs a monotone likelihood"
        )
    page.closed_form = not left
    Argument(page, model, log_likelihood, probes).write(stages)
    information = None
    if reason := _irregularity(model, logarithm):
        page.say(f"{reason}, so the usual Fisher information and standard error do not apply.")
    elif with_information and (information := find_information(model, page.context)):
        write_information(page, model, information)
        page.information = information.matrix if len(information.errors) > 1 else information.matrix[0]
    else:
        page.say("No formula for the Fisher information could be found and checked.")
    if sample:
        _add_numbers(
            page,
            Likelihood(model, logarithm, sample.values),
            [replace(s, point=s.point.xreplace(counts)) for s in stages],
            information,
        )
    try:
        page.steps  # noqa: B018  (checked here, within the time limit)
    except Unverified:
        if information is None:
            raise
        return _derive(model, warning, sample, with_information=False)  # the estimates may stand without it
    return page


def _irregularity(model: Model, logarithm: sp.Expr) -> str:
    if model.has_moving_support:
        return "The support depends on a parameter"
    if any(corner.has(*model.symbols) for corner in logarithm.atoms(sp.Abs, sp.Max, sp.Min)):
        return "The log-likelihood has corners"
    return ""


def _add_numbers(
    page: Estimation, likelihood: Likelihood, stages: Sequence[Stage], information: Information | None
) -> None:
    model, values = page.model, fit(likelihood, stages)
    page.estimates = {each.name: float(values[each.variable]) for each in model.parameters}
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
            page.standard_errors = dict(zip(page.estimates, map(float, errors), strict=True))
    page.section("Numbers", " ".join(words))
    columns = [page.estimates, *filter(None, [page.standard_errors])]
    rows = [
        (f"${latex(each.variable)}$", *[_number(column[each.name]) for column in columns]) for each in model.parameters
    ]
    page.add(Table(("parameter", "estimate", "standard error")[: len(columns) + 1], tuple(rows)))


def _number(value: float) -> str:
    return f"${latex(sp.Float(f'{value:.6g}', 15))}$"
