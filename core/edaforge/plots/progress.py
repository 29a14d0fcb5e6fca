"""A run, generation by generation. With `label`, several runs can share one pair of axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from edaforge.plots import canvas, curves
from edaforge.support.errors import InputError, suggest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from edaforge.data.history import History
    from edaforge.steps.result import Result

Against = Literal["evaluations", "seconds", "generations"]
_COLUMNS = {"evaluations": "nfev", "seconds": "seconds", "generations": "generation"}
_MOST_RESTARTS_MARKED = 40


def convergence(
    result: Result,
    against: Against = "evaluations",
    *,
    ax: Axes | None = None,
    label: str | None = None,
) -> Axes:
    """The best value so far and, unless the run has a `label`, the mean of the selected rows.

    With several objectives, the front's hypervolume.
    """
    history, x = result.history, _positions(result.history, against)
    ax = canvas.prepared(ax, against, "value" if result.front is None else "hypervolume")
    if "hypervolume" in history:
        volume = np.where(history["hypervolume"] > 0, history["hypervolume"], np.nan)
        curves.line(ax, x, volume, **_style(ax, label, None), drawstyle="steps-post")
    elif len(history):
        best, feasible = history["best"], history["violation"] == 0
        style = _style(ax, label, "best so far") | {"drawstyle": "steps-post"}
        if label is None:
            faint = _joining(history) | {"color": canvas.GREY, "label": "mean of the selected"}
            curves.line(ax, x, history["mean"], **faint)
        curves.line(ax, x, np.where(feasible, best, np.nan), **style)
        style |= {"linestyle": ":", "label": f"{style['label']}, infeasible"}
        curves.line(ax, x, np.where(feasible, np.nan, best), **style)
    return _finished(ax, history, against)


def selected_mean(result: Result, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The mean value of the selected rows."""
    return _column(result, "mean", "mean of the selected", ax, label)


def variance(result: Result, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The variance of the selected rows' values."""
    return _column(result, "variance", "variance of the selected", ax, label)


def diversity(result: Result, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """How many of the selected rows differ from one another."""
    ax = _column(result, "distinct", "distinct selected rows", ax, label)
    ax.set_yscale("linear")
    ax.set_ylim(0, 1.05 * max(ax.dataLim.y1, 1))
    canvas.count_ticks(ax.yaxis)
    return ax


def lbp(result: Result, *, ax: Axes | None = None) -> Axes:
    """The value of each generation's LBP individual, ringed where it beat the best so far."""
    history = result.history
    ax = canvas.prepared(ax, "generations", "value")
    if "lbp" not in history:
        return canvas.say(ax, "This run has no LBP individual.")
    x, values = history["generation"], history["lbp"]
    steps = {"drawstyle": "steps-post", "marker": ""}
    curves.line(ax, x, history["best"], color=canvas.BLUE, label="best so far", **steps)
    dots: dict[str, Any] = {"linestyle": "", "marker": "o", "color": canvas.RED}
    curves.line(ax, x, values, label="LBP individual", markersize=2.5, **dots)
    better = history["lbp_improved"] == 1
    ring = dots | {"markersize": 8, "fillstyle": "none", "color": canvas.INK}
    curves.line(ax, x[better], values[better], label="a new best", **ring)
    return _finished(ax, history, "generations")


def _column(result: Result, name: str, meaning: str, ax: Axes | None, label: str | None) -> Axes:
    history = result.history
    ax = canvas.prepared(ax, "generations", meaning)
    if len(history) and name not in history:
        return canvas.say(ax, "This is drawn for one objective only.")
    if len(history):
        style = _style(ax, label, None) | _joining(history)
        curves.line(ax, history["generation"], history[name], **style)
    return _finished(ax, history, "generations")


def _positions(history: History, against: str) -> np.ndarray:
    if against not in _COLUMNS:
        raise InputError(f"Cannot plot against '{against}'. {suggest(against, _COLUMNS)}")
    return history[_COLUMNS[against]] if len(history) else np.empty(0)


def _style(ax: Axes, label: str | None, unlabelled: str | None) -> dict[str, Any]:
    runs = len({drawn.get_color() for drawn in ax.lines} - {canvas.GREY})
    name = unlabelled if label is None else canvas.literal(label)
    return {"color": canvas.PALETTE[runs % len(canvas.PALETTE)], "label": name}


def _joining(history: History) -> dict[str, Any]:
    """Where searches take turns, a line would zigzag between their populations."""
    takes_turns = "member" in history or "turn" in history  # as runs of version 0.1 call it
    return {"linestyle": "", "marker": "o", "markersize": 2} if takes_turns else {}


def _finished(ax: Axes, history: History, against: str) -> Axes:
    if not ax.lines:
        return canvas.say(ax, "No finite values to show.")
    if not len(history):
        return ax
    curves.scale_to_lines(ax)
    canvas.plain_ticks(ax.yaxis)
    x = _positions(history, against)
    if against == "generations":
        # After a restart the population has more to show, even if the best stays as it is.
        if _improves_early(history) and not history["restarts"].any():
            ax.set_xscale("symlog", linthresh=1, linscale=0.3)
            ax.set_xlim(left=-0.3)
    elif _improves_early(history) and x[-1] > 20 * x[0] > 0:
        ax.set_xscale("log")
    if against != "seconds":
        canvas.count_ticks(ax.xaxis)
    restarts = x[np.flatnonzero(np.diff(history["restarts"], prepend=0))]
    if 0 < len(restarts) <= _MOST_RESTARTS_MARKED:
        marks: dict[str, Any] = {"color": canvas.ORANGE, "linewidth": 1.5, "label": "restart"}
        ax.vlines(restarts, 0, 0.04, transform=ax.get_xaxis_transform(), **marks)
    canvas.legend_above(ax)
    return ax


def _improves_early(history: History) -> bool:
    """Whether a linear axis would squeeze most of a long run's progress into its first tenth."""
    best = history["best" if "best" in history else "hypervolume"]
    changes = np.flatnonzero(best[1:] != best[:-1])
    return bool(len(best) > 100 and len(changes) and np.quantile(changes, 0.75) < len(best) / 10)
