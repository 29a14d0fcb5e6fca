"""The makespan of a permutation flow shop."""

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.permutation import Permutation
from edaforge.support.errors import InputError
from edaforge.terms.orders.base import OrderCost, checked_table
from edaforge.terms.orders.insertion import InsertionSearch

_MOST_REMOVED = 6
_HOTTEST = 0.12  # as a share of the mean time


class Makespan(OrderCost):
    """When the last job leaves the last machine. Every job visits the machines in turn.

    `times[machine, job]` is how long the job takes there.
    """

    def __init__(self, times: ArrayLike) -> None:
        self.times = checked_table(times, "the times", square=False)
        if self.times.min() < 0:
            raise InputError(f"A job's time is 0 or more, not {self.times.min():g}.")
        self.space = Permutation(self.times.shape[1])
        hottest = _HOTTEST * float(self.times.mean())
        self._insertions = InsertionSearch(_MOST_REMOVED, hottest, self.times.T.copy())

    def _costs(self, rows: np.ndarray) -> np.ndarray:
        from edaforge.terms.orders.insertion_kernels import makespans

        costs, heads = np.empty(len(rows)), np.zeros((self.n + 1, len(self.times)))
        makespans(rows, self._insertions.times, heads, costs)
        return costs

    def _search(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        return self._insertions.run(order, best, work, heat, state)
