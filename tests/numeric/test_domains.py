"""Lambdified formulas at the edges: supports, declared domains, sizes, labels and very large factors."""

import math

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.spatial import distance

import derive

pytestmark = pytest.mark.filterwarnings("error")

POINTS = np.array([-1, 0, 0.5, 1, 2, 2.5, 11])
Z = np.array([[1.0, 2, 4], [8, 16, 32]])


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("Exp}(x \\mid 2", stats.expon(scale=0.5)),
        ("Uniform}(x \\mid 0, 2", stats.uniform(0, 2)),
        ("Beta}(x \\mid 2, 3", stats.beta(2, 3)),
        ("Beta}(x \\mid 900, 800", stats.beta(900, 800)),
        ("Gamma}(x \\mid 1, 2", stats.gamma(1, scale=0.5)),
        ("Gamma}(x \\mid 300, 150", stats.gamma(300, scale=1 / 150)),
        ("Laplace}(x \\mid 1, 2", stats.laplace(1, 2)),
        ("Bernoulli}(x \\mid 0.3", stats.bernoulli(0.3)),
        ("Binomial}(x \\mid 10, 0.3", stats.binom(10, 0.3)),
        ("Poisson}(x \\mid 3", stats.poisson(3)),
        ("Geometric}(x \\mid 0.3", stats.geom(0.3)),
    ],
)
def test_a_density_is_zero_off_its_support(name, law):
    expected = law.pmf(POINTS) if hasattr(law, "pmf") else law.pdf(POINTS)
    assert_allclose(derive.lambdify(rf"\mathrm{{{name})")(POINTS), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "assume", "values", "expected"),
    [
        (r"\sum_i \log \mathrm{Exp}(x_i \mid \lambda)", "", {"x": [1, -1], "lam": 2}, -np.inf),
        (r"\frac{d}{d\lambda} \sum_i \log \mathrm{Exp}(x_i \mid \lambda)", "", {"x": [3000, 1], "lam": 2}, -3000),
        (r"\sum_i \log \mathrm{Bernoulli}(y_i \mid p)", "", {"y": [1, 1], "p": 1}, 0),
        (
            r"\log \sum_k \pi_k \mathcal{N}(x \mid \mu_k, 1)",
            "",
            {"pi": [0, 1], "mu": [99, 0], "x": 99},
            stats.norm.logpdf(99),
        ),
        (r"\sum_i p_i \log \frac{p_i}{q_i}", "", {"p": [1, 0], "q": [0.5, 0.5]}, np.log(2)),
        (r"\sum_i \sum_k r_{ik} \log \pi_k", "", {"r": [[1, 0], [1, 0]], "pi": [1, 0]}, 0),
        (r"k \log p + (n - k) \log(1 - p)", "", {"k": [0, 3], "n": 3, "p": [0, 1]}, [0, 0]),
        (r"\frac{m_k e^{z_k}}{\sum_j m_j e^{z_j}}", "", {"m": [0, 1, 1], "z": [1000, 0, 0]}, [0, 0.5, 0.5]),
        (r"\log(a e^x + b e^y)", "", {"a": 0, "b": 1, "x": 1000, "y": 0}, 0),
        (r"\binom{2n}{n} / 4^n", "", {"n": 1000}, math.comb(2000, 1000) / 4**1000),
        (r"\binom{1100}{550} p^{1100}", "", {"p": 0.5}, stats.binom.pmf(550, 1100, 0.5)),
        (r"2^{-n} \sum_{k=0}^{m} \binom{n}{k}", "", {"n": 2000, "m": 990}, stats.binom.cdf(990, 2000, 0.5)),
        (
            r"\binom{K}{k} \binom{N-K}{n-k} / \binom{N}{n}",
            "",
            {"N": [5000, 10], "K": [2000, 2], "n": [1000, 5], "k": [400, 3]},
            [stats.hypergeom.pmf(400, 5000, 2000, 1000), 0],
        ),
        (r"2 a \bmod b", "", {"a": -4, "b": 5}, 2),
        (sp.EulerGamma * sp.Symbol("t"), "", {"t": 2}, 2 * np.euler_gamma),
        (r"\sum_i Z_{i,y_i}", "", {"Z": Z, "y": [3, 1]}, 12),
        (r"\sum_i Z_{i, y_i + 1}", "y_i in {0, 1}", {"Z": Z, "y": [0, 1]}, 17),
        (r"\prod_{t=2}^T A_{z_{t-1}, z_t}", "", {"A": [[2, 3], [5, 7]], "z": [1, 2, 2, 1]}, 3 * 7 * 5),
        (r"\sum_i w_{y_i}^T x_i", "w_k in R^d, x_i in R^d", {"w": np.eye(2), "y": [2, 1, 1], "x": Z.T}, 14),
        (r"-z_y + \log \sum_k e^{z_k}", "", {"z": Z[0], "y": 2}, special.logsumexp(Z[0]) - 2),
        (r"\frac{1}{2m} \sum_i (h_i - y_i)^2", "", {"h": [1, 2], "y": [0, 0]}, 1.25),
        (r"n \log \lambda - \lambda \sum_i x_i", "", {"x": [1, 3], "lam": 2}, 2 * np.log(2) - 8),
        (r"\frac{\lambda}{2n} \sum_j v_j^2", "", {"lam": 1, "n": 10, "v": [1, -1]}, 0.1),
        (r"(\sum_i |x_i|^p)^{1/p}", "", {"x": [3, -4], "p": 1}, 7),
        (r"\frac{e^{z_k/T}}{\sum_j e^{z_j/T}}", "", {"z": Z[0], "T": 10}, special.softmax(Z[0] / 10)),
        (r"\frac{n!}{\prod_i x_i!} \prod_i p_i^{x_i}", "", {"p": [0.5, 0.5], "x": [1, 3], "n": 4}, 0.25),
    ],
)
def test_values(formula, assume, values, expected):
    assert_allclose(derive.lambdify(formula, assume)(**values), expected, rtol=1e-9)


@pytest.mark.parametrize("n", [5, 4000])
def test_the_logarithm_of_a_binomial_coefficient_is_minus_infinity_beyond_its_range(n):
    k = np.array([0, 2, n, n + 1, n + 2])
    expected = stats.binom.logpmf(k, n, 0.5) + n * np.log(2)
    assert_allclose(derive.lambdify(rf"\log \binom{{{n}}}{{k}}")(k), expected, atol=1e-7)


def test_small_factorials_stay_exact():
    assert derive.lambdify(r"\sum_{k=0}^n (-1)^k \binom{n}{k} k^n")(n=10) == math.factorial(10)


@pytest.mark.parametrize(
    ("formula", "clause", "meets", "breaks"),
    [
        ("sum_i |x_i|", "x_i > 0", [1, 2], [1, -2]),
        ("p", "p in (0, 1)", 0.5, 1),
        ("2 k", "k integer", 2, 0.5),
        ("y^2", "y in {-1, 1}", -1, 0),
        ("1 / (x - 1)", "x != 1", 2, 1),
        ("sum_i x_i", "x_i ~ Bernoulli(p)", [0, 1], [0, 2]),
        ("sum_i p_i^2", "sum_i p_i = 1", [0.1, 0.2, 0.7], [0.5, 0.7]),
        ("sum_i p_i^2", "p is a probability vector", [0, 1], [-1, 2]),
        ("1/n sum_i x_i", "n = 3", [1, 2, 3], [1, 2]),
        ("u^T u", "||u|| = 1", [0.6, 0.8], [1, 1]),
        ("y^T y", "y is one-hot", [0, 1], [1, 1]),
        ("tr(A)", "A is symmetric", [[1, 2], [2, 1]], [[1, 2], [0, 1]]),
        ("det(A)", "A is positive definite", [[2, 1], [1, 2]], [[-1, 0], [0, -1]]),
        ("tr(A)", "A is positive semidefinite", [[1, 1], [1, 1]], [[1, 2], [2, 1]]),
        ("tr(Q)", "Q is orthogonal", [[0, 1], [1, 0]], [[1, 1], [0, 1]]),
        ("X^T X", "X has full column rank", [[1e9, 1], [2e9, 3]], [[1, 2], [2, 4]]),
    ],
)
def test_a_declared_domain_is_checked(formula, clause, meets, breaks):
    function, alone = derive.lambdify(formula, clause), {}
    exec(function.source, alone)
    for version in (function, alone["formula"]):
        assert np.isfinite(version(meets)).all()
        with pytest.raises(ValueError) as error:
            version(breaks)
        assert clause in str(error.value)


@pytest.mark.parametrize("assume", ["a <= x <= b", "x in [a, b]", "b > x, x > a", "a < x, x < y, y <= b"])
def test_bounds_on_a_name_that_is_no_argument_order_their_ends(assume):
    function = derive.lambdify("1 / (b - a)", assume)
    assert function(a=1, b=3) == 0.5
    with pytest.raises(ValueError, match="no value of"):
        function(a=3, b=1)


@pytest.mark.parametrize(
    ("formula", "assume", "values", "message"),
    [
        (r"\mathrm{Exp}(x \mid \lambda)", "", {"x": 1, "lam": -2}, "must be positive"),
        (r"\mathrm{Uniform}(x \mid a, b)", "", {"x": 1, "a": 2, "b": 0}, "above the lower end"),
        (r"\mathcal{N}(x \mid 0, S)", "x in R^d, S in R^(d x d)", {"x": [1, 2], "S": -np.eye(2)}, "positive definite"),
        (r"\mathrm{Exp}(x \mid 2)", "", {"x": np.nan}, "x holds a NaN"),
        ("|x|", "x > y, y > 0", {"x": -1}, "no value of y meets"),
        (sp.sqrt(sp.Symbol("x", positive=True) ** 2), "", {"x": -1}, "x must not be negative"),
        ("x", "x is convex", {"x": 1}, "'x is convex' cannot be used"),
        (r"\sum_i Z_{i,y_i}", "", {"Z": Z, "y": [0, 1]}, "Z has no entry 0"),
        (r"\sum_i Z_{i,y_i}", "y_i in {0, 1}", {"Z": Z, "y": [1, 1]}, "count from 1"),
        (r"\frac{\lambda}{2n} \sum_j w_j^2", "", {"lam": 1, "w": [1, 2]}, "needs n"),
        (r"a^k \bmod m", "", {"a": 7, "k": 40, "m": 13}, r"beyond 2\^53"),
        ("a % b", "", {"a": 7, "b": 3}, "per cent"),
        ("max(x)", "", {"x": [1, 2]}, "needs a vector"),
        (r"w \cdot x", "", {"w": [1, 2], "x": [3, 4]}, "inner product"),
        ("sum_i x_i", "", {"x": np.array([1, 2], dtype="timedelta64[D]")}, "real numbers"),
        ("sum_i x_i", "", {"x": [1, None]}, "real numbers"),
        ("sum_i x_i y_i", "", {"x": pd.Series([1, 2]), "y": pd.Series([1, 2], index=[1, 0])}, "different orders"),
    ],
)
def test_what_would_be_wrong_is_refused(formula, assume, values, message):
    with pytest.raises(ValueError, match=message):
        derive.lambdify(formula, assume)(**values)


def test_a_derivation_checks_the_signs_that_it_relied_on():
    with pytest.raises(ValueError, match="x must not be negative"):
        derive.load("exponential").lambdify("lambda")(x=[1, -3])


def test_a_free_index_that_is_listed_is_an_argument():
    assert derive.lambdify("2 z_k", "z in R^d", arguments=["z", "k"])([1, 2, 4], 3) == 8


def test_two_forms_of_a_letter_are_two_arguments():
    function = derive.lambdify(r"\phi - 2 \varphi", r"\varphi > 0")
    assert function(phi=-1, varphi=3) == -7
    with pytest.raises(ValueError, match="varphi does not meet"):
        function(phi=1, varphi=-3)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("spread", [1, 1e-7])
def test_pairwise_distances_keep_their_digits_within_far_clusters(offset, spread):
    rng = np.random.default_rng(0)
    X, M = (offset + 50 * rng.integers(0, 2, (rows, 1)) + spread * rng.normal(size=(rows, 3)) for rows in (20, 6))
    X[0], X[1, 0] = M[2], np.nan
    function = derive.lambdify(r"\|X_i - M_k\|^2", "X in R^(n x d), M in R^(K x d)")
    assert_allclose(function(X=X, M=M), distance.cdist(X, M, "sqeuclidean"), rtol=1e-11)


def test_pairwise_distances_on_a_grid_are_exact():
    X = np.random.default_rng(0).integers(0, 4, (30, 3))
    function = derive.lambdify(r"\sum_i \sum_j \mathbb{1}[\|X_i - X_j\|^2 \le 5]", "X in R^(n x d)")
    assert function(X) == np.count_nonzero(distance.cdist(X, X, "sqeuclidean") <= 5)
