"""The learners of ECGA, BMDA and FDA, against plain versions of their definitions."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edaforge as ef
from tests.benchmarks.workloads import categorical_network


def groups_of(model):
    return {frozenset(group) for group in nx.weakly_connected_components(model.to_networkx())}


def plain_ecga(data, states):
    def length(group):
        counts = np.unique(data[:, sorted(group)], axis=0, return_counts=True)[1]
        parameters = math.prod(states[sorted(group)].tolist()) - 1
        return math.log2(len(data) + 1) * parameters + len(data) * stats.entropy(counts, base=2)

    lengths = {frozenset([variable]): length([variable]) for variable in range(len(states))}
    while len(lengths) > 1:
        pairs = itertools.combinations(lengths, 2)
        gains = {(a, b): lengths[a] + lengths[b] - length(a | b) for a, b in pairs}
        a, b = max(gains, key=gains.get)
        if gains[a, b] <= 1e-9:
            break
        lengths[a | b] = lengths.pop(a) + lengths.pop(b) - gains[a, b]
    return set(lengths)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("states", "idle_states"), [(2, 2), (3, 1), (2, 300)])
def test_marginal_product_merges_as_ecga_does(states, idle_states, seed):
    data = categorical_network(900, 7, np.random.default_rng(seed), states).data
    data = np.column_stack((data, np.zeros(len(data), int)))
    space = ef.Categorical([states] * 7 + [idle_states])  # 300 states are counted row by row
    model = ef.plugin("marginal-product", smoothing=0).learn(data, space)
    assert groups_of(model) == plain_ecga(data, space.states)
    assert len(groups_of(model)) < 8
    product = np.ones(len(data))
    for group in groups_of(model):
        columns = data[:, sorted(group)]
        _, cells, counts = np.unique(columns, axis=0, return_inverse=True, return_counts=True)
        product *= counts[cells.ravel()] / len(data)
    assert np.exp(model.log_probability(data)) == pytest.approx(product)


@pytest.mark.parametrize("seed", range(5))
def test_the_forest_is_the_heaviest_among_significant_pairs(seed):
    work = categorical_network(150, 10, np.random.default_rng(seed), 2)
    graph = nx.Graph()
    for a, b in itertools.combinations(range(10), 2):
        table = stats.contingency.crosstab(work.data[:, a], work.data[:, b]).count
        if (statistic := stats.chi2_contingency(table, correction=False).statistic) > 3.8415:
            graph.add_edge(a, b, weight=statistic)
    edges = ef.plugin("forest").learn(work.data, work.space).edges()
    assert len(set(edges[:, 1])) == len(edges)
    weight = sum(graph.edges[edge]["weight"] for edge in edges.tolist())
    assert weight == pytest.approx(nx.maximum_spanning_tree(graph).size("weight"))


@given(st.integers(0, 9999), st.booleans())
def test_running_intersections_give_the_exact_boltzmann_distribution(seed, from_terms):
    rng = np.random.default_rng(seed)
    labels, scopes = rng.permutation(7), [[0, 1, 2]]
    for fresh in range(3, 7):
        overlap = rng.permutation(scopes[rng.integers(len(scopes))])[: rng.integers(3)]
        scopes.append([*overlap, fresh])
    factors = [labels[scopes[index]].tolist() for index in rng.permutation(len(scopes))]
    space = ef.Binary(7)
    terms = ef.Terms(space, [(own, -rng.integers(0, 2, (2,) * len(own))) for own in factors])
    everything = np.indices(space.states).reshape(7, -1).T
    copies = (2 ** -terms.evaluate(everything)).astype(int)
    learner = ef.plugin("factorised", smoothing=0, factors=None if from_terms else factors)
    model = learner.learn(everything.repeat(copies, 0), space, ef.Context(space, terms=terms))
    assert np.exp(model.log_probability(everything)) == pytest.approx(copies / copies.sum())


def test_a_lattice_keeps_every_bond_and_dense_terms_keep_small_tables():
    rows = ef.Binary(36).sample(100, np.random.default_rng(0))
    lattice = ef.plugin("ising", n=36).terms()
    dense = ef.Terms(lattice.space, [(pair, np.eye(2)) for pair in nx.complete_graph(36).edges])
    sparse, capped = (
        ef.plugin("factorised").learn(rows, terms.space, ef.Context(terms.space, terms=terms))
        for terms in (lattice, dense)
    )
    assert sorted(np.sort(sparse.edges()).tolist()) == lattice.interactions().tolist()
    assert np.diff(capped.table_offsets).max() == 64


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        (None, "exposes its terms, or the option 'factors'"),
        ("0:1,1:40", "unknown variable, '40'"),
        ([range(17)], r"a table of 2\^17 entries"),
        (list(itertools.combinations(range(18), 2)), r"variable 17 need a table of 2\^18"),
    ],
)
def test_fda_refuses_before_any_evaluation(factors, words):
    with pytest.raises(ef.InputError, match=words):
        ef.minimize(pytest.fail, ef.Binary(20), plugins=[ef.plugin("fda", factors=factors)])
