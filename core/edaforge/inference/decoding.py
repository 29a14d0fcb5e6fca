"""From messages to an assignment, a value and the Bethe log-partition."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from edaforge.models.graph_compiling import index, scalar_kernel
from edaforge.models.potentials import log_potential
from edaforge.models.wiring import Floats, Ints, Wiring


@scalar_kernel
def flip_gains(graph: Wiring, states: Ints, gains: Floats) -> None:
    """What each state adds to the log value of `states`, if it alone is changed."""
    for variable in range(len(states)):
        own, current = gains[graph.state_offsets[variable] :], states[variable]
        for state in range(graph.cardinalities[variable]):
            own[state] = 0.0
        for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
            factor = graph.factors[graph.edges[slot]]
            before = log_potential(graph, factor, states)
            for state in range(graph.cardinalities[variable]):
                states[variable] = state
                own[state] += log_potential(graph, factor, states) - before
            states[variable] = current


def decode(graph: Wiring, order: Ints, to_factors: Floats) -> Ints:
    """Fix the variables one by one, each to its best state given those already fixed.

    A factor sees a fixed variable's state and any other variable's message. On a tree, with
    max-product messages and a connected order, this is a maximum even when max-marginals tie.
    """
    states = np.full(len(graph.cardinalities), -1, np.int64)
    largest = int(np.diff(graph.table_offsets).max(initial=1))
    scores = np.empty(graph.cardinalities.max())
    _decode(
        graph, order, to_factors, states, scores, np.empty(largest, np.int64), np.empty(largest)
    )
    return states


@scalar_kernel
def _decode(
    graph: Wiring,
    order: Ints,
    to_factors: Floats,
    states: Ints,
    scores: Floats,
    entries: Ints,
    weights: Floats,
) -> None:
    for variable in order:
        size = graph.cardinalities[variable]
        for state in range(size):
            scores[state] = 0.0
        for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
            factor = graph.factors[graph.edges[slot]]
            # List the entries that agree with the fixed states, and the messages' sum at each.
            first, own_stride, stride, count = graph.table_offsets[factor], 0, 1, 1
            entries[0], weights[0] = 0, 0.0
            for edge in range(
                graph.scope_offsets[factor + 1] - 1, graph.scope_offsets[factor] - 1, -1
            ):
                other = graph.scopes[edge]
                if other == variable:
                    own_stride = stride
                elif states[other] >= 0:
                    first += stride * states[other]
                else:
                    for state in range(graph.cardinalities[other] - 1, -1, -1):
                        message = to_factors[graph.message_offsets[edge] + state]
                        for known in range(count):
                            entries[state * count + known] = entries[known] + stride * state
                            weights[state * count + known] = weights[known] + message
                    count *= graph.cardinalities[other]
                stride *= graph.cardinalities[other]
            for state in range(size):
                best, start = -np.inf, first + state * own_stride
                for known in range(count):
                    best = max(best, graph.log_tables[start + entries[known]] + weights[known])
                scores[state] += best
        chosen = 0
        for state in range(1, size):
            if scores[state] > scores[chosen]:
                chosen = state
        states[variable] = chosen


@scalar_kernel
def decode_odds(
    graph: Wiring, order: Ints, starts: NDArray[np.uint32], incoming: Floats, states: Ints
) -> None:
    """As `decode`, for bits in pairs, straight from the log-odds that the factors sent.

    Those to a variable start at `incoming[starts[variable]]`. States not yet fixed are -1.
    """
    for variable in order:
        odds, source = 0.0, index(starts[variable])
        for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
            edge = graph.edges[index(slot)]
            factor = graph.factors[index(edge)]
            first_edge, entry = graph.scope_offsets[factor], graph.table_offsets[factor]
            if graph.scope_offsets[factor + 1] - first_edge == 1:
                odds += graph.log_tables[index(entry + 1)] - graph.log_tables[index(entry)]
                continue
            side = edge - first_edge
            other = states[index(graph.scopes[index(first_edge + 1 - side)])]
            if other < 0:
                odds += incoming[source]
            else:
                entry += other * (1 + side)
                odds += graph.log_tables[index(entry + 2 - side)] - graph.log_tables[index(entry)]
            source += index(1)
        states[variable] = odds > 0


def bethe_log_partition(graph: Wiring, to_factors: Floats, beliefs: Floats) -> float:
    """log Z ~ sum_a E_a[log f_a - log b_a] + sum_i (d_i - 1) E_i[log b_i], exact on trees.

    b_a and b_i are the beliefs of a factor and a variable, and d_i is the variable's degree
    (Yedidia, Freeman and Weiss, "Constructing free-energy approximations and generalized belief
    propagation algorithms").
    """
    largest = int(np.diff(graph.table_offsets).max(initial=1))
    extra_edges = np.repeat(np.diff(graph.edge_offsets) - 1, graph.cardinalities)
    logs = np.log(beliefs, out=np.zeros_like(beliefs), where=beliefs > 0)
    factor_terms = _factor_terms(graph, to_factors, np.empty(largest))
    return float(factor_terms + (extra_edges * beliefs * logs).sum())


@scalar_kernel
def _factor_terms(graph: Wiring, to_factors: Floats, weights: Floats) -> float:
    total = 0.0
    for factor in range(len(graph.scope_offsets) - 1):
        count, weights[0] = 1, 0.0
        for edge in range(graph.scope_offsets[factor + 1] - 1, graph.scope_offsets[factor] - 1, -1):
            size = graph.cardinalities[graph.scopes[edge]]
            for state in range(size - 1, -1, -1):
                message = to_factors[graph.message_offsets[edge] + state]
                for known in range(count):
                    weights[state * count + known] = weights[known] + message
            count *= size
        table = graph.log_tables[graph.table_offsets[factor] :]
        peak = -np.inf
        for entry in range(count):
            peak = max(peak, table[entry] + weights[entry])
        mass = energy = 0.0
        for entry in range(count):
            log_belief = table[entry] + weights[entry] - peak
            belief = np.exp(log_belief)
            if belief > 0:
                mass += belief
                energy += belief * (table[entry] - log_belief)
        total += energy / mass + np.log(mass)
    return total


@scalar_kernel
def level(graph: Wiring, totals: Floats, likeliest: Ints) -> None:
    """Shift each variable's totals so that the largest is 0, and note the state that has it."""
    for variable in range(len(likeliest)):
        own = totals[graph.state_offsets[variable] : graph.state_offsets[variable + 1]]
        best = 0
        for state in range(1, len(own)):
            if own[state] > own[best]:
                best = state
        likeliest[variable], peak = best, own[best]
        for state in range(len(own)):
            own[state] -= peak
