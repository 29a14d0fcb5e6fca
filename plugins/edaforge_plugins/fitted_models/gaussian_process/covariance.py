"""The covariance of two points' values, and the likelihood by which it is tuned."""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from edaforge_plugins.fitted_models.gaussian_process.features import Points

#: The variance of the unknown mean, for values whose own variance is 1.
_MEAN_VARIANCE = 1.0


class Covariance(NamedTuple):
    """k(a, b) = 1 + (smooth (1 + s + s²/3) + rough) exp(-s) + additive Σ wᵢ φᵢ(a)·φᵢ(b).

    Here s² = Σ wᵢ dᵢ², where dᵢ is the distance in variable i and wᵢ its weight. The two terms with
    exp(-s) are Matérn's of orders 5/2 and 1/2 (Rasmussen and Williams 2006, section 4.2). The last
    one lets each variable have an effect of its own, in the basis φᵢ, across the whole space.
    """

    smooth: float
    rough: float
    additive: float
    #: The variance that is added for one observation.
    noise: float
    weights: np.ndarray

    @classmethod
    def from_logs(cls, logs: np.ndarray) -> Self:
        """From the logarithms of the fields, in their order."""
        values = np.exp(logs)
        return cls(values[0], values[1], values[2], values[3], values[4:])

    def between(self, points: Points, others: Points) -> np.ndarray:
        """A row for each of `points`."""
        distances = self._distances(points, others)
        matrix = distances * (self.smooth / 3)
        matrix += self.smooth
        matrix *= distances
        matrix += self.smooth + self.rough
        matrix *= np.exp(np.negative(distances, out=distances), out=distances)
        matrix += points.curves.products(others.curves, self.additive * self.weights)
        matrix += _MEAN_VARIANCE
        return matrix

    def variances(self, points: Points) -> np.ndarray:
        """The diagonal of `between(points, points)`."""
        additive = self.additive * (points.curves.squares @ self.weights)
        return _MEAN_VARIANCE + self.smooth + self.rough + additive

    def _distances(self, points: Points, others: Points) -> np.ndarray:
        squares = points.places.products(others.places, -2 * self.weights)
        squares += (points.places.squares @ self.weights)[:, None]
        squares += others.places.squares @ self.weights
        if points is others:
            np.fill_diagonal(squares, 0)
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)

    def misfit(self, points: Points, values: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log marginal likelihood, and its gradient in the logarithms of the fields.

        These are equations 5.8 and 5.9 of Rasmussen and Williams, without the constant.
        """
        distances = self._distances(points, points)
        decay = np.exp(-distances)
        slope = (1 + distances) * decay
        smooth = slope + distances * distances * decay / 3
        additive = points.curves.products(points.curves, self.additive * self.weights)
        matrix = self.smooth * smooth + self.rough * decay + additive + _MEAN_VARIANCE
        factor = cholesky(matrix, self.noise)
        lower = lapack.dpotri(factor, lower=True)[0]
        inverse = lower + lower.T
        np.fill_diagonal(inverse, lower.diagonal())
        coefficients = inverse @ values
        by_entry = (inverse - np.outer(coefficients, coefficients)) / 2
        # Minus twice the covariance's derivative in s². At s = 0 no weight has any effect.
        steepness = self.smooth / 3 * slope + self.rough * decay / np.maximum(distances, 1e-6)
        by_square = by_entry * steepness
        np.fill_diagonal(by_square, 0)
        by_curves = self.additive * self.weights * points.curves.forms(by_entry)
        by_places = points.places.forms(by_square) - by_square.sum(axis=1) @ points.places.squares
        by_amplitudes = (
            self.smooth * np.vdot(by_entry, smooth),
            self.rough * np.vdot(by_entry, decay),
            by_curves.sum(),
            self.noise * by_entry.trace(),
        )
        misfit = values @ coefficients / 2 + np.log(factor.diagonal()).sum()
        return misfit, np.append(by_amplitudes, self.weights * by_places + by_curves)


def cholesky(matrix: np.ndarray, noise: float) -> np.ndarray:
    """The lower factor, with `noise` added to the diagonal, or more if rounding makes that fail."""
    diagonal = matrix.diagonal().copy()
    while True:
        np.fill_diagonal(matrix, diagonal + noise)
        factor, failed = lapack.dpotrf(matrix, lower=True, clean=True)
        if not failed:
            return factor
        if not noise < diagonal.max():
            raise np.linalg.LinAlgError("A covariance is not finite.")
        noise *= 10
