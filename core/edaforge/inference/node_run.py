"""Propagation node by node, in one part or many.

An iteration has two phases: the variables fire, then the factors. After each, the messages on
edges between two parts cross. The sequential schedule has no phases, and stays in one part.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from edaforge.inference.answer import Reason, name_some, node_name
from edaforge.inference.node_updates import (
    CYCLING,
    EXHAUSTED,
    SILENT,
    STABLE,
    Criteria,
    Ports,
    Traffic,
    mark_cycles,
    sweep,
)
from edaforge.inference.ports import named_nodes, named_ports, ports_of, read_out
from edaforge.inference.restriction import Restricted
from edaforge.inference.rules import Rules, compile_rules, trigger
from edaforge.inference.runs import Messages, Owners, Run, iterations_per_call, partition
from edaforge.inference.settings import Settings
from edaforge.models.wiring import Flags, Floats, Ints, runs
from edaforge.parallel.backend import Backend, Mail, Team
from edaforge.support.errors import InputError

_SECONDS_PER_ENTRY = 1e-8
_MAX_CACHED = 2**29
_STATUS_NAMES = np.array(["silent", "running", "stable", "cycle", "max_messages"], object)


class Share(NamedTuple):
    """What a part is built from. Parts copy what they change."""

    ports: Ports
    criteria: Criteria
    sent: Floats
    fixed: Flags
    held: Ints  # ports that keep their initial message through the first iteration
    rules: Rules | None
    order: Ints  # the nodes that have edges, as they fire
    owners: Owners | None = None  # per node; None if there is one part and no need for phases
    part: int = 0


@contextmanager
def node_run(
    restricted: Restricted, settings: Settings, damping: float, sequential: bool, backend: Backend
) -> Iterator[Run]:
    """A run whose parts live on the backend's workers."""
    graph = restricted.graph
    ports, sent = ports_of(graph.wiring)
    if len(sent) * settings.cache_size > _MAX_CACHED:
        raise InputError(
            f"cache_size={settings.cache_size} needs over {_MAX_CACHED >> 27} GB on this graph."
        )
    floor = -np.inf
    if graph.has_zeros or settings.sets_messages:
        floor = -1000 - graph.spread.total  # out of reach of any message on a tree
    criteria = Criteria(
        settings.maximise,
        2 if graph.cardinalities.min() == 2 == graph.cardinalities.max() else 0,
        damping,
        floor,
        settings.tolerance,
        settings.comparisons,
        settings.cache_size,
        settings.max_messages or 2**62,
    )
    initial = _set_messages(ports, sent, restricted, settings.initial_messages, floor)
    fixed = np.zeros(len(ports.peers), np.bool_)
    fixed[_set_messages(ports, sent, restricted, settings.fixed_messages, floor)] = True
    held = initial[(initial < len(fixed) // 2) & ~fixed[initial]]
    rules = compile_rules(ports, settings) if settings.has_rules else None
    connected = ports.port_at[1:] > ports.port_at[:-1]
    seconds = len(graph.log_tables) * _SECONDS_PER_ENTRY
    if sequential:
        outwards = graph.traversal.nodes[connected[graph.traversal.nodes]]
        order, parts = np.concatenate([outwards[::-1], outwards]), 1
    else:
        order, (parts, owners) = np.flatnonzero(connected), partition(graph, backend, seconds / 2)
    share = Share(ports, criteria, sent, fixed, held, rules, order)
    if parts > 1 or rules is not None:
        first_edges = np.minimum(graph.scope_offsets[:-1], len(graph.scopes) - 1)
        factor_owners = owners[graph.scopes[first_edges]] if len(order) else owners[:0]
        share = share._replace(owners=np.concatenate([owners, factor_owners]))
    with backend.host(NodePart, [share._replace(part=part) for part in range(parts)]) as team:
        yield NodeRun(team, share, iterations_per_call(seconds))


def _set_messages(
    ports: Ports, sent: Floats, restricted: Restricted, given: Any, floor: float
) -> Ints:
    """Write the user's messages, and return their ports."""
    changed, starts = [], restricted.original.wiring.state_offsets
    for sender, receiver, values in given:
        nodes = named_nodes(ports, sender)
        own = runs(ports.port_at[nodes], ports.port_at[nodes + 1] - ports.port_at[nodes])
        for port in own[named_ports(ports, nodes, own, receiver)]:
            variable = min(ports.nodes[port], ports.nodes[ports.peers[port]])
            alive = restricted.alive[starts[variable] : starts[variable + 1]]
            try:
                message = np.asarray(values, np.float64)
            except (TypeError, ValueError):
                message = np.empty(0)
            valid = message.shape == alive.shape and ((message >= 0) & (message < np.inf)).all()
            if not valid or not message[alive].any():
                raise InputError(
                    f"The message from {sender} to {receiver} needs {len(alive)} finite values, "
                    "none negative, and a positive one for some possible state."
                )
            with np.errstate(divide="ignore"):
                logs = np.log(message[alive])
            sent[ports.message_at[port] : ports.message_at[port + 1]] = np.maximum(
                logs - logs.max(), floor
            )
            changed.append(port)
    return np.array(changed, np.int64)


def _traffic(share: Share) -> Traffic:
    ports, cache_size = share.ports, share.criteria.cache_size
    nodes, node_starts = len(ports.port_at) - 1, ports.message_at[ports.port_at]
    largest_table = (ports.table_offsets[1:] - ports.table_offsets[:-1]).max(initial=1)
    most_ports = (ports.port_at[1:] - ports.port_at[:-1])[ports.variables :].max(initial=0)
    traffic = Traffic(
        share.sent.copy(),
        share.fixed.copy(),
        np.full(len(ports.peers), share.rules is None),
        np.zeros(len(ports.peers), np.bool_),
        np.ones(nodes, np.bool_),
        np.zeros(nodes, np.int64),
        np.full(nodes, STABLE, np.int8),
        np.zeros(nodes, np.int64),
        np.empty((cache_size, len(share.sent))),
        np.empty((node_starts[1:] - node_starts[:-1]).max()),
        # Prefixes at least double, except across variables of one state.
        np.empty(largest_table * (3 if ports.cardinalities.min() > 1 else most_ports + 2) + 1),
    )
    traffic.status[share.order] = SILENT
    traffic.fixed[share.held] = True
    return traffic


class Side(NamedTuple):
    """A part's variables or its factors."""

    nodes: Ints
    ports: Ints
    rule_rows: Ints


class NodePart:
    """One worker's nodes."""

    def __init__(self, share: Share) -> None:
        self.share, self.traffic = share, _traffic(share)
        if share.owners is None:
            return
        ports, owners, rules = share.ports, share.owners, share.rules
        self.rules = rules and rules._replace(
            tallies=rules.tallies.copy(), heard=rules.heard.copy()
        )
        own = share.order[owners[share.order] == share.part]
        self.sides = []
        for nodes in own[own < ports.variables], own[own >= ports.variables]:
            own_ports = runs(ports.port_at[nodes], ports.port_at[nodes + 1] - ports.port_at[nodes])
            rows = np.flatnonzero(np.isin(rules.nodes, nodes)) if rules else nodes[:0]
            self.sides.append(Side(nodes, own_ports, rows))
        senders = owners[ports.nodes]
        receivers = senders[ports.peers]
        border = np.flatnonzero(senders != receivers)
        # By side, then by the other part: the sending ports, and their states in `sent`.
        self.exports: list[dict[int, tuple[Ints, Ints]]] = [{}, {}]
        self.imports: list[dict[int, tuple[Ints, Ints]]] = [{}, {}]
        for routes, near, far in (
            (self.exports, senders, receivers),
            (self.imports, receivers, senders),
        ):
            for side in 0, 1:
                mine = border[
                    (near[border] == share.part) & ((border >= len(senders) // 2) == side)
                ]
                for other in np.unique(far[mine]).tolist():
                    crossing = mine[far[mine] == other]
                    starts = ports.message_at[crossing]
                    routes[side][other] = (
                        crossing,
                        runs(starts, ports.message_at[crossing + 1] - starts),
                    )

    def iterate(self, inbox: Mail, iterations: int) -> tuple[Mail, tuple[int, bool, float]]:
        """Whole iterations, for a single part with no rules."""
        share = self.share
        return {}, sweep(share.ports, share.criteria, self.traffic, share.order, iterations)

    def fire(self, inbox: Mail, side: int, first: bool) -> tuple[Mail, tuple[bool, bool]]:
        """One phase. Reports whether any of its nodes still runs, and whether any sent."""
        ports, traffic, own = self.share.ports, self.traffic, self.sides[side]
        self._receive(inbox, 1 - side)
        any_sent = True
        if self.rules:
            traffic.due[own.ports] = self.rules.opening[own.ports] & first
            trigger(ports, self.rules, own.rule_rows, traffic)
            sending = own.ports[traffic.due[own.ports]]
            traffic.arrived[own.ports], traffic.arrived[ports.peers[sending]] = False, True
            any_sent = len(sending) > 0
        _, running, _ = sweep(ports, self.share.criteria, traffic, own.nodes, 1)
        return self._outbox(side), (running, any_sent)

    def release(self, inbox: Mail) -> tuple[Mail, None]:
        """Let the held messages change from now on."""
        self._receive(inbox, 1)
        self.traffic.fixed[self.share.held] = False
        self.traffic.stale[self.share.ports.nodes[self.share.held]] = True
        return {}, None

    def report(self, inbox: Mail) -> tuple[Mail, tuple[Any, Floats]]:
        """Where this part's messages belong, and their values."""
        self._receive(inbox, 1)
        states: Any = slice(None)
        if self.share.owners is not None:
            nodes, bounds = self._nodes(), self.share.ports.message_at[self.share.ports.port_at]
            states = runs(bounds[nodes], bounds[nodes + 1] - bounds[nodes])
        return {}, (states, self.traffic.sent[states])

    def report_status(self, inbox: Mail) -> tuple[Mail, tuple[Ints, np.ndarray]]:
        """After `report`: this part's nodes, and their status."""
        nodes = self._nodes()
        status = np.empty(len(nodes), np.int8)
        mark_cycles(self.share.ports, self.share.criteria, self.traffic, nodes, status)
        return {}, (nodes, status)

    def _nodes(self) -> Ints:
        if self.share.owners is None:
            return np.arange(len(self.traffic.status))
        return np.concatenate([side.nodes for side in self.sides])

    def _outbox(self, side: int) -> Mail:
        return {
            other: np.concatenate([self.traffic.due[crossing], self.traffic.sent[states]])
            for other, (crossing, states) in self.exports[side].items()
        }

    def _receive(self, inbox: Mail, side: int) -> None:
        ports, traffic = self.share.ports, self.traffic
        for sender, buffer in inbox.items():
            crossing, states = self.imports[side][sender]
            traffic.arrived[ports.peers[crossing]] = buffer[: len(crossing)]
            traffic.sent[states] = buffer[len(crossing) :]
            traffic.stale[ports.nodes[ports.peers[crossing]]] = True


class NodeRun(Run):
    """The manager's side."""

    def __init__(self, team: Team, share: Share, stride: int) -> None:
        self.team, self.share, self.stride = team, share, stride
        self.sent = np.empty_like(share.sent)
        self.status = np.full(len(share.ports.port_at) - 1, STABLE, np.int8)
        self.quiet = False

    def advance(self, iterations: int) -> None:
        holding = self.iterations == 0 and len(self.share.held) > 0
        if self.share.owners is None:
            [(done, running, _)] = self.team.step(
                "iterate", 1 if holding else min(iterations, self.stride)
            )
        else:
            first = self.iterations == 0
            reports = self.team.step("fire", 0, first) + self.team.step("fire", 1, first)
            done, running = 1, any(running for running, _ in reports)
            self.quiet = not any(sent for _, sent in reports)
        self.iterations += done
        if holding:
            self.team.step("release")
        elif not running or self.quiet:
            self.reason = "stable"

    def messages(self) -> Messages:
        for states, values in self.team.step("report"):
            self.sent[states] = values
        ports = self.share.ports
        totals, to_factors = np.empty(ports.cardinalities.sum()), np.empty(len(self.sent) // 2)
        read_out(ports, self.sent, totals, to_factors)
        return Messages(totals, functools.partial(np.asarray, to_factors))

    def finish(self) -> tuple[Reason, np.ndarray]:
        for nodes, status in self.team.step("report_status"):
            self.status[nodes] = status
        counts = np.bincount(self.status, minlength=len(_STATUS_NAMES))
        reason = self.reason or "max_iterations"
        if counts[EXHAUSTED] and reason == "stable":
            reason = "max_messages"
        elif counts[CYCLING] and reason == "stable":
            reason = "cycle"
        elif counts[SILENT] and self.quiet:
            silent = np.flatnonzero(self.status == SILENT).tolist()
            names = name_some([node_name(node, self.share.ports.variables) for node in silent])
            raise InputError(
                f"These rules leave {names} silent for ever. Change a rule or the start nodes."
            )
        elif self.share.rules and not counts[SILENT]:
            # A node that the rules no longer fire cannot tell by itself whether it is stable.
            if self._is_fixed_point():
                reason, self.status[:] = "stable", STABLE
            elif reason == "stable":
                reason = "stalled"
        return reason, _STATUS_NAMES[self.status]

    def _is_fixed_point(self) -> bool:
        ports, criteria = self.share.ports, self.share.criteria._replace(cache_size=0)
        probe = self.share._replace(
            sent=self.sent, rules=None, held=self.share.held[:0], criteria=criteria
        )
        _, _, change = sweep(ports, criteria, _traffic(probe), probe.order, 1)
        return change <= 2 * criteria.tolerance * np.diff(ports.port_at).max()
