"""The values of several objectives, from whatever holds them."""

from typing import Any

import numpy as np

from edaforge.run.values import as_floats, real_array
from edaforge.support.errors import InputError


def checked_vector(given: Any, objectives: int, what: str) -> np.ndarray:
    """One solution's values. A bare NaN or infinity stands for all of them."""
    array = real_array(given)
    if array is None and isinstance(given, list | tuple):  # as (np.array([1.0]), 2.0)
        parts = [real_array(item) for item in given]
        if all(part is not None and part.size == 1 for part in parts):
            array = np.array([as_floats(part).item() for part in parts])  # type: ignore[arg-type]
    if array is not None:
        values = as_floats(array).ravel()
        if len(values) == objectives and objectives in array.shape:
            return values
        if not array.ndim and not np.isfinite(values[0]):
            return values.repeat(objectives)
    raise InputError(
        f"Expected {what} to be {objectives} real numbers, one for each objective, "
        f"not {given!r:.80}."
    )


def checked_vectors(
    given: Any, count: int, objectives: int, what: str, *, by_objective: bool = False
) -> np.ndarray:
    """A row for each of `count` solutions. With `by_objective`, a row for each objective will do.

    A square array has a row for each solution.
    """
    array = real_array(given)
    if array is not None and array.shape == (count, objectives):
        return as_floats(array)
    if array is not None and by_objective and array.shape == (objectives, count):
        return np.ascontiguousarray(as_floats(array).T)
    if array is not None and not count and not array.size:
        return np.empty((0, objectives))
    if count == 1 and array is not None and array.shape in ((), (objectives,)):
        return checked_vector(given, objectives, what)[None]
    is_ragged = array is None and isinstance(given, list | tuple) and len(given) == count
    have_failed = array is not None and array.shape == (count,)
    if is_ragged or (have_failed and not np.isfinite(as_floats(array)).any()):  # type: ignore[arg-type]
        return np.array([checked_vector(item, objectives, f"each of {what}") for item in given])
    found = f"they are {given!r:.80}" if array is None else f"the shape is {array.shape}"
    raise InputError(
        f"Expected {what} to have the shape ({count}, {objectives}): a row for each solution, and "
        f"a column for each objective. But {found}."
    )
