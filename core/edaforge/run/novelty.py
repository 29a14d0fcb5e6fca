"""Spares solutions that have been evaluated, and finds a new one for a generation with none."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edaforge.run.batch import Batch
from edaforge.spaces.descriptions import is_basic
from edaforge.steps.context import Context
from edaforge.support.hashing import first_occurrences

Repairing = Callable[[np.ndarray], np.ndarray]

MOST_DRAWS_WITH_REPAIR = 8192
#: Under conditions and on log scales, a solution may be drawn this much less often than the mean.
_RARITY = 1000


def look_up(
    batch: Batch,
    pending: Sequence[np.ndarray],
    context: Context,
    repair: Repairing | None,
    solutions: float,
) -> bool:
    """Spare the rows that are known or have a `pending` key. False if no solution is left."""
    journal = context.journal

    def new_among(keys: np.ndarray) -> np.ndarray:
        every = np.concatenate((*pending, keys)) if pending else keys
        is_first = (first_occurrences(every) == np.arange(len(every)))[len(every) - len(keys) :]
        return (is_first & (journal.find_keys(keys) < 0)).nonzero()[0]

    batch.keys = journal.keys_of(np.asarray(batch.x))
    batch.fresh = new_among(batch.keys)
    if len(batch.fresh):
        return True
    # A generation that costs nothing could repeat for ever, so it gets one new solution.
    unseen = unseen_rows(
        lambda rows: rows[new_among(journal.keys_of(rows))],
        context,
        repair,
        solutions,
    )
    batch.extend(unseen, journal.source_code("random"))
    batch.keys = np.append(batch.keys, journal.keys_of(unseen))
    return len(unseen) > 0


def unseen_rows(
    unseen_among: Callable[[np.ndarray], np.ndarray],
    context: Context,
    repair: Repairing | None,
    solutions: float,
) -> np.ndarray:
    """One new row, or a few if repairs make them costly to find; none if the search fails."""
    space, known = context.space, len(context.journal) + len(context.pending)
    # Were one solution in known + 1 unseen, uniform draws would miss it once in e^30.
    draws, count = MOST_DRAWS_WITH_REPAIR if repair else 30 * (known + 1), 4
    if not repair and known < solutions < math.inf:
        draws *= _RARITY
    while True:
        rows = space.sample(count, context.rng)
        if repair:
            rows = repair(_blended(rows, context) if len(context.journal) else rows)
        unseen = unseen_among(rows)
        draws, count = draws - count, min(2 * count, 4096)
        if len(unseen) or draws <= 0:
            return unseen[: 8 if repair else 1]


def _blended(random: np.ndarray, context: Context) -> np.ndarray:
    """Past rows, changed a little or a lot. A repair may map all uniform rows to a few."""
    (count, n), rng, past = random.shape, context.rng, context.journal.x
    if not is_basic(context.space):  # a mixture of two rows may be no solution
        near = context.space.random_neighbours(past[rng.integers(len(past), size=count)], rng)
        return np.where(rng.random((count, 1)) < 0.5, random, near)
    rates = float(n) ** -rng.random((count, 1))
    return np.where(
        rng.random((count, n)) < rates, random, past[rng.integers(len(past), size=count)]
    )
