import numpy as np
import pytest
from scipy import stats

import edaforge as ef


def dense_network(n):
    rng = np.random.default_rng(0)
    parents = [range(child + 1, n) for child in range(n)]
    weights = [rng.normal(0, 1 / n, len(own)) + 2 / n for own in parents]
    means, deviations = rng.normal(size=n), rng.uniform(0.5, 2, n)
    return ef.GaussianNetwork(ef.Real(-1e9, 1e9, size=n), parents, weights, means, deviations)


def test_samples_follow_the_distribution():
    network = dense_network(11)
    xs = ef.plugin("pls").sample(network, 50_000, 1)
    white = np.linalg.solve(np.linalg.cholesky(network.covariance()), (xs - network.means).T)
    np.testing.assert_allclose(np.cov(white), np.eye(11), atol=0.025)
    assert stats.kstest(white.ravel(), "norm").pvalue > 0.01
    assert len(np.unique(xs[:, 0])) == len(xs)


def test_samples_are_clipped_to_the_bounds():
    space = ef.Real([-1, 0, 7], [1, 1e-3, 7])
    network = ef.GaussianNetwork(space, [[], [0], [1]], [[], [5], [5]])
    xs = ef.plugin("pls").sample(network, 10_000, 2)
    assert np.all((space.low <= xs) & (xs <= space.high))
    assert np.mean(xs[:, 0] == 1) == pytest.approx(stats.norm.sf(1), abs=0.015)


@pytest.mark.parametrize("count", [0, 1, 65, 9000])
def test_the_backend_does_not_change_the_samples(count):
    network, sampler = dense_network(40), ef.plugin("pls")
    with ef.plugin("threads", workers=3, grain=0) as backend:
        shared = sampler.sample(network, count, 3, ef.Context(network.space, backend=backend))
    assert shared.shape == (count, 40)
    np.testing.assert_array_equal(shared, sampler.sample(network, count, 3))


@pytest.mark.parametrize("count", [1, 70, 9000])
def test_few_rows_and_many_get_the_numbers_of_numpy(count):
    network = ef.GaussianNetwork(ef.Real(-99, 99, size=1), [[]], [[]], [0.0], [1.0])
    xs = ef.plugin("pls").sample(network, count, np.random.default_rng(3))
    stream = np.random.SeedSequence(int(np.random.default_rng(3).integers(2**63)), spawn_key=(0,))
    expected = np.random.Generator(np.random.SFC64(stream)).standard_normal(count)
    np.testing.assert_allclose(xs[:, 0], expected, rtol=1e-14)
