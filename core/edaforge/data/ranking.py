"""The one ranking of evaluations: feasible ones by cost, and then the others by violation."""

from typing import Any

import numpy as np

Numbers = np.ndarray | float


def rank_order(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """Positions from best to worst: by violation, then cost, then position."""
    if violation.any():
        return np.lexsort((cost, violation))
    if len(cost) > 2000 and cost.min() > -(2**15) and cost.max() < 2**15:
        # NumPy sorts 16-bit integers by radix, several times faster than floats.
        whole = cost.astype(np.int16)
        cost = whole if np.array_equal(whole, cost) else cost
    return cost.argsort(kind="stable")


def best_position(cost: np.ndarray, violation: np.ndarray) -> int:
    """The first of `rank_order`."""
    return int(rank_order(cost, violation)[0] if violation.any() else cost.argmin())


def ranks(cost: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """For each row, the number of rows that are strictly better. Equal rows share a rank."""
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
    """Pair by pair, whether a row ranks strictly before its rival. It also takes numbers."""
    return (violation < rival_violation) | ((violation == rival_violation) & (cost < rival_cost))
