"""The table of evaluations as CSV: written for spreadsheets, and read as they save it."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from edaforge.data.evaluations import NUMBER_COLUMNS, Evaluations, free_name, is_outcome_name
from edaforge.data.measurements import Measurements
from edaforge.spaces.descriptions import plain
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.tables import Columns, ReadNumber, columns_of, is_empty
from edaforge.support.errors import InputError
from edaforge.support.files import read_text
from edaforge.support.text import as_inert_text, without_guards

_CELLS_AT_A_TIME = 1 << 20
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_GROUPED = r"[-+]?[1-9][0-9]{{0,2}}(?:{0}[0-9]{{3}})+"
_FRACTION = r"[-+]?[0-9{1}]*{0}[0-9]*(?:[eE][-+]?[0-9]+)?"
_SPACES = re.compile(r"(?<=[0-9])[ \u00a0\u202f'](?=[0-9]{3}(?![0-9]))")
_NO_NUMBER = {"na", "n/a", "#n/a", "null", "none", "-"}


def write_table(evaluations: Evaluations, file: TextIO) -> None:
    """With every digit of each number, and an empty cell for a missing one."""
    writer = csv.writer(file, lineterminator="\n")
    size = max(_CELLS_AT_A_TIME // evaluations.encoding.space.n, 1)
    for index, part in enumerate(evaluations.in_parts(size, plain=True)):
        if not index:
            writer.writerow(map(as_inert_text, part))
        writer.writerows(zip(*map(_cells, part.values()), strict=True))


def _cells(column: np.ndarray) -> list[Any]:
    cells = column.tolist()
    if column.dtype.kind in "iub" or (column.dtype.kind == "f" and not np.isnan(column).any()):
        return cells
    absent = np.ma.getmaskarray(column).tolist()
    return [None if gone else _cell(cell) for cell, gone in zip(cells, absent, strict=True)]


def _cell(value: Any) -> Any:
    value = plain(value)
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if value is None or isinstance(value, int | float) else as_inert_text(str(value))


def read_table(path: Path, encoding: Encoding) -> tuple[Columns, ReadNumber]:
    """The columns of a CSV file as text, and how to read its numbers.

    The header is the first line that names the most of the space's variables and of the values.
    """
    lines = io.StringIO(read_text(path)).readlines()
    variables = {name.strip().casefold() for name in encoding.column_names()}
    words = map(str, [*encoding.column_names(), *encoding.choices()])
    spellings = {unicodedata.normalize("NFC", word): word for word in words}

    def text_of(cell: str) -> str:
        """As the space spells it: an accent may be a character of its own."""
        text = without_guards(cell)
        return text if text.isascii() else spellings.get(unicodedata.normalize("NFC", text), text)

    def is_wanted(cell: str) -> bool:
        name = text_of(cell).strip().casefold()
        return name in variables or is_outcome_name(name)

    def known(place: tuple[int, str]) -> tuple[int, int]:
        cells: list[str] = next(_rows(lines[place[0] : place[0] + 1], place[1]), [])
        return sum(map(is_wanted, cells)), -place[0]

    try:
        places = itertools.product(range(min(len(lines), _MOST_TITLE_LINES) or 1), _SEPARATORS)
        start, separator = max(places, key=known)
        header, *rows = [*_rows(lines[start:], separator)] or [[]]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}.") from None
    rows = [row for row in rows if "".join(row).strip() and row != header and not _is_note(row)]
    for row in rows:
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{path} has a row of {len(row)} cells under {len(header)} names: "
                f"{separator.join(row):.200}. Put a cell that holds a '{separator}' in quotes."
            )
    columns: Columns = {}
    for index, name in enumerate(map(text_of, header)):
        if is_wanted(name) or re.fullmatch(r"x[0-9]+|.*\[[0-9]+\]", name):
            if name in columns:
                raise InputError(f"Two columns of {path} have the name '{name}'.")
            cells = (text_of(row[index]) if index < len(row) else "" for row in rows)
            columns[name] = np.fromiter(cells, object, len(rows))
    if not columns:
        raise InputError(f"{path} has no header with the variables' names and 'value'.")
    texts = [cell for column in columns.values() for cell in column]
    if any("\ufffd" in text for text in [*header, *texts]):
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    labels = {choice for choice in encoding.choices() if isinstance(choice, str)}  # as "64,32"
    return columns, _number_reader((t for t in texts if t not in labels), separator, path)


def _rows(lines: Sequence[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")


def _is_note(row: list[str]) -> bool:
    """A comment, or a line of text under the table. A table has two columns or more."""
    return not "".join(row[1:]).strip() or (row[0].startswith("# ") and len(row) < 3)


def _number_reader(texts: Iterable[str], separator: str, path: Path) -> ReadNumber:
    """One mark is the decimal one throughout a file, and the other can only mark thousands."""
    texts = [_bare(text) for text in texts if "," in text or "." in text]
    commas = [text for text in texts if "," in text and re.fullmatch(r"[-+0-9.,eE]+", text)]
    mark = "."
    if commas:
        has_point, has_comma = (any(map(_surely_decimal(m, o), texts)) for m, o in (".,", ",."))
        if has_point == has_comma and (has_point or separator != ";"):
            raise InputError(
                f"{path}: the comma in {commas[0]} may mark decimals or thousands. "
                "Write all decimals with a point, and no mark between thousands."
            )
        mark = "." if has_point else ","
    other = "," if mark == "." else "."
    grouped = re.compile(_GROUPED.format(re.escape(other)) + rf"(?:{re.escape(mark)}[0-9]*)?")

    def number(text: str) -> float:
        if not commas and text.isascii() and text[-1:].isdigit() and " " not in text:
            return float(text)
        text = _bare(text)
        if text.lower() in _NO_NUMBER:
            return math.nan
        if other in text and not grouped.fullmatch(text):
            raise ValueError(text)
        return float(text.replace(other, "").replace(mark, "."))

    return number


def _surely_decimal(mark: str, other: str) -> Callable[[str], bool]:
    fraction = re.compile(_FRACTION.format(re.escape(mark), re.escape(other)))
    grouped = re.compile(_GROUPED.format(re.escape(mark)))
    return lambda text: bool(fraction.fullmatch(text)) and not grouped.fullmatch(text)


def _bare(text: str) -> str:
    return _SPACES.sub("", text.strip().replace("\u2212", "-"))


def evaluations_in_table(
    table: Any, number: ReadNumber, encoding: Encoding, what: str
) -> tuple[np.ndarray, np.ndarray, Measurements]:
    """The rows of a DataFrame or of named columns, which lie in the space, and their outcomes."""
    columns, variables = columns_of(table, what), encoding.column_names()
    headers = {name.strip().casefold(): name for name in columns if name not in variables}

    def numbers(name: str) -> np.ndarray | None:
        header = headers.get(free_name(name, variables))
        return None if header is None else _numbers(columns.pop(header), header, what, number)

    found: dict[str, Any] = {}
    for field, stem in NUMBER_COLUMNS.items():
        several = itertools.takewhile(
            lambda cells: cells is not None,
            (numbers(f"{stem}{index}") for index in itertools.count()),
        )
        parts: Any = list(several)
        found[field] = np.column_stack(parts) if parts else None
    if (single := numbers("value")) is not None:
        found["values"] = single
    if found["values"] is None:
        raise InputError(
            f"There is no column '{free_name('value', variables)}' in {what}. "
            "Give that name to the objective's values."
        )
    violation = numbers("violation")
    found["violation"] = None if violation is None else np.nan_to_num(violation, posinf=np.inf)
    if not columns:
        raise InputError(f"There is no column '{variables[0]}' in {what}.")
    return *encoding.from_columns(columns, what, number), Measurements(**found)


def _numbers(cells: np.ndarray, name: str, what: str, number: ReadNumber) -> np.ndarray:
    if cells.dtype.kind in "biuf":
        return cells.astype(np.float64)
    values = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells.tolist()):
        try:
            if not is_empty(cell):
                values[row] = number(cell) if isinstance(cell, str) else float(cell)
        except (TypeError, ValueError):
            raise InputError(
                f"Row {row} of {what} has {cell!r:.80} for '{name}', which is not a number."
            ) from None
    return values
