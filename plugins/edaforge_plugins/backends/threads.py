"""Threads of one process, which share its memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge.parallel import (
    Job,
    ParallelBackend,
    Stream,
    ThreadPool,
    ThreadStream,
    grain_option,
    usable_cores,
    workers_option,
)


class Threads(ParallelBackend):
    """Shares out kernels, and objectives that wait or release the interpreter lock.

    The objective is called from several threads at once.
    """

    @dataclass(frozen=True)
    class Options:
        workers: int | None = workers_option()
        grain: float = grain_option(1e-4)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        cores = usable_cores()
        self.workers = self.options.workers or cores
        self.grain = self.options.grain
        # Kernels gain nothing from more threads than cores. An objective that waits does.
        self._kernel_threads = min(self.workers, cores) if self.grain else self.workers
        self._pool = ThreadPool(self.workers)
        # Apart, so that learning need not wait behind evaluations.
        self._stream_pool = ThreadPool(self.workers)

    def spread(self, job: Job) -> None:
        self._pool.work(job, self.workers if job.interpreted else self._kernel_threads)

    def stream(self, task: Callable[[Any, Any], Any], common: ef.Shared) -> Stream:
        return ThreadStream(self._stream_pool, self.interpreted_grain, task, common.value)

    def parts_for(self, seconds: float) -> int:
        return min(super().parts_for(seconds), self._kernel_threads)

    def shared_seconds(self) -> list[float]:
        return [a + b for a, b in zip(self._pool.busy, self._stream_pool.busy, strict=True)]

    def close(self) -> None:
        self._pool.close()
        self._stream_pool.close()
