"""The backends that need no launcher."""

import concurrent.futures
import json
import logging
import os
import signal
import threading
import time

import numpy as np
import pytest

import edaforge as ef
from edaforge.parallel import PoolBackend
from edaforge.testing import check_plugin
from tests.plugins.backends import contract, sweep
from tests.plugins.backends.launching import (
    assert_all_end,
    assert_kept_every_call,
    assert_saved_on,
    callers,
    run,
    scenario,
    started,
    wait_until,
)
from tests.plugins.backends.scenarios import SMALL, count_call


@pytest.fixture(scope="module", params=["threads-2", "threads-3", "processes-2", "executor-3"])
def backend(request):
    """Each shares out everything, however small."""
    name, workers = request.param.split("-")
    with concurrent.futures.ThreadPoolExecutor(int(workers)) as pool:
        options = {"executor": pool} if name == "executor" else {"workers": workers}
        with ef.plugin(name, grain=0, **options) as made:
            yield made


@pytest.mark.parametrize("check", contract.CHECKS)
def test_the_contract(backend, check):
    check(backend)


def test_an_executor_passes_the_kit():
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        check_plugin(ef.plugin("executor", executor=pool, grain=0))


def test_a_backend_needs_one_method():
    class OneMethod(PoolBackend):
        workers, grain = 2, 0

        def submit(self, call):
            return pool.submit(call)

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        contract.check_outputs_come_in_order(OneMethod())


def test_a_dask_cluster_gives_the_serial_result(tmp_path):
    distributed = pytest.importorskip("distributed")

    def objective(x):
        count_call(tmp_path)
        return x.sum()

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **settings) as cluster,
        distributed.Client(cluster) as client,
    ):
        backend = ef.plugin("executor", executor=client.get_executor(), workers=2, grain=0)
        result = short_run(objective, plugins=[backend], algorithm="ebna-bic")
        contract.check_a_shared_value_travels_once(backend)
        contract.check_an_error_keeps_finished_blocks(backend)
    assert sweep.outcome(result) == sweep.outcome(short_run(sum, algorithm="ebna-bic"))
    assert sum(callers(tmp_path).values()) == result.nfev
    assert os.getpid() not in callers(tmp_path)


def test_every_algorithm_gives_the_serial_result(backend, serial_outcomes, monkeypatch):
    monkeypatch.setattr(backend, "close", lambda: None)  # One start serves all the runs.
    shared = sweep.count_shared_tasks(backend)
    outcomes, busy = sweep.sweep(backend)
    assert outcomes == serial_outcomes
    for name, seconds in busy.items():
        assert len(seconds) == backend.workers
        assert np.count_nonzero(seconds) > 1, name
    if backend.name == "threads":
        sweep.assert_all_kinds_were_shared(shared)


def test_the_two_solutions_of_cga_are_evaluated_at_once():
    both_began = threading.Barrier(2, timeout=20)

    def objective(x):
        both_began.wait()
        return x.sum()

    threads = ef.plugin("threads", workers=2, grain=0)
    result = ef.minimize(objective, ef.Binary(40), algorithm="cga", plugins=threads, generations=2)
    assert result.nfev == 6
    assert np.count_nonzero(result.busy_seconds) == 2


def short_run(objective, **keywords):
    return ef.maximize(objective, ef.Binary(20), generations=1, **SMALL | keywords)


def test_workers_start_processes_for_a_slow_closure(tmp_path):
    weights = np.arange(20)

    def objective(x):
        count_call(tmp_path)
        # Slow until a second process has joined in.
        time.sleep(0.05 * (len(callers(tmp_path)) < 2))
        return x @ weights

    result = short_run(objective, workers=2, population=400)
    assert sweep.outcome(result) == sweep.outcome(short_run(lambda x: x @ weights, population=400))
    assert sum(callers(tmp_path).values()) == result.nfev
    assert_all_end(callers(tmp_path).keys() - {os.getpid()})


def test_a_cheap_objective_leaves_the_workers_once_it_has_proved_safe(monkeypatch):
    monkeypatch.setattr("edaforge.run.pace.ROWS_TO_PROVE_SAFE", 20)
    backend = ef.plugin("processes", workers=2, grain=10)  # Load can make any call look slow.
    values = short_run(lambda x: os.getpid(), plugins=[backend]).evaluations.values
    assert os.getpid() not in values[:20] and (values[40:] == os.getpid()).all()


def test_workers_pick_threads_for_a_compiled_problem():
    result = ef.optimize(ef.plugin("onemax", n=20), workers=2, generations=1, **SMALL)
    assert result.plugins[-1]["name"] == "threads"


def test_an_objective_that_cannot_be_pickled_runs_here(caplog):
    lock = threading.Lock()

    def objective(x):
        with lock:
            return x.sum()

    with caplog.at_level(logging.WARNING, "edaforge"):
        result = short_run(objective, plugins=[ef.plugin("processes", workers=2, grain=0)])
    assert sweep.outcome(result) == sweep.outcome(short_run(sum))
    assert caplog.text.count("cannot be sent to another process") == 1


def test_a_plugin_files_problem_runs_on_processes(tmp_path):
    from edaforge.plugin.registry import import_source

    file = tmp_path / "mine.py"
    file.write_text(
        "import os, edaforge as ef\n"
        "class Where(ef.Problem):\n"
        "    space = ef.Binary(20)\n"
        "    def evaluate(self, xs): return [os.getpid()] * len(xs)\n"
    )
    problem = import_source(str(file)).Where()
    backend = ef.plugin("processes", workers=2, grain=0)
    assert ef.optimize(problem, plugins=[backend], generations=1, **SMALL).fun != os.getpid()


def test_an_exception_comes_with_its_traceback_though_another_call_never_ends(tmp_path):
    def objective(x):
        count_call(tmp_path)
        try:
            (tmp_path / "first").touch(exist_ok=False)
        except FileExistsError:
            raise ZeroDivisionError("its own words") from None
        time.sleep(600)

    with pytest.raises(ZeroDivisionError, match="its own words") as caught:
        short_run(objective, plugins=[ef.plugin("processes", workers=2, grain=0)])
    assert "in objective" in str(caught.value.__cause__)
    assert_all_end(callers(tmp_path))


def test_a_killed_worker_ends_the_run_and_keeps_the_best(tmp_path):
    def objective(x):
        count_call(tmp_path)
        if sum(callers(tmp_path).values()) > 50:
            os.kill(os.getpid(), signal.SIGKILL)
        return x.sum()

    with pytest.raises(concurrent.futures.BrokenExecutor) as caught:
        short_run(objective, plugins=[ef.plugin("processes", workers=2, grain=0)])
    assert caught.value.result.fun == caught.value.result.x.sum()
    assert_all_end(callers(tmp_path))


@pytest.mark.parametrize(("name", "processes"), [("threads", 1), ("processes", 2)])
def test_ctrl_c_keeps_and_counts_every_call(name, processes, tmp_path):
    with started(scenario("endless", tmp_path, name)) as process:
        wait_until(
            lambda: len(callers(tmp_path)) == processes and max(callers(tmp_path).values()) > 9
        )
        os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=30)
    assert process.returncode != 0
    assert err.count("\nKeyboardInterrupt") == 1
    assert_all_end(callers(tmp_path))
    facts = json.loads((tmp_path / f"{process.pid}.json").read_text())
    assert_kept_every_call(facts, tmp_path)


@pytest.mark.parametrize(
    ("name", "number"),
    [("serial", signal.SIGHUP), ("threads", signal.SIGTERM), ("processes", signal.SIGTERM)],
)
def test_a_request_to_end_saves_the_run_and_is_then_obeyed(name, number, tmp_path):
    assert assert_saved_on(number, scenario("stored", tmp_path, name), tmp_path) == -number


def test_a_call_that_kills_a_serial_run_does_not_block_its_resume(tmp_path):
    for _ in range(2):
        assert run(scenario("crashing", tmp_path, "stop"))[0] == -signal.SIGKILL
    status, _, err = run(scenario("crashing", tmp_path, "stop"))
    assert status == 1 and "signal 9" in err and str([1] * 20) in err
    assert run(scenario("crashing", tmp_path, "worst"))[0] == 0
    table = ef.load_run(tmp_path).result.evaluations.to_pandas()
    assert table.status.tolist() == ["crashed"] + ["ok"] * 78


def test_a_killed_manager_leaves_no_orphan(tmp_path):
    with started(scenario("endless", tmp_path, "processes")) as process:
        wait_until(lambda: len(callers(tmp_path)) == 2)
        process.kill()
        assert_all_end(callers(tmp_path))
