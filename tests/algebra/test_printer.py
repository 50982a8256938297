"""The printer, and the bridge as the way back."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import derive
from derive.algebra import nodes
from derive.algebra.bridge import Bridge
from derive.algebra.build import dot, index, plain, substitute, times, vector
from derive.algebra.printer import latex
from derive.reading.formulas import read_formula

n, d, k, i = map(index, "ndki")
x = sp.IndexedBase("x", real=True)
a, b, mu = sp.symbols(r"a b \mu", real=True)
theta, sigma = sp.symbols(r"\theta \sigma", positive=True)
X, y, w = sp.MatrixSymbol("X", n, d), vector("y", n), vector("w", d)


def to_sympy(formula, written=False):
    return Bridge(formula.quantities, written=written).convert(formula.tree)


def total(body):
    return sp.Sum(body, (i, 1, n))


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (x[i] - mu, r"x_i - \mu"),
        (abs(x[i] - mu), r"\lvert x_i - \mu \rvert"),
        (abs(1 - theta), r"\lvert \theta - 1 \rvert"),
        (sp.expand((x[i] - mu) ** 2), r"x_i^2 - 2 \mu x_i + \mu^2"),
        (total(x[i]) / n, r"\frac{1}{n} \sum_{i=1}^n x_i"),
        (k * sp.log(theta) + (n - k) * sp.log(1 - theta), r"k \log \theta + (n - k) \log(1 - \theta)"),
        (1 / sp.sqrt(2 * sp.pi * sigma**2), r"\frac{1}{\sigma \sqrt{2 \pi}}"),
        (sp.sqrt(theta * (1 - theta) / n), r"\sqrt{\frac{\theta (1 - \theta)}{n}}"),
        (nodes.Norm(y - X * w) ** 2, r"\lVert y - X w \rVert^2"),
        (dot(y, y) - 2 * dot(X * w, y), r"y^\top y - 2 w^\top X^\top y"),
        (times(dot(w, w), w), r"(w^\top w) w"),
        (times(nodes.Ones(n).T, X), r"\mathbf{1}^\top X"),
        (times(-2, a - b), "-2 (a - b)"),
        (mu - nodes.Group(a + b), r"\mu - (a + b)"),
        (nodes.Factors(2, sp.Rational(1, 3)), r"2 \cdot \frac{1}{3}"),
        (total(x[i]) - x[i], r"\left( \sum_{i=1}^n x_i \right) - x_i"),
        (sp.log(theta) * total(x[i]), r"\log(\theta) \sum_{i=1}^n x_i"),
        (nodes.Partial(a * b + mu, sigma**2), r"\frac{\partial}{\partial \sigma^2} (a b + \mu)"),
        (sp.Symbol("theta_0") * sp.Symbol("rate"), r"\mathrm{rate} \theta_{0}"),
    ],
)
def test_writes_as_a_student_does(expr, expected):
    assert latex(expr) == expected


@pytest.mark.parametrize("name", [r"\input{notes}", "a%b", "x}", "a$b", "^^5cinput", r"\def\x{y}"])
def test_a_name_stays_text(name):
    inside = latex(sp.Symbol(name)).removeprefix(r"\mathrm{").removesuffix("}")
    assert inside.replace(".", "").isalnum()


SCALARS = st.recursive(
    st.sampled_from([a, b, theta, sp.Integer(2), sp.Integer(-3), sp.Rational(1, 2), total(x[i] - a), total(a * x[i])]),
    lambda parts: st.one_of(
        *[st.builds(join, parts, parts) for join in (sp.Add, sp.Mul, times, nodes.Terms, nodes.Factors)],
        st.builds(lambda p, q: p - q, parts, parts),
        st.builds(lambda p, q: p / (q**2 + 1), parts, parts),
        st.builds(lambda p: sp.log(p**2 + 1), parts),
        st.builds(lambda p: sp.exp(sp.sin(p)), parts),
        st.builds(lambda p: theta ** sp.cos(p), parts),
        st.builds(nodes.Group, parts),
    ),
    max_leaves=7,
)


def number(expr):
    values = {"a": 0.7, "b": -1.3, r"\theta": 0.4}
    unrolled = plain(expr).replace(sp.Sum, lambda body, limits: sum(body.subs(limits[0], at) for at in (1, 2, 3)))
    data = {member: 0.3 + int(member.indices[0]) ** 2 for member in unrolled.atoms(sp.Indexed)}
    known = {symbol: values[symbol.name] for symbol in unrolled.atoms(sp.Symbol) if symbol.name in values}
    return float(unrolled.xreplace(data | known))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SCALARS, st.booleans())
def test_printing_and_reading_back_keeps_the_value(expr, written):
    read = to_sympy(read_formula(latex(expr), "a real, b real, theta > 0"), written=written)
    np.testing.assert_allclose(number(read), number(expr), rtol=1e-9, atol=1e-12)


def test_the_bridge_keeps_decimals_exact_and_facts_as_assumptions():
    assert sp.expand(to_sympy(read_formula("3(4.1k + 0.7) - 12.3k - 2.1"))) == 0
    assert to_sympy(read_formula("sqrt(s^2)", "s > 0")) == sp.Symbol("s", positive=True)
    assert to_sympy(read_formula("sqrt(s^2)", "s real")) == abs(sp.Symbol("s", real=True))


def test_the_bridge_can_keep_what_was_typed():
    assert latex(to_sympy(read_formula("b - 2(a + a) + b"), written=True)) == "b - 2 (a + a) + b"


@pytest.mark.parametrize("text", ["9^(9^(9^9))", "1/0", r"\lim_{t \to 0} t", "(10^9)!"])
def test_the_bridge_refuses_what_it_cannot_carry(text):
    with pytest.raises(ValueError):
        to_sympy(read_formula(text))


@pytest.mark.parametrize(
    "inner", [r"\sum_{j \ne i} x_j", r"\sum_j \begin{cases} 0 & j = i \\ x_j & \text{otherwise} \end{cases}"]
)
def test_a_condition_stays_inside_its_own_sum(inner):
    assert derive.lambdify(rf"\sum_i x_i {inner}")(x=[1, 2, 3]) == 22


def test_substitution_captures_no_index():
    result = substitute(total(a * x[i]), {a: x[i]}).subs(n, 2).doit()
    assert sp.expand(result) == x[i] * x[1] + x[i] * x[2]
