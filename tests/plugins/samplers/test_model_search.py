import numpy as np
import pytest

import edaforge as ef
from edaforge.inference.optima import rivals, search_model
from tests import hard_functions as hard


def solve(function, plugins, budget, **settings):
    space = ef.Categorical(function.states, size=function.n)
    limits = {"target": function.optimum - 1e-9, "max_evaluations": budget}
    return ef.maximize(function.value, space, plugins=plugins, rng=1, **limits, **settings)


def test_model_search_solves_a_trap_in_the_plain_loop():
    assert solve(
        hard.trap(30, 5, np.random.default_rng(0)), "model-search", 3000, population=100
    ).success


def test_model_search_puts_the_optimum_of_any_factor_graph_first():
    rng = np.random.default_rng(1)
    graph = ef.FactorGraph([3] * 6, [((i, (i + 2) % 6), rng.random((3, 3))) for i in range(6)])
    rows = ef.plugin("model-search").sample(graph, 50, 0)
    every = np.indices([3] * 6).reshape(6, -1).T
    assert rows.shape == (50, 6)
    assert graph.log_value(rows[0]) == pytest.approx(graph.log_value(every).max())


def test_weak_dense_factors_do_not_hide_the_optimum_of_the_strong():
    rng, n = np.random.default_rng(2), 60
    trap = np.array([5, 4, 3, 2, 1, 0, 6.0])[np.indices([2] * 6).sum(axis=0)]
    pairs = np.transpose(np.triu_indices(n, 1))
    blocks = [
        (rng.permutation(n).reshape(-1, 6), trap),
        (pairs, rng.normal(0, 0.005, (len(pairs), 2, 2))),
    ]
    graph = ef.FactorGraph.from_blocks([2] * n, blocks, log=True)
    assert search_model(graph, None, 0.01, rng, ef.Backend(), relax=True).rows[0].all()


def test_rivals_reopen_close_choices_and_no_others():
    close, clear = [[1.0, 0], [0, 0.99]], [[1.0, 0], [0, 0.5]]
    graph = ef.FactorGraph([2] * 4, [((0, 1), close), ((2, 3), clear)], log=True)
    rng, best = np.random.default_rng(0), np.zeros(4, np.uint8)
    rows = np.vstack([rivals(graph, best, rng).rows for _ in range(3)])
    assert set(map(tuple, rows.tolist())) == {(0, 0, 0, 0), (1, 1, 0, 0)}
