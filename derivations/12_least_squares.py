"""Least squares."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Entry, Row, dot, index, rules, vector

n, d, i = index("n"), index("d"), index("i")
X, y, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d)

fit = Derivation(
    "Least squares",
    r"""Let $X \in \mathbb{R}^{n \times d}$ have rows $x_i^\top$ and full column rank, let $y \in \mathbb{R}^n$ have
    entries $y_i$, and let $w \in \mathbb{R}^d$. We choose the weights to minimise the squared error:""",
    full_rank=[X],
)
error = fit.define("J(w)", sp.Sum((Entry(y, i) - dot(Row(X, i, "x"), w)) ** 2, (i, 1, n)))
error = error.apply(rules.as_matrices, rules.norm_as_product, rules.expand_transpose, rules.distribute)
error = error.apply(rules.commute_inner_products)

gradient = error.differentiate(w)
weights = gradient.set_to_zero("Setting this to zero gives the normal equations:").solve_for(w)

fit.certify(error, gradient)


def least_squares(X, y):
    return np.linalg.lstsq(X, y)[0]


generator = np.random.RandomState(0)
features = generator.normal(size=(50, 3))
targets = features @ [2, -1, 0.5] + generator.normal(size=50)
fit.section("Numbers")
fit.compute("Fifty seeded points with three features:", {"X": features, "y": targets}, {weights: least_squares})
