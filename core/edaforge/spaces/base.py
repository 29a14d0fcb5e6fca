"""The spaces that models are learned on: categories, bits and bounded reals."""

import numbers
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from edaforge.support.errors import InputError

MAX_VARIABLES = 10_000_000
MAX_STATES = 65_536
MAX_BOUND = 1e150  # squares, and so variances, must stay finite


class Space(ABC):
    """A box of `n` variables. Solutions are the rows of C-ordered arrays of type `dtype`."""

    domain: ClassVar[str]
    #: The type that an objective sees, wide enough that its arithmetic cannot wrap.
    objective_dtype: ClassVar[type]
    n: int
    dtype: np.dtype

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` uniformly random rows."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Plain data that is equal for equal spaces."""

    @abstractmethod
    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None: ...

    def check(self, rows: ArrayLike, what: str = "the data", *, bounded: bool = True) -> np.ndarray:
        """`rows` in the storage type, or an error that names the first bad value.

        With `bounded=False`, reals may be any finite numbers.
        """
        array = numeric_array(rows, what)
        if array.ndim != 2 or array.shape[1] != self.n:
            raise InputError(
                f"Expected {what} as rows of {self.n} values, but the shape is {array.shape}."
            )
        if len(array):
            self._check_values(array, what, bounded)
        return np.ascontiguousarray(array, dtype=self.dtype)

    def __len__(self) -> int:
        return self.n

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash((self.domain, self.n))


class Categorical(Space):
    """Variable i takes the values 0 to `states[i] - 1`. Stored as uint8 up to 256 states."""

    domain = "discrete"
    objective_dtype = np.int64

    def __init__(self, states: ArrayLike, size: int | None = None) -> None:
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

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.is_binary:
            packed = rng.integers(0, 256, (count, -(-self.n // 8)), dtype=np.uint8)
            return np.unpackbits(packed, axis=1, count=self.n)
        return rng.integers(0, self.states, (count, self.n), dtype=self.dtype)

    def describe(self) -> dict[str, Any]:
        return {"type": "categorical", "size": self.n, "states": _compact(self.states)}

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        if rows.dtype.kind in "ub":
            if rows.max() < self._fewest_states or np.all(rows.max(axis=0) < self.states):
                return
        elif rows.dtype.kind == "i" and rows.min() >= 0 and rows.max() < self._fewest_states:
            return
        valid = (rows >= 0) & (rows < self.states) & (rows == np.floor(rows))
        if not valid.all():
            row, column = np.argwhere(~valid)[0]
            raise InputError(
                f"Row {row} of {what} has {rows[row, column]} for variable {column}, "
                f"whose states are 0 to {self.states[column] - 1}."
            )

    def __repr__(self) -> str:
        return f"Categorical({_compact(self.states)}, size={self.n})"


class Binary(Categorical):
    """`n` bits, each 0 or 1."""

    def __init__(self, n: int) -> None:
        super().__init__(2, size=checked_size(n))

    def __repr__(self) -> str:
        return f"Binary({self.n})"


class Real(Space):
    """Reals from `low` to `high`, ends included. `log=True` searches their logarithms."""

    domain = "real"
    objective_dtype = np.float64
    dtype = np.dtype(np.float64)

    def __init__(
        self, low: ArrayLike, high: ArrayLike, size: int | None = None, *, log: bool = False
    ) -> None:
        ends = numeric_array(low, "the lower bounds"), numeric_array(high, "the upper bounds")
        #: Whether this is one number rather than an array, when it is a value of a dict space.
        self.is_scalar = size is None and ends[0].ndim == ends[1].ndim == 0
        self.low, self.high = (end.astype(np.float64) for end in _per_variable(size, *ends))
        self.n = len(self.low)
        self.log = log
        #: Per variable, the distance between the values that it is rounded to; 0 if it is not.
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

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.minimum(
            self.low + (self.high - self.low) * rng.random((count, self.n)), self.high
        )

    def describe(self) -> dict[str, Any]:
        bounds = {"low": _compact(self.low), "high": _compact(self.high)}
        return {"type": "real", "size": self.n, **bounds, "log": self.log}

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
        scale = ", log=True" if self.log else ""
        return f"Real({_compact(self.low)}, {_compact(self.high)}, size={self.n}{scale})"


def numeric_array(values: Any, what: str) -> np.ndarray:
    """`values` as an array of bools, integers or floats."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected {what} as an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"Expected {what} as an array of numbers, not of {array.dtype}.")
    return array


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


def _compact(values: np.ndarray) -> Any:
    return values[0].item() if np.all(values == values[0]) else values.tolist()
