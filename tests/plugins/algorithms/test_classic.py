"""Each published algorithm solves the kind of function that it was made for."""

import networkx as nx
import numpy as np
import pytest

import edaforge as ef


@pytest.mark.parametrize(
    ("algorithm", "population", "solves"),
    [
        ("boa", 3000, True),
        ("hboa", 3000, True),
        ("ecga", 3000, True),
        ("fda", 800, True),
        ("umda", 3000, False),
    ],
)
def test_deceptive_traps_need_their_blocks(algorithm, population, solves):
    trap = ef.plugin("trap", n=40, shuffle=True)
    result = ef.optimize(trap, algorithm=algorithm, population=population, generations=60, rng=1)
    assert (result.fun == 40) == solves


def test_ecga_finds_the_blocks():
    trap = ef.plugin("trap", n=40, k=4, shuffle=True)
    model = ef.optimize(trap, algorithm="ecga", population=3000, generations=2, rng=0).model
    groups = nx.weakly_connected_components(model.to_networkx())
    assert sorted(map(sorted, groups)) == sorted(np.sort(trap.blocks).tolist())


def test_hboa_solves_hiff():
    hiff = ef.plugin("hiff", n=64, shuffle=True)
    assert ef.optimize(hiff, algorithm="hboa", population=1000, target=448, rng=0).fun == 448


def test_bmda_solves_a_chain_that_has_no_marginal_signal():
    order = np.random.default_rng(0).permutation(40)

    def agreements(xs):
        return (np.diff(xs[:, order]) == 0).sum(axis=1)

    settings = {"population": 600, "generations": 25, "vectorized": True, "rng": 0}
    bmda, umda = (
        ef.maximize(agreements, ef.Binary(40), algorithm=name, **settings).fun
        for name in ("bmda", "umda")
    )
    assert bmda == 39 > umda


def test_fda_takes_factors_on_the_command_line(cli):
    words = (
        "--plugin trap n=10 --plugin fda factors=0:1:2:3:4,5:6:7:8:9 --generations 1 --output run"
    )
    assert cli(*words.split()).status == 0
    assert len(ef.load_run("run").result.model.edges()) == 20


@pytest.mark.parametrize("name", ["decision-trees", "gaussian-mixture", "kernel-density"])
def test_a_model_of_each_family_is_saved_whole(name, tmp_path):
    space = ef.Binary(4) if name == "decision-trees" else ef.Real(0, 1, size=4)
    rows = space.sample(100, np.random.default_rng(0))[:, [0, 0, 1, 2]]
    model = ef.plugin(name).learn(rows, space)
    ef.save_model(model, tmp_path / "model.npz")
    loaded = ef.load_model(tmp_path / "model.npz")
    assert np.array_equal(loaded.log_probability(rows), model.log_probability(rows))
    assert np.array_equal(*(ef.plugin("pls").sample(own, 9, rng=0) for own in (model, loaded)))
