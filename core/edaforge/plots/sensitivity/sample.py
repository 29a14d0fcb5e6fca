"""A run's evaluations as numbers and categories, one column for each of the user's variables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from edaforge.data.evaluations import Evaluations, rows_in
from edaforge.plugin.spaces import stored_space
from edaforge.spaces.descriptions import is_basic
from edaforge.spaces.encoding import Encoding, encoding_of
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.product import Product
from edaforge.spaces.space import Space
from edaforge.support.errors import InputError

#: A longer run is thinned to about this many rows, and to this many cells.
_MOST_ROWS, _MOST_CELLS = 20_000, 20_000_000
_MOST_CATEGORIES = 256
#: A row is left out of a spread selection if it is this near another, beside the widest gap.
_CROWDED = 0.02


@dataclass(frozen=True, eq=False)
class Sample:
    """The evaluations that gave a finite value, in their order."""

    encoding: Encoding
    #: The run's own space if that is made of numbers and categories, or else a stand-in for it.
    space: Space
    rows: np.ndarray
    values: np.ndarray
    is_feasible: np.ndarray
    #: The position of the best row.
    best: int

    @classmethod
    def of(cls, evaluations: Evaluations, objective: int) -> Self:
        encoding = evaluations.encoding
        if not len(evaluations):
            rows, nothing = np.empty((0, encoding.space.n), encoding.space.dtype), np.empty(0)
            return cls(encoding, encoding.space, rows, nothing, nothing > 0, 0)
        block = evaluations.kept_block()
        values, costs = (block[name].reshape(len(block["x"]), -1) for name in ("values", "cost"))
        if not 0 <= objective < values.shape[1]:
            raise InputError(f"The objectives are numbered from 0 to {values.shape[1] - 1}.")
        sound = np.flatnonzero(np.isfinite(values[:, objective]))
        best = sound[np.lexsort((costs[sound, objective], block["violation"][sound]))[:1]]
        most = min(_MOST_ROWS, max(_MOST_CELLS // encoding.space.n, 20))
        chosen = np.union1d(sound[thinned(len(sound), most)], best)
        encoding, rows = _one_column_each(encoding, block["x"][chosen])
        space = _as_basic(encoding.space, rows)
        outcomes = values[chosen, objective], block["violation"][chosen] == 0
        place = int(chosen.searchsorted(best).sum())
        return cls(encoding, space, rows.astype(space.dtype), *outcomes, place)

    @property
    def names(self) -> list[str]:
        return self.encoding.labels() or self.encoding.column_names()

    def user_values(self, rows: np.ndarray, column: int) -> np.ndarray:
        """What a column of these rows stands for, where it applies."""
        own = rows.astype(self.encoding.space.dtype)
        return np.ma.getdata(self.encoding.to_columns(own, plain=True)[self.names[column]])

    def spread(self, most: int) -> np.ndarray:
        """Positions of rows that lie far apart. A search crowds most of its rows into one spot."""
        space = Mixed.of(self.space)
        pool = thinned(len(self.rows), min(10 * most, 500_000 // space.n + most))
        points = space.to_unit(space.canonical(self.rows[pool].astype(np.float64)))
        chosen, gaps, widest = [int(self.values[pool].argmin())], np.full(len(pool), np.inf), 0.0
        while len(chosen) < most:
            differences = np.abs(points - points[chosen[-1]])
            differences[:, space.categorical] = differences[:, space.categorical] > 0
            gaps = np.minimum(gaps, differences.sum(axis=1))
            widest = max(widest, gaps.max())
            if gaps.max() <= _CROWDED * widest / np.sqrt(most) ** (1 / space.n):
                break
            chosen.append(int(gaps.argmax()))
        return pool[np.sort(chosen)]


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` positions: the first ones, where a search looks widest, and an even rest."""
    if count <= most:
        return np.arange(count)
    first = most // 2
    return np.append(np.arange(first), np.linspace(first, count - 1, most - first).astype(np.intp))


def _one_column_each(encoding: Encoding, rows: np.ndarray) -> tuple[Encoding, np.ndarray]:
    """A run on reals alone may have spread a choice over several columns."""
    if encoding.space.domain != "real" or encoding.is_identity:
        return encoding, rows
    best = encoding_of(stored_space(encoding.describe(), exact=False))
    return best, rows_in(best, rows, encoding)


def _as_basic(space: Space, rows: np.ndarray) -> Space:
    """In a plugin's space, such as that of orders, each column counts as a variable."""
    if is_basic(space) or not len(rows):
        return space
    if isinstance(space, Product):
        pairs = zip(space.parts, space.split(rows), strict=True)
        parts = [Mixed.of(_as_basic(part, own)) for part, own in pairs]
        fields = ("low", "high", "states", "rounded", "log")
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in fields}
        return Mixed(**joined, conditions=space.conditions)
    low, high, is_whole = rows.min(axis=0), rows.max(axis=0), rows.dtype.kind != "f"
    is_category = is_whole & (low >= 0) & (high < _MOST_CATEGORIES)
    states = np.where(is_category, high.astype(np.int64) + 1, 0)
    return Mixed(low - is_whole / 2, high + is_whole / 2, states, is_whole)
