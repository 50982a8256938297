"""Maximum likelihood for an exponential rate."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Law, index, laws, rules

n, i = index("n"), index("i")
x, rate = sp.IndexedBase("x", positive=True), sp.Symbol("lambda", positive=True)
density = laws.density(Law("exponential", rate), x[i])

waits = Derivation(
    "Maximum likelihood for waiting times",
    r"""Let $x_1, \dots, x_n$ be positive. We model them as independent exponential waiting times with rate
    $\lambda > 0$, so the log-likelihood is""",
)
log_likelihood = waits.define(r"\ell(\lambda)", sp.log(sp.Product(density, (i, 1, n))))
log_likelihood = log_likelihood.apply(rules.log_of_product, rules.split_log, rules.split_sum)
score = log_likelihood.differentiate(rate)
estimate = score.set_to_zero().solve_for(rate)
waits.certify(log_likelihood, score)

waits.say(
    "The curvature does not depend on the data, so it is its own expectation. Per observation, the information is"
)
curvature = log_likelihood.derivative(rate, rate)
information = waits.define(r"I(\lambda)", -curvature / n).using(log_likelihood)
information.apply(rules.differentiate).conclude("information")


def reciprocal_mean(x):
    return 1 / np.mean(x)


data = {"x": np.random.RandomState(0).exponential(1 / 2, size=100)}
waits.section("Numbers")
waits.compute("One hundred seeded draws at rate 2:", data, {estimate: reciprocal_mean})
waits.plot("The log-likelihood of these draws.", log_likelihood, (rate, 0.5, 5), data, mark=estimate)
