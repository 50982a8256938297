"""Correct digits on NIST's Statistical Reference Datasets."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.linalg

import derive
from benchmarks.measure import Row

FEWEST = {"Filip": 7}  # rounding its powers of x to float64 already costs the rest


def digits(found: np.ndarray, certified: list[str] | str) -> float:
    """In the worst entry. The certified values have 15."""
    return float(-np.log10(max(np.max(np.abs(found / np.array(certified, dtype=float) - 1)), 1e-15)))


def nist(folder: Path) -> Iterator[Row]:
    import statsmodels.api as sm

    peers = {
        "NumPy": lambda X, y: np.linalg.lstsq(X, y)[0],
        "SciPy": lambda X, y: scipy.linalg.lstsq(X, y, lapack_driver="gelsy")[0],
        "statsmodels": lambda X, y: sm.OLS(y, X).fit(method="qr").params,
    }
    solve = derive.load("least-squares").lambdify()
    for name, model in json.loads((folder / "certified.json").read_text()).items():
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        y, X = table[:, 0], table[:, 1:]
        X = X if model["degree"] is None else X ** np.arange(1, model["degree"] + 1)
        X = np.column_stack([np.ones(len(y)), X]) if model["intercept"] else X
        ours, fewest = digits(solve(X=X, y=y).w, model["coefficients"]), FEWEST.get(name, 13)
        best, peer = max((digits(method(X, y), model["coefficients"]), peer) for peer, method in peers.items())
        yield Row(
            f"{name}, correct digits",
            f"{ours:.1f}",
            f"{best:.1f} {peer}, best of 3",
            "",
            f">= {fewest}",
            ours >= fewest,
        )
    gaussian = derive.load("gaussian").lambdify()
    for name, certified in json.loads((folder / "certified_univariate.json").read_text()).items():
        x = np.loadtxt(folder / f"{name}.csv", skiprows=1)
        ours, peer = (
            round(digits(np.sqrt(variance * len(x) / (len(x) - 1)), certified["sample_sd"]), 1)
            for variance in (gaussian(x=x).sigma2, np.var(x))
        )
        is_hardest = name == "NumAcc4"
        target, met = (">= np.var", ours >= peer) if is_hardest else ("", None)
        yield Row(f"{name}, digits of the deviation", f"{ours:.1f}", f"{peer:.1f} np.var", "", target, met)
