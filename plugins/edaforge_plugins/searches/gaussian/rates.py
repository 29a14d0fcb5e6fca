"""Weights and learning rates.

They follow Akimoto and Hansen, "Diagonal Acceleration for Covariance Matrix Adaptation Evolution
Strategies", with the number of free parameters counted group by group.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

#: Mirrored, orthogonal samples are less noisy than independent ones, and bear faster learning.
MIRRORED_GAIN = 1.5


class Rate(NamedTuple):
    """How fast one part of the covariance learns."""

    from_path: float
    from_samples: float
    path_decay: float


class Ranks(NamedTuple):
    """What depends only on the number of variables and of samples."""

    #: By rank. They sum to 1, and the worse half has none.
    mean_weights: np.ndarray
    #: By rank. The worse half's are negative.
    spread_weights: np.ndarray
    #: The effective number of selected samples, μ = 1 / Σ w².
    selected: float
    #: The same where mirrored pairs partly cancel.
    selected_mirrored: float
    step_decay: float
    step_damping: float
    #: How fast the step size follows the lengths of the better steps. In a large generation the
    #: path is long even at a minimum, and alone would keep the Gaussian wide.
    length_rate: float


def default_population(n: int) -> int:
    """4 + 3 ln n, made even."""
    return 2 * ((5 + int(3 * math.log(n))) // 2) + 2 * (n == 1)


@functools.lru_cache(maxsize=64)
def ranks(n: int, count: int) -> Ranks:
    """For `count` samples, at least 2."""
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    better, worse = np.maximum(raw, 0), np.minimum(raw, 0)
    better, worse = better / better.sum(), -worse / worse.sum()
    selected = float(1 / (better @ better))
    negative = min(
        1 + 1 / _samples_per_path(selected, count), 1 + 2 / (worse @ worse) / (selected + 2)
    )
    decay = (selected + 2) / (n + selected + 5)
    damping = 1 + decay + 2 * max(0.0, math.sqrt(max(selected - 1, 0) / (n + 1)) - 1)
    mirrored = selected / (1 - (selected - 1) / (count - 1))
    surplus = max(count - default_population(n), 0)
    length_rate = surplus / (surplus + 4 * n)
    return Ranks(better, better + negative * worse, selected, mirrored, decay, damping, length_rate)


@functools.lru_cache(maxsize=1024)
def rate(n: int, count: int, group: int) -> Rate:
    """For the correlations of a group of this size; with a size of 1, for the variances."""
    selected = ranks(n, count).selected
    # A small group is slowed a little: the noise in its ranks comes from all the other variables.
    per_variable = 1.0 if group == 1 else (group + 1 + 5 * (1 - group / n)) / 2
    from_path = 1 / (2 * (per_variable + 1) * (n + 1) ** 0.75 + selected / 2)
    from_samples = min(_samples_per_path(selected, count) * from_path, 1 - from_path)
    return Rate(from_path, from_samples, math.sqrt(selected * from_path) / 2)


def _samples_per_path(selected: float, count: int) -> float:
    return MIRRORED_GAIN * (selected + 1 / selected - 2 + count / (2 * (count + 5)))
