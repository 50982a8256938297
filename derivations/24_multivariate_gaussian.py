"""Maximum likelihood for a multivariate Gaussian."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Member, dot, index, rules, times, vector

n, d, i = index("n"), index("d"), index("i")
x, mu, Sigma = Member(vector("x", d), i), vector("mu", d), sp.MatrixSymbol("Sigma", d, d)
distance = dot(x - mu, times(sp.Inverse(Sigma), x - mu))
density = sp.exp(-distance / 2) / ((2 * sp.pi) ** (d / 2) * sp.sqrt(sp.Determinant(Sigma)))

gaussian = Derivation(
    "Maximum likelihood for a multivariate Gaussian",
    r"""We model $x_1, \dots, x_n \in \mathbb{R}^d$, which lie in no hyperplane, as independent Gaussian draws around
    $\mu \in \mathbb{R}^d$. Let their covariance $\Sigma \in \mathbb{R}^{d \times d}$ be symmetric positive
    definite. The log-likelihood is""",
    definite=[Sigma],
)
log_likelihood = gaussian.define(r"\ell(\mu, \Sigma)", sp.Sum(sp.log(density), (i, 1, n)))
log_likelihood = log_likelihood.apply(rules.split_log, rules.split_sum)

gaussian.section("The maximum")
mean, covariance = gaussian.maximise(log_likelihood, mu, Sigma)


def sample_mean(x):
    return np.mean(x, axis=0)


def sample_covariance(x):
    return np.cov(x.T, ddof=0)


data = {"x": np.random.RandomState(0).normal(size=(200, 2)) @ [[2, 1], [0, 1]] + [1, -3]}
gaussian.section("Numbers")
gaussian.compute("Two hundred seeded draws in the plane:", data, {mean: sample_mean, covariance: sample_covariance})
