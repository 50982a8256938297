"""Bias of the Gaussian estimates, and its correction."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Expectation, Law, Variance, index, rules

n, i = index("n"), index("i")
x = sp.IndexedBase("x", real=True)
mu = sp.Symbol("mu", real=True)
sigma, sigma_hat, s = sp.symbols(r"sigma \hat{\sigma} s", positive=True)

gaussian = Derivation(
    "Are the Gaussian estimates biased?",
    r"""Let $x_1, \dots, x_n$ be i.i.d. $\mathcal{N}(\mu, \sigma^2)$ with $\sigma > 0$ and $n \ge 2$. The
    maximum-likelihood estimate of the mean is""",
    assume=[n > 1],
    random={x: Law("normal", mu, sigma**2)},
)
mean = gaussian.define(r"\hat{\mu}", sp.Sum(x[i], (i, 1, n)) / n)
equal_terms = rules.known_moments.then(rules.split_sum).because("$n$ equal terms")

gaussian.say("It is unbiased, and its variance falls with $n$:")
centre = gaussian.consider(Expectation(mean.left)).using(mean).apply(rules.linearity, equal_terms).conclude()
spread = gaussian.consider(Variance(mean.left)).using(mean).apply(rules.scale_variance, rules.independence, equal_terms)
spread = spread.conclude("variance_mu")

gaussian.section("The variance", "The maximum-likelihood estimate of the variance is")
variance = gaussian.define(sigma_hat**2, sp.Sum((x[i] - mean.left) ** 2, (i, 1, n)) / n)
expanded = (
    variance.apply(rules.distribute, rules.split_sum).recognising(mean).apply(rules.distribute.because("simplify"))
)
gaussian.say(r"On average it falls short of $\sigma^2$, because $\hat{\mu}$ is fitted to the same data:")
expected = gaussian.consider(Expectation(variance.left)).using(expanded).apply(rules.linearity, rules.second_moment)
expected = (
    expected.using(centre, spread)
    .apply(rules.known_moments, rules.split_sum.then(rules.factor).because("simplify"))
    .conclude("expected_sigma2")
)

gaussian.section("The correction", "We rescale the estimate by the reciprocal of that factor:")
corrected = gaussian.define(s**2, variance.left * sigma**2 / expected.value)
estimator = corrected.using(variance).conclude("corrected")
gaussian.say("This one is unbiased:")
unbiased = gaussian.consider(Expectation(corrected.left)).using(corrected).apply(rules.linearity)
unbiased = unbiased.using(expected, because="from above")


def corrected_variance(x):
    return np.var(x, ddof=1)


truth = {"mu": 2, "sigma": 3, "n": 5}
gaussian.section("Numbers")
gaussian.compute("On five numbers:", {"x": np.array([1.0, 4, 2, 8, 5])}, {estimator: corrected_variance})
gaussian.simulate(
    "The mean of five draws centred on 2, with standard deviation 3:",
    lambda generator: np.mean(generator.normal(2, 3, 5)),
    truth,
    centre,
    spread,
)
gaussian.simulate("Their plain variance:", lambda generator: np.var(generator.normal(2, 3, 5)), truth, expected)
gaussian.simulate("And corrected:", lambda generator: corrected_variance(generator.normal(2, 3, 5)), truth, unbiased)
