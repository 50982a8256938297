import numpy as np
import pytest
from expressions import SETTING, agree, edited, latex, rewritten, trees, value, world
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import derive
from derive.algebra import printer
from derive.algebra.bridge import Bridge
from derive.reading.formulas import read_formula

quick = settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
each_kind = pytest.mark.parametrize("kind", "svm", ids=["scalar", "vector", "matrix"])
choices = st.randoms(use_true_random=True)  # seeded by Hypothesis


def step(left, right):
    return derive.check(rf"{SETTING} Then \[ {left} = {right} \]", format="tex").steps[-1]


@each_kind
@quick
@given(data=st.data(), rng=choices)
def test_a_rewrite_that_keeps_the_value_is_confirmed(kind, data, rng):
    tree = data.draw(trees(kind))
    other = rewritten(tree, rng)
    assume(other != tree)
    assert agree(tree, other)
    found = step(latex(tree), latex(other))
    assert found.verdict == "tested", f"{latex(tree)} = {latex(other)}: {found.message}"


@each_kind
@quick
@given(data=st.data(), rng=choices)
def test_an_edit_that_changes_the_value_is_never_confirmed(kind, data, rng):
    tree = data.draw(trees(kind))
    other = edited(rewritten(tree, rng), rng)
    assume(not agree(tree, other))
    found = step(latex(tree), latex(other))
    assert found.verdict in ("wrong", "undecided"), f"{latex(tree)} = {latex(other)}: {found.assumes}"


@each_kind
@quick
@given(data=st.data(), rng=choices)
def test_a_counterexample_gives_the_values_that_it_reports(kind, data, rng):
    tree = data.draw(trees(kind))
    other = edited(tree, rng)
    example = step(latex(tree), latex(other)).counterexample
    assume(example)
    values = {name + "_i" * (name in "xy"): number for name, number in example.values.items()}
    assume(all(np.all(np.mod(number, 0.25) == 0) for number in values.values()))  # others are shown rounded
    left, right = value(tree, values), value(other, values)
    assert not np.array_equal(left, right)
    np.testing.assert_allclose(example.left, left, rtol=1e-4, atol=1e-9)
    np.testing.assert_allclose(example.right, right, rtol=1e-4, atol=1e-9)


@each_kind
@settings(quick, max_examples=30)
@given(data=st.data(), written=st.booleans())
def test_printing_and_reading_back_keeps_the_value(kind, data, written):
    tree = data.draw(trees(kind))
    assume(np.any(np.abs(value(tree, world(0))) > 1e-9))  # a printed zero has no shape
    formula = read_formula(latex(tree), SETTING)
    printed = printer.latex(Bridge(formula.quantities, written=written).convert(formula.tree))
    found = step(latex(tree), printed)
    assert found.verdict == "tested", f"{latex(tree)} = {printed}: {found.message}"
