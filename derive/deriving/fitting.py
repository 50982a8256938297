"""Fit the shipped derivations to a user's data. Each estimate and standard error is a derived result, lambdified."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from derive.deriving.catalogue import load
from derive.deriving.solving.newton import ascend
from derive.numeric.data import Sample
from derive.numeric.runtime.arrays import Array, sigmoid, softplus
from derive.numeric.runtime.solver import DependentColumns


@dataclass(frozen=True)
class Fit:
    """Estimates by name. A standard error that the data cannot give is NaN."""

    estimates: dict[str, float]
    errors: dict[str, float]
    summary: dict[str, float]
    notes: tuple[str, ...]
    curve: Callable[[Any], Any]  # a sample's fitted density; a regression's prediction from rows
    discrete: bool = False


def _derived(derivation: str, result: str) -> Callable[..., Any]:
    function = load(derivation).lambdify(result)
    return lambda **arguments: function(**arguments)[0]


def _require(sample: Sample, allowed: ArrayLike, wanted: str) -> None:
    if not np.all(allowed):
        position = int(np.argmin(allowed))
        raise ValueError(f"{sample.place(position)}: {sample.values[position]:g} is not {wanted}")


def _require_outcomes(sample: Sample) -> None:
    _require(sample, np.isin(sample.values, (0, 1)), "0 or 1, or H or T")


def _density(name: str, *parameters: float, **named: float) -> Callable[[Any], Any]:
    def density(points: Any) -> Any:
        from scipy import stats  # slow to import, and only a plot needs it

        law = getattr(stats, name)(*parameters, **named)
        return law.pmf(points) if hasattr(law, "pmf") else law.pdf(points)

    return density


def bernoulli(sample: Sample) -> Fit:
    _require_outcomes(sample)
    n, k = len(sample.values), sample.values.sum()
    theta = _derived("bernoulli", "theta")(k=k, n=n)
    error = np.sqrt(_derived("bernoulli-properties", "variance")(theta=theta, n=n))
    notes = ("every outcome is the same, so the standard error of 0 understates the doubt",) * (k in (0, n))
    return Fit({"theta": theta}, {"theta": error}, {"heads": k}, notes, _density("bernoulli", theta), discrete=True)


def gaussian(sample: Sample) -> Fit:
    x, n = sample.values, len(sample.values)
    if x.min() == x.max():
        raise ValueError(f"the values in {sample.name!r} are all equal, so the Gaussian likelihood has no maximum")
    mu, sigma2 = load("gaussian").lambdify("mu", "sigma2")(x=x)
    properties = load("gaussian-properties")
    corrected = properties.lambdify("corrected")(x=x).corrected
    errors = {
        "mu": np.sqrt(properties.lambdify("variance_mu")(n=n, sigma=np.sqrt(corrected)).variance_mu),
        "sigma2": 1 / np.sqrt(n * _derived("asymptotics", "information_sigma2")(sigma=np.sqrt(sigma2))),
    }
    notes = ("sigma2 divides by n; the standard error of mu uses the unbiased variance, which divides by n - 1",)
    curve = _density("norm", mu, np.sqrt(sigma2))
    return Fit({"mu": mu, "sigma2": sigma2}, errors, {"unbiased_variance": corrected}, notes, curve)


def _rate(name: str, sample: Sample) -> tuple[dict[str, float], dict[str, float]]:
    if not sample.values.any():
        raise ValueError(f"the values in {sample.name!r} are all 0, so no positive rate is the likeliest")
    model = load(name)
    (rate,) = model.lambdify("lambda")(x=sample.values)
    (information,) = model.lambdify("information")(lambda_=rate)
    return {"lambda": rate}, {"lambda": 1 / np.sqrt(len(sample.values) * information)}


def poisson(sample: Sample) -> Fit:
    _require(sample, (sample.values >= 0) & (sample.values % 1 == 0), "a count: 0, 1, 2, ...")
    estimates, errors = _rate("poisson", sample)
    return Fit(estimates, errors, {}, (), _density("poisson", estimates["lambda"]), discrete=True)


def exponential(sample: Sample) -> Fit:
    _require(sample, sample.values >= 0, "0 or more")
    estimates, errors = _rate("exponential", sample)
    return Fit(estimates, errors, {}, (), _density("expon", scale=1 / estimates["lambda"]))


def _design(features: pd.DataFrame, offset: bool) -> tuple[Array, list[str]]:
    """The features, with a last column of ones for an offset, and a name for each column."""
    names = list(features.columns)
    X = np.ones((len(features), len(names) + offset), order="F")
    for place, name in enumerate(names):
        X[:, place] = features[name]
    return X, names + ["(offset)" if "offset" in names else "offset"] * offset


def _solve(X: Array, y: Array, features: Sequence[str]) -> Any:
    try:
        return _derived("least-squares", "w")(X=X, y=y)
    except DependentColumns as error:
        raise DependentColumns(error.columns, len(features), features) from None


def least_squares(features: pd.DataFrame, target: Sample, *, offset: bool, single: bool = False) -> Fit:
    """The offset is fitted as the weight of a column of ones, which also gives it a standard error."""
    if single and features.shape[1] > 1:
        raise ValueError("this model has one feature: choose it with --features, or fit least-squares-offset")
    (X, names), y = _design(features, offset), target.values
    w = _solve(X, y, list(features.columns))
    residuals, spare = y - X @ w, len(y) - len(w)
    sigma = np.sqrt(residuals @ residuals / spare) if spare else np.nan
    errors = np.sqrt(_derived("least-squares-properties", "covariance")(X=X, sigma=sigma).diagonal())
    has_constant = offset or any(column[0] == column[-1] and np.ptp(column) == 0 for column in X.T)
    spread = y - y.mean() if has_constant else y
    explained = 1 - residuals @ residuals / (spread @ spread) if spread.any() else np.nan
    notes = ("no offset is fitted, and R^2 is measured from 0; least-squares-offset fits one",) * (not has_constant)
    notes += ("there are as many parameters as rows, so the noise cannot be estimated",) * (not spare)
    return Fit(
        dict(zip(names, w, strict=True)),
        dict(zip(names, errors, strict=True)),
        {"residual_deviation": sigma, "r_squared": explained},
        notes,
        lambda rows: _design(rows, offset)[0] @ w,
    )


def logistic(features: pd.DataFrame, target: Sample) -> Fit:
    """A logistic regression with an offset. The weights' covariance is the inverse of the derived Hessian."""
    _require_outcomes(target)
    (X, names), y = _design(features, offset=True), target.values
    _solve(X, y, list(features.columns))  # to name any dependent columns
    if (found := _likeliest_weights(X, y)) is None:
        raise ValueError(f"no finite weights are the likeliest: the features separate the classes of {target.name!r}")
    w, covariance = found
    return Fit(
        dict(zip(names, w, strict=True)),
        dict(zip(names, np.sqrt(covariance.diagonal()), strict=True)),
        {"accuracy": np.mean((X @ w > 0) == y)},
        (),
        lambda rows: sigmoid(_design(rows, offset=True)[0] @ w),
    )


def _likeliest_weights(X: Array, y: Array) -> tuple[Array, Array] | None:
    """The weights of a logistic regression and their covariance, or None if the classes can be separated."""
    derived = load("logistic").lambdify("gradient", "hessian")

    def derivatives(w: Array) -> tuple[Array, Array]:
        gradient, hessian = derived(X=X, y=y, w=w)
        return -gradient, hessian

    signs = 1 - 2 * y
    w = ascend(lambda w: -softplus(signs * (X @ w)).sum(), derivatives, np.zeros(X.shape[1]))
    slope, information = derivatives(w)
    # With separable classes the gain vanishes too, but the curvature does so with it, and the steps stay long.
    if not np.abs(np.linalg.eigvals(np.linalg.solve(X.T @ X, information))).min() > 1e-12:
        return None
    covariance: Array = np.linalg.inv(information).astype(float)
    step = covariance @ slope
    return (w + step, covariance) if np.abs(X @ step).max() < 1e-2 else None


OF_ONE_COLUMN = {"bernoulli": bernoulli, "gaussian": gaussian, "poisson": poisson, "exponential": exponential}
REGRESSIONS: dict[str, Callable[[pd.DataFrame, Sample], Fit]] = {
    "slope": partial(least_squares, offset=False, single=True),
    "line": partial(least_squares, offset=True, single=True),
    "least-squares": partial(least_squares, offset=False),
    "least-squares-offset": partial(least_squares, offset=True),
    "logistic": logistic,
}
