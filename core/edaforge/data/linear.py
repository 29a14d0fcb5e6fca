"""Linear constraints, which a search knows before any evaluation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from edaforge.spaces.mixed import Mixed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COMPARED_ROWS = 64


@dataclass(frozen=True)
class LinearConstraints:
    """A run's `LinearConstraint`s and `Bounds`, written for its rows: matrix · levels ≤ limits.

    A row's levels are `space.levels(rows)`: its entries, with the whole number that each rounded
    one stands for. There is a row of `matrix` for each finite bound, and one for each equality.
    """

    #: The run's space, as a mixed one with the same rows.
    space: Mixed
    matrix: csr_array
    limits: np.ndarray
    #: Which are equalities, and how far each of those may be missed.
    equal: np.ndarray
    tolerances: np.ndarray
    #: Which are `keep_feasible`. The run moves a row that breaks one before it evaluates it.
    kept: np.ndarray

    def __len__(self) -> int:
        return len(self.limits)

    def take(self, wanted: np.ndarray) -> Self:
        """The constraints that a mask selects."""
        parts = (part[wanted] for part in (self.limits, self.equal, self.tolerances, self.kept))
        return type(self)(self.space, self.matrix[np.flatnonzero(wanted)], *parts)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """A column for each constraint, which holds at 0 or less or, for an equality, at 0."""
        return (self.matrix @ self.space.levels(rows.astype(np.float64)).T).T - self.limits

    def excess(self, values: np.ndarray) -> np.ndarray:
        """By how much each of `values` misses its constraint; 0 where that holds."""
        return np.maximum(np.where(self.equal, np.abs(values), values) - self.tolerances, 0)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """For each row, whether it meets them all."""
        return self.excess(self.values(rows)).sum(axis=1) == 0

    def nearby(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Rows near these that meet them all. It is quick, and may only come closer to that."""
        from edaforge.data.linear_moves import nearby

        return nearby(self, rows, rng).astype(rows.dtype)

    def mended(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As `nearby`, but a row that meets them all stays exactly as it is."""
        rows = rows.copy()
        if (broken := ~self.holds(rows)).any():
            rows[broken] = self.nearby(rows[broken], rng)
        return rows

    def columns_in(self, rows: np.ndarray, measured: np.ndarray, equal: bool) -> np.ndarray:
        """Which columns of these rows' `measured` inequalities, or equalities, are its own.

        They are told by their values, as a function before them may give any number of columns.
        """
        usable = np.flatnonzero(~np.isnan(measured).all(axis=1))[:_COMPARED_ROWS]
        rows, measured, own = rows[usable], measured[usable], self.take(self.equal == equal)
        sizes = np.abs(self.space.levels(rows.astype(np.float64))).max(axis=0, initial=0)
        roundings = 1e-13 * (abs(own.matrix) @ sizes + np.abs(own.limits))
        columns, start = [], 0
        for values, rounding in zip(own.values(rows).T, roundings, strict=True):
            later = range(start, measured.shape[1])
            equals = (at for at in later if (np.abs(measured[:, at] - values) <= rounding).all())
            columns.append(found := next(equals, -1))
            start = max(start, found + 1)
        return np.array(columns, np.int64)
