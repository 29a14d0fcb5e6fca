"""Threads that start on first use, and never keep the process alive."""

from __future__ import annotations

import contextvars
import functools
import os
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from edaforge.parallel.job import Job

_POLL_SECONDS = 0.05
_CALLER = 0

# Something to do, given the number of the thread that does it; or None, to end.
_Work = Callable[[int], object] | None


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class ThreadPool:
    """Up to `size` daemon threads.

    The standard library's pool is joined at exit, so there a call that hangs would hang the
    process. It is also slower on short jobs, in which the caller should work too.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        #: The seconds that each thread has worked. In a job, the caller counts as the first.
        self.busy = [0.0] * size
        self._renew()

    def submit(self, call: Callable[[], Any]) -> Future:
        """Start `call()` once a thread is free."""
        future: Future = Future()
        self._post(functools.partial(_run_call, future, call, self.busy))
        return future

    def work(self, job: Job, threads: int, between: Callable[[], object] | None = None) -> None:
        """Run `job` on up to `threads` threads, this one included, which calls `between` blocks.

        It never waits for a helper to wake: one that comes late finds nothing left to claim.
        """
        at_work: list[threading.Lock] = []
        try:
            for _ in range(min(threads, self.size, job.unclaimed) - 1):
                self._post(functools.partial(_help, job, at_work, self.busy))
            _run_blocks(job, self.busy, _CALLER, between)
        except BaseException as error:
            job.fail(error)
        job.wait(lambda: all(map(_is_free, at_work)))

    def owns(self, thread: threading.Thread) -> bool:
        """Whether it has started this thread since it was last closed."""
        return thread in self._threads

    def close(self) -> None:
        """Let the threads end after their work. Further work gets new ones."""
        self._end_threads()
        self._renew()

    def _renew(self) -> None:
        self._queue: SimpleQueue[_Work] = SimpleQueue()
        self._idle: list[int] = []
        self._threads: list[threading.Thread] = []
        self._end_threads = weakref.finalize(self, self._queue.put, None)

    def _post(self, work: Callable[[int], object]) -> None:
        # The context carries NumPy's error state.
        context = contextvars.copy_context()
        self._queue.put(lambda thread: context.run(work, thread))
        if self._idle:
            self._idle.pop()
        elif (number := len(self._threads) + 1) <= self.size:
            arguments = (self._queue, self._idle, number % self.size)
            thread = threading.Thread(target=_serve, args=arguments, daemon=True)
            self._threads.append(thread)
            thread.start()


def _serve(queue: SimpleQueue[_Work], idle: list[int], number: int) -> None:
    while work := queue.get():
        work(number)
        del work  # An idle thread must not keep its data alive.
        idle.append(number)
    queue.put(None)


def _run_call(future: Future, call: Callable[[], Any], busy: list[float], thread: int) -> None:
    if future.set_running_or_notify_cancel():
        start = time.perf_counter()
        try:
            finish = functools.partial(future.set_result, call())
        except BaseException as error:
            finish = functools.partial(future.set_exception, error)
        busy[thread] += time.perf_counter() - start
        finish()


def _help(job: Job, at_work: list[threading.Lock], busy: list[float], thread: int) -> None:
    with (lock := threading.Lock()):
        at_work.append(lock)
        _run_blocks(job, busy, thread)


def _run_blocks(
    job: Job, busy: list[float], thread: int, between: Callable[[], object] | None = None
) -> None:
    start = time.perf_counter()
    while job.run_next():
        busy[thread] += time.perf_counter() - start
        if between is not None:
            between()
        start = time.perf_counter()


def _is_free(lock: threading.Lock) -> bool:
    if lock.locked():
        if not lock.acquire(timeout=_POLL_SECONDS):
            return False
        lock.release()
    return True
