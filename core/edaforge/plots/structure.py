"""What a run's models learned over its generations. It needs a run with `keep_graphs`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.plots import canvas, graphs
from edaforge.plots.layout import Layout, lay_out
from edaforge.plots.matching import pair_codes
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from numpy.typing import ArrayLike

    from edaforge.data.graphs import Graphs
    from edaforge.steps.result import Result

_SHADES = 12
#: A network shows at most this many edges for each variable, the commonest ones.
_EDGES_PER_VARIABLE = 4


def edge_frequencies(
    result: Result,
    interactions: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each edge, shaded by the share of the kept graphs that have it.

    `interactions` only place the variables. A graph that is too dense to read is a matrix.
    """
    kept = _graphs_of(result)
    labels = graphs.labels_of(result, labels)
    ax = canvas.prepared(ax, grid=None)
    pairs, shares = kept.frequencies()
    if not len(pairs):
        return canvas.say(ax, "No model of this run had an edge.")
    shading = _shading(100 * shares[0])
    shown = _EDGES_PER_VARIABLE * kept.n
    true = None if interactions is None else np.reshape(interactions, (-1, 2)).astype(np.int64)
    if (
        layout := lay_out(kept.n, pairs[: shown if true is not None else 2 * kept.n], true)
    ) is None:
        _draw_matrix(ax, kept.n, pairs, 100 * shares, shading)
        graphs.label_matrix(ax, kept.n, labels)
    else:
        _draw_network(ax, layout, pairs[:shown], 100 * shares[:shown], shading, true)
        graphs.draw_variables(ax, layout, labels)
    bar = ax.figure.colorbar(shading, ax=ax, shrink=0.6, format="%g%%")
    bar.set_label("of the graphs", color=canvas.INK)
    bar.outline.set_visible(False)  # type: ignore[operator]
    return ax


def edges_by_generation(
    result: Result, interactions: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """The number of edges in each generation's model: found and extra, given `interactions`."""
    kept = _graphs_of(result)
    ax = canvas.prepared(ax, "generation", "edges")
    generations = sorted({*kept, result.nit}) if kept else []
    learned = [pair_codes(kept[generation], kept.n) for generation in generations]
    sizes = np.array([len(codes) for codes in learned], int)
    style: dict[str, Any] = {"marker": "." if len(kept) <= 60 else None, "drawstyle": "steps-post"}
    if interactions is None:
        ax.plot(generations, sizes, color=canvas.BLUE, label="learned", **style)
    else:
        true = pair_codes(interactions, kept.n)
        found = np.array([np.isin(codes, true).sum() for codes in learned], int)
        ax.plot(generations, found, color=canvas.BLUE, label="found", **style)
        ax.plot(generations, sizes - found, color=canvas.RED, label="extra", **style)
        ax.axhline(len(true), color=canvas.GREY, linestyle="--", label="true")
    ax.set_ylim(bottom=0)
    canvas.count_ticks(ax.xaxis)
    canvas.count_ticks(ax.yaxis)
    canvas.legend_above(ax)
    return ax


def _graphs_of(result: Result) -> Graphs:
    if result.graphs is None:
        raise InputError("This run kept no graphs. Run it with keep_graphs=True, or --keep-graphs.")
    return result.graphs


def _shading(highest: float) -> ScalarMappable:
    colours = canvas.matplotlib_module("colors")
    ramp = colours.LinearSegmentedColormap.from_list("", ["white", canvas.BLUE, "#00243a"], _SHADES)
    return canvas.matplotlib_module("cm").ScalarMappable(colours.Normalize(0, highest), ramp)


def _draw_network(
    ax: Axes,
    layout: Layout,
    pairs: np.ndarray,
    percents: np.ndarray,
    shading: ScalarMappable,
    true: np.ndarray | None,
) -> None:
    """One line for each shade, the darkest on top. Only a lattice's own edges wrap round it."""
    n, weight = len(layout.points), graphs.line_weight(len(layout.points))
    wraps = np.isin(pairs @ (n, 1), () if true is None else pair_codes(true, n))
    shades = np.clip(np.asarray(shading.norm(percents)) * _SHADES, 1, _SHADES - 1).astype(int)
    for shade in np.unique(shades):
        own, across = (
            layout.segments(pairs[(shades == shade) & (wraps == w)], w) for w in (True, False)
        )
        for segments in (own, graphs.bowed(across) if layout.lattice else across):
            width = weight * (0.3 + shade / _SHADES)
            graphs.draw_segments(ax, segments, color=shading.cmap(shade), linewidth=width)


def _draw_matrix(
    ax: Axes, n: int, pairs: np.ndarray, percents: np.ndarray, shading: ScalarMappable
) -> None:
    """A cell that stands for a block of variables shows its commonest edge."""
    cells = min(n, graphs.MOST_CELLS)
    image = np.zeros((cells, cells))
    np.maximum.at(image, tuple((pairs * cells // n).T), percents)
    place: dict[str, Any] = {"extent": (-0.5, n - 0.5, n - 0.5, -0.5), "interpolation": "none"}
    ax.imshow(shading.to_rgba(np.maximum(image, image.T)), **place)
