"""The spaces of categories, bits and bounded reals."""

import functools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.axes import Axes, random_shares
from edaforge.spaces.conditions import conditions_from, count_solutions, describe_conditions
from edaforge.spaces.space import Space, movable_columns, numeric_array
from edaforge.support.errors import InputError

MAX_VARIABLES = 10_000_000
MAX_STATES = 65_536
MAX_BOUND = 1e150  # squares, and so variances, must stay finite

When = Mapping[str, Any] | None


class Categorical(Space):
    """Variable i takes the values 0 to `states[i] - 1`. Stored as uint8 up to 256 states."""

    domain = "discrete"

    def __init__(
        self,
        states: ArrayLike,
        size: int | None = None,
        *,
        when: When = None,
        ordered: ArrayLike = False,
        conditions: Iterable[Sequence] = (),
    ) -> None:
        super().__init__(when=when)
        counts = numeric_array(states, "the numbers of states")
        if counts.ndim == 0 and size is None:
            raise InputError("Categorical needs one number of states per variable, or a size.")
        (counts,) = _per_variable(size, counts)
        if not np.all((counts >= 1) & (counts <= MAX_STATES) & (counts == np.floor(counts))):
            raise InputError(f"Numbers of states must be whole, from 1 to {MAX_STATES:,}.")
        self.states = counts.astype(np.int64)
        self.n = len(counts)
        self.dtype = np.dtype(np.uint8 if counts.max() <= 256 else np.uint16)
        self._fewest_states = int(counts.min())
        #: Whether every variable has exactly two states.
        self.is_binary = bool(np.all(counts == 2))
        #: Per variable, whether its states have an order, as those of an `Integer` do.
        self.ordered = np.broadcast_to(np.asarray(ordered, bool), self.n)
        self.conditions = conditions_from(conditions)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.is_binary:
            return np.unpackbits(self.random_octets(count, rng), axis=1, count=self.n)
        return rng.integers(0, self.states, (count, self.n), dtype=self.dtype)

    def random_octets(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`sample` on bits, eight to a byte."""
        return rng.integers(0, 256, (count, -(-self.n // 8)), dtype=np.uint8)

    def describe(self) -> dict[str, Any]:
        described = {"type": "categorical", "size": self.n, "states": compact(self.states)}
        return described | describe_conditions(self.conditions)

    def contains(self, rows: np.ndarray) -> np.ndarray:
        return np.all(is_state(rows, self.states), axis=1)

    @functools.cached_property
    def cardinality(self) -> float:
        return count_solutions(self.states, self.conditions)

    @functools.cached_property
    def blank(self) -> np.ndarray:
        return np.rint(self.ordered * (self.states - 1) / 2).astype(self.dtype)

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """Every change of one variable that applies."""
        return other_states(row, np.where(self.active(row[None])[0], self.states, 1))

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        some, columns = movable_columns(self, rows, self.states > 1, rng)
        moved = rows.copy()
        moved[some] = self.shifted(rows[some], columns, rng.integers(1, self.states[columns]))
        return moved

    def shifted(self, rows: np.ndarray, variables: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Each row with one variable so many states further on, round the end."""
        return _shift(rows.copy(), variables, shifts, self.states)

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        if rows.dtype.kind in "ub":
            if rows.max() < self._fewest_states or np.all(rows.max(axis=0) < self.states):
                return
        elif rows.dtype.kind == "i" and rows.min() >= 0 and rows.max() < self._fewest_states:
            return
        valid = is_state(rows, self.states)
        if not valid.all():
            row, column = np.argwhere(~valid)[0]
            raise InputError(
                f"Row {row} of {what} has {rows[row, column]} for variable {column}, "
                f"whose states are 0 to {self.states[column] - 1}."
            )

    def __repr__(self) -> str:
        return f"Categorical({compact(self.states)}, size={self.n})"


class Binary(Categorical):
    """`n` bits, each 0 or 1."""

    def __init__(self, n: int, *, when: When = None) -> None:
        super().__init__(2, size=checked_size(n), when=when)

    def __repr__(self) -> str:
        return f"Binary({self.n})"


class Real(Space):
    """Reals from `low` to `high`, ends included.

    `log=True` searches their logarithms. With `step`, the values are `low`, `low + step`, and so
    on. In a dict, `when={"model": ["tree", "forest"]}` makes the variable apply only then.
    """

    domain = "real"
    dtype = np.dtype(np.float64)

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        size: int | None = None,
        *,
        log: bool = False,
        step: float | None = None,
        when: When = None,
    ) -> None:
        super().__init__(when=when)
        ends = numeric_array(low, "the lower bounds"), numeric_array(high, "the upper bounds")
        #: Whether this is one number rather than an array, when it is a value of a dict space.
        self.is_scalar = size is None and ends[0].ndim == ends[1].ndim == 0
        self.low, self.high = (end.astype(np.float64) for end in _per_variable(size, *ends))
        self.n = len(self.low)
        self.log = log
        #: In a run's space, per column, the width of the cell that stands for one value: 1 for a
        #: whole number, 0.5 for one value of a relaxed choice, and 0 for a real.
        self.steps = np.zeros(self.n)
        if not (np.all(np.abs(self.low) <= MAX_BOUND) and np.all(np.abs(self.high) <= MAX_BOUND)):
            raise InputError(f"Bounds must be finite, and within ±{MAX_BOUND:g}.")
        if np.any(self.low > self.high):
            index = int(np.argmax(self.low > self.high))
            raise InputError(
                f"Variable {index} has its lower bound {self.low[index]:g} "
                f"above its upper bound {self.high[index]:g}."
            )
        if log and np.any(self.low <= 0):
            raise InputError("A log scale needs positive bounds.")
        self.step = None if step is None else self._checked_step(step)

    def _checked_step(self, step: Any) -> float:
        if not isinstance(step, numbers.Real) or not 0 < float(step) < math.inf:
            raise InputError(f"A step is one positive number, not {step!r}.")
        if self.log:
            raise InputError("A variable has either a step or a log scale, not both.")
        if float(step) < 8 * np.spacing(np.abs([self.low, self.high]).max()):
            raise InputError(f"The step {step!r} is lost to rounding at these bounds.")
        return float(step)

    @functools.cached_property
    def axes(self) -> Axes:
        """Its columns, of which those with a cell of 1 are rounded."""
        return Axes(self.low, self.high, self.steps == 1, np.zeros(self.n, bool))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.minimum(
            self.low + (self.high - self.low) * rng.random((count, self.n)), self.high
        )

    def describe(self) -> dict[str, Any]:
        bounds = {"low": compact(self.low), "high": compact(self.high)}
        step = {"step": self.step} if self.step else {}
        return {"type": "real", "size": self.n, **bounds, "log": self.log, **step}

    def contains(self, rows: np.ndarray) -> np.ndarray:
        return np.all((rows >= self.low) & (rows <= self.high), axis=1)

    @property
    def cardinality(self) -> float:
        return count_solutions(self.axes.counts)

    @property
    def is_finite(self) -> bool:
        return bool(np.all((self.steps > 0) | (self.low == self.high)))

    @functools.cached_property
    def blank(self) -> np.ndarray:
        return self.axes.snap((self.low + self.high) / 2)

    def levels(self, rows: np.ndarray) -> np.ndarray:
        return self.axes.levels(rows) if self.steps.any() else rows

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        return self.levels(rows)

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """A step down and up in each variable."""
        return self.axes.around(row, np.arange(self.n))

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        axes, moved = self.axes, rows.copy()
        some, columns = movable_columns(self, rows, axes.counts > 1, rng)
        moved[some] = axes.moved(rows[some], columns, random_shares(len(some), rng))
        return moved

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        valid = (rows >= self.low) & (rows <= self.high) if bounded else np.isfinite(rows)
        if not valid.all():
            row, column = np.argwhere(~valid)[0]
            bounds = f"whose bounds are {self.low[column]:g} and {self.high[column]:g}"
            raise InputError(
                f"Row {row} of {what} has {rows[row, column]} for variable {column}, "
                f"{bounds if np.isfinite(rows[row, column]) else 'which must be finite'}."
            )

    def __repr__(self) -> str:
        scale = ", log=True" if self.log else f", step={self.step}" if self.step else ""
        return f"Real({compact(self.low)}, {compact(self.high)}, size={self.n}{scale})"


def is_state(values: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For each value, whether it is a whole number below its column's number of states."""
    whole = values == np.floor(values) if values.dtype.kind == "f" else True
    return (values >= 0) & (values < states) & whole


def other_states(row: np.ndarray, states: np.ndarray) -> np.ndarray:
    """`row` with each of its columns in each other state, one change at a time."""
    others = np.maximum(states - 1, 0)
    columns = np.repeat(np.arange(len(row)), others)
    shifts = np.arange(len(columns)) - np.repeat(others.cumsum() - others, others) + 1
    return _shift(np.tile(row, (len(columns), 1)), columns, shifts, states)


def _shift(
    rows: np.ndarray, columns: np.ndarray, shifts: np.ndarray, states: np.ndarray
) -> np.ndarray:
    at = np.arange(len(rows)), columns
    rows[at] = (rows[at] + shifts) % states[columns]
    return rows


def checked_size(size: Any) -> int:
    """A number of variables."""
    if not isinstance(size, numbers.Integral) or not 1 <= int(size) <= MAX_VARIABLES:
        raise InputError(f"A space has 1 to {MAX_VARIABLES:,} variables, not {size!r}.")
    return int(size)


def _per_variable(size: int | None, *columns: np.ndarray) -> list[np.ndarray]:
    count = checked_size(max(column.size for column in columns) if size is None else size)
    if any(column.ndim and column.shape != (count,) for column in columns):
        shapes = " and ".join(str(column.shape) for column in columns)
        raise InputError(f"Expected one number, or one for each of {count} variables: {shapes}.")
    return [np.broadcast_to(column, count) for column in columns]


def compact(values: np.ndarray) -> Any:
    """One value per column as plain data: a single one, if they are all equal."""
    return values[0].item() if np.all(values == values[0]) else values.tolist()
