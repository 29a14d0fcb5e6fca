import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def copies(name, cost, violation=0.0, seed=0, **options):
    """How often each row is selected."""
    cost = np.array(cost, float)
    rows = ef.Population(np.arange(len(cost))[:, None], cost, np.zeros(len(cost)) + violation)
    context = ef.Context(ef.Categorical([len(cost)]), np.random.default_rng(seed))
    return np.bincount(
        ef.plugin(name, **options).select(rows, context).x[:, 0], minlength=len(cost)
    )


COST = np.array([-1.0, -4, -2, -2, -6])


@pytest.mark.parametrize(
    ("name", "options", "weights"),
    [
        ("rank", {}, [0, 1.5, 0.75, 0.75, 2]),
        ("rank", {"pressure": 1.2}, [0.8, 1.1, 0.95, 0.95, 1.2]),
        ("proportional", {}, [0, 3, 1, 1, 5]),
        ("proportional", {"shift": False}, [1, 4, 2, 2, 6]),
        ("boltzmann", {"temperature": 2}, np.exp(-COST / 2)),
        ("boltzmann", {"pressure": 0.5}, np.exp(-0.5 * COST / COST.std())),
    ],
)
def test_rows_are_selected_by_their_weights(name, options, weights):
    expected = 5 * np.array(weights) / sum(weights)
    counts = np.array([copies(name, COST, seed=seed, **options) for seed in range(400)])
    assert counts.mean(axis=0) == pytest.approx(expected, abs=0.08)
    assert np.all(abs(counts - expected) < 1)


@pytest.mark.parametrize("name", ["rank", "proportional", "boltzmann"])
@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.sampled_from([0, 0, 0, 1, 1e308, np.inf])),
        min_size=1,
        max_size=8,
    )
)
def test_a_better_row_never_weighs_less(name, rows):
    cost, violation = np.array(rows, float).T
    population = ef.Population(np.zeros((len(rows), 1)), cost, violation)
    weights = ef.plugin(name).weights(population)
    assert np.isfinite(weights).all()
    assert weights.max() > 0
    assert np.all(np.diff(weights[population.order()]) <= 0)
    assert copies(name, cost, violation).sum() == len(rows)


@pytest.mark.parametrize("name", ["rank", "proportional", "boltzmann"])
def test_equal_rows_are_all_selected_and_units_do_not_matter(name):
    assert copies(name, [3] * 6).tolist() == [1] * 6
    assert copies(name, COST).tolist() == copies(name, 1e300 * (COST + 3)).tolist()


def test_unshifted_weights_need_values_of_one_sign():
    with pytest.raises(ef.InputError, match="maximised and never negative"):
        copies("proportional", [-1, 2], shift=False)
