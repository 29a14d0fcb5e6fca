"""Exact inference, for graphs whose width makes it cheap."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.inference.buckets import buckets_for, choose_states, distribute, eliminate
from edaforge.inference.ordering import Cost, Policy, plan, planner_for
from edaforge.inference.restriction import ImpossibleError
from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats, Ints

_MOST_ENTRIES = 2.5e8  # about 1 GB of messages, whatever the effort
_ATTEMPTS = 8
_LARGE_TREE = 1000  # variables


class Order(NamedTuple):
    """An elimination order of all the variables."""

    variables: Ints
    cost: Cost


class Solved(NamedTuple):
    """`log_total` is the log of the sum, or of the maximum, over all assignments."""

    log_total: float
    assignment: Ints
    log_marginals: Floats


def cheap_order(graph: FactorGraph, entries: float) -> Order | None:
    """The best of a few min-fill orders, if its tables hold at most this many entries in all.

    A large tree needs no search, and takes linear time. No scope may hold a one-state variable.
    """
    size, best = graph.n_variables, None
    budget = min(entries, _MOST_ENTRIES)
    if budget > 0 and size > _LARGE_TREE and graph.traversal.forest:
        return _leaves_first(graph)
    if size > budget / 100:  # each step costs as much as a table of that many entries
        return None
    planner, rng = planner_for(graph.wiring, size), np.random.default_rng(0)
    spent = 0
    for _ in range(_ATTEMPTS):
        policy = Policy(budget / 4, False, True, float(budget), float(budget))
        cost = plan(graph.wiring, planner, np.arange(size), rng.random(size), policy)
        spent += cost.work
        if cost.steps >= 0 and (best is None or cost.entries < best.cost.entries):
            best = Order(planner.order.copy(), cost)
        if 20 * spent > (best.cost.entries if best else budget):
            break
    return best


def any_order(graph: FactorGraph, work: float) -> Ints:
    """The best of a few min-fill orders, however wide. Past `work`, the rest come unsorted."""
    size, rng = graph.n_variables, np.random.default_rng(0)
    planner = planner_for(graph.wiring, size)
    policy = Policy(np.inf, False, True, np.inf, float(work))
    best, least, spent = None, np.inf, 0
    for _ in range(_ATTEMPTS):
        planner.order[:] = -1
        cost = plan(graph.wiring, planner, np.arange(size), rng.random(size), policy)
        if best is None or (cost.steps >= 0 and cost.entries < least):
            best, least = planner.order[planner.order >= 0], cost.entries
        spent += cost.work
        if spent > work or cost.steps < 0:
            break
    assert best is not None
    rest = graph.traversal.variables[::-1]
    return np.concatenate((best, rest[~np.isin(rest, best)]))


def _leaves_first(graph: FactorGraph) -> Order:
    """The cost is an upper bound: the steps on one factor have tables that at least halve."""
    entries = float(len(graph.log_tables) + graph.cardinalities.sum())
    separators = int((np.diff(graph.scope_offsets) ** 2).sum()) // 2
    largest = float(max(graph.largest_table, graph.cardinalities.max()))
    cost = Cost(graph.n_variables, 2 * entries, entries, separators, largest, 0)
    return Order(graph.traversal.variables[::-1].copy(), cost)


def solve(graph: FactorGraph, order: Order, *, maximise: bool, marginals: bool = True) -> Solved:
    """Eliminate every variable. The assignment is always possible, and the best if maximising."""
    wiring = graph.wiring
    fields, log_marginals = np.zeros((2, wiring.state_offsets[-1]))
    buckets = buckets_for(order.variables, np.zeros(graph.n_variables, np.int64), order.cost)
    total, _ = eliminate(wiring, buckets, fields, maximise)
    total += graph.log_tables[graph.table_offsets[:-1][np.diff(graph.scope_offsets) == 0]].sum()
    if total == -np.inf:
        raise ImpossibleError
    choose_states(wiring, buckets, fields)
    if marginals:
        distribute(wiring, buckets, fields, maximise, np.empty(len(buckets.joint)), log_marginals)
    return Solved(float(total), buckets.states, log_marginals)
