"""The one ranking of evaluations: feasible ones by cost, and then the others by violation.

With several objectives `cost` has a column for each. Rows then rank by their Pareto level, and
within a level the less crowded go first (Deb, Pratap, Agarwal and Meyarivan, 2002: NSGA-II).
A row with an infinite cost ranks after all that have none.
"""

from typing import Any

import numpy as np

Numbers = np.ndarray | float

#: Stands in for infinity where costs are compared or subtracted.
_HUGE = 1e300


def rank_order(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """Positions from best to worst: by violation, then cost, then position.

    With several objectives, a row that repeats an earlier one's costs goes last in its level.
    """
    if cost.ndim > 1:
        level, room, is_copy = _standing(cost, violation)
        return np.lexsort((-room, is_copy, level, violation))
    if np.count_nonzero(violation):
        return np.lexsort((cost, violation))
    if len(cost) > 2000 and cost.min() > -(2**15) and cost.max() < 2**15:
        # NumPy sorts 16-bit integers by radix, several times faster than floats.
        whole = cost.astype(np.int16)
        cost = whole if np.array_equal(whole, cost) else cost
    return cost.argsort(kind="stable")


def best_position(cost: np.ndarray, violation: np.ndarray) -> int:
    """The first of `rank_order`, for one objective."""
    return int(rank_order(cost, violation)[0] if np.count_nonzero(violation) else cost.argmin())


def ranks(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """For each row, the number of rows that are strictly better. Equal rows share a rank."""
    if cost.ndim > 1:
        level, room, _ = _standing(cost, violation)
        cost = ranks(-room, level)
    order = rank_order(cost, violation)
    cost, violation = cost[order], violation[order]
    places = np.arange(len(order))
    places[1:][(cost[1:] == cost[:-1]) & (violation[1:] == violation[:-1])] = 0
    result = np.empty_like(places)
    result[order] = np.maximum.accumulate(places)
    return result


def is_better(
    cost: Numbers, violation: Numbers, rival_cost: Numbers, rival_violation: Numbers
) -> Any:
    """Pair by pair, whether a row ranks strictly before its rival. It also takes numbers.

    With several objectives it must dominate: be no worse in any, and better in one.
    """
    wins: Any = cost < rival_cost
    if getattr(cost, "ndim", 0) > getattr(violation, "ndim", 0):
        finite, rival_finite = (np.max(each, axis=-1) < np.inf for each in (cost, rival_cost))
        dominates = wins.any(axis=-1) & np.all(cost <= rival_cost, axis=-1)
        wins = np.where(finite == rival_finite, dominates, finite)
    return (violation < rival_violation) | ((violation == rival_violation) & wins)


def front_positions(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """The rows that none is better than, by rising costs. Of equal ones only the first counts."""
    import moocore

    rows = np.flatnonzero(violation == violation.min())
    if cost.max() == np.inf and (finite := cost[rows].max(axis=1) < np.inf).any():
        rows = rows[finite]
    rows = rows[moocore.is_nondominated(_bounded(cost[rows]), keep_weakly=True)]
    rows = rows[cost[rows, 0].argsort(kind="stable")]  # quick where most are in order
    if (cost[rows[1:], 0] != cost[rows[:-1], 0]).all():
        return rows
    rows = rows[np.lexsort(cost[rows].T[::-1])]
    return rows[_starts_a_run(cost[rows])]


def pareto_levels(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """Of two rows with the same violation, one that is better has the lower level."""
    import moocore

    levels, groups = np.zeros(len(cost), np.int64), 2 * (violation > 0)
    groups += cost.max(axis=1, initial=-np.inf) == np.inf
    for group in np.unique(groups):
        rows = groups == group
        levels[rows] = group * len(cost) + moocore.pareto_rank(_bounded(cost[rows]))
    return levels


def crowding_distances(cost: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The sum over the objectives of the gap between a row's two neighbours in its level.

    Each gap is divided by the level's range. A level's first and last rows have infinite room.
    """
    room = np.zeros(len(cost))
    for column in _bounded(cost).T if len(cost) else ():
        order = np.lexsort((column, levels))
        ordered, is_first = column[order], _starts_a_run(levels[order, None])
        is_last = np.roll(is_first, -1)
        span = (ordered[is_last] - ordered[is_first])[is_first.cumsum() - 1]
        is_end = is_first | is_last
        gaps = np.where(is_end, np.inf, np.roll(ordered, -1) - np.roll(ordered, 1))
        is_alone = is_first & is_last
        room[order] += np.divide(gaps, span, out=np.where(is_alone, np.inf, 0.0), where=span > 0)
    return room


def _standing(cost: np.ndarray, violation: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's level and room among the distinct rows, and whether it repeats an earlier one."""
    table = np.column_stack((cost, violation))
    order = np.lexsort(table.T)
    is_new = _starts_a_run(table[order])
    distinct, places = order[is_new], np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    levels = pareto_levels(cost[distinct], violation[distinct])
    room = crowding_distances(cost[distinct], levels)
    return levels[places], room[places], distinct[places] != np.arange(len(order))


def _starts_a_run(rows: np.ndarray) -> np.ndarray:
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    return starts


def _bounded(cost: np.ndarray) -> np.ndarray:
    return cost.clip(-_HUGE, _HUGE)
