import numpy as np
import pytest

from derive.numeric.simulation import Simulation, simulate


def test_the_bias_of_the_variance_is_seen():
    run = simulate(lambda rng: rng.normal(size=5).var())
    assert run.mean.agrees(4 / 5)
    assert not run.mean.agrees(1)
    assert run.variance.agrees(2 * 4 / 25)
    assert run.mean.error == pytest.approx(np.sqrt(2 * 4 / 25 / 4000), rel=0.1)


def test_a_seed_fixes_the_values():
    values = [simulate(lambda rng: rng.random(), trials=5, seed=seed).values.tolist() for seed in (1, 1, 2)]
    assert values[0] == values[1] != values[2]


def test_covariance():
    covariance = np.array([[2.0, 0.5], [0.5, 1.0]])
    run = Simulation(np.random.default_rng(0).multivariate_normal([1, 2], covariance, 5000))
    np.testing.assert_allclose(run.covariance.value, np.cov(run.values.T))
    assert run.covariance.agrees(covariance)
    assert not run.covariance.agrees(np.diag([2.0, 1.0]))


def test_a_nan_is_refused():
    with pytest.raises(ValueError, match="finite"):
        Simulation([1.0, np.nan])
