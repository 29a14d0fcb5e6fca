import csv
import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import edaforge as ef
from edaforge.comparison import Trial, runner
from tests.results import made_up

ALGORITHMS = ["umda", "pbil"]
SMALL = {"population": 12, "generations": 4}


def outcomes(comparison):
    return [vars(trial) | {"seconds": 0} for trial in comparison.trials]


def by_hand(values, direction="minimize", goal=None, violations=None):
    """A comparison with these final values for each algorithm."""
    trials = []
    for name, funs in values.items():
        for seed, fun in enumerate(funs):
            violation = math.inf if math.isnan(fun) else (violations or {}).get(fun, 0.0)
            trace = [] if violation else [[10, fun]]
            figures = (direction, fun, not violation, violation, 10, 0, 1.0, trace)
            trials.append(Trial("p", name, seed, *figures))
    return ef.Comparison(trials, {"p": goal})


def test_the_summary_is_that_of_separate_runs():
    problem = ef.plugin("onemax", n=10)
    runs = [
        [ef.optimize(problem, algorithm=name, rng=seed, **SMALL) for seed in range(1, 10)]
        for name in ALGORITHMS
    ]
    values = [[run.fun for run in group] for group in runs]
    summary = ef.compare(ALGORITHMS, [problem], 9, **SMALL).summary()
    for row, group, funs in zip(summary, runs, values, strict=True):
        assert (row.mean, row.best, row.worst) == (np.mean(funs), max(funs), min(funs))
        assert row.success_rate == funs.count(10) / 9
        assert row.evaluations == np.mean([run.nfev for run in group])
        firsts = [
            min(run.history["nfev"][run.history["best"] == 10], default=np.inf) for run in group
        ]
        assert row.evaluations_to_goal == np.median(firsts)
        assert row.p_value == pytest.approx(stats.kruskal(*values).pvalue)
    assert summary[0].problem == "onemax n=10"
    assert any(0 < row.success_rate < 1 for row in summary)


@pytest.mark.parametrize("parallel", [{"workers": 2}, {"backend": "threads"}])
def test_a_backend_changes_nothing(parallel):
    problems = {"mine": (lambda x: x @ np.arange(8), ef.Binary(8))}
    serial = ef.compare(ALGORITHMS, problems, 3, **SMALL)
    assert outcomes(ef.compare(ALGORITHMS, problems, 3, **SMALL, **parallel)) == outcomes(serial)


def test_a_resume_runs_only_what_is_missing(tmp_path):
    calls, limit = [], 200

    def objective(x):
        calls.append(1)
        if len(calls) == limit:
            raise KeyboardInterrupt
        return x.sum()

    def run(**more):
        calls.clear()
        return ef.compare(ALGORITHMS, [(objective, ef.Binary(9))], 3, **SMALL, **more)

    with pytest.raises(KeyboardInterrupt):
        run(output=tmp_path)
    limit = None
    resumed = run(output=tmp_path)
    assert len(calls) == 3 * resumed.trials[0].nfev
    assert outcomes(resumed) == outcomes(run())


def test_trials_reach_the_disk_while_others_run(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_BETWEEN_SAVES", 0.001)
    seen = []

    def objective(xs):
        give_up = time.monotonic() + 20
        while seen and not any(tmp_path.glob("trials/*.json")) and time.monotonic() < give_up:
            time.sleep(0.001)
        seen.append(len(list(tmp_path.glob("trials/*.json"))))
        return xs.sum(axis=1)

    problem = {"objective": objective, "space": ef.Binary(4), "vectorized": True}
    ef.compare("umda", [problem], 2, population=4, generations=0, output=tmp_path)
    assert seen == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generations": 5}, "generations = 4, not 5"),
        ({"target": 1}, "target = None, not 1"),
        ({"algorithms": {"a": "pbil"}}, "plugins = .* for 'a'"),
        (
            {"algorithms": {"a": {"algorithm": "umda", "population": 6}}},
            "population = None for 'a'",
        ),
        ({"problems": {"p": ef.plugin("onemax", n=6)}}, "onemax n = 5 for 'p', not 6"),
    ],
)
def test_a_folder_refuses_other_settings(tmp_path, change, message):
    problems = {"p": ef.plugin("onemax", n=5)}
    first = {"algorithms": {"a": "umda"}, "problems": problems, "seeds": 1, "output": tmp_path}
    ef.compare(**first | SMALL)
    ef.compare(**first | SMALL | {"algorithms": {"b": "pbil"}, "problems": ["onemax"]})
    with pytest.raises(ef.InputError, match=message):
        ef.compare(**first | SMALL | change)


def test_a_folder_refuses_a_changed_instance_and_names_a_damaged_file(tmp_path):
    def run(coupling):
        (tmp_path / "glass.txt").write_text(f"2 1\n1 2 {coupling}\n")
        problem = ef.plugin("ising", file=tmp_path / "glass.txt")
        return ef.compare("umda", [problem], 1, output=tmp_path / "out", **SMALL)

    run(1)
    with pytest.raises(ef.InputError, match="ising file = <SHA-256"):
        run(2)
    next(tmp_path.glob("out/trials/*.json")).write_text("[{")
    with pytest.raises(ef.InputError, match=r"\.json is damaged"):
        run(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"algorithms": ["umda", "egna-ee"]}, "egna-ee on onemax: .* does not work on discrete"),
        ({"algorithms": ["umda", "UMDA"]}, "Two algorithms are called 'umda'"),
        ({"algorithms": []}, "at least one algorithm"),
        ({"algorithms": [["umda", "threads"]]}, "is a backend"),
        ({"algorithms": [{"algorithm": "umda", "target": 1}]}, "A target belongs"),
        ({"problems": ["umda"]}, "not a problem"),
        ({"seeds": 0}, "count of seeds"),
        ({"seeds": [1, 1]}, "count of seeds"),
        ({"seeds": 10**15}, "at most 1,000,000 runs"),
        ({"generation": 3}, "Did you mean 'generations'"),
        ({"backend": "umda"}, "not a backend"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(tmp_path, change, message):
    arguments = {"algorithms": "umda", "problems": "onemax", "output": tmp_path / "out"}
    with pytest.raises(ef.InputError, match=message):
        ef.compare(**arguments | change)
    assert not (tmp_path / "out").exists()


def test_infeasible_and_nan_runs_rank_last_and_never_succeed():
    comparison = by_hand({"a": [-9.0, math.nan, 3.0], "b": [1.0, 2.0, 2.0]}, violations={-9: 1.0})
    a, b = comparison.summary()
    assert comparison.goals["p"] == ("best found", 1)
    assert (a.feasible, a.mean, a.best, a.success_rate, b.success_rate) == (1, 3, 3, 0, 1 / 3)
    assert a.p_value == pytest.approx(stats.kruskal([50, 99, 3], [1, 2, 2]).pvalue)
    assert "feasible" in str(comparison)


@pytest.mark.parametrize(
    ("goal", "value", "success"),
    [
        (("optimum", 0.0), -1e-9, 1),
        (("target", 0.0), -1e-9, 0),
        (("optimum", 1e12), 1e12 - 1, 0),
        (None, math.inf, 1),
        (None, math.nan, 0),
    ],
)
def test_what_counts_as_a_success(goal, value, success):
    row, _ = by_hand({"a": [value], "b": [value]}, "maximize", goal).summary()
    assert (row.success_rate, row.p_value) == (success, 1)


@given(st.integers(1, 3000), st.integers(0, 99))
def test_a_short_trace_still_knows_when_the_goal_was_reached(count, seed):
    rng = np.random.default_rng(seed)
    best = np.sort(rng.integers(2000, size=count))[::-1]
    threshold = float(rng.choice(best))
    trial = Trial.of("p", "a", made_up(best), threshold)
    assert len(trial.trace) <= 110
    for level in (threshold, best[-1]):
        assert trial.evaluations_to(level) == 10 * (np.argmax(best <= level) + 1)


def test_a_good_but_infeasible_value_is_not_progress():
    trial = Trial.of("p", "a", made_up([0, 0, 1], {"violation": [2, 1, 0]}), 1.0)
    assert trial.evaluations_to(1) == 30


@pytest.mark.parametrize("label", ["=1+1", " @SUM(A1)", "-2+3", "\t=1", "a;=1", 'a;"+1', "a\r=1"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula(tmp_path, label, separator):
    comparison = by_hand({label: [-math.inf]})
    for write in (comparison.write_summary, comparison.write_runs):
        write(tmp_path / "table.csv")
        with (tmp_path / "table.csv").open(newline="") as file:
            rows = list(csv.reader(file, delimiter=separator))
        assert len(rows) == 2
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in rows[1])


@pytest.mark.parametrize(
    "values", [[1234568026.0, 1234568033.0], [2.0**53 - 2, 2.0**53 - 1], [79.48, 79.48000001]]
)
def test_the_table_tells_close_values_apart(values):
    best, worst = str(by_hand({"a": values})).splitlines()[2].split()[3:5]
    assert [float(best), float(worst)] == values


def test_the_table_shows_no_rounding_noise():
    assert str(by_hand({"a": [0.1 + 0.2, 0.3]})).splitlines()[2].split()[2:5] == ["0.3"] * 3


def test_the_work_of_local_search_is_shown_beside_the_evaluations():
    problem, climbing = ef.plugin("onemax", n=10), ["univariate", "hill-climb"]
    comparison = ef.compare(["umda", climbing], problem, 1, **SMALL)
    alone = ef.optimize(problem, plugins=climbing, rng=1, **SMALL)
    assert [row.differences for row in comparison.summary()] == [0, alone.differences]
    assert str(comparison).splitlines()[3].split()[-2] == f"{alone.differences:,}" != "0"
    assert "differences" not in str(ef.compare("umda", problem, 1, **SMALL))


@pytest.mark.parametrize(
    ("objective", "error"), [(lambda x: 1 / 0, ZeroDivisionError), (lambda x: "a", ef.InputError)]
)
def test_an_error_names_its_run(objective, error):
    with pytest.raises(error, match="umda on mine, seed 7"):
        ef.compare("umda", {"mine": (objective, ef.Binary(3))}, [7], **SMALL)
