"""The monotone scale on which the cost is nearest to a sum of terms."""

import functools
from statistics import NormalDist
from typing import Self

import numpy as np

import edaforge as ef

_BINS_PER_DEVIATION = 4
_KNOTS = 65
_RAW_ALLOWANCE = 1.1  # the cost's own scale is kept unless it leaves this much more unexplained


def ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place from 0 to 1. Equal ones share the mean."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(values))[levels]


@functools.cache
def _normal_table() -> tuple[np.ndarray, np.ndarray]:
    scores = np.linspace(-5, 5, 501)
    return np.array([NormalDist().cdf(score) for score in scores]), scores


def normal_score(shares: np.ndarray) -> np.ndarray:
    """The standard normal quantiles, to three decimals."""
    return np.interp(shares, *_normal_table())


def standardised(values: np.ndarray) -> np.ndarray:
    """Shifted and scaled to mean 0 and variance 1, or all zero if they are equal."""
    if values.min() == values.max():
        return np.zeros(len(values))
    scaled = values / np.abs(values).max()  # so that no square overflows
    centred = scaled - scaled.mean()
    return centred / centred.std()


class Link:
    """Turns evaluations into regression targets.

    A sum of many terms is nearly normal, so the first targets are the normal scores of the ranks,
    which no monotone transform changes. Once predictions are good, their mean at each score gives
    a better scale (Breiman and Friedman, "Estimating optimal transformations for multiple
    regression and correlation").
    """

    def __init__(self, values: np.ndarray) -> None:
        self._scores = normal_score(ranks(values))
        bins = np.floor(self._scores * _BINS_PER_DEVIATION)
        self._bins = np.unique(bins, return_inverse=True)[1]
        self._raw = standardised(values)

    def first_targets(self) -> np.ndarray:
        return standardised(self._scores)

    def targets(self, predictions: np.ndarray) -> np.ndarray:
        """The monotone function of the cost that is nearest to these predictions."""
        counts = np.bincount(self._bins)
        knots = np.bincount(self._bins, self._scores) / counts
        heights = np.maximum.accumulate(np.bincount(self._bins, predictions) / counts)
        if heights[0] == heights[-1]:
            return self.first_targets()
        fitted = standardised(np.interp(self._scores, knots, heights))
        scaled = standardised(predictions) / len(predictions)
        is_linear = 1 - (self._raw @ scaled) ** 2 <= _RAW_ALLOWANCE * (1 - (fitted @ scaled) ** 2)
        return self._raw if is_linear else fitted


@ef.storable
class Scale:
    """The rising curve from a sum of terms to the value, through some of the fitted rows."""

    def __init__(self, positions: np.ndarray, levels: np.ndarray) -> None:
        self._positions, self._levels = positions, levels
        self._values = np.zeros(len(levels))

    @classmethod
    def between(cls, targets: np.ndarray, positions: np.ndarray) -> Self:
        """Through the rows at these positions, which the terms were fitted to give `targets`."""
        levels, firsts = np.unique(targets, return_index=True)
        knots = np.unique(np.linspace(0, len(levels) - 1, _KNOTS).astype(np.int64))
        return cls(positions[firsts[knots]], levels[knots])

    def read(self, values: np.ndarray) -> None:
        """Take the values of its rows from those of all."""
        self._values = np.maximum.accumulate(values[self._positions])

    def line(self) -> tuple[float, float] | None:
        """Its offset and slope, if it is straight."""
        levels, values = self._levels, self._values
        if len(levels) == 1:
            return float(values[0]), 0.0
        if np.abs(standardised(values) - standardised(levels)).max() > 1e-6:
            return None
        slope = (float(values[-1]) - float(values[0])) / float(levels[-1] - levels[0])
        return float(values[0]) - slope * float(levels[0]), slope

    def value_at(self, levels: np.ndarray) -> np.ndarray:
        return _along(levels, self._levels, self._values)

    def level_at(self, values: np.ndarray) -> np.ndarray:
        return _along(values, self._values, self._levels)


def _along(points: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Linear interpolation, which goes on past either end at the mean slope."""
    beyond = (points - np.clip(points, xs[0], xs[-1])) / ((xs[-1] - xs[0]) or 1.0)
    return np.interp(points, xs, ys) + beyond * (ys[-1] - ys[0])
