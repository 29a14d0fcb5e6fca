"""Solves a cost of orders by its own compiled search, a slice of work at a time."""

import math

import numpy as np

import edaforge as ef
from edaforge.terms import OrderCost

_WORK_AN_ITEM, _LEAST_WORK_AN_ITEM, _USUAL_MOST_WORK = 40_000, 5000, 1e8
_LONGEST_CYCLE, _FRESH_CHANCE, _LEAST_IDLE = 256, 0.8, 16


@ef.storable
class Solver:
    """Cools in cycles that double in length, each from the best order so far.

    Once they gain nothing, shorter cycles from fresh orders come between them.
    """

    def __init__(self, effort: float = 1.0) -> None:
        self._effort = effort
        self.best: np.ndarray | None = None
        self._current: np.ndarray | None = None
        self._best_cost = math.inf
        self._slice, self._cycle, self._longest = 0, 1, 1
        #: The slices since `best` improved.
        self.idle = 0

    def offer(self, cost: OrderCost, order: np.ndarray) -> bool:
        """Keep this order if it is the best yet."""
        value = float(cost.evaluate(order[None])[0])
        if is_best := value < self._best_cost:
            self.best, self._best_cost, self.idle = order, value, 0
        return is_best

    def advance(self, cost: OrderCost, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """One slice. Returns the best order that it met, and the differences that it computed."""
        if self._current is None:
            self.offer(cost, cost.start(rng))
        most = max(_USUAL_MOST_WORK, _LEAST_WORK_AN_ITEM * cost.n)
        work = self._effort * min(_WORK_AN_ITEM * cost.n, most)
        start = self._current if self._slice else self._begin_cycle(cost, rng)
        assert start is not None
        self._slice += 1
        found = cost.improve(start, work, rng, heat=1 - self._slice / self._cycle)
        self._slice %= self._cycle
        self._current, self.idle = found.current, self.idle + 1
        self.offer(cost, found.best)
        return found.best, found.differences

    def _begin_cycle(self, cost: OrderCost, rng: np.random.Generator) -> np.ndarray | None:
        if self.idle >= max(self._cycle, _LEAST_IDLE) and rng.random() < _FRESH_CHANCE:
            self._cycle = round(self._longest ** rng.random())
            return cost.start(rng)
        self._cycle, self._longest = self._longest, min(2 * self._longest, _LONGEST_CYCLE)
        return self.best
