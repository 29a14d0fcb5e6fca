"""The record of past evaluations."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edaforge.data.population import Population
from edaforge.plugin.base import State
from edaforge.spaces.base import Space
from edaforge.support import hashing

MAX_ROW_BYTES = 1 << 28


class Archive:
    """Every evaluation, numbered in order from 0.

    Costs, and whether a row was seen, are kept for all of them. The rows themselves are kept from
    number `first` on: past 256 MiB, the older half is dropped.
    """

    def __init__(
        self, space: Space, canonical: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        """Rows that `canonical` makes equal, as rounding does, count as one solution."""
        self._canonical = canonical
        self.first = 0
        self._count = 0
        self._keys = np.empty(0, np.uint64)
        self._cost = np.empty(0)
        self._violation = np.empty(0)
        self._x = np.empty((0, space.n), space.dtype)
        self._table = hashing.new_table(0)
        self._most_rows = max(MAX_ROW_BYTES // (space.n * space.dtype.itemsize), 2)

    def __len__(self) -> int:
        return self._count

    @property
    def x(self) -> np.ndarray:
        """The kept rows: `x[i]` is evaluation `first + i`."""
        return self._x[: self._count - self.first]

    @property
    def cost(self) -> np.ndarray:
        """The cost of every evaluation."""
        return self._cost[: self._count]

    @property
    def violation(self) -> np.ndarray:
        """The violation of every evaluation."""
        return self._violation[: self._count]

    def since(self, number: int = 0) -> Population:
        """The kept evaluations from `number` on, without a copy."""
        start = max(number, self.first)
        return Population(self.x[start - self.first :], self.cost[start:], self.violation[start:])

    def find(self, rows: np.ndarray) -> np.ndarray:
        """The number of each row's first evaluation, or -1."""
        return self.find_keys(self.keys_of(rows))

    def keys_of(self, rows: np.ndarray) -> np.ndarray:
        """A hash of each row's solution."""
        rows = np.asarray(rows, self._x.dtype)
        return hashing.row_keys(self._canonical(rows) if self._canonical else rows)

    def find_keys(self, keys: np.ndarray) -> np.ndarray:
        """As `find`, for rows that are already hashed."""
        found = np.empty(len(keys), np.int64)
        hashing.probe(self._table, self._keys, keys, found, hashing.EMPTY)
        return found

    def add(self, evaluated: Population) -> None:
        """Append evaluations. The loop does this; plugins only read."""
        if len(self.x) + len(evaluated) > self._most_rows:
            kept = self.x[len(self.x) // 2 :].copy()
            self.first, self._x = self._count - len(kept), kept
        self._x = _written(self._x, self._count - self.first, evaluated.x)
        self._append(self.keys_of(evaluated.x), evaluated.cost, evaluated.violation)

    def _append(self, keys: np.ndarray, cost: np.ndarray, violation: np.ndarray) -> None:
        start = self._count
        self._keys = _written(self._keys, start, keys)
        self._cost = _written(self._cost, start, cost)
        self._violation = _written(self._violation, start, violation)
        self._count += len(keys)
        if 2 * self._count > len(self._table):
            self._table, start = hashing.new_table(self._count), 0
        new = self._keys[start : self._count]
        hashing.probe(self._table, self._keys, new, np.empty(len(new), np.int64), start)

    def get_state(self) -> State:
        keys = self._keys[: self._count]
        return {"keys": keys, "x": self.x, "cost": self.cost, "violation": self.violation}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._append(state["keys"], state["cost"], state["violation"])
        self._x = state["x"]
        self.first = self._count - len(self._x)


def _written(buffer: np.ndarray, start: int, values: np.ndarray) -> np.ndarray:
    """`buffer`, doubled if need be, with `values` at `start`."""
    stop = start + len(values)
    if stop > len(buffer):
        grown = np.empty((2 * stop, *buffer.shape[1:]), buffer.dtype)
        grown[:start] = buffer[:start]
        buffer = grown
    buffer[start:stop] = values
    return buffer
