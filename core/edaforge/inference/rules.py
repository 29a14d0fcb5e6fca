"""The per-node rules of section 3.1.1, fired in rounds so that every run is the same."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edaforge.inference.node_updates import EXHAUSTED, Ports, Traffic
from edaforge.inference.ports import named_nodes, named_ports
from edaforge.inference.settings import Settings
from edaforge.models.arrays import offsets_of
from edaforge.models.graph_compiling import scalar_kernel
from edaforge.models.wiring import Flags, Ints, runs


class Rules(NamedTuple):
    """One row for each rule of each node, with one cell for each of that node's ports."""

    nodes: Ints
    counts: Ints  # 0 for a set rule
    tallies: Ints
    cell_at: Ints
    awaits: Flags
    sends: Flags
    heard: Flags
    opening: Flags  # per port: it sends in the first round


def compile_rules(ports: Ports, settings: Settings) -> Rules:
    """A node with no rule answers all of its neighbours once it has heard from all of them."""
    degrees = np.diff(ports.port_at)
    unruled, opening = degrees > 0, np.zeros(len(ports.peers), np.bool_)
    rows = []
    for rule in settings.rules:
        nodes = named_nodes(ports, rule.nodes)
        own = runs(ports.port_at[nodes], degrees[nodes])
        awaits = named_ports(ports, nodes, own, "all" if rule.receive is None else rule.receive)
        sends = named_ports(ports, nodes, own, "all" if rule.send is None else rule.send)
        if awaits.any():
            rows.append((nodes, np.full(len(nodes), rule.count or 0), awaits, sends))
            unruled[nodes] = False
        else:
            opening[own[sends]] = True
    everyone = np.ones(degrees[unruled].sum(), np.bool_)
    rows.append((np.flatnonzero(unruled), np.zeros(unruled.sum(), np.int64), everyone, everyone))
    if settings.start is not None:
        opening |= np.isin(ports.nodes, named_nodes(ports, settings.start))
    elif not opening.any():
        opening = (ports.nodes < ports.variables) | (degrees[ports.nodes] == 1)
    nodes, counts, awaits, sends = (np.concatenate(column) for column in zip(*rows, strict=True))
    cell_at = offsets_of(degrees[nodes])
    return Rules(
        nodes, counts, np.zeros_like(counts), cell_at, awaits, sends, np.zeros_like(sends), opening
    )


@scalar_kernel
def trigger(ports: Ports, rules: Rules, rows: Ints, traffic: Traffic) -> None:
    """Show these rules their nodes' new messages one at a time, and mark the ports then due."""
    for row in rows:
        node, first_cell = rules.nodes[row], rules.cell_at[row]
        if traffic.status[node] == EXHAUSTED:
            continue
        first, degree = ports.port_at[node], rules.cell_at[row + 1] - first_cell
        awaited = 0
        for cell in range(first_cell, first_cell + degree):
            awaited += rules.awaits[cell]
        for side in range(degree):
            cell, count = first_cell + side, rules.counts[row]
            if not (traffic.arrived[first + side] and rules.awaits[cell]):
                continue
            rules.tallies[row] += count > 0 or not rules.heard[cell]
            rules.heard[cell] = True
            if rules.tallies[row] == (count if count > 0 else awaited):
                rules.tallies[row] = 0
                for other in range(degree):
                    heard = rules.heard[first_cell + other]
                    traffic.due[first + other] |= (
                        not heard if count > 0 else rules.sends[first_cell + other]
                    )
                    rules.heard[first_cell + other] = False
