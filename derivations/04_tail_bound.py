"""How many flips pin a coin's bias down."""

import sympy as sp

from derive.script import Derivation, Expectation, Law, Probability, index, rules

n, i = index("n"), index("i")
theta, epsilon, delta, N = sp.symbols("theta epsilon delta N", positive=True)
X = sp.IndexedBase("X", real=True)

coin = Derivation(
    "A tail bound for a coin",
    r"""Let $X_1, \dots, X_n$ be i.i.d. $\mathrm{Bernoulli}(\theta)$ with $\theta \in (0, 1)$, and fix a tolerance
    $\epsilon > 0$. We estimate $\theta$ by the fraction of heads:""",
    assume=[theta < 1],
    random={X: Law("bernoulli", theta)},
)
estimate = coin.define(r"\hat{\theta}", sp.Sum(X[i], (i, 1, n)) / n)
error = estimate.left - theta

coin.say("The estimate is unbiased, so its mean squared error is its variance:")
squared = coin.consider(Expectation(error**2)).apply(rules.second_moment, rules.linearity.then(rules.scale_variance))
squared = squared.apply(rules.take_moments.because("$n$ independent flips"))

coin.say("Markov's inequality bounds the chance that a non-negative variable is large. Applied to the squared error,")
tail = coin.consider(Probability(abs(error) >= epsilon)).apply(rules.square_event, rules.markov)
tail = tail.using(squared, because="from above")
worst = tail.apply(rules.complete_square(theta), rules.drop_negative_terms).conclude("bound")

coin.section(
    "How many flips?",
    r"Let $\delta \in (0, 1)$ be the chance of failure that we accept. We require the bound to equal it at $N > 0$:",
)
coin.impose(worst.value.subs(n, N), delta).solve_for(N)
coin.say("Any whole number of flips from $N$ upward is enough, whatever the coin.")

coin.section("Numbers")
coin.simulate(
    "The bound is cautious. For 200 flips, each with chance 0.3 of heads, and a tolerance of 0.05:",
    lambda generator: abs(generator.binomial(200, 0.3) - 60) >= 10,
    {"theta": 0.3, "n": 200, "epsilon": 0.05},
    worst,
)
