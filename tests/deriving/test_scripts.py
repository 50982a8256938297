"""Users' own scripts, through `Derivation` and through the commands."""

import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import derive
from derive import Derivation
from derive.algebra import rules
from derive.algebra.build import index, vector
from derive.algebra.nodes import Expectation, Law, Norm, Variance
from derive.cli import main

n, d, i = map(index, "ndi")
a, b = sp.symbols("a b", real=True)
MANUAL = Path(__file__).parents[2] / "docs" / "deriving.md"
GOOD = """
import sympy as sp
from derive import Derivation

t = sp.Symbol("t", real=True)
page = Derivation("A parabola & its 100% lowest point")
page.define("f(t)", (t - 3) ** 2 + t).differentiate(t).set_to_zero().solve_for(t)
"""


def files(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_symbols_are_declared_when_the_script_has_no_set_up():
    k, theta = index("k"), sp.Symbol("theta", positive=True)
    coin = Derivation("A coin", assume=[theta < 1, k < n])
    log_likelihood = coin.define(r"\ell(\theta)", sp.log(theta**k * (1 - theta) ** (n - k))).apply(rules.split_log)
    log_likelihood.differentiate(theta).apply(rules.common_denominator).set_to_zero().solve_for(theta)
    assert "Let $k$ and $n$ be positive integers." in coin.latex()
    assert coin.result == {"theta": k / n}
    assert coin.steps[0].verdict == "given"
    assert [step.verdict for step in coin.steps if step.reason] == ["proved"] * 5
    assert coin.steps[-1].latex == r"\hat{\theta} = \frac{k}{n}"
    assert coin.steps[-1].reason == "divide by $n$"


def test_matrices_are_declared():
    A, u, w = sp.MatrixSymbol("A", d, d), vector("u", d), vector("w", d)
    page = Derivation("Nearest point", definite=[A])
    page.define("J(w)", Norm(A * w - u) ** 2).differentiate(w).set_to_zero().solve_for(w)
    assert "wrong" not in {step.verdict for step in page.steps}
    assert page.lambdify()(A=np.diag([2, 4]), u=[2, 2]).w == pytest.approx([1, 0.5])


def test_random_variables_are_declared():
    x, rate = sp.IndexedBase("x", integer=True, nonnegative=True), sp.Symbol("r", positive=True)
    page = Derivation("Counts", random={x: Law("poisson", rate)})
    total = sp.Sum(x[i], (i, 1, n))
    page.consider(Variance(2 * total) + Expectation(total)).apply(rules.take_moments).conclude("v")
    assert page.steps[0].verdict in ("proved", "tested")
    assert page.result == {"v": 5 * n * rate}


def test_a_faulty_rule_cannot_vouch_for_itself():
    @rules.rule("wishful thinking")
    def freshman(expr, context):
        return sp.Add(*[term**expr.exp for term in expr.base.args])

    page = Derivation("Dream")
    page.consider((a + b) ** 2).apply(freshman)
    with pytest.raises(ValueError, match=r"a² \+ b².*wishful thinking.*is wrong"):
        page.latex()


def test_a_line_added_after_a_check_is_checked_too():
    page = Derivation("Square")
    line = page.consider((a + b) ** 2).apply(rules.distribute)
    assert len(page.steps) == 1
    line.rewrite(a**2, "a slip")
    with pytest.raises(ValueError, match="is wrong"):
        page.text()


def test_an_empty_step_is_refused():
    with pytest.raises(ValueError, match="changes nothing"):
        Derivation("Nothing").consider(a + b).apply(rules.split_log)


def test_numbers_that_disagree_stop_the_page():
    page = Derivation("Twice")
    line = page.define("f", 2 * a)
    page.compute("At 3:", {"a": 3}, {line: lambda a: a * a})
    with pytest.raises(ValueError, match="is 6.0, but its reference gives 9.0"):
        page.markdown()


def test_a_simulation_that_disagrees_stops_the_page():
    page = Derivation("Noise")
    page.simulate("Draws:", lambda generator: generator.normal(0, 1.1), {}, variance=page.claim(Variance(a), 1))
    with pytest.raises(ValueError, match="but simulation gives"):
        page.markdown()


def test_a_derivation_renders_itself_in_jupyter():
    assert "$$\n\\begin{aligned}" in derive.load("ridge")._repr_markdown_()


def test_building_a_script(tmp_path, capsys):
    (tmp_path / "my first.py").write_text(GOOD)
    assert main(["build", str(tmp_path / "my first.py"), "bernoulli", "-o", str(tmp_path / "out")]) == 0
    assert {"my-first.tex", "my-first.md", "my-first.py", "bernoulli-1.png"} < set(files(tmp_path / "out"))
    assert "A parabola &amp; its 100% lowest point" in (tmp_path / "out" / "index.html").read_text()
    assert main(["check", "--strict", str(tmp_path / "out")]) == 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (GOOD + "1 / 0\n", r"bad\.py:8: ZeroDivisionError"),
        (GOOD + "def (\n", r"bad\.py:8: SyntaxError"),
        (GOOD + "raise SystemExit(0)\n", r"bad\.py:8: SystemExit"),
        (GOOD + "page.consider(t**2).rewrite(2 * t, 'oops')\n", r"bad\.py: the line .* is wrong"),
        ("x = 1\n", "must make one Derivation"),
        ("\0\x01\xff", r"bad\.py"),
    ],
)
def test_a_failed_build_says_why_and_changes_nothing(tmp_path, capsys, script, message):
    (tmp_path / "good.py").write_text(GOOD)
    (tmp_path / "bad.py").write_text(script, encoding="latin-1")
    out = tmp_path / "out"
    out.mkdir()
    (out / "good.tex").write_text("earlier")
    assert main(["build", str(tmp_path / "good.py"), str(tmp_path / "bad.py"), "-o", str(out)]) == 2
    (error,) = capsys.readouterr().err.splitlines()
    assert re.search(message, error)
    assert files(out) == {"good.tex": b"earlier"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "gausian"], "did you mean gaussian?"),
        (["build", "zzz"], "`derive list`"),
        (["build", "missing.py"], "missing.py: no such file"),
        (["build", "notes.txt"], "not a Python script"),
        (["build", "good.py", "-o", "."], "could overwrite good.py"),
        (["build", "good.py", "-o", "notes.txt"], "is a file"),
        (["build", "good.py", "--pdf"], "apt install latexmk"),
    ],
)
def test_a_bad_call_gets_one_message(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    Path("good.py").write_text(GOOD)
    Path("notes.txt").write_text("notes")
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
    assert files(tmp_path) == {"good.py": GOOD.encode(), "notes.txt": b"notes"}


def test_list_and_show(capsys):
    assert main(["list"]) == 0
    assert re.search(r"^least-squares-offset +Least squares with an offset", capsys.readouterr().out, re.MULTILINE)
    for form, expected in {"text": "ŵ = (XᵀX)⁻¹Xᵀy", "tex": r"\begin{align*}", "md": "```math"}.items():
        assert main(["show", "least-squares", "--format", form]) == 0
        shown = capsys.readouterr().out
        assert expected.replace("ŵ", "w\u0302") in shown and "documentclass" not in shown


def test_the_manual_names_every_rule():
    manual = MANUAL.read_text("utf-8")
    assert [name for name in rules.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []
