import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

import edaforge as ef
from tests.benchmarks.workloads import categorical_network, gaussian_network

CASES = [
    *((name, categorical_network) for name in ("bic", "k2", "bdeu", "pc", "tree")),
    *((name, categorical_network) for name in ("forest", "decision-trees")),
    *((name, gaussian_network) for name in ("bic", "pc", "ee", "tree")),
]


def arcs_of(model):
    return set(map(tuple, model.edges().tolist()))


def random_knowledge(n, rng, one_parent=False):
    order = rng.permutation(n).tolist()
    required = {pair for pair in itertools.combinations(order, 2) if rng.random() < 1 / n}
    if one_parent:
        required = set({child: (parent, child) for parent, child in sorted(required)}.values())
    forbidden = {pair for pair in itertools.permutations(range(n), 2) if rng.random() < 0.3}
    return required, forbidden - required


@pytest.mark.parametrize(("name", "make"), CASES)
@given(seed=st.integers(0, 10**6), rows=st.sampled_from([1, 5, 400, 400]))
def test_the_network_keeps_to_both_lists(name, make, seed, rows):
    rng = np.random.default_rng(seed)
    work = make(rows, 8, rng)
    work.data[:, 3], work.data[:, 5] = work.data[:, 2], 1
    required, forbidden = random_knowledge(8, rng, name in ("tree", "forest"))
    model = ef.plugin(name, required=required, forbidden=forbidden).learn(work.data, work.space)
    assert required <= arcs_of(model)
    assert not forbidden & arcs_of(model)
    assert np.isfinite(model.log_probability(work.data)).all()


@pytest.mark.parametrize("make", [categorical_network, gaussian_network])
@pytest.mark.parametrize("seed", range(3))
def test_the_greedy_search_ends_where_no_permitted_move_gains(make, seed):
    rng = np.random.default_rng(seed)
    work, score = make(600, 7, rng), ef.plugin("bic-score")
    required, forbidden = random_knowledge(7, rng)
    model = ef.plugin("bic", required=required, forbidden=forbidden).learn(work.data, work.space)
    for parent, child in set(itertools.permutations(range(7), 2)) - required - forbidden:
        if not nx.has_path(model.to_networkx(), child, parent):
            now = set(model.parents(child))
            before, after = (
                score.local(work.data, work.space, child, tuple(sorted(own)))
                for own in (now, now ^ {parent})
            )
            assert after < before + 1e-3


@given(st.integers(0, 10**6))
def test_the_tree_is_networkxs_heaviest_branching(seed):
    rng = np.random.default_rng(seed)
    work = categorical_network(300, 6, rng)
    required, forbidden = random_knowledge(6, rng, one_parent=True)
    graph = nx.DiGraph()
    for a, b in set(itertools.permutations(range(6), 2)) - forbidden:
        information = mutual_info_score(work.data[:, a], work.data[:, b])
        graph.add_edge(a, b, weight=information + 100 * ((a, b) in required))
    model = ef.plugin("tree", required=required, forbidden=forbidden).learn(work.data, work.space)
    weight = sum(graph.edges[arc]["weight"] for arc in arcs_of(model))
    assert weight == pytest.approx(nx.maximum_branching(graph).size("weight"), abs=1e-9)


@pytest.mark.parametrize("name", ["pc", "bic", "tree"])
@pytest.mark.parametrize("knowledge", [{"required": "3:2"}, {"forbidden": "2:3"}])
def test_one_known_direction_orients_a_chain(name, knowledge):
    data = np.random.default_rng(0).normal(size=(2000, 4)).cumsum(axis=1)
    model = ef.plugin(name, **knowledge).learn(data, ef.Real(-99, 99, size=4))
    assert (3, 2) in arcs_of(model)
    if name != "bic":  # a greedy search need not reach the best graph
        assert arcs_of(model) == {(3, 2), (2, 1), (1, 0)}


def test_edge_exclusion_turns_a_forbidden_arc_round():
    data = np.random.default_rng(0).normal(size=(500, 2)).cumsum(axis=1)
    assert arcs_of(ef.plugin("ee", forbidden="0:1").learn(data, ef.Real(-9, 9, size=2))) == {(1, 0)}


@pytest.mark.parametrize(
    "given",
    [
        "0:1,2:3",
        " 2 -> 3; 0->1, ",
        "[(0, 1), (2, 3)]",
        ["0:1", "2:3"],
        [[0, 1], [2, 3], [0, 1]],
        np.array([[0, 1], [2, 3]]),
        nx.DiGraph([(0, 1), (2, 3)]).edges,
    ],
)
def test_every_spelling_is_one_option(given):
    assert ef.plugin("bic", required=given).options.required == "0:1,2:3"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("bic", {"required": "0:1,1:2,2:0"}, "cycle: 1 -> 2 -> 0 -> 1"),
        ("pc", {"required": "1:1"}, "cycle: 1 -> 1"),
        ("k2", {"required": "0:1", "forbidden": [(0, 1)]}, "0 -> 1 is both required and forbidden"),
        ("pc", {"forbidden": "0:4"}, "unknown variable, '4'. The variables are 0 to 3"),
        ("bic", {"required": [(-1, 0)]}, "unknown variable, '-1'"),
        ("bic", {"required": "0:2,1:2", "max_parents": 1}, "variable 2 2 parents.* at most 1"),
        ("tree", {"required": "0:2,1:2"}, "at most 1"),
        ("bic", {"required": "0,1"}, "parent:child"),
        ("bic", {"required": (0, 1)}, "groups of variables"),
        ("bic", {"required": [(0.5, 1)]}, "groups of variables"),
        ("bic", {"required": "[(0, 1"}, "groups of variables"),
    ],
)
def test_a_mistake_is_named(name, options, words):
    with pytest.raises(ef.InputError, match=words):
        ef.plugin(name, **options).learn(np.eye(4, dtype=int), ef.Binary(4))


@pytest.mark.parametrize("name", ["bic", "pc", "tree", "forest", "decision-trees"])
def test_an_unknown_variable_costs_no_evaluation(name):
    with pytest.raises(ef.InputError, match="unknown variable, '9'"):
        ef.minimize(pytest.fail, ef.Binary(4), plugins=[ef.plugin(name, required="0:9")])


def test_the_command_line_stores_them_for_a_resume(cli):
    words = "--plugin onemax n=30 --plugin bic required=3:1 --population 20 --generations 1"
    assert cli(*words.split(), "--output", "run").status == 0
    assert cli("--resume", "run", "--generations", "2").status == 0
    assert (3, 1) in arcs_of(ef.load_run("run").result.model)


def test_variables_go_by_their_names():
    space = {name: ef.Choice([0, 1]) for name in ("rain", "wet: grass", "sun")}

    def learned(**arcs):
        plugins = [ef.plugin("bic", **arcs)]
        return ef.minimize(len, space, plugins=plugins, population=6, generations=1, rng=0).model

    assert {(0, 1), (2, 0)} <= arcs_of(learned(required=[("rain", "wet: grass"), (2, "rain")]))
    with pytest.raises(ef.InputError, match="'rian'. Did you mean 'rain'"):
        learned(forbidden="rian:sun")
    with pytest.raises(ef.InputError, match="rain -> sun is both"):
        learned(required="rain:sun", forbidden="0:2")
    with pytest.raises(ef.InputError, match="cycle"):
        learned(required="rain:sun,2:0")
