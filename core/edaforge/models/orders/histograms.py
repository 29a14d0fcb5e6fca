"""Tsutsui's edge and node histograms, with and without templates."""

from typing import ClassVar

import numpy as np

from edaforge.models.orders.base import OrderDistribution, Picture, pairs_of
from edaforge.spaces.permutation import Permutation


class OrderHistogram(OrderDistribution):
    """Fills the places in `sequence`, each with an item that is left, in proportion to `weights`.

    The weights are positive. `templates` are the rows that it was learned from.
    """

    family = "order-histogram"
    follows_edges: ClassVar[bool]

    def __init__(self, weights: np.ndarray, templates: np.ndarray, sequence: np.ndarray) -> None:
        self.space = Permutation(len(weights))
        self.weights, self.templates, self.sequence = weights, templates, sequence

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        kept = int(self.follows_edges)  # A tour starts at a uniformly random item.
        starts, lengths = np.full(count, kept), np.full(count, self.space.n - kept)
        return self._refilled(self.space.sample(count, rng), starts, lengths, rng)

    def redraw(self, count: int, cuts: int, rng: np.random.Generator) -> np.ndarray:
        """Row i is template i, cut at random into `cuts` stretches of which one is drawn again."""
        n = self.space.n
        # The distance from one cut to the next, of cuts at distinct places on a cycle.
        gaps = rng.random((count, n)).argsort(axis=1)[:, : min(cuts, n)]
        lengths = ((gaps[:, 1:] - gaps[:, :1]) % n).min(axis=1, initial=n - self.follows_edges)
        rows = self.templates[np.arange(count) % len(self.templates)]
        return self._refilled(rows, gaps[:, 0].copy(), lengths, rng)

    def _refilled(
        self, rows: np.ndarray, starts: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        from edaforge.models.orders.histogram_kernels import refill

        filled, draws = rows.astype(np.int64), rng.random(rows.shape)
        model = self.weights, self.follows_edges, self.sequence
        refill(filled, *model, starts, lengths, draws, np.empty(self.space.n, np.int64))
        return filled.astype(self.space.dtype)

    def log_probabilities(self, rows: np.ndarray) -> np.ndarray:
        n, items = self.space.n, rows[:, self.sequence]
        logs = np.full(len(rows), -np.log(n) * self.follows_edges)
        for step in range(self.follows_edges, n):
            given = items[:, step - 1, None] if self.follows_edges else self.sequence[step]
            odds = self.weights[given, items[:, step:]]
            logs += np.log(odds[:, 0] / odds.sum(axis=1))
        return logs


class EdgeHistogram(OrderHistogram):
    """`weights[a, b]` is the weight of b as the item after a. Places are filled left to right."""

    follows_edges = True

    def edges(self) -> np.ndarray:
        """From each item to its likeliest follower."""
        return pairs_of((self.weights * (1 - np.eye(self.space.n))).argmax(axis=1))

    def pictures(self) -> list[Picture]:
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        caption = "How often each item follows each other, in the rows that it learned from."
        return [Picture("Edge histogram", caption, shares, "item", "next item", "share")]


class PositionHistogram(OrderHistogram):
    """`weights[place, item]` is the weight of an item in a place."""

    follows_edges = False

    def edges(self) -> np.ndarray:
        return np.empty((0, 2), np.int64)

    def pictures(self) -> list[Picture]:
        shares = self.weights.T / self.weights.sum(axis=1)
        caption = "How often each item takes each place, in the rows that it learned from."
        return [Picture("Position histogram", caption, shares, "item", "place", "share")]
