"""Reals, rounded numbers and categories side by side, each as one column."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.axes import Axes, random_shares
from edaforge.spaces.base import Categorical, Real, is_state, other_states
from edaforge.spaces.conditions import conditions_from, count_solutions, describe_conditions
from edaforge.spaces.space import Space, movable_columns
from edaforge.support.errors import InputError


class Mixed(Space):
    """The space that a run makes of a dict with choices or conditions beside numbers.

    Rows are float64. Column i is one of three things:

    - a category, if `states[i]` is not 0: exactly one of 0 to `states[i] - 1`, with no order;
    - a rounded number, if `rounded[i]`: any float from `low[i]` to `high[i]`, which stands for the
      nearest whole number or, if `log[i]`, for the whole number nearest to its exponential;
    - a real from `low[i]` to `high[i]`.

    Every column of a row holds a valid entry, even one that does not apply: see `active`.
    """

    domain = "mixed"
    dtype = np.dtype(np.float64)

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        states: ArrayLike = 0,
        rounded: ArrayLike = False,
        log: ArrayLike = False,
        conditions: Iterable[Sequence] = (),
    ) -> None:
        box = Real(low, high)
        self.n = box.n
        self.states = np.full(self.n, states, np.int64)
        is_category = self.states > 0
        self.low = np.where(is_category, 0.0, box.low)
        self.high = np.where(is_category, self.states - 1.0, box.high)
        self.rounded = np.full(self.n, rounded, bool) & ~is_category
        self.log = np.full(self.n, log, bool) & self.rounded
        #: As `Real.steps`: 1 for a rounded number that is not on a log scale, else 0.
        self.steps = (self.rounded & ~self.log).astype(np.float64)
        #: The columns that are categories, and those that are numbers.
        self.categorical, self.numeric = np.flatnonzero(is_category), np.flatnonzero(~is_category)
        self.conditions = conditions_from(conditions)
        self.axes = Axes(self.low, self.high, self.rounded | is_category, self.log)

    @classmethod
    def of(cls, space: Space) -> Mixed:
        """A `Categorical`, `Real` or `Mixed` space as a `Mixed` one with the same rows."""
        if isinstance(space, Categorical):
            states = np.where(space.ordered, 0, space.states)
            return cls(-0.5, space.states - 0.5, states, True, conditions=space.conditions)
        if isinstance(space, Real):
            return cls(space.low, space.high, rounded=space.steps == 1)
        if not isinstance(space, Mixed):
            raise InputError(f"{space} is not made of numbers and categories.")
        return space

    @functools.cached_property
    def numbers(self) -> Real | None:
        """The space of `rows[:, numeric]`, if there are any."""
        if not len(self.numeric):
            return None
        real = Real(self.low[self.numeric], self.high[self.numeric])
        real.steps = self.steps[self.numeric]
        return real

    @functools.cached_property
    def categories(self) -> Categorical | None:
        """The space of `rows[:, categorical]`, if there are any."""
        return Categorical(self.states[self.categorical]) if len(self.categorical) else None

    @functools.cached_property
    def cardinality(self) -> float:
        return count_solutions(self.axes.counts, self.conditions)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.axes.counts).all())

    @functools.cached_property
    def blank(self) -> np.ndarray:
        return self.axes.snap(np.where(self.states > 0, 0.0, (self.low + self.high) / 2))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.from_unit(rng.random((count, self.n)))

    def from_unit(self, points: np.ndarray) -> np.ndarray:
        """The rows at points of the unit cube, with rounded numbers snapped. Uniform stays so."""
        numbers = self.low + (self.high - self.low) * points
        rows = np.where(self.states > 0, np.floor(points * self.states), numbers)
        return self.snap(rows.clip(self.low, self.high))

    def to_unit(self, rows: np.ndarray) -> np.ndarray:
        """The points of the unit cube that give these rows; a category at its cell's middle."""
        is_category = self.states > 0
        widths = self.high - self.low + is_category
        return (rows - self.low + is_category / 2) / np.where(widths > 0, widths, 1.0)

    def levels(self, rows: np.ndarray) -> np.ndarray:
        return self.axes.levels(rows)

    def snap(self, rows: np.ndarray) -> np.ndarray:
        """`rows`, with each rounded number and category exactly at its value."""
        return self.axes.snap(rows)

    def cell_widths(self, rows: np.ndarray) -> np.ndarray:
        """About the distance from each entry to its column's next value; 0 for a real."""
        return self.axes.cell_widths(rows)

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        return self.blanked(self.snap(rows))

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """Every other state of a category that applies, and a step down and up in such a number."""
        row = row.astype(np.float64)
        active = self.active(row[None])[0]
        numbers = self.axes.around(row, self.numeric[active[self.numeric]])
        return np.vstack((other_states(row, self.states * active), numbers))

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        some, columns = movable_columns(self, rows, self.axes.counts > 1, rng)
        moved = rows.astype(np.float64)
        moved[some] = self.axes.moved(moved[some], columns, random_shares(len(some), rng))
        unordered = self.states[columns] > 0
        at, states = (some[unordered], columns[unordered]), self.states[columns[unordered]]
        moved[at] = (rows[at] + rng.integers(1, states)) % states
        return moved

    def describe(self) -> dict[str, Any]:
        names = ("low", "high", "states", "rounded", "log")
        columns = {name: getattr(self, name).tolist() for name in names}
        return {"type": "mixed", **columns, **describe_conditions(self.conditions)}

    def contains(self, rows: np.ndarray) -> np.ndarray:
        return np.all(self._valid(rows, bounded=True), axis=1)

    def _valid(self, rows: np.ndarray, bounded: bool) -> np.ndarray:
        numbers = (rows >= self.low) & (rows <= self.high) if bounded else np.isfinite(rows)
        return np.where(self.states > 0, is_state(rows, self.states), numbers)

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        if not (valid := self._valid(rows, bounded)).all():
            row, column = np.argwhere(~valid)[0]
            values = "states" if self.states[column] else "values"
            raise InputError(
                f"Row {row} of {what} has {rows[row, column]} for variable {column}, "
                f"whose {values} are {self.low[column]:g} to {self.high[column]:g}."
            )

    def __repr__(self) -> str:
        return f"Mixed({len(self.numeric)} numbers, {len(self.categorical)} categories)"


class Relaxation:
    """A `Mixed` space as the `Real` `space`, for the steps that accept only reals.

    A category of three or more states gets a column for each, of which the largest wins, so that
    no state lies between two others. Any other category is rounded, and so are those that
    `one_hot` leaves out.
    """

    def __init__(self, mixed: Mixed, one_hot: ArrayLike = True) -> None:
        self.mixed = mixed
        spread = (mixed.states > 2) & np.asarray(one_hot, bool)
        widths = np.where(spread, mixed.states, 1)
        #: For each column of `space`, the column of `mixed` that it belongs to.
        self.sources = np.repeat(np.arange(mixed.n), widths)
        self._starts = widths.cumsum() - widths
        #: The columns of `space` that each spread category takes.
        self.spans = {
            column: slice(self._starts[column], self._starts[column] + widths[column])
            for column in np.flatnonzero(spread).tolist()
        }
        margin = (mixed.states > 0) / 2
        low = np.where(spread, 0.0, mixed.low - margin)
        high = np.where(spread, 1.0, mixed.high + margin)
        self.space = Real(low[self.sources], high[self.sources])
        self.space.steps = np.where(spread, 0.5, mixed.steps + 2 * margin)[self.sources]

    def relax(self, rows: np.ndarray) -> np.ndarray:
        """Rows of `space` that stand for these rows of `mixed`."""
        relaxed = rows.take(self.sources, axis=1)
        for column, span in self.spans.items():
            chosen = rows[:, [column]] == np.arange(span.stop - span.start)
            relaxed[:, span] = np.where(chosen, 0.75, 0.25)
        return relaxed

    def restore(self, relaxed: np.ndarray) -> np.ndarray:
        """The rows of `mixed` that these rows of `space` stand for."""
        rows, categories = relaxed.take(self._starts, axis=1), self.mixed.categorical
        rows[:, categories] = np.rint(rows[:, categories]).clip(0, self.mixed.high[categories])
        for column, span in self.spans.items():
            rows[:, column] = relaxed[:, span].argmax(axis=1)
        return rows
