"""Quadratic models of the cost and the constraints, solved together within a box."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained.chart import Chart

#: A step misses the models by at most this share of their ranges, if it is to count as feasible.
_SLACK = 1e-9
_WHOLE = 1e-6
_KNOWN_WEIGHT = 100.0
#: The work of SLSQP grows as the cube of the coordinates. With more, L-BFGS-B takes its place.
_MOST_FOR_SLSQP = 80
_MULTIPLIER_ROUNDS, _FIRST_PENALTY = 8, 3.0


class Quadratics:
    """Every output as value + slope · s + sᵀHs / 2, for a step s from a centre in given units.

    Each output is divided by its `ranges` entry, about its change over one unit, so that the
    user's own scales play no part. After the outputs come the chart's exclusions.
    """

    def __init__(
        self,
        models: Sequence[ef.FittedModel],
        equal: np.ndarray,
        chart: Chart,
        centre: np.ndarray,
        units: np.ndarray,
        known_values: np.ndarray,
    ) -> None:
        derivatives: list[Any] = [model.derivatives(centre) for model in models]
        values, slopes, hessians = zip(*derivatives, strict=True)
        exclusions = chart.exclusions()
        self.values = np.concatenate((values, known_values, exclusions @ centre - 1))
        self.slopes = np.vstack((*slopes, chart.known_slopes(), exclusions)) * units
        self.equal = np.append(equal, np.zeros(len(exclusions), bool))
        self.learned = len(models)
        self._curved = np.flatnonzero([hessian.any() for hessian in hessians])
        curved = [hessians[output] * units * units[:, None] for output in self._curved]
        self._hessians = np.reshape(curved, (len(curved), chart.n, chart.n))
        ranges = np.linalg.norm(self.slopes, axis=1)
        ranges[self._curved] += np.abs(self._hessians).max(axis=(1, 2), initial=0) / 4
        self.ranges = np.where(ranges > 0, ranges, np.maximum(np.abs(self.values), 1e-300))
        #: The cost at the centre. The first of `values` is measured from it.
        self.base, self.values[0] = self.values[0], 0.0
        self.values /= self.ranges
        self.slopes /= self.ranges[:, None]
        self._hessians /= self.ranges[self._curved, None, None]

    def at(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values (points, outputs), and the slopes (points, outputs, n), after these steps."""
        slopes = np.repeat(self.slopes[None], len(steps), axis=0)
        slopes[:, self._curved] += (steps @ self._hessians).transpose(1, 0, 2)
        return self.values + ((slopes + self.slopes) @ steps[:, :, None])[:, :, 0] / 2, slopes

    def excess(self, values: np.ndarray) -> np.ndarray:
        """By how much each constraint is missed."""
        return np.where(self.equal, np.abs(values[..., 1:]), np.maximum(values[..., 1:], 0))

    def could_bind(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """A mask of the constraints that may matter within these bounds."""
        reach = np.maximum(-low, high)
        rise = np.maximum(self.slopes * low, self.slopes * high).sum(axis=1)
        rise[self._curved] += np.abs(self._hessians) @ reach @ reach / 2
        return self.equal | ((self.values + rise)[1:] > 0)

    def projected(
        self, steps: np.ndarray, low: np.ndarray, high: np.ndarray, margins: Any, rounds: int = 4
    ) -> np.ndarray:
        """By Newton's method, nearby steps that meet each inequality with its margin to spare."""
        for _ in range(rounds):
            values, slopes = self.at(steps)
            values[:, 1:] += margins * ~self.equal
            if not (self.excess(values) > 1e-15).any():
                break
            room = low - steps, high - steps
            movable = slopes[:, 1:] * (high > low)[..., None, :]
            steps = steps + ef.least_steps(movable, values[:, 1:], self.equal, *room)[0]
        return steps.clip(low, high)


class Solution(NamedTuple):
    """Solutions compare by how far they miss the models' constraints, and then by cost."""

    violation: float
    cost: float
    step: np.ndarray

    def beats(self, other: "Solution") -> bool:
        return (self.violation, self.cost) < (other.violation, other.cost)


def solve(
    models: Quadratics, low: np.ndarray, high: np.ndarray, cells: np.ndarray, nodes: int
) -> Solution:
    """The step of least cost that meets the constraints or, if none does, misses them least.

    Where `cells` is not 0, a step is a multiple of it. Those are found by branch and bound, which
    solves at most about `nodes` relaxed problems.
    """
    is_whole = cells > 0
    cells = np.where(is_whole, cells, 1.0)
    still = np.zeros(len(low))
    best = _relaxed(models, low * ~is_whole, high * ~is_whole, still)
    branches = [(low, high, still)] if (high > low)[is_whole].any() else []
    for node in range(nodes):
        if not branches:
            break
        lower, upper, start = branches.pop()
        relaxed = _relaxed(models, lower, upper, start.clip(lower, upper))
        if not relaxed.beats(best):
            continue
        step, counts = relaxed.step, relaxed.step / cells
        fractions = np.abs(counts - np.rint(counts)) * is_whole
        if fractions.max(initial=0) <= _WHOLE:
            best = relaxed
            continue
        if node in (0, nodes - 1):
            nearest = np.where(is_whole, np.rint(counts) * cells, step)
            fixed = (np.where(is_whole, nearest, bound) for bound in (lower, upper))
            rounded = _relaxed(models, *fixed, nearest)  # type: ignore[call-arg]
            best = rounded if rounded.beats(best) else best
        column, below, above = fractions.argmax(), upper.copy(), lower.copy()
        below[column] = np.floor(counts[column]) * cells[column]
        above[column] = below[column] + cells[column]
        sides = [(lower, below, step), (above, np.maximum(upper, above), step)]
        branches += sides if counts[column] % 1 > 0.5 else sides[::-1]
    return best


def _relaxed(models: Quadratics, low: np.ndarray, high: np.ndarray, start: np.ndarray) -> Solution:
    """Feasibility first. The cost counts only if the box has a feasible step."""
    step = models.projected(start[None], low, high, 0.0)[0]
    if (high > low).any() and _judged(models, step).violation:
        step = _Program(models, low, high, start).least_violation()
        step = models.projected(step[None], low, high, 0.0)[0] if _is_near(models, step) else step
    feasible = _judged(models, step)
    if feasible.violation or not (high > low).any():
        return feasible
    step = _Program(models, low, high, step).least_cost()
    cheapest = _judged(models, models.projected(step[None], low, high, 0.0)[0])
    return cheapest if cheapest.beats(feasible) else feasible


def _is_near(models: Quadratics, step: np.ndarray) -> bool:
    return _judged(models, step).violation < 1e-3


def _judged(models: Quadratics, step: np.ndarray) -> Solution:
    values = models.at(step[None])[0][0]
    excess = models.excess(values)
    excess[models.learned - 1 :] *= _KNOWN_WEIGHT
    violation = float(np.linalg.norm(excess))
    return Solution(0.0 if violation <= _SLACK else violation, float(values[0]), step)


class _Program:
    """The models on the coordinates that may move, in the form that SciPy takes."""

    def __init__(
        self, models: Quadratics, low: np.ndarray, high: np.ndarray, start: np.ndarray
    ) -> None:
        self._models, self._free, self._start = models, high > low, start
        self._bounds = np.column_stack((low, high))[self._free]
        self._is_large = len(self._bounds) > _MOST_FOR_SLSQP
        self._matters = models.could_bind(low, high)
        self._last: tuple[bytes, np.ndarray, np.ndarray] | None = None

    def _whole_step(self, moved: np.ndarray) -> np.ndarray:
        step = self._start.copy()
        step[self._free] = moved.clip(*self._bounds.T)
        return step

    def _at(self, moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._last is None or self._last[0] != moved.tobytes():
            step = self._start.copy()
            step[self._free] = moved
            values, slopes = self._models.at(step[None])
            self._last = moved.tobytes(), values[0], slopes[0][:, self._free]
        return self._last[1:]

    def _minimum(self, function: Any, constraints: list[Any], tolerance: float) -> np.ndarray:
        from scipy.optimize import minimize

        start = self._start[self._free]
        found = minimize(
            function,
            start,
            jac=True,
            method="L-BFGS-B" if self._is_large else "SLSQP",
            bounds=self._bounds,
            constraints=constraints,
            tol=tolerance,
            options={"maxiter": min(25 + 2 * len(start), 60)},
        )
        return self._whole_step(found.x if np.isfinite(found.x).all() else start)

    def least_violation(self) -> np.ndarray:
        models = self._models
        weights = np.where(np.arange(len(models.equal)) < models.learned - 1, 1.0, _KNOWN_WEIGHT)
        size = max(_judged(models, self._start).violation, _SLACK)

        def distance(moved: np.ndarray) -> tuple[float, np.ndarray]:
            values, slopes = self._at(moved)
            missed = np.sign(values[1:]) * models.excess(values) * weights
            return missed @ missed / size, 2 * (missed * weights) @ slopes[1:] / size

        return self._minimum(distance, [], 1e-8 * min(size, 1))

    def least_cost(self) -> np.ndarray:
        from scipy.linalg import qr

        if self._is_large:
            return self._least_cost_by_multipliers()
        equal = self._models.equal
        inequalities, equalities = (1 + np.flatnonzero(self._matters & k) for k in (~equal, equal))
        if len(equalities):  # SLSQP refuses those that follow from the others
            slopes = self._at(self._start[self._free])[1][equalities]
            triangle, order = qr(slopes.T, mode="r", pivoting=True)
            equalities = equalities[order[: np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)]]
        constraints = [
            {
                "type": kind,
                "fun": lambda moved, at=outputs: -self._at(moved)[0][at],
                "jac": lambda moved, at=outputs: -self._at(moved)[1][at],
            }
            for kind, outputs in (("ineq", inequalities), ("eq", equalities))
            if len(outputs)
        ]

        def cost(moved: np.ndarray) -> tuple[float, np.ndarray]:
            values, slopes = self._at(moved)
            return values[0], slopes[0].copy()

        return self._minimum(cost, constraints, 1e-11)

    def _least_cost_by_multipliers(self) -> np.ndarray:
        """The augmented Lagrangian method. Its step may miss the constraints by a little."""
        floors = np.where(self._models.equal, -np.inf, 0.0)
        multipliers, penalty, last_miss = np.zeros(len(floors)), _FIRST_PENALTY, np.inf

        def pulls(values: np.ndarray) -> np.ndarray:
            return np.maximum(multipliers + penalty * values[1:], floors)

        def lagrangian(moved: np.ndarray) -> tuple[float, np.ndarray]:
            values, slopes = self._at(moved)
            pull = pulls(values)
            added = (pull - multipliers) @ (pull + multipliers) / (2 * penalty)
            return values[0] + added, slopes[0] + pull @ slopes[1:]

        for _ in range(_MULTIPLIER_ROUNDS):
            self._start = self._minimum(lagrangian, [], 1e-11)
            pull = pulls(self._at(self._start[self._free])[0])
            if (miss := np.abs(pull - multipliers).max(initial=0) / penalty) < 1e-6:
                break
            penalty *= 10 if miss > last_miss / 4 else 1
            multipliers, last_miss = pull, miss
        return self._start
