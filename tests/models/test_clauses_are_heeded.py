"""A range, a value or a condition in a request takes effect, or the request is refused."""

import numpy as np
import pytest

import derive

X = np.array([0.5, 1.5, 1.0, 0.2])
NORMAL = "exp(-x^2/(2 s^2))/sqrt(2 pi s^2)"
SPREAD = np.array([[2, 0.5], [0.5, 1]])


@pytest.mark.parametrize("model", ["x_i ~ N(0, s^2)", "normal(0, s^2)", NORMAL])
@pytest.mark.parametrize(
    ("bound", "variance"),
    [("s >= 3", 9), ("s^2 >= 3", 3), ("s <= 0.5", 0.25), ("0.1 <= s^2 <= 0.5", 0.5), ("s <= 3", np.mean(X**2))],
)
def test_a_variance_is_bounded_by_itself_or_by_its_root(model, bound, variance):
    assert derive.mle(model, "s^2", assume=bound, data=X).estimates["s^2"] == pytest.approx(variance)


def test_a_bound_on_the_root_may_stand_in_the_support_or_under_a_prior():
    assert derive.mle(NORMAL, "s^2", "x real, s >= 3", data=X).estimates["s^2"] == pytest.approx(9)
    mode = derive.map("x_i ~ N(0, s^2); s^2 ~ InverseGamma(1, 1)", "s^2", X, assume="s >= 4")
    assert mode.estimates["s^2"] == pytest.approx(16)


@pytest.mark.parametrize("model", ["x_i ~ N(a + m, 1)", "normal(a + m, 1)"])
@pytest.mark.parametrize(("bound", "a", "m"), [("a >= m", -1, -1), ("a >= m", 2, X.mean() - 2), ("0 <= a <= m", 2, 2)])
def test_a_parameter_may_stand_on_the_right_of_its_bound(model, bound, a, m):
    assert derive.mle(model, "m", assume=bound, data={"x": X, "a": a}).estimates["m"] == pytest.approx(m)


def test_an_order_between_two_parameters_holds_only_where_the_data_keep_it():
    def fit(order):
        return derive.mle("x_i ~ N(a, 1); y_i ~ N(b, 1)", "a, b", assume=order, data={"x": X, "y": X + 1}).estimates

    assert fit("b >= a") == pytest.approx({"a": X.mean(), "b": X.mean() + 1})
    with pytest.raises(ValueError, match="it needs"):
        fit("b <= a")


def test_a_size_may_be_bounded_though_it_has_the_letter_of_the_variable():
    nearest = derive.minimize("||M - A||_F^2", "M", "M in R^(m x d), A in R^(m x d), m >= 2").lambdify()
    np.testing.assert_allclose(nearest(A=SPREAD).M, SPREAD)


def test_a_search_must_end_at_a_matrix_of_the_declared_kind():
    nearest = derive.minimize("||M - A||_F^2", "M", "M is positive definite, A in R^(d x d)").lambdify()
    np.testing.assert_allclose(nearest(A=SPREAD).M, SPREAD)
    for matrix in (-SPREAD, np.triu(SPREAD)):
        with pytest.raises(ValueError, match="positive definite"):
            nearest(A=matrix)


@pytest.mark.parametrize("model", ["x_i ~ N(a + m, 1)", "normal(a + m, 1)"])
@pytest.mark.parametrize(
    ("assume", "words"),
    [
        ("a = 1, a = 2", "another value"),
        ("a = 2, a < 0", "contradicts"),
        ("a = 2.5, a integer", "contradicts"),
        ("a^2 = -1", "no real number"),
        ("m^2 <= 1", "cannot be used"),
        ("1/m >= 2", "cannot be used"),
        ("a >= 2 m", "cannot be used"),
        ("m >= 2, m <= 1", "no number meets"),
        ("M >= 5", "under that name"),
        ("m is not negative", "cannot be used"),
        ("m ~ N(0, 1)", "cannot be used"),
    ],
)
def test_a_clause_that_an_estimate_cannot_honour(model, assume, words):
    with pytest.raises(ValueError, match=words):
        derive.mle(model, "m", assume=assume)


REGRESSION = "y_i ~ N(w^T x_i, 1); w ~ N(0, I)"
CLASSES = "z_i ~ Categorical(p); x_i ~ N(m_{z_i}, 1)"
PAIR = "x ~ N(0, 1); y ~ N(0, 1)"


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: derive.mle("x_i ~ N(m, 1)", "m <= x_i"), "bounded by the data"),
        (lambda: derive.mle("normal(m, 1)", "m <= x"), "bounded by the data"),
        (lambda: derive.mle("x_i ~ N(m, 1)", "m", assume="x_i > m"), "cannot be used"),
        (lambda: derive.mle("x_i ~ N(m_1, 1); y_j ~ N(m_2, 1)", "m_1, m_2", assume="m_k >= 2"), "under that name"),
        (lambda: derive.mle(CLASSES, "p in R^K, m in R^K", assume="m_1 >= 5"), "as a whole"),
        (lambda: derive.mle("x_i ~ N(m, v)", "m", assume="v = -2"), "cannot be -2"),
        (lambda: derive.mle("x_i ~ N(a + m, 1)", "m", data={"x": X, "a2": 4}), "'a2' in the data"),
        (lambda: derive.posterior(REGRESSION, "w in R^d", assume="w sums to 1"), "add up to one"),
        (lambda: derive.moments("x + y", PAIR, assume="Cov(x, y) = 1/2"), "independent"),
        (lambda: derive.moments("x + y", PAIR, assume="x and y are correlated"), "independent"),
        (lambda: derive.moments("x + y", PAIR, assume="x > 0"), "beyond its law"),
        (lambda: derive.moments("xbar", "x_i ~ Binomial(4, p)", assume="x_i in {0, 4}"), "beyond its law"),
        (lambda: derive.minimize("(x - 5)^2", "x", "x >= 2, x < 2"), "no number meets"),
        (lambda: derive.minimize("log(s^2) + 1/s^2", "s^2", "s >= c"), "by positive numbers"),
        (lambda: derive.minimize("sum_i (x_i - m)^2", "m", "m <= x_i"), "cannot be used"),
        (lambda: derive.minimize("||w - v||^2", "w", "w in R^3, w_1 >= 5"), "as a whole"),
        (lambda: derive.minimize("(x + 1)^2", "x", "x is not negative"), "what range it has"),
    ],
)
def test_other_clauses_that_cannot_be_honoured(ask, words):
    with pytest.raises(ValueError, match=words):
        ask()
