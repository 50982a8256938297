"""`derive.grad` against finite differences of plain NumPy."""

import numpy as np
import pytest
from numpy import exp, log, trace
from numpy.linalg import det, inv, norm
from scipy.special import expit, softmax

import derive

SHAPES = (
    "X in R^(n x d), y in R^n, w in R^d, a in R^d, b in R^d, A in R^(d x d), B in R^(d x d), "
    "W in R^(d x k), Y in R^(n x k), S in R^(d x d), S is positive definite"
)


def draw():
    rng = np.random.default_rng(0)
    shapes = {"X": (5, 3), "y": 5, "w": 3, "a": 3, "b": 3, "A": (3, 3), "B": (3, 3), "W": (3, 2), "Y": (5, 2)}
    values = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    values["A"] += 4 * np.eye(3)
    return values | {"S": values["X"].T @ values["X"], "s": np.array(1.3), "c": np.array(0.7)}


def arguments(function, values):
    return {name: values[name] for name in function.__code__.co_varnames[: function.__code__.co_argcount]}


def differences(function, values, name, step=1e-5):
    point = values[name]
    slopes = []
    for unit in np.eye(point.size).reshape(-1, *point.shape) if point.shape else [1]:
        ahead, behind = (function(values | {name: point + side * step * unit}) for side in (1, -1))
        slopes.append((ahead - behind) / (2 * step))
    return np.moveaxis(np.array(slopes), 0, -1).reshape(np.shape(ahead) + point.shape)


def computed(derivation, result, values):
    function = derivation.lambdify(result)
    known = values | {"n": 5, "d": 3, "k": 2}
    return getattr(function(**{name: known[name] for name in function.arguments}), result)


IN_A_VECTOR = {
    "a^T w": lambda a, w: a @ w,
    "w^T w": lambda w: w @ w,
    "w^T A w": lambda w, A: w @ A @ w,
    "(w - a)^T S^-1 (w - a)": lambda w, a, S: (w - a) @ inv(S) @ (w - a),
    "||y - X w||^2 + c ||w||^2": lambda y, X, w, c: norm(y - X @ w) ** 2 + c * w @ w,
    "||w||": lambda w: norm(w),
    "log(w^T w)": lambda w: log(w @ w),
    "(a^T w)(b^T w)": lambda a, b, w: (a @ w) * (b @ w),
    "(w^T S w)/(w^T w)": lambda w, S: w @ S @ w / (w @ w),
    "exp(-w^T S w / 2)": lambda w, S: exp(-w @ S @ w / 2),
    r"\sum_i \log(1 + \exp(-y_i X_i^T w))": lambda y, X, w: log(1 + exp(-y * (X @ w))).sum(),
    r"\log \sum_j \exp(w_j)": lambda w: log(exp(w).sum()),
    "y^T log(sigmoid(X w))": lambda y, X, w: y @ log(expit(X @ w)),
}
FIRST_ONLY = {
    ("tr(A)", "A"): lambda A: trace(A),
    ("tr(A) + tr(A B)", "A"): lambda A, B: trace(A) + trace(A @ B),
    ("tr(A^T B A)", "A"): lambda A, B: trace(A.T @ B @ A),
    ("tr(A^3)", "A"): lambda A: trace(A @ A @ A),
    ("tr(A^-1 B)", "A"): lambda A, B: trace(inv(A) @ B),
    ("3 det(A)", "A"): lambda A: 3 * det(A),
    ("log det(A)", "A"): lambda A: log(det(A)),
    ("log det(X^T X)", "X"): lambda X: log(det(X.T @ X)),
    ("a^T A b", "A"): lambda a, A, b: a @ A @ b,
    ("a^T A^-1 b", "A"): lambda a, A, b: a @ inv(A) @ b,
    ("log det(S) + a^T S^-1 a", "S"): lambda S, a: log(det(S)) + a @ inv(S) @ a,
    ("||Y - X W||_F^2", "W"): lambda Y, X, W: norm(Y - X @ W) ** 2,
    ("||Y - X W||_F^2", "X"): lambda Y, X, W: norm(Y - X @ W) ** 2,
    ("||w||_1", "w"): lambda w: norm(w, 1),
    ("log det(S + diag(w))", "w"): lambda S, w: log(abs(det(S + np.diag(w)))),
    ("log det(S + s I)", "s"): lambda S, s: log(det(S + s * np.eye(3))),
    ("||y - s X w||^2", "s"): lambda y, s, X, w: norm(y - s * X @ w) ** 2,
    ("||max(0, X w) - y||^2", "w"): lambda X, w, y: norm(np.maximum(0, X @ w) - y) ** 2,
    (r"\sum_i \log(1 + \exp(-y_i w^T X_i))", "w"): lambda y, X, w: log(1 + exp(-y * (X @ w))).sum(),
    (r"\sum_i \sum_j A_{ij} w_i w_j", "w"): lambda A, w: w @ A @ w,
    (r"\sum_i \sum_j A_{ij}^3", "A"): lambda A: (A**3).sum(),
    ("det(A^-1)", "A"): lambda A: 1 / det(A),
    ("X w", "w"): lambda X, w: X @ w,
    ("tanh(X w)", "w"): lambda X, w: np.tanh(X @ w),
    ("softmax(w)", "w"): lambda w: softmax(w),
    ("w / ||w||", "w"): lambda w: w / norm(w),
}


@pytest.mark.parametrize(("formula", "variable"), FIRST_ONLY)
def test_first_derivative(formula, variable):
    reference, values = FIRST_ONLY[formula, variable], draw()
    expected = differences(lambda at: reference(**arguments(reference, at)), values, variable)
    found = computed(derive.grad(formula, variable, SHAPES), "gradient", values)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


def test_gradient_in_one_member_of_a_family():
    w, x = np.array([[1, 2], [0, -1], [0.5, 0.5]]), np.array([0.3, -0.7])
    gradient = derive.grad(r"\log\sum_k e^{w_k^T x}", "w_j").lambdify()
    np.testing.assert_allclose(gradient(w=w, x=x).gradient, np.outer(softmax(w @ x), x))


@pytest.mark.parametrize("formula", IN_A_VECTOR)
def test_gradient_and_hessian(formula):
    reference, values = IN_A_VECTOR[formula], draw()

    def gradient(at):
        return differences(lambda point: reference(**arguments(reference, point)), at, "w", 1e-4)

    derivation = derive.grad(formula, "w", SHAPES, hessian=True)
    np.testing.assert_allclose(computed(derivation, "gradient", values), gradient(values), rtol=1e-5, atol=1e-8)
    expected = differences(gradient, values, "w", 1e-4)
    np.testing.assert_allclose(computed(derivation, "hessian", values), expected, rtol=1e-4, atol=1e-6)
    assert all(step.reason and step.verdict != "given" for step in derivation.steps if "nabla" in step.latex)
