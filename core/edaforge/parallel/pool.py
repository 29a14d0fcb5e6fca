"""A backend from anything that can run a call elsewhere and return a future."""

import logging
import math
import sys
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

from edaforge.parallel.backend import Shared, Team
from edaforge.parallel.errands import Errand, Reply
from edaforge.parallel.job import Job
from edaforge.parallel.scheduling import ParallelBackend
from edaforge.parallel.shipping import pack_with_code

_POLL_SECONDS = 0.05
# While the pool gets ready, the caller runs blocks itself unless that would delay it by more.
_SHORT_BLOCK_SECONDS = 0.2


@dataclass
class _Cargo:
    """A task and its common value, pickled once and kept by each worker that has had them."""

    data: bytes = b""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    holders: set[object] = field(default_factory=set)
    #: Errands without blocks, which find out whether the workers can unpickle it.
    trials: list[Future] = field(default_factory=list)
    #: Modules that the workers cannot import, whose code therefore travels too.
    modules: set[str] = field(default_factory=set)
    stays_local: bool = False


class PoolBackend(ParallelBackend):
    """Balances blocks over a pool of processes. A subclass sets `workers` and implements `submit`.

    Work that cannot be pickled runs in the calling thread, and so do teams.
    """

    shares_memory = False
    grain = 2e-3
    #: Work that has to add up, in seconds, before the pool is first used.
    start_up_seconds = 0.0

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._cargoes: WeakKeyDictionary[Shared, dict[Any, _Cargo]] = WeakKeyDictionary()
        self._slots: dict[object, int] = {}
        self._busy: dict[int, float] = {}
        self._seconds_kept = 0.0
        self._warned = False

    @abstractmethod
    def submit(self, call: Callable[[], Any]) -> Future:
        """Start `call()` on some worker. `call` and its result can be pickled."""

    def spread(self, job: Job) -> None:
        running: dict[Future, range] = {}
        done: SimpleQueue[Future] = SimpleQueue()

        def send(batch: range, loaded: bool) -> None:
            future = self._send(cargo, [job.blocks[index] for index in batch], loaded)
            running[future] = batch
            future.add_done_callback(done.put)

        def receive(future: Future) -> None:
            batch = running.pop(future)
            if future.cancelled() and job.error is not None:
                return
            reply: Reply = future.result()
            self._note(cargo, reply)
            if reply.loaded or reply.error:
                job.take(batch, reply.outputs or {}, reply.error)
            elif job.error is None:
                send(batch, loaded=True)

        def advance() -> bool:
            try:
                # One batch more than there are workers waits for whichever is free first.
                while job.unclaimed and len(running) <= self.workers:
                    batch = job.claim(job.batch_size(self.workers, self.grain))
                    send(batch, loaded=len(cargo.holders) < self.workers)
                if job.error is not None:
                    for future in running:
                        future.cancel()
                if running:
                    with suppress(Empty):
                        receive(done.get(timeout=_POLL_SECONDS))
            except Exception as error:
                job.fail(error)
            return not running and not job.unclaimed

        cargo = self._cargoes.setdefault(job.common, {}).setdefault(job.task, _Cargo())
        try:
            self._work_until_ready(job, cargo)
        except BaseException as error:
            job.fail(error)
        job.wait(advance)

    @contextmanager
    def host(self, factory: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Team]:
        yield Team([factory(part) for part in parts])

    def shared_seconds(self) -> list[float]:
        return [self._busy.get(slot, 0.0) for slot in range(self.workers)]

    def close(self) -> None:
        self._cargoes.clear()
        self._slots.clear()

    def _work_until_ready(self, job: Job, cargo: _Cargo) -> None:
        """Run blocks in this thread until a worker has the cargo or no block is left."""
        while job.unclaimed and not cargo.holders:
            if not cargo.stays_local and self._repays_start_up(job):
                patient = not self.grain or job.seconds_per_block > _SHORT_BLOCK_SECONDS
                self._try_out(job, cargo, patient)
                if patient or cargo.holders:
                    continue
            start = time.perf_counter()
            job.run_next()
            seconds = time.perf_counter() - start
            self._seconds_kept += seconds
            self._busy[0] = self._busy.get(0, 0.0) + seconds
            job.seconds = seconds * len(job.blocks)

    def _repays_start_up(self, job: Job) -> bool:
        if not (self.grain and self.start_up_seconds):
            return True
        # A function's first calls are slow, so estimates count only after some work has been seen.
        trusted = self._seconds_kept > self.start_up_seconds / 20 and job.seconds < math.inf
        ahead = job.seconds_per_block * job.unclaimed if trusted else 0.0
        return self._seconds_kept + ahead >= self.start_up_seconds

    def _try_out(self, job: Job, cargo: _Cargo, patient: bool) -> None:
        """Send the cargo to the workers, or see what has come of that."""
        if not cargo.trials:
            try:
                cargo.data = pack_with_code((job.task, job.common.value), cargo.modules)
            except Exception as error:
                self._keep_local(cargo, error)
                return
            cargo.trials = [self._send(cargo, [], loaded=True) for _ in range(self.workers)]
        answered, _ = wait(cargo.trials, _POLL_SECONDS if patient else 0.0, FIRST_COMPLETED)
        if not answered:
            return
        reply: Reply = answered.pop().result()
        self._note(cargo, reply)
        if reply.error is not None:
            failure = reply.error.unpack()
            missing = failure.name if isinstance(failure, ModuleNotFoundError) else None
            unsent = _loaded_modules(missing) - cargo.modules
            cargo.modules |= unsent
            cargo.trials = []
            if not unsent:
                self._keep_local(cargo, failure)

    def _keep_local(self, cargo: _Cargo, reason: BaseException) -> None:
        cargo.stays_local = True
        if not self._warned:
            self._warned = True
            logging.getLogger("edaforge").warning(
                "Work that cannot be sent to another process runs in this one (%s). "
                "The 'mpi' and 'threads' backends can share it out.",
                reason,
            )

    def _send(self, cargo: _Cargo, blocks: list[Any], loaded: bool) -> Future:
        live = frozenset(item.token for items in self._cargoes.values() for item in items.values())
        return self.submit(Errand(cargo.token, cargo.data if loaded else None, live, blocks))

    def _note(self, cargo: _Cargo, reply: Reply) -> None:
        slot = self._slots.setdefault(reply.worker, len(self._slots) % self.workers)
        self._busy[slot] = self._busy.get(slot, 0.0) + reply.seconds
        if reply.loaded:
            cargo.holders.add(reply.worker)


def _loaded_modules(package: str | None) -> set[str]:
    """The modules of this process that are `package` or lie within it."""
    return {name for name in list(sys.modules) if f"{name}.".startswith(f"{package}.")}
