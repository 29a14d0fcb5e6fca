"""Takes evaluations from any thread, and has them on disk within a second."""

import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from edaforge.data.blocks import Block, columns_of, size_of, taken
from edaforge.data.journal import Journal
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.run.coordinator import Coordinator
from edaforge.storage.journal_files import JournalWriter, new_sitting

Finished = Callable[[], Iterable[tuple[np.ndarray, Rows, Measurements]]]

SECONDS_BETWEEN_BLOCKS = 0.25
# A slow call is written at once, since the next may hold the interpreter's lock for hours.
_SLOW_SECONDS, _FEW_ROWS = 0.05, 64
#: Past this, the run waits for the disk.
_MOST_WAITING_BYTES = 1 << 27
#: This much is written without waiting, while the processor's cache still has it.
_EARLY_BYTES = 1 << 22
_BLOCK_BYTES = 1 << 24


class Recorder:
    """One thread appends to the journal's files, and another waits for the disk."""

    def __init__(self, folder: Path, coordinator: Coordinator) -> None:
        self.sitting = new_sitting()
        self.finished: Finished | None = None
        #: What a thread of ours ran into.
        self.failure: BaseException | None = None
        self._coordinator, self._journal = coordinator, coordinator.context.journal
        self._writer = JournalWriter(folder, self.sitting)
        self._no_rows = self._journal.packing.pack(coordinator.context.pending[:0])
        self._waiting: list[tuple[np.ndarray, np.ndarray, Measurements]] = []
        # Two buffers take turns, since fresh memory costs more than the copy.
        self._waiting_rows, self._spare_rows, self._waiting_bytes = bytearray(), bytearray(), 0
        self._unwritten: list[Block] = []
        self._watched_ids: set[int] = set()
        self._taking, self._writing = threading.Lock(), threading.Lock()
        self._written_at, self._is_synced = 0.0, True
        self._is_closing, self._alarms = False, (threading.Event(), threading.Event())
        self._threads = [
            threading.Thread(target=self._repeat, args=job, name="edaforge-journal", daemon=True)
            for job in zip((self._append_finished, self._sync), self._alarms, strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def record(self, ids: np.ndarray, rows: Rows, measured: Measurements) -> None:
        """Take evaluations of open batches. Their rows are copied."""
        if not len(ids):
            return
        self._take(ids, rows, measured)
        is_slow = len(ids) <= _FEW_ROWS and time.monotonic() - self._written_at > _SLOW_SECONDS
        if self._waiting_bytes > _MOST_WAITING_BYTES or (is_slow and not self._writing.locked()):
            try:
                self.flush()
            except OSError as error:
                self.failure = error  # the optimizer must still be told

    def _take(self, ids: np.ndarray, rows: Rows, measured: Measurements) -> None:
        sources = self._coordinator.open_rows.sources_of(ids)
        packed = np.ascontiguousarray(self._journal.packing.pack(rows), self._no_rows.dtype)
        with self._taking:
            start, self._waiting_bytes = self._waiting_bytes, self._waiting_bytes + packed.nbytes
            if self._waiting_bytes > len(self._waiting_rows):
                self._waiting_rows = self._waiting_rows[:start] + bytearray(self._waiting_bytes)
            memoryview(self._waiting_rows)[start : self._waiting_bytes] = packed.data.cast("B")
            self._waiting.append((ids, sources, measured))
        if self._waiting_bytes > _EARLY_BYTES:
            self._alarms[0].set()

    def record_journal(self, journal: Journal, numbers: np.ndarray) -> None:
        """Write evaluations that did not come through `record`, by their rising numbers."""
        columns, step = journal.columns(), max(_BLOCK_BYTES // self._no_rows.shape[1] // 8, 1)
        without_rows, kept = numbers[numbers < journal.first], numbers[numbers >= journal.first]
        with self._writing:
            if len(without_rows):
                self._append(taken(columns, without_rows))
            for start in range(0, len(kept), step):
                part = kept[start : start + step]
                rows = self._journal.packing.pack(journal.rows(part))
                self._append(taken(columns, part) | {"x": rows})

    def record_block(self, block: Block) -> None:
        """Write evaluations of open batches that were stored before."""
        if size_of(block):
            with self._writing:
                self._append(block | {"x": self._journal.packing.pack(block["x"])})

    def flush(self) -> None:
        """Append all that was taken."""
        with self._writing:
            with self._taking:
                waiting, self._waiting = self._waiting, []
                rows, size = self._waiting_rows, self._waiting_bytes
                self._waiting_rows, self._waiting_bytes = self._spare_rows, 0
                self._spare_rows = bytearray()
            if waiting:
                self._unwritten.append(self._block(waiting, memoryview(rows)[:size]))
            while self._unwritten:
                self._append(self._unwritten[0])
                del self._unwritten[0]
            self._spare_rows = rows

    def _block(
        self, waiting: list[tuple[np.ndarray, np.ndarray, Measurements]], rows: memoryview
    ) -> Block:
        ids, sources, parts = zip(*waiting, strict=True)
        measured = Measurements.join(parts)
        packed = np.frombuffer(rows, self._no_rows.dtype).reshape(len(measured), -1)
        # Only the verdict on an equality looks inside the rows.
        read = packed if measured.equalities is None else self._journal.packing.unpack(packed)
        block = columns_of(self._coordinator.scored(read, measured), measured) | {"x": packed}
        return block | {"id": np.concatenate(ids), "source": np.concatenate(sources)}

    def _append(self, block: Block) -> None:
        self._writer.append(block, self._journal.source_names)
        self._written_at, self._is_synced = time.monotonic(), False

    def make_durable(self) -> None:
        """Return once the disk has all that was taken."""
        self.flush()
        self._writer.sync()

    def drop_rows_before(self, first_id: int) -> None:
        """Let go of rows that no checkpoint refers to any more."""
        with self._writing:
            self._writer.drop_rows_before(first_id)

    def _repeat(self, job: Callable[[], None], alarm: threading.Event) -> None:
        while not self._is_closing:
            alarm.wait(SECONDS_BETWEEN_BLOCKS)
            alarm.clear()
            try:
                job()
            except Exception as error:
                self.failure = error

    def _append_finished(self) -> None:
        seen: set[int] = set()
        for ids, rows, measured in self.finished() if self.finished else ():
            listed = ids.tolist()
            is_new = np.array([number not in self._watched_ids for number in listed], bool)
            seen.update(listed)
            if is_new.any():
                self._take(ids[is_new], rows[is_new], measured.take(is_new))
        self._watched_ids = seen
        self.flush()

    def _sync(self) -> None:
        if not self._is_synced:
            self._is_synced = True
            self._writer.sync()

    def close(self) -> None:
        """Write what is left, and end the threads."""
        self._is_closing = True
        for alarm in self._alarms:
            alarm.set()
        try:
            for thread in self._threads:
                thread.join()
            self._append_finished()
            self._sync()
        finally:
            self._writer.close()
