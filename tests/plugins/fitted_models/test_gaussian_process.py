import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

import edaforge as ef
from edaforge_plugins.fitted_models.gaussian_process.covariance import Covariance
from edaforge_plugins.fitted_models.gaussian_process.features import Embedding
from edaforge_plugins.fitted_models.gaussian_process.posterior import Posterior

SPACE = ef.Optimizer(
    {
        "kind": ef.Choice(["a", "b", "c"]),
        "u": ef.Real(-2, 2),
        "v": ef.Real(0, 1, when={"kind": "a"}),
        "k": ef.Integer(1, 100, log=True),
    }
).encoding.space


def truth(rows):
    return np.sin(2 * rows[:, 1]) + np.where(rows[:, 0] == 0, 2 * rows[:, 2], rows[:, 0])


def fitted(rows, values, space=SPACE, **keywords):
    model = ef.plugin("gaussian-process")
    model.fit(rows, values, ef.Context(space, **keywords))
    return model


def random_case(seed):
    rng = np.random.default_rng(seed)
    rows = SPACE.sample(12, rng)
    return rows, Embedding(SPACE, rows[:8]), rng.normal(size=8), rng.normal(size=4 + SPACE.n)


@given(st.integers(0, 10**6))
@settings(max_examples=15, derandomize=True, deadline=None)
def test_the_misfit_is_the_normal_density_and_its_gradient_is_right(seed):
    rows, embed, values, logs = random_case(seed)
    points, covariance = embed(rows[:8]), Covariance.from_logs(logs)
    matrix = covariance.between(points, points) + covariance.noise * np.eye(8)
    misfit, gradient = covariance.misfit(points, values)
    assert -misfit - 4 * np.log(2 * np.pi) == pytest.approx(
        multivariate_normal(cov=matrix).logpdf(values)
    )
    differences = approx_fprime(logs, lambda at: Covariance.from_logs(at).misfit(points, values)[0])
    assert gradient == pytest.approx(differences, abs=1e-4)


@given(st.integers(0, 10**6))
@settings(max_examples=15, derandomize=True, deadline=None)
def test_the_posterior_is_the_conditional_normal_also_for_unseen_categories(seed):
    rows, _, values, logs = random_case(seed)
    rows[:8, 0] = rows[:8, 0].clip(max=1)
    covariance, everything = Covariance.from_logs(logs), Embedding(SPACE, rows)(rows)
    joint, embed = covariance.between(everything, everything), Embedding(SPACE, rows[:8])
    known = joint[:8, :8] + covariance.noise * np.eye(8)
    gain = np.linalg.solve(known, joint[:8, 8:]).T
    posterior = Posterior(covariance, embed(rows[:8]), values)
    means, deviations = posterior.means_and_deviations(embed(rows[8:]))
    assert means == pytest.approx(gain @ values, abs=1e-6)
    assert deviations**2 == pytest.approx(np.diag(joint[8:, 8:] - gain @ joint[:8, 8:]), abs=1e-6)
    without_first = known[0, 1:] @ np.linalg.solve(known[1:, 1:], values[1:])
    assert posterior.left_out_errors()[0] == pytest.approx(values[0] - without_first)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_it_predicts_fresh_rows_in_any_units_within_its_deviations(unit):
    rows = SPACE.sample(260, np.random.default_rng(1))
    model = fitted(rows[:60], unit * truth(rows[:60]))
    errors = model.predict(rows[60:]) / unit - truth(rows[60:])
    assert model.trust > 0.98 and errors.std() < 0.05
    assert np.mean(np.abs(errors) < 3 * model.deviation(rows[60:]) / unit) > 0.9


def test_trust_is_the_share_of_the_variance_that_is_no_noise():
    rng = np.random.default_rng(2)
    rows = SPACE.sample(200, rng)
    noise = truth(rows).std() * rng.normal(size=200)
    assert fitted(rows, truth(rows) + noise).trust == pytest.approx(0.5, abs=0.12)
    assert fitted(rows, noise).trust < 0.1
    constant = fitted(rows, np.full(200, 7.0))
    assert constant.trust == 0 and constant.predict(rows) == pytest.approx(7)


def test_a_variable_that_does_not_apply_changes_no_prediction():
    rows = SPACE.sample(30, np.random.default_rng(3))
    model, moved = fitted(rows, truth(rows)), rows.copy()
    moved[:, 2] = 1 - moved[:, 2]
    assert np.array_equal(model.predict(moved) == model.predict(rows), rows[:, 0] != 0)


def test_assumed_rows_shrink_the_doubt_and_leave_the_mean():
    rows = SPACE.sample(14, np.random.default_rng(4))
    model = fitted(rows[:10], truth(rows[:10]))
    assumed = model.assuming(rows[10:12])
    assert assumed.predict(rows) == pytest.approx(model.predict(rows), abs=1e-6)
    assert np.all(assumed.deviation(rows[10:12]) < model.deviation(rows[10:12]) / 2)


def test_it_fits_bits_with_repeated_rows():
    space, rng = ef.Binary(12), np.random.default_rng(5)
    rows, weights = space.sample(80, rng), rng.normal(size=12)
    known = np.vstack((rows[:30], rows[:30]))
    model = fitted(known, known @ weights, space)
    assert model.predict(rows[30:]) == pytest.approx(rows[30:] @ weights, abs=0.2)
