from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.numeric.runtime.solver import DependentColumns, gram_inverse, least_squares


def exact_solution(X, y):
    rational = sp.Matrix([[Fraction(value) for value in row] for row in np.column_stack([X, y]).tolist()]).to_DM()
    X, y = rational[:, :-1].to_field(), rational[:, -1:].to_field()
    return np.array((X.transpose() * X).lu_solve(X.transpose() * y).to_Matrix(), dtype=float).ravel()


def conditioned(rng, n, d, condition):
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return rng.normal(size=(n, d)) * np.geomspace(1, 1 / condition, d) @ rotation


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 5), st.sampled_from([1, 1e3, 1e6]), st.sampled_from([0, 1, 1e4]))
def test_small_problems_are_solved_to_the_last_digits(seed, d, condition, noise):
    rng = np.random.default_rng(seed)
    X = conditioned(rng, 12, d, condition)
    y = X @ rng.uniform(1, 2, d) + noise * rng.normal(size=12)
    X *= 10.0 ** rng.integers(-8, 8, d)
    np.testing.assert_allclose(least_squares(X, y), exact_solution(X, y), rtol=1e-13)


@pytest.mark.parametrize("noise", [0, 1e-4, 1])
@pytest.mark.parametrize("shape", [(50, 3), (200, 6)])
def test_a_small_problem_at_condition_1e10_keeps_twelve_digits(shape, noise):
    rng = np.random.default_rng(7)
    X = conditioned(rng, *shape, 1e10)
    y = X @ rng.uniform(1, 2, shape[1]) + noise * rng.normal(size=shape[0])
    exact = exact_solution(X, y)
    np.testing.assert_allclose(least_squares(X, y), exact, rtol=0, atol=1e-12 * np.abs(exact).max())


def test_a_polynomial_of_high_degree_with_large_residuals():
    x = np.linspace(1, 30, 25)
    X, y = np.vander(x, 7), 1e7 * np.cos(40 * x)
    np.testing.assert_allclose(least_squares(X, y), exact_solution(X, y), rtol=1e-13)


@pytest.mark.parametrize("condition", [1, 1e2, 1e5, 1e9])
def test_large_problems_are_at_least_as_accurate_as_lapack(condition):
    rng = np.random.default_rng(1)
    X = np.round(conditioned(rng, 9000, 5, condition) * 2**40)  # whole numbers, so that y is exact
    w = np.array([3.0, -1, 2, 5, -4])
    lapack = scipy.linalg.lstsq(X, X @ w, lapack_driver="gelsy")[0]
    assert np.abs(least_squares(X, X @ w) - w).max() <= np.abs(lapack - w).max() + 1e-15


@pytest.mark.parametrize("kind", ["plain", "by columns", "one row stands out", "a rare category"])
def test_a_tall_problem_with_noise_keeps_its_digits(kind):
    rng = np.random.default_rng(6)
    X = conditioned(rng, 7000, 3, 1e7)
    y = X @ [1.0, 2, 3] + rng.normal(size=7000)
    if kind == "one row stands out":
        X[17] = [300, 200, -100]
    if kind == "a rare category":
        X[:, 1] = np.arange(7000) == 17
    found = least_squares(np.asfortranarray(X) if kind == "by columns" else X, y)
    np.testing.assert_allclose(found, exact_solution(X, y), rtol=1e-10)


@pytest.mark.parametrize("rows", [8, 20_000])
def test_gram_inverse_and_several_targets(rows):
    rng = np.random.default_rng(2)
    X, Y = rng.normal(size=(rows, 3)) + 2, rng.normal(size=(rows, 2))
    np.testing.assert_allclose(gram_inverse(X), np.linalg.inv(X.T @ X), rtol=1e-10)
    np.testing.assert_allclose(least_squares(X, Y), np.linalg.lstsq(X, Y)[0], rtol=1e-9)


@pytest.mark.parametrize("condition", [1, 10, 500])
def test_several_targets_of_a_large_problem_keep_their_digits(condition):
    rng = np.random.default_rng(8)
    X, W = np.round(conditioned(rng, 30_000, 4, condition) * 2**30), rng.integers(1, 9, (4, 3))
    np.testing.assert_allclose(least_squares(X, X @ W), W, rtol=2e-13)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_units(scale):
    X = np.random.default_rng(3).normal(size=(15_000, 2))
    np.testing.assert_allclose(least_squares(X * scale, X @ [2.0, 3.0]), np.array([2, 3]) / scale)


@pytest.mark.parametrize("rows", [6, 30_000])
@pytest.mark.parametrize(
    ("extra", "columns"),
    [(lambda X: X[:, 0] + X[:, 2], (0, 2, 3)), (lambda X: 1e9 * X[:, 1], (1, 3)), (lambda X: 0 * X[:, 0], (3,))],
)
def test_dependent_columns_are_named(rows, extra, columns):
    X = np.random.default_rng(4).normal(size=(rows, 3))
    with pytest.raises(DependentColumns, match=", ".join(map(str, columns))) as caught:
        least_squares(np.column_stack([X, extra(X)]), X[:, 0])
    assert caught.value.columns == columns


@pytest.mark.parametrize("rows", [6, 30_000])
def test_a_nan_is_refused(rows):
    X, y = np.random.default_rng(5).normal(size=(rows, 2)), np.ones(rows)
    y[3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        least_squares(X, y)


def test_too_few_rows():
    with pytest.raises(ValueError, match="as many rows as columns"):
        least_squares(np.ones((2, 3)), np.ones(2))
