"""Maximum likelihood for a die, with a Lagrange multiplier."""

import numpy as np
import sympy as sp

from derive import Derivation
from derive.algebra import rules
from derive.algebra.build import index

K, j, k = index("K"), index("j"), index("k")
c, theta = sp.IndexedBase("c", positive=True), sp.IndexedBase("theta", positive=True)
multiplier = sp.Symbol("lambda", positive=True)
total = sp.Sum(theta[k], (k, 1, K))

die = Derivation(
    "Maximum likelihood for a die",
    r"""A die has $K$ faces. Let $c_1, \dots, c_K$ be positive, the number of times that each face came up, and let
    $\theta_1, \dots, \theta_K$ be positive, the chances of the faces. The log-likelihood is""",
)
log_likelihood = die.define(r"\ell(\theta)", sp.log(sp.Product(theta[k] ** c[k], (k, 1, K))))
log_likelihood = log_likelihood.apply(rules.log_of_product, rules.split_log)

die.say(r"The chances must add up to one. We enforce that with a multiplier $\lambda > 0$, in the Lagrangian")
lagrangian = die.define(r"\Lambda(\theta, \lambda)", log_likelihood.value + multiplier * (1 - total))
die.say(r"Only one term of each sum holds a given $\theta_j$:")
stationary = die.consider(lagrangian.derivative(theta[j])).using(lagrangian).apply(rules.differentiate)
shares = stationary.set_to_zero().solve_for(theta[j], keep=False)

die.say("The multiplier is fixed by the constraint. We require")
constraint = die.impose(total.subs(theta, die.estimate(theta)), 1).using(shares)
multiplier = constraint.solve_for(multiplier, keep=False)
die.say("So each chance is estimated by its share of the rolls:")
estimate = shares.using(multiplier).conclude("theta")

die.say("Each term of the log-likelihood is concave and the constraint is linear, so this is the global maximum:")
curvature = die.consider(log_likelihood.derivative(theta[j], theta[j])).using(log_likelihood)
curvature.apply(rules.differentiate).compare_with_zero()


def frequencies(c):
    return c / np.sum(c)


die.section("Numbers")
die.compute("Four faces that came up 3, 7, 4 and 6 times:", {"c": np.array([3, 7, 4, 6])}, {estimate: frequencies})
