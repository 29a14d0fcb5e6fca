"""Finds rows that score high, for any score that is cheap to compute on many rows."""

from collections.abc import Callable

import numpy as np

import edaforge as ef

_RANDOM, _NEARBY, _REFINED = 150, 250, 100
#: The least and the largest steps of each round of refinement, as shares of a variable's range.
_ROUNDS = ((0.03, 0.3), (0.01, 0.1), (0.001, 0.03))
_FIRST_STEPS = (0.003, 0.4)
_PARENTS, _LEADERS = 6, 5


def ranked_candidates(
    score: Callable[[np.ndarray], np.ndarray],
    space: ef.Mixed,
    good_rows: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Rows from the highest score down: random ones, ones near `good_rows`, and their refinements.

    `good_rows` are in order, best first.
    """
    parents = _with_best_branches(space, good_rows)[:_PARENTS]
    rows = np.vstack(
        (space.sample(_RANDOM, rng), _near(space, parents, _NEARBY, _FIRST_STEPS, rng))
    )
    scores = score(rows)
    for steps in _ROUNDS:
        leaders = rows[np.argsort(-scores, kind="stable")[:_LEADERS]]
        refined = _near(space, leaders, _REFINED, steps, rng)
        rows, scores = np.vstack((rows, refined)), np.append(scores, score(refined))
    return rows[np.argsort(-scores, kind="stable")]


def _with_best_branches(space: ef.Mixed, rows: np.ndarray) -> np.ndarray:
    """Where a variable does not apply, its value in the best row where it does.

    A step that switches it on then starts from there.
    """
    active = space.active(rows)
    return np.where(active, rows, rows[active.argmax(axis=0), np.arange(space.n)])


def _near(
    space: ef.Mixed,
    parents: np.ndarray,
    count: int,
    steps: tuple[float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    """Copies of the parents, mostly of the first, with one to all of their variables changed."""
    chosen = (len(parents) * rng.random(count) ** 2).astype(np.intp)
    points, active = space.to_unit(parents)[chosen], space.active(parents)[chosen]
    is_category = space.states > 0
    keys = rng.random(points.shape)
    rates = float(space.n) ** -rng.random((count, 1))
    changed = keys < np.where(is_category, np.minimum(rates, 1 / space.n + 0.1), rates)
    changed[np.arange(count), (keys + ~active).argmin(axis=1)] = True
    sizes = steps[0] * (steps[1] / steps[0]) ** rng.random((count, 1))
    # A step in a rounded number must be able to reach the next value.
    cells = space.cell_widths(parents)[chosen] / np.maximum(space.high - space.low, 1.0)
    moved = points + np.maximum(sizes, 0.7 * cells) * rng.standard_normal(points.shape)
    moved = np.where(is_category, rng.random(points.shape), moved.clip(0, 1))
    return space.from_unit(np.where(changed, moved, points))
