import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.linalg import inv, norm, solve
from scipy.special import expit
from scipy.stats import binom

from derive.testing import UndecidedSteps, assert_gradient, assert_matches, assert_steps

SHAPES = "X in R^(n x d), y in R^n, w in R^d, A in R^(d x d), B in R^(d x d), x in R^n, lambda > 0, sigma > 0"
VARIANCE = r"\frac1n \sum_i (x_i - \bar x)^2"
RIDGE = "(X^T X + lambda I)^-1 X^T y"
GAUSSIAN = r"-\frac{n}{2} \log(2 \pi \sigma^2) - \frac{1}{2 \sigma^2} \sum_i (x_i - \mu)^2"
LOGISTIC = r"\sum_i \log(1 + \exp(-y_i w^T X_i))"


def eye(X):
    return np.eye(X.shape[1])


def gaussian(x, mu, variance):
    return -len(x) / 2 * np.log(2 * np.pi * variance) - np.sum((x - mu) ** 2) / (2 * variance)


# The formula, the variable of a gradient, right code, wrong code, and what the report must say.
BUGS = {
    "ddof": (VARIANCE, None, np.var, lambda x: np.var(x, ddof=1), "off by the factor n/(n-1)"),
    "no ddof": (
        r"\frac{1}{n-1} \sum_i (x_i - \bar x)^2",
        None,
        lambda data: data.var(ddof=1),
        lambda data: data.var(),
        "off by the factor (n-1)/n",
    ),
    "std for var": (VARIANCE, None, lambda x: x.std() ** 2, lambda x: x.std(), "square root"),
    "no centring": (VARIANCE, None, lambda x: np.mean(x**2) - x.mean() ** 2, lambda x: np.mean(x**2), "mean 0"),
    "broadcast for identity": (
        RIDGE,
        None,
        lambda X, y, lam: solve(X.T @ X + lam * eye(X), X.T @ y),
        lambda X, y, lam: solve(X.T @ X + lam, X.T @ y),
        "",
    ),
    "broadcast in a Hessian": (
        "X^T X + lambda I",
        None,
        lambda X, lambda_: X.T @ X + lambda_ * eye(X),
        lambda X, lambda_: X.T @ X + lambda_,
        "in place of an identity",
    ),
    "lost transpose": ("w^T A w", "w", lambda A, w: (A + A.T) @ w, lambda A, w: 2 * A @ w, "A is symmetric"),
    "A A^T": ("||A w||^2", "w", lambda A, w: 2 * A.T @ A @ w, lambda A, w: 2 * A @ A.T @ w, "A is symmetric"),
    "transposed gradient": ("tr(A B)", "A", lambda B: B.T, lambda B: B, "the transpose"),
    "order of inverses": ("(A B)^-1", None, lambda A, B: inv(B) @ inv(A), lambda A, B: inv(A) @ inv(B), ""),
    "star for at": ("A B", None, lambda A, B: A @ B, lambda A, B: A * B, ""),
    "reciprocal for inverse": ("A^-1 w", None, lambda A, w: solve(A, w), lambda A, w: A**-1 @ w, ""),
    "factor of 2": (
        "||y - X w||^2",
        "w",
        lambda X, y, w: 2 * X.T @ (X @ w - y),
        lambda X, y, w: X.T @ (X @ w - y),
        "off by the factor 1/2",
    ),
    "sign": (
        "||y - X w||^2",
        "w",
        lambda w, X, y: -2 * (y - X @ w) @ X,
        lambda w, X, y: 2 * (y - X @ w) @ X,
        "the sign",
    ),
    "lost penalty": (
        "||y - X w||^2 + lambda ||w||^2",
        "w",
        lambda X, y, w, lam: 2 * (X.T @ (X @ w - y) + lam * w),
        lambda X, y, w, lam: 2 * X.T @ (X @ w - y) + lam * w,
        "lambda_ = 0",
    ),
    "wrong axis": (r"\frac1n \sum_i X_i", None, lambda X: X.mean(axis=0), lambda X: X.mean(axis=1), "shapes differ"),
    "no axis": (r"\frac1n \sum_i X_i", None, lambda X: X.sum(0) / len(X), lambda X: X.mean(), "shapes differ"),
    "column against vector": (
        "||y - X w||^2",
        None,
        lambda X, y, w: np.sum((y - X @ w) ** 2),
        lambda X, y, w: np.sum((y[:, None] - X @ w) ** 2),
        "",
    ),
    "mean for sum": (
        LOGISTIC,
        "w",
        lambda X, y, w: -X.T @ (y * expit(-y * (X @ w))),
        lambda X, y, w: -(X.T * y * expit(-y * (X @ w))).mean(axis=1),
        "off by the factor 1/n",
    ),
    "norm not squared": ("||w||^2", None, lambda w: norm(w) ** 2, lambda w: norm(w), "square root"),
    "no absolute value": ("||w||_1", None, lambda w: np.abs(w).sum(), lambda w: w.sum(), "absolute value"),
    "sigma for variance": (
        GAUSSIAN,
        None,
        lambda x, mu, sigma2: gaussian(x, mu, sigma2),
        lambda x, mu, sigma: gaussian(x, mu, sigma),
        "sigma = 1",
    ),
    "inner for outer": ("w w^T", None, lambda w: np.outer(w, w), lambda w: w * w.T, "shapes differ"),
    "off by one": (
        r"\sum_{i=1}^n i x_i",
        None,
        lambda x: x @ (1 + np.arange(len(x))),
        lambda x: x @ np.arange(len(x)),
        "",
    ),
    "tiny values": ("10^{-30} sigma", None, lambda sigma: sigma / 1e30, lambda sigma: 2 * sigma / 1e30, "factor 2"),
    "nan": ("sigma", None, lambda sigma: sigma, lambda sigma: np.nan * sigma, "nan"),
    "a column": ("X w", None, lambda X, w: X @ w, lambda X, w: X @ w[:, None], "axis of length 1"),
    "an exception": ("X^T y", None, lambda X, y: y @ X, lambda X, y: X @ y, "raised ValueError"),
    "no return": ("X w", None, np.matmul, lambda X, w: None, "the result is None"),
}


@pytest.mark.parametrize("name", BUGS)
def test_a_bug_fails_and_its_mended_code_passes(name):
    formula, variable, right, wrong, said = BUGS[name]

    def check(function):
        assert_gradient(function, formula, variable, SHAPES) if variable else assert_matches(function, formula, SHAPES)

    check(right)
    with pytest.raises(AssertionError, match="does not match") as failure:
        check(wrong)
    assert said in str(failure.value)


@pytest.mark.parametrize(
    ("function", "formula", "assume"),
    [
        (lambda A, w: 2 * A @ w, "(A + A^T) w", "A in R^(d x d), w in R^d, A is symmetric"),
        (lambda A: 2 * np.log(np.diag(np.linalg.cholesky(A))).sum(), "log det(A)", "A is positive definite"),
        (lambda Q: Q.T, "Q^-1", "Q is orthogonal"),
        (lambda p: np.sqrt(p * (1 - p)) ** 2, "p - p^2", "0 < p < 1"),
        (lambda k, n: len(range(k, n)), "n - k", "k, n are integers, 0 < k < n"),
        (lambda y: len(y), r"\sum_i y_i^2", r"y in R^n, $y_i \in \{-1, 1\}$"),
        (lambda n, k, p: binom.pmf(k, n, p), r"\binom{n}{k} p^k (1-p)^{n-k}", "0 < p < 1, 0 <= k <= n"),
        (lambda x: 0.0, r"\sum_i (x_i - \bar x)", ""),
        (lambda x: np.log(x).sum(), r"\sum_i \log x_i", ""),
        (lambda x, n: x.sum() / n, r"\frac1n \sum_{i=1}^n x_i", ""),
        (lambda x: x.astype(np.float32).var(), VARIANCE, ""),
        (lambda design, target: np.linalg.lstsq(design, target)[0], "(X^T X)^-1 X^T y", "X in R^(n x d), y in R^n"),
        (lambda X, y, w: X @ w, "X w", SHAPES),
        (lambda z: np.exp(z) / np.exp(z).sum(), r"\frac{e^{z_k}}{\sum_j e^{z_j}}", ""),
    ],
)
def test_inputs_respect_the_declarations(function, formula, assume):
    assert_matches(function, formula, assume)


def test_a_gradient_in_the_variance():
    assert_gradient(
        lambda x, mu, sigma2: (np.mean((x - mu) ** 2) - sigma2) * len(x) / (2 * sigma2**2), GAUSSIAN, "sigma^2"
    )


def test_the_report_shows_a_small_input_and_the_code(monkeypatch):
    def variance(x):
        return np.var(x, ddof=1)

    with pytest.raises(AssertionError) as failure:
        assert_matches(variance, VARIANCE)
    lines = dict(line.replace(" =", ":").strip().split(": ") for line in str(failure.value).splitlines()[1:4])
    x = [int(number) for number in lines["x"].strip("[]").split(",")]
    assert len(x) <= 3
    assert [float(lines["formula"]), float(lines["code"])] == pytest.approx([np.var(x), np.var(x, ddof=1)])
    assert (r"the code computes \frac{1}{n - 1}" in str(failure.value)) == bool(find_spec("latexify"))
    monkeypatch.setitem(sys.modules, "latexify", None)
    with pytest.raises(AssertionError, match=r"return np.var\(x, ddof=1\)"):
        assert_matches(variance, VARIANCE)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: assert_matches(abs, r"\frac{x}{"), ""),
        (lambda: assert_matches(lambda a, b, c: a, "x + y"), "takes a, b, c"),
        (lambda: assert_matches(lambda x: x, "log(-1 - x^2)"), "undefined"),
        (lambda: assert_gradient(lambda x: x, "x^2", "z"), "does not depend on z"),
        (lambda: assert_matches(lambda A, B: A * B, "A B"), "A, B may be a matrix or a number"),
        (lambda: assert_steps("No mathematics here."), "no step was checked"),
    ],
)
def test_a_check_that_cannot_be_made_is_an_error(call, message):
    with pytest.raises(ValueError, match=message or None):
        call()


RIGHT, WRONG = "$$(a + b)^2 = a^2 + 2ab + b^2$$\n", "$$(a + b)^2 = a^2 + b^2$$\n"


def test_steps():
    assert_steps(RIGHT)
    with pytest.raises(AssertionError, match="wrong"):
        assert_steps(WRONG)
    unread = RIGHT + r"$$x + 1 = \unknownmacro{x} + 2$$"
    with pytest.warns(UndecidedSteps):
        assert_steps(unread)
    with pytest.raises(AssertionError, match="undecided"):
        assert_steps(unread, strict=True)


def test_the_pytest_plugin(tmp_path):
    for name, text in {"right.md": RIGHT, "wrong.tex": WRONG, "prose.txt": "Words."}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "test_cost.py").write_text(
        "import sys\ndef test_imports():\n"
        "    assert not {name for name in sys.modules if name.startswith(('derive', 'sympy'))}"
    )

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    assert "1 passed in" in run()
    output = run("--derive", ".", "--ignore", "test_cost.py")
    assert "1 failed, 1 passed, 1 skipped" in output
    assert "wrong.tex:1:" in output
