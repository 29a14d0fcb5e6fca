"""The pictures of a report: which a run gets, and each one as an SVG image."""

import base64
import io
import itertools
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edaforge import plots
from edaforge.models.orders.base import OrderModel
from edaforge.plots import canvas
from edaforge.plots.graphs import layout_of
from edaforge.plots.matching import pair_codes
from edaforge.storage import StoredRun

_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",  # the browser has the glyphs of every script
    "svg.hashsalt": "edaforge",  # one run, one page
}
_SQUARE, _WIDE = (5.6, 5.2), (11.6, 3.0)
_MOST_FOR_PAIRS = 4


class Panel(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Any]
    inches: tuple[float, float] = canvas.PANEL_INCHES

    def image_uri(self) -> str:
        """The picture as a data URI. A browser runs nothing in an image."""
        svg = io.BytesIO()
        style = canvas.matplotlib_module("style")
        with style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure = canvas.new_figure(*self.inches)
            self.draw(ax=figure.subplots())
            undated = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(svg, format="svg", dpi=150, metadata=undated)
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def panels_by_section(run: StoredRun) -> dict[str, list[Panel]]:
    """Each section's heading, with its pictures."""
    result = run.result
    if not len(result.history):
        return {}
    better = f"{'Higher' if result.direction == 'maximize' else 'Lower'} is better."
    if result.front is not None:
        better = "The hypervolume that the front dominates. Higher is better."
    sections = {
        "Front": _front_panels(run),
        "Convergence": [
            Panel("By evaluations", better, partial(plots.convergence, result)),
            Panel("By time", better, partial(plots.convergence, result, "seconds")),
        ],
        "Diversity": [
            Panel(
                "Distinct solutions",
                "Among those selected to learn from.",
                partial(plots.diversity, result),
            ),
            Panel(
                "Spread of their values",
                "Near zero, selection has little left to choose between.",
                partial(plots.variance, result),
            ),
        ],
        "Belief propagation": _lbp_panels(run),
        "Order": _order_panels(run),
        "Learned graph": _graph_panels(run),
        "Graphs over time": _structure_panels(run),
        "Time": [
            Panel(
                "By phase",
                "A phase includes compiling or loading its code on first use.",
                partial(plots.phase_times, result),
            ),
            Panel(
                "By worker",
                "Work that can be shared out, since the last resume. Worker 0 is the manager.",
                partial(plots.worker_times, result),
            ),
        ],
    }
    if result.front is not None:
        del sections["Diversity"][1]
    return {heading: panels for heading, panels in sections.items() if panels}


def _front_panels(run: StoredRun) -> list[Panel]:
    if run.result.front is None:
        return []
    count, draw = len(run.result.direction), partial(plots.front, run.result)
    caption = "No solution is better than one of these in every objective."
    panels = [Panel("Trade-offs", caption, draw, (_WIDE[0], 4.2))]
    pairs = itertools.combinations(range(count), 2) if 2 < count <= _MOST_FOR_PAIRS else ()
    caption = "A solution that looks worse here is better in another objective."
    return panels + [
        Panel(f"value{a} and value{b}", caption, partial(draw, (a, b))) for a, b in pairs
    ]


def _lbp_panels(run: StoredRun) -> list[Panel]:
    history = run.result.history
    if "lbp" not in history:
        return []
    wins = int((history["lbp_improved"] == 1).sum())
    caption = (
        "The model's most probable solution. "
        f"It beat the best so far in {wins:,} of {run.result.nit:,} generations."
    )
    return [Panel("The LBP individual", caption, partial(plots.lbp, run.result), _WIDE)]


def _order_panels(run: StoredRun) -> list[Panel]:
    result, panels = run.result, []
    if result.coordinates is not None and np.shape(result.x) == (len(result.coordinates),):
        caption = "Its items count from 0, and the last leads back to the first."
        panels.append(Panel("The best tour", caption, partial(plots.tour, result), _SQUARE))
    for picture in result.model.pictures() if isinstance(result.model, OrderModel) else ():
        draw = partial(plots.order_matrix, picture)
        panels.append(Panel(picture.title, picture.caption, draw, _SQUARE))
    return panels


def _graph_panels(run: StoredRun) -> list[Panel]:
    model, truth = run.result.model, run.interactions
    if model is None or isinstance(model, OrderModel):
        return []
    caption = "The last generation's model. A converged population shows few dependences."
    if truth is not None and not len(truth):
        caption = "The last generation's model. No variables of this problem really interact."
    elif truth is not None:
        match = plots.match_graph(model, truth)
        found = len(match.found)
        caption = (
            f"The last generation's model has {found:,} of the {found + len(match.missed):,} "
            f"true interactions, and {len(match.extra):,} other edges."
        )
    if run.result.graphs is None:
        caption += " With keep_graphs, a report shows those of all generations."
    drawn = (model, truth, run.labels)
    if layout_of(model, truth) is None:
        other = Panel("Neighbours", "Of each variable.", partial(plots.degrees, model))
    else:
        other = Panel(
            "As a matrix",
            "Each variable's edges are in its row, and its column.",
            partial(plots.adjacency, *drawn),
        )
    network = Panel("Dependences", caption, partial(plots.graph, *drawn))
    return [panel._replace(inches=_SQUARE) for panel in (network, other)]


def _structure_panels(run: StoredRun) -> list[Panel]:
    kept, truth = run.result.graphs, run.interactions
    if not kept:
        return []
    caption = f"Over {len(kept):,} graphs. One that repeats the one before counts once."
    if truth is not None and len(true := pair_codes(truth, kept.n)):
        is_true = np.isin(kept.frequencies()[0] @ (kept.n, 1), true)
        caption += (
            f" Of the {len(true):,} true interactions, {is_true.sum():,} were learned at some "
            f"time, and {is_true[: len(true)].sum():,} are among the {len(true):,} commonest edges."
        )
    often = partial(plots.edge_frequencies, run.result, truth, run.labels)
    counts = partial(plots.edges_by_generation, run.result, truth)
    return [
        Panel("How often each edge was learned", caption, often, _SQUARE),
        Panel("Edges by generation", "They fade as a population converges.", counts, _SQUARE),
    ]
