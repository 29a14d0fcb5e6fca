"""The search `axis-search`."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.box import Box

MAX_VARIABLES = 2048  # a round has n rows of n values
GRID = 16  # rounds of evenly spread probes
#: The order of its places. The first half covers the whole range, and gives a first impression.
_GRID_ORDER = (0, 15, 8, 4, 11, 2, 6, 13, 10, 1, 5, 14, 3, 7, 12, 9)
MOST_ROUNDS = 300
BACK_OFF = 4  # the factor by which a sweep that did not pay lengthens the wait for the next


class AxisSearch(ef.Search):
    """When the run has stalled, looks along each whole axis through the best solution.

    A round has one probe for each variable, and one that joins all the gains so far. That solves
    functions that are rugged variable by variable, and it gives up early on others. Points are
    chosen as in Baudiš and Pošík, "Global Line Search Algorithm Hybridized with Quadratic
    Interpolation and Its Extension to Separable Functions".
    """

    domains = ("real", "mixed")
    remembers = ("_sweep", "_sweeps", "_wait", "_swept_cost", "_pending")

    @dataclass(frozen=True)
    class Options:
        patience: float = ef.option(
            30.0, "Evaluations for each variable without a gain that make a stall.", minimum=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._sweep: Sweep | None = None
        self._sweeps = self._pending = 0
        #: The multiple of `patience` to wait, and the best cost when the last sweep ended.
        self._wait, self._swept_cost = 1.0, math.inf

    def prepare(self, setting: ef.Setting) -> None:
        self._box = Box(setting.space)  # type: ignore[arg-type]

    def status(self, context: ef.Context) -> ef.Status:
        waiting = self._pending > 0 and (not self._sweep or self._pending >= context.in_flight)
        if self._sweep:
            return ef.Status(waiting=waiting, share=4.0 if self._sweep.is_promising else 1.0)
        stall = self._wait * self.options.patience * context.space.n + 2 * context.in_flight
        is_due = context.nfev - context.improved_at > stall and not context.noisy
        return ef.Status(waiting=waiting, share=float(is_due and self._has_new_best(context)))

    def _has_new_best(self, context: ef.Context) -> bool:
        best = context.best
        if best is None or best.violation[0] or context.space.n > MAX_VARIABLES:
            return False
        cost = float(best.cost[0])
        return cost + 1e-7 * abs(cost) < self._swept_cost

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._sweep is None and context.best and self._has_new_best(context):
            self._begin(context.best)
        if self._sweep is None:  # the best row is known along all its axes, so find another
            rows, number = context.space.sample(max(count, 2), context.rng), -1
        else:
            rows, number = self._sweep.ask(self._box, context.rng), len(self._sweep.values) - 1
        self._pending += len(rows)
        return ef.Proposal(rows, [self._sweeps, number])

    def _begin(self, start: ef.Population) -> None:
        self._sweep = Sweep.through(start.x[0], float(start.cost[0]), self._box)
        self._sweeps += 1

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        (sweeps, number), told, sweep = outcomes.memo, outcomes.evaluated, self._sweep
        self._pending -= len(told)
        if sweeps != self._sweeps:
            return
        if sweep is None:
            start = told.best(1)
            is_usable = number < 0 and not start.violation[0] and math.isfinite(start.cost[0])
            if is_usable and context.space.n <= MAX_VARIABLES:
                self._begin(start)
        elif not sweep.tell(number, told):
            self._wait = 1.0 if sweep.is_promising else BACK_OFF * self._wait
            self._sweep = None
            self._swept_cost = float(context.best.cost[0]) if context.best else math.inf
        elif number == GRID // 2 and self._wait == 1 and sweep.looks_plain():
            self._sweep, self._wait = None, BACK_OFF


@ef.storable
@dataclass
class Sweep:
    """The change of cost at each value tried, with a column for each variable and a row a round."""

    base: np.ndarray
    cost: float
    columns: np.ndarray
    values: np.ndarray
    #: NaN while a probe is pending.
    changes: np.ndarray = field(init=False)
    #: For each round, the gain that its first row would have if those of single variables added up.
    expected: list[float] = field(default_factory=lambda: [0.0])
    gained_at: int = 0
    #: Whether there are gains, and they added up when they were last joined.
    is_promising: bool = False

    def __post_init__(self) -> None:
        self.changes = np.zeros_like(self.values)

    @classmethod
    def through(cls, base: np.ndarray, cost: float, box: Box) -> "Sweep":
        """Over the variables that apply at `base`."""
        values = box.complete(box.snap(base[None, box.free]), base)
        columns = np.append(box.free, box.choices)
        columns = np.intersect1d(columns, box.space.active(base[None])[0].nonzero()[0])
        return cls(base, cost, columns, values[:, columns])

    def ask(self, box: Box, rng: np.random.Generator) -> np.ndarray:
        """The row that joins the gains, and a probe for each variable that has a new value."""
        known = np.fmin(self.changes, np.nanmax(self.changes, axis=0))
        values = self._next_values(known, box, rng)
        is_new = (self.values != values).all(axis=0)
        probed = np.flatnonzero(is_new)
        rows = np.tile(self.base, (1 + len(probed), 1))
        gains, lowest = known.min(axis=0) < 0, known.argmin(axis=0)
        rows[0, self.columns[gains]] = self.values[lowest, np.arange(len(gains))][gains]
        rows[1 + np.arange(len(probed)), self.columns[probed]] = values[probed]
        # A variable that is not probed repeats its first entry.
        self.values = np.vstack((self.values, np.where(is_new, values, self.values[0])))
        self.changes = np.vstack((self.changes, np.where(is_new, np.nan, 0.0)))
        self.expected.append(float(known.min(axis=0).sum()))
        return rows

    def _next_values(self, known: np.ndarray, box: Box, rng: np.random.Generator) -> np.ndarray:
        rounds, row = len(self.values) - 1, self.base.copy()
        low, high = box.space.low[self.columns], box.space.high[self.columns]
        if rounds < GRID:
            jitter = rng.uniform(-0.3, 0.3, len(low)) * (rounds > 1)  # the first two are the bounds
            places = (_GRID_ORDER[rounds] + jitter) / (GRID - 1)
        else:
            interpolate = rounds % 4 > 0 and not np.isnan(self.changes[-1]).any()
            tried = (self.values - low) / np.where(high > low, high - low, 1.0)
            places = _next_places(tried, known, interpolate)
        row[self.columns] = np.where(places < 1, low + places * (high - low), high).clip(low, high)
        row[box.free] = box.snap(row[None, box.free])[0]
        row[box.choices] = (self.base[box.choices] + 1 + rounds) % box.states
        return row[self.columns]

    def looks_plain(self) -> bool:
        """Whether the cost has only risen with the distance from the base, along every axis."""
        known = ~np.isnan(self.changes).any(axis=1)
        values, changes = self.values[known], self.changes[known]
        order = values.argsort(axis=0)
        rises = np.diff(np.take_along_axis(changes, order, axis=0), axis=0)
        is_beyond = np.take_along_axis(values, order, axis=0)[1:] > values[0]
        return bool((np.where(is_beyond, rises, -rises) >= 0).all())

    def tell(self, number: int, told: ef.Population) -> bool:
        """Take the costs of a round. Returns whether to go on."""
        with np.errstate(over="ignore"):
            changes = np.where(told.violation > 0, np.inf, told.cost - self.cost)
        changes = np.clip(changes, -1e100, 1e100)
        probed, expected = np.isnan(self.changes[number]), self.expected[number]
        tolerance = 1e-12 * abs(self.cost)
        is_additive = abs(changes[0] - expected) <= tolerance - 0.01 * expected
        self.is_promising = bool(is_additive and expected < -1e3 * tolerance)
        if (changes[1:] < np.nanmin(self.changes, axis=0)[probed] - 1e3 * tolerance).any():
            self.gained_at = max(self.gained_at, number)
        self.changes[number, probed] = changes[1:]
        patience = 80 if self.is_promising else 2 * GRID + 60 // max(len(self.columns), 1)
        most = MOST_ROUNDS if self.is_promising else 2 * patience
        return number < min(self.gained_at + patience, most)


def _next_places(places: np.ndarray, changes: np.ndarray, interpolate: bool) -> np.ndarray:
    """For each column, the lowest vertex of a parabola that promises a gain, if `interpolate`.

    Otherwise, the middle of the interval where the gentlest parabola could dip to a gain.
    """
    order, columns = places.argsort(axis=0, kind="stable"), np.arange(places.shape[1])
    x, y = places[order, columns], changes[order, columns] - changes.min(axis=0)
    widths = np.diff(x, axis=0)
    with np.errstate(all="ignore"):
        heights = np.sqrt(y + 1e-3 * np.median(y, axis=0) + 1e-300)
        easiest = ((heights[1:] + heights[:-1]) / widths).argmin(axis=0)
        middles = x[easiest, columns] + widths[easiest, columns] / 2
        if not interpolate:
            return middles
        slopes = np.diff(y, axis=0) / widths
        curvature = np.diff(slopes, axis=0) / (widths[1:] + widths[:-1])
        offsets = -(slopes[:-1] + curvature * widths[:-1]) / (2 * curvature)
        depths = y[1:-1] - curvature * offsets**2
    dips = (slopes[:-1] < 0) & (slopes[1:] > 0) & (np.abs(offsets) > 1e-9) & np.isfinite(depths)
    depths = np.where(dips, depths, np.inf)
    lowest = depths.argmin(axis=0)
    vertices = x[lowest + 1, columns] + offsets[lowest, columns]
    return np.where(depths[lowest, columns] < 0, vertices, middles)
