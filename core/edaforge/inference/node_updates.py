"""Propagation node by node, in logs, with each node's own stopping criteria.

Variable i is node i and factor a is node n + a. A port is one end of an edge. A node's ports
are consecutive, and so are the messages that it last sent from them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edaforge.inference.lanes import larger
from edaforge.models.graph_compiling import helper, index, inline, scalar_kernel
from edaforge.models.wiring import Flags, Floats, Ints

SILENT, RUNNING, STABLE, CYCLING, EXHAUSTED = range(5)

Status = NDArray[np.int8]


class Ports(NamedTuple):
    """The graph, the same from a variable's side as from a factor's."""

    variables: int
    cardinalities: Ints
    port_at: Ints  # node -> its ports
    nodes: Ints  # port -> node
    peers: Ints  # port -> the port at the other end
    message_at: Ints  # port -> its states in `sent`
    table_offsets: Ints
    log_tables: Floats


class Criteria(NamedTuple):
    """How nodes compute, and when they stop."""

    maximise: bool
    width: int  # 2 if every variable is binary, else 0
    damping: float
    floor: float  # no log-message falls below this
    tolerance: float
    comparisons: int
    cache_size: int
    max_messages: int


class Traffic(NamedTuple):
    """Everything that changes as the nodes fire."""

    sent: Floats
    fixed: Flags  # per port: its message never changes
    due: Flags  # per port: it sends when its node next fires
    arrived: Flags  # per port: a message has come that no rule has seen yet
    stale: Flags  # per node: firing could change its messages
    fired: Ints
    status: Status
    streaks: Ints  # per node: how many firings running changed nothing
    cache: Floats  # a ring of past versions of `sent`
    new: Floats
    room: Floats


@scalar_kernel
def sweep(
    ports: Ports, criteria: Criteria, traffic: Traffic, nodes: Ints, iterations: int
) -> tuple[int, bool, float]:
    """Fire the nodes in turn, over and over, until all have stopped.

    Returns the iterations done, whether any node still runs, and the last one's largest change.
    """
    done, running, largest = 0, True, 0.0
    while done < iterations and running:
        done, running, largest = done + 1, False, 0.0
        for node in nodes:
            if traffic.status[node] != EXHAUSTED and _is_due(ports, traffic, node):
                change = 0.0
                if traffic.stale[node] and criteria.width == 2:
                    # With the width as a constant, the compiler unrolls the loops over states.
                    change = _send(ports, criteria, traffic, node, np.int64(2))
                elif traffic.stale[node]:
                    change = _send(ports, criteria, traffic, node, np.int64(0))
                largest = larger(largest, change)
                _record(ports, criteria, traffic, node, change)
        # One running node is enough to go on, so the others need no search for a cycle yet.
        for node in nodes:
            if running:
                break
            running = traffic.status[node] <= RUNNING and not _cycles(
                ports, criteria, traffic, node
            )
    return done, running, largest


@scalar_kernel
def mark_cycles(
    ports: Ports, criteria: Criteria, traffic: Traffic, nodes: Ints, status: Status
) -> None:
    """Write the nodes' status, with CYCLING for those that only seem to be running."""
    for position, node in enumerate(nodes):
        status[position] = traffic.status[node]
        if status[position] == RUNNING and _cycles(ports, criteria, traffic, node):
            status[position] = CYCLING


@inline
def _is_due(ports: Ports, traffic: Traffic, node: int) -> bool:
    port, last = ports.port_at[node], ports.port_at[node + 1]
    while port < last and not traffic.due[port]:
        port += 1
    return port < last  # type: ignore[no-any-return]


@inline
def _start(ports: Ports, port: int, width: int) -> int:
    """Where a port's message starts. `width` is the length of every message, or else 0."""
    return port * width if width else ports.message_at[np.uint64(port)]


@inline
def _size(ports: Ports, port: int, width: int) -> int:
    return width if width else _start(ports, port + 1, width) - _start(ports, port, width)


@inline
def _send(ports: Ports, criteria: Criteria, traffic: Traffic, node: int, width: int) -> float:
    first, last = ports.port_at[node], ports.port_at[node + 1]
    if node < ports.variables:
        _multiply(ports, traffic, first, last, width)
    else:
        _marginalise(ports, traffic, node, criteria.maximise, width)
    damping = criteria.damping if node >= ports.variables and last - first > 1 else 0.0
    largest, stale, sent, new = 0.0, False, traffic.sent, traffic.new
    for port in range(first, last):
        if traffic.fixed[index(port)] or not traffic.due[index(port)]:
            stale |= not traffic.fixed[index(port)]
            continue
        start, size = _start(ports, port, width), _size(ports, port, width)
        own = start - _start(ports, first, width)
        peak, change = -np.inf, 0.0
        for state in range(size):
            peak = larger(peak, new[index(own + state)])
        for state in range(size):
            target = larger(new[index(own + state)] - peak, criteria.floor)
            step = sent[index(start + state)] - target
            change = larger(change, abs(step))
            sent[index(start + state)] = target + damping * step
        traffic.stale[index(ports.nodes[index(ports.peers[index(port)])])] |= change > 0
        largest = larger(largest, change)
    traffic.stale[node] = stale or damping * largest > 0
    return largest


@inline
def _multiply(ports: Ports, traffic: Traffic, first: int, last: int, width: int) -> None:
    """Equation 3, as the sum of the messages before a port plus the sum of those after it."""
    size, sent, new, running = _size(ports, first, width), traffic.sent, traffic.new, traffic.room
    for state in range(size):
        new[state] = running[state] = 0.0
    for port in range(first, last - 1):
        incoming, own = _start(ports, ports.peers[index(port)], width), (port - first) * size
        for state in range(size):
            new[index(own + size + state)] = new[index(own + state)] + sent[index(incoming + state)]
    for port in range(last - 1, first, -1):
        incoming, own = _start(ports, ports.peers[index(port)], width), (port - first) * size
        for state in range(size):
            running[state] += sent[index(incoming + state)]
            new[index(own - size + state)] += running[state]


@inline
def _marginalise(ports: Ports, traffic: Traffic, node: int, maximise: bool, width: int) -> None:
    """Equations 4 and 5, in time linear in the table, as for a tile."""
    first, last = ports.port_at[node], ports.port_at[node + 1]
    room, sent = traffic.room, traffic.sent
    start, rows = np.int64(0), np.int64(1)  # literals would have `_inner` compiled again
    room[0] = 0.0
    for port in range(first, last - 1):
        incoming, size = _start(ports, ports.peers[index(port)], width), _size(ports, port, width)
        for row in range(rows):
            prefix, longer = room[index(start + row)], start + rows + row * size
            for state in range(size):
                room[index(longer + state)] = prefix + sent[index(incoming + state)]
        start, rows = start + rows, rows * size
    table, entry = ports.log_tables, ports.table_offsets[node - ports.variables]
    shorter = start + rows
    for port in range(last - 1, first - 1, -1):
        incoming, size = _start(ports, ports.peers[index(port)], width), _size(ports, port, width)
        own = _start(ports, port, width) - _start(ports, first, width)
        for state in range(size):
            traffic.new[index(own + state)] = _inner(
                table, entry + state, size, room, start, rows, maximise
            )
        if port > first:
            for row in range(rows):
                room[index(shorter + row)] = _inner(
                    table, entry + row * size, np.int64(1), sent, incoming, size, maximise
                )
            table, entry, rows = room, shorter, rows // _size(ports, port - 1, width)
            start -= rows


@inline
def _inner(
    table: Floats, entry: int, stride: int, weights: Floats, start: int, count: int, maximise: bool
) -> float:
    """The maximum, or the log-sum-exp, of table[entry + k stride] + weights[start + k]."""
    peak = -np.inf
    for item in range(count):
        peak = larger(peak, table[index(entry + item * stride)] + weights[index(start + item)])
    if maximise or peak == -np.inf or count == 1:
        return peak
    mass = 0.0
    for item in range(count):
        mass += np.exp(table[index(entry + item * stride)] + weights[index(start + item)] - peak)
    return peak + np.log(mass)  # type: ignore[no-any-return]


@inline
def _record(ports: Ports, criteria: Criteria, traffic: Traffic, node: int, change: float) -> None:
    """Apply the criteria. Only exhaustion is final: a node whose input moves runs again."""
    streak = traffic.streaks[node] + 1 if change < criteria.tolerance else 0
    if criteria.cache_size:
        slot = traffic.cache[traffic.fired[node] % criteria.cache_size]
        for item in range(
            ports.message_at[ports.port_at[node]], ports.message_at[ports.port_at[node + 1]]
        ):
            slot[index(item)] = traffic.sent[index(item)]
    traffic.streaks[node] = streak
    traffic.fired[node] += 1
    traffic.status[node] = STABLE if streak >= criteria.comparisons else RUNNING
    if traffic.fired[node] >= criteria.max_messages:
        traffic.status[node] = EXHAUSTED


@helper
def _cycles(ports: Ports, criteria: Criteria, traffic: Traffic, node: int) -> bool:
    """Whether, for some period, the last `comparisons` messages, and a whole period, repeat."""
    start, stop = ports.message_at[ports.port_at[node]], ports.message_at[ports.port_at[node + 1]]
    newest, cached = traffic.fired[node] - 1, min(traffic.fired[node], criteria.cache_size)
    for period in range(2, min(cached - criteria.comparisons, cached // 2) + 1):
        age, needed, alike = 0, max(criteria.comparisons, period), True
        while alike and age < needed:
            later = traffic.cache[(newest - age) % criteria.cache_size]
            earlier = traffic.cache[(newest - age - period) % criteria.cache_size]
            for item in range(start, stop):
                alike &= abs(later[item] - earlier[item]) < criteria.tolerance
            age += 1
        if alike:
            return True
    return False
