"""BIC on categories and numbers together, for conditional Gaussian networks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.models.bayesian import largest_table
from edaforge.models.mixed import joint_states
from edaforge.models.regressions import (
    Sample,
    cell_moments,
    cell_sums,
    topped_up,
    triangular_factors,
)
from edaforge.score import Scorer

#: Makes the scorer of categories alone, from their rows and their space.
DiscreteScorer = Callable[[np.ndarray, ef.Categorical], Scorer]


def mixed_bic(score: ef.Score, data: np.ndarray, space: ef.Mixed, family: np.ndarray) -> float:
    """The term of the last variable of `family`, given the others."""
    child, parents = family[-1], family[:-1]
    groups = Sample.by_condition(np.asarray(data, np.float64), space)
    sample = next(sample for children, sample in groups if child in children)
    if not sample.present[parents].all() or (
        space.states[child] and not space.states[family].all()
    ):
        return -math.inf
    if not len(sample.rows):
        return 0.0
    if space.states[child]:
        categories = ef.Categorical(space.states[family])
        rows = sample.rows[:, family].astype(categories.dtype)
        return score.local(rows, categories, len(parents), tuple(range(len(parents))))
    units = math.log(2 * math.pi) + 1 + 2 * math.log(sample.scale[child])
    return _Regression(sample, space, child, parents).score() - len(sample.rows) * units / 2


class MixedScorer(Scorer):
    """Scores each variable on the rows to which it applies, with parents that apply there too."""

    def __init__(self, data: np.ndarray, space: ef.Mixed, discrete: DiscreteScorer) -> None:
        self._space = space
        self._groups = [
            _Group(children, sample, space, discrete)
            for children, sample in Sample.by_condition(data, space)
            if len(sample.rows) > 1
        ]
        self.seconds = 3e-4 + 1e-8 * data.size

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        gains = np.zeros(parents.shape, np.float32)
        is_category = self._space.states[children] > 0
        for group in self._groups:
            asked = np.isin(children, group.children)
            if len(rows := np.flatnonzero(asked & is_category)):
                at = np.ix_(rows, group.categories)
                own = group.categories.searchsorted(children[rows])
                gains[at] = group.discrete.gains(own, np.ascontiguousarray(parents[at]), limit)
            for row in np.flatnonzero(asked & ~is_category).tolist():
                gains[row] = group.number_gains(children[row], parents[row], limit)
        return gains


class _Group:
    """The variables that apply under one condition."""

    def __init__(
        self, children: np.ndarray, sample: Sample, space: ef.Mixed, discrete: DiscreteScorer
    ) -> None:
        self.children, self.sample, self.space = children, sample, space
        self.candidates = sample.present & (sample.rows.min(axis=0) < sample.rows.max(axis=0))
        self.categories = np.flatnonzero(sample.present & (space.states > 0))
        if space.states[children].any():
            own = ef.Categorical(space.states[self.categories])
            rows = np.ascontiguousarray(sample.rows[:, self.categories], own.dtype)
            self.discrete = discrete(rows, own)

    def number_gains(self, child: int, is_parent: np.ndarray, limit: int) -> np.ndarray:
        sample, states = self.sample, self.space.states
        gains, parents = np.zeros(len(states)), np.flatnonzero(is_parent)
        if not self.candidates[child]:
            return gains
        current = _Regression(sample, self.space, child, parents)
        score = current.score()
        for parent in parents.tolist():
            without = _Regression(sample, self.space, child, parents[parents != parent])
            gains[parent] = without.score() - score
        free = self.candidates & ~is_parent & (len(parents) < limit)
        free[child] = False
        if len(numbers := np.flatnonzero(free & (states == 0))):
            gains[numbers] = current.scores_with_number(numbers) - score
        fitting = current.count * states <= largest_table(*sample.rows.shape)
        if len(categories := np.flatnonzero(free & (states > 0) & fitting)):
            gains[categories] = current.scores_with_category(categories) - score
        return gains


class _Regression:
    """One number given its parents. Scores leave out the terms that no parent changes."""

    def __init__(self, sample: Sample, space: ef.Mixed, child: int, parents: np.ndarray) -> None:
        self._sample, self._states = sample, space.states
        categories = parents[space.states[parents] > 0]
        self.count = math.prod(space.states[categories].tolist())
        self._cells = joint_states(sample.rows, space, categories)[:, None]
        self._design = sample.design(np.append(parents[space.states[parents] == 0], child))
        self._moments = cell_moments(self._design, self._cells, self.count)
        # No model can tell more about a rounded number than the cell that it lies in.
        width = space.cell_widths(sample.mean)[child]
        self._rounding = min(width / sample.scale[child], 1e100) ** 2 / 12

    def score(self) -> float:
        return float(self._cell_scores(self._moments, self._moments.sum(axis=0)).sum())

    def scores_with_category(self, columns: np.ndarray) -> np.ndarray:
        """The score with each of `columns` as one further parent."""
        states = self._states[columns]
        sizes = self.count * states
        starts = sizes.cumsum() - sizes
        cells = starts + self._cells * states + self._sample.rows[:, columns].astype(np.intp)
        moments = cell_moments(self._design, cells, sizes.sum())
        return np.add.reduceat(self._cell_scores(moments, self._moments.sum(axis=0)), starts)

    def scores_with_number(self, columns: np.ndarray) -> np.ndarray:
        """The same for numbers, each of which goes in just before the child."""
        values, side = self._sample.standardised(columns), self._design.shape[1]
        old: Any = np.append(np.arange(side - 1), side)
        moments = np.empty((self.count, len(columns), side + 1, side + 1))
        moments[:, :, old[:, None], old] = self._moments[:, None]
        for place, factor in zip(
            [*old, side - 1], [*self._design.T[:, :, None], values], strict=True
        ):
            sums = cell_sums(factor * values, self._cells, self.count)
            moments[:, :, place, side - 1] = moments[:, :, side - 1, place] = sums
        return self._cell_scores(moments, moments.sum(axis=0)).sum(axis=0)

    def _cell_scores(self, moments: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        rows = moments[..., 0, 0]
        variances = triangular_factors(topped_up(moments, pooled))[..., -1, -1] ** 2
        penalty = moments.shape[-1] * math.log(len(self._design)) / 2
        return -rows / 2 * np.log(variances + self._rounding) - penalty * (rows > 0)
