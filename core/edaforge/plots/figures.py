"""Whole figures of a comparison, as its folder and the command line write them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from edaforge.plots import canvas
from edaforge.plots.comparisons import TALLEST_INCHES, overview
from edaforge.plots.effort import families_of, run_time_distribution, scaling
from edaforge.plots.ranks import critical_difference, ranks_inches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from edaforge.comparison import Comparison


def _titled_panels(titles: list[str], algorithms: int) -> tuple[Figure, list[Axes]]:
    """Two to a row. A title stands above the legend, which is above its axes."""
    width, height = canvas.PANEL_INCHES
    columns, rows = min(len(titles), 2), math.ceil(len(titles) / 2)
    figure = canvas.new_figure(
        columns * width, min(rows * (height + 0.15 * algorithms), TALLEST_INCHES)
    )
    axes = []
    for part, title in zip(figure.subfigures(rows, columns, False).flat, titles, strict=False):
        part.suptitle(canvas.literal(title), weight="bold", color=canvas.INK)
        axes.append(part.subplots())
    return figure, axes


def _run_times(comparison: Comparison) -> Figure:
    problems = [None, *comparison.problems] if comparison.problems[1:] else comparison.problems
    titles = ["all problems" if problem is None else problem for problem in problems]
    figure, axes = _titled_panels(titles, len(comparison.algorithms))
    for ax, problem in zip(axes, problems, strict=True):
        run_time_distribution(comparison, problem, ax=ax)
    return figure


def _ranks(comparison: Comparison) -> Figure:
    width, height = ranks_inches(comparison)
    figure = canvas.new_figure(width, 2 * height)
    upper, lower = figure.subplots(2)
    critical_difference(comparison, "value", ax=upper)
    critical_difference(comparison, "evaluations", ax=lower)
    return figure


def _scaling(comparison: Comparison) -> Figure:
    families = families_of(comparison)
    figure, axes = _titled_panels(families, len(comparison.algorithms))
    for ax, family in zip(axes, families, strict=True):
        scaling(comparison, family, ax=ax)
    return figure


FIGURES: dict[str, Callable[[Comparison], Figure]] = {
    "overview": overview,
    "run-times": _run_times,
    "ranks": _ranks,
    "scaling": _scaling,
}


def figures_for(comparison: Comparison) -> list[str]:
    """The names of the figures that have something to show."""
    shown = {"ranks": comparison.can_rank, "scaling": bool(comparison.scaling())}
    return [name for name in FIGURES if shown.get(name, True)]
