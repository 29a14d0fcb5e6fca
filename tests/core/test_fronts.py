"""Pareto ranking and the measures of a front, against their definitions."""

import itertools

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef
from edaforge.data import fronts
from edaforge.data.population import better_of


@st.composite
def populations(draw):
    count, objectives = draw(st.integers(1, 25)), draw(st.integers(2, 5))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    cost = rng.choice([-np.inf, 0, 1, 2, 3, 3, 4, 5, 6, np.inf], (count, objectives))
    return ef.Population(np.arange(count)[:, None], cost, rng.choice([0.0, 0, 0, 1, 2], count))


def beats(population, i, j):
    (a, b), (u, v) = population.cost[[i, j]].tolist(), population.violation[[i, j]]
    if (u, np.inf in a) != (v, np.inf in b):
        return (u, np.inf in a) < (v, np.inf in b)
    return a != b and all(p <= q for p, q in zip(a, b, strict=True))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(populations())
def test_a_better_row_ranks_first_and_the_front_has_the_unbeaten(population):
    rows, ranks, places = range(len(population)), population.ranks(), population.order().argsort()
    for i, j in itertools.product(rows, rows):
        if beats(population, i, j):
            assert ranks[i] < ranks[j] and places[i] < places[j]
    for j in rows:
        wins = population.beats(population.take(np.array([j])))
        assert wins.tolist() == [beats(population, i, j) for i in rows]
    unbeaten = [j for j in rows if not any(beats(population, i, j) for i in rows)]
    first = {tuple(population.cost[j]): j for j in reversed(unbeaten)}
    expected = [first[cost] for cost in sorted(first)]
    assert population.front().x.ravel().tolist() == expected
    halves = population.take(slice(7)), population.take(slice(7, None))
    assert better_of(better_of(None, halves[0]), halves[1]).x.ravel().tolist() == expected


def test_crowding_is_the_gap_between_neighbours_and_copies_go_last():
    cost = np.array([[0, 10], [1, 6], [1, 6], [5, 5], [10, 0], [6, 7.0]])
    distinct = np.delete(cost, 2, axis=0)
    room = ef.crowding_distances(distinct, ef.pareto_levels(distinct, np.zeros(5)))
    assert room.tolist() == pytest.approx([np.inf, 1.0, 1.5, np.inf, np.inf])
    assert ef.rank_order(cost, np.zeros(6)).tolist() == [0, 4, 3, 1, 2, 5]
    assert ef.ranks(cost, np.zeros(6)).tolist() == [0, 3, 3, 2, 0, 5]


@pytest.mark.parametrize(("objectives", "error"), [(2, 1e-12), (3, 1e-12), (5, 0.03)])
def test_hypervolume_in_any_units(objectives, error):
    units = 10.0 ** np.arange(objectives)
    cost = np.random.default_rng(0).random((40, objectives)) * units
    exact = moocore.hypervolume(cost, ref=0.95 * units)
    assert fronts.hypervolume(cost, 0.95 * units, units) == pytest.approx(exact, rel=error)


def test_spread_out_takes_the_ends_and_then_halves_the_gaps():
    line = np.column_stack((np.arange(9.0), -1000 * np.arange(9.0)))
    assert ef.spread_out(line, 5).tolist() == [0, 8, 4, 2, 6]
    assert sorted(ef.spread_out(np.ones((3, 2)), 10)) == [0, 1, 2]


def test_the_journals_best_are_those_of_the_whole_ranking():
    rng = np.random.default_rng(1)
    cost = rng.random((500, 1)) + 0.1 * rng.random((500, 3))
    everything = ef.Population(rng.random((500, 1)), cost, np.zeros(500))
    journal = ef.Journal(ef.Real(0, 1, 1))
    journal.add(everything)
    levels = dict(zip(everything.x.ravel(), moocore.pareto_rank(cost), strict=True))
    assert [levels[x] for x in journal.best(20).x.ravel()] == sorted(levels.values())[:20]
