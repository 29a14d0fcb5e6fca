"""The search `constrained-gaussian`."""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained.chart import Chart
from edaforge_plugins.searches.constrained.outputs import SITTING_OUT, ModellingSearch, is_penalised
from edaforge_plugins.searches.constrained.quadratics import Quadratics, solve

_SHARE = 8.0
#: In deviations of the samples: how far the models are believed.
_REACH = 3.0
_MOST_FOR_PRODUCTS, _MOST_FOR_SOLVING, _MOST_COORDINATES = 16, 60, 500
_LEAST_STRICTNESS, _MOST_STRICTNESS = 0.1, 1000.0
#: The strictness rises while more of the samples than this prove infeasible.
_SHARE_OUTSIDE = 0.6
_NODES, _LONGEST_PAUSE = 6, 16
#: A model is kept while its errors stay below this share of its range over the samples.
_ACCURATE = 1e-7


@ef.storable
@dataclass
class _Memo:
    """The inner search's rows, and whether the models' optimum follows them."""

    rows: np.ndarray
    #: The size and the memo of each proposal that they came in.
    proposals: list[tuple[int, Any]]
    has_optimum: bool = False


class ConstrainedGaussian(ModellingSearch):
    """Moves each sample of a search onto the modelled constraints, and evaluates it there.

    The search is told a ranking without constraints: by the cost, and by how far each sample had
    to move (after Sakamoto and Akimoto, "Adaptive ranking-based constraint handling for explicitly
    constrained black-box optimization"). So it needs neither a smooth cost nor scaled constraints.
    The optimum of the models joins the samples, for as long as it proves good.
    """

    name = "constrained-gaussian"
    domains = ("real", "mixed")
    remembers: ClassVar[tuple[str, ...]] = (
        *ModellingSearch.remembers,
        *("_points", "_table", "_centre", "_units", "_errors", "_restarts", "_pause", "_waited"),
        "_strictness",
    )

    @dataclass(frozen=True)
    class Options:
        search: Any = ef.option("growing", "The search that draws the samples.")
        model: Any = ef.option("local-quadratic", "The fitted model of each output.")

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        searches = [part.for_one_run() for part in ef.instantiate(self.options.search)]
        if self.options.search == "growing":
            searches = [ef.plugin("growing", search="adaptive-gaussian")]
        if len(searches) != 1 or not isinstance(searches[0], ef.Search):
            raise ef.PluginError(
                f"Option 'search' of '{self.name}' must be one search, not {self.options.search!r}."
            )
        self.parts += searches
        #: Its latest evaluations, to which the models are fitted.
        self._points = self._table = np.empty((0, 0))
        #: The mean and the deviations of the latest samples; None before any model is fitted.
        self._centre: Any = None
        self._units = np.empty(0)
        #: Each model's usual error on fresh rows.
        self._errors = np.empty(0)
        #: The proposals between two optima of the models, and those since the last.
        self._pause = self._waited = self._restarts = 0
        #: The price of a sample's distance from feasible, in slopes of the cost.
        self._strictness = _LEAST_STRICTNESS

    def check_space(self, space: Any) -> None:
        if Chart.size(space) > _MOST_COORDINATES:
            raise ef.InputError(f"'{self.name}' takes up to {_MOST_COORDINATES:,} variables.")

    def prepare(self, setting: ef.Setting) -> None:
        self.check_space(setting.space)
        self._setting = setting
        self.parts[1].prepare(dataclasses.replace(setting, linear=None, given_constraints=0))
        self._chart = Chart(setting.space, setting.linear)
        self._no_journal = ef.Journal(setting.space)

    def _unconstrained(self, context: ef.Context) -> ef.Context:
        """The journal has other costs than the inner search is told, so it only shows a start."""
        journal = self._no_journal if context.x0 is None else context.journal
        inner = object.__new__(ef.Context)
        vars(inner).update(vars(context), journal=journal, linear=None)
        inner.pending = context.pending[:0]
        if context.best is not None and context.best.violation[0]:
            inner.best = None
        return inner

    def status(self, context: ef.Context) -> ef.Status:
        if not self.sees_constraints(context):
            return SITTING_OUT
        status = self.parts[1].status(self._unconstrained(context))
        # Its population is left out: those rows, and their costs, are not the evaluated ones.
        kept = ("finished", "waiting", "model", "population_size", "restarts")
        return ef.Status(share=_SHARE, **{name: getattr(status, name) for name in kept})

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        inner, chart = self._unconstrained(context), self._chart
        memo = self._generation(count, inner)
        rows = memo.rows
        if (restarts := self.parts[1].status(inner).restarts) != self._restarts:
            self._restarts, self._centre, self._points = restarts, None, self._points[:0]
        if self._centre is None or not len(rows):
            if context.linear is not None and len(rows):
                rows = context.linear.nearby(rows, context.rng)
            return ef.Proposal(rows, memo)
        with np.errstate(all="ignore"):
            models = self._quadratics(context)
            steps = self._moved(chart.points(rows), models)
            self._waited += 1
            if self._waited > self._pause and chart.n <= _MOST_FOR_SOLVING:
                steps = np.vstack((steps, self._optimum(models)))
                memo.has_optimum, self._waited = True, 0
        moved = chart.rows(self._centre + steps * self._units)
        return ef.Proposal(moved, memo)

    def _generation(self, count: int, inner: ef.Context) -> _Memo:
        """Rows are ranked within one proposal, so that has at least a population."""
        search, memo = self.parts[1], _Memo(inner.pending[:0], [])
        while True:
            proposal = ef.proposal_from(search, count, inner)
            memo.rows = np.vstack((memo.rows, proposal.rows))
            memo.proposals.append((len(proposal.rows), proposal.memo))
            if not 0 < len(proposal.rows) <= len(memo.rows) < search.status(inner).population_size:
                return memo

    def _quadratics(self, context: ef.Context) -> Quadratics:
        assert self._centre is not None
        chart, linear = self._chart, context.linear
        known = np.empty(0) if linear is None else chart.known_values(self._centre)
        return Quadratics(self.models, self.outputs.equal, chart, self._centre, self._units, known)

    def _margins(self, models: Quadratics) -> np.ndarray:
        margins = 1e-13 * (np.abs(models.slopes[1:]) @ np.abs(self._centre / self._units) + 1)
        learned = len(self._errors)
        margins[: learned - 1] += np.minimum(self._errors[1:] / models.ranges[1:learned], 0.3)
        return margins

    def _room(self, steps: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of each step. Whole numbers stay, unless there is nothing else to move."""
        chart = self._chart
        reals = chart.is_free & ~chart.is_whole
        ways = reach * (reals if reals.any() else ~chart.is_state)
        low, high = ((end - self._centre) / self._units for end in (chart.low, chart.high))
        return np.maximum(low, steps - ways), np.minimum(high, steps + ways)

    def _moved(self, points: np.ndarray, models: Quadratics) -> np.ndarray:
        steps = (points - self._centre) / self._units
        moved = models.projected(steps, *self._room(steps, 2 * _REACH), self._margins(models), 3)
        if self.outputs.equal[: self.outputs.learned - 1].any():
            # Rows on an equality alone would not show its slope across it.
            moved[::4] += 0.3 * (steps - moved)[::4]
        return np.where(np.isfinite(moved), moved, steps)

    def _optimum(self, models: Quadratics) -> np.ndarray:
        assert self._centre is not None
        chart, units = self._chart, self._units
        reach = np.maximum(_REACH * units, chart.is_whole)
        low, high = (
            (np.where(chart.is_whole, np.rint(end), end).clip(chart.low, chart.high) - self._centre)
            / units
            for end in (self._centre - reach, self._centre + reach)
        )
        step = solve(models, low, high, chart.is_whole / units, _NODES).step[None]
        step = models.projected(step, *self._room(step, _REACH), self._margins(models))
        return np.nan_to_num(step)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        memo: _Memo = outcomes.memo
        told, chart, count = outcomes.evaluated, self._chart, len(memo.rows)
        if self.renew_outputs(context) or not len(self._points):
            width = 1 + len(self.outputs.equal)
            self._points, self._table = np.empty((0, chart.n)), np.empty((0, width))
            self._centre = None
        points, drawn = chart.points(told.x), chart.points(memo.rows)
        table = self.outputs.table(outcomes.numbers, told.x, context)
        with np.errstate(all="ignore"):
            if count:
                self._learn(points, table, drawn, context)
            costs, order = self._ranked(points, table, told, drawn, context)
        rows, kept = memo.rows, order[order < count]
        if memo.has_optimum:
            is_best = order[0] == count
            self._pause = 0 if is_best else min(2 * self._pause + 1, _LONGEST_PAUSE)
            if is_best:  # it takes the place of the worst sample
                rows, kept = rows.copy(), np.roll(kept, 1)
                rows[kept[0]] = told.x[count]
        cost = np.empty(count)
        cost[kept] = np.sort(costs)[:count]
        ranked = ef.Population(rows, cost, np.where(cost < np.inf, 0.0, np.inf))
        inner, start = self._unconstrained(context), 0
        for size, own_memo in memo.proposals:
            at = slice(start, start := start + size)
            own = ef.Outcomes(ranked.take(at), outcomes.numbers[at], size, own_memo)
            self.parts[1].tell(own, inner)

    def _learn(
        self, points: np.ndarray, table: np.ndarray, drawn: np.ndarray, context: ef.Context
    ) -> None:
        chart, was_fitted = self._chart, self._centre is not None
        has_products = chart.n <= _MOST_FOR_PRODUCTS
        terms = 1 + 2 * chart.n + has_products * chart.n * (chart.n - 1) // 2
        most = max(4 * terms, 2 * len(points))
        self._points = np.vstack((self._points, points))[-most:]
        self._table = np.vstack((self._table, table))[-most:]
        if len(self._points) < chart.n + 4 or len(drawn) < 2:
            return
        centre = drawn.mean(axis=0)
        self._centre = centre = np.where(chart.is_whole, np.rint(centre), centre)
        least = np.where(chart.is_whole, 0.3, 1e-15 * np.abs(centre) + 1e-30 * chart.widths)
        units = np.maximum(drawn.std(axis=0), least)
        self._units = units = np.sqrt(units * self._units) if was_fitted else units
        if not was_fitted:
            self._errors = np.zeros(len(self.models))
        is_feasible = ~(self.outputs.excess(self._table) * ~self.outputs.equal > 0).any(axis=1)
        for output, model in enumerate(self.models):
            values = self._table[:, output]
            usable = np.isfinite(values)
            if not output and is_penalised(values, is_feasible):
                usable &= is_feasible
            if was_fitted and self._tested(output, points, table[:, output]):
                continue
            model.focus(centre, units, None if has_products else np.empty((0, 2), np.int64))
            model.fit(self._points[usable], values[usable], context)

    def _tested(self, output: int, points: np.ndarray, values: np.ndarray) -> bool:
        """Note a model's error on new rows. Returns whether it is too small for another fit."""
        model, usable = self.models[output], np.isfinite(values)
        if not usable.any():
            return False
        errors = np.abs(model.predict(points[usable]) - values[usable])
        self._errors[output] = np.sort(errors)[2 * len(errors) // 3]
        size = np.linalg.norm(model.derivatives(self._centre)[1] * self._units)
        return bool(errors.max() <= _ACCURATE * size)

    def _ranked(
        self,
        points: np.ndarray,
        table: np.ndarray,
        told: ef.Population,
        drawn: np.ndarray,
        context: ef.Context,
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each row would cost were it feasible, and the rows from best to worst."""
        excess = np.nan_to_num(self.outputs.excess(table), nan=np.inf)
        costs = np.where(np.isinf(told.violation) | np.isinf(excess).any(axis=1), np.inf, told.cost)
        if self._centre is None:
            sizes = np.nan_to_num(np.abs(table[:, 1:])).mean(axis=0)
            distances = (excess / np.where(sizes > 0, sizes, 1.0)).sum(axis=1) * (
                told.violation > 0
            )
            return costs, ef.rank_order(costs, distances + (told.violation > 0))
        models, count = self._quadratics(context), len(drawn)
        steps, width = (points - self._centre) / self._units, table.shape[1]
        slopes = models.at(steps)[1][:, :width]
        values = np.nan_to_num(table[:, 1:]) / models.ranges[1:width]
        low, high = (bound - steps for bound in self._room(steps, np.float64(1e6)))
        mends = ef.least_steps(
            slopes[:, 1:] * (high > low)[:, None], values, self.outputs.equal, low, high
        )[0]
        after = np.column_stack((costs, values + (slopes[:, 1:] @ mends[:, :, None])[:, :, 0]))
        unmended = np.linalg.norm(self.outputs.excess(after), axis=1)
        lengths = np.linalg.norm(mends, axis=1)
        is_out = (told.violation > 0) & (lengths + unmended > 0.3 * self.outputs.equal.any())
        strictness = self._strictness * np.exp(is_out.mean() - _SHARE_OUTSIDE)
        self._strictness = float(np.clip(strictness, _LEAST_STRICTNESS, _MOST_STRICTNESS))
        doubt = (1 - self.models[0].trust + self._strictness) * (lengths + 3 * unmended)
        costs = costs + models.ranges[0] * ((slopes[:, 0] * mends).sum(axis=1) + doubt)
        costs = np.where(np.isnan(costs), np.inf, costs)
        ways = steps + mends
        ways[:count] -= (drawn - self._centre) / self._units
        ways[count:] = mends[count:]
        distances = np.nan_to_num(np.linalg.norm(ways, axis=1) + 3 * unmended, nan=np.inf)
        distances[distances < 1e-3] = 0.0
        # The farther the samples lie from the feasible region, the more their distance counts.
        weight = np.clip(np.median(distances) ** 2, 0.1, 5.0)
        none = np.zeros(len(costs))
        total = ef.ranks(costs, none) + weight * ef.ranks(distances, none)
        is_lost = ((costs == np.inf) & (told.violation == np.inf)) | (unmended > 1e-6) & (
            told.violation > 0
        )
        return costs, ef.rank_order(
            total, np.where(told.violation == np.inf, np.inf, is_lost * unmended)
        )
