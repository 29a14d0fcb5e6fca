"""Variables in the user's terms, and how each is written as columns that a model can learn."""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.base import Categorical, Real, When, is_state
from edaforge.spaces.descriptions import description_of, plain
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.space import Space, inside, numeric_array
from edaforge.support.errors import InputError

MAX_INTEGER = 2**52  # halves of larger numbers are not exact as floats
MAX_LOG_INTEGER = 10**13  # larger ones do not all come back from their logarithms
MOST_UNORDERED_INTEGERS = 16
_ON_GRID = 1e-6  # of a step


class Variable(ABC):
    """One entry of a dict space, which takes `n` columns.

    If every variable of a space has a `discrete` form, the columns count states from 0. Otherwise
    they are those of each variable's `mixed` form.
    """

    n: int
    #: Whether its value is one thing rather than an array.
    is_scalar = False
    when: When = None

    def discrete(self) -> Categorical | None:
        """Its columns as categories, if it can be that."""
        return None

    @abstractmethod
    def mixed(self) -> Mixed:
        """Its columns beside those of any other variable."""

    @abstractmethod
    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        """A fresh array of the values, of the same shape."""

    @abstractmethod
    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Columns that decode to `values`, and which values are valid. Shapes stay the same."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Plain data that is equal for equal variables, whatever their `when`."""

    @abstractmethod
    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        """From a row that is invalid at `column`: the value to blame, and what was expected."""

    def canonical(self, columns: np.ndarray) -> np.ndarray | None:
        """The columns after decoding and encoding, if that does more than round them."""
        return None

    def log_jacobian(self, columns: np.ndarray) -> np.ndarray | float:
        """What turns the log density of each row of columns into that of its values."""
        return 0.0

    def as_values(self, given: Any, what: str) -> np.ndarray:
        """A sequence of the user's values as an array of `n` columns."""
        array = numeric_array(given, what)
        if not len(array) or (self.is_scalar and array.ndim == 1):
            return array.reshape(-1, self.n)
        if array.ndim != 2 or array.shape[1] != self.n:
            raise InputError(
                f"Expected {what} as rows of {self.n} values, but the shape is {array.shape}."
            )
        return array

    def levels_of(self, values: Any, discrete: bool, what: str) -> list[int]:
        """The levels of its column at one or several values that a condition names."""
        several = isinstance(values, list | tuple | set | frozenset | range | np.ndarray)
        array = self.as_values(list(values) if several else [values], what)
        return self._levels(array, discrete, what)

    def values_at(self, levels: list[int], discrete: bool) -> list[Any]:
        """The inverse of `levels_of`, as plain data."""
        columns = np.array(levels, np.float64)[:, None]
        log = not discrete and self.mixed().log[0]
        return plain(self.decode(np.log(columns) if log else columns, discrete)[:, 0])

    def _levels(self, values: np.ndarray, discrete: bool, what: str) -> list[int]:
        columns, valid = self.encode(values, discrete)
        if not valid.all():
            value, expected = self.fault(values[valid.argmin()], 0)
            raise InputError(f"{what} names {value!r}, which is not {expected}.")
        levels = columns if discrete else self.mixed().levels(columns)
        return np.unique(levels).astype(np.int64).tolist()


class _Bounded(Variable):
    def __init__(self, bounds: Real) -> None:
        self._bounds = bounds
        self.n, self.is_scalar, self.when = bounds.n, bounds.is_scalar, bounds.when

    def log_jacobian(self, columns: np.ndarray) -> np.ndarray | float:
        return -columns.sum(axis=1) if self._bounds.log else 0.0

    def _within(self, values: np.ndarray, bounded: bool) -> np.ndarray:
        if bounded:
            return (values >= self._bounds.low) & (values <= self._bounds.high)
        return np.isfinite(values) & (values > 0 if self._bounds.log else True)

    def _fault(self, values: np.ndarray, column: int, noun: str, step: Any) -> tuple[Any, str]:
        low, high = self._bounds.low[column], self._bounds.high[column]
        steps = f", in steps of {step}" if step else ""
        return values[column].item(), f"{noun} within the bounds {low:.15g} and {high:.15g}{steps}"

    def _sized(self, description: dict[str, Any]) -> dict[str, Any]:
        skipped = "size" if self.is_scalar else None
        return {key: value for key, value in description.items() if key != skipped}


class Number(_Bounded):
    """A `Real`, written as itself or as its logarithm."""

    def mixed(self) -> Mixed:
        real = self._bounds
        low, high = (np.log(real.low), np.log(real.high)) if real.log else (real.low, real.high)
        return Mixed(low, high, rounded=real.steps == 1)

    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        real = self._bounds
        if real.log:
            return _exp_to_short_decimals(columns).clip(real.low, real.high)
        return columns.astype(np.float64)

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        real, valid = self._bounds, self._within(values, bounded)
        if not real.log:
            return values + 0.0, valid
        logs = np.log(np.where(valid, values, 1).astype(np.float64))
        return logs.clip(np.log(real.low), np.log(real.high)) if bounded else logs, valid

    def canonical(self, columns: np.ndarray) -> np.ndarray | None:
        return self.encode(self.decode(columns, False), False)[0] if self._bounds.log else None

    def describe(self) -> dict[str, Any]:
        return self._sized(self._bounds.describe())

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return self._fault(values, column, "a finite number", None)


class Stepped(Number):
    """A `Real` with a step, written as the number of steps from its lower bound."""

    def __init__(self, real: Real) -> None:
        super().__init__(real)
        assert real.step is not None
        self._step = real.step
        magnitude = np.maximum(np.abs(real.low), np.abs(real.high))
        self._tolerance = _ON_GRID * real.step + 2 * np.spacing(magnitude)
        self._last = np.floor((real.high - real.low + self._tolerance) / real.step)
        typed = [real.step, *np.unique(real.low).tolist()]
        decimals = max(0, *(-int(Decimal(repr(number)).as_tuple().exponent) for number in typed))
        exact = decimals <= 22 and magnitude.max() * 10.0**decimals < 2**50
        # So that three steps of 0.05 are 0.15, and not 0.15000000000000002.
        self._decimals = decimals if exact else None

    def mixed(self) -> Mixed:
        return Mixed(-0.5, self._last + 0.5, rounded=True)

    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        values = self._bounds.low + np.rint(columns).clip(0, self._last) * self._step
        values = values if self._decimals is None else values.round(self._decimals) + 0.0
        return values.clip(self._bounds.low, self._bounds.high)

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(over="ignore"):
            steps = np.rint((values - self._bounds.low) / self._step).clip(0, self._last) + 0.0
        return steps, np.abs(self._bounds.low + steps * self._step - values) <= self._tolerance

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return self._fault(values, column, "a number", self._step)


class Integer(_Bounded):
    """Whole numbers from `low` to `high`, ends included.

    `log=True` searches their logarithms. With `step`, the values are `low`, `low + step`, and so
    on. In a dict, `when={"model": ["tree", "forest"]}` makes the variable apply only then.
    """

    def __init__(
        self,
        low: ArrayLike,
        high: ArrayLike,
        size: int | None = None,
        *,
        log: bool = False,
        step: int = 1,
        when: When = None,
    ) -> None:
        super().__init__(Real(low, high, size, log=log, when=when))
        ends = np.concatenate((self._bounds.low, self._bounds.high))
        if np.any(ends != np.floor(ends)) or np.abs(ends).max() > MAX_INTEGER:
            raise InputError("The bounds of an Integer must be whole numbers within ±2^52.")
        is_number = isinstance(step, numbers.Real)
        if not (is_number and 1 <= step <= MAX_INTEGER and step == int(step)):
            raise InputError(f"The step of an Integer is a whole number from 1, not {step!r}.")
        if log and step != 1:
            raise InputError("A variable has either a step or a log scale, not both.")
        if log and ends.max() > MAX_LOG_INTEGER:
            raise InputError(f"An Integer on a log scale goes up to {MAX_LOG_INTEGER:.0e} at most.")
        self.low, self.high = self._bounds.low.astype(np.int64), self._bounds.high.astype(np.int64)
        self.log, self.step = bool(log), int(step)
        self._counts = (self.high - self.low) // self.step + 1

    def discrete(self) -> Categorical | None:
        few = self._counts.max() <= MOST_UNORDERED_INTEGERS and not self.log
        return Categorical(self._counts, ordered=True) if few else None

    def mixed(self) -> Mixed:
        if self.step > 1:
            return Mixed(-0.5, self._counts - 0.5, rounded=True)
        low, high = self.low - 0.5, self.high + 0.5
        if self.log:
            return Mixed(np.log(low), np.log(high), rounded=True, log=True)
        return Mixed(low, high, rounded=True)

    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        if columns.dtype.kind == "f":
            columns = np.rint(np.exp(columns) if self.log else columns)
        whole = columns.astype(np.int64)
        if discrete or self.step > 1:
            return self.low + self.step * whole.clip(0, self._counts - 1)
        return whole.clip(self.low, self.high)

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        counted = discrete or self.step > 1
        valid = self._within(values, bounded or counted)
        values = np.where(valid, values.astype(np.float64), self.low) + 0.0
        steps, remainder = np.divmod(values - self.low, self.step)
        valid &= (remainder == 0) & (values == np.floor(values))
        return steps if counted else np.log(values) if self.log else values, valid

    def describe(self) -> dict[str, Any]:
        bounds = self._bounds.describe()
        description = {"type": "integer", **{key: bounds[key] for key in ("size", "low", "high")}}
        scale = {"log": True} if self.log else {"step": self.step} if self.step > 1 else {}
        return self._sized(description | scale)

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return self._fault(values, column, "a whole number", self.step > 1 and self.step)

    def __repr__(self) -> str:
        arguments = (f"{key}={value!r}" for key, value in self.describe().items() if key != "type")
        return f"Integer({', '.join(arguments):.200})"


class Block(Variable):
    """A space whose rows are the values themselves: categories, or a plugin's space."""

    def __init__(self, space: Space) -> None:
        self.space, self.n, self.when = space, space.n, space.when

    def mixed(self) -> Mixed:
        return Mixed.of(self.space)

    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        return columns.astype(self.space.objective_dtype)

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        return values, np.broadcast_to(inside(self.space, values)[:, None], values.shape)

    def describe(self) -> dict[str, Any]:
        return description_of(self.space)

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return values.tolist(), f"in {self.space}"


class Categories(Block):
    """A `Binary` or `Categorical` array."""

    space: Categorical

    def discrete(self) -> Categorical:
        return self.space

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        return values, is_state(values, self.space.states)

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return values[column].item(), f"one of the states 0 to {self.space.states[column] - 1}"


def _exp_to_short_decimals(logs: np.ndarray) -> np.ndarray:
    """exp, such that a user's 1000 or 0.01 comes back from its logarithm as exactly that."""
    values = np.exp(logs)
    shift = np.clip(9 - np.floor(np.log10(values)), -22, 22)  # powers of ten are exact to 1e22
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    short = np.rint(values * up / down) * down / up
    rounding_error = 2 * np.finfo(np.float64).eps * (1 + np.abs(logs)) * values
    return np.where(np.abs(short - values) <= rounding_error, short, values)
