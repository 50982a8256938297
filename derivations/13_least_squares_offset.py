"""Least squares with an offset, three ways."""

import numpy as np
import sympy as sp

from derive.script import Derivation, Norm, Ones, dot, index, rules, times, vector

n, d = index("n"), index("d")
X, y, w, x, v = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d), vector("x", d), vector("v", d + 1)
b, ones = sp.Symbol("b", real=True), Ones(n)

fit = Derivation(
    "Least squares with an offset",
    r"""Let $X \in \mathbb{R}^{n \times d}$, $y \in \mathbb{R}^n$, $w \in \mathbb{R}^d$ and $b \in \mathbb{R}$, and let
    $\mathbf{1} \in \mathbb{R}^n$ be the vector of ones. We minimise the squared error:""",
)
error = fit.define("J(w, b)", Norm(y - X * w - b * ones) ** 2)
fit.say("We will need the means of the features and of the targets:")
mu, y_bar = fit.define(r"\mu", X.T * ones / n), fit.define(r"\bar{y}", dot(ones, y) / n)

fit.section("The normal equations")
by_b = error.differentiate(b)
for_b = by_b.set_to_zero().rearrange(w, b)
by_w = error.differentiate(w)
for_w = by_w.set_to_zero().rearrange(w, b)

fit.section("By centring", "The first normal equation gives the offset:")
offset = for_b.recognising(mu, y_bar).solve_for(b)
fit.say(r"Define the centred features $\tilde{X}$, which we assume have full column rank:")
centred = fit.define(r"\tilde{X}", X - ones * mu.left.T)
fit.say("Their products with themselves and with the targets are")
gram = fit.consider(centred.left.T * centred.left).using(centred).apply(rules.expand).recognising(mu)
cross = fit.consider(centred.left.T * y).using(centred).apply(rules.expand).recognising(y_bar)
fit.say("and both appear in the second normal equation:")
weights = for_w.recognising(mu).using(offset).rearrange(w).apply(rules.collect_on(fit.estimate(w)))
weights = weights.recognising(gram, cross).solve_for(w)
fit.say(r"At a new input $x \in \mathbb{R}^d$ we centre it, apply the weights and add back the mean target:")
prediction = fit.consider(dot(x, weights.left) + offset.left).using(offset)
prediction.rewrite(y_bar.left + dot(x - mu.left, weights.left), r"collect $\hat{w}$")

fit.section("It is a minimum")
fit.certify(error, by_w, by_b)

fit.section("By a column of ones", "Append the ones to the features, and assume that $Z$ has full column rank:")
Z = fit.define("Z", sp.BlockMatrix([[X, ones]]))
fit.say("The offset is then one more weight:")
fit.consider(times(Z.left, sp.BlockMatrix([[w], [sp.ImmutableMatrix([[b]])]]))).using(Z).apply(rules.multiply_blocks)
fit.say(r"So for $v \in \mathbb{R}^{d + 1}$ the same error is plain least squares, with the same minimum:")
stacked = fit.define("K(v)", Norm(y - Z.left * v) ** 2).differentiate(v).set_to_zero().solve_for(v, keep=False)

fit.section("When the features have zero mean", "Suppose that")
zero_mean = fit.cite(X.T * ones, "=", sp.ZeroMatrix(d, 1))
fit.say("Then the normal equations come apart:")
for_b.using(zero_mean, because="zero means").recognising(y_bar).solve_for(b, keep=False)
fit.say("and")
for_w.using(zero_mean, because="zero means").solve_for(w, keep=False)
fit.say(r"This agrees with centring, for here $\mu$ vanishes and $\tilde{X}$ is $X$.")


def both(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y)[0]


generator = np.random.RandomState(0)
features = generator.normal(1, 2, size=(50, 2))
data = {"X": features, "y": features @ [2, -1] + 3 + generator.normal(size=50)}
fit.section("Numbers")
references = {weights: lambda X, y: both(X, y)[:-1], offset: lambda X, y: both(X, y)[-1], stacked: both}
fit.compute("Fifty seeded points with two features, by centring and by the column of ones:", data, references)
