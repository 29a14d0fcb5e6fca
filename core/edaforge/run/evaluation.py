"""Keeps evaluations going on a backend, and keeps every value that was paid for."""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Self

import numpy as np

from edaforge.data.columns import RowPacking
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.parallel.backend import Backend, Shared, Unfinished
from edaforge.parallel.job import GRACE_SECONDS, SHORT_BLOCK_SECONDS
from edaforge.parallel.stream import Stream
from edaforge.run.calls import Calls, Objective, RowBlock, evaluate_block
from edaforge.run.measuring import ConstraintCount, join_checked
from edaforge.run.objective import stops_itself
from edaforge.run.pace import Pace
from edaforge.run.settings import Settings
from edaforge.run.settling import Evaluated, Settlement, Work
from edaforge.support import clock
from edaforge.support.blas import single_threaded_blas
from edaforge.support.errors import InputError
from edaforge.support.failures import CallFailed
from edaforge.support.signals import Breakable, InterruptsHeld

_TICK_SECONDS = 0.1
_BLOCKS_AHEAD_PER_WORKER = 4
# Shorter work has no sums that BLAS would split among threads.
_BLAS_SECONDS = 1e-3


class Evaluator:
    """`add` takes rows, and each `advance` leaves some of their outcomes in `settled`.

    Rows go into the backend's stream, or into one `map` if it has none or they are compiled work.
    Those too cheap to hand over are evaluated in this thread, while a second one keeps watch.
    """

    def __init__(
        self,
        objective: Shared[Objective],
        backend: Backend,
        settings: Settings,
        constraint_count: ConstraintCount,
        *,
        is_stored: bool = False,
        isolate: bool = False,
    ) -> None:
        problem, encoding = objective.value.problem, objective.value.encoding
        self._objective, self._backend, self._settings = objective, backend, settings
        self._problem, self._is_stored, self._isolate = problem, is_stored, isolate
        self._timeout = settings.timeout or problem.timeout
        self.is_tolerant = (settings.failure or problem.failure) == "worst"
        #: The `clock.now()` after which no call starts.
        self.deadline = math.inf
        self.settled = Settlement(encoding, constraint_count, objective.value.count)
        self._pace = Pace(problem, encoding.space.n)
        self._are_bits = RowPacking.of(encoding.space).bits == 1
        self._stream = None if problem.compiled else backend.stream(evaluate_block, objective)
        self._uses_map = self._stream is None and type(backend).map is not Backend.map
        self._queue: deque[Work] = deque()
        self._under_way: dict[Future, Work] = {}
        #: What this thread is in the middle of: a block of its own and since when, or a `map`.
        self._here: tuple[Work, Calls, float] | None = None
        self._mapped: tuple[list[Work], dict[int, Measurements]] = ([], {})
        self._stopped_at: float | None = None
        self._held, self._own_calls = InterruptsHeld(), Breakable()
        self._watching, self._closed = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        is_timed = self._settings.max_time is not None and not self._problem.compiled
        if self._stream is not None or is_timed:
            threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        if self._stream is not None:
            self._stream.close()

    @property
    def is_busy(self) -> bool:
        """Whether any row that it was given lacks its outcome."""
        return bool(self._queue or self._under_way)

    @property
    def wants_rows(self) -> bool:
        """The batches of a vectorised objective must not depend on timing, so they come in turn."""
        return self._problem.row_by_row or not self.is_busy

    def add(self, ids: np.ndarray, rows: Rows, *, is_retry: bool = False) -> None:
        """Have these rows evaluated. A retry that fails does not stop the run."""
        if len(ids):
            self._queue.append(Work(ids, rows, self._pace.rows_per_call(len(ids)), is_retry))

    def advance(self, may_work: bool = True) -> None:
        """Get some rows evaluated, or wait a moment. `may_work` lets an MPI manager join in."""
        stream = self._stream
        if self._queue and not (self._under_way and clock.now() >= self.deadline):
            if self._uses_map:
                self._map()
            elif stream is not None and self._should_share(stream):
                self._hand_over(stream, _BLOCKS_AHEAD_PER_WORKER * stream.workers)
            elif stream is None or len(self._under_way) < stream.workers:
                self._evaluate_here()
        if stream is not None and self._under_way:
            if not self.settled.finished:
                with _unless(self._own_calls.error), self._own_calls:
                    stream.wait(_TICK_SECONDS, may_work)
            with self._held:
                self._collect()

    def stop(self) -> None:
        """Start no further call. `advance` then waits for those under way, until `is_overdue`."""
        self._stopped_at = self._stopped_at or clock.now()
        self._queue.clear()
        if self._stream is not None:
            self._stream.withdraw()

    @property
    def is_overdue(self) -> bool:
        """Whether the run has ended, and has waited long enough for the calls under way."""
        ended = [] if self._stream is None else list(self._stream.ended)
        has_error = bool(self.settled.errors) or any(map(self._is_fatal, ended))
        # Without any value there is no result, and no telling a slow call from one that hangs.
        has_value = self._pace.is_known or bool(ended) or self._has_value_here()
        if self._stopped_at is None and (has_error or clock.now() >= self.deadline):
            self._stopped_at = clock.now()
        if self._stopped_at is None or not (has_error or has_value):
            return False
        patience = GRACE_SECONDS if has_error else max(GRACE_SECONDS, 2 * self._pace.longest_call)
        return clock.now() >= self._stopped_at + patience

    def give_up(self) -> None:
        """Count the calls that are still under way as timed out."""
        for future, work in self._under_way.items():
            is_one_call = len(work.ids) <= work.rows_per_call
            if is_one_call and self._stream is not None and self._stream.is_running(future):
                self.settled.add_loss(work, self._own_calls.error, True, 0)
        self._under_way.clear()

    def unsettled(self) -> list[Evaluated]:
        """For any thread: the outcomes that exist, but that `advance` has not yet come to."""
        here, (mapped, outputs) = self._here, self._mapped
        blocks = [(mapped[index], output, False) for index, output in outputs.copy().items()]
        if here is not None:
            with contextlib.suppress(InputError):
                blocks.append((here[0], here[1].so_far(), here[1].error is None))
        for future, work in self._under_way.copy().items():
            output, error = _outcome_of(future) if future.done() else (None, None)
            blocks += [] if output is None else [(work, output, error is None)]
        return list(filter(None, (self.settled.fit_to_store(*block) for block in blocks)))

    def _block(self, work: Work, *, must_start: bool, timeout: float | None) -> RowBlock:
        tolerant, deadline = self._tolerates(work), clock.wall_time(self.deadline)
        return RowBlock(
            work.rows, work.rows_per_call, tolerant, timeout, deadline, must_start, self._are_bits
        )

    def _tolerates(self, work: Work) -> bool:
        return self.is_tolerant or work.is_retry

    def _take(self, count: int) -> Work:
        work = self._queue.popleft()
        if count < len(work.ids):
            self._queue.appendleft(work.part(count))
        return work.part(0, count)

    def _needs_isolation(self, stream: Stream) -> bool:
        may_fail = self._isolate or self._timeout or self._tolerates(self._queue[0])
        return stream.isolates and bool(may_fail)

    def _goes_singly(self, stream: Stream) -> bool:
        """In a block that goes elsewhere, a call that hangs or crashes takes the others along."""
        return self._is_stored or self._needs_isolation(stream)

    def _should_share(self, stream: Stream) -> bool:
        pace, settings, first = self._pace, self._settings, self._queue[0]
        could_hang = settings.asynchronous or (settings.max_time and not self._own_calls.works)
        could_crash = self._needs_isolation(stream) or (stream.isolates and not pace.is_proven)
        if not stream.grain or could_crash or (could_hang and stream.workers > 1):
            return stream.is_ready(math.inf, 0.0, patient=True)
        rows = sum(len(work.ids) for work in (*self._queue, *self._under_way.values()))
        is_alone = rows <= first.rows_per_call and (settings.in_flight or 1) == 1
        in_block = first.rows_per_call if self._goes_singly(stream) else len(first.ids)
        if stream.workers == 1 or is_alone or not pace.is_worth_sharing(stream, rows, in_block):
            return False
        return pace.is_ready(stream, rows)

    def _hand_over(self, stream: Stream, most: int) -> None:
        pace = self._pace
        kills = stream.isolates and not stops_itself(self._problem)
        within, outside = (None, self._timeout) if kills else (self._timeout, None)
        may_be_given_up = self.deadline < math.inf and pace.row_seconds >= stream.grain
        while self._queue and len(self._under_way) < most:
            size = self._queue[0].rows_per_call
            if not (may_be_given_up or self._goes_singly(stream)):
                size = pace.rows_in_message(stream, len(self._queue[0].ids), size)
            with self._held:
                work = self._take(size)
                block = self._block(work, must_start=not self._under_way, timeout=within)
                self._under_way[stream.start(block, outside)] = work

    def _evaluate_here(self) -> None:
        pace, first = self._pace, self._queue[0]
        has_workers = self._stream is not None and self._stream.workers > 1
        is_trial = has_workers and not pace.is_known
        work = self._take(first.rows_per_call if is_trial else pace.rows_here(len(first.ids)))
        block = self._block(work, must_start=True, timeout=self._timeout)
        calls, started = Calls(self._objective.value, block), time.perf_counter()
        # Pinned as on the workers, so that a call's sums do not depend on where it runs.
        pins = has_workers and pace.row_seconds * len(work.ids) > _BLAS_SECONDS
        self._here, error = (work, calls, started), None
        try:
            with single_threaded_blas() if pins else _NOTHING, self._own_calls:
                measured = calls.run()
        except Unfinished as stop:
            measured, error = stop.partial, stop.error
        finally:
            with self._watching:
                self._here = None
        with self._held:
            self._backend.local_seconds += time.perf_counter() - started
            self._collect()  # first, since an error there may be why this block was broken off
            self._settle(work, measured, error)

    def _map(self) -> None:
        pace, backend, work = self._pace, self._backend, self._queue.popleft()
        if self._problem.row_by_row and not pace.is_known:
            self._queue.appendleft(work)
            work = self._take(backend.workers)  # One row for each shows what a row costs.
        count = len(work.ids)
        size = pace.rows_in_mapped_block(backend, count, work.rows_per_call)
        parts = [work.part(start, start + size) for start in range(0, count, size)]
        blocks = [self._block(p, must_start=p is parts[0], timeout=self._timeout) for p in parts]
        outputs: dict[int, Measurements] = {}
        self._mapped, error = (parts, outputs), None
        try:
            backend.map(
                evaluate_block,
                self._objective,
                blocks,
                seconds=pace.row_seconds * count if pace.is_known else None,
                interpreted=not self._problem.compiled,
                finished=outputs,
            )
        except BaseException as caught:
            error = caught
        with self._held:
            # A copy, since a block that the backend gave up on may still end in another thread.
            self._mapped, outputs = ([], {}), outputs.copy()
            if error is None and sum(map(len, outputs.values())) == count:
                with contextlib.suppress(InputError):  # It comes again below, and is kept there.
                    whole = join_checked([outputs[index] for index in range(len(parts))])
                    self._settle(work, whole, None)
                    return
            for index in reversed(range(len(parts))):
                self._settle(parts[index], outputs.get(index), error)
            if error is not None and not outputs:
                self.settled.errors.append(error)

    def _collect(self) -> None:
        while self._stream is not None and self._stream.ended:
            self._settle_future(self._stream.ended.popleft())

    def _settle_future(self, future: Future) -> None:
        if (work := self._under_way.pop(future, None)) is None:
            return
        measured, error = _outcome_of(future)
        if measured is not None or error is None:
            self._settle(work, measured, error)
        elif isinstance(error, CallFailed):
            calls_before = getattr(error, "calls_before", 0)
            self.settled.add_loss(work, error, self._tolerates(work), calls_before)
        else:
            self.settled.add_error(work, error)

    def _settle(
        self, work: Work, measured: Measurements | None, error: BaseException | None
    ) -> None:
        count = 0 if measured is None else len(measured)
        if count < len(work.ids) and self._stopped_at is None:
            self._queue.appendleft(work.part(count))
        if measured is not None:
            self._pace.note(measured, work.rows_per_call)
            has_timed_out = error is self._own_calls.error and not self.settled.errors
            self.settled.add(work, measured, None if has_timed_out else error)

    def _is_fatal(self, future: Future) -> bool:
        measured, error = _outcome_of(future)
        if (work := self._under_way.get(future)) is None or error is None:
            return False
        return not (measured is None and isinstance(error, CallFailed) and self._tolerates(work))

    def _has_value_here(self) -> bool:
        return (here := self._here) is not None and here[1].has_ended_a_call

    def _watch(self) -> None:
        """A call in the caller's thread must hold up neither the workers nor the end of the run."""
        stream = self._stream
        while not self._closed.wait(_TICK_SECONDS):
            if self.is_overdue:
                self._own_calls.break_off()
            with self._watching:
                is_slow = self._here and time.perf_counter() - self._here[2] > SHORT_BLOCK_SECONDS
                if stream and stream.workers > 1 and is_slow and self._stopped_at is None:
                    # Any error comes again when the caller tries the same.
                    with contextlib.suppress(Exception):
                        if self._queue and stream.is_ready(math.inf, 0.0, patient=False):
                            # The caller counts as one of the workers.
                            self._hand_over(stream, len(stream.ended) + stream.workers - 1)


_NOTHING = contextlib.nullcontext()


@contextlib.contextmanager
def _unless(expected: BaseException) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if error is not expected:
            raise


def _outcome_of(future: Future) -> tuple[Measurements | None, BaseException | None]:
    """The output and the error of a block. It has neither if it never ran."""
    if future.cancelled():
        return None, None
    error = future.exception()
    if isinstance(error, Unfinished):
        return error.partial, error.error
    return (future.result(), None) if error is None else (None, error)
