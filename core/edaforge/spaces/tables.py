"""Tables, as dicts from a column's name to its cells, and how they map to variables."""

import importlib.util
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from edaforge.spaces.choice import Choice
from edaforge.spaces.layout import Given, Layout
from edaforge.spaces.variables import Variable
from edaforge.support.errors import InputError

Columns = dict[str, np.ndarray]
ReadNumber = Callable[[str], float]

_NOTHING = np.array(None)


def is_table(data: object) -> bool:
    """Whether this is a DataFrame or a structured array."""
    return hasattr(data, "columns") or bool(getattr(getattr(data, "dtype", None), "names", None))


def is_series(data: object) -> bool:
    """Whether this is a pandas Series, such as one row of a DataFrame."""
    return hasattr(data, "to_frame") and hasattr(data, "index")


def columns_of(table: Any, what: str) -> Columns:
    """From a DataFrame, a structured array or a dict of columns. An empty cell is None or NaN."""
    if isinstance(table, Mapping):
        labels = list(table)
    else:
        labels = list(table.columns if hasattr(table, "columns") else table.dtype.names)
    names = [str(label) for label in labels]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two columns of {what} have the name '{repeated[0]}'.")
    columns = {name: _cells(table[label], what) for name, label in zip(names, labels, strict=True)}
    if len({len(cells) for cells in columns.values()}) != 1:
        raise InputError(f"Expected {what} as a table, with columns of one length.")
    return columns


def _cells(column: Any, what: str) -> np.ndarray:
    if isinstance(column, str) or not hasattr(column, "__iter__"):
        raise InputError(f"Expected {what} as a table, but {column!r:.80} is not a column.")
    if not hasattr(column, "dtype"):
        return np.fromiter(column, object)
    cells = np.asarray(column)
    if cells.ndim != 1:
        return np.fromiter(column, object)
    missing = np.asarray(column.isna()) if hasattr(column, "isna") else np.ma.getmask(column)
    if cells.dtype.kind == "f":
        return np.where(missing, np.nan, cells)
    if cells.dtype.kind not in "biu" or np.any(missing):
        return np.where(missing, _NOTHING, cells.astype(object))
    return cells


def is_empty(cell: Any) -> bool:
    """Whether a cell holds nothing."""
    if isinstance(cell, str):
        return not cell.strip()
    is_nan = isinstance(cell, float | np.floating) and cell != cell
    return cell is None or bool(is_nan) or cell is np.ma.masked or type(cell).__name__ == "NAType"


def to_frame(columns: Mapping[str, np.ndarray]) -> Any:
    """A DataFrame, in which a masked cell is missing and whole numbers stay whole."""
    if importlib.util.find_spec("pandas") is None:
        raise InputError("A DataFrame needs pandas. Run `pip install pandas`.")
    import pandas as pd

    def filled(cells: np.ndarray) -> Any:
        data, mask = np.ma.getdata(cells), np.ma.getmaskarray(cells)
        if data.dtype.kind == "f":
            return np.where(mask, np.nan, data)
        if data.dtype.kind != "O":
            return pd.arrays.IntegerArray(data, mask) if np.ma.isMaskedArray(cells) else data
        objects = pd.Series(np.where(mask, _NOTHING, data), dtype=object)
        alike = len(set(map(type, objects))) == 1  # else 1 beside 2.5 would become 1.0
        return objects.infer_objects() if alike else objects

    return pd.DataFrame({name: filled(cells) for name, cells in columns.items()})


def element_names(name: str, variable: Variable) -> list[str]:
    """The columns that a variable takes in a table."""
    if not name:
        return [f"x{index}" for index in range(variable.n)]
    return [name] if variable.n == 1 else [f"{name}[{index}]" for index in range(variable.n)]


def write_columns(
    layout: Layout, names: Mapping[str, Sequence[str]], rows: np.ndarray, plain: bool
) -> Columns:
    """The user's values under `names`, masked where a variable does not apply."""
    applies, columns = layout.applies(rows), {}
    for name, values in layout.decode(rows).items():
        variable = layout.variables[name]
        if plain and isinstance(variable, Choice):
            positions = rows[:, layout.columns[name]].astype(np.intp)
            values = np.fromiter(variable.written, object)[positions]
        for label, cells in zip(names[name], values.T, strict=True):
            columns[label] = np.ma.array(cells, mask=~applies[name]) if name in applies else cells
    return columns


def read_columns(
    layout: Layout,
    names: Mapping[str, Sequence[str]],
    columns: Columns,
    what: str,
    number: ReadNumber,
) -> dict[str, Given]:
    """Each variable's values, from the columns of its `names`. Other columns are not looked at."""
    count = len(next(iter(columns.values())))
    columns = _with_exact_names(columns, names)
    given = {}
    for name, variable in layout.variables.items():
        labels = names[name]
        _check_no_further_element(name, labels, columns, layout, what)
        if not variable.is_scalar and name in columns and _holds_arrays(columns[name]):
            present = np.array([not is_empty(cell) for cell in columns[name]], bool)
            arrays = list(columns[name][present])
            given[name] = Given(variable.as_values(arrays, f"'{name}' of {what}"), present)
        elif missing := [label for label in labels if label not in columns]:
            if not layout.parents[name] or len(missing) < len(labels):
                raise InputError(
                    f"There is no column '{missing[0]}' in {what}, "
                    f"whose columns are {list(columns)!s:.300}."
                )
            given[name] = Given(variable.as_values([], what), np.zeros(count, bool))
        elif isinstance(variable, Choice):
            given[name] = _choices(variable, columns[name], number)
        else:
            read = [_numbers(columns[label], label, what, number) for label in labels]
            values = np.column_stack(read)
            present = (values == values).all(axis=1)
            given[name] = Given(values[present], present)
    return given


def _with_exact_names(columns: Columns, names: Mapping[str, Sequence[str]]) -> Columns:
    """A header may differ from a name in its case and in the spaces round it."""
    wanted = [label for labels in names.values() for label in labels]
    if len(set(wanted)) < len(wanted):
        repeated = Counter(wanted).most_common(1)[0][0]
        raise InputError(f"Two variables would share the column '{repeated}'. Rename one.")
    spare: dict[str, list[str]] = {}
    for header in columns.keys() - wanted:
        spare.setdefault(header.strip().casefold(), []).append(header)
    exact = dict(columns)
    for label in wanted:
        if label not in columns and len(near := spare.pop(label.strip().casefold(), [])) == 1:
            exact[label] = exact.pop(near[0])
    return exact


def _check_no_further_element(
    name: str, labels: Sequence[str], columns: Columns, layout: Layout, what: str
) -> None:
    further = f"{name}[{len(labels)}]" if name else f"x{len(labels)}"
    if further in columns and further not in labels and further not in layout.variables:
        raise InputError(f"The column '{further}' of {what} lies beyond the end of the space.")


def _holds_arrays(cells: np.ndarray) -> bool:
    return cells.dtype.kind == "O" and any(isinstance(c, list | tuple | np.ndarray) for c in cells)


def _choices(choice: Choice, cells: np.ndarray, number: ReadNumber) -> Given:
    blanks = [value for value in choice.values if is_empty(value)]
    known: dict[str, Any] = {}

    def value_of(cell: Any) -> Any:
        if is_empty(cell):
            return cell if choice.position(cell) >= 0 else blanks[0]
        if not isinstance(cell, str):
            return choice.value_of_cell(cell, number)
        if cell not in known:
            known[cell] = choice.value_of_cell(cell, number)
        return known[cell]

    listed = cells.tolist()
    present = np.array([bool(blanks) or not is_empty(cell) for cell in listed], bool)
    values = (value_of(cell) for cell, kept in zip(listed, present.tolist(), strict=True) if kept)
    return Given(choice.as_values(values, ""), present)


def _numbers(cells: np.ndarray, label: str, what: str, number: ReadNumber) -> np.ndarray:
    if cells.dtype.kind in "biuf":
        return cells
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells.tolist()):
        try:
            if not is_empty(cell):
                values[row] = number(cell) if isinstance(cell, str) else float(cell)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"Row {row} of {what} has {cell!r:.80} for '{label}', which is not a number."
            ) from None
    return values


def are_numbered(headers: Iterable[str]) -> bool:
    """Whether any of these headers is one of `x0`, `x1`, ..., as in a table of evaluations."""
    return any(re.fullmatch(r"\s*[xX]0\s*", header) for header in headers)
