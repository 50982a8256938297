"""Matrix identities, and the false ones that look like them."""

import sympy as sp

from derive import Derivation
from derive.algebra import rules
from derive.algebra.build import dot, index, times, vector
from derive.algebra.nodes import Norm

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

facts.section("What only looks right", "One counterexample refutes a rule. Take")
P = facts.define("P", sp.ImmutableMatrix([[1, 1], [0, 1]])).left
Q = facts.define("Q", sp.ImmutableMatrix([[0, 0], [1, 0]])).left
R = facts.define("R", sp.ImmutableMatrix([[1, 0], [0, 2]])).left


def refute(prose, left, right):
    facts.say(prose)
    value = rules.calculate(right, facts.context)
    facts.consider(left).apply(rules.calculate).rewrite(value, "", r"\ne").rewrite(right, "multiply out")


refute("A common factor cannot change sides:", R * P + R * Q, times(P + Q, R))
refute("Two matrices cannot be swapped as two vectors can:", P.T * Q, Q.T * P)
refute("The transpose of a product does not keep the order:", sp.Transpose(P * Q), P.T * Q.T)

facts.say(r"Last, $z z^\top$ is a square matrix with $n$ rows, while a norm is one number, so their shapes differ:")
facts.consider(z * z.T).rewrite(Norm(z) ** 2, "a matrix is no norm", r"\ne")
