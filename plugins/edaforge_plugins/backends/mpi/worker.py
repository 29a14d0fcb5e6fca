"""A rank that serves the manager: it answers each order, in turn, until the run ends."""

import functools
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

import edaforge as ef
from edaforge.parallel import Breakable, Job, PackedError, termination
from edaforge_plugins.backends.mpi.lock import MessageLock
from edaforge_plugins.backends.mpi.lockstep import Lockstep, PeerLeft
from edaforge_plugins.backends.mpi.messages import Message, wrap
from edaforge_plugins.backends.mpi.rank import LocalRank, build_members
from edaforge_plugins.backends.mpi.world import MANAGER, Tag, relay

#: The token of the value that each rank has built for itself.
REPLICATED = 0
# A manager that has not dealt with a worker's error by then is stuck in compiled code.
_PATIENCE_SECONDS = 6.0
_IDLE_SECONDS = 0.05
_WATCH_SECONDS = 0.1


class Order(NamedTuple):
    """Call the `Worker` method `action`, after updating the values that the worker keeps."""

    action: str
    arguments: tuple[Any, ...]
    given: dict[int, Any]
    dropped: list[int]


def last_order(outcome: Any) -> Message:
    """The order that ends a run with its result, or with a `PackedError`."""
    return wrap(Order("finish", (outcome,), {}, []))


class Answer(NamedTuple):
    #: The number of the order, counted from 1.
    order: int
    outputs: dict[int, Any]
    error: PackedError | None
    #: The seconds that each of the rank's threads has worked since its last answer.
    busy: list[float]


class Worker:
    """Serves one run."""

    def __init__(self, local: LocalRank, replicated: Any) -> None:
        self._local = local
        self._world = local.world
        self._kept: dict[int, Any] = {REPLICATED: replicated}
        self._outputs: dict[int, Any] = {}
        self._received = 0
        self._cancelled = 0
        self._warm = False
        self._unheeded: PackedError | None = None
        self._reported = list(local.threads.busy)
        #: The orders of a stream that other threads have finished, each with its job.
        self._ended: deque[tuple[int, Job]] = deque()
        self._own_block, self._is_in_block = Breakable(), False
        self._watching, self._run_ended = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def serve(self, checksum: int | None) -> Any:
        """The program's result. If the program raised, so does this."""
        try:
            self._world.send(checksum, MANAGER, Tag.READY)
            while (order := self._next_order()).action != "finish":
                self._obey(order)
            self._run_ended.set()
            self._is_cancelled()
            (outcome,) = order.arguments
        except BaseException:
            traceback.print_exc()
            self._world.abort()
        if isinstance(outcome, PackedError):
            raise relay(outcome.unpack())
        return outcome

    def run_blocks(
        self, task: Callable[[Any, Any], Any], token: int, blocks: list[Any], interpreted: bool
    ) -> None:
        """Run a batch, or as much of it as comes before the manager cancels it."""
        job = Job(task, ef.Shared(self._kept[token]), blocks, interpreted, finished=self._outputs)

        def heed_cancel() -> None:
            if job.unclaimed and self._is_cancelled():
                job.claim(job.unclaimed)

        heed_cancel()
        self._local.work(job, heed_cancel)
        if job.error is not None:
            raise job.error

    def start_block(self, task: Callable[[Any, Any], Any], token: int, block: Any) -> None:
        """Run a block of a stream: on a free thread or, if the rank has only this one, here."""
        job, number = Job(task, ef.Shared(self._kept[token]), [block]), self._received
        if self._is_cancelled():
            self._ended.append((number, job))
        elif self._local.threads.size > 1:
            future = self._local.threads.submit(functools.partial(_run_alone, job))
            future.add_done_callback(lambda _: self._ended.append((number, job)))
        else:
            self._run_watched(job)
            self._ended.append((number, job))

    def _run_watched(self, job: Job) -> None:
        if self._watcher.ident is None:
            self._watcher.start()
        start, self._is_in_block = time.perf_counter(), True
        with suppress(KeyboardInterrupt), self._own_block:
            job.run_next()
        with self._watching:
            self._is_in_block = False
        self._local.threads.busy[0] += time.perf_counter() - start

    def _watch(self) -> None:
        """Break off a block that the manager has given up, so that this rank can go on."""
        while not self._run_ended.wait(_WATCH_SECONDS):
            with self._watching:
                if self._is_in_block and self._is_cancelled():
                    self._own_block.break_off()

    def build(
        self, token: int, factory: Callable[[Any], Any], parts: dict[int, Any], homes: list[int]
    ) -> None:
        """Build this rank's members of a team."""
        self._kept[token] = build_members(self._local, factory, parts, homes)

    def step(self, token: int, call: tuple[str, tuple[Any, ...]], senders: Sequence[int]) -> None:
        """Take this rank's part in a team's step."""
        members = self._kept[token]
        self._outputs[0] = members.step(self._local, call, members.exchange(self._world, senders))

    def follow(self, program: Callable[..., Any], common: Any, ranks: int, workers: int) -> None:
        """Run a program in lockstep with the manager."""
        try:
            with (
                suppress(PeerLeft),
                Lockstep(self._local, ranks, workers, MessageLock()) as backend,
            ):
                program(ef.Shared(common), backend, backend.should_stop)
        finally:
            self._world.wait(self._world.is_out_of_lockstep)
        self._outputs[0] = None

    def resume(self) -> None:
        """Learn that the manager has dealt with this rank's error."""
        self._unheeded = None

    def _next_order(self) -> Order:
        world = self._world

        def has_news() -> bool:
            while self._ended:
                number, job = self._ended.popleft()
                self._answer(number, job.finished, job.error)
            return world.sender(Tag.ORDER) is not None or world.departure() is not None

        world.sent()
        if not self._warm and not self._received and not world.wait(has_news, _IDLE_SECONDS):
            # The manager is probably starting numba, which this rank will need too.
            self._warm = True
            _start_numba()
        world.wait(lambda: has_news() or self._unheeded)
        if not world.wait(has_news, _PATIENCE_SECONDS):
            print(self._unheeded and self._unheeded.trace, file=sys.stderr)
            world.abort()
        if world.sender(Tag.ORDER) is None and (error := world.departure()) is not None:
            if not isinstance(error, ef.InputError):
                raise error
            return Order("finish", (PackedError.of(error, "rank 0"),), {}, [])
        self._received += 1
        return world.receive(MANAGER, Tag.ORDER)

    def _obey(self, order: Order) -> None:
        for token in order.dropped:
            self._kept.pop(token, None)
        self._kept |= order.given
        self._outputs, error = {}, None
        try:
            with ef.single_threaded_blas():
                getattr(self, order.action)(*order.arguments)
        except BaseException as failure:
            error = failure
        if order.action != "start_block" or error is not None:
            self._answer(self._received, self._outputs, error)

    def _answer(self, order: int, outputs: dict[int, Any], error: BaseException | None) -> None:
        # A signal that came to this rank alone reaches the manager as the error of a block.
        error = termination() if error is None and outputs else error
        packed = None if error is None else PackedError.of(error, f"rank {self._world.rank}")
        if packed is not None and not (self._is_cancelled() and order <= self._cancelled):
            self._unheeded = packed
        before, self._reported = self._reported, list(self._local.threads.busy)
        spent = [now - then for now, then in zip(self._reported, before, strict=True)]
        self._world.send(Answer(order, dict(outputs), packed, spent), MANAGER, Tag.ANSWER)

    def _is_cancelled(self) -> bool:
        while self._world.sender(Tag.CANCEL, MANAGER) is not None:
            self._cancelled = self._world.receive(MANAGER, Tag.CANCEL)
        return self._received <= self._cancelled or self._unheeded is not None


def _run_alone(job: Job) -> None:
    with ef.single_threaded_blas():
        job.run_next()


def _start_numba() -> None:
    """Loading any kernel does that. Every run needs the ones that hash rows."""
    ef.Journal(ef.Binary(1)).keys_of(np.zeros((1, 1), np.uint8))
