"""Orders of n items."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from edaforge.spaces.space import Space
from edaforge.support.errors import InputError

MAX_ITEMS = 1_000_000
_MOST_COUNTED = 20  # 21! is beyond any budget, and beyond 64 bits
_MOST_NEIGHBOUR_ENTRIES = 1 << 24


class Permutation(Space):
    """The orders of the items 0 to n - 1. `x[place]` is the item in that place.

    A move acts on two places. It swaps their items, takes the first's item out and inserts it at
    the second, or reverses the stretch between them.
    """

    domain = "permutation"
    SWAP, INSERT, REVERSE = MOVES = range(3)

    def __init__(self, n: int, *, when: Mapping[str, Any] | None = None) -> None:
        super().__init__(when=when)
        if isinstance(n, bool) or not isinstance(n, numbers.Integral) or not 1 <= n <= MAX_ITEMS:
            raise InputError(
                f"A Permutation takes its number of items, from 1 to {MAX_ITEMS:,}, not {n!r:.100}."
            )
        self.n = int(n)
        self.dtype = np.dtype(np.uint16 if n <= 1 << 16 else np.uint32)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.tile(np.arange(self.n, dtype=self.dtype), (count, 1))
        return rng.permuted(rows, axis=1, out=rows)

    def describe(self) -> dict[str, Any]:
        return {"n": self.n}

    def contains(self, rows: np.ndarray) -> np.ndarray:
        return (np.sort(rows, axis=1) == np.arange(self.n)).all(axis=1)

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        if not (valid := self.contains(rows)).all():
            row = rows[valid.argmin()]
            raise InputError(
                f"Row {valid.argmin()} of {what}, {row.tolist()!s:.200}, is no permutation of "
                f"0 to {self.n - 1}: it lacks {np.setdiff1d(np.arange(self.n), row)[0]}."
            )

    @property
    def cardinality(self) -> float:
        return math.factorial(self.n) if self.n <= _MOST_COUNTED else math.inf

    @staticmethod
    def places(rows: np.ndarray) -> np.ndarray:
        """The inverse of each row: `places[item]` is where that item stands."""
        return rows.argsort(axis=-1, kind="stable")

    def moved(
        self, rows: np.ndarray, moves: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """A row for each move between two places: from the one row given, or each from its own."""
        place, moves = np.arange(self.n), moves[:, None]
        first, second = first[:, None], second[:, None]
        between = (place >= np.minimum(first, second)) & (place <= np.maximum(first, second))
        shifted = place + (moves == self.INSERT) * np.sign(second - first)
        source = np.where(moves == self.REVERSE, first + second - place, shifted)
        source = np.where((place == first) & (moves == self.SWAP), second, source)
        source = np.where(place == second, first, np.where(between, source, place))
        return rows[source] if rows.ndim == 1 else np.take_along_axis(rows, source, axis=1)

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """Every distinct move. Above 200 items or so, only those between nearby places."""
        reach = min(max(_MOST_NEIGHBOUR_ENTRIES // (2 * self.n**2), 1), self.n - 1)
        found = [np.empty((0, self.n), self.dtype)]
        for gap in range(1, reach + 1):
            low = np.arange(min(self.n - gap, _MOST_NEIGHBOUR_ENTRIES // self.n))
            high = low + gap
            # Over a short gap, several kinds of move are the same.
            ways = [(self.SWAP, low, high), (self.INSERT, low, high), (self.INSERT, high, low)]
            ways = ways[:1] if gap == 1 else ways + [(self.REVERSE, low, high)] * (gap > 2)
            found += [self.moved(row, np.full(len(low), move), *ends) for move, *ends in ways]
        return np.concatenate(found)

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        first = rng.integers(self.n, size=len(rows))
        second = (first + rng.integers(1, max(self.n, 2), len(rows))) % self.n
        return self.moved(rows, rng.integers(len(self.MOVES), size=len(rows)), first, second)

    def __repr__(self) -> str:
        return f"Permutation({self.n})"
