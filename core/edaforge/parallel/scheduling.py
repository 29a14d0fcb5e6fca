"""Decides, for every parallel backend, which work is worth sharing out."""

import math
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from edaforge.parallel.backend import Backend, ResultT, Shared
from edaforge.parallel.job import Job
from edaforge.support.blas import single_threaded_blas
from edaforge.support.options import option

# Python code costs more to hand over than a kernel, since threads then contend for the lock.
_INTERPRETED_GRAIN = 1e-3


def workers_option(default: str = "one per core") -> Any:
    """The declaration of a backend's `workers` option."""
    return option(None, f"How many work at once; by default {default}.", minimum=1, maximum=4096)


def grain_option(default: float | None, note: str = "") -> Any:
    """The declaration of a backend's `grain` option."""
    meaning = "The least work, in seconds, that is worth handing over; 0 shares out everything."
    return option(default, f"{meaning} {note}".strip(), minimum=0)


class ParallelBackend(Backend):
    """Keeps small work local, and hands the rest to `spread`. A subclass sets `workers`."""

    #: The least work, in seconds, that is worth handing to another worker. 0 shares everything.
    grain: float = 0.0

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        #: By task, from its last call. It stands in where the caller gives no estimate.
        self._seconds_per_block: dict[Any, float] = {}
        self._spreading = threading.Lock()

    @abstractmethod
    def spread(self, job: Job) -> None:
        """Have the job's blocks run, and return when none is under way or it is abandoned."""

    @abstractmethod
    def shared_seconds(self) -> list[float]:
        """The time that each worker has spent on the blocks of `spread`."""

    def map(
        self,
        task: Callable[[Any, Any], ResultT],
        common: Any,
        blocks: Sequence[Any],
        *,
        seconds: float | None = None,
        interpreted: bool = False,
        finished: dict[int, ResultT] | None = None,
    ) -> list[ResultT]:
        if not len(blocks) or (self.grain and min(len(blocks), self.workers) < 2):
            return super().map(task, common, blocks, finished=finished)
        key = getattr(task, "__code__", type(task))
        if seconds is None:
            seconds = self._seconds_per_block.get(key, math.inf) * len(blocks)
        grain = self.interpreted_grain if interpreted else self.grain
        # Pinned either way, so that a block's sums do not depend on where it runs.
        with single_threaded_blas():
            # A call from within a task, or from a second thread, finds the workers taken.
            if seconds < 2 * grain or self._spreading.locked():
                start = time.perf_counter()
                outputs = super().map(task, common, blocks, finished=finished)
                self._seconds_per_block[key] = (time.perf_counter() - start) / len(outputs)
                return outputs
            handle = common if isinstance(common, Shared) else Shared(common)
            finished = {} if finished is None else finished
            job = Job(task, handle, blocks, interpreted, seconds, finished)
            with self._spreading:
                before = sum(self.shared_seconds())
                self.spread(job)
                work = sum(self.shared_seconds()) - before
            self._seconds_per_block[key] = work / max(len(finished), 1)
        return job.outputs()

    @property
    def interpreted_grain(self) -> float:
        """The `grain` of work that holds the interpreter lock."""
        return self.grain and max(self.grain, _INTERPRETED_GRAIN)

    def parts_for(self, seconds: float) -> int:
        if seconds >= self.workers * self.grain:
            return self.workers
        return max(1, int(seconds / self.grain))

    def busy_seconds(self) -> list[float]:
        first, *others = self.shared_seconds()
        return [first + self.local_seconds, *others]
