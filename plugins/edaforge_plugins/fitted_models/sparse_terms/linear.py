"""The exact fit of a function in which no variables interact."""

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_terms.basis import Basis

LARGEST_VALUE = 1e90  # that terms may add up to
_MOST_CONTRASTS = 2048  # the work grows as their cube
_RIDGE, _REFINEMENTS = 1e-7, 3
_TOLERANCE, _ROUNDING = 1e-9, 1e-13  # of the range of the values, and of their size
_CHECKS = 4  # rows that it must predict to be trusted fully
_CHECKED_AT_ONCE = 4096


@ef.storable
class LinearFit:
    """A weight for each contrast, known from one row more than that, however alike the rows are.

    One value that it misses refutes it for good.
    """

    def __init__(self) -> None:
        #: The constant, and then the contrasts' weights; None while unknown, or once refuted.
        self.weights: np.ndarray | None = None
        self._is_refuted = False
        self._checked = self._next_try = 0

    @property
    def trust(self) -> float:
        """It grows with the rows that were not needed to find the weights."""
        spare = 0 if self.weights is None else self._checked - len(self.weights)
        return min(spare / _CHECKS, 1.0)

    def update(self, basis: Basis, rows: np.ndarray, values: np.ndarray) -> None:
        """Take in all the rows so far."""
        if self._is_refuted or basis.size > _MOST_CONTRASTS:
            return
        if np.abs(values).max() > LARGEST_VALUE:
            self.weights, self._is_refuted = None, True
        elif self.weights is not None:
            self._check(basis, rows, values, np.r_[: basis.size, self._checked : len(rows)])
        elif len(rows) > max(basis.size, self._next_try):
            used = np.arange(0, len(rows), len(rows) // (4 * basis.size + 64) + 1)
            self.weights, is_unique = _least_squares(basis.signs(rows[used]), values[used])
            self._check(basis, rows, values, np.arange(len(rows)) if is_unique else used)
            if not is_unique:
                self.weights, self._next_try = None, len(rows) + (len(rows) - basis.size) // 2

    def _check(self, basis: Basis, rows: np.ndarray, values: np.ndarray, due: np.ndarray) -> None:
        assert self.weights is not None
        weights, self._checked = self.weights, len(rows)
        tolerance = _TOLERANCE * np.ptp(values) + _ROUNDING * np.abs(values).max()
        for start in range(0, len(due), _CHECKED_AT_ONCE):
            some = due[start : start + _CHECKED_AT_ONCE]
            predicted = weights[0] + (1.0 - 2 * basis.signs(rows[some])) @ weights[1:]
            if not (np.abs(predicted - values[some]) <= tolerance).all():
                self.weights, self._is_refuted = None, True
                return


def _least_squares(signs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, bool]:
    """The constant and the weights, and whether the rows allow no others.

    Differences from the first row keep the equations well conditioned where the rows are alike.
    """
    steps, rises = signs[0] - signs.astype(float), (values - values[0]) / 2
    inverse = np.linalg.inv(steps.T @ steps + _RIDGE * np.eye(signs.shape[1]))
    weights = np.zeros(signs.shape[1])
    for _ in range(_REFINEMENTS):
        weights += inverse @ ((rises - steps @ weights) @ steps)
    constant = values[0] - (1.0 - 2 * signs[0]) @ weights
    # Each direction that the rows leave open adds 1 / ridge to the trace.
    return np.append(constant, weights), bool(_RIDGE * np.trace(inverse) < 0.5)
