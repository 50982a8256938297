"""A line through the origin, by sums and by vectors."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Entry, index, rules, vector

n, i = index("n"), index("i")
x, y, m = vector("x", n), vector("y", n), sp.Symbol("m", real=True)

fit = Derivation(
    "The slope of a line through the origin",
    r"""Let $x \in \mathbb{R}^n$ be nonzero with entries $x_i$, and let $y \in \mathbb{R}^n$ have entries $y_i$. We
    predict $y_i$ by $m x_i$, and choose the slope $m \in \mathbb{R}$ to minimise the mean squared error:""",
)
error = fit.define("J(m)", sp.Sum((Entry(y, i) - m * Entry(x, i)) ** 2, (i, 1, n)) / n)

fit.section("By sums")
error.differentiate(m).set_to_zero().solve_for(m, keep=False)

fit.section("By vectors", "The same error is a squared norm, which we expand:")
error = error.apply(rules.as_matrices, rules.norm_as_product, rules.expand_transpose.because("transpose of a sum"))
error = error.apply(rules.distribute_products, rules.commute_inner_products)
derivative = error.differentiate(m)
slope = derivative.set_to_zero().solve_for(m)

fit.say("The error is a parabola in $m$. It opens upward unless $x$ is zero, when every slope is as good as any other:")
derivative.differentiate(m).apply(rules.as_norm).compare_with_zero("$x$ is nonzero", strict=True)


def least_squares(x, y):
    return np.linalg.lstsq(x[:, None], y)[0][0]


data = {"x": np.array([2.0, 0, -3, 1]), "y": np.array([0.0, -1, 0, 2])}
fit.section("Numbers")
fit.compute("For the points $(2, 0)$, $(0, -1)$, $(-3, 0)$ and $(1, 2)$:", data, {slope: least_squares})
fit.plot("The mean squared error of each slope.", error, (m, -1, 1.25), data, mark=slope)
