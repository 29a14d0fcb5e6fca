"""The spread-out start, one row at a time."""

import numpy as np

import edaforge as ef

_DRAWS = 16
#: The middle part of each range that the first row, and the later ones, fall into.
_FIRST_SPAN, _LATER_SPAN = 0.16, 0.8


def spread_out(
    space: ef.Mixed, taken: np.ndarray, planned: int, rng: np.random.Generator
) -> np.ndarray:
    """Candidates for the next row of a design of `planned` rows, those furthest from `taken` first.

    Each variable falls into one of the least used of `planned` equal stretches of its range, or of
    its values if it has fewer. So the rows form a Latin hypercube, wherever the first came from.
    It starts near the middle, and keeps off the ends unless it has to go on for long.
    """
    used, active = space.to_unit(taken), space.active(taken)
    has_few_values = space.axes.counts <= planned
    is_whole = (space.states > 0) | has_few_values | (len(taken) >= 2 * planned)
    spans = np.where(is_whole, 1.0, _LATER_SPAN if len(taken) else _FIRST_SPAN)
    places = 0.5 + (used - 0.5) / spans
    points = np.empty((_DRAWS, space.n))
    for column in range(space.n):
        values = space.axes.counts[column]
        strata = int(min(max(planned, len(taken) + 1), np.inf if space.log[column] else values))
        entries = (places[active[:, column], column] * strata).astype(np.intp).clip(0, strata - 1)
        counts = np.bincount(entries, minlength=strata)
        emptiest = rng.choice(np.flatnonzero(counts == counts.min()), _DRAWS)
        points[:, column] = (emptiest + rng.random(_DRAWS)) / strata
    rows = space.from_unit(0.5 + (points - 0.5) * spans)
    gaps = np.abs(space.to_unit(rows)[:, None] - used)
    gaps = np.where(space.states > 0, gaps > 0, gaps)
    return rows[np.argsort(-gaps.sum(axis=2).min(axis=1, initial=np.inf), kind="stable")]
