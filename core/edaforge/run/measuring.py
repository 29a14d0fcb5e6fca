"""From what an objective returns, or a caller tells, to checked `Measurements`."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from edaforge.data.measurements import CallStatus, Measurements, Outcome
from edaforge.run.constraints import Constraints
from edaforge.run.values import (
    EXACT_BELOW,
    SIMPLE_TYPES,
    checked_values,
    constraint_values,
    digits_of_vectors,
    real_array,
)
from edaforge.run.vectors import checked_vector, checked_vectors
from edaforge.spaces.encoding import Encoding
from edaforge.steps.interfaces import Problem
from edaforge.support.errors import InputError
from edaforge.support.failures import CallCrashed, CallTimedOut
from edaforge.support.signals import BrokenOff

_NONE = np.empty(0)


class Reading(NamedTuple):
    """One row of `Measurements`. Where there is only a value, a float stands in for it."""

    value: Any  # a float or, for several objectives, an array
    constraints: np.ndarray = _NONE
    equalities: np.ndarray = _NONE
    violation: float = 0.0
    status: int = CallStatus.OK
    info: dict[str, Any] | None = None


class ConstraintCount:
    """Checks that all calls give as many constraints, but for those without a finite value."""

    def __init__(self) -> None:
        self._agreed: tuple[int, int] | None = None
        self._most = (0, 0)

    def check(self, measured: Measurements) -> None:
        """Rows that have been through `stack` or `measure_many` agree among themselves."""
        columns = measured.constraints, measured.equalities
        inequalities, equalities = (0 if each is None else each.shape[1] for each in columns)
        if (inequalities, equalities) != self._agreed:
            self.note((inequalities, equalities), bool(_have_values(measured.values).any()))

    def note(self, counts: tuple[int, int], has_value: bool) -> None:
        """Take in the numbers of inequalities and equalities of one call."""
        agreed = self._agreed or (counts if has_value else None)
        most = max(self._most[0], counts[0]), max(self._most[1], counts[1])
        if agreed is not None and (most != agreed or (has_value and counts != agreed)):
            earlier = self._agreed or self._most
            raise InputError(
                f"One solution has {counts[0]} constraints and {counts[1]} equalities, but another "
                f"has {earlier[0]} and {earlier[1]}. Only one whose value is NaN or infinite may "
                "leave any out."
            )
        self._agreed, self._most = agreed, most


def _have_values(values: np.ndarray) -> np.ndarray:
    finite = np.isfinite(values)
    return finite if values.ndim == 1 else finite.all(axis=1)


def read(returned: Any, what: str = "the objective's value") -> float | Reading:
    """What the objective returned for one solution."""
    if (kind := type(returned)) is float:
        return returned
    if kind in SIMPLE_TYPES:
        try:
            if abs(value := float(returned)) < EXACT_BELOW:
                return value
        except OverflowError:
            pass
    if not isinstance(returned, Outcome):
        return unstack(_measured_values(returned, 1, what))[0]
    return _with_outcome(as_reading(read(returned.value, what)), returned)


def reader_for(objectives: int) -> Callable[..., Any]:
    """`read`, or its like for several objectives."""

    def read_several(returned: Any, what: str = "the objective's value") -> Any:
        if isinstance(returned, Outcome):
            return _with_outcome(as_reading(read_several(returned.value, what)), returned)
        vector = checked_vector(returned, objectives, what)
        info = digits_of_vectors(returned, vector[None])
        return vector if info is None else Reading(vector, info=info[0])

    return read if objectives == 1 else read_several


def _with_outcome(reading: Reading, outcome: Outcome) -> Reading:
    return Reading(
        reading.value,
        constraint_values(outcome.constraints, "an Outcome's constraints").ravel(),
        constraint_values(outcome.equalities, "an Outcome's equalities").ravel(),
        info=_merged(_checked_info(outcome.info), reading.info),
    )


def _measured_values(
    given: Any, count: int, what: str, objectives: int = 1, by_objective: bool = False
) -> Measurements:
    if objectives > 1:
        vectors = checked_vectors(given, count, objectives, what, by_objective=by_objective)
        return Measurements(vectors, info=digits_of_vectors(given, vectors))
    try:
        return checked_values(given, count, what)
    except InputError as error:
        array = real_array(given)
        if array is None or not count or array.size % count or array.size <= count:
            raise
        advice = f"If each solution has several values, give objectives={array.size // count}."
        raise InputError(f"{error} {advice}") from None


def as_reading(reading: float | Reading) -> Reading:
    return reading if isinstance(reading, Reading) else Reading(reading)


def failed_reading(error: BaseException, objectives: int = 1) -> Reading:
    """For a call that has ended in `error`."""
    status = CallStatus.CRASHED if isinstance(error, CallCrashed) else CallStatus.RAISED
    if isinstance(error, CallTimedOut | BrokenOff):
        status = CallStatus.TIMEOUT
    words = "The run did not wait for this call."
    if not isinstance(error, BrokenOff):
        words = f"{type(error).__name__}: {error}"[:500]
    value = math.nan if objectives == 1 else np.full(objectives, np.nan)
    return Reading(value, status=status, info={"error": words})


def with_given(reading: float | Reading, constraints: Constraints, x: Any) -> Reading:
    """With the values of the run's own constraints at `x`, before those of an `Outcome`."""
    value, inequalities, equalities, *rest = as_reading(reading)
    given = constraints.values(x)
    if len(inequalities) or len(equalities):
        given = np.append(given[0], inequalities), np.append(given[1], equalities)
    return Reading(value, *given, *rest)  # type: ignore[arg-type]


def stack(readings: Sequence[float | Reading], seconds: np.ndarray | None = None) -> Measurements:
    """The readings as columns."""
    if Reading not in set(map(type, readings)):
        return Measurements(np.array(readings, np.float64), seconds=seconds)
    rows, count = [as_reading(reading) for reading in readings], ConstraintCount()
    given, constraints, equalities, violation, status, info = zip(*rows, strict=True)
    values = np.array(given)
    kinds = zip(
        map(len, constraints), map(len, equalities), _have_values(values).tolist(), strict=True
    )
    for *counts, has_value in dict.fromkeys(kinds):
        count.note((counts[0], counts[1]), has_value)
    return Measurements(
        values,
        np.array(violation) if any(violation) else None,
        _padded(constraints),
        _padded(equalities),
        np.array(status, np.uint8) if any(status) else None,
        seconds,
        np.array(info, object) if any(info) else None,
    )


def _padded(rows: Sequence[np.ndarray]) -> np.ndarray | None:
    lengths = set(map(len, rows))
    if len(lengths) == 1:
        return np.array(rows) if len(rows[0]) else None
    matrix = np.full((len(rows), max(lengths)), np.nan)
    for padded, row in zip(matrix, rows, strict=True):
        padded[: len(row)] = row
    return matrix


def join_checked(parts: Sequence[Measurements]) -> Measurements:
    """As `Measurements.join`, unless they differ in their numbers of constraints."""
    count = ConstraintCount()
    for part in parts if len(parts) > 1 else ():
        count.check(part)
    return Measurements.join(parts)


def unstack(measured: Measurements) -> list[float | Reading]:
    """The reverse of `stack`."""
    columns = measured.columns()
    values = columns.pop("values").tolist()
    columns.pop("seconds", None)
    if not columns:
        return values
    return [
        Reading(value, **{name: column[row] for name, column in columns.items()})
        for row, value in enumerate(values)
    ]


def measure_many(
    returned: Any, count: int, what: str, objectives: int = 1, *, by_objective: bool = False
) -> Measurements:
    """Values, an `Outcome` for each solution, or one whose parts have a row for each.

    With `by_objective`, the values may also have a row for each objective.
    """
    if isinstance(returned, Outcome):
        return _from_columns(returned, count, what, objectives, by_objective)
    is_array = isinstance(returned, np.ndarray) and returned.ndim
    is_list = returned.dtype.hasobject if is_array else isinstance(returned, Sequence)
    if is_list and any(issubclass(kind, Outcome) for kind in set(map(type, returned))):
        if len(returned) != count:
            raise InputError(f"Expected {count} of {what}, one per solution, not {len(returned)}.")
        read_one = reader_for(objectives)
        return stack([read_one(item, f"each of {what}") for item in returned])
    return _measured_values(returned, count, what, objectives, by_objective)


def _from_columns(
    outcome: Outcome, count: int, what: str, objectives: int, by_objective: bool
) -> Measurements:
    measured = _measured_values(outcome.value, count, what, objectives, by_objective)
    info = measured.info
    if given := _checked_info(outcome.info):
        columns = {key: _per_solution(key, value, count) for key, value in given.items()}
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        info = np.array(list(map(_merged, rows, [None] * count if info is None else info)), object)
    return Measurements(
        measured.values,
        constraints=_matrix(outcome.constraints, count, "an Outcome's constraints"),
        equalities=_matrix(outcome.equalities, count, "an Outcome's equalities"),
        info=info,
    )


def _matrix(given: Any, count: int, what: str) -> np.ndarray | None:
    """An array has a row for each solution. A list of arrays has an item for each constraint."""
    array = constraint_values(given, what)
    if not array.size:
        return None
    is_list_of_arrays = isinstance(given, list | tuple) and np.ndim(given[0]) == 1
    if is_list_of_arrays and not isinstance(given[0], list | tuple):
        array = array.T
    if count > 1 and array.shape[:1] != (count,):
        raise InputError(
            f"Expected {what} for {count} solutions, but the shape is {array.shape}. Give an array "
            "with a row for each solution, or a list with an array for each constraint."
        )
    return np.ascontiguousarray(array.reshape(count, -1))


def _per_solution(key: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, list) or (count == 1 and len(value) != 1):
        return [value] * count
    if len(value) != count:
        raise InputError(f"Expected info '{key}' for {count} solutions, not for {len(value)}.")
    return value


def _merged(info: dict[str, Any] | None, more: dict[str, Any] | None) -> dict[str, Any] | None:
    return (info or {}) | more if more else info


def _checked_info(info: Any) -> dict[str, Any] | None:
    if info is None:
        return None
    if not isinstance(info, Mapping) or not all(isinstance(key, str) for key in info):
        raise InputError(f"An Outcome's info is a dict whose keys are text, not {info!r:.80}.")
    return {str(key): _plain_copy(value, key) for key, value in info.items()} or None


def _plain_copy(value: Any, key: str) -> Any:
    """Data that can be sent and stored, and that the objective cannot change later."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): _plain_copy(item, key) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_copy(item, key) for item in value]
    if (array := real_array(value)) is not None:
        return array.tolist()
    if hasattr(value, "tolist"):
        return _plain_copy(value.tolist(), key)
    raise InputError(
        f"An Outcome's info holds numbers, text, and lists or dicts of them, but '{key}' has a "
        f"{type(value).__name__}."
    )


def own_violation(problem: Problem | None, rows: np.ndarray, encoding: Encoding) -> Any:
    """What `problem.violation` says of each row, or None."""
    if problem is None or type(problem).violation is Problem.violation:
        return None
    own = problem.violation(rows if problem.compiled else encoding.decode(rows))
    return None if own is None else checked_values(own, len(rows), "the violations").values


def with_constraints(
    measured: Measurements,
    rows: np.ndarray,
    problem: Problem | None,
    encoding: Encoding,
    constraints: Constraints,
) -> Measurements:
    """With the problem's own violation, and the values of the given constraints."""
    if (violation := own_violation(problem, rows, encoding)) is not None:
        measured = dataclasses.replace(measured, violation=violation)
    if not constraints or not len(rows):
        return measured
    pairs = zip(unstack(measured), encoding.decode(rows), strict=True)
    return stack([with_given(reading, constraints, x) for reading, x in pairs])
