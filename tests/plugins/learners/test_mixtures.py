import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.mixture import GaussianMixture

import edaforge as ef
from tests.plugins.learners.test_any_population import converged

SPACE = ef.Real(-1e3, 1e3, size=3)
NAMES = ["gaussian-mixture", "kernel-density"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def clusters(rows):
    rng = np.random.default_rng(0)
    which = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    centres = np.array([[0, 0, 0], [5, 5, 0], [0, 7, 7]])
    shapes = np.eye(3) + 0.4 * rng.normal(size=(3, 3, 3))
    noise = np.einsum("rij,rj->ri", shapes[which], rng.normal(size=(rows, 3)))
    return (centres[which] + noise) * [1, 10, 0.1]


def test_the_mixture_is_as_likely_as_scikit_learns_and_has_scipys_density():
    data = clusters(3000)
    model = ef.plugin("gaussian-mixture", tolerance=1e-6).learn(data, SPACE)
    units = data.std(axis=0)
    peer = GaussianMixture(3, tol=1e-6, random_state=0).fit(data / units)
    best = peer.score(data / units) - np.log(units).sum()
    assert model.log_probability(data).mean() == pytest.approx(best, abs=2e-3)
    assert sorted(model.weights) == pytest.approx([0.2, 0.3, 0.5], abs=0.02)
    parts = zip(model.weights, model.means, model.covariances(), strict=True)
    density = sum(weight * stats.multivariate_normal(*rest).pdf(data) for weight, *rest in parts)
    assert np.exp(model.log_probability(data)) == pytest.approx(density)


@pytest.mark.parametrize("bandwidth", [None, 0.1])
def test_the_kernel_density_is_scipys(bandwidth):
    data, elsewhere = np.split(clusters(300), [200])
    model = ef.plugin("kernel-density", bandwidth=bandwidth).learn(data, SPACE)
    # SciPy divides the covariance by N - 1.
    factor = (bandwidth or stats.gaussian_kde(data.T).factor) * (199 / 200) ** 0.5
    expected = stats.gaussian_kde(data.T, factor).logpdf(elsewhere.T)
    assert model.log_probability(elsewhere) == pytest.approx(expected)
    assert model.log_probability(elsewhere[0]) == pytest.approx(expected[0])


@pytest.mark.parametrize("name", NAMES)
def test_samples_have_the_mixtures_distribution_in_any_direction(name):
    model = ef.plugin(name).learn(clusters(60), SPACE)
    rows = ef.plugin("pls").sample(model, 20_000, rng=0)
    for direction in np.random.default_rng(0).normal(size=(4, 3)) / [1, 10, 0.1]:
        spreads = np.sqrt(direction @ model.covariances() @ direction)
        shares = stats.norm.cdf((rows @ direction)[:, None], model.means @ direction, spreads)
        assert stats.kstest(shares @ model.weights, "uniform").pvalue > 0.001


@pytest.mark.parametrize("name", NAMES)
@given(seed=st.integers(0, 9999), rows=st.sampled_from([1, 2, 3, 9, 100]), n=st.integers(1, 25))
def test_converged_rows_in_any_units_give_a_valid_model(name, seed, rows, n):
    rng = np.random.default_rng(seed)
    rank = rng.choice([1, 3, n])
    data = converged(rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, n)), rng)
    data = (data + rng.choice([0, 1, 1e15], n)) * rng.choice([1e-300, 1e-12, 1, 1e130], n)
    model = ef.plugin(name).learn(data, ef.Real(-1e150, 1e150, size=n))
    assert np.isfinite(model.log_probability(data)).all()
    distances = abs(ef.plugin("pls").sample(model, 50, rng) - data[0])
    assert np.all(distances <= 100 * np.ptp(data, axis=0) + 1e-148)


@pytest.mark.parametrize(("name", "gap"), [("gaussian-mixture", 1e-3), ("kernel-density", 0.5)])
def test_a_run_keeps_two_optima(name, gap):
    def two_bowls(xs):
        return np.minimum(np.square(xs - 3).sum(axis=1), np.square(xs + 3).sum(axis=1))

    settings = {"population": 400, "generations": 15, "vectorized": True, "rng": 0}
    result = ef.minimize(two_bowls, ef.Real(-6, 6, size=2), plugins=[name], **settings)
    for optimum in (-3, 3):
        assert np.square(result.model.means - optimum).sum(axis=1).min() < gap
