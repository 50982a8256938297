"""Each named law's mean, variance and density, against SciPy."""

import pytest
import sympy as sp
from scipy import stats

from derive.algebra import laws
from derive.algebra.nodes import Law

REFERENCES = {
    "normal": ((1.5, 4), stats.norm(1.5, 2), 0.7),
    "bernoulli": ((0.3,), stats.bernoulli(0.3), 1),
    "binomial": ((7, 0.3), stats.binom(7, 0.3), 2),
    "poisson": ((2.5,), stats.poisson(2.5), 3),
    "exponential": ((2.5,), stats.expon(scale=0.4), 0.7),
    "uniform": ((-1, 3), stats.uniform(-1, 4), 0.7),
    "beta": ((2, 3.5), stats.beta(2, 3.5), 0.7),
    "gamma": ((3.5, 2), stats.gamma(3.5, scale=0.5), 0.7),
    "geometric": ((0.3,), stats.geom(0.3), 3),
    "laplace": ((1.5, 2), stats.laplace(1.5, 2), 0.7),
    "chi2": ((5,), stats.chi2(5), 0.7),
}


@pytest.mark.parametrize("name", laws.FAMILIES)
def test_law(name):
    parameters, reference, point = REFERENCES[name]
    law = Law(name, *parameters)
    density = reference.pmf if hasattr(reference, "pmf") else reference.pdf
    found = laws.mean(law), laws.variance(law), laws.density(law, sp.S(point))
    assert [float(value) for value in found] == pytest.approx([reference.mean(), reference.var(), density(point)])
