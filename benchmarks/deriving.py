"""`derive mle`, `grad`, `minimize` and `build`, as whole processes."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import DERIVE, Row, best_run, run, within

DENSITIES = [
    ("theta*exp(-theta*x)", "--param", "theta > 0", "--support", "x >= 0"),
    ("p*(1-p)^x", "--param", "0 < p < 1", "--support", "x integer >= 0"),
    ("x/sigma^2*exp(-x^2/(2*sigma^2))", "--param", "sigma > 0", "--support", "x > 0"),
    ("alpha/x^(alpha+1)", "--param", "alpha > 0", "--support", "x >= 1"),
    ("exp(-(x-mu)^2/(2*v))/sqrt(2*pi*v)", "--param", "mu real", "--param", "v > 0", "--support", "x real"),
]
RIDGE = ("||y - X w||^2 + lambda ||w||^2", "--wrt", "w", "--assume", "X in R^(n x d), y in R^n, w in R^d, lambda > 0")


def deriving(scratch: Path) -> Iterator[Row]:
    times = [best_run(*DERIVE, "mle", *density, repeats=2).seconds for density in DENSITIES]
    yield within(f"derive mle, median of {len(times)} densities", statistics.median(times), 3)
    yield within("  the slowest", max(times))
    for command in ("grad", "minimize"):
        yield within(f"derive {command}, ridge objective", best_run(*DERIVE, command, *RIDGE, repeats=2).seconds)
    yield within("derive build, the catalogue without PDFs", run(*DERIVE, "build", "-o", scratch).seconds, 45)
