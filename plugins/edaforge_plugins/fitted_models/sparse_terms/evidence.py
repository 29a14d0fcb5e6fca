"""Which evaluations a sparse model is fitted to."""

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms import kernels
from edaforge_plugins.fitted_models.sparse_terms.basis import Basis

_MOST_ROWS, _MOST_BYTES = 1 << 17, 1 << 28
_COMPARED_VARIABLES, _COMPARED_ROWS = 256, 1024
_DEVIATIONS = 4.5
_PROBES = 32


@ef.storable
class Evidence:
    """The positions of all rows but the near-copies of earlier ones, up to a limit on memory.

    A local search leaves thousands of rows that say almost the same, and they would drown the
    rest. A near-copy is closer to a recent row than chance allows.
    """

    def __init__(self, basis: Basis) -> None:
        states = basis.space.states
        self.capacity = min(_MOST_ROWS, _MOST_BYTES // basis.size)
        self.positions = np.empty(0, np.int64)
        #: The rows that it has been shown, kept or not.
        self.seen = 0
        free = np.flatnonzero(states > 1)
        self._compared = free[:: -(-len(free) // _COMPARED_VARIABLES)]
        chances = 1 - 1 / states[self._compared]
        # On few variables, equal rows are the only copies.
        self._least = max(int(chances.sum() - _DEVIATIONS * np.sqrt(chances @ (1 - chances))), 0)
        self._recent: np.ndarray | None = None
        self._probed_rows = self._probed_ranks = np.empty(0)

    def __len__(self) -> int:
        return len(self.positions)

    def is_extended_by(self, rows: np.ndarray, values: np.ndarray) -> bool:
        """Whether these begin with the rows seen, and rank them alike, to judge by a sample."""
        if len(rows) <= self.seen:
            return False
        probed_rows, probed_ranks = self._probed(rows, values)
        return np.array_equal(probed_rows, self._probed_rows) and np.array_equal(
            probed_ranks, self._probed_ranks
        )

    def _probed(self, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probes = np.arange(0, self.seen, self.seen // _PROBES + 1)
        return rows[probes], np.sort(values[probes]).searchsorted(values[probes])

    def extend(self, rows: np.ndarray, values: np.ndarray, space: ef.Categorical) -> None:
        """Take in the rows that follow those seen."""
        if room := self.capacity - len(self):
            planes = ef.bit_planes(rows[self.seen :].take(self._compared, axis=1), space)
            if self._recent is None:
                self._recent = np.zeros((len(planes), _COMPARED_ROWS, planes.shape[2]), np.uint64)
            keep = np.empty(planes.shape[1], bool)
            kernels.keep_apart(planes, self._recent, len(self), self._least, keep)
            self.positions = np.append(self.positions, self.seen + np.flatnonzero(keep)[:room])
        self.seen = len(rows)
        self._probed_rows, self._probed_ranks = self._probed(rows, values)
