import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, rosen

import edaforge as ef
from edaforge_plugins.searches.quasi_newton.curvature import Curvature, bounded_step
from edaforge_plugins.searches.quasi_newton.probes import Probes, Stencil, stencil_size

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=30, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)

BOX = [(-5, 5)] * 8
AXES = (
    np.logspace(0, 1.5, 8)[:, None] * np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
)


def bowl(x):
    return np.square(AXES @ (x - 1.5)).sum()


def share_of(result, search):
    return (result.evaluations.to_pandas()["source"] == search).mean()


@quick
@given(seeds)
def test_a_bounded_step_is_that_of_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    matrix, wanted = rng.normal(size=(15, 5)), rng.normal(0, 4, 15)
    low, high = -rng.random(5) * rng.integers(2, size=5), rng.random(5)
    step = bounded_step(-wanted @ matrix, np.linalg.inv(matrix.T @ matrix), low, high)
    assert step == pytest.approx(lsq_linear(matrix, wanted, (low, high), "bvls").x, abs=1e-8)


@quick
@given(seeds)
def test_conjugate_steps_give_the_exact_inverse_hessian(seed):
    root, curvature = np.random.default_rng(seed).normal(size=(9, 4)), Curvature(4)
    hessian = root.T @ root
    for step in np.linalg.inv(np.linalg.cholesky(hessian)):
        curvature.add(step, np.zeros(4), hessian @ step, 1.0)
    assert curvature.inverse(np.ones(4), 1.0) @ hessian == pytest.approx(np.eye(4), abs=1e-8)


def test_the_slope_of_a_logarithm_is_found():
    """Along log(1 + 3 (1 − t)²), from 0 to 1, the logarithm's slope goes from 1/4 to 1."""
    curvature = Curvature(2)
    factors = [curvature.stretch(-6 / 4, 0.0, -np.log(4)) for _ in range(2)]
    assert factors == [1, pytest.approx(4, rel=0.25)]
    assert curvature.stretch(-6, 0.0, -3) == pytest.approx(1, abs=1e-3)


@quick
@given(seeds)
def test_probes_stay_in_bounds_and_measure_a_quadratic(seed):
    rng = np.random.default_rng(seed)
    root, gradient = rng.normal(size=(30, 4)), rng.normal(size=4)
    hessian, low = root.T @ root, -rng.choice([0, 1e-4, 0.5, 1], 4)
    probes = Probes.around(np.eye(4) / 30, 1e-4, low, low + 1)
    stencil = Stencil(probes, np.zeros(4), 0.0, 0)
    steps = np.vstack([stencil.ask(5) for _ in range(3)])
    assert len(steps) == stencil_size(4)
    assert ((steps >= low) & (steps <= low + 1)).all()
    stencil.changes[:] = steps @ gradient + (steps @ hessian * steps).sum(axis=1) / 2
    assert probes.slopes(stencil.changes[:8]) == pytest.approx(probes.steps @ gradient)
    assert np.linalg.cond(stencil.root().T @ hessian @ stencil.root()) < 1.1


@pytest.mark.parametrize("transform", [np.sqrt, np.log1p, np.arctan, lambda value: value**2])
def test_a_rising_transform_costs_little(transform):
    target = transform(1e-8)
    result = ef.minimize(
        lambda x: transform(bowl(x)), BOX, rng=1, target=target, max_evaluations=9000
    )
    assert result.nfev < 700


def test_it_works_alone_and_shows_what_interacts():
    result = ef.minimize(rosen, [(-2, 2)] * 3, plugins="quasi-newton", rng=1, target=1e-12)
    assert result.nfev < 400
    assert result.model.mean == pytest.approx(np.ones(3), abs=1e-3)
    assert sorted(result.model.to_networkx().edges) == [(0, 1), (1, 2)]


def test_variables_end_exactly_on_their_bounds():
    def cost(x):
        return np.log1p(np.square(x - [7, -7, 0.3] + x.sum() / 10).sum())

    result = ef.minimize(cost, [(-0.7, 1.1)] * 3, plugins="quasi-newton", rng=1, max_evaluations=80)
    assert result.x[:2].tolist() == [1.1, -0.7]


def test_single_precision_is_no_obstacle():
    def cost(x):
        return float(np.float32(1 + np.log1p(bowl(x))))

    assert ef.minimize(cost, BOX, plugins="quasi-newton", rng=1, max_evaluations=900).fun < 1.0001


def test_it_stands_back_in_noise():
    rng = np.random.default_rng(0)
    result = ef.minimize(
        lambda x: bowl(x) * rng.lognormal(0, 0.1), BOX, rng=1, max_evaluations=2500
    )
    assert share_of(result, "quasi-newton") < 0.2


def test_fresh_starts_find_a_narrow_basin():
    centres = np.random.default_rng(0).uniform(-4, 4, (12, 8))
    depths, widths = np.r_[0, np.linspace(1, 2, 11)], np.r_[0.7, np.ones(11)]

    def cost(x):
        return (depths + np.log1p(np.square(x - centres).sum(axis=1) / widths**2)).min()

    assert ef.minimize(
        cost, BOX, plugins="quasi-newton", rng=1, target=1e-8, max_evaluations=9000
    ).success


def test_spare_workers_save_iterations():
    def iterations(in_flight):
        keywords = {"plugins": "quasi-newton", "in_flight": in_flight, "target": 1e-8}
        return ef.minimize(lambda x: np.sqrt(1 + bowl(x)) - 1, BOX, rng=1, **keywords).nit

    assert iterations(100) < 0.75 * iterations(1)


def test_fresh_starts_give_way_where_they_all_end_far_above_the_best():
    """The first descent begins on a chosen row, and its good end must not vouch for them."""
    rng = np.random.default_rng(2)
    turn, optimum = np.linalg.qr(rng.normal(size=(30, 30)))[0], rng.uniform(-2, 2, 30)

    def rastrigin(x):
        z = turn @ (x - optimum)
        return (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum()

    result = ef.minimize(rastrigin, [(-5, 5)] * 30, max_evaluations=60_000, rng=2)
    sources = result.evaluations.to_pandas()["source"]
    assert (sources[30_000:] == "quasi-newton").mean() < 0.15
