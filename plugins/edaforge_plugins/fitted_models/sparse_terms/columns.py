"""The values of terms on a set of rows, as a matrix that is kept in bits."""

from typing import Self

import numpy as np

from edaforge_plugins.fitted_models.sparse_terms import kernels

_SETTLED = 2e-3  # a step that lowers the squared residual by a smaller share is the last


def packed(signs: np.ndarray, order: np.ndarray, per_word: int = 64) -> np.ndarray:
    """The rows of `signs` in this order, as words indexed by [word, contrast]."""
    words = np.zeros((-(-len(order) // per_word), signs.shape[1]), np.uint64)
    kernels.pack(signs, order, per_word, words)
    return words


class Contrasts:
    """Each contrast's column. `work` counts the entries of all products taken with its terms."""

    def __init__(self, signs: np.ndarray) -> None:
        self.rows = len(signs)
        self.words = np.ascontiguousarray(packed(signs, np.arange(self.rows)).T)
        self.work = 0


class Columns:
    """A matrix with a column of +1 and -1 for each term."""

    def __init__(self, contrasts: Contrasts, terms: np.ndarray) -> None:
        self._contrasts = contrasts
        self._words = np.zeros((len(terms), contrasts.words.shape[1]), np.uint64)
        kernels.multiply(contrasts.words, terms, self._words)

    @classmethod
    def of(cls, signs: np.ndarray, terms: np.ndarray) -> Self:
        return cls(Contrasts(signs), terms)

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times a vector."""
        total = self._padded_zeros()
        kernels.combine(self._words, weights, total)
        return total[: self._contrasts.rows]

    def correlate(self, values: np.ndarray) -> np.ndarray:
        """The transposed matrix times a vector."""
        padded, products = self._padded_zeros(), np.empty(len(self._words))
        padded[: len(values)] = values
        kernels.correlate(self._words, padded, np.zeros(64), products)
        return products

    def ridge(
        self, weights: np.ndarray, residual: np.ndarray, penalties: np.ndarray, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights and residual after conjugate gradients on |residual|² + Σ penalty weight²."""
        diagonal = len(residual) + penalties
        direction, previous = np.zeros(len(weights)), 1.0
        for _ in range(steps):
            gradient = self.correlate(residual) - penalties * weights
            slope = gradient @ (gradient / diagonal)
            if slope < 1e-28:
                break
            direction, previous = gradient / diagonal + slope / previous * direction, slope
            change = self.combine(direction)
            length = slope / (change @ change + direction @ (penalties * direction))
            weights, residual = weights + length * direction, residual - length * change
            if length * slope < _SETTLED * (residual @ residual):
                break
        return weights, residual

    def _padded_zeros(self) -> np.ndarray:
        self._contrasts.work += 64 * self._words.size
        return np.zeros(64 * self._words.shape[1])
