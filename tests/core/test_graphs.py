"""A run keeps its models' graphs by generation, and the plots show them."""

import collections
from pathlib import Path

import numpy as np
import pytest

import edaforge as ef
from edaforge import plots
from edaforge.data import graphs as limits
from edaforge.plots.canvas import new_figure

GLASS = {"plugins": "bic", "population": 1500, "rng": 1, "keep_graphs": True}


def as_lists(graphs):
    return {generation: graphs[generation].tolist() for generation in graphs}


def test_they_are_the_models_that_a_callback_sees_and_show_the_lattice():
    problem, seen = ef.plugin("ising", n=36, seed=1), {}

    def note(result):
        if result.model is not None:
            seen[result.nit] = result.model.edges().tolist()

    result = ef.optimize(problem, generations=40, callback=note, **GLASS)
    assert {generation: result.graphs[generation].tolist() for generation in seen} == seen
    seen = {number: edges for number, edges in seen.items() if edges != seen.get(number - 1)}
    assert as_lists(result.graphs) == seen
    assert len(seen) < 40
    counted = collections.Counter(tuple(sorted(edge)) for each in seen.values() for edge in each)
    pairs, shares = result.graphs.frequencies()
    assert dict(zip(map(tuple, pairs.tolist()), shares * len(seen), strict=True)) == pytest.approx(
        counted
    )
    true = {tuple(sorted(pair)) for pair in problem.interactions().tolist()}
    commonest = true & set(map(tuple, pairs[: len(true)].tolist()))
    assert len(commonest) > len(plots.match_graph(result.model, problem.interactions()).found)
    assert result.graphs.frequencies(2, 3)[0].tolist() == sorted(map(sorted, seen[2]))


def test_a_resumed_run_keeps_them_and_its_report_shows_them(cli):
    words = ["--plugin", "ising", "n=36", "seed=1", "--plugin", "bic", "--population", 1500]
    cli(*words, "--seed", 1, "--generations", 3, "--keep-graphs", "--output", "run")
    assert cli("--resume", "run", "--generations", 6).status == 0
    unbroken = ef.optimize(ef.plugin("ising", n=36, seed=1), generations=6, **GLASS)
    assert as_lists(ef.load_run("run").result.graphs) == as_lists(unbroken.graphs)
    assert unbroken.graphs.generations == (1, 2, 3, 4, 5, 6)
    assert cli("report", "run").status == 0
    assert "How often each edge was learned" in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("size", "most"), [(1, 10), (30, 3), (500, 1)])
def test_a_long_run_keeps_an_even_sample(size, most, monkeypatch):
    monkeypatch.setattr(limits, "MOST_GRAPHS", 10)
    monkeypatch.setattr(limits, "MOST_EDGES", 100)
    graphs = ef.Graphs(1000)
    for generation in range(1, 500):
        if graphs.is_due(generation):
            graphs = graphs.with_graph(generation, np.full((size, 2), (0, generation)))
            assert len(graphs) <= most
    assert graphs.generations == tuple(range(1, 500, graphs.stride))
    assert all(graphs[generation][0, 1] == generation for generation in graphs)
    assert as_lists(ef.Graphs.from_stored(graphs.stored())) == as_lists(graphs)


@pytest.mark.parametrize(("n", "generations"), [(6, 0), (6, 3), (300, 2)])
def test_networks_matrices_and_runs_with_no_model_are_drawn(n, generations):
    settings = {"population": 60, "generations": generations, "keep_graphs": True, "rng": 1}
    result = ef.minimize(sum, ef.Binary(n), plugins="tree", **settings)
    left, right = new_figure(8, 4).subplots(1, 2)
    assert bool(plots.edge_frequencies(result, ax=left).images) == (n == 300)
    (line,) = plots.edges_by_generation(result, ax=right).lines
    assert list(line.get_ydata()) == [len(result.graphs[g]) for g in range(1, generations + 1)]


def test_without_the_setting_none_are_kept():
    result = ef.minimize(sum, ef.Binary(6), plugins="tree", population=20, generations=1)
    with pytest.raises(ef.InputError, match="keep_graphs"):
        plots.edge_frequencies(result)
