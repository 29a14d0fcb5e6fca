"""What the models of permutations share."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.base import Model
from edaforge.spaces.permutation import Permutation

_MOST_PICTURED, _ROWS_PICTURED = 500, 2000


class Picture(NamedTuple):
    """A matrix that shows a model, with the names of its rows, columns and entries."""

    title: str
    caption: str
    matrix: np.ndarray
    rows: str
    columns: str
    entries: str


class OrderModel(Model):
    """A model of permutations. The nodes of its graph are the items."""

    directed = False
    space: Permutation

    def log_probability(self, xs: ArrayLike) -> np.ndarray:
        rows = self.space.check(np.atleast_2d(np.asarray(xs)), "the solutions").astype(np.int64)
        logs = self.log_probabilities(rows)
        return logs[0] if np.ndim(xs) == 1 else logs

    @abstractmethod
    def log_probabilities(self, rows: np.ndarray) -> np.ndarray:
        """As `log_probability`, for valid int64 rows."""

    @abstractmethod
    def pictures(self) -> list[Picture]:
        """What a report shows."""


class OrderDistribution(OrderModel):
    """A distribution that can be sampled exactly, one place after another."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` rows."""

    def pictures(self) -> list[Picture]:
        """By default, how often each item takes each place in a sample."""
        n = self.space.n
        if n > _MOST_PICTURED:
            return []
        rows = self.draw(_ROWS_PICTURED, np.random.default_rng(0))
        shares = counts_of(rows, np.arange(n), n) / len(rows)
        caption = f"How often each item takes each place, in {len(rows):,} draws from the model."
        return [Picture("Places", caption, shares, "item", "place", "share")]


def counts_of(first: np.ndarray, second: np.ndarray, n: int) -> np.ndarray:
    """How often each pair of numbers below n occurs. The two arrays are broadcast."""
    codes = first.astype(np.int64) * n + second
    return np.bincount(codes.ravel(), minlength=n * n).reshape(n, n)


def pairs_of(partners: np.ndarray) -> np.ndarray:
    """The distinct undirected edges from each item to its partner."""
    pairs = np.sort(np.column_stack((np.arange(len(partners)), partners)), axis=1)
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def chain_of(order: np.ndarray) -> np.ndarray:
    """The edges between an order's adjacent items."""
    return np.column_stack((order[:-1], order[1:])).astype(np.int64)
