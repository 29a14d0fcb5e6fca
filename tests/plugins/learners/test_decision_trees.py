import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edaforge as ef
from tests.benchmarks.workloads import categorical_network, spin_glass


def leaf_score(values, states, rows):
    counts = np.bincount(values, minlength=states)
    likelihood = math.lgamma(states) - math.lgamma(len(values) + states)
    likelihood += sum(math.lgamma(count + 1) for count in counts)
    return likelihood - (states - 1) * math.log(rows) / 2


def gains_of_legal_splits(data, states, leaves, graph):
    for leaf, (child, mask) in leaves.items():
        for parent in set(graph) - nx.descendants(graph, child) - {child}:
            for state in range(states[parent]):
                yes = data[:, parent] == state
                whole, *parts = (
                    leaf_score(data[rows, child], states[child], len(data))
                    for rows in (mask, mask & yes, mask & ~yes)
                )
                yield (leaf, parent, state), sum(parts) - whole


@pytest.mark.parametrize("states", [2, 3, None])
def test_each_split_is_the_best_legal_one_and_none_is_left(states):
    rng = np.random.default_rng(1)
    work = categorical_network(333, 6, rng, states) if states else spin_glass(700, 4, rng, 0.3)
    data, n = work.data, work.space.n
    model = ef.plugin("decision-trees").learn(data, work.space)
    leaves = {child: (child, np.ones(len(data), bool)) for child in range(n)}
    graph = nx.empty_graph(n, nx.DiGraph)
    assert len(model.following) > n + 4
    for fresh in range(n, len(model.following), 2):  # nodes are numbered as they are made
        gains = dict(gains_of_legal_splits(data, work.space.states, leaves, graph))
        node = model.following.tolist().index(fresh)
        parent, state = model.tested[node], model.state[node]
        assert 0 < gains[node, parent, state] == pytest.approx(max(gains.values()))
        (child, mask), yes = leaves.pop(node), data[:, parent] == state
        leaves |= {fresh: (child, mask & ~yes), fresh + 1: (child, mask & yes)}
        graph.add_edge(parent, child)
    assert max(dict(gains_of_legal_splits(data, work.space.states, leaves, graph)).values()) < 1e-6
    assert set(graph.edges) == set(model.to_networkx().edges)
    for leaf, (child, mask) in leaves.items():
        weights = np.bincount(data[mask, child], minlength=states or 2) + 0.1
        assert model.probabilities[leaf] == pytest.approx(weights / weights.sum())


def test_a_conjunction_of_many_bits_takes_one_split_for_each():
    bits = (np.random.default_rng(0).random((8000, 20)) < 0.95).astype(int)
    data = np.column_stack((bits, bits.all(axis=1)))
    forbidden = [(20, other) for other in range(20)]
    model = ef.plugin("decision-trees", forbidden=forbidden).learn(data, ef.Binary(21))
    assert model.parents(20) == tuple(range(20))
    assert np.sum(model.owner == 20) == 2 * 20 + 1


def test_trees_outgrow_their_first_room():
    bits = np.random.default_rng(0).integers(0, 2, (40_000, 7))
    data = np.column_stack((bits, bits.sum(axis=1) > 3))
    forbidden = [(7, other) for other in range(7)]
    learner = ef.plugin("decision-trees", forbidden=forbidden, smoothing=0)
    model = learner.learn(data, ef.Binary(8))
    assert len(model.owner) > 9 * 8
    rows = ef.plugin("pls").sample(model, 2000, rng=0)
    assert np.array_equal(rows[:, 7], rows[:, :7].sum(axis=1) > 3)


@given(st.integers(0, 9999), st.sampled_from([1, 2, 64, 300]), st.sampled_from([0, 0.1]))
def test_any_rows_give_a_distribution(seed, rows, smoothing):
    rng = np.random.default_rng(seed)
    space = ef.Categorical(rng.integers(1, 5, 4))
    data = (rng.integers(0, 4, (rows, 1)) + (rng.random((rows, 4)) < 0.2)) % space.states
    model = ef.plugin("decision-trees", smoothing=smoothing, required="0:3").learn(data, space)
    everything = np.indices(space.states).reshape(4, -1).T
    assert np.exp(model.log_probability(everything)).sum() == pytest.approx(1)
    assert np.isfinite(model.log_probability(ef.plugin("pls").sample(model, 50, seed))).all()


def test_samples_follow_the_probabilities_on_any_backend():
    work = categorical_network(2000, 4, np.random.default_rng(3), 3)
    model = ef.plugin("decision-trees", smoothing=5).learn(work.data, work.space)
    rows = ef.plugin("pls").sample(model, 100_000, rng=0)
    expected = len(rows) * np.exp(model.log_probability(np.indices([3] * 4).reshape(4, -1).T))
    seen = np.bincount(np.ravel_multi_index(rows.T, [3] * 4), minlength=81)
    assert len(model.edges())
    assert stats.chisquare(seen, expected).pvalue > 0.001
    with ef.plugin("threads", workers=2, grain=0) as threads:
        shared = ef.plugin("pls").sample(
            model, len(rows), 0, ef.Context(work.space, backend=threads)
        )
    assert np.array_equal(rows, shared)


def test_too_many_states_are_refused_before_the_run():
    with pytest.raises(ef.InputError, match="at most 256 states.* variable 1 has 300"):
        ef.minimize(pytest.fail, ef.Categorical([2, 300]), algorithm="hboa")
