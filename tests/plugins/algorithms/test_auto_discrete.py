"""`auto` on functions of bits and categories that it sees only through their values."""

import hashlib
import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edaforge as ef
from tests import hard_functions as hard

WALK, MODEL, MIX, NETWORK = range(4)
MEMBERS = "tabu-walk", "fitted-search", "linkage-mixing", "eda"


def rng(seed=0):
    return np.random.default_rng(seed)


def solve(function, budget, **settings):
    space = ef.Categorical(function.states, size=function.n)
    limits = {"target": function.optimum - 1e-9 * abs(function.optimum), "max_evaluations": budget}
    return ef.maximize(function.value, space, rng=1, **limits, **settings)


def shares(result, start=0):
    """The share of the evaluations after `start` that each member had."""
    sources = result.evaluations.to_pandas()["source"][start:]
    return np.array([(sources == member).mean() for member in MEMBERS])


def rugged(n):
    """A function with no sparse structure: a hash of the solution."""
    weights = rng(5).random(n) * 1e4
    return lambda x: math.sin(weights @ x)


def test_a_trap_is_solved_and_its_blocks_are_shown():
    function = hard.trap(60, 5, rng())
    result = solve(function, 4000)
    assert result.success
    graph = result.model.to_networkx()
    assert not graph.is_directed()
    assert len({tuple(sorted(edge)) for edge in graph.edges} ^ function.edges) <= 12


@pytest.mark.parametrize(
    ("function", "budget"),
    [
        (hard.adjacent_nk(24, 2, rng(), states=4), 3000),
        (hard.transformed(hard.trap(40, 5, rng()), math.exp), 3000),
        (hard.with_parities(hard.trap(40, 5, rng()), 3, 1.0, rng(1)), 5000),
        (hard.with_squares(hard.trap(40, 5, rng()), 2, 1.0, rng(1)), 5000),
        (hard.hiff(32, rng()), 10_000),
    ],
    ids=["categories", "transformed", "parities", "squares", "hierarchy"],
)
def test_it_solves(function, budget):
    assert solve(function, budget).success


def test_a_public_spin_glass(instances):
    assert solve(hard.spin_glass(instances, "ising/torus_100_1.txt", rng()), 2500).success


def test_declared_noise_is_seen_through():
    function, noise = hard.trap(30, 5, rng()), rng(1)
    noisy = lambda x: function.value(x) + noise.normal(0, 0.3)  # noqa: E731
    result = ef.maximize(noisy, ef.Binary(30), noisy=True, max_evaluations=4000, rng=1)
    assert function.value(result.x) == 30


@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_of_a_noisy_model_becomes_the_result(seed):
    noise = rng(seed)
    noisy = lambda x: x.sum() + noise.normal(0, 2)  # noqa: E731
    assert (
        ef.maximize(noisy, ef.Binary(60), noisy=True, max_evaluations=1500, rng=seed).x.sum() >= 59
    )


@pytest.mark.parametrize("n", [50, 400])
def test_a_linear_function_takes_little_more_than_n_evaluations(n):
    weights = rng().normal(size=n)
    assert solve(hard.Hard(lambda x: weights @ x, n, weights.clip(0).sum()), n + 18).success


def test_infinite_and_nan_values_do_not_stop_the_model():
    function = hard.trap(30, 5, rng())
    spoiled = rugged(30)

    def value(x):
        chance = spoiled(x ^ function.best)
        return -math.inf if chance > 0.995 else math.nan if chance < -0.995 else function.value(x)

    assert solve(replace(function, value=value), 10_000).success


def test_a_knapsack_is_filled_as_dynamic_programming_fills_it():
    weights, values = rng(2).integers(1, 20, (2, 16))
    best = np.zeros(71)
    for weight, value in zip(weights, values, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    function = hard.Hard(lambda x: values @ x, 16, best[-1])
    result = solve(function, 5000, constraints={"type": "ineq", "fun": lambda x: 70 - weights @ x})
    assert result.success
    assert weights @ result.x <= 70


def test_the_eda_joins_only_a_long_run():
    weights, space = rng(5).random(30) * 1e4, ef.Binary(30)
    result = ef.minimize(
        lambda xs: np.sin(xs @ weights), space, vectorized=True, max_evaluations=53_000, rng=1
    )
    assert 50_000 <= (result.evaluations.to_pandas()["source"] == "eda").idxmax() < 53_000


def test_without_structure_the_budget_goes_elsewhere():
    hashed = lambda x: int.from_bytes(hashlib.blake2s(x, digest_size=4).digest())  # noqa: E731
    result = ef.minimize(hashed, ef.Binary(30), max_evaluations=12_000, rng=1)
    late = shares(result, 3000)
    assert late[MODEL] < 0.15
    assert late[NETWORK] + late[MIX] > 0.4
    assert result.history["trust"][~np.isnan(result.history["trust"])][-1] < 0.3
    assert result.history["restarts"][-1] > 0


def test_a_walk_that_keeps_gaining_keeps_the_evaluations():
    order = rng().permutation(64)
    leading_ones = hard.Hard(lambda x: np.append(x[order], 0).argmin(), 64, 64)
    assert solve(leading_ones, 4000).success


def test_a_small_budget_goes_to_the_walk():
    wanted = rng().integers(2, size=150)
    assert solve(hard.Hard(lambda x: (x == wanted).sum(), 150, 150), 200).success


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(0, 99))
def test_a_small_space_is_evaluated_once_through(states, seed):
    table, seen = rng(seed).normal(size=states), []

    def value(x):
        seen.append(tuple(x))
        return table[tuple(x)]

    assert ef.minimize(value, ef.Categorical(states), rng=seed).fun == table.min()
    assert sorted(seen) == list(itertools.product(*map(range, states)))


def test_a_space_too_large_for_the_model_still_runs():
    result = ef.minimize(
        lambda x: abs(x - 300).sum(), ef.Categorical(500, size=3), max_evaluations=3000, rng=1
    )
    assert result.fun < 10
    assert "trust" not in result.history


def test_every_state_of_a_large_variable_gets_its_turn():
    tables, variables = rng().random((10, 300)), np.arange(10)
    function = hard.Hard(lambda x: tables[variables, x].sum(), 10, tables.max(axis=1).sum())
    assert solve(replace(function, states=300), 8000).success


@pytest.mark.parametrize("moment", [1, 2, 3])
def test_a_good_row_that_the_user_tells_is_climbed_from(moment):
    optimizer, hint = ef.Optimizer(ef.Binary(100), rng=1, max_evaluations=400), np.arange(100) < 5
    for generation in itertools.takewhile(lambda _: not optimizer.done, itertools.count()):
        xs = optimizer.ask()
        if generation == moment:
            xs[1] = hint
        ones = xs.sum(axis=1)
        optimizer.tell(xs, np.where(ones < 10, ones - 1000, -ones))
    assert optimizer.result.fun == -1000


def test_population_sets_the_least_batch():
    result = ef.minimize(rugged(200), ef.Binary(200), population=100, generations=12, rng=1)
    assert np.median(np.diff(result.history["nfev"])) >= 100


@pytest.mark.parametrize("other", ["tree", "pls", "lbp-map", "elitist", "tournament", "doubling"])
def test_a_plugin_named_beside_it_takes_that_place(other):
    function = hard.adjacent_nk(14, 2, rng())
    assert solve(function, 5000, algorithm="auto", plugins=other).success


def test_a_step_named_beside_it_changes_only_the_eda():
    def members(*named):
        optimizer = ef.Optimizer(ef.Binary(24), algorithm="auto", plugins=named)
        return [[part.name for part in m.with_parts()] for m in optimizer.composition.search.parts]

    usual, changed = members(), members("lbp-map")
    assert changed[:-1] == usual[:-1]
    assert set(changed[-1]) ^ set(usual[-1]) == {"pls", "lbp-map"}


def test_a_named_step_is_used_even_in_a_short_run():
    class Zeros(ef.Initialiser):
        def initialise(self, count, context):
            return np.zeros((count, context.space.n), np.uint8)

    assert ef.minimize(sum, ef.Binary(100), plugins=Zeros(), max_evaluations=10, rng=1).fun == 0


def test_the_rows_of_a_warm_start_are_enough_for_the_model():
    function = hard.trap(40, 5, rng())
    blind = ef.plugin("eda", steps="univariate", population=1500)
    earlier = ef.maximize(function.value, ef.Binary(40), plugins=blind, generations=0, rng=0)
    assert solve(function, 20, warm_start=earlier.evaluations).success


def test_a_larger_budget_goes_on_from_a_smaller():
    def course(budget):
        seen, value = [], rugged(24)
        objective = lambda x: seen.append(bytes(x)) or value(x)  # noqa: E731
        ef.minimize(objective, ef.Binary(24), max_evaluations=budget, rng=1)
        return seen

    longest = course(2000)
    for budget in (150, 300, 900):  # smaller ones open with a Gaussian process
        assert course(budget) == longest[:budget]


@pytest.mark.parametrize("states", [2, 3])
def test_every_member_resumes_exactly_and_ignores_the_backend(states, tmp_path):
    function, blur = hard.adjacent_nk(18, 3, rng(), states), rugged(18)

    def value(x):
        return function.value(x) + 0.05 * blur(x)

    space, limits = (
        ef.Categorical(states, size=18),
        {"max_evaluations": 5000 * (states - 1), "population": 64, "in_flight": 6, "rng": 4},
    )
    threads = ef.plugin("threads", workers=2, grain=0)
    unbroken = ef.minimize(value, space, plugins=threads, **limits)
    assert shares(unbroken).all()
    optimizer = ef.Optimizer(space, **limits)
    for step in itertools.count():
        xs = optimizer.ask()
        if step % 7 == 3:
            optimizer.save(tmp_path / "state")
            optimizer = ef.Optimizer.load(tmp_path / "state")
        optimizer.tell(xs, [value(x) for x in xs])
        if optimizer.done:
            break
    resumed = optimizer.result
    for column in ("nfev", "best", "mean", "trust"):
        np.testing.assert_array_equal(resumed.history[column], unbroken.history[column])
    assert np.array_equal(resumed.model.log_tables, unbroken.model.log_tables)
