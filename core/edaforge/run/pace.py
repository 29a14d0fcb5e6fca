"""How long a row takes, and so how rows are cut into blocks and where those run."""

import math

import numpy as np

from edaforge.data.measurements import CallStatus, Measurements
from edaforge.parallel.backend import Backend
from edaforge.parallel.job import SHORT_BLOCK_SECONDS, batch_size
from edaforge.parallel.stream import Stream
from edaforge.run.calls import BLOCK_SECONDS
from edaforge.steps.interfaces import Problem

# The most cells in one block, so that its 8-byte copy stays small.
_BLOCK_CELLS = 1 << 19
# The same for a call of a compiled objective, whose rows may have to be unpacked.
_COMPILED_CELLS, _FEWEST_COMPILED_ROWS = 1 << 22, 256
# The blocks of a `map` are many and short, so that rows of uneven cost balance and a failed run
# stops soon, but long enough to hide what a block costs.
_BLOCKS_PER_WORKER = 16
_SHORTEST_BLOCK_SECONDS = 1e-3
_LONGEST_BLOCK_SECONDS = 1e-2
# All earlier rows together weigh as much as this many new ones.
_ROWS_REMEMBERED = 8
# Such a call may be one that can crash, so it is worth waiting for a worker process to take it.
_SLOW_ROW_SECONDS = 5e-3
# An objective that has had this many rows without killing its process is unlikely to.
ROWS_TO_PROVE_SAFE = 1000


class Pace:
    """Only `rows_per_call` can change a result, and that reads no clock."""

    def __init__(self, problem: Problem, columns: int) -> None:
        self._problem = problem
        self._most_rows = max(_BLOCK_CELLS // columns, 1)
        self._most_compiled = max(_COMPILED_CELLS // columns, _FEWEST_COMPILED_ROWS)
        #: Infinite until a row has been timed.
        self.row_seconds = math.inf
        #: Of those that ended by themselves; 0 while all have been short.
        self.longest_call = 0.0
        self._weight = self._rows = 0
        #: The seconds of work that the caller did itself, though it was worth sharing.
        self._seconds_kept = 0.0
        self._is_keeping = False
        #: The latest blocks in a row whose rows were slow. A function's first call often is.
        self._slow_blocks = 0

    def note(self, measured: Measurements, rows_per_call: int) -> None:
        """Learn from the outcomes of a block."""
        if measured.seconds is None or not (count := len(measured)):
            return
        total = float(np.add.reduce(measured.seconds))
        if total > max(self.longest_call, SHORT_BLOCK_SECONDS):
            ended = True if measured.status is None else measured.status != CallStatus.TIMEOUT
            longest = measured.seconds.max(initial=0.0, where=ended) * rows_per_call
            self.longest_call = max(self.longest_call, longest)
        earlier = self._weight * self.row_seconds if self._weight else 0.0
        self.row_seconds = max((earlier + total) / (self._weight + count), 1e-12)
        self._slow_blocks = self._slow_blocks + 1 if total >= count * _SLOW_ROW_SECONDS else 0
        self._seconds_kept += total * self._is_keeping
        self._is_keeping = False
        self._weight = min(self._weight + count, _ROWS_REMEMBERED)
        self._rows += count

    @property
    def is_proven(self) -> bool:
        """Whether so many rows have been evaluated that cheap calls may leave their own process."""
        return self._rows >= ROWS_TO_PROVE_SAFE

    @property
    def is_known(self) -> bool:
        """Whether a row has been timed."""
        return self._weight > 0

    def rows_per_call(self, count: int) -> int:
        """For `count` new rows. A vectorised function's sums may depend on its batch."""
        if self._problem.row_by_row:
            return 1
        if self._problem.compiled:
            return min(count, self._most_compiled)
        return -(-count // max(-(-count // self._most_rows), min(16, count // 32), 1))

    def rows_here(self, count: int) -> int:
        """How many of `count` rows to prepare for one block in the caller's own thread."""
        if not self._problem.row_by_row:
            return count
        if self._is_keeping and self._slow_blocks == 1:
            return 1
        timely = 2 * BLOCK_SECONDS / self.row_seconds + 1 if self.is_known else count
        return int(min(count, timely, self._most_rows))

    def is_worth_sharing(self, stream: Stream, rows: int, rows_per_block: int) -> bool:
        """Whether `rows` in all repay the hand-over, in blocks of at most `rows_per_block`."""
        in_all, in_block = rows * self.row_seconds, rows_per_block * self.row_seconds
        return in_all >= 2 * stream.grain and in_block >= stream.grain / 4

    def is_ready(self, stream: Stream, rows: int) -> bool:
        """Whether the workers can take `rows`. It waits for them only if a row here would delay."""
        if self._slow_blocks > 1:
            return stream.is_ready(math.inf, 0.0, patient=True)
        ahead = rows * self.row_seconds if self.is_known else 0.0
        patient = self.row_seconds > SHORT_BLOCK_SECONDS
        self._is_keeping = not stream.is_ready(self._seconds_kept, ahead, patient)
        return not self._is_keeping

    def rows_in_message(self, stream: Stream, count: int, rows_per_call: int) -> int:
        """How many of `count` queued rows go into the stream's next block."""
        each, calls = self.row_seconds * rows_per_call, -(-count // rows_per_call)
        most = max(self._most_rows // rows_per_call, 1)
        return rows_per_call * min(batch_size(calls, each, stream.workers, stream.grain), most)

    def rows_in_mapped_block(self, backend: Backend, count: int, rows_per_call: int) -> int:
        """How many of `count` rows go into each block of a `map`."""
        compiled, seconds = self._problem.compiled, self.row_seconds * count
        if not (compiled or self._problem.row_by_row):
            return rows_per_call
        blocks = backend.workers
        if self.is_known and blocks > 1:
            parts = backend.parts_for(seconds) if compiled else backend.workers
            each = min(int(seconds / parts / _SHORTEST_BLOCK_SECONDS), _BLOCKS_PER_WORKER)
            balanced = parts * each or (parts if compiled else 1)
            blocks = max(balanced, math.ceil(seconds / _LONGEST_BLOCK_SECONDS))
        size = -(-count // blocks)
        return size if compiled else min(size, self._most_rows)
