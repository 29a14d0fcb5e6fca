"""How far to believe a term, given its z-score and how the other terms of its class score.

A term's true effect, in standard errors, is zero or else normal with one of a few variances. The
shares of these are estimated for each class of candidate by EM (Stephens, "False discovery rates:
a new deal"). So a triple among linked variables needs little evidence where many such triples
matter, and one among strangers needs much.
"""

from typing import NamedTuple

import numpy as np

from edaforge_plugins.fitted_models.sparse_terms.basis import MAX_ORDER
from edaforge_plugins.fitted_models.sparse_terms.kernels import BLIND, DISTANCES

CLASSES = (MAX_ORDER + 1) * DISTANCES + 1
BINS, BIN_WIDTH = 40, 0.25
_EM_STEPS = 20
# A class that outnumbers the rows gets this share of extra null members for each tenfold.
_SCEPTICISM = 0.1

_VARIANCES = np.array([0.0, 3, 6, 12, 25, 80])
_Z = ((np.arange(BINS) + 0.5) * BIN_WIDTH)[:, None]
_KEPT = _VARIANCES / (1 + _VARIANCES)
#: [bin, component]: the chance that |z| is in the bin. The last bin has no upper end.
_CHANCES = (
    np.exp(-(_Z**2) / (2 + 2 * _VARIANCES)) * 2 * BIN_WIDTH / np.sqrt(2 * np.pi * (1 + _VARIANCES))
)
_CHANCES[-1, -2:] += 1 - _CHANCES[:, -2:].sum(axis=0)
_BELOW = np.vstack((np.full(len(_VARIANCES), 1e-30), _CHANCES.cumsum(axis=0)))


class Posterior(NamedTuple):
    """Tables indexed by [class, bin of |z|]."""

    #: The expected effect over z.
    shrinkage: np.ndarray
    #: The variance of the effect, which is also the term's degrees of freedom.
    variance: np.ndarray
    #: The chance that the effect is not zero.
    presence: np.ndarray


def bins_of(z: np.ndarray) -> np.ndarray:
    return np.minimum(z / BIN_WIDTH, BINS - 1).astype(np.int64)


def first_shares() -> np.ndarray:
    shares = np.full((CLASSES, len(_VARIANCES)), 1e-3)
    shares[:, 0] = 1
    return shares


def estimate_shares(
    shares: np.ndarray, histogram: np.ndarray, cuts: np.ndarray, sizes: np.ndarray, rows: int
) -> np.ndarray:
    """Better shares, from each class's size and its histogram from the bin `cuts[class]` up."""
    seen = histogram * (np.arange(BINS) >= cuts[:, None])
    unseen = np.maximum(sizes - seen.sum(axis=1), 0) * (cuts > 0)
    below = _BELOW[cuts]
    extra = np.full(shares.shape, 1e-3)
    extra[:, 0] = 1 + _SCEPTICISM * sizes * (sizes > rows) * np.log10(sizes / rows + 1)
    # EM revives a share that has died only slowly.
    estimate = shares + 0.2 / (sizes[:, None] + 10)
    for _ in range(_EM_STEPS):
        support = (seen / (estimate @ _CHANCES.T)) @ _CHANCES
        support += below * (unseen / (below * estimate).sum(axis=1))[:, None]
        estimate = estimate * support + extra
        estimate /= estimate.sum(axis=1, keepdims=True)
    # Triples that were not scanned this time would be judged by their survivors alone.
    is_skipped = (sizes == 0) & (np.arange(CLASSES) % DISTANCES == BLIND)
    return np.where(is_skipped[:, None], shares, estimate)


def posterior(shares: np.ndarray) -> Posterior:
    density = shares @ _CHANCES.T
    shrinkage = shares @ (_CHANCES * _KEPT).T / density
    second_moment = shares @ (_CHANCES * (_KEPT + (_KEPT * _Z) ** 2)).T / density
    variance = second_moment - (shrinkage * _Z.T) ** 2
    shrinkage[:, -1] = variance[:, -1] = 1
    return Posterior(shrinkage, variance, 1 - shares[:, :1] * _CHANCES[:, 0] / density)
