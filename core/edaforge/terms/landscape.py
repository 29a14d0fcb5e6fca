"""Terms, indexed by variable so that a flip updates only what it touches.

A *choice* is one state of one variable; variable v has those from `first_choice[v]` on. A walker
keeps, for each choice, the cost of the variable's terms if it alone changed to that state, up to a
constant per variable. A fitness difference is then one subtraction.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edaforge.models.arrays import offsets_of
from edaforge.models.factor_graph import FactorGraph
from edaforge.terms.clauses import Clauses

if TYPE_CHECKING:
    from edaforge.terms.sums import Terms

# Unsigned indexes spare the kernels a test for negative ones.
INDEX = np.uint32


class Couplings(NamedTuple):
    """Terms on two bits. Setting a bit adds `weights` to its neighbours' choices of state 1."""

    starts: np.ndarray
    neighbours: np.ndarray
    choices: np.ndarray
    weights: np.ndarray


class Tables(NamedTuple):
    """All larger tables. A slot is one variable of one scope; `slots` lists them by variable."""

    starts: np.ndarray
    slots: np.ndarray
    terms: np.ndarray
    scope_offsets: np.ndarray
    variables: np.ndarray
    strides: np.ndarray
    costs: np.ndarray


class LongClauses(NamedTuple):
    """Clauses that are no couplings. `of_choice` lists, by choice, those that it helps to break."""

    starts: np.ndarray
    of_choice: np.ndarray
    offsets: np.ndarray
    variables: np.ndarray
    choices: np.ndarray
    costs: np.ndarray


class Walker(NamedTuple):
    """An assignment, with all that a flip keeps up to date."""

    x: np.ndarray
    choice_costs: np.ndarray
    #: For each table, the position of its current entry.
    entries: np.ndarray
    #: For each clause, how many of its literals hold, and the exclusive or of their choices.
    holding: np.ndarray
    holder: np.ndarray


class Sums(NamedTuple):
    """Limits on sums of weights. `limits` and `weights` list, by choice, those that it adds to."""

    starts: np.ndarray
    limits: np.ndarray
    weights: np.ndarray
    #: For each limit: its sum less the limit, and how far above 0 that may be.
    loads: np.ndarray
    tolerances: np.ndarray
    #: Its Lagrange multiplier, and the least of that: 0, or -inf for an equality.
    prices: np.ndarray
    least_prices: np.ndarray
    #: One number: the curvature of the penalty.
    stiffness: np.ndarray


class Landscape(NamedTuple):
    first_choice: np.ndarray
    couplings: Couplings
    tables: Tables
    clauses: LongClauses
    #: The walker at all zeros, and its cost above the sum of each term's least.
    origin: Walker
    origin_cost: float
    #: What an infinite cost counts as: more than all the finite ones can make up for.
    penalty: float
    #: A smaller difference may be rounding error.
    tolerance: float


def build_landscape(terms: Terms) -> Landscape:
    states = terms.space.states
    first_choice = offsets_of(states)
    short = _is_short(terms.clauses, states)
    graph = terms.from_factor_graph(terms.tables, terms.clauses.take(short)).to_factor_graph()
    clauses = terms.clauses.take(~short)
    costs, clause_costs, penalty = _finite_costs(graph, clauses.costs)
    clauses = clauses._replace(costs=clause_costs)

    arities, sizes = np.diff(graph.scope_offsets), np.diff(graph.table_offsets)
    coupled = (arities == 2) & (sizes == 4)
    coupled[coupled] = states[graph.scopes[graph.scope_offsets[:-1][coupled]]] == 2
    tabled = (arities > 1) & ~coupled
    strides = _strides(graph)
    long_clauses = _long_clauses(clauses, first_choice)

    owners = np.repeat(np.arange(len(clause_costs)), clauses.lengths)
    holds = clauses.states != 0
    holding = np.bincount(owners[holds], minlength=len(clause_costs))
    holder = np.zeros(len(clause_costs), INDEX)
    np.bitwise_xor.at(holder, owners[holds], long_clauses.choices[holds])
    choice_costs = _table_costs_at_origin(graph, costs, strides, first_choice)
    decisive = holding[owners] == holds
    np.add.at(choice_costs, long_clauses.choices[decisive], clause_costs[owners[decisive]])
    origin = Walker(
        np.zeros(terms.n, np.uint16),
        choice_costs,
        graph.table_offsets[:-1][tabled],
        holding.astype(INDEX),
        holder,
    )
    above_least = np.where(holding == 0, clause_costs, 0) - np.minimum(clause_costs, 0)
    return Landscape(
        first_choice.astype(INDEX),
        _couplings(graph, costs, coupled, first_choice),
        _tables(graph, costs, tabled, strides),
        long_clauses,
        origin,
        float(costs[graph.table_offsets[:-1]].sum() + above_least.sum()),
        penalty,
        _tolerance(np.concatenate((costs, np.abs(clause_costs)))),
    )


def _grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each key's group starts, and the positions in order of key."""
    starts = offsets_of(np.bincount(keys, minlength=count))
    return starts.astype(INDEX), keys.argsort(kind="stable").astype(INDEX)


def _is_short(clauses: Clauses, states: np.ndarray) -> np.ndarray:
    """The clauses on at most two bits, which are quicker as couplings."""
    not_bits = offsets_of(states[clauses.variables] != 2)[clauses.offsets]
    return (clauses.lengths <= 2) & (np.diff(not_bits) == 0)


def _finite_costs(
    graph: FactorGraph, clause_costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Tables whose least entry is 0, and clause costs, with a penalty for each infinity."""
    starts, forbidden = graph.table_offsets[:-1], graph.log_tables == -np.inf
    best = np.maximum.reduceat(graph.log_tables, starts)
    best[best == -np.inf] = 0.0
    costs = np.repeat(best, np.diff(graph.table_offsets)) - graph.log_tables
    costs[forbidden] = 0.0
    hard = clause_costs == np.inf
    span = np.maximum.reduceat(costs, starts).sum() + np.abs(clause_costs[~hard]).sum()
    penalty = 2 * float(span) or 1.0
    costs[forbidden] = penalty
    return costs, np.where(hard, penalty, clause_costs), penalty


def _tolerance(costs: np.ndarray) -> float:
    exact = costs.sum() < 2**53 and (costs == np.floor(costs)).all()
    return 0.0 if exact else float(costs.max()) * 2.0**-44


def _strides(graph: FactorGraph) -> np.ndarray:
    """For each slot, how far one step of its variable moves in the table."""
    strides = np.ones(len(graph.scopes), np.int64)
    arities = np.diff(graph.scope_offsets)
    for from_end in range(1, arities.max(initial=0)):
        later = graph.scope_offsets[1:][arities > from_end] - from_end
        strides[later - 1] = strides[later] * graph.cardinalities[graph.scopes[later]]
    return strides


def _table_costs_at_origin(
    graph: FactorGraph, costs: np.ndarray, strides: np.ndarray, first_choice: np.ndarray
) -> np.ndarray:
    counts = graph.cardinalities[graph.scopes]
    slots = np.repeat(np.arange(len(counts)), counts)
    states = np.arange(len(slots)) - offsets_of(counts)[slots]
    table_starts = np.repeat(graph.table_offsets[:-1], np.diff(graph.scope_offsets))
    entries = costs[table_starts[slots] + states * strides[slots]]
    choices = first_choice[graph.scopes][slots] + states
    return np.bincount(choices, entries, first_choice[-1]).astype(np.float64)


def _couplings(
    graph: FactorGraph, costs: np.ndarray, wanted: np.ndarray, first_choice: np.ndarray
) -> Couplings:
    slot, entry = graph.scope_offsets[:-1][wanted], graph.table_offsets[:-1][wanted]
    first, second = graph.scopes[slot], graph.scopes[slot + 1]
    weights = (costs[entry + 3] - costs[entry + 2]) - (costs[entry + 1] - costs[entry])
    starts, order = _grouped(np.concatenate((first, second)), graph.n_variables)
    neighbours = np.concatenate((second, first))[order]
    choices = first_choice[neighbours] + 1
    return Couplings(
        starts, neighbours.astype(INDEX), choices.astype(INDEX), np.tile(weights, 2)[order]
    )


def _tables(
    graph: FactorGraph, costs: np.ndarray, wanted: np.ndarray, strides: np.ndarray
) -> Tables:
    arities = np.diff(graph.scope_offsets)
    kept = np.repeat(wanted, arities)
    variables = graph.scopes[kept]
    return Tables(
        *_grouped(variables, graph.n_variables),
        np.repeat(np.arange(wanted.sum(), dtype=INDEX), arities[wanted]),
        offsets_of(arities[wanted]).astype(INDEX),
        variables.astype(INDEX),
        strides[kept],
        costs if wanted.any() else np.empty(0),
    )


def _long_clauses(clauses: Clauses, first_choice: np.ndarray) -> LongClauses:
    choices = first_choice[clauses.variables] + clauses.states
    starts, order = _grouped(choices, first_choice[-1])
    return LongClauses(
        starts,
        np.repeat(np.arange(len(clauses.costs), dtype=INDEX), clauses.lengths)[order],
        clauses.offsets.astype(INDEX),
        clauses.variables.astype(INDEX),
        choices.astype(INDEX),
        clauses.costs,
    )
