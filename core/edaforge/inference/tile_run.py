"""Flooding on tiles, in one part or many.

A part owns some variables and updates every factor that touches one. A factor on the border is
updated by each of its parts, with the same bits, so one exchange an iteration is enough: each
border variable's product of messages goes to the parts next to it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from edaforge.inference.decoding import decode_odds
from edaforge.inference.runs import Messages, Owners, Run, partition
from edaforge.inference.settings import Settings
from edaforge.inference.tile_updates import add_messages, update_odds, update_states
from edaforge.inference.tiles import Indexes, Style, lay_out, scratch_for, unpack
from edaforge.models.factor_graph import FactorGraph
from edaforge.models.wiring import Floats, Ints, runs
from edaforge.parallel.backend import Backend, Mail, Team

_SECONDS_PER_ENTRY = 5e-10

# Sum-product tiles hold potentials, so a table's range must fit in a float. A zero becomes the
# least potential, which must then be far below everything else.
_LOG_LEAST = -600.0
_RANGE_BESIDE_ZEROS = 200.0
# Max-product tiles subtract logs, so that one such as -1e30, meant as a zero, would wipe out the
# ordinary ones beside it.
_RANGE_OF_LOGS = 2e9


def suits_tiles(graph: FactorGraph, maximise: bool) -> bool:
    """Whether tiles lose nothing to the finite range and precision of floats."""
    if graph.has_zeros and graph.traversal.forest:
        return False
    if maximise:
        return graph.spread.widest <= _RANGE_OF_LOGS
    if graph.has_zeros:
        return graph.spread.widest <= _RANGE_BESIDE_ZEROS
    return graph.spread.joint <= -_LOG_LEAST


@contextmanager
def tile_run(
    graph: FactorGraph, settings: Settings, damping: float, backend: Backend
) -> Iterator[Run]:
    """A run whose parts live on the backend's workers. No scope may hold a one-state variable."""
    floor = _LOG_LEAST if not settings.maximise else -np.inf
    if settings.maximise and graph.has_zeros:
        floor = -100 * max(graph.spread.widest, 1.0)
    odds = graph.cardinalities.max() <= 2 and graph.largest_table <= 4
    style = Style(bool(odds), settings.maximise, floor)
    seconds = len(graph.log_tables) * _SECONDS_PER_ENTRY
    parts, owners = partition(graph, backend, seconds)
    shares = [
        Share(graph, owners, part, style, damping, settings.tolerance) for part in range(parts)
    ]
    with backend.host(TilePart, shares) as team:
        yield TileRun(team, shares, settings.iteration_limit if parts == 1 else 1)


class Share(NamedTuple):
    """What a part is built from."""

    graph: FactorGraph
    owners: Owners
    part: int
    style: Style
    damping: float
    tolerance: float


class Report(NamedTuple):
    """A part's rows of `Sums`, each with its total and its incoming messages."""

    rows: Indexes
    totals: Floats
    incoming_at: Indexes
    incoming: Floats


class TilePart:
    """One worker's factors and variables."""

    def __init__(self, share: Share) -> None:
        self.style, self.damping, self.tolerance = share.style, share.damping, share.tolerance
        wiring = share.graph.wiring
        self.tiles, self.sums, border = lay_out(wiring, share.owners == share.part, share.style)
        self.scratch = scratch_for(self.tiles)
        self.exports: dict[int, Ints] = {}
        self.imports: dict[int, Ints] = {}
        first_edges = wiring.scope_offsets[border]
        edges = runs(first_edges, wiring.scope_offsets[border + 1] - first_edges)
        variables, factors = wiring.scopes[edges], wiring.factors[edges]
        owners = share.owners[variables]
        for other in set(owners.tolist()) - {share.part}:
            shared = np.isin(factors, factors[owners == other])
            self.exports[other] = self._rows(share, variables[shared & (owners == share.part)])
            self.imports[other] = self._rows(share, variables[owners == other])

    @staticmethod
    def _rows(share: Share, variables: Ints) -> Ints:
        variables = np.unique(variables)
        if share.style.odds:
            return variables
        return runs(
            share.graph.wiring.state_offsets[variables], share.graph.cardinalities[variables]
        )

    def begin(self, inbox: Mail) -> tuple[Mail, None]:
        add_messages(self.sums, self.tiles.messages)
        return self._outbox(), None

    def iterate(self, inbox: Mail, iterations: int) -> tuple[Mail, tuple[int, float]]:
        """Reports the iterations done and the last one's largest change."""
        totals, update = self.sums.totals, update_odds if self.style.odds else update_states
        for sender, values in inbox.items():
            totals[self.imports[sender]] = values
        done, change = 0, np.inf
        while done < iterations and change >= self.tolerance:
            change = update(self.tiles, totals, self.scratch, self.style.maximise, self.damping)
            add_messages(self.sums, self.tiles.messages)
            done += 1
        return self._outbox(), (done, change)

    def report(self, inbox: Mail) -> tuple[Mail, Report]:
        sums = self.sums
        incoming = self.tiles.messages[sums.sources]
        # The next step needs the border again, since this one has used up the mail.
        return self._outbox(), Report(sums.rows, sums.totals[sums.rows], sums.source_at, incoming)

    def _outbox(self) -> Mail:
        return {other: self.sums.totals[rows] for other, rows in self.exports.items()}


class TileRun(Run):
    """The manager's side."""

    def __init__(self, team: Team, shares: list[Share], stride: int) -> None:
        self.team, self.shares, self.stride = team, shares, stride
        team.step("begin")

    def advance(self, iterations: int) -> None:
        reports = self.team.step("iterate", min(iterations, self.stride))
        self.iterations += reports[0][0]
        if all(change < self.shares[0].tolerance for _, change in reports):
            self.reason = "stable"

    def messages(self) -> Messages:
        graph, odds = self.shares[0].graph, self.shares[0].style.odds
        reports: list[Report] = self.team.step("report")
        totals = np.zeros(graph.wiring.state_offsets[-1])
        for report in reports:
            rows = graph.wiring.state_offsets[1:][report.rows] - 1 if odds else report.rows
            totals[rows] = report.totals
        arguments = graph, self.shares[0].owners, reports
        decode = functools.partial(_decode_odds, *arguments) if odds else None
        return Messages(totals, functools.partial(_replies, *arguments, odds), decode)


def _replies(graph: FactorGraph, owners: Owners, reports: list[Report], odds: bool) -> Floats:
    to_factors = np.empty(graph.wiring.message_offsets[-1])
    for part, report in enumerate(reports):
        unpack(graph.wiring, np.flatnonzero(owners == part), report.incoming, odds, to_factors)
    return to_factors


def _decode_odds(graph: FactorGraph, owners: Owners, reports: list[Report]) -> Ints:
    """The parts are consecutive runs of the connected order, so they are decoded in turn."""
    states, starts = np.full(len(owners), -1), np.empty(len(owners), np.uint32)
    done = 0
    for report in reports:
        starts[report.rows] = report.incoming_at[:-1]
        order = graph.traversal.variables[done : done + len(report.rows)]
        decode_odds(graph.wiring, order, starts, report.incoming, states)
        done += len(order)
    return states
