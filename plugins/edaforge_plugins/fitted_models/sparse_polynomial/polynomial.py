"""Sums of polynomials in one or two variables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import edaforge as ef

DEGREE = 4
_POWERS = np.arange(DEGREE + 1)


@ef.storable
@dataclass(frozen=True)
class Basis:
    """For each variable, polynomials of degrees 0 to 4 that are orthonormal on the data.

    The one of degree d in variable i is factor number d n + i. Where a variable has too few
    distinct values for a degree, that factor is zero.
    """

    coefficients: np.ndarray  # (n, degree, power)

    @classmethod
    def of(cls, rows: np.ndarray) -> Self:
        """By Stieltjes' recurrence: multiply by x, and remove the two degrees before."""
        count, n = rows.shape
        coefficients, values = np.zeros((n, DEGREE + 1, DEGREE + 1)), [np.ones((count, n))]
        coefficients[:, 0, 0] = 1
        for degree in range(1, DEGREE + 1):
            value = rows * values[-1]
            coefficients[:, degree, 1:] = coefficients[:, degree - 1, :-1]
            for lower in range(max(0, degree - 2), degree):
                overlap = (value * values[lower]).mean(axis=0)
                value -= overlap * values[lower]
                coefficients[:, degree] -= overlap[:, None] * coefficients[:, lower]
            norm = np.sqrt(np.square(value).mean(axis=0))
            norm[norm < 1e-7] = np.inf
            values.append(value / norm)
            coefficients[:, degree] /= norm[:, None]
        return cls(coefficients)

    def table(self, rows: np.ndarray) -> np.ndarray:
        """Every factor's value on every row, shape (factors, rows)."""
        columns = np.ascontiguousarray(rows.T)
        table = np.zeros((DEGREE + 1, *columns.shape))
        for degree in _POWERS:
            for power in range(degree, -1, -1):
                table[degree] *= columns
                table[degree] += self.coefficients[:, degree, power, None]
        return table.reshape(-1, len(rows))

    def derivatives(self, row: np.ndarray) -> np.ndarray:
        """Every factor's value, slope and curvature at one row, shape (3, factors)."""
        powers = np.zeros((len(row), DEGREE + 1, 3))
        powers[:, :, 0] = row[:, None] ** _POWERS
        powers[:, 1:, 1] = powers[:, :-1, 0] * _POWERS[1:]
        powers[:, 1:, 2] = powers[:, :-1, 1] * _POWERS[1:]
        return (self.coefficients @ powers).T.reshape(3, -1)


@ef.storable
@dataclass(frozen=True)
class Polynomial:
    """Σ weights[t] × factor terms[t, 0] × factor terms[t, 1]."""

    basis: Basis
    terms: np.ndarray
    weights: np.ndarray

    def predict(self, rows: np.ndarray) -> np.ndarray:
        table = self.basis.table(rows)
        return self.weights @ (table[self.terms[:, 0]] * table[self.terms[:, 1]])

    def pairs(self) -> np.ndarray:
        """The variables i < j that share a term."""
        n = len(self.basis.coefficients)
        return np.unique(np.sort(self.terms[self.terms[:, 1] >= n] % n), axis=0)

    def expand(self, row: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, gradient and Hessian at one row."""
        n, factors = len(row), self.basis.derivatives(row)
        first, second = factors[:, self.terms[:, 0]] * self.weights, factors[:, self.terms[:, 1]]
        i, j = (self.terms % n).T
        gradient = np.bincount(i, first[1] * second[0], n) + np.bincount(j, first[0] * second[1], n)
        own = np.bincount(i, first[2] * second[0], n) + np.bincount(j, first[0] * second[2], n)
        hessian = np.bincount(i * n + j, first[1] * second[1], n * n).reshape(n, n)
        hessian = hessian + hessian.T
        hessian.flat[:: n + 1] += own
        return float(first[0] @ second[0]), gradient, hessian
