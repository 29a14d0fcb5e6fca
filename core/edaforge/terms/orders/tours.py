"""The length of a closed tour."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.permutation import Permutation
from edaforge.support.errors import InputError
from edaforge.terms.orders.base import OrderCost, checked_table
from edaforge.terms.orders.metrics import MATRIX, METRICS

_NEAREST, _THINNING = 8, 6
_HOTTEST = 0.5  # as a share of the typical distance to a near city
_LEGS_AT_ONCE = 1 << 20
_TSPLIB_PI = 3.141592


class TourLength(OrderCost):
    """c(x) = sum_i d(x_i, x_i+1), where the last city leads back to the first.

    `distances[a, b]` is the way from a to b. The diagonal does not count.
    """

    def __init__(self, distances: ArrayLike) -> None:
        table = checked_table(distances, "the distances")
        np.fill_diagonal(table, 0)
        self.space, self._table, self._metric = Permutation(len(table)), table, MATRIX
        self.is_symmetric = np.array_equal(table, table.T)

    @classmethod
    def between(cls, points: ArrayLike, metric: str = "exact") -> Self:
        """From two or three coordinates for each city. It stores no matrix."""
        given = checked_table(points, "the points", square=False)
        if given.shape[1] not in (2, 3) or metric not in METRICS:
            raise InputError(
                f"A point has 2 or 3 coordinates, and a metric is one of {', '.join(METRICS)}."
            )
        if metric == "geo":  # written as degrees.minutes
            minutes, degrees = np.modf(given)
            given = _TSPLIB_PI * (degrees + 5 * minutes / 3) / 180
        tour = cls.__new__(cls)
        tour.space, tour.is_symmetric = Permutation(len(given)), True
        tour._table = np.pad(given, ((0, 0), (0, 3 - given.shape[1])))
        tour._metric = METRICS.index(metric)
        return tour

    def distances(self, starts: ArrayLike, ends: ArrayLike) -> np.ndarray:
        """From each of `starts` to each of `ends`. The two are broadcast against each other."""
        from edaforge.terms.orders.tour_kernels import measure

        cities = np.arange(self.n, dtype=np.int32)
        one, other = np.broadcast_arrays(cities[np.asarray(starts)], cities[np.asarray(ends)])
        lengths = np.empty(one.size)
        measure(self._table, self._metric, one.flatten(), other.flatten(), lengths)
        return np.where(one == other, 0.0, lengths.reshape(one.shape))

    def _costs(self, rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, rows.size // _LEGS_AT_ONCE + 1)
        legs = (self.distances(block, np.roll(block, -1, axis=1)) for block in blocks)
        return np.concatenate([lengths.sum(axis=1) for lengths in legs])

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """Among points, the order of a k-d tree's leaves, in which most legs are short."""
        from scipy.spatial import KDTree

        if self._metric == MATRIX:
            return super().start(rng)
        return KDTree(self._positions(), leafsize=2).indices.astype(self.space.dtype)

    def _positions(self) -> np.ndarray:
        """Points whose straight distances rank about as the metric's do."""
        if METRICS[self._metric] != "geo":
            return self._table
        north, east = self._table[:, 0], self._table[:, 1]
        ring = np.cos(north)
        return np.column_stack((ring * np.cos(east), ring * np.sin(east), np.sin(north)))

    def _nearest_among(self, cities: np.ndarray, count: int) -> np.ndarray:
        """For each city, the nearest `count` others of `cities`."""
        from scipy.spatial import KDTree

        if self._metric == MATRIX:
            found = np.argpartition(self._table[:, cities], count, axis=1)[:, : count + 1]
        else:
            positions = self._positions()
            found = KDTree(positions[cities]).query(positions, count + 1)[1]
        return self._by_distance(cities[found])[:, :count]

    def _by_distance(self, others: np.ndarray) -> np.ndarray:
        own = np.arange(self.n)[:, None]
        lengths = np.where(others == own, np.inf, self.distances(own, others))
        return np.take_along_axis(others, lengths.argsort(axis=1, kind="stable"), axis=1)

    @cached_property
    def _near(self) -> np.ndarray:
        """The nearest cities, and the nearest of ever thinner samples, which link clusters."""
        cities = np.random.default_rng(0).permutation(self.n)
        found = [self._nearest_among(cities, min(_NEAREST, self.n - 1))]
        while len(cities := cities[::_THINNING]) > 3:
            found.append(self._nearest_among(cities, 3)[:, 2:])
        return np.ascontiguousarray(self._by_distance(np.hstack(found)), np.int32)

    @cached_property
    def _scales(self) -> tuple[float, float]:
        """How much the ways to near cities typically differ, and the rounding error of a gain."""
        lengths = self.distances(np.arange(self.n)[:, None], self._near[:, :_NEAREST])
        longest = np.abs(self._table).max() if self._metric == MATRIX else lengths.max()
        return float(np.median(lengths[:, -1] - lengths[:, 0])), 1e-13 * float(longest)

    def _search(
        self, order: np.ndarray, best: np.ndarray, work: int, heat: float, state: np.ndarray
    ) -> int:
        from edaforge.terms.orders import tour_kernels as kernels

        if self.n < 3:
            return 0
        (spread, tolerance), counts = self._scales, np.zeros(3, np.int64)
        tour = kernels.Tour(
            self._table,
            self._metric,
            bool(self.is_symmetric),
            tolerance,
            self._near,
            order.copy(),
            order.argsort().astype(np.int32),
            np.roll(order, int(state[0]) % self.n),
            np.ones(self.n, bool),
            counts,
        )
        kernels.search(tour, order, best, work, _HOTTEST * heat * spread, state)
        return int(counts[kernels.DIFFERENCES])
