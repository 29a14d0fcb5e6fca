"""Files that a release wrote must keep opening. Never regenerate them."""

import json
import shutil

import numpy as np
import pytest

import edaforge as ef
from tests.core.storage.released_runs import AUTO, FOLDER, PUBLISHED, cost, rugged

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def assert_same_model(model, expected):
    assert model.edges().tolist() == expected["edges"] and model.directed == expected["directed"]
    rows = np.array(expected["rows"])
    logs = model.without_encoding().log_probability(rows)
    assert logs == pytest.approx(expected["log_probability"])


def assert_same_result(result, expected):
    for name in ("x", "fun", "nfev", "nit", "feasible"):
        assert result.to_dict()[name] == pytest.approx(expected[name])
    assert result.history["mean"] == pytest.approx(expected["means"], nan_ok=True)
    assert_same_model(result.model, expected)


def copied(name, tmp_path):
    return shutil.copytree(FOLDER / name, tmp_path / name)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "stored" in EXPECTED[name]])
def test_a_run_opens_whole(name, tmp_path):
    result = ef.load_run(FOLDER / name).result
    assert_same_result(result, EXPECTED[name]["stored"])
    assert 0 < len(result.evaluations.to_pandas()) <= result.nfev
    if (FOLDER / name).is_dir():
        assert_same_model(ef.load_model(FOLDER / name / "model.npz"), EXPECTED[name]["stored"])
    ef.save_model(result.model, tmp_path / "again.npz")
    assert_same_model(ef.load_model(tmp_path / "again.npz"), EXPECTED[name]["stored"])


@pytest.mark.parametrize("name", ["auto-terms", "auto-noisy.npz"])
def test_a_run_gives_its_report(name, tmp_path):
    ef.write_report(FOLDER / name, tmp_path / "report.html")
    assert "<svg" in (page := (tmp_path / "report.html").read_text()) or "<img" in page


def test_a_model_of_the_fitness_opens():
    model = ef.load_model(FOLDER / "fitness-model.npz")
    assert_same_model(model, EXPECTED["fitness-model.npz"]["model"])
    assert isinstance(model, ef.FactorGraph) and 0 <= model.trust <= 1


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_algorithm_goes_on_to_the_result_of_the_release(name, tmp_path):
    function, _, keywords = PUBLISHED[name]
    folder = copied(name, tmp_path)
    result = ef.minimize(function, resume=folder, constraints=keywords.get("constraints"))
    assert not result.remarks
    assert_same_result(result, EXPECTED[name]["unbroken"])
    assert_same_result(ef.load_run(folder).result, EXPECTED[name]["unbroken"])


@pytest.mark.parametrize("name", AUTO)
def test_auto_goes_on_warm_with_its_count_and_its_best(name, tmp_path, caplog):
    function, _, keywords = AUTO[name]
    stored, calls = EXPECTED[f"{name}.npz"]["stored"], []
    result = ef.minimize(
        lambda x: calls.append(x) or function(x),
        resume=FOLDER / f"{name}.npz",
        output=tmp_path,
        constraints=keywords.get("constraints"),
        max_evaluations=stored["nfev"] + 60,
    )
    assert "starts warm" in caplog.text and "starts warm" in result.remarks[0]
    assert result.nfev == stored["nfev"] + 60 and len(calls) == 60 + 1
    assert result.fun <= stored["fun"] and result.fun == pytest.approx(function(result.x))


def test_auto_on_terms_goes_on_from_the_command_line(cli, tmp_path):
    outcome = cli("--resume", copied("auto-terms", tmp_path), "--max-evaluations", 120, "--json")
    result = json.loads(outcome.out)
    assert result["nfev"] == 120 and result["fun"] >= EXPECTED["auto-terms"]["stored"]["fun"]


def test_another_objective_is_refused(tmp_path):
    with pytest.raises(ef.InputError, match="objective has changed"):
        ef.minimize(rugged, resume=copied("ebna-lbp", tmp_path))


@pytest.mark.parametrize("name", ["ebna-bic", "egna-ee-noisy", "auto-bits", "auto-mixed"])
def test_a_version_1_checkpoint_opens_and_goes_on(name):
    stored = ef.load_run(FOLDER / f"{name}.npz").result
    assert stored.nfev == stored.history["nfev"][-1] == 150
    assert stored.fun == pytest.approx(cost(stored.x))
    assert len(stored.model.to_networkx()) == stored.model.space.n

    optimizer = ef.Optimizer.load(FOLDER / f"{name}.npz", max_evaluations=250)
    while not optimizer.done:
        xs = optimizer.ask()
        optimizer.tell(xs, [cost(x) for x in xs])
    result = optimizer.result
    assert result.nfev == 250 and result.fun == pytest.approx(cost(result.x))
    assert np.array_equal(result.history["best"][: stored.nit], stored.history["best"][:-1])


def test_an_equality_keeps_the_tolerance_of_the_release(tmp_path):
    balance = {"type": "eq", "fun": lambda x: (x[0] - x[1]) / 1000}
    file = FOLDER / "emna-equality.npz"
    result = ef.minimize(
        cost, resume=file, output=tmp_path, constraints=balance, max_evaluations=600
    )
    assert result.feasible and result.fun == pytest.approx(4.705352039526976)  # its unbroken run
