"""Greedy elimination orders, which may clamp variables to keep every table small."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.models.graph_compiling import helper, inline, scalar_kernel, view
from edaforge.models.wiring import Floats, Ints, Wiring

_POOL, _STAMP, _WORK = range(3)  # the slots of Planner.counters
_PAST_ANY_LIMIT = 2.0**40  # table entries


class Planner(NamedTuple):
    """Room for ordering a region. Its variables go by their index in the region."""

    places: Ints  # variable -> its index in the region, or -1
    states: Floats
    starts: Ints  # of each list of neighbours in `pool`
    degrees: Ints
    capacities: Ints
    pool: Ints
    marks: Ints
    scores: Floats
    winners: Ints  # a tournament tree, whose root has the least score
    counters: Ints
    order: Ints


class Policy(NamedTuple):
    """How to order."""

    largest: float  # the most entries that one step's joint table may have
    clamp: bool  # whether to leave variables out, or else give up, when a table is too large
    least_fill: bool  # choose by the fewest new edges, not by the smallest table
    entries: float  # give up beyond this many in all
    work: float  # give up beyond this many steps of ordering


class Cost(NamedTuple):
    """What an order needs. `steps` is -1 if none was found."""

    steps: int
    entries: float
    stored: float
    separators: int
    largest: float
    work: int


def planner_for(graph: Wiring, region_size: int) -> Planner:
    """Room for regions of up to this many variables."""
    arities = np.diff(graph.scope_offsets)
    neighbours = min(int((arities * (arities - 1)).sum()), region_size**2)
    per_variable = (np.zeros(region_size, np.int64) for _ in range(3))
    return Planner(
        np.full(len(graph.cardinalities), -1),
        np.empty(region_size),
        next(per_variable),
        next(per_variable),
        next(per_variable),
        np.empty(8 * neighbours + 64 * region_size, np.int64),
        np.zeros(region_size, np.int64),
        np.empty(region_size),
        np.empty(2 * region_size, np.int64),
        np.zeros(3, np.int64),
        np.empty(region_size, np.int64),
    )


def plan(graph: Wiring, planner: Planner, region: Ints, jitter: Floats, policy: Policy) -> Cost:
    """Write an order of `region` to `planner.order`. `jitter`, from 0 to 1, breaks ties."""
    planner.places[region] = np.arange(len(region))
    cost = Cost(*_plan(graph, planner, region, jitter, policy))
    planner.places[region] = -1
    return cost


@scalar_kernel
def _plan(
    graph: Wiring, planner: Planner, region: Ints, jitter: Floats, policy: Policy
) -> tuple[int, float, float, int, float, int]:
    size = len(region)
    _list_neighbours(graph, planner, region)
    for node in range(size):
        planner.scores[node] = _score(planner, node, jitter[node], policy)
        planner.winners[size + node] = node
        if planner.counters[_WORK] > policy.work:  # each neighbour of a hub reads all the others
            return -1, 0.0, 0.0, 0, 0.0, planner.counters[_WORK]
    for match in range(size - 1, 0, -1):
        _play(planner, match)
    steps = separators = 0
    entries = stored = largest = 0.0
    for _ in range(size):
        node = planner.winners[1]
        table = _table_size(planner, node)
        fits = table <= policy.largest or planner.degrees[node] == 0
        if fits:
            planner.order[steps] = region[node]
            steps += 1
            entries, stored = entries + table, stored + table / planner.states[node]
            separators, largest = separators + planner.degrees[node], max(largest, table)
        elif policy.clamp:
            node = _busiest(planner, node, jitter)
        within_budget = entries <= policy.entries and planner.counters[_WORK] <= policy.work
        if not ((fits or policy.clamp) and within_budget and _take_out(planner, node, fits)):
            return -1, entries, stored, separators, largest, planner.counters[_WORK]
        _rescore(planner, size, node, np.inf)
        for neighbour in _neighbours(planner, node):
            _rescore(
                planner, size, neighbour, _score(planner, neighbour, jitter[neighbour], policy)
            )
    return steps, entries, stored, separators, largest, planner.counters[_WORK]


@view
def _neighbours(planner: Planner, node: int) -> Ints:
    return planner.pool[planner.starts[node] : planner.starts[node] + planner.degrees[node]]


@helper
def _list_neighbours(graph: Wiring, planner: Planner, region: Ints) -> None:
    used = work = 0
    for node in range(len(region)):
        variable = region[node]
        planner.counters[_STAMP] += 1
        stamp = planner.marks[node] = planner.counters[_STAMP]
        planner.states[node], planner.starts[node] = graph.cardinalities[variable], used
        for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
            factor = graph.factors[graph.edges[slot]]
            for edge in range(graph.scope_offsets[factor], graph.scope_offsets[factor + 1]):
                other = planner.places[graph.scopes[edge]]
                work += 1
                if other >= 0 and planner.marks[other] != stamp:
                    planner.marks[other], planner.pool[used] = stamp, other
                    used += 1
        planner.degrees[node] = used - planner.starts[node]
        planner.capacities[node] = planner.degrees[node] + 8
        used += 8
    planner.counters[_POOL], planner.counters[_WORK] = used, work


@inline
def _table_size(planner: Planner, node: int) -> float:
    if planner.degrees[node] > 40:  # a hub need not be read
        return _PAST_ANY_LIMIT * planner.degrees[node]  # type: ignore[no-any-return]
    size = planner.states[node]
    for neighbour in _neighbours(planner, node):
        size *= planner.states[neighbour]
    return size  # type: ignore[no-any-return]


@helper
def _score(planner: Planner, node: int, jitter: float, policy: Policy) -> float:
    table, degree = _table_size(planner, node), planner.degrees[node]
    if not policy.least_fill:
        return table * (1 + 3 * jitter)
    if table > min(policy.largest, _PAST_ANY_LIMIT):
        return table * 1e6
    planner.counters[_STAMP] += 1
    stamp, missing = planner.counters[_STAMP], degree * (degree - 1)
    for neighbour in _neighbours(planner, node):
        planner.marks[neighbour] = stamp
    for neighbour in _neighbours(planner, node):
        planner.counters[_WORK] += planner.degrees[neighbour]
        for other in _neighbours(planner, neighbour):
            missing -= planner.marks[other] == stamp
    return missing + jitter  # type: ignore[no-any-return]


@inline
def _play(planner: Planner, match: int) -> None:
    left, right = planner.winners[2 * match], planner.winners[2 * match + 1]
    planner.winners[match] = left if planner.scores[left] <= planner.scores[right] else right


@helper
def _rescore(planner: Planner, size: int, node: int, score: float) -> None:
    planner.scores[node] = score
    match = (size + node) >> 1
    while match > 0:
        before = planner.winners[match]
        _play(planner, match)
        if planner.winners[match] == before and before != node:
            break
        match >>= 1


@inline
def _busiest(planner: Planner, node: int, jitter: Floats) -> int:
    """The neighbour to clamp: one of high degree, but not the same in every plan."""
    best, most = node, 0.0
    for neighbour in _neighbours(planner, node):
        weight = planner.degrees[neighbour] * (1 + 2 * jitter[neighbour])
        if weight > most:
            best, most = neighbour, weight
    return best


@helper
def _take_out(planner: Planner, node: int, join: bool) -> bool:
    """Remove a node and, to eliminate it, join its neighbours. False if the pool runs out."""
    pool = planner.pool
    for neighbour in _neighbours(planner, node):
        old = _neighbours(planner, neighbour)
        needed = len(old) + (planner.degrees[node] - 2 if join else 0)
        if needed > planner.capacities[neighbour]:
            if planner.counters[_POOL] + 2 * needed > len(pool):
                return False
            planner.starts[neighbour], planner.capacities[neighbour] = (
                planner.counters[_POOL],
                2 * needed,
            )
            planner.counters[_POOL] += 2 * needed
        planner.counters[_STAMP] += 1
        stamp = planner.marks[neighbour] = planner.counters[_STAMP]
        end = planner.starts[neighbour]
        for other in old:
            planner.marks[other] = stamp
            if other != node:
                pool[end] = other
                end += 1
        if join:
            for other in _neighbours(planner, node):
                if planner.marks[other] != stamp:
                    pool[end] = other
                    end += 1
        planner.degrees[neighbour] = end - planner.starts[neighbour]
        planner.counters[_WORK] += needed + 8
    return True
