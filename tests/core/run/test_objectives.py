"""Runs with several objectives."""

import json
import pickle
import sys

import moocore
import numpy as np
import pytest

import edaforge as ef
from edaforge.cli import main

BOX = [(-1, 2)] * 3
LOOP = {"plugins": ["univariate"], "population": 30, "rng": 1}


def bowls(x):
    return x @ x, (x - 1) @ (x - 1)


def conflicting(xs):
    """No solution dominates another."""
    return np.column_stack((xs[:, 0], -xs[:, 0]))


def assert_is_front(result, function, sign=1):
    table = result.evaluations
    cost = sign * table.values[table.violation == 0]
    expected = sorted(set(map(tuple, moocore.filter_dominated(cost).tolist())))
    assert list(map(tuple, (sign * result.fun).tolist())) == expected
    assert np.allclose([function(x) for x in result.x], result.fun, 1e-12, 0)


def test_the_result_is_the_front_in_the_users_signs():
    def mixed(x):
        return [x @ x, -(x - 1) @ (x - 1)]

    result = ef.optimize(mixed, BOX, direction=["minimize", "maximize"], generations=8, **LOOP)
    assert_is_front(result, mixed, np.array([1, -1]))
    assert result.success and result.direction == ["minimize", "maximize"]
    volume = result.history["hypervolume"]
    exact = moocore.hypervolume(result.fun, ref=result.reference, maximise=[False, True])
    assert volume[-1] == pytest.approx(exact) and volume[0] > 0 and np.all(np.diff(volume) >= 0)
    assert result.history[-1]["best1"] == result.fun[:, 1].max()
    assert json.loads(json.dumps(result.to_dict()))["fun"] == result.fun.tolist()


@pytest.mark.parametrize("objectives", [2, 5, 10])
def test_a_large_front_is_whole_in_results_and_callbacks(objectives):
    def plane(xs):
        return xs / xs.sum(axis=1, keepdims=True)

    seen = []
    result = ef.minimize(
        plane,
        [(0.1, 1)] * objectives,
        objectives=objectives,
        vectorized=True,
        max_evaluations=1500,
        callback=seen.append,
        **LOOP,
    )
    assert_is_front(result, lambda x: x / x.sum())
    assert result.history[-1]["front"] == len(result.x) > 1000
    assert np.all(np.diff(result.history["hypervolume"]) >= 0)
    for earlier in seen[-3:]:
        assert_is_front(pickle.loads(pickle.dumps(earlier)), lambda x: x / x.sum())


@pytest.mark.parametrize(
    "arranged",
    [
        lambda a, b: np.column_stack((a, b)),
        lambda a, b: (a, b),
        lambda a, b: ef.Outcome([a, b]),
        lambda a, b: [ef.Outcome(pair) for pair in zip(a, b, strict=True)],
    ],
)
def test_a_vectorised_objective_may_arrange_its_values_either_way(arranged):
    def function(xs):
        return arranged(xs[:, 0], xs[:, 1] - xs[:, 0])

    result = ef.minimize(function, BOX, objectives=2, vectorized=True, max_evaluations=32, **LOOP)
    xs = result.evaluations.x  # the last two would make a square array
    assert np.array_equal(result.evaluations.values.T, [xs[:, 0], xs[:, 1] - xs[:, 0]])


def test_constraints_failures_and_the_table():
    def function(x):
        if x["a"] > 1.5:
            raise RuntimeError("no")
        if x["a"] < -0.5:
            return np.nan if x["b"] else (np.inf, -99)
        values = x["a"] ** 2 + x["b"], (x["a"] - 1) ** 2
        return ef.Outcome(values, constraints=[0.3 - x["a"]], info={"twice": 2 * x["a"]})

    space = {"a": ef.Real(-1, 2), "b": ef.Choice([0, 1])}
    result = ef.minimize(function, space, objectives=2, failure="worst", generations=4, **LOOP)
    assert_is_front(result, lambda x: function(x).value)
    table = result.front.to_pandas()
    assert table["a"].tolist() == [x["a"] for x in result.x] and (table["a"] >= 0.3).all()
    assert np.array_equal(table[["value0", "value1"]], result.fun)
    assert table["twice"].tolist() == (2 * table["a"]).tolist()


def test_with_nothing_feasible_the_least_infeasible_is_shown():
    def function(x):
        return ef.Outcome(bowls(x), constraints=5 + x[0])

    result = ef.minimize(function, BOX, objectives=2, generations=2, **LOOP)
    assert not result.success and not result.feasible and not result.history["hypervolume"].any()
    assert result.x[0][0] == result.evaluations.x[:, 0].min()
    failed = ef.minimize(lambda x: np.nan, BOX, objectives=2, generations=1, **LOOP)
    assert np.isnan(failed.fun).all() and failed.fun.shape == (1, 2) and "NaN" in failed.message


def test_a_compromise_balances_the_losses():
    optimizer = ef.Optimizer([(0, 1)], ["maximize", "minimize"], **LOOP)
    assert optimizer.result.fun.shape == (0, 2)
    xs = np.linspace(0, 1, 13)[:, None]
    optimizer.tell(xs, [(x, 1000 * x) for x in xs.ravel()])
    assert optimizer.result.compromise().x == pytest.approx([0.5])
    assert optimizer.result.compromise([3, 1]).fun == pytest.approx([0.75, 750])
    with pytest.raises(ef.InputError, match="2 weights"):
        optimizer.result.compromise([1])


def test_a_list_of_targets_stops_the_run():
    result = ef.minimize(bowls, BOX, objectives=2, target=[1, 1], **LOOP)
    assert result.message == "Reached the target." and (result.fun <= 1).all(axis=1).any()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"objectives": 2, "target": 1}, "a target for each"),
        ({"target": [1, 2]}, "one objective, but 2 targets"),
        ({"objectives": 11}, "from 1 to 10"),
        ({"objectives": 3, "direction": ["minimize", "maximize"]}, "directions for 2"),
        ({"direction": ["minimize", "up"]}, "'minimize' or 'maximize'"),
        ({"objectives": 2, "plugins": ["bic", "boltzmann"]}, "only one objective.*truncation"),
        ({"objectives": 2, "warm_start": {"x0": [0], "x1": [0], "x2": [0], "value": [1]}}, "for 1"),
    ],
)
def test_mistakes_are_refused_before_any_evaluation(keywords, message):
    with pytest.raises((ef.InputError, ef.PluginError), match=message):
        ef.optimize(pytest.fail, BOX, **LOOP | keywords)


@pytest.mark.parametrize(
    ("objectives", "returned", "message"),
    [(None, (1, 2), "objectives=2"), (3, (1, 2), "3 real numbers"), (2, 1.0, "2 real numbers")],
)
def test_a_wrong_number_of_values_is_named(objectives, returned, message):
    with pytest.raises(ef.InputError, match=message):
        ef.minimize(lambda x: returned, BOX, objectives=objectives, failure="worst", **LOOP)


def test_a_learner_that_reads_costs_gets_ranks():
    class Weighted(type(ef.plugin("univariate"))):
        def fit(self, data, space, context):
            assert context.selected.cost.shape == (len(data),) and len(context.best) == 1
            return super().fit(data, space, context)

    assert ef.minimize(bowls, BOX, objectives=2, plugins=[Weighted()], generations=1).nit == 1


def test_under_noise_the_values_are_means_of_repeats():
    rng = np.random.default_rng(0)

    def noisy(x):
        return bowls(x) + rng.normal(0, 0.3, 2)

    result = ef.minimize(noisy, BOX, objectives=2, noisy=True, max_evaluations=1500, **LOOP)
    table, errors = result.evaluations, result.fun - [bowls(x) for x in result.x]
    for x, values in zip(result.x, result.fun, strict=True):
        assert values == pytest.approx(table.values[(table.x == x).all(axis=1)][1:].mean(axis=0))
    assert len(result.x) >= 8 and abs(errors.mean()) < 0.06 and errors.std() < 0.15


@pytest.mark.parametrize("noisy", [False, True])
def test_a_resumed_run_is_the_unbroken_one(tmp_path, noisy):
    keywords = {"objectives": 2, "vectorized": True, "noisy": noisy, **LOOP, "population": 6}
    whole = ef.minimize(conflicting, BOX, generations=131, **keywords)
    part = ef.minimize(conflicting, BOX, generations=111, output=tmp_path, **keywords)
    stored = ef.load_run(tmp_path).result
    assert np.array_equal(stored.x, part.x) and np.array_equal(stored.front.values, part.fun)
    resumed = ef.minimize(conflicting, resume=tmp_path, generations=131)
    assert np.array_equal(resumed.x, whole.x) and np.array_equal(resumed.fun, whole.fun)
    for column in ("hypervolume", "front"):
        assert np.array_equal(resumed.history[column], whole.history[column])
    with pytest.raises(ef.InputError, match="objective has changed"):
        ef.minimize(lambda xs: conflicting(xs) + np.array([0, 1]), resume=tmp_path, generations=140)
    with pytest.raises(ef.InputError, match="Cannot resume"):
        ef.maximize(conflicting, resume=tmp_path)


def test_a_warm_start_evaluates_the_earlier_front_first(tmp_path):
    first = ef.minimize(bowls, BOX, objectives=2, generations=3, output=tmp_path, **LOOP)
    for start in (first, first.evaluations.to_pandas(), first.front, tmp_path / "front.csv"):
        warm = ef.minimize(bowls, BOX, objectives=2, warm_start=start, max_evaluations=200, **LOOP)
        assert sorted(warm.evaluations.x[: len(first.x)].tolist()) == sorted(first.x.tolist())
        assert_is_front(warm, bowls)


def test_a_function_and_a_program_from_the_command_line(tmp_path, capsys):
    (tmp_path / "f.py").write_text("def objective(x):\n    return x[0], x[0] + x[1]\n")
    (tmp_path / "run.toml").write_text(
        'direction = ["minimize", "maximize"]\npopulation = 8\ngenerations = 0\nseed = 1\n'
        '[plugins.function]\nfile = "f.py"\nspace = "real(0, 1, 2)"\n[plugins.univariate]\n'
    )
    folder = tmp_path / "run"
    assert not main(["--config", str(tmp_path / "run.toml"), "--output", str(folder)])
    assert "compromise" in capsys.readouterr().out
    assert not main(["--resume", str(folder), "--json"])
    result = json.loads(capsys.readouterr().out)
    assert not main(["evaluations", str(folder), "--front"])
    assert len(capsys.readouterr().out.splitlines()) == len(result["x"]) + 1
    command = f"command={sys.executable} -S -c 'print({{0}}, {{0}} + {{1}})'"
    words = ["--plugin", "program", command, "space=real(0, 1, 2)", "--plugin", "univariate"]
    flags = "--direction minimize,maximize --population 8 --generations 0 --seed 1 --json"
    assert not main([*words, *flags.split()])
    assert json.loads(capsys.readouterr().out)["fun"] == result["fun"]
