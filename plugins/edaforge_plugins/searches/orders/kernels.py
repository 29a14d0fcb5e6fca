"""Forecasts of what a move changes, learned one move at a time, and moves chosen by them.

A move is a row of its kind and its two places. Its forecast is the mean change of moves of that
kind and span, plus a blend of three opinions. Each opinion sums weights over what the move makes
and breaks: adjacent pairs, items in places, or ordered pairs.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge.compiled import kernel

SWAP, INSERT, REVERSE = ef.Permutation.MOVES
OPINIONS = 3
_WEIGHT_RATE, _BLEND_RATE, _MEAN_RATE = 0.5, 0.01, 0.01
#: An opinion learns mostly from the blend's error, and for the rest from its own.
_OWN_ERROR = 0.2
_HASH_FACTOR, _HASH_MASK = 1_000_003, (1 << 40) - 1

_helper = functools.partial(kernel, _nrt=False, no_cpython_wrapper=True)


class Forecaster(NamedTuple):
    #: For each opinion, a weight for each pair of numbers. Pairs share weights where n is large.
    weights: np.ndarray
    #: For each kind of move, how much each opinion counts.
    blends: np.ndarray
    #: For each kind, and each binary length of the span, the mean change and how many were seen.
    means: np.ndarray
    seen: np.ndarray
    #: Room for each opinion's sum, its number of weights, and the step to add to each of them.
    sums: np.ndarray
    sizes: np.ndarray
    steps: np.ndarray
    #: Hashes of the rows that were chosen lately.
    tried: np.ndarray


@_helper
def _source(kind: int, first: int, second: int, place: int) -> int:
    """The place from which a move brings the item that ends up in `place`."""
    if place == second:
        return first
    if not min(first, second) <= place <= max(first, second):
        return place
    if kind == SWAP:
        return second if place == first else place
    if kind == INSERT:
        return place + 1 if first < second else place - 1
    return first + second - place


@_helper
def _touch(forecaster: Forecaster, opinion: int, key: int, sign: float) -> None:
    weights = forecaster.weights[opinion]
    slot = key & (len(weights) - 1)
    forecaster.sums[opinion] += sign * weights[slot]
    forecaster.sizes[opinion] += 1
    weights[slot] += sign * forecaster.steps[opinion]


@_helper
def _consult(forecaster: Forecaster, order: np.ndarray, kind: int, first: int, second: int) -> None:
    """Fill `sums` and `sizes` for a move, and then add `steps` to the weights that were read."""
    n, low, high = len(order), min(first, second), max(first, second)
    adjacency, position, precedence = np.int64(0), np.int64(1), np.int64(2)
    for opinion in range(OPINIONS):
        forecaster.sums[opinion] = forecaster.sizes[opinion] = 0
    for end, other in ((first, second), (second, first)):
        item, towards = order[end], 1 if other > end else -1
        outside = (end - towards) % n
        # The pair outside each end breaks, and so does that inside it if its item leaves alone.
        leaves = kind == SWAP or (kind == INSERT and end == first)
        enters = kind == SWAP or (kind == INSERT and end == second)
        newcomer = order[_source(kind, first, second, end)]
        for beside, breaks, forms in ((outside, True, True), (end + towards, leaves, enters)):
            old, new = order[beside], order[_source(kind, first, second, beside)]
            if breaks:
                _touch(forecaster, adjacency, min(item, old) * n + max(item, old), -1.0)
            if forms:
                _touch(forecaster, adjacency, min(newcomer, new) * n + max(newcomer, new), 1.0)
        if leaves:
            _touch(forecaster, position, item * n + end, -1.0)
            _touch(forecaster, position, item * n + other, 1.0)
            for place in range(low + (end == low), high + (end == first == low)):
                passed = order[place]
                if end == first or place != low:
                    sign = 1.0 * towards if item < passed else -1.0 * towards
                    _touch(forecaster, precedence, min(item, passed) * n + max(item, passed), sign)


@_helper
def _forecast(
    forecaster: Forecaster, order: np.ndarray, kind: int, first: int, second: int
) -> float:
    _consult(forecaster, order, kind, first, second)
    change = forecaster.means[kind, int(math.log2(abs(second - first)))]
    for opinion in range(OPINIONS):
        change += forecaster.blends[kind, opinion] * forecaster.sums[opinion]
    return change


@_helper
def _hash(order: np.ndarray, kind: int, first: int, second: int) -> int:
    key = 1
    for place in range(len(order)):
        key = (key + order[_source(kind, first, second, place)]) * _HASH_FACTOR & _HASH_MASK
    return key


@kernel(_nrt=False, vectorise=False)
def choose(
    forecaster: Forecaster,
    order: np.ndarray,
    draws: np.ndarray,
    tries: np.ndarray,
    moves: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Give each move, which has its kind, the most promising of some random pairs of places.

    A uniform draw stands for both places. Rows that were tried lately are passed over.
    """
    n, tried = len(order), forecaster.tried
    for index in range(len(moves)):
        kind, least, chosen = moves[index, 0], np.inf, 0
        for attempt in range(tries[index]):
            scaled = draws[index, attempt] * n
            first = int(scaled)
            second = (first + 1 + int((scaled - first) * (n - 1))) % n
            change = _forecast(forecaster, order, kind, first, second)
            if change < least or not attempt:
                key = _hash(order, kind, first, second)
                is_new = tried[key % len(tried)] != key
                if is_new or not attempt:
                    least, chosen = change if is_new else np.inf, key
                    moves[index, 1], moves[index, 2] = first, second
        tried[chosen % len(tried)] = chosen
        for place in range(n):
            rows[index, place] = order[_source(kind, moves[index, 1], moves[index, 2], place)]


@kernel(_nrt=False, vectorise=False)
def replay(order: np.ndarray, moves: np.ndarray, spare: np.ndarray) -> None:
    """Make moves one after another. Here each names its two items, and not their places."""
    for index in range(len(moves)):
        first = second = len(order) - 1
        for place in range(len(order)):
            spare[place] = order[place]
            first = place if order[place] == moves[index, 1] else first
            second = place if order[place] == moves[index, 2] else second
        for place in range(len(order)):
            order[place] = spare[_source(moves[index, 0], first, second, place)]


@kernel(_nrt=False, vectorise=False)
def learn(
    forecaster: Forecaster, order: np.ndarray, moves: np.ndarray, changes: np.ndarray
) -> None:
    """Normalised least mean squares: the opinions, their blend and the mean each take a step."""
    sums, steps = forecaster.sums, forecaster.steps
    for index in range(len(moves)):
        kind, first, second = moves[index, 0], moves[index, 1], moves[index, 2]
        span = int(math.log2(abs(second - first)))
        error = changes[index] - _forecast(forecaster, order, kind, first, second)
        surprise, energy = changes[index] - forecaster.means[kind, span], error * error + 1e-300
        for opinion in range(OPINIONS):
            energy += sums[opinion] * sums[opinion]
        for opinion in range(OPINIONS):
            forecaster.blends[kind, opinion] += _BLEND_RATE * error * sums[opinion] / energy
            lesson = error + _OWN_ERROR * (surprise - sums[opinion] - error)
            steps[opinion] = _WEIGHT_RATE * lesson / max(forecaster.sizes[opinion], 1.0)
        forecaster.seen[kind, span] += 1
        forecaster.means[kind, span] += error * max(1 / forecaster.seen[kind, span], _MEAN_RATE)
        _consult(forecaster, order, kind, first, second)
        for opinion in range(OPINIONS):
            steps[opinion] = 0.0
