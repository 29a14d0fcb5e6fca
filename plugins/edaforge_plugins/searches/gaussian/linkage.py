"""Finds the variables that belong in one group, from the curvature along mirrored pairs."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.gaussian.shape import Shape

MAX_VARIABLES = 2048  # the evidence takes n² numbers
PAIRS_BETWEEN_TESTS = 1.6  # per variable
DECAY = 0.965  # of the evidence, from one test to the next
FALSE_MERGES = 0.01  # expected in one test
MEDIAN_OF_CHI_SQUARE = 0.455


@ef.storable
@dataclass
class Linkage:
    """The evidence E = Σ w z zᵀ, where w scores the rank of f(m + z) + f(m − z) among the pairs.

    That sum has no slope in it, only curvature. If two variables do not interact, their entry of E
    is normal with mean 0 and variance Σ (w zᵢ zⱼ)², so the squares between two groups make a χ²
    test.
    """

    evidence: np.ndarray | float = 0.0
    variance: np.ndarray | float = 0.0
    steps: list[np.ndarray] = field(default_factory=list)
    weights: list[np.ndarray] = field(default_factory=list)
    pairs: int = 0

    def add(self, steps: np.ndarray, sums: np.ndarray) -> None:
        """One whitened step of each pair, and the pair's summed costs."""
        count = len(sums)
        self.steps.append(steps)
        self.weights.append((sums.argsort(kind="stable").argsort() - (count - 1) / 2) / count)
        self.pairs += count

    def is_due(self, n: int) -> bool:
        return self.pairs >= PAIRS_BETWEEN_TESTS * n

    def regroup(self, shape: Shape) -> Shape:
        """`shape`, with the groups merged that the evidence ties together."""
        steps, weights = np.concatenate(self.steps), np.concatenate(self.weights)
        self.steps, self.weights, self.pairs = [], [], 0
        self.evidence = DECAY * self.evidence + (steps.T * weights) @ steps
        powers = np.square(steps)
        self.variance = DECAY**2 * self.variance + (powers.T * np.square(weights)) @ powers
        squares = np.square(self.evidence) / self.variance
        shape = shape.merged(_significant_links(squares, shape.labels))
        between = squares[shape.labels[:, None] < shape.labels]
        return shape.all_merged() if _is_dense(between) else shape


def _is_dense(squares: np.ndarray) -> bool:
    """Whether weak evidence lies on most pairs, as it does when a whole function is rotated."""
    if len(squares) < 25:
        return False
    excess = np.count_nonzero(squares > MEDIAN_OF_CHI_SQUARE) / len(squares) - 0.5
    return bool(excess > max(0.07, 1.75 / math.sqrt(len(squares))))


def _significant_links(squares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One pair of variables for each two groups that fail the test of independence."""
    order = np.argsort(labels, kind="stable")
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(np.add.reduceat(squares[order], starts)[:, order], starts, axis=1)
    freedom = np.outer(sizes, sizes)
    # Wilson and Hilferty: the cube root of χ² / freedom is close to normal.
    variance = 2 / (9 * freedom)
    quantile = -NormalDist().inv_cdf(2 * FALSE_MERGES / len(sizes) ** 2)
    limit = freedom * (1 - variance + quantile * np.sqrt(variance)) ** 3
    return order[starts][np.argwhere(np.triu(sums > limit, 1))]
