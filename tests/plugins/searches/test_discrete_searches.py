"""The members of `auto` on bits and categories, each named alone."""

import numpy as np
import pytest

import edaforge as ef
from edaforge_plugins.searches.linkage_mixing.search import mixed
from tests import hard_functions as hard


def solve(function, plugins, budget, **settings):
    space = ef.Categorical(function.states, size=function.n)
    limits = {"target": function.optimum - 1e-9, "max_evaluations": budget}
    return ef.maximize(function.value, space, plugins=plugins, rng=1, **limits, **settings)


def test_the_walk_takes_all_the_gains_of_a_sweep():
    wanted = np.random.default_rng(3).integers(2, size=400)
    function = hard.Hard(lambda x: (x == wanted).sum(), 400, 400)
    assert solve(function, "tabu-walk", 480, population=8).success


@pytest.mark.parametrize("seed", range(4))
def test_the_walk_leaves_local_optima(seed):
    function = hard.adjacent_nk(14, 3, np.random.default_rng(seed), states=3)
    assert solve(function, ef.plugin("tabu-walk", patience=1e9), 20_000).success


def test_the_walk_samples_the_states_of_a_large_variable():
    space = ef.Categorical([1000, 1, 3])
    limits = {"population": 8, "max_evaluations": 600, "rng": 0}
    result = ef.minimize(lambda x: abs(x[0] - 700) + x[2], space, plugins="tabu-walk", **limits)
    assert result.fun <= 20


def test_mixing_moves_whole_groups():
    rng, space = np.random.default_rng(5), ef.Categorical(3, size=24)
    groups, members = rng.permutation(24).reshape(6, 4), np.empty((200, 24), np.uint8)
    members[:, groups] = rng.integers(3, size=(200, 6, 1))
    rows = mixed(members.copy(), members, space, ef.Context(space))
    changed = (rows != members)[:, groups].sum(axis=2)
    is_one_group = (changed.sum(axis=1) == 4) & (changed.max(axis=1) == 4)
    assert is_one_group.mean() > 0.9


def test_each_member_first_tries_every_change_of_one_variable():
    search = ef.plugin("linkage-mixing", population=5)
    optimizer, batches = ef.Optimizer(ef.Categorical(3, size=24), plugins=search, rng=0), []
    while sum(map(len, batches)) < 5 * 49:
        batches.append(optimizer.ask())
        optimizer.tell(batches[-1], [len(batches)] * len(batches[-1]))
    rounds = np.concatenate(batches)[: 5 * 49].reshape(49, 5, 24)
    for member, trials in zip(rounds[0], np.swapaxes(rounds[1:], 0, 1), strict=True):
        assert len(np.unique(trials, axis=0)) == 48
        assert ((trials != member).sum(axis=1) == 1).all()


def test_mixing_solves_a_trap_without_a_fitness_model():
    assert solve(
        hard.trap(32, 4, np.random.default_rng(6)), "linkage-mixing", 15_000, population=64
    ).success


def test_the_fitted_search_solves_a_linear_function_in_little_more_than_n_evaluations():
    weights = np.random.default_rng(7).normal(size=150)
    function = hard.Hard(lambda x: weights @ x, 150, weights.clip(0).sum())
    assert solve(function, "fitted-search", 156).success


class Truth(ef.FittedModel):
    """A third party's model, which knows that the cost falls with every 1."""

    def fit(self, rows, values, context):
        self.trust = 1.0

    def predict(self, rows):
        return self.terms().evaluate(rows)

    def terms(self):
        return ef.Terms([2] * 300, [((variable,), [7e9, 0]) for variable in range(300)])


def test_the_fitted_search_takes_any_model_that_has_terms():
    assert solve(hard.Hard(sum, 300, 300), ["fitted-search", Truth()], 80).success


@pytest.mark.parametrize(
    ("search", "budget"), [("tabu-walk", 6000), ("fitted-search", 900), ("linkage-mixing", 15_000)]
)
def test_each_keeps_a_hundred_distinct_evaluations_going(search, budget):
    function, seen = hard.adjacent_nk(30, 2, np.random.default_rng(8)), []
    limits = {"target": function.optimum - 1e-9, "max_evaluations": budget, "in_flight": 100}
    optimizer = ef.Optimizer(ef.Binary(30), "maximize", plugins=search, rng=1, **limits)
    going = []
    while not optimizer.done:
        going.append(len(xs := optimizer.ask()))
        optimizer.tell(xs[:25], [function.value(x) for x in xs[:25]])
        seen += map(bytes, xs[:25])
    assert optimizer.result.success
    assert np.median(going) >= 100
    assert len(set(seen)) == len(seen)
