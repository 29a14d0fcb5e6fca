"""The fitted model `local-quadratic`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef

MAX_TERMS = 1100
_LEAST_UNIT = 1e-40  # beside rows any closer together, a far one's distance overflows when cubed
_FARTHEST = 1e50


class LocalQuadratic(ef.FittedModel):
    """Fits c + g·d + dᵀHd / 2 to the rows nearest to its focus, where d is the way from there.

    Unless `focus` was called, that is the run's best row, or the row of least value. With too few
    rows for all terms, it leaves out the products, and then the squares. Its trust is the share of
    the variance nearby that it would explain on fresh rows. A choice counts as its state's number.
    """

    domains = ("real", "mixed")
    companions = ("guided-gaussian",)
    remembers = ("trust", "_focus", "_centre", "_scale", "_value", "_gradient", "_hessian")

    @dataclass(frozen=True)
    class Options:
        rows_per_term: float = ef.option(1.5, "How many of the nearest rows it fits.", minimum=1.1)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._focus: tuple[np.ndarray, np.ndarray, np.ndarray | None] | None = None
        #: The last fit, in steps (row − centre) / scale. Without a curvature it has no Hessian.
        self._centre = self._scale = self._gradient = np.empty(0)
        self._value = 0.0
        self._hessian: np.ndarray | None = None

    def focus(self, centre: np.ndarray, scale: np.ndarray, pairs: np.ndarray | None = None) -> None:
        self._focus = centre, scale, pairs

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        n = rows.shape[1]
        self._centre, self._scale, pairs = self._focus or _usual_focus(rows, values, context)
        self._gradient, self._hessian, self.trust = np.zeros(n), None, 0.0
        pairs, squares = _affordable_terms(n, pairs, len(rows))
        terms = 1 + n + squares + len(pairs)
        steps = ((rows - self._centre) / self._scale).clip(-_FARTHEST, _FARTHEST)
        distances = np.sqrt(np.square(steps).sum(axis=1))
        nearest = distances.argsort(kind="stable")[: int(self.options.rows_per_term * terms) + 2]
        self._value = float(values[nearest[0]]) if len(rows) else 0.0
        if len(nearest) <= terms or (unit := distances[nearest[len(nearest) // 3]]) < _LEAST_UNIT:
            return
        changes = values[nearest] / 2 - self._value / 2
        if not (size := np.abs(changes).max()):
            self.trust = 1.0
            return
        # A quadratic's error grows with the cube of the distance, so far rows weigh that much less.
        weights = 1 / (1 + (distances[nearest] / unit) ** 3)
        columns = np.ascontiguousarray(steps[nearest].T) / unit
        weighted = columns * weights
        products = (
            weighted[:squares] * columns[:squares],
            weighted[pairs[:, 0]] * columns[pairs[:, 1]],
        )
        features = np.concatenate((weights[None], weighted, *products))
        coefficients, unexplained = _least_squares(features, weights * changes / size)
        coefficients *= 2 * size
        self._scale, self.trust = self._scale * unit, max(0.0, 1 - unexplained)
        self._value, self._gradient = self._value + coefficients[0], coefficients[1 : n + 1]
        if squares:
            self._hessian = np.diag(2 * coefficients[n + 1 : 2 * n + 1])
            first, second = pairs.T
            self._hessian[first, second] = self._hessian[second, first] = coefficients[2 * n + 1 :]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        steps = (rows - self._centre) / self._scale
        bend = 0.0 if self._hessian is None else (steps @ self._hessian * steps).sum(axis=1) / 2
        return self._value + steps @ self._gradient + bend

    def derivatives(self, row: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        step, scale = (row - self._centre) / self._scale, self._scale
        hessian = np.zeros((len(row), len(row))) if self._hessian is None else self._hessian
        gradient = (self._gradient + hessian @ step) / scale
        return float(self.predict(row[None])[0]), gradient, hessian / scale[:, None] / scale


def _usual_focus(
    rows: np.ndarray, values: np.ndarray, context: ef.Context
) -> tuple[np.ndarray, np.ndarray, None]:
    if not len(rows):
        return np.zeros(rows.shape[1]), np.ones(rows.shape[1]), None
    ranges = np.ptp(rows, axis=0)
    centre = context.best.x[0] if context.best else rows[values.argmin()]
    return centre, np.where(ranges > 0, ranges, 1.0), None


def _affordable_terms(n: int, pairs: np.ndarray | None, rows: int) -> tuple[np.ndarray, int]:
    """The pairs that get a product, and the number of squares."""
    room = min((rows - 2) / 1.1, MAX_TERMS) - 1 - 2 * n
    if (n * (n - 1) // 2 if pairs is None else len(pairs)) > room:
        return np.empty((0, 2), np.int64), n if room >= 0 else 0
    return np.column_stack(np.triu_indices(n, 1)) if pairs is None else pairs, n


def _least_squares(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients, and the share of the variance that they would miss on fresh rows."""
    (terms, rows), constant = features.shape, features[0]
    gram = features @ features.T
    gram.flat[:: terms + 1] = gram.diagonal() * (1 + 1e-13) + 1e-18
    coefficients = np.linalg.solve(gram, features @ targets)
    residual = targets - coefficients @ features
    centred = targets - constant * (constant @ targets) / (constant @ constant)
    inflation = (rows / (rows - terms)) ** 2  # generalised cross-validation
    return coefficients, float(inflation * (residual @ residual) / (centred @ centred + 1e-300))
