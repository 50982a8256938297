"""Random formulas, each built twice: in SymPy, and by plain NumPy on the same numbers."""

import numpy as np
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from derive.algebra import build, nodes
from derive.numeric.functions import vectorise

n, d = build.index("n"), build.index("d")
LENGTHS = {n: 4, d: 3, 1: 1}
SIZES = st.sampled_from([n, d, sp.S.One])
INDICES = [build.index(name) for name in "ijk"]


def leaf(data, name, shape):
    return data.setdefault(name, np.random.default_rng(list(name.encode())).normal(size=shape))


@st.composite
def matrices(draw, rows, columns, data, depth):
    """An expression of this shape, and its value as a 2-D array."""

    def part(rows, columns):
        return draw(matrices(rows, columns, data, depth - 1))

    shape = LENGTHS[rows], LENGTHS[columns]
    kinds = ["leaf", "ones"] + ["eye"] * (rows == columns != 1)
    if depth:
        kinds = ["product"] * 4 + ["sum", "sum", "transpose", "hadamard", "tanh", "softplus", "rows", *kinds]
        kinds += ["inverse", "diag"] * (rows == columns != 1) + ["trace", "norm", "det"] * (shape == (1, 1))
    match draw(st.sampled_from(kinds)):
        case "leaf":
            name = f"{draw(st.sampled_from('AB'))}{rows}{columns}"
            return sp.Symbol(name) if shape == (1, 1) else sp.MatrixSymbol(name, rows, columns), leaf(data, name, shape)
        case "ones":
            return build.ones((rows, columns)), np.ones(shape)
        case "eye":
            return sp.Identity(rows), np.eye(shape[0])
        case "product":
            inner = draw(SIZES)
            (a, x), (b, y) = part(rows, inner), part(inner, columns)
            return build.times(a, b), x @ y
        case "sum":
            (a, x), (b, y), weight = part(rows, columns), part(rows, columns), draw(st.sampled_from([1, -1, 2, -1 / n]))
            return build.plus(a, build.times(weight, b)), x + float(sp.S(weight).subs(n, 4)) * y
        case "transpose":
            a, x = part(columns, rows)
            return build.transpose(a), x.T
        case "hadamard":
            (a, x), (b, y) = part(rows, columns), part(rows, columns)
            return build.hadamard(a, b), x * y
        case "tanh":
            a, x = part(rows, columns)
            return build.entrywise(sp.tanh, a), np.tanh(x)
        case "softplus":
            a, x = part(rows, columns)
            return build.entrywise(lambda z: sp.log(1 + sp.exp(z)), a), np.logaddexp(0, x)
        case "rows":
            (a, x), (b, y) = part(n, rows), part(n, columns)
            i = build.fresh_index(a, b)
            u, v = (nodes.Entry(m, i) if m.shape[1] == 1 else nodes.Row(m, i) for m in (a, b))
            return build.summation(build.times(u, build.transpose(v)), (i, 1, n)), x.T @ y
        case "inverse":
            a, x = part(rows, rows)
            assume(np.linalg.cond(x) < 1e3 and np.abs(x).max() > 1e-3)
            return sp.Inverse(a), np.linalg.inv(x)
        case "diag":
            a, x = part(rows, sp.S.One)
            return nodes.Diag(a), np.diag(x[:, 0])
        case kind:
            a, x = part(d, d)
            make, compute = {
                "trace": (sp.Trace, np.trace),
                "norm": (lambda a: nodes.Norm(a) ** 2, lambda x: np.sum(x**2)),
                "det": (sp.Determinant, np.linalg.det),
            }[kind]
            return make(a), np.array([[compute(x)]])


def evaluate(expr, data):
    function = vectorise(expr)
    known = {"n": 4, "d": 3} | {name: np.squeeze(value) for name, value in data.items()}
    return function(*[known[name] for name in function.arguments])


@settings(max_examples=250, derandomize=True, deadline=None)
@given(st.data(), SIZES, SIZES)
def test_matrix_expressions(choices, rows, columns):
    data = {}
    expr, expected = choices.draw(matrices(rows, columns, data, 3))
    np.testing.assert_allclose(evaluate(expr, data), np.squeeze(expected), rtol=1e-7, atol=1e-8, strict=True)


@st.composite
def scalars(draw, bound, depth):
    """An expression in the bound indices, with sums whose limits may depend on them."""
    x, y, A = (sp.IndexedBase(name) for name in ("x", "y", "A"))
    index = st.sampled_from(bound or [sp.S.One, n])
    kinds = ["entry", "entry", "matrix", "index", "delta"]
    if depth:
        kinds = ["sum"] * 4 * (len(bound) < 3) + ["add", "mul", "mul", "square", "lse", "ratio", "entry"]

    def part():
        return draw(scalars(bound, depth - 1))

    match draw(st.sampled_from(kinds)):
        case "entry":
            return draw(st.sampled_from([x, y]))[draw(index)]
        case "matrix":
            return A[draw(index), draw(index)]
        case "index":
            return draw(index) / 4
        case "delta":
            return sp.KroneckerDelta(draw(index), draw(index))
        case "add":
            return part() - part()
        case "mul":
            return part() * part()
        case "square":
            return (part() - part()) ** 2
        case "lse":
            return sp.log(sp.exp(sp.sin(part())) + 2 * sp.exp(sp.cos(part())))
        case "ratio":
            top = sp.exp(sp.sin(part()))
            return top / (top + draw(st.sampled_from([1, sp.exp(x[1])])))
    outer = draw(index)
    ends = draw(st.sampled_from([(1, n), (1, n), (2, n), (1, outer), (1, outer - 1), (outer, n), (outer + 1, n)]))
    new = INDICES[len(bound)]
    body = draw(scalars([*bound, new], depth - 1))
    if bound and (relation := draw(st.sampled_from([None, None, None, sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Ne]))):
        body = nodes.Indicator(relation(new, outer)) * body
    return sp.Sum(body, (new, *ends))


def by_loops(expr, values):
    if isinstance(expr, sp.Sum):
        body, (index, low, high) = build.unbind(expr)
        places = range(int(by_loops(low, values)), int(by_loops(high, values)) + 1)
        return sum(by_loops(body, {**values, index.name: place}) for place in places)
    if isinstance(expr, sp.Indexed):
        return values[expr.base.name][tuple(int(by_loops(index, values)) - 1 for index in expr.indices)]
    if isinstance(expr, nodes.Indicator):
        places = {index: values[index.name] for index in (*INDICES, n) if index.name in values}
        return float(bool(expr.body.subs(places)))
    if not expr.args:
        return values[expr.name] if expr.is_Symbol else float(expr)
    parts = [by_loops(arg, values) for arg in expr.args]
    return parts[0] == parts[1] if isinstance(expr, sp.KroneckerDelta) else float(expr.func(*map(float, parts)))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(scalars([], 4))
def test_nested_sums(expr):
    values = {"n": 4}
    for name, shape in (("x", 4), ("y", 4), ("A", (4, 4))):
        leaf(values, name, shape)
    function = vectorise(expr, lengths={"x": [n], "y": [n], "A": [n, n]})
    found = function(*[values[name] for name in function.arguments])
    np.testing.assert_allclose(found, by_loops(expr, values), rtol=1e-8, atol=1e-8)
