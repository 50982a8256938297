"""What a student reads about a slip, and what declarations change."""

import numpy as np
import pytest

import derive
from derive.cli import main

SQUARE = "A, B in R^(n x n), x in R^n"
DESIGN = "X in R^(n x d), w in R^d, y in R^n"
RANDOM = "X and Y are random variables"


def step(formula, assume=""):
    return derive.check(rf"\[ {formula} \]", format="tex", assume=assume).steps[-1]


@pytest.mark.parametrize(
    ("formula", "assume", "sides"),
    [
        ("(a + b)^2 = a^2 + b^2", "", lambda a, b: ((a + b) ** 2, a**2 + b**2)),
        (r"\sum_{i=1}^n (x_i - c) = \sum_{i=1}^n x_i - c", "", lambda n, x, c: (sum(x[:n] - c), sum(x[:n]) - c)),
        ("(AB)^T = A^T B^T", SQUARE, lambda A, B: ((A @ B).T, A.T @ B.T)),
        (r"\nabla_x x^T A x = 2Ax", SQUARE, lambda A, x: ((A + A.T) @ x, 2 * A @ x)),
        (r"\nabla_w \|y - Xw\|^2 = 2X^T(y - Xw)", DESIGN, lambda X, y, w: np.outer([-2, 2], X.T @ (y - X @ w))),
        (r"\frac{d}{dx} \ln(1 + x^2) = \frac{1}{1 + x^2}", "", lambda x: (2 * x / (1 + x**2), 1 / (1 + x**2))),
        (r"\ln(p(1 - p)) = \ln p \ln(1 - p)", "0 < p < 1", lambda p: (np.log(p - p * p), np.log(p) * np.log(1 - p))),
    ],
)
def test_a_counterexample_can_be_redone_by_hand(formula, assume, sides):
    example = step(formula, assume).counterexample
    values = {name: np.array(number) for name, number in example.values.items()}
    left, right = sides(**values)
    assert not np.allclose(left, right)
    np.testing.assert_allclose([example.left, example.right], [left, right], rtol=1e-4)
    assert all(v.size <= 6 and np.all(abs(v) < 10) and np.all(v.round(2) == v) for v in values.values())


def test_a_counterexample_keeps_to_the_assumptions():
    values = step("AB = BA", "A, B in R^(n x n), A and B are symmetric").counterexample.values
    A, B = np.array(values["A"]), np.array(values["B"])
    assert np.array_equal(A, A.T)
    assert np.array_equal(B, B.T)
    assert not np.allclose(A @ B, B @ A)


def test_a_counterexample_violates_the_inequality():
    x = step(r"x^2 \ge x", "x > 0").counterexample.values["x"]
    assert 0 < x < 1


@pytest.mark.parametrize(
    ("formula", "assume", "slip"),
    [
        ("(a - b)^2 = a^2 + 2ab + b^2", "", "sign"),
        ("(a + b)^2 = a^2 + ab + b^2", "", "factor"),
        (r"\sum_{i=1}^n (x_i - \mu) = \sum_{i=1}^n x_i - \mu", "", "missing n"),
        (r"\nabla_w (y^T X w) = X y", DESIGN, "transpose"),
        ("(AB)^T = A^T B^T", SQUARE, "order"),
        (r"\sum_{i=1}^n x_i = x_n + \sum_{i=1}^{n-2} x_i", "", "index range"),
        (r"\nabla_x x^T A x = 2Ax", SQUARE, "symmetry"),
        ("E[XY] = E[X] E[Y]", RANDOM, "independence"),
        (r"\mathrm{Var}(cX) = c \mathrm{Var}(X)", f"{RANDOM}, c is a constant", "square"),
        (r"a^2 + b^2 \le 2ab", "a and b are real", "direction"),
    ],
)
def test_the_hint_names_the_slip(formula, assume, slip):
    found = step(formula, assume)
    assert found.verdict == "wrong"
    assert slip in found.slip
    assert found.hint


def test_one_slip_makes_one_report_that_marks_the_term():
    text = "(a - b)^2 = (a - b)(a - b)\n  = a^2 + 2ab + b^2\n  = (a + b)^2\n"
    steps = derive.check(text, format="txt").steps
    assert [step.verdict for step in steps] == ["tested", "wrong", "tested"]
    assert text[steps[1].fault.start : steps[1].fault.end].lstrip("+ ") == "2ab"


@pytest.mark.parametrize(
    ("formula", "shapes"),
    [
        ("X^T y = X y", ("n × d", "n × 1")),
        ("X^T X = X X^T", ("d × d", "n × n")),
        ("(Xw - y)^T = y^T - w^T", ("1 × n", "1 × d")),
    ],
)
def test_a_shape_error_names_both_shapes(formula, shapes):
    found = step(formula, DESIGN)
    assert found.verdict == "wrong"
    assert all(shape in found.message for shape in shapes), found.message


@pytest.mark.parametrize("assume", ["", "A in R^(n x d), w in R^d", "A in R^(d x d), w in R^d"])
def test_the_gradient_of_a_squared_norm_needs_its_factors_in_order(assume):
    assert step(r"\nabla_w (Aw)^T(Aw) = 2AA^Tw", assume).verdict == "wrong"
    assert step(r"\nabla_w (Aw)^T(Aw) = 2A^TAw", assume).verdict == "tested"


@pytest.mark.parametrize(
    ("formula", "too_little", "enough"),
    [
        (r"\nabla_x x^T A x = 2Ax", SQUARE, "A is symmetric"),
        (r"(Ax)^T(Ax) = x^T x", SQUARE, "A is orthogonal"),
        (r"x^T A x \ge 0", SQUARE, "A is positive definite"),
        ("E[XY] = E[X] E[Y]", RANDOM, "X and Y are independent"),
        (r"\sqrt{t^2} = t", "t is real", "t > 0"),
        (r"p^2 \le p", "p is real", "0 < p < 1"),
    ],
)
def test_the_assume_option_supplies_what_a_step_needs(formula, too_little, enough, tmp_path, capsys):
    path = tmp_path / "step.tex"
    path.write_text(rf"\[ {formula} \]")
    assert main(["check", "--strict", "--assume", too_little, str(path)]) == 1
    assert "0 tested" in capsys.readouterr().out
    assert main(["check", "--strict", "--assume", f"{too_little}, {enough}", str(path)]) == 0
    assert "1 tested" in capsys.readouterr().out


def undecided_in(text):
    return [each for each in derive.check(text, format="tex").steps if each.verdict == "undecided"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (r"c + W (X^T X)^{-1} X^T y", r"c + W b"),
        (r"\sum_{i=1}^n (y_i - m_i)^2", r"\sum_{i=1}^n (y_i - a - b x_i)^2"),
        (r"\frac{1}{n} \sum_{i=1}^n E[(U_i - m)^2]", r"\frac{1}{n} \sum_{i=1}^n v^2"),
    ],
)
def test_stating_the_equation_that_a_hint_asks_for_settles_the_step(before, after):
    chain = rf"\begin{{align*}} Q &= {before} \\ &= {after} \end{{align*}}"
    (found,) = undecided_in(chain)
    equation = found.hint.removeprefix("it holds if ").partition(": check")[0]
    assert derive.check(f"Suppose that ${equation}$. Then {chain}", format="tex").steps[-1].verdict == "tested"


def test_an_undecided_step_lists_the_names_that_nothing_relates():
    (found,) = undecided_in(r"\begin{align*} Q &= c + u v \\ &= c + 2 r + s \end{align*}")
    assert "r and s in place of u and v" in found.message


def test_no_hint_equates_the_objectives_of_two_optima():
    (found,) = undecided_in(
        r"\[ z = \arg\max_{A \subset B} \prod_i f_i(A) = \arg\max_{A \subset B} \sum_i \ln f_i(A) \]"
    )
    assert r"holds if \prod" not in found.hint


def test_an_old_definition_is_named_with_its_line():
    text = (
        "\\section{One}\nLet $g(x) = x^2 + 1$.\n\\section{Two}\n"
        "\\begin{align*} Q &= c + g(t) \\\\ &= c + \\frac{e^t}{1 + t^2} \\end{align*}"
    )
    (found,) = undecided_in(text)
    assert "g(t)" in found.message
    assert "define it again" in found.hint
    assert [use.span.text for use in found.uses] == ["g(x) = x^2 + 1"]


def test_stating_the_law_that_a_hint_asks_for_settles_the_step():
    chain = r"\begin{align*} Q &= E[(Z + 1)^2] + c \\ &= 2 + c \end{align*}"
    (found,) = undecided_in(chain)
    assert found.code == "unknown-law"
    law = found.hint.split('"')[1]
    assert (
        derive.check(f"Let ${law.replace('~', chr(92) + 'sim')}$. {chain}", format="tex").steps[-1].verdict == "tested"
    )


def test_a_bare_statement_is_taken_once_the_hint_is_followed():
    statement = r"\[ E[u_i \mid z_i] + k(z_i) = 0 \]"
    (found,) = undecided_in(f"Moreover {statement}")
    assert '"assume"' in found.hint
    assert derive.check(f"Assume {statement}", format="tex").steps[-1].verdict == "given"


def test_a_derivative_of_a_name_with_no_formula_asks_for_that_formula():
    (found,) = undecided_in(r"\begin{align*} Q &= \frac{\partial F}{\partial y} + c \\ &= 8 x^2 y + c \end{align*}")
    assert "F as a formula in y" in found.hint
