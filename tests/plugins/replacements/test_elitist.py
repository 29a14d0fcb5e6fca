import numpy as np
import pytest

import edaforge as ef


@pytest.mark.parametrize("workers", [1, 3])
def test_the_best_survive_in_order_on_any_number_of_threads(workers):
    rng, space = np.random.default_rng(0), ef.Binary(13)
    x, cost = space.sample(50, rng), rng.integers(9, size=50).astype(float)
    everyone = ef.Population(x, cost, np.zeros(50))
    with ef.plugin("threads", workers=workers, grain=0) as backend:
        context = ef.Context(space, backend=backend, population_size=20)
        parents, offspring = everyone.take(slice(20)), everyone.take(slice(20, None))
        survivors = ef.plugin("elitist").replace(parents, offspring, context)
    expected = sorted(range(50), key=lambda row: (cost[row], row))[:20]
    assert (survivors.x == x[expected]).all()
    assert (survivors.cost == cost[expected]).all()


@pytest.mark.parametrize("row", [-1, 5])
def test_gathering_refuses_a_row_that_is_not_there(row):
    with pytest.raises(IndexError):
        ef.gather_rows(np.zeros((2, 4)), np.ones((3, 4)), np.array([0, row]))


def test_gathering_refuses_too_little_room():
    with pytest.raises(ValueError, match="room for 2"):
        ef.gather_rows(np.zeros((2, 4)), np.ones((3, 4)), np.array([0, 4]), np.empty((1, 4)))
