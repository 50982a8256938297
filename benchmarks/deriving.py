"""The commands that derive, and `build`, as whole processes; and how a request's time grows with its size."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import derive
from benchmarks.checking import MOST_GROWTH
from benchmarks.measure import DERIVE, Row, against, best_run, race, run, within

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


def _constants(count: int) -> None:
    derive.minimize(" + ".join(f"(x - a_{{{k}}})^2" for k in range(1, count + 1)), "x")


def _variables(count: int, coupled: bool = False) -> None:
    names = [f"x_{{{k}}}" for k in range(1, count + 1)]
    gaps = [f"{name} - {before}" if coupled else name for name, before in zip(names, ["1", *names], strict=False)]
    derive.minimize(" + ".join(f"({gap} - {k})^2" for k, gap in enumerate(gaps, 1)), ",".join(names))


def _gradient(count: int, term: str) -> None:
    names = [f"x_{{{k}}}" for k in range(1, count + 1)]
    pairs = enumerate(zip(names, ["1", *names], strict=False), 1)
    derive.grad(" + ".join(term.format(k=k, x=name, before=before) for k, (name, before) in pairs), ",".join(names))


def _wrong_answers(count: int, formula: str) -> None:
    solutions, submission = (
        "\n".join(rf"\section*{{Problem {k}}} \[ \boxed{{y = {k + slip} {formula}}} \]" for k in range(1, count + 1))
        for slip in (0, count)
    )
    if {answer.verdict for answer in derive.check(submission, answers=solutions).answers} != {"differs"}:
        raise RuntimeError("a wrong answer was not marked as one")


# What grows, the larger size, and the request. The smaller size is a tenth.
GROWTHS: list[tuple[str, int, Callable[[int], None]]] = [
    ("constants in an objective", 30, _constants),
    ("variables in an objective", 20, _variables),
    ("variables, each coupled to the next", 20, partial(_variables, coupled=True)),
    ("variables in a gradient, chained squares", 30, partial(_gradient, term="({x} - {before})^2")),
    ("variables in a gradient, logistic terms", 20, partial(_gradient, term="log(1 + exp(-{k} {x}))")),
    ("wrong answers, rational functions", 80, partial(_wrong_answers, formula="x^2 + 1/x")),
    ("wrong answers, with a sum in each", 80, partial(_wrong_answers, formula=r"\sum_{i=1}^n x_i")),
]


def requests(scratch: Path) -> Iterator[Row]:
    """CPU time for a request of ten times the size, at its best of three."""
    from sympy.core.cache import clear_cache

    def afresh(request: Callable[[int], None], size: int) -> None:
        clear_cache()
        request(size)

    for what, size, request in GROWTHS:
        contestants = (partial(afresh, request, each) for each in (size // 10, size))
        small, large = race(*contestants, repeats=3, clock=time.process_time)
        yield against(f"{size} {what}", large, small, "for a tenth", MOST_GROWTH)
