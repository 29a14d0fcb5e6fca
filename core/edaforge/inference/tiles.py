"""The layout for fast flooding: factors of one shape side by side, one to a lane.

A tile stores its tables and messages row by row, with a lane for each factor, so that the
innermost loop of an update runs over factors. Factors of one variable are summed into priors.
If every other factor joins two binary variables, a message is a single log-odds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edaforge.models.arrays import aligned_zeros, offsets_of
from edaforge.models.graph_compiling import scalar_kernel
from edaforge.models.wiring import Flags, Floats, Ints, Wiring, runs

Indexes = NDArray[np.uint32]

ODDS_LANES = 8192  # long rows, which the processor reads ahead well
STATE_LANES = 64


class Style(NamedTuple):
    """How messages and tables are held."""

    odds: bool
    maximise: bool
    floor: float  # stands for log 0, relative to a table's largest entry


class Tiles(NamedTuple):
    """The factors that one worker updates. Each `*_at` array gives a tile's first item."""

    lanes: Ints
    shape_at: Ints
    shapes: Ints
    weight_at: Ints
    weights: Floats  # logs for max-product, potentials for sum-product
    end_at: Ints
    ends: Indexes  # the first row of each edge's variable in `totals`
    message_at: Ints
    messages: Floats  # from factors to variables, as logs


class Sums(NamedTuple):
    """totals[rows[k]] = priors[k] + the messages at sources[source_at[k]:source_at[k + 1]]."""

    rows: Indexes
    priors: Floats
    source_at: Indexes
    sources: Indexes
    totals: Floats


def lay_out(graph: Wiring, owned: Flags, style: Style) -> tuple[Tiles, Sums, Ints]:
    """Lay out all factors that touch an owned variable. Also lists those that touch others."""
    factors, keys, border = (np.empty(len(graph.scope_offsets), np.int64) for _ in range(3))
    count, border_count = _select(graph, owned, style.odds, factors, keys, border)
    factors = factors[:count]
    if style.odds:
        starts = np.append(np.arange(0, count, ODDS_LANES), count)
    else:
        factors = factors[np.argsort(keys[:count], kind="stable")]
        starts = np.empty(count + 1, np.int64)
        starts = starts[: _cut(graph, factors, starts) + 1]
    tiles = _allocate(graph, factors[starts[:-1]], np.diff(starts), style)
    places, strides = np.empty(len(graph.scopes), np.uint32), np.empty(len(graph.scopes), np.uint16)
    _fill_tiles(graph, factors, tiles, style, places, strides)

    variables = np.flatnonzero(owned)
    rows = len(variables) if style.odds else int(graph.cardinalities[variables].sum())
    sums = Sums(
        np.empty(rows, np.uint32),
        np.zeros(rows),
        np.zeros(rows + 1, np.uint32),
        np.empty(len(tiles.messages), np.uint32),
        np.zeros(len(owned) if style.odds else graph.state_offsets[-1]),
    )
    _fill_sums(graph, variables, sums, style.odds, places, strides)
    return tiles, sums._replace(sources=sums.sources[: sums.source_at[-1]]), border[:border_count]


def _allocate(graph: Wiring, leaders: Ints, lanes: Ints, style: Style) -> Tiles:
    arities = graph.scope_offsets[leaders + 1] - graph.scope_offsets[leaders]
    shape_at = offsets_of(arities)
    shapes = graph.cardinalities[graph.scopes[runs(graph.scope_offsets[leaders], arities)]]
    entries = graph.table_offsets[leaders + 1] - graph.table_offsets[leaders]
    states = np.diff(offsets_of(shapes)[shape_at])
    weight_at = offsets_of(lanes * (3 if style.odds else entries))
    message_at = offsets_of(lanes * (2 if style.odds else states))
    end_at = offsets_of(lanes * arities)
    return Tiles(
        lanes,
        shape_at,
        shapes,
        weight_at,
        aligned_zeros((weight_at[-1],)),
        end_at,
        np.empty(end_at[-1], np.uint32),
        message_at,
        aligned_zeros((message_at[-1],)),
    )


def scratch_for(tiles: Tiles) -> Floats:
    """Room for one tile's incoming and new messages, partial products and partial sums."""
    widest = 3 * np.diff(tiles.message_at) + 2 * np.diff(tiles.weight_at)
    return aligned_zeros((int(widest.max(initial=0)),))


@scalar_kernel
def _select(
    graph: Wiring, owned: Flags, odds: bool, factors: Ints, keys: Ints, border: Ints
) -> tuple[int, int]:
    """List the factors to update, with keys that sort equal shapes together."""
    count = border_count = 0
    for factor in range(len(graph.scope_offsets) - 1):
        start, stop = graph.scope_offsets[factor], graph.scope_offsets[factor + 1]
        inside = key = 0
        for edge in range(start, stop):
            inside += owned[graph.scopes[edge]]
        if stop - start < 2 or inside == 0:
            continue
        if not odds:
            for edge in range(start, stop):
                key = key * 1_000_003 + graph.cardinalities[graph.scopes[edge]]
            keys[count] = key
        factors[count] = factor
        count += 1
        if inside < stop - start:
            border[border_count] = factor
            border_count += 1
    return count, border_count


@scalar_kernel
def _cut(graph: Wiring, factors: Ints, starts: Ints) -> int:
    """Start a tile wherever the shape changes or the last tile is full."""
    count = 0
    for position in range(len(factors)):
        fits = count > 0 and position - starts[count - 1] < STATE_LANES
        if fits:
            this, last = factors[position], factors[position - 1]
            edge, last_edge = graph.scope_offsets[this], graph.scope_offsets[last]
            arity = graph.scope_offsets[this + 1] - edge
            fits = arity == graph.scope_offsets[last + 1] - last_edge
            for axis in range(arity if fits else 0):
                size = graph.cardinalities[graph.scopes[edge + axis]]
                fits &= size == graph.cardinalities[graph.scopes[last_edge + axis]]
        if not fits:
            starts[count] = position
            count += 1
    starts[count] = len(factors)
    return count


@scalar_kernel
def _fill_tiles(
    graph: Wiring,
    factors: Ints,
    tiles: Tiles,
    style: Style,
    places: Indexes,
    strides: NDArray[np.uint16],
) -> None:
    position = 0
    for tile in range(len(tiles.lanes)):
        lanes = tiles.lanes[tile]
        for lane in range(lanes):
            factor = factors[position + lane]
            first, last = graph.table_offsets[factor], graph.table_offsets[factor + 1]
            peak = -np.inf
            for entry in range(first, last):
                peak = max(peak, graph.log_tables[entry])
            origin = 0.0
            if style.odds:  # the first entry is the unit, so three weights are enough
                origin = max(graph.log_tables[first] - peak, style.floor)
                first += 1
            for entry in range(first, last):
                weight = max(graph.log_tables[entry] - peak, style.floor) - origin
                at = tiles.weight_at[tile] + (entry - first) * lanes + lane
                tiles.weights[at] = weight if style.maximise else np.exp(weight)
            end, place = tiles.end_at[tile] + lane, tiles.message_at[tile] + lane
            for edge in range(graph.scope_offsets[factor], graph.scope_offsets[factor + 1]):
                variable = graph.scopes[edge]
                tiles.ends[end] = variable if style.odds else graph.state_offsets[variable]
                places[edge], strides[edge] = place, lanes
                end += lanes
                place += lanes if style.odds else lanes * graph.cardinalities[variable]
        position += lanes


@scalar_kernel
def _fill_sums(
    graph: Wiring,
    variables: Ints,
    sums: Sums,
    odds: bool,
    places: Indexes,
    strides: NDArray[np.uint16],
) -> None:
    """Messages are added in the order of the factors, so a sum is the same in any partition."""
    row = count = 0
    for variable in variables:
        for state in range(1 if odds else graph.cardinalities[variable]):
            sums.rows[row] = variable if odds else graph.state_offsets[variable] + state
            for slot in range(graph.edge_offsets[variable], graph.edge_offsets[variable + 1]):
                edge = graph.edges[slot]
                factor = graph.factors[edge]
                first = graph.table_offsets[factor]
                if graph.scope_offsets[factor + 1] - graph.scope_offsets[factor] > 1:
                    sums.sources[count] = places[edge] + state * np.int64(strides[edge])
                    count += 1
                elif odds:
                    sums.priors[row] += graph.log_tables[first + 1] - graph.log_tables[first]
                else:
                    sums.priors[row] += graph.log_tables[first + state]
            row += 1
            sums.source_at[row] = count


@scalar_kernel
def unpack(
    graph: Wiring, variables: Ints, incoming: Floats, odds: bool, to_factors: Floats
) -> None:
    """Turn these variables' incoming messages, ordered as in Sums, into their replies."""
    count = 0
    for variable in variables:
        first, last = graph.edge_offsets[variable], graph.edge_offsets[variable + 1]
        for state in range(graph.cardinalities[variable]):
            total = 0.0
            for slot in range(first, last):
                edge = graph.edges[slot]
                factor = graph.factors[edge]
                if graph.scope_offsets[factor + 1] - graph.scope_offsets[factor] == 1:
                    message = graph.log_tables[graph.table_offsets[factor] + state]
                elif odds and state == 0:
                    message = 0.0
                else:
                    message = incoming[count]
                    count += 1
                to_factors[graph.message_offsets[edge] + state] = message
                total += message
            for slot in range(first, last):
                at = graph.message_offsets[graph.edges[slot]] + state
                to_factors[at] = total - to_factors[at]
