"""Bayesian linear regression."""

import numpy as np

import derive

bayes = derive.posterior(
    "y ~ N(X w, sigma^2 I); w ~ N(0, tau^2 I)",
    param="w in R^d",
    assume="X in R^(n x d), sigma > 0, tau > 0",
)
bayes.title = "Bayesian linear regression"


def gain(X, sigma, tau):
    """For conditioning the joint Gaussian of w and y on y."""
    return tau**2 * X.T @ np.linalg.inv(tau**2 * X @ X.T + sigma**2 * np.eye(len(X)))


def conditional_mean(X, y, sigma, tau):
    return gain(X, sigma, tau) @ y


def conditional_covariance(X, sigma, tau):
    return tau**2 * (np.eye(X.shape[1]) - gain(X, sigma, tau) @ X)


generator = np.random.RandomState(0)
features = generator.normal(size=(20, 2))
data = {"X": features, "y": features @ [2, -1] + generator.normal(size=20), "sigma": 1, "tau": 2}
references = {bayes.lines["mean"]: conditional_mean, bayes.lines["variance"]: conditional_covariance}
bayes.section("Numbers")
bayes.compute("Twenty seeded points with two features, a noise level of 1 and a prior scale of 2:", data, references)
