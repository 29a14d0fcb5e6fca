"""Measures of a front. Every function takes costs: a row for each solution, all to be minimised."""

import numpy as np
from numpy.typing import ArrayLike

#: With more objectives than this, the hypervolume is estimated along fixed directions.
MOST_EXACT_OBJECTIVES = 3
_MARGIN = 0.1


def unit_costs(cost: np.ndarray, front: np.ndarray | None = None) -> np.ndarray:
    """Scaled so that each objective runs from 0 to 1 over `front`, by default over `cost`."""
    low, span = cost_ranges(cost if front is None else front)
    return ((cost - low) / span).clip(-1e30, 1e30)


def cost_ranges(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least finite cost of each objective, and their range: if none, the cost's size or 1."""
    finite = np.isfinite(cost)
    low = np.nan_to_num(cost.min(axis=0, where=finite, initial=np.inf), posinf=0.0)
    span = cost.max(axis=0, where=finite, initial=-np.inf) - low
    return low, np.where(span > 0, span, np.where(low != 0, np.abs(low), 1.0))


def reference_beyond(cost: np.ndarray) -> np.ndarray:
    """The point a tenth of each range beyond the worst corner."""
    low, span = cost_ranges(cost)
    return cost.max(axis=0, where=np.isfinite(cost), initial=-np.inf).clip(low) + _MARGIN * span


def hypervolume(
    cost: np.ndarray, reference: np.ndarray, span: np.ndarray, directions: int = 1024
) -> float:
    """The volume that the rows dominate up to `reference`.

    An estimate spreads its `directions` evenly when each objective is measured in its `span`.
    """
    import moocore

    points = (cost[(cost < reference).all(axis=1)] - reference) / span
    if not len(points) or not np.isfinite(points).all():
        return np.inf if len(points) else 0.0
    if len(reference) <= MOST_EXACT_OBJECTIVES:
        return float(moocore.hypervolume(points, ref=0.0) * span.prod())
    return float(moocore.hv_approx(points, ref=0.0, nsamples=directions) * span.prod())


def spread_out(cost: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` rows: the best in each objective, then each the farthest."""
    points = unit_costs(cost)
    chosen = list(dict.fromkeys(points.argmin(axis=0).tolist()))[:count]
    distance = np.full(len(points), np.inf)
    for step in range(min(count, len(points))):
        if step == len(chosen):
            chosen.append(int(distance.argmax()))
        offsets = points - points[chosen[step]]
        np.minimum(distance, np.einsum("ij,ij->i", offsets, offsets), out=distance)
        distance[chosen[step]] = -1.0
    return np.array(chosen, np.int64)


def compromise_position(cost: np.ndarray, weights: ArrayLike = 1.0) -> int:
    """The row whose largest weighted loss is least, and of those the one with the least sum.

    A loss is the distance from the best row in one objective, as a share of that objective's range.
    """
    losses = unit_costs(cost) * weights
    return int(np.lexsort((losses.sum(axis=1), losses.max(axis=1)))[0])
