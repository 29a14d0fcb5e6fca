"""When the search is asked and told, with many evaluations in flight."""

import math
from collections.abc import Callable

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.run.batch import Batch
from edaforge.run.coordinator import Coordinator
from edaforge.run.limits import Limits

# A batch is given up once later rows outnumber it, and all that is pending, this many times.
_PATIENCE_FOR_LOST_ROWS = 8

#: Takes a batch in, and returns whether the run should end there. A schedule that kept it would
#: form a cycle with its optimizer, and a finished run's memory would wait for the collector.
Closing = Callable[[Batch], bool]


class Schedule:
    """Outcomes are released in the order of their ids, however they arrive.

    The search is asked whenever fewer than `in_flight` rows are unreleased, and told whenever a
    batch's last row is released. So its course depends on the outcomes alone, and not on timing.
    Under `asynchronous`, or `ask(n)`, a batch that is complete need not wait for older ones.
    """

    limits: Limits

    def __init__(self, coordinator: Coordinator, in_flight: int, asynchronous: bool) -> None:
        self._coordinator = coordinator
        self._in_flight, self._asynchronous = in_flight, asynchronous
        #: The ids below these have been released, and have been given to the caller.
        self.released = self.handed = 0
        #: The run has ended at a batch. No more is released until the caller asks to go on.
        self.halted = False
        #: The caller has asked for a number of rows, and so keeps the evaluations going itself.
        self.by_count = False

    @property
    def is_ordered(self) -> bool:
        """Whether timing has no say in the result."""
        return not (self._asynchronous or self.by_count)

    @property
    def is_draining(self) -> bool:
        """Whether rows that may have been started before the halt still lack their values.

        All of them are evaluated, or else `nfev` would depend on timing.
        """
        return self.halted and self.is_ordered and len(self._due()[0]) > 0

    def ask_due(self, first_id: int, close: Closing) -> tuple[np.ndarray, Rows]:
        """The ids and rows that should be under way now, from `first_id` on."""
        if not self.is_draining:
            self.halted = False
            self._advance(close, may_ask=True)
        return self._hand_out(*self._due(first_id))

    def ask_count(self, count: int, close: Closing) -> tuple[np.ndarray, Rows]:
        """The ids and rows of `count` rows that the caller has not had, as far as there are any."""
        self.by_count, self.halted = True, False
        self._close_complete(close)
        while (lacking := count - len(self.waiting(self.handed)[0])) > 0:
            if self._unclaimed() <= 0 or not self._coordinator.open(lacking, self._unclaimed()):
                break
        return self._hand_out(*self.waiting(self.handed, most=count))

    def record(self, ids: np.ndarray, measured: Measurements, close: Closing) -> None:
        """Take in the outcomes of waiting rows, and tell the search what can be released."""
        batches = self._coordinator.batches if len(ids) else []
        low, high = (ids.min(), ids.max()) if len(batches) > 1 else (0, 0)
        for batch in batches:
            if len(batches) == 1 or (batch.first_id <= low and high < batch.end_id):
                batch.record(ids - batch.first_id, measured)
                break
            if batch.first_id <= high and low < batch.end_id:
                inside = (ids >= batch.first_id) & (ids < batch.end_id)
                if inside.any():
                    batch.record(ids[inside] - batch.first_id, measured.take(inside))
        self._advance(close, may_ask=False)

    def waiting(
        self, first_id: int = 0, end_id: float = np.inf, most: float = np.inf
    ) -> tuple[np.ndarray, Rows]:
        """The ids and rows without a value in a range of ids, as far as the budget goes."""
        budget = self.limits.remaining(self._coordinator.nfev())
        all_ids, all_rows = [], []
        for batch in self._coordinator.batches:
            places = batch.waiting[: int(min(len(batch.waiting), budget))]
            budget -= len(places)
            if first_id >= batch.end_id or end_id <= batch.first_id:
                continue
            if first_id > batch.first_id or end_id < batch.end_id:
                ends = places.searchsorted((first_id - batch.first_id, end_id - batch.first_id))
                places = places[ends[0] : ends[1]]
            if len(places := places[: int(min(len(places), most))]):
                most -= len(places)
                all_ids.append(batch.first_id + places)
                all_rows.append(batch.rows(places))
        if len(all_ids) == 1:
            return all_ids[0], all_rows[0]
        if not all_ids:
            return np.empty(0, np.int64), self._coordinator.context.pending[:0]
        return np.concatenate(all_ids), np.concatenate(all_rows)

    def _due(self, first_id: int = 0) -> tuple[np.ndarray, Rows]:
        batches = self._coordinator.batches
        if not batches or not self.is_ordered:
            return self.waiting(first_id)
        if self.halted:
            return self.waiting(first_id, self.released + self._in_flight)
        oldest = batches[0]
        return self.waiting(first_id, max(oldest.end_id, oldest.first_waiting_id + self._in_flight))

    def _hand_out(self, ids: np.ndarray, rows: Rows) -> tuple[np.ndarray, Rows]:
        if len(ids):
            self.handed = max(self.handed, int(ids[-1]) + 1)
        return ids, rows

    def _advance(self, close: Closing, may_ask: bool) -> None:
        if self._asynchronous or (self.by_count and may_ask):
            self._close_complete(close)
            while may_ask and not self.halted and self._open(self._in_flight - self._unanswered()):
                pass
        else:
            self._release_in_order(close, may_ask)

    def _release_in_order(self, close: Closing, may_ask: bool) -> None:
        coordinator = self._coordinator
        while not self.halted:
            room = self._in_flight - (coordinator.next_id - self.released)
            if not coordinator.batches:
                self.released, room = coordinator.next_id, self._in_flight
            if room > 0 and not may_ask and not self.by_count and self._may_open():
                return
            if may_ask and self._open(room):
                continue
            if not coordinator.batches:
                return
            oldest = coordinator.batches[0]
            # Release up to the next event: the end of a batch, or room for another proposal.
            event = min(oldest.end_id, self.released + 1 - room) if room <= 0 else oldest.end_id
            if oldest.first_waiting_id < event:
                return
            self.released = event
            if event == oldest.end_id:
                self.halted = close(oldest)

    def _close_complete(self, close: Closing) -> None:
        coordinator, unanswered = self._coordinator, self._unanswered()
        for batch in list(coordinator.batches):
            later = min(self.handed, coordinator.next_id) - batch.end_id
            is_lost = self.by_count and later > _PATIENCE_FOR_LOST_ROWS * (
                len(batch.x) + unanswered
            )
            if is_lost or not len(batch.waiting):
                self.halted |= close(batch)

    def _open(self, room: int) -> bool:
        if room <= 0 or not self._may_open():
            return False
        return self._coordinator.open(room, self._unclaimed()) is not None

    def _may_open(self) -> bool:
        coordinator, most = self._coordinator, self.limits.generations
        if self._unclaimed() <= 0:
            return False
        if not coordinator.batches:
            return True
        opened = coordinator.context.generation + len(coordinator.batches)
        is_waiting = coordinator.status.waiting or coordinator.warm_start is not None
        return not is_waiting and (most is None or opened <= most)

    def _unanswered(self) -> int:
        return sum(len(batch.waiting) for batch in self._coordinator.batches)

    def _unclaimed(self) -> float:
        """The evaluations of the budget that no open batch has claimed."""
        if self.limits.max_evaluations is None:
            return math.inf
        return self.limits.remaining(self._coordinator.nfev()) - self._unanswered()
