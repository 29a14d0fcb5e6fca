"""A sum of few polynomials in one or two variables each."""

from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.fitted_models.sparse_polynomial import greedy
from edaforge_plugins.fitted_models.sparse_polynomial.polynomial import Polynomial

MOST_FOR_PAIRS = 700  # variables; with more, the search for pairs costs too much


class SparsePolynomial(ef.FittedModel):
    """Fits terms of degree four or less, chosen by their correlation with what is left to explain.

    It needs 2 n + 4 rows that are spread out, and about two more for each further term. Its trust
    is the share of the variance that it would explain on fresh rows, and 1 for an exact fit.
    A choice counts as the number of its state.
    """

    domains = ("real", "mixed")
    companions = ("survey",)
    remembers = ("trust", "_polynomial", "_middle", "_reach", "_mean", "_spread")

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._polynomial: Polynomial | None = None
        #: Rows are fitted as (row − middle) / reach, and values as (value − mean) / spread.
        self._middle = self._reach = np.empty(0)
        self._mean, self._spread = 0.0, 1.0

    def fit(self, rows: np.ndarray, values: np.ndarray, context: ef.Context) -> None:
        last, n = self._polynomial, rows.shape[1]
        self._polynomial, self.trust = None, 0.0
        self._mean = float((values / max(len(values), 1)).sum())
        terms = greedy.separable_terms(n)
        if len(values) < len(terms) + 2 or len(terms) > greedy.MAX_TERMS:
            return
        if values.min() == values.max():
            self._mean, self.trust = float(values[0]), 1.0
            return
        if last and len(self._middle) == n and len(terms) < len(last.terms) < len(values) - 2:
            terms = last.terms
        low, high = rows.min(axis=0), rows.max(axis=0)
        self._middle, self._reach = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
        largest = np.abs(values).max()
        self._spread = float((values / largest).std() * largest)
        self._polynomial, error = greedy.fit_sparse(
            (rows - self._middle) / self._reach,
            values / self._spread - self._mean / self._spread,
            terms,
            context.out_of_time,
            rounds=0 if n > MOST_FOR_PAIRS else greedy.MAX_ROUNDS,
        )
        # Residuals flatter a model with many terms.
        self.trust = max(0.0, 1 - error**2 / (1 - len(self._polynomial.terms) / len(values)))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        if self._polynomial is None:
            return np.full(len(rows), self._mean)
        scaled = self._polynomial.predict((rows - self._middle) / self._reach)
        return self._mean + self._spread * scaled

    def derivatives(self, row: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        if self._polynomial is None:
            return self._mean, np.zeros(len(row)), np.zeros((len(row), len(row)))
        value, gradient, hessian = self._polynomial.expand((row - self._middle) / self._reach)
        hessian *= (self._spread / self._reach)[:, None]
        hessian /= self._reach
        return self._mean + self._spread * value, self._spread * gradient / self._reach, hessian

    def pairs(self) -> np.ndarray:
        return self._polynomial.pairs() if self._polynomial else np.empty((0, 2), np.int64)
