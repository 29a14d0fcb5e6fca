"""One `map` call, as blocks that workers claim until none is left."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from edaforge.parallel.backend import Shared, Unfinished
from edaforge.parallel.shipping import PackedError

#: How long blocks that are under way may take to finish after an error or Ctrl-C.
GRACE_SECONDS = 2.0
# Short batches let a failed job stop soon, and leave little work stuck behind a slow block.
_LONGEST_BATCH_SECONDS = 0.1
#: Beside a block that is longer, a message or a look at the workers costs nothing.
SHORT_BLOCK_SECONDS = 0.2


def batch_size(count: int, each: float, workers: int, grain: float) -> int:
    """How many of `count` items, of `each` seconds, to put in one message to one of `workers`.

    Batches shrink as the items run out, so that all workers end together, but not below a grain.
    """
    each = max(each, 1e-9)
    guided = min(count / (2 * workers), _LONGEST_BATCH_SECONDS / each)
    worthwhile = min(grain / each, count / workers)
    return max(1, round(max(guided, worthwhile)))


@dataclass(eq=False)
class Job:
    """Any thread may claim blocks, store their outputs in `finished`, or `fail` the job."""

    task: Callable[[Any, Any], Any]
    common: Shared
    blocks: Sequence[Any]
    interpreted: bool = False
    #: The estimated serial time of all the blocks.
    seconds: float = math.inf
    finished: dict[int, Any] = field(default_factory=dict)
    #: The first error, after which nothing more can be claimed.
    error: BaseException | None = None
    _claimed: int = 0
    _give_up_at: float = math.inf
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def unclaimed(self) -> int:
        """How many blocks can still be claimed."""
        return len(self.blocks) - self._claimed

    @property
    def seconds_per_block(self) -> float:
        """The estimated time of one block. It is infinite while nothing is known."""
        return self.seconds / max(len(self.blocks), 1)

    def batch_size(self, workers: int, grain: float) -> int:
        """How many blocks to put in the next message."""
        return batch_size(self.unclaimed, self.seconds_per_block, workers, grain)

    def claim(self, count: int = 1) -> range:
        """The numbers of the next `count` blocks, or of as many as are left."""
        with self._lock:
            first = self._claimed
            self._claimed = min(first + count, len(self.blocks))
            return range(first, self._claimed)

    def fail(self, error: BaseException) -> None:
        """Hand out no more blocks. A second Ctrl-C ends the wait for those under way."""
        with self._lock:
            self._claimed = len(self.blocks)
            if self.error is None:
                self.error, self._give_up_at = error, time.monotonic() + GRACE_SECONDS
            elif isinstance(error, KeyboardInterrupt):
                self._give_up_at = 0.0

    def abandoned(self) -> bool:
        """Whether the job has failed and the blocks still under way are no longer awaited."""
        return time.monotonic() >= self._give_up_at

    def run_next(self) -> bool:
        """Run one block in this thread. False if there was none left."""
        for index in self.claim():
            self.run(index)
            return True
        return False

    def run(self, index: int) -> None:
        """Run a claimed block in this thread."""
        try:
            self.finished[index] = self.task(self.common.value, self.blocks[index])
        except Unfinished as stop:
            self.finished[index] = stop.partial
            self.fail(stop.error)
        except BaseException as error:
            self.fail(error)

    def take(
        self, batch: Sequence[int], outputs: dict[int, Any], error: PackedError | None
    ) -> None:
        """Record what another process made of a batch, numbered by position in that batch."""
        self.finished.update((batch[position], output) for position, output in outputs.items())
        if error is not None:
            self.fail(error.unpack())

    def wait(self, done: Callable[[], bool]) -> None:
        """Call `done`, which blocks briefly, until it is true or the job is abandoned."""
        while True:
            try:
                if done() or self.abandoned():
                    return
            except KeyboardInterrupt as interrupt:
                self.fail(interrupt)

    def outputs(self) -> list[Any]:
        """The blocks' outputs in order, unless there is an error to raise."""
        if self.error is not None:
            raise self.error
        return [self.finished[index] for index in range(len(self.finished))]
