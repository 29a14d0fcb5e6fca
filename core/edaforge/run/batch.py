"""The rows of one proposal, from when they are proposed until all have a value."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edaforge.data.history import PhaseClock
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows, rows_at
from edaforge.support.storable import storable


@storable
@dataclass(eq=False)
class Batch:
    """Values may arrive in any order and any number of parts, with the same outcome.

    Its rows are the user's starting points, the proposal, and then any that the run adds: repeats
    that measure noise, or one new solution. Those that cost an evaluation have ids, in a row.
    """

    x: Rows
    #: The code of each row's source in the journal.
    sources: np.ndarray
    #: The positions of the rows that cost an evaluation. The id of `fresh[i]` is `first_id + i`.
    fresh: np.ndarray
    first_id: int
    #: The number of starting points, and of the proposal's rows that follow them.
    starts: int = 0
    proposed: int = 0
    #: The number of rows that the search proposed, before a budget cut them; None if not asked.
    asked: int | None = None
    repeats: int = 0
    memo: Any = None
    is_generation: bool = True
    #: A hash of each row's solution, if solutions that are known are looked up.
    keys: np.ndarray | None = None
    #: What the search wants in the history.
    notes: dict[str, float] = field(default_factory=dict)
    marked: dict[str, int] = field(default_factory=dict)
    phases: PhaseClock = field(default_factory=PhaseClock)

    def __post_init__(self) -> None:
        #: The places in `fresh` that have no value yet, in rising order.
        self.waiting = np.arange(len(self.fresh))
        self._places: list[np.ndarray] = []
        self._measured: list[Measurements] = []

    @property
    def end_id(self) -> int:
        """The id after its last."""
        return self.first_id + len(self.fresh)

    @property
    def first_waiting_id(self) -> int:
        """The lowest id without a value, or `end_id`."""
        return self.first_id + int(self.waiting[0]) if len(self.waiting) else self.end_id

    def rows(self, places: np.ndarray) -> Rows:
        """The rows at these rising places in `fresh`. All of them need no copy."""
        return self.x if len(places) == len(self.x) else rows_at(self.x, self.fresh[places])

    def cut(self, count: int) -> None:
        """Keep only the first rows."""
        self.x, self.sources = self.x[:count], self.sources[:count]
        self.fresh, self.starts = self.fresh[:count], min(self.starts, count)
        self.proposed = count - self.starts

    def extend(self, rows: np.ndarray, source: int) -> None:
        """Add rows that cost an evaluation, with their source's code."""
        self.fresh = np.append(self.fresh, len(self.x) + np.arange(len(rows)))
        self.x = np.vstack((self.x, rows))
        self.sources = np.append(self.sources, np.full(len(rows), source, np.uint16))

    def replace(self, places: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> None:
        """Let other rows, with these keys, take the place of waiting ones."""
        self.x = np.array(self.x)  # the search may still hold the array
        self.x[self.fresh[places]] = rows
        if self.keys is not None:
            self.keys[self.fresh[places]] = keys

    def record(self, places: np.ndarray, measured: Measurements) -> None:
        """Store the outcomes of waiting rows."""
        self._places.append(places)
        self._measured.append(measured)
        if len(places) == len(self.waiting):
            self.waiting = self.waiting[:0]
        else:
            self.waiting = np.delete(self.waiting, np.searchsorted(self.waiting, places))

    def told(self) -> tuple[np.ndarray, Measurements]:
        """The places that have a value, in rising order, and their outcomes."""
        if not self._places:
            return self.waiting[:0], Measurements(np.empty(0))
        places = self._places[0] if len(self._places) == 1 else np.concatenate(self._places)
        measured = Measurements.join(self._measured)
        if np.count_nonzero(places[1:] < places[:-1]):
            order = places.argsort()
            places, measured = places[order], measured.take(order)
        self._places, self._measured = [places], [measured]
        return places, measured


def sources_of(batches: Sequence[Batch], ids: np.ndarray) -> np.ndarray:
    """The code of each row's source."""
    sources, low, high = np.zeros(len(ids), np.uint16), ids.min(), ids.max()
    for batch in batches:
        if batch.first_id <= low and high < batch.end_id:
            return batch.sources[batch.fresh[ids - batch.first_id]]
        if batch.first_id <= high and low < batch.end_id:
            inside = (ids >= batch.first_id) & (ids < batch.end_id)
            sources[inside] = batch.sources[batch.fresh[ids[inside] - batch.first_id]]
    return sources


def are_repeats(batches: Sequence[Batch], ids: np.ndarray) -> np.ndarray:
    """Which of these rows only measure the noise of an earlier solution."""
    repeats = [range(batch.end_id - batch.repeats, batch.end_id) for batch in batches]
    return np.isin(ids, [number for numbers in repeats for number in numbers])
