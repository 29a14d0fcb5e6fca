"""One descent through a trust region, from a start to a local optimum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained.chart import Chart
from edaforge_plugins.searches.constrained.outputs import Outputs
from edaforge_plugins.searches.constrained.quadratics import Quadratics, solve
from edaforge_plugins.searches.constrained.stencil import stencil

_LEAST_RADIUS, _LEAST_GAIN = 1e-10, 1e-10
_NODES = 12
_SLOPE_ERROR = 1e-8  # of one found by differences
_MOST_FAILURES, _MOST_WHOLE_FAILURES, _MOST_SLOW_ROUNDS = 7, 3, 4
#: An error of this many times a model's range over the step is no curvature, but a wall.
_WALL = 10.0
#: A step may leave the constraints by this share of its length.
_STRAY = 0.25


class Tools(NamedTuple):
    """What a descent works with, but does not store."""

    chart: Chart
    outputs: Outputs
    models: Sequence[ef.FittedModel]
    context: ef.Context


@ef.storable
@dataclass
class Trial:
    """A step that the models propose, and what they expect of it."""

    point: np.ndarray
    expected: np.ndarray
    #: Each output's change over the trust region, and the cost of a unit of violation.
    ranges: np.ndarray
    price: float
    gain: float
    #: As a share of each variable's scale.
    length: float
    changes_whole: bool


@ef.storable
class Descent:
    """Measures every output's slope, then takes the steps that the models like while they pay.

    A step is taken if it lowers the cost plus a price on the violation. The price, and the scale
    of each constraint, come from the models. It is then a kind of sequential quadratic programming,
    in which each constraint keeps its own curvature.
    """

    def __init__(self, point: np.ndarray, radius: float, spacing: float, held: np.ndarray) -> None:
        """`spacing` is that of the differences, over the radius. `held` coordinates never move."""
        self.point, self.radius, self.held, self._spacing = point, radius, held, spacing
        #: The outputs at `point`, and whether the run counts it as feasible.
        self.values: np.ndarray | None = None
        self.is_feasible = False
        #: The next step; None if the slopes are to be measured.
        self.trial: Trial | None = None
        self.end: Literal["", "optimum", "given up", "stuck"] = ""
        #: Since the last slopes: the steps tried, and what those taken have gained.
        self._trials, self._gained, self._has_moved = 0, 0.0, False
        self._failures = self._whole_failures = self._slow_rounds = self.rounds = 0
        #: The error of each output's model at the last trial, and that trial's length.
        self._errors, self._error_length = np.empty(0), 1.0
        self._weights = np.empty(0)
        #: The cost rises steeply outside the constraints, so steps keep well inside.
        self._is_walled = False

    def _scale(self, chart: Chart) -> np.ndarray:
        """A positive quantity, such as a thickness, changes in proportion to its size."""
        is_size = (chart.low > 0) & ~chart.is_whole
        return np.where(is_size, np.minimum(chart.widths, 3 * self.point), chart.widths)

    def _models(self, tools: Tools) -> Quadratics:
        assert self.values is not None
        chart, outputs = tools.chart, tools.outputs
        units = np.maximum(self.radius * self._scale(chart), chart.is_whole * ~self.held)
        known = self.values[outputs.learned :]
        return Quadratics(tools.models, outputs.equal, chart, self.point, units, known)

    def stencil(
        self, chart: Chart, tools: Tools | None, linear: ef.LinearConstraints | None
    ) -> np.ndarray:
        """Its point, and one beside it in each direction."""
        scale, magnitude = self._scale(chart), np.abs(self.point)
        least = np.minimum(1e-8 * np.maximum(magnitude, np.minimum(scale, 1)), 1e-5 * scale)
        spacing = np.maximum(
            self._spacing * self.radius * scale, np.maximum(least, 1e-14 * magnitude)
        )
        slopes, values, equal = chart.known_slopes(), np.empty(0), np.empty(0, bool)
        if linear is not None:
            values, equal = linear.values(chart.rows(self.point[None]))[0], linear.equal
        if tools is not None and self.rounds and self.is_feasible and self.values is not None:
            learned = 1 + np.flatnonzero(~tools.outputs.equal[: tools.outputs.learned - 1])
            more = [tools.models[output].derivatives(self.point)[1] for output in learned.tolist()]
            slopes, values = np.vstack((slopes, *more)), np.append(values, self.values[learned])
            equal = np.append(equal, np.zeros(len(learned), bool))
        return stencil(chart, self.point, spacing, self.held, slopes, values, equal)

    def measured(
        self, points: np.ndarray, table: np.ndarray, is_feasible: bool, tools: Tools
    ) -> None:
        """Take in the outputs on its stencil, and choose a step."""
        chart, outputs, models, context = tools
        if np.isnan(table[0, 1:]).any() or (is_feasible and np.isnan(table[0, 0])):
            self.end = "given up"
            return
        self.point, self.values, self.is_feasible = points[0], table[0], is_feasible
        costs = table[:, 0] if np.isfinite(table[0, 0]) else np.zeros(len(table))
        for model, values in zip(models, [costs, *table.T[1 : outputs.learned]], strict=True):
            usable = np.append(np.flatnonzero(np.isfinite(values)), 0)
            model.focus(self.point, self._scale(chart))
            model.fit(points[usable], values[usable], context)
        self.rounds += 1
        self._trials, self._gained, self._has_moved = 0, 0.0, False
        self._plan(tools)

    def _violation(self, values: np.ndarray, trial: Trial, outputs: Outputs) -> float:
        return float(np.linalg.norm(outputs.excess(values) / trial.ranges[1:]))

    def _merit(self, values: np.ndarray, trial: Trial, outputs: Outputs) -> float:
        assert self.values is not None
        violation = self._violation(values, trial, outputs)
        cost = 0.0 if np.isnan(self.values[0]) else values[0] - self.values[0]
        return float(np.nan_to_num(cost + trial.price * violation, nan=np.inf))

    def tried(self, point: np.ndarray, values: np.ndarray, is_feasible: bool, tools: Tools) -> None:
        """Take in the outputs at its trial, and choose what to evaluate next."""
        trial, outputs = self.trial, tools.outputs
        assert trial is not None and self.values is not None
        gain = self._merit(self.values, trial, outputs) - self._merit(values, trial, outputs)
        if self._violation(values, trial, outputs) > max(
            self._violation(self.values, trial, outputs), _STRAY * trial.length / self.radius
        ):
            gain = min(gain, 0.0)  # whatever it saves, the way back may be lost
        hit_wall = self._learn(point, values, is_feasible, trial, tools)
        is_first, self._trials = not self._trials, self._trials + 1
        if gain > 0 or (is_feasible and not self.is_feasible and trial.length < 1e-4):
            self._take(point, values, is_feasible, gain, is_first, tools)
        elif self._has_moved and self._trials > 1 and not (self.is_feasible and self._is_walled):
            self.trial = None  # the slopes were those of an earlier point
            return
        elif trial.changes_whole and trial.length <= self.radius * (1 + 1e-9):
            self.radius *= 0.7
            self._whole_failures += 1
        else:
            self._failures += 1
            is_correctable = self._failures == 1 and not is_feasible and not hit_wall
            self.radius = min(self.radius, trial.length * (1.0 if is_correctable else 0.3))
        if self._whole_failures >= _MOST_WHOLE_FAILURES:
            self.held = self.held | tools.chart.is_whole
        if self._failures >= _MOST_FAILURES or self.radius < _LEAST_RADIUS:
            self.end = "optimum" if self.radius < 1e-6 and self.rounds > 2 else "stuck"
        elif self._has_moved and gain <= 0 and not self._is_walled:
            self.trial = None
        else:
            self._plan(tools)

    def _learn(
        self, point: np.ndarray, values: np.ndarray, is_feasible: bool, trial: Trial, tools: Tools
    ) -> bool:
        """Returns whether any output was too far off to learn from."""
        assert self.values is not None
        errors = np.nan_to_num(np.abs(values - trial.expected), nan=np.inf)
        spans = trial.ranges * min(trial.length / self.radius, 1) + np.abs(self.values) * (
            np.arange(len(values)) > 0
        )
        is_wall = (errors > _WALL * spans)[: tools.outputs.learned]
        if is_wall[0] and not is_feasible and self.is_feasible and not is_wall[1:].any():
            self._is_walled, is_wall[0] = True, False
            values = np.append(np.nan, values[1:])
        for model, value, skipped in zip(tools.models, values, is_wall, strict=False):
            if np.isfinite(value) and (not skipped or (is_feasible and value < self.values[0])):
                model.fit(point[None], np.array([value]), tools.context)
        self._errors, self._error_length = np.where(errors < np.inf, errors, 0.0), trial.length
        return bool(is_wall[np.isfinite(self.values[: len(is_wall)])].any())

    def _take(
        self,
        point: np.ndarray,
        values: np.ndarray,
        is_feasible: bool,
        gain: float,
        is_first: bool,
        tools: Tools,
    ) -> None:
        trial = self.trial
        assert trial is not None
        if gain > 0.6 * trial.gain:
            self.radius = min(max(self.radius, 2 * trial.length), 1.0)
        elif gain < 0.2 * trial.gain and not self._has_moved:
            self.radius = max(0.6 * trial.length, 0.3 * self.radius)
        if is_first:
            self.radius = max(min(self.radius, 8 * trial.length), self.radius / 4)
        self.point, self.values, self.is_feasible = point, values, is_feasible
        self._gained += max(gain, 0.0)
        self._has_moved, self._failures = True, 0
        self._whole_failures *= not trial.changes_whole

    def _plan(self, tools: Tools) -> None:
        """Set the next trial. None asks for new slopes."""
        assert self.values is not None
        trial, can_be_met = self._best_step(tools)
        self.trial, free = trial, np.count_nonzero(tools.chart.is_free & ~self.held)
        size = abs(np.nan_to_num(self.values[0]))
        is_spent = not trial.gain > max(_LEAST_GAIN * trial.ranges[0], 1e-13 * size)
        is_due = self._trials >= 3 + free
        if self._has_moved:
            is_mending = (
                not self.is_feasible and can_be_met and trial.length < 0.1 * self._error_length
            )
            is_worth = not is_spent and trial.gain > 0.1 * self._gained / (free + 1)
            if is_due or not (is_worth or (is_mending and trial.length > 0 and self._mends(tools))):
                self.trial = None
        elif trial.length < 1e-15 or (is_spent and self.is_feasible):
            self.end = "optimum" if self.is_feasible else "given up"
        elif not self._trials:
            self._slow_rounds = (
                self._slow_rounds + 1 if self._is_slow(trial, can_be_met, tools) else 0
            )
            if self._slow_rounds >= (2 if can_be_met else _MOST_SLOW_ROUNDS):
                self.end = "given up"

    def _mends(self, tools: Tools) -> bool:
        """Whether a feasible row beside its own is worth an evaluation now."""
        assert self.values is not None
        best = tools.context.best
        if best is None or best.violation[0]:
            return True
        return self.values[0] < best.cost[0] and self._error_length < 0.05

    def _is_slow(self, trial: Trial, can_be_met: bool, tools: Tools) -> bool:
        """Whether it gains little of what it lacks: feasibility, or the run's best cost."""
        assert self.values is not None
        best = tools.context.best
        if not can_be_met:
            return trial.gain < 0.02 * self._merit(self.values, trial, tools.outputs)
        if best is None or best.violation[0]:
            return False
        return trial.gain < 0.05 * (self.values[0] - best.cost[0])

    def _best_step(self, tools: Tools) -> tuple[Trial, bool]:
        assert self.values is not None
        chart, models, count = tools.chart, self._models(tools), len(self.values)
        scale, is_whole = self._scale(chart), chart.is_whole
        units = np.maximum(self.radius * scale, is_whole * ~self.held)
        reach = np.where(is_whole, np.floor(units), units) * ~self.held
        low = np.maximum(chart.low - self.point, -reach) / units
        high = np.minimum(chart.high - self.point, reach) / units
        violation, _, step = solve(models, low, high, is_whole / units, _NODES)
        step = np.where(is_whole, np.rint(step * units) / units, step)
        if not violation:
            low, high = np.where(is_whole, step, low), np.where(is_whole, step, high)
            margins = self._margins(models, np.abs(step * units / scale).max(), units)
            inside = models.projected(step[None], low, high, margins)
            step = inside[0] if models.excess(models.at(inside)[0]).max(initial=0) < 1e-9 else step
        point = (self.point + step * units).clip(chart.low, chart.high)
        point = np.where(is_whole, np.rint(point), point)
        values, slopes = (part[0] for part in models.at(step[None]))
        price = self._price(
            models, values, slopes, (point > chart.low) & (point < chart.high), chart
        )
        expected = (values * models.ranges)[:count]
        expected[0] += self.values[0]
        way = np.abs(point - self.point)
        length = float(
            (
                np.where(is_whole & (way <= 1), np.minimum(way / scale, self.radius), way / scale)
            ).max()
        )
        trial = Trial(
            point, expected, models.ranges[:count], price, 0.0, length, way[is_whole].any()
        )
        before, after = (
            self._merit(each, trial, tools.outputs) for each in (self.values, expected)
        )
        trial.gain = before - after
        return trial, not violation

    def _margins(self, models: Quadratics, length: float, units: np.ndarray) -> np.ndarray:
        """Room for rounding and, on a short step, for an error like the last."""
        margins = 1e-13 * (np.abs(models.slopes[1:]) @ np.abs(self.point / units) + 1e-2)
        margins[: models.learned - 1] += _SLOPE_ERROR * length / self.radius
        if count := len(self._errors):
            ratio = length / max(self._error_length, 1e-300)
            share = min(ratio if self._has_moved else ratio**2, 1.0)
            errors = share * self._errors[1:] / models.ranges[1:count]
            most = np.inf if self._is_walled or length < 0.01 else 1e-6
            margins[: count - 1] += np.minimum((1.5 + self._is_walled) * errors, most)
        return margins

    def _price(
        self,
        models: Quadratics,
        values: np.ndarray,
        slopes: np.ndarray,
        is_inside: np.ndarray,
        chart: Chart,
    ) -> float:
        """Above the multipliers, and enough for the step to gain by what it mends."""
        binds = 1 + np.flatnonzero(models.equal | (values[1:] > -1e-2))
        movable = is_inside & ~self.held
        price = 0.2
        if len(binds) and movable.any():
            normals = slopes[binds][:, movable].T
            multipliers = np.linalg.lstsq(normals, slopes[0, movable], rcond=1e-4)[0]
            price = max(price, 1.5 * float(np.linalg.norm(multipliers)))
        before, after = (np.linalg.norm(models.excess(each)) for each in (models.values, values))
        if before - after > 0 and not self.is_feasible:
            price = max(price, min(2 * values[0] / (before - after), 1e12))
        return float(price * models.ranges[0]) if math.isfinite(price) else 1.0
