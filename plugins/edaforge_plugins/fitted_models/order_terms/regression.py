"""Least squares on an order's features, by conjugate gradients, which need no matrix."""

import math
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge.terms import OrderFeatures

#: The share of the variance below which an error is rounding.
EXACT = 1e-13
_MOST_ITERATIONS, _LEAST_PATIENCE, _NOTABLE_GAIN = 1500, 8, 0.97
_PROMISING = 0.1  # as a share of the variance left


class Form(NamedTuple):
    """Which tables a model has."""

    adjacency: bool = False
    directed: bool = False
    depot: bool = False
    precedence: bool = False
    position: bool = False
    #: Whether the value is a smooth function of their sum, and not the sum itself.
    bent: bool = False

    def sizes(self, n: int) -> list[int]:
        return [self.adjacency * (n + self.depot), self.precedence * n, self.position * n]

    def with_part(self, part: "Form") -> "Form":
        """One kind of adjacency takes the place of another."""
        kept = self._replace(directed=False, depot=False) if part.adjacency else self
        return Form(*(mine or theirs for mine, theirs in zip(kept, part, strict=True)))


class Fit(NamedTuple):
    form: Form
    #: The share of the held-out rows' variance that it leaves unexplained.
    error: float
    tables: list[np.ndarray]
    #: Its multiples of the `bends`, which it adds to a value to get the tables' sum.
    bending: np.ndarray


class Regression:
    """Fits all rows but the last few. Those say when to stop, which also regularises the fit."""

    def __init__(self, rows: np.ndarray, values: np.ndarray, held_out: int) -> None:
        """`values` have mean 0 and variance 1."""
        self._n, self._features = rows.shape[1], OrderFeatures(rows)
        self._values, self._fitted = values, len(rows) - held_out
        #: Polynomials of the values, of degree 2 and up, that are orthogonal to the values.
        self.bends = np.linalg.qr(np.vander(values, 5, True))[0][:, 2:] * math.sqrt(len(rows))
        if len(np.unique(values)) < 4 * self.bends.shape[1]:
            self.bends = self.bends[:, :0]

    def _shaped(self, form: Form, tables: list[np.ndarray]) -> list[np.ndarray]:
        """A symmetric preconditioner, after which all features have about the same variance."""
        (links, leads, places), root = tables, math.sqrt(self._n)
        if form.precedence:
            # How early each item is varies n times as much as the rest.
            earliness = leads.mean(axis=1)
            leads = leads - max(1 - 2 / root, 0) * (earliness[:, None] - earliness)
        links = links if form.directed else (links + links.T) / 2
        return [root * links, math.sqrt(6) * leads, root * places]

    def _forward(self, form: Form, parts: list[np.ndarray]) -> np.ndarray:
        sums = self._features.times(self._shaped(form, parts[:-1]))
        sums -= self.bends[:, : len(parts[-1])] @ parts[-1]
        return sums - sums[: self._fitted].mean()

    def _backward(self, form: Form, residuals: np.ndarray) -> list[np.ndarray]:
        weights = residuals.copy()
        weights[self._fitted :] = 0
        weights[: self._fitted] -= weights[: self._fitted].mean()
        tables = self._shaped(form, self._features.tally(weights, form.sizes(self._n)))
        return [*tables, -weights @ self.bends if form.bent else np.empty(0)]

    def fit(self, form: Form, context: ef.Context) -> Fit:
        """The iterate that predicts the held-out rows best."""
        fitted = self._fitted
        residuals = self._values - self._values[:fitted].mean()
        variance = _square([residuals[fitted:]]) or 1.0
        direction = self._backward(form, residuals)
        slope, parts = _square(direction), [np.zeros_like(part) for part in direction]
        best, least, notable, notable_at = parts, 1.0, 1.0, 0
        for iteration in range(_MOST_ITERATIONS):
            change = self._forward(form, direction)
            if not (curvature := _square([change[:fitted]])) > 1e-30:
                break
            parts = _plus(parts, slope / curvature, direction)
            residuals = residuals - slope / curvature * change
            if (error := _square([residuals[fitted:]]) / variance) < least:
                best, least = parts, error
            if error < _NOTABLE_GAIN * notable:
                notable, notable_at = error, iteration
            patience = _LEAST_PATIENCE if least > _PROMISING else 4 * _LEAST_PATIENCE
            is_stalled = iteration - notable_at > max(patience, notable_at // 2)
            if least < EXACT or is_stalled or context.out_of_time():
                break
            gradient, last_slope = self._backward(form, residuals), slope
            slope = _square(gradient)
            direction = _plus(gradient, slope / last_slope, direction)
        return Fit(form, least, self._shaped(form, best[:-1]), best[-1])


def _square(parts: list[np.ndarray]) -> float:
    return sum(float(np.vdot(part, part)) for part in parts)


def _plus(parts: list[np.ndarray], factor: float, others: list[np.ndarray]) -> list[np.ndarray]:
    return [part + factor * other for part, other in zip(parts, others, strict=True)]
