"""Lambdified formulas, the solver and `derive fit`, beside NumPy, SciPy, pandas and statsmodels."""

import contextlib
import io
import json
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.linalg
import sympy as sp
from threadpoolctl import threadpool_limits

import derive
from benchmarks.measure import DERIVE, Row, against, best_run, race
from derive.cli import main

ROWS = 1_000_000
SHAPES = "X in R^(n x d), y in R^n, w in R^d, mu in R^d, S in R^(d x d), u in R^n, v in R^n, B in R^(d x k)"
SHAPES += ", Y in R^(n x m), M in R^(K x d)"


def _race(*contestants: Callable[[], object], repeats: int, calls: int = 1) -> list[float]:
    """CPU time for one call, with one BLAS thread: neither changes much on a busy machine."""
    batches = [lambda call=call: [call() for _ in range(calls)] for call in contestants]
    # The process's clock would also count idle BLAS threads, which spin for a while, in ticks of several ms.
    with threadpool_limits(1):
        return [seconds / calls for seconds in race(*batches, repeats=repeats, clock=time.thread_time)]


def skewness(y):
    r = y - y.mean()
    squares = r * r
    return (squares @ r / len(y)) / squares.mean() ** 1.5


def correlation(u, v):
    a, b = u - u.mean(), v - v.mean()
    return a @ b / np.sqrt((a @ a) * (b @ b))


def mahalanobis(mu, S, X):
    centred = X - mu
    return np.trace(np.linalg.solve(S, centred.T @ centred))


def log_sum_exp(w, X):
    scores = X @ w
    top = scores.max()
    return top + np.log(np.exp(scores - top).sum())


def sandwich(w, X, y):
    bread, scores = np.linalg.inv(X.T @ X), X * (y - X @ w)[:, None]
    return bread @ (scores.T @ scores) @ bread


def durbin_watson(y):
    steps = np.diff(y)
    return steps @ steps / (y @ y)


def reconstruction(B, X):
    lost = X - (X @ B) @ B.T
    return np.vdot(lost, lost)


def leave_one_out(y):
    errors = y - (y.sum() - y) / (len(y) - 1)
    return errors @ errors


def cross_entropy(X, c):
    top = X.max(axis=1)
    return np.sum(top + np.log(np.exp(X - top[:, None]).sum(axis=1)) - X[np.arange(len(X)), c - 1])


def k_means(M, X):
    return np.vdot(X, X) + ((M * M).sum(axis=1) - X @ (2 * M.T)).min(axis=1).sum()


def exponential_likelihood(p, s):
    return len(p) * np.log(s) - s * p.sum() if p.min() >= 0 else -np.inf


def variances(X):
    centred = X - np.ones(len(X)) @ X / len(X)
    return np.einsum("ij,ij->j", centred, centred) / len(X)


def covariance(X):
    centred = X - np.ones(len(X)) @ X / len(X)
    return centred.T @ centred / (len(X) - 1)


def r_squared(u, y):
    errors, centred = y - u, y - y.mean()
    return 1 - errors @ errors / (centred @ centred)


def logistic_hessian(w, X):
    p = 1 / (1 + np.exp(-(X @ w)))
    return X.T @ (X * (p * (1 - p))[:, None])


def softmax(y):
    powers = np.exp(y - y.max())
    powers /= powers.sum()
    return powers


def lag_one(y):
    r = y - y.mean()
    return r[1:] @ r[:-1] / (r @ r)


def normal_likelihood(s, u, y):
    r = y - u
    return -len(y) / 2 * np.log(2 * np.pi * s**2) - r @ r / (2 * s**2)


# Each by hand as someone would who cares for speed: no repeated work, no needless copies, dot products for sums.
FORMULAS = {
    "skewness": (r"\frac{\frac1n \sum_i (y_i - \bar y)^3}{(\frac1n \sum_i (y_i - \bar y)^2)^{3/2}}", skewness),
    "correlation": (
        r"\frac{\sum_i (u_i - \bar u)(v_i - \bar v)}{\sqrt{\sum_i (u_i - \bar u)^2 \sum_j (v_j - \bar v)^2}}",
        correlation,
    ),
    "sum of Mahalanobis distances": (r"\sum_i (X_i - \mu)^T S^{-1} (X_i - \mu)", mahalanobis),
    "log-sum-exp of scores": (r"\log \sum_i \exp(\sum_j X_{ij} w_j)", log_sum_exp),
    "exponential loss": (r"\frac1n \sum_i e^{-y_i \sum_j X_{ij} w_j}", lambda w, X, y: np.exp(-y * (X @ w)).mean()),
    "sandwich covariance": (
        r"(X^T X)^{-1} \left( \sum_i (y_i - w^T X_i)^2 X_i X_i^T \right) (X^T X)^{-1}",
        sandwich,
    ),
    "X S X^T y, best from the right": ("X S X^T y", lambda S, X, y: X @ (S @ (y @ X))),
    "all pairwise squared gaps": (r"\sum_i \sum_j (y_i - y_j)^2", lambda y: 2 * len(y) ** 2 * y.var()),
    "triangular double sum": (r"\sum_{i=1}^n \sum_{j=1}^i u_i v_j", lambda u, v: u @ np.cumsum(v)),
    "Durbin-Watson": (r"\frac{\sum_{t=2}^n (y_t - y_{t-1})^2}{\sum_{t=1}^n y_t^2}", durbin_watson),
    "reconstruction error": (r"\| X - X B B^T \|_F^2", reconstruction),
    "tr(X X^T X X^T)": (r"\operatorname{tr}(X X^T X X^T)", lambda X: np.sum((X.T @ X) ** 2)),
    "sum over j != i": (r"\sum_i \sum_{j \ne i} u_i v_j", lambda u, v: u.sum() * v.sum() - u @ v),
    "sum over i < j": (r"\sum_{i < j} y_i y_j", lambda y: (y.sum() ** 2 - y @ y) / 2),
    "leave-one-out error": (r"\sum_i (y_i - \frac{1}{n-1} \sum_{j \ne i} y_j)^2", leave_one_out),
    "entropy": (r"-\sum_i p_i \log p_i", lambda p: -(p @ np.log(p))),
    "cross-entropy with labels": (r"\sum_i (\log \sum_k e^{X_{ik}} - X_{i,c_i})", cross_entropy),
    "exponential log-likelihood": (r"\sum_i \log \mathrm{Exp}(p_i \mid s)", exponential_likelihood),
    "least squares for 8 targets": ("(X^T X)^{-1} X^T Y", lambda X, Y: np.linalg.solve(X.T @ X, X.T @ Y)),
    "k-means objective": (r"\sum_i \min_k \|X_i - M_k\|^2", k_means),
    "column means": (r"\frac1n \sum_i X_i", lambda X: np.ones(len(X)) @ X / len(X)),
    "tr(X^T X)": (r"\operatorname{tr}(X^T X)", lambda X: np.vdot(X, X)),
    "least squares": ("(X^T X)^{-1} X^T y", lambda X, y: np.linalg.solve(X.T @ X, X.T @ y)),
    "share above": (r"\frac1n \sum_i \mathbb{1}[u_i > v_i]", lambda u, v: np.mean(u > v)),
    "column variances": (r"\frac1n \sum_i (X_{ij} - \frac1n \sum_l X_{lj})^2", variances),
    "sample covariance": (r"\frac{1}{n-1} \sum_i (X_i - \frac1n \sum_j X_j)(X_i - \frac1n \sum_j X_j)^T", covariance),
    "R squared": (r"1 - \frac{\sum_i (y_i - u_i)^2}{\sum_i (y_i - \bar y)^2}", r_squared),
    "hinge loss": (r"\frac1n \sum_i \max(0, 1 - y_i w^T X_i)", lambda w, X, y: np.maximum(0, 1 - y * (X @ w)).mean()),
    "logistic gradient": (
        r"\sum_i (\operatorname{sigmoid}(w^T X_i) - y_i) X_i",
        lambda w, X, y: (1 / (1 + np.exp(-(X @ w))) - y) @ X,
    ),
    "logistic Hessian": (
        r"\sum_i \operatorname{sigmoid}(w^T X_i) (1 - \operatorname{sigmoid}(w^T X_i)) X_i X_i^T",
        logistic_hessian,
    ),
    "ridge": (r"(X^T X + s I)^{-1} X^T y", lambda s, X, y: np.linalg.solve(X.T @ X + s * np.eye(X.shape[1]), X.T @ y)),
    "sum of row norms": (r"\sum_i \|X_i\|", lambda X: np.sqrt(np.einsum("ij,ij->i", X, X)).sum()),
    "lasso objective": (r"\|y - X w\|^2 + s \|w\|_1", lambda s, w, X, y: (r := y - X @ w) @ r + s * np.abs(w).sum()),
    "softmax": (r"\operatorname{softmax}(y)", softmax),
    "autocorrelation": (
        r"\frac{\sum_{t=2}^n (y_t - \bar y)(y_{t-1} - \bar y)}{\sum_{t=1}^n (y_t - \bar y)^2}",
        lag_one,
    ),
    "geometric mean": (r"(\prod_{i=1}^n p_i)^{1/n}", lambda p: np.exp(np.log(p).mean())),
    "normal log-likelihood": (r"\sum_i \log \mathcal{N}(y_i \mid u_i, s^2)", normal_likelihood),
    "leverages": (r"X_i^T (X^T X)^{-1} X_i", lambda X: np.einsum("ij,ij->i", X @ np.linalg.inv(X.T @ X), X)),
    "weighted mean of rows": (r"\frac{\sum_i p_i X_i}{\sum_i p_i}", lambda p, X: p @ X / p.sum()),
}


def formulas(_: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    random = rng.normal
    data = {name: random(size=ROWS) for name in "yuv"} | {"w": random(size=10) / 10, "mu": random(size=10)}
    data |= {"X": random(size=(ROWS, 10)), "S": np.cov(random(size=(10, 40))), "B": random(size=(10, 3))}
    data |= {"p": rng.uniform(size=ROWS), "c": rng.integers(1, 11, ROWS), "s": 1.5, "Y": random(size=(ROWS, 8))}
    data["M"] = random(size=(5, 10))
    for name, (formula, by_hand) in FORMULAS.items():
        function = derive.lambdify(formula, SHAPES)
        given = {argument: data[argument] for argument in function.arguments}
        np.testing.assert_allclose(function(**given), by_hand(**given), rtol=1e-7)
        times = _race(partial(function, **given), partial(by_hand, **given), repeats=9)
        yield against(f"{name}, n = 1e6", *times, "NumPy by hand", 1.5)
    y, i, n = sp.IndexedBase("y"), sp.Symbol("i", integer=True), sp.Symbol("n", integer=True)
    mean = sp.Sum(y[i], (i, 0, n - 1)) / n
    ours, plain = derive.lambdify(mean), sp.lambdify((y, n), mean)
    times = _race(lambda: ours(data["y"]), lambda: plain(data["y"], ROWS), repeats=3)
    yield against("a mean, n = 1e6", *times, "sympy.lambdify")
    few = data["y"][:10]
    times = _race(lambda: ours(few), lambda: np.mean(few), repeats=9, calls=1000)
    yield against("a mean, n = 10, with the checks on arguments", *times, "np.mean")


def _gelsy(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return scipy.linalg.lstsq(X, y, lapack_driver="gelsy")[0]


def solver(_: Path) -> Iterator[Row]:
    rng, solve = np.random.default_rng(0), derive.load("least-squares").lambdify()
    for n, d, most in ((50, 3, 2), (1000, 10, 2), (100_000, 50, 0.5), (ROWS, 10, 0.5)):
        for condition in (1, 1e4, 1e10):
            rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
            # In whole numbers y is exact, so the true solution is known.
            X = np.round(rng.normal(size=(n, d)) * np.geomspace(1, 1 / condition, d) @ rotation * 2**42)
            w = rng.integers(1, 9, d).astype(float)
            y = X @ w
            times = _race(partial(solve, X, y), partial(_gelsy, X, y), repeats=9, calls=max(1, 100_000 // X.size))
            yield against(f"least squares {n:,} x {d}, condition {condition:g}", *times, "gelsy", most)
            tracemalloc.start()
            found = solve(X, y).w
            copies = tracemalloc.get_traced_memory()[1] / X.nbytes
            tracemalloc.stop()
            ours, peer = (np.linalg.norm(estimate - w) / np.linalg.norm(w) for estimate in (found, _gelsy(X, y)))
            yield Row("  relative error", f"{ours:.1e}", f"{peer:.1e} gelsy", "", "<= gelsy", bool(ours <= peer))
            if n > 1000:
                yield Row("  further memory, in copies of X", f"{copies:.2f}", target="<= 2", met=copies <= 2)


def fit(scratch: Path) -> Iterator[Row]:
    import statsmodels.api as sm

    rng, path = np.random.default_rng(0), scratch / "million.csv"
    table = pd.DataFrame(rng.normal(size=(ROWS, 5)), columns=list("abcde"))
    table.assign(y=table @ np.arange(5) + 3 + rng.normal(size=ROWS)).to_csv(path, index=False)
    arguments = ["fit", "least-squares-offset", str(path), "--format", "json"]
    read = f"import pandas; t = pandas.read_csv({str(path)!r})"
    by_statsmodels = f"{read}; import statsmodels.api as sm; sm.OLS(t.pop('y'), sm.add_constant(t)).fit().bse"
    ours = best_run(*DERIVE, *arguments)
    what = "derive fit, 1e6 x 6 CSV, whole process"
    yield against(what, ours.seconds, best_run(sys.executable, "-c", read).seconds, "pandas, reading")
    yield against(
        "  the same", ours.seconds, best_run(sys.executable, "-c", by_statsmodels).seconds, "with statsmodels"
    )
    with contextlib.redirect_stdout(io.StringIO()):
        times = race(lambda: main(arguments), lambda: pd.read_csv(path), repeats=4)
    yield against("  after the imports", *times, "pandas, reading")
    table, report = pd.read_csv(path), json.loads(ours.output)
    peer = sm.OLS(table.pop("y"), sm.add_constant(table, prepend=False)).fit()
    for key, values in (("estimate", peer.params), ("standard_error", peer.bse)):
        gap = np.max(np.abs(np.array(list(report[key].values())) / values.to_numpy() - 1))
        yield Row(
            f"  {key.replace('_', ' ')}s, relative gap",
            f"{gap:.1e}",
            "from statsmodels",
            "",
            "<= 1e-9",
            bool(gap <= 1e-9),
        )
