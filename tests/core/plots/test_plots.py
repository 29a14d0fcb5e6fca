import io
import itertools
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import edaforge as ef
from edaforge import plots
from edaforge.plots import canvas, curves, layout
from tests.results import Graph, made_up

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.filterwarnings("error")


def axes():
    return canvas.new_figure(4, 3).subplots()


def drawn(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.mark.parametrize(
    ("against", "x"),
    [("evaluations", [10, 20, 30]), ("generations", [0, 1, 2]), ("seconds", [0.01, 0.02, 0.03])],
)
def test_convergence_draws_the_history(against, x):
    lines = drawn(plots.convergence(made_up([5, 3, 2]), against, ax=axes()))
    np.testing.assert_allclose(lines["best so far"], np.column_stack((x, [5, 3, 2])))


def test_an_infeasible_best_is_drawn_apart():
    lines = drawn(plots.convergence(made_up([1, 5, 4], {"violation": [2, 0, 0]}), ax=axes()))
    np.testing.assert_equal(lines["best so far"][:, 1], [np.nan, 5, 4])
    np.testing.assert_equal(lines["best so far, infeasible"][:, 1], [1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("best", "scale"),
    [
        ([90, 50, 40], "linear"),
        ([1e6, 1, 1e-8], "log"),
        ([1e6, 1e-8, 0], "log"),
        ([-1e6, -1, -1e-8], "symlog"),
        ([5, 1e-9, -5], "linear"),
    ],
)
def test_the_scale_suits_the_values(best, scale):
    assert plots.convergence(made_up(best), ax=axes()).get_yscale() == scale


@settings(max_examples=8)
@given(st.lists(st.floats(), min_size=1, max_size=4))
@example([1e200, 1e-250])
@example([-1e200, -1e-250])
@example([1.7e308, -1.7e308, 5e-324])
@example([0.0])
def test_any_values_can_be_drawn(values):
    ax = plots.convergence(made_up(values), ax=axes())
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert np.isfinite(ax.get_ylim()).all()


@given(st.integers(1, 100_000), st.integers(0, 99))
def test_an_outline_is_short_and_keeps_the_ends_and_extremes(count, seed):
    values = np.random.default_rng(seed).normal(size=count)
    values[1::7] = np.nan
    kept = curves.outline(values)
    assert len(kept) <= 800
    assert {0, count - 1, np.nanargmin(values), np.nanargmax(values)} <= set(kept)


def test_searches_that_take_turns_are_not_joined_by_a_line():
    result = made_up([3, 2, 1], {"member": [0, 1, 0]})
    mean, best = plots.convergence(result, ax=axes()).lines
    (distinct,) = plots.diversity(result, ax=axes()).lines
    assert [line.get_linestyle() for line in (mean, distinct, best)] == ["None", "None", "-"]


@pytest.mark.parametrize(("restarts", "scale"), [(0, "symlog"), (1, "linear")])
def test_the_generations_after_a_restart_get_their_room(restarts, scale):
    best = np.maximum(5 - np.arange(200), 0)
    result = made_up(best, {"restarts": np.repeat([0, restarts], 100)})
    assert plots.diversity(result, ax=axes()).get_xscale() == scale


def test_only_improving_lbp_individuals_are_ringed():
    columns = {"lbp": [np.nan, 3, 9], "lbp_improved": [np.nan, 1, 0]}
    lines = drawn(plots.lbp(made_up([5, 3, 2], columns), ax=axes()))
    assert lines["a new best"].tolist() == [[1, 3]]


@pytest.mark.parametrize("plot", [plots.lbp, plots.graph, plots.adjacency, plots.degrees])
def test_a_plot_with_nothing_to_show_says_so(plot):
    assert plot(made_up([1]), ax=axes()).texts[0].get_text().startswith("This run has no")


def test_runs_that_share_axes_differ_in_colour_and_keep_their_labels():
    ax = axes()
    for label in ("_first", "second"):
        plots.diversity(made_up([2, 1]), ax=ax, label=label)
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["_first", "second"]


def test_times_are_summed_by_phase_and_shown_by_worker():
    result = made_up([2, 1], {"learn_seconds": [1, 2]}, busy_seconds=[0.5, 0.25])
    assert plots.phase_times(result, ax=axes()).patches[0].get_width() == 3
    assert [bar.get_height() for bar in plots.worker_times(result, ax=axes()).patches] == [
        0.5,
        0.25,
    ]


pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=12)


@given(pairs, pairs)
def test_matching_is_set_arithmetic(learned, true):
    def as_set(edges):
        return {tuple(sorted(edge)) for edge in edges if edge[0] != edge[1]}

    match, ours, theirs = plots.match_graph(Graph(6, learned), true), as_set(learned), as_set(true)
    assert as_set(match.found.tolist()) == ours & theirs
    assert as_set(match.extra.tolist()) == ours - theirs
    assert as_set(match.missed.tolist()) == theirs - ours
    np.testing.assert_equal(match.recall, len(ours & theirs) / len(theirs) if theirs else np.nan)
    np.testing.assert_equal(match.precision, len(ours & theirs) / len(ours) if ours else np.nan)


@pytest.mark.parametrize(("n", "shape"), [(100, (10, 10)), (12, (4, 3)), (101, None)])
def test_a_torus_is_drawn_as_a_grid_with_no_long_edge(n, shape):
    true = ef.plugin("ising", n=n).interactions()
    placed = layout.lay_out(n, true, true)
    assert placed.lattice == shape
    if shape:
        assert np.abs(np.diff(placed.segments(true, wrap=True), axis=1)).max() == 1


def test_separate_components_do_not_overlap():
    points = layout.lay_out(9, np.array([[0, 1], [1, 2], [3, 4]]), None).points
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(points, 2)) > 0.3


def test_a_dense_graph_becomes_a_small_matrix():
    ax = plots.graph(Graph(1000, np.column_stack(np.triu_indices(1000, 1))), ax=axes())
    assert max(ax.images[0].get_array().shape) <= 250
    assert ax.get_legend().texts[0].get_text() == "499,500 learned"


def test_mistakes_are_named():
    with pytest.raises(ef.InputError, match="Did you mean 'seconds'"):
        plots.convergence(made_up([1]), "second")
    with pytest.raises(ef.InputError, match="Expected 3 labels"):
        plots.graph(Graph(3, []), labels=["a"])
    with pytest.raises(ef.InputError, match="from 0 to 2"):
        plots.match_graph(Graph(3, []), [(1, 3)])


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ef.InputError, match=r"\[plot\]"):
        plots.convergence(made_up([1]))
