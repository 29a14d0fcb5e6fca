"""BIC on categories and numbers together, for conditional Gaussian networks."""

import math
from collections.abc import Callable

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

_SQUARES = -1
_MOST_KEPT = 1 << 23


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
    regression = _Regression(_Products(sample, space), child, parents)
    return regression.score() - len(sample.rows) * units / 2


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
        if not space.states[children].all():
            self._products = _Products(sample, space)
        if space.states[children].any():
            own = ef.Categorical(space.states[self.categories])
            rows = np.ascontiguousarray(sample.rows[:, self.categories], own.dtype)
            self.discrete = discrete(rows, own)

    def number_gains(self, child: int, is_parent: np.ndarray, limit: int) -> np.ndarray:
        sample, states = self.sample, self.space.states
        gains, parents = np.zeros(len(states)), np.flatnonzero(is_parent)
        if not self.candidates[child]:
            return gains
        current = _Regression(self._products, child, parents)
        score = current.score()
        if len(numbers := parents[states[parents] == 0]):
            gains[numbers] = current.scores_without_number() - score
        for parent in parents[states[parents] > 0].tolist():
            without = _Regression(self._products, child, parents[parents != parent])
            gains[parent] = without.score() - score
        free = self.candidates & ~is_parent & (len(parents) < limit)
        free[child] = False
        if len(numbers := np.flatnonzero(free & (states == 0))):
            gains[numbers] = current.scores_with_number(numbers) - score
        fitting = current.count * states <= largest_table(*sample.rows.shape)
        if len(categories := np.flatnonzero(free & (states > 0) & fitting)):
            gains[categories] = current.scores_with_category(categories) - score
        return gains


class _Products:
    """Sums of products of a sample's numbers, in each joint state of some categories.

    Column 0 of `design` is 1. Many families need the same sums, so those are kept.
    """

    def __init__(self, sample: Sample, space: ef.Mixed) -> None:
        self.sample, self.space = sample, space
        self.design = sample.design(space.numeric)
        #: The column of `design` that each number has.
        self.places = np.cumsum(space.states == 0)
        self._kept: dict[tuple[bytes, int], np.ndarray] = {}
        self._entries = 0

    def cells(self, categories: np.ndarray) -> tuple[np.ndarray, int]:
        """Each row's joint state as a column, and the number of such states."""
        count = math.prod(self.space.states[categories].tolist())
        return joint_states(self.sample.rows, self.space, categories)[:, None], count

    def sums(self, categories: np.ndarray, place: int) -> np.ndarray:
        """At [cell, j], the sum of column `place` times column j, or of j's `_SQUARES`."""
        key = categories.tobytes(), place
        if (sums := self._kept.get(key)) is None:
            factor = self.design if place == _SQUARES else self.design[:, place, None]
            sums = cell_sums(factor * self.design, *self.cells(categories))
            if self._entries > _MOST_KEPT:
                self._kept, self._entries = {}, 0
            self._kept[key], self._entries = sums, self._entries + sums.size + 50
        return sums


class _Regression:
    """One number given its parents. Scores leave out the terms that no parent changes."""

    def __init__(self, products: _Products, child: int, parents: np.ndarray) -> None:
        self._products, space, sample = products, products.space, products.sample
        is_category = space.states[parents] > 0
        self._categories = parents[is_category]
        self._places = np.concatenate(([0], products.places[[*parents[~is_category], child]]))
        sums = [products.sums(self._categories, place) for place in self._places.tolist()]
        self._sums = np.stack(sums, axis=1)
        self._moments = self._sums[:, :, self._places]
        self.count = len(self._moments)
        # No model can tell more about a rounded number than the cell that it lies in.
        width = space.cell_widths(sample.mean)[child]
        self._rounding = min(width / sample.scale[child], 1e100) ** 2 / 12

    def score(self) -> float:
        return float(self._scores(self._moments[:, None])[0])

    def scores_without_number(self) -> np.ndarray:
        """The score with each of the numeric parents left out in turn."""
        side = len(self._places)
        kept = np.arange(side - 1) + (np.arange(side - 1) >= np.arange(1, side - 1)[:, None])
        return self._scores(self._moments[:, kept[:, :, None], kept[:, None, :]])

    def scores_with_number(self, columns: np.ndarray) -> np.ndarray:
        """The score with each of `columns` as one further parent, put in just before the child."""
        places, new = self._products.places[columns], len(self._places) - 1
        old = np.append(np.arange(new), new + 1)
        moments = np.empty((self.count, len(columns), new + 2, new + 2))
        moments[:, :, old[:, None], old] = self._moments[:, None]
        moments[:, :, new, old] = moments[:, :, old, new] = self._sums[:, :, places].swapaxes(1, 2)
        moments[:, :, new, new] = self._products.sums(self._categories, _SQUARES)[:, places]
        return self._scores(moments)

    def scores_with_category(self, columns: np.ndarray) -> np.ndarray:
        """The same for categories, each of which splits every cell."""
        products = self._products
        states = products.space.states[columns]
        sizes = self.count * states
        starts = sizes.cumsum() - sizes
        cells = starts + products.cells(self._categories)[0] * states
        cells += products.sample.rows.take(columns, axis=1).astype(np.intp)
        moments = cell_moments(products.design.take(self._places, axis=1), cells, sizes.sum())
        return np.add.reduceat(self._cell_scores(moments, self._moments.sum(axis=0)), starts)

    def _scores(self, moments: np.ndarray) -> np.ndarray:
        """From the moments of each cell, along axis 0, in each of some families, along axis 1."""
        return self._cell_scores(moments, moments.sum(axis=0)).sum(axis=0)

    def _cell_scores(self, moments: np.ndarray, pooled: np.ndarray) -> np.ndarray:
        rows = moments[..., 0, 0]
        variances = triangular_factors(topped_up(moments, pooled))[..., -1, -1] ** 2
        penalty = moments.shape[-1] * math.log(len(self._products.design)) / 2
        return -rows / 2 * np.log(variances + self._rounding) - penalty * (rows > 0)
