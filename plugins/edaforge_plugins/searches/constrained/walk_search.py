"""The search `constrained-walk`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained.moves import Changes, compound_moves
from edaforge_plugins.searches.constrained.outputs import SITTING_OUT, ModellingSearch

_SHARE, _LEAST_BATCH, _MOST_BATCH, _BATCH_GROWTH = 16.0, 4, 128, 150
_CANDIDATES_PER_ROW = 3
_STARTS = 8
MOST_CELLS = 1 << 24  # variables times states, in one model


class ConstrainedWalk(ModellingSearch):
    """Walks by moves of several variables, such as swaps, that are expected to stay feasible.

    It first tries every change of one variable, to learn what that does to each output. It then
    keeps those differences up to date from its own moves, so it needs no structure beyond them.
    In a portfolio it goes first until it has reached a local optimum.
    """

    name = "constrained-walk"
    domains = ("discrete",)
    remembers: ClassVar[tuple[str, ...]] = (
        *ModellingSearch.remembers,
        *("_centre", "_values", "_record", "_sweep", "_swept", "_scales"),
        *("_proposed", "_idle", "_length", "_has_peaked"),
    )

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("differences", "The fitted model of each output.")
        patience: float = ef.option(
            1.0, "The sweeps without a gain after which it leaves a local optimum.", above=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        #: Where it stands, and the outputs there. They are None until that row has been evaluated.
        self._centre: Any = None
        self._values: np.ndarray | None = None
        #: The run's best row, when it last looked.
        self._record: ef.Population | None = None
        #: The first changes of one variable, and how many of them have been proposed.
        self._sweep: ef.Sweep | None = None
        self._swept = self._proposed = self._idle = 0
        #: Each constraint's usual change.
        self._scales = np.empty(0)
        #: The most changes in one move, unless it needs more to be feasible.
        self._length = 4
        self._has_peaked = False

    def prepare(self, setting: ef.Setting) -> None:
        self.check_space(setting.space)
        super().prepare(setting)
        self._space = cast(ef.Categorical, setting.space)
        self._sweep_length = max(ef.Sweep.length(self._space), 1)

    def check_space(self, space: Any) -> None:
        if space.n * space.states.max() > MOST_CELLS:
            raise ef.InputError(
                f"'{self.name}' takes up to {MOST_CELLS:,} variables times their most states."
            )

    def status(self, context: ef.Context) -> ef.Status:
        if not self.sees_constraints(context):
            return SITTING_OUT
        is_opening = not self._has_peaked and self._proposed < 4 * self._sweep_length + _STARTS
        is_waiting = self._values is None and self._proposed > 0 and len(context.pending) > 0
        share = math.inf if is_opening else _SHARE
        return ef.Status(waiting=is_waiting, share=share, leads=is_opening)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        rows = self._starts(count, context) if self._centre is None else self._near(count, context)
        self._proposed += len(rows) - 1
        return ef.Proposal(rows, memo=self._centre is not None)

    def _starts(self, count: int, context: ef.Context) -> np.ndarray:
        """From mostly first states to mostly last ones: random rows alone are often far off."""
        space, rng = self._space, context.rng
        rows = space.sample(max(count, _STARTS), rng)
        shares = np.resize([0.98, 0.9, 0.7, 0.4, 0.0, -0.4, -0.7, -0.9], (len(rows), 1))
        ends = np.where(shares > 0, 0, space.states - 1)
        rows = np.where(rng.random(rows.shape) < np.abs(shares), ends, rows).astype(space.dtype)
        return rows if context.linear is None else context.linear.nearby(rows, rng)

    def _near(self, count: int, context: ef.Context) -> np.ndarray:
        """Its centre, and rows near it."""
        self._follow_best(context)
        centre, space = self._centre, self._space
        size = max(min(self._proposed // _BATCH_GROWTH, _MOST_BATCH), _LEAST_BATCH, count)
        self._sweep = sweep = self._sweep or ef.Sweep(space, context.rng)
        rows = [centre[None]]
        if left := len(sweep) - self._swept:
            numbers = self._swept + np.arange(min(left, max(size, min(len(sweep) // 8, 256))))
            rows.append(space.shifted(np.tile(centre, (len(numbers), 1)), *sweep.moves(numbers)))
            self._swept, size = self._swept + len(numbers), 1
        if self._values is not None and len(sweep):
            rows.append(self._moves(size, context))
        elif not left:
            rows.append(space.random_neighbours(np.tile(centre, (size, 1)), context.rng))
        return np.vstack(rows)

    def _follow_best(self, context: ef.Context) -> None:
        best, record = context.best, self._record
        if best is None or (record is not None and not best.beats(record)[0]):
            return
        self._record = best
        # Among infeasible rows it goes by its own scales.
        if (record is None or not best.violation[0]) and not context.noisy:
            self._stand_on(best.x[0], context)

    def _stand_on(self, row: np.ndarray, context: ef.Context) -> None:
        if not np.array_equal(row, self._centre):
            values = self.outputs.table(context.journal.find(row[None]), row[None], context)[0]
            self._centre, self._idle = row.copy(), 0
            self._values = None if self._values is None or np.isnan(values[1:]).any() else values

    def _changes(self, context: ef.Context) -> Changes:
        centre, space, linear = self._centre, self._space, context.linear
        states = np.arange(space.states.max())
        is_change = (states < space.states[:, None]) & (states != centre[:, None])
        at = np.nonzero(is_change & space.active(centre[None]).T)
        tables = [model.differences(centre, space) for model in self.models]
        loads = [gains[at] for gains, _ in tables[1:]]
        if linear is not None:
            loads += list(linear.matrix.toarray()[:, at[0]] * (at[1] - centre[at[0]]))
        stacked = np.reshape(loads, (len(loads), len(at[0]))).T
        sizes = np.abs(stacked).sum(axis=0) / np.maximum(np.count_nonzero(stacked, axis=0), 1)
        self._scales = np.where(sizes > 0, sizes, 1.0)
        return Changes(at[0], at[1], tables[0][0][at], tables[0][1][at], stacked / self._scales)

    def _moves(self, count: int, context: ef.Context) -> np.ndarray:
        """The untried moves that promise most."""
        centre, rng, journal = self._centre, context.rng, context.journal
        changes = self._changes(context).promising(rng)
        if not len(changes.costs):
            return centre[None][:0]
        values = cast(np.ndarray, self._values)[1:] / self._scales
        lengths = rng.integers(1, self._length + 1, _CANDIDATES_PER_ROW * count)
        boldness, pending = 1.5 + self._idle / 16, journal.keys_of(context.pending)
        for _ in range(3):
            rows, violations, rises = compound_moves(
                centre, changes, values, self.outputs.equal, lengths, boldness, rng
            )
            keys = journal.keys_of(rows := rows[ef.rank_order(rises, violations)])
            firsts = np.sort(np.unique(keys, return_index=True)[1])
            is_new = (journal.find_keys(keys[firsts]) < 0) & ~np.isin(keys[firsts], pending)
            if is_new.any():
                break
            boldness *= 8
        self._idle += max(count - int(is_new.sum()), 0)
        return rows[firsts[is_new][:count]]

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        told = outcomes.evaluated
        if self.renew_outputs(context):
            self._values, self._swept = (
                None,
                self._swept * (not outcomes.memo or self._values is None),
            )
        table = self.outputs.table(outcomes.numbers, told.x, context)
        if outcomes.memo and not np.isnan(table[0, 1:]).any():
            self._learn(told, table, context)
        if len(self._scales) != len(self.outputs.equal):
            self._scales = np.nan_to_num(np.abs(table[:, 1:])).mean(axis=0) + 1e-300
        scaled = np.nan_to_num(self.outputs.excess(table) / self._scales, nan=np.inf).sum(axis=1)
        violations = np.where(told.violation > 0, np.maximum(scaled, 1e-300), 0.0)
        violations[np.isinf(told.violation)] = np.inf
        best = int(ef.rank_order(told.cost, violations)[0])
        if self._centre is None:
            self._centre = told.x[best].copy()
        elif outcomes.memo:
            self._advance(told, table, violations, best, context)

    def _learn(self, told: ef.Population, table: np.ndarray, context: ef.Context) -> None:
        costs = table[:, 0].copy() if np.isfinite(table[0, 0]) else np.zeros(len(table))
        if not told.violation[0] and (inside := told.violation == 0).any():
            # Beyond a constraint, the user's own penalty may be all that shows.
            usual = (
                np.abs(self.models[0].predict(told.x) - costs[0]) if self._values is not None else 0
            )
            spread = max(np.ptp(np.nan_to_num(costs[inside], nan=costs[0])), np.max(usual))
            costs[~inside & (costs - costs[0] > 20 * spread) & (spread > 0)] = np.nan
        for model, values in zip(self.models, [costs, *table.T[1:]], strict=False):
            model.fit(told.x[usable := np.isfinite(values)], values[usable], context)
        if self._values is None or np.array_equal(told.x[0], self._centre):
            self._centre, self._values = told.x[0].copy(), table[0]

    def _advance(
        self,
        told: ef.Population,
        table: np.ndarray,
        violations: np.ndarray,
        best: int,
        context: ef.Context,
    ) -> None:
        values, has_gained = self._values, violations[best] < np.inf
        if values is not None:
            here = (self.outputs.excess(values) / self._scales).sum()
            here = (
                violations[0] if np.array_equal(told.x[0], self._centre) else here * (here > 1e-9)
            )
            cost = np.nan_to_num(values[0], nan=np.inf)
            has_gained = bool(ef.is_better(told.cost[best], violations[best], cost, here))
            ties = np.flatnonzero((told.cost == cost) & (violations == here))
            best = best if has_gained or not len(ties) else int(ties[-1])
            is_taken = has_gained or len(ties) > 0
        self._idle = 0 if has_gained else self._idle + len(told) - 1
        self._length = (
            min(2 * self._length, self._space.n) if has_gained else max(self._length // 2, 3)
        )
        if (values is None or is_taken) and not np.isnan(table[best, 1:]).any():
            self._centre = told.x[best].copy()
            self._values = None if values is None else table[best]
        elif values is None:
            self._centre = None
        is_swept = self._swept >= self._sweep_length
        self._has_peaked |= is_swept and self._idle > self._sweep_length / 4
        if is_swept and self._idle > self.options.patience * self._sweep_length + 16:
            self._jump(context)

    def _jump(self, context: ef.Context) -> None:
        """A few random moves away from the run's best row, or from a local optimum of its own."""
        best, rng = context.best, context.rng
        if best is not None and not best.violation[0] and rng.random() < 0.7:
            self._stand_on(best.x[0], context)
        if self._values is None or not len((changes := self._changes(context)).costs):
            return
        blind = changes._replace(costs=0 * changes.costs, deviations=np.ones(len(changes.costs)))
        values, length = self._values[1:] / self._scales, rng.integers(2, 5, 1)
        centre = self._centre
        for _ in range(length[0]):
            row = compound_moves(centre, blind, values, self.outputs.equal, 0 * length, 1.0, rng)[
                0
            ][0]
            made = (row[blind.variables] == blind.states) & (
                centre[blind.variables] != blind.states
            )
            values, centre = values + blind.loads[made].sum(axis=0), row
            blind = Changes(
                *(part[~np.isin(blind.variables, blind.variables[made])] for part in blind)
            )
            if not len(blind.costs):
                break
        self._centre, self._values, self._idle = centre, None, 0
