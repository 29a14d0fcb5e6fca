"""Local processes on loky, for objectives that hold the interpreter lock."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge.parallel import Job, PoolBackend, grain_option, usable_cores, workers_option
from edaforge_plugins.backends.threads import Threads

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Processes(PoolBackend):
    """Runs the objective on processes, once it has proved slow enough, and kernels on threads."""

    @dataclass(frozen=True)
    class Options:
        workers: int | None = workers_option()
        grain: float = grain_option(2e-3)

    shares_memory = True
    start_up_seconds = 0.5

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.workers = self.options.workers or usable_cores()
        self.grain = self.options.grain
        self._threads = Threads(workers=self.workers, **({} if self.grain else {"grain": 0}))
        self._pool: Any = None
        self._unanswered: set[Future] = set()

    def map(
        self, task: Callable[[Any, Any], Any], common: Any, blocks: Sequence[Any], **hints: Any
    ) -> list[Any]:
        if hints.get("interpreted"):
            return super().map(task, common, blocks, **hints)
        return self._threads.map(task, common, blocks, **hints)

    def parts_for(self, seconds: float) -> int:
        return self._threads.parts_for(seconds)

    @contextmanager
    def host(self, factory: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[ef.Team]:
        with self._threads.host(factory, parts) as team:
            yield team

    def spread(self, job: Job) -> None:
        super().spread(job)
        # A pool that is broken, or busy with blocks that nobody waits for, is of no further use.
        if job.error is not None and (self._unanswered or isinstance(job.error, BrokenExecutor)):
            self.close()

    def submit(self, call: Callable[[], Any]) -> Future:
        if self._pool is None:
            import loky

            self._pool = loky.ProcessPoolExecutor(
                self.workers,
                initializer=_settle_in,
                initargs=(os.getpid(),),
                env=dict.fromkeys(_THREAD_LIMITS, "1"),
            )
        future = self._pool.submit(call)
        self._unanswered.add(future)
        future.add_done_callback(self._unanswered.discard)
        return future

    def busy_seconds(self) -> list[float]:
        pairs = zip(super().busy_seconds(), self._threads.busy_seconds(), strict=True)
        return [in_process + in_thread for in_process, in_thread in pairs]

    def close(self) -> None:
        super().close()
        self._threads.close()
        if self._pool is not None:
            # Idle workers leave by themselves, which flushes what the objective wrote.
            pool, self._pool = self._pool, None
            pool.shutdown(kill_workers=bool(self._unanswered))
            self._unanswered.clear()


def _settle_in(manager: int) -> None:
    # Ctrl-C is the manager's to handle. SIG_IGN would pass to programs that the objective starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=(manager,), daemon=True).start()


def _end_with(manager: int) -> None:
    # On Windows a process keeps its parent's id for ever, but loky gives it a handle to wait on.
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()
    else:
        while os.getppid() == manager:
            time.sleep(0.5)
    os._exit(1)
