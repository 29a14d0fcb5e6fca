"""The fitted model `differences`."""

from typing import Any

import numpy as np

import edaforge as ef

#: A difference's age is the number of changes that the centre has had since it was measured.
_OLDEST, _UNMEASURED = 30.0, 500.0
#: The age that noise amounts to, and the weight of the past in the drift.
_NOISE, _MEMORY = 5.0, 0.95


class Differences(ef.FittedModel):
    """What each change of one variable adds to an output, round a centre that moves.

    The first row of each `fit` is the centre, and the others are near it. The error at a row is
    shared among its changes by their ages, as a Kalman filter with a diagonal covariance would.
    A linear output is exact once every change has been made alone. Any other is followed as the
    centre moves, however its variables interact.
    """

    name = "differences"
    domains = ("discrete",)
    companions = ("constrained-walk",)
    remembers = ("trust", "_centre", "_value", "_gains", "_ages", "_drift")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._centre = np.empty(0, np.int64)
        #: For each variable and state.
        self._gains = self._ages = np.empty((0, 0))
        #: The variance that a unit of age adds to a difference.
        self._value = self._drift = 0.0

    def _forget(self, shape: tuple[int, ...]) -> None:
        self._gains, self._ages, self._drift = np.zeros(shape), np.full(shape, _UNMEASURED), 0.0
        self._ages[np.arange(shape[0]), self._centre] = 0

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        space: Any = context.space
        if not len(self._centre):
            self._centre = rows[0].astype(np.int64)
            self._forget((space.n, space.states.max()))
        self._move_to(rows[0])
        self._value, rises = float(values[0]), values[1:] - values[0]
        errors = rises - (self.predict(rows[1:]) - self._value)
        if len(rises) > 1 and np.median(np.abs(errors)) > 100 * np.abs(rises).max() > 0:
            self._forget(self._gains.shape)  # they are of another scale, as beyond a penalty's wall
        if len(errors):
            self.trust = max(0.0, 1 - np.square(errors).sum() / (rises @ rises or 1e-200))
        for row, rise in zip(rows[1:], rises.tolist(), strict=True):
            self._observe(row, rise, context.noisy)

    def _move_to(self, row: np.ndarray) -> None:
        changed, ages = np.flatnonzero(row != self._centre), self._ages
        if not len(changed):
            return
        self._gains[changed] -= self._gains[changed, row[changed]][:, None]
        ages[changed] = np.maximum(ages[changed], ages[changed, row[changed]][:, None])
        np.minimum(ages + len(changed), np.maximum(ages, _OLDEST), out=ages)
        self._centre = row.astype(np.int64)
        ages[np.arange(len(row)), self._centre] = 0

    def _observe(self, row: np.ndarray, rise: float, is_noisy: bool) -> None:
        changed = np.flatnonzero(row != self._centre)
        if not len(changed):
            return
        at = changed, row[changed]
        ages, error = self._ages[at], rise - self._gains[at].sum()
        error *= abs(error) > 1e-13 * (abs(self._value) + abs(rise))
        if ages.max() > _OLDEST:  # what has been measured is left as it is
            shares = ages * (ages > _OLDEST) / ages[ages > _OLDEST].sum()
        else:  # changes that are made together interact, as they would one after another
            total = ages.sum() + len(changed) - 1 + _NOISE * is_noisy + 1e-9
            shares = ages / total
            self._drift = _MEMORY * self._drift + (1 - _MEMORY) * error**2 / max(total, 1.0)
        self._gains[at] += shares * error
        self._ages[at] = ages * (1 - shares)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._value + self._gains[np.arange(rows.shape[1]), rows].sum(axis=1)

    def differences(self, row: np.ndarray, space: Any) -> tuple[np.ndarray, np.ndarray]:
        self._move_to(row)
        is_measured = self._ages <= _OLDEST
        usual = np.abs(self._gains).sum() / max(np.count_nonzero(self._gains), 1)
        return self._gains, np.where(is_measured, np.sqrt(self._drift * self._ages), usual)
