"""Maximum likelihood for a Gaussian."""

import numpy as np
import sympy as sp

from derive.script import Derivation, index, rules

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
log_likelihood = log_likelihood.apply(rules.log_of_product, rules.split_log, rules.split_sum)

gaussian.section("The maximum")
mean, variance = gaussian.maximise(log_likelihood, mu, sigma**2)


def sample_mean(x):
    return np.mean(x)


def sample_variance(x):
    return np.var(x)


data = {"x": np.random.RandomState(0).normal(2, 3, size=100)}
gaussian.section("Numbers")
gaussian.compute("One hundred seeded draws:", data, {mean: sample_mean, variance: sample_variance})
