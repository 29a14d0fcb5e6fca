"""Rows as the coordinates that the covariance is computed from."""

from typing import NamedTuple

import numpy as np

import edaforge as ef

#: Beyond a line and a parabola, the curve of one number is a sum of these cosines.
_FREQUENCIES = np.arange(3, 7)


class Features(NamedTuple):
    """Columns of numbers, each of which belongs to one variable."""

    columns: np.ndarray
    owners: np.ndarray
    #: Per variable, a row's sum of squares. It counts a category that has no column, too.
    squares: np.ndarray

    def products(self, others: "Features", weights: np.ndarray) -> np.ndarray:
        """The inner product of each row with each of the others, with a weight per variable."""
        return self.columns @ (others.columns * weights[self.owners]).T

    def forms(self, matrix: np.ndarray) -> np.ndarray:
        """Per variable, the sum of `matrix` times the inner products of its columns."""
        by_column = np.einsum("ij,ij->j", matrix @ self.columns, self.columns)
        return np.bincount(self.owners, by_column, self.squares.shape[1])


class Points(NamedTuple):
    """Rows in the two forms that the covariance needs."""

    #: Numbers span 1, two categories are 1 apart, and what does not apply is at the centre.
    places: Features
    #: A basis of each variable's own effect, which is 0 where it does not apply.
    curves: Features


class Embedding:
    """Turns rows into points. Only the categories that occur in `rows` get columns."""

    def __init__(self, space: ef.Mixed, rows: np.ndarray) -> None:
        self._space, self._rows = space, rows
        seen = [np.unique(rows[:, column]) for column in space.categorical]
        self._category_owners = np.repeat(space.categorical, [len(states) for states in seen])
        self._states = np.concatenate([np.empty(0), *seen])
        self._place_owners = np.append(space.numeric, self._category_owners)
        curve_owners = np.tile(space.numeric, 2 + len(_FREQUENCIES))
        self._curve_owners = np.append(curve_owners, self._category_owners)

    def extended(self, rows: np.ndarray) -> "Embedding":
        """With columns for the categories of these rows too."""
        return Embedding(self._space, np.vstack((self._rows, rows)))

    def __call__(self, rows: np.ndarray) -> Points:
        space, numeric = self._space, self._space.numeric
        rows = space.snap(rows.astype(np.float64))
        active = space.active(rows)
        chosen = (rows[:, self._category_owners] == self._states) & active[:, self._category_owners]
        categories = chosen * np.sqrt(0.5)
        numbers = (space.to_unit(rows)[:, numeric] - 0.5) * active[:, numeric]
        curves = _curves(numbers) * active[:, numeric]
        place_squares, curve_squares = active / 2, active / 2
        place_squares[:, numeric] = numbers**2
        curve_squares[:, numeric] = np.square(curves).sum(axis=0)
        return Points(
            Features(np.hstack((numbers, categories)), self._place_owners, place_squares),
            Features(np.hstack((*curves, categories)), self._curve_owners, curve_squares),
        )


def _curves(numbers: np.ndarray) -> np.ndarray:
    """Each basis function at numbers from -1/2 to 1/2. The quicker ones are the smaller."""
    cosine = -np.sin(np.pi * numbers)  # the others follow by Chebyshev's recurrence
    cosines = [np.ones_like(cosine), cosine]
    for _ in range(_FREQUENCIES[-1] - 1):
        cosines.append(2 * cosine * cosines[-1] - cosines[-2])
    waves = (2 * cosines[frequency] / frequency**2 for frequency in _FREQUENCIES)
    return np.array([numbers, 5 * (numbers**2 - 1 / 12), *waves])
