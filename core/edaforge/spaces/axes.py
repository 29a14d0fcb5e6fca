"""Bounded columns of floats, of which some stand for whole numbers."""

import numpy as np

#: The step to a number's listed neighbour, and the ends of random steps, as shares of its range.
NEIGHBOUR_SHARE = 0.1
_RANDOM_SHARES = (1e-3, 0.5)


class Axes:
    """A `rounded` column stands for the nearest whole number; with `log`, for that of its exp."""

    def __init__(
        self, low: np.ndarray, high: np.ndarray, rounded: np.ndarray, log: np.ndarray
    ) -> None:
        self.low, self.high, self.rounded, self.log = low, high, rounded, log
        self._first = np.ceil(_exp_where(log, low))
        self._last = np.floor(_exp_where(log, high))
        #: The number of values of each column.
        self.counts = np.where(
            rounded, self._last - self._first + 1, np.where(low < high, np.inf, 1)
        )

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """`rows`, with the whole number that each rounded column stands for."""
        whole = np.rint(_exp_where(self.log, rows)).clip(self._first, self._last)
        return np.where(self.rounded, whole, rows) + 0.0  # -0.0 would hash as another row

    def snap(self, rows: np.ndarray) -> np.ndarray:
        """`rows`, with each rounded column exactly at its whole number."""
        return self._from_levels(self.levels(rows))

    def cell_widths(self, rows: np.ndarray) -> np.ndarray:
        """About the distance from each entry to the next whole number; 0 if it is not rounded."""
        return self.rounded * np.where(self.log, _exp_where(self.log, -rows), 1.0)

    def moved(self, rows: np.ndarray, columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each row with one column moved by a signed share of its range, and to another value."""
        at = np.arange(len(rows)), columns
        low, high, old = self.low[columns], self.high[columns], rows[at]
        outward = np.where(shares > 0, old >= high, old <= low)
        moved = rows.astype(np.float64)
        moved[at] = (old + np.where(outward, -shares, shares) * (high - low)).clip(low, high)
        before, after = self.levels(rows)[at], self.levels(moved)
        beside = before + np.where(shares > 0, 1, -1)
        outward = (beside < self._first[columns]) | (beside > self._last[columns])
        stuck = self.rounded[columns] & (after[at] == before)
        after[at] = np.where(stuck, np.where(outward, 2 * before - beside, beside), after[at])
        return self._from_levels(after)

    def around(self, row: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A step down and up in each of `columns`: the least if it is rounded, else a tenth."""
        level, whole = self.levels(row)[columns], self.rounded[columns]
        least = np.where(whole, self._first[columns], self.low[columns])
        most = np.where(whole, self._last[columns], self.high[columns])
        step = np.where(whole, 1, NEIGHBOUR_SHARE * (most - least))
        targets = np.stack((level - step, level + step)).clip(least, most)
        sides, changed = np.nonzero(targets != level)
        rows = np.tile(self.levels(row), (len(changed), 1))
        rows[np.arange(len(rows)), columns[changed]] = targets[sides, changed]
        return self._from_levels(rows)

    def _from_levels(self, levels: np.ndarray) -> np.ndarray:
        levels[..., self.log] = np.log(levels[..., self.log])
        return levels


def random_shares(count: int, rng: np.random.Generator) -> np.ndarray:
    """Signed steps for `Axes.moved`, of every scale."""
    least, most = _RANDOM_SHARES
    return least * (most / least) ** rng.random(count) * rng.choice((-1, 1), count)


def _exp_where(mask: np.ndarray, values: np.ndarray) -> np.ndarray:
    if not mask.any():
        return values
    result = values.astype(np.float64)
    result[..., mask] = np.exp(result[..., mask])
    return result
