"""Real installs, used from outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RUN = "--plugin queens --plugin window --plugin mutating --population 300 --seed 1 --json"


def install(source, target):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    return os.environ | {"PYTHONPATH": str(target)}


@pytest.fixture(scope="module")
def with_example(tmp_path_factory):
    target = tmp_path_factory.mktemp("example")
    environment = install(ROOT / "examples" / "plugin_package", target)
    return lambda *words: subprocess.check_output(words, env=environment, cwd=target, timeout=300)


def test_example_plugins_solve_eight_queens_on_their_own_backend_and_under_mpi(with_example):
    command = [sys.executable, "-m", "core.run", *RUN.split()]
    rows = json.loads(with_example(*command, "--plugin", "spawn"))["x"]
    lines = [rows, [r + c for c, r in enumerate(rows)], [r - c for c, r in enumerate(rows)]]
    assert all(len(set(line)) == 8 for line in lines)
    mpiexec = Path(sys.executable).with_name("mpiexec")
    assert json.loads(with_example(mpiexec, "-n", "2", *command, "--plugin", "mpi"))["x"] == rows


def test_example_plugins_pass_the_kit(with_example):
    code = "import sys, edaforge.testing as t; print(len([*map(t.check_plugin, sys.argv[1:])]))"
    names = ["window", "mutating", "cooling-walk", "queens", "spawn"]
    assert with_example(sys.executable, "-c", code, *names).strip() == b"5"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_an_install_from_a_git_url_runs_beside_the_users_own_folders(tmp_path):
    target, work = tmp_path / "site", tmp_path / "work"
    environment = install(f"git+{ROOT.as_uri()}", target)
    (work / "core").mkdir(parents=True)
    (work / "plugins").mkdir()
    (work / "plugins" / "__init__.py").write_text("raise SystemExit('the wrong plugins')")
    words = ["plugins", "truncation"]
    for command in ([sys.executable, "-m", "core.run"], [target / "bin" / "edaforge"]):
        assert b"fraction" in subprocess.check_output([*command, *words], env=environment, cwd=work)
    assert (target / "edaforge" / "py.typed").exists()
