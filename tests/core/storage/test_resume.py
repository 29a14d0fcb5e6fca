import csv
import errno
import json
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import edaforge as ef
from edaforge.storage import container
from edaforge.testing.cases import same_course

SETTINGS = {"plugins": "bic", "population": 30, "rng": 4}
BITS = ef.Binary(20)


def value(x):
    return float(np.cos(x @ np.arange(1, len(x) + 1)) + x.sum())


@pytest.fixture
def folder(tmp_path):
    ef.minimize(value, BITS, generations=3, output=tmp_path / "run", **SETTINGS)
    return tmp_path / "run"


def test_the_folder_holds_the_run(folder):
    direct = ef.minimize(value, BITS, generations=3, **SETTINGS)
    assert same_course(ef.load_run(folder).result, direct)
    summary = json.loads((folder / "result.json").read_text())
    assert (summary["x"], summary["seed"], summary["format_version"]) == (direct.x.tolist(), 4, 2)
    with (folder / "history.csv").open() as file:
        assert [float(row["mean"]) for row in csv.DictReader(file)] == direct.history[
            "mean"
        ].tolist()
    model = ef.load_model(folder / "model.npz")
    assert model.log_probability(direct.x) == direct.model.log_probability(direct.x)


def test_a_finished_run_takes_a_larger_budget_on_another_backend(folder):
    resumed = ef.minimize(lambda x: value(x), resume=folder, generations=8, plugins="threads")
    assert same_course(resumed, ef.minimize(value, BITS, generations=8, **SETTINGS))
    calls = []
    assert ef.minimize(lambda x: calls.append(x) or value(x), resume=folder).nit == 8
    assert len(calls) == 1  # which shows that this other function gives the same values


@pytest.mark.parametrize("space", [ef.Binary(40), ef.Real(-1, 1, size=5)], ids=["bits", "reals"])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_crash_inside_a_generation_wastes_no_evaluation(tmp_path, space, noisy):
    calls = []

    def fragile(x):
        calls.append(x)
        return 1 / 0 if len(calls) == 333 else value(x)

    settings = {"max_evaluations": 700, "rng": 1, "noisy": noisy}
    with pytest.raises(ZeroDivisionError):
        ef.minimize(fragile, space, output=tmp_path, **settings)
    resumed = ef.minimize(fragile, space, resume=tmp_path)
    assert len(calls) == 701 and same_course(resumed, ef.minimize(value, space, **settings))


def test_a_budget_of_another_kind_lifts_the_spent_one(folder):
    assert ef.minimize(value, resume=folder, max_evaluations=500).nfev == 500


def test_ctrl_c_while_learning_is_saved_and_resumes_exactly(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf

    class Interrupted(ef.Learner):
        at = 3

        def fit(self, data, space, context):
            if context.generation == self.at:
                signal.raise_signal(signal.SIGINT)
            return ef.plugin("bic").learn(data, space, context)

    settings = SETTINGS | {"plugins": Interrupted, "generations": 6}
    with pytest.raises(KeyboardInterrupt) as caught:
        ef.minimize(value, BITS, output=tmp_path, **settings)
    assert ef.load_run(tmp_path).result.nfev == caught.value.result.nfev == 30 + 2 * 29
    Interrupted.at = None
    resumed = ef.minimize(value, resume=tmp_path, plugins=Interrupted)
    assert same_course(resumed, ef.minimize(value, BITS, **settings))


def test_a_folder_whose_first_call_failed_can_be_used_again(tmp_path):
    with pytest.raises(ZeroDivisionError):
        ef.minimize(lambda x: 1 / 0, BITS, output=tmp_path, **SETTINGS)
    assert ef.minimize(value, BITS, output=tmp_path, generations=1, **SETTINGS).nit == 1


def test_settings_that_lack_part_of_their_run_are_refused(cli):
    few = {"type": "ineq", "fun": lambda x: 5 - x.sum()}
    ef.optimize("onemax", constraints=few, generations=1, output="run", **SETTINGS)
    outcome = cli("--config", "run/settings.toml")
    assert outcome.status == 2 and "constraints" in outcome.err


def test_an_existing_run_is_never_overwritten(folder):
    before = (folder / "checkpoint.npz").read_bytes()
    with pytest.raises(ef.InputError, match="already holds"):
        ef.minimize(value, BITS, output=folder, **SETTINGS)
    assert (folder / "checkpoint.npz").read_bytes() == before


def test_two_runs_cannot_share_a_folder(folder):
    def intrude(result):
        ef.minimize(value, resume=folder)

    with pytest.raises(ef.InputError, match="Another run"):
        ef.minimize(value, resume=folder, generations=5, callback=intrude)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"space": ef.Binary(21)}, "space"),
        ({"direction": "maximize"}, "direction"),
        ({"rng": 5}, "seed"),
        ({"population": 31}, "population"),
        ({"plugins": "pc"}, "learner"),
        ({"plugins": ef.plugin("bic", max_parents=1)}, "max_parents"),
        ({"constraints": {"type": "ineq", "fun": np.sum}}, "constraints"),
        ({"repair": lambda x: x}, "repair"),
    ],
)
def test_a_resume_of_another_run_is_refused(folder, change, words):
    with pytest.raises(ef.InputError, match=f"Cannot resume.*{words}"):
        ef.optimize(value, resume=folder, **change)


def test_an_instance_file_may_move_but_not_change(tmp_path):
    first, moved = tmp_path / "first.txt", tmp_path / "moved.txt"
    first.write_text("3 2\n1 2 1\n2 3 -1\n")
    ef.optimize(ef.plugin("ising", file=first), generations=1, output=tmp_path / "run", **SETTINGS)
    first.rename(moved)
    assert ef.optimize(ef.plugin("ising", file=moved), resume=tmp_path / "run").fun == 2
    moved.write_text("3 2\n1 2 1\n2 3 1\n")
    with pytest.raises(ef.InputError, match="moved.txt differs"):
        ef.optimize(ef.plugin("ising", file=moved), resume=tmp_path / "run")


def test_a_full_disk_leaves_the_last_checkpoint_whole(folder, monkeypatch):
    def fill_up(file, **arrays):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    def then_fill(result):
        monkeypatch.setattr(np, "savez", fill_up)

    with pytest.raises(OSError, match="No space.*checkpoint") as caught:
        ef.minimize(value, resume=folder, generations=9, callback=then_fill)
    assert caught.value.result.nit >= 4
    assert ef.load_run(folder).result.nfev == caught.value.result.nfev  # the journal has them
    assert ef.load_run(folder).result.nit == 3 and not list(folder.glob(".*.partial"))


def test_optimizer_saves_in_the_middle_of_a_generation(tmp_path):
    space = {"x": ef.Real(0.1, 9, log=True), "c": ef.Choice(["a", None, 2.5])}
    optimizer = ef.Optimizer(space, "maximize", **SETTINGS)
    optimizer.tell(optimizer.ask()[:7], range(7))
    optimizer.save(tmp_path / "state")
    loaded = ef.Optimizer.load(tmp_path / "state")
    assert loaded.ask() == optimizer.ask() and loaded.result.x == optimizer.result.x


def test_a_pickle_in_a_checkpoint_is_not_executed(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "a.npz", json=np.array([Trap()]))
    (tmp_path / "b.npz").write_bytes(pickle.dumps(Trap()))
    for name in ("a.npz", "b.npz"):
        with pytest.raises(ef.InputError, match="damaged"):
            ef.load_run(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_truncated_and_newer_files(folder, monkeypatch):
    monkeypatch.setattr(container, "FORMAT_VERSION", 0)
    with pytest.raises(ef.InputError, match="Upgrade"):
        ef.load_run(folder)
    file = folder / "checkpoint.npz"
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(ef.InputError, match="damaged"):
        ef.load_run(folder)


# Saving after every generation puts most kills inside a write.
EAGER = """
import sys
import edaforge.run.folder as folder
from edaforge.cli import main
folder.SECONDS_BETWEEN_SAVES = folder.WORK_PER_SAVE = 0
sys.exit(main())
"""


@pytest.mark.parametrize(
    "run",
    [
        "--plugin ising n=64 --algorithm ebna-lbp --population 200 --generations 150",
        "--plugin rosenbrock n=10 --generations 150",
    ],
)
def test_runs_killed_at_random_moments_resume_to_the_unbroken_result(run, cli, tmp_path):
    assert cli(*run.split(), "--seed", 1, "--output", "whole").status == 0
    rng, checkpoint = np.random.default_rng(0), tmp_path / "broken" / "checkpoint.npz"
    words, reached = [*run.split(), "--seed", "1", "--output", "broken"], []
    for _ in range(3):
        process = subprocess.Popen([sys.executable, "-c", EAGER, *words], stdout=subprocess.DEVNULL)
        wanted = max(reached, default=0) + rng.integers(2, 10)
        while not checkpoint.exists() or ef.load_run(checkpoint).result.nit < wanted:
            assert process.poll() is None
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.01))
        process.send_signal(signal.SIGKILL)
        process.wait()
        reached.append(ef.load_run(checkpoint).result.nit)
        words = ["--resume", "broken"]
    assert reached[0] < 150 and cli(*words).status == 0
    assert same_course(ef.load_run("broken").result, ef.load_run("whole").result)


def test_a_run_keeps_the_searches_that_its_time_limit_chose(tmp_path):
    box, folder = [(-1, 2)] * 3, tmp_path / "run"
    keywords = {"max_time": 100, "rng": 1}
    ef.minimize(value, box, callback=lambda now: now.nfev > 20, output=folder, **keywords)
    resumed = ef.minimize(value, resume=folder, callback=lambda now: now.nfev > 80)
    whole = ef.minimize(value, box, callback=lambda now: now.nfev > 80, **keywords)
    assert not resumed.remarks and same_course(resumed, whole)
    assert not ef.minimize(value, resume=folder, max_time=1000, max_evaluations=150).remarks


@pytest.mark.filterwarnings("error")
def test_a_run_whose_best_is_infinite_resumes(tmp_path):
    ef.minimize(lambda x: np.inf, BITS, generations=1, output=tmp_path / "run", **SETTINGS)
    assert ef.minimize(lambda x: 2 * np.inf, resume=tmp_path / "run", generations=2).nit == 2


@pytest.mark.parametrize("space", [BITS, ef.Categorical(4, size=20)])
def test_a_run_on_packed_rows_is_stored_under_a_linear_equality(space, tmp_path):
    keywords = {"constraints": LinearConstraint(np.ones(20), 9, 9), "generations": 2, **SETTINGS}
    ef.minimize(value, space, output=tmp_path / "run", **keywords)
    stored = ef.load_run(tmp_path / "run").result.evaluations
    assert np.array_equal(stored.violation == 0, stored.x.sum(axis=1) == 9)
    assert np.array_equal(stored.x, ef.minimize(value, space, **keywords).evaluations.x)
