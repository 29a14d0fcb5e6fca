"""Mallows and generalised Mallows models, after Fligner and Verducci, "Distance based ranking
models". A distance from the centre is a sum over n - 1 stages, which are independent.
"""

from typing import Literal

import numpy as np

from edaforge.models.orders.base import OrderDistribution, chain_of
from edaforge.spaces.permutation import Permutation

Distance = Literal["kendall", "cayley"]


class MallowsModel(OrderDistribution):
    """p(x) is proportional to exp(-sum_j spreads[j] S_j(x)), where stage j fills place j.

    Under Kendall's distance, S_j counts the later items of x that `centre` has before x_j. Under
    Cayley's, S_j is 1 if turning `centre` into x, place by place, takes a swap at place j.
    With equal spreads, this is the Mallows model.
    """

    family = "mallows"

    def __init__(self, centre: np.ndarray, spreads: np.ndarray, distance: Distance) -> None:
        self.space = Permutation(len(centre))
        self.centre, self.spreads, self.distance = centre, spreads, distance

    def stages(self, rows: np.ndarray) -> np.ndarray:
        """S_j of each row, for j below n - 1. They add up to its distance from the centre."""
        relative, n = self.centre.argsort()[rows], self.space.n
        stages, every = np.zeros((len(rows), n - 1)), np.arange(len(rows))
        for j in range(n - 1):
            if self.distance == "kendall":
                stages[:, j] = (relative[:, j + 1 :] < relative[:, j, None]).sum(axis=1)
            else:  # Undo the stage: item j takes the name of the item in its place.
                stages[:, j] = relative[:, j] != j
                relative[every, j + (relative[:, j:] == j).argmax(axis=1)] = relative[:, j]
        return stages

    def _choices(self) -> np.ndarray:
        """The items that are left at each stage."""
        return np.arange(self.space.n, 1, -1)

    def mean_stages(self) -> np.ndarray:
        """The expectation of each S_j."""
        choices, spreads = self._choices(), np.maximum(self.spreads, 1e-5)
        if self.distance == "cayley":
            return 1 / (1 + np.exp(self.spreads) / (choices - 1))
        return 1 / np.expm1(spreads) - choices / np.expm1(np.minimum(choices * spreads, 700))

    def log_probabilities(self, rows: np.ndarray) -> np.ndarray:
        choices, spreads = self._choices(), np.maximum(self.spreads, 1e-100)
        if self.distance == "cayley":
            sums = 1 + (choices - 1) * np.exp(-spreads)
        else:
            sums = np.expm1(-choices * spreads) / np.expm1(-spreads)
        return -self.stages(rows) @ self.spreads - np.log(sums).sum()

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        n, choices, spreads = self.space.n, self._choices(), np.maximum(self.spreads, 1e-100)
        draws = rng.random((count, n - 1))
        if self.distance == "kendall":  # The inverse of a cut-off geometric distribution.
            skipped = np.minimum(
                np.log1p(draws * np.expm1(-choices * spreads)) / -spreads, choices - 1
            )
            relative = np.pad(skipped.astype(np.int64), ((0, 0), (0, 1)))
            for j in reversed(range(n - 1)):
                relative[:, j + 1 :] += relative[:, j + 1 :] >= relative[:, j, None]
        else:
            reach = (draws < self.mean_stages()) * rng.integers(1, choices, draws.shape)
            relative, every = np.tile(np.arange(n), (count, 1)), np.arange(count)
            for j, other in enumerate(reach.T + np.arange(n - 1)[:, None]):
                relative[every, j], relative[every, other] = (
                    relative[every, other],
                    relative[every, j],
                )
        return self.centre[relative].astype(self.space.dtype)

    def edges(self) -> np.ndarray:
        """The centre, as a chain."""
        return chain_of(self.centre)
