"""The front of a run with several objectives."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from edaforge.data.fronts import cost_ranges, spread_out
from edaforge.data.objectives import Objectives
from edaforge.plots import canvas, curves
from edaforge.support.errors import InputError
from edaforge.support.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from edaforge.steps.result import Result

_MOST_DOTS, _MOST_LINES = 1500, 150
#: Other evaluations are drawn up to this many of the front's ranges away from it.
_REACH = 0.5
_NOTHING = "No feasible solution has finite values."


def front(
    result: Result,
    objectives: Sequence[int] | None = None,
    *,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """Two objectives as a scatter, and more as parallel coordinates, with the compromise marked.

    `objectives` chooses some by number. With `label`, several runs can share one scatter.
    """
    count = _count(result)
    chosen = list(range(count) if objectives is None else objectives)
    if len(chosen) < 2 or not set(chosen) <= set(range(count)):
        raise InputError(
            f"Choose two or more objectives from 0 to {count - 1}, not {objectives!r}."
        )
    if not result.feasible or np.isnan(curves.drawable(result.fun)).any(axis=1).all():
        return canvas.say(canvas.prepared(ax), _NOTHING)
    ax = _scatter(result, chosen, ax, label) if len(chosen) == 2 else _lines(result, chosen, ax)
    canvas.legend_above(ax)
    return ax


def front_pairs(result: Result) -> Figure:
    """A figure with a scatter for each pair of objectives."""
    side = _count(result) - 1
    inches = min(2.6 * side + 1.5, 18)
    figure = canvas.new_figure(inches, 0.85 * inches)
    grid = figure.add_gridspec(side, side)
    for first, second in itertools.combinations(range(side + 1), 2):
        ax = front(result, (first, second), ax=figure.add_subplot(grid[second - 1, first]))
        if second > 1 and (legend := ax.get_legend()):
            legend.remove()
        ax.label_outer()
    return figure


def _count(result: Result) -> int:
    if result.front is None:
        raise InputError("This run has one objective, and so no front.")
    return len(result.direction)


def _name(result: Result, objective: int, between: str = " ") -> str:
    return f"value{objective}{between}({result.direction[objective]})"


def _shown(values: np.ndarray, most: int) -> np.ndarray:
    values = values[~np.isnan(curves.drawable(values)).any(axis=1)]
    values = values[:: len(values) // (20 * most) + 1]
    return values[spread_out(values, most)] if len(values) > most else values


def _scatter(result: Result, pair: list[int], ax: Axes | None, label: str | None) -> Axes:
    ax = canvas.prepared(ax, _name(result, pair[0]), _name(result, pair[1]), grid="both")
    dots = _shown(result.fun, _MOST_DOTS)[:, pair]
    size = 5 if len(dots) < 150 else 2.5
    if label is not None:
        colour = canvas.PALETTE[len(ax.lines) % len(canvas.PALETTE)]
        ax.plot(*dots.T, "o", markersize=size, color=colour, label=canvas.literal(label))
        return ax
    if result.evaluations is not None:
        others = result.evaluations.values[result.evaluations.violation == 0][:, pair]
        low, span = cost_ranges(dots)
        with np.errstate(invalid="ignore", over="ignore"):
            others = others[(np.abs((others - low) / span - 0.5) <= 0.5 + _REACH).all(axis=1)]
        others = others[:: len(others) // _MOST_DOTS + 1]
        ax.plot(*others.T, "o", markersize=2, color=canvas.GREY, label="others")
    ax.plot(*dots.T, "o", markersize=size, color=canvas.BLUE, label="front")
    middle = curves.drawable(result.compromise().fun[pair])
    ax.plot(*middle, "D", markersize=7, color=canvas.RED, mec="white", label="compromise")
    canvas.plain_ticks(ax.xaxis)
    canvas.plain_ticks(ax.yaxis)
    return ax


def _lines(result: Result, chosen: list[int], ax: Axes | None) -> Axes:
    """Each objective has its own scale, with its best value at the bottom."""
    ax, places = canvas.prepared(ax, grid="x"), np.arange(len(chosen))
    sign = Objectives.of(result.direction).sign[chosen]
    cost = sign * _shown(result.fun, _MOST_LINES)[:, chosen]
    whole = curves.drawable(sign * result.fun[:, chosen])
    low, span = cost_ranges(whole)
    lines = ax.plot(places, ((cost - low) / span).T, color=canvas.BLUE, alpha=0.25, linewidth=0.9)
    lines[0].set_label("front")
    middle = (curves.drawable(sign * result.compromise().fun[chosen]) - low) / span
    ax.plot(places, middle, "D-", color=canvas.RED, linewidth=2, markersize=5, label="compromise")
    for place, (best, worst) in enumerate((sign * [low, np.nanmax(whole, axis=0)]).T):
        ax.text(place, -0.03, number(best, 4), ha="center", va="top", color=canvas.INK)
        ax.text(place, 1.03, number(worst, 4), ha="center", va="bottom", color=canvas.INK)
    names = [_name(result, each, "\n") if len(chosen) < 7 else f"value{each}" for each in chosen]
    ax.set_xticks(places, names)
    ax.set_yticks((0, 1), ("best", "worst"))
    ax.set(xlim=(-0.35, len(chosen) - 0.65), ylim=(-0.12, 1.12))
    return ax
