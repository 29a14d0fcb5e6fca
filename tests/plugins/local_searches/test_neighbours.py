import numpy as np

import edaforge as ef


def test_it_adds_exactly_the_untried_neighbours():
    space = ef.Categorical([2, 1, 4])
    x = np.array([[0, 0, 3], [0, 0, 1]], np.uint8)
    tried = ef.Population(x, np.array([0.0, 1.0]), np.zeros(2))
    context = ef.Context(space, population=tried.take(slice(1)), journal=ef.Journal(space))
    context.archive.add(tried)
    rows = ef.plugin("neighbours", share=10).improve(np.array([[0, 0, 2]], np.uint8), context)
    assert rows[0].tolist() == [0, 0, 2]
    assert sorted(rows[1:].tolist()) == [[0, 0, 0], [1, 0, 3]]


def test_it_finishes_what_a_tiny_population_cannot():
    def best(*plugins):
        settings = {"population": 6, "max_evaluations": 1500, "target": 0, "rng": 0}
        learner = ef.plugin("bic", smoothing=1e-6)
        return ef.minimize(sum, ef.Binary(40), plugins=[learner, *plugins], **settings).fun

    assert best("neighbours") == 0 < best()
