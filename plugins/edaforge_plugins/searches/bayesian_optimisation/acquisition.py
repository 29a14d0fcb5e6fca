"""What a row promises, from normal forecasts of its outputs. Logarithms, so that they add up."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

_FURTHEST = 1e6  # deviations


def log_expected_improvement(mean: np.ndarray, deviation: np.ndarray, best: float) -> np.ndarray:
    """log E[max(best - y, 0)] = log σ + log(φ(z) + z Φ(z)), where z = (best - mean) / σ.

    Below 0 the density φ is factored out, or else a poor row's promise would round to nothing.
    """
    z = np.clip((best - mean) / deviation, -_FURTHEST, _FURTHEST)
    below, above = np.minimum(z, 0), np.maximum(z, 0)
    mills_ratio = np.sqrt(np.pi / 2) * erfcx(-below / np.sqrt(2))
    poor = _log_density(below) + np.log1p(below * mills_ratio)
    good = np.log(np.exp(_log_density(above)) + above * ndtr(above))
    return np.log(deviation) + np.where(z < 0, poor, good)


def log_probability_below(mean: np.ndarray, deviation: np.ndarray, limit: float) -> np.ndarray:
    """log P(y ≤ limit)."""
    return log_ndtr((limit - mean) / deviation)


def _log_density(z: np.ndarray) -> np.ndarray:
    return -(z**2 + np.log(2 * np.pi)) / 2
