"""Algorithms side by side, over the seeds of a comparison."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.plots import canvas, curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from edaforge.comparison import Comparison, Trial

_NOTHING_FEASIBLE = "No run found a feasible, finite value."
_DASHES = ("-", "--", ":", "-.")
TALLEST_INCHES = 300  # matplotlib cannot write a much taller image


def median_convergence(comparison: Comparison, problem: str, *, ax: Axes | None = None) -> Axes:
    """Each algorithm's median best value against evaluations, within a band of its quartiles."""
    ax = canvas.prepared(ax, "evaluations", _measure(comparison, problem) or "best so far")
    for index, algorithm in enumerate(comparison.algorithms):
        trials = comparison.trials_of(problem, algorithm)
        first = min((trial.trace[0][0] for trial in trials if trial.trace), default=None)
        if first is None:
            continue
        x = np.geomspace(first, max(trial.nfev for trial in trials), 200).round()
        values = np.sort([trial.sign * trial.best_after(x) for trial in trials], axis=0)
        # Sorting puts last the runs with nothing feasible yet, so they count as the worst.
        values, last = curves.drawable(trials[0].sign * values), len(trials) - 1
        better, worse = values[last // 4], values[last - last // 4]
        median = (values[last // 2] + values[last - last // 2]) / 2
        colour = _colour(index)
        curves.line(ax, x, median, label=label_of(algorithm, trials), **style_of(index))
        ax.plot(x[-1:], median[-1:], "o", color=colour, markersize=4)
        ax.fill_between(x, better, worse, color=colour, alpha=0.15, linewidth=0)
    if not ax.get_legend_handles_labels()[0]:
        return canvas.say(ax, _NOTHING_FEASIBLE)
    curves.scale_to_lines(ax)
    canvas.plain_ticks(ax.yaxis)
    ax.set_xscale("log" if ax.dataLim.x1 > 20 * ax.dataLim.x0 else "linear")
    canvas.count_ticks(ax.xaxis)
    canvas.legend_above(ax, columns=2)
    return ax


def final_values(comparison: Comparison, problem: str, *, ax: Axes | None = None) -> Axes:
    """A dot for each feasible run's result, with a bar at their median."""
    ax = canvas.prepared(ax, f"final {_measure(comparison, problem) or 'value'}", grid="x")
    for index, algorithm in enumerate(comparison.algorithms):
        trials = comparison.trials_of(problem, algorithm)
        values = curves.drawable(np.array([trial.fun for trial in trials if trial.feasible]))
        values = values[~np.isnan(values)]
        if len(values):
            spread = index + np.linspace(-0.25, 0.25, len(values) + 2)[1:-1]
            ax.plot(values, spread, "o", color=_colour(index), markersize=4, alpha=0.6)
            ax.vlines(np.median(values), index - 0.33, index + 0.33, color=canvas.INK)
    if not ax.lines:
        return canvas.say(ax, _NOTHING_FEASIBLE)
    curves.scale_to_lines(ax, "x")
    names = [canvas.literal(algorithm, 32) for algorithm in comparison.algorithms]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax


def overview(comparison: Comparison) -> Figure:
    """One row for each problem: `median_convergence` beside `final_values`."""
    width, height = canvas.PANEL_INCHES
    problems = comparison.problems
    height += 0.15 * len(comparison.algorithms)
    figure = canvas.new_figure(2 * width, min(height * len(problems), TALLEST_INCHES))
    rows = figure.subfigures(len(problems), squeeze=False)[:, 0]
    for row, problem in zip(rows, problems, strict=True):
        row.suptitle(canvas.literal(problem, 90), weight="bold", color=canvas.INK)
        left, right = row.subplots(1, 2)
        median_convergence(comparison, problem, ax=left)
        final_values(comparison, problem, ax=right)
    return figure


def style_of(index: int) -> dict[str, Any]:
    """The colour and dashes of an algorithm's lines, by its place in the comparison."""
    return {"color": _colour(index), "ls": _DASHES[index // len(canvas.PALETTE) % len(_DASHES)]}


def label_of(algorithm: str, trials: Sequence[Trial]) -> str:
    """It says so where the evaluations leave out the work of a local search."""
    aid = " (+ differences)" if any(trial.differences for trial in trials) else ""
    return canvas.literal(algorithm, 32) + aid


def _measure(comparison: Comparison, problem: str) -> str | None:
    """The indicator of a problem with several objectives."""
    trials = (trial for trial in comparison.trials if trial.problem == problem)
    return next(trials).measure if problem in comparison.references else None


def _colour(index: int) -> str:
    return canvas.PALETTE[index % len(canvas.PALETTE)]
