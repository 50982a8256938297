"""Each row of the table of distributions against SciPy: its formulas in SymPy, and its functions on balls."""

import numpy as np
import pytest
import sympy as sp
from flint import arb, arb_mat
from scipy import stats

import derive
from derive.algebra import laws
from derive.algebra.nodes import Law
from derive.deriving.models import families
from derive.reading.families import FAMILIES

# The arguments, the same law in SciPy, and a point of the support.
REFERENCES = {
    "bernoulli": ((0.3,), stats.bernoulli(0.3), 1),
    "binomial": ((7, 0.3), stats.binom(7, 0.3), 2),
    "geometric": ((0.3,), stats.geom(0.3), 3),
    "failures": ((0.3,), stats.geom(0.3, loc=-1), 3),
    "poisson": ((2.5,), stats.poisson(2.5), 3),
    "negative_binomial": ((2.5, 0.3), stats.nbinom(2.5, 0.3), 3),
    "die": ((6,), stats.randint(1, 7), 3),
    "uniform": ((-1, 3), stats.uniform(-1, 4), 0.7),
    "normal": ((1.5, 4), stats.norm(1.5, 2), 0.7),
    "log_normal": ((0.5, 0.25), stats.lognorm(0.5, scale=np.exp(0.5)), 0.7),
    "half_normal": ((2,), stats.halfnorm(scale=2), 0.7),
    "exponential": ((2.5,), stats.expon(scale=0.4), 0.7),
    "gamma": ((3.5, 2), stats.gamma(3.5, scale=0.5), 0.7),
    "inverse_gamma": ((5.5, 2), stats.invgamma(5.5, scale=2), 0.7),
    "chi2": ((5,), stats.chi2(5), 0.7),
    "beta": ((2, 3.5), stats.beta(2, 3.5), 0.7),
    "weibull": ((1.5, 2), stats.weibull_min(1.5, scale=2), 0.7),
    "rayleigh": ((2,), stats.rayleigh(scale=2), 0.7),
    "maxwell": ((2,), stats.maxwell(scale=2), 0.7),
    "pareto": ((5.5, 2), stats.pareto(5.5, scale=2), 2.7),
    "inverse_gaussian": ((1.5, 3), stats.invgauss(0.5, scale=3), 0.7),
    "laplace": ((1.5, 2), stats.laplace(1.5, 2), 0.7),
    "logistic": ((1.5, 2), stats.logistic(1.5, 2), 0.7),
    "cauchy": ((1.5, 2), stats.cauchy(1.5, 2), 0.7),
    "gumbel": ((1.5, 2), stats.gumbel_r(1.5, 2), 0.7),
}
ORDERS = (1, 2, 3)


def height(reference, point):
    return (reference.pmf if hasattr(reference, "pmf") else reference.pdf)(point)


@pytest.mark.parametrize("name", [name for name, row in FAMILIES.items() if not row.is_by_class])
def test_the_formulas(name):
    (arguments, reference, point), row = REFERENCES[name], FAMILIES[name]
    law = Law(name, *arguments)
    assert float(laws.density(law, sp.S(point))) == pytest.approx(height(reference, point))
    assert [float(end) for end in row.support(*arguments)] == pytest.approx(reference.support())
    assert row.discrete == hasattr(reference, "pmf")
    if row.moments:
        found = [float(laws.raw_moment(row, law.args[1:], order)) for order in ORDERS]
        assert found == pytest.approx([reference.moment(order) for order in ORDERS])


@pytest.mark.parametrize("name", [name for name, row in FAMILIES.items() if row.is_checkable and row.formula])
def test_what_the_checker_and_the_prover_use(name):
    (arguments, reference, point), row = REFERENCES[name], FAMILIES[name]
    law, balls = Law(name, *arguments), list(map(arb, arguments))
    assert float(row.density(arb(point), *balls)) == pytest.approx(height(reference, point))
    if not np.isfinite(reference.mean()):
        assert row.has_heavy_tails and not row.moment(1, *balls).is_finite()
        return
    assert [float(laws.mean(law)), float(laws.variance(law))] == pytest.approx([reference.mean(), reference.var()])
    assert [float(row.moment(k, *balls)) for k in ORDERS] == pytest.approx([reference.moment(k) for k in ORDERS])
    assert row.moment(6, *balls).is_finite() != row.has_heavy_tails


@pytest.mark.parametrize(
    ("name", "point", "fixed", "vector", "expected"),
    [
        ("dirichlet", [0.2, 0.3, 0.5], [], [1.5, 2, 3], stats.dirichlet([1.5, 2, 3]).pdf([0.2, 0.3, 0.5])),
        ("multinomial", [1, 2, 4], [7], [0.2, 0.3, 0.5], stats.multinomial(7, [0.2, 0.3, 0.5]).pmf([1, 2, 4])),
    ],
)
def test_a_law_over_classes(name, point, fixed, vector, expected):
    k, x, v = sp.Symbol("k", integer=True), sp.IndexedBase("x"), sp.IndexedBase("v")
    formula = sp.Mul(*families.over_classes(FAMILIES[name], x[k], [*fixed, v[k]], (k, 1, 3)).args).doit()
    values = {base[at]: sp.S(each) for base, entries in ((x, point), (v, vector)) for at, each in enumerate(entries, 1)}
    assert float(formula.xreplace(values)) == pytest.approx(expected)
    shares, classes = (arb_mat(3, 1, [arb(str(each)) for each in entries]) for entries in (point, vector))
    assert float(FAMILIES[name].density(shares, *map(arb, fixed), classes)) == pytest.approx(expected)


def test_a_categorical_law_with_listed_probabilities():
    row, chances = families.listed_categorical(3), [0.2, 0.3, 0.5]
    reference = stats.rv_discrete(values=([1, 2, 3], chances))
    found = [float(laws.raw_moment(row, list(map(sp.S, chances)), order)) for order in ORDERS]
    assert found == pytest.approx([reference.moment(order) for order in ORDERS])


@pytest.mark.parametrize("index", "ij")
def test_a_diagonal_covariance_whatever_the_index_of_the_sample(index):
    x = np.random.default_rng(0).normal(size=(5, 3))
    model = f"x_{index} ~ N(mu, diag(s))"
    fit = derive.mle(model, "mu in R^d, s in R^d", data={"x": x}, assume=f"x_{index} in R^d")
    assert fit.estimates["mu"] == pytest.approx(x.mean(axis=0))
    assert fit.estimates["s"] == pytest.approx(x.var(axis=0))
