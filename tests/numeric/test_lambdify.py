import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.linalg import inv, lstsq, slogdet, solve
from scipy import special, stats

import derive

SHAPES = "X in R^(n x d), y in R^n, z in R^n, w in R^d, A in R^(d x d), B in R^(d x d), b real, lambda > 0"
RANDOM = np.random.default_rng(0).normal
DATA = {
    **{name: RANDOM(size=7) for name in "xyz"},
    **{name: RANDOM(size=(3, 3)) for name in "AB"},
    "X": RANDOM(size=(7, 3)),
    "w": RANDOM(size=3),
    "b": 0.7,
    "lambda_": 0.3,
}


@pytest.mark.parametrize(
    ("formula", "reference"),
    [
        (r"\frac1n \sum_i (x_i - \bar x)^2", lambda x: x.var()),
        (r"\sum_{i=1}^n (x_i - \frac{1}{n} \sum_{j=1}^n x_j)^3", lambda x: np.sum((x - x.mean()) ** 3)),
        (r"\prod_{i=1}^n (1 + x_i)", lambda x: np.prod(1 + x)),
        (r"\sum_{i=1}^n i x_i", lambda x: np.arange(1, 8) @ x),
        (r"\sum_{t=2}^n (x_t - x_{t-1})^2", lambda x: np.sum(np.diff(x) ** 2)),
        (r"\sum_{i=1}^n \sum_{j=1}^n (y_i - z_j)^2", lambda y, z: np.sum((y[:, None] - z) ** 2)),
        (r"\sum_{i=1}^n \sum_{j=1}^{i-1} y_i z_j", lambda y, z: np.tril(np.outer(y, z), -1).sum()),
        (r"\sum_{i=1}^n \sum_{j=i+1}^n y_i z_j", lambda y, z: np.triu(np.outer(y, z), 1).sum()),
        (r"\sum_{i=1}^n \sum_{j=i}^n |y_i - z_j|", lambda y, z: np.triu(abs(y[:, None] - z)).sum()),
        (r"\sum_{i=1}^n \sum_{j \ne i} y_i z_j", lambda y, z: y.sum() * z.sum() - y @ z),
        (r"\sum_i y_i \log \sum_{j \ne i} e^{z_j}", lambda y, z: y @ np.log(np.exp(z).sum() - np.exp(z))),
        (r"\max_i y_i - y_1 + y_3 + y_n", lambda y: y.max() - y[0] + y[2] + y[-1]),
        (r"\sum_i \max(0, 1 - y_i z_i)", lambda y, z: np.maximum(0, 1 - y * z).sum()),
        (r"\frac{e^{y_k}}{\sum_j e^{y_j}}", lambda y: special.softmax(y)),
        ("(X^T X)^-1 X^T y", lambda X, y: lstsq(X, y)[0]),
        ("(X^T X + lambda I)^-1 X^T y", lambda X, y, lambda_: solve(X.T @ X + lambda_ * np.eye(3), X.T @ y)),
        ("(I - X (X^T X)^-1 X^T) y", lambda X, y: y - X @ lstsq(X, y)[0]),
        ("(X^T X)^-1 X^T X A", lambda X, A: A),
        ("X^T diag(y) X", lambda X, y: X.T @ np.diag(y) @ X),
        ("||y - X w||^2 + lambda ||w||_1", lambda X, y, w, lambda_: sum((y - X @ w) ** 2) + lambda_ * sum(abs(w))),
        (r"\sum_i (y_i - w^T X_i - b)^2", lambda X, y, w, b: np.sum((y - X @ w - b) ** 2)),
        (r"\sum_i (X_i - w)(X_i - w)^T", lambda X, w: (X - w).T @ (X - w)),
        (r"\sum_i X_i^T A^{-1} X_i", lambda X, A: np.trace(X @ inv(A) @ X.T)),
        ("tr(X X^T X X^T)", lambda X: np.trace(X @ X.T @ X @ X.T)),
        ("X A X^T X A X^T", lambda X, A: X @ A @ X.T @ X @ A @ X.T),
        (r"\sum_{i \ne j} X_i^T X_j", lambda X: np.sum(X @ X.T) - np.sum(X**2)),
        (r"\sum_{i < j} (y_i - y_j)^2", lambda y: np.sum((y[:, None] - y) ** 2) / 2),
        (r"\frac1n \sum_i \mathbb{1}[y_i > z_i]", lambda y, z: np.mean(y > z)),
        ("X_i^T (X^T X)^-1 X_i", lambda X: np.diag(X @ inv(X.T @ X) @ X.T)),
        (r"\sum_{t=3}^n (y_t - \bar y)(b - y_{t-2})", lambda y, b: (y[2:] - y.mean()) @ (b - y[:-2])),
        ("w w^T", lambda w: np.outer(w, w)),
        ("X A B^T", lambda X, A, B: X @ A @ B.T),
        ("B A^-1 + (A^-1)^T B", lambda A, B: B @ inv(A) + inv(A).T @ B),
        ("tr(A B) + det(A) + log det(A A^T)", lambda A, B: np.trace(A @ B) + np.linalg.det(A) + slogdet(A @ A.T)[1]),
        ("A^2 + A^5", lambda A: A @ A + np.linalg.matrix_power(A, 5)),
        (r"\begin{bmatrix} X & y \end{bmatrix}", lambda X, y: np.column_stack([X, y])),
        (r"\nabla_w \|y - Xw\|^2", lambda X, y, w: 2 * X.T @ (X @ w - y)),
        (r"\frac{d}{db} \log \Gamma(b)", lambda b: special.digamma(b)),
        (r"\begin{cases} b^2 & b > 0 \\ -b & \text{otherwise} \end{cases}", lambda b: b**2),
    ],
)
def test_values(formula, reference):
    given = {name: DATA[name] for name in inspect.signature(reference).parameters}
    found, expected = derive.lambdify(formula, SHAPES)(**given), reference(**given)
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("formula", "x", "expected"),
    [
        ("log(1 + exp(x))", [-700, 0, 1000], [np.exp(-700), np.log(2), 1000]),
        ("exp(x) / (1 + exp(x))", [-1000, 1000], [0, 1]),
        ("exp(2 x) / (1 + exp(x))^2", [-1000, 1000], [0, 1]),
        ("log(1 - 1 / (1 + exp(-x)))", [1000], [-1000]),
        ("log(exp(x) + exp(2 x))", [1000, -1000], [2000, -1000]),
        ("log(1 + x) + exp(x) - 1", [1.0], [np.log(2) + np.e - 1]),
        ("log(1 + x) / (exp(x) - 1)", [1e-20], [1]),
        (r"\log \sum_i e^{x_i}", [1000, 1000], 1000 + np.log(2)),
        (r"\frac{e^{x_k}}{\sum_j e^{x_j}}", [1000, 1000], [0.5, 0.5]),
        (r"\log \prod_i x_i", [1e-200, -1e-200, -1e-200], -600 * np.log(10)),
        (r"(\prod_{i=1}^n x_i)^{1/n}", [1e-200, 1e-100, 1e-300], 1e-200),
        (r"\sqrt{\prod_i x_i}", [-1e200, -4e200], 2e200),
        (r"\frac{\prod_i x_i}{\prod_i (2 x_i)}", [1e-200, 1e-200], 0.25),
        (r"\frac{300^x e^{-300}}{x!}", [0, 310], stats.poisson.pmf([0, 310], 300)),
        (r"\frac1n \sum_i (x_i - \bar x)^2", 1e9 + np.array([1, 2, 3]), 2 / 3),
        (r"\sum_i \sum_j (x_i - x_j)^2", 1e9 + np.array([1, 2, 3]), 12),
        (r"\sum_{i \ne j} x_i x_j", [1e20, 1], 2e20),
        (r"\sum_i \log \sum_{j \ne i} x_j", [1e20, 1], np.log(1e20)),
        (r"\sum_i x_i^2", np.array([100, 100], dtype=np.int8), 20_000),
    ],
)
def test_extremes(formula, x, expected):
    np.testing.assert_allclose(derive.lambdify(formula)(x=x), expected, rtol=1e-10)


@pytest.mark.parametrize(
    "formula",
    [
        "X X^T y",
        "tr(X X^T X X^T)",
        "X^T diag(y) X",
        "(I - X (X^T X)^-1 X^T) y",
        r"\sum_i \sum_j (y_i - y_j)^2",
        r"\sum_{i < j} y_i y_j + \sum_{i \ne j} y_i y_j^2",
        r"\sum_{i=1}^n \sum_{j=1}^i y_i y_j",
        r"\sum_{i < j} (y_i - y_j)^2",
    ],
)
def test_no_array_of_n_by_n_is_formed(formula):
    function = derive.lambdify(formula, SHAPES)
    data = {"X": RANDOM(size=(400_000, 2)), "y": RANDOM(size=400_000)}  # n by n would be more than a terabyte
    assert np.isfinite(function(*[data[name] for name in function.arguments])).all()


@pytest.mark.parametrize("shape", [(300, 3), (3, 300), (1, 4)])
@pytest.mark.parametrize("stored", [np.array, np.asfortranarray, lambda X: np.repeat(X, 2, axis=1)[:, ::2]])
def test_sums_do_not_depend_on_how_a_matrix_lies_in_memory(shape, stored):
    X, Z = RANDOM(size=(2, *shape))
    shapes = "X in R^(n x d), Z in R^(n x d)"
    np.testing.assert_allclose(derive.lambdify(r"\frac1n \sum_i X_i", shapes)(stored(X)), X.mean(axis=0))
    np.testing.assert_allclose(derive.lambdify(r"\sum_j X_{ij}", shapes)(stored(X)), X.sum(axis=1))
    for other in (Z, stored(Z)):
        assert derive.lambdify("tr(X^T Z)", shapes)(stored(X), other) == pytest.approx(np.trace(X.T @ Z))


def test_a_root_of_a_determinant_does_not_overflow():
    assert derive.lambdify("det(A)^(1/d)", SHAPES)(1e200 * np.eye(3)) == pytest.approx(1e200)


def test_the_signature_and_source():
    function = derive.lambdify("A^-1 w", SHAPES)
    assert str(inspect.signature(function)) == "(A, w)"
    assert "np.linalg.solve(A, w)" in inspect.getsource(function)
    assert derive.lambdify("f(x, a) = a x").arguments == ("x", "a")
    assert derive.lambdify("a - b", arguments=["b", "a", "c"])(1, 5, 0) == 4
    assert inspect.getsource(derive.lambdify(r"\sum_i (x_i - \bar x)^3 / \bar x")).count("np.mean") == 1


@pytest.mark.parametrize("formula", ["tr(X X^T X X^T)", r"\sum_{i \ne j} y_i y_j", r"\binom{2 n}{n} b^n + \sum_i y_i"])
def test_the_source_holds_each_helper(formula):
    function, alone = derive.lambdify(formula, SHAPES), {}
    exec(function.source, alone)
    given = [DATA[name] for name in function.arguments]
    assert alone["formula"](*given) == function(*given)


def test_the_source_stands_alone():
    source = derive.lambdify(r"(X^T X)^{-1} X^T y", SHAPES).source
    call = (
        "print(formula([[1, 0], [1, 1], [1, 2]], [1, 3, 5]))\nimport sys\nprint({'derive', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", source + call], text=True).split("\n")[:2] == [
        "[1. 2.]",
        "set()",
    ]


def test_an_equation_by_its_label(tmp_path):
    (paper := tmp_path / "paper.tex").write_text(
        r"""\newcommand{\R}{\mathbb{R}} Let $X \in \R^{n \times d}$, $y \in \R^n$ and $w \in \R^d$.
        \begin{equation} r = y - X w \label{eq:residual} \end{equation}
        \begin{equation} L(w) = \frac{1}{n} \| y - X w \|^2 \label{eq:loss} \end{equation}"""
    )
    X, y, w = DATA["X"], DATA["y"], DATA["w"]
    assert derive.lambdify(paper, label="eq:loss")(w, X, y) == pytest.approx(np.mean((y - X @ w) ** 2))
    with pytest.raises(ValueError, match="eq:risk"):
        derive.lambdify(paper, label="eq:risk")


def test_lists_columns_and_pandas():
    function = derive.lambdify("X^T y", SHAPES)
    for X, y in [
        ([[1, 2], [3, 4]], [1, 1]),
        (pd.DataFrame([[1, 2], [3, 4]]), pd.Series([1, 1])),
        ([[1, 2], [3, 4]], [[1], [1]]),
    ]:
        assert function(X, y).tolist() == [4, 6]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((3, 2)), np.ones(4), r"y has shape \(4,\), but must have shape \(3,\).* from X"),
        (np.ones(3), np.ones(3), r"X has shape \(3,\), but must be a 2-D array"),
        (np.ones((3, 2)), ["a", "b", "c"], "y must hold real numbers"),
        ([[1, 2], [3]], [1, 2], "X must hold real numbers"),
        (np.ones((3, 2)), np.ones(3) * 1j, "y must hold real numbers"),
        (np.ones((0, 2)), [], "X is empty"),
        (pd.DataFrame({"a": [1, 2, 4], "b": [1, 0, 1], "c": [2, 4, 8]}), [1, 2, 3], "'a', 'c' are linearly dependent"),
    ],
)
def test_bad_arguments_are_named(X, y, message):
    with pytest.raises(ValueError, match=message):
        derive.lambdify("(X^T X)^-1 X^T y", SHAPES)(X=X, y=y)


def test_a_constant_feature_beside_an_offset():
    with pytest.raises(ValueError, match="column 1 is constant"):
        derive.load("least-squares-offset").lambdify()(X=[[1, 0.1], [2, 0.1], [4, 0.1]], y=[1, 2, 3])


def test_an_index_out_of_range_is_an_error():
    picked = derive.lambdify(r"\sum_{i=1}^k y_i", "y in R^n")
    assert picked(k=2, y=[1, 2, 4]) == 3
    with pytest.raises(ValueError, match="y has no entry 4"):
        picked(k=4, y=[1, 2, 4])
    with pytest.raises(ValueError, match="mu must be one number"):
        derive.lambdify(r"\sum_i (x_i - \mu)")(x=[1, 2], mu=[1, 2])


@pytest.mark.filterwarnings("error")
def test_the_logistic_gradient_does_not_overflow():
    gradient = derive.lambdify(r"\nabla_w \sum_i \log(1 + \exp(-y_i w^T x_i))")
    assert gradient(w=[1000, 0], x=[[1, 2], [3, 4]], y=[1, -1]).tolist() == [3, 4]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_term_that_is_left_out_may_be_undefined():
    entropy = derive.lambdify(r"-\sum_i \begin{cases} p_i \log p_i & p_i > 0 \\ 0 & \text{otherwise} \end{cases}")
    assert entropy([0.5, 0, 0.5]) == pytest.approx(np.log(2))
    assert derive.lambdify(r"\sum_{i \ne j} \frac{1}{|x_i - x_j|}")([0, 2]) == 1


def test_an_undeclared_matrix_is_not_taken_entry_by_entry():
    with pytest.raises(ValueError, match="takes A for a number"):
        derive.lambdify("A^-1 b")(A=np.eye(2), b=[1, 2])


def test_lambda_has_several_spellings():
    function = derive.lambdify(r"2 \lambda")
    assert function(lambda_=1) == function(lam=1) == function(**{"lambda": 1}) == function(1) == 2
    with pytest.raises(TypeError, match="lambda_ or lam"):
        function(l=1)


def test_sympy_expressions():
    x, (i, n) = sp.IndexedBase("x"), sp.symbols("i n", integer=True)
    A = sp.MatrixSymbol("A", n, n)
    assert (
        derive.lambdify(sp.Sum(x[i], (i, 1, n)))([1, 2, 4])
        == derive.lambdify(sp.Sum(x[i], (i, 0, n - 1)))([1, 2, 4])
        == 7
    )
    assert derive.lambdify(sp.Trace(A) + A[0, 1])([[1, 2], [3, 4]]) == 7
    assert derive.lambdify(sp.Symbol("e") + sp.E)(e=1) == 1 + np.e
    assert derive.lambdify(sp.Matrix([[n, 1], [0, i]]))(i=2, n=3).tolist() == [[3, 1], [0, 2]]
    assert derive.lambdify({"total": i + n, "gap": n - i})(i=2, n=3)._asdict() == {"total": 5, "gap": 1}


def test_names_reach_the_code_only_as_identifiers():
    names = ["np", "if", "as_floats", "θ", "2x", "a'); print('b", "t1"]
    function = derive.lambdify(sp.sin(sum(map(sp.Symbol, names))))
    assert all(name.isidentifier() for name in function.arguments)
    assert function(*range(7)) == np.sin(21)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (r"\int_0^1 x^x dx", "an integral"),
        (r"\sum_{k=1}^\infty x^k", "infinite"),
        (sp.Function("g")(1), "undefined function g"),
    ],
)
def test_what_cannot_be_computed_is_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        derive.lambdify(formula)


def test_a_sandwich_covariance_fits_no_targets():
    formula = derive.lambdify("(X^T X)^-1 X^T diag(y) X (X^T X)^-1", "X in R^(n x d), y in R^n")
    X, y = np.random.default_rng(0).normal(size=(9, 3)), np.arange(9.0)
    np.testing.assert_allclose(formula(X, y), inv(X.T @ X) @ X.T @ np.diag(y) @ X @ inv(X.T @ X))
    assert "least_squares" not in inspect.getsource(formula)


@pytest.mark.parametrize("x", [[0.2, 0.5, 0.7], [0.2, -0.5, 0.7], [0.2, 0.5, 1.7]])
@pytest.mark.parametrize(("law", "peer"), [("Beta", stats.beta(2, 3)), ("Gamma", stats.gamma(2, scale=1 / 3))])
def test_one_point_off_the_support_decides_a_log_likelihood(law, peer, x):
    likelihood = derive.lambdify(rf"\sum_i \log \mathrm{{{law}}}(x_i \mid 2, 3)")
    np.testing.assert_allclose(likelihood(x), peer.logpdf(x).sum())


def test_the_inverse_of_an_inner_product():
    w = sp.MatrixSymbol("w", 2, 1)
    np.testing.assert_allclose(derive.lambdify(w * (w.T * w).inv())([3, 4]), [0.12, 0.16])


def test_a_row_makes_a_diagonal_matrix_as_a_column_does():
    np.testing.assert_allclose(derive.lambdify("diag(w^T)", "w in R^d")([3, 4]), np.diag([3, 4]))


def test_cases_that_are_matrices_are_refused():
    A, x = sp.MatrixSymbol("A", 2, 2), sp.Symbol("x")
    with pytest.raises(ValueError, match="cases of matrices"):
        derive.lambdify(sp.Piecewise((A, x > 0), (2 * A, True)))
