"""From what an objective returns, or a caller tells, to checked `Measurements`."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from edaforge.data.measurements import Measurements, Outcome
from edaforge.run.constraints import Constraints
from edaforge.spaces.base import numeric_array
from edaforge.spaces.encoding import Encoding
from edaforge.steps.interfaces import Problem
from edaforge.support.errors import InputError


def measure_one(returned: Any) -> Measurements:
    """What the objective returned for one solution."""
    if not isinstance(returned, Outcome):
        return Measurements(np.array([checked_value(returned)]))
    info = None if returned.info is None else np.array([dict(returned.info)], object)
    return Measurements(
        np.array([checked_value(returned.value)]),
        constraints=_columns(returned.constraints, 1, "an Outcome's constraints"),
        equalities=_columns(returned.equalities, 1, "an Outcome's equalities"),
        info=info,
    )


def measure_many(returned: Any, count: int, what: str) -> Measurements:
    """What came for `count` solutions: numbers, an `Outcome` for each, or one of arrays."""
    if isinstance(returned, Outcome):
        return Measurements(
            checked_values(returned.value, count, what),
            constraints=_columns(returned.constraints, count, "an Outcome's constraints"),
            equalities=_columns(returned.equalities, count, "an Outcome's equalities"),
        )
    is_list = isinstance(returned, Sequence) and len(returned) == count
    if is_list and any(isinstance(item, Outcome) for item in returned):
        return Measurements.join([measure_one(item) for item in returned])
    return Measurements(checked_values(returned, count, what))


def _columns(values: Any, count: int, what: str) -> np.ndarray | None:
    array = numeric_array(values, what).astype(np.float64)
    if array.size and count > 1 and len(np.atleast_1d(array)) != count:
        raise InputError(f"Expected {what} as {count} rows, but the shape is {array.shape}.")
    return array.reshape(count, -1) if array.size else None


def with_constraints(
    measured: Measurements,
    rows: np.ndarray,
    problem: Problem | None,
    encoding: Encoding,
    constraints: Constraints,
) -> Measurements:
    """With the problem's own violation, and the given constraints before those of an `Outcome`."""
    added: dict[str, Any] = {}
    if problem is not None and type(problem).violation is not Problem.violation:
        own = problem.violation(rows if problem.compiled else encoding.decode(rows))
        if own is not None:
            added["violation"] = checked_values(own, len(rows), "the violations")
    if constraints and len(rows):
        for name, given in constraints.values(encoding.decode(rows)).items():
            returned = getattr(measured, name)
            added[name] = given if returned is None else np.hstack((given, returned))
    return dataclasses.replace(measured, **added) if added else measured


def checked_value(value: Any) -> float:
    """What the objective returned for one solution, as a float."""
    if isinstance(value, float | int | np.integer):
        return float(value)
    return float(checked_values(value, 1, "the objective's value")[0])


def checked_values(values: Any, count: int, what: str) -> np.ndarray:
    """Exactly `count` real numbers, as a flat float64 array. A column is accepted too."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    is_real = array.dtype.kind in "biuf" or (
        array.dtype.kind == "O" and all(isinstance(item, numbers.Number) for item in array.flat)
    )
    expected = "one real number" if count == 1 else f"{count} real numbers, one per solution"
    if not is_real:
        raise InputError(f"Expected {what} to be {expected}, not {values!r:.80}.")
    if array.size != count or (array.shape[:1] != (count,) and count != 1):
        raise InputError(f"Expected {what} to be {expected}, but the shape is {array.shape}.")
    return array.astype(np.float64).reshape(count)
