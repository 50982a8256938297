"""The commands that derive, and `build`, as whole processes."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DERIVE, Row, best_run, run, within

REGRESSION = ("--param", "w in R^d", "--assume", "x_i in R^d")
MIXTURE = ("--param", "pi in R^K, mu in R^K, sigma^2 > 0", "--latent", "z")
NETWORK = "x in R^d, W_1 in R^(m x d), W_2 in R^(k x m), y in R^k"
REQUESTS = [
    ("mle", "theta*exp(-theta*x)", "--param", "theta > 0", "--support", "x >= 0"),
    ("mle", "p*(1-p)^x", "--param", "0 < p < 1", "--support", "x integer >= 0"),
    ("mle", "exp(-(x-mu)^2/(2*v))/sqrt(2*pi*v)", "--param", "mu real", "--param", "v > 0", "--support", "x real"),
    ("mle", "weibull"),
    ("mle", "y_i ~ N(w^T x_i + b, sigma^2)", "--param", "b real, sigma^2 > 0", *REGRESSION),
    ("mle", "y_i ~ Bernoulli(sigmoid(w^T x_i))", *REGRESSION),
    ("mle", "x_i ~ N(mu, Sigma)", "--param", "mu in R^d, Sigma in R^(d x d)"),
    ("map", "y_i ~ N(w^T x_i, sigma^2); w ~ N(0, tau^2 I)", *REGRESSION),
    ("posterior", "x_i ~ Poisson(lambda); lambda ~ Gamma(a, b)", "--param", "lambda"),
    ("posterior", "y_i ~ N(w^T x_i, sigma^2); w ~ N(0, tau^2 I)", *REGRESSION),
    ("em", "z_i ~ Categorical(pi); x_i ~ N(mu_{z_i}, sigma^2)", *MIXTURE),
    ("moments", "1/n sum_i (x_i - xbar)^2", "--model", "x_i ~ N(mu, sigma^2)", "--estimates", "sigma^2"),
    ("minimize", "||y - X w||^2 + lambda ||w||^2", "--wrt", "w", "--assume", "X in R^(n x d), lambda > 0"),
    ("maximize", "-sum_j p_j log(p_j)", "--wrt", "p", "--subject-to", "sum_j p_j = 1", "--assume", "p in R^K"),
    ("grad", "h = relu(W_1 x); 1/2 ||W_2 h - y||^2", "--wrt", "W_1,W_2", "--assume", NETWORK),
]


def deriving(scratch: Path) -> Iterator[Row]:
    times = [best_run(*DERIVE, *request, repeats=2).seconds for request in REQUESTS]
    yield within(f"a request, median of {len(times)}", statistics.median(times), 2)
    yield within("  the slowest", max(times), 10)
    yield within("derive build, the catalogue without PDFs", run(*DERIVE, "build", "-o", scratch).seconds, 45)
