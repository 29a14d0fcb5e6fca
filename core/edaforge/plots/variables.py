"""Which variables matter, which interact, and the value against each."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from edaforge.plots import canvas
from edaforge.plots.sensitivity.sample import thinned
from edaforge.plots.sensitivity.summary import Effects, effects
from edaforge.spaces.mixed import Mixed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from edaforge.steps.result import Result
    from edaforge.storage import StoredRun

#: A model that is trusted less than this is drawn in grey, and its curves not at all.
LEAST_TRUST = 0.5
_MOST_BARS, _MOST_DOTS, _MOST_TICKS = 12, 1000, 12
_LEAST_INTERACTION = 0.005
_NO_MODEL = "No model predicts these evaluations."
_LARGEST = 1e200


def _effects_of(run: Result | StoredRun | Effects) -> Effects:
    return run if isinstance(run, Effects) else effects(run)


def importance(run: Result | StoredRun | Effects, *, ax: Axes | None = None) -> Axes:
    """The share of the value's variance that each of the foremost variables has a part in."""
    found = _effects_of(run)
    ax = _for_bars(ax, found)
    if not found.importance:
        return canvas.say(ax, _NO_MODEL)
    names = list(itertools.islice(found.importance, _MOST_BARS))
    alone = np.array([found.alone[name] for name in names])
    rest = np.array([found.importance[name] for name in names]) - alone
    colour = canvas.BLUE if found.trust >= LEAST_TRUST else canvas.GREY
    ax.barh(range(len(names)), alone, color=colour, label="alone")
    ax.barh(range(len(names)), rest, left=alone, color=colour, alpha=0.4, label="with others")
    _name_bars(ax, [canvas.literal(name, 24) for name in names], (alone + rest).max())
    canvas.legend_above(ax)
    return ax


def interactions(run: Result | StoredRun | Effects, *, ax: Axes | None = None) -> Axes:
    """The share of the value's variance that takes both variables of a pair."""
    found = _effects_of(run)
    ax = _for_bars(ax, found)
    if not found.importance:
        return canvas.say(ax, _NO_MODEL)
    foremost = itertools.islice(found.interactions.items(), _MOST_BARS)
    if not (shares := {pair: share for pair, share in foremost if share >= _LEAST_INTERACTION}):
        return canvas.say(ax, f"No pair has a share of {_LEAST_INTERACTION:.1%} or more.")
    colour = canvas.GREEN if found.trust >= LEAST_TRUST else canvas.GREY
    ax.barh(range(len(shares)), list(shares.values()), color=colour)
    labels = [" and ".join(canvas.literal(name, 16) for name in pair) for pair in shares]
    _name_bars(ax, labels, max(shares.values()))
    return ax


def _for_bars(ax: Axes | None, found: Effects) -> Axes:
    of = "ranks" if found.is_of_ranks else "value"
    label = f"share of the variance of the {of} (trust {found.trust:.2f})"
    return canvas.prepared(ax, label, grid="x")


def _name_bars(ax: Axes, labels: list[str], longest: float) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set(ylim=(max(len(labels), 4) - 0.4, -0.6), xlim=(0, 1.05 * longest or 1))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def value_against(
    run: Result | StoredRun | Effects, variable: str | int, *, ax: Axes | None = None
) -> Axes:
    """The evaluations against one variable, and the model's mean over the other variables."""
    found = _effects_of(run)
    sample, column = found.sample, found.column_of(variable)
    ax = canvas.prepared(ax, canvas.literal(sample.names[column]), "value")
    most = min(_MOST_DOTS, 2_000_000 // sample.space.n + 2)
    shown = np.union1d(thinned(len(sample.rows), most), [sample.best][: len(sample.rows)])
    shown = shown.astype(np.intp)
    shown = shown[np.abs(sample.values[shown]) <= _LARGEST]
    if not len(shown := shown[sample.space.active(sample.rows[shown])[:, column]]):
        return canvas.say(ax, "It has no evaluation with a value.")
    x, y = sample.user_values(sample.rows[shown], column), sample.values[shown]
    grid, means = found.curve(column) if found.trust >= LEAST_TRUST else (x[:0], y[:0])
    is_category = Mixed.of(sample.space).states[column] > 0
    x, grid = _as_places(ax, x, grid) if is_category else _as_numbers(ax, x, grid)
    is_feasible, is_best = sample.is_feasible[shown], shown == sample.best
    for rows, colour, label in (
        (~is_feasible, canvas.GREY, "infeasible"),
        (is_feasible, canvas.BLUE, "evaluations"),
    ):
        if rows.any():
            dots: Any = {"s": 12, "alpha": 0.5, "lw": 0, "rasterized": len(x) > 100}
            ax.scatter(x[rows], y[rows], color=colour, label=label, **dots)
    if is_best.any():
        ax.plot(x[is_best], y[is_best], "*", ms=11, color=canvas.RED, label="best")
    if len(grid):
        style = "_" if is_category else "-"
        label = f"model's mean (trust {found.trust:.2f})"
        ax.plot(grid, means, style, ms=18, mew=2, lw=1.7, color=canvas.INK, label=label)
    if y.min() > 0 and y.max() > 1000 * y.min() and np.median(y) < y.max() / 30:
        ax.set(yscale="log", ylim=(y.min() / 2, 2 * y.max()))
    canvas.plain_ticks(ax.yaxis)
    canvas.legend_above(ax, columns=4)
    return ax


def _as_places(ax: Axes, x: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Categories side by side, with their dots shaken apart."""
    labels = list(dict.fromkeys([*map(str, grid), *sorted(map(str, x), key=lambda t: (len(t), t))]))
    places = {label: place for place, label in enumerate(labels)}
    step = -(-len(labels) // _MOST_TICKS)
    ticks = [canvas.literal(label, 16) for label in labels[::step]]
    tilt: Any = {"rotation": 30, "ha": "right"} if sum(map(len, ticks)) > 50 else {}
    ax.set_xticks(range(0, len(labels), step), ticks, **tilt)
    ax.set_xlim(-0.6, len(labels) - 0.4)
    dots, marks = (np.array([places[str(value)] for value in each]) for each in (x, grid))
    return dots + np.random.default_rng(0).uniform(-0.2, 0.2, len(x)), marks


def _as_numbers(ax: Axes, x: np.ndarray, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On a logarithmic axis if that is how they are spaced."""
    x, grid = x.astype(np.float64), grid.astype(np.float64)
    spaced = np.unique(grid if len(grid) else x)
    if spaced[0] > 0 and spaced[-1] > 20 * spaced[0] and np.median(spaced) < spaced[-1] / 4:
        ax.set_xscale("log")
    elif np.all(spaced % 1 == 0):
        ax.locator_params("x", integer=True)
    canvas.plain_ticks(ax.xaxis)
    return x, grid
