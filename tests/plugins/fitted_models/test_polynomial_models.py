import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, rosen, rosen_der, rosen_hess

import edaforge as ef
from edaforge_plugins.searches.gaussian.guide import lowest_within
from edaforge_plugins.searches.survey import descend

quick = settings(max_examples=25, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32)


def fitted(rows, values, name="sparse-polynomial"):
    model = ef.plugin(name)
    model.fit(rows, values, ef.Context(ef.Real(-1, 1, size=rows.shape[1])))
    return model


def test_a_sparse_quartic_is_recovered_with_its_derivatives():
    rows = np.random.default_rng(0).uniform(-1, 1, (400, 12))
    polynomial = fitted(rows, rosen(rows.T))
    assert polynomial.trust == 1
    assert polynomial.pairs().tolist() == [[i, i + 1] for i in range(11)]
    fresh = np.linspace(-0.9, 0.7, 12)
    value, gradient, hessian = polynomial.derivatives(fresh)
    assert value == pytest.approx(rosen(fresh))
    assert gradient == pytest.approx(rosen_der(fresh))
    assert hessian == pytest.approx(rosen_hess(fresh), abs=1e-6)


def test_noise_is_not_taken_for_structure():
    rng = np.random.default_rng(0)
    polynomial = fitted(rng.uniform(-1, 1, (400, 30)), rng.normal(size=400))
    assert polynomial.trust < 0.25
    assert len(polynomial.pairs()) <= 6


def test_a_variable_with_two_values_does_no_harm():
    rows = np.random.default_rng(0).uniform(-1, 1, (80, 4))
    rows[:, 0] = np.sign(rows[:, 0])
    polynomial = fitted(rows, rows[:, 0] * rows[:, 1] ** 2 + rows[:, 2])
    assert polynomial.trust == 1
    assert polynomial.pairs().tolist() == [[0, 1]]


@quick
@given(seeds)
def test_descent_matches_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    matrix, wanted, rows = rng.normal(size=(6, 4)), rng.normal(0, 4, 6), rng.uniform(-1, 1, (99, 4))
    polynomial = fitted(rows, np.square(rows @ matrix.T - wanted).sum(axis=1))
    found, _ = descend(polynomial, rows[0], -np.ones(4), np.ones(4), 100, lambda: False)
    assert found == pytest.approx(lsq_linear(matrix, wanted, (-1, 1), "bvls").x, abs=1e-4)


def test_a_quadratic_is_recovered_and_noise_is_not_trusted():
    rng = np.random.default_rng(0)
    steps, gradient, hessian = rng.normal(size=(80, 8)), rng.normal(size=8), rng.normal(size=(8, 8))
    hessian = hessian + hessian.T
    values = 3 + steps @ gradient + (steps @ hessian * steps).sum(1) / 2
    found = fitted(steps, values, "local-quadratic")
    assert found.trust > 1 - 1e-12
    for derivative, true in zip(
        found.derivatives(np.zeros(8)), (3, gradient, hessian), strict=True
    ):
        assert derivative == pytest.approx(true)
    assert fitted(steps, rng.normal(size=80), "local-quadratic").trust < 0.5


def test_a_local_quadratic_is_true_near_its_focus():
    rows, model = np.random.default_rng(0).uniform(-1, 1, (2000, 2)), ef.plugin("local-quadratic")
    model.focus(np.array([0.5, -0.5]), np.ones(2))
    model.fit(rows, np.sin(3 * rows).sum(axis=1), ef.Context(ef.Real(-1, 1, size=2)))
    assert model.derivatives(np.array([0.5, -0.5]))[2] == pytest.approx(np.diag([-9, 9]), abs=0.3)


@pytest.mark.parametrize("name", ["sparse-polynomial", "local-quadratic"])
@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_any_output_in_any_units_is_predicted(name, scale):
    rows = np.random.default_rng(0).uniform([0, 1e6, -1e-6], [1, 3e6, 1e-6], (60, 3))
    values = scale * (rows[:, 0] * rows[:, 1] / 1e6 + (1e6 * rows[:, 2]) ** 2 - 2)
    model = fitted(rows[:50], values[:50], name)
    assert model.trust > 0.999
    assert model.predict(rows[50:]) / scale == pytest.approx(values[50:] / scale)


@pytest.mark.parametrize("name", ["sparse-polynomial", "local-quadratic"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_too_few_rows_earn_no_trust(name, count):
    rows = np.random.default_rng(0).uniform(-1, 1, (count, 3))
    model = fitted(rows, rows.sum(axis=1), name)
    assert model.trust == 0
    assert np.isfinite(model.predict(np.zeros((2, 3)))).all()


def test_a_model_that_only_predicts_has_derivatives():
    class Known(ef.FittedModel):
        def fit(self, rows, values, context):
            pass

        def predict(self, rows):
            return rosen(rows.T)

    row = np.array([0.3, -2.0, 1.5])
    _, gradient, hessian = Known().derivatives(row)
    assert gradient == pytest.approx(rosen_der(row))
    assert hessian == pytest.approx(rosen_hess(row), abs=1e-3)


@quick
@given(seeds)
def test_no_point_of_the_trust_region_is_much_lower_than_its_minimum(seed):
    rng = np.random.default_rng(seed)
    gradient, hessian = rng.normal(size=2), np.diag(rng.normal(size=2))
    step = lowest_within(gradient, hessian, 1.5)
    others = rng.uniform(-1.5, 1.5, (3000, 2))
    points = np.vstack((step, others[np.linalg.norm(others, axis=1) <= 1.5]))
    values = points @ gradient + (points @ hessian * points).sum(axis=1) / 2
    assert np.linalg.norm(step) <= 1.52
    assert values[0] <= values.min() + 1e-9
