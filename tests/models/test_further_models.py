"""More models, typed as different people would type them, each held to a numerical reference."""

import numpy as np
import oracles
import pytest
from oracles import POSITIVE, PROBABILITY, REAL, assert_agrees, assert_checked, call, cases, vectors
from scipy import optimize, special, stats

import derive

rng = np.random.RandomState(3)
X = rng.normal(0.3, 1, (25, 2))
T, DOSE = rng.uniform(0.5, 3, 25), rng.normal(size=25)
Y = X @ [1, -0.5] + 0.4 + rng.normal(0, 0.7, 25)
WAITS, COUNTS, BITS = rng.gamma(3, 0.6, 25), rng.poisson(3, 25), rng.binomial(1, special.expit(DOSE))
CLASSES = rng.randint(1, 4, 25)
S = np.array([[2, 0.3, -0.4], [0.3, 1, 0.2], [-0.4, 0.2, 1.5]])
B, C = np.diag([1.0, 2, 4]), np.array([1, -2, 0.5])


def normal(x, mean, variance):
    return stats.norm.logpdf(x, mean, np.sqrt(variance)).sum()


def mle(model, param, assume="", **data):
    return lambda: derive.mle(model, param=param, assume=assume, data=data)


def mode(model, param, assume="", **data):
    return lambda: derive.map(model, param=param, assume=assume, data=data)


FITS = {
    "latex": (
        mle(
            r"y_i \sim \mathcal{N}(\beta_0 + \beta_1 x_i, \sigma^2)",
            [r"\beta_0 real", r"\beta_1 real", r"\sigma^2 > 0"],
            x=DOSE,
            y=Y,
        ),
        lambda a, b, v: normal(Y, a + b * DOSE, v),
        {"beta_0": REAL, "beta_1": REAL, "sigma^2": POSITIVE},
        True,
    ),
    "variance-grows": (
        mle(
            "y_i = theta t_i + epsilon_i; epsilon_i ~ N(0, sigma^2 t_i)",
            ["theta real", "sigma^2 > 0"],
            "t_i > 0",
            t=T,
            y=Y,
        ),
        lambda theta, v: normal(Y, theta * T, v * T),
        {"theta": REAL, "sigma^2": POSITIVE},
        True,
    ),
    "quadratic": (
        mle("y_i ~ N(a x_i^2 + b, 1)", ["a real", "b real"], x=DOSE, y=Y),
        lambda a, b: normal(Y, a * DOSE**2 + b, 1),
        {"a": REAL, "b": REAL},
        True,
    ),
    "precision": (
        mle("y_i ~ N(w^T x_i, 1/beta)", ["w in R^d", "beta > 0"], "x_i in R^d", x=X, y=Y),
        lambda w, beta: normal(Y, X @ w, 1 / beta),
        {"w": vectors(2), "beta": POSITIVE},
        True,
    ),
    "weighted": (
        mle("y_i ~ N(w^T x_i + b, s_i^2)", ["w in R^d", "b real"], "x_i in R^d, s_i > 0", x=X, y=Y, s=T),
        lambda w, b: normal(Y, X @ w + b, T**2),
        {"w": vectors(2), "b": REAL},
        True,
    ),
    "common-mean": (
        mle("x_i ~ N(mu, 1); y_j ~ N(mu, 4)", "mu real", x=DOSE, y=Y[:9]),
        lambda mu: normal(DOSE, mu, 1) + normal(Y[:9], mu, 4),
        {"mu": REAL},
        True,
    ),
    "shift": (
        mle(
            "x_i ~ N(mu, sigma^2); y_i ~ N(mu + delta, sigma^2)", ["mu real", "delta real", "sigma^2 > 0"], x=DOSE, y=Y
        ),
        lambda mu, delta, v: normal(DOSE, mu, v) + normal(Y, mu + delta, v),
        {"mu": REAL, "delta": REAL, "sigma^2": POSITIVE},
        True,
    ),
    "rate-ratio": (
        mle("x_i ~ Poisson(lambda); y_j ~ Poisson(rho lambda)", ["lambda > 0", "rho > 0"], x=COUNTS, y=COUNTS[:7] + 1),
        lambda rate, rho: (
            stats.poisson.logpmf(COUNTS, rate).sum() + stats.poisson.logpmf(COUNTS[:7] + 1, rho * rate).sum()
        ),
        {"lambda": POSITIVE, "rho": POSITIVE},
        True,
    ),
    "gamma-scale": (
        mle("y_i ~ Gamma(shape=3, scale=theta x_i)", "theta > 0", "x_i > 0", x=T, y=WAITS),
        lambda theta: stats.gamma.logpdf(WAITS, 3, scale=theta * T).sum(),
        {"theta": POSITIVE},
        True,
    ),
    "logistic-spelt-out": (
        mle("y_i ~ Bernoulli(1/(1 + exp(-(a + b x_i))))", ["a real", "b real"], x=DOSE, y=BITS),
        lambda a, b: stats.bernoulli.logpmf(BITS, special.expit(a + b * DOSE)).sum(),
        {"a": REAL, "b": REAL},
        False,
    ),
    "listed-probabilities": (
        mle("g_i ~ Categorical([(1-t)^2, 2 t (1-t), t^2])", "0 < t < 1", g=CLASSES),
        lambda t: stats.binom.logpmf(CLASSES - 1, 2, t).sum(),
        {"t": PROBABILITY},
        True,
    ),
    "bold-in-the-model-alone": (
        mode(r"\mathbf{x}_i ~ N(\boldsymbol\mu, I); \boldsymbol\mu ~ N(0, a^{-1} I)", "mu in R^M", x=X, a=4),
        lambda mu: normal(X, mu, 1) + normal(mu, 0, 1 / 4),
        {"mu": vectors(2)},
        True,
    ),
    "named-rate": (
        mle("lambda_i = exp(a + b x_i); y_i ~ Poisson(lambda_i)", ["a real", "b real"], x=DOSE, y=COUNTS),
        lambda a, b: stats.poisson.logpmf(COUNTS, np.exp(a + b * DOSE)).sum(),
        {"a": REAL, "b": REAL},
        False,
    ),
    "geometric-regression": (
        mle("y_i ~ Geometric(sigmoid(w^T x_i))", "w in R^d", "x_i in R^d", x=X, y=COUNTS + 1),
        lambda w: stats.geom.logpmf(COUNTS + 1, special.expit(X @ w)).sum(),
        {"w": vectors(2)},
        False,
    ),
    "covariance-alone": (
        mle("x_i ~ N(0, Sigma)", "Sigma in R^(d x d)", "x_i in R^d", x=X),
        lambda covariance: stats.multivariate_normal.logpdf(X, np.zeros(2), covariance).sum(),
        {"Sigma": oracles.covariances(2)},
        True,
    ),
    "mean-alone": (
        mle("x_i ~ N(mu, Sigma)", "mu in R^d", "x_i in R^d, Sigma is positive definite", x=X, Sigma=S[:2, :2]),
        lambda mu: stats.multivariate_normal.logpdf(X, mu, S[:2, :2]).sum(),
        {"mu": vectors(2)},
        True,
    ),
    "class-rates": (
        mle("z_i ~ Categorical(pi); x_i ~ Poisson(lambda_{z_i})", ["pi in R^3", "lambda in R^3"], z=CLASSES, x=COUNTS),
        lambda pi, rates: np.log(pi[CLASSES - 1]).sum() + stats.poisson.logpmf(COUNTS, rates[CLASSES - 1]).sum(),
        {"pi": oracles.simplex(3), "lambda": (3, np.exp)},
        True,
    ),
    "half-chance": (
        mle("x_i ~ Bernoulli(p); y_j ~ Binomial(5, p)", "0 < p < 1", x=BITS, y=CLASSES[:6]),
        lambda p: stats.bernoulli.logpmf(BITS, p).sum() + stats.binom.logpmf(CLASSES[:6], 5, p).sum(),
        {"p": PROBABILITY},
        True,
    ),
    "map-exponential": (
        mode("x_i ~ Exponential(lambda); lambda ~ Gamma(alpha, beta)", "lambda > 0", x=WAITS, alpha=2, beta=3),
        lambda rate: stats.expon.logpdf(WAITS, scale=1 / rate).sum() + stats.gamma.logpdf(rate, 2, scale=1 / 3),
        {"lambda": POSITIVE},
        True,
    ),
    "map-slope": (
        mode(
            "y_i = w x_i + e_i; e_i ~ N(0, 1); w ~ N(w_0, 1/alpha)", "w real", "alpha > 0", x=DOSE, y=Y, w_0=1, alpha=4
        ),
        lambda w: normal(Y, w * DOSE, 1) + normal(w, 1, 1 / 4),
        {"w": REAL},
        True,
    ),
    "map-poisson-regression": (
        mode("y_i ~ Poisson(exp(w^T x_i)); w ~ N(0, I)", "w in R^d", "x_i in R^d", x=X, y=COUNTS),
        lambda w: stats.poisson.logpmf(COUNTS, np.exp(X @ w)).sum() + normal(w, 0, 1),
        {"w": vectors(2)},
        False,
    ),
    "map-log-normal-prior": (
        mode("x_i ~ Poisson(lambda); lambda ~ LogNormal(0, 1)", "lambda > 0", x=COUNTS),
        lambda rate: stats.poisson.logpmf(COUNTS, rate).sum() + stats.lognorm.logpdf(rate, 1),
        {"lambda": POSITIVE},
        False,
    ),
    "map-dirichlet-in-bold": (
        mode(
            r"x_i ~ Categorical(\boldsymbol\theta); \boldsymbol\theta ~ Dirichlet(alpha)",
            "theta in R^3",
            "alpha_k > 1",
            x=CLASSES,
            alpha=[2, 2, 5],
        ),
        lambda theta: np.log(theta[CLASSES - 1]).sum() + np.log(theta) @ [1, 1, 4],
        {"theta": oracles.simplex(3)},
        True,
    ),
    "whole-numbers-unsaid": (
        lambda: derive.mle("binomial(x + 2, x) * p**3 * (1-p)**x", param="0 < p < 1", support="x >= 0", data=COUNTS),
        lambda p: stats.nbinom.logpmf(COUNTS, 3, p).sum(),
        {"p": PROBABILITY},
        True,
    ),
}


def posterior(model, param, assume="", **data):
    return lambda: derive.posterior(model, param=param, assume=assume, data=data)


def integrated(log_joint, low, high, peak):
    return lambda: oracles.posterior_by_quadrature(lambda t: log_joint(t) - log_joint(peak), low, high)


POSTERIORS = {
    "gamma-gamma": (
        posterior("x_i ~ Gamma(k, beta); beta ~ Gamma(a, b)", "beta", x=WAITS, k=3, a=2, b=1),
        integrated(lambda t: stats.gamma.logpdf(WAITS, 3, scale=1 / t).sum() + stats.gamma.logpdf(t, 2), 0, 8, 1.5),
    ),
    "binomial-trials": (
        posterior("y_i ~ Binomial(m_i, p); p ~ Beta(a, b)", "p", y=COUNTS, m=COUNTS + 2, a=1, b=3),
        integrated(lambda t: stats.binom.logpmf(COUNTS, COUNTS + 2, t).sum() + stats.beta.logpdf(t, 1, 3), 0, 1, 0.6),
    ),
    "negative-binomial": (
        posterior("x_i ~ NegativeBinomial(r, p); p ~ Beta(a, b)", "p", x=COUNTS, r=4, a=2, b=2),
        integrated(lambda t: stats.nbinom.logpmf(COUNTS, 4, t).sum() + stats.beta.logpdf(t, 2, 2), 0, 1, 0.6),
    ),
    "log-normal-location": (
        posterior("x_i ~ LogNormal(mu, 1); mu ~ N(mu_0, sigma_0^2)", "mu", x=WAITS, mu_0=1, sigma_0=2),
        integrated(lambda t: normal(np.log(WAITS), t, 1) + normal(t, 1, 4), -3, 4, 0.5),
    ),
    "two-samples": (
        posterior(
            "x_i ~ Poisson(theta); y_j ~ Exponential(theta); theta ~ Gamma(shape=2, scale=3)",
            "theta",
            x=COUNTS,
            y=WAITS[:5],
        ),
        integrated(
            lambda t: (
                stats.poisson.logpmf(COUNTS, t).sum()
                + 5 * np.log(t)
                - t * WAITS[:5].sum()
                + stats.gamma.logpdf(t, 2, scale=3)
            ),
            0,
            9,
            2.5,
        ),
    ),
    "regression-precision": (
        posterior("y_i ~ N(b x_i, 1/tau); tau ~ Gamma(2, 1)", "tau", x=DOSE, y=Y, b=0.2),
        integrated(lambda t: normal(Y, 0.2 * DOSE, 1 / t) + stats.gamma.logpdf(t, 2), 0, 6, 0.7),
    ),
    "general-prior": (
        posterior(
            "y_i ~ N(w^T x_i, s_i^2); w ~ N(m, S)",
            "w",
            "w in R^d, x_i in R^d, s_i > 0",
            x=X,
            y=Y,
            s=T,
            m=C[:2],
            S=S[:2, :2],
        ),
        lambda: oracles.posterior_by_conditioning(C[:2], S[:2, :2], X, np.diag(T**2), Y),
    ),
}

PI = np.array([0.3, 0.7])
# The components' law and parameters, the data and current values, each component's density, and the next values.
MIXTURES = {
    "geometric": (
        "x_i ~ Geometric(theta_{z_i})",
        ["theta in R^K"],
        {"x": COUNTS + 1, "theta": np.array([0.2, 0.6])},
        lambda x, theta: stats.geom.pmf(x[:, None], theta),
        lambda r, x, **_: {"theta": r.sum(0) / (x @ r)},
    ),
    "rayleigh": (
        "x_i ~ Rayleigh(s_{z_i})",
        ["s in R^K"],
        {"x": WAITS, "s": np.array([1.0, 2])},
        lambda x, s: stats.rayleigh.pdf(x[:, None], scale=s),
        lambda r, x, **_: {"s": np.sqrt(x**2 @ r / (2 * r.sum(0)))},
    ),
    "scale-mixture": (
        "x_i ~ N(0, v_{z_i})",
        ["v in R^K"],
        {"x": Y, "v": np.array([0.5, 3])},
        lambda x, v: stats.norm.pdf(x[:, None], 0, np.sqrt(v)),
        lambda r, x, **_: {"v": x**2 @ r / r.sum(0)},
    ),
    "exposure": (
        "x_i ~ Poisson(lambda_{z_i} t_i)",
        ["lambda in R^K"],
        {"x": COUNTS, "t": T, "lambda_": np.array([1.0, 3])},
        lambda x, t, lambda_: stats.poisson.pmf(x[:, None], np.outer(t, lambda_)),
        lambda r, x, t, **_: {"lambda_": x @ r / (t @ r)},
    ),
    "an-outlier-far-from-every-component": (
        "x_i ~ N(mu_{z_i}, 1)",
        ["mu in R^K"],
        {"x": np.append(Y, 300), "mu": np.array([-1.0, 1])},
        lambda x, mu: special.softmax(-((x[:, None] - mu) ** 2) / 2, axis=1),
        lambda r, x, **_: {"mu": x @ r / r.sum(0)},
    ),
}

# An estimator, the model, its target, the symbols' values, and in NumPy: the estimator, one law and the target.
ESTIMATORS = {
    "shrunk-to-a-guess": (
        "w xbar + (1 - w) c",
        "x_i ~ Poisson(lambda)",
        "lambda",
        {"w": 0.7, "c": 2, "lambda_": 0.4},
        lambda x: 0.7 * x.mean() + 0.6,
        oracles.outcomes(stats.poisson(0.4), 14),
        0.4,
    ),
    "squared-chance": (
        "(1/n sum_i x_i)^2",
        "x_i ~ Bernoulli(p)",
        "p^2",
        {"p": 0.3},
        lambda x: x.mean() ** 2,
        oracles.outcomes(stats.bernoulli(0.3), 1),
        0.09,
    ),
    "known-mean": (
        r"\frac{1}{n+2} \sum_{i=1}^n (x_i - \mu)^2",
        r"x_i \sim \mathcal{N}(\mu, \sigma^2)",
        r"\sigma^2",
        {"mu": 1, "sigma": 2},
        lambda x: np.sum((x - 1) ** 2) / (len(x) + 2),
        oracles.normal_outcomes(1, 2),
        4,
    ),
    "first-observation": (
        "x_1",
        "x_i ~ Binomial(m, p)",
        "m p",
        {"m": 3, "p": 0.4},
        lambda x: x[0],
        oracles.outcomes(stats.binom(3, 0.4), 3),
        1.2,
    ),
    "laplace-smoothing": (
        "(sum_i x_i + 1)/(n m + 2)",
        "x_i ~ Binomial(m, theta)",
        "theta",
        {"m": 3, "theta": 0.4},
        lambda x: (x.sum() + 1) / (3 * len(x) + 2),
        oracles.outcomes(stats.binom(3, 0.4), 3),
        0.4,
    ),
}


def least(objective, residual, start, lower=None):
    return oracles.constrained_minimum(objective, residual, np.array(start, dtype=float), lower)


def leading(vector):
    return vector * np.sign(vector[np.argmax(np.abs(vector))])


def scalar_minimum(function):
    return optimize.minimize_scalar(function, bounds=(-9, 9), method="bounded", options={"xatol": 1e-11}).x


OPTIMA = {
    "projection": (
        lambda: derive.minimize("1/2 ||x - y||^2", wrt="x", subject_to="1^T x = 1", assume="x in R^d, y in R^d"),
        {"y": C, "d": 3},
        lambda: {"x": least(lambda x: np.sum((x - C) ** 2), lambda x: x.sum() - 1, C)},
    ),
    "quadratic-programme": (
        lambda: derive.minimize(
            "1/2 x^T Q x + c^T x",
            wrt="x",
            subject_to="A x = b",
            assume="Q is positive definite, A in R^(m x d), A has full row rank, c in R^d, b in R^m",
        ),
        {"Q": S, "c": C, "A": S[:2], "b": C[:2]},
        lambda: {"x": least(lambda x: x @ S @ x / 2 + C @ x, lambda x: S[:2] @ x - C[:2], C)},
    ),
    "distortionless": (
        lambda: derive.minimize(
            r"\mathbf{w}^T \mathbf{R} \mathbf{w}",
            "w",
            subject_to="a^T w = 1",
            assume="R is positive definite, a in R^d",
        ),
        {"R": S, "a": C},
        lambda: {"w": least(lambda w: w @ S @ w, lambda w: C @ w - 1, C)},
    ),
    "on-an-ellipsoid": (
        lambda: derive.maximize("c^T x", wrt="x", subject_to="x^T S x = 1", assume="S is positive definite, c in R^d"),
        {"S": S, "c": C},
        lambda: {"x": least(lambda x: -C @ x, lambda x: x @ S @ x - 1, C / 3)},
    ),
    "allocation": (
        lambda: derive.minimize(
            "sum_j a_j / x_j", wrt="x", subject_to="sum_j x_j = B", assume="a_j > 0, x_j > 0, B > 0"
        ),
        {"a": T[:3], "B": 5},
        lambda: {"x": least(lambda x: np.sum(T[:3] / x), lambda x: x.sum() - 5, [1, 2, 2], 1e-3)},
    ),
    "divergence": (
        lambda: derive.minimize(
            "sum_k p_k log(p_k / q_k)",
            wrt="p",
            subject_to="sum_k p_k = 1",
            assume="p in R^K, q in R^K, p_k > 0, q_k > 0",
        ),
        {"q": T[:3], "K": 3},
        lambda: {"p": T[:3] / T[:3].sum()},
    ),
    "smallest-eigenvalue": (
        lambda: derive.minimize("x^T A x", wrt="x", subject_to="||x||^2 = 1", assume="A is symmetric"),
        {"A": S},
        lambda: {"x": leading(np.linalg.eigh(S)[1][:, 0])},
    ),
    "generalised-eigenvalue": (
        lambda: derive.maximize(
            "w^T S w", wrt="w", subject_to="w^T B w = 1", assume="S is symmetric, B is positive definite"
        ),
        {"S": S, "B": B},
        lambda: {"w": leading(least(lambda w: -w @ S @ w, lambda w: w @ B @ w - 1, [1, 0, 0]))},
    ),
    "weighted-median": (
        lambda: derive.minimize("sum_i w_i |y_i - c|", wrt="c", assume="w_i > 0"),
        {"w": T, "y": Y},
        lambda: {"c": min(Y, key=lambda c: T @ np.abs(Y - c))},
    ),
    "elastic-net": (
        lambda: derive.minimize(
            "(y - b)^2 + lambda_1 |b| + lambda_2 b^2", wrt="b", assume="lambda_1 > 0, lambda_2 > 0"
        ),
        {"y": -3, "lambda_1": 1, "lambda_2": 0.5},
        lambda: {"b": scalar_minimum(lambda b: (3 + b) ** 2 + abs(b) + b**2 / 2)},
    ),
    "rectangle": (
        lambda: derive.minimize("2 x + 2 y", wrt="x,y", subject_to="x y = A", assume="x > 0, y > 0, A > 0"),
        {"A": 9},
        lambda: {"x": 3.0, "y": 3.0},
    ),
}


@cases("ask, log_density, domains, closed_form", FITS)
def test_fit(ask, log_density, domains, closed_form):
    fit = ask()
    assert_agrees(fit.estimates, oracles.maximise(log_density, domains))
    assert fit.closed_form is closed_form
    assert_checked(fit)


@cases("ask, reference", POSTERIORS)
def test_posterior(ask, reference):
    found = ask()
    assert_agrees(found.estimates, reference())
    assert_checked(found)


@cases("law, param, values, density, update", MIXTURES)
def test_em(law, param, values, density, update):
    em = derive.em(f"z_i ~ Categorical(pi); {law}", param=["pi in R^K", *param], latent="z")
    joint = PI * density(**values)
    shares = joint / joint.sum(axis=1, keepdims=True)
    assert_agrees(em.lambdify()(pi=PI, **values), {"pi": shares.mean(axis=0), **update(shares, **values)})
    assert_checked(em)


def test_em_with_a_covariance_for_each_component():
    em = derive.em(
        "z_i ~ Categorical(pi); x_i ~ N(mu_{z_i}, Sigma_{z_i})",
        param=["pi in R^K", "mu_k in R^d", "Sigma_k in R^(d x d)"],
        latent="z",
    )
    means, covariances = X[:2], np.array([S[:2, :2], S[1:, 1:]])
    joint = PI * np.column_stack(
        [stats.multivariate_normal.pdf(X, *pair) for pair in zip(means, covariances, strict=True)]
    )
    shares = (joint / joint.sum(axis=1, keepdims=True)).T
    expected = {
        "mu": [np.average(X, 0, share) for share in shares],
        "Sigma": [np.cov(X.T, aweights=share, ddof=0) for share in shares],
    }
    assert_agrees(em.lambdify()(x=X, pi=PI, mu=means, Sigma=covariances), expected)


@cases("expression, model, estimates, values, estimator, law, target", ESTIMATORS)
def test_moments(expression, model, estimates, values, estimator, law, target):
    moments = derive.moments(expression, model=model, estimates=estimates)
    expected = oracles.moments_by_enumeration(estimator, [law] * 3, target)
    assert_agrees(call(moments.lambdify(), n=3, **values), expected)
    assert_checked(moments)


@pytest.mark.parametrize(
    ("expression", "law", "reference"),
    [
        ("max_i x_i", "Uniform(0, a)", stats.beta(4, 1, scale=2)),
        ("min_i x_i - 1/n", "Exponential(a)", stats.expon(-1 / 4, 1 / 8)),
    ],
)
def test_moments_of_an_extreme(expression, law, reference):
    moments = derive.moments(expression, model=f"x_i ~ {law}", estimates="a")
    expected = {"mean": reference.mean(), "variance": reference.var(), "mse": reference.expect(lambda t: (t - 2) ** 2)}
    assert_agrees(moments.lambdify()(n=4, a=2), expected)
    assert_checked(moments)


@cases("ask, values, reference", OPTIMA)
def test_optimum(ask, values, reference):
    optimum = ask()
    assert_agrees(call(optimum.lambdify(), **values), reference())
    assert_checked(optimum)


def test_backpropagation_through_three_layers():
    def loss(U, V, v, x, y):
        return np.logaddexp(0, -y * v @ np.maximum(V @ np.tanh(U @ x), 0))

    page = derive.grad(
        "a = tanh(U x); h = relu(V a); s = v^T h; log(1 + exp(-y s))",
        wrt="U,V,v",
        assume="x in R^d, U in R^(m x d), V in R^(k x m), v in R^k",
    )
    point = {"U": X[:3], "V": S, "v": C, "x": X[5], "y": -1}
    assert_agrees(call(page.lambdify(), **point), oracles.gradients(loss, point, ["U", "V", "v"]))
    assert_checked(page)


def test_backpropagation_through_a_deep_network():
    layers = range(1, 7)
    parts = [f"h_{{{k}}} = tanh(W_{{{k}}} {f'h_{{{k - 1}}}' if k > 1 else 'x'})" for k in layers]
    shapes = ", ".join(["x in R^d", "y in R^d", *[f"W_{{{k}}} in R^(d x d)" for k in layers]])
    page = derive.grad("; ".join([*parts, "||h_6 - y||^2"]), "W_1", shapes)
    generator = np.random.default_rng(0)
    x, y, direction, *weights = (generator.normal(size=size) for size in (3, 3, *[(3, 3)] * 7))

    def loss(first):
        h = x
        for matrix in (first, *weights[1:]):
            h = np.tanh(matrix @ h)
        return np.sum((h - y) ** 2)

    gradient = page.lambdify()(x=x, y=y, **{f"W_{k}": weights[k - 1] for k in layers}).gradient
    assert np.sum(gradient * direction) == pytest.approx(loss(weights[0] + 1e-20j * direction).imag / 1e-20)
