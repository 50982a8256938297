"""Bias, variance and efficiency of the estimate for a coin."""

import sympy as sp

from derive.script import Derivation, Expectation, Law, Variance, index, rules

n, i = index("n"), index("i")
theta = sp.Symbol("theta", positive=True)
X = sp.IndexedBase("X", real=True)

coin = Derivation(
    "How good is the estimate for a coin?",
    r"""Let $X_1, \dots, X_n$ be i.i.d. $\mathrm{Bernoulli}(\theta)$ with $\theta \in (0, 1)$. The maximum-likelihood
    estimate is the fraction of heads:""",
    assume=[theta < 1],
    random={X: Law("bernoulli", theta)},
)
estimate = coin.define(r"\hat{\theta}", sp.Sum(X[i], (i, 1, n)) / n)

coin.section("Bias", "On average the estimate is right, so it is unbiased:")
mean = coin.consider(Expectation(estimate.left)).using(estimate).apply(rules.linearity, rules.known_moments)
mean = mean.apply(rules.split_sum.because("$n$ equal terms")).conclude("mean")

coin.section("Variance", "Its spread shrinks as the flips accumulate:")
variance = coin.consider(Variance(estimate.left)).using(estimate)
variance = variance.apply(rules.scale_variance, rules.independence, rules.known_moments)
variance = variance.apply(rules.split_sum.because("$n$ equal terms")).conclude("variance")
coin.say("The standard error is the square root:")
coin.consider(sp.sqrt(variance.left)).using(variance).conclude("standard_error")

coin.section("No unbiased estimate does better", "The log-likelihood of one flip is")
one_flip = coin.define(r"\ell(\theta)", sp.log(theta ** X[1] * (1 - theta) ** (1 - X[1]))).apply(rules.split_log)
curvature = one_flip.differentiate(theta).differentiate(theta)
coin.say("The Fisher information is the expected curvature, with its sign turned:")
information = coin.define(r"I(\theta)", -Expectation(curvature.left)).using(curvature)
information = information.apply(rules.linearity, rules.known_moments, rules.factor)

coin.say(r"Let $T$ be any unbiased estimator of $\theta$ from these flips. By the Cramér-Rao theorem,")
bound = coin.cite(Variance(sp.Symbol("T", real=True)), r"\ge", 1 / (n * information.left))
coin.say("Our estimate meets this bound exactly:")
coin.consider(bound.value).using(information).rewrite(variance.left, "from above")

coin.section("Numbers")
coin.simulate(
    "We repeat an experiment of 400 flips, each with chance 0.3 of heads:",
    lambda generator: generator.binomial(400, 0.3) / 400,
    {"theta": 0.3, "n": 400},
    mean,
    variance,
    plot="The estimate over repeated experiments.",
)
