"""Requests that take the less usual routes through the solver and the recipes, each held to NumPy or SciPy."""

import numpy as np
import oracles
import pytest
from oracles import POSITIVE, REAL, assert_agrees, assert_checked, call, cases
from scipy import linalg, stats

import derive

rng = np.random.RandomState(7)
X, T = rng.normal(size=(9, 3)), rng.uniform(0.3, 2, 25)
S, V, B = X.T @ X, np.array([1, -2, 0.5]), np.diag([1.0, 2, 4])
LEADING = linalg.eigh(S, B)[1][:, -1]

OPTIMA = {
    "two-multipliers": (
        lambda: derive.minimize("w^T S w", "w", "S is positive definite", subject_to=["1^T w = 1", "v^T w = 3"]),
        lambda: {"w": oracles.constrained_minimum(lambda w: w @ S @ w, lambda w: [w.sum() - 1, V @ w - 3], V)},
    ),
    "shifted-multiplier": (
        lambda: derive.minimize("||w - v||^2", "w", subject_to="||w|| = 1"),
        lambda: {"w": V / np.linalg.norm(V)},
    ),
    "points-on-an-ellipse": (
        lambda: derive.maximize("x y", "x,y", subject_to="x^2 + 4 y^2 = 8"),
        lambda: {"x": 2, "y": 1},
    ),
    "quotient-of-forms": (
        lambda: derive.maximize("(w^T S w)/(w^T B w)", "w", "S is symmetric, B is positive definite"),
        lambda: {"w": LEADING * np.sign(LEADING[np.abs(LEADING).argmax()])},
    ),
    "matrix-on-the-left": (
        lambda: derive.minimize("||B W - S||_F^2", "W", "B in R^(n x d), S in R^(n x k), W in R^(d x k)"),
        lambda: {"W": np.linalg.solve(B, S)},
    ),
    "search": (
        lambda: derive.minimize("log(sum_i exp(t_i x)) + x^2", "x"),
        lambda: oracles.maximise(lambda x: -np.log(np.exp(T * x).sum()) - x**2, {"x": REAL}),
    ),
}


@cases("ask, reference", OPTIMA)
def test_optimum(ask, reference):
    page = ask()
    assert_agrees(call(page.lambdify(), S=S, B=B, v=V, t=T), reference())
    assert_checked(page)


def test_a_search_on_many_rows_ends_at_the_optimum_of_them_all():
    x = stats.cauchy.rvs(5, 2, 1000, random_state=1)
    best = oracles.maximise(lambda m, s: stats.cauchy.logpdf(x, m, s).mean(), {"m": REAL, "s": POSITIVE})
    assert_agrees(derive.mle("x_i ~ Cauchy(m, s)", "m, s", data=x).estimates, best)


@pytest.mark.parametrize("family", ["Laplace", "Cauchy"])
def test_an_m_step_by_a_median_or_a_search(family):
    law, weights, centres = getattr(stats, family.lower()), np.array([0.4, 0.6]), np.array([0.5, 2])
    em = derive.em(f"z_i ~ Categorical(p); x_i ~ {family}(m_{{z_i}}, 1)", ["p in R^K", "m in R^K"], "z")
    found = em.lambdify()(x=T, p=weights, m=centres)
    joint = weights * law.pdf(T[:, None], centres)
    shares, grid = joint / joint.sum(axis=1, keepdims=True), np.linspace(0, 2, 20_001)
    np.testing.assert_allclose(found.p, shares.mean(axis=0))
    np.testing.assert_allclose(found.m, grid[(law.logpdf(T, grid[:, None]) @ shares).argmax(axis=0)], atol=1e-4)


def test_the_moments_of_ridge_regression():
    page = derive.moments("(X^T X + I)^-1 X^T y", "y ~ N(X w, s^2 I)", "w", assume="X in R^(n x d)")
    gain = np.linalg.solve(S + np.eye(3), X.T)
    bias, spread = gain @ X @ V - V, 4 * gain @ gain.T
    expected = {"bias": bias, "variance": spread, "mse": np.trace(spread) + bias @ bias}
    assert_agrees(page.lambdify()(X=X, w=V, s=2), expected)


@pytest.mark.parametrize(("typed", "rank"), [("X_(n)", 4), ("X_{(n)}", 4), ("X_{(1)}", 1)])
def test_an_order_statistic_is_not_an_observation(typed, rank):
    found = derive.moments(f"8/n {typed}", "X_i ~ Uniform(0, t)").lambdify()(n=4, t=3)
    law = stats.beta(rank, 5 - rank, scale=6)
    assert_agrees(found, {"mean": law.mean(), "variance": law.var()})


@pytest.mark.parametrize(("typed", "words"), [("x_(2)", "order statistics"), ("x_5", "its size is 3")])
def test_observations_that_are_out_of_reach(typed, words):
    with pytest.raises(ValueError, match=words):
        derive.moments(typed, "x_i ~ Uniform(0, t), i = 1..3")


def test_a_table_of_frequencies_is_not_taken_for_a_sample_in_silence(tmp_path):
    (tmp_path / "tally.csv").write_text("x,count\n0,10\n1,5\n2,1\n")
    (warning,) = derive.mle("x_i ~ Poisson(a)", "a", data=tmp_path / "tally.csv").warnings
    assert "'count' is not used" in warning


def test_a_part_that_is_used_entry_by_entry():
    page = derive.grad("h = W x; sum_j h_j^2", "W", "W in R^(m x d), x in R^d")
    assert_agrees(page.lambdify()(W=X, x=V), {"gradient": 2 * np.outer(X @ V, V)})
