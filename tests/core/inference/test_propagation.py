import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import edaforge as ef
from edaforge.inference import ImpossibleError, lanes
from edaforge.models.graph_compiling import kernel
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
algorithms = st.sampled_from(["sum-product", "max-product"])
zeros = st.sampled_from([0.0, 0.2])


def check_exact(graph, algorithm, evidence=None, **settings):
    truth = joint(graph, evidence)
    if truth.max() == -np.inf:
        with pytest.raises(ImpossibleError, match="impossible"):
            ef.propagate(graph, algorithm, evidence=evidence, **settings)
        return
    answer = ef.propagate(graph, algorithm, evidence=evidence, **settings)
    assert answer.converged
    assert flat(answer) == pytest.approx(marginals(truth, algorithm == "max-product"), abs=1e-8)
    assert answer.log_value == pytest.approx(truth[tuple(answer.assignment)])
    assert answer.log_value > -np.inf
    if algorithm == "max-product":
        assert answer.log_value == pytest.approx(truth.max())
    else:
        assert answer.log_partition == pytest.approx(logsumexp(truth))


@pytest.mark.parametrize("schedule", ["auto", "flooding", "sequential", "rules"])
@given(seeds, algorithms, zeros, st.sampled_from([1, 30, 2000]), st.booleans())
def test_trees_are_exact(schedule, seed, algorithm, zeros, scale, observe):
    graph = random_tree(seed, zeros=zeros, scale=scale)
    evidence = {3: graph.cardinalities[3] - 1} if observe else None
    check_exact(graph, algorithm, evidence, schedule=schedule, effort=0, tolerance=1e-11)


@given(seeds, algorithms, zeros, st.sampled_from([1, 2000]), st.booleans())
def test_elimination_is_exact_on_loopy_graphs(seed, algorithm, zeros, scale, observe):
    graph = random_loopy(seed, zeros=zeros, scale=scale)
    check_exact(graph, algorithm, {0: 0} if observe else None, exact=True)


def textbook_beliefs(graph, maximise, iterations):
    """Equations 3 to 6, word for word."""
    factors = graph.factors
    to_variable = {
        (a, i): table if len(scope) == 1 else np.ones(graph.cardinalities[i])
        for a, (scope, table) in enumerate(factors)
        for i in scope
    }

    def product(i, without=None):
        others = [m for (a, j), m in to_variable.items() if j == i and a != without]
        return np.prod([np.ones(graph.cardinalities[i]), *others], axis=0)

    for _ in range(iterations):
        to_factor = {(a, i): product(i, a) for a, i in to_variable}
        for a, i in to_variable:
            scope, table = factors[a]
            for axis, j in enumerate(scope):
                if j != i:
                    table = np.swapaxes(np.swapaxes(table, axis, -1) * to_factor[a, j], axis, -1)
            rows = np.moveaxis(table, scope.index(i), 0).reshape(graph.cardinalities[i], -1)
            message = rows.max(axis=1) if maximise else rows.sum(axis=1)
            to_variable[a, i] = message / message.sum()
    return np.concatenate([product(i) / product(i).sum() for i in range(graph.n_variables)])


@pytest.mark.parametrize("shape", [{"states": [2], "arity": 2}, {"states": [2, 3, 4], "arity": 4}])
@given(seeds, algorithms, st.sampled_from([{}, {"comparisons": 2}, {"schedule": "rules"}]))
def test_loopy_flooding_follows_the_equations(shape, seed, algorithm, settings):
    graph = random_loopy(seed, **shape)
    settings = {"schedule": "flooding"} | settings
    answer = ef.propagate(
        graph, algorithm, max_iterations=4, damping=0, tolerance=0, effort=0, **settings
    )
    assert flat(answer) == pytest.approx(textbook_beliefs(graph, algorithm == "max-product", 4))


@pytest.mark.parametrize("states", [[2], [2, 3]])
def test_schedules_reach_one_fixed_point(states):
    rng = np.random.default_rng(1)
    scopes = [*map(tuple, torus_pairs(17)), *((i,) for i in range(17 * 17))]
    graph = random_tables(rng, rng.choice(states, 17 * 17), scopes, scale=0.3)
    flooding, sequential = (
        ef.propagate(graph, schedule=name, tolerance=1e-10) for name in ("flooding", "sequential")
    )
    assert flooding.converged and sequential.converged and not flooding.exact
    assert flat(flooding) == pytest.approx(flat(sequential), abs=1e-8)
    assert flooding.log_partition == pytest.approx(sequential.log_partition)


@given(
    seeds,
    algorithms,
    st.sampled_from(["flooding", "sequential"]),
    st.sampled_from([1, 1e5]),
    st.sampled_from([2, 3]),
)
def test_zeros_and_extremes_give_no_nan_and_no_impossible_assignment(
    seed, algorithm, schedule, scale, arity
):
    graph = random_loopy(seed, states=range(2, arity + 1), arity=arity, zeros=0.15, scale=scale)
    truth = joint(graph)
    settings = {"schedule": schedule, "effort": 0, "max_iterations": 1500, "damping": 0}
    if truth.max() == -np.inf:
        with pytest.raises(ImpossibleError):
            ef.propagate(graph, algorithm, **settings)
        return
    answer = ef.propagate(graph, algorithm, **settings)
    assert flat(answer).sum() == pytest.approx(graph.n_variables)
    assert truth[tuple(answer.assignment)] > -np.inf
    assert algorithm == "max-product" or math.isfinite(answer.log_partition)


@given(seeds, algorithms, st.sampled_from([-1e9, -1e30]))
def test_a_huge_negative_log_acts_as_a_zero(seed, algorithm, huge):
    rng = np.random.default_rng(seed)
    scopes = [*((int(rng.integers(i)), i) for i in range(1, 6)), *((i,) for i in range(6))]
    hard = random_tables(rng, [2] * 6, scopes, zeros=0.1)
    soft = ef.FactorGraph.from_arrays(
        [2] * 6, hard.scope_offsets, hard.scopes, np.maximum(hard.log_tables, huge), log=True
    )
    if joint(hard).max() > -np.inf:
        answer = ef.propagate(soft, algorithm, schedule="flooding", effort=0)
        expected = marginals(joint(hard), algorithm == "max-product")
        assert flat(answer) == pytest.approx(expected, abs=1e-5)


@given(seeds, st.sampled_from([0, 0.1]), st.booleans())
def test_flooding_decodes_a_tree_of_bits_to_an_optimum(seed, zeros, tied):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(9)[
        np.array([rng.permutation([rng.integers(i), i]) for i in range(1, 9)])
    ]
    graph = spin_glass(pairs, seed) if tied else random_tables(rng, [2] * 9, [*pairs, (3,)], zeros)
    check_exact(graph, "max-product", schedule="flooding", effort=0, tolerance=1e-11)


@pytest.mark.parametrize("settings", [{"max_iterations": 1}, {"tolerance": 0}, {"max_messages": 2}])
def test_one_sweep_of_a_tree_is_known_to_be_exact(settings):
    graph = random_tree(1)
    answer = ef.propagate(graph, **settings)
    assert answer.exact
    assert flat(answer) == pytest.approx(marginals(joint(graph)))
    assert not ef.propagate(graph, max_messages=1).exact


@pytest.mark.parametrize(
    "evidence", [{np.uint8(255): 1}, {np.uint64(255): np.uint64(1)}, {255: np.True_}]
)
def test_evidence_may_have_any_integer_type(evidence):
    graph = ef.FactorGraph([2] * 300)
    for answer in ef.propagate(graph, evidence=evidence), ef.propagate(graph.observing(evidence)):
        assert answer.beliefs[255].tolist() == [0, 1]


def test_an_odd_ring_of_inequalities_is_impossible():
    graph = ef.FactorGraph([2] * 5, [((i, (i + 1) % 5), [[0, 1], [1, 0]]) for i in range(5)])
    for algorithm in "sum-product", "max-product":
        with pytest.raises(ImpossibleError):
            ef.propagate(graph, algorithm)


@pytest.mark.parametrize("schedule", ["auto", "flooding"])
def test_a_hub_of_high_degree(schedule):
    leaves = 20_000
    pairs = np.stack([np.zeros(leaves, int), np.arange(1, leaves + 1)], axis=1)
    graph = ef.FactorGraph.from_blocks([2] * (leaves + 1), [(pairs, [[1e-9, 2e-9], [3e-9, 1e-9]])])
    answer = ef.propagate(graph, schedule=schedule)
    assert answer.beliefs[[0, 5]] == pytest.approx(np.array([[0, 1], [0.75, 0.25]]))
    assert answer.log_partition == pytest.approx(leaves * math.log(4e-9))


def test_a_chain_longer_than_the_iterations_is_still_exact():
    size = 5000
    factors = [((i, i + 1), np.eye(2)) for i in range(size - 1)] + [((size - 1,), [1, 3])]
    answer = ef.propagate(ef.FactorGraph([2] * size, factors), max_iterations=5)
    assert answer.exact
    assert answer.beliefs[0] == pytest.approx([0.25, 0.75])


@given(seeds)
def test_tied_max_marginals_decode_to_an_optimum(seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(40)[np.array([(rng.integers(i), i) for i in range(1, 40)])]
    answer = ef.propagate(spin_glass(pairs, seed), "max-product", effort=0)
    assert (answer.beliefs == 0.5).all()
    assert answer.log_value == 39


def test_an_unfinished_run_says_why():
    answer = ef.propagate(random_loopy(1), max_iterations=2)
    assert (answer.converged, answer.reason, answer.iterations) == (False, "max_iterations", 2)
    assert "Not converged" in answer.message


def test_a_graph_with_no_factors_is_uniform():
    for settings in {}, {"exact": True}, {"schedule": "flooding"}, {"schedule": "rules"}:
        answer = ef.propagate(ef.FactorGraph([2, 3]), **settings)
        assert answer.log_partition == pytest.approx(math.log(6))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"algorithm": "min-sum"}, "sum-product or max-product"),
        ({"dampin": 0.5}, "Did you mean 'damping'"),
        ({"damping": 1}, "below 1"),
        ({"evidence": {9: 0}}, "variable 9"),
        ({"evidence": {0: 5}}, "state 5"),
        ({"evidence": [0, 1]}, "mapping"),
    ],
)
def test_mistakes_are_named(keywords, words):
    with pytest.raises(ef.InputError, match=words):
        ef.propagate(ef.FactorGraph([2, 2]), **keywords)


def test_lane_arithmetic_matches_the_library():
    @kernel(cache=False)
    def both(x):
        return lanes.exp_of_negative(-x), lanes.log_of_positive(x)

    for x in np.geomspace(1e-200, 700, 300).tolist() + np.linspace(0.1, 700, 300).tolist():
        assert both(x) == pytest.approx((math.exp(-x), math.log(x)), rel=2e-13, abs=0)
