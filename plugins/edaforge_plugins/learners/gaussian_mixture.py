"""The learner `gaussian-mixture`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.covariance import mean_and_scale
from edaforge.models.dag import check_pairs_fit

#: In units of each variable's variance over all the rows.
_SMALLEST_VARIANCE = 1e-24
#: A component with less than this many rows' worth of responsibility is dropped.
_FEWEST_ROWS = 1e-3


class Mixture(ef.Learner):
    """A mixture of full Gaussians, by expectation maximisation from k-means++ centres.

    A component with N_k rows and the scatter matrix S_k gets the covariance (S_k + D) / (N_k + 1),
    where the diagonal matrix D holds the variances within all the components. So even a component
    of one row has a density.
    """

    domains = ("real",)

    @dataclass(frozen=True)
    class Options:
        components: int = ef.option(3, "The most components.", minimum=1, maximum=1000)
        iterations: int = ef.option(50, "The most iterations.", minimum=1, maximum=1e6)
        tolerance: float = ef.option(
            1e-3, "Stop when the log likelihood of a row changes by less, on average.", minimum=0
        )

    options: Options

    def model_family(self, space: ef.Space) -> str:
        return ef.GaussianMixture.family

    def fit(self, data: np.ndarray, space: ef.Real, context: ef.Context) -> ef.GaussianMixture:
        check_pairs_fit(space.n)
        centre, scale = mean_and_scale(data, context.backend)
        rows = (data - centre) / scale
        shares = _first_shares(rows, self.options.components, context.rng)
        likelihood = -np.inf
        for _ in range(self.options.iterations):
            mixture = _most_likely(rows, shares, space)
            logs = mixture.joint_logs(rows)
            peaks = logs.max(axis=0)
            shares = np.exp(logs - peaks)
            totals = shares.sum(axis=0)
            shares /= totals
            before, likelihood = likelihood, (peaks + np.log(totals)).mean()
            if abs(likelihood - before) <= self.options.tolerance or context.out_of_time():
                break
        means, factors = centre + scale * mixture.means, scale[:, None] * mixture.factors
        return ef.GaussianMixture(space, mixture.weights, means, factors)


def _first_shares(rows: np.ndarray, components: int, rng: np.random.Generator) -> np.ndarray:
    """At [component, row], 1 for the nearest centre. Each next centre is the best of a few rows,
    drawn in proportion to their squared distance from the centres so far."""
    from scipy.spatial.distance import cdist

    distances = cdist(rows[rng.integers(len(rows), size=1)], rows, "sqeuclidean")
    while len(distances) < components and (nearest := distances.min(axis=0)).any():
        drawn = rng.choice(len(rows), size=4, p=nearest / nearest.sum())
        offers = cdist(rows[drawn], rows, "sqeuclidean")
        distances = np.vstack((distances, offers[np.minimum(offers, nearest).sum(axis=1).argmin()]))
    return np.equal.outer(np.arange(len(distances)), distances.argmin(axis=0)).astype(float)


def _most_likely(rows: np.ndarray, shares: np.ndarray, space: ef.Real) -> ef.GaussianMixture:
    shares = shares[shares.sum(axis=1) >= _FEWEST_ROWS]
    sizes = shares.sum(axis=1)
    means = shares @ rows / sizes[:, None]
    scatters = np.empty((len(sizes), space.n, space.n))
    for scatter, share, mean in zip(scatters, shares, means, strict=True):
        weighted = (rows - mean) * np.sqrt(share)[:, None]
        scatter[:] = weighted.T @ weighted
    within = np.einsum("kii->i", scatters) / len(rows) + _SMALLEST_VARIANCE
    covariances = (scatters + np.diag(within)) / (sizes[:, None, None] + 1)
    return ef.GaussianMixture(space, sizes / sizes.sum(), means, np.linalg.cholesky(covariances))
