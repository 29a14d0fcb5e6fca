"""Calls that raise, hang or kill their process."""

import concurrent.futures
import ctypes
import math
import multiprocessing
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import edaforge as ef
from edaforge.testing.cases import same_course
from tests.core.run.test_driver import backend_named

BITS = ef.Binary(12)
POISON = [1] * 12
STARTS = [[0] * 12, [1] + [0] * 11, POISON]
SHORT = {"algorithm": "umda", "population": 12, "generations": 2, "rng": 1, "x0": STARTS}


def failing(how):
    """Fails at `POISON` alone."""

    def objective(x):
        if x.all():
            if how == "raises":
                raise ZeroDivisionError("its own words")
            if how == "exits":
                sys.exit(3)
            if how == "dies":
                os.kill(os.getpid(), signal.SIGKILL)
            if how == "holds the lock":
                ctypes.PyDLL(None).sleep(600)
            while how == "hangs":
                time.sleep(0.01)
            return math.nan
        return x.sum()

    return objective


def statuses(result):
    table = result.evaluations.to_pandas()
    return table.status[table.status != "ok"].to_dict()


@pytest.fixture(scope="module")
def with_nan():
    return ef.minimize(failing("gives NaN"), BITS, **SHORT)


@pytest.mark.parametrize(
    ("name", "how", "status"),
    [
        ("serial", "raises", "raised"),
        ("serial", "exits", "raised"),
        ("serial", "hangs", "timeout"),
        ("threads", "hangs", "timeout"),
        ("executor", "hangs", "timeout"),
        ("map", "raises", "raised"),
        ("processes", "dies", "crashed"),
        (None, "holds the lock", "timeout"),
    ],
)
def test_a_failed_call_ranks_as_a_nan_does(name, how, status, with_nan):
    keywords = SHORT | {"failure": "worst", "timeout": 0.4 if status == "timeout" else None}
    with backend_named("map" if name in (None, "serial") else name, 2) as backend:
        parts = {None: [], "serial": ["serial"]}.get(name, [backend])
        result = ef.minimize(failing(how), BITS, plugins=parts, **keywords)
    assert same_course(result, with_nan)
    assert statuses(result) == {2: status}


@pytest.mark.parametrize(
    ("name", "how", "kind", "status"),
    [
        ("map", "raises", ZeroDivisionError, "raised"),
        ("executor", "raises", ZeroDivisionError, "raised"),
        ("threads", "hangs", TimeoutError, "timeout"),
        ("processes", "dies", concurrent.futures.BrokenExecutor, "crashed"),
    ],
)
def test_a_failed_call_is_named_and_recorded(name, how, kind, status):
    keywords = SHORT | {"timeout": 0.3 if how == "hangs" else None}
    with backend_named(name, 2) as backend, pytest.raises(kind, match=r"\[1(, 1){11}\]") as caught:
        ef.minimize(failing(how), BITS, plugins=[backend], **keywords)
    assert caught.value.solution.tolist() == POISON
    assert list(statuses(caught.value.result).values()) == [status]


def test_a_cheap_objective_that_crashes_under_workers_is_named():
    with pytest.raises(ef.CallCrashed) as caught:
        ef.minimize(failing("dies"), BITS, workers=2, **SHORT)
    assert caught.value.solution.tolist() == POISON


def test_the_command_line_survives_a_crash_without_workers(cli, tmp_path):
    job = tmp_path / "job.py"
    job.write_text("import os\nobjective = lambda x: x.sum() if x.any() else os._exit(1)\n")
    flags = ["--failure", "worst", "--population", 4, "--output", tmp_path / "run"]
    assert cli("--plugin", "function", f"file={job}", "space=Binary(2)", *flags).status == 0
    result = ef.load_run(tmp_path / "run").result
    assert result.fun == 1 and list(statuses(result).values()) == ["crashed"]


def test_a_crash_in_the_middle_of_a_block_names_its_own_solution():
    starts = np.zeros((400, 12), int)
    starts[333] = POISON
    keywords = SHORT | {"x0": starts, "population": 400}
    with backend_named("processes", 1) as backend, pytest.raises(ef.CallCrashed) as caught:
        ef.minimize(failing("dies"), BITS, plugins=[backend], **keywords)
    assert caught.value.solution.tolist() == POISON


@pytest.mark.parametrize("failure", [None, "worst"])
def test_a_solution_that_always_fails_does_not_block_a_resume(failure, tmp_path, with_nan):
    with pytest.raises(ZeroDivisionError):
        ef.minimize(failing("raises"), BITS, output=tmp_path, **SHORT)
    assert statuses(ef.load_run(tmp_path).result) == {2: "raised"}
    result = ef.minimize(failing("raises"), resume=tmp_path, failure=failure)
    assert same_course(result, with_nan)
    assert statuses(result) == statuses(ef.load_run(tmp_path).result) == {2: "raised"}


def test_a_fault_that_passes_leaves_no_trace_however_often_it_stops_a_run(tmp_path):
    calls_left = [5]

    def objective(x):
        calls_left[0] -= x.any()  # not for the best, which checks a resume
        if calls_left[0] < 0 and x.any():
            raise ConnectionError
        return x.sum()

    for keywords in ({"output": tmp_path}, {"resume": tmp_path}, {"resume": tmp_path}):
        with pytest.raises(ConnectionError):
            ef.minimize(objective, BITS, **SHORT | keywords)
    calls_left[0] = 1000
    result = ef.minimize(objective, resume=tmp_path)
    assert same_course(result, ef.minimize(np.sum, BITS, **SHORT)) and not statuses(result)


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_constraint_that_raises_costs_no_other_value(vectorized):
    constraint = {"type": "ineq", "fun": failing("raises")}
    keywords = SHORT | {"constraints": constraint, "vectorized": vectorized}
    with pytest.raises(ZeroDivisionError) as caught:
        ef.maximize(lambda x: x.sum(axis=-1), BITS, **keywords)
    result = caught.value.result
    assert result.nfev == len(result.evaluations) == (12 if vectorized else 3)
    assert result.fun >= 1
    assert statuses(ef.minimize(lambda x: x.sum(axis=-1), BITS, failure="worst", **keywords))


def test_a_mistake_in_the_job_stops_it_all_the_same():
    with pytest.raises(ef.InputError, match="one real number.*the call for"):
        ef.minimize(lambda x: None, BITS, failure="worst", **SHORT)


@pytest.mark.parametrize("name", ["serial", "threads", "processes", "processes, in this one"])
def test_max_time_is_not_held_up_by_a_call_that_hangs(name, monkeypatch):
    monkeypatch.setattr("edaforge.run.evaluation.GRACE_SECONDS", 0.1)
    monkeypatch.setattr("edaforge.run.pace.ROWS_TO_PROVE_SAFE", 0)
    options = {} if name == "serial" else {"workers": 2} | ({} if "," in name else {"grain": 0})
    backend = ef.plugin(name.partition(",")[0], **options)
    seconds = 3.0 if name == "processes" else 0.3
    with threadpool_limits(2):
        before = threadpool_info()
        result = ef.minimize(failing("hangs"), BITS, plugins=[backend], max_time=seconds, **SHORT)
        assert all(library in threadpool_info() for library in before)
    assert result.fun == 0 and "seconds" in result.message
    assert list(statuses(result).values()) == ["timeout"]


def test_a_users_handler_stays_and_its_exit_is_no_failed_call(tmp_path):
    def handler(number, frame):
        sys.exit(7)

    def objective(x):
        assert signal.getsignal(signal.SIGTERM) is handler
        if x.all():
            signal.raise_signal(signal.SIGTERM)
        return x.sum()

    earlier = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(SystemExit):
            ef.minimize(objective, BITS, output=tmp_path, failure="worst", **SHORT)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    assert ef.load_run(tmp_path).result.nfev == 2
    assert signal.getsignal(signal.SIGHUP) in (signal.SIG_DFL, signal.SIG_IGN)


def test_a_call_that_has_timed_out_in_a_thread_ends():
    threads = []

    def objective(x):
        threads.append(threading.current_thread())
        return failing("hangs")(x)

    ef.minimize(objective, BITS, plugins="serial", timeout=0.2, failure="worst", **SHORT)
    threads[2].join(10)
    assert not threads[2].is_alive()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_that_the_objective_forks_ends_on_sigterm(tmp_path):
    def objective(x):
        child = multiprocessing.get_context("fork").Process(
            target=signal.raise_signal, args=(signal.SIGTERM,)
        )
        child.start()
        child.join()
        return child.exitcode

    assert ef.minimize(objective, BITS, max_evaluations=1, output=tmp_path).fun == -signal.SIGTERM
