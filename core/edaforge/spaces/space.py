"""What every space offers. A plugin's space is a subclass of `Space`."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.spaces.conditions import Condition, active_columns
from edaforge.support.errors import InputError, PluginError


class Space(ABC):
    """Solutions as the rows of C-ordered arrays with `n` columns of type `dtype`.

    A subclass sets `domain`, `n` and `dtype`, and implements `sample`, `contains` and `describe`.
    With `neighbours` a search can walk on it, and with `cardinality` a run knows when it has
    tried everything.
    """

    kind: ClassVar[str] = "space"
    #: The name by which plugins say that they work on it, in their `domains`.
    domain: ClassVar[str]
    n: int
    dtype: np.dtype
    #: As an entry of a dict, the values that other entries must have for it to apply.
    when: Mapping[str, Any] | None = None
    #: The user's name for each column, in a space that was made from a dict or a table.
    names: list[str] | None = None
    #: Which of its own columns apply only at certain values of others.
    conditions: tuple[Condition, ...] = ()

    def __init__(self, *, when: Mapping[str, Any] | None = None) -> None:
        self.when = when

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` uniformly random rows."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The constructor's keywords but `when`, as JSON data that is equal for equal spaces."""

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        """The space whose `describe` gave this."""
        return cls(**{key: value for key, value in description.items() if key != "type"})

    def contains(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, which have the right type and width, whether it is a solution."""
        if type(self)._check_values is Space._check_values:
            raise PluginError(f"The space {type(self).__name__} does not implement contains.")
        return np.array([self._passes(row[None]) for row in rows], bool)

    @property
    def cardinality(self) -> float:
        """The number of solutions; inf if that is unknown, or far too many to try."""
        return math.inf

    @property
    def is_finite(self) -> bool:
        """Whether the solutions could be counted."""
        return np.dtype(self.dtype).kind != "f" or self.cardinality < math.inf

    @property
    def objective_dtype(self) -> type:
        """The type that an objective sees, wide enough that its arithmetic cannot wrap."""
        return np.float64 if np.dtype(self.dtype).kind == "f" else np.int64

    def neighbours(self, row: np.ndarray) -> np.ndarray:
        """The rows that are one small move from `row`. By default there are none."""
        return np.empty((0, self.n), self.dtype)

    def random_neighbours(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A random neighbour of each row, or any row for one that has none.

        This lists every row's neighbours. Override it where a move can be drawn directly.
        """
        drawn = np.array(self.sample(len(rows), rng), self.dtype)
        for index, row in enumerate(rows):
            if len(near := self.neighbours(row)):
                drawn[index] = near[rng.integers(len(near))]
        return drawn

    def active(self, rows: np.ndarray) -> np.ndarray:
        """For each entry of `rows`, whether its column applies to that row."""
        return active_columns(self.conditions, self.levels(rows) if self.conditions else rows)

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """`rows`, with the whole number that each rounded column stands for."""
        return rows

    def canonical(self, rows: np.ndarray) -> np.ndarray:
        """Rows that are equal whenever their solutions are. It may be `rows` itself."""
        return self.blanked(rows)

    def blanked(self, rows: np.ndarray) -> np.ndarray:
        """`rows`, with `blank`'s entry wherever a column does not apply."""
        return np.where(self.active(rows), rows, self.blank) if self.conditions else rows

    @functools.cached_property
    def blank(self) -> np.ndarray:
        """A fixed row, whose entries stand in for those that do not apply."""
        return np.asarray(self.sample(1, np.random.default_rng(0))[0], self.dtype)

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

    def _check_values(self, rows: np.ndarray, what: str, bounded: bool) -> None:
        if not (valid := inside(self, rows)).all():
            row = valid.argmin()
            raise InputError(f"Row {row} of {what}, {rows[row].tolist()!s:.200}, is not in {self}.")

    def _passes(self, rows: np.ndarray) -> bool:
        try:
            self._check_values(rows, "the rows", True)
        except InputError:
            return False
        return True

    def __len__(self) -> int:
        return self.n

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Space) and self.domain == other.domain
        return alike and self.describe() == other.describe()  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self.domain, self.n))

    def __repr__(self) -> str:
        arguments = (f"{key}={value!r}" for key, value in self.describe().items() if key != "type")
        return f"{type(self).__name__}({', '.join(arguments):.200})"


def inside(space: Space, rows: np.ndarray) -> np.ndarray:
    """As `space.contains`, for rows of any numbers. A value must survive being stored."""
    with np.errstate(invalid="ignore", over="ignore"):
        stored = np.ascontiguousarray(rows, space.dtype)
    valid = (np.isfinite(stored) if stored.dtype.kind == "f" else stored == rows).all(axis=1)
    if valid.any():
        valid[valid] = space.contains(stored if valid.all() else stored[valid])
    return valid


def numeric_array(values: Any, what: str) -> np.ndarray:
    """`values` as an array of bools, integers or floats. A masked value is NaN."""
    try:
        array = np.asarray(_unmasked(values))
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Expected {what} as an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"Expected {what} as an array of numbers, not of {array.dtype}.")
    return array


def _unmasked(values: Any) -> Any:
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        masked = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values)))
        return [_unmasked(item) for item in values] if masked else values
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return values


def movable_columns(
    space: Space, rows: np.ndarray, movable: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in which any `movable` column applies, and a random such column of each."""
    if space.conditions:
        keys = (1 + rng.random(rows.shape)) * (space.active(rows) & movable)
        some = np.flatnonzero(keys.any(axis=1))
        return some, keys[some].argmax(axis=1)
    columns = np.flatnonzero(movable)
    some = np.arange(len(rows) if len(columns) else 0)
    return some, rng.choice(columns, len(some))
