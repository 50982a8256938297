"""The gradient and Hessian of logistic regression."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Entry, Partial, Row, Sigmoid, dot, index, rules, vector

n, d, i = index("n"), index("d"), index("i")
X, y, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d)
t, label = sp.Symbol("t", real=True), Entry(y, i)

model = Derivation(
    "Logistic regression",
    r"""Let $X \in \mathbb{R}^{n \times d}$ have rows $x_i^\top$, let $y \in \mathbb{R}^n$ have entries
    $y_i \in \{0, 1\}$, and let $w \in \mathbb{R}^d$. The sigmoid turns a score $t \in \mathbb{R}$ into a
    probability:""",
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
    """The weights sit inside every sigmoid, so the minimiser has no closed form. Gradient descent or
    Newton's method finds it numerically, unless the classes are separable, when there is none."""
)
(hessian,) = model.certify(loss, gradient)
hessian = hessian.conclude("hessian")


def loss_at(X, y, w):
    return np.sum(np.log(1 + np.exp(X @ w)) - y * (X @ w))


def numerical_gradient(X, y, w):
    steps = 1e-20j * np.eye(len(w))  # a complex step loses no digits
    return np.array([loss_at(X, y, w + e).imag for e in steps]) / 1e-20


def numerical_hessian(X, y, w):
    steps = 1e-5 * np.eye(len(w))
    ahead = np.array([numerical_gradient(X, y, w + e) for e in steps])
    behind = np.array([numerical_gradient(X, y, w - e) for e in steps])
    return (ahead - behind) / 2e-5


generator = np.random.RandomState(0)
features = generator.normal(size=(60, 2))
data = {"X": features, "y": features @ [2, -1] > generator.logistic(size=60), "w": np.array([0.5, 0.25])}
model.section("Numbers")
references = {loss: loss_at, gradient: numerical_gradient, hessian: numerical_hessian}
model.compute("Sixty seeded points, at the weights $(0.5, 0.25)$, against numerical derivatives:", data, references)
