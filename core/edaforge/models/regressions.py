"""Many small regressions at once: one for each cell, or joint state of some categories."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from edaforge.models.covariance import mean_and_scale
from edaforge.models.gaussian_kernels import RIDGE
from edaforge.spaces.conditions import requirements
from edaforge.spaces.mixed import Mixed

_BLOCK_ENTRIES = 1 << 20


class Sample(NamedTuple):
    """The rows of a mixed space to which some variables apply."""

    rows: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    #: The columns that are sure to apply wherever those variables do.
    present: np.ndarray

    @classmethod
    def by_condition(cls, data: np.ndarray, space: Mixed) -> Iterator[tuple[np.ndarray, Sample]]:
        """Each set of columns that apply under one condition, with its rows."""
        needs, active = requirements(space.conditions), space.active(data)
        groups: dict[frozenset, list[int]] = {}
        for column in range(space.n):
            groups.setdefault(frozenset(needs.get(column, {}).items()), []).append(column)
        for condition, columns in groups.items():
            own, present = dict(condition), np.zeros(space.n, bool)
            for other, members in groups.items():
                present[members] = all(key in own and own[key] <= levels for key, levels in other)
            rows = data[active[:, columns[0]]] if condition else data
            yield np.array(columns), cls.of(rows, present)

    @classmethod
    def of(cls, rows: np.ndarray, present: np.ndarray) -> Sample:
        """These rows, of which there may be none."""
        if not len(rows):
            return cls(rows, np.zeros(len(present)), np.ones(len(present)), present)
        return cls(rows, *mean_and_scale(rows), present)

    def design(self, columns: np.ndarray) -> np.ndarray:
        """A column of ones, and then those columns with mean 0 and variance 1, or all 0."""
        design = np.ones((len(self.rows), 1 + len(columns)))
        design[:, 1:] = (self.rows.take(columns, axis=1) - self.mean[columns]) / self.scale[columns]
        return design


def cell_sums(values: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` cells, the sum of the rows of `values` in it.

    Row i is in each of the cells `cells[i]`.
    """
    from scipy.sparse import csc_array

    starts = np.arange(len(cells) + 1) * cells.shape[1]
    members: Any = csc_array((np.ones(cells.size), cells.ravel(), starts), (count, len(cells)))
    return members @ values


def cell_moments(design: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """For each cell, design' design over its rows. Entry [0, 0] is the number of those."""
    side = design.shape[1]
    first, second = np.nonzero(np.tri(side))
    sums, step = np.zeros((count, len(first))), _BLOCK_ENTRIES // len(first) + 1
    for start in range(0, len(design), step):
        block = design[start : start + step]
        products = block.take(first, axis=1) * block.take(second, axis=1)
        sums += cell_sums(products, cells[start : start + step], count)
    moments = np.empty((count, side, side))
    moments[:, first, second] = moments[:, second, first] = sums
    return moments


def topped_up(moments: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """The moments per row, after each small cell has been filled up with average rows.

    A cell needs two rows for each parameter and one more: with fewer, chance can make its
    variance as small as it likes. An empty cell so gets the regression of all rows, `pooled`.
    """
    rows = moments[..., :1, :1]
    missing = np.maximum(2 * moments.shape[-1] + 1 - rows, 0)
    return (moments + missing * pooled / pooled[..., :1, :1]) / (rows + missing)


def triangular_factors(moments: np.ndarray) -> np.ndarray:
    """Cholesky factors. The last entry of one is the residual deviation of the last column."""
    diagonal = np.arange(1, moments.shape[-1])
    ridged = moments.copy()
    ridged[..., diagonal, diagonal] += RIDGE * (1 + moments[..., diagonal, diagonal])
    return np.linalg.cholesky(ridged)
