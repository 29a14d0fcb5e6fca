"""Flooding on tiles: equations 3 to 5 of Mendiburu, Santana and Lozano.

A variable's message to a factor is its total less that factor's own message, so only totals
and the factors' messages are stored. An update returns the largest undamped change.
"""

from __future__ import annotations

import numpy as np

from edaforge.inference.lanes import exp_of_negative, larger, log_of_positive, size_bits
from edaforge.inference.tiles import Indexes, Sums, Tiles
from edaforge.models.graph_compiling import helper, inline, kernel
from edaforge.models.wiring import Floats, Ints


@kernel
def add_messages(sums: Sums, messages: Floats) -> None:
    """Recompute the totals of the owned variables."""
    source, one = np.uint64(0), np.uint64(1)
    for row in range(len(sums.rows)):
        total, stop = sums.priors[row], np.uint64(sums.source_at[row + 1])
        while source + one < stop:
            total += messages[sums.sources[source]] + messages[sums.sources[source + one]]
            source += one + one
        if source < stop:
            total += messages[sums.sources[source]]
            source += one
        sums.totals[sums.rows[row]] = total


@inline
def _subtract_own(out: Floats, totals: Floats, ends: Indexes, own: Floats) -> None:
    for lane in range(len(out)):
        out[lane] = totals[ends[lane]] - own[lane]


@kernel
def update_odds(
    tiles: Tiles, totals: Floats, scratch: Floats, maximise: bool, damping: float
) -> float:
    """Update factors of two binary variables, whose tables are [[1, right], [left, both]]."""
    change = 0
    for tile in range(len(tiles.lanes)):
        lanes = tiles.lanes[tile]
        messages, weights = (
            tiles.messages[tiles.message_at[tile] :],
            tiles.weights[tiles.weight_at[tile] :],
        )
        right, left, both = weights, weights[lanes:], weights[2 * lanes :]
        _subtract_own(scratch[: 2 * lanes], totals, tiles.ends[tiles.end_at[tile] :], messages)
        for side in range(2):
            out = messages[side * lanes : (side + 1) * lanes]
            incoming = scratch[(1 - side) * lanes :]
            own, other = (left, right) if side == 0 else (right, left)
            if maximise:
                change = max(change, _max_odds(out, incoming, own, other, both, damping))
            else:
                change = max(change, _sum_odds(out, incoming, own, other, both, damping))
    return np.int64(change).view(np.float64)  # type: ignore[return-value]


@helper
def _max_odds(
    out: Floats, incoming: Floats, own: Floats, other: Floats, both: Floats, damping: float
) -> int:
    change = 0
    for lane in range(len(out)):
        odds = incoming[lane]
        new = larger(own[lane], both[lane] + odds) - larger(0.0, other[lane] + odds)
        step = out[lane] - new
        change = max(change, size_bits(step))
        out[lane] = new + damping * step
    return change


@helper
def _sum_odds(
    out: Floats, incoming: Floats, own: Floats, other: Floats, both: Floats, damping: float
) -> int:
    # Two short loops keep more lanes in flight than one long one.
    for lane in range(len(out)):
        odds = incoming[lane]
        small = exp_of_negative(-abs(odds))
        zero, one = (small, 1.0) if odds > 0 else (1.0, small)
        incoming[lane] = (own[lane] * zero + both[lane] * one) / (zero + other[lane] * one)
    change = 0
    for lane in range(len(out)):
        new = log_of_positive(incoming[lane])
        step = out[lane] - new
        change = max(change, size_bits(step))
        out[lane] = new + damping * step
    return change


@kernel
def update_states(
    tiles: Tiles, totals: Floats, scratch: Floats, maximise: bool, damping: float
) -> float:
    """Update factors of any shape."""
    change = 0
    for tile in range(len(tiles.lanes)):
        lanes, shape = (
            tiles.lanes[tile],
            tiles.shapes[tiles.shape_at[tile] : tiles.shape_at[tile + 1]],
        )
        messages = tiles.messages[tiles.message_at[tile] : tiles.message_at[tile + 1]]
        weights = tiles.weights[tiles.weight_at[tile] : tiles.weight_at[tile + 1]]
        size = len(messages)
        incoming, new, peaks = (
            scratch[:size],
            scratch[size : 2 * size],
            scratch[2 * size : 2 * size + lanes],
        )
        at = 0
        for axis in range(len(shape)):
            ends = tiles.ends[tiles.end_at[tile] + axis * lanes :]
            for state in range(shape[axis]):
                _subtract_own(incoming[at : at + lanes], totals[state:], ends, messages[at:])
                at += lanes
            _normalise(incoming[at - shape[axis] * lanes : at], peaks)
        if not maximise:
            for item in range(size):
                incoming[item] = exp_of_negative(incoming[item])
        _marginalise(weights, shape, lanes, incoming, new, scratch[3 * size :], maximise)
        if not maximise:
            for item in range(size):
                new[item] = log_of_positive(new[item])
        at = 0
        for states in shape:
            _normalise(new[at : at + states * lanes], peaks)
            at += states * lanes
        for item in range(size):
            step = messages[item] - new[item]
            change = max(change, size_bits(step))
            messages[item] = new[item] + damping * step
    return np.int64(change).view(np.float64)  # type: ignore[return-value]


@helper
def _normalise(message: Floats, peaks: Floats) -> None:
    """Shift each lane so that its largest state is 0."""
    lanes = len(peaks)
    for lane in range(lanes):
        peaks[lane] = message[lane]
    for start in range(lanes, len(message), lanes):
        row = message[start:]
        for lane in range(lanes):
            peaks[lane] = larger(peaks[lane], row[lane])
    for start in range(0, len(message), lanes):
        row = message[start:]
        for lane in range(lanes):
            row[lane] -= peaks[lane]


@helper
def _marginalise(
    table: Floats,
    shape: Ints,
    lanes: int,
    incoming: Floats,
    new: Floats,
    room: Floats,
    maximise: bool,
) -> None:
    """All of a factor's messages, in time linear in its table.

    Going forwards, `prefix` is the product of the messages on the axes so far. Going backwards,
    `table` has the later axes summed out. An axis's message combines the two.
    """
    prefix, used, at = incoming[: shape[0] * lanes], 0, shape[0] * lanes
    for states in shape[1:-1]:
        longer = room[used : used + len(prefix) * states]
        for row in range(0, len(prefix), lanes):
            for state in range(states):
                out = longer[row * states + state * lanes :]
                _combine(out[:lanes], prefix[row:], incoming[at + state * lanes :], maximise, True)
        prefix, used, at = longer, used + len(longer), at + states * lanes
    free = used
    for axis in range(len(shape) - 1, 0, -1):
        states = shape[axis]
        size = len(table) // states
        prefix = incoming if axis == 1 else room[used - size :]
        shorter = new[:size] if axis == 1 else room[free : free + size]
        for row in range(0, size, lanes):
            for state in range(states):
                entries, state_at = table[row * states + state * lanes :], at + state * lanes
                _combine(
                    new[state_at : state_at + lanes], entries, prefix[row:], maximise, row == 0
                )
                _combine(
                    shorter[row : row + lanes], entries, incoming[state_at:], maximise, state == 0
                )
        table, used, free, at = shorter, used - size, free + size, at - shape[axis - 1] * lanes


@inline
def _combine(out: Floats, first: Floats, second: Floats, maximise: bool, fresh: bool) -> None:
    """Accumulate first times second, in logs under max or as potentials under sum."""
    if maximise:
        for lane in range(len(out)):
            out[lane] = larger(first[lane] + second[lane], -np.inf if fresh else out[lane])
    else:
        for lane in range(len(out)):
            out[lane] = first[lane] * second[lane] + (0.0 if fresh else out[lane])
