"""Local processes, for objectives that hold the interpreter lock or must be stopped."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge.parallel import (
    Payload,
    PoolBackend,
    Reply,
    grain_option,
    usable_cores,
    workers_option,
)
from edaforge_plugins.backends.processes.worker import WorkerProcess
from edaforge_plugins.backends.threads import Threads

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Processes(PoolBackend):
    """Runs the objective on processes, once it has proved slow enough, and kernels on threads.

    Each of the `senders` has a process of its own, so one that dies or hangs takes no other along.
    """

    @dataclass(frozen=True)
    class Options:
        workers: int | None = workers_option()
        grain: float = grain_option(2e-3)

    shares_memory = True
    start_up_seconds = 0.5
    isolates = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.workers = self.options.workers or usable_cores()
        self.grain = self.options.grain
        self._threads = Threads(workers=self.workers, **({} if self.grain else {"grain": 0}))
        self._processes: dict[threading.Thread, WorkerProcess] = {}
        self._starting = threading.Lock()
        # With more workers than cores, the first get to work while the others still start.
        self._loading = threading.Semaphore(usable_cores())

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

    def submit(self, call: Callable[[], Any]) -> Future:
        return self.senders.submit(lambda: self._own_process().run(call))

    def exchange(self, payload: Payload, blocks: list[Any], timeout: float | None) -> Reply:
        process = self._processes.get(threading.current_thread())
        # Starting and unpickling come first, and do not count towards the timeout.
        if process is None or not process.is_usable or payload.token not in process.tokens:
            with self._loading:
                process = self._own_process()
                reply: Reply = process.run(self.request(payload, [], with_data=True))
            if not reply.loaded:
                return reply
            process.tokens.add(payload.token)
        reply = process.run(self.request(payload, blocks, with_data=False), timeout)
        return reply._replace(compiling=max(reply.compiling - process.seconds_paused, 0.0))

    def busy_seconds(self) -> list[float]:
        pairs = zip(super().busy_seconds(), self._threads.busy_seconds(), strict=True)
        return [in_process + in_thread for in_process, in_thread in pairs]

    def close(self) -> None:
        super().close()
        self._threads.close()
        with self._starting:
            processes, self._processes = list(self._processes.values()), {}
        for process in processes:
            process.dismiss()
        for process in processes:
            process.join()

    def _own_process(self) -> WorkerProcess:
        thread = threading.current_thread()
        process = self._processes.get(thread)
        if process is None or not process.is_usable:
            with self._starting:
                if not self.senders.owns(thread):
                    raise RuntimeError("The backend has been closed.")
                limits = dict.fromkeys(_THREAD_LIMITS if self.workers > 1 else (), "1")
                process = self._processes[thread] = WorkerProcess(limits)
        return process
