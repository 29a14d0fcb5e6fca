"""Moves rows onto linear constraints."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edaforge.spaces.mixed import Mixed
from edaforge.spaces.projection import least_steps

if TYPE_CHECKING:
    from edaforge.data.linear import LinearConstraints

_PASSES, _MOST_NODES = 3, 2000
#: Inequalities on reals are met with this relative room, so that any way of summing agrees.
_ROOM = 1e-13


def nearby(linear: LinearConstraints, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Quickly, rows near these that meet the constraints, or at least come closer to it."""
    space = linear.space
    low, high = _bounds(linear)
    levels = space.levels(rows.astype(np.float64)).clip(low, high)
    general = linear.take((np.diff(linear.matrix.indptr) > 1) | linear.equal)
    if len(general):
        is_real = np.isinf(space.axes.counts)
        if (is_wide := space.axes.counts > 16).any():
            levels = _projected(general, levels, low, high, is_wide)
        if not is_real.all():
            levels = np.where(is_real, levels, np.rint(levels))
        if is_real.any():  # again, for what rounding has left
            levels = _projected(general, levels, low, high, is_real)
        _walk(general, levels, low, high, rng)
    return _rows_of(space, levels)


def _bounds(linear: LinearConstraints) -> tuple[np.ndarray, np.ndarray]:
    """The range of each level, narrowed by the inequalities on it alone."""
    space, matrix = linear.space, linear.matrix
    ends = space.levels(np.stack((space.low, space.high)))
    low, high = ends.copy()
    single = (np.diff(matrix.indptr) == 1) & ~linear.equal
    columns, weights = (part[matrix.indptr[:-1][single]] for part in (matrix.indices, matrix.data))
    limits, is_real = linear.limits[single] / weights, np.isinf(space.axes.counts)
    room = np.where(is_real[columns], (np.abs(weights) != 1) * _ROOM * np.abs(limits), -1e-9)
    np.minimum.at(high, columns[weights > 0], (limits - room)[weights > 0])
    np.maximum.at(low, columns[weights < 0], (limits + room)[weights < 0])
    low, high = np.where(is_real, low, np.ceil(low)), np.where(is_real, high, np.floor(high))
    return np.clip(low, ends[0], ends[1]), np.clip(np.maximum(high, low), ends[0], ends[1])


def _rows_of(space: Mixed, levels: np.ndarray) -> np.ndarray:
    levels[:, space.log] = np.log(levels[:, space.log])
    return levels.clip(space.low, space.high)


def _projected(
    linear: LinearConstraints,
    levels: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    movable: np.ndarray,
) -> np.ndarray:
    matrix, widths = linear.matrix.toarray(), np.where(high > low, high - low, 1.0)
    room = ~linear.equal * _ROOM * (np.abs(levels) @ np.abs(matrix).T + np.abs(linear.limits))
    values = levels @ matrix.T - linear.limits + room
    reach = (movable * (low - levels) / widths, movable * (high - levels) / widths)
    steps = least_steps(matrix * widths * movable, values, linear.equal, *reach)[0]
    return (levels + steps * widths).clip(low, high)


def _walk(
    linear: LinearConstraints,
    levels: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Variables in random order move towards each row's worst constraint, if the sum gains."""
    is_whole, weights = np.isfinite(linear.space.axes.counts), linear.matrix.toarray().T
    values, scales = levels @ weights - linear.limits, np.abs(weights).max(axis=0)
    broken = np.flatnonzero(linear.excess(values).any(axis=1))
    orders = rng.permuted(np.tile(np.arange(len(low)), (len(broken), 1)), axis=1)
    for turn in range(_PASSES * len(low) if is_whole.any() else 0):
        excess = linear.excess(values[broken]) / scales
        if not (still := excess.any(axis=1)).all():
            broken, orders, excess = broken[still], orders[still], excess[still]
        if not len(broken):
            return
        columns, worst = orders[:, turn % len(low)], excess.argmax(axis=1)
        slopes, old = weights[columns, worst], levels[broken, columns]
        moves = -values[broken, worst] / np.where(slopes != 0, slopes, np.inf)
        whole = np.where(linear.equal[worst], np.rint(abs(moves)), np.ceil(abs(moves)))
        moves = np.where(is_whole[columns], np.sign(moves) * np.maximum(whole, 1), moves)
        new = (old + moves).clip(low[columns], high[columns])
        after = values[broken] + (new - old)[:, None] * weights[columns]
        gains = (linear.excess(after) / scales).sum(axis=1) < excess.sum(axis=1)
        values[broken[gains]], levels[broken[gains], columns[gains]] = after[gains], new[gains]


def nearest(linear: LinearConstraints, row: np.ndarray) -> np.ndarray:
    """By an integer program for the least summed change; `row` itself if that finds nothing."""
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    (low, high), space = _bounds(linear), linear.space
    levels = space.levels(row[None].astype(np.float64))[0].clip(low, high)
    is_whole, widths = np.isfinite(space.axes.counts), np.where(high > low, high - low, 1.0)
    units = np.where(is_whole, 1.0, widths)
    slopes = linear.matrix.multiply(units).tocsr()
    scales = np.maximum(abs(slopes).max(axis=1).toarray().ravel(), 1e-300)
    left = (linear.limits - linear.matrix @ levels) / scales
    # The solver's own tolerance is 1e-7, so an inequality on reals asks for that much more.
    room = 2e-7 * ~linear.equal * (not is_whole.all())
    give = linear.tolerances / scales * is_whole.all()
    solved = milp(  # for how far each variable goes up, and down
        np.tile(units / widths, 2),
        integrality=np.tile(is_whole, 2),
        bounds=Bounds(0, np.concatenate((high - levels, levels - low)) / np.tile(units, 2)),
        constraints=LinearConstraint(
            sparse.hstack((slopes, -slopes)).multiply(1 / scales[:, None]),
            np.where(linear.equal, left - give, -np.inf),
            left + give - room,
        ),
        options={"node_limit": _MOST_NODES, "mip_rel_gap": 0.5, "presolve": False},
    )
    if solved.x is None:
        return row
    up, down = solved.x.reshape(2, -1)
    moved = (levels + np.where(is_whole, np.rint(up - down), (up - down) * units)).clip(low, high)
    return _rows_of(space, _projected(linear, moved[None], low, high, ~is_whole))[0]
