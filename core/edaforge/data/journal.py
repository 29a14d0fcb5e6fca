"""The journal: every evaluation of a run, in the order in which the search was told of them."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from edaforge.data.measurements import BLANKS, Measurements, with_room, write_rows
from edaforge.data.population import Population
from edaforge.spaces.base import Space

MAX_ROW_BYTES = 1 << 28
#: How many of the best rows outlive the dropping of old ones.
BEST_ROWS_KEPT = 1000
_BLANKS = BLANKS | {"cost": np.inf, "id": -1, "source": 0}


class Journal:
    """Evaluations, numbered from 0. Searches only read it.

    Every value is kept, and so is whether a solution was seen. The rows themselves are kept from
    number `first` on: past 256 MiB the older half is dropped, all but the best among them.
    """

    def __init__(
        self, space: Space, canonical: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        """Rows that `canonical` makes equal, as rounding does, count as one solution."""
        self._canonical = canonical
        self.first = 0
        #: The names of the searches, and of anything else, that rows came from.
        self.source_names: list[str] = []
        self._x = np.empty((0, space.n), space.dtype)
        #: The numbers and rows of the best evaluations before `first`.
        self.early_numbers, self.early_x = np.empty(0, np.int64), self._x
        self._count = 0
        self._columns = {"cost": np.empty(0), "violation": np.empty(0), "values": np.empty(0)}
        self._capacity = 0
        self._most_rows = max(MAX_ROW_BYTES // (space.n * space.dtype.itemsize), 2)
        # Rows are hashed only once somebody looks one up.
        self._keys, self._indexed = np.empty(0, np.uint64), 0
        self._table = np.empty(0, np.int64)

    def __len__(self) -> int:
        return self._count

    @property
    def x(self) -> np.ndarray:
        """The kept rows: `x[i]` is evaluation `first + i`."""
        return self._x[: self._count - self.first]

    @property
    def cost(self) -> np.ndarray:
        """The cost of every evaluation, as in a `Population`."""
        return self._columns["cost"][: self._count]

    @property
    def violation(self) -> np.ndarray:
        """The summed violation of every evaluation, as in a `Population`."""
        return self._columns["violation"][: self._count]

    @property
    def constraints(self) -> np.ndarray:
        """A column for each inequality, feasible at 0 or less. It is NaN where a call failed."""
        return self._matrix("constraints")

    @property
    def equalities(self) -> np.ndarray:
        """A column for each equality, feasible at 0. It is NaN where a call failed."""
        return self._matrix("equalities")

    def _matrix(self, name: str) -> np.ndarray:
        column = self.column(name)
        return np.empty((self._count, 0)) if column is None else column

    def column(self, name: str) -> np.ndarray | None:
        """`id`, `source` or a column of `Measurements`; None if no evaluation has filled it."""
        column = self._columns.get(name)
        return None if column is None else column[: self._count]

    def since(self, number: int = 0) -> Population:
        """The kept evaluations from `number` on, without a copy."""
        start = max(number, self.first)
        return Population(self.x[start - self.first :], self.cost[start:], self.violation[start:])

    def source_code(self, name: str) -> int:
        """The number that stands for `name` in the column `source`."""
        if name not in self.source_names:
            self.source_names = [*self.source_names, name]
        return self.source_names.index(name)

    def find(self, rows: np.ndarray) -> np.ndarray:
        """The number of each row's first evaluation, or -1."""
        return self.find_keys(self.keys_of(rows))

    def keys_of(self, rows: np.ndarray) -> np.ndarray:
        """A hash of each row's solution."""
        from edaforge.support.hashing import row_keys

        rows = np.asarray(rows, self._x.dtype)
        return row_keys(self._canonical(rows) if self._canonical and len(rows) else rows)

    def find_keys(self, keys: np.ndarray) -> np.ndarray:
        """As `find`, for rows that are already hashed."""
        from edaforge.support.hashing import EMPTY, probe

        self._index()
        found = np.empty(len(keys), np.int64)
        probe(self._table, self._keys, keys, found, EMPTY)
        return found

    def add(
        self,
        evaluated: Population,
        measured: Measurements | None = None,
        *,
        ids: np.ndarray | None = None,
        sources: np.ndarray | None = None,
        keys: np.ndarray | None = None,
    ) -> None:
        """Append evaluations. `keys` spares hashing the rows again."""
        if not len(evaluated):
            return
        if len(self.x) + len(evaluated) > self._most_rows:
            self._drop_older_rows()
        start, stop = self._count, self._count + len(evaluated)
        if stop > self._capacity:
            self._capacity = 2 * stop
        self._x = _appended(self._x, start - self.first, evaluated.x, self._most_rows)
        new = (measured or Measurements(evaluated.cost)).columns()
        new |= {"cost": evaluated.cost, "violation": evaluated.violation}
        for name, rows in (new | {"id": ids, "source": sources}).items():
            if rows is not None:
                buffer = self._columns.get(name) if start else None
                buffer = self._columns[name] = with_room(
                    buffer, rows, self._capacity, _BLANKS[name]
                )
                write_rows(buffer, start, rows)
        for name, buffer in self._columns.items():
            if len(buffer) < stop:
                self._columns[name] = with_room(buffer, buffer, self._capacity, _BLANKS[name])
        self._count = stop
        if keys is not None and self._indexed == start:
            self._enter(keys)

    def _drop_older_rows(self) -> None:
        if len(self._table):
            self._index()
        dropped = len(self.x) // 2
        numbers = np.append(self.early_numbers, self.first + np.arange(dropped))
        scores = Population(numbers, self.cost[numbers], self.violation[numbers])
        best = np.sort(scores.order()[: min(BEST_ROWS_KEPT, self._most_rows // 8 + 1)])
        is_early = best < len(self.early_x)
        late_rows = self.x[best[~is_early] - len(self.early_x)]
        self.early_x = np.concatenate((self.early_x[best[is_early]], late_rows))
        self.early_numbers = numbers[best]
        self._x, self.first = self.x[dropped:], self.first + dropped

    def _index(self) -> None:
        if self._indexed < self._count or not len(self._table):
            lost = np.zeros(max(self.first - self._indexed, 0), np.uint64)
            self._enter(np.append(lost, self.keys_of(self.since(self._indexed).x)))

    def _enter(self, keys: np.ndarray) -> None:
        from edaforge.support.hashing import new_table, probe

        start = self._indexed
        self._keys = _appended(self._keys, start, keys)
        self._indexed += len(keys)
        if 2 * self._indexed >= len(self._table):
            self._table, start = new_table(self._indexed), 0
        new = self._keys[start : self._indexed]
        probe(self._table, self._keys, new, np.empty(len(new), np.int64), start)

    def snapshot(self) -> Self:
        """The evaluations so far, unaffected by later ones. It copies nothing."""
        frozen = copy.copy(self)
        # Buffers without room make the snapshot copy them, should it ever be added to.
        frozen._columns = {name: column[: self._count] for name, column in self._columns.items()}
        frozen._x, frozen._capacity = self.x, self._count
        frozen._keys, frozen._table = self._keys[: self._indexed], self._table[:0]
        return frozen

    def get_state(self) -> dict[str, Any]:
        frozen = vars(self.snapshot())
        return {name: value for name, value in frozen.items() if name != "_canonical"}

    def set_state(self, state: Mapping[str, Any]) -> None:
        vars(self).update(state)


def _appended(buffer: np.ndarray, start: int, rows: np.ndarray, most: float = np.inf) -> np.ndarray:
    """`buffer` with `rows` at `start`. A new one is roomy: untouched pages cost nothing."""
    stop = start + len(rows)
    if stop > len(buffer):
        grown = np.empty((int(max(min(8 * stop, most), stop)), *buffer.shape[1:]), buffer.dtype)
        grown[:start] = buffer[:start]
        buffer = grown
    buffer[start:stop] = rows
    return buffer
