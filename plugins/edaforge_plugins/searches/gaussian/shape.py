"""A correlation matrix that is full within groups of variables and zero between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

import edaforge as ef

MAX_GROUP = 512
MAX_CONDITION = 1e15


@ef.storable
@dataclass(frozen=True)
class Block:
    """All k groups of one size s."""

    members: np.ndarray  # (k, s)
    root: np.ndarray  # (k, s, s): the symmetric square root of each group's correlations
    inverse: np.ndarray  # (k, s, s): the inverse of that root

    def split(self, rows: np.ndarray) -> np.ndarray:
        """Each group's columns of `rows`, as (k, rows, s)."""
        if self.members.shape[1] == rows.shape[1]:
            return rows[None]
        return rows[:, self.members].transpose(1, 0, 2)


@ef.storable
class Shape:
    """The correlations of n variables. Time and memory go with the sum of the squared group sizes.

    `labels` numbers each variable's group, and `spread` is the ratio of that group's longest axis
    to its shortest. A shape does not change once it is made.
    """

    def __init__(self, labels: np.ndarray, blocks: Sequence[Block], spread: np.ndarray) -> None:
        self.labels, self.blocks, self.spread = labels, blocks, spread
        self.n = len(labels)

    @classmethod
    def independent(cls, n: int) -> Self:
        return cls(np.arange(n), [], np.ones(n))

    @property
    def largest(self) -> int:
        """The size of the largest group."""
        return self.blocks[-1].members.shape[1] if self.blocks else 1

    @property
    def pair_count(self) -> int:
        return sum(block.root.size - block.members.size for block in self.blocks) // 2

    @cached_property
    def pairs(self) -> np.ndarray:
        """All pairs i < j of one group, shape (pairs, 2)."""
        found = [np.empty((0, 2), np.int64)]
        for block in self.blocks:
            within = np.column_stack(np.triu_indices(block.members.shape[1], 1))
            found.append(block.members[:, within].reshape(-1, 2))
        return np.concatenate(found)

    def colour(self, rows: np.ndarray) -> np.ndarray:
        """Give independent standard normal rows these correlations."""
        return self._multiply(rows, [block.root for block in self.blocks])

    def whiten(self, rows: np.ndarray) -> np.ndarray:
        """The inverse of `colour`."""
        return self._multiply(rows, [block.inverse for block in self.blocks])

    def merged(self, links: np.ndarray) -> Self:
        """The same correlations, with each link's variables in one group if it has room."""
        labels = self.labels.copy()
        for first, second in links:
            both = (labels == labels[first]) | (labels == labels[second])
            if labels[first] != labels[second] and np.count_nonzero(both) <= MAX_GROUP:
                labels[both] = labels[first]
        return self if np.array_equal(labels, self.labels) else self._regrouped(labels)

    def all_merged(self) -> Self:
        """The same correlations in one group, if there is room."""
        return self._regrouped(np.zeros(self.n, np.int64)) if self.n <= MAX_GROUP else self

    def stretched(self, factors: Sequence[np.ndarray]) -> tuple[Self, np.ndarray]:
        """The covariance R F R, for each block's root R and positive definite F.

        It is returned as a shape and the standard deviation of each variable.
        """
        blocks, spread, deviations = [], np.ones(self.n), np.ones(self.n)
        for block, factor in zip(self.blocks, factors, strict=True):
            covariance = block.root @ factor @ block.root
            deviation = np.sqrt(covariance.diagonal(axis1=1, axis2=2))
            values, axes = np.linalg.eigh(covariance / deviation[:, None] / deviation[:, :, None])
            lengths = np.sqrt(np.maximum(values, values[:, -1:] / MAX_CONDITION))[:, None]
            back = axes.transpose(0, 2, 1)
            blocks.append(Block(block.members, axes * lengths @ back, axes / lengths @ back))
            spread[block.members] = lengths[:, :, -1] / lengths[:, :, 0]
            deviations[block.members] = deviation
        return type(self)(self.labels, blocks, spread), deviations

    def partial_correlations(self) -> np.ndarray:
        """For each of `pairs`, its correlation given all other variables."""
        found = [np.empty(0)]
        for block in self.blocks:
            precision = block.inverse @ block.inverse
            scale = np.sqrt(precision.diagonal(axis1=1, axis2=2))
            first, second = np.triu_indices(block.members.shape[1], 1)
            found.append(
                (-precision[:, first, second] / scale[:, first] / scale[:, second]).ravel()
            )
        return np.concatenate(found)

    def log_determinant(self) -> float:
        """Of the root."""
        return float(sum(np.linalg.slogdet(block.root)[1].sum() for block in self.blocks))

    def _multiply(self, rows: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
        if self.blocks and self.largest == self.n:
            return rows @ matrices[0][0]
        result = rows.copy()
        for block, matrix in zip(self.blocks, matrices, strict=True):
            result[:, block.members] = (block.split(rows) @ matrix).transpose(1, 0, 2)
        return result

    def _regrouped(self, labels: np.ndarray) -> Self:
        root, inverse = np.eye(self.n), np.eye(self.n)
        for block in self.blocks:
            root[cells(block.members)] = block.root
            inverse[cells(block.members)] = block.inverse
        blocks = [
            Block(members, root[cells(members)], inverse[cells(members)])
            for members in _groups_by_size(labels)
        ]
        return type(self)(labels, blocks, self.spread)


def cells(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index that takes each group's square out of an n × n matrix."""
    return members[:, :, None], members[:, None, :]


def _groups_by_size(labels: np.ndarray) -> Iterator[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)[labels[order]]
    for size in np.unique(sizes[sizes > 1]):
        yield order[sizes == size].reshape(-1, size)
