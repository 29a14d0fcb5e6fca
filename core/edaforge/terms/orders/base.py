"""What every cost of an order offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.permutation import Permutation
from edaforge.spaces.space import numeric_array
from edaforge.support.errors import InputError

MAX_ENTRY = 1e100


class Improved(NamedTuple):
    """The order at which a search stopped, the best that it met, and the moves that it priced."""

    current: np.ndarray
    best: np.ndarray
    differences: int


class OrderCost(ABC):
    """A cost of permutations, to be minimised. A problem exposes one through `terms()`.

    Treat the object as read-only.
    """

    space: Permutation

    @property
    def n(self) -> int:
        """The number of items."""
        return self.space.n

    def evaluate(self, xs: ArrayLike) -> np.ndarray:
        """The cost of each row. It does not depend on the other rows."""
        return self._costs(self.space.check(xs, "the solutions").astype(np.int32))

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """An order from which to search."""
        return self.space.sample(1, rng)[0]

    def improve(
        self, order: ArrayLike, work: float, rng: np.random.Generator, heat: float = 0.0
    ) -> Improved:
        """Search on from `order` for `work` steps, each of about a nanosecond.

        At a `heat` of 1 it leaves any local optimum. At 0 it goes only downhill.
        """
        current = self.space.check(np.asarray(order)[None], "the order")[0].astype(np.int32)
        best, state = current.copy(), rng.integers(1 << 63, size=1, dtype=np.uint64)
        differences = self._search(current, best, int(work), float(heat), state)
        dtype = self.space.dtype
        return Improved(current.astype(dtype), best.astype(dtype), differences)

    @abstractmethod
    def _costs(self, rows: np.ndarray) -> np.ndarray:
        """As `evaluate`, for valid int32 rows."""

    @abstractmethod
    def _search(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        """Changes both orders in place, and counts its differences. `state` seeds the kernels."""


def checked_table(values: ArrayLike, what: str, *, square: bool = True) -> np.ndarray:
    """A copy, as a matrix of floats."""
    table = np.array(numeric_array(values, what), np.float64, order="C")
    if table.ndim != 2 or not table.size or (square and table.shape[0] != table.shape[1]):
        shape = "a square matrix" if square else "a matrix"
        raise InputError(f"Expected {what} as {shape}, but the shape is {table.shape}.")
    if not -MAX_ENTRY <= table.min() <= table.max() <= MAX_ENTRY:
        raise InputError(f"Expected {what} to be finite, and at most {MAX_ENTRY:g} in size.")
    return table
