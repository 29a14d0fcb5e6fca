"""Variables in the user's terms, and how each is written as columns that a model can learn."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.base import Categorical, Real, numeric_array
from edaforge.support.errors import InputError

MAX_INTEGER = 2**52  # halves of larger numbers are not exact as floats
MOST_UNORDERED_INTEGERS = 16


class Variable(ABC):
    """One entry of a dict space. It becomes categories if all entries can, and otherwise reals."""

    @abstractmethod
    def columns(self, discrete: bool) -> Any:
        """Its columns as a `Categorical` (None if it cannot be one), or as a `Real`."""

    @abstractmethod
    def decode(self, columns: np.ndarray) -> Any:
        """The value in each row. Columns of floats are the real form."""

    @abstractmethod
    def encode(self, values: Any, discrete: bool, what: str) -> np.ndarray:
        """Columns that decode to `values`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Plain data that is equal for equal variables."""


class Number(Variable):
    """A `Real`, written as itself or as its logarithm."""

    def __init__(self, real: Real) -> None:
        self._real = real

    def columns(self, discrete: bool) -> Real | None:
        real = self._real
        return None if discrete else Real(np.log(real.low), np.log(real.high)) if real.log else real

    def decode(self, columns: np.ndarray) -> np.ndarray:
        real = self._real
        values = (
            _exp_to_short_decimals(columns).clip(real.low, real.high)
            if real.log
            else columns.copy()
        )
        return values[:, 0] if real.is_scalar else values

    def encode(self, values: Any, discrete: bool, what: str) -> np.ndarray:
        real = self._real
        rows = real.check(_as_rows(values, real.is_scalar, what), what)
        return np.log(rows).clip(np.log(real.low), np.log(real.high)) if real.log else rows

    def describe(self) -> dict[str, Any]:
        return _sized(self._real.describe(), self._real.is_scalar)


class Integer(Variable):
    """Whole numbers from `low` to `high`, ends included."""

    def __init__(self, low: ArrayLike, high: ArrayLike, size: int | None = None) -> None:
        self._range = Real(low, high, size)
        ends = np.concatenate((self._range.low, self._range.high))
        if np.any(ends != np.floor(ends)) or np.abs(ends).max() > MAX_INTEGER:
            raise InputError("The bounds of an Integer must be whole numbers within ±2^52.")
        self.low, self.high = self._range.low.astype(np.int64), self._range.high.astype(np.int64)
        self._counts = self.high - self.low + 1

    def columns(self, discrete: bool) -> Categorical | Real | None:
        if discrete:
            few = self._counts.max() <= MOST_UNORDERED_INTEGERS
            return Categorical(self._counts) if few else None
        return _rounded(self.low - 0.5, self.high + 0.5, step=1.0)

    def decode(self, columns: np.ndarray) -> np.ndarray:
        if columns.dtype.kind == "f":
            values = np.rint(columns).astype(np.int64).clip(self.low, self.high)
        else:
            values = columns + self.low
        return values[:, 0] if self._range.is_scalar else values

    def encode(self, values: Any, discrete: bool, what: str) -> np.ndarray:
        rows = self._range.check(_as_rows(values, self._range.is_scalar, what), what)
        if np.any(fractional := rows != np.floor(rows)):
            raise InputError(f"Expected whole numbers in {what}, not {rows[fractional][0]}.")
        return rows - self.low if discrete else rows

    def describe(self) -> dict[str, Any]:
        bounds = self._range.describe()
        description = {"type": "integer", **{key: bounds[key] for key in ("size", "low", "high")}}
        return _sized(description, self._range.is_scalar)


class Choice(Variable):
    """One of any values, which have no order.

    Beside reals, three or more values get a column each and the largest wins, so that no value
    lies between two others.
    """

    def __init__(self, values: Iterable[Any]) -> None:
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise InputError(f"Choice takes a list of values, in a fixed order, not {values!r}.")
        self.values = list(values)
        if not self.values:
            raise InputError("A Choice needs at least one value.")
        self._numbers = Integer(0, len(self.values) - 1)
        self._by_identity = {id(value): index for index, value in enumerate(self.values)}

    def columns(self, discrete: bool) -> Categorical | Real | None:
        count = len(self.values)
        if discrete:
            return Categorical([count])
        return (
            _rounded(np.zeros(count), 1.0, step=0.5) if count > 2 else self._numbers.columns(False)
        )

    def decode(self, columns: np.ndarray) -> list[Any]:
        chosen = columns.argmax(axis=1) if columns.shape[1] > 1 else self._numbers.decode(columns)
        return [self.values[index] for index in chosen.tolist()]

    def encode(self, values: Any, discrete: bool, what: str) -> np.ndarray:
        chosen = np.array([self._index(value, what) for value in values], np.int64)[:, None]
        if discrete or len(self.values) <= 2:
            return chosen
        return np.where(chosen == np.arange(len(self.values)), 0.75, 0.25)

    def _index(self, value: Any, what: str) -> int:
        if id(value) in self._by_identity:
            return self._by_identity[id(value)]
        equal = [
            index
            for index, candidate in enumerate(self.values)
            if isinstance(same := candidate == value, bool | np.bool_) and same
        ]
        if not equal and isinstance(value, str | list):
            # As a config file has it, where TOML has neither objects nor a null.
            written = ["none" if item is None else plain(item) for item in self.values]
            equal = [index for index, item in enumerate(written) if item == value]
        if not equal:
            raise InputError(f"{value!r} in {what} is not one of {self.values!r}.")
        # 1, 1.0 and True are equal, yet may be different choices.
        return min(equal, key=lambda index: type(self.values[index]) is not type(value))

    def describe(self) -> dict[str, Any]:
        description = {"type": "choice", "values": [plain(value) for value in self.values]}
        exact = all(type(value) in (str, int, float, bool, type(None)) for value in self.values)
        return description if exact else description | {"type": "choice of objects"}


class Categories(Integer):
    """A `Binary` or `Categorical` array, as an entry of a dict space."""

    def __init__(self, space: Categorical) -> None:
        super().__init__(0, space.states - 1)
        self._space = space

    def columns(self, discrete: bool) -> Categorical | Real | None:
        return self._space if discrete else super().columns(discrete)

    def describe(self) -> dict[str, Any]:
        return self._space.describe()


def plain(value: Any) -> Any:
    """`value` as JSON data. Any other object is named, in a way that is the same in every run."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, numbers.Number):
        return str(value)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    text = repr(value)
    return getattr(value, "__qualname__", type(value).__qualname__) if " at 0x" in text else text


def _exp_to_short_decimals(logs: np.ndarray) -> np.ndarray:
    """exp, such that a user's 1000 or 0.01 comes back from its logarithm as exactly that."""
    values = np.exp(logs)
    shift = np.clip(9 - np.floor(np.log10(values)), -22, 22)  # powers of ten are exact to 1e22
    up, down = 10.0 ** np.maximum(shift, 0), 10.0 ** np.maximum(-shift, 0)
    short = np.rint(values * up / down) * down / up
    rounding_error = 2 * np.finfo(np.float64).eps * (1 + np.abs(logs)) * values
    return np.where(np.abs(short - values) <= rounding_error, short, values)


def _as_rows(values: Any, is_scalar: bool, what: str) -> np.ndarray:
    array = numeric_array(values, what)
    return array[:, None] if is_scalar and array.ndim == 1 else array


def _rounded(low: ArrayLike, high: ArrayLike, step: float) -> Real:
    real = Real(low, high)
    real.steps[:] = step
    return real


def _sized(description: dict[str, Any], is_scalar: bool) -> dict[str, Any]:
    return {key: value for key, value in description.items() if not (is_scalar and key == "size")}
