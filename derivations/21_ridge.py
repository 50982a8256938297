"""Ridge regression."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Norm, index, rules, vector

n, d = index("n"), index("d")
X, y, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d)
penalty = sp.Symbol("lambda", positive=True)

ridge = Derivation(
    "Ridge regression",
    r"""Let $X \in \mathbb{R}^{n \times d}$, of any rank, let $y \in \mathbb{R}^n$ and $w \in \mathbb{R}^d$, and let
    $\lambda > 0$. We minimise the squared error plus a penalty on large weights:""",
)
loss = ridge.define("J(w)", Norm(y - X * w) ** 2 + penalty * Norm(w) ** 2).apply(rules.norm_as_product, rules.expand)
gradient = loss.differentiate(w)
weights = gradient.set_to_zero().solve_for(w)

ridge.certify(loss, gradient)


def padded_least_squares(X, y, lambda_):
    d = X.shape[1]
    rows = np.vstack([X, np.sqrt(lambda_) * np.eye(d)])
    return np.linalg.lstsq(rows, np.concatenate([y, np.zeros(d)]))[0]


generator = np.random.RandomState(0)
features = generator.normal(size=(50, 3))
data = {"X": features, "y": features @ [2, -1, 0.5] + generator.normal(size=50), "lambda_": 10}
ridge.section("Numbers")
ridge.compute("Fifty seeded points with three features, and a penalty of 10:", data, {weights: padded_least_squares})
