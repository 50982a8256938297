"""Maximum likelihood for a die, with a Lagrange multiplier."""

import numpy as np
import sympy as sp

from derive.script import Derivation, index, rules

K, k = index("K"), index("k")
c, theta = sp.IndexedBase("c", positive=True), sp.IndexedBase("theta", positive=True)

die = Derivation(
    "Maximum likelihood for a die",
    r"""A die has $K$ faces. Let $c_1, \dots, c_K$ be positive, the number of times that each face came up, and let
    $\theta_1, \dots, \theta_K$ be positive, the chances of the faces. The log-likelihood is""",
)
log_likelihood = die.define(r"\ell(\theta)", sp.log(sp.Product(theta[k] ** c[k], (k, 1, K))))
log_likelihood = log_likelihood.apply(rules.log_of_product, rules.split_log)

die.say("The chances must add up to one.")
(estimate,) = die.maximise(log_likelihood, theta[k], subject_to=[sp.Eq(sp.Sum(theta[k], (k, 1, K)), 1)])


def frequencies(c):
    return c / np.sum(c)


die.section("Numbers")
die.compute("Four faces that came up 3, 7, 4 and 6 times:", {"c": np.array([3, 7, 4, 6])}, {estimate: frequencies})
