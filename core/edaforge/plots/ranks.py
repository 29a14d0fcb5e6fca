"""The critical-difference diagram of a comparison's mean ranks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edaforge.plots import canvas
from edaforge.plots.comparisons import style_of
from edaforge.support.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from edaforge.comparison import Comparison
    from edaforge.comparison.significance import Measure

_BAR_SPACING = 0.45  # in lines of names


def critical_difference(
    comparison: Comparison, on: Measure = "value", alpha: float = 0.05, *, ax: Axes | None = None
) -> Axes:
    """Mean ranks on one axis. A bar joins algorithms that the tests cannot tell apart."""
    ranking = comparison.ranking(on, alpha)
    ranks, count = list(ranking.ranks.values()), len(ranking.ranks)
    # Nemenyi's test only follows up a Friedman test that has found some difference.
    reach = ranking.critical_difference if ranking.p_value < alpha else math.inf
    groups = _indistinct(ranks, reach)
    ax = canvas.prepared(ax, grid=None)
    for level, (low, high) in enumerate(groups, 1):
        ends, depth = [low - 0.01 * count, high + 0.01 * count], level * _BAR_SPACING
        ax.plot(ends, [depth, depth], color=canvas.INK, lw=3.5, zorder=3, clip_on=False)
    first_line, on_left = (len(groups) + 1.5) * _BAR_SPACING, math.ceil(count / 2)
    for place, (name, rank) in enumerate(ranking.ranks.items()):
        is_left = place < on_left
        edge = 1 - 0.04 * count if is_left else 1.04 * count
        depth = first_line + (place if is_left else count - 1 - place)
        style = style_of(comparison.algorithms.index(name))
        ax.plot([rank, rank, edge], [0, depth, depth], lw=1.3, clip_on=False, **style)
        text = f" {canvas.literal(name, 32)} ({rank:.2f}) "
        ax.text(edge, depth, text, ha="right" if is_left else "left", va="center", color=canvas.INK)
    ax.set(xlim=(1, count), ylim=(first_line + on_left - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 12)))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set(visible=True, color=canvas.GREY)
    ax.set_title(
        f"Mean rank by {ranking.measure}, on {ranking.problems:,} problems\n"
        f"Friedman p = {number(ranking.p_value, 2)}; "
        f"critical difference {ranking.critical_difference:.2f} at {100 * alpha:g}%",
        color=canvas.INK,
        fontsize="medium",
    )
    return ax


def ranks_inches(comparison: Comparison) -> tuple[float, float]:
    """A size that leaves room for every name."""
    return 9.0, 1.5 + 0.22 * len(comparison.algorithms)


def _indistinct(ranks: Sequence[float], reach: float) -> list[tuple[float, float]]:
    """The ends of each longest run of two or more sorted ranks that lie within `reach`."""
    groups, covered = [], 0
    for first, low in enumerate(ranks):
        last = sum(rank - low <= reach for rank in ranks) - 1
        if last > max(first, covered):
            groups.append((low, ranks[last]))
            covered = last
    return groups
