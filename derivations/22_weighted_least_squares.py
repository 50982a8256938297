"""Weighted least squares."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Diag, Entry, Row, dot, index, rules, vector

n, d, i = index("n"), index("d"), index("i")
X, y, a, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("a", n), vector("w", d)

fit = Derivation(
    "Weighted least squares",
    r"""Let $X \in \mathbb{R}^{n \times d}$ have rows $x_i^\top$ and full column rank, let $y \in \mathbb{R}^n$ have
    entries $y_i$, and let $w \in \mathbb{R}^d$. Let $a \in \mathbb{R}^n$ have entries $a_i > 0$, which say how much
    each point counts. We put them on a diagonal:""",
    full_rank=[X],
)
A = fit.define("A", Diag(a))
fit.context.declare(A.left, "definite")

fit.say("We minimise the weighted squared error:")
error = fit.define("J(w)", sp.Sum(Entry(a, i) * (Entry(y, i) - dot(Row(X, i, "x"), w)) ** 2, (i, 1, n)))
error = error.apply(rules.as_matrices).recognising(A).apply(rules.expand.because("multiply out; $A$ is symmetric"))
gradient = error.differentiate(w)
weights = gradient.set_to_zero().solve_for(w)

fit.certify(error, gradient)


def rescaled_least_squares(X, y, a):
    return np.linalg.lstsq(np.sqrt(a)[:, None] * X, np.sqrt(a) * y)[0]


generator = np.random.RandomState(0)
features, spread = generator.normal(size=(50, 3)), generator.uniform(0.2, 3, size=50)
data = {"X": features, "y": features @ [2, -1, 0.5] + generator.normal(0, spread), "a": 1 / spread**2}
fit.section("Numbers")
fit.compute(
    "Fifty seeded points, each weighted by the reciprocal of its variance:", data, {weights: rescaled_least_squares}
)
