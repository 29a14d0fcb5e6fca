"""Which of the waiting rows a caller's `tell` is about."""

from collections import defaultdict, deque

import numpy as np

from edaforge.data.journal import Journal
from edaforge.spaces.encoding import Encoding
from edaforge.spaces.product import Product
from edaforge.spaces.space import Space

NO_MATCH = -1
#: A row that is within this share of every variable's range of a waiting one was rounded from it.
NEAR = 0.02


def equal_rows(told: np.ndarray, waiting: np.ndarray, journal: Journal) -> np.ndarray:
    """For each told row, the position of a waiting row with its solution; none serves twice."""
    keys = journal.keys_of(told)
    if np.array_equal(keys, journal.keys_of(waiting[: len(told)])):
        return np.arange(len(told))
    waiting_keys = journal.keys_of(waiting)
    queues: dict[int, deque[int]] = defaultdict(deque)
    for position in np.flatnonzero(np.isin(waiting_keys, keys)).tolist():
        queues[int(waiting_keys[position])].append(position)
    found = [queues[key].popleft() if queues[key] else NO_MATCH for key in keys.tolist()]
    return np.array(found, np.int64)


def near_rows(told: np.ndarray, waiting: np.ndarray, encoding: Encoding) -> np.ndarray:
    """As `equal_rows`, for reals that have lost digits on their way, as through a CSV file."""
    matches = np.full(len(told), NO_MATCH)
    if told.dtype.kind != "f" or not len(waiting):
        return matches
    from scipy.spatial import KDTree

    ranges, origin = _ranges(encoding.space), waiting[0]
    told, waiting = (told - origin) / ranges, (encoding.canonical(waiting) - origin) / ranges
    seeking, free = np.arange(len(told)), np.arange(len(waiting))
    while len(seeking) and len(free):
        distances, nearest = KDTree(waiting[free]).query(
            told[seeking], p=np.inf, distance_upper_bound=NEAR
        )
        by_distance = distances.argsort(kind="stable")[: np.isfinite(distances).sum()]
        taken, winners = np.unique(nearest[by_distance], return_index=True)
        matches[seeking[by_distance[winners]]] = free[taken]
        seeking, free = seeking[np.delete(by_distance, winners)], np.delete(free, taken)
    return matches


def _ranges(space: Space) -> np.ndarray:
    """The range of each column that is a number, and 1 for the others."""
    if isinstance(space, Product):
        return np.concatenate([_ranges(part) for part in space.parts])
    widths = np.subtract(getattr(space, "high", 1), getattr(space, "low", 0))
    is_number = (widths > 0) & (getattr(space, "states", 0) == 0)
    return np.broadcast_to(np.where(is_number, widths, 1.0), space.n)
