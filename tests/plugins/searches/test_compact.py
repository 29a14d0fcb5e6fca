import numpy as np
import pytest

import edaforge as ef


def test_each_competition_moves_the_frequencies_as_in_the_paper():
    optimizer = ef.Optimizer(ef.Binary(12), algorithm="cga", population=15, rng=0)
    ones, steps = np.full(12, 0.5), 0
    while not optimizer.done:
        pair = optimizer.ask()
        assert np.all(pair[:, ones < 1e-9] == 0) and np.all(pair[:, ones > 1 - 1e-9] == 1)
        optimizer.tell(pair, pair.sum(axis=1))
        winner, loser = sorted(pair, key=sum)
        ones, steps = np.clip(ones + (winner - loser) / 15, 0, 1), steps + 1
        assert optimizer.result.model.probabilities[1::2] == pytest.approx(ones)
    assert ones == pytest.approx(ones.round())
    assert optimizer.result.nfev == 2 * steps


def test_rows_are_drawn_with_the_frequencies():
    space, search = ef.Categorical([3, 1, 2]), ef.plugin("compact", population=4)
    search.prepare(ef.Setting(space))
    context = ef.Context(space)
    search.ask(1, context)
    pair = ef.Population(np.uint8([[0, 0, 1], [2, 0, 0]]), np.array([5.0, 1]), np.zeros(2))
    search.tell(ef.Outcomes(pair, np.arange(2), 2, memo=False), context)
    rows = search.ask(40_000, context).rows
    assert np.bincount(rows[:, 0]) / 40_000 == pytest.approx([1 / 12, 1 / 3, 7 / 12], abs=0.01)
    assert rows[:, 1:].mean(axis=0) == pytest.approx([0, 1 / 4], abs=0.01)


def test_it_solves_a_separable_function_of_categories():
    result = ef.minimize(
        lambda x: abs(x - 2).sum(), ef.Categorical(4, size=8), algorithm="cga", rng=0
    )
    assert result.fun == 0
