"""The graph of the ways to recombine a few assignments.

Neighbouring variables on which the same parents agree form one cluster, whose states are the
parents' versions of it. The contracted graph is far smaller, so a move on it reaches much further
(after Houdayer and Martin, "Renormalization for discrete optimization").
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.factor_graph import FactorGraph, table_sizes
from edaforge.models.graph_compiling import inline, scalar_kernel
from edaforge.models.potentials import count_up, log_potential, scope_of
from edaforge.models.wiring import Ints, Wiring


class Contraction(NamedTuple):
    """In `graph`, the state 0 of every cluster is the first parent's."""

    graph: FactorGraph
    clusters: Ints  # variable -> cluster
    versions: Ints  # [variable, its cluster's state] -> its own state

    def expand(self, states: Ints) -> Ints:
        """An assignment of the clusters, as one of the variables."""
        return self.versions[np.arange(len(self.clusters)), states[self.clusters]]


def contract(graph: Wiring, parents: Ints) -> Contraction:
    """Contract by the rows of `parents`, of which there are 2 to 15."""
    size = len(graph.cardinalities)
    versions = np.zeros((size, len(parents)), np.int64)
    patterns, counts, roots = np.zeros(size, np.int64), np.zeros(size, np.int64), np.arange(size)
    _cluster(graph, parents, versions, patterns, counts, roots)
    leaders = roots == np.arange(size)
    clusters, cardinalities = (np.cumsum(leaders) - 1)[roots], counts[leaders]

    # Factors inside a cluster add up to one table for it. These come first.
    count, factors = len(cardinalities), len(graph.scope_offsets) - 1
    scope_offsets, scopes = np.arange(count + factors + 1), np.arange(count + len(graph.scopes))
    targets = np.empty(factors, np.int64)
    total = _map_scopes(graph, clusters, count, scope_offsets, scopes, targets)
    scope_offsets, scopes = scope_offsets[: total + 1], scopes[: scope_offsets[total]]
    table_offsets = offsets_of(table_sizes(cardinalities, scope_offsets, scopes).astype(np.int64))
    tables = np.zeros(table_offsets[-1])
    small = FactorGraph.unchecked(cardinalities, scope_offsets, scopes, table_offsets, tables)
    _fill_tables(
        graph,
        small.wiring,
        clusters,
        versions,
        targets,
        np.zeros(count, np.int64),
        np.empty(size, np.int64),
    )
    return Contraction(small, clusters, versions)


@scalar_kernel
def _cluster(
    graph: Wiring, parents: Ints, versions: Ints, patterns: Ints, counts: Ints, roots: Ints
) -> None:
    """A pattern lists, four bits a parent, which of the variable's versions that parent has."""
    for variable in range(len(roots)):
        for parent in range(len(parents)):
            version = 0
            while (
                version < counts[variable]
                and versions[variable, version] != parents[parent, variable]
            ):
                version += 1
            versions[variable, version] = parents[parent, variable]
            counts[variable] = max(counts[variable], version + 1)
            patterns[variable] = 16 * patterns[variable] + version
        if counts[variable] == 1 and graph.cardinalities[variable] == 2:
            # Bits that all parents agree on may still flip together.
            versions[variable, 1], counts[variable], patterns[variable] = (
                1 - parents[0, variable],
                2,
                -1,
            )
    for factor in range(len(graph.scope_offsets) - 1):
        scope = scope_of(graph, factor)
        for axis in range(len(scope)):
            for other in scope[:axis]:
                if patterns[other] == patterns[scope[axis]]:
                    first, second = _root(roots, other), _root(roots, scope[axis])
                    roots[max(first, second)] = min(first, second)
    for variable in range(len(roots)):
        roots[variable] = roots[roots[variable]]


@inline
def _root(roots: Ints, variable: int) -> int:
    while roots[variable] != variable:
        roots[variable] = roots[roots[variable]]
        variable = roots[variable]
    return variable


@scalar_kernel
def _map_scopes(
    graph: Wiring, clusters: Ints, count: int, scope_offsets: Ints, scopes: Ints, targets: Ints
) -> int:
    """Give each factor its target in the contracted graph, or -1 if it is a constant."""
    for factor in range(len(targets)):
        start = end = scope_offsets[count]
        for variable in scope_of(graph, factor):
            known = False
            for cluster in scopes[start:end]:
                known |= cluster == clusters[variable]
            if not known:
                scopes[end] = clusters[variable]
                end += 1
        if end - start > 1:
            targets[factor], scope_offsets[count + 1] = count, end
            count += 1
        else:
            targets[factor] = scopes[start] if end > start else -1
    return count


@scalar_kernel
def _fill_tables(
    graph: Wiring,
    small: Wiring,
    clusters: Ints,
    versions: Ints,
    targets: Ints,
    digits: Ints,
    states: Ints,
) -> None:
    for factor in range(len(targets)):
        target = targets[factor]
        if target < 0:
            continue
        for entry in range(small.table_offsets[target], small.table_offsets[target + 1]):
            for variable in scope_of(graph, factor):
                states[variable] = versions[variable, digits[clusters[variable]]]
            small.log_tables[entry] += log_potential(graph, factor, states)
            count_up(small, scope_of(small, target), digits)
