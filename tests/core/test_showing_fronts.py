"""Comparisons, pictures, the Optuna sampler and the example, with several objectives."""

import json
import math
import runpy
from pathlib import Path

import moocore
import numpy as np
import pytest

import edaforge as ef
from edaforge import plots
from edaforge.cli import main
from edaforge.plots import canvas

LOOP = {"algorithm": "umda", "population": 30, "generations": 5}


def axes():
    return canvas.new_figure(5, 4).subplots()


def test_a_comparison_judges_fronts_by_one_reference(tmp_path, monkeypatch):
    monkeypatch.setattr("edaforge.comparison.folder.figures_for", lambda comparison: [])

    def mixed(x):
        return x[0], x[0] - x[1:] @ x[1:]

    own = {"objective": mixed, "space": [(0, 1)] * 4, "direction": ["minimize", "maximize"]}
    zdt = ef.plugin("zdt", n=4)
    algorithms = {"short": LOOP | {"generations": 0}, "long": LOOP}
    comparison = ef.compare(
        algorithms, {"own": own, "zdt": zdt, "one": "sphere"}, 3, output=tmp_path
    )
    fronts = [ef.optimize(zdt, rng=s, **a).fun for a in algorithms.values() for s in (1, 2, 3)]
    reference = np.vstack(fronts).max(axis=0) + 0.1 * np.ptp(np.vstack(fronts), axis=0)
    runs = [row for row in comparison.rows("runs") if row["problem"] == "zdt"]
    assert [row["fun"] for row in runs] == pytest.approx(
        [moocore.hypervolume(f, ref=reference) for f in fronts]
    )
    distances = [moocore.igd_plus(front, zdt.front()) for front in fronts]
    assert [row["igd_plus"] for row in runs] == pytest.approx(distances)
    assert comparison.references["own"][1] < 0 and "IGD+" in str(comparison)
    for each in (comparison, comparison.by("igd+")):
        assert each.ranking().ranks["long"] < each.ranking().ranks["short"]
    assert comparison.by("igd+").trials_of("zdt", "short")[0].fun == pytest.approx(distances[0])
    assert plots.final_values(comparison, "zdt", ax=axes()).get_xlabel() == "final hypervolume"
    assert ef.load_comparison(tmp_path).to_dict() == comparison.to_dict()
    again = ef.compare(algorithms, {"zdt": zdt}, 3, output=tmp_path)
    assert again.trials == [trial for trial in comparison.trials if trial.problem == "zdt"]


def test_compare_by_igd_from_the_command_line(capsys):
    words = "compare --problem dtlz objectives=5 --algorithm umda --population 20 --generations 2"
    assert not main(
        [*words.split(), *["--seeds", "2", "--workers", "1", "--indicator", "igd+", "--json"]]
    )
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert all(run["fun"] == run["igd_plus"] and run["hypervolume"] > 0 for run in runs)


def test_the_plots_draw_the_front():
    result = ef.minimize(ef.plugin("dtlz", n=5), rng=1, **LOOP)
    drawn = {line.get_label(): line for line in plots.front(result, (2, 0), ax=axes()).lines}
    assert np.array_equal(drawn["front"].get_xydata(), result.fun[:, [2, 0]])
    assert np.array_equal(drawn["compromise"].get_xydata()[0], result.compromise().fun[[2, 0]])
    assert len(plots.front(result, ax=axes()).lines) == len(result.x) + 1
    assert len(plots.front_pairs(result).axes) == 3
    volume = plots.convergence(result, ax=axes()).lines[0].get_ydata()
    assert np.array_equal(volume, result.history["hypervolume"])
    with pytest.raises(ef.InputError, match="from 0 to 2"):
        plots.front(result, (0, 3), ax=axes())


@pytest.mark.parametrize("function", [lambda x: (x[0], x[1] - x[0]), lambda x: math.nan])
def test_a_report_has_the_front(tmp_path, function):
    ef.minimize(function, [(0, 1)] * 2, objectives=2, output=tmp_path / "run", rng=1, **LOOP)
    ef.write_report(tmp_path / "run", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text()
    assert "Trade-offs" in page and "Compromise" in page and "value1" in page


def test_the_optuna_sampler_finds_a_front():
    optuna = pytest.importorskip("optuna")
    from edaforge.integrations.optuna import OptunaSampler

    def objective(trial):
        a, b = trial.suggest_float("a", 0, 1), trial.suggest_float("b", -5, 5)
        if trial.number == 7:
            raise optuna.TrialPruned
        return a, a - (b - 1) ** 2

    study = optuna.create_study(directions=["minimize", "maximize"], sampler=OptunaSampler(seed=1))
    study.optimize(objective, n_trials=35)
    assert sum(abs(trial.params["b"] - 1) < 0.2 for trial in study.best_trials) >= 8


def test_the_example_tank_reaches_the_limit_of_its_strongest_material():
    result = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pressure_tank.py"))[
        "main"
    ]()
    mass, air = result.fun.T
    # A thin sphere at the allowed hoop stress holds the most air for its mass.
    limit = 300 / (3 * 7850 * 0.1013)
    assert result.feasible and mass.min() < 1 and air.max() > 55
    assert (air / mass).max() > 0.95 * limit and (air / mass).max() < 1.5 * limit
