import functools
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import edaforge as ef
from edaforge.score import Scorer
from edaforge.support import clock
from tests.benchmarks.workloads import gaussian_network
from tests.networks import NAIVE_SCORES, dependent_rows, linear_rows, naive_bic

seeds = st.integers(0, 2**32)
NO = frozenset()


def naive_search(n, local, allowed=lambda child, parents: True, rounding=0.0):
    """The arcs that trying every move at every step gives, and how many moves were deletions."""
    local = functools.cache(local)

    def gain(child, own, parent):
        if parent == child or not allowed(child, own ^ {parent}):
            return 0
        change = np.float32(local(child, own ^ {parent}) - local(child, own))
        return change if change > 1e-7 else 0

    def promise(parent, child):
        return max(0, *(gain(child, NO | {parent}, v) - gain(child, NO, v) for v in range(n)))

    graph, deletions = nx.empty_graph(n, nx.DiGraph), 0
    while True:
        best, move = 0, None
        for child in range(n):
            own, reached = frozenset(graph.pred[child]), nx.descendants(graph, child)
            for parent in range(n):
                if parent not in reached and gain(child, own, parent) > best:
                    best, move = gain(child, own, parent), (parent, child)
        if move is None:
            return set(graph.edges), deletions
        parent, child = move
        twins = all(gain(child, NO, v) == gain(parent, NO, v) for v in set(range(n)) - set(move))
        if (
            not (graph.pred[child] or graph.pred[parent] or twins)
            and gain(parent, NO, child) == best
        ):
            promises = promise(*move), promise(*move[::-1])
            if rounding and max(promises) and abs(promises[0] - promises[1]) < rounding:
                reject()  # Equal on paper, so rounding alone picks the direction.
            move = max(move, move[::-1], key=lambda arc: promise(*arc))
        deletions += graph.has_edge(*move)
        (graph.remove_edge if graph.has_edge(*move) else graph.add_edge)(*move)


def arcs(model):
    return set(map(tuple, model.edges().tolist()))


class Copying(ef.Backend):
    """Cuts all work into parts and pickles it, as a backend of several processes would."""

    def __init__(self, workers):
        super().__init__()
        self.workers = workers

    def parts_for(self, seconds):
        return self.workers

    def map(self, task, common, blocks, *, seconds=None):
        return super().map(*pickle.loads(pickle.dumps((task, common, blocks))))


class Arbitrary(ef.Score):
    """Small whole numbers for parents and their pairs, so that ties and deletions abound."""

    def __init__(self, n, seed):
        super().__init__()
        self.weights = np.random.default_rng(seed).integers(-5, 5, (n, n, n)).tolist()

    def local(self, data, space, child, parents):
        weights = self.weights[child]
        pairs = sum(weights[a][b] for a in parents for b in parents)
        return 2 * pairs - sum(weights[a][a] for a in parents) - max(len(parents) - 6, 0) * 99


class NaiveBic(ef.Score):
    def local(self, data, space, child, parents):
        return naive_bic(data, space, child, parents)


@pytest.mark.parametrize("name", NAIVE_SCORES)
@given(
    st.lists(st.integers(2, 4), min_size=1, max_size=7) | st.just([2] * 8),
    st.sampled_from([12, 64, 257]),
    st.sampled_from([None, None, 0, 1, 2]),
    seeds,
)
def test_discrete_search_is_the_naive_one(name, states, rows, max_parents, seed):
    space, data = ef.Categorical(states), dependent_rows(states, rows, np.random.default_rng(seed))

    def allowed(child, parents):
        family = [*parents, child]
        return (
            (max_parents is None or len(parents) <= max_parents)
            and np.ptp(data[:, family], axis=0).all()
            and space.states[family].prod() <= max(4 * rows, 256)
        )

    def local(child, parents):
        return NAIVE_SCORES[name](data, space, child, sorted(parents))

    model = ef.plugin(name, max_parents=max_parents).learn(data, space)
    assert arcs(model) == naive_search(space.n, local, allowed)[0]


@given(st.integers(1, 8), seeds)
def test_gaussian_search_is_the_naive_one(n, seed):
    space, data = ef.Real(-1, 1, size=n), linear_rows(n, 100, np.random.default_rng(seed))
    expected, _ = naive_search(
        n, lambda child, own: naive_bic(data, space, child, sorted(own)), rounding=1e-4
    )
    assert arcs(ef.plugin("bic").learn(data, space)) == expected


@pytest.mark.parametrize(("n", "runs"), [(12, 30), (30, 3)])
def test_a_score_with_only_local_gets_the_search_however_far_it_looks_ahead(n, runs):
    space, data = ef.Binary(n), np.arange(100)[:, None].repeat(n, axis=1) % 2
    deletions = 0
    for score in (Arbitrary(n, seed) for seed in range(runs)):
        expected, deleted = naive_search(
            n, lambda child, own, score=score: score.local(data, space, child, sorted(own))
        )
        deletions += deleted
        for workers in (1, 3, 64):
            context = ef.Context(space, backend=Copying(workers), score=score)
            assert arcs(ef.plugin("bic").learn(data, space, context)) == expected
    assert deletions >= 3


@pytest.mark.parametrize("states", [[2] * 130, [2, 3, 5] * 15, [40, 41, 2, 60, 300], None])
def test_every_backend_gives_the_serial_model(states):
    rng = np.random.default_rng(1)
    space = ef.Categorical(states) if states else ef.Real(-1, 1, size=70)
    data = dependent_rows(states, 3000, rng) if states else linear_rows(70, 500, rng)
    serial = ef.plugin("bic").learn(data, space)
    assert nx.is_directed_acyclic_graph(serial.to_networkx())
    with ef.plugin("threads", workers=2, grain=0) as threads:
        for backend in (threads, Copying(5)):
            model = ef.plugin("bic").learn(data, space, ef.Context(space, backend=backend))
            np.testing.assert_equal(model.get_state(), serial.get_state())


@pytest.mark.parametrize("domain", ["discrete", "real"])
def test_a_large_graph_ends_with_no_legal_move_that_gains(domain):
    n, rng = 140, np.random.default_rng(2)
    if domain == "discrete":
        space, data = ef.Binary(n), dependent_rows([2] * n, 4000, rng)
    else:
        space, data = ef.Real(-99, 99, size=n), gaussian_network(1000, n, rng).data
    graph = ef.plugin("bic").learn(data, space).to_networkx()
    scorer = ef.plugin("bic-score").scorer(space.check(data), space, ef.Backend())
    gains = scorer.gains(np.arange(n), nx.to_numpy_array(graph, dtype=bool).T.copy(), n)
    assert all(nx.has_path(graph, child, parent) for child, parent in np.argwhere(gains > 1e-6))


def test_many_states_give_the_naive_search():
    rng = np.random.default_rng(0)
    space, wide = ef.Categorical([300, 2, 3, 300]), rng.integers(0, 300, (2, 3000))
    data = np.column_stack((wide[0], wide[0] % 2, wide[1] % 3, wide[1]))
    expected, _ = naive_search(4, lambda child, own: naive_bic(data, space, child, sorted(own)))
    assert len(expected) == 2
    assert arcs(ef.plugin("bic").learn(data, space)) == expected


@pytest.mark.parametrize("effect", range(3))
def test_a_collider_is_found_wherever_its_effect_is_numbered(effect):
    causes = np.random.default_rng(0).integers(0, 2, (500, 2))
    data = np.insert(causes, effect, causes.max(axis=1), axis=1)
    model = ef.plugin("bic").learn(data, ef.Binary(3))
    assert arcs(model) == {(cause, effect) for cause in range(3) if cause != effect}


def test_a_collider_and_a_chain_are_recovered():
    flip = [[0.9, 0.1], [0.1, 0.9]]
    either = [[[0.95, 0.05], [0.2, 0.8]], [[0.2, 0.8], [0.02, 0.98]]]
    truth = ef.BayesianNetwork(
        ef.Binary(5), [[1, 2], [], [], [0], []], [either, [0.6, 0.4], [0.6, 0.4], flip, [0.3, 0.7]]
    )
    data = ef.plugin("pls").sample(truth, 20_000, 0)
    for name in NAIVE_SCORES:
        learned = ef.plugin(name).learn(data, truth.space)
        assert set(map(frozenset, arcs(learned))) >= set(map(frozenset, arcs(truth)))
        assert learned.log_probability(data).mean() >= truth.log_probability(data).mean() - 1e-3
        assert learned.to_networkx().degree[4] == 0


@pytest.mark.parametrize("name", NAIVE_SCORES)
@pytest.mark.parametrize("rows", [1, 2, 5, 200])
@pytest.mark.parametrize("states", [[2] * 30, [1, 2, 3] * 10, [1] * 30])
def test_converged_discrete_populations_leave_every_state_possible(name, rows, states):
    rng, space = np.random.default_rng(rows), ef.Categorical(states)
    data = space.sample(rows, rng)
    data[:, :6], data[:, 12:] = 0, np.tile(data[:, 6:12], 3)
    model = ef.plugin(name).learn(data, space)
    assert nx.is_directed_acyclic_graph(model.to_networkx())
    assert model.edges().min(initial=6) >= 6
    assert np.isfinite(model.log_probability(space.sample(50, rng))).all()


@pytest.mark.parametrize("rows", [1, 2, 3, 10, 300])
def test_converged_real_populations_give_a_valid_model(rows):
    rng, space = np.random.default_rng(rows), ef.Real(-1e14, 1e14, size=24)
    data = rng.normal(size=(rows, 24))
    data[:, :3], data[:, 3:9] = 0.1, data[:, [9]]
    data[:, 10:14] = data[:, 14:17] @ rng.normal(size=(3, 4))
    scaled = data * np.logspace(-12, 12, 24)
    model = ef.plugin("bic").learn(scaled, space)
    assert model.edges().min(initial=3) >= 3
    assert np.diff(model.parent_offsets).max() <= (rows - 1) // 2
    assert np.isfinite(model.log_probability(scaled)).all()
    assert np.isfinite(ef.plugin("pls").sample(model, 20, rng)).all()


def test_fewer_real_rows_than_variables_are_not_fitted_exactly():
    work = gaussian_network(230, 200, np.random.default_rng(0))
    seen, unseen = work.data[:30], work.data[30:]
    model = ef.plugin("bic").learn(seen, work.space)
    assert np.diff(model.parent_offsets).max() == 3  # 30 / (2 log 200), rounded up
    assert model.log_probability(unseen).mean() > -4 * work.space.n
    asked = ef.plugin("bic", max_parents=99).learn(seen, work.space)
    assert np.diff(asked.parent_offsets).max() == 14


def test_copies_of_a_real_column_need_one_parent_each():
    data = np.random.default_rng(0).normal(size=(200, 1)) * np.arange(1, 13)
    assert len(ef.plugin("bic").learn(data, ef.Real(-1, 1, size=12)).edges()) == 11


def test_units_do_not_change_a_gaussian_graph():
    space, data = ef.Real(-1, 1, size=12), linear_rows(12, 300, np.random.default_rng(0))
    learn = functools.partial(ef.plugin("bic").learn, space=space)
    assert arcs(learn((data + 1000) * np.logspace(-12, 12, 12))) == arcs(learn(data))


def test_a_score_is_given_by_name_as_an_object_or_by_the_run():
    space, data = ef.Binary(8), dependent_rows([2] * 8, 60, np.random.default_rng(3))
    k2, bic = (arcs(ef.plugin(name).learn(data, space)) for name in ("k2", "bic"))
    context = ef.Context(space, score=ef.plugin("k2-score"))
    assert k2 != bic
    assert arcs(ef.plugin("bic", score="k2-score").learn(data, space)) == k2
    assert arcs(ef.plugin("bic").learn(data, space, context)) == k2
    assert arcs(ef.plugin("bic", score=NaiveBic()).learn(data, space)) == bic


def test_a_subclass_of_a_built_in_score_is_searched_by_its_own_formula():
    class NoChildren(type(ef.plugin("bic-score"))):
        def local(self, data, space, child, parents):
            return -np.inf if 0 in parents else super().local(data, space, child, parents)

    data = np.random.default_rng(0).integers(0, 2, (100, 1)).repeat(4, axis=1)
    model = ef.plugin("bic", score=NoChildren()).learn(data, ef.Binary(4))
    assert len(model.edges()) == 3
    assert 0 not in model.edges()[:, 0]


def test_gains_that_go_round_in_circles_still_end():
    class Restless(Scorer):
        def gains(self, children, parents, limit):
            return np.ones(parents.shape)

    score = NaiveBic()
    score.scorer = lambda *_: Restless()
    model = ef.plugin("bic", score=score).learn(np.eye(3, dtype=int), ef.Binary(3))
    assert nx.is_directed_acyclic_graph(model.to_networkx())


def test_a_search_past_the_deadline_hands_back_what_it_has():
    space, data = ef.Binary(5), dependent_rows([2] * 5, 200, np.random.default_rng(0))
    model = ef.plugin("bic").learn(data, space, ef.Context(space, deadline=clock.now()))
    assert arcs(model) == set()


def test_mistakes_are_named():
    bits, reals = ef.Binary(3), ef.Real(0, 1, size=3)
    broken = NaiveBic()
    broken.local = lambda *_: np.nan
    with pytest.raises(ef.PluginError, match="gave nan for variable 0"):
        ef.plugin("bic", score=broken).learn(np.eye(3), bits)
    with pytest.raises(ef.PluginError, match="'pls' is not a score"):
        ef.plugin("bic", score="pls")
    with pytest.raises(ef.PluginError, match="does not work on real"):
        ef.plugin("bic", score="k2-score").learn(np.eye(3), reals)
    with pytest.raises(ef.PluginError, match="does not work on real"):
        ef.plugin("bic").learn(np.eye(3), reals, ef.Context(reals, score=ef.plugin("k2-score")))
    with pytest.raises(ef.PluginError, match="Two scores"):
        ef.plugin("bic", score="k2-score").learn(np.eye(3), bits, ef.Context(bits, score=broken))
    with pytest.raises(ef.InputError, match="at most 20,000 variables"):
        ef.plugin("bic").learn(np.zeros((2, 20_001)), ef.Binary(20_001))
