"""Distances between cities, and an iterated search by 2-opt and exchanges of stretches."""

import math
from typing import NamedTuple

import numpy as np

from edaforge.terms.orders.kernel_parts import copy, entry, helper, tolerated, uniform
from edaforge.terms.orders.metrics import MATRIX, METRICS

_EXACT, _EUC, _CEIL, _ATT, _MAN, _MAX, _GEO, _XRAY1, _XRAY2 = range(len(METRICS))
_EARTH_RADIUS = 6378.388
_KICK_STEPS = 12
_WORK_OF_A_DIFFERENCE = 25


class Tour(NamedTuple):
    """A tour under search. `table` holds the distances, or the points if there is a `metric`."""

    table: np.ndarray
    metric: int
    is_symmetric: bool
    #: Gains below this are rounding errors.
    tolerance: float
    #: The cities worth going to from each city, nearest first.
    near: np.ndarray
    order: np.ndarray
    place: np.ndarray
    #: The cities to look at, and whether each is among them.
    stack: np.ndarray
    is_stacked: np.ndarray
    #: The height of the stack, the differences computed, and the cities moved.
    counts: np.ndarray


_HEIGHT, DIFFERENCES, _MOVED = range(3)


@helper
def _between(points: np.ndarray, metric: int, one: int, other: int) -> float:
    """The formulas of TSPLIB 95. A GEO point is a latitude and a longitude, in radians."""
    x = abs(points[one, 0] - points[other, 0])
    y = abs(points[one, 1] - points[other, 1])
    z = abs(points[one, 2] - points[other, 2])
    squared = x * x + y * y + z * z
    if metric == _EXACT:
        return math.sqrt(squared)
    if metric == _CEIL or metric == _ATT:  # noqa: SIM109 (a tuple compiles slowly)
        return np.ceil(math.sqrt(squared / 10 if metric == _ATT else squared))
    if metric == _EUC:
        length = math.sqrt(squared)
    elif metric == _MAN:
        length = x + y + z
    elif metric == _MAX:
        length = max(x, y, z)
    elif metric == _GEO:
        across, summed = math.cos(y), math.cos(points[one, 0] + points[other, 0])
        cosine = 0.5 * ((1 + across) * math.cos(x) - (1 - across) * summed)
        return np.floor(_EARTH_RADIUS * math.acos(max(min(cosine, 1.0), -1.0)) + 1)
    else:
        x = min(x, abs(x - 360))
        length = 100 * (max(x, y, z) if metric == _XRAY1 else max(x / 1.25, y / 1.5, z / 1.15))
    return np.floor(length + 0.5)


@helper
def _distance(table: np.ndarray, metric: int, one: int, other: int) -> float:
    return table[one, other] if metric == MATRIX else _between(table, metric, one, other)


@entry(vectorise=False)
def measure(
    table: np.ndarray, metric: int, starts: np.ndarray, ends: np.ndarray, lengths: np.ndarray
) -> None:
    for leg in range(len(starts)):
        lengths[leg] = _distance(table, metric, starts[leg], ends[leg])


@helper(forceinline=True)
def _leg(tour: Tour, one: int, other: int) -> float:
    return _distance(tour.table, tour.metric, one, other)


@helper(forceinline=True)
def _wrapped(place: int, n: int) -> int:
    """For -n <= place < 2 n. It spares a division."""
    return place + n if place < 0 else place - n if place >= n else place


@helper(forceinline=True)
def _beside(tour: Tour, city: int, step: int) -> int:
    return tour.order[_wrapped(tour.place[city] + step, len(tour.order))]


@helper
def _reverse(tour: Tour, start: int, length: int) -> None:
    """Reverse a stretch, and stack the cities at both of its cuts."""
    order, place, n = tour.order, tour.place, len(tour.order)
    low, high = start % n, (start + length - 1) % n
    for end in (low - 1, low, high, high + 1):
        city = order[_wrapped(end, n)]
        if not tour.is_stacked[city]:
            tour.is_stacked[city], tour.stack[tour.counts[_HEIGHT]] = True, city
            tour.counts[_HEIGHT] += 1
    for _ in range(length // 2):
        order[low], order[high] = order[high], order[low]
        place[order[low]], place[order[high]] = low, high
        low, high = _wrapped(low + 1, n), _wrapped(high - 1, n)
    tour.counts[_MOVED] += length


@helper
def _exchange(tour: Tour, start: int, first: int, second: int) -> None:
    """Exchange two stretches of these lengths. On a cycle, any two of the three will do."""
    rest = len(tour.order) - first - second
    if first > max(second, rest):
        start, first, second = start + first, second, rest
    elif second > rest:
        start, first, second = start - rest, rest, first
    _reverse(tour, start, first)
    _reverse(tour, start + first, second)
    _reverse(tour, start, first + second)


@helper
def _improve_from(tour: Tour, city: int, step: int) -> float:
    """Make the first gainful move that gives `city` a nearer successor, and return its gain."""
    n, place, follower = len(tour.order), tour.place, _beside(tour, city, step)
    start, removed = place[follower], _leg(tour, city, follower)
    for target in tour.near[city]:
        tour.counts[DIFFERENCES] += 1
        gain = removed - _leg(tour, city, target)
        if gain <= tour.tolerance:
            break
        skipped = _wrapped((place[target] - start) * step, n)
        if tour.is_symmetric:
            after = _beside(tour, target, step)
            total = gain + _leg(tour, target, after) - _leg(tour, follower, after)
            if total > tour.tolerance:
                low, length = start if step > 0 else start - skipped, skipped + 1
                if 2 * length > n:
                    low, length = low + length, n - length
                _reverse(tour, low, length)
                return total
        # The skipped stretch, from `follower` to `last`, goes in before a city near `last`.
        last = _beside(tour, target, -step)
        gain += _leg(tour, last, target)
        for resumed in tour.near[last]:
            tour.counts[DIFFERENCES] += 1
            total = gain - _leg(tour, last, resumed)
            if total <= tour.tolerance:
                break
            passed = _wrapped((place[resumed] - start) * step, n) - skipped
            before = _beside(tour, resumed, -step)
            total += _leg(tour, before, resumed) - _leg(tour, before, follower)
            if passed > 0 and total > tour.tolerance:
                if step > 0:
                    _exchange(tour, np.int64(start), skipped, passed)
                else:
                    _exchange(tour, start + 1 - skipped - passed, passed, skipped)
                return total
    return 0.0


@helper
def _kick(tour: Tour, state: np.ndarray) -> float:
    """A double bridge, cut after four cities that lie near each other. Returns its loss."""
    order, n = tour.order, len(tour.order)
    city = order[int(uniform(state) * n)]
    a = b = c = d = np.int64(0)
    for _ in range(4):
        for _ in range(_KICK_STEPS):
            city = tour.near[city, int(uniform(state) * tour.near.shape[1])]
        a, b, c, d = np.int64(tour.place[city]), a, b, c
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    a, b, c, d = min(a, c), max(a, c), min(b, d), max(b, d)
    b, c = min(b, c), max(b, c)
    tour.counts[DIFFERENCES] += _KICK_STEPS
    if not a < b < c < d:
        return 0.0
    loss = 0.0
    for cut, opposite in ((a, c), (b, d), (c, a), (d, b)):
        loss += _leg(tour, order[cut], order[_wrapped(opposite + 1, n)])
        loss -= _leg(tour, order[cut], order[_wrapped(cut + 1, n)])
    for low, high in ((a, b), (b, c), (c, d), (a, d)):
        _reverse(tour, low + 1, high - low)
    return loss


@helper(forceinline=True)
def _spent(tour: Tour) -> int:
    return _WORK_OF_A_DIFFERENCE * tour.counts[DIFFERENCES] + tour.counts[_MOVED]


@entry(vectorise=False)
def search(
    tour: Tour, kept: np.ndarray, best: np.ndarray, work: int, temperature: float, state: np.ndarray
) -> None:
    """Descend, kick and descend again. `kept` is the tour to go back to, and so the result."""
    n = len(kept)
    length = kept_length = best_length = 0.0
    tour.counts[_HEIGHT] = n
    while _spent(tour) < work:
        while tour.counts[_HEIGHT] and _spent(tour) < work:
            tour.counts[_HEIGHT] -= 1
            city = tour.stack[tour.counts[_HEIGHT]]
            tour.is_stacked[city] = False
            for step in range(1, -2 if tour.is_symmetric else 0, -2):
                length -= _improve_from(tour, city, step)
        if length < best_length - tour.tolerance:
            best_length = length
            copy(tour.order, best)
        if length <= kept_length + tolerated(temperature, state):
            kept_length = length
            copy(tour.order, kept)
        else:
            for place in range(n):
                tour.order[place], tour.place[kept[place]] = kept[place], place
        tour.counts[_MOVED] += n
        length = kept_length + _kick(tour, state)
