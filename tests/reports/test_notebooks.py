"""The magic, and the values that show themselves, in IPython's own shell."""

import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import sympy
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import derive

NOTEBOOK = Path(__file__).parents[2] / "docs" / "example.ipynb"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # which the shell replaces
        shell = InteractiveShell.instance()
        shell.display_formatter.active_types = shell.display_formatter.format_types
        shell.run_line_magic("load_ext", "derive")
        yield shell
        InteractiveShell.clear_instance()


def shown(shell, value):
    return shell.display_formatter.format(value)[0]


def test_the_example_notebook_runs(shell, monkeypatch):
    monkeypatch.chdir(NOTEBOOK.parent)
    cells = ["".join(cell["source"]) for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"] if "outputs" in cell]
    runs = [shell.run_cell(cell, store_history=True) for cell in cells if "latex" not in cell or find_spec("latexify")]
    assert all(run.success for run in runs)
    names = shell.user_ns
    assert [step.verdict for step in names["report"].steps if step.line > 3] == ["tested", "wrong"]
    assert names["own"].ok and names["own"].counts["tested"] == 2
    assert names["estimate"].sigma2 == pytest.approx(names["data"].var())


def test_a_cell_is_judged_and_typeset(shell):
    shell.user_ns["A"] = "no Python goes into the options"
    line, cell = r'--assume "$A \in \mathbb{R}^{n \times n}$, $A$ is symmetric"', "$$A^T = A$$\n$$A + A^T = 3A$$"
    report = shell.run_cell_magic("check", line, cell)
    assert [(step.line, step.verdict) for step in report.steps][-1] == (3, "wrong")
    forms = shown(shell, report)
    assert '<mo class="wrong"' in forms["text/html"] and "it holds with" in forms["text/plain"]
    assert "it holds with" not in str(shown(shell, shell.run_cell_magic("check", line + " --hints", cell)))


@pytest.mark.parametrize(
    ("line", "named"), [("--strange", "--strange"), ('--assume "x is purple"', "purple"), ("'", "quot")]
)
def test_an_option_that_is_not_understood_is_refused(shell, line, named):
    with pytest.raises(UsageError, match=named):
        shell.run_cell_magic("check", line, "x + x = 2x")


def test_a_function_shows_what_it_computes(shell):
    function = derive.lambdify("sum_{i=1}^n (x_i - m)^2 / n")
    formula = re.search(r"\\mathtt\{formula\(m, x\)\} &= (.*) \\end", shown(shell, function)["text/latex"])[1]
    assert derive.lambdify(formula)(m=1, x=[2, 4]) == function(m=1, x=[2, 4]) == 5
    several = derive.lambdify({"the_sum": sympy.Symbol("a") + 1, "twice": 2 * sympy.Symbol("a")})
    assert r"\mathtt{{.}the\_sum} &= a + 1" in shown(shell, several)["text/latex"]


def test_code_as_latex_is_still_a_str(shell):
    pytest.importorskip("latexify")

    def halved(x):
        return x / 2

    latex = derive.code_to_latex(halved, "x in R")
    assert isinstance(latex, str) and json.dumps(latex) == json.dumps(r"\frac{x}{2}")
    assert shown(shell, latex)["text/latex"] == r"$\displaystyle \frac{x}{2}$"
