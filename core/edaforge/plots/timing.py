"""Where a run's time went."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edaforge.data.history import PHASES
from edaforge.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from edaforge.steps.result import Result

_MOST_BARS = 32


def phase_times(result: Result, *, ax: Axes | None = None) -> Axes:
    """The seconds in each phase of the loop, and its share of them all."""
    ax = canvas.prepared(ax, "seconds", grid="x")
    if not len(result.history):
        return canvas.say(ax, "No generation has been timed.")
    seconds = np.array([np.nansum(result.history[f"{phase}_seconds"]) for phase in PHASES])
    bars = ax.barh(PHASES, seconds, height=0.6, color=canvas.BLUE)
    shares = seconds / (seconds.sum() or 1)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=4, color=canvas.INK)
    ax.margins(x=0.12)
    ax.yaxis.set_inverted(True)
    return ax


def worker_times(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each worker's seconds on shared-out work, beside the run's. Worker 0 is the manager."""
    busy = result.busy_seconds
    ax = canvas.prepared(ax, "worker", "seconds")
    if len(busy) <= _MOST_BARS:
        ax.bar(range(len(busy)), busy, width=0.6, color=canvas.BLUE, label="busy")
        ax.set_xlim(-0.9, len(busy) - 0.1)
    else:
        ax.stairs(busy, np.arange(len(busy) + 1) - 0.5, fill=True, color=canvas.BLUE, label="busy")
    ax.axhline(result.seconds, color=canvas.INK, linestyle="--", linewidth=1, label="the whole run")
    canvas.count_ticks(ax.xaxis)
    canvas.legend_above(ax)
    return ax
