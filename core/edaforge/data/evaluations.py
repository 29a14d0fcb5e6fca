"""The table of what a run evaluated, in the user's own terms."""

from __future__ import annotations

import functools
import logging
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.data.blocks import BLOCK_BLANKS, Block, taken
from edaforge.data.journal import Journal
from edaforge.data.measurements import CallStatus
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.tables import Columns, to_frame

if TYPE_CHECKING:
    import pandas as pd

#: The columns of a block that hold numbers, and the stem of their names in a table.
NUMBER_COLUMNS = {"values": "value", "constraints": "constraint", "equalities": "equality"}
_STATUS_NAMES = np.array([status.name.lower() for status in CallStatus], object)


class Evaluations:
    """One row for each evaluation of a run. Warm-start rows are not among them.

    A very long run keeps every value, but not every solution: `kept` tells which.
    """

    def __init__(
        self, journal: Journal, encoding: Encoding, unreleased: Block | None = None
    ) -> None:
        """The journal as it is now, and then `unreleased`. This reads nothing yet."""
        self._journal, self._count, self._unreleased = journal, len(journal), unreleased or {}
        self.encoding = encoding

    @functools.cached_property
    def _numbers(self) -> np.ndarray:
        self._journal = journal = self._journal.snapshot()
        end = len(journal)
        journal.add_block(self._unreleased)
        numbers, ids = np.r_[: self._count, end : len(journal)], journal.column("id")
        return numbers if ids is None else numbers[ids[numbers] >= 0]

    def __len__(self) -> int:
        return len(self._numbers)

    @functools.cached_property
    def kept(self) -> np.ndarray:
        """For each evaluation, whether its solution is kept."""
        numbers = self._numbers
        return (numbers >= self._journal.first) | np.isin(numbers, self._journal.early_numbers)

    @functools.cached_property
    def x(self) -> Any:
        """The kept solutions: the rows of an array or, for a dict space, a list of dicts."""
        self._tell_of_dropped_rows()
        numbers = self._numbers[self.kept]
        return self.encoding.decode(self._journal.rows(numbers))

    @functools.cached_property
    def values(self) -> np.ndarray:
        """What the objective returned; NaN for a failed call."""
        return self._column("values")

    @functools.cached_property
    def violation(self) -> np.ndarray:
        """The summed distance from feasible: 0 if it is, and infinite if the value is NaN."""
        return self._column("violation")

    def _column(self, name: str) -> np.ndarray:
        numbers = self._numbers
        return self._journal.columns()[name][numbers]

    def kept_block(self) -> Block:
        """The evaluations whose solutions are kept, as the journal has them."""
        numbers = self._numbers[self.kept]
        return taken(self._journal.columns(), numbers) | {"x": self._journal.rows(numbers)}

    def to_pandas(self) -> pd.DataFrame:
        """The variables, `value`, the constraints, `info`'s keys, status, source and seconds."""
        return to_frame(next(self.in_parts(len(self))))

    def in_parts(self, size: int, *, plain: bool = False) -> Iterator[Columns]:
        """The table as named columns, `size` evaluations at a time. An empty cell is masked.

        With `plain`, the values of a `Choice` are JSON data.
        """
        self._tell_of_dropped_rows()
        numbers, journal = self._numbers, self._journal
        columns = journal.columns()
        infos = columns["info"][numbers] if "info" in columns else ()
        info_keys = list(dict.fromkeys(key for info in infos for key in info or ()))
        # The sum tells nothing new where its terms have columns.
        has_terms = "constraints" in columns or "equalities" in columns
        shows_sum = "given_violation" in columns and (
            not has_terms or bool(columns["given_violation"].any())
        )
        for start in range(0, max(len(numbers), 1), max(size, 1)):
            part = slice(start, start + size)
            table = self._solution_columns(numbers[part], self.kept[part], plain)
            block = taken(columns, numbers[part])
            yield table | self._outcome_columns(block, table.keys(), info_keys, shows_sum)

    def _solution_columns(self, numbers: np.ndarray, kept: np.ndarray, plain: bool) -> Columns:
        table = self.encoding.to_columns(self._journal.rows(numbers[kept]), plain=plain)
        if kept.all():
            return table
        for name, cells in table.items():
            table[name] = np.ma.masked_all(len(kept), cells.dtype)
            table[name][kept] = cells
        return table

    def _outcome_columns(
        self, block: Block, variables: Collection[str], info_keys: list[Any], shows_sum: bool
    ) -> Columns:
        def column(name: str) -> np.ndarray:
            return block[name] if name in block else np.full(len(block["cost"]), BLOCK_BLANKS[name])

        first: Columns = {}
        for name, stem in NUMBER_COLUMNS.items():
            if name in block and block[name].ndim == 1:
                first[stem] = block[name]
            elif name in block:
                first |= {f"{stem}{index}": cells for index, cells in enumerate(block[name].T)}
        if shows_sum:
            first["violation"] = block["given_violation"]
        last = {
            "status": _STATUS_NAMES[column("status")],
            "source": np.array(self._journal.source_names or [""], object)[column("source")],
            "seconds": column("seconds"),
        }
        first, last = (
            {free_name(name, variables): cells for name, cells in part.items()}
            for part in (first, last)
        )
        for key in info_keys:
            cells = ((info or {}).get(key) for info in block["info"])
            # A warm start must not take a key such as `constraint0` for the run's own column.
            name = f"info_{key}" if is_outcome_name(str(key)) else str(key)
            first[free_name(name, {*variables, *first, *last})] = _typed(list(cells))
        return first | last

    def _tell_of_dropped_rows(self) -> None:
        if not self.kept.all():
            logging.getLogger("edaforge").warning(
                "Of %s evaluations, only the best and latest %s keep their solutions.",
                f"{len(self):,}",
                f"{np.count_nonzero(self.kept):,}",
            )

    def __getstate__(self) -> dict[str, Any]:
        """Without the journal's spare room and look-up table."""
        return vars(self) | {"_journal": self._journal.snapshot()}

    def __repr__(self) -> str:
        return f"<{len(self):,} evaluations>"


def rows_in(new: Encoding, rows: np.ndarray, old: Encoding) -> np.ndarray:
    """Rows of one way to write a space, in another."""
    if old.space.domain == new.space.domain:
        return rows
    return new.from_columns(old.to_columns(rows, plain=True))[0]


def free_name(name: str, used: Collection[str]) -> str:
    """`name`, with underscores after it if a variable has that name."""
    while name in used:
        name += "_"
    return name


def is_outcome_name(name: str) -> bool:
    """Whether a table may have this name for a column of its own."""
    stem = name.strip().lower().rstrip("_").rstrip("0123456789")
    return stem in (*NUMBER_COLUMNS.values(), "violation", "status", "source", "seconds")


def _typed(cells: list[Any]) -> np.ndarray:
    """Numbers as numbers, with NaN for a missing one; anything else as it is."""
    given = [cell for cell in cells if cell is not None]
    if given and all(isinstance(cell, float | np.floating) for cell in given):
        return np.array(cells, float)
    numbers = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    return np.fromiter(numbers, object, len(cells))
