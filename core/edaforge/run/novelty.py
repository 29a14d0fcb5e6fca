"""Finds solutions that have not been evaluated, for a generation that would otherwise have none."""

import math
from collections.abc import Callable

import numpy as np

from edaforge.spaces.descriptions import is_basic
from edaforge.steps.context import Context

MOST_DRAWS_WITH_REPAIR = 8192
#: Under conditions and on log scales, a solution may be drawn this much less often than the mean.
_RARITY = 1000


def unseen_rows(
    unseen_among: Callable[[np.ndarray], np.ndarray],
    context: Context,
    repair: Callable[[np.ndarray], np.ndarray] | None,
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
