"""The fitted model `radial-basis`."""

from typing import Any

import numpy as np

import edaforge as ef

MOST_COLUMNS = 300
_MOST_ROWS, _MOST_TERMS = 1000, 240
_ROWS_PER_TERM = 1.4
#: The rows for which it works out the error of leaving them out.
_TESTED = 16
#: What is added to the diagonal, as a share of the mean entry: always, and under noise.
_SMOOTHING, _SMOOTHING_OF_NOISE = 1e-11, (1e-3, 3e-2, 1.0)
_RIDGE = 1e-7


class RadialBasis(ef.FittedModel):
    """Interpolates by Σ w[i] ‖x − x[i]‖³ and a polynomial: linear, with squares, or quadratic.

    The polynomial is the richest that the rows afford. There is nothing to tune, so one linear
    system fits any number of outputs. Under noise it smooths, by as much as predicts best.
    """

    name = "radial-basis"
    domains = ("real", "mixed")
    companions = ("front-models",)
    takes_columns = True
    remembers = ("trust", "_space", "_centres", "_middle", "_spread", "_pairs", "_weights", "_mean")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._space: Any = None
        self._centres = self._middle = self._spread = self._weights = self._mean = np.empty(0)
        self._pairs = np.empty((2, 0), np.int64)

    def check_space(self, space: Any) -> None:
        if np.maximum(ef.Mixed.of(space).states, 1).sum() > MOST_COLUMNS:
            raise ef.InputError(
                f"'{self.name}' takes up to {MOST_COLUMNS} variables, where a choice counts once "
                "for each of its values."
            )

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        rows, values, self._space = rows[-_MOST_ROWS:], values[-_MOST_ROWS:], context.space
        points = self._points(rows)
        self._middle, self._spread = points.mean(axis=0), points.std(axis=0).clip(1e-9)
        self._centres, self._mean = points - self._middle, (values / len(values)).sum(axis=0)
        self._pairs = _affordable_pairs(points.shape[1], len(points))
        basis, count = self._basis(self._centres), len(rows)
        system = np.zeros((basis.shape[1],) * 2)
        system[:count], system[count:, :count] = basis, basis[:, count:].T
        size, diagonal = basis[:, :count].mean() or 1.0, np.arange(len(system))
        targets = (values - self._mean).reshape(count, -1)
        fits = []
        for smoothing in _SMOOTHING_OF_NOISE if context.noisy else (_SMOOTHING,):
            system[diagonal, diagonal] = np.where(
                diagonal < count, smoothing * size, -_RIDGE / size
            )
            fits.append(_solved(system, targets, _TESTED * (1 + 3 * context.noisy)))
        weights, unexplained = min(fits, key=lambda fit: fit[1])
        self._weights = weights.reshape(len(weights), *values.shape[1:])
        self.trust = max(1 - unexplained, 0.0)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._mean + self._basis(self._points(rows) - self._middle) @ self._weights

    def _points(self, rows: np.ndarray) -> np.ndarray:
        """Each number as a share of its range, and a column for each value of a choice."""
        space = self._space
        points = (space.canonical(rows) - space.low) / np.maximum(space.high - space.low, 1e-300)
        if not isinstance(space, ef.Mixed) or not len(space.categorical):
            return points
        is_active = space.active(rows)
        chosen = [
            (rows[:, [column]] == np.arange(space.states[column])) & is_active[:, [column]]
            for column in space.categorical
        ]
        return np.hstack((points[:, space.numeric], *(0.5 * each for each in chosen)))

    def _basis(self, points: np.ndarray) -> np.ndarray:
        centres, standard = self._centres, points / self._spread
        squares = points @ (-2 * centres.T)
        squares += np.square(points).sum(axis=1)[:, None]
        squares += np.square(centres).sum(axis=1)
        np.abs(squares, out=squares)
        squares *= np.sqrt(squares)
        products = standard[:, self._pairs[0]] * standard[:, self._pairs[1]]
        return np.hstack((squares, np.ones((len(points), 1)), standard, products))


def _affordable_pairs(n: int, rows: int) -> np.ndarray:
    """The columns to multiply, with shape (2, products)."""
    room = rows / _ROWS_PER_TERM - 1 - n
    if n * (n + 1) // 2 <= min(room, _MOST_TERMS):
        return np.array(np.triu_indices(n))
    return np.tile(np.arange(n if n <= room else 0), (2, 1))


def _solved(system: np.ndarray, targets: np.ndarray, tests: int) -> tuple[np.ndarray, float]:
    """The weights, and the mean share of the outputs' variances that is missed on rows left out.

    Left out, row i would be missed by its weight over entry (i, i) of the inverse (Rippa, 1999).
    """
    count, outputs = targets.shape
    tested = np.linspace(0, count - 1, min(tests, count)).astype(np.int64)
    sizes = np.abs(targets).max(axis=0).clip(1e-300)
    sides = np.zeros((len(system), outputs + len(tested)))
    sides[:count, :outputs], sides[tested, outputs + np.arange(len(tested))] = targets / sizes, 1.0
    try:
        solved = np.linalg.solve(system, sides)
    except np.linalg.LinAlgError:
        return np.zeros((len(system), outputs)), 1.0
    with np.errstate(all="ignore"):
        errors = solved[tested, :outputs] / solved[tested, outputs:].diagonal()[:, None]
        missed = np.square(errors).mean(axis=0) / sides[:count, :outputs].var(axis=0).clip(1e-300)
    return solved[:, :outputs] * sizes, float(np.fmin(missed, 1).mean())
