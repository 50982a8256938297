"""Maximum likelihood for a Poisson rate."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Expectation, Law, index, laws, rules

n, i = index("n"), index("i")
x, X = sp.IndexedBase("x", integer=True, nonnegative=True), sp.Symbol("X", integer=True, nonnegative=True)
rate = sp.Symbol("lambda", positive=True)
law = Law("poisson", rate)

counts = Derivation(
    "Maximum likelihood for Poisson counts",
    r"""Let $x_1, \dots, x_n$ be non-negative integers, not all zero. We model them as independent Poisson counts with
    rate $\lambda > 0$, so the log-likelihood is""",
    random={X: law},
)
log_likelihood = counts.define(r"\ell(\lambda)", sp.log(sp.Product(laws.density(law, x[i]), (i, 1, n))))
log_likelihood = log_likelihood.apply(rules.log_of_product, rules.split_log, rules.split_sum)
score = log_likelihood.differentiate(rate)
estimate = score.set_to_zero().solve_for(rate)
counts.certify(log_likelihood, score)

counts.section("Information", r"Let $X \sim \mathrm{Poisson}(\lambda)$ be one count, with log-likelihood")
one = counts.define(r"\ell_1(\lambda)", sp.log(laws.density(law, X))).apply(rules.split_log)
curvature = one.differentiate(rate).differentiate(rate)
counts.say("The Fisher information is")
information = counts.define(r"I(\lambda)", -Expectation(curvature.left)).using(curvature)
information.apply(rules.linearity, rules.known_moments).conclude("information")


def sample_mean(x):
    return np.mean(x)


data = {"x": np.array([2, 0, 3, 1, 4, 2, 1, 5])}
counts.section("Numbers")
counts.compute("For the counts 2, 0, 3, 1, 4, 2, 1 and 5:", data, {estimate: sample_mean})
counts.plot("The log-likelihood of these counts.", log_likelihood, (rate, 0.5, 6), data, mark=estimate)
