import numpy as np
import pytest

import edaforge as ef
from edaforge import plots

pytest.importorskip("matplotlib")


def test_a_stored_run_shows_its_tour_and_its_model(tmp_path):
    problem = ef.plugin("tsp", n=12)
    result = ef.optimize(problem, algorithm="ehbsa", generations=3, rng=0, output=tmp_path / "run")
    ef.write_report(tmp_path / "run", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "The best tour" in page and "Edge histogram" in page and "Learned graph" not in page
    stored = ef.load_run(tmp_path / "run").result
    drawn = plots.tour(stored, ax=plots.canvas.new_figure(3, 3).subplots()).lines[0].get_xydata()
    assert np.array_equal(drawn, problem.coordinates()[[*result.x, result.x[0]]])


def test_a_tour_needs_coordinates():
    with pytest.raises(ef.InputError, match="two coordinates"):
        plots.tour(ef.optimize(ef.plugin("tsp", directed=True), max_evaluations=1))
