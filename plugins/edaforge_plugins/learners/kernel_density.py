"""The learner `kernel-density`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.models.covariance import moments


class KernelDensity(ef.Learner):
    """A normal kernel on each row, whose covariance is h² times that of the rows.

    By Scott's rule, the bandwidth h is N^(-1 / (n + 4)) for N rows of n variables.
    """

    domains = ("real",)

    @dataclass(frozen=True)
    class Options:
        bandwidth: float | None = ef.option(
            None,
            "A kernel's spread, as a share of the rows'; none follows Scott's rule.",
            minimum=1e-9,
            maximum=100,
        )

    options: Options

    def model_family(self, space: ef.Space) -> str:
        return ef.GaussianMixture.family

    def fit(self, data: np.ndarray, space: ef.Real, context: ef.Context) -> ef.GaussianMixture:
        rows, _, scale, correlation = moments(data, context.backend)
        bandwidth = self.options.bandwidth or rows ** (-1 / (space.n + 4))
        factor = bandwidth * scale[:, None] * np.linalg.cholesky(correlation)
        return ef.GaussianMixture(space, np.full(rows, 1 / rows), data.copy(), factor[None])
