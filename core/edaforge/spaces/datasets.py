"""A user's data as rows to learn from, with or without a space."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edaforge.spaces import tables
from edaforge.spaces.base import MAX_BOUND, MAX_STATES, Real
from edaforge.spaces.choice import Choice
from edaforge.spaces.encoding import Encoding, NamedEncoding, encoding_of, encodings_of
from edaforge.spaces.variables import MAX_INTEGER, MOST_UNORDERED_INTEGERS, Integer
from edaforge.support.errors import InputError

_WHAT = "the data"


def encoded_data(
    data: Any, space: Any, accepts: Callable[[str], bool]
) -> tuple[Encoding, np.ndarray | None]:
    """The best encoding whose domain a learner `accepts`, and the data's rows in it.

    If it accepts none, the best of all and no rows. With no `space`, the data is a table.
    """
    is_table = tables.is_table(data) or isinstance(data, Mapping)
    if space is None and not is_table:
        raise InputError("Give a space, or data with named columns such as a DataFrame.")
    columns = tables.columns_of(data, _WHAT) if is_table else {}
    encodings = _inferred(data, columns) if space is None else encodings_of(space)
    encoding = next((each for each in encodings if accepts(each.space.domain)), None)
    if encoding is None:
        return encodings[0], None
    if is_table:
        encoding = encoding.tabular(list(columns)) if hasattr(data, "columns") else encoding
        return encoding, encoding.encode_columns(columns, _WHAT, bounded=False)
    return encoding, _rows(encoding, data)


def encoded_solutions(encoding: Encoding, solutions: Any) -> tuple[np.ndarray, bool]:
    """The rows of one solution or several, in any form that data may have, and if it is one."""
    return _rows(encoding, encoding.as_batch(solutions, _WHAT)), encoding.is_single(solutions)


def _rows(encoding: Encoding, data: Any) -> np.ndarray:
    """A dict space's solutions may also be plain rows, with the variables in their order."""
    is_dict_space = isinstance(encoding, NamedEncoding)
    if not is_dict_space or tables.is_table(data) or all(isinstance(x, Mapping) for x in data):
        return encoding.encode(data, _WHAT, bounded=False)
    names = encoding.column_names()
    cells = data if isinstance(data, np.ndarray) else np.array(data, object)
    if cells.ndim != 2 or cells.shape[1] != len(names):
        raise InputError(f"Expected {_WHAT} as a table, as dicts, or as rows of {names!s:.300}.")
    return encoding.encode_columns(dict(zip(names, cells.T, strict=True)), _WHAT, bounded=False)


def _inferred(table: Any, columns: tables.Columns) -> list[Encoding]:
    """Columns of whole numbers are categories if they have few values; or all are, or none."""
    if not len(next(iter(columns.values()))):
        raise InputError("Cannot learn from data with no rows.")
    labels = list(table.columns) if hasattr(table, "columns") else list(columns)
    kinds = {
        name: _kind(name, cells, table[label])
        for (name, cells), label in zip(columns.items(), labels, strict=True)
    }

    def variable(kind: Any, most_states: int) -> Any:
        if not isinstance(kind, np.ndarray):
            return kind
        few = len(kind) <= most_states
        return Choice(kind.tolist()) if few else Integer(-MAX_INTEGER, MAX_INTEGER)

    whole = any(isinstance(kind, np.ndarray) for kind in kinds.values())
    return [
        encoding_of({name: variable(kind, most) for name, kind in kinds.items()})
        for most in (MOST_UNORDERED_INTEGERS, *((MAX_STATES, 0) if whole else ()))
    ]


def _kind(name: str, cells: np.ndarray, original: Any) -> Choice | Real | np.ndarray:
    """A column's variable or, if it holds whole numbers, its distinct values."""
    if getattr(getattr(original, "dtype", None), "kind", "") in ("m", "M"):
        raise InputError(f"Column '{name}' holds times. Turn them into numbers or text first.")
    is_object = cells.dtype.kind == "O"
    empty = np.array([tables.is_empty(cell) for cell in cells]) if is_object else cells != cells
    if empty.any():
        raise InputError(
            f"Column '{name}' has {empty.sum():,} missing value{'s' * int(empty.sum() > 1)}, "
            f"the first in row {empty.argmax()}. Drop those rows or fill them in."
        )
    if hasattr(original, "cat"):
        return Choice(original.cat.categories.tolist())
    if is_object and all(isinstance(cell, numbers.Real | np.bool_) for cell in cells):
        cells = np.array(cells.tolist())
    if cells.dtype.kind == "b":
        return Choice([False, True])
    if cells.dtype.kind in "iu":
        return np.unique(cells)
    if cells.dtype.kind == "f":
        return Real(-MAX_BOUND, MAX_BOUND)  # the data's own range would cut off the samples' tails
    try:
        values = sorted(set(cells.tolist()), key=str)
    except TypeError:
        raise InputError(f"Column '{name}' holds lists or arrays. Give a space.") from None
    if len(values) > MAX_STATES:
        raise InputError(f"Column '{name}' has more than {MAX_STATES:,} different values.")
    return Choice(values)
