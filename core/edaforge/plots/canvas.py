"""Figures, axes, colours and labels, shared by every plot. matplotlib loads on first use."""

from __future__ import annotations

import importlib
import math
from typing import TYPE_CHECKING, Any

from edaforge.support.errors import missing_extra
from edaforge.support.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette, whose colours stay apart under colour blindness.
BLUE, RED, GREEN, ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
PALETTE = (BLUE, RED, GREEN, ORANGE, "#cc79a7", "#56b4e9", "#3b4252")
INK, GREY, FAINT = "#3b4252", "#b4bcc8", "#e8ebf0"
PANEL_INCHES = (5.6, 3.4)
LONGEST_LABEL = 48


def matplotlib_module(name: str) -> Any:
    """A submodule of matplotlib, or an error that says how to install it."""
    try:
        return importlib.import_module(f"matplotlib.{name}")
    except ModuleNotFoundError:
        raise missing_extra("Plotting", "matplotlib", "plot") from None


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not track, so it needs no screen and no closing."""
    return matplotlib_module("figure").Figure((width, height), layout="constrained")


def prepared(ax: Axes | None, xlabel: str = "", ylabel: str = "", grid: Any = "y") -> Axes:
    """`ax` in the house style. Without one, a pyplot figure, which `plt.show()` displays."""
    if ax is None:
        _, ax = matplotlib_module("pyplot").subplots(figsize=PANEL_INCHES, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelcolor=INK)
    ax.set_xlabel(xlabel, color=INK)
    ax.set_ylabel(ylabel, color=INK)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(True, axis=grid, color=FAINT)
    return ax


def literal(text: object, longest: int = LONGEST_LABEL) -> str:
    """A user's text as a label that matplotlib shows as it is."""
    escaped = printable(text, longest).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped  # legends skip "_name"


def legend_above(ax: Axes, handles: Any = None, columns: int = 3) -> None:
    """Outside the data, where it can hide nothing."""
    handles = handles or ax.get_legend_handles_labels()[0]
    if handles:
        place: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}
        spacing: Any = {
            "ncols": columns,
            "handlelength": 1.4,
            "columnspacing": 1.2,
            "handletextpad": 0.5,
        }
        ax.legend(handles=handles, frameon=False, labelcolor=INK, **place, **spacing)


def say(ax: Axes, message: str) -> Axes:
    """A sentence in place of a plot that has nothing to show."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color=INK)
    ax.set_axis_off()
    return ax


def plain_ticks(axis: Any) -> None:
    """Ticks that need no factor or offset in the corner, which is where the legend is."""
    if axis.get_scale() == "linear":
        axis.set_major_formatter(lambda value, _: _tick_text(value, *axis.get_view_interval()))


def _tick_text(value: float, low: float, high: float) -> str:
    span = abs(high - low)
    if abs(value) < 1e-9 * span:
        return "0"
    digits = 4 + max(int(math.log10(abs(value) / span)), 0)
    return f"{value:.{min(max(digits, 6), 16)}g}".replace("-", "−")


def count_ticks(axis: Any) -> None:
    """Whole numbers, written as 250, 5k or 1.2M."""
    ticker = matplotlib_module("ticker")
    if axis.get_scale() == "linear":
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5]))
    elif axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        if high < 300 * low:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_minor_formatter(ticker.NullFormatter())
    axis.set_major_formatter(ticker.EngFormatter(sep=""))
