import numpy as np
import pytest

import edaforge as ef


def population(cost):
    cost = np.array(cost, float)
    return ef.Population(cost[:, None], cost, np.zeros(len(cost)))


@pytest.mark.parametrize(
    ("options", "parents", "offspring", "survivors"),
    [
        ({}, [2, 1, 4, 3], [8, 7, 6, 5], [5, 6, 7, 8]),
        ({"elites": 1}, [2, 1, 4, 3], [8, 7, 6], [1, 6, 7, 8]),
        ({"elites": 1}, [2, 1, 4, 3], [8, 7, 6, 5], [1, 5, 6, 7]),
        ({"elites": 9}, [2, 1, 4, 3], [8], [1, 2, 3, 8]),
        ({"fraction": 0.5}, [2, 1, 4, 3], [8, 7], [1, 2, 7, 8]),
        ({"fraction": 0.5}, [], [8, 7, 6, 5, 9], [5, 6, 7, 8]),
        ({}, [2, 1, 4, 3], [8], [1, 2, 3, 8]),
    ],
)
def test_offspring_replace_the_worst_parents(options, parents, offspring, survivors):
    context = ef.Context(ef.Real(0, 9, size=1), population_size=4)
    replacement = ef.plugin("generational", **options)
    after = replacement.replace(population(parents), population(offspring), context)
    assert sorted(after.cost) == sorted(after.x[:, 0]) == survivors


@pytest.mark.parametrize(
    ("options", "bred"), [({}, 20), ({"elites": 3}, 17), ({"fraction": 0.25}, 5)]
)
def test_a_run_breeds_as_many_as_it_replaces(options, bred):
    plugins = ["univariate", ef.plugin("generational", **options)]
    result = ef.maximize(sum, ef.Binary(50), plugins=plugins, population=20, generations=3, rng=0)
    assert np.diff(result.history["nfev"], prepend=0).tolist() == [20, bred, bred, bred]
