"""Maximum likelihood for a coin."""

import numpy as np
import sympy as sp

from derive.script import Derivation, rules

n, k = sp.symbols("n k", positive=True, integer=True)
theta = sp.Symbol("theta", positive=True)

coin = Derivation(
    "Maximum likelihood for a coin",
    r"""A coin lands heads with probability $\theta \in (0, 1)$. In $n$ independent flips we count $k$ heads, where
    $0 < k < n$. The likelihood is the probability of the sequence that we saw:""",
    assume=[theta < 1, k < n],
)
likelihood = coin.define(r"L(\theta)", theta**k * (1 - theta) ** (n - k))

coin.say("The logarithm is increasing, so the log-likelihood peaks at the same place:")
log_likelihood = coin.define(r"\ell(\theta)", sp.log(likelihood.left)).using(likelihood).apply(rules.split_log)
score = log_likelihood.differentiate(theta)
estimate = score.apply(rules.common_denominator).set_to_zero().solve_for(theta)

coin.certify(log_likelihood, score)

coin.section("The ends", "With no heads at all, the likelihood is")
coin.define(r"L_0(\theta)", likelihood.value.subs(k, 0)).differentiate(theta).compare_with_zero()
coin.say("so it only falls. With nothing but heads, it is")
coin.define(r"L_1(\theta)", likelihood.value.subs(k, n)).differentiate(theta).compare_with_zero()
coin.say(
    "so it only rises. On the closed interval the maximum then lies at $0$ or at $1$, and the same formula gives both."
)


def share_of_heads(k, n):
    return np.mean(np.arange(n) < k)


coin.section("Numbers")
coin.compute("Two heads in five flips:", {"k": 2, "n": 5}, {estimate: share_of_heads})
coin.plot("The likelihood of two heads in five flips.", likelihood, (theta, 0, 1), {"k": 2, "n": 5}, mark=estimate)
