"""The gradients of three quadratic forms."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Entry, index, rules, times, vector

n, d, j = index("n"), index("d"), index("j")
A, w, b = sp.MatrixSymbol("A", n, d), vector("w", d), vector("b", n)

gradients = Derivation(
    "Gradients of quadratic forms",
    r"""Let $w \in \mathbb{R}^d$, $A \in \mathbb{R}^{n \times d}$ and $b \in \mathbb{R}^n$. A gradient is the column of
    partial derivatives, so it has the shape of $w$.""",
)


def squared(name, column):
    return gradients.define(name, times(sp.Transpose(column), column))


gradients.section("A vector with itself", "Define")
f = squared("f(w)", w)
entries = f.apply(rules.as_sum)
gradients.say("Each entry $w_j$ occurs in one term only:")
gradients.consider(entries.derivative(Entry(w, j))).using(entries).apply(rules.differentiate)
gradients.say("Stacking these partial derivatives,")
f.differentiate(w).conclude("gradient_f")

gradients.section("After a linear map", "Define")
g = squared("g(w)", A * w).apply(rules.expand_transpose)
gradients.say("The matrix in the middle is symmetric, and each of the two copies of $w$ contributes once:")
g.differentiate(w).conclude("gradient_g").rewrite(2 * A * A.T * w, "a common misprint", r"\ne")
gradients.say(r"The misprint does not even fit together: $A^\top$ has $n$ columns, but $w$ has $d$ entries.")

gradients.section("After an affine map", "Define")
h = squared("h(w)", A * w + b).apply(rules.expand_transpose, rules.distribute, rules.commute_inner_products)
slope = h.differentiate(w).apply(rules.factor).conclude("gradient_h")


def central_differences(A, b, w):
    def h(w):
        return np.sum((A @ w + b) ** 2)

    return np.array([(h(w + e) - h(w - e)) / 2 for e in np.eye(len(w))])


data = {"A": np.array([[1.0, 2], [0, -1], [3, 1]]), "b": np.array([1.0, 0, -2]), "w": np.array([0.5, -1.5])}
gradients.section("Numbers")
gradients.compute(
    "Central differences are exact for a quadratic. At one small example:", data, {slope: central_differences}
)
