"""Random formulas, each built twice: in SymPy, and by plain NumPy on the same numbers."""

from functools import partial

import numpy as np
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from derive.algebra import build, nodes
from derive.algebra.entries import entry_of
from derive.numeric.functions import vectorise

n, d = build.index("n"), build.index("d")
LENGTHS = {n: 4, d: 3, 1: 1}
SIZES = st.sampled_from([n, d, sp.S.One])
INDICES = [build.index(name) for name in "ijk"]


def leaf(data, name, shape):
    return data.setdefault(name, np.random.default_rng(list(name.encode())).normal(size=shape))


# Each maker gives an expression of a shape, and its value as a 2-D array. `part` draws a smaller one.


def matrix_product(draw, part, rows, columns):
    inner = draw(SIZES)
    (a, x), (b, y) = part(rows, inner), part(inner, columns)
    return build.times(a, b), x @ y


def weighted_sum(draw, part, rows, columns):
    (a, x), (b, y), weight = part(rows, columns), part(rows, columns), draw(st.sampled_from([1, -1, 2, -1 / n]))
    return build.plus(a, build.times(weight, b)), x + float(sp.S(weight).subs(n, 4)) * y


def hadamard_product(draw, part, rows, columns):
    (a, x), (b, y) = part(rows, columns), part(rows, columns)
    return build.hadamard(a, b), x * y


def sum_over_rows(draw, part, rows, columns):
    (a, x), (b, y) = part(n, rows), part(n, columns)
    i = build.fresh_index(a, b)
    u, v = (nodes.Entry(m, i) if m.shape[1] == 1 else nodes.Row(m, i) for m in (a, b))
    return build.summation(build.times(u, build.transpose(v)), (i, 1, n)), x.T @ y


def unary(make, compute, operand_shape=lambda rows, columns: (rows, columns)):
    def maker(draw, part, rows, columns):
        a, x = part(*operand_shape(rows, columns))
        value = np.atleast_2d(compute(x))
        return make(a), value

    return maker


def safe_inverse(x):
    assume(np.linalg.cond(x) < 1e3 and np.abs(x).max() > 1e-3)
    return np.linalg.inv(x)


OF_ANY_SHAPE = [
    *[matrix_product] * 4,
    *[weighted_sum] * 2,
    hadamard_product,
    sum_over_rows,
    unary(build.transpose, np.transpose, lambda rows, columns: (columns, rows)),
    unary(partial(build.entrywise, sp.tanh), np.tanh),
    unary(partial(build.entrywise, lambda z: sp.log(1 + sp.exp(z))), partial(np.logaddexp, 0)),
]
SQUARE = [unary(sp.Inverse, safe_inverse), unary(nodes.Diag, np.diagflat, lambda rows, _: (rows, sp.S.One))]
SCALAR = [
    unary(sp.Trace, np.trace, lambda *_: (d, d)),
    unary(sp.Determinant, np.linalg.det, lambda *_: (d, d)),
    unary(lambda a: nodes.Norm(a) ** 2, lambda x: np.sum(x**2), lambda *_: (d, d)),
]


@st.composite
def matrices(draw, rows, columns, data, depth):
    shape, is_square = (LENGTHS[rows], LENGTHS[columns]), rows == columns != 1
    makers = OF_ANY_SHAPE + SQUARE * is_square + SCALAR * (shape == (1, 1)) if depth else []
    match draw(st.sampled_from([*makers, "leaf", "ones", *["eye"] * is_square])):
        case "leaf":
            name = f"{draw(st.sampled_from('AB'))}{rows}{columns}"
            return sp.Symbol(name) if shape == (1, 1) else sp.MatrixSymbol(name, rows, columns), leaf(data, name, shape)
        case "ones":
            return build.ones((rows, columns)), np.ones(shape)
        case "eye":
            return sp.Identity(rows), np.eye(shape[0])
        case maker:
            return maker(draw, lambda *shape: draw(matrices(*shape, data, depth - 1)), rows, columns)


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


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([n, d]), SIZES)
def test_one_entry_of_a_matrix_expression(choices, rows, columns):
    data = {}
    expr, expected = choices.draw(matrices(rows, columns, data, 2))
    place = (2,) if columns == 1 else (2, choices.draw(st.integers(1, 3)))
    wanted = expected[1, place[1] - 1 if place[1:] else 0]
    np.testing.assert_allclose(evaluate(entry_of(expr, *place), data), wanted, rtol=1e-7, atol=1e-8)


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

    makers = {
        "entry": lambda: draw(st.sampled_from([x, y]))[draw(index)],
        "matrix": lambda: A[draw(index), draw(index)],
        "index": lambda: draw(index) / 4,
        "delta": lambda: sp.KroneckerDelta(draw(index), draw(index)),
        "add": lambda: part() - part(),
        "mul": lambda: part() * part(),
        "square": lambda: (part() - part()) ** 2,
        "lse": lambda: sp.log(sp.exp(sp.sin(part())) + 2 * sp.exp(sp.cos(part()))),
        "ratio": lambda: (top := sp.exp(sp.sin(part()))) / (top + draw(st.sampled_from([1, sp.exp(x[1])]))),
    }
    if (kind := draw(st.sampled_from(kinds))) != "sum":
        return makers[kind]()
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
