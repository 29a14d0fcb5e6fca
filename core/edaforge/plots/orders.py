"""Pictures of permutations: a tour on its map, and a model's matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edaforge.plots import canvas
from edaforge.spaces.permutation import Permutation
from edaforge.steps.result import Result
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from edaforge.models.orders.base import Picture

_MOST_NUMBERED, _MOST_VECTOR_DOTS = 60, 2000


def tour(
    source: Result | ArrayLike, coordinates: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The best order of a run, or any order, as a closed tour through a point for each item."""
    order = np.asarray(source.x if isinstance(source, Result) else source)
    if coordinates is None and isinstance(source, Result):
        coordinates = source.coordinates
    points = np.asarray(coordinates, float)
    if order.ndim != 1 or points.shape != (len(order), 2):
        raise InputError("A tour needs one order, and two coordinates for each of its items.")
    order = Permutation(len(order)).check(order[None], "the tour")[0]
    ax, is_large = canvas.prepared(ax, grid=None), len(order) > _MOST_VECTOR_DOTS
    weight = float(np.clip(14 / np.sqrt(len(order)), 0.3, 1.6))
    path = points[np.append(order, order[0])]
    ax.plot(*path.T, color=canvas.BLUE, linewidth=weight, rasterized=is_large)
    if not is_large:
        x, y = points.T
        ax.scatter(x, y, s=6 * weight**2, color=canvas.INK, linewidths=0, zorder=3)
    for item, point in enumerate(points if len(order) <= _MOST_NUMBERED else ()):
        ax.annotate(str(item), point, (3, 3), textcoords="offset points", size="x-small")
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def order_matrix(picture: Picture, *, ax: Axes | None = None) -> Axes:
    """One of the `pictures()` of a model of permutations. Darker is larger."""
    ax = canvas.prepared(ax, picture.columns, picture.rows, grid=None)
    image = ax.imshow(picture.matrix, cmap="Blues", interpolation="antialiased")
    ax.figure.colorbar(image, ax=ax, shrink=0.75, label=picture.entries).outline.set_visible(False)  # type: ignore[operator]
    canvas.count_ticks(ax.xaxis)
    canvas.count_ticks(ax.yaxis)
    return ax
