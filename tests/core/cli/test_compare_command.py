import csv
import json
import subprocess
import sys

import pytest

import edaforge as ef
from edaforge.cli import main

SMALL = "--population 12 --generations 3 --workers 1"
PLUGIN_FILE = """
import edaforge as ef

class Zeros(ef.Problem):
    space = ef.Binary(6)

    def evaluate(self, xs):
        return xs.sum(axis=1)

@ef.hookimpl
def edaforge_problems():
    yield ef.Entry("zeros", Zeros, "The number of ones.")
"""


@pytest.fixture
def compare(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(words):
        assert main(["compare", *words.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_names_options_and_own_settings(compare):
    data = compare(
        "--problem onemax n=30 target=29 label=ones --algorithm umda,pbil "
        f"--algorithm univariate + truncation fraction=0.2 population=20 --seed 5 --seeds 1 {SMALL}"
    )
    assert data["goals"] == {"ones": {"kind": "target", "value": 29}}
    labels = ["umda", "pbil", "univariate + truncation fraction=0.2 population=20"]
    assert [row["algorithm"] for row in data["summary"]] == labels
    plugins = ["univariate", ef.plugin("truncation", fraction=0.2)]
    alone = ef.optimize(
        ef.plugin("onemax", n=30), plugins=plugins, population=20, generations=3, rng=5
    )
    assert (data["runs"][2]["fun"], data["runs"][2]["nfev"]) == (alone.fun, alone.nfev)


def test_a_folder_has_tables_and_a_plot_and_resumes_with_no_other_flag(compare, tmp_path):
    pytest.importorskip("matplotlib")
    first = compare(
        f"--problem onemax n=9 --algorithm umda label=$\\x$ --seeds 2 --output out {SMALL}"
    )
    more = compare("--resume out --workers 1 --seeds 3 --algorithm pbil --csv copy.csv")
    assert more["runs"][:2] == first["runs"]  # even their seconds, so they did not run again
    assert len(more["runs"]) == 6
    with (tmp_path / "copy.csv").open() as file:
        means = [float(row["mean"]) for row in csv.DictReader(file)]
    assert means == [row["mean"] for row in more["summary"]]
    assert (tmp_path / "out/summary.csv").read_bytes() == (tmp_path / "copy.csv").read_bytes()
    assert (tmp_path / "out/comparison.png").read_bytes().startswith(b"\x89PNG")


def test_a_bisection_over_sizes_loads_again_and_writes_any_table(compare, tmp_path, monkeypatch):
    monkeypatch.setattr(ef.Comparison, "write_plot", lambda *arguments: None)
    first = compare(
        "--problem onemax label=ones --sizes 6 12 --algorithm umda --bisect success=0.5 "
        "--seeds 2 --max-evaluations 300 --workers 1 --output out"
    )
    problems = {f"ones n={n}": ef.plugin("onemax", n=n) for n in (6, 12)}
    direct = ef.compare("umda", problems, 2, max_evaluations=300, bisect={"success": 0.5})
    found = {(row["problem"], "umda"): row["population"] for row in first["summary"]}
    assert found == direct.populations
    assert compare("--resume out --workers 1") == first
    assert compare("--load out --csv growth.csv --table scaling") == first
    assert (tmp_path / "growth.csv").read_bytes() == (tmp_path / "out/scaling.csv").read_bytes()


def test_what_an_objective_prints_stays_out_of_the_json(compare, tmp_path, own_registry):
    (tmp_path / "job.py").write_text("print(1)\ndef objective(x):\n    print(x)\n    return 3\n")
    data = compare(f"--problem function file=job.py space=Binary(4) --algorithm umda {SMALL}")
    assert data["summary"][0]["mean"] == 3


def test_a_plugin_for_stored_algorithms_is_refused(cli, monkeypatch):
    monkeypatch.setattr(ef.Comparison, "write_plot", lambda *arguments: None)
    cli(*f"compare --problem onemax n=4 --algorithm umda --seeds 1 --output out {SMALL}".split())
    refused = cli("compare", "--resume", "out", "--plugin", "tournament")
    assert (refused.status, "cannot gain 'tournament'" in refused.err) == (2, True)


def test_worker_processes_get_the_plugins_of_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN_FILE)
    words = (
        "compare --plugin mine.py --problem zeros --algorithm umda pbil --workers 2 --generations 1"
    )
    command = [sys.executable, "-m", "core.run", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "zeros (minimize; the goal is the best found, 0)" in done.stdout
    assert "Kruskal-Wallis: p = 1 on the values" in done.stdout
    assert "cannot be sent" not in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--algorithm umda", "Name the problems"),
        ("--problem onemax", "Name the algorithms"),
        ("--problem onemax --algorithm umda umda", "different labels"),
        ("--problem onemax + trap --algorithm umda", "separate problems"),
        ("--problem onemax --algorithm umda popsize=3", "Unknown option 'popsize'"),
        ("--problem onemax --algorithm umda --plot a.doc", "must end in .png"),
        ("--problem onemax --algorithm umda --csv no/such.csv", "folder that exists"),
        ("--load nowhere", "no stored comparison"),
        ("--load nowhere --seed 0", "takes no --seed"),
        ("--load nowhere --figure ranks", "Give both"),
        ("--problem onemax n=4 --sizes 8 --algorithm umda", "given twice"),
        ("--resume nowhere", "no stored comparison"),
    ],
)
def test_mistakes_get_one_line(words, message, capsys):
    assert main(["compare", *words.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", ["compare", "report"])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "core.run", command, "--help"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("numpy", "matplotlib", "tqdm") if name in imports]
