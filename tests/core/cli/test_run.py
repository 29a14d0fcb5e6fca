import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import edaforge as ef
from edaforge.plugin.registry import registry

SMALL = ("--plugin", "bic", "--population", 50, "--generations", 4, "--seed", 3)
PLUGIN_FILE = """
import edaforge as ef
from edaforge.plugin.registry import registry

class Zeros(ef.Problem):
    space = ef.Binary(6)

    def evaluate(self, xs):
        return xs.sum(axis=1) + 7

@ef.hookimpl
def edaforge_problems():
    yield ef.Entry("zeros", Zeros)
"""


def course(outcome):
    assert outcome.status == 0, outcome.err
    result = json.loads(outcome.out)
    return {key: result[key] for key in ("x", "fun", "nfev", "nit", "seed", "success")}


def test_json_is_the_python_result(cli):
    printed = json.loads(cli("run", "--plugin", "ising", "n=16", *SMALL, "--json").out)
    problem = ef.plugin("ising", n=16)
    direct = ef.optimize(problem, plugins="bic", population=50, generations=4, rng=3)
    assert (printed["x"], printed["fun"], printed["nfev"]) == (direct.x.tolist(), direct.fun, 246)
    assert {"ising", "bic", "pls", "serial"} <= {part["name"] for part in printed["plugins"]}


def test_summary(cli):
    outcome = cli("--plugin", "OneMax", "n=5", *SMALL)
    assert "best value   5\n" in outcome.out and "11111" in outcome.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--seed 1", "Name a problem"),
        ("--plugin isnig", "Did you mean 'ising'"),
        ("--plugin json", "Unknown plugin 'json'"),
        ("--plugin ising m=3", "Unknown option 'm'"),
        ("--plugin ising n=many", "whole number"),
        ("--plugin ising bic", "its own flag"),
        ("--plugin ising file=absent.txt", "absent.txt"),
        ("--plugin absent.py", "no file"),
        ("--plugin ising --plugin onemax", "one problem"),
        ("--plugin sphere --plugin lbp-map", "These fit"),
        ("--plugin ising --algorithm pc", "not an algorithm"),
        ("--plugin ising --populaton 5", "Did you mean '--population'"),
        ("--plugin ising --population 0", "at least 2"),
        ("--resume nowhere", "no stored run"),
        ("--config absent.toml", "Cannot read"),
        ("reprot x", "Did you mean 'report'"),
    ],
)
def test_a_mistake_gets_one_line(cli, words, message):
    outcome = cli(*words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_negative_targets_in_any_notation(cli):
    assert not course(cli("--plugin", "sphere", *SMALL, "--target", "-1e-8", "--json"))["success"]


@pytest.mark.parametrize("source", ["./mine.py", "mine"])
def test_plugins_from_a_file_or_module_and_their_resume(cli, source, monkeypatch):
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("mine.py").write_text(PLUGIN_FILE)
    first = cli("--plugin", "zeros", "--plugin", source, *SMALL, "--output", "run", "--json")
    assert course(first)["fun"] == 7
    registry.cache_clear()
    assert course(cli("--resume", "run", "--generations", 6, "--json"))["nit"] == 6


def test_saved_settings_repeat_the_run_from_another_folder(cli, monkeypatch):
    Path("glass.txt").write_text("4 3\n1 2 1\n2 3 -1\n3 4 0.5\n")
    words = ["--plugin", "ising", "file=glass.txt", "--algorithm", "pbil", "--max-evaluations", 99]
    first = course(cli(*words, "--output", "run", "--json"))
    monkeypatch.chdir("run")
    assert course(cli("--config", "settings.toml", "--json")) == first


def test_flags_override_a_config_file_as_windows_saves_it(cli):
    Path("job").mkdir()
    Path("job/glass.txt").write_text("2 1\n1 2 5\n")
    text = "Population = 20\nmax-evaluations = 1e2\nx0 = [1, 1]\n"
    text += '[plugins.Ising]\nfile = "glass.txt"\n[plugins.pc]\n'
    Path("job/run.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    printed = json.loads(cli("--config", "job/run.toml", "--plugin", "tree", "--json").out)
    assert (printed["x"], printed["fun"], printed["nfev"]) == ([1, 1], 5, 100)
    assert "tree" in {part["name"] for part in printed["plugins"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [("populaton = 5", "Did you mean"), ("seed: 1", "line 1"), ("[plugins]\nising = 3", "table")],
)
def test_bad_config_files(cli, text, message):
    Path("run.toml").write_text(text)
    outcome = cli("--config", "run.toml")
    assert outcome.status == 2 and message in outcome.err


def test_plugins_shows_declared_options(cli):
    assert "lbp-map" in cli("plugins").out
    assert "fraction=0.5" in cli("plugins", "Truncation").out


def test_progress_shows_only_on_a_terminal():
    command = [sys.executable, "-m", "core.run", "--plugin", "onemax", *map(str, SMALL), "--json"]
    assert "generation" not in subprocess.run(command, capture_output=True, text=True).stderr
    screen, terminal = pty.openpty()
    environment = os.environ | {"TQDM_NCOLS": "100", "TQDM_NROWS": "24"}
    output = subprocess.check_output(command, stderr=terminal, env=environment)
    os.close(terminal)
    assert json.loads(output)["nit"] == 4 and b"generation 0" in os.read(screen, 4096)
    os.close(screen)


def test_only_the_eda_loop_is_called_the_plain_loop(cli):
    problem = ("--plugin", "onemax", "n=8")
    assert "plain loop: eda, bic" in cli(*problem, *SMALL).out
    assert "search: tabu-walk" in cli(*problem, "--plugin", "tabu-walk").out
