"""Evaluations reach the disk as they finish, and a killed run repeats none of them."""

import itertools
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import edaforge as ef
from edaforge.data import journal
from edaforge.run import folder as run_folder
from edaforge.run.folder import RunFolder
from edaforge.run.measuring import measure_many
from edaforge.storage import journal_files, runs
from edaforge.testing.cases import same_course

BITS, REALS = ef.Binary(20), ef.Real(-1, 2, size=4)
UMDA = {"algorithm": "umda", "population": 30, "rng": 2}


def value(x):
    return float(np.cos(x @ np.arange(1, len(x) + 1)) + x.sum())


def with_more(x):
    return ef.Outcome(value(x), constraints=[1 - x.sum()], info={"first": x[0], "more": [1, "a"]})


@pytest.fixture
def by_reference(monkeypatch):
    monkeypatch.setattr(runs, "MOST_COPIED_BYTES", 0)


@pytest.mark.parametrize("scale", [1e-2, 1e6])
def test_a_long_journal_keeps_the_runs_own_verdicts_on_equalities(scale, tmp_path, by_reference):
    """Such an equality's tolerance follows the rows before it, which the files cannot wait for."""

    def balanced(x):
        return ef.Outcome(x @ x, equalities=[scale * (np.exp(x[0]) + x[1] ** 3 - 1.5)])

    result = ef.minimize(balanced, [(-2, 2)] * 4, max_evaluations=600, rng=1, output=tmp_path)
    stored = ef.load_run(tmp_path).result.evaluations
    assert np.array_equal(stored.violation, result.evaluations.violation)


def killed(optimizer, function, path, calls, saved_at):
    """Finish pending rows in a random order, and leave the folder as a kill would."""
    rng, finished = np.random.default_rng(calls), []
    with RunFolder.open(path, None) as folder:
        folder.begin(optimizer, None)
        for call in range(calls):
            ids, rows = optimizer.ask_rows()
            one = rng.integers(len(ids), size=1)
            finished.append(optimizer.encoding.decode(rows[one])[0])
            measured = measure_many([function(finished[-1])], 1, "a value")
            folder.record(ids[one], rows[one], measured)
            if call == saved_at:  # between the two, where an evaluation is only on disk
                folder.save(optimizer)
            optimizer.tell_rows(ids[one], measured)
    return finished


def finish(optimizer, function):
    calls = []
    while not optimizer.done:
        ids, rows = optimizer.ask_rows()
        calls += list(xs := optimizer.encoding.decode(rows))
        optimizer.tell_rows(ids, measure_many([function(x) for x in xs], len(xs), "values"))
    return calls


@pytest.mark.usefixtures("by_reference")
@pytest.mark.parametrize(
    ("space", "function", "keywords"),
    [
        (BITS, value, {"in_flight": 8, "rng": 1}),
        (REALS, value, {"in_flight": 8, "rng": 1}),
        (REALS, with_more, UMDA | {"in_flight": 50, "noisy": True}),
        (ef.Categorical(5, size=6), with_more, UMDA),
    ],
)
@pytest.mark.parametrize(("calls", "saved_at"), [(41, None), (170, 95)])
def test_a_kill_with_calls_in_flight(space, function, keywords, calls, saved_at, tmp_path):
    unbroken = ef.Optimizer(space, max_evaluations=250, **keywords)
    finish(unbroken, function)
    optimizer = ef.Optimizer(space, max_evaluations=250, **keywords)
    killed(optimizer, function, tmp_path, calls, saved_at)
    stored = ef.load_run(tmp_path).result
    assert stored.nfev == len(stored.evaluations) == calls
    assert keywords.get("noisy") or stored.fun == optimizer.result.fun
    resumed = ef.Optimizer.load(tmp_path)
    assert len(finish(resumed, function)) == 250 - calls and not resumed.remarks
    assert same_course(resumed.result, unbroken.result)
    table, expected = (run.result.evaluations.to_pandas() for run in (resumed, unbroken))
    assert table.equals(expected)


def test_an_asynchronous_run_keeps_every_finished_call(tmp_path):
    optimizer = ef.Optimizer(BITS, max_evaluations=200, in_flight=8, asynchronous=True, rng=1)
    before = killed(optimizer, value, tmp_path, 120, 30)
    resumed = ef.Optimizer.load(tmp_path)
    after = finish(resumed, value)
    assert len(after) == 80 and resumed.result.nfev == 200
    assert sorted(map(tuple, resumed.result.evaluations.x)) == sorted(map(tuple, before + after))


def test_finished_calls_are_on_disk_while_the_next_one_hangs(tmp_path):
    calls, stored = itertools.count(), []

    def hanging(x):
        if next(calls) == 47:
            time.sleep(1)
            stored.append(ef.load_run(tmp_path).result)
        return value(x)

    result = ef.minimize(hanging, BITS, generations=2, output=tmp_path, **UMDA)
    assert stored[0].evaluations.values.tolist() == result.evaluations.values[:47].tolist()
    assert stored[0].fun == result.evaluations.values[:47].min() == value(stored[0].x)


@pytest.mark.parametrize("kind", ["values", "rows-1"])
def test_a_torn_last_block_costs_only_that_block(kind, tmp_path):
    optimizer = ef.Optimizer(BITS, generations=3, **UMDA)
    with RunFolder.open(tmp_path, None) as folder:
        folder.begin(optimizer, None)
        for _ in range(3):
            ids, rows = optimizer.ask_rows()
            measured = measure_many(
                [value(x) for x in optimizer.encoding.decode(rows)], len(ids), "values"
            )
            folder.record(ids, rows, measured)
            folder._recorder.flush()
            optimizer.tell_rows(ids, measured)
    (file,) = tmp_path.glob(f"journal-*-{kind}.bin")
    file.write_bytes(file.read_bytes()[:-5])
    assert ef.load_run(tmp_path).result.nfev == 30 + 29
    assert same_course(
        ef.minimize(value, resume=tmp_path), ef.minimize(value, BITS, generations=3, **UMDA)
    )


@pytest.mark.usefixtures("by_reference")
@pytest.mark.parametrize("keywords", [UMDA, {"rng": 1}], ids=["umda", "auto"])
def test_a_checkpoint_without_its_journal_still_goes_on(keywords, tmp_path):
    first = ef.minimize(value, BITS, max_evaluations=100, output=tmp_path / "a", **keywords)
    alone = shutil.copy(tmp_path / "a" / "checkpoint.npz", tmp_path)
    result = ef.minimize(value, resume=alone, output=tmp_path / "b", max_evaluations=200)
    assert result.nfev == 200 and result.fun <= first.fun
    if keywords is UMDA:
        assert same_course(result, ef.minimize(value, BITS, max_evaluations=200, **UMDA))
    else:
        assert "journal is missing" in result.remarks[0]


@pytest.mark.usefixtures("by_reference")
def test_a_long_run_keeps_every_value_and_the_rows_that_matter(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(journal, "MAX_UNREAD_ROW_BYTES", 100 * 32)
    monkeypatch.setattr("edaforge.data.columns._SEGMENT_BYTES", 40 * 32)
    monkeypatch.setattr(journal_files, "ROW_FILE_BYTES", 1)
    monkeypatch.setattr(run_folder, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(run_folder, "WORK_PER_SAVE", 0)
    ef.minimize(value, REALS, generations=10, output=tmp_path, **UMDA)
    resumed = ef.minimize(value, resume=tmp_path, generations=20)
    assert same_course(resumed, ef.minimize(value, REALS, generations=20, **UMDA))
    assert sum(file.stat().st_size for file in tmp_path.glob("*rows*")) <= 130 * 32
    table = ef.load_run(tmp_path).result.evaluations
    assert len(table.values) == resumed.nfev > 4 * len(table.x)
    assert [value(x) for x in table.x] == table.values[table.kept].tolist()
    assert table.kept[table.values.argmin()] and "keep their solutions" in caplog.text
    assert table.to_pandas()["x0"].notna().tolist() == table.kept.tolist()


class Hoarder(ef.Learner):
    remembers = ("kept",)
    kept = None
    keeps = staticmethod(list)

    def fit(self, data, space, context):
        self.kept = type(self).keeps() if context.generation >= 2 else None
        return ef.plugin("univariate").learn(data, space, context)


HOARDING = {"plugins": Hoarder, "population": 30, "rng": 2}


def test_a_state_that_cannot_be_stored_fails_at_once_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(run_folder, "_FREE_CHECK_SECONDS", 10)
    with monkeypatch.context() as patch, pytest.raises(ef.PluginError, match="store a complex"):
        patch.setattr(Hoarder, "keeps", lambda: 1j)
        ef.minimize(value, BITS, generations=50, output=tmp_path, **HOARDING)
    assert 30 + 29 <= ef.load_run(tmp_path).result.nfev <= 30 + 2 * 29
    resumed = ef.minimize(value, resume=tmp_path, plugins=Hoarder, generations=5)
    assert same_course(resumed, ef.minimize(value, BITS, generations=5, **HOARDING))


def test_a_plugin_of_another_state_version_goes_on_warm(tmp_path, monkeypatch):
    first = ef.minimize(value, BITS, max_evaluations=100, output=tmp_path, **HOARDING)
    monkeypatch.setattr(Hoarder, "state_version", 2)
    result = ef.minimize(value, resume=tmp_path, plugins=Hoarder, max_evaluations=200)
    assert "starts warm" in result.remarks[0] and result.nfev == 200 and result.fun <= first.fun
    assert result.evaluations.values[:100].tolist() == first.evaluations.values.tolist()
    assert ef.minimize(value, resume=tmp_path, plugins=Hoarder).remarks == result.remarks


def test_an_objective_that_changes_directory_loses_nothing(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    (tmp_path / "spins.txt").write_text("3 2\n1 2 1\n2 3 -1\n")
    other = ef.minimize(value, BITS, generations=1, output=tmp_path / "other" / "run", **UMDA)

    def wander(_):
        monkeypatch.chdir(tmp_path / "other")

    monkeypatch.chdir(tmp_path)
    problem = ef.plugin("ising", file="spins.txt")
    result = ef.optimize(problem, generations=3, output="run", callback=wander, **UMDA)
    assert same_course(ef.load_run(tmp_path / "run").result, result)
    assert same_course(ef.load_run(tmp_path / "other" / "run").result, other)
    assert ef.optimize(problem, resume=tmp_path / "run", generations=4).nit == 4


def test_the_report_of_a_run_that_was_killed_before_its_second_checkpoint(tmp_path):
    killed(ef.Optimizer(BITS, **UMDA), value, tmp_path, 7, None)
    ef.write_report(tmp_path, tmp_path / "report.html")
    assert f"{ef.load_run(tmp_path).result.fun:.4f}"[:-1] in (tmp_path / "report.html").read_text()


SLOW_JOB = """
import os, sys, time
import numpy as np
import edaforge as ef

def slow(x):
    time.sleep(60 if os.path.exists("hang") and x[0] > 1.5 else 0.002)
    with open("calls", "a") as log:
        print(x.tolist(), file=log)
    return float(np.cos(x @ np.arange(1, 5)) + x.sum())

keywords = {sys.argv[1]: sys.argv[2], "plugins": ef.plugin("threads", workers=4)}
ef.minimize(slow, ef.Real(-1, 2, size=4), max_evaluations=150, rng=1, **keywords)
"""


def test_a_killed_process_with_hung_workers_repeats_no_finished_call(tmp_path):
    def start(*words):
        return subprocess.Popen([sys.executable, "-c", SLOW_JOB, *words], cwd=tmp_path)

    log = tmp_path / "calls"
    assert start("output", "whole").wait() == 0
    log.unlink()
    (tmp_path / "hang").touch()
    process, size = start("output", "broken"), -1
    while size <= 0 or size != log.stat().st_size:  # until nothing has finished for a second
        assert process.poll() is None
        size = log.stat().st_size if log.exists() else 0
        time.sleep(1 if size else 0.05)
    process.kill()
    process.wait()
    before = log.read_text().splitlines()
    assert 0 < ef.load_run(tmp_path / "broken").result.nfev == len(before) < 150
    (tmp_path / "hang").unlink()
    assert start("resume", "broken").wait() == 0
    assert len(log.read_text().splitlines()) == 150 + 1  # and one call that checks the objective
    assert same_course(*(ef.load_run(tmp_path / name).result for name in ("broken", "whole")))
