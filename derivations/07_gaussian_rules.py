"""Affine maps and sums of Gaussians."""

import sympy as sp

from derive.script import Derivation, Expectation, Law, Variance, rules

X, Y, a, b, mu, nu = sp.symbols("X Y a b mu nu", real=True)
sigma, tau = sp.symbols("sigma tau", positive=True)

gaussians = Derivation(
    "Rules for Gaussian variables",
    r"""Let $X \sim \mathcal{N}(\mu, \sigma^2)$ and $Y \sim \mathcal{N}(\nu, \tau^2)$ be independent, and let $a \ne 0$
    and $b$ be real constants. We cite one fact: an affine function of independent Gaussians is again Gaussian. A
    Gaussian is fixed by its mean and variance, so only these remain to be found.""",
    random={X: Law("normal", mu, sigma**2), Y: Law("normal", nu, tau**2)},
)


def moments(variable, variance_rule):
    gaussians.say("Its mean and variance, and so its law, are")
    mean = gaussians.consider(Expectation(variable.left)).using(variable).apply(rules.linearity, rules.known_moments)
    variance = gaussians.consider(Variance(variable.left)).using(variable).apply(variance_rule, rules.known_moments)
    variable.gaussian_law().conclude()
    return mean, variance


gaussians.section("Scaling and shifting", "Define")
affine = moments(gaussians.define("U", a * X + b), rules.scale_variance)

gaussians.section("Adding", "Define")
total = moments(gaussians.define("Z", X + Y), rules.independence)
gaussians.say("Means add and variances add; standard deviations do not.")

values = {"mu": 1, "sigma": 2, "nu": -3, "tau": 1.5, "a": -2, "b": 5}
gaussians.section("Numbers")
gaussians.simulate(
    "We draw $X$ around 1 with standard deviation 2, scale it by $-2$ and shift it by 5:",
    lambda generator: -2 * generator.normal(1, 2) + 5,
    values,
    *affine,
)
gaussians.simulate(
    "Then we add to $X$ a draw of $Y$, around $-3$ with standard deviation 1.5:",
    lambda generator: generator.normal(1, 2) + generator.normal(-3, 1.5),
    values,
    *total,
    plot="The sum of two independent Gaussians.",
)
