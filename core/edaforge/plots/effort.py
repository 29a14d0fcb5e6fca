"""The evaluations that a comparison's algorithms need to reach the goal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from edaforge.plots import canvas
from edaforge.plots.comparisons import label_of, style_of
from edaforge.support.errors import InputError, suggest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from edaforge.comparison import Comparison

_MARKERS = "os^Dv"


def run_time_distribution(
    comparison: Comparison, problem: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The share of runs that have reached the goal, against evaluations. By default, of all."""
    ax = canvas.prepared(ax, "evaluations", "runs that have reached the goal")
    steps = [comparison.run_time_distribution(name, problem) for name in comparison.algorithms]
    successes = np.concatenate([evaluations for evaluations, _ in steps])
    if not len(successes):
        return canvas.say(ax, "No run reached the goal.")
    trials = [trial for trial in comparison.trials if problem in (None, trial.problem)]
    left, right = successes.min() / 1.5, 1.2 * max(trial.nfev for trial in trials)
    for index, (name, (spent, shares)) in enumerate(zip(comparison.algorithms, steps, strict=True)):
        if own := [trial for trial in trials if trial.algorithm == name]:
            x, y = [left, *spent, right], [0, *shares, shares.max(initial=0)]
            ax.step(x, y, where="post", lw=1.7, label=label_of(name, own), **style_of(index))
    ax.set(xlim=(left, right), ylim=(-0.03, 1.03), xscale="log" if right > 20 * left else "linear")
    canvas.count_ticks(ax.xaxis)
    ax.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    canvas.legend_above(ax, columns=2)
    return ax


def families_of(comparison: Comparison) -> list[str]:
    """Those that ran at several sizes. It is an error if there is none."""
    families = list(dict.fromkeys(growth.family for growth in comparison.scaling()))
    if not families:
        raise InputError("Evaluations against n need one problem at two sizes or more.")
    return families


def scaling(comparison: Comparison, family: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Expected running time against n on logarithmic axes, with each line's fitted exponent."""
    families = families_of(comparison)
    if family is not None and family not in families:
        raise InputError(f"The comparison has no family '{family}'. {suggest(family, families)}")
    growths = [growth for growth in comparison.scaling() if family in (None, growth.family)]
    ax = canvas.prepared(ax, "variables, n", "expected running time, evaluations")
    if not any(math.isfinite(each) for growth in growths for each in growth.evaluations):
        return canvas.say(ax, "No run reached the goal.")
    for growth in growths:
        label = canvas.literal(growth.algorithm, 32)
        if family is None and len(families) > 1:
            label += f" on {canvas.literal(growth.family, 24)}"
        if not math.isnan(growth.exponent):
            label += f", $n^{{{growth.exponent:.2f}}}$"
        evaluations = np.where(np.isinf(growth.evaluations), np.nan, growth.evaluations)
        style = style_of(comparison.algorithms.index(growth.algorithm))
        marker = _MARKERS[families.index(growth.family) % len(_MARKERS)]
        ax.plot(growth.sizes, evaluations, marker=marker, ms=4, lw=1.7, label=label, **style)
    ax.set(xscale="log", yscale="log")
    sizes = sorted({n for growth in growths for n in growth.sizes})
    ticks = sizes[:: math.ceil(len(sizes) / 8)]
    ax.set_xticks(ticks, [f"{n:,}" for n in ticks])
    ax.set_xlim(sizes[0] / 1.1, sizes[-1] * 1.1)
    canvas.count_ticks(ax.yaxis)
    ax.minorticks_off()
    canvas.legend_above(ax, columns=2)
    return ax
