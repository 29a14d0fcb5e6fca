"""Mixtures of normal distributions."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.base import Model
from edaforge.spaces.base import Real, numeric_array

_DENSITIES_AT_ONCE = 2**22


class GaussianMixture(Model):
    """p(x) = sum_k weights[k] N(x; means[k], L L'), where L is the lower triangle `factors[k]`.

    With a single factor, every component has that one, as in a kernel density. The density is that
    of the whole mixture: the bounds of the space bind only the sampler.
    """

    family = "gaussian-mixture"
    directed = False

    def __init__(
        self, space: Real, weights: np.ndarray, means: np.ndarray, factors: np.ndarray
    ) -> None:
        self.space, self.weights, self.means, self.factors = space, weights, means, factors

    def covariances(self) -> np.ndarray:
        """L L' for each factor."""
        return self.factors @ self.factors.transpose(0, 2, 1)

    def edges(self) -> np.ndarray:
        """Every pair: a mixture makes no two variables independent."""
        return np.column_stack(np.triu_indices(self.space.n, 1))

    def log_probability(self, xs: ArrayLike) -> Any:
        array = numeric_array(xs, "the rows")
        rows = self.space.check(np.atleast_2d(array), "the rows", bounded=False)
        blocks = np.array_split(rows, 1 + len(rows) * len(self.weights) // _DENSITIES_AT_ONCE)
        logs = np.concatenate([np.logaddexp.reduce(self.joint_logs(block)) for block in blocks])
        return float(logs[0]) if array.ndim == 1 else logs

    def joint_logs(self, rows: np.ndarray) -> np.ndarray:
        """At [component, row], the log of the component's weight times its density."""
        from scipy.linalg import solve_triangular
        from scipy.spatial.distance import cdist

        logs = []
        for factor, means in zip(
            self.factors, np.split(self.means, len(self.factors)), strict=True
        ):
            centres, points = (
                solve_triangular(factor, (own - means[0]).T, lower=True, check_finite=False).T
                for own in (means, rows)
            )
            squares = cdist(centres, points, "sqeuclidean")
            squares[np.isnan(squares)] = np.inf  # overflows of both signs met
            logs.append(-squares / 2 - np.log(factor.diagonal()).sum())
        constants = np.log(self.weights) - self.space.n * math.log(2 * math.pi) / 2
        return np.concatenate(logs) + constants[:, None]

    def __repr__(self) -> str:
        return f"GaussianMixture({self.space.n} variables, {len(self.weights)} components)"
