"""Bayesian networks over discrete variables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.arrays import offsets_of
from edaforge.models.counting import StateBits, family_counts
from edaforge.models.dag import Dag, DirectedModel
from edaforge.parallel.backend import Backend
from edaforge.spaces.base import Categorical, numeric_array
from edaforge.support.errors import InputError

#: Learners give a variable no further parent if its table would then have more entries than this.
MAX_TABLE = 2**16
#: The most entries that the tables of one network may have in all.
MAX_ENTRIES = 2**28


def largest_table(rows: int, n: int) -> int:
    """The most entries that a search gives one table, to keep a model near its data's size."""
    return min(max(4 * rows, 256), MAX_TABLE, MAX_ENTRIES // n)


class BayesianNetwork(DirectedModel):
    """p(x) = prod_i p(x_i | parents of i).

    `tables[i]` has an axis for each of `parents[i]`, in that order, and a last axis for variable i,
    along which it sums to 1. It is stored flat, the last axis running fastest, as
    `probabilities[table_offsets[i]:table_offsets[i + 1]]`.
    """

    family = "bayesian-network"
    table_offsets: np.ndarray
    probabilities: np.ndarray

    def __init__(
        self,
        space: Categorical,
        parents: Dag | Iterable[Iterable[int]],
        tables: Sequence[ArrayLike],
    ) -> None:
        self._set_graph(space, parents)
        if len(tables) != space.n:
            raise InputError(f"Expected a table for each of {space.n} variables: {len(tables)}.")
        checked = [self._checked_table(child, table) for child, table in enumerate(tables)]
        self.probabilities = np.concatenate(checked, axis=None)

    @classmethod
    def from_arrays(cls, space: Categorical, dag: Dag, probabilities: np.ndarray) -> Self:
        """From flat tables that are known to be valid."""
        network = cls.__new__(cls)
        network._set_graph(space, dag)
        network.probabilities = np.ascontiguousarray(probabilities, np.float64)
        if network.probabilities.shape != (entries := network.table_offsets[-1],):
            raise InputError(f"The tables need {entries} entries, not {np.shape(probabilities)}.")
        return network

    @classmethod
    def fit(
        cls,
        data: ArrayLike,
        space: Categorical,
        parents: Dag | Iterable[Iterable[int]],
        *,
        smoothing: float = 1.0,
        backend: Backend | None = None,
        columns: StateBits | None = None,
    ) -> Self:
        """The network on this graph with p(k | j) = (N_jk + s) / (N_j + r s).

        N_jk rows have the parents in joint state j and the variable in state k of r, and s is
        `smoothing`. Parent states that no row has get the uniform distribution. A caller that has
        already checked and packed `data` passes the `columns`.
        """
        network = cls.__new__(cls)
        network._set_graph(space, parents)
        rows: Any = space.check(data) if columns is None else data
        if not len(rows):
            raise InputError("Cannot learn from data with no rows.")
        if not 0 <= smoothing < math.inf:
            raise InputError(f"The smoothing must be finite and at least 0, not {smoothing}.")
        layout = (*network.families(), network.table_offsets)
        counts = family_counts(rows, space, layout, backend or Backend(), columns)
        # The floor makes an unseen parent state uniform even with no smoothing.
        weights = counts + max(smoothing, 1e-300)
        if space.is_binary:
            totals = (weights[::2] + weights[1::2]).repeat(2)
        else:
            widths = space.states.repeat(np.diff(network.table_offsets) // space.states)
            totals = np.add.reduceat(weights, offsets_of(widths)[:-1]).repeat(widths)
        network.probabilities = (weights if smoothing else weights * (totals < 1) + counts) / totals
        return network

    def table(self, child: int) -> np.ndarray:
        """A copy of one variable's table, with an axis for each parent and a last for itself."""
        shape = self._shape(child)
        start, stop = self.table_offsets[child : child + 2]
        return self.probabilities[start:stop].reshape(shape).copy()

    def families(self) -> tuple[np.ndarray, np.ndarray]:
        """Offsets into, and the list of, each table's variables: the parents, then the child."""
        offsets = self.parent_offsets + np.arange(self.space.n + 1)
        members = np.empty(offsets[-1], np.int64)
        members[np.arange(len(self.parent_indices)) + self.dag.children()] = self.parent_indices
        members[offsets[1:] - 1] = np.arange(self.space.n)
        return offsets, members

    def log_probability(self, xs: ArrayLike) -> Any:
        from edaforge.models.bayesian_kernels import add_log_probabilities

        array = numeric_array(xs, "the rows")
        rows = self.space.check(array[None] if array.ndim == 1 else array, "the rows")
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities)
        totals = np.zeros(len(rows))
        add_log_probabilities(self.dag, self.space.states, self.table_offsets, logs, rows, totals)
        return float(totals[0]) if array.ndim == 1 else totals

    def _shape(self, child: int) -> tuple[int, ...]:
        return tuple(self.space.states[[*self.parents(child), child]].tolist())

    def _set_graph(self, space: Categorical, parents: Dag | Iterable[Iterable[int]]) -> None:
        if not isinstance(space, Categorical):
            raise InputError(f"A Bayesian network needs a Binary or Categorical space: {space!r}.")
        super().__init__(space, Dag.from_parents(space.n, parents))
        # Floats, so that an absurd size cannot wrap round.
        sizes = space.states.astype(np.float64)
        with np.errstate(over="ignore"):
            np.multiply.at(sizes, self.dag.children(), sizes[self.parent_indices])
        if sizes.sum() > MAX_ENTRIES:
            raise InputError(
                f"The tables would have more than {MAX_ENTRIES:,} entries: "
                f"variable {sizes.argmax()} alone needs {sizes.max():.3g}."
            )
        self.table_offsets = offsets_of(sizes.astype(np.int64))

    def _checked_table(self, child: int, table: ArrayLike) -> np.ndarray:
        array = numeric_array(table, f"the table of variable {child}").astype(np.float64)
        if array.shape != self._shape(child):
            raise InputError(
                f"Variable {child} with parents {self.parents(child)} needs a table of shape "
                f"{self._shape(child)}, not {array.shape}."
            )
        totals = array.sum(axis=-1, keepdims=True)
        if not (np.all(array >= 0) and np.all(np.abs(totals - 1) <= 1e-5)):
            raise InputError(
                f"The table of variable {child} must hold probabilities that sum to 1 "
                "along its last axis."
            )
        return array / totals
