import csv
import html
import json
import shutil
import sys
from pathlib import Path

import pytest

import edaforge as ef
from edaforge.plugin.registry import registry

VERSION_1 = Path(__file__).parents[1] / "storage/version_1/comparison"
SMALL = {"population": 12, "generations": 3}
PACKAGE = """
import edaforge as ef

class Cut(ef.Selection):
    def select(self, population, context):
        return population.best({kept})

class Mine(ef.Algorithm):
    def recipe(self, setting):
        learner = ef.plugin("univariate", learning_rate={rate})
        return ef.Recipe([learner, "cut"], population={population}, generations={generations})

@ef.hookimpl
def edaforge_algorithms():
    yield ef.Entry("mine", Mine, "An algorithm.")

@ef.hookimpl
def edaforge_selections():
    yield ef.Entry("cut", Cut, "A selection.")
"""


@pytest.fixture
def install(tmp_path, monkeypatch, own_registry):
    """Installs a version of a plugin package, in place of the last."""
    info = tmp_path / "site/my_eda.dist-info"
    info.mkdir(parents=True)
    (info / "entry_points.txt").write_text("[edaforge]\nmine = my_eda\n")
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def install(version, **changes):
        fields = {"kept": 5, "rate": 1.0, "population": 20, "generations": 4} | changes
        (info / "METADATA").write_text(f"Name: my-eda\nVersion: {version}\n")
        (info.parent / "my_eda.py").write_text(PACKAGE.format(**fields))
        sys.modules.pop("my_eda", None)
        registry.cache_clear()

    yield install
    sys.modules.pop("my_eda", None)


@pytest.mark.parametrize(
    ("version", "change", "message"),
    [
        ("1.0", {"rate": 0.01}, "univariate learning_rate = 1.0 for 'mine' on 'onemax', not 0.01"),
        ("2.0", {"population": 8}, "population = 20 .* not 8"),
        ("2.0", {"generations": 1}, "generations = 4 .* not 1"),
        ("1.0", {"kept": 19}, "now give another result"),
    ],
)
def test_a_package_cannot_change_what_a_label_means(install, tmp_path, version, change, message):
    install("1.0")
    first = ef.compare("mine", "onemax", 1, output=tmp_path / "out")
    install(version, **change)
    with pytest.raises(ef.InputError, match=message):
        ef.compare("mine", "onemax", 1, output=tmp_path / "out")
    assert ef.load_comparison(tmp_path / "out").trials == first.trials


def test_each_run_records_the_version_of_every_plugin_package(install, tmp_path):
    install("1.0")
    ef.compare("mine", "onemax", 1, output=tmp_path / "out")
    install("1.1")
    with pytest.warns(UserWarning, match="other versions"):
        both = ef.compare("mine", "onemax", 2, output=tmp_path / "out")
    assert [trial.versions["my-eda"] for trial in both.trials] == ["1.0", "1.1"]
    assert "made with my-eda 1.0 and 1.1" in str(both)
    ef.optimize("onemax", algorithm="umda", output=tmp_path / "run", **SMALL)
    assert ef.load_run(tmp_path / "run").versions["my-eda"] == "1.1"


def test_a_folder_loads_without_its_functions_and_with_all_that_it_holds(tmp_path):
    problems = {"z": (lambda x: x.sum(), ef.Binary(9)), "ones": ef.plugin("onemax", n=50)}
    first = ef.compare(["umda", "pbil"], problems, [3, 1], output=tmp_path, **SMALL)
    loaded = ef.load_comparison(tmp_path)
    assert (loaded.to_dict(), str(loaded)) == (first.to_dict(), str(first))
    ef.compare(["tree"], {"ones": problems["ones"]}, 1, output=tmp_path, **SMALL)
    loaded = ef.load_comparison(tmp_path)
    assert (len(loaded.trials), loaded.trials_of("z", "tree")) == (9, [])
    assert str(loaded).count("tree against") == 2


def stored_summary_is_in(rows):
    with (VERSION_1 / "summary.csv").open(newline="") as file:
        for stored, row in zip(csv.DictReader(file), rows, strict=True):
            assert stored == {name: str(row[name]) for name in stored}


def test_a_version_1_folder_opens_whole_and_goes_on(cli, tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "old")
    old = ef.load_comparison("old")
    stored_summary_is_in(old.rows("summary"))
    assert list(old.goals.values()) == [("optimum", 16), ("target", 100), ("optimum", 40)]
    assert cli("compare", "--load", "old").out == f"{old}\n"

    more = cli("compare", "--resume", "old", "--seeds", 3, "--workers", 1)
    assert (more.status, "edaforge 0.1.0 and" in more.out) == (0, True)
    trials = ef.load_comparison("old").trials
    assert (len(trials), [trial for trial in trials if trial.seed < 3]) == (18, old.trials)


def test_a_version_1_folder_gives_a_report_in_which_labels_stay_text(cli, tmp_path):
    pytest.importorskip("matplotlib")
    folder = shutil.copytree(VERSION_1, tmp_path / "old")
    for file in folder.rglob("*.json"):
        file.write_text(file.read_text().replace("univariate +", "<script>"))
    assert cli("report", "old").status == 0
    page = (folder / "report.html").read_text()
    assert html.escape(str(ef.load_comparison(folder)), quote=False) in page
    assert ("<script>" in page, page.count("<img")) == (False, 9)


def test_a_version_1_folder_remembers_a_missed_optimum_of_a_problem_that_is_gone(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "old")
    document = json.loads((folder / "comparison.json").read_text())
    document["problems"]["trap n=40 k=8"]["plugins"][0]["name"] = "uninstalled"
    (folder / "comparison.json").write_text(json.dumps(document))
    stored_summary_is_in(ef.load_comparison(folder).rows("summary"))

    for file in folder.glob("trials/*.json"):
        runs = [run for run in json.loads(file.read_text()) if run["algorithm"] != "auto"]
        file.write_text(json.dumps(runs))
    lines = (folder / "runs.csv").read_text().splitlines(keepends=True)
    (folder / "runs.csv").write_text("".join(line for line in lines if ",auto," not in line))
    assert ef.load_comparison(folder).summary()[-1].success_rate == 0


def test_a_relative_folder_survives_an_objective_that_changes_directory(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)

    def objective(x):
        monkeypatch.chdir(tmp_path / "elsewhere")
        return x.sum()

    ef.compare("umda", [(objective, ef.Binary(5))], 2, output="out", **SMALL)
    assert len(ef.load_comparison(tmp_path / "out").trials) == 2
