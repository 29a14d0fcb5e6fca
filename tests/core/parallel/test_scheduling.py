import math
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edaforge as ef
from edaforge.parallel import Job, ParallelBackend


class Pretend(ParallelBackend):
    """Notes what it is asked to spread. Its workers report whatever time the test says."""

    workers, grain = 4, 1e-3

    def __init__(self, reported_seconds):
        super().__init__()
        self.reported_seconds, self.jobs = reported_seconds, 0

    def spread(self, job):
        self.jobs += 1
        while job.run_next():
            pass

    def shared_seconds(self):
        return [self.jobs * self.reported_seconds, 0.0, 0.0, 0.0]


def add(common, block):
    return common + block


def test_small_work_stays_local():
    backend = Pretend(100.0)
    assert backend.map(add, 1, [1, 2], seconds=1e-3) == [2, 3]
    assert backend.map(add, 1, [1], seconds=10.0) == [2]
    assert backend.jobs == 0
    assert backend.map(add, 1, [1, 2], seconds=1e-2) == [2, 3]
    assert backend.jobs == 1
    assert [backend.parts_for(s) for s in (0, 1.9e-3, 3.1e-3, 1.0, math.inf)] == [1, 1, 3, 4, 4]


def test_without_an_estimate_the_last_call_decides():
    backend = Pretend(1e-9)
    backend.map(add, 1, [1, 2])
    backend.map(add, 1, [1, 2])
    assert backend.jobs == 1


@given(st.integers(1, 500), st.integers(1, 64), st.floats(0, 1e3) | st.just(math.inf))
def test_batches_cover_each_block_once_and_leave_work_for_all(count, workers, seconds):
    job = Job(add, ef.Shared(0), range(count), seconds=seconds)
    claimed = []
    while job.unclaimed:
        batch = job.claim(job.batch_size(workers, 1e-3))
        assert 1 <= len(batch) <= math.ceil(count / workers)
        claimed += batch
    assert claimed == list(range(count))


def test_a_task_may_use_the_backend_that_runs_it():
    with ef.plugin("threads", workers=2, grain=0) as backend:
        sums = backend.map(lambda _, n: sum(backend.map(add, n, [1, 2])), None, range(6))
    assert sums == [2 * n + 3 for n in range(6)]


def test_helpers_keep_numpys_error_state_and_end_on_close():
    meeting = threading.Barrier(2)

    def look(common, block):
        meeting.wait(10)
        return np.geterr()["over"], threading.current_thread()

    with ef.plugin("threads", workers=2, grain=0) as backend, np.errstate(over="raise"):
        states, threads = zip(*backend.map(look, None, [0, 1]), strict=True)
    assert states == ("raise", "raise")
    (helper,) = set(threads) - {threading.current_thread()}
    helper.join(10)
    assert not helper.is_alive()


def test_a_block_that_never_ends_is_given_up_after_an_error(monkeypatch):
    monkeypatch.setattr("edaforge.parallel.job.GRACE_SECONDS", 0.05)
    meeting, release, caller = threading.Barrier(2), threading.Event(), threading.get_ident()

    def fail_or_hang(common, block):
        meeting.wait(10)
        if threading.get_ident() == caller:
            raise KeyError("mine")
        release.wait(600)

    with ef.plugin("threads", workers=2, grain=0) as backend, pytest.raises(KeyError):
        backend.map(fail_or_hang, None, [0, 1])
    release.set()


def test_kernels_get_no_more_threads_than_cores(monkeypatch):
    monkeypatch.setattr("edaforge_plugins.backends.threads.usable_cores", lambda: 2)

    def where(common, block):
        time.sleep(0.005)
        return threading.get_ident()

    with ef.plugin("threads", workers=5) as backend:
        assert backend.parts_for(1.0) == 2
        assert len(set(backend.map(where, None, range(20), seconds=1.0))) <= 2
        assert len(set(backend.map(where, None, range(20), seconds=9.0, interpreted=True))) > 2


def test_blas_has_one_thread_in_shared_work():
    from threadpoolctl import threadpool_info, threadpool_limits

    def blas_threads(common, block):
        return {item["num_threads"] for item in threadpool_info() if item["user_api"] == "blas"}

    with threadpool_limits(2), ef.plugin("threads", workers=2, grain=0) as backend:
        before = blas_threads(None, None)
        assert all(seen <= {1} for seen in backend.map(blas_threads, None, [0, 1]))
        assert blas_threads(None, None) == before
