"""The mean, covariance and law of the least-squares estimate."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Expectation, Law, Variance, index, rules, times, vector

n, d = index("n"), index("d")
X, w, noise = sp.MatrixSymbol("X", n, d), vector("w", d), vector("epsilon", n)
sigma = sp.Symbol("sigma", positive=True)

model = Derivation(
    "How good is the least-squares estimate?",
    r"""Let $X \in \mathbb{R}^{n \times d}$ be fixed with full column rank, let $w \in \mathbb{R}^d$ be fixed, and let
    $\epsilon \in \mathbb{R}^n$ be noise with $\epsilon \sim \mathcal{N}(0, \sigma^2 I)$ and $\sigma > 0$. The targets
    are""",
    random={noise: Law("normal", sp.ZeroMatrix(n, 1), sigma**2 * sp.Identity(n))},
)
targets = model.define("y", X * w + noise)
model.say("The least-squares estimate is the truth plus a linear function of the noise:")
estimate = model.define(r"\hat{w}", times(sp.Inverse(X.T * X), X.T, targets.left))
estimate = estimate.using(targets).apply(rules.distribute, rules.cancel_inverses)

model.say("So it is unbiased:")
mean = model.consider(Expectation(estimate.left)).using(estimate).apply(rules.linearity, rules.known_moments).conclude()

model.say("A matrix that multiplies a random vector comes out of its covariance on both sides:")
covariance = model.consider(Variance(estimate.left)).using(estimate)
covariance = covariance.apply(
    rules.scale_variance.because("$w$ is constant"), rules.known_moments, rules.cancel_inverses
)
covariance = covariance.conclude("covariance")

model.say("Being an affine function of Gaussian noise, the estimate is Gaussian:")
estimate.gaussian_law("").conclude()

features = np.random.RandomState(0).normal(1, 1, size=(20, 2))
truth = {"X": features, "w": np.array([2.0, -1]), "sigma": 0.5}
model.section("Numbers")
model.simulate(
    "We fix twenty points with two features, and fit them again and again under fresh noise:",
    lambda generator: np.linalg.lstsq(features, features @ truth["w"] + generator.normal(0, 0.5, 20))[0],
    truth,
    mean,
    covariance,
    plot="The first weight over repeated fits.",
)
