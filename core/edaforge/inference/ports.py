"""Nodes and ports: building them, and finding those that the user names."""

from __future__ import annotations

import re
from numbers import Integral
from typing import Any

import numpy as np

from edaforge.inference.answer import node_name
from edaforge.inference.node_updates import Ports
from edaforge.models.graph_compiling import scalar_kernel
from edaforge.models.wiring import Floats, Ints, Wiring
from edaforge.support.errors import InputError


def ports_of(graph: Wiring) -> tuple[Ports, Floats]:
    """The ports, and first messages: uniform, but a factor of one variable shows its table."""
    edges = len(graph.scopes)
    ports = Ports(
        len(graph.cardinalities),
        graph.cardinalities,
        np.concatenate([graph.edge_offsets[:-1], graph.scope_offsets + edges]),
        np.empty(2 * edges, np.int64),
        np.empty(2 * edges, np.int64),
        np.zeros(2 * edges + 1, np.int64),
        graph.table_offsets,
        graph.log_tables,
    )
    sent = np.zeros(2 * graph.message_offsets[-1])
    _connect(graph, ports, sent)
    return ports, sent


@scalar_kernel
def _connect(graph: Wiring, ports: Ports, sent: Floats) -> None:
    edges = len(graph.scopes)
    for port in range(2 * edges):
        edge = graph.edges[port] if port < edges else port - edges
        variable, factor = graph.scopes[edge], graph.factors[edge]
        ports.message_at[port + 1] = ports.message_at[port] + graph.cardinalities[variable]
        if port < edges:
            ports.nodes[port], ports.nodes[edges + edge] = variable, ports.variables + factor
            ports.peers[port], ports.peers[edges + edge] = edges + edge, port
        elif graph.scope_offsets[factor + 1] - graph.scope_offsets[factor] == 1:
            table = graph.log_tables[graph.table_offsets[factor] : graph.table_offsets[factor + 1]]
            peak = -np.inf
            for value in table:
                peak = max(peak, value)
            for state in range(len(table)):
                sent[ports.message_at[port] + state] = table[state] - peak


@scalar_kernel
def read_out(ports: Ports, sent: Floats, totals: Floats, to_factors: Floats) -> None:
    """Equation 6 for each variable, and the replies that go with it, in the order of the edges."""
    row, half = 0, len(to_factors)
    for variable in range(ports.variables):
        first, last = ports.port_at[variable], ports.port_at[variable + 1]
        for state in range(ports.cardinalities[variable]):
            before = after = 0.0
            for port in range(first, last):
                at = ports.message_at[ports.peers[port]] + state
                to_factors[at - half] = before
                before += sent[at]
            for port in range(last - 1, first - 1, -1):
                at = ports.message_at[ports.peers[port]] + state
                to_factors[at - half] += after
                after += sent[at]
            totals[row] = before
            row += 1


def named_nodes(ports: Ports, names: Any) -> Ints:
    """The numbers of the nodes that a name, a group or a list of these stands for."""
    size, total = ports.variables, len(ports.port_at) - 1
    groups = {"all": (0, total), "variables": (0, size), "factors": (size, total)}
    found = [np.empty(0, np.int64)]
    for name in names if isinstance(names, list | tuple | set | range | np.ndarray) else [names]:
        word = f"x{name}" if isinstance(name, Integral) else str(name).strip().lower()
        if word in groups:
            found.append(np.arange(*groups[word]))
            continue
        start, stop = groups["factors" if word.startswith("f") else "variables"]
        if not re.fullmatch(r"[xf][0-9]{1,18}", word) or start + int(word[1:]) >= stop:
            raise InputError(
                f"There is no node {name!r}. Variables are x0 to x{size - 1}, "
                f"and factors f0 to f{total - size - 1}."
            )
        found.append(np.array([start + int(word[1:])]))
    return np.unique(np.concatenate(found))


def named_ports(ports: Ports, nodes: Ints, own_ports: Ints, neighbours: Any) -> np.ndarray:
    """Which of `own_ports`, the ports of `nodes`, lead to these neighbours of all of them."""
    if isinstance(neighbours, str) and neighbours.strip().lower() == "all":
        return np.ones(len(own_ports), np.bool_)
    others = named_nodes(ports, neighbours)
    ends = ports.nodes[ports.peers[own_ports]]
    chosen = np.isin(ends, others)
    if chosen.sum() < len(nodes) * len(others):
        holders = ports.nodes[own_ports]
        reached = np.bincount(holders[chosen], minlength=len(ports.port_at))[nodes]
        node = nodes[reached.argmin()]
        stranger = np.setdiff1d(others, ends[holders == node])[0]
        first, second = (node_name(each, ports.variables) for each in (stranger, node))
        raise InputError(f"{first} is not a neighbour of {second}.")
    return chosen
