"""Maximum likelihood for a multivariate Gaussian."""

import numpy as np
import sympy as sp

from derive import Derivation
from derive.algebra import rules
from derive.algebra.build import dot, index, times, vector
from derive.algebra.nodes import Member

n, d, i = index("n"), index("d"), index("i")
x, mu, precision = Member(vector("x", d), i), vector("mu", d), sp.MatrixSymbol("Lambda", d, d)
density = (
    sp.sqrt(sp.Determinant(precision)) / (2 * sp.pi) ** (d / 2) * sp.exp(-dot(x - mu, times(precision, x - mu)) / 2)
)

gaussian = Derivation(
    "Maximum likelihood for a multivariate Gaussian",
    r"""We model $x_1, \dots, x_n \in \mathbb{R}^d$, which lie in no hyperplane, as independent Gaussian draws around
    $\mu \in \mathbb{R}^d$. It is easiest to work with the inverse of their covariance. Let
    $\Lambda \in \mathbb{R}^{d \times d}$ be symmetric positive definite. The log-likelihood is""",
    definite=[precision],
)
log_likelihood = gaussian.define(r"\ell(\mu, \Lambda)", sp.Sum(sp.log(density), (i, 1, n)))
log_likelihood = log_likelihood.apply(rules.split_log, rules.split_sum)

gaussian.section("The mean")
by_mu = log_likelihood.differentiate(mu).apply(rules.split_sum)
mean = by_mu.set_to_zero().solve_for(mu)

gaussian.section(
    "The covariance", "The gradient of a log-determinant is the inverse, and of a quadratic form an outer product:"
)
inverse = log_likelihood.differentiate(precision).set_to_zero().solve_for(sp.Inverse(precision), keep=False)
gaussian.say("The estimate of the covariance is this inverse:")
covariance = gaussian.define(r"\hat{\Sigma}", inverse.left).using(inverse).conclude("Sigma")

gaussian.section("It is a maximum", r"Whatever $\Lambda$ is, the Hessian in the mean is negative definite:")
by_mu.differentiate(mu)
gaussian.say(
    r"""So $\hat{\mu}$ is best for every $\Lambda$. What remains is a linear function of $\Lambda$ plus a multiple of
    its log-determinant, which we cite as concave. Its stationary point is therefore the global maximum."""
)


def sample_mean(x):
    return np.mean(x, axis=0)


def sample_covariance(x):
    return np.cov(x.T, ddof=0)


data = {"x": np.random.RandomState(0).normal(size=(200, 2)) @ [[2, 1], [0, 1]] + [1, -3]}
gaussian.section("Numbers")
gaussian.compute("Two hundred seeded draws in the plane:", data, {mean: sample_mean, covariance: sample_covariance})
