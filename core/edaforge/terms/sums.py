"""A cost that is a sum of small terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from edaforge.models.factor_graph import MAX_LOG_POTENTIAL, FactorGraph, table_sizes
from edaforge.spaces.base import Binary, Categorical, numeric_array
from edaforge.support.errors import InputError
from edaforge.terms.clauses import Clauses, checked_clauses
from edaforge.terms.search import FlipSearch

MAX_PAIRS = 100_000_000
MAX_CLAUSE_ENTRIES = 2**26


class Terms:
    """The cost c(x) = sum_t c_t(x_t), to be minimised, where each term t has few variables.

    `states` is a discrete space, or the number of states of each variable. `terms` holds pairs
    (scope, costs), where the table of costs has one axis for each variable of the scope. An empty
    scope is a constant, and an infinite cost forbids an assignment. Sums of integers are exact up
    to 2^53. Treat the object as read-only.
    """

    space: Categorical
    #: The tables, as a graph whose log potentials are their negated costs.
    tables: FactorGraph
    clauses: Clauses

    def __init__(
        self,
        states: Categorical | ArrayLike,
        terms: Iterable[tuple[Sequence[int], ArrayLike]] = (),
        clauses: Clauses | None = None,
    ) -> None:
        self._set(FactorGraph(_counts(states), _negated(terms), log=True), clauses)

    @classmethod
    def from_blocks(
        cls,
        states: Categorical | ArrayLike,
        blocks: Iterable[tuple[ArrayLike, ArrayLike]],
        clauses: Clauses | None = None,
    ) -> Self:
        """Build from pairs (scopes, costs) that each hold many terms of one shape.

        `scopes` has a row for each term. `costs` has a table for each, or one for all.
        """
        graph = FactorGraph.from_blocks(_counts(states), _negated(blocks), log=True)
        return cls.from_factor_graph(graph, clauses)

    @classmethod
    def from_factor_graph(cls, graph: FactorGraph, clauses: Clauses | None = None) -> Self:
        """The cost -log g(x). It shares the graph's arrays."""
        terms = cls.__new__(cls)
        terms._set(graph, clauses)
        return terms

    def _set(self, graph: FactorGraph, clauses: Clauses | None) -> None:
        counts = graph.cardinalities
        self.space = Binary(len(counts)) if (counts == 2).all() else Categorical(counts)
        self.tables = graph
        self.clauses = Clauses.none() if clauses is None else checked_clauses(clauses, self.space)
        _check_costs(self.clauses.costs)

    @property
    def n(self) -> int:
        """The number of variables."""
        return self.space.n

    def __len__(self) -> int:
        return self.tables.n_factors + len(self.clauses.costs)

    @property
    def size(self) -> int:
        """The lengths of all scopes together: the work of one evaluation."""
        return len(self.tables.scopes) + len(self.clauses.variables)

    @property
    def table_entries(self) -> float:
        """How many entries `to_factor_graph` needs."""
        clauses = table_sizes(self.space.states, self.clauses.offsets, self.clauses.variables)
        return len(self.tables.log_tables) + float(clauses.sum())

    @cached_property
    def has_infinities(self) -> bool:
        """Whether any term forbids an assignment."""
        return self.tables.has_zeros or bool(np.isinf(self.clauses.costs).any())

    @cached_property
    def search(self) -> FlipSearch:
        """The local search on these terms, indexed on first use."""
        return FlipSearch(self)

    def evaluate(self, xs: ArrayLike) -> np.ndarray:
        """The cost of each row. It does not depend on the other rows, even in its last digit."""
        from edaforge.terms import evaluation

        rows = self.space.check(xs, "the solutions")
        costs = np.zeros(len(rows))
        tile = np.empty((self.n, min(len(rows), evaluation.TILE_ROWS)), rows.dtype)
        graph = self.tables
        if graph.n_factors:
            arrays = graph.scope_offsets, graph.scopes, graph.table_offsets, graph.log_tables
            evaluation.add_tables(rows, tile, self.space.states, *arrays, costs)
        if len(self.clauses.costs):
            evaluation.add_clauses(rows, tile, *self.clauses, costs)
        return costs

    def interactions(self) -> np.ndarray:
        """The sorted pairs (i, j), with i < j, of variables that share a term."""
        groups = [
            scopes
            for offsets, variables in (
                (self.tables.scope_offsets, self.tables.scopes),
                (self.clauses.offsets, self.clauses.variables),
            )
            for scopes in _scopes_by_length(offsets, variables)
        ]
        if sum(scopes.size * (scopes.shape[1] - 1) // 2 for scopes in groups) > MAX_PAIRS:
            raise InputError(f"The terms link more than {MAX_PAIRS:,} pairs of variables.")
        codes = [np.empty(0, np.int64)]
        for scopes in groups:
            ordered = np.sort(scopes, axis=1)
            first, second = np.triu_indices(scopes.shape[1], 1)
            codes.append((ordered[:, first] * self.n + ordered[:, second]).ravel())
        return np.column_stack(np.divmod(np.unique(np.concatenate(codes)), self.n))

    def to_factor_graph(self) -> FactorGraph:
        """The graph whose `log_value` is the negated cost. Each clause becomes a full table."""
        graph, clauses = self.tables, self.clauses
        if not len(clauses.costs):
            return graph
        sizes = table_sizes(self.space.states, clauses.offsets, clauses.variables)
        if sizes.sum() > MAX_CLAUSE_ENTRIES:
            raise InputError(
                f"As tables, the clauses need more than {MAX_CLAUSE_ENTRIES:,} entries."
            )
        ends = sizes.astype(np.int64).cumsum()
        lengths, broken = clauses.lengths, np.zeros(len(sizes), np.int64)
        for position in range(lengths.max()):
            longer = np.flatnonzero(lengths > position)
            literals = clauses.offsets[longer] + position
            broken[longer] *= self.space.states[clauses.variables[literals]]
            broken[longer] += clauses.states[literals]
        entries = np.zeros(ends[-1])
        entries[ends - sizes.astype(np.int64) + broken] -= clauses.costs
        return FactorGraph.unchecked(
            graph.cardinalities,
            np.concatenate((graph.scope_offsets, len(graph.scopes) + clauses.offsets[1:])),
            np.concatenate((graph.scopes, clauses.variables)),
            np.concatenate((graph.table_offsets, len(graph.log_tables) + ends)),
            np.concatenate((graph.log_tables, entries)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_factor_graph, (self.tables, self.clauses)

    def __repr__(self) -> str:
        return f"Terms({self.n} variables, {len(self)} terms)"


def _counts(states: Categorical | ArrayLike) -> Any:
    return states.states if isinstance(states, Categorical) else states


def _negated(pairs: Iterable[tuple[Any, ArrayLike]]) -> list[tuple[Any, np.ndarray]]:
    try:
        listed = [(scope, costs) for scope, costs in pairs]
    except (TypeError, ValueError):
        raise InputError("Terms are pairs of a scope and a table of costs.") from None
    negated = [(scope, 0.0 - numeric_array(c, "costs").astype(np.float64)) for scope, c in listed]
    _check_costs(-np.concatenate([np.empty(0), *(table for _, table in negated)], axis=None))
    return negated


def _check_costs(costs: np.ndarray) -> None:
    valid = (np.abs(costs) <= MAX_LOG_POTENTIAL) | (costs == np.inf)
    if not valid.all():
        raise InputError(
            f"A cost is inf or at most {MAX_LOG_POTENTIAL:g} in size, not {costs[valid.argmin()]}."
        )


def _scopes_by_length(offsets: np.ndarray, variables: np.ndarray) -> Iterator[np.ndarray]:
    lengths = np.diff(offsets)
    for length in np.unique(lengths[lengths > 1]):
        yield variables[offsets[:-1][lengths == length, None] + np.arange(length)]
