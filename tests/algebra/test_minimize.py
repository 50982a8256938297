"""`derive.minimize` against SciPy's optimiser, and both commands as a user runs them."""

import json
import threading

import numpy as np
import pytest
import sympy as sp
from numpy.linalg import norm
from scipy import optimize

import derive
from derive.cli import main
from derive.deriving.recipes.limit import OutOfTime, time_limit

RNG = np.random.default_rng(1)
X, y, x, a = RNG.normal(size=(8, 3)), RNG.normal(size=8), RNG.normal(size=8), RNG.uniform(1, 2, size=8)
S, c = X.T @ X, RNG.normal(size=3)
DATA = {"X": X, "y": y, "x": x, "a": a, "S": S, "c": c, "lambda_": 0.6}
SHAPES = "X in R^(n x d), y in R^n, w in R^d"

# The objective, its variables and declarations, the same in NumPy on one flat vector, and that vector's length.
OBJECTIVES = [
    ("||y - X w||^2", "w", SHAPES, lambda p: norm(y - X @ p) ** 2, 3),
    ("||y - X w||^2 + lambda ||w||^2", "w", "", lambda p: norm(y - X @ p) ** 2 + 0.6 * p @ p, 3),
    ("w^T S w / 2 - c^T w", "w", "S is positive definite", lambda p: p @ S @ p / 2 - c @ p, 3),
    (r"\sum_i (y_i - x_i^T w)^2", "w", SHAPES, lambda p: norm(y - X @ p) ** 2, 3),
    (r"\|y - X w - b \mathbf{1}\|^2", "w, b", SHAPES + ", b real", lambda p: norm(y - X @ p[:3] - p[3]) ** 2, 4),
    (r"\sum_i a_i (x_i - m)^2", "m", "a_i > 0", lambda p: a @ (x - p[0]) ** 2, 1),
    (r"\sum_i (y_i - m x_i - b)^2", "m, b", "", lambda p: norm(y - p[0] * x - p[1]) ** 2, 2),
    ("u^2 + u v + v^2 - 3u", "u, v", "", lambda p: p[0] ** 2 + p[0] * p[1] + p[1] ** 2 - 3 * p[0], 2),
    ("u^2 + v^2 + t^2 - u v - 2t", "u, v, t", "", lambda p: p @ p - p[0] * p[1] - 2 * p[2], 3),
    ("1/t + lambda t", "t", "t > 0", lambda p: 1 / p[0] + 0.6 * p[0], 1),
    ("t + 4/t", "t", "t > 0", lambda p: p[0] + 4 / p[0], 1),
    ("t log(t)", "t", "", lambda p: p[0] * np.log(abs(p[0])), 1),
    ("t exp(t)", "t", "", lambda p: p[0] * np.exp(p[0]), 1),
    ("3t^4 - 4t^3 - 12t^2", "t", "", lambda p: 3 * p[0] ** 4 - 4 * p[0] ** 3 - 12 * p[0] ** 2, 1),
]


@pytest.mark.parametrize(("objective", "wrt", "assume", "reference", "size"), OBJECTIVES)
def test_agrees_with_a_numerical_search(objective, wrt, assume, reference, size):
    derivation = derive.minimize(objective, wrt, assume)
    function = derivation.lambdify(*wrt.split(", "))
    found = np.hstack(function(**{name: DATA[name] for name in function.arguments}))
    np.testing.assert_allclose(found, optimize.minimize(reference, np.full(size, 0.9), tol=1e-9).x, atol=1e-4)
    assert "global minimum" in " ".join(derivation.text().split())


@pytest.mark.parametrize("size", [3, 5, 8])
@pytest.mark.parametrize(("optimise", "sign"), [(derive.minimize, ""), (derive.maximize, "-")])
def test_a_quadratic_in_many_coupled_numbers_agrees_with_least_squares(size, optimise, sign):
    rng = np.random.default_rng(size)
    rows, targets = rng.integers(1, 5, (size + 1, size)), rng.integers(1, 9, size + 1)
    names = [f"x_{k}" for k in range(1, size + 1)]
    sums = [" + ".join(f"{weight} {name}" for weight, name in zip(row, names, strict=True)) for row in rows]
    squares = " + ".join(f"({total} - {target} c)^2" for total, target in zip(sums, targets, strict=True))
    found = optimise(f"{sign}({squares})", ",".join(names)).lambdify(*names)(c=1.5)
    np.testing.assert_allclose(found, np.linalg.lstsq(rows, 1.5 * targets)[0])


@pytest.mark.parametrize("objective", ["u^2 + v^2 + t^2 + 3 u v", "(u - v)^2 + (v - t)^2 + u"])
def test_a_coupled_quadratic_with_no_minimum_is_refused(objective):
    with pytest.raises(ValueError, match="no minimum|cannot show"):
        derive.minimize(objective, "u, v, t")


@pytest.mark.parametrize("weight", [0.5, 50])
def test_a_penalty_on_the_length_shrinks_the_vector_or_makes_it_zero(weight):
    function = derive.minimize("||w - c||^2 + lambda ||w||", "w", "w in R^d, lambda > 0").lambdify()
    np.testing.assert_allclose(function(c=c, lambda_=weight).w, c * max(0, 1 - weight / (2 * norm(c))), atol=1e-8)


@pytest.mark.parametrize(
    ("objective", "assume", "reference", "size"),
    [
        ("||y - X p||^2", "X in R^(n x d)", lambda p: norm(y - X @ p) ** 2, 3),
        ("sum_j p_j (log(p_j / a_j) + y_j)", "a_j > 0", lambda p: p @ (np.log(np.abs(p) / a) + y), 8),
    ],
)
def test_weights_that_add_up_to_one(objective, assume, reference, size):
    function = derive.minimize(objective, "p", assume, subject_to="sum_j p_j = 1").lambdify()
    total, bounds = {"type": "eq", "fun": lambda p: p.sum() - 1}, [(1e-9, 1)] * size if "log" in objective else None
    best = optimize.minimize(reference, np.full(size, 1 / size), constraints=total, bounds=bounds, tol=1e-12)
    np.testing.assert_allclose(function(**{name: DATA[name] for name in function.arguments}).p, best.x, atol=1e-5)


@pytest.mark.parametrize("extra", [0, 1])
def test_an_interval_with_named_ends_is_heeded_and_must_not_be_empty(extra):
    function = derive.minimize("(t - c)^2" + " + exp(t)" * extra, "t", "a <= t <= b").lambdify()
    for ends in [(-3, 0), (-3, 3), (2.5, 3)]:
        best = optimize.minimize_scalar(lambda t: (t - 2) ** 2 + extra * np.exp(t), bounds=ends)
        assert function(*ends, c=2).t == pytest.approx(best.x, abs=1e-4)
    with pytest.raises(ValueError, match="do not meet|no minimum"):
        function(a=3, b=1, c=2)


@pytest.mark.parametrize("objective", ["||Y - W Z||_F^2", r"\sum_i ||y_i - W z_i||^2"])
def test_solves_for_a_matrix_on_the_left(objective):
    function = derive.minimize(objective, "W", "W in R^(k x d)" + ", Z in R^(d x n)" * ("Z" in objective)).lambdify()
    targets = np.column_stack([x, y])
    data = {"Y": targets.T, "Z": X.T, "y": targets, "z": X}
    found = function(**{name: data[name] for name in function.arguments}).W
    np.testing.assert_allclose(found, np.linalg.lstsq(X, targets)[0].T)


def test_states_what_it_had_to_assume():
    assert r"\lambda > 0" in derive.minimize("||y - X w||^2 + lambda ||w||^2", "w").latex()
    assert "full column rank" in derive.minimize("||y - X w||^2", "w", SHAPES).latex()


def test_without_a_closed_form_it_still_shows_convexity():
    derivation = derive.minimize(r"\sum_i \log(1 + \exp(-y_i x_i^T w))", "w", SHAPES)
    assert derivation.result == {}
    assert "is convex" in derivation.latex()


@pytest.mark.parametrize(
    ("objective", "wrt", "assume", "complaint"),
    [
        ("-||w||^2", "w", "", "concave"),
        ("-t^2", "t", "", "concave"),
        ("u^2 - v^2", "u, v", "", "concave in v"),
        ("-w^T A w", "w", "A is positive definite", "concave"),
        ("t^3", "t", "", "without bound"),
        ("t^3 - 3t", "t", "", "without bound"),
        ("(t + 1)^2", "t", "t > 0", "edge"),
        ("2t + 1", "t", "", "falls as t shrinks"),
        ("sin(t)", "t", "", "cannot show"),
        ("(t + 1)^5000 + t^2", "t", "", "degree"),
        ("X w", "w", SHAPES, "must be a number"),
        ("t^2", "z", "", "does not depend on z"),
        ("t^2 = 1", "t", "", "expression alone"),
    ],
)
def test_gives_no_point_that_it_has_not_shown_to_be_a_minimum(objective, wrt, assume, complaint):
    with pytest.raises(ValueError, match=complaint):
        derive.minimize(objective, wrt, assume)


def test_a_pole_between_two_minima_is_not_called_convex():
    page = derive.minimize("t^2 + 1/t^2", "t", "t real").latex()
    assert "convex" not in page and "a global minimum" in page


def test_takes_sympy_and_answers_in_the_same_symbols():
    n, d = sp.symbols("n d", integer=True, positive=True)
    A, b, w = sp.MatrixSymbol("A", n, d), sp.MatrixSymbol("b", n, 1), sp.MatrixSymbol("w", d, 1)
    assert derive.minimize((A * w - b).T * (A * w - b), w).result["w"].doit() == (A.T * A).I * A.T * b
    assert derive.grad(sp.log((b.T * b)[0, 0]), b).lambdify()(b=[3, 4]).gradient == pytest.approx([0.24, 0.32])
    t = sp.Symbol("theta")
    assert derive.minimize((t - 0.5) ** 2, t).result == {"theta": sp.Rational(1, 2)}


def test_differentiates_in_a_variance_and_in_one_member():
    by_variance = derive.grad(r"\log \sigma + \frac{1}{\sigma^2}", "sigma^2").lambdify()
    assert by_variance(sigma=2).gradient == pytest.approx(1 / 8 - 1 / 16)
    by_member = derive.grad(r"\sum_i (x_i - \bar{x})^2", "x_i").lambdify()
    np.testing.assert_allclose(by_member(x=x).gradient, 2 * (x - x.mean()))


@pytest.mark.parametrize("command", ["grad", "minimize"])
def test_each_format_of_the_commands(command, capsys):
    def run(format):
        assert main([command, "||y - X w||^2", "--wrt", "w", "--assume", SHAPES, "--format", format]) == 0
        return capsys.readouterr().out

    assert "Xᵀ" in run("text")
    for format in ("tex", "md"):
        page = run(format)
        assert derive.check(page, format=format).ok
        assert not derive.check(page.replace("-2 X", "2 X"), format=format).ok
    report = json.loads(run("json"))
    assert r"X^\top" in report["result"]["gradient" if command == "grad" else "w"]
    assert {step["verdict"] for step in report["steps"]} <= {"proved", "tested", "given"}


def test_the_sigmoid_does_not_clash_with_a_variable_sigma():
    slope = derive.grad("sigmoid(t / sigma)", "t").lambdify()(t=0, sigma=2).gradient
    assert slope == pytest.approx(1 / 8)


def test_a_formula_may_start_with_a_minus_sign(capsys):
    assert main(["grad", "-t^2", "--wrt", "t", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["result"] == {"gradient": "-2 t"}


def test_a_bad_call_is_a_message(capsys):
    assert main(["grad", "(w^T w", "--wrt", "w"]) == 2
    assert capsys.readouterr().err.startswith("derive: error:")


def test_the_time_limit_stops_a_stubborn_loop_in_any_thread():
    stopped = []

    def spin():
        with pytest.raises(OutOfTime, match="gave up on spinning"), time_limit(0.01, "spinning"), time_limit(60, "no"):
            while True:
                try:
                    sum(range(100))
                except Exception:
                    continue
        stopped.append(True)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    thread.join(30)
    assert stopped
