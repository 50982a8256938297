"""The shipped derivations: their results, their committed outputs, and that the check of them can fail."""

import os
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import derive
from derive.cli import main
from derive.deriving.building import build
from derive.deriving.catalogue import shipped
from derive.deriving.folder import Folder
from derive.output.writeups import pdf, tex

OUTPUTS = Path(__file__).parents[2] / "outputs"
GENERATOR = np.random.default_rng(7)
X, y, a, w = GENERATOR.normal(3, 2, (30, 4)), GENERATOR.normal(size=30), GENERATOR.uniform(1, 3, 30), np.ones(4) / 9
WITH_OFFSET = np.linalg.lstsq(np.column_stack([X, np.ones(30)]), y)[0]
P = 1 / (1 + np.exp(-X @ w))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of the whole catalogue, and each derivation by name: made and verified once for all these tests."""
    folder, derivations = tmp_path_factory.mktemp("outputs"), {}
    build([], folder, progress=derivations.__setitem__)
    return folder, derivations


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("bernoulli", {"k": 2, "n": 5}, {"theta": 0.4}),
        ("bernoulli-properties", {"theta": 0.2, "n": 4}, {"mean": 0.2, "variance": 0.04, "standard_error": 0.2}),
        (
            "asymptotics",
            {"theta": 0.2, "sigma": 2},
            {"information_theta": 6.25, "information_mu": 1 / 4, "information_sigma2": 1 / 32},
        ),
        ("tail-bound", {"n": 100, "epsilon": 0.1, "delta": 0.01}, {"bound": 0.25, "N": 2500}),
        ("gaussian", {"x": y}, {"mu": y.mean(), "sigma2": y.var()}),
        (
            "gaussian-properties",
            {"x": y, "sigma": 2},
            {"variance_mu": 4 / 30, "expected_sigma2": 4 * 29 / 30, "corrected": y.var(ddof=1)},
        ),
        (
            "gradient-rules",
            {"A": X, "b": y, "w": w},
            {"gradient_f": 2 * w, "gradient_g": 2 * X.T @ X @ w, "gradient_h": 2 * X.T @ (X @ w + y)},
        ),
        ("slope", {"x": [2, 0, -3, 1], "y": [0, -1, 0, 2]}, {"m": 1 / 7}),
        ("line", {"x": [-1, 7, -5, 1.5], "y": [2.5, -1.5, 4.5, 1.25]}, {"m": -0.5, "b": 2}),
        ("line", {"x": 1e9 + np.arange(4), "y": [0, 2, 4, 6]}, {"m": 2, "b": -2e9}),
        ("least-squares", {"X": X, "y": y}, {"w": np.linalg.lstsq(X, y)[0]}),
        ("least-squares-offset", {"X": X, "y": y}, {"w": WITH_OFFSET[:4], "b": WITH_OFFSET[4]}),
        ("least-squares-mle", {"X": X, "y": y}, {"w": np.linalg.lstsq(X, y)[0]}),
        ("least-squares-properties", {"X": X, "sigma": 3}, {"covariance": 9 * np.linalg.inv(X.T @ X)}),
        ("poisson", {"x": [1, 2, 6], "lambda_": 4}, {"lambda_": 3, "information": 1 / 4}),
        ("exponential", {"x": [1, 2, 6], "lambda_": 4}, {"lambda_": 1 / 3, "information": 1 / 16}),
        ("categorical", {"c": [1, 3, 4]}, {"theta": np.array([1, 3, 4]) / 8}),
        ("bernoulli-map", {"k": 3, "n": 10, "alpha": 2, "beta": 4}, {"theta": 4 / 14}),
        ("ridge", {"X": X, "y": y, "lambda_": 2}, {"w": np.linalg.solve(X.T @ X + 2 * np.eye(4), X.T @ y)}),
        ("weighted-least-squares", {"X": X, "y": y, "a": a}, {"w": np.linalg.solve(a * X.T @ X, a * X.T @ y)}),
        ("logistic", {"X": X, "y": y > 0, "w": w}, {"gradient": (P - (y > 0)) @ X, "hessian": P * (1 - P) * X.T @ X}),
        ("multivariate-gaussian", {"x": X}, {"mu": X.mean(axis=0), "Sigma": np.cov(X.T, ddof=0)}),
        ("bias-variance", {"f": 3, "m": 1, "sigma": 3, "tau": 5}, {"error": 38}),
        (
            "regression-variance",
            {"X": X, "y": y},
            {"w": np.linalg.lstsq(X, y)[0], "sigma2": np.linalg.lstsq(X, y)[1][0] / 30},
        ),
        (
            "bayesian-regression",
            {"X": [[1], [2]], "y": [1, 3], "sigma": 1, "tau": 1},
            {"mean": [7 / 6], "variance": np.array([[1 / 6]])},
        ),
        (
            "gaussian-mixture",
            {"x": [-101, -99, 97, 100, 103], "pi": [0.5, 0.5], "mu": [-90, 90], "sigma": [1, 1]},
            {"pi": [0.4, 0.6], "mu": [-100, 100], "sigma2": [1, 6]},
        ),
    ],
)
def test_results_agree_with_numpy(built, name, data, expected):
    result = built[1][name].lambdify()(**data)
    assert result._fields == tuple(expected)
    for field, value in expected.items():
        assert getattr(result, field) == pytest.approx(value)


def test_a_result_is_a_sympy_expression_in_the_data_alone():
    k, n = sp.symbols("k n", positive=True, integer=True)
    assert derive.load("bernoulli").result == {"theta": k / n}
    assert {str(symbol) for symbol in derive.load("least-squares-offset").result["b"].free_symbols} == {"X", "y", "n"}


def test_all_build_and_most_steps_are_proved(built):
    folder, derivations = built
    assert len(list(folder.glob("*.tex"))) == len(list(folder.glob("*.md"))) == len(shipped()) == 29
    verdicts = [step.verdict for each in derivations.values() for step in each.steps if step.verdict != "given"]
    assert verdicts.count("proved") >= 0.8 * len(verdicts)


def test_the_committed_outputs_are_fresh(built):
    def texts(folder):
        return {
            file.name: file.read_text("utf-8") for file in folder.iterdir() if file.suffix in (".tex", ".md", ".py")
        }

    fresh, committed = texts(built[0]), texts(OUTPUTS)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    assert not stale, "run `derive build`"


def test_a_build_may_replace_the_committed_outputs(tmp_path):
    changed = [tmp_path / file.name for file in OUTPUTS.iterdir() if file.suffix in (".tex", ".md", ".py", ".png")]
    for file in changed:
        file.write_text("a later version")
    assert not Folder(shutil.copytree(OUTPUTS, tmp_path / "outputs")).install(changed)


def test_every_markdown_write_up_passes_a_strict_check(built, capsys):
    assert main(["check", "--strict", *map(str, sorted(built[0].glob("*.md")))]) == 0, capsys.readouterr().out


def test_a_built_module_runs_alone(built):
    source = built[0] / "least-squares.py"
    assert not re.search(r"import (derive|sympy)|from (derive|sympy)", source.read_text("utf-8"))
    assert runpy.run_path(str(source))["compute"](X=X, y=y).w == pytest.approx(np.linalg.lstsq(X, y)[0])


@pytest.mark.skipif(not shutil.which("latexmk"), reason="needs latexmk")
@pytest.mark.parametrize(
    "name", ["least-squares-mle", "line", "convexity", "multivariate-gaussian", "gaussian-mixture"]
)
def test_the_widest_pages_stay_within_the_margins(built, name):
    pdf.compile_pdf(built[0] / f"{name}.tex")
    assert "Overfull" not in (built[0] / f"{name}.log").read_text(errors="replace")


@pytest.mark.skipif(not shutil.which("latexmk"), reason="needs latexmk")
def test_pasted_fragments_fit_a_default_article(built, tmp_path):
    pages = [built[1][name] for name in ("least-squares-properties", "multivariate-gaussian", "bayesian-regression")]
    pages.append(derive.map("x_i ~ N(mu, Sigma); mu ~ N(m, S)", param="mu in R^d"))
    shapes = "W in R^(k x d), b in R^k, x_i in R^d, y_i in R^k"
    pages.append(derive.minimize("sum_i ||y_i - W x_i - b||^2", wrt="W,b", assume=shapes))
    assert r"\hat{b} := \bar{y} - \hat{W} \bar{x}" in [step.latex for step in pages[-1].steps]
    body = "".join(page.latex() for page in pages)
    source = tmp_path / "pasted.tex"
    source.write_text(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}", "utf-8"
    )
    pdf.compile_pdf(source)
    assert "Overfull" not in (tmp_path / "pasted.log").read_text(errors="replace")


def flips(page):
    """The write-up with one sign changed in one derived row, for each row and each sign. It ends with that display."""
    source, rows = tex.located(page)
    lines = source.split("\n")
    for number, row in rows.items():
        line = lines[number - 1]
        start = line.find(row.right, line.find("&"))
        if row.given or row.sign == r"\ne" or start < 0:
            continue
        if row.right == "0":
            turned = {"<": ">", ">": "<", r"\le": r"\ge", r"\ge": r"\le"}.get(row.sign)
            changes = [line.replace(f"{row.sign} 0", f"{turned} 0")] if turned else []
        else:
            signs = [start + sign.start() for sign in re.finditer(r"[-+](?!1\})", row.right)]
            changes = [line[:at] + "+-"[line[at] == "+"] + line[at + 1 :] for at in signs]
            if not changes and row.sign != r"\sim":
                changes = [f"{line[:start]}-{line[start:]}"]
        end = next(at for at in range(number, len(lines)) if lines[at].startswith(r"\end{"))
        for changed in changes:
            yield number, changed, "\n".join([*lines[: number - 1], changed, *lines[number : end + 1]])


@pytest.mark.parametrize("name", list(shipped()))
def test_a_flipped_sign_is_caught_at_its_line(built, name):
    """Two flips a page, or all with FULL_SWEEP=1. Some leave the line true, as in Var(X - b), and are then proved."""
    cases = list(flips(built[1][name].page))
    sample = cases if os.environ.get("FULL_SWEEP") else cases[len(cases) // 3 :: len(cases) // 3 + 1]
    verdicts = {
        changed: {step.verdict for step in derive.check(source, format="tex", prove=True).steps if step.line == number}
        for number, changed, source in sample
    }
    assert sample
    assert {line: found for line, found in verdicts.items() if "wrong" not in found and found != {"proved"}} == {}
