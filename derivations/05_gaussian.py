"""Maximum likelihood for a Gaussian."""

import numpy as np
import sympy as sp

from derive import Derivation
from derive.algebra.build import index
from derive.algebra.rules import log_of_product, split_log, split_sum

n, i = index("n"), index("i")
x = sp.IndexedBase("x", real=True)
mu, sigma = sp.Symbol("mu", real=True), sp.Symbol("sigma", positive=True)
density = sp.exp(-((x[i] - mu) ** 2) / (2 * sigma**2)) / (sigma * sp.sqrt(2 * sp.pi))

gaussian = Derivation(
    "Maximum likelihood for a Gaussian",
    r"""We observe real numbers $x_1, \dots, x_n$, not all equal, and model them as independent Gaussian draws. The
    parameters are $\mu \in \mathbb{R}$ and $\sigma > 0$, and the likelihood is the product of the densities:""",
)
likelihood = gaussian.define(r"L(\mu, \sigma)", sp.Product(density, (i, 1, n)))

gaussian.say("The logarithm is increasing, so the log-likelihood peaks at the same place:")
log_likelihood = gaussian.define(r"\ell(\mu, \sigma)", sp.log(likelihood.left)).using(likelihood)
log_likelihood = log_likelihood.apply(log_of_product, split_log, split_sum)

gaussian.section("The mean")
by_mu = log_likelihood.differentiate(mu).apply(split_sum)
mean = by_mu.set_to_zero().solve_for(mu)

gaussian.section("The variance")
by_sigma = log_likelihood.differentiate(sigma)
variance = by_sigma.set_to_zero().solve_for(sigma**2)
gaussian.say(r"This is positive because the data are not all equal. Differentiating in $\sigma^2$ itself agrees:")
log_likelihood.differentiate(sigma**2).set_to_zero().solve_for(sigma**2, keep=False)

gaussian.section("It is a maximum", r"The Hessian in $\mu$ and $\sigma$ has these entries:")
by_mu.differentiate(mu).compare_with_zero()
mixed = by_mu.differentiate(sigma)
curvature = by_sigma.differentiate(sigma)
gaussian.say("At the estimates, the last two are")
mixed.at(mean, variance).recognising(mean)
curvature.at(mean, variance).recognising(variance).compare_with_zero()
gaussian.say(
    """So the Hessian there is diagonal with negative entries, and the point is a local maximum. It is the only
    stationary point, and the log-likelihood falls without bound towards every edge, so it is the global maximum."""
)


def sample_mean(x):
    return np.mean(x)


def sample_variance(x):
    return np.var(x)


data = {"x": np.random.RandomState(0).normal(2, 3, size=100)}
gaussian.section("Numbers")
gaussian.compute("One hundred seeded draws:", data, {mean: sample_mean, variance: sample_variance})
