"""Rows as points, in whose coordinates every output can have a slope."""

import numpy as np

import edaforge as ef


class Chart:
    """A number is one coordinate. A category has a 0 or 1 for each state but the first."""

    def __init__(self, space: ef.Space, linear: ef.LinearConstraints | None = None) -> None:
        self._space, self._dtype = ef.Mixed.of(space), space.dtype
        mixed = self._space
        counts = np.where(mixed.states > 0, mixed.states - 1, 1)
        #: For each coordinate, its column of a row, and the state that it stands for, or 0.
        self.columns = np.repeat(np.arange(mixed.n), counts)
        self.n = len(self.columns)
        places = np.arange(self.n) - (counts.cumsum() - counts)[self.columns]
        self._states = np.where(mixed.states[self.columns] > 0, places + 1, 0)
        self.is_state = self._states > 0
        ends = mixed.levels(np.stack((mixed.low, mixed.high)))[:, self.columns]
        self.low, self.high = np.where(self.is_state, [[0.0], [1.0]], ends)
        self.is_free = self.high > self.low
        self.widths = np.where(self.is_free, self.high - self.low, 1.0)
        self.is_whole = self.is_state | mixed.rounded[self.columns]
        self._linear = linear

    @staticmethod
    def size(space: ef.Space) -> int:
        """The number of coordinates."""
        states = getattr(space, "states", None)
        if states is None:
            return space.n
        return int(
            np.where(
                (states > 0) & ~np.array(getattr(space, "ordered", False)), states - 1, 1
            ).sum()
        )

    def points(self, rows: np.ndarray) -> np.ndarray:
        levels = self._space.levels(rows.astype(np.float64))[:, self.columns]
        return np.where(self.is_state, levels == self._states, levels)

    def rows(self, points: np.ndarray) -> np.ndarray:
        """Of the nearest points that stand for rows."""
        space, numbers = self._space, ~self.is_state
        points = np.where(self.is_whole, np.rint(points), points).clip(self.low, self.high)
        rows = np.zeros((len(points), space.n))
        rows[:, self.columns[numbers]] = points[:, numbers]
        rows[:, space.log] = np.log(rows[:, space.log])
        chosen, states = np.nonzero(points * self.is_state)
        rows[chosen, self.columns[states]] = self._states[states]
        return rows.clip(space.low, space.high).astype(self._dtype)

    def known_slopes(self) -> np.ndarray:
        """A row for each of the run's linear constraints."""
        if self._linear is None:
            return np.empty((0, self.n))
        return self._linear.matrix.toarray()[:, self.columns] * np.maximum(self._states, 1)

    def exclusions(self) -> np.ndarray:
        """A row for each category of three or more states. A point's product with it is 0 or 1."""
        return 1.0 * (np.flatnonzero(self._space.states > 2)[:, None] == self.columns)

    def rivals(self, coordinates: np.ndarray) -> np.ndarray:
        """For each of these coordinates, a mask of all that belong to its variable."""
        return self.columns[coordinates, None] == self.columns

    def known_values(self, point: np.ndarray) -> np.ndarray:
        """Those of the run's linear constraints."""
        limits = np.empty(0) if self._linear is None else self._linear.limits
        return self.known_slopes() @ point - limits
