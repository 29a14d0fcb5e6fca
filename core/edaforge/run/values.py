"""Real numbers from whatever holds them: arrays, masked arrays, tensors, lists of any of these."""

import contextlib
import math
import numbers
from typing import Any

import numpy as np

from edaforge.data.measurements import Measurements
from edaforge.support.errors import InputError

#: Below this size, a float holds every integer.
EXACT_BELOW = 2.0**53
#: The key in `info` that has the digits of an integer which a float cannot hold.
EXACT_VALUE = "exact_value"
#: Types that need no more than `float`, as long as the number is not large.
SIMPLE_TYPES = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})


def real_array(given: Any) -> np.ndarray | None:
    """None if they are no real numbers. What is masked is NaN, and integers keep every digit."""
    if isinstance(given, list | tuple):
        return _from_items(given)
    if type(given) is not np.ndarray and isinstance(given, np.ndarray):
        mask = np.ma.getmask(given)
        given = np.where(mask, np.nan, given) if mask.any() else given
    try:
        array = np.asarray(given)
    except Exception:  # A tensor refuses if it is on another device, or tracks a gradient.
        return real_array(given.tolist()) if hasattr(given, "tolist") else _from_object(given)
    if array.dtype.kind == "O":
        return _from_items(array.tolist()) if array.ndim else _from_object(array.item())
    return array if array.dtype.kind in "biuf" else None


def _from_items(items: Any) -> np.ndarray | None:
    if set(map(type, items)) <= SIMPLE_TYPES:
        array = np.array(items)
        if array.dtype.kind in "biu" or not (np.abs(array) >= EXACT_BELOW).any():
            return array
    parts: list[Any] = [real_array(item) for item in items]
    if any(part is None or part.shape != parts[0].shape for part in parts):
        return None
    are_bools = all(part.dtype == bool for part in parts)
    return np.array([part.tolist() for part in parts], bool if are_bools else object)


def _from_object(item: Any) -> np.ndarray | None:
    if isinstance(item, numbers.Integral):
        return np.array(int(item), object)
    if hasattr(item, "__float__") and not isinstance(item, str | bytes | np.complexfloating):
        with contextlib.suppress(TypeError, ValueError, RuntimeError):
            value = float(item)
            is_large = EXACT_BELOW <= abs(value) < math.inf and hasattr(item, "__int__")
            is_whole = is_large and item == int(item)  # as a Decimal or a Fraction may be
            return np.array(int(item), object) if is_whole else np.array(value)
    return None


def as_floats(array: np.ndarray) -> np.ndarray:
    """A float64 copy of a `real_array`."""
    if array.dtype.kind != "O":
        return array.astype(np.float64)
    return np.reshape([_as_float(item) for item in array.flat], array.shape)


def _as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def are_ready(given: Any, count: int) -> bool:
    """Whether it is a plain array of `count` values that floats hold exactly, as is usual."""
    if type(given) is not np.ndarray or given.shape != (count,) or not count:
        return False
    # The sum of squares is the quickest bound on every size.
    kind = given.dtype.kind
    if kind not in "iu":
        return kind == "f"
    floats = given.astype(np.float64)
    return floats.dot(floats) < EXACT_BELOW**2


def checked_values(given: Any, count: int, what: str) -> Measurements:
    """Exactly `count` real numbers. A column is accepted too."""
    if are_ready(given, count):
        return Measurements(given.astype(np.float64))
    array = real_array(given)
    expected = "one real number" if count == 1 else f"{count} real numbers, one per solution"
    if array is None:
        raise InputError(f"Expected {what} to be {expected}, not {given!r:.80}.")
    if array.size != count or (array.shape[:1] != (count,) and count != 1):
        raise InputError(f"Expected {what} to be {expected}, but the shape is {array.shape}.")
    array = array.reshape(count)
    values = as_floats(array)
    return Measurements(values, info=None if array.dtype.kind == "f" else _digits(array, values))


def _digits(array: np.ndarray, values: np.ndarray) -> np.ndarray | None:
    """An `info` column for the integers that have been rounded, if any has."""
    large = np.flatnonzero(np.abs(values) >= EXACT_BELOW)
    rounded = [row for row in large.tolist() if array.item(row) != values.item(row)]
    if not rounded:
        return None
    info = np.full(len(values), None)
    for row in rounded:
        digits = str(array.item(row)) if math.isfinite(values[row]) else "beyond 1e308"
        info[row] = {EXACT_VALUE: digits}
    return info


def digits_of_vectors(given: Any, values: np.ndarray) -> np.ndarray | None:
    """As `_digits`, where each row of `values` has several of the numbers in `given`."""
    if not np.count_nonzero(np.abs(values) >= EXACT_BELOW):
        return None
    info = np.full(len(values), None)
    whole = real_array(given)
    for array in map(real_array, given) if whole is None else [whole]:  # it may be ragged
        if array is None or array.dtype.kind == "f":
            continue
        held = as_floats(array := array.ravel())
        if (digits := _digits(array, held)) is not None:
            rounded = {value: d for value, d in zip(held.tolist(), digits, strict=True) if d}
            for row, column in np.argwhere(np.isin(values, list(rounded))):
                info[row] = rounded[values[row, column]]
    return info if info.any() else None


def exactly(array: np.ndarray) -> np.ndarray:
    """Its large numbers as Python's integers, whose differences are exact."""
    items = array.ravel().tolist()
    return np.array([int(v) if EXACT_BELOW <= abs(v) < math.inf else v for v in items], object)


def constraint_values(given: Any, what: str) -> np.ndarray:
    """Floats of any shape. True and False are refused, since either could mean feasible."""
    array = real_array(given)
    if array is None or (array.dtype == bool and array.size):
        raise InputError(f"Constraints must return numbers, but {what} are {given!r:.80}.")
    return as_floats(array)
