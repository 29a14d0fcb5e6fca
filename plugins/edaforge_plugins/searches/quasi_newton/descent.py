"""One descent to a local minimum: a gradient, a search along a line, and so on."""

import math

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.quasi_newton.curvature import Curvature, bounded_step
from edaforge_plugins.searches.quasi_newton.line import Line
from edaforge_plugins.searches.quasi_newton.probes import Probes, Stencil

FIRST_STEP = 0.1  # of each range
#: The length of probes as a share of the last step: as a rule, for a Hessian, and after a failure.
FINE, MEDIUM, COARSE = 1e-3, 1e-2, 0.2
#: The same before the first step, as a share of `FIRST_STEP`.
FIRST_SHARE = 1e-2
LEAST_FALL = 0.01  # of what the gradient promises; a step that falls less has failed
MOST_FAILURES = 3
MOST_TRIALS = 10  # along a line at once
ITERATIONS_PER_CHECK = 4
STRAIGHT = 1e-4  # the curvature at the end of a step, as a share of the mean along it
_EPSILON = float(np.finfo(np.float64).eps)


@ef.storable
class Descent:
    """BFGS on differences of the cost, within bounds. A cost that cannot be used is infinite.

    When a step fails, as at a kink or in noise, it goes on with central differences over longer
    probes. It ends after a few failures, or when nothing is left to gain.
    """

    def __init__(
        self, point: np.ndarray, cost: float, low: np.ndarray, high: np.ndarray, stretches: bool
    ) -> None:
        """With `stretches`, it allows for a rising transform of the cost: see `Curvature`."""
        self._stretches = stretches
        self.point, self.cost, self._low, self._high = point, cost, low, high
        self.first_cost, self._width = cost, high - low
        #: The latest gains, and the last one before a step failed.
        self.gains: list[float] = []
        self.smooth_gain = math.inf
        self.iterations = self.failures = 0
        #: Recent checks that found the cost straight, as it is between kinks, less the others.
        self.straights = 0
        self.is_over = False
        self._curvature = Curvature(len(point))
        #: The gradient is `_unit` × `_gradient`, and the curvature is in that unit too.
        self._gradient, self._unit = np.zeros(len(point)), 0.0
        self.inverse = np.eye(len(point))
        #: The last step, its dᵀHd, and the cost before it.
        self._step: np.ndarray | None = None
        self._size, self._last_cost = (FIRST_SHARE * FIRST_STEP) ** 2, cost
        self._usual_length = FIRST_STEP * math.sqrt(len(point))
        #: One of these two is under way.
        self._probes: Probes | None = None
        self._line: Line | None = None
        #: The lowest point along the line, and its cost.
        self._lowest = point, cost
        self._stencils: list[Stencil] = []
        self._probe()

    @property
    def is_on_line(self) -> bool:
        return self._line is not None

    def ask(self, count: int) -> np.ndarray:
        """The points that it needs next: a gradient's probes, or up to `count` along a line."""
        if self._line is not None:
            lengths = self._line.trials(min(count, MOST_TRIALS))
            return self._points(lengths[:, None] * self._line.direction, self.point)
        assert self._probes is not None
        steps = self._probes.both_ways() if self.failures else self._probes.steps
        if self._step is not None and self.iterations % ITERATIONS_PER_CHECK == 0:
            check = MEDIUM * self._step
            if np.all(np.abs(check) <= np.minimum(*np.abs(self._room()))):
                steps = np.vstack((steps, check, -check))
        return self._points(steps, self.point)

    def tell(self, points: np.ndarray, costs: np.ndarray) -> None:
        """Take the costs of what `ask` gave."""
        with np.errstate(all="ignore"):
            try:
                if self._line is not None:
                    self._take_trials(self._line, points, costs)
                else:
                    self._take_gradient(points, costs)
            except np.linalg.LinAlgError:  # floats no longer tell the probes apart
                self.is_over = True

    def _points(self, steps: np.ndarray, origin: np.ndarray) -> np.ndarray:
        points = (origin + steps * self._width).clip(self._low, self._high)
        # Rounding must not leave a variable that was sent to its bound a hair away from it.
        is_low = steps <= (self._low - origin) / self._width
        is_high = steps >= (self._high - origin) / self._width
        return np.where(is_low, self._low, np.where(is_high, self._high, points))

    def _room(self) -> tuple[np.ndarray, np.ndarray]:
        return (self._low - self.point) / self._width, (self._high - self.point) / self._width

    def _probes_of(self, share: float) -> Probes:
        """Long enough that neither the costs' rounding nor the point's own drowns them."""
        size = share**2 * self._size
        if self._unit:
            size = max(size, 8 * _EPSILON * abs(self.cost) / self._unit)
        rounding = (64 * _EPSILON * self.point / self._width) ** 2
        size = max(size, float((rounding / self.inverse.diagonal()).max()))
        return Probes.around(self.inverse, size, *self._room())

    def _probe(self) -> None:
        self._line, self._probes = None, self._probes_of(COARSE if self.failures else FINE)

    def _take_gradient(self, points: np.ndarray, costs: np.ndarray) -> None:
        probes, changes = self._probes, costs - self.cost
        assert probes is not None
        changes, check = np.split(changes, [len(self.point) * (2 if self.failures else 1)])
        if len(check):
            is_straight = abs(check.sum()) < STRAIGHT * MEDIUM**2 * self.gains[-1]
            self.straights = (
                min(self.straights + 1, 4) if is_straight else max(self.straights - 1, 0)
            )
        slopes = (
            probes.slopes(changes) if self.failures else changes - self._unit * probes.bends / 2
        )
        steps = (points[: len(slopes)] - self.point) / self._width
        gradient = np.linalg.solve(steps, slopes)
        unit = float(np.abs(gradient).max())
        if not unit < math.inf:
            self.is_over = True
        elif not (unit and changes.any()):
            self._fail()
        else:
            self._learn(gradient / unit, unit)
            self._aim()

    def _learn(self, gradient: np.ndarray, unit: float) -> None:
        factor = self._unit / unit
        if self._step is not None and (start_slope := float(self._gradient @ self._step)) < 0:
            end_slope = float(gradient @ self._step) / factor
            change = (self.cost - self._last_cost) / self._unit
            if self._stretches:
                factor *= self._curvature.stretch(start_slope, end_slope, change)
            self._curvature.add(self._step, self._gradient, gradient, factor)
        else:
            self._curvature.changes = self._curvature.changes * factor
        self._gradient, self._unit = gradient, unit

    def _aim(self) -> None:
        inverse = self._curvature.inverse(self._gradient, self._usual_length)
        inverse.flat[:: len(inverse) + 1] *= 1 + 1e-12  # keeps it positive through rounding
        np.linalg.cholesky(inverse)
        direction = bounded_step(self._gradient, inverse, *self._room())
        promise = -float(self._gradient @ direction)
        if not (_EPSILON * abs(self.cost) < self._unit * promise < math.inf):
            self.smooth_gain = self.smooth_gain if self.failures else 0.0
            self.is_over = True
            return
        self.inverse, self._size, self._step = inverse, promise, None
        self._probes, self._line = None, Line(direction)
        self._lowest = self.point, self.cost

    def _take_trials(self, line: Line, points: np.ndarray, costs: np.ndarray) -> None:
        if costs.min() < self._lowest[1]:
            self._lowest = points[costs.argmin()], float(costs.min())
        changes = (costs - self.cost) / self._unit / self._size
        if not line.tell(changes.clip(-1e100, 1e100).tolist()):
            return
        length, change = line.lengths[line.best], line.changes[line.best]
        if length:
            self._step = (self._lowest[0] - self.point) / self._width
            self._usual_length = 2 * math.hypot(*self._step)
            self._last_cost, (self.point, self.cost) = self.cost, self._lowest
            self.gains = [*self.gains[-2:], self._last_cost - self.cost]
            self.iterations += 1
        if change < -LEAST_FALL * length:
            self._size *= -change
            self.smooth_gain = self.smooth_gain if self.failures else self.gains[-1]
            self._probe()
        else:
            self._fail()

    def _fail(self) -> None:
        """Measure again over longer probes, and without the curvature if that was tried already."""
        self.failures, self._step = self.failures + 1, None
        self.is_over = self.failures >= MOST_FAILURES
        if not self.iterations:
            self.inverse, self._size = (
                np.eye(len(self.point)),
                FIRST_STEP**2 / 100 ** (2 - self.failures),
            )
        if self.failures > 1 or not self.iterations:
            self._curvature.rebase(None, 0)
        self._probe()

    def ask_spare(self, count: int) -> tuple[np.ndarray, list[int]]:
        """Points towards a Hessian, which nothing waits for, and the note for `tell_spare`."""
        stencils = self._stencils
        if not stencils or stencils[-1].asked == len(stencils[-1].changes):
            probes = self._probes_of(COARSE if self.failures else MEDIUM)
            stencils.append(Stencil(probes, self.point, self.cost, self.iterations))
        stencil, start = stencils[-1], stencils[-1].asked
        return self._points(stencil.ask(count), stencil.point), [stencil.iteration, start]

    @property
    def has_spare(self) -> bool:
        """Whether some Hessian is still worth measuring."""
        if not self._stencils:
            return True
        last = self._stencils[-1]
        return last.asked < len(last.changes) or last.iteration < self.iterations

    def tell_spare(self, note: list[int], costs: np.ndarray) -> None:
        """Take the costs of what `ask_spare` gave."""
        iteration, start = note
        for place, stencil in enumerate(self._stencils):
            if stencil.iteration == iteration:
                stencil.changes[start : start + len(costs)] = costs - stencil.cost
                if not np.isnan(stencil.changes).any():
                    self._stencils = self._stencils[place:]
                    if (root := stencil.root()) is not None:
                        self._curvature.rebase(root, max(self.iterations - iteration, 1))
                return
