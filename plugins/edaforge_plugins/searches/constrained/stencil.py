"""The points beside a centre at which slopes are measured."""

import numpy as np

from edaforge_plugins.searches.constrained.chart import Chart


def stencil(
    chart: Chart,
    centre: np.ndarray,
    spacing: np.ndarray,
    held: np.ndarray,
    slopes: np.ndarray,
    values: np.ndarray,
    equal: np.ndarray,
) -> np.ndarray:
    """The centre, and a point for each direction that is open: two, for a whole number.

    The last three arguments are constraints, linearised at the centre. If it meets them, then so
    do the steps of the reals: the objective may be steep, or refuse, on the other side.
    """
    wholes = np.flatnonzero(chart.is_free & chart.is_whole & ~held)
    up, down = wholes[(centre < chart.high)[wholes]], wholes[(centre > chart.low)[wholes]]
    changed = np.append(up, down)
    beside = np.tile(centre, (len(changed), 1))
    beside[chart.rivals(changed) & chart.is_state] = 0
    beside[np.arange(len(changed)), changed] = np.append(centre[up] + 1, centre[down] - 1)
    reals = np.flatnonzero(chart.is_free & ~chart.is_whole & ~held)
    units = spacing[reals]
    room = (centre - chart.low)[reals] / units, (chart.high - centre)[reals] / units
    # A step that changes a whole number leaves the equalities, so all slopes are needed then.
    steps = _inward_steps(slopes[:, reals] * units, values, equal, *room, flat=not len(wholes))
    near = np.tile(centre, (len(steps), 1))
    near[:, reals] += steps * units
    return np.vstack((centre, near, beside)).clip(chart.low, chart.high)


def _inward_steps(
    slopes: np.ndarray,
    values: np.ndarray,
    equal: np.ndarray,
    below: np.ndarray,
    above: np.ndarray,
    flat: bool,
) -> np.ndarray:
    """Independent steps of about 1. `below` and `above` are the distances to the bounds."""
    axes = np.eye(len(below))
    plain = axes * np.where(above >= np.minimum(below, 1), 1.0, -1.0)
    sizes = np.linalg.norm(slopes, axis=1)
    is_near = (np.abs(values) <= 4 * sizes) & (sizes > 0)
    if not is_near.any():
        return plain
    normals = slopes[is_near] / sizes[is_near, None]
    basis = axes
    if flat and equal[is_near].any():
        _, singular, directions = np.linalg.svd(normals[equal[is_near]])
        basis = directions[np.count_nonzero(singular > 1e-9) :]
    walls = np.vstack((normals[~equal[is_near]], -axes[below < 4], axes[above < 4])) @ basis.T
    if not walls.size:
        return basis
    inward = -np.linalg.lstsq(walls, np.ones(len(walls)), rcond=1e-6)[0]
    if (closing := walls @ inward).max() > -0.05 or np.linalg.norm(inward) > 300:
        return plain
    signs = np.where(inward < 0, -1.0, 1.0)
    # A tenth more than the least, since the slopes are estimates.
    needed = 1.1 * np.maximum(walls * signs / -closing[:, None], 0).max(axis=0) + 0.01
    return (np.diag(signs) + needed[:, None] * inward) @ basis
