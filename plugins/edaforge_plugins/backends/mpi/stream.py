"""Rank 0 keeps every rank supplied with blocks, whatever else it is doing."""

import functools
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge.parallel import SHORT_BLOCK_SECONDS, Job, PackedError, Stream, Unfinished
from edaforge_plugins.backends.mpi.manager import Manager, quick_thread_switches
from edaforge_plugins.backends.mpi.world import MANAGER

# The second thread steps in once the first has been away this long, and then looks this often.
_ABSENCE_SECONDS = 0.02
_LOOK_SECONDS = 0.002


@dataclass(eq=False)
class _Entry:
    """A block, and the future that its answer goes to."""

    block: Any
    future: Future
    started: float = 0.0

    def take(
        self, batch: Sequence[int], outputs: dict[int, Any], error: PackedError | None
    ) -> None:
        self.end(outputs, None if error is None else error.unpack())

    def end(self, outputs: dict[int, Any], error: BaseException | None) -> None:
        if error is None:
            self.future.set_result(outputs.get(0))
        else:
            self.future.set_exception(Unfinished(outputs[0], error) if outputs else error)


class RankStream(Stream):
    """Each block is one order. A rank skips those after its error: their output is None.

    With one thread to a rank, the manager runs its share in its own thread, within `wait`.
    """

    def __init__(
        self, manager: Manager, task: Callable[[Any, Any], Any], common: ef.Shared, grain: float
    ) -> None:
        self._threads = manager.local.threads
        super().__init__(manager.local.world.size * self._threads.size, grain)
        self._manager, self._task, self._common = manager, task, common
        self._queue: deque[_Entry] = deque()
        #: The blocks that each rank has and has not answered, the oldest first.
        self._dealt: list[list[_Entry]] = [[] for _ in range(manager.local.world.size)]
        others = range(1, len(self._dealt))
        self._ranks_to_deal_to = [*others, MANAGER] if self._threads.size > 1 else [*others]
        self._block_seconds = math.inf
        self._is_working = False
        self._attended_at = 0.0
        self._closed = threading.Event()
        self._deputy = threading.Thread(target=self._deputise, daemon=True)

    def submit(self, block: Any, timeout: float | None) -> Future:
        entry = _Entry(block, Future())
        with self._manager.lock:
            if self._deputy.ident is None:
                self._deputy.start()
            self._queue.append(entry)
            self._deal()
        return entry.future

    def wait(self, seconds: float, may_work: bool) -> None:
        may_work &= self._threads.size == 1

        def has_news() -> bool:
            self._attended_at = time.perf_counter()
            self._attend()
            return bool(self.ended or (may_work and self._queue))

        self._manager.local.world.wait(has_news, seconds)
        with self._manager.lock:
            entry = self._next_for(MANAGER) if may_work and not self.ended else None
        if entry is not None:
            self._is_working = True
            try:
                self._run(entry, self._threads.busy)
            finally:
                self._is_working = False

    def is_running(self, future: Future) -> bool:
        at_work = (entries[: self._threads.size] for entries in self._dealt)
        return any(entry.future is future for entries in at_work for entry in entries)

    def close(self) -> None:
        super().close()
        with self._manager.lock:
            self._closed.set()
            self._manager.cancel_orders()
            self._manager.acknowledge_errors()

    def _attend(self) -> None:
        with self._manager.lock:
            if not self._closed.is_set():
                self._manager.collect()
                # A rank ends the job if its error goes unheeded, as it should if this one is stuck.
                if not self._is_working:
                    self._manager.acknowledge_errors()
                self._deal()

    def _deal(self) -> None:
        threads, manager = self._threads.size, self._manager
        if not self._queue:
            return
        # A rank gets its next block ahead of time if blocks are short, and enough for all.
        for most in (threads, 2 * threads)[: 1 + (self._block_seconds < SHORT_BLOCK_SECONDS)]:
            reserve = self.workers if most > threads else 0
            for rank in self._ranks_to_deal_to:
                while len(self._dealt[rank]) < most and len(self._queue) > reserve:
                    if (entry := self._next_for(rank)) is None:
                        return
                    if rank == MANAGER:
                        self._threads.submit(functools.partial(self._run, entry, [0.0]))
                    else:
                        order = (
                            "start_block",
                            self._task,
                            manager.token(self._common),
                            entry.block,
                        )
                        manager.order(rank, entry, [0], *order, needs=self._common)

    def _next_for(self, rank: int) -> _Entry | None:
        while self._queue:
            entry = self._queue.popleft()
            if entry.future.set_running_or_notify_cancel():
                entry.started = time.perf_counter()
                self._dealt[rank].append(entry)
                entry.future.add_done_callback(functools.partial(self._strike_off, rank, entry))
                return entry
        return None

    def _strike_off(self, rank: int, entry: _Entry, future: Future) -> None:
        self._block_seconds = time.perf_counter() - entry.started
        self._dealt[rank].remove(entry)

    def _run(self, entry: _Entry, busy: list[float]) -> None:
        job = Job(self._task, self._common, [entry.block])
        job.run_next()
        busy[0] += time.perf_counter() - entry.started
        with self._manager.lock:
            entry.end(job.finished, job.error)

    def _deputise(self) -> None:
        """Look after the ranks while the manager's thread is in a block, or is learning."""
        pause = _ABSENCE_SECONDS
        while not self._closed.wait(pause):
            pause = _ABSENCE_SECONDS
            is_away = time.perf_counter() - self._attended_at > _ABSENCE_SECONDS
            if is_away and any(self._dealt):
                with quick_thread_switches():
                    self._attend()
                pause = min(max(self._block_seconds / 50, _LOOK_SECONDS), _ABSENCE_SECONDS)
