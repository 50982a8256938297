"""The most probable bias of a coin, under a Beta prior."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Factors, rules

n, k = sp.symbols("n k", positive=True, integer=True)
theta, alpha, beta = sp.symbols("theta alpha beta", positive=True)

coin = Derivation(
    "A coin with a Beta prior",
    r"""In $n$ independent flips we count $k$ heads, where $0 < k < n$. The chance of heads is $\theta \in (0, 1)$, and
    we give it a Beta prior with parameters $\alpha \ge 1$ and $\beta \ge 1$. Up to a constant factor, the posterior
    density is the likelihood times the prior:""",
    assume=[theta < 1, k < n, alpha >= 1, beta >= 1],
)
likelihood, prior = theta**k * (1 - theta) ** (n - k), theta ** (alpha - 1) * (1 - theta) ** (beta - 1)
posterior = coin.define(r"q(\theta)", Factors(likelihood, prior)).apply(rules.add_exponents)
coin.say(
    r"""So the posterior is $\mathrm{Beta}(k + \alpha, n - k + \beta)$: the prior is conjugate. The logarithm of its
    density peaks at the same place:"""
)
log_posterior = coin.define(r"\ell(\theta)", sp.log(posterior.left)).using(posterior).apply(rules.split_log)

score = log_posterior.differentiate(theta)
estimate = score.apply(rules.common_denominator).set_to_zero().solve_for(theta)
coin.certify(log_posterior, score)
coin.say(r"The prior acts as $\alpha - 1$ extra heads and $\beta - 1$ extra tails, and fades as the flips accumulate.")


def mode_on_a_grid(k, n, alpha, beta):
    grid = np.linspace(0, 1, 1001)
    likelihood = grid**k * (1 - grid) ** (n - k)
    prior = grid ** (alpha - 1) * (1 - grid) ** (beta - 1)
    return grid[np.argmax(likelihood * prior)]


data = {"k": 2, "n": 5, "alpha": 5, "beta": 2}
coin.section("Numbers")
coin.compute("Two heads in five flips, under a Beta(5, 2) prior:", data, {estimate: mode_on_a_grid})
coin.plot("The posterior, up to a constant factor.", posterior, (theta, 0, 1), data, mark=estimate)
