"""A factor graph as the kernels see it: flat arrays, indexed from both sides."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edaforge.models.arrays import offsets_of
from edaforge.models.graph_compiling import scalar_kernel

if TYPE_CHECKING:
    from edaforge.models.factor_graph import FactorGraph

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Wiring(NamedTuple):
    """An edge is a position in `scopes`. Each `*_offsets` array has one entry past the end."""

    cardinalities: Ints
    state_offsets: Ints  # variable -> its states, in an array of all variables' states
    scope_offsets: Ints  # factor -> its edges
    scopes: Ints  # edge -> variable
    table_offsets: Ints  # factor -> its entries in `log_tables`
    log_tables: Floats
    factors: Ints  # edge -> factor
    edge_offsets: Ints  # variable -> its entries in `edges`
    edges: Ints  # each variable's edges, in the order of the factors
    message_offsets: Ints  # edge -> its states, in an array of all messages in one direction


def runs(starts: Ints, sizes: Ints) -> Ints:
    """The ranges start..start + size, end to end."""
    ends = offsets_of(sizes)
    return np.arange(ends[-1]) + np.repeat(starts - ends[:-1], sizes)


def wire(graph: FactorGraph) -> Wiring:
    """Index the graph's edges by variable."""
    count = len(graph.scopes)
    wiring = Wiring(
        graph.cardinalities,
        offsets_of(graph.cardinalities),
        graph.scope_offsets,
        graph.scopes,
        graph.table_offsets,
        graph.log_tables,
        np.empty(count, np.int64),
        offsets_of(np.bincount(graph.scopes, minlength=len(graph.cardinalities))),
        np.empty(count, np.int64),
        np.zeros(count + 1, np.int64),
    )
    _index_edges(wiring, wiring.edge_offsets.copy())
    return wiring


@scalar_kernel
def _index_edges(graph: Wiring, free: Ints) -> None:
    for factor in range(len(graph.scope_offsets) - 1):
        for edge in range(graph.scope_offsets[factor], graph.scope_offsets[factor + 1]):
            variable = graph.scopes[edge]
            graph.factors[edge] = factor
            graph.edges[free[variable]] = edge
            free[variable] += 1
            graph.message_offsets[edge + 1] = (
                graph.message_offsets[edge] + graph.cardinalities[variable]
            )


class Traversal(NamedTuple):
    """An order in which every node but a component's first has a neighbour before it."""

    variables: Ints
    nodes: Ints  # variables and factors; factor f is node n + f
    forest: bool


def traverse(graph: Wiring) -> Traversal:
    """Visit the graph in connected order, as close to the numbered order as that allows."""
    size, factor_count = len(graph.cardinalities), len(graph.scope_offsets) - 1
    variables, nodes = np.empty(size, np.int64), np.empty(size + factor_count, np.int64)
    reached = np.zeros(size + factor_count, np.bool_)
    visited, components = _traverse(graph, variables, nodes, reached, np.empty(size, np.int64))
    return Traversal(variables, nodes[:visited], len(graph.scopes) == visited - components)


@scalar_kernel
def _traverse(
    graph: Wiring, variables: Ints, nodes: Ints, reached: Flags, queue: Ints
) -> tuple[int, int]:
    """A cursor takes reached variables in numbered order; those behind it wait in a queue."""
    size = len(variables)
    cursor = root = head = tail = visited = components = 0
    for position in range(size):
        while head == tail and cursor < size and not reached[cursor] and position > 0:
            cursor += 1
        if head < tail:
            variable = queue[head]
            head += 1
        elif cursor < size and position > 0:
            variable = cursor
            cursor += 1
        else:
            while reached[root]:
                root += 1
            variable, cursor = root, max(cursor, root + 1)
            reached[root] = True
            components += 1
        variables[position] = nodes[visited] = variable
        visited += 1
        for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
            factor = graph.factors[graph.edges[slot]]
            if reached[size + factor]:
                continue
            reached[size + factor] = True
            nodes[visited] = size + factor
            visited += 1
            for edge in range(graph.scope_offsets[factor], graph.scope_offsets[factor + 1]):
                neighbour = graph.scopes[edge]
                if not reached[neighbour] and neighbour < cursor:
                    queue[tail] = neighbour
                    tail += 1
                reached[neighbour] = True
    return visited, components


@scalar_kernel
def measure_spread(graph: Wiring) -> tuple[float, float, float]:
    """The fields of `Spread`."""
    unary = joint = total = 0.0
    for factor in range(len(graph.scope_offsets) - 1):
        low, high = np.inf, -np.inf
        for entry in range(graph.table_offsets[factor], graph.table_offsets[factor + 1]):
            value = graph.log_tables[entry]
            if value > -np.inf:
                low, high = min(low, value), max(high, value)
        total += max(high - low, 0.0)
        if graph.scope_offsets[factor + 1] - graph.scope_offsets[factor] > 1:
            joint = max(joint, high - low)
        else:
            unary = max(unary, high - low)
    return unary, joint, total
