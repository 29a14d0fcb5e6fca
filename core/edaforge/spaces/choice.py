"""One of a list of any values."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from edaforge.spaces.base import MAX_STATES, Categorical, When
from edaforge.spaces.descriptions import plain
from edaforge.spaces.mixed import Mixed
from edaforge.spaces.variables import Variable
from edaforge.support.errors import InputError

_SIMPLE = (str, int, float, bool, type(None))


class Choice(Variable):
    """One of any values, which have no order.

    In a dict, `when={"model": ["tree", "forest"]}` makes the variable apply only then.
    """

    n = 1
    is_scalar = True

    def __init__(self, values: Iterable[Any], *, when: When = None) -> None:
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise InputError(f"Choice takes a list of values, in a fixed order, not {values!r}.")
        self.values = list(itertools.islice(values, MAX_STATES + 1))
        if not self.values:
            raise InputError("A Choice needs at least one value.")
        if len(self.values) > MAX_STATES:
            raise InputError(f"A Choice has at most {MAX_STATES:,} values.")
        self.when = when
        self._objects = _object_column(self.values)[:, 0]
        self._is_simple = all(type(value) in _SIMPLE for value in self.values)
        self._simple_positions = {
            (type(value), value): index
            for index, value in enumerate(self.values)
            if type(value) in _SIMPLE
        }

    @functools.cached_property
    def written(self) -> list[Any]:
        """The values as plain data, no two of which print alike."""
        return distinct([plain(value) for value in self.values])

    def discrete(self) -> Categorical:
        return Categorical([len(self.values)])

    def mixed(self) -> Mixed:
        return Mixed(0, 0, states=len(self.values))

    def decode(self, columns: np.ndarray, discrete: bool) -> np.ndarray:
        return self._objects[columns.astype(np.intp)]

    def as_values(self, given: Any, what: str) -> np.ndarray:
        return _object_column(given)

    def encode(
        self, values: np.ndarray, discrete: bool, bounded: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        positions = np.array([self.position(value) for value in values[:, 0]], np.int64)[:, None]
        return positions, positions >= 0

    def canonical(self, columns: np.ndarray) -> np.ndarray | None:
        return None if self._merged is None else self._merged[columns.astype(np.intp)]

    @functools.cached_property
    def _merged(self) -> np.ndarray | None:
        """Where each value is encoded, if any is listed twice."""
        positions = np.array([self.position(value) for value in self.values])
        return None if np.array_equal(positions, np.arange(len(positions))) else positions

    def position(self, value: Any) -> int:
        """Where `value` stands among the values, or -1."""
        if type(value) in _SIMPLE and (type(value), value) in self._simple_positions:
            return self._simple_positions[type(value), value]
        same = [index for index, candidate in enumerate(self.values) if candidate is value]
        same = same or [index for index, item in enumerate(self.values) if _equal(item, value)]
        if not same and isinstance(value, str | list):
            # As a config file has it, where TOML has neither objects nor a null.
            written = ["none" if item is None else item for item in self.written]
            same = [index for index, item in enumerate(written) if item == value]
        # 1, 1.0 and True are equal, yet may be different choices.
        wanted = type(value.item() if isinstance(value, np.generic) else value)
        return min(same, key=lambda index: type(self.values[index]) is not wanted, default=-1)

    def value_of_cell(self, cell: Any, number: Callable[[str], float]) -> Any:
        """The value that a table's cell stands for, or else the cell itself.

        A file holds only text, and the program that read it may have made numbers of that.
        """
        if not isinstance(cell, str):
            if self.position(cell) >= 0:
                return cell
            whole = isinstance(cell, float) and cell.is_integer()
            texts = [str(plain(cell)), str(int(cell) if whole else cell)]
            return next((self._by_text[text] for text in texts if text in self._by_text), cell)
        for text in (cell, cell.strip()):
            if text in self._by_text:
                return self._by_text[text]
        # Spreadsheets write TRUE and FALSE, and numbers in a form of their own.
        constants = {"true": True, "false": False, "none": None}
        try:
            read = constants[text.lower()] if text.lower() in constants else number(text)
        except ValueError:
            return cell
        return read if self.position(read) >= 0 else cell

    @functools.cached_property
    def _by_text(self) -> dict[str, Any]:
        printed = {str(value): value for value in reversed(self.values)}
        stripped = {text.strip(): value for text, value in printed.items()}
        return stripped | printed | dict(zip(map(str, self.written), self.values, strict=True))

    def levels_of(self, values: Any, discrete: bool, what: str) -> list[int]:
        """A list is several values and a tuple is one, unless only the other reading fits."""
        several = isinstance(values, list | tuple | set | frozenset | range | np.ndarray)
        if several and self.position(values) >= 0:
            several = isinstance(values, list) and all(self.position(item) >= 0 for item in values)
        return self._levels(_object_column(values if several else [values]), discrete, what)

    def values_at(self, levels: list[int], discrete: bool) -> list[Any]:
        return [(self.values if self._is_simple else self.written)[level] for level in levels]

    def describe(self) -> dict[str, Any]:
        kind = "choice" if self._is_simple else "choice of objects"
        return {"type": kind, "values": [plain(value) for value in self.values]}

    def fault(self, values: np.ndarray, column: int) -> tuple[Any, str]:
        return values[0], f"one of {self.values!r:.300}"

    def __repr__(self) -> str:
        return f"Choice({self.values!r:.300})"


def distinct(values: Sequence[Any]) -> list[Any]:
    """`values`, with a number after any that prints as another does. Text keeps its own form."""
    seen: set[str] = set()
    written = list(values)
    for index, value in sorted(enumerate(values), key=lambda pair: not isinstance(pair[1], str)):
        written[index] = f"{value}#{index}" if str(value) in seen else value
        seen.add(str(value))
    return written


def _object_column(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, object)[:, None]


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return type(first) is type(second) and np.array_equal(first, second)
    return isinstance(same := first == second, bool | np.bool_) and bool(same)
