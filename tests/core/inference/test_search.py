"""MAP search and the k most probable configurations."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.inference import (
    ImpossibleError,
    blocks,
    elimination,
    find_map,
    most_probable,
    ordering,
    search,
)
from edaforge.inference.contraction import contract
from tests.factor_graphs import (
    flat,
    joint,
    marginals,
    random_loopy,
    random_tables,
    random_tree,
    spin_glass,
    torus_pairs,
)

seeds = st.integers(0, 10**6)


@given(
    seeds,
    st.sampled_from([random_tree, random_loopy]),
    st.sampled_from([0, 0.1]),
    st.integers(1, 25),
)
def test_the_k_best_are_those_of_enumeration(seed, make, zeros, k):
    graph = make(seed, zeros=zeros)
    truth = joint(graph)
    if truth.max() == -np.inf:
        with pytest.raises(ImpossibleError):
            most_probable(graph, k)
        return
    found = most_probable(graph, k, exact=make is random_loopy)
    expected = np.sort(truth[truth > -np.inf])[::-1][:k]
    assert [each.log_value for each in found] == pytest.approx(expected)
    assert [truth[tuple(each.assignment)] for each in found] == pytest.approx(expected)
    assert len({tuple(each.assignment) for each in found}) == len(expected)
    assert all(each.optimal for each in found)


def test_the_k_best_list_every_tie_once():
    graph = spin_glass(np.array([(0, 1), (1, 2), (1, 3), (3, 4)]), 0)
    found = most_probable(graph, 100, evidence={2: 1})
    assert len({tuple(each.assignment) for each in found}) == len(found) == 16
    assert [each.log_value for each in found] == [4] + [2] * 4 + [0] * 6 + [-2] * 4 + [-4]


@given(seeds)
def test_approximate_k_best_are_distinct_possible_and_in_order(seed):
    graph = random_loopy(seed, states=[2, 3], zeros=0.03)
    if joint(graph).max() > -np.inf:
        found = most_probable(graph, 6, exact=False, effort=0, max_iterations=20)
        values = [graph.log_value(each.assignment) for each in found]
        assert values == sorted(values, reverse=True) and values[-1] > -np.inf
        assert len({tuple(each.assignment) for each in found}) == len(found)


@given(seeds, st.integers(2, 5))
def test_a_contracted_graph_has_the_values_of_its_expansions(seed, count):
    graph, rng = random_loopy(seed, 12), np.random.default_rng(seed)
    parents = rng.integers(graph.cardinalities, size=(count, 12))
    contraction = contract(graph.wiring, parents)
    small = contraction.graph
    assert np.array_equal(contraction.expand(np.zeros(small.n_variables, int)), parents[0])
    for states in rng.integers(small.cardinalities, size=(5, small.n_variables)):
        assert small.log_value(states) == pytest.approx(graph.log_value(contraction.expand(states)))


@pytest.mark.parametrize("seed", range(3))
def test_block_search_matches_elimination_on_a_spin_glass(seed):
    rng = np.random.default_rng(seed)
    graph = spin_glass(rng.permutation(64)[torus_pairs(8)], seed)
    proven = find_map(graph)
    assert proven.optimal
    assert graph.log_value(blocks.search(graph, np.zeros(64, int), 1e7, rng)) == proven.log_value


def test_the_default_beats_plain_max_product_on_a_frustrated_grid():
    graph = spin_glass(torus_pairs(16), 0)
    default = ef.propagate(graph, "max-product", effort=0.2)
    assert default.log_value > ef.propagate(graph, "max-product", effort=0).log_value
    assert not default.optimal
    again = ef.propagate(graph, "max-product", effort=0.2)
    assert np.array_equal(again.assignment, default.assignment)
    assert find_map(graph, effort=0, start=default.assignment).log_value >= default.log_value


@pytest.mark.parametrize(
    ("side", "keywords", "least", "most"),
    [
        (60, {}, 1, 1),
        (60, {"max_iterations": 20, "tolerance": 0}, 0, 0),
        (60, {"max_iterations": 20}, 0, 0),
        (60, {"max_iterations": 20, "tolerance": 1e9}, 1, 1),
        (60, {"max_iterations": 20, "tolerance": 0, "effort": 3}, 3, 3),
        (16, {"max_iterations": 20}, 1, 1),
        (16, {"max_iterations": 20, "tolerance": 0}, 0.001, 0.1),
    ],
)
def test_the_search_is_in_proportion_to_messages_cut_short(
    monkeypatch, side, keywords, least, most
):
    efforts = [0]
    monkeypatch.setattr(search, "maximise", lambda _, effort, *__, **___: efforts.append(effort))
    tables = np.random.default_rng(0).normal(size=(2 * side**2, 2, 2))
    graph = ef.FactorGraph.from_blocks([2] * side**2, [(torus_pairs(side), tables)], log=True)
    ef.propagate(graph, "max-product", **keywords)
    assert least <= efforts[-1] <= most


def test_a_huge_negative_log_does_not_drown_the_others():
    pairs, rng = torus_pairs(8), np.random.default_rng(0)
    tables = rng.normal(size=(len(pairs), 2, 2))
    tables[::9, 0, 0] = -1e30
    graph = ef.FactorGraph.from_blocks([2] * 64, [(pairs, tables)], log=True)
    found = blocks.search(graph, np.ones(64, int), 1e7, rng)
    assert graph.log_value(found) == pytest.approx(find_map(graph).log_value)


@given(seeds, st.sampled_from([0, 0.1]))
def test_trees_are_eliminated_from_their_leaves(monkeypatch, seed, zeros):
    monkeypatch.setattr(elimination, "_LARGE_TREE", 0)
    graph = random_tree(seed, zeros=zeros)
    truth = joint(graph)
    if truth.max() > -np.inf:
        assert find_map(graph).log_value == pytest.approx(truth.max())
        assert flat(ef.propagate(graph, exact=True)) == pytest.approx(marginals(truth))


def test_a_hub_costs_ordering_no_more_than_its_budget():
    size, tables = 20_000, np.random.default_rng(0).random((20_000, 2, 2))
    pairs = np.column_stack([np.zeros(size, int), np.arange(1, size + 1)])
    star = ef.FactorGraph.from_blocks([2] * (size + 1), [(pairs, tables)], log=True)
    found = find_map(star)
    assert found.optimal
    assert found.log_value == pytest.approx(tables.max(axis=2).sum(axis=0).max())
    planner, region = ordering.planner_for(star.wiring, size + 1), np.arange(size + 1)
    policy = ordering.Policy(1e6, False, True, 1e6, 1e6)
    assert ordering.plan(star.wiring, planner, region, np.zeros(size + 1), policy).work < 2e6


@pytest.mark.parametrize("evidence", [{}, {0: 1, 7: 0}])
def test_unproven_k_best_miss_no_better_neighbour(evidence):
    graph = spin_glass(torus_pairs(6), 0)
    found = most_probable(graph, 12, exact=False, evidence=evidence)
    listed = {tuple(each.assignment) for each in found}
    assert len(listed) == 12
    for each in found:
        assert each.log_value == graph.log_value(each.assignment)
        assert all(each.assignment[variable] == state for variable, state in evidence.items())
        for row in np.delete(each.assignment ^ np.eye(36, dtype=int), list(evidence), axis=0):
            assert tuple(row) in listed or graph.log_value(row) <= found[-1].log_value


def test_a_dense_graph_with_a_planted_optimum():
    rng = np.random.default_rng(0)
    hidden, pairs = rng.choice([-1, 1], 60), np.array(list(itertools.combinations(range(60), 2)))
    tables = hidden[pairs].prod(axis=1)[:, None, None] * np.array([[1, -1], [-1, 1]])
    graph = ef.FactorGraph.from_blocks([2] * 60, [(pairs, tables)], log=True)
    assert find_map(graph, effort=0.05).log_value == len(pairs)


def test_a_wide_graph_with_a_hub_and_several_regions(monkeypatch):
    monkeypatch.setattr(blocks, "_REGION", 200)
    rng = np.random.default_rng(0)
    scopes = [(0, leaf) for leaf in range(1, 601)] + [(i, i + 1) for i in range(1, 600)]
    graph = random_tables(rng, [2] * 601, scopes)
    best = find_map(graph).assignment
    start = np.where(np.arange(601) == 0, best, 1 - best)
    assert graph.log_value(blocks.search(graph, start, 5e6, rng)) == pytest.approx(
        graph.log_value(best)
    )


def test_sudoku_is_solved_through_its_zeros():
    clues = "800000000003600000070090200050007000000045700000100030001000068008500010090000400"
    cells = np.arange(81).reshape(9, 9)
    units = [*cells, *cells.T, *cells.reshape(3, 3, 3, 3).swapaxes(1, 2).reshape(9, 9)]
    pairs = sorted({pair for unit in units for pair in itertools.combinations(unit, 2)})
    graph = ef.FactorGraph.from_blocks([9] * 81, [(pairs, 1 - np.eye(9))])
    evidence = {cell: int(clue) - 1 for cell, clue in enumerate(clues) if clue != "0"}
    solution = ef.propagate(graph, "max-product", evidence=evidence, effort=0).assignment
    assert all(sorted(solution[unit]) == list(range(9)) for unit in units)
    assert all(solution[cell] == state for cell, state in evidence.items())


def test_public_spin_glasses_reach_their_ground_states(instances):
    for name, optimum in ("paper_1", 136), ("torus_400_0", 564):
        graph = (
            ef.plugin("ising", file=instances / "ising" / f"{name}.txt").terms().to_factor_graph()
        )
        assert find_map(graph).log_value == optimum
