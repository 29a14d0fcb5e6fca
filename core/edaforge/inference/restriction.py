"""Evidence and zeros, taken out of a graph before anything else runs.

Every state that is left has support in each of its factors. No message can then be zero, so
logs stay finite and no step has to divide 0 by 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edaforge.inference.constraints import domains_of, make_consistent
from edaforge.models.arrays import offsets_of
from edaforge.models.factor_graph import FactorGraph, table_sizes
from edaforge.models.graph_compiling import scalar_kernel
from edaforge.models.wiring import Flags, Floats, Ints, Wiring
from edaforge.support.errors import InputError


class ImpossibleError(InputError):
    """Every assignment that agrees with the evidence has probability zero."""

    def __init__(self, detail: str = "every assignment has probability zero") -> None:
        super().__init__(detail)

    def __str__(self) -> str:
        return f"The model or its evidence is impossible: {self.args[0]}."


@dataclass(frozen=True)
class Restricted:
    """`graph` has the variables and factors of `original`, but only the `alive` states."""

    original: FactorGraph
    graph: FactorGraph
    alive: Flags

    def original_states(self, states: Ints) -> Ints:
        """An assignment of `graph`, as one of `original`."""
        if self.graph is self.original:
            return states
        kept = np.flatnonzero(self.alive)[self.graph.wiring.state_offsets[:-1] + states]
        return kept - self.original.wiring.state_offsets[:-1]

    def own_states(self, states: Ints) -> Ints:
        """An assignment of `original`, with each removed state replaced by a near one."""
        before = offsets_of(self.alive.astype(np.int64))[
            self.original.wiring.state_offsets[:-1] + states
        ]
        return np.minimum(
            before - self.graph.wiring.state_offsets[:-1], self.graph.cardinalities - 1
        )

    def widen(self, values: Floats, removed: float) -> Floats:
        """A value for every state of `original`."""
        if self.graph is self.original:
            return values
        wide = np.full(len(self.alive), removed)
        wide[self.alive] = values
        return wide


def restrict(graph: FactorGraph, allowed: Flags, *, keep_edges: bool = False) -> Restricted:
    """Drop impossible states. Variables left with one state leave their scopes too."""
    wiring, alive = graph.wiring, allowed.copy()
    if graph.has_zeros:
        failed = make_consistent(wiring, domains_of(wiring, alive))
        if failed >= 0:
            raise ImpossibleError(
                f"no possible states satisfy factor {failed}, on {graph.scope(failed)}"
            )
    if alive.all() and (keep_edges or graph.cardinalities.min() > 1):
        return Restricted(graph, graph, alive)
    cardinalities = np.add.reduceat(alive, wiring.state_offsets[:-1], dtype=np.int64)
    kept = (cardinalities[graph.scopes] > 1) | keep_edges
    scope_offsets, scopes = (
        offsets_of(kept.astype(np.int64))[graph.scope_offsets],
        graph.scopes[kept],
    )
    table_offsets = offsets_of(table_sizes(cardinalities, scope_offsets, scopes).astype(np.int64))
    entries = np.empty(table_offsets[-1], np.int64)
    _list_entries(wiring, alive, table_offsets, entries)
    tables = graph.log_tables[entries]
    smaller = FactorGraph.unchecked(cardinalities, scope_offsets, scopes, table_offsets, tables)
    return Restricted(graph, smaller, alive)


@scalar_kernel
def _list_entries(graph: Wiring, alive: Flags, table_offsets: Ints, entries: Ints) -> None:
    """The entries whose states are all alive, built up from each factor's last axis."""
    for factor in range(len(graph.scope_offsets) - 1):
        listed = entries[table_offsets[factor] :]
        listed[0], count, stride = graph.table_offsets[factor], 1, 1
        for edge in range(graph.scope_offsets[factor + 1] - 1, graph.scope_offsets[factor] - 1, -1):
            variable = graph.scopes[edge]
            copies = lowest = 0
            for state in range(graph.cardinalities[variable]):
                if alive[graph.state_offsets[variable] + state]:
                    for known in range(count):
                        listed[copies * count + known] = listed[known] + (state - lowest) * stride
                    lowest = state if copies == 0 else lowest
                    copies += 1
            count *= copies
            stride *= graph.cardinalities[variable]
