import numpy as np
import pytest

import edaforge as ef
from edaforge import plots
from edaforge.comparison.growth import Size
from edaforge.plots import canvas, figures
from tests.comparisons import with_efforts, with_values

pytest.importorskip("matplotlib")


@pytest.fixture
def ax():
    return canvas.new_figure(5, 4).subplots()


def growing():
    efforts = {str(n): {"a": [n**2, n**2], "$\\b$": [None, None]} for n in (4, 8, 16)}
    return with_efforts(efforts, 300, {label: Size("f", int(label)) for label in efforts})


def test_run_times_are_steps_up_to_the_share_that_succeeds(ax):
    plots.run_time_distribution(with_efforts({"p": {"a": [10, 40, None, 40]}}, 50), ax=ax)
    assert ax.lines[0].get_xydata()[1:-1].tolist() == [[10, 0.25], [40, 0.75]]
    assert ax.lines[0].get_ydata()[[0, -1]].tolist() == [0, 0.75]


def test_evaluations_against_n_show_the_exponent(ax):
    solved, unsolved = plots.scaling(growing(), ax=ax).lines
    assert solved.get_xydata().tolist() == [[4, 16], [8, 64], [16, 256]]
    assert solved.get_label() == "a, $n^{2.00}$"
    assert np.isnan(unsolved.get_ydata()).all()


@pytest.mark.parametrize(
    ("problems", "bars"), [(2, [[1, 4]]), (10, [[1, 2], [2, 3], [3, 4]]), (30, [])]
)
def test_bars_join_the_algorithms_that_do_not_differ(ax, problems, bars):
    samples = {name: [float(rank)] for rank, name in enumerate("abcd")}
    plots.critical_difference(with_values({f"p{i}": samples for i in range(problems)}), ax=ax)
    drawn = [line.get_xdata() for line in ax.lines if len(line.get_xdata()) == 2]
    assert np.round(drawn).tolist() == bars
    assert [text.get_text().strip() for text in ax.texts][::3] == ["a (1.00)", "d (4.00)"]


def test_every_figure_is_drawn_where_it_has_something_to_show(tmp_path):
    assert figures.figures_for(growing()) == list(figures.FIGURES)
    for name in ("run-times", "ranks", "scaling"):
        growing().write_plot(tmp_path / f"{name}.svg", name)
    alone = with_values({"p": {"a": [1.0]}})
    assert figures.figures_for(alone) == ["overview", "run-times"]
    for name in ("ranks", "scaling", "pie"):
        with pytest.raises(ef.InputError):
            alone.write_plot(tmp_path / "none.png", name)
