"""Conditional Gaussian networks, over categories and numbers together."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.bayesian import MAX_TABLE
from edaforge.models.dag import Dag, DirectedModel
from edaforge.models.regressions import Sample, cell_moments, topped_up, triangular_factors
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.space import numeric_array
from edaforge.support.errors import InputError

#: A conditional number that applies to fewer rows than this keeps the spread of its whole range.
_FEWEST_ROWS = 3


class MixedNetwork(DirectedModel):
    """A category depends on categories alone. A number is normal, with a mean that is linear in
    its numeric parents, and has one such regression for each joint state of its other parents.

    `tables[i]` has a row for each joint state of the parents of i that are categories, the last
    running fastest. A category's row holds its probabilities. A number's holds the intercept, a
    weight for each numeric parent, and the deviation.

    A variable that does not apply to a row has no part in that row's probability. As in a
    `GaussianNetwork`, the bounds bind only the sampler.
    """

    family = "mixed-network"
    space: Mixed

    def __init__(
        self, space: Mixed, parents: Dag | Iterable[Iterable[int]], tables: Sequence[ArrayLike]
    ) -> None:
        self._set_graph(space, parents)
        if len(tables) != space.n:
            raise InputError(f"Expected a table for each of {space.n} variables: {len(tables)}.")
        self.tables = [self._checked_table(child, table) for child, table in enumerate(tables)]

    @classmethod
    def fit(
        cls,
        data: ArrayLike,
        space: Mixed,
        parents: Dag | Iterable[Iterable[int]],
        *,
        smoothing: float = 1.0,
    ) -> Self:
        """Frequencies with `smoothing` added to each count, and least squares, on this graph.

        Each variable is fitted to the rows to which it applies.
        """
        network = cls.__new__(cls)
        network._set_graph(space, parents)
        rows = space.check(data, bounded=False)
        if not len(rows):
            raise InputError("Cannot learn from data with no rows.")
        tables = {}
        for children, sample in Sample.by_condition(rows, space):
            for child in children.tolist():
                if space.states[child]:
                    tables[child] = network._frequencies(child, sample, smoothing)
                else:
                    tables[child] = network._regressions(child, sample, len(rows))
        network.tables = [tables[child] for child in range(space.n)]
        return network

    def log_probability(self, xs: ArrayLike) -> Any:
        array = numeric_array(xs, "the rows")
        rows = self.space.check(np.atleast_2d(array), "the rows", bounded=False)
        logs = np.empty(rows.shape)
        with np.errstate(divide="ignore", over="ignore"):
            for child, table in enumerate(self.tables):
                if self.space.states[child]:
                    at = self._cells(child, rows), rows[:, child].astype(np.intp)
                    logs[:, child] = np.log(table[at])
                else:
                    mean, deviation = self._normal(child, rows)
                    squares = np.square((rows[:, child] - mean) / deviation)
                    logs[:, child] = -(squares + math.log(2 * math.pi)) / 2 - np.log(deviation)
        totals = logs.sum(axis=1, where=self.space.active(rows))
        return float(totals[0]) if array.ndim == 1 else totals

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` rows, each variable drawn given its parents. Numbers are then clipped."""
        rows = np.empty((count, self.space.n), order="F")
        for child in self.order.tolist():
            if states := self.space.states[child]:
                # Row j's thresholds lie between j and j + 1, so that one search serves all rows.
                table, cells = self.tables[child], self._cells(child, rows)
                thresholds = table.cumsum(axis=1).clip(max=1) + np.arange(len(table))[:, None]
                found = thresholds.ravel().searchsorted(cells + rng.random(count), "right")
                rows[:, child] = (found - cells * states).clip(0, states - 1)
            else:
                mean, deviation = self._normal(child, rows)
                rows[:, child] = mean + deviation * rng.standard_normal(count)
        return np.ascontiguousarray(rows.clip(self.space.low, self.space.high))

    def _split_parents(self, child: int) -> tuple[np.ndarray, np.ndarray]:
        """Those that are categories, and those that are numbers."""
        parents = self.parent_indices[self.parent_offsets[child] : self.parent_offsets[child + 1]]
        is_category = self.space.states[parents] > 0
        return parents[is_category], parents[~is_category]

    def _shape(self, child: int) -> tuple[int, int]:
        categories, numbers = self._split_parents(child)
        cells = math.prod(self.space.states[categories].tolist())
        return cells, int(self.space.states[child]) or len(numbers) + 2

    def _cells(self, child: int, rows: np.ndarray) -> np.ndarray:
        return joint_states(rows, self.space, self._split_parents(child)[0])

    def _normal(self, child: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = self.tables[child][self._cells(child, rows)]
        parents = rows[:, self._split_parents(child)[1]]
        return own[:, 0] + (own[:, 1:-1] * parents).sum(axis=1), own[:, -1]

    def _frequencies(self, child: int, sample: Sample, smoothing: float) -> np.ndarray:
        cells, states = self._shape(child)
        entries = self._cells(child, sample.rows) * states + sample.rows[:, child].astype(np.intp)
        counts = np.bincount(entries, minlength=cells * states).reshape(cells, states) + smoothing
        counts = np.where(counts.any(axis=1, keepdims=True), counts, 1.0)
        return counts / counts.sum(axis=1, keepdims=True)

    def _regressions(self, child: int, sample: Sample, all_rows: int) -> np.ndarray:
        table = np.zeros(self._shape(child))
        if len(sample.rows) < min(_FEWEST_ROWS, all_rows):
            low, high = self.space.low[child], self.space.high[child]
            table[:, 0], table[:, -1] = (low + high) / 2, max((high - low) / 12**0.5, 1e-150)
            return table
        family = np.append(self._split_parents(child)[1], child)
        cells = self._cells(child, sample.rows)
        moments = cell_moments(sample.design(family), cells[:, None], len(table))
        factors = triangular_factors(topped_up(moments, moments.sum(axis=0)))
        # With the moments L L', the coefficients b of the last column solve L' b = its row of L.
        upper = factors[:, :-1, :-1].transpose(0, 2, 1)
        coefficients = np.linalg.solve(upper, factors[:, -1, :-1, None])[..., 0]
        mean, scale = sample.mean[family], sample.scale[family]
        table[:, 1:-1] = weights = coefficients[:, 1:] * scale[-1] / scale[:-1]
        table[:, 0] = mean[-1] + scale[-1] * coefficients[:, 0] - weights @ mean[:-1]
        table[:, -1] = factors[:, -1, -1] * scale[-1]
        return table

    def _set_graph(self, space: Mixed, parents: Dag | Iterable[Iterable[int]]) -> None:
        if not isinstance(space, Mixed):
            raise InputError(f"A mixed network needs a Mixed space: {space!r}.")
        super().__init__(space, Dag.from_parents(space.n, parents))
        names = space.names or range(space.n)
        for child in np.flatnonzero(np.diff(self.parent_offsets)).tolist():
            if space.states[child] and len(numbers := self._split_parents(child)[1]):
                raise InputError(
                    f"The number {names[numbers[0]]!r} cannot be a parent of the category "
                    f"{names[child]!r}. Turn that arc round."
                )
            if self._shape(child)[0] > MAX_TABLE:
                raise InputError(f"The parents of {names[child]!r} have too many joint states.")

    def _checked_table(self, child: int, table: ArrayLike) -> np.ndarray:
        what = f"the table of variable {child}"
        array = np.atleast_2d(numeric_array(table, what)).astype(np.float64)
        if array.shape != self._shape(child) or not np.isfinite(array).all():
            raise InputError(f"Expected {what} as finite numbers of shape {self._shape(child)}.")
        if not self.space.states[child]:
            if array[:, -1].min() <= 0:
                raise InputError(f"Variable {child} needs a positive deviation.")
            return array
        totals = array.sum(axis=1, keepdims=True)
        if array.min() < 0 or np.abs(totals - 1).max() > 1e-5:
            raise InputError(f"Each row of {what} must hold probabilities that sum to 1.")
        return array / totals


def joint_states(rows: np.ndarray, space: Mixed, categories: np.ndarray) -> np.ndarray:
    """The number of each row's joint state of these columns, the last running fastest."""
    cells = np.zeros(len(rows), np.intp)
    for column in categories.tolist():
        cells = cells * space.states[column] + rows[:, column].astype(np.intp)
    return cells
