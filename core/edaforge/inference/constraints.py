"""What the zeros of a graph rule out: arc consistency, and a search for a possible assignment."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.models.graph_compiling import helper, inline, scalar_kernel
from edaforge.models.potentials import count_up, scope_of
from edaforge.models.wiring import Flags, Floats, Ints, Wiring

FOUND, IMPOSSIBLE, GAVE_UP = range(3)

_TRAIL, _WAITING, _WORK = range(3)  # the slots of Domains.counters
_CANDIDATES = 512  # how many undecided variables a choice looks at


class Domains(NamedTuple):
    """The states that are still possible, with a trail by which removals are undone."""

    alive: Flags
    sizes: Ints
    owners: Ints  # state -> variable
    trail: Ints
    waiting: Ints  # a stack of factors to revise
    is_waiting: Flags
    supported: Flags
    digits: Ints
    failures: Floats  # per variable: 1 + how often one of its factors has failed
    counters: Ints


def domains_of(graph: Wiring, alive: Flags) -> Domains:
    """Domains over `alive`, which they change in place, with every factor due for revision."""
    size, factors = len(graph.cardinalities), len(graph.scope_offsets) - 1
    return Domains(
        alive,
        np.add.reduceat(alive, graph.state_offsets[:-1], dtype=np.int64),
        np.repeat(np.arange(size), graph.cardinalities),
        np.empty(len(alive), np.int64),
        np.arange(factors),
        np.ones(factors, np.bool_),
        np.zeros(len(alive), np.bool_),
        np.zeros(size, np.int64),
        np.ones(size),
        np.array([0, factors, 0]),
    )


@scalar_kernel
def make_consistent(graph: Wiring, domains: Domains) -> int:
    """Remove states until each has support in all its factors. Returns a failed factor, or -1."""
    failed = -1
    while domains.counters[_WAITING] > 0:
        domains.counters[_WAITING] -= 1
        factor = domains.waiting[domains.counters[_WAITING]]
        if failed < 0 and not _revise(graph, domains, factor):
            failed = factor
        domains.is_waiting[factor] = False
    return failed


@helper
def _revise(graph: Wiring, domains: Domains, factor: int) -> bool:
    scope = scope_of(graph, factor)
    satisfiable = False
    for entry in range(graph.table_offsets[factor], graph.table_offsets[factor + 1]):
        possible = graph.log_tables[entry] > -np.inf
        for variable in scope:
            possible &= domains.alive[graph.state_offsets[variable] + domains.digits[variable]]
        if possible:
            satisfiable = True
            for variable in scope:
                domains.supported[graph.state_offsets[variable] + domains.digits[variable]] = True
        count_up(graph, scope, domains.digits)
    domains.counters[_WORK] += len(scope) * (
        graph.table_offsets[factor + 1] - graph.table_offsets[factor]
    )
    for variable in scope:
        for state in range(graph.state_offsets[variable], graph.state_offsets[variable + 1]):
            if satisfiable and domains.alive[state] and not domains.supported[state]:
                _remove(graph, domains, state)
            domains.supported[state] = False
    return satisfiable


@inline
def _remove(graph: Wiring, domains: Domains, state: int) -> None:
    variable = domains.owners[state]
    domains.alive[state] = False
    domains.sizes[variable] -= 1
    domains.trail[domains.counters[_TRAIL]] = state
    domains.counters[_TRAIL] += 1
    for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
        factor = graph.factors[graph.edges[slot]]
        if not domains.is_waiting[factor]:
            domains.is_waiting[factor] = True
            domains.waiting[domains.counters[_WAITING]] = factor
            domains.counters[_WAITING] += 1


def find_possible(graph: Wiring, order: Ints, preference: Floats, budget: int) -> tuple[int, Ints]:
    """Backtrack towards an assignment of positive value, trying preferred states first.

    It keeps arc consistency and branches on the least domain size per failure (Boussemart and
    others, "Boosting systematic search by weighting constraints"), with growing restarts.
    """
    domains = domains_of(graph, np.ones(len(preference), np.bool_))
    decisions = np.empty((len(order), 3), np.int64)
    outcome = _backtrack(graph, domains, order, preference, decisions, budget)
    states = np.flatnonzero(domains.alive)
    return outcome, states - graph.state_offsets[domains.owners[states]]


@scalar_kernel
def _backtrack(
    graph: Wiring, domains: Domains, order: Ints, preference: Floats, decisions: Ints, budget: int
) -> int:
    """A decision is the state chosen, the trail's length before it, and the cursor in `order`."""
    depth = cursor = failures = 0
    next_restart = 50
    while domains.counters[_WORK] < budget:
        failed = make_consistent(graph, domains)
        if failed >= 0:
            if depth == 0:
                return IMPOSSIBLE
            for edge in range(graph.scope_offsets[failed], graph.scope_offsets[failed + 1]):
                domains.failures[graph.scopes[edge]] += 1
            failures += 1
            restart = failures == next_restart
            depth = 0 if restart else depth - 1
            while domains.counters[_TRAIL] > decisions[depth, 1]:
                domains.counters[_TRAIL] -= 1
                state = domains.trail[domains.counters[_TRAIL]]
                domains.alive[state] = True
                domains.sizes[domains.owners[state]] += 1
            cursor = decisions[depth, 2]
            if restart:
                next_restart += next_restart // 2
            else:
                _remove(graph, domains, decisions[depth, 0])
            continue
        while cursor < len(order) and domains.sizes[order[cursor]] == 1:
            cursor += 1
        if cursor == len(order):
            return FOUND
        variable = _most_constrained(
            domains, order[cursor : cursor + (_CANDIDATES if failures else 1)]
        )
        first, last = graph.state_offsets[variable], graph.state_offsets[variable + 1]
        chosen = -1
        for state in range(first, last):
            if domains.alive[state] and (chosen < 0 or preference[state] > preference[chosen]):
                chosen = state
        decisions[depth, 0], decisions[depth, 1] = chosen, domains.counters[_TRAIL]
        decisions[depth, 2] = cursor
        depth += 1
        for state in range(first, last):
            if domains.alive[state] and state != chosen:
                _remove(graph, domains, state)
    return GAVE_UP


@inline
def _most_constrained(domains: Domains, candidates: Ints) -> int:
    best, least = candidates[0], np.inf
    for variable in candidates:
        freedom = domains.sizes[variable] / domains.failures[variable]
        if domains.sizes[variable] > 1 and freedom < least:
            best, least = variable, freedom
    domains.counters[_WORK] += len(candidates)
    return best  # type: ignore[no-any-return]
