"""The journal: every evaluation of a run, in the order in which the search was told of them."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from edaforge.data.blocks import BLOCK_BLANKS, Block, columns_of, size_of
from edaforge.data.columns import Column, RowPacking, RowStore
from edaforge.data.measurements import Measurements
from edaforge.data.packed_rows import Rows
from edaforge.data.population import Population
from edaforge.data.ranking import is_better
from edaforge.spaces.base import Space

MAX_ROW_BYTES = 1 << 28
#: Where no search reads the rows, they are kept only for the table, in this many packed bytes.
MAX_UNREAD_ROW_BYTES = 1 << 26
#: How many of the best rows outlive the dropping of old ones.
BEST_ROWS_KEPT = 1000


class Journal:
    """Evaluations, numbered from 0. Searches only read it.

    Every value is kept, and so is whether a solution was seen. The rows themselves are kept from
    number `first` on: past a limit the older half is dropped, all but the best among them.
    """

    def __init__(
        self, space: Space, canonical: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        """Rows that `canonical` makes equal, as rounding does, count as one solution."""
        self._canonical = canonical
        self._no_rows = np.empty((0, space.n), space.dtype)
        self._most_rows = max(MAX_ROW_BYTES // (space.n * space.dtype.itemsize), 2)
        self.packing = RowPacking.of(space)
        self.first = 0
        #: The names of the searches, and of anything else, that rows came from.
        self.source_names: list[str] = []
        #: The numbers and rows of the best evaluations before `first`.
        self.early_numbers, self.early_x = np.empty(0, np.int64), self._no_rows
        #: Warm-start rows whose values may be stale. They guide, but `find` passes them over.
        self.doubted = range(0)
        self._count = 0
        self._columns = {
            name: Column(np.empty(0), BLOCK_BLANKS[name])
            for name in ("cost", "violation", "values")
        }
        # Rows stay packed until a search reads them, and are hashed only once it looks one up.
        self._rows = RowStore(self.packing, self.packing.pack(self._no_rows), self._most_rows)
        self._is_searched = False
        self._keys, self._table = Column(np.empty(0, np.uint64), 0), np.empty(0, np.int64)

    def keep_fewer_rows(self) -> None:
        """For a run whose search does not read them: fresh memory costs time."""
        packed = self.packing.pack(self._no_rows)
        fitting = max(MAX_UNREAD_ROW_BYTES // (packed.shape[1] * packed.itemsize), 2)
        self._most_rows = min(self._most_rows, fitting)

    def __len__(self) -> int:
        return self._count

    @property
    def x(self) -> np.ndarray:
        """The kept rows: `x[i]` is evaluation `first + i`."""
        return self._rows.array() if self._count else self._no_rows

    @property
    def cost(self) -> np.ndarray:
        """The cost of every evaluation, as in a `Population`."""
        return self._columns["cost"].array()

    @property
    def violation(self) -> np.ndarray:
        """The summed violation of every evaluation, as in a `Population`."""
        return self._columns["violation"].array()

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
        """`id`, `source` or a column of `Measurements`; None if no evaluation has filled it.

        The ids of warm-start rows are negative.
        """
        column = self._columns.get(name)
        return None if column is None else column.array(self._count)

    def columns(self) -> Block:
        """Every column but the rows."""
        return {name: column.array(self._count) for name, column in self._columns.items()}

    def since(self, number: int = 0) -> Population:
        """The kept evaluations from `number` on, without a copy."""
        start = max(number, self.first)
        return Population(self.x[start - self.first :], self.cost[start:], self.violation[start:])

    def kept_numbers(self) -> np.ndarray:
        """The numbers of the evaluations whose rows are kept, in rising order."""
        return np.append(self.early_numbers, np.arange(self.first, self._count))

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """A copy of the rows of any of `kept_numbers`."""
        is_early = numbers < self.first
        late = self._rows.take(numbers[~is_early] - self.first)
        if not is_early.any():
            return late
        rows = np.empty((len(numbers), late.shape[1]), late.dtype)
        rows[is_early] = self.early_x[np.searchsorted(self.early_numbers, numbers[is_early])]
        rows[~is_early] = late
        return rows

    def best(self, count: int) -> Population:
        """The best `count` evaluations whose rows are kept, best first."""
        best = self._best_among(self.kept_numbers(), count)
        return Population(self.rows(best), self.cost[best], self.violation[best])

    def _best_among(self, numbers: np.ndarray, count: int) -> np.ndarray:
        if self.cost.ndim > 1 and len(numbers) > count > 0:
            numbers = numbers[~self._are_outclassed(numbers, count)]
        scores = Population(numbers, self.cost[numbers], self.violation[numbers])
        return numbers[scores.order()[:count]]

    def _are_outclassed(self, numbers: np.ndarray, count: int) -> np.ndarray:
        """Rows that `count` others dominate. Sorting them would be slow where objectives agree."""
        cost, violation = self.cost[numbers], self.violation[numbers]
        leaders = np.lexsort((cost[:, 0], violation))[:count]
        return is_better(cost[leaders].max(axis=0), violation[leaders].max(), cost, violation)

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

        rows = np.asarray(rows, self._no_rows.dtype)
        return row_keys(self._canonical(rows) if self._canonical and len(rows) else rows)

    def find_keys(self, keys: np.ndarray) -> np.ndarray:
        """As `find`, for rows that are already hashed."""
        from edaforge.support.hashing import EMPTY, probe

        self._index()
        found = np.empty(len(keys), np.int64)
        probe(self._table, self._keys.array(), keys, found, EMPTY)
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
        block = columns_of(evaluated, measured or Measurements(evaluated.cost))
        if ids is not None:
            block["id"] = ids
        if sources is not None:
            block["source"] = sources
        start = self._count
        self._append(evaluated.rows, block)
        if keys is not None and len(keys) and len(self._keys) == start:
            self._enter(start, keys)

    def add_block(self, block: Block) -> None:
        """As `add`, from named columns."""
        if size_of(block):
            self._append(block["x"], {name: each for name, each in block.items() if name != "x"})

    def _append(self, rows: Rows, block: Block) -> None:
        if not (count := len(rows)):
            return
        if len(self._rows) + count > self._most_rows:
            self._drop_older_rows()
        start, columns = self._count, self._columns
        self._rows.append(rows)
        for name, entries in block.items():
            if not start or name not in columns:
                columns[name] = Column(entries[:0], BLOCK_BLANKS[name])
            columns[name].write(start, entries)
        self._count += count

    def _drop_older_rows(self) -> None:
        if self._is_searched:
            self._index()
        dropped = len(self._rows) // 2
        numbers = np.append(self.early_numbers, self.first + np.arange(dropped))
        best = np.sort(self._best_among(numbers, min(BEST_ROWS_KEPT, self._most_rows // 8 + 1)))
        self.early_numbers, self.early_x = best, self.rows(best)
        self._rows, self.first = self._rows.since(dropped), self.first + dropped

    def _index(self) -> None:
        if len(self._keys) < self._count or not len(self._table):
            start = max(len(self._keys), self.first)
            keys = self.keys_of(self.rows(np.arange(start, self._count)))
            keys[max(self.doubted.start - start, 0) : max(self.doubted.stop - start, 0)] = 0
            self._enter(start, keys)

    def _enter(self, start: int, keys: np.ndarray) -> None:
        from edaforge.support.hashing import new_table, probe

        self._is_searched = True
        self._keys.write(start, keys)
        every = self._keys.array()
        if 2 * len(every) >= len(self._table):
            self._table, start = new_table(len(every)), 0
        probe(self._table, every, every[start:], np.empty(len(every) - start, np.int64), start)

    def snapshot(self) -> Self:
        """The evaluations so far, unaffected by later ones. It copies nothing."""
        frozen = copy.copy(self)
        frozen._columns = {name: column.since() for name, column in self._columns.items()}
        frozen._rows, frozen._keys = self._rows.since(), self._keys.since()
        frozen._table = self._table[:0]
        return frozen

    def outline(self) -> dict[str, Any]:
        """Its state without `columns` and `rows`."""
        return {
            "first": self.first,
            "bits": self.packing.bits,
            "source_names": self.source_names,
            "early_numbers": self.early_numbers,
            "early_x": self.early_x,
            "doubted": [self.doubted.start, self.doubted.stop],
            "dropped_keys": self._keys.array()[: self.first] if self._is_searched else None,
        }

    def get_state(self) -> dict[str, Any]:
        return self.outline() | {"columns": self.columns(), "rows": self._rows.packed()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.first, self.source_names = state["first"], state["source_names"]
        self.early_numbers, self.early_x = state["early_numbers"], state["early_x"]
        self.doubted, self._count = range(*state["doubted"]), size_of(state["columns"])
        self._columns |= {
            name: Column(entries, BLOCK_BLANKS[name]) for name, entries in state["columns"].items()
        }
        self.packing = RowPacking(self.packing.n, state["bits"])
        self._rows = RowStore(self.packing, state["rows"], self._most_rows)
        keys, self._table = state["dropped_keys"], self._table[:0]
        self._is_searched = keys is not None
        self._keys = Column(np.empty(0, np.uint64) if keys is None else keys, 0)
