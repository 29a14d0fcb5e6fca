"""A backend from anything that can run a call elsewhere and return a future."""

import functools
import logging
import math
import os
import platform
import sys
import threading
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from edaforge.parallel.backend import Shared, Team, Unfinished
from edaforge.parallel.job import SHORT_BLOCK_SECONDS, Job
from edaforge.parallel.requests import Reply, Request
from edaforge.parallel.scheduling import ParallelBackend
from edaforge.parallel.shipping import pack_with_code
from edaforge.parallel.stream import Stream
from edaforge.parallel.thread_pool import ThreadPool
from edaforge.support import clock

_POLL_SECONDS = 0.05


@dataclass
class Payload:
    """A task and its common value, pickled once and kept by each worker that has had them."""

    data: bytes = b""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    holders: set[object] = field(default_factory=set)
    #: Requests without blocks, which find out whether the workers can unpickle it.
    trials: list[Future] = field(default_factory=list)
    #: Modules that the workers cannot import, whose code therefore travels too.
    modules: set[str] = field(default_factory=set)
    stays_local: bool = False


class PoolBackend(ParallelBackend):
    """Balances blocks over a pool of processes. A subclass sets `workers` and implements `submit`.

    For each worker, a thread here sends one request at a time and waits for the reply.
    Work that cannot be pickled runs in the calling thread, and so do teams.
    """

    shares_memory = False
    grain = 2e-3
    #: Work that has to add up, in seconds, before the pool is first used.
    start_up_seconds = 0.0
    #: Whether `exchange` can stop a request at its timeout, and outlives a worker's death.
    isolates = False

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._payloads: WeakKeyDictionary[Shared, dict[Any, Payload]] = WeakKeyDictionary()
        self._slots: dict[object, int] = {}
        self._busy: dict[int, float] = {}
        self._seconds_kept = 0.0
        self._warned = False
        self._lock = threading.Lock()

    @abstractmethod
    def submit(self, call: Callable[[], Any]) -> Future:
        """Start `call()` on some worker. `call` and its result can be pickled."""

    @functools.cached_property
    def senders(self) -> ThreadPool:
        """The threads that wait for the workers."""
        return ThreadPool(self.workers)

    def exchange(self, payload: Payload, blocks: list[Any], timeout: float | None) -> Reply:
        """In one of the `senders`: have some worker run these blocks, and wait for its reply."""

        def reply_to(with_data: bool) -> Reply:
            request = self.request(payload, blocks, with_data)
            with self._lock:  # `submit` need not be thread-safe
                future = self.submit(request)
            return future.result()

        reply = reply_to(with_data=len(payload.holders) < self.workers)
        return reply if reply.loaded or reply.error else reply_to(with_data=True)

    def request(self, payload: Payload, blocks: list[Any], with_data: bool) -> Request:
        """What a worker needs to run these blocks."""
        with self._lock:
            live = [item.token for items in self._payloads.values() for item in items.values()]
        data = payload.data if with_data else None
        return Request(payload.token, data, frozenset(live), blocks, self.workers == 1)

    def stream(self, task: Callable[[Any, Any], Any], common: Shared) -> Stream:
        return _PoolStream(self, task, common)

    def spread(self, job: Job) -> None:
        payload = self._payload_of(job.task, job.common)

        def send_batches() -> None:
            try:
                while batch := job.claim(job.batch_size(self.workers, self.grain)):
                    reply = self._run(payload, [job.blocks[index] for index in batch])
                    job.take(batch, reply.outputs or {}, reply.error)
            except BaseException as error:
                job.fail(error)

        sending: list[Future] = []
        try:
            self._work_until_ready(job)
            for _ in range(min(self.workers, job.unclaimed)):
                sending.append(self.senders.submit(send_batches))
        except BaseException as error:
            job.fail(error)
        job.wait(lambda: not wait(sending, _POLL_SECONDS).not_done)
        if not all(future.done() for future in sending):
            self.close()

    @contextmanager
    def host(self, factory: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Team]:
        yield Team([factory(part) for part in parts])

    def shared_seconds(self) -> list[float]:
        return [self._busy.get(slot, 0.0) for slot in range(self.workers)]

    def close(self) -> None:
        self.senders.close()
        with self._lock:
            self._payloads.clear()
            self._slots.clear()

    def _payload_of(self, task: Callable[[Any, Any], Any], common: Shared) -> Payload:
        with self._lock:
            payloads = self._payloads.setdefault(common, {})
            return payloads.get(task) or payloads.setdefault(task, Payload())

    def _run(self, payload: Payload, blocks: list[Any], timeout: float | None = None) -> Reply:
        reply = self.exchange(payload, blocks, timeout)
        with self._lock:
            slot = self._slots.setdefault(reply.worker, len(self._slots) % self.workers)
            self._busy[slot] = self._busy.get(slot, 0.0) + reply.seconds
        # A worker in this very process has stopped the clock itself.
        if reply.compiling and reply.worker[:2] != (platform.node(), os.getpid()):
            clock.make_up_for(reply.compiling / self.workers)
        if reply.loaded:
            payload.holders.add(reply.worker)
        return reply

    def _work_until_ready(self, job: Job) -> None:
        """Run blocks in this thread until a worker has the payload or no block is left."""
        while job.unclaimed:
            each = job.seconds_per_block
            ahead = each * job.unclaimed if each < math.inf else 0.0
            patient = not self.grain or each > SHORT_BLOCK_SECONDS
            if self._is_ready(job.task, job.common, self._seconds_kept, ahead, patient):
                return
            start = time.perf_counter()
            job.run_next()
            seconds = time.perf_counter() - start
            self._seconds_kept += seconds
            self._busy[0] = self._busy.get(0, 0.0) + seconds
            job.seconds = seconds * len(job.blocks)

    def _is_ready(
        self,
        task: Callable[[Any, Any], Any],
        common: Shared,
        spent: float,
        ahead: float,
        patient: bool,
    ) -> bool:
        payload = self._payload_of(task, common)
        # A function's first calls are slow, so estimates count only after some work has been seen.
        in_sight = spent + ahead if spent > self.start_up_seconds / 20 else spent
        if self.grain and in_sight < self.start_up_seconds and not payload.trials:
            return False
        while not payload.holders and not payload.stays_local:
            self._try_out(payload, (task, common.value), _POLL_SECONDS if patient else 0.0)
            if not patient:
                break
        return bool(payload.holders)

    def _try_out(self, payload: Payload, contents: object, seconds: float) -> None:
        """Send the payload to the workers, or see what has come of that."""
        if not payload.trials:
            try:
                payload.data = payload.data or pack_with_code(contents, payload.modules)
            except Exception as error:
                self._keep_local(payload, error)
                return
            trial = functools.partial(self._run, payload, [])
            payload.trials = [self.senders.submit(trial) for _ in range(self.workers)]
        answered, _ = wait(payload.trials, seconds, FIRST_COMPLETED)
        if answered and (packed := answered.pop().result().error) is not None:
            failure = packed.unpack()
            missing = failure.name if isinstance(failure, ModuleNotFoundError) else None
            unsent = _loaded_modules(missing) - payload.modules
            payload.modules |= unsent
            payload.data, payload.trials = b"", []
            if not unsent:
                self._keep_local(payload, failure)

    def _keep_local(self, payload: Payload, reason: BaseException) -> None:
        payload.stays_local = True
        if not self._warned:
            self._warned = True
            logging.getLogger("edaforge").warning(
                "Work that cannot be sent to another process runs in this one (%s). "
                "The 'mpi' and 'threads' backends can share it out.",
                reason,
            )


class _PoolStream(Stream):
    def __init__(self, pool: PoolBackend, task: Callable[[Any, Any], Any], common: Shared) -> None:
        super().__init__(pool.workers, pool.interpreted_grain)
        self.isolates = pool.isolates
        self._pool, self._task, self._common = pool, task, common
        self._payload = pool._payload_of(task, common)
        # Now, while no call is in the middle of changing it. A failure counts once it is needed.
        with suppress(Exception):
            self._payload.data = self._payload.data or pack_with_code((task, common.value))

    def is_ready(self, spent: float, ahead: float, patient: bool) -> bool:
        if self._payload.holders:
            return True
        return self._pool._is_ready(self._task, self._common, spent, ahead, patient)

    def submit(self, block: Any, timeout: float | None) -> Future:
        return self._pool.senders.submit(functools.partial(self._run, block, timeout))

    def _run(self, block: Any, timeout: float | None) -> Any:
        reply = self._pool._run(self._payload, [block], timeout)
        outputs = reply.outputs or {}
        if reply.error is None:
            return outputs[0]
        error = reply.error.unpack()
        raise Unfinished(outputs[0], error) if outputs else error


def _loaded_modules(package: str | None) -> set[str]:
    """The modules of this process that are `package` or lie within it."""
    return {name for name in list(sys.modules) if f"{name}.".startswith(f"{package}.")}
