"""The Plackett-Luce model."""

import numpy as np

from edaforge.models.orders.base import OrderDistribution, chain_of
from edaforge.spaces.permutation import Permutation


class PlackettLuceModel(OrderDistribution):
    """p(x) = prod_j w[x_j] / sum_{k >= j} w[x_k]: the next item is drawn from those left.

    The `weights` w are positive.
    """

    family = "plackett-luce"

    def __init__(self, weights: np.ndarray) -> None:
        self.space, self.weights = Permutation(len(weights)), weights

    def weights_left(self, rows: np.ndarray) -> np.ndarray:
        """For each place of each row, the weight of the items from there on."""
        return self.weights[rows[:, ::-1]].cumsum(axis=1)[:, ::-1]

    def log_probabilities(self, rows: np.ndarray) -> np.ndarray:
        return np.log(self.weights[rows] / self.weights_left(rows)).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The order in which exponential clocks ring, at rates that are the weights."""
        times = rng.standard_exponential((count, self.space.n)) / self.weights
        return times.argsort(axis=1).astype(self.space.dtype)

    def edges(self) -> np.ndarray:
        """The likeliest order, as a chain."""
        return chain_of((-self.weights).argsort(kind="stable"))
