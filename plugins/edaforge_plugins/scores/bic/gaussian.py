"""BIC on real variables."""

import math

import numpy as np

import edaforge as ef
from edaforge.models.covariance import Moments, moments
from edaforge.score import Scorer
from edaforge_plugins.scores.bic.gaussian_kernels import VARIANCE_FLOOR, fill_gains

_FEW_PARENTS = 100


def gaussian_bic(data: np.ndarray, child: int, parents: tuple[int, ...]) -> float:
    """One variable's term of `BicScore`."""
    family = np.ascontiguousarray(np.asarray(data)[:, [*parents, child]], np.float64)
    rows, _, scale, correlation = moments(family)
    share = max(np.linalg.cholesky(correlation)[-1, -1] ** 2, VARIANCE_FLOOR)
    log_variance = math.log(share) + 2 * math.log(scale[-1])
    likelihood = -rows / 2 * (math.log(2 * math.pi) + log_variance + 1)
    return likelihood - (len(parents) + 2) * math.log(rows) / 2


class GaussianScorer(Scorer):
    """Scores all candidate parents of a child from partial correlations."""

    moments: Moments

    def __init__(self, data: np.ndarray, backend: ef.Backend) -> None:
        self.moments = moments(data, backend)
        self.seconds = 3e-9 * data.shape[1]

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        gains = np.zeros(parents.shape, np.float32)
        n, most = parents.shape[1], int(np.count_nonzero(parents))
        if most > _FEW_PARENTS:  # Otherwise that bound on one child's is close enough, and quicker.
            most = int(parents.sum(axis=1, dtype=np.uint16).max())
        members, scratch = np.empty(n, np.int64), np.empty((2 + most, n + most))
        rows, _, _, correlation = self.moments
        fill_gains(correlation, rows, children, parents, members, scratch, gains)
        return gains
