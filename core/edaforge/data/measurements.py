"""What evaluations give: `Outcome` for one call, and `Measurements` for many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.support.storable import storable


@dataclass(frozen=True)
class Outcome:
    """What an objective returns when one call gives more than its value."""

    #: The value, or one for each objective.
    value: ArrayLike
    #: The solution is feasible where each of `constraints` is at most 0, and `equalities` are 0.
    constraints: ArrayLike = ()
    equalities: ArrayLike = ()
    #: Anything else worth keeping. Each key becomes a column of the table of evaluations.
    info: Mapping[str, Any] | None = None


class CallStatus(IntEnum):
    """How a call of the objective ended. Only `OK` comes with a value, which may be NaN."""

    OK = 0
    RAISED = 1
    TIMEOUT = 2
    CRASHED = 3


#: What stands in a column for the rows that have nothing in it.
BLANKS: dict[str, Any] = {
    "values": np.nan,
    "violation": 0.0,
    "constraints": np.nan,
    "equalities": np.nan,
    "status": 0,
    "seconds": np.nan,
    "info": None,
}


@storable
@dataclass(frozen=True)
class Measurements:
    """The outcomes of some calls, one per row. A column that no call filled is None."""

    #: In the user's own sign; NaN for a failed call. Several objectives have a column each.
    values: np.ndarray
    #: Violation that is known only as a sum, beside that of the next two.
    violation: np.ndarray | None = None
    #: A column for each inequality, feasible at 0 or less, and for each equality, feasible at 0.
    constraints: np.ndarray | None = None
    equalities: np.ndarray | None = None
    #: A `CallStatus`, as uint8.
    status: np.ndarray | None = None
    seconds: np.ndarray | None = None
    #: An array of objects: a dict of plain data, or None.
    info: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The given rows: numbers, a mask or a slice."""
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, np.ndarray]:
        """The columns that are not None."""
        return {name: column for name, column in vars(self).items() if column is not None}

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One after another. A part that lacks a column, or some of its width, gets blanks."""
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, np.ndarray] = {}
        total, start = sum(map(len, parts)), 0
        for part in filter(len, parts):
            for name, column in part.columns().items():
                joined[name] = with_room(joined.get(name), column, total, BLANKS[name])
                write_rows(joined[name], start, column)
            start += len(part)
        return cls(**joined) if joined else cls(np.empty(0))


def with_room(buffer: np.ndarray | None, rows: np.ndarray, length: int, blank: Any) -> np.ndarray:
    """`buffer`, or a copy filled up with `blank`, as long as `length` and as wide as `rows`."""
    if buffer is None:
        return np.full((length, *rows.shape[1:]), blank, rows.dtype)
    width = max(buffer.shape[1:], rows.shape[1:])
    if len(buffer) >= length and width == buffer.shape[1:]:
        return buffer
    grown = np.full((max(length, len(buffer)), *width), blank, buffer.dtype)
    write_rows(grown, 0, buffer)
    return grown


def write_rows(buffer: np.ndarray, start: int, rows: np.ndarray) -> None:
    """Copy `rows`, which may be narrower than the buffer, to its place `start`."""
    if rows.ndim == 1:
        buffer[start : start + len(rows)] = rows
    else:
        buffer[start : start + len(rows), : rows.shape[1]] = rows
