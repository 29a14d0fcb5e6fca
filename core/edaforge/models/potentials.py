"""Kernels that look an assignment up in the tables of a factor graph."""

from __future__ import annotations

import numpy as np

from edaforge.models.graph_compiling import inline, scalar_kernel, view
from edaforge.models.wiring import Floats, Ints, Wiring


@inline
def entry_at(graph: Wiring, scope: Ints, states: Ints) -> int:
    """Where an assignment falls in a table over `scope`."""
    entry = 0
    for variable in scope:
        entry = entry * graph.cardinalities[variable] + states[variable]
    return entry


@view
def scope_of(graph: Wiring, factor: int) -> Ints:
    return graph.scopes[graph.scope_offsets[factor] : graph.scope_offsets[factor + 1]]


@inline
def log_potential(graph: Wiring, factor: int, states: Ints) -> float:
    return graph.log_tables[
        graph.table_offsets[factor] + entry_at(graph, scope_of(graph, factor), states)
    ]


@inline
def count_up(graph: Wiring, scope: Ints, states: Ints) -> None:
    """Step to the next entry of a table over `scope`, or from its last back to its first."""
    for axis in range(len(scope) - 1, -1, -1):
        states[scope[axis]] += 1
        if states[scope[axis]] < graph.cardinalities[scope[axis]]:
            break
        states[scope[axis]] = 0


def log_values(graph: Wiring, rows: Ints) -> Floats:
    """The sum of the log potentials for each row of states."""
    values = np.empty(len(rows))
    _log_values(graph, rows, values)
    return values


@scalar_kernel
def _log_values(graph: Wiring, rows: Ints, values: Floats) -> None:
    for row in range(len(rows)):
        total = 0.0
        for factor in range(len(graph.scope_offsets) - 1):
            total += log_potential(graph, factor, rows[row])
        values[row] = total
