"""Matrix identities, and the false ones that look like them."""

import sympy as sp

from derive.script import Derivation, Norm, dot, index, rules, times, vector

n, d, k = index("n"), index("d"), index("k")
A, B, C = sp.MatrixSymbol("A", n, d), sp.MatrixSymbol("B", n, d), sp.MatrixSymbol("C", k, n)
u, v, z = vector("u", n), vector("v", n), vector("z", n)

facts = Derivation(
    "Matrix identities",
    r"""Let $A, B \in \mathbb{R}^{n \times d}$, $C \in \mathbb{R}^{k \times n}$ and $u, v, z \in \mathbb{R}^n$.""",
)
facts.section("What holds", "A transpose passes through a sum, and reverses a product:")
facts.consider(sp.Transpose(A + B)).apply(rules.expand_transpose.because("entry by entry"))
facts.consider(sp.Transpose(C * A)).apply(rules.expand_transpose.because("rows become columns"))
facts.say("A product distributes over a sum, with each factor kept on its own side:")
facts.consider(times(C, A + B)).apply(rules.distribute)
facts.say("An inner product is a sum of products of numbers, so its order does not matter:")
facts.consider(dot(u, v)).apply(rules.as_sum).rewrite(dot(v, u), "numbers commute")
facts.say("The squared norm is the inner product of a vector with itself:")
facts.consider(Norm(z) ** 2).apply(rules.norm_as_product, rules.as_sum)

A, B, C = (sp.MatrixSymbol(name, n, n) for name in "ABC")
look_alikes = {
    "a factor cannot change sides": (C * A + C * B, times(A + B, C)),
    "only vectors may be swapped": (A.T * B, B.T * A),
    "the order must reverse": (sp.Transpose(A * B), A.T * B.T),
    "a matrix is not a number": (z * z.T, Norm(z) ** 2),
}
facts.section(
    "What only looks right", r"Now let $A, B, C \in \mathbb{R}^{n \times n}$, so that every product exists. In general,"
)
for reason, (left, right) in look_alikes.items():
    facts.consider(left).rewrite(right, reason, r"\ne")

facts.section("Counterexamples", "The last pair differ in shape. For the other three, take")
for name, entries in {"A": [[1, 1], [0, 1]], "B": [[0, 0], [1, 0]], "C": [[1, 0], [0, 2]]}.items():
    facts.define(sp.MatrixSymbol(name, n, n), sp.ImmutableMatrix(entries))
facts.say("Then")
for left, right in list(look_alikes.values())[:3]:
    other = rules.calculate(right, facts.context)
    facts.consider(left).apply(rules.calculate).rewrite(other, "", r"\ne").rewrite(right, "multiply out")
