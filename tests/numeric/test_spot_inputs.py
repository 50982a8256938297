"""What a spot check gives a function, and what it makes of the result."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from derive.testing import assert_gradient, assert_matches

LINEAR = "X in R^(n x d), y in R^n, w in R^d"
SQUARES = "sum_i (y_i - w^T X_i - b)^2"
CROSS_ENTROPY = r"-\sum_i y_i \log \mathrm{softmax}(z)_i"
NORMAL = r"\mathcal{N}(x \mid \mu, \sigma^2)"


def check(function, formula, assume="", wrt=None):
    assert_gradient(function, formula, wrt, assume) if wrt else assert_matches(function, formula, assume)


def squares(X, y, w, b):
    r = X @ w + b - y
    return r @ r, 2 * X.T @ r, 2 * r.sum()


# The request, right code, and code with a bug that only the right inputs show.
CASES = {
    "far threshold": (["max(-100, min(x, 100))"], lambda x: np.clip(x, -100, 100), lambda x: min(x, 100)),
    "tiny floor": ([r"\log \max(p, 10^{-7})", "0 < p < 1"], lambda p: np.log(max(p, 1e-7)), lambda p: np.log(p)),
    "clipped norm": (
        [r"g \min(1, 50 / \|g\|)", "g in R^d"],
        lambda g: g * min(1, 50 / np.linalg.norm(g)),
        lambda g: g,
    ),
    "tie in a sum": ([r"\sum_i \mathbb{1}[p_i \ge 0.3]"], lambda p: sum(p >= 0.3), lambda p: sum(p > 0.3)),
    "tie with the mean": (
        [r"\sum_i \mathbb{1}[x_i \ge \bar x]"],
        lambda x: sum(x - x.mean() >= 0),
        lambda x: sum(x > x.mean()),
    ),
    "tie of a dot product": (
        [r"\mathbb{1}[y w^T x \le 0]", "w in R^d, x in R^d, y in {-1, 1}"],
        lambda w, x, y: (y * w) @ x <= 0,
        lambda w, x, y: y * (w @ x) < 0,
    ),
    "two ties at once": (
        [r"\sum_i \mathbb{1}[y_i = 1] \mathbb{1}[z_i = 1]"],
        lambda y, z: sum((y == 1) & (z == 1)),
        lambda y, z: 0,
    ),
    "rounding": ([r"\lfloor x + 1/2 \rfloor"], lambda x: math.floor(x + 0.5), lambda x: round(x)),
    "warm-up": (["min(1, t / 1000)", "t integer, t >= 0"], lambda t: min(1, t / 1000), lambda t: t / 1000),
    "a large sample": (
        [r"\mathbb{1}[n < 30] \sum_{i=1}^n x_i"],
        lambda x: (len(x) < 30) * x.sum(),
        lambda x: x.sum(),
    ),
    "margin": (
        ["sum_i max(0, 1 - y_i w^T X_i)", LINEAR + ", y_i in {-1, 1}", "w"],
        lambda X, y, w: -(y * (y * (X @ w) <= 1)) @ X,
        lambda X, y, w: -(y * (y * (X @ w) < 0.99)) @ X,
    ),
    "either slope at a kink": (["min(relu(x), 6)", "", "x"], lambda x: 0 <= x < 6, lambda x: x > 0),
    "support": (
        [r"\mathrm{Binomial}(k \mid n, p)"],
        lambda k, n, p: math.comb(n, k) * p**k * (1 - p) ** (n - k),
        lambda k, n, p: p**k * (1 - p) ** (n - k),
    ),
    "off the support": (
        [r"\mathrm{Exp}(x \mid \lambda)", "x real"],
        lambda x, rate: stats.expon.pdf(x, scale=1 / rate),
        lambda x, rate: rate * np.exp(-rate * x),
    ),
    "one-hot": (
        [CROSS_ENTROPY, "z in R^K, y is one-hot"],
        lambda z, y: -np.log(softmax(z)[y.argmax()]),
        lambda z, y: -np.log(softmax(z)[0]),
    ),
    "sums to one": (
        [CROSS_ENTROPY, "z in R^K, y in R^K, y_i > 0, sum_i y_i = 1", "z"],
        lambda z, y: softmax(z) - y,
        lambda z, y: softmax(z) - (y == y.max()),
    ),
    "unit rows": (["sum_i ||X_i||^2", "X in R^(n x d), ||X_i|| = 1"], lambda X: len(X), lambda X: X.shape[1]),
    "orthonormal": (["(X^T X)^-1 X^T y", LINEAR + ", X^T X = I"], lambda X, y: y @ X, lambda X, y: y @ X / len(y)),
    "inequality": (["|1 - p - q|", "p > 0, q > 0, p + q < 1"], lambda p, q: 1 - p - q, lambda p, q: 0),
    "fixed size": (["1/n sum_i x_i", "n = 3"], lambda x: x.sum() / 3, lambda x: x.sum() / 2),
    "labels": (
        [r"\sum_i (\log \sum_k e^{Z_{ik}} - Z_{i,y_i})", "Z in R^(n x K)", "Z"],
        lambda Z, y: softmax(Z, 1) - np.eye(Z.shape[1])[y - 1],
        lambda Z, y: softmax(Z, 1) - np.eye(Z.shape[1])[0],
    ),
    "n is no length": (
        [r"\frac{\lambda}{2n} \sum_j w_j^2"],
        lambda w, lam, n: lam / (2 * n) * w @ w,
        lambda w, lam, n: lam / (2 * len(w)) * w @ w,
    ),
    "variance": (
        [NORMAL],
        lambda x, mean, var: stats.norm.pdf(x, mean, var**0.5),
        lambda x, mu, var: stats.norm.pdf(x, mu, var),
    ),
    "order does not matter": (["sum_i (y_i - z_i)^2"], lambda a, b: sum((a - b) ** 2), lambda a, b: sum(abs(a - b))),
    "gradient in a family": (["sum_i x_i^3", "", "x"], lambda x: 3 * x**2, lambda x: x**2),
    "two gradients": (
        [SQUARES, LINEAR, ["w", "b"]],
        lambda X, y, w, b: squares(X, y, w, b)[1:],
        lambda X, y, w, b: (squares(X, y, w, b)[1], 0.0),
    ),
    "loss and gradient": (
        [SQUARES, LINEAR, "w"],
        lambda X, y, w, b: squares(X, y, w, b)[:2],
        lambda X, y, w, b: (0.0, squares(X, y, w, b)[1]),
    ),
    "loss and a dict": (
        ["x^2 y", "", "x, y"],
        lambda x, y: (x * x * y, {"dy": x * x, "dx": 2 * x * y}),
        lambda x, y: (x * x * y, {"dx": x * x, "dy": 2 * x * y}),
    ),
    "the loss of a pair": ([SQUARES, LINEAR], squares, lambda X, y, w, b: squares(X, y, w, b)[::-1]),
}


@pytest.mark.parametrize("name", CASES)
def test_right_code_passes_and_the_bug_fails(name):
    request, right, wrong = CASES[name]
    check(right, *request)
    with pytest.raises(AssertionError, match="does not match"):
        check(wrong, *request)


def test_the_report_names_the_threshold_or_the_gradient():
    with pytest.raises(AssertionError, match=r"(?s)x = 0\n.*at the threshold in x \\ge 0"):
        check(lambda x: x > 0, r"\mathbb{1}[x \ge 0]")
    with pytest.raises(AssertionError, match="(?s)derivative in y of.*factor 2"):
        check(lambda x, y: (2 * x * y, 2 * x * x), "x^2 y", wrt="x, y")


@pytest.mark.parametrize(
    ("function", "request_", "message"),
    [
        (lambda a, b: a @ np.log(b), [r"\sum_i p_i \log q_i"], "which of a, b is which of p, q"),
        (lambda centre, data: sum(centre - data), [r"\sum_i (x_i - \mu)"], "which of centre, data"),
        (np.subtract, ["b - a"], "which of"),
        (lambda x, mu, s2: stats.norm.pdf(x, mu, s2), [NORMAL], "may or may not be sigma"),
        (lambda x, alpha=1.0: alpha * x, ["lambda x"], "not given lambda_, and leaves alpha"),
        (lambda y: y @ y / len(y), ["1/n ||y||^2"], "not given n"),
        (lambda z, k: z[k], ["z_k", "z in R^d"], "counts k from 0"),
        (lambda x: x, ["x", "x^2 = -1"], r"x\^2 = -1"),
        (lambda x, y: {"a": y, "b": x}, ["x y", "", "x, y"], "do not name one gradient for x"),
    ],
)
def test_a_verdict_that_would_rest_on_a_guess_is_refused(function, request_, message):
    with pytest.raises(ValueError, match=message):
        check(function, *request_)
