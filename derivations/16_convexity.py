"""Linear functions, and the convexity of the squared error."""

import sympy as sp

from derive.script import Derivation, Norm, dot, index, rules, vector

n, d = index("n"), index("d")
X, y = sp.MatrixSymbol("X", n, d), vector("y", n)
a, h, u, v, w = (vector(name, d) for name in "ahuvw")
c, alpha = sp.Symbol("c", real=True), sp.Symbol("alpha", nonnegative=True)
between = alpha * u + (1 - alpha) * v

convex = Derivation(
    "Convexity",
    r"Let $a, h, u, v, w \in \mathbb{R}^d$, let $c \in \mathbb{R}$, and let $\alpha \in [0, 1]$.",
    assume=[alpha <= 1],
)
convex.section("A linear function", "Define")
f = convex.define("f(w)", dot(a, w))
convex.say("It respects sums and multiples, and so it meets each of its chords exactly:")
for point, combination in ((u + v, f(u) + f(v)), (c * u, c * f(u)), (between, alpha * f(u) + (1 - alpha) * f(v))):
    convex.consider(f(point)).using(f).attempt(rules.distribute_products).rewrite(combination, "recognise $f$")

convex.section("The squared error", r"Let $X \in \mathbb{R}^{n \times d}$ and $y \in \mathbb{R}^n$, and define")
J = convex.define("J(w)", Norm(y - X * w) ** 2).apply(rules.expand)
convex.say(
    """Convexity means that a function never rises above its chords. The constant and linear terms of the error meet
    their chords exactly, so only the quadratic term leaves a gap:"""
)
gap = convex.consider(alpha * J(u) + (1 - alpha) * J(v) - J(between))
gap.apply(
    J.substitution.then(rules.expand).then(rules.factor).because("multiply out"), rules.as_norm
).conclude().compare_with_zero()

convex.section("A stationary point is a global minimum")
normal_equations = J.differentiate(w).set_to_zero().rearrange(w)
best = convex.estimate(w)
convex.say("No step $h$ away from such a point lowers the error:")
rise = convex.consider(J(best + h) - J(best)).apply(J.substitution.then(rules.expand).because("multiply out"))
rise.using(normal_equations, because="normal equations").apply(
    rules.commute_inner_products, rules.as_norm
).compare_with_zero()
