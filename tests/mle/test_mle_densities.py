"""Estimates against direct numerical maximisation of an independent log-density."""

import pytest
from densities import CASES

import derive


@pytest.mark.parametrize("name", CASES)
def test_the_estimate_maximises_the_likelihood(name):
    case = CASES[name]
    sample = case.sample(61)  # odd, so that a median is unique
    found = derive.mle(case.density, case.param.split(";"), case.support, sample, assume=case.assume)
    assert found.estimates == pytest.approx(case.direct_maximum(sample), rel=1e-6)
    assert found.closed_form == case.closed_form
    assert not found.warnings
    assert {"proved", "tested"} & {step.verdict for step in found.steps}
    if case.closed_form:
        assert tuple(sorted(found.lambdify()(x=sample))) == pytest.approx(sorted(found.estimates.values()))
