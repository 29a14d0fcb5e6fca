"""Blocks that run in the background and end one by one, while the caller adds more."""

import functools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any

from edaforge.parallel.thread_pool import ThreadPool
from edaforge.support.blas import single_threaded_blas
from edaforge.support.failures import CallFailed


class Stream(ABC):
    """Runs one task on blocks in the order in which they come. A subclass implements `submit`.

    A future holds the task's output, or its error, which may be an `Unfinished`.
    """

    #: Whether each block has a process to itself, which is killed after its `timeout`.
    isolates = False

    def __init__(self, workers: int, grain: float) -> None:
        self.workers = workers
        #: The least work, in seconds, that is worth handing over; 0 for any.
        self.grain = grain
        #: The futures that are done or cancelled. The caller takes them out.
        self.ended: deque[Future] = deque()
        # Held here, since a thread that is given up would never restore the user's setting.
        self._blas: ExitStack | None = None
        self._open: dict[Future, None] = {}
        self._wake_up: SimpleQueue[None] = SimpleQueue()

    @abstractmethod
    def submit(self, block: Any, timeout: float | None) -> Future:
        """Have the block run once a worker is free."""

    def is_ready(self, spent: float, ahead: float, patient: bool) -> bool:
        """Whether the workers can take blocks. Until then the caller runs them itself.

        The seconds of work that it has `spent` so, and sees `ahead`, may be too few to start them.
        If `patient`, this waits for workers that are starting.
        """
        return True

    def start(self, block: Any, timeout: float | None = None) -> Future:
        """As `submit`. The future goes into `ended` in due course."""
        if self._blas is None:
            self._blas = ExitStack()
            self._blas.enter_context(single_threaded_blas())
        future = self.submit(block, timeout)
        self._open[future] = None
        future.add_done_callback(self._note_end)
        return future

    def wait(self, seconds: float, may_work: bool) -> None:
        """Until a block has ended, or for `seconds`. If `may_work`, it may run one meanwhile."""
        with suppress(Empty):
            while not self.ended:
                self._wake_up.get(timeout=seconds)

    def is_running(self, future: Future) -> bool:
        """Whether a worker is in the middle of this block."""
        return future.running()

    def withdraw(self) -> None:
        """Cancel the blocks that no worker has begun."""
        for future in list(self._open):
            future.cancel()

    def close(self) -> None:
        """Give up the blocks that are left."""
        self.withdraw()
        if self._blas is not None:
            self._blas.close()

    def _note_end(self, future: Future) -> None:
        del self._open[future]
        self.ended.append(future)
        if self._wake_up.empty():
            self._wake_up.put(None)
        # A process that was lost is replaced. After any other error, no further block starts.
        if not future.cancelled() and not isinstance(future.exception(), CallFailed | None):
            self.withdraw()


class ThreadStream(Stream):
    """On threads of this process."""

    def __init__(
        self, threads: ThreadPool, grain: float, task: Callable[[Any, Any], Any], common: Any
    ) -> None:
        super().__init__(threads.size, grain)
        self._threads, self._task, self._common = threads, task, common

    def submit(self, block: Any, timeout: float | None) -> Future:
        return self._threads.submit(functools.partial(self._task, self._common, block))
