"""The changes of one variable of a discrete row, by number."""

import numpy as np

from edaforge.spaces.base import Categorical
from edaforge.support.storable import storable

_MOST_SHIFTS = 64  # of one variable in one lap
_STRIDE = 2_654_435_761  # a prime above any number of states, so its multiples visit them all


@storable
class Sweep:
    """The moves to a row's neighbours in random order, for a search that tries a few at a time.

    A move is a variable and a shift, as `Categorical.shifted` takes them. Moves are numbered from
    0, lap after lap. A lap has them all, except that of a variable with more than 65 states it
    has the next 64.
    """

    def __init__(self, space: Categorical, rng: np.random.Generator) -> None:
        order, self._spans = rng.permutation(space.n), space.states - 1
        counts = np.minimum(self._spans, _MOST_SHIFTS)[order]
        #: The variable of each move of a lap.
        self.variables = order.repeat(counts)
        #: The laps that it takes to make every move.
        self.laps = max(-(-int(self._spans.max()) // _MOST_SHIFTS), 1)
        firsts = rng.integers(_STRIDE, size=space.n) - (counts.cumsum() - counts)
        places = np.arange(len(self.variables)) + firsts.repeat(counts)
        self._places = places % self._spans[self.variables]

    @staticmethod
    def length(space: Categorical) -> int:
        """The number of moves in a lap: n, for bits."""
        return int(np.minimum(space.states - 1, _MOST_SHIFTS).sum())

    def __len__(self) -> int:
        return len(self.variables)

    def moves(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variable and the shift of each of these moves."""
        laps, at = np.divmod(numbers, max(len(self), 1))
        variables, places = self.variables[at], self._places[at]
        if self.laps > 1:
            spans = self._spans[variables]
            places = (places + laps * np.minimum(spans, _MOST_SHIFTS)) % spans * _STRIDE % spans
        return variables, places + 1
