import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edaforge as ef
from edaforge.models.dependence.independence_kernels import separate
from edaforge.models.dependence.summaries import summarise
from edaforge_plugins.learners.pc.learner import Skeleton, orient
from tests.benchmarks.workloads import categorical_network, gaussian_network, spin_glass


def p_value(data, space, x, y, given):
    """By SciPy, on each stratum's table or on least-squares residuals."""
    if space.domain == "real":
        design = np.column_stack((np.ones(len(data)), data[:, given]))
        residuals = data[:, [x, y]] - design @ np.linalg.lstsq(design, data[:, [x, y]])[0]
        r, degrees = np.corrcoef(residuals.T)[0, 1], len(data) - 2 - len(given)
        return 2 * stats.t.sf(abs(r) * np.sqrt(degrees / (1 - r * r)), degrees)
    if 5 * space.states[[x, y, *given]].prod() > len(data):
        return 0.0 if given else 1.0
    strata = data[:, given] @ 100 ** np.arange(len(given))
    statistic = degrees = 0
    for stratum in np.unique(strata):
        table = stats.contingency.crosstab(*data[strata == stratum][:, [x, y]].T).count
        expected = stats.contingency.expected_freq(table)
        statistic += ((table - expected) ** 2 / expected).sum()
        degrees += (table.shape[0] - 1) * (table.shape[1] - 1)
    return stats.chi2.sf(statistic, degrees) if degrees else 1.0


def plain_pc_stable(data, space, alpha):
    graph = nx.complete_graph(space.n)
    for order in range(space.n - 1):
        frozen = graph.copy()
        for x, y in frozen.edges:
            sides = (sorted(set(frozen[a]) - {b}) for a, b in ((x, y), (y, x)))
            sets = {own for side in sides for own in itertools.combinations(side, order)}
            if any(p_value(data, space, x, y, list(own)) > alpha for own in sets):
                graph.remove_edge(x, y)
    return undirected(graph.edges)


def undirected(edges):
    return {frozenset(map(int, edge)) for edge in edges}


def colliders(graph):
    return {
        (frozenset((a, b)), middle)
        for middle in graph
        for a, b in itertools.combinations(graph.predecessors(middle), 2)
        if not graph.has_edge(a, b) and not graph.has_edge(b, a)
    }


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize(
    "states", [None, [2, 2, 2, 2], [3, 5, 2, 4], [2, 2, 3, 5], [6, 6, 6, 6], [3, 4, 2, 2, 300]]
)
def test_a_decision_turns_at_scipys_p_value(states, order):
    rng = np.random.default_rng(order)
    if states is None:
        space, data = ef.Real(-9, 9, size=4), rng.normal(size=(30, 4))
        data[:, :3] += data[:, 3:]
    else:
        space = ef.Categorical(states)
        data = space.sample(7001, rng)
        data[data[:, 2] == 0, 0] %= max(states[0] - 1, 2)  # a state that one stratum lacks
    given = [2, 3][:order]
    summary, p = summarise(data, space, ef.Backend()), p_value(data, space, 1, 0, given)

    def independent(alpha):
        if order == 0:
            return summary.dependence(alpha, ef.Backend())[1, 0] == 0
        offsets, neighbours = np.array([0, 1, order + 2]), np.array([1, 0, *given])
        pairs, picks, sets = np.array([[1, 0]]), np.empty(order, int), np.empty((1, order), int)
        separate(summary.test(alpha, order), offsets, neighbours, pairs, 9, picks, sets)
        return sorted(sets[0]) == given

    assert independent(p * (1 - 1e-5))
    assert not independent(p * (1 + 1e-5))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("states", [None, 2, 3])
def test_the_skeleton_is_that_of_a_plain_implementation(states, seed):
    rng = np.random.default_rng(seed)
    # With 2,200 rows, even a table of all seven variables is small enough to keep.
    job = categorical_network(2200, 7, rng, states) if states else gaussian_network(300, 10, rng)
    model = ef.plugin("pc", alpha=0.2).learn(job.data, job.space)
    assert undirected(model.edges()) == plain_pc_stable(job.data, job.space, 0.2)


@given(seed=st.integers(0, 10_000), density=st.sampled_from([0.2, 0.4, 0.7]))
def test_exact_separating_sets_give_an_equivalent_network(seed, density):
    rng = np.random.default_rng(seed)
    true = nx.empty_graph(9, nx.DiGraph)
    separated = []
    for earlier, later in itertools.combinations(rng.permutation(9), 2):
        if rng.random() < density:
            true.add_edge(earlier, later)
        else:
            separated.append((earlier, later))
    # A variable's parents separate it from all that comes before it.
    sets = np.full((len(separated), 8), -1)
    for own, (_, later) in zip(sets, separated, strict=True):
        own[: true.in_degree(later)] = list(true.predecessors(later))
    pairs, apart = (np.array(own, int).reshape(-1, 2) for own in (list(true.edges), separated))
    nothing = [(apart[:0], sets[:0, :order]) for order in range(1, 8)]
    found = orient(Skeleton(np.sort(pairs), [*nothing, (apart, sets)]), 9)
    graph = nx.DiGraph(found.tolist())
    assert nx.is_directed_acyclic_graph(graph)
    assert undirected(found) == undirected(pairs)
    assert colliders(graph) == colliders(true)


@given(seed=st.integers(0, 10_000), density=st.floats(0.1, 0.9))
def test_conflicting_colliders_never_make_a_cycle(seed, density):
    pairs = np.argwhere(np.triu(np.random.default_rng(seed).random((12, 12)) < density, 1))
    found = orient(Skeleton(pairs, []), 12)
    assert nx.is_directed_acyclic_graph(nx.DiGraph(found.tolist()))
    assert undirected(found) == undirected(pairs)


def test_a_known_gaussian_network_is_recovered():
    space = ef.Real(-99, 99, size=5)
    true = ef.GaussianNetwork(space, [[1], [3, 4], [0], [], []], [[1], [1, -1], [0.5], [], []])
    model = ef.plugin("pc").learn(ef.plugin("pls").sample(true, 5000, 0), space)
    assert sorted(model.edges().tolist()) == sorted(true.edges().tolist())
    np.testing.assert_allclose(model.covariance(), true.covariance(), atol=0.2)


def test_a_spin_glass_is_recovered_whatever_the_order_of_the_columns():
    rng = np.random.default_rng(0)
    job, shuffle = spin_glass(4000, 36, rng, beta=0.4), rng.permutation(36)
    model = ef.plugin("pc", alpha=1e-4).learn(job.data[:, shuffle], job.space)
    assert undirected(shuffle[model.edges()]) == undirected(job.edges)


def test_the_highest_order_is_kept_to():
    data = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=1)
    space = ef.Real(-99, 99, size=4)
    found = [ef.plugin("pc", max_order=order).learn(data, space).edges() for order in (0, 1)]
    assert [len(edges) for edges in found] == [6, 3]


def test_a_pair_needs_five_rows_a_cell():
    column = np.arange(20) % 2
    data = np.column_stack((column, column))
    assert len(ef.plugin("pc").learn(data, ef.Binary(2)).edges()) == 1
    assert len(ef.plugin("pc").learn(data[1:], ef.Binary(2)).edges()) == 0


def test_copied_columns_hang_from_their_original():
    rng = np.random.default_rng(0)
    original = rng.random((500, 1)) < 0.5
    noisy = original ^ (rng.random((500, 1)) < 0.2)
    data = np.hstack((original ^ (np.arange(60) % 2 == 1), noisy))
    model = ef.plugin("pc").learn(data, ef.Binary(61))
    assert undirected(model.edges()) == undirected((0, other) for other in range(1, 61))


def test_tables_stay_small_when_everything_depends_on_everything():
    rng = np.random.default_rng(0)
    data = (rng.random((300, 1)) < 0.5) ^ (rng.random((300, 80)) < 0.25)
    model = ef.plugin("pc", max_order=0).learn(data, ef.Binary(80))
    assert np.diff(model.table_offsets).max() == 256


def test_the_budget_of_tests_only_leaves_edges_in():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(400, 1)) + rng.normal(size=(400, 30))
    few, many = (
        ef.plugin("pc", max_order=2, max_tests=most).learn(data, ef.Real(-9, 9, size=30)).edges()
        for most in (1, 10**6)
    )
    assert undirected(many) < undirected(few)


@pytest.mark.parametrize("states", [[2] * 11, [3, 2, 1, 2, 3, 2, 2, 4, 2, 2, 2]])
@pytest.mark.parametrize("order", [3, 5])
def test_tests_that_share_a_pass_find_the_first_separating_set(states, order):
    rng = np.random.default_rng(order)
    space = ef.Categorical(states)
    data = space.sample(20_000, rng)
    hidden = [9, 6]  # the two ends depend on each other only through these
    for end in 0, 1:
        data[:, end] = np.where(rng.random(len(data)) < 0.5, data[:, hidden].min(1), data[:, end])
    subsets = sorted(itertools.combinations(range(2, 11), order), key=lambda own: own[::-1])
    separating = (own for own in subsets if set(hidden) <= set(own))
    expected = next(own for own in separating if p_value(data, space, 0, 1, list(own)) > 0.01)

    test = summarise(data, space, ef.Backend())._row_test
    critical = np.append(0, stats.chi2.isf(0.01, np.arange(1, 4000)))
    offsets, neighbours = np.array([0, 10, 11]), np.array([2, 3, 1, *range(4, 11), 0])
    pairs, picks, sets = np.array([[0, 1]]), np.empty(order, int), np.empty((1, order), int)
    separate(test(critical, order, 100), offsets, neighbours, pairs, 200, picks, sets)
    assert tuple(sorted(sets[0])) == expected
