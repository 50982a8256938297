import math
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.linalg import inv, norm, solve

import derive

needs_latexify = pytest.mark.skipif(find_spec("latexify") is None, reason="latexify-py needs Python 3.13 or older")


def ridge(X, y, lam=0.1):
    """A docstring, an unpacked shape and a local name."""
    _, d = X.shape
    A = X.T @ X + lam * np.eye(d)
    return solve(A, X.T @ y)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def quadratic_form(A, x):
    total = 0.0
    for i in range(len(x)):
        for j in range(len(x)):
            total += A[i, j] * x[i] * x[j]
    return total


def ramp(x):
    if x > 0:
        return x
    return 0


@needs_latexify
@pytest.mark.parametrize(
    ("function", "latex"),
    [
        (ridge, r"(X^\top X + \lambda I)^{-1} X^\top y"),
        (quadratic_form, r"\sum_{i=1}^d \sum_{j=1}^d A_{ij} x_i x_j"),
        (ramp, r"\begin{cases} x & \text{if } x > 0 \\ 0 & \text{otherwise} \end{cases}"),
        (lambda X, y: inv(X.T @ X) @ X.T @ y, r"(X^\top X)^{-1} X^\top y"),
        (lambda X, y: np.linalg.lstsq(X, y, rcond=None)[0], r"(X^\top X)^{-1} X^\top y"),
        (lambda a, b: (a - b).sum(), r"\sum_{i=1}^n (a_i - b_i)"),
        (lambda A, B: (A @ B).T, r"(A B)^\top"),
        (lambda A, B: A * B, r"A \odot B"),
        (lambda A, B, x: (A * B) @ x, r"(A \odot B) x"),
        (lambda a, b: a - (b - a) + -a * b, "a - (b - a) + (-a b)"),
        (lambda x: x * 2 * (1 / 3) + 1e-5, r"x \cdot 2 \cdot \frac{1}{3} + 10^{-5}"),
        (lambda w_t, mu_hat_0: w_t + mu_hat_0, r"w_{\mathrm{t}} + \hat{\mu}_{0}"),
        (lambda u, v: u @ v, r"u^\top v"),
        (lambda X: X.sum(axis=0), r"X^\top \mathbf{1}"),
        (lambda X: X.max(axis=1).sum(), r"\sum_{i=1}^n \max_j X_{ij}"),
        (lambda X: X.max(axis=1).min(), r"\min_i \max_j X_{ij}"),
        (lambda X, W1, b1: np.maximum(X @ W1 + b1, 0), r"\max((X W_{1})_{ij} + (b_{1})_j, 0)"),
        (lambda X: X.mean(axis=1), r"\frac{1}{d} X \mathbf{1}"),
        (lambda X: X / X.sum(axis=1, keepdims=True), r"\frac{X_{ij}}{\sum_{k=1}^d X_{ik}}"),
        (lambda x: np.var(x, ddof=1), r"\frac{1}{n - 1} \sum_{i=1}^n (x_i - \frac{1}{n} \sum_{j=1}^n x_j)^2"),
        (lambda X, y, w: norm(y - X @ w) ** 2, r"\lVert y - X w \rVert^2"),
        (lambda A, lam: A + lam, r"A + \lambda \mathbf{1} \mathbf{1}^\top"),
        (lambda x: 2 * (1 / 3) * x, r"2 \cdot \frac{1}{3} x"),
        (lambda x: np.sum((x[1:] - x[:-1]) ** 2), r"\sum_{i=1}^{n - 1} (x_{i + 1} - x_i)^2"),
        (lambda x, y: x.sum() - y.sum(), r"\sum_{i=1}^n x_i - \sum_{i=1}^m y_i"),
        (lambda n: sum(k**2 for k in range(1, n + 1)), r"\sum_{i=1}^n i^2"),
        (
            lambda x: sum(x[i] * x[j] for i in range(len(x)) for j in range(i)),
            r"\sum_{i=1}^n \sum_{j=1}^{i - 1} x_i x_j",
        ),
        (lambda x: x.sum() * x[-1], r"(\sum_{i=1}^n x_i) x_n"),
        (lambda x, n: x.sum() / n, r"\frac{\sum_{i=1}^m x_i}{n}"),
        (lambda x, y: sum(a * b for a, b in zip(x, y)), r"\sum_{i=1}^n x_i y_i"),  # noqa: B905
        (lambda mu_hat, sigma2: mu_hat / math.sqrt(sigma2), r"\frac{\hat{\mu}}{\sqrt{\sigma^2}}"),
        (lambda w, x: sigmoid(w @ x), r"\frac{1}{1 + \exp(-w^\top x)}"),
        (
            lambda x: (x.max(), np.mean(x > 0.5)),
            r"(\max_i x_i, \frac{1}{n} \sum_{i=1}^n \mathbb{I}[x_i > 0.5])",
        ),
    ],
)
def test_notation(function, latex):
    shown = derive.code_to_latex(function).replace(r"\left", "").replace(r"\right", "")
    assert shown.replace(" ", "") == latex.replace(" ", "")


@needs_latexify
def test_declared_shapes_decide_the_meaning():
    assert derive.code_to_latex(lambda a, b: a @ b, "a in R^(m x k), b in R^k") == "a b"
    assert derive.code_to_latex(lambda a, b: a * b, "a in R^n, b in R^n") == r"a \odot b"


def through_an_alias(x):
    y = x
    y += 1
    return np.sum(x)


def horner(x, t):
    value = 0
    for coefficient in x:
        value = value * t + coefficient
    return value


@needs_latexify
@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: np.median(x), "`median`"),
        (lambda x: np.sum(x, where=x > 0), "options"),
        (lambda x: x[x > 0].sum(), "mask"),
        (through_an_alias, "does not read back"),
        (horner, "does not read back"),
        (np.mean, "library"),
    ],
)
def test_what_cannot_be_shown_faithfully_is_refused(function, reason):
    with pytest.raises(ValueError, match=reason):
        derive.code_to_latex(function)


def test_without_latexify(monkeypatch):
    monkeypatch.setitem(sys.modules, "latexify", None)
    with pytest.raises(ValueError, match="needs latexify-py"):
        derive.code_to_latex(ridge)
