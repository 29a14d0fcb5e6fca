"""The search `front-axes`."""

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.axis_search import BACK_OFF, GRID, MAX_VARIABLES, MOST_ROUNDS, Sweep
from edaforge_plugins.searches.box import Box

_FIRST_WAIT, _SHARE = 15, 4.0
#: Joined gains must come to this much of their sum, in one of the latest rounds.
_ADDITIVE, _LATEST = 0.7, 3
#: A sweep ends when it has gained less than this share of the front's range for so many rounds:
#: if the costs only rise with the distance along each axis, and if they do not.
_LEAST_GAIN, _PATIENCE = 1e-3, (4, 30)
_ROUNDS_PER_GRAFT, _GRAFTS = 4, 12


class FrontAxes(ef.Search):
    """Looks along each whole axis through one row of the front, for rows that dominate it.

    As `axis-search` does, it joins the gains of single variables. Where they add up, one row gets
    far ahead at little cost, and its values are then tried all over the front. Elsewhere it soon
    gives up.
    """

    name = "front-axes"
    domains = ("real", "mixed")
    several_objectives = True
    remembers = ("_sweep", "_base", "_units", "_joins", "_due", "_pending", "_sweeps")

    def prepare(self, setting: ef.Setting) -> None:
        if setting.objectives == 1:
            raise ef.PluginError(f"Search '{self.name}' needs several objectives.")
        self._box = Box(setting.space)  # type: ignore[arg-type]
        self._sweep: Sweep | None = None
        #: The costs of the sweep's row, and each objective's range when the sweep began.
        self._base = self._units = np.empty(0)
        #: The costs of each round's joined row, and whether its gains added up.
        self._joins: list[tuple[np.ndarray, bool]] = []
        self._due, self._pending, self._sweeps = _FIRST_WAIT * (setting.space.n + 5), 0, 0

    def status(self, context: ef.Context) -> ef.Status:
        is_due = context.nfev >= self._due and not context.noisy and _can_start(context)
        share = _SHARE if self._sweep or is_due else 0.0
        return ef.Status(waiting=self._pending >= context.in_flight, share=share)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._sweep is None and context.best is not None and _can_start(context):
            self._begin(context.best)
        if self._sweep is None:
            rows, number = context.space.sample(max(count, 2), context.rng), -1
        else:
            rows, number = self._sweep.ask(self._box, context.rng), len(self._sweep.values) - 1
            if number > GRID and not number % _ROUNDS_PER_GRAFT and self._is_adding_up():
                rows = np.vstack((rows, self._grafts(rows[0], context)))
        self._pending += len(rows)
        return ef.Proposal(rows, [self._sweeps, number])

    def _grafts(self, joined: np.ndarray, context: ef.Context) -> np.ndarray:
        """Rows from all over the front, with the values that have gained."""
        assert self._sweep is not None and context.best is not None
        front = context.best.take(slice(None, None, len(context.best) // 1000 + 1))
        rows = front.x[ef.spread_out(front.cost, _GRAFTS * (context.objectives - 1))]
        return np.where(joined != self._sweep.base, joined, rows)

    def _begin(self, front: ef.Population) -> None:
        start = front.take(ef.unit_costs(front.cost).max(axis=1).argmin(keepdims=True))
        self._sweep, self._sweeps = Sweep.through(start.x[0], 0.0, self._box), self._sweeps + 1
        self._base, self._units, self._joins = start.cost[0], _ranges(front), []

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        (sweeps, number), told, sweep = outcomes.memo, outcomes.evaluated, self._sweep
        self._pending -= len(told)
        if sweep is None or sweeps != self._sweeps or number < 0:
            return
        told = told.take(slice(1 + np.isnan(sweep.changes[number]).sum()))  # without grafts
        with np.errstate(all="ignore"):
            changes = ((told.cost - self._base) / self._units).clip(-1e50, 1e50)
        # A row that trades one objective for another is no gain.
        losses = changes.clip(0).sum(axis=1)
        scores = np.where(losses > 1e-12, losses, changes.sum(axis=1))
        sweep.tell(number, ef.Population(told.x, scores, told.violation))
        has_added_up = not told.violation[0] and scores[0] < _ADDITIVE * sweep.expected[number]
        self._joins.append((told.cost[0], bool(has_added_up)))
        if len(self._joins) > GRID // 2 and self._is_spent(sweep, context):
            self._sweep, self._due = None, BACK_OFF * context.nfev

    def _is_adding_up(self) -> bool:
        return any(has_added_up for _, has_added_up in self._joins[-_LATEST:])

    def _is_spent(self, sweep: Sweep, context: ef.Context) -> bool:
        rounds, is_plain = len(self._joins), sweep.looks_plain()
        if not self._is_adding_up():
            return is_plain or rounds > GRID + _LATEST or min(sweep.expected) < 0
        patience = _PATIENCE[not is_plain]
        if rounds <= GRID + patience or context.best is None:
            return False
        with np.errstate(invalid="ignore"):
            gain = (self._joins[-patience][0] - self._joins[-1][0]) / _ranges(context.best)
        return rounds >= MOST_ROUNDS or not gain.sum() > _LEAST_GAIN


def _can_start(context: ef.Context) -> bool:
    best = context.best
    is_sound = best is not None and not best.violation[0] and np.isfinite(best.cost[0]).all()
    return bool(is_sound) and context.space.n <= MAX_VARIABLES


def _ranges(front: ef.Population) -> np.ndarray:
    return ef.cost_ranges(front.cost)[1]
