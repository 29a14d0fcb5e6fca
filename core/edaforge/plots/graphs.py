"""The learned graph, against the true one where `interactions` gives it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edaforge.models.base import Model
from edaforge.plots import canvas
from edaforge.plots.layout import Layout, lay_out
from edaforge.plots.matching import match_graph
from edaforge.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from edaforge.steps.result import Result

_NO_MODEL = "This run has not learned a model."
_MOST_NAMES, MOST_CELLS, _MOST_VECTOR_DOTS, _MOST_CURVES = 40, 250, 1000, 300


class _Layer(NamedTuple):
    pairs: np.ndarray
    colour: str
    meaning: str


def graph(
    source: Result | Model,
    interactions: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The network, on the true lattice if there is one. One too dense to read is `adjacency`."""
    model, labels = _model_of(source), labels_of(source, labels)
    layout = None if model is None else layout_of(model, interactions)
    if model is None or layout is None:
        return adjacency(source, interactions, labels, ax=ax)
    ax = canvas.prepared(ax, grid=None)
    layers = _layers(model, interactions)
    if _is_named(layout, labels) and model.directed and interactions is None:
        _draw_arrows(ax, layout, model.edges())
    else:
        for layer in layers:
            _draw_lines(ax, layout, layer, line_weight(model.space.n))
    draw_variables(ax, layout, labels)
    _legend(ax, layers)
    return ax


def adjacency(
    source: Result | Model,
    interactions: ArrayLike | None = None,
    labels: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The edges as a symmetric matrix. With many variables, cells are blocks, shaded by count."""
    model, labels = _model_of(source), labels_of(source, labels)
    ax = canvas.prepared(ax, grid=None)
    if model is None:
        return canvas.say(ax, _NO_MODEL)
    n, layers = model.space.n, _layers(model, interactions)
    cells = min(n, MOST_CELLS)
    image = np.ones((cells, cells, 3))
    for layer in layers:
        blocks, counts = np.unique((layer.pairs * cells // n) @ (cells, 1), return_counts=True)
        rows, columns = np.divmod(blocks, cells)
        strength = np.maximum(counts / counts.max(initial=1), 0.3)[:, None]
        colour = np.array(canvas.matplotlib_module("colors").to_rgb(layer.colour))
        image[rows, columns] = image[columns, rows] = 1 - strength * (1 - colour)
    ax.imshow(image, extent=(-0.5, n - 0.5, n - 0.5, -0.5), interpolation="none")
    label_matrix(ax, n, labels)
    _legend(ax, layers)
    return ax


def degrees(source: Result | Model, *, ax: Axes | None = None) -> Axes:
    """How many variables have each number of neighbours in the learned graph."""
    model = _model_of(source)
    ax = canvas.prepared(ax, "neighbours", "variables")
    if model is None:
        return canvas.say(ax, _NO_MODEL)
    neighbours = np.bincount(_layers(model, None)[0].pairs.ravel(), minlength=model.space.n)
    low, high = neighbours.min(), neighbours.max()
    width = (high - low) // 50 + 1
    bins = [start - 0.5 for start in range(low, high + width + 1, width)]
    ax.hist(neighbours, bins, rwidth=0.8, color=canvas.BLUE)
    ax.set_xlim(low - 2, high + width + 1)
    canvas.count_ticks(ax.xaxis)
    canvas.count_ticks(ax.yaxis)
    return ax


def layout_of(model: Model, interactions: ArrayLike | None) -> Layout | None:
    """Where `graph` puts the variables, or None if it draws a matrix instead."""
    if interactions is None:
        return lay_out(model.space.n, model.edges(), None)
    match = match_graph(model, interactions)
    return lay_out(model.space.n, model.edges(), np.vstack((match.found, match.missed)))


def labels_of(source: Result | Model, labels: Sequence[str] | None) -> Sequence[str] | None:
    """The given names of the variables, checked, or else the model's own."""
    if (model := _model_of(source)) is None:
        return labels
    if labels is not None and len(labels) != model.space.n:
        raise InputError(f"Expected {model.space.n} labels, one per variable, not {len(labels)}.")
    return model.names if labels is None else labels


def line_weight(n: int) -> float:
    """Thinner for more variables."""
    return float(np.clip(22 / np.sqrt(n), 0.5, 2.0))


def draw_variables(ax: Axes, layout: Layout, labels: Sequence[str] | None) -> None:
    """A network's dots, with names if there are few."""
    n, named = len(layout.points), _is_named(layout, labels)
    dots: dict[str, Any] = {
        "s": 5 * line_weight(n) ** 2,
        "linewidths": 0,
        "rasterized": n > _MOST_VECTOR_DOTS,
    }
    ax.scatter(*layout.points.T, color=canvas.INK, zorder=3, **dots)
    if named:
        card = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8, "linewidth": 0}
        place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "bbox": card}
        for name, point in zip(labels or range(n), layout.points, strict=True):
            ax.annotate(canvas.literal(name, 18), point, (0, 6), size="small", **place)
    ax.margins(0.1 if named else 0.02)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def label_matrix(ax: Axes, n: int, labels: Sequence[str] | None) -> None:
    """A matrix's frame and ticks."""
    ax.spines[:].set(visible=True, color=canvas.GREY)
    if labels is not None and n <= _MOST_NAMES:
        names = [canvas.literal(name, 18) for name in labels]
        ax.set_xticks(range(n), names, rotation=90, size="small")
        ax.set_yticks(range(n), names, size="small")
    else:
        ax.set_xlabel("variable")
        canvas.count_ticks(ax.xaxis)
        canvas.count_ticks(ax.yaxis)


def draw_segments(ax: Axes, segments: np.ndarray, **style: Any) -> None:
    """As one broken line, which is far smaller in SVG than a collection of lines."""
    x, y = np.insert(segments, segments.shape[1], np.nan, axis=1).reshape(-1, 2).T
    ax.plot(x, y, **style)


def _is_named(layout: Layout, labels: Sequence[str] | None) -> bool:
    return len(layout.points) <= _MOST_NAMES and (labels is not None or layout.lattice is None)


def _model_of(source: Result | Model) -> Model | None:
    return source if isinstance(source, Model) else source.model


def _layers(model: Model, interactions: ArrayLike | None) -> list[_Layer]:
    """The kinds of edge, the most important last."""
    match = match_graph(model, [] if interactions is None else interactions)
    if interactions is None:
        return [_Layer(match.extra, canvas.BLUE, "learned")]
    return [
        _Layer(match.missed, canvas.GREY, "missed"),
        _Layer(match.extra, canvas.RED, "extra"),
        _Layer(match.found, canvas.BLUE, "found"),
    ]


def _draw_lines(ax: Axes, layout: Layout, layer: _Layer, weight: float) -> None:
    is_extra = layer.colour == canvas.RED
    segments = layout.segments(layer.pairs, wrap=not is_extra)
    if is_extra and layout.lattice and len(segments) <= _MOST_CURVES:
        segments = bowed(segments)
    style: dict[str, Any] = {"linewidth": weight, "solid_capstyle": "butt"}
    if is_extra:  # these are long, and many would hide the rest
        faint = float(np.clip(60 / (len(segments) + 1), 0.2, 0.7))
        style = {"linewidth": weight / 2.5, "alpha": faint, "zorder": 1}
    draw_segments(ax, segments, color=layer.colour, **style)


def bowed(segments: np.ndarray) -> np.ndarray:
    """Shallow parabolas, since a straight edge along a row would hide under the lattice."""
    starts, steps = segments[:, :1], np.diff(segments, axis=1)
    normals = steps[..., ::-1] * (1, -1) / np.linalg.norm(steps, axis=2, keepdims=True)
    along = np.linspace(0, 1, 12)[:, None]
    return starts + along * steps + 1.2 * along * (1 - along) * normals


def _draw_arrows(ax: Axes, layout: Layout, arcs: np.ndarray) -> None:
    style = {"arrowstyle": "-|>", "color": canvas.BLUE, "shrinkA": 3, "shrinkB": 3}
    for parent, child in layout.points[arcs]:
        ax.annotate("", child, parent, arrowprops=style, zorder=2)


def _legend(ax: Axes, layers: list[_Layer]) -> None:
    patch = canvas.matplotlib_module("patches").Patch
    keys = [
        patch(color=part.colour, label=f"{len(part.pairs):,} {part.meaning}") for part in layers
    ]
    canvas.legend_above(ax, keys[::-1])
