"""One generation's rows, from when they are proposed until all have a value."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from edaforge.data.journal import Archive
from edaforge.data.population import Population
from edaforge.spaces.encoding import Encoding
from edaforge.support.hashing import first_occurrences, row_keys


@dataclass
class Batch:
    """Values may arrive in any order and any number of parts, with the same outcome."""

    x: np.ndarray
    cost: np.ndarray
    violation: np.ndarray
    #: The rows that cost an evaluation, and those of them that are still without a value.
    fresh: np.ndarray
    waiting: np.ndarray
    #: For each row, the first row that equals it; None if duplicates are evaluated too.
    source: np.ndarray | None = None
    #: The rows that are repeats of earlier solutions, to measure noise, and not offspring.
    repeats: list[int] = field(default_factory=lambda: [0, 0])

    @classmethod
    def of(cls, x: np.ndarray, known: Archive | None = None) -> Self:
        """With `known`, rows that it holds take their cost from it, and duplicates wait as one."""
        cost, violation = np.full(len(x), np.inf), np.full(len(x), np.inf)
        positions = np.arange(len(x))
        if known is None:
            return cls(x, cost, violation, positions, positions)
        keys = known.keys_of(x)
        numbers, source = known.find_keys(keys), first_occurrences(keys)
        seen = numbers >= 0
        cost[seen], violation[seen] = known.cost[numbers[seen]], known.violation[numbers[seen]]
        fresh = positions[~seen & (source == positions)]
        return cls(x, cost, violation, fresh, fresh, source)

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """These rows, which are in rising order. All of them need no copy."""
        return self.x if len(positions) == len(self.x) else self.x.take(positions, axis=0)

    def place(self, rows: np.ndarray, encoding: Encoding) -> np.ndarray:
        """The positions of told rows. One that was not asked for takes a waiting row's place."""
        asked = encoding.canonical(self.rows(self.waiting[: len(rows)]))
        if np.array_equal(asked, rows):
            return self.waiting[: len(rows)]
        queues: dict[int, deque[int]] = defaultdict(deque)
        waiting_keys = row_keys(encoding.canonical(self.rows(self.waiting)))
        for key, position in zip(waiting_keys.tolist(), self.waiting.tolist(), strict=True):
            queues[key].append(position)
        matches = [queues[key].popleft() if queues[key] else -1 for key in row_keys(rows).tolist()]
        positions = np.array(matches, np.int64)
        foreign = positions < 0
        if foreign.any():
            taken = np.append(positions, range(*self.repeats))  # a repeat keeps its place
            positions[foreign] = self._make_room(np.setdiff1d(self.waiting, taken), rows[foreign])
        return positions

    def _make_room(self, free: np.ndarray, rows: np.ndarray) -> np.ndarray:
        added = np.arange(len(self.x), len(self.x) + max(len(rows) - len(free), 0))
        self.x = np.concatenate((self.x, rows[: len(added)]))
        self.cost = np.append(self.cost, np.full(len(added), np.inf))
        self.violation = np.append(self.violation, np.full(len(added), np.inf))
        self.fresh, self.waiting = np.append(self.fresh, added), np.append(self.waiting, added)
        positions = np.append(free, added)[: len(rows)]
        self.x[positions] = rows
        if self.source is not None:
            self.source = np.append(self.source, added)
            copies = np.isin(self.source, positions)
            self.x[copies] = self.x[self.source[copies]]
        return positions

    def record(self, positions: np.ndarray, cost: np.ndarray, violation: np.ndarray) -> None:
        """Store the values of waiting rows. A NaN ranks below every number, feasible or not."""
        failed = np.isnan(cost)
        self.cost[positions] = np.where(failed, np.inf, cost)
        self.violation[positions] = np.where(failed, np.inf, np.fmin(violation, _WORST_VIOLATION))
        if len(positions) == len(self.waiting):
            self.waiting = self.waiting[:0]
        else:
            self.waiting = np.setdiff1d(self.waiting, positions, assume_unique=True)

    def evaluated(self) -> Population:
        """The rows that have cost an evaluation so far."""
        told = np.setdiff1d(self.fresh, self.waiting) if len(self.waiting) else self.fresh
        everything = Population(self.x, self.cost, self.violation)
        return everything if len(told) == len(self.x) else everything.take(told)

    def offspring(self) -> Population:
        """Once nothing waits: every row but the repeats, in the order of sampling."""
        if self.source is not None:
            return Population(self.x, self.cost[self.source], self.violation[self.source])
        everything = Population(self.x, self.cost, self.violation)
        start, stop = self.repeats
        return everything.take(np.r_[:start, stop : len(self.x)]) if stop > start else everything


_WORST_VIOLATION = np.finfo(np.float64).max
