"""Each rule gives the line that a person would write, and keeps the value."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from derive.algebra import rules
from derive.algebra.build import dot, index, plain, times, vector
from derive.algebra.nodes import ArgMax, Entry, Expectation, Law, Norm, Probability, Row, Variance
from derive.algebra.printer import latex
from derive.algebra.rules import Context, Moments
from derive.algebra.rules.moments import gaussian_law
from derive.algebra.rules.signs import sign_of
from derive.algebra.rules.solving import NoClosedForm, solve
from derive.algebra.rules.substitution import fold, unfold
from derive.numeric.functions import vectorise

n, d, i, j = map(index, "ndij")
a, b, U, V = sp.symbols("a b U V", real=True)
p, s = sp.symbols("p s", positive=True)
x, c = sp.IndexedBase("x", real=True), sp.IndexedBase("c", positive=True)
X, A, y, w, v = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("A", d, d), vector("y", n), vector("w", d), vector("v", d)
GENERATOR = np.random.default_rng(0)
DATA = {"a": -1.3, "b": 0.7, "p": 0.3, "s": 1.9, "n": 5, "x": GENERATOR.normal(size=5), "c": GENERATOR.uniform(1, 2, 5)}
DATA |= {
    name: GENERATOR.normal(size=shape) for name, shape in {"X": (5, 3), "A": (3, 3), "y": 5, "w": 3, "v": 3}.items()
}
UNIT = Context([p < 1])


def total(body):
    return sp.Sum(body, (i, 1, n))


def value(expr):
    function = vectorise(expr)
    return function(**{name: DATA[name] for name in function.arguments})


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        (rules.split_log, sp.log(p**3 * (1 - p) ** n), n * sp.log(1 - p) + 3 * sp.log(p)),
        (rules.split_log, sp.log(sp.Product(s * c[i], (i, 1, n))), total(sp.log(s) + sp.log(c[i]))),
        (rules.split_log, sp.log(1 / sp.sqrt(2 * sp.pi * s)), -sp.log(2 * sp.pi) / 2 - sp.log(s) / 2),
        (rules.split_sum, total(a * x[i] - b), a * total(x[i]) - n * b),
        (rules.constants_out, total(a * (x[i] - b) / s), a * total(x[i] - b) / s),
        (rules.split_product, sp.Product(s * p ** x[i], (i, 1, n)), s**n * p ** total(x[i])),
        (rules.common_denominator, 2 / p - 3 / (1 - p), (2 - 5 * p) / (p * (1 - p))),
        (rules.factor, p - p**2, p * (1 - p)),
        (rules.complete_square(a), 3 * a**2 - 6 * a + b, b - 3 + 3 * (a - 1) ** 2),
        (rules.expand, Norm(w - v) ** 2, dot(w, w) - 2 * dot(w, v) + dot(v, v)),
        (rules.as_norm, dot(w, w) + 2 * dot(w, v) + dot(v, v), Norm(v + w) ** 2),
        (rules.cancel_inverses, times(sp.Inverse(X.T * X), X.T, X, w), w),
        (rules.as_matrices, total(Entry(y, i) * dot(Row(X, i), w)), None),
        (rules.as_sum, dot(y, y), total(Entry(y, i) ** 2)),
    ],
)
def test_a_rule_changes_the_form_and_keeps_the_value(rule, before, after):
    changed = rule(before, UNIT)
    assert latex(changed) != latex(before)
    assert after is None or latex(plain(changed)) == latex(after)
    assert value(changed) == pytest.approx(value(before))


@pytest.mark.parametrize(
    ("rule", "expr"),
    [
        (rules.split_log, sp.log(a * b)),
        (rules.split_log, sp.log(a**2)),
        (rules.cancel_inverses, times(sp.Inverse(A), A.T, w)),
        (rules.as_norm, dot(X * w, X * v)),
        (rules.independence, Variance(U + U * V)),
        (rules.independence, Variance(total(x[i] * U))),
        (rules.independence, Expectation(x[i] * x[j])),
        (rules.markov, Probability(s <= U)),
        (rules.square_event, Probability(s <= U)),
        (rules.drop_factor, ArgMax(b * sp.sin(a), a)),
        (rules.take_log, ArgMax(sp.sin(a), a)),
    ],
)
def test_a_rule_leaves_alone_what_its_conditions_do_not_cover(rule, expr):
    assert rule(expr, Context(random={U: Moments(), V: Moments(), x: Moments()})) == expr


summands = st.recursive(
    st.sampled_from([a, b, x[i], c[i], sp.Integer(2), sp.Rational(-1, 3)]),
    lambda inner: st.builds(sp.Add, inner, inner) | st.builds(sp.Mul, inner, inner) | inner.map(lambda e: e**2),
    max_leaves=6,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(summands, st.lists(st.sampled_from(["distribute", "split_sum", "constants_out", "factor"]), max_size=3))
def test_any_run_of_rules_keeps_the_value_of_a_sum(body, names):
    def exactly(expr):
        numbers = (
            {a: 3, b: sp.Rational(-2, 7)} | {x[k]: k * k - 3 for k in (1, 2, 3)} | {c[k]: k + 4 for k in (1, 2, 3)}
        )
        return plain(expr).subs(n, 3).doit().subs(numbers)

    changed = total(body)
    for name in names:
        changed = getattr(rules, name)(changed)
    assert exactly(changed) == exactly(total(body))


@pytest.mark.parametrize(
    ("residual", "unknown", "expected"),
    [
        (total(c[i] * (x[i] - a)), a, np.average(DATA["x"], weights=DATA["c"])),
        (n / p - total(c[i]) / (1 - p), p, 1 / (1 + DATA["c"].mean())),
        (total(x[i] ** 2) / s**3 - n / s, s**2, np.mean(DATA["x"] ** 2)),
        (total(x[i] ** 2) / s**3 - n / s, s, np.sqrt(np.mean(DATA["x"] ** 2))),
        (s**2 + s - 6, s, 2),
        (sp.log(c[j]) - a, c[j], np.exp(-1.3)),
        (p * s**2 - b * s - p, s, np.roots([0.3, -0.7, -0.3]).max()),
        (sp.log(s) - total(sp.log(c[i])) / n, s, np.exp(np.log(DATA["c"]).mean())),
        (A * w + s * w - v, w, np.linalg.solve(DATA["A"] + 1.9 * np.eye(3), DATA["v"])),
        (times(dot(v, w), v) + w - v, w, DATA["v"] / (1 + DATA["v"] @ DATA["v"])),
    ],
)
def test_solving_reaches_the_root(residual, unknown, expected):
    nothing = sp.ZeroMatrix(*residual.shape) if residual.is_Matrix else sp.S.Zero
    last = solve(residual, nothing, unknown, UNIT)[-1]
    assert last.left == unknown
    assert value(last.right) == pytest.approx(expected)


@pytest.mark.parametrize(
    "residual", [a**2 - 4, a * (a - 1), total(sp.exp(a * x[i])) - 3, sp.cos(a) - a, sp.sin(a) - 1, b - 1]
)
def test_solving_never_picks_or_invents_a_root(residual):
    with pytest.raises(NoClosedForm):
        solve(residual, sp.S.Zero, a, UNIT)


def test_moments_of_a_weighted_sum():
    context = Context(random={x: Law("poisson", s)})
    assert rules.take_moments(Expectation(total(c[i] * x[i]) + b), context) == s * total(c[i]) + b
    assert rules.take_moments(Variance(total(c[i] * x[i]) + b), context) == s * total(c[i] ** 2)


def test_only_affine_functions_of_gaussians_are_gaussian():
    context = Context(random={U: Law("normal", 1, 4), V: Law("normal", 0, 9), x: Law("poisson", s)})
    assert gaussian_law(2 * U - V + 1, context) == Law("normal", 3, 25)
    for expr in (U * V, U**2, U + x[1]):
        with pytest.raises(ValueError, match="affine"):
            gaussian_law(expr, context)


@pytest.mark.parametrize(
    ("expr", "sign"),
    [
        (1 - p, ">"),
        (-total(x[i] ** 2), r"\le"),
        ((p - 1) / s, "<"),
        (dot(X * w, X * w), r"\ge"),
        (total(c[i] + 1) - n, ">"),
        (total(c[i]) - n, None),
        (a * s, None),
        (p - s, None),
        (sp.beta(s, a), None),  # B(1, -1/2) = -2
        (-dot(X * w, X * w), r"\le"),
    ],
)
def test_signs(expr, sign):
    found = sign_of(expr, UNIT)
    assert (found and found.latex) == sign


@pytest.mark.parametrize(("factor", "sign"), [(s, r"\ge"), (-s, r"\le"), (a, None)])
def test_the_trace_of_two_definite_matrices_has_the_sign_of_its_factor(factor, sign):
    A, B = (sp.MatrixSymbol(name, n, n) for name in "AB")
    found = sign_of(sp.Trace(factor * A * B), Context(traits={"A": {"definite"}, "B": {"definite"}}))
    assert (found and found.latex) == sign


def test_a_name_is_recognised_in_a_multiple_of_its_value_under_another_index():
    assert fold(a, total(x[i]) / n)(b + sp.Sum(x[j], (j, 1, n))) == b + n * a


def test_a_family_is_replaced_at_each_index():
    assert unfold(x[j], c[j] / s)(total(x[i])) == total(c[i] / s)
