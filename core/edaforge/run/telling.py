"""Gives the solutions of a caller's `tell` their places in the open batches."""

import numpy as np

from edaforge.run.batch import are_repeats
from edaforge.run.coordinator import Coordinator
from edaforge.run.matching import NO_MATCH, equal_rows, near_rows
from edaforge.run.schedule import Schedule
from edaforge.spaces.encoding import Encoding


def claim_ids(
    rows: np.ndarray, schedule: Schedule, coordinator: Coordinator, encoding: Encoding
) -> np.ndarray:
    """The id of the waiting row that each told one is, or whose place it takes."""
    ids, stored = schedule.waiting()
    waiting = np.asarray(stored)
    matches = equal_rows(rows, waiting, coordinator.context.journal)
    foreign = np.flatnonzero(matches == NO_MATCH)
    if len(foreign):
        free = np.setdiff1d(np.arange(len(ids)), matches)
        near = near_rows(rows[foreign], waiting[free], encoding)
        matches[foreign] = np.append(free, NO_MATCH)[near]
        if not schedule.by_count:
            unmatched, free = np.flatnonzero(matches == NO_MATCH), np.setdiff1d(free, matches)
            free = free[~are_repeats(coordinator.batches, ids[free])]
            matches[unmatched[: len(free)]] = free[: len(unmatched)]
    told_ids = np.append(ids, NO_MATCH)[matches]
    if len(foreign):
        coordinator.replace(told_ids[foreign], rows[foreign])
    return told_ids
