import json
import subprocess
import sys
from pathlib import Path

import pytest

import edaforge as ef
from tests.core.spaces.test_encoding import PIPELINE
from tests.core.spaces.test_runs import loss
from tests.subsets import CountMembers, DrawMembers, Subset

SUBSETS = Path(__file__).parents[2] / "subsets.py"


def with_team(x):
    return loss(x) + x["team"].sum()


@pytest.mark.parametrize(
    ("objective", "space", "plugins"),
    [
        (loss, PIPELINE, "bic"),
        (loss, PIPELINE, "pbil"),
        (loss, PIPELINE, "emna"),
        (sum, Subset(3, 30), [CountMembers, DrawMembers]),
        (with_team, {"team": Subset(2, 9), **PIPELINE}, None),
    ],
)
def test_a_resumed_run_is_the_unbroken_one(tmp_path, objective, space, plugins):
    same = {"plugins": plugins, "population": 30, "rng": 1}
    whole = ef.minimize(objective, space, max_evaluations=200, **same)
    ef.minimize(objective, space, max_evaluations=100, output=tmp_path, **same)
    resumed = ef.minimize(objective, resume=tmp_path, max_evaluations=200, plugins=plugins)
    assert repr(resumed.evaluations.x) == repr(whole.evaluations.x)
    stored = ef.load_run(tmp_path).result
    assert repr(stored.x) == repr(whole.x)
    if whole.model is not None:
        assert stored.model.names == whole.model.names
        assert stored.model.log_probability(whole.x) == whole.model.log_probability(whole.x)


def test_a_registered_space_runs_from_the_command_line_and_is_read_without_its_plugin(cli):
    space = "{'on': Choice([0, 1]), 'team': Subset(2, 4, when={'on': 1})}"
    Path("job.py").write_text("def objective(x):\n    return x.get('team', [9])[-1]\n")
    job = ["--plugin", SUBSETS, "--plugin", "function", "file=job.py", f"space={space}"]
    done = json.loads(cli("run", *job, "--output", "out", "--json").out)
    assert (done["x"], done["nfev"]) == ({"on": 1, "team": [0, 1]}, 7)
    assert "k-subset: space" in cli("plugins", "k-subset").out
    assert cli("report", "out").status == 0
    command = [sys.executable, "-c", "from edaforge.cli import main; main(['evaluations', 'out'])"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0].startswith("on,team[0],team[1],value")
    assert sum(line.startswith("0,,,9") for line in lines) == 1


def test_a_model_of_a_frame_keeps_its_names_in_a_file(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"sky": ["sun", "rain"] * 20, "heat": [float(i % 7) for i in range(40)]})
    model = ef.plugin("bic").learn(frame)
    ef.save_model(model, tmp_path / "model.npz")
    drawn = [
        ef.plugin("pls").sample(each, 9, rng=1)
        for each in (model, ef.load_model(tmp_path / "model.npz"))
    ]
    pd.testing.assert_frame_equal(*drawn)


def test_a_config_file_states_conditions_and_the_report_names_the_variables(cli):
    Path("job.py").write_text("def objective(x):\n    return x.get('depth', 0) + x['share']\n")
    Path("job.toml").write_text("""
algorithm = "umda"
population = 20
generations = 2
output = "out"
x0 = { act = "relu", share = 0.0 }
[plugins.function]
file = "job.py"
space = '''{"act": Choice(["relu", "tanh", "elu"]), "share": Real(0, 1, step=0.25),
    "depth": Integer(1, 99, log=True, when={"act": ["tanh", "elu"]})}'''
""")
    assert json.loads(cli("run", "--config", "job.toml", "--json").out)["fun"] == 0
    assert ef.load_run("out").labels == ["act", "share", "depth"]
    assert cli("report", "out").status == 0
