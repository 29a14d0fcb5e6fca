"""The numbers of a space that can vary, and a way for an unbounded search to cover them."""

import numpy as np

import edaforge as ef

MARGIN = 0.05
NARROWEST = 1e-290  # shares of a smaller range would underflow
_ALL = slice(None)


class Box:
    """A smooth map from all of the reals onto the numbers of a space that are not fixed.

    It is the identity but within a margin a of each bound, where it is the parabola
    x = low + (g − low + a)² / 4a, and it reflects beyond the parabola's vertex. An optimum on a
    bound so becomes an ordinary smooth minimum. Unbounded rows g are called points.
    """

    def __init__(self, space: ef.Real | ef.Mixed) -> None:
        self.space = space
        self._mixed = mixed = space if isinstance(space, ef.Mixed) else None
        #: The columns that are choices, and the number of states of each.
        self.choices = mixed.categorical if mixed else np.arange(0)
        self.states = mixed.states[self.choices] if mixed else np.arange(0)
        varies = space.high - space.low > NARROWEST
        varies[self.choices] = False
        #: The numbers that are searched. One stands in if all are fixed.
        self.free = np.flatnonzero(varies) if varies.any() else np.arange(1)
        self.n = len(self.free)
        self.low = space.low[self.free]
        self.high = np.where(varies[self.free], space.high[self.free], self.low)
        self.width = np.where(varies[self.free], self.high - self.low, 1.0)
        is_rounded = (mixed.rounded if mixed else space.steps > 0)[self.free]
        #: The positions, among the free numbers, of those that are rounded and of the reals.
        self.rounded = np.flatnonzero(is_rounded)
        self.reals = np.flatnonzero(~is_rounded & varies[self.free])
        # A huge range often stands for "no bound", and then says nothing about the optimum's scale.
        self.least_steps = np.maximum(1e-24 * np.minimum(self.width, 1e4), 1e-300)
        self._margin = MARGIN * self.width
        self._inner = self.low + self._margin, self.high - self._margin
        self._outer = self.low - self._margin, self.high + self._margin
        self._span = np.maximum(self._outer[1] - self._outer[0], self._margin)

    def fold(self, points: np.ndarray) -> np.ndarray:
        """The rows of the space that `points` stand for."""
        rows, columns = ((points < self._inner[0]) | (points > self._inner[1])).nonzero()
        if len(rows):
            points = points.copy()
            points[rows, columns] = self._bend(
                self._reflect(points[rows, columns], columns), columns
            )
        return self.complete(points)

    def complete(self, values: np.ndarray, base: np.ndarray | None = None) -> np.ndarray:
        """Rows of the space, from the values of the free numbers and the rest of `base`."""
        if self.n == self.space.n:
            return values
        rows = np.tile(self.space.low if base is None else base, (len(values), 1))
        rows[:, self.free] = values
        return rows

    def snap(self, values: np.ndarray) -> np.ndarray:
        """Values of the free numbers, with the rounded ones at the middles of their cells."""
        if not len(self.rounded):
            return values
        if self._mixed:
            return self._mixed.snap(self.complete(values))[:, self.free]
        cells = self.space.steps[self.free]
        steps = np.where(cells > 0, cells, 1.0)
        cell = np.minimum((values - self.low) // steps, np.rint(self.width / steps) - 1)
        return np.where(cells > 0, self.low + (cell + 0.5) * steps, values)

    def cell_widths(self, point: np.ndarray) -> np.ndarray:
        """For each free number, the distance from this point to its next value; 0 for a real."""
        if self._mixed:
            return self._mixed.cell_widths(self.fold(point[None]))[0, self.free]
        return self.space.steps[self.free]

    def unfold(self, rows: np.ndarray, near: np.ndarray | None = None) -> np.ndarray:
        """Points that fold to `rows`: those on the same side of each bound as `near`."""
        values = np.clip(rows[..., self.free], self.low, self.high)
        (first, last), margin = self._outer, self._margin
        above_low = first + 2 * margin * np.sqrt((values - self.low) / margin)
        below_high = last - 2 * margin * np.sqrt((self.high - values) / margin)
        points = np.where(values > self._inner[1], below_high, values)
        points = np.where(values < self._inner[0], above_low, points)
        return points if near is None else self._mirror(points, near)

    def chart(self, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """As `unfold`, but straight in each variable whose centre is clear of the margins.

        A quadratic in the rows stays one in those variables, though some rows lie near a bound.
        """
        values, clear = rows[..., self.free], self._is_clear(centre)
        points = values if clear.all() else np.where(clear, values, self.unfold(rows))
        return self._mirror(points, centre)

    def from_chart(self, point: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The row at a point of that chart, or the nearest in the box."""
        first, span = self._outer[0], self._span
        turns = np.floor((centre - first) / span)
        straight = np.where(turns % 2, 2 * first + (turns + 1) * span - point, point - turns * span)
        bent = self._bend(self._reflect(point))
        values = np.where(self._is_clear(centre), np.clip(straight, self.low, self.high), bent)
        return self.complete(values[None])[0]

    def _is_clear(self, centre: np.ndarray) -> np.ndarray:
        inside = self._reflect(centre)
        return (inside > self._inner[0]) & (inside < self._inner[1])

    def _mirror(self, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        first, span = self._outer[0], self._span
        turns = np.floor((near - first) / span)
        if not turns.any():
            return points
        return np.where(turns % 2, 2 * first + (turns + 1) * span - points, points + turns * span)

    def _reflect(self, points: np.ndarray, columns: np.ndarray | slice = _ALL) -> np.ndarray:
        first, last = self._outer[0][columns], self._outer[1][columns]
        outside = (points < first) | (points > last)
        if not outside.any():
            return points
        span = self._span[columns]
        return np.where(outside, last - np.abs((points - first) % (2 * span) - span), points)

    def _bend(self, points: np.ndarray, columns: np.ndarray | slice = _ALL) -> np.ndarray:
        low, high, margin = self.low[columns], self.high[columns], self._margin[columns]
        near_low = low + margin * ((points - low + margin) / (2 * margin)) ** 2
        near_high = high - margin * ((high + margin - points) / (2 * margin)) ** 2
        values = np.where(points > high - margin, near_high, points)
        values = np.where(points < low + margin, near_low, values)
        return np.minimum(np.maximum(values, low), high)
