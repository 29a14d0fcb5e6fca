import json
import math

import numpy as np
import pytest

import edaforge as ef
from edaforge.cli import main
from edaforge.inference import write_uai
from tests.factor_graphs import joint, marginals, random_loopy

GRAPH = random_loopy(2, states=[2, 3])


@pytest.fixture
def infer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_uai(GRAPH, "model.uai")
    (tmp_path / "seen.evid").write_text("1 3 1")

    def run(flags, status=0):
        assert main(["infer", "model.uai", *flags.split()]) == status
        return capsys.readouterr()[status != 0]

    return run


def test_each_task_in_each_form(infer, tmp_path):
    truth = joint(GRAPH, {3: 1})
    best = list(np.unravel_index(truth.argmax(), truth.shape))
    found, spread, total = (
        json.loads(infer(f"--task {task} --evidence seen.evid --json --output {task}"))
        for task in ("map", "MAR", "pr")
    )
    assert (found["assignment"], found["converged"], found["iterations"]) == (best, True, 0)
    assert found["log_value"] == pytest.approx(truth.max())
    assert np.concatenate(spread["marginals"]) == pytest.approx(marginals(truth))
    assert total["log_partition"] == pytest.approx(math.log(np.exp(truth).sum()))
    assert (tmp_path / "map").read_text().split() == ["MAP", "7", *map(str, best)]
    assert len((tmp_path / "MAR").read_text().split()) == 2 + 7 + GRAPH.cardinalities.sum()
    name, value = infer("--task pr --evidence seen.evid --uai").split()
    assert (name, float(value)) == ("PR", pytest.approx(math.log10(np.exp(truth).sum())))
    assert f"{truth.max():.6f}" in infer("--evidence seen.evid")


def test_the_top_assignments(infer):
    values = [each["log_value"] for each in json.loads(infer("--top 4 --json"))["top"]]
    assert values == pytest.approx(np.sort(joint(GRAPH), axis=None)[:-5:-1])


def test_a_file_beside_the_model_sets_the_messages(infer, tmp_path):
    (tmp_path / "model.toml").write_text("max_messages = 3")
    report = json.loads(infer("--task mar --json"))
    assert (report["converged"], report["reason"], report["iterations"]) == (
        False,
        "max_messages",
        3,
    )
    flags = "--task mar --json --max-messages 2 --plugin threads workers=2 grain=0"
    assert json.loads(infer(flags))["iterations"] == 2


def test_plain_passes_messages(infer):
    report = json.loads(infer("--task pr --plain --json"))
    assert report["log_partition"] == pytest.approx(ef.propagate(GRAPH).log_partition)
    assert not report["exact"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--evidence none.evid", "Cannot read"),
        ("--damping 2", "below 1"),
        ("--task pr --top 2", "--top"),
    ],
)
def test_a_mistake_gets_one_line(infer, flags, words):
    [line] = infer(flags, status=2).splitlines()
    assert words in line


def test_impossible_evidence(infer):
    write_uai(GRAPH.observing({3: 0}), "model.uai")
    assert "impossible" in infer("--evidence seen.evid", status=2)


def test_too_wide_a_model_gets_an_estimate_with_its_error(infer, monkeypatch):
    monkeypatch.setattr("edaforge.inference.estimation._LEAST_EFFORT", 0.0)
    capped = "--max-entries 10 --effort 0.01"
    report = json.loads(infer(f"--task mar --json {capped}"))
    wrong = np.abs(np.concatenate(report["marginals"]) - marginals(joint(GRAPH))).max()
    assert (report["reason"], len(report["errors"])) == ("sampled", 7)
    assert wrong < 2 * report["error"] < 0.1
    assert "standard error" in infer(f"--task pr {capped}")
    assert "unknown error" in infer("--task mar --plain")


def test_a_bif_file_is_answered_in_its_own_names(tmp_path, capsys):
    (file := tmp_path / "lawn.bif").write_text(
        """network lawn { }
        variable rain { type discrete [ 2 ] { yes, no }; }
        variable grass { type discrete [ 2 ] { wet, dry }; }
        probability ( rain ) { table 0.2, 0.8; }
        probability ( grass | rain ) { (yes) 0.9, 0.1; (no) 0.25, 0.75; }"""
    )

    def printed(*flags):
        assert main(["infer", str(file), *flags]) == 0
        return capsys.readouterr().out

    assert "rain=no grass=dry" in printed()
    assert "wet: 0.380000  dry: 0.620000" in printed("--task", "mar")
    assert json.loads(printed("--json"))["states"]["grass"] == ["wet", "dry"]
