"""The gradient and Hessian of logistic regression."""

import numpy as np
import sympy as sp

from derive import Derivation
from derive.algebra import rules
from derive.algebra.build import dot, index, vector
from derive.algebra.nodes import Entry, Partial, Row, Sigmoid

n, d, i = index("n"), index("d"), index("i")
X, y, w, v = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d), vector("v", d)
t, label = sp.Symbol("t", real=True), Entry(y, i)

model = Derivation(
    "Logistic regression",
    r"""Let $X \in \mathbb{R}^{n \times d}$ have rows $x_i^\top$, let $y \in \mathbb{R}^n$ have entries
    $y_i \in \{0, 1\}$, and let $w \in \mathbb{R}^d$. The sigmoid turns a score $t \in \mathbb{R}$ into a probability:""",
)
model.cite(Sigmoid(t), "=", Sigmoid(t).definition())
model.say("Its derivative is")
slope = model.consider(Partial(Sigmoid(t).definition(), t)).apply(rules.differentiate.because("chain rule"))
slope.rewrite(Sigmoid(t).diff(t), r"recognise $\sigma$")

model.say(r"We give label 1 the probability $\sigma(x_i^\top w)$, and minimise the negative log-likelihood:")
p = Sigmoid(dot(Row(X, i, "x"), w))
loss = model.define("J(w)", -sp.Sum(label * sp.log(p) + (1 - label) * sp.log(1 - p), (i, 1, n)))
gradient = loss.differentiate(w).apply(rules.factor_terms)
gradient.apply(rules.as_matrices).conclude("gradient")
model.say(
    """The weights sit inside every sigmoid, so there is no closed form for where this vanishes. Gradient descent or
    Newton's method finds it numerically. For the latter we need the Hessian:"""
)
hessian = gradient.differentiate(w).conclude("hessian")
model.say(r"For any $v \in \mathbb{R}^d$,")
hessian.along(v).compare_with_zero("no factor is negative")
model.say(
    "So the loss is convex, and any stationary point is a global minimum. If the classes are separable there is none."
)


def loss_at(X, y, w):
    return np.sum(np.log(1 + np.exp(X @ w)) - y * (X @ w))


def gradient_by_complex_step(X, y, w):
    return np.array([loss_at(X, y, w + 1e-20j * e).imag / 1e-20 for e in np.eye(len(w))])


def hessian_by_differences(X, y, w):
    slopes = [gradient_by_complex_step(X, y, w + e) for e in np.vstack([np.eye(2), -np.eye(2)]) * 1e-5]
    return (np.array(slopes[:2]) - slopes[2:]) / 2e-5


generator = np.random.RandomState(0)
features = generator.normal(size=(60, 2))
data = {"X": features, "y": features @ [2, -1] > generator.logistic(size=60), "w": np.array([0.5, 0.25])}
model.section("Numbers")
references = {loss: loss_at, gradient: gradient_by_complex_step, hessian: hessian_by_differences}
model.compute("Sixty seeded points, at the weights $(0.5, 0.25)$, against numerical derivatives:", data, references)
