"""The prover, alone: no evaluator stands in front of it here to catch a false claim."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.algebra.prover import prove
from derive.reading.facts import ProofGoal
from derive.reading.formulas import read_formula

MATRICES = "X in R^(n x d), y in R^n, w in R^d, v in R^d, A in R^(d x d), B in R^(d x d)"
NORMAL = r"Let $x_1, \dots, x_n \sim \mathcal{N}(\mu, \sigma^2)$ be i.i.d., with $\sigma > 0$ and $t > 0$."
ALIKE = r"$x_1, \dots, x_n$ are random variables with mean $\mu$ and variance $\sigma^2$"
COIN = "0 < p < 1, 0 < k < n"


def proves(step, assume):
    """A step is a relation, or `premise, so conclusion`."""
    formulas = [read_formula(text, assume) for text in step.split(", so ")]
    quantities = {name: quantity for formula in formulas for name, quantity in formula.quantities.items()}
    return prove(ProofGoal(formulas[-1].tree, tuple(formula.tree for formula in formulas[:-1]), quantities))


# A true step, a false one that looks like it, and the declarations.
LOOK_ALIKES = [
    (r"\sum_{i=1}^n (x_i - m) = \sum_{j=1}^n x_j - n m", r"\sum_{i=1}^n (x_i - m) = \sum_{i=1}^n x_i - m", ""),
    (
        r"(\sum_{i=1}^n x_i)^2 = \sum_{i=1}^n \sum_{j=1}^n x_i x_j",
        r"(\sum_{i=1}^n x_i)^2 = n \sum_{i=1}^n x_i^2",  # true for n = 1
        "",
    ),
    (r"\sum_{i=0}^n c = (n + 1) c", r"\sum_{i=0}^n x_i = \sum_{i=1}^n x_i", ""),
    (
        r"\log \prod_{i=1}^n p e^{-p x_i} = n \log p - p \sum_{i=1}^n x_i",
        r"\prod_{i=1}^n p x_i = p \prod_{i=1}^n x_i",
        COIN,
    ),
    ("log(p^k (1-p)^(n-k)) = k log(p) + (n-k) log(1-p)", "log(p + k) = log(p) + log(k)", COIN),
    ("d/dx (x^2 + a x + log(1 + a^2)) = 2 x + a", "d/dx (x^2 + a x + log(1 + a^2)) = 2 x", "x real, a real"),
    ("d/dx (x^2 + f(a)) = 2 x", "d/dx (x^2 + f) = 2 x", "x real, a real, f is a function"),
    ("sqrt(x^2) = |x|", "sqrt(x^2) = x", "x real"),
    ("log(x^2) = 2 log(|x|)", "log(x^2) = 2 log(x)", "x real"),
    ("sqrt(a x^2) = sqrt(a) |x|", "sqrt(x y) = sqrt(x) sqrt(y)", "a > 0, x real, y real"),
    ("p (1 - p) <= 1/4", "p (1 - p) < 1/4", COIN),
    ("-k/p^2 - (n-k)/(1-p)^2 < 0", "k/p^2 - (n-k)/(1-p)^2 < 0", COIN),
    ("a^2 + b^2 >= 2 a b", "a^2 >= a", "a real, b real"),
    ("k/p - (n-k)/(1-p) = 0, so p = k/n", "k/p - (n-k)/(1-p) = 0, so p = k/(n-k)", COIN),
    ("(x - 1)^2 = 0, so x = 1", "(x - 1)(x - 40) = 0, so x = 1", "x real"),
    ("s^2 = a, so s = sqrt(a)", "x^2 = a, so x = sqrt(a)", "s > 0, a > 0, x real"),
    ("s x = 0, so x = 0", "a x = 0, so x = 0", "s > 0, a real, x real"),
    ("(A B)^T = B^T A^T", "A B = B A", MATRICES),
    ("tr(A A B) = tr(A B A)", "tr(A A B B A B) = tr(A A B A B B)", MATRICES),  # true for 2 x 2
    ("det(2 A B) = 2^d det(B) det(A^T)", "det(2 A) = 2 det(A)", MATRICES),
    ("(A + B)^-1 A + (A + B)^-1 B = A^-1 A", "(A + B)^-1 = A^-1 + B^-1", MATRICES),
    ("X (X^T X)^-1 X^T X = X", "X (X^T X)^-1 X^T y = y", MATRICES),
    ("X^T X w = X^T y, so w = (X^T X)^-1 X^T y", "X^T X w = X^T y, so X w = y", MATRICES),
    (r"\nabla_w (w^T A w) = (A + A^T) w", r"\nabla_w (w^T A w) = 2 A w", MATRICES),
    (r"\nabla_w (w^T A w) = 2 A w", r"\nabla_w (w^T B w) = 2 B w", MATRICES + ", A is symmetric"),
    (r"\nabla_A \log \det A = (A^{-1})^T", r"\nabla_A \log \det A = A^{-1}", MATRICES),
    ("A^-1 = B, so A = B^-1", "A B = B, so A = A^-1", MATRICES),
    (
        r"\det \begin{bmatrix} a & 1 \\ 1 & a \end{bmatrix} = a^2 - 1",
        r"\begin{bmatrix} 1 & a \\ 0 & 1 \end{bmatrix}^{-1} = \begin{bmatrix} 1 & a \\ 0 & 1 \end{bmatrix}",
        "a real",
    ),
    (
        r"\sum_{i=1}^n y_i \sum_{j=1, j \ne i}^n z_j = \sum_{i=1}^n y_i (\sum_{j=1}^n z_j - z_i)",
        r"\sum_{i=1}^n \sum_{j=1, j \ne i}^n z_j = n \sum_{j=1}^n z_j",
        "",
    ),
    (r"\sum_{i=1}^n i = n (n + 1) / 2", r"\sum_{i=1}^n i^2 = (3 n^2 - n) / 2", ""),  # true for n = 1 and 2
    (r"\frac{d}{dx} |x| = sign(x)", "sign(x)^2 = 1", "x real"),
    ("P(A \\cup B) = P(A) + P(B) - P(A \\cap B)", "P(A \\cap B) = P(A) P(B)", "A and B are events"),
    ("v^T X^T X v >= 0", "v^T X^T X v > 0", MATRICES),
    ("tr(A B) >= 0", "tr(-A B) >= 0", MATRICES + ", A is positive definite, B is positive definite"),
    ("log(1 + x^2) >= 0", "log(1 + x^2) > 0", "x real"),
    (r"\sum_{i=1}^n e^{x_i} > 0", r"\sum_{i=2}^n e^{x_i} > 0", ""),  # false for n = 1
    ("A^T A w = w", "A A w = w", MATRICES + ", A is orthogonal"),
    (
        r"\sum_{i=1}^n \frac{x_i e^{x_i}}{1 + e^{x_i}} = \sum_{i=1}^n x_i - \sum_{i=1}^n \frac{x_i}{1 + e^{x_i}}",
        r"\sum_{i=1}^n \frac{x_i}{1 + e^{x_i}} = \frac{\sum_{i=1}^n x_i}{\sum_{i=1}^n (1 + e^{x_i})}",
        "",
    ),
    (
        r"E[\sum_{i=1}^n (x_i - \frac1n \sum_{j=1}^n x_j)^2] = (n - 1) \sigma^2",
        r"E[\sum_{i=1}^n (x_i - \frac1n \sum_{j=1}^n x_j)^2] = n \sigma^2",
        NORMAL,
    ),
    (r"E[(x_1 - \mu)^4] = 3 \sigma^4", r"E[x_1 x_n] = \mu^2", NORMAL),  # false for n = 1
    (r"E[\sum_{i=1}^n x_i] = n \mu", r"Var(\sum_{i=1}^n x_i) = n \sigma^2", ALIKE),
    (r"P(|x_1 - \mu| \ge t) \le \sigma^2 / t^2", r"P(x_1 \ge t) \le \mu / t", NORMAL),
    ("Var(X + Y) = Var(X) + Var(Y) + 2 Cov(X, Y)", "E[X Y] = E[X] E[Y]", "X and Y are random variables"),
    ("E[X Y] = E[X] E[Y]", "E[X^2] = E[X]^2", "X and Y are independent random variables"),
    (
        r"\arg\max_m \prod_{i=1}^n e^{-(x_i - m)^2} = \arg\min_m \sum_{i=1}^n (x_i - m)^2",
        r"\arg\max_m \prod_{i=1}^n e^{-(x_i - m)^2} = \arg\max_m \sum_{i=1}^n (x_i - m)^2",
        "",
    ),
]


@pytest.mark.parametrize(("true", "false", "assume"), LOOK_ALIKES)
def test_proves_the_true_step_and_not_its_look_alike(true, false, assume):
    assert proves(true, assume)
    assert not proves(false, assume)


@pytest.mark.parametrize(
    "step", ["(a + b + c + x + y)^200 = (y + x + c + b + a + 1 - 1)^200 + 1", "x^(9^(9^9)) = x", "(10^9)! = x"]
)
def test_gives_up_on_huge_work(step):
    assert not proves(step, "")


def test_the_softmax_of_a_scalar_never_reaches_the_prover():
    with pytest.raises(ValueError, match="needs a vector"):
        proves(r"\operatorname{softmax}(2) = \operatorname{softmax}(2)", "")


# Random matrix expressions as trees of (template, *parts), with NumPy as the judge.
UNARY = {
    "({})^T": np.transpose,
    "({})^-1": np.linalg.inv,
    "(2 {})": lambda m: 2 * m,
    "diag(diag({}))": lambda m: np.diag(np.diag(m)),
}
SCALED = {"(tr({}) A)": (np.trace, "A"), "(det({}) B)": (np.linalg.det, "B")}
BINARY = {"({} + {})": np.add, "({} - {})": np.subtract, "({} {})": np.matmul, r"({} \odot {})": np.multiply}
TREES = st.recursive(
    st.sampled_from(["A", "B", "S"]),
    lambda parts: (
        st.tuples(st.sampled_from([*UNARY, *SCALED]), parts) | st.tuples(st.sampled_from(list(BINARY)), parts, parts)
    ),
    max_leaves=5,
)


def written(tree):
    return tree if isinstance(tree, str) else tree[0].format(*map(written, tree[1:]))


def value(tree, world):
    if isinstance(tree, str):
        return world[tree]
    parts = [value(part, world) for part in tree[1:]]
    if tree[0] in SCALED:
        function, name = SCALED[tree[0]]
        return function(*parts) * world[name]
    return (UNARY | BINARY)[tree[0]](*parts)


def edits(tree):
    """Trees one small change away, which may or may not have the same value."""
    yield ("({})^T", tree)
    if isinstance(tree, str):
        return
    head, *parts = tree
    yield (head, *parts[::-1])
    if len(parts) == 1 and not isinstance(parts[0], str):  # push the operation inside
        inner, *rest = parts[0]
        yield from ((inner, *[(head, part) for part in order]) for order in (rest, rest[::-1]))
    for place, part in enumerate(parts):
        yield from ((head, *parts[:place], edit, *parts[place + 1 :]) for edit in edits(part))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(TREES, st.data())
def test_whatever_is_proved_holds_at_every_size(tree, data):
    other = data.draw(st.sampled_from(list(edits(tree))))
    if not proves(f"{written(tree)} = {written(other)}", MATRICES + ", S in R^(d x d), S is symmetric"):
        return
    for size in (1, 2, 3, 4):
        a, b, s = np.random.default_rng(size).normal(size=(3, size, size))
        world = {"A": a, "B": b, "S": s + s.T}
        try:
            left, right = value(tree, world), value(other, world)
        except np.linalg.LinAlgError:
            continue
        if np.abs(left).max() < 1e8:  # else something singular was inverted
            np.testing.assert_allclose(left, right, rtol=1e-6, atol=1e-6)
