"""Decides, for every parallel backend, which work is worth sharing out."""

import math
import operator
import threading
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from edaforge.parallel.backend import Backend, ResultT, Shared
from edaforge.parallel.job import Job
from edaforge.support.blas import single_threaded_blas
from edaforge.support.options import option

# Python code costs more to hand over than a kernel, since threads then contend for the lock.
_INTERPRETED_GRAIN = 1e-3
_LOSSES_TOLERATED = 3
_DOUBLINGS_OF_REST = 6


def workers_option(default: str = "one per core") -> Any:
    """The declaration of a backend's `workers` option."""
    return option(None, f"How many work at once; by default {default}.", minimum=1, maximum=4096)


def grain_option(default: float | None, note: str = "") -> Any:
    """The declaration of a backend's `grain` option."""
    meaning = "The least work, in seconds, that is worth handing over; 0 shares out everything."
    return option(default, f"{meaning} {note}".strip(), minimum=0)


@dataclass
class _Record:
    """What earlier calls of one task have shown."""

    seconds_per_block: float = math.inf
    #: Calls in a row that took longer shared out than their blocks took in all.
    losses: int = 0
    #: Calls of up to `losing_seconds` to keep local before sharing is tried again.
    rest: int = 0
    losing_seconds: float = 0.0

    def is_resting(self, seconds: float) -> bool:
        """Whether a call with this estimate should stay local, as the like of it has lost."""
        if self.rest and seconds <= self.losing_seconds:
            self.rest -= 1
            return True
        return False

    def note(self, estimate: float, work: float, elapsed: float) -> None:
        """Learn from a call that was shared out."""
        if elapsed <= 1.05 * work:
            self.losses = 0
            return
        # The losses of much smaller calls say nothing about this one.
        self.losses = self.losses + 1 if estimate <= 2 * self.losing_seconds else 1
        self.losing_seconds = 1.5 * (estimate if estimate < math.inf else work)
        tolerated = self.losses < _LOSSES_TOLERATED
        self.rest = 0 if tolerated else 2 ** min(self.losses - 1, _DOUBLINGS_OF_REST)


class ParallelBackend(Backend):
    """Keeps small work local, and hands the rest to `spread`. A subclass sets `workers`."""

    #: The least work, in seconds, that is worth handing to another worker. 0 shares everything.
    grain: float = 0.0

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._records: dict[Any, _Record] = defaultdict(_Record)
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
        deadline: float = math.inf,
        finished: dict[int, ResultT] | None = None,
    ) -> list[ResultT]:
        if not len(blocks) or (self.grain and min(len(blocks), self.workers) < 2):
            return super().map(task, common, blocks, deadline=deadline, finished=finished)
        record = self._records[getattr(task, "__code__", type(task))]
        if seconds is None:
            seconds = record.seconds_per_block * len(blocks)
        grain = max(self.grain, _INTERPRETED_GRAIN) if interpreted else self.grain
        small = self.grain and (seconds < 2 * grain or record.is_resting(seconds))
        # Pinned either way, so that a block's sums do not depend on where it runs.
        with single_threaded_blas():
            start = time.perf_counter()
            # A call from within a task, or from a second thread, finds the workers taken.
            if small or self._spreading.locked():
                outputs = super().map(task, common, blocks, deadline=deadline, finished=finished)
                record.seconds_per_block = (time.perf_counter() - start) / len(outputs)
                return outputs
            handle = common if isinstance(common, Shared) else Shared(common)
            finished = {} if finished is None else finished
            job = Job(task, handle, blocks, interpreted, seconds, deadline, finished)
            with self._spreading:
                before = self.shared_seconds()
                self.spread(job)
                spent = list(map(operator.sub, self.shared_seconds(), before))
            work = sum(spent)
            record.seconds_per_block = work / max(len(finished), 1)
            # While processes are still starting, the caller works alone, which proves nothing.
            if not interpreted or max(spent) < work:
                record.note(seconds, work, time.perf_counter() - start)
        return job.outputs()

    def parts_for(self, seconds: float) -> int:
        if seconds >= self.workers * self.grain:
            return self.workers
        return max(1, int(seconds / self.grain))

    def busy_seconds(self) -> list[float]:
        first, *others = self.shared_seconds()
        return [first + self._local_seconds, *others]
