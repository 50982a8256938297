"""Notations in which a problem sheet or a program states a request. Each is read as its author meant, or refused."""

import numpy as np
import oracles
import pytest
from oracles import POSITIVE, PROBABILITY, REAL, assert_agrees, assert_checked, call, cases, vectors
from scipy import special, stats

import derive

rng = np.random.RandomState(5)
X, T = rng.normal(0.3, 1, (12, 2)), rng.uniform(0.5, 2, 12)
Y, COUNTS, BITS = X @ [1, -0.5] + rng.normal(0, 0.7, 12), rng.poisson(3, 12), np.arange(12) % 3 // 2
PIXELS, GENES = rng.binomial(1, 0.5, (12, 3)), np.array([14, 9, 5])
A, W = np.array([[2, 0.5], [-1, 1.5]]), np.array([0.4, 1.3])


def normal(x, mean, variance):
    return stats.norm.logpdf(x, mean, np.sqrt(variance)).sum()


def regression(w, variance):
    return normal(Y, X @ w, variance)


LINEAR = (["w in R^d", "v"], {"x": X, "y": Y}, regression, {"w": vectors(2), "v": POSITIVE})
FITS = {
    "prime": ("y_i ~ N(x_i' w, v)", *LINEAR),
    "angles": ("y_i | x_i, w ~ N(<w, x_i>, v), i = 1..12", *LINEAR),
    "numpy": ("y_i ~ N(w @ x_i, v)", *LINEAR),
    "undeclared-design": ("y ~ N(X w, v I)", ["w", "v"], {"X": X, "y": Y}, *LINEAR[2:]),
    "log-link": (
        "y_i ~ Poisson(m_i); log(m_i) = b t_i",
        "b",
        {"t": T, "y": COUNTS},
        lambda b: stats.poisson.logpmf(COUNTS, np.exp(b * T)).sum(),
        {"b": REAL},
    ),
    "log-odds": (
        r"y_i \sim Ber(p_i); \log\frac{p_i}{1 - p_i} = b t_i",
        "b",
        {"t": T, "y": BITS},
        lambda b: stats.bernoulli.logpmf(BITS, special.expit(b * T)).sum(),
        {"b": REAL},
    ),
    "centred-covariate": (
        "y_i ~ N(a + b (t_i - tbar), 1)",
        "a, b",
        {"t": T, "y": Y},
        lambda a, b: normal(Y, a + b * (T - T.mean()), 1),
        {"a": REAL, "b": REAL},
    ),
    "log-response": ("log(t_i) ~ N(m, 1)", "m", {"t": T}, lambda m: normal(np.log(T), m, 1), {"m": REAL}),
    "known-groups": (
        "y_i | g_i = 2 ~ Poisson(2 a); y_i | g_i = 1 ~ Poisson(a)",
        "a",
        {"g": BITS + 1, "y": COUNTS},
        lambda a: stats.poisson.logpmf(COUNTS, a * (BITS + 1)).sum(),
        {"a": POSITIVE},
    ),
    "listed-multinomial": (
        "x ~ Multinomial(n, [t^2, 2 t (1-t), (1-t)^2])",
        "0 < t < 1",
        {"x": GENES, "n": 28},
        lambda t: GENES @ np.log([t**2, 2 * t * (1 - t), (1 - t) ** 2]),
        {"t": PROBABILITY},
    ),
}

# The model and its parameters, their current values, the joint density by component, and the next values.
MIXTURES = {
    "case-by-case": (
        "z_i ~ Bernoulli(p); x_i | z_i = 0 ~ Exponential(a); x_i | z_i = 1 ~ Exponential(b)",
        ["p", "a", "b"],
        {"x": T, "p": 0.3, "a": 0.5, "b": 2},
        [0.7, 0.3] * stats.expon.pdf(T[:, None], scale=[2, 0.5]),
        lambda r: {"p": r[:, 1].mean(), **dict(zip("ab", r.sum(0) / (T @ r), strict=True))},
    ),
    "typical-case": (
        "z_i ~ Categorical(pi); x_i | z_i = k ~ Poisson(m_k)",
        ["pi", "m"],
        {"x": COUNTS, "pi": [0.3, 0.7], "m": [1, 4]},
        [0.3, 0.7] * stats.poisson.pmf(COUNTS[:, None], [1, 4]),
        lambda r: {"pi": r.mean(0), "m": COUNTS @ r / r.sum(0)},
    ),
    "weighted-sum": (
        "x_i ~ 0.2 N(a, 1) + 0.3 N(b, 1) + 0.5 N(c, 1)",
        ["a", "b", "c"],
        {"x": Y, "a": -1, "b": 0, "c": 2},
        [0.2, 0.3, 0.5] * stats.norm.pdf(Y[:, None], [-1, 0, 2]),
        lambda r: dict(zip("abc", Y @ r / r.sum(0), strict=True)),
    ),
    "binary-vectors": (
        "x_i ~ sum_k pi_k Bernoulli(m_k)",
        ["pi in R^K", "m_k in R^d"],
        {"x": PIXELS, "pi": [0.3, 0.7], "m": [[0.2, 0.5, 0.6], [0.7, 0.4, 0.1]]},
        [0.3, 0.7] * stats.bernoulli.pmf(PIXELS[:, None], [[0.2, 0.5, 0.6], [0.7, 0.4, 0.1]]).prod(axis=2),
        lambda r: {"pi": r.mean(0), "m": r.T @ PIXELS / r.sum(0)[:, None]},
    ),
}

GRADIENTS = {
    "primes": ("w' A w + y' X w", "", lambda w: w @ A @ w + Y @ X @ w),
    "indexed-parts": (
        "z_i = w^T x_i; p_i = sigmoid(z_i); sum_i (p_i - y_i)^2",
        "",
        lambda w: np.sum((special.expit(X @ w) - Y) ** 2),
    ),
    "at": ("w @ A @ w", "w in R^d", lambda w: w @ A @ w),
    "mean": ("np.mean((y - X @ w)**2)", "X in R^(m x n)", lambda w: np.mean((Y - X @ w) ** 2)),
    "mean-of-weights": ("np.mean(X @ w) + np.mean(w**2)", "", lambda w: np.mean(X @ w) + np.mean(w**2)),
    "mean-of-columns": ("np.mean((X.T @ y - w)**2)", "w in R^d", lambda w: np.mean((X.T @ Y - w) ** 2)),
    "spread": ("np.sum(np.log(1 + np.exp(-y * X.dot(w))))", "", lambda w: np.logaddexp(0, -Y * (X @ w)).sum()),
    "entrywise": ("w.T @ (A * A.T + A**3 + 2*I + 1) @ w", "", lambda w: w @ (A * A.T + A**3 + 2 * np.eye(2) + 1) @ w),
    "quotient": ("np.sum(np.log(w) / w)", "w > 0, w in R^d", lambda w: np.sum(np.log(w) / w)),
}


@cases("model, param, data, log_density, domains", FITS)
def test_fit(model, param, data, log_density, domains):
    fit = derive.mle(model, param=param, data=data)
    assert_agrees(fit.estimates, oracles.maximise(log_density, domains))
    assert_checked(fit)


@cases("model, param, values, joint, update", MIXTURES)
def test_em(model, param, values, joint, update):
    em = derive.em(model, param=param, latent="z", assume="x_i in R^d" * (np.ndim(values["x"]) > 1))
    assert_agrees(em.lambdify()(**values), update(joint / joint.sum(axis=1, keepdims=True)))
    assert_checked(em)


@cases("expression, assume, function", GRADIENTS)
def test_gradient(expression, assume, function):
    found = call(derive.grad(expression, "w", assume).lambdify(), w=W, A=A, X=X, x=X, y=Y)
    assert_agrees(found, {"gradient": oracles.gradients(function, {"w": W}, ["w"])["gradient_w"]})


def test_a_gradient_ends_in_the_names_of_its_indexed_parts():
    page = derive.grad("r_i = y_i - w^T x_i; 1/2 sum_i r_i^2", "w")
    assert page.steps[-1].latex.endswith("r_i x_i")


def test_a_prior_on_a_variance_gives_a_result_named_as_the_variance():
    fit = derive.map("x_i ~ N(0, s^2); s^2 ~ InvGamma(3, 2)", "s", data={"x": Y})
    best = oracles.maximise(lambda v: normal(Y, 0, v) + stats.invgamma.logpdf(v, 3, scale=2), {"s^2": POSITIVE})
    assert_agrees(fit.estimates, best)


def test_numbered_layers_in_a_norm_are_matrices():
    def loss(W_1, b_1, W_2, b_2, x, y):
        return np.sum((W_2 @ np.tanh(W_1 @ x + b_1) + b_2 - y) ** 2)

    point = {"W_1": X[:3], "b_1": T[:3], "W_2": X[3:6].T, "b_2": W, "x": A[0], "y": A[1]}
    page = derive.grad("||W_2 tanh(W_1 x + b_1) + b_2 - y||^2", "W_1,b_2")
    assert_agrees(page.lambdify()(**point), oracles.gradients(loss, point, ["W_1", "b_2"]))


def test_a_prime_on_a_term_makes_another_name():
    assert derive.grad("(x - x')^2", "x").lambdify()(x=3, x_prime=1).gradient == 4


def test_a_listed_dirichlet_sets_the_number_of_classes():
    found = derive.posterior("x_i ~ Categorical(p); p ~ Dirichlet(2, 2, 2)", param="p", data={"x": [1, 1, 2]})
    assert_agrees(
        found.estimates, {"mean": stats.dirichlet.mean([4, 3, 2]), "variance": stats.dirichlet.cov([4, 3, 2])}
    )


def test_an_estimator_may_use_a_named_part():
    moments = derive.moments("sum_i m_i y_i", model="m_i = a x_i; y_i ~ N(m_i, 1)")
    assert_agrees(moments.lambdify()(a=2, x=T), {"mean": 4 * T @ T, "variance": 4 * T @ T})


def test_a_capital_in_a_rate_is_a_number():
    assert derive.mle("k ~ Poisson(T r)", "r").lambdify()(k=6, T=4).r == pytest.approx(1.5)


def test_a_result_too_wide_for_one_line_keeps_its_box():
    page = derive.grad(" + ".join(f"a_{k} exp({k} t) sin(b_{k} t)" for k in range(1, 6)), "t")
    assert r"\boxed{\begin{aligned}" in page.latex()
    assert page.steps[-1].verdict in ("tested", "proved")


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: derive.mle("x_i | x_i > 0 ~ Poisson(a)", "a"), "after a bar"),
        (lambda: derive.mle("y_i ~ Bernoulli(p); x_i | y_i = 1 ~ N(m, 1)", "p, m"), "each value of y"),
        (lambda: derive.mle("x_i | g_i = 0 ~ Poisson(a); x_i | g_i = 1 ~ Geometric(a)", "a"), "same family"),
        (lambda: derive.mle("x_i ~ N(a, 1), i = 1..n; y_i ~ N(a, 4), i = 1..m", "a"), "another range"),
        (lambda: derive.mle("x_i ~ p N(a, 1) + (1-p) N(b, 1)", "p, a, b"), "derive em"),
        (lambda: derive.mle("x ~ Multinomial(n, p)", "p", data={"x": GENES, "n": 10}), "add up to the number"),
        (lambda: derive.map("x_i ~ Categorical(p); p ~ Dirichlet(2, 3)", "p"), "unequal"),
        (lambda: derive.moments("sum_i e_i y_i", model="y_i = m + e_i; e_i ~ N(0, 1)"), "noise is not observed"),
        (lambda: derive.minimize("np.sum((x - m)**2)", "m"), "whether m is a number"),
        (lambda: derive.grad("np.sum(X @ w, axis=0)", "w"), "axis=0"),
        (lambda: derive.grad("sum(exp(z))", "z"), "what the sum runs over"),
        (lambda: derive.grad(r"mean((X w - y)^{\odot 2})", "w"), "index of this sum or mean"),
        (lambda: derive.grad("x^t A x", "x"), "a transpose or a power"),
        (lambda: derive.mle("x_i ~ N(m + xbar/2, 1)", "m"), "depends on itself"),
        (lambda: derive.mle("x_i ~ N(y_i, 1); y_i ~ N(x_i + a, 1)", "a"), "depends on itself"),
        (lambda: derive.map("y_i ~ N(w^T x_i, 1); w_1 ~ N(0, 1)", "w in R^d"), "whole vector"),
        (lambda: derive.mle("x_i ~ InverseGamma(2, rate=b)", "b"), "does not fit"),
        (lambda: derive.grad("1/s^2 (y - x)^2", "x"), "divide by the bracket or multiply"),
        (lambda: derive.moments("1/n (x_1 + x_2)", "x_i ~ Poisson(a)"), "divide by the bracket or multiply"),
        (lambda: derive.grad("e^-x^2", "x"), "power of a power"),
        (lambda: derive.mle("x_i ~ Poisson_0(a)", "a"), "no family"),
        (lambda: derive.mle("x_i ~ N_+(0, v)", "v"), "not understood"),
        (lambda: derive.mle("y_i = a - e_i; e_i ~ Gumbel(0, 1)", "a"), "not symmetric"),
        (lambda: derive.mle("y_i ~ Bernoulli(p)", "p", assume="y_i in {-1, 1}"), "the value -1"),
        (lambda: derive.map("x_i ~ N(0, s^2); s ~ Exp(1)", "s^2"), "on its root"),
    ],
)
def test_what_cannot_be_honoured_is_refused(ask, words):
    with pytest.raises(ValueError, match=words):
        ask()
