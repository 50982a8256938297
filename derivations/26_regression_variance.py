"""Linear regression with an unknown noise level."""

import numpy as np

import derive

fit = derive.mle(
    "y ~ N(X w, sigma^2 I)",
    param="w in R^d, sigma^2 > 0",
    assume="X in R^(n x d), X has full column rank",
)
fit.title = "Linear regression with unknown variance"
weights, variance = fit.lines.values()


def least_squares(X, y):
    return np.linalg.lstsq(X, y)[0]


def mean_squared_residual(X, y):
    return np.linalg.lstsq(X, y)[1][0] / len(y)


generator = np.random.RandomState(0)
features = generator.normal(size=(50, 3))
data = {"X": features, "y": features @ [2, -1, 0.5] + generator.normal(0, 1.5, size=50)}
fit.section("Numbers")
fit.compute("Fifty seeded points with three features:", data, {weights: least_squares, variance: mean_squared_residual})
