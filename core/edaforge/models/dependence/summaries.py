"""What the learners that look at pairs need from the data, in one form for both domains."""

import copy
import functools
import itertools
import math
from typing import Any

import numpy as np

from edaforge.models.arrays import aligned_zeros, offsets_of
from edaforge.models.base import Model
from edaforge.models.bayesian import MAX_TABLE, BayesianNetwork, largest_table
from edaforge.models.counting import (
    StateBits,
    by_column,
    family_counts,
    joined,
    pack_states,
    x_log_x,
)
from edaforge.models.covariance import moments, most_parents
from edaforge.models.dag import Dag, check_pairs_fit
from edaforge.models.dependence.independence_kernels import BitTest, CorrelationTest, RowTest
from edaforge.models.dependence.table_kernels import ROWS_PER_CELL, Table, measure_pairs
from edaforge.models.gaussian import GaussianNetwork
from edaforge.parallel.backend import Backend
from edaforge.spaces.base import Categorical

_MOST_CELLS_ON_BITS = 1000
# Where many tests share each long pass over the rows, that wins on smaller tables too.
_MANY_SUBSETS, _MANY_ROWS, _MOST_CELLS_BESIDE_SHARING = 20, 20_000, 125


class DiscreteSummary:
    """Discrete rows, packed for counting. Backends may copy it to their workers."""

    def __init__(self, data: np.ndarray, space: Categorical, backend: Backend) -> None:
        self.rows, self.n = data.shape
        self.states = space.states
        self.largest = largest_table(self.rows, self.n)
        self.first = offsets_of(space.states)
        packed = pack_states(data, space, backend)
        self.packed = packed and StateBits(_aligned(packed.bits), packed.first)
        self._data: Any = None if space.is_binary else data
        variables = np.arange(self.n + 1)
        layout = variables, variables[:-1], self.first
        self.totals = family_counts(data, space, layout, backend, self.packed)

    @functools.cached_property
    def columns(self) -> np.ndarray:
        if self.packed and self._data is None:
            ones = self.packed.bits[1::2].view(np.uint8)
            return by_column(np.unpackbits(ones, axis=1, count=self.rows, bitorder="little").T)
        return by_column(self._data)

    @functools.cached_property
    def _x_log_x(self) -> np.ndarray:
        return x_log_x(np.arange(self.rows + 1))

    def dependence(self, alpha: float, backend: Backend) -> np.ndarray:
        """Below the diagonal: from 0 to 1 where a pair fails the test of independence, else 0."""
        return self._measure_pairs(self._critical(alpha), None, backend)

    def information(self, backend: Backend) -> np.ndarray:
        """The mutual information of each pair, in nats, with 0 on the diagonal."""
        lower = self._measure_pairs(None, self._x_log_x, backend)
        return lower + lower.T

    def information_with_last(self) -> np.ndarray:
        """The mutual information of the last variable with each of the others."""
        return _measure((self, None, self._x_log_x), range(self.n - 1, self.n))[0, :-1]

    def merged(self, a: int, b: int) -> "DiscreteSummary":
        """Without a and b, and with a last variable whose states are their pairs that occur."""
        merged, others = copy.copy(self), np.ones(self.n, bool)
        others[a] = others[b] = False
        other_states = others.repeat(self.states)
        if self.packed is None:
            pairs = self.columns[a] * self.states[b] + self.columns[b]
            _, column, totals = np.unique(pairs, return_inverse=True, return_counts=True)
            merged.columns = np.vstack((self.columns[others], column.astype(np.uint16)))
        else:
            bits, first = self.packed
            pairs = bits[first[a] : first[a + 1], None] & bits[first[b] : first[b + 1]]
            totals = np.bitwise_count(pairs).sum(axis=2, dtype=np.int64)
            bits, totals = (
                np.concatenate((bits[other_states], pairs[totals > 0])),
                totals[totals > 0],
            )
        merged.n, merged.states = self.n - 1, np.append(self.states[others], len(totals))
        merged.first = offsets_of(merged.states)
        merged.totals = np.concatenate((self.totals[other_states], totals))
        merged.packed = self.packed and StateBits(bits, merged.first)
        return merged

    def entropies(self) -> np.ndarray:
        return -np.add.reduceat(x_log_x(self.totals / self.rows), self.first[:-1])

    def can_test(self, order: int) -> bool:
        fewest = int(self.states.min(where=self.states > 1, initial=MAX_TABLE))
        return fewest ** (order + 2) <= min(self.rows // ROWS_PER_CELL, MAX_TABLE)

    def seconds_per_test(self, order: int) -> float:
        cells = min((self.first[-1] / self.n) ** (order + 2), self.rows)
        return min(cells * (4e-9 + self.rows * 2e-12), self.rows * (order + 2) * 1e-9)

    def test(self, alpha: float, order: int, subsets: int = 1) -> BitTest | RowTest:
        """A test given `order` variables, with its own working room.

        It is the faster kind for pairs that are each tested on about this many subsets.
        """
        critical = self._critical(alpha)
        cells = (self.first[-1] / self.n) ** (order + 2)
        shares_passes = subsets >= _MANY_SUBSETS and self.rows >= _MANY_ROWS
        most_cells = _MOST_CELLS_BESIDE_SHARING if shares_passes else _MOST_CELLS_ON_BITS
        if self.packed is None or cells > most_cells:
            return self._row_test(critical, order, subsets)
        masks = _aligned(np.full((order + 1, self.packed.bits.shape[1]), ~np.uint64(0)))
        states = np.empty(order, np.int64)
        return BitTest(self.packed, self.rows, critical, self.table_room(), states, masks)

    def _row_test(self, critical: np.ndarray, order: int, subsets: int) -> RowTest:
        most = next(size for size in itertools.count(order) if math.comb(size, order) >= subsets)
        room = self.table_room()
        tables = np.empty((3, len(room.cells)), np.int32)
        members, counted = np.empty(most, np.int64), np.array([-1, -1, 0])
        joint = room._replace(cells=tables[0])
        return RowTest(self.columns, self.first, critical, joint, members, counted, tables)

    def parent_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """What each variable costs as a parent, and can afford: a table entry for each row."""
        costs = np.log2(self.states)
        return costs, math.log2(min(self.rows, self.largest)) + 1e-9 - costs

    def network(
        self, data: np.ndarray, space: Any, dag: Dag, backend: Backend, smoothing: float = 1.0
    ) -> Model:
        return BayesianNetwork.fit(
            data, space, dag, smoothing=smoothing, backend=backend, columns=self.packed
        )

    def _critical(self, alpha: float) -> np.ndarray:
        degrees = min(self.rows // ROWS_PER_CELL, MAX_TABLE)
        return _critical_chi_squared(alpha, 1 << degrees.bit_length())

    def table_room(self) -> Table:
        most = int(self.states.max())
        cells = np.empty(min(max(most * most, self.rows // ROWS_PER_CELL), MAX_TABLE), np.int64)
        return Table(cells, np.empty(most), np.empty(most), np.empty(self.rows, np.uint16))

    def _measure_pairs(
        self, critical: np.ndarray | None, terms: np.ndarray | None, backend: Backend
    ) -> np.ndarray:
        seconds = self.n**2 / 2 * self.seconds_per_test(0)
        parts = backend.parts_for(seconds)
        cuts = [round(self.n * math.sqrt(part / parts)) for part in range(parts + 1)]
        spans = [range(cuts[part], cuts[part + 1]) for part in range(parts)]
        return joined(backend.map(_measure, (self, critical, terms), spans, seconds=seconds))


class RealSummary:
    """The moments of real rows, with the same methods."""

    def __init__(self, data: np.ndarray, backend: Backend) -> None:
        self.rows, self.n = data.shape
        self.moments = moments(data, backend)

    def dependence(self, alpha: float, backend: Backend) -> np.ndarray:
        squares = np.square(self.moments.correlation)
        critical = critical_square(alpha, self.rows - 2)
        squares *= (squares > critical) & np.tri(self.n, k=-1, dtype=bool)
        return squares

    def information(self, backend: Backend) -> np.ndarray:
        squares = np.square(self.moments.correlation)
        np.fill_diagonal(squares, 0)
        return -np.log1p(-squares) / 2

    def entropies(self) -> np.ndarray:
        """Those of the standardised variables, so that units do not shape the graph."""
        return np.zeros(self.n)

    def can_test(self, order: int) -> bool:
        return self.rows - order - 2 >= 1

    def seconds_per_test(self, order: int) -> float:
        return 1e-8 * (1 + order)

    def test(self, alpha: float, order: int, subsets: int = 1) -> CorrelationTest:
        critical = critical_square(alpha, self.rows - order - 2)
        return CorrelationTest(self.moments.correlation, critical, np.empty((order + 2, order)))

    def parent_costs(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(self.n), np.full(self.n, most_parents(self.rows))

    def network(self, data: np.ndarray, space: Any, dag: Dag, backend: Backend) -> Model:
        return GaussianNetwork.from_moments(space, dag, self.moments, backend)


Summary = DiscreteSummary | RealSummary


def summarise(data: np.ndarray, space: Any, backend: Backend) -> Summary:
    check_pairs_fit(space.n)
    if space.domain == "real":
        return RealSummary(data, backend)
    return DiscreteSummary(data, space, backend)


def critical_square(alpha: float, degrees: float) -> float:
    """What a squared partial correlation exceeds with probability alpha, if the true one is 0.

    It is then Beta(1/2, degrees / 2), with N - 2 - k degrees for N rows and k given variables.
    """
    from scipy.special import betainccinv

    return float(betainccinv(0.5, degrees / 2, alpha)) if degrees > 0 else 1.0


@functools.lru_cache(maxsize=16)
def _critical_chi_squared(alpha: float, count: int) -> np.ndarray:
    from scipy.special import chdtri

    return np.append(0.0, chdtri(np.arange(1, count), alpha))


def _aligned(bits: np.ndarray) -> np.ndarray:
    """The bit strings, padded with zeros so that each starts and ends on a 64-byte vector."""
    padded = aligned_zeros((len(bits), -(-bits.shape[1] // 8) * 8), np.uint64)
    padded[:, : bits.shape[1]] = bits
    return padded


def _measure(job: tuple[DiscreteSummary, Any, Any], span: range) -> np.ndarray:
    summary, critical, terms = job
    source = (summary.packed.bits, None) if summary.packed else (None, summary.columns)
    counted = *source, summary.first, summary.totals, summary.rows, summary.largest
    out = np.zeros((len(span), summary.n))
    measure_pairs(*counted, critical, terms, summary.table_room(), span.start, out)
    return out
