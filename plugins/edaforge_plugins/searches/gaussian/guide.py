"""Proposes the minimum of a local model, less and less often while that fails."""

import math
from dataclasses import dataclass, field

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.gaussian.adaptation import Gaussian
from edaforge_plugins.searches.gaussian.model import LONGEST_STEP, GroupedGaussian
from edaforge_plugins.searches.gaussian.shape import Shape

MAX_TERMS = 1100  # of a quadratic that is worth its fit
#: The multiplications that fitting may take for each evaluation: after a close fit, and otherwise.
MOST_WORK, USUAL_WORK = 2e6, 1e5
CLOSE = 0.03  # the unexplained share of a close fit
LONGEST_PAUSE = 64  # times the usual gap between fits
TRUSTED = 0.7  # the least trust at which a step is proposed
MOST_RESHAPING = 1e3  # the largest ratio of curvatures that one fit is believed about
_EXACT = 1e-10
_LARGEST_COST = 1e150


@ef.storable
@dataclass
class Guide:
    """Recent evaluations, and how far models of them have earned trust."""

    rows: list[np.ndarray] = field(default_factory=list)
    costs: list[np.ndarray] = field(default_factory=list)
    kept: int = 0
    #: Evaluations since the last fit, and the multiple of the usual gap to wait.
    waited: int = 0
    pause: float = 1.0
    #: The trust region, in lengths of a usual step.
    radius: float = 1.0
    #: Of the step that is being evaluated: its length, and its model's curvature and error.
    length: float = 0.0
    hessian: np.ndarray | None = None
    unexplained: float = 0.0

    def remember(self, evaluated: ef.Population, shape: Shape) -> None:
        """Keep the feasible rows, and forget those that no fit will need."""
        self.waited += len(evaluated)
        usable = (evaluated.violation == 0) & (np.abs(evaluated.cost) < _LARGEST_COST)
        evaluated = evaluated if usable.all() else evaluated.take(usable)
        self.rows.append(evaluated.x)
        self.costs.append(evaluated.cost)
        self.kept += len(evaluated)
        terms = 1 + 2 * shape.n + _affordable_count(shape)
        while self.kept - len(self.costs[0]) > 2.5 * terms + 10 or len(self.costs) > 3 * terms:
            self.kept -= len(self.costs[0])
            del self.rows[0], self.costs[0]

    def propose(
        self, fitted: ef.FittedModel, model: GroupedGaussian, count: int, context: ef.Context
    ) -> np.ndarray | None:
        """A row to evaluate, if a fit is due and predicts well. A generation has `count` rows."""
        box, n, pairs = model.box, model.box.n, _affordable_count(model.shape)
        if self.kept < 1.1 * (1 + 2 * n + pairs) + 2:
            pairs = 0
        terms = 1 + 2 * n + pairs
        work = MOST_WORK if self.unexplained < CLOSE else USUAL_WORK
        gap = max(count, (terms**3 + 5 * n**3) / work)
        if (
            self.hessian is not None
            or self.kept < 1.1 * terms + 2
            or self.waited < self.pause * gap
        ):
            return None
        self.waited = 0
        fitted.focus(
            np.zeros(n), np.ones(n), model.shape.pairs if pairs else np.empty((0, 2), np.int64)
        )
        steps, costs = self._whitened(model)
        reach = max(float(np.abs(steps).max(initial=0)), 1.0)
        space = ef.Real(-reach, reach, size=n)
        fitted.fit(steps, costs, ef.Context(space, context.rng, deadline=context.deadline))
        self.unexplained = max(1 - fitted.trust, 1e-16)
        if not (quadratic := _slope_and_curvature(fitted, n)):
            self._back_off()
            return None
        self.hessian = quadratic[1]
        radius = 1e6 if self.unexplained < _EXACT else self.radius
        step = lowest_within(*quadratic, radius * math.sqrt(n))
        self.length = float(np.linalg.norm(step)) / math.sqrt(n)
        point = model.centre + model.scale * model.shape.colour(step[None])[0]
        row = model.likeliest_row
        row[box.free] = box.from_chart(point, model.centre)[box.free]
        return row

    def _whitened(self, model: GroupedGaussian) -> tuple[np.ndarray, np.ndarray]:
        """The steps to the kept rows that have the likeliest choices, and their costs."""
        box, rows, costs = model.box, np.concatenate(self.rows), np.concatenate(self.costs)
        if len(box.choices):
            alike = (rows == model.likeliest_row)[:, box.choices].all(axis=1)
            rows, costs = rows[alike], costs[alike]
        rows[:, box.free] = box.snap(rows[:, box.free])
        steps = model.shape.whiten((box.chart(rows, model.centre) - model.centre) / model.scale)
        return steps.clip(-LONGEST_STEP, LONGEST_STEP), costs

    def reject(self) -> None:
        """The proposal was not the best of its generation."""
        self.radius, self.hessian = max(0.5, min(self.radius, self.length) / 2), None
        self._back_off()

    def accept(self, gaussian: Gaussian, point: np.ndarray) -> None:
        """Move to the proposal, and take on the model's curvature as far as it is known."""
        assert self.hessian is not None
        inside = self.length < 0.9 * self.radius or self.unexplained < _EXACT
        self.pause = 1.0 if self.unexplained < CLOSE else max(self.pause / 2, 1.0)
        self.radius = self.radius if inside else min(2 * self.radius, 16)
        gaussian.jump(point)
        digits = -math.log10(self.unexplained)
        gaussian.follow_curvature(self.hessian, min(0.5, 0.2 * digits), MOST_RESHAPING)
        if inside:  # the minimum is near, and the nearer the better the model fits
            gaussian.scale = gaussian.scale * min(1, max(0.4, 1.5 * self.unexplained**0.25))
        self.hessian = None

    def _back_off(self) -> None:
        self.pause = min(1.4 * self.pause, LONGEST_PAUSE)


def lowest_within(gradient: np.ndarray, hessian: np.ndarray, radius: float) -> np.ndarray:
    """The minimum of g·z + zᵀHz / 2 within `radius`: z = −(H + μI)⁻¹g for the least μ."""
    values, axes = np.linalg.eigh(hessian)
    slopes = gradient @ axes
    values = values - min(values[0], 0) + 1e-14 * np.abs(values).max() + 1e-300
    shift = max(0.0, float((np.abs(slopes) / radius - values).max()))
    for _ in range(20):  # Newton's method on 1 / |z|, which is nearly linear in μ
        step = slopes / (values + shift)
        length = np.linalg.norm(step)
        if length <= 1.01 * radius:
            break
        shift += (length / radius - 1) * length**2 / (step @ (step / (values + shift)))
    return -axes @ step


def _slope_and_curvature(fitted: ef.FittedModel, n: int) -> tuple[np.ndarray, np.ndarray] | None:
    """At the origin and in any unit, if the model is trusted and not flat."""
    if not fitted.trust > TRUSTED:
        return None
    _, gradient, hessian = fitted.derivatives(np.zeros(n))
    unit = max(np.abs(gradient).max(), np.abs(hessian).max())
    return (gradient / unit, hessian / unit) if 0 < unit < math.inf else None


def _affordable_count(shape: Shape) -> int:
    """Of the pairs that get a product: all, or none."""
    pairs = shape.pair_count
    return pairs if 1 + 2 * shape.n + pairs <= MAX_TERMS else 0
