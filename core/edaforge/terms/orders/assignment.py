"""The quadratic assignment."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.permutation import Permutation
from edaforge.support.errors import InputError
from edaforge.terms.orders.base import OrderCost, checked_table

_HOTTEST = 0.2  # as a share of a random swap's mean change
_SWAPS_MEASURED = 32


class QuadraticAssignment(OrderCost):
    """c(x) = sum_ij first[i, j] second[x_i, x_j], such as flows times distances."""

    def __init__(self, first: ArrayLike, second: ArrayLike) -> None:
        self.first = checked_table(first, "the first matrix")
        self.second = checked_table(second, "the second matrix")
        if len(self.first) != len(self.second):
            raise InputError(
                f"The matrices differ in size: {len(self.first)} and {len(self.second)} rows."
            )
        self.space = Permutation(len(self.first))

    def _costs(self, rows: np.ndarray) -> np.ndarray:
        from edaforge.terms.orders.assignment_kernels import totals

        costs = np.empty(len(rows))
        totals(rows, self.first, self.second, costs)
        return costs

    @cached_property
    def _layers(self) -> tuple[np.ndarray, np.ndarray]:
        """Each matrix and its transpose, so that a swap reads only rows. Symmetry saves one."""
        first, second = self.first, self.second
        if np.array_equal(second, second.T):
            return np.array([first + first.T], order="C"), second[None]
        if np.array_equal(first, first.T):
            return first[None], np.array([second + second.T], order="C")
        return np.array([first, first.T], order="C"), np.array([second, second.T], order="C")

    @cached_property
    def _mean_change(self) -> float:
        space, rng = self.space, np.random.default_rng(0)
        rows = space.sample(_SWAPS_MEASURED, rng)
        swaps = np.full(len(rows), space.SWAP)
        swapped = space.moved(rows, swaps, *rng.integers(self.n, size=(2, len(rows))))
        return float(np.abs(self.evaluate(swapped) - self.evaluate(rows)).mean())

    def _search(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        from edaforge.terms.orders.assignment_kernels import anneal

        if self.n < 2:
            return 0
        fixed, moving = self._layers
        moving = moving.take(order, axis=1).take(order, axis=2)
        offers = 3 * work // (len(fixed) * (self.n + 50)) + 1
        anneal(fixed, moving, order, best, offers, _HOTTEST * heat * self._mean_change, state)
        return offers
