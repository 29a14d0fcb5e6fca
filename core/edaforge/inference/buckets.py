"""Bucket elimination in logs (Dechter, "Bucket elimination: a unifying framework for reasoning").

Step s eliminates order[s]. Its joint table adds the factors and the earlier steps' messages that
mention that variable, and its own message is a table over the other variables, its separator.
Variables outside the order are clamped to `states`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.inference.lanes import larger
from edaforge.inference.ordering import Cost
from edaforge.models.graph_compiling import helper, inline, kernel, scalar_kernel, view
from edaforge.models.potentials import entry_at, log_potential, scope_of
from edaforge.models.wiring import Floats, Ints, Wiring

CLAMPED = np.iinfo(np.int64).max


class Buckets(NamedTuple):
    """Room for one elimination."""

    order: Ints
    states: Ints
    step_of: Ints  # per variable
    strides: Ints  # per variable, all 0 between uses
    first_child: Ints
    next_sibling: Ints
    separator_at: Ints
    separators: Ints
    message_at: Ints
    messages: Floats
    joint: Floats  # the eliminated variable runs slowest
    entries: Ints  # an entry of the separator -> an entry of the table at hand


def buckets_for(order: Ints, states: Ints, cost: Cost) -> Buckets:
    """Room to eliminate in this order."""
    step_of = np.full(len(states), CLAMPED)
    step_of[order] = np.arange(len(order))
    return Buckets(
        order,
        states,
        step_of,
        np.zeros(len(states), np.int64),
        np.full(len(order), -1),
        np.empty(len(order), np.int64),
        np.zeros(len(order) + 1, np.int64),
        np.empty(cost.separators, np.int64),
        np.zeros(len(order) + 1, np.int64),
        np.empty(int(cost.stored)),
        np.empty(int(cost.largest)),
        np.empty(int(cost.largest), np.int64),
    )


@kernel
def eliminate(graph: Wiring, buckets: Buckets, fields: Floats, maximise: bool) -> tuple[float, int]:
    """Pass messages up, with `fields` added to the states. Returns the total, and the work."""
    total, work = 0.0, 0
    for step in range(len(buckets.order)):
        variable = buckets.order[step]
        size = _find_separator(graph, buckets, step)
        work += _join(graph, buckets, fields, step)
        message = buckets.messages[buckets.message_at[step] : buckets.message_at[step + 1]]
        _reduce(buckets.joint[: size * graph.cardinalities[variable]], message, maximise)
        parent = CLAMPED
        for member in _separator(buckets, step):
            parent = min(parent, buckets.step_of[member])
        if parent == CLAMPED:
            total += message[0]
        else:
            buckets.next_sibling[step] = buckets.first_child[parent]
            buckets.first_child[parent] = step
    return total, work


@inline
def _reduce(joint: Floats, message: Floats, maximise: bool) -> None:
    """Maximise or sum out the slowest axis."""
    size = len(message)
    for start in range(0, len(joint), size):
        row = joint[start:]
        for entry in range(size):
            message[entry] = larger(row[entry], message[entry] if start else -np.inf)
    for entry in range(0 if maximise else size):
        peak, mass = message[entry], 0.0
        for other in range(entry, len(joint), size):
            mass += 1.0 if joint[other] == peak else np.exp(joint[other] - peak)
        message[entry] = peak + np.log(mass)


@view
def _separator(buckets: Buckets, step: int) -> Ints:
    return buckets.separators[buckets.separator_at[step] : buckets.separator_at[step + 1]]


@inline
def _belongs(buckets: Buckets, scope: Ints, step: int) -> bool:
    earliest = CLAMPED
    for variable in scope:
        earliest = min(earliest, buckets.step_of[variable])
    return earliest == step


@inline
def _gather(buckets: Buckets, scope: Ints, step: int, end: int) -> int:
    for variable in scope:
        if step < buckets.step_of[variable] < CLAMPED and buckets.strides[variable] == 0:
            buckets.strides[variable], buckets.separators[end] = 1, variable
            end += 1
    return end


@helper
def _find_separator(graph: Wiring, buckets: Buckets, step: int) -> int:
    variable, end = buckets.order[step], buckets.separator_at[step]
    child = buckets.first_child[step]
    while child >= 0:
        end = _gather(buckets, _separator(buckets, child), step, end)
        child = buckets.next_sibling[child]
    for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
        scope = scope_of(graph, graph.factors[graph.edges[slot]])
        if _belongs(buckets, scope, step):
            end = _gather(buckets, scope, step, end)
    buckets.separator_at[step + 1], size = end, 1
    for member in _separator(buckets, step):
        buckets.strides[member] = 0
        size *= graph.cardinalities[member]
    buckets.message_at[step + 1] = buckets.message_at[step] + size
    return size


@helper
def _align(graph: Wiring, buckets: Buckets, scope: Ints, step: int) -> int:
    """Fill `entries` for a table over `scope`. Returns the eliminated variable's stride."""
    index, strides, stride = buckets.entries, buckets.strides, 1
    index[0] = 0
    for axis in range(len(scope) - 1, -1, -1):
        if buckets.step_of[scope[axis]] == CLAMPED:
            index[0] += stride * buckets.states[scope[axis]]
        else:
            strides[scope[axis]] = stride
        stride *= graph.cardinalities[scope[axis]]
    separator, count = _separator(buckets, step), 1
    for axis in range(len(separator) - 1, -1, -1):
        member = separator[axis]
        stride, longer = strides[member], index[count:]
        for entry in range(count * (graph.cardinalities[member] - 1)):
            longer[entry] = index[entry] + stride
        count *= graph.cardinalities[member]
        strides[member] = 0
    stride, strides[buckets.order[step]] = strides[buckets.order[step]], 0
    return stride


@helper
def _add(graph: Wiring, buckets: Buckets, scope: Ints, table: Floats, step: int) -> None:
    stride = _align(graph, buckets, scope, step)
    size = buckets.message_at[step + 1] - buckets.message_at[step]
    for state in range(graph.cardinalities[buckets.order[step]]):
        row, part = buckets.joint[state * size :], table[state * stride :]
        for entry in range(size):
            row[entry] += part[np.uint64(buckets.entries[entry])]


@helper
def _join(graph: Wiring, buckets: Buckets, fields: Floats, step: int) -> int:
    variable, tables = buckets.order[step], 1
    size = buckets.message_at[step + 1] - buckets.message_at[step]
    for state in range(graph.cardinalities[variable]):
        row, field = buckets.joint[state * size :], fields[graph.state_offsets[variable] + state]
        for entry in range(size):
            row[entry] = field
    child = buckets.first_child[step]
    while child >= 0:
        _add(
            graph,
            buckets,
            _separator(buckets, child),
            buckets.messages[buckets.message_at[child] :],
            step,
        )
        child, tables = buckets.next_sibling[child], tables + 1
    for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
        factor = graph.factors[graph.edges[slot]]
        if _belongs(buckets, scope_of(graph, factor), step):
            _add(
                graph,
                buckets,
                scope_of(graph, factor),
                graph.log_tables[graph.table_offsets[factor] :],
                step,
            )
            tables += 1
    return tables * (size * graph.cardinalities[variable] + 40)  # type: ignore[no-any-return]


@scalar_kernel
def choose_states(graph: Wiring, buckets: Buckets, fields: Floats) -> None:
    """After `eliminate`, set each variable to its best state given the later ones."""
    states = buckets.states
    for step in range(len(buckets.order) - 1, -1, -1):
        variable, chosen, best = buckets.order[step], 0, -np.inf
        for state in range(graph.cardinalities[variable]):
            states[variable], value = state, fields[graph.state_offsets[variable] + state]
            child = buckets.first_child[step]
            while child >= 0:
                entry = entry_at(graph, _separator(buckets, child), states)
                value += buckets.messages[buckets.message_at[child] + entry]
                child = buckets.next_sibling[child]
            for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
                factor = graph.factors[graph.edges[slot]]
                if _belongs(buckets, scope_of(graph, factor), step):
                    value += log_potential(graph, factor, states)
            if value > best:
                chosen, best = state, value
        states[variable] = chosen


@kernel
def distribute(
    graph: Wiring, buckets: Buckets, fields: Floats, maximise: bool, room: Floats, marginals: Floats
) -> None:
    """After `eliminate`, pass messages down, and write the logs of the (max-)marginals.

    A step's message is replaced by the separator's marginal divided by it, where 0 / 0 is 0.
    """
    for step in range(len(buckets.order) - 1, -1, -1):
        variable = buckets.order[step]
        count, size = (
            graph.cardinalities[variable],
            buckets.message_at[step + 1] - buckets.message_at[step],
        )
        down = buckets.messages[buckets.message_at[step] :]
        if len(_separator(buckets, step)) == 0:
            down[0] = -down[0]
        _join(graph, buckets, fields, step)
        for state in range(count):
            row, total = buckets.joint[state * size :], -np.inf if maximise else 0.0
            for entry in range(size):
                row[entry] = (
                    row[entry] + down[entry] if maximise else np.exp(row[entry] + down[entry])
                )
                total = larger(total, row[entry]) if maximise else total + row[entry]
            marginals[graph.state_offsets[variable] + state] = total if maximise else np.log(total)
        child = buckets.first_child[step]
        while child >= 0:
            up = buckets.messages[buckets.message_at[child] : buckets.message_at[child + 1]]
            stride = _align(graph, buckets, _separator(buckets, child), step)
            for entry in range(len(up)):
                room[entry] = -np.inf if maximise else 0.0
            for state in range(count):
                row, part = buckets.joint[state * size :], room[state * stride :]
                for entry in range(size):
                    at = np.uint64(buckets.entries[entry])
                    part[at] = larger(part[at], row[entry]) if maximise else part[at] + row[entry]
            for entry in range(len(up)):
                if up[entry] > -np.inf:
                    up[entry] = (room[entry] if maximise else np.log(room[entry])) - up[entry]
            child = buckets.next_sibling[child]
