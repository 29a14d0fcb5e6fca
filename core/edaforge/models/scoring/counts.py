"""The fast scorers that the discrete scores share."""

import functools
import threading
from typing import Any

import numpy as np

from edaforge.data.packed_rows import Rows
from edaforge.models.arrays import aligned_zeros
from edaforge.models.bayesian import largest_table
from edaforge.models.counting import (
    StateBits,
    binary_states,
    by_column,
    contingency_table,
    pack_states,
)
from edaforge.models.scoring.counts_kernels import (
    BATCH,
    UNIT,
    Candidates,
    Cells,
    Formula,
    Workspace,
    fill_gains,
)
from edaforge.models.scoring.row_kernels import Columns, fill_gains_by_rows
from edaforge.models.scoring.scorer import Scorer
from edaforge.models.scoring.vectors import CHUNK, LANES
from edaforge.parallel.backend import Backend
from edaforge.spaces.base import Categorical

#: Beyond this mean number of states, a search is faster row by row.
_MOST_STATES_ON_BITS = 14


def family_table(
    data: np.ndarray, space: Categorical, child: int, parents: tuple[int, ...]
) -> np.ndarray:
    """N_jk, with a row for each joint state j of the parents and a column for each state k."""
    table = contingency_table(np.asarray(data), space.states, (*parents, child))
    return table.reshape(-1, space.states[child])


def fixed_point(values: Any) -> np.ndarray:
    return np.rint(values * UNIT).astype(np.int64)


def count_scorer(data: Rows, space: Categorical, formula: Formula, backend: Backend) -> Scorer:
    """The faster of two scorers that give the same gains."""
    few = space.states.sum() <= _MOST_STATES_ON_BITS * space.n
    fully_tabulated = formula.terms.shape[1] > len(data)
    if few and fully_tabulated and (columns := pack_states(data, space, backend)):
        return BitScorer(columns, len(data), space, formula)
    return RowScorer(np.asarray(data), space, formula)


class RowScorer(Scorer):
    """Scores each candidate parent by one pass over the rows."""

    def __init__(self, data: np.ndarray, space: Categorical, formula: Formula) -> None:
        values = by_column(data)
        self._columns = Columns(values, space.states, values.min(axis=1) < values.max(axis=1))
        self.formula = formula
        self.seconds = 1e-6 + data.size * 5e-10

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        gains = np.zeros(parents.shape, np.float32)
        n, rows = self._columns.values.shape
        members, codes = np.empty(n, np.int64), np.empty(rows, np.uint16)
        tables = np.empty((2, largest_table(rows, n)), np.uint32)
        fill_gains_by_rows(
            self._columns, self.formula, children, parents, limit, members, codes, tables, gains
        )
        return gains


class BitScorer(Scorer):
    """Scores all candidate parents of a child in one pass over bit-packed columns."""

    columns: StateBits

    def __init__(self, columns: StateBits, rows: int, space: Categorical, formula: Formula) -> None:
        self.columns, self.formula = columns, formula
        self._rows, self._states = rows, space.states
        self._workspaces: dict[int, Workspace] = {}
        self.seconds = 1e-6 + len(columns.bits) * (columns.bits.shape[1] * 2e-11 + 1e-9)

    def gains(self, children: np.ndarray, parents: np.ndarray, limit: int) -> np.ndarray:
        gains = np.zeros(parents.shape, np.float32)
        # Threads share the scorer, and each keeps its workspace in its own core's cache.
        if (work := self._workspaces.get(thread := threading.get_ident())) is None:
            work = self._workspaces[thread] = self._new_workspace()
        fill_gains(
            self.columns, self._candidates, self.formula, work, children, parents, limit, gains
        )
        return gains

    def _new_workspace(self) -> Workspace:
        rows, largest = self._rows + 1, self._candidates.largest_table
        depth = largest.bit_length() + 1  # each member of a family at least doubles its table
        words = -(-2 * self.columns.bits.shape[1] // CHUNK) * CHUNK // 2
        walk = aligned_zeros((depth, words), np.uint64)
        walk[0] = 2**64 - 1
        table, margin = np.empty((2, largest), np.int64)
        cells = Cells(table, *np.empty((2, rows), np.int64), *np.empty((2, rows), np.uint32))
        members, place = np.empty((2, depth), np.int64)
        tallies = aligned_zeros((BATCH + 2, len(self._candidates.totals)), np.uint32)
        scores = np.empty((2, len(self._states)), np.int64)
        splits = np.empty(len(self._states), np.int64)
        return Workspace(cells, members, place, walk, margin, tallies, scores, splits)

    @functools.cached_property
    def _candidates(self) -> Candidates:
        """Made on first use, so that all the workers that get a copy do it at the same time."""
        bits, first = self.columns
        rows, n = self._rows, len(self._states)
        counts = np.bitwise_count(bits).sum(axis=1, dtype=np.uint32)
        varies = np.maximum.reduceat(counts, first[:-1]) < rows
        later = np.ones(len(bits), np.bool_)
        later[first[:-1]] = False
        width = -(-(len(bits) - n) // LANES) * LANES
        chosen = np.zeros(width, np.int64)
        chosen[: len(bits) - n] = np.flatnonzero(later)
        halves = bits.view(np.uint32)
        tiles = aligned_zeros((width // LANES, halves.shape[1], LANES), np.uint32)
        tiles[...] = halves[chosen].reshape(-1, LANES, halves.shape[1]).transpose(0, 2, 1)
        largest = largest_table(rows, n)
        run_ends = np.flatnonzero(np.append(self._states[1:] != self._states[:-1], True)) + 1
        return Candidates(tiles, counts[chosen], self._states, varies, run_ends, largest)

    def __getstate__(self) -> dict[str, Any]:
        """The tiles repeat the columns, and so do the zeros of bits. Neither travels."""
        state: dict[str, Any] = vars(self) | {"_workspaces": {}}
        state.pop("_candidates", None)
        if (self._states == 2).all():
            state["columns"] = np.ascontiguousarray(self.columns.bits[1::2])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(ones := state["columns"], np.ndarray):
            self.columns = binary_states(ones, self._rows)
