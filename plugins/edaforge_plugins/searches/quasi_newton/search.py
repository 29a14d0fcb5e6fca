"""The search `quasi-newton`."""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.box import Box
from edaforge_plugins.searches.gaussian.choices import Choices
from edaforge_plugins.searches.gaussian.model import GroupedGaussian
from edaforge_plugins.searches.gaussian.shape import MAX_GROUP, Shape
from edaforge_plugins.searches.quasi_newton.descent import Descent
from edaforge_plugins.searches.quasi_newton.probes import stencil_size

MAX_VARIABLES = 1024  # an iteration takes n³ operations
STALEST_HESSIAN = 10  # times `in_flight`: the most evaluations that one may take
USUAL_ITERATIONS = 25  # of a descent from a good row
HOPELESS = 1e-3  # a descent is given up when its last gains are this share of the way to the best
SMOOTH = 1e-6  # of a descent's whole gain: if it went well until gains so small, the cost is smooth
TOKEN_SHARE = 0.02  # for fresh starts, once they have shown no promise
_ITERATIONS_PER_SHAPE = 5  # of the model that it shows, which takes as long as an iteration
_ENDS_KEPT = 50
#: With more ends, the first no longer speaks for fresh starts: it may be that of a chosen row.
_FEW_ENDS = 6
_LARGEST_COST = 1e300


class QuasiNewton(ef.Search):
    """Descends by BFGS on differences of the cost, from the run's best row and from random ones.

    It asks for most evaluations while a descent holds the run's best row and its steps succeed,
    and for few once the cost has shown kinks or noise. Only reals move. An infeasible row counts
    as a wall. With many evaluations in flight, the spare ones measure whole Hessians.
    """

    domains = ("real", "mixed")
    remembers = (
        *("_descent", "_descents", "_base", "_columns", "_is_fresh", "_lowest", "_is_pending"),
        "_fresh_starts",
        *("_polished", "_polished_at", "_ends", "_fresh_share", "_has_met_wall", "_model"),
    )

    @dataclass(frozen=True)
    class Options:
        lead: float = ef.option(16.0, "Its share in a portfolio while it leads.", minimum=0)
        fresh_share: float = ef.option(
            1.0, "Its share for descents from random rows, while those show promise.", minimum=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._descent: Descent | None = None
        self._descents = self._fresh_starts = 0
        #: The row that the descent began on, the columns that it moves, and whether it was random.
        self._base, self._columns, self._is_fresh = np.empty(0), np.arange(0), False
        #: The lowest cost of its own rows in this descent, or else in the last.
        self._lowest = math.inf
        #: Whether the rows that its next move depends on are under evaluation.
        self._is_pending = False
        #: The run's best cost when a descent last ended on it, and half the `nfev` of the next.
        self._polished, self._polished_at = math.inf, 0
        #: Where recent descents have ended on smooth ground.
        self._ends: list[float] = []
        self._fresh_share, self._has_met_wall = 0.0, False
        self._model: GroupedGaussian | None = None

    def prepare(self, setting: ef.Setting) -> None:
        self._box = box = Box(setting.space)  # type: ignore[arg-type]
        self._is_suited = 0 < len(box.reals) <= MAX_VARIABLES and not setting.noisy
        self._moves_all = len(box.reals) == box.n and not len(box.choices)

    def status(self, context: ef.Context) -> ef.Status:
        descent, best = self._descent, context.best
        holds_best = best is not None and self._lowest <= best.cost[0]
        if descent is None:
            share = self.options.lead if self._is_polish_due(context) else self._exploring(context)
        elif holds_best:
            share = self._lead(descent)
        else:
            share = self._exploring(context) if self._is_fresh else 1 / (1 + descent.failures)
        return ef.Status(
            waiting=self._is_pending and not self._has_spare(context),
            urgent=share > 1,
            share=share if self._is_suited else 0.0,
            model=self._model if holds_best else None,
            trust=0.75,
        )

    def _exploring(self, context: ef.Context) -> float:
        """Fresh starts take their full share only once other searches have had their chance."""
        ramp = min(context.nfev / (300 * context.space.n), 1)
        return self._fresh_share * ramp / (1 + self._fresh_starts / 50)

    def _lead(self, descent: Descent) -> float:
        """Less after a failure, among kinks, and as a descent drags on."""
        age = descent.iterations / (30 + 6 * len(self._columns))
        doubts = descent.failures + 2 * min(descent.straights, 2)
        return self.options.lead / (1 + age**4) / 4**doubts

    def _is_polish_due(self, context: ef.Context) -> bool:
        """At ever longer intervals, and once more just before the budget ends."""
        best, n = context.best, len(self._box.reals)
        if best is None or best.violation[0] or self._has_met_wall:
            return False
        cost = float(best.cost[0])
        if not cost + 1e-9 * abs(cost) < min(self._polished, _LARGEST_COST):
            return False
        due = 2 * self._polished_at + (0 if self._moves_all else 20 * context.space.n)
        last_call = (context.max_evaluations or math.inf) - USUAL_ITERATIONS * (n + 3)
        is_last = bool(self._ends) and self._polished_at < last_call <= context.nfev
        return context.nfev >= due or is_last

    def _has_spare(self, context: ef.Context) -> bool:
        descent = self._descent
        n, in_flight = len(self._columns), context.in_flight
        is_idle = 2 * n + 2 < in_flight and stencil_size(n) < STALEST_HESSIAN * in_flight
        return is_idle and descent is not None and descent.has_spare

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._descent is None and not self._is_pending and self._is_polish_due(context):
            assert context.best is not None
            self._begin(context.best, is_fresh=False)
        descent = self._descent
        if descent is not None and not self._is_pending:
            self._is_pending = True
            # Trials one by one save evaluations, and trials at once save time.
            leads = context.best is not None and self._lowest <= context.best.cost[0]
            leads &= not (descent.straights or descent.failures)
            trials = max(context.in_flight // 3, 1 if leads else len(self._columns) // 6, 1)
            rows = self._rows(descent.ask(trials))
            memo = ["move", self._descents, rows]
            return ef.Proposal(rows, memo, is_generation=not descent.is_on_line)
        if descent is not None and self._has_spare(context):
            points, note = descent.ask_spare(max(count, context.in_flight // 6))
            return ef.Proposal(
                self._rows(points), ["spare", self._descents, note], is_generation=False
            )
        role, self._is_pending = "filler" if self._is_pending else "start", True
        rows = context.space.sample(max(count if role == "filler" else 1, 1), context.rng)
        return ef.Proposal(rows, [role, self._descents, rows], is_generation=role == "start")

    def _rows(self, points: np.ndarray) -> np.ndarray:
        rows = np.tile(self._base, (len(points), 1))
        rows[:, self._columns] = points
        return rows

    def _begin(self, start: ef.Population, is_fresh: bool) -> None:
        space, reals = self._box.space, self._box.free[self._box.reals]
        self._base, self._is_fresh, cost = start.x[0], is_fresh, float(_usable(start)[0])
        self._columns = columns = reals[space.active(start.x)[0, reals]]
        if cost < math.inf and 0 < len(columns) <= MAX_VARIABLES:
            point, low, high = self._base[columns], space.low[columns], space.high[columns]
            # Taking a sharp ridge for a cone ends a descent, so every other fresh one does not.
            self._fresh_starts += is_fresh
            stretches = not (is_fresh and self._descents and self._fresh_starts % 2)
            self._descent = Descent(point, cost, low, high, stretches)
            self._lowest, self._model = cost, None
            self._descents += 1
            if not is_fresh:
                self._model = _model_of(self._base, columns, self._descent, self._box)
        elif not is_fresh:
            self._polished = cost

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        (role, number, note), told, descent = outcomes.memo, outcomes.evaluated, self._descent
        if role == "start" and not np.array_equal(told.x, note):
            self._polished_at = 0  # the user has brought a row, which may be worth a descent
        if role == "start":
            self._is_pending = False
            self._begin(told, is_fresh=True)
        if descent is None or number != self._descents or role not in ("move", "spare"):
            return
        costs = _usable(told)
        self._lowest = min(self._lowest, float(costs.min()))
        if role == "spare":
            descent.tell_spare(note, costs)
            return
        self._is_pending = False
        changed = (told.x != note).any(axis=1)
        # A repair or a constraint is a wall that slopes know nothing of.
        is_infeasible = np.isfinite(told.violation) & (told.violation > 0)
        self._has_met_wall |= bool(is_infeasible.any() or changed.sum() > max(len(told) / 2, 1))
        if changed.any():
            self._descent, self._lowest, self._polished_at = None, math.inf, 0
            self._fresh_share *= not self._has_met_wall
            return
        descent.tell(told.x[:, self._columns], costs)
        if not descent.is_on_line or descent.is_over:
            self._review(descent, context)

    def _review(self, descent: Descent, context: ef.Context) -> None:
        """After an iteration: show its model, and end a descent that has nothing more to offer."""
        best = float(context.best.cost[0]) if context.best else math.inf
        holds_best = self._lowest <= best
        if holds_best:
            row = self._rows(descent.point[None])[0]
            if (
                self._model is None
                or descent.is_over
                or not descent.iterations % _ITERATIONS_PER_SHAPE
            ):
                self._model = _model_of(row, self._columns, descent, self._box)
            else:
                self._model = replace(self._model, centre=self._box.unfold(row))
        is_hopeless = len(descent.gains) > 2 and sum(descent.gains) < HOPELESS * (
            descent.cost - best
        )
        if not (descent.is_over or is_hopeless):
            return
        self._descent = None
        if holds_best:
            self._polished = best
        if not self._is_fresh:
            self._polished_at = context.nfev * (4 if descent.straights else 1)
        whole_gain = descent.first_cost - descent.cost
        is_smooth = descent.smooth_gain <= SMOOTH * whole_gain or (
            is_hopeless and not descent.failures
        )
        # A long first descent that gets stuck may have taken a ridge for a cone.
        is_smooth |= not (self._fresh_starts or descent.straights) and descent.iterations > len(
            self._columns
        )
        if is_smooth and (self._is_fresh or self._descents == 1):
            self._ends = [*self._ends[-_ENDS_KEPT:], descent.cost]
        self._fresh_share = self._promise(is_smooth, best) * self.options.fresh_share

    def _promise(self, is_smooth: bool, best: float) -> float:
        """Fresh starts pay on a smooth cost, until other searches get far below all their ends."""
        if self._has_met_wall or not self._moves_all:
            return 0.0
        if not self._ends or not (is_smooth or len(self._ends) > 2):
            return TOKEN_SHARE
        ends = self._ends[len(self._ends) > _FEW_ENDS :]
        lowest, middle = min(ends), median(ends)
        is_outclassed = len(self._ends) > 2 and lowest - best > (middle - lowest) / 2
        return TOKEN_SHARE if is_outclassed else 1.0


def _usable(evaluated: ef.Population) -> np.ndarray:
    """The costs, with infinity for those that no slope may be taken from."""
    is_usable = (evaluated.violation == 0) & (np.abs(evaluated.cost) < _LARGEST_COST)
    return np.where(is_usable, evaluated.cost, np.inf)


def _model_of(row: np.ndarray, columns: np.ndarray, descent: Descent, box: Box) -> GroupedGaussian:
    """A narrow Gaussian on `row`, with the shape of the inverse Hessian."""
    moved, shape = box.free.searchsorted(columns), Shape.independent(box.n)
    covariance = np.eye(box.n)
    covariance[np.ix_(moved, moved)] = descent.inverse / descent.inverse.diagonal().max()
    deviations = np.sqrt(covariance.diagonal())
    if 1 < box.n <= MAX_GROUP:
        shape, deviations = shape.all_merged().stretched([covariance[None]])
    chances = Choices.around(row[box.choices], box.states)
    return GroupedGaussian(box, box.unfold(row), 1e-7 * deviations * box.width, shape, chances)
