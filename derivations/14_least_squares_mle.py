"""Least squares is maximum likelihood under Gaussian noise."""

import numpy as np
import sympy as sp

from derive.script import ArgMax, Derivation, Entry, Law, Row, dot, index, laws, rules, vector

n, d, i = index("n"), index("d"), index("i")
X, y, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d)
Y, noise = sp.IndexedBase("Y", real=True), sp.IndexedBase("epsilon", real=True)
sigma = sp.Symbol("sigma", positive=True)

model = Derivation(
    "Least squares as maximum likelihood",
    r"""Let $X \in \mathbb{R}^{n \times d}$ have rows $x_i^\top$ and full column rank, let $w \in \mathbb{R}^d$, and let
    $\epsilon_1, \dots, \epsilon_n$ be i.i.d. $\mathcal{N}(0, \sigma^2)$ with $\sigma > 0$. We model each target as a
    linear function plus noise:""",
    random={noise: Law("normal", 0, sigma**2)},
)
target = model.define(Y[i], dot(Row(X, i, "x"), w) + noise[i])
model.say("Adding a constant to a Gaussian moves its mean and nothing else:")
law = target.gaussian_law()

model.say(
    r"""We observe $y \in \mathbb{R}^n$ with entries $y_i$. The targets are independent, so the likelihood is the
    product of their densities, and we define the estimate as its maximiser:"""
)
estimate = model.define(r"\hat{w}", ArgMax(sp.Product(laws.density(law.value, Entry(y, i)), (i, 1, n)), w))
estimate = estimate.apply(rules.take_log.then(rules.log_of_product), rules.split_log, rules.split_sum)
estimate = estimate.apply(rules.drop_constants, rules.drop_factor.because("drop a negative factor"))
estimate = estimate.apply(rules.as_matrices, rules.stationary_point).conclude("w")
model.say("The noise level has dropped out: the maximum-likelihood estimate is the least-squares estimate.")


def least_squares(X, y):
    return np.linalg.lstsq(X, y)[0]


generator = np.random.RandomState(1)
features = generator.normal(size=(40, 2))
data = {"X": features, "y": features @ [1, -2] + generator.normal(0, 0.5, size=40)}
model.section("Numbers")
model.compute("Forty seeded points with two features:", data, {estimate: least_squares})
