"""Recognises a function of one weighted sum of all variables, such as the gap between two heaps.

Unless the curve through that sum rises or is a parabola, no sum of small terms can follow it,
yet every pair of variables seems to matter. Finding the sum takes far fewer rows than fitting the
pairs (Li, "On principal Hessian directions for data visualization and dimension reduction").
"""

import numpy as np

from edaforge_plugins.fitted_models.sparse_terms.basis import MAX_ORDER
from edaforge_plugins.fitted_models.sparse_terms.link import ranks, standardised

_POWER_STEPS, _NEWTON_STEPS, _BINS = 12, 12, 24
#: The share of the ranks' variance that the curve misses: at most at first, and in the end.
_HOPEFUL, _NEARLY_ALL = 0.8, 0.05
#: A parabola is told apart by missing this much more of the values than the curve does.
_PARABOLA_FACTOR, _PARABOLA_MARGIN = 2.0, 0.02


def is_bent_ridge(signs: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly all of `values` is a curve over a sum of many columns, and no parabola."""
    columns = signs.astype(np.float32)
    columns -= columns.mean(axis=0)
    targets = standardised(ranks(values))
    direction = _most_curved(columns, targets)
    for _ in range(_NEWTON_STEPS):
        sums = columns @ direction
        misses, slopes = _curve_through(sums, targets)
        missed = np.square(misses).mean()
        if missed > _HOPEFUL or not slopes.any():
            return False
        # Random columns are nearly orthogonal, so a Gauss-Newton step needs no system solved.
        direction += (misses * slopes).astype(np.float32) @ columns / (slopes @ slopes / 4)
    shares = np.square(direction / np.linalg.norm(direction))
    is_wide = 1 / (shares @ shares) > MAX_ORDER
    return bool(missed < _NEARLY_ALL and is_wide and not _is_parabola(sums, standardised(values)))


def _most_curved(columns: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The leading eigenvector of the pairs' correlations with the targets."""
    weights = targets.astype(np.float32)
    direction = np.cos(np.arange(columns.shape[1], dtype=np.float32) ** 2)  # any will do
    for _ in range(_POWER_STEPS):
        direction = (weights * (columns @ direction)) @ columns
        direction /= np.linalg.norm(direction) or 1
    return direction


def _curve_through(sums: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a line through the means of equal bins misses of each target, and its slope there."""
    bins = np.empty(len(sums), np.int64)
    bins[sums.argsort()] = np.arange(len(sums)) * _BINS // len(sums)
    knots, heights = (np.bincount(bins, each) / np.bincount(bins) for each in (sums, targets))
    gaps = np.diff(knots)
    slopes = np.divide(np.diff(heights), gaps, out=np.zeros(_BINS - 1), where=gaps > 0)
    piece = (knots.searchsorted(sums) - 1).clip(0, _BINS - 2)
    return targets - heights[piece] - slopes[piece] * (sums - knots[piece]), slopes[piece]


def _is_parabola(sums: np.ndarray, values: np.ndarray) -> bool:
    powers = np.vander(standardised(sums.astype(float)), 3)
    by_parabola = np.square(values - powers @ np.linalg.lstsq(powers, values)[0]).mean()
    by_curve = np.square(_curve_through(sums, values)[0]).mean()
    return bool(by_parabola < _PARABOLA_FACTOR * by_curve + _PARABOLA_MARGIN)
