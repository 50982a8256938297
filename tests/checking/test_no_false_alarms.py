"""Right lines that fail when read literally, and so must not be called wrong."""

import pytest

import derive

TEXTS = {
    "a density given in two pieces": r"The density is $f(t) = 2t$ for $t \in [0, 1]$ and $f(t) = 0$ elsewhere.",
    "two names for one thing": r"With $V = cU$ and $s_V$ its spread, one finds \[ s_{V} = s_{cU + d} \]",
    "the summation convention": r"""In Einstein notation, with $B \in \mathbb{R}^{n \times n}$ and
        $u \in \mathbb{R}^n$, \[ \frac{\partial}{\partial u_k} u_i B_{ij} u_j = B_{kj} u_j + u_i B_{ik} \]""",
    "an error term beside the exponential": r"""Let $e_1, \dots, e_n$ be real.
        \[ \sum_{i=1}^n \ln e^{-e_i^2} = -\sum_{i=1}^n e_i^2 \]""",
}


@pytest.mark.parametrize("name", TEXTS)
def test_it_is_not_called_wrong(name):
    report = derive.check(TEXTS[name], format="tex")
    assert report.steps
    assert all(step.verdict != "wrong" for step in report.steps), str(report)


def test_the_hint_for_an_expansion_is_no_accident():
    text = r"Let $x > 0$. As $h \to 0$, \[ \sqrt{x + h} = \sqrt{x} + \frac{h}{\sqrt{x}} + O(h^2) \]"
    step = derive.check(text, format="tex").steps[-1]
    assert (step.verdict, step.hint) == ("wrong", "it holds with this halved")


def test_a_false_inequality_is_not_taken_for_the_first_order_condition():
    text = r"Let $x$ be real. At the stationary point the second derivative is \[ 2 x^2 + 1 < 0 \]"
    assert derive.check(text, format="tex").steps[-1].verdict in ("wrong", "undecided")


def test_an_undeclared_letter_may_be_the_size_of_a_matrix():
    step = derive.check(r"Let $c > 0$, and let $M$ be a matrix. \[ \det(cM) = c^m \det(M) \]", format="tex").steps[-1]
    assert (step.verdict, step.assumes) == ("tested", ("m is the size of M",))
