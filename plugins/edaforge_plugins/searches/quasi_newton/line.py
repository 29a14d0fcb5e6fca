"""The search for the lowest point along one direction."""

import bisect
import math

import numpy as np

import edaforge as ef

TOLERANCE = 0.15  # of the step's length
MOST_ROUNDS = 8
LONGEST_GROWTH, SHORTEST_CUT = 4.0, 0.1  # of the step, in one round
_SPACING = 1.5  # between the lengths that are tried at once


@ef.storable
class Line:
    """Fits parabolas to φ(t), the change of cost at a step of length t, where φ′(0) = −1.

    A trial costs one evaluation and a gradient costs n, so it pays to find the minimum closely.
    """

    def __init__(self, direction: np.ndarray) -> None:
        #: The step of length 1.
        self.direction = direction
        self.lengths, self.changes = [0.0], [0.0]
        self._guess, self._rounds = 1.0, 0

    @property
    def best(self) -> int:
        """The position of the lowest trial; 0 if none is a gain."""
        return self.changes.index(min(self.changes))

    def trials(self, count: int) -> np.ndarray:
        """The lengths to try next, round the best guess."""
        return self._guess * _SPACING ** (np.arange(count) - count // 2)

    def tell(self, changes: list[float]) -> bool:
        """Take in φ at the `trials`. Returns whether the search is over."""
        lengths = self.trials(len(changes)).tolist()
        for length, change in zip(lengths, changes, strict=True):
            if length not in self.lengths:
                place = bisect.bisect(self.lengths, length)
                self.lengths.insert(place, length)
                self.changes.insert(place, change)
        self._rounds += 1
        self._guess, length = self._next_guess(), self.lengths[self.best]
        if len(lengths) > 2 and 1 < self.best < len(self.lengths) - 1:
            return True  # another round of many would take longer than it is worth
        return self._rounds >= MOST_ROUNDS or abs(self._guess - length) < TOLERANCE * length

    def _next_guess(self) -> float:
        lengths, changes, best = self.lengths, self.changes, self.best
        if best == 0 or len(lengths) == 2:
            first = lengths[1]
            bend = changes[1] / first + 1
            ratio = 0.5 / bend if bend > 0 else math.inf
            return first * min(max(ratio, SHORTEST_CUT), LONGEST_GROWTH)
        if best == len(lengths) - 1:
            return min(_vertex(lengths[-3:], changes[-3:]), LONGEST_GROWTH * lengths[-1])
        around = slice(best - 1, best + 2)
        return min(_vertex(lengths[around], changes[around]), lengths[best + 1])


def _vertex(x: list[float], y: list[float]) -> float:
    """The minimum of the parabola through three points, or infinity."""
    left, right = (y[1] - y[0]) / (x[1] - x[0]), (y[2] - y[1]) / (x[2] - x[1])
    if not right > left:
        return math.inf
    return (x[0] + x[1]) / 2 - left / (right - left) * (x[2] - x[0]) / 2
