"""The search `constrained-descent`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained.chart import Chart
from edaforge_plugins.searches.constrained.descent import Descent, Tools
from edaforge_plugins.searches.constrained.outputs import SITTING_OUT, ModellingSearch

#: The work of a step grows as the cube of the coordinates, and its memory as their square.
MOST_COORDINATES, _MOST_CELLS = 300, 1 << 25
#: Of differences, over the radius. The second suits outputs that have few exact digits.
_SPACINGS = (1e-6, 1e-2)
#: The chance that a fresh start is the best row with two variables drawn anew.
_HOP = 0.5
#: The chance, beside an order, that it is a row with another order.
_OTHER_REST = 0.8
_SHARE, _PATIENCE = 16.0, 40
#: Beside an order: its share while it gains, and the latest rows among which it looks for a start.
_SHARE_BESIDE_OTHERS, _RECENT_ROWS = 1.0, 200


class ConstrainedDescent(ModellingSearch):
    """Descends to one local optimum after another, on a quadratic model of each output.

    It starts from the run's best row whenever another search has found a new one, and otherwise
    at random or, with whole numbers and choices, one change away from the best. In a portfolio
    its first descent goes first. It asks for less the longer it gains nothing, and for much less
    where its models fail, as they do on noise and steps.

    Beside an order or a plugin's space it moves only the numbers and choices. The rest stays as
    it is in the best row, or in a cheaper one that breaks a constraint which the numbers may mend.
    """

    name = "constrained-descent"
    domains = ("real", "mixed", "discrete", "product")
    remembers: ClassVar[tuple[str, ...]] = (
        *ModellingSearch.remembers,
        *("_descent", "_is_pending", "_descents", "_stuck", "_idle", "_seen_best", "_rest"),
    )

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("secant-quadratic", "A fitted model that gives its derivatives.")
        radius: float = ef.option(
            0.3, "The longest first step, as a share of each range.", above=0, maximum=1
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._descent: Descent | None = None
        self._is_pending = False
        #: The descents that have ended, and those in a row whose models failed.
        self._descents = self._stuck = 0
        #: Its evaluations since it last improved the run's best by much.
        self._idle = 0
        #: The run's best row when the last descent ended.
        self._seen_best: ef.Population | None = None
        #: The columns that are no numbers or choices, as the descent holds them.
        self._rest = np.empty(0)

    def prepare(self, setting: ef.Setting) -> None:
        self.check_space(setting.space)
        super().prepare(setting)
        numbers = _numbers_of(setting.space)
        self._chart, self._width = Chart(numbers, setting.linear), numbers.n

    def check_space(self, space: Any) -> None:
        if not self.works_on((numbers := _numbers_of(space)).domain):
            raise ef.InputError(f"'{self.name}' needs numbers or choices among the variables.")
        if Chart.size(numbers) > MOST_COORDINATES:
            raise ef.InputError(
                f"'{self.name}' takes up to {MOST_COORDINATES} variables, where a choice of k "
                "values counts as k - 1. 'constrained-gaussian' and 'constrained-walk' take more."
            )

    def status(self, context: ef.Context) -> ef.Status:
        if not self.sees_constraints(context) or context.noisy:
            return SITTING_OUT
        n = self._chart.n
        if len(self.models) * n * n > _MOST_CELLS:
            return SITTING_OUT
        if not self._descents and self._idle < _PATIENCE * (n + 1):
            return ef.Status(waiting=self._is_pending, urgent=True, share=math.inf, leads=True)
        most = _SHARE_BESIDE_OTHERS if len(self._rest) else _SHARE
        share = most / 4 ** min(self._stuck, 4) / (1 + self._idle / (_PATIENCE * (n + 1)))
        return ef.Status(waiting=self._is_pending, share=share)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._is_pending:
            return ef.Proposal(self._random_rows(max(count, 1), context))
        self._is_pending = True
        if self._descent is None:
            if context.x0 is not None and len(context.x0) and context.best is None:
                return ef.Proposal(context.x0[:1], "x0")
            self._descent = self._new_descent(context)
        descent, chart = self._descent, self._chart
        if descent.trial is not None:
            return ef.Proposal(self._rows(descent.trial.point[None]), "trial")
        tools = Tools(chart, self.outputs, self.models, context) if self.models else None
        return ef.Proposal(self._rows(descent.stencil(chart, tools, context.linear)), "stencil")

    def _rows(self, points: np.ndarray) -> np.ndarray:
        rows = self._chart.rows(points)
        return np.hstack((rows, np.tile(self._rest, (len(rows), 1)))) if len(self._rest) else rows

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return self._chart.points(rows[:, : self._width])

    def _random_rows(self, count: int, context: ef.Context) -> np.ndarray:
        rows = context.space.sample(count, context.rng)
        return rows if context.linear is None else context.linear.nearby(rows, context.rng)

    def _new_descent(self, context: ef.Context) -> Descent:
        chart, best, seen, rng = self._chart, context.best, self._seen_best, context.rng
        radius, held = self.options.radius, np.zeros(chart.n, bool)
        wholes = np.flatnonzero(chart.is_whole & chart.is_free)
        if has_rest := context.space.n > self._width:
            self._rest = (best.x if best else self._random_rows(1, context))[0, self._width :]
        if best is not None and best.cost[0] < math.inf and _gains_much(best, seen):
            point = self._points(best.x)[0]
            radius = radius / 8 if seen else radius
        elif has_rest and best is not None and rng.random() < _OTHER_REST:
            start = self._row_with_other_rest(best, context)
            point, self._rest = self._points(start)[0], start[0, self._width :]
        elif best is not None and len(wholes) and not best.violation[0] and rng.random() < 0.6:
            point, changed = self._points(best.x)[0], rng.choice(wholes, 1)
            held, level = chart.rivals(changed)[0], point[changed] + rng.choice((-1, 1))
            is_outside = (level < chart.low[changed]) | (level > chart.high[changed])
            level = np.where(is_outside, 2 * point[changed] - level, level)
            point[held & chart.is_state] = 0
            point[changed], radius = level, radius / 2
        else:
            point = self._points(self._random_rows(1, context))[0]
            if best is not None and not best.violation[0] and rng.random() < _HOP:
                drawn = chart.rivals(rng.integers(chart.n, size=2)).any(axis=0)
                point = np.where(drawn, point, self._points(best.x)[0])
        return Descent(point, radius, _SPACINGS[self._stuck % 2], held)

    def _row_with_other_rest(self, best: ef.Population, context: ef.Context) -> np.ndarray:
        """One of the latest that cost less than the best, or else a neighbour of the best."""
        journal = context.journal
        recent = journal.since(max(len(journal) - _RECENT_ROWS, journal.first))
        differs = (recent.x != best.x)[:, self._width :].any(axis=1)
        if len(cheaper := np.flatnonzero(differs & (recent.cost < best.cost[0]))):
            return recent.x[context.rng.choice(cheaper, 1)]
        return context.space.random_neighbours(best.x, context.rng)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        if outcomes.memo is None:
            return
        self._is_pending, descent, told = False, self._descent, outcomes.evaluated
        if descent is None:
            return
        self._idle += max(outcomes.spent, 1)
        if self.renew_outputs(context) and descent.rounds:
            self._descent = None
            return
        tools = Tools(self._chart, self.outputs, self.models, context)
        points = self._points(told.x)
        table = self.outputs.table(outcomes.numbers, told.x, context)
        is_feasible = bool(told.violation[0] == 0)
        with np.errstate(all="ignore"):
            if outcomes.memo == "trial":
                descent.tried(points[0], table[0], is_feasible, tools)
            else:
                descent.measured(points, table, is_feasible, tools)
        if descent.end:
            self._close(descent, context)

    def _close(self, descent: Descent, context: ef.Context) -> None:
        best = context.best
        is_own = best is not None and descent.values is not None
        if is_own and _gains_much(best, self._seen_best):  # type: ignore[arg-type]
            self._idle = 0
        is_blind = descent.rounds == 1 and descent.end == "optimum" and not descent.held.any()
        self._stuck = self._stuck + 1 if descent.end == "stuck" or is_blind else 0
        self._descent, self._descents, self._seen_best = None, self._descents + 1, best


def _numbers_of(space: ef.Space) -> ef.Space:
    return space.parts[0] if isinstance(space, ef.Product) else space


def _gains_much(best: ef.Population, earlier: ef.Population | None) -> bool:
    if earlier is None:
        return True
    if earlier.violation[0]:
        return bool(best.violation[0] < 0.5 * earlier.violation[0])
    cost, before = float(best.cost[0]), float(earlier.cost[0])
    return cost < before and not math.isclose(cost, before, rel_tol=1e-6)
