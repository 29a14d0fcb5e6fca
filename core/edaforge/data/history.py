"""One row of figures per generation."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from edaforge.support.storable import storable

PHASES = ("learn", "sample", "improve", "evaluate", "replace", "select")
_COUNTS = {"generation", "nfev", "distinct", "population", "restarts", "front"}


@storable
class PhaseClock:
    """The seconds that one generation has spent in each phase."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self.start()

    def start(self) -> None:
        """Leave out the time since the last phase ended."""
        self._since = time.perf_counter()

    def end(self, phase: str) -> None:
        """Book the time since the last phase ended to `phase`."""
        now = time.perf_counter()
        if now > self._since:
            self.seconds[phase] += now - self._since
        self._since = now


class History:
    """`history["best"]` is a column, and `history[g]` is generation g as a dict.

    `best` is the best value so far, and `violation` is that solution's. `mean`, `variance` and
    `distinct` describe the selected rows. Several objectives have `best0`, `mean0` and so on, the
    size of the `front`, and its `hypervolume`.
    `seconds` is the time since the start, and `<phase>_seconds` this generation's time in a phase.
    A column that a plugin adds is NaN where the plugin gave no figure.
    """

    def __init__(self, columns: Sequence[str] = (), table: np.ndarray | None = None) -> None:
        self.columns = tuple(columns)
        self._table = np.empty((0, len(columns))) if table is None else table
        self._length = len(self._table)

    @property
    def table(self) -> np.ndarray:
        """All figures as floats, shape (generations, columns)."""
        return self._table[: self._length]

    def append(self, record: Mapping[str, float]) -> None:
        """Add a generation."""
        is_usual = tuple(record) == self.columns
        new = [] if is_usual else [name for name in record if name not in self.columns]
        if new or self._length == len(self._table):
            grown = np.full((2 * self._length + 1, len(self.columns) + len(new)), np.nan)
            grown[: self._length, : len(self.columns)] = self.table
            self._table, self.columns = grown, (*self.columns, *new)
        figures = record.values() if is_usual else (record.get(c, np.nan) for c in self.columns)
        self._table[self._length] = list(figures)
        self._length += 1

    def snapshot(self) -> "History":
        """The generations so far, unaffected by later ones. It copies nothing."""
        return History(self.columns, self.table)

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns by name, as `pandas.DataFrame` takes them."""
        return {name: self[name] for name in self.columns}

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, slice):
            return History(self.columns, self.table[key])
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"The history has no column '{key}', only {self.columns}.")
            column = self.table[:, self.columns.index(key)]
            return column.astype(np.int64 if key in _COUNTS else np.float64)
        row = zip(self.columns, self.table[key].tolist(), strict=True)
        return {name: int(value) if name in _COUNTS else value for name, value in row}

    def __iter__(self) -> Iterator[dict[str, float]]:
        return (self[generation] for generation in range(self._length))

    def __repr__(self) -> str:
        return f"<History of {self._length} generations: {', '.join(self.columns)}>"
