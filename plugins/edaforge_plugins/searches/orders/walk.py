"""The search `order-walk`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.orders.mover import Mover, Thermostat
from edaforge_plugins.searches.orders.parts import orders_of, parts_of

_ROWS_A_STEP, _MOST_ROWS_A_STEP = 6, 24
#: Ages are rows tried, over n². The walk is greedy at first, and fully warm at the second age.
_FIRST_CYCLE_AGE, _WARM_AGE = 4, 22
_RESTLESSNESS = 1.5
_COOLING = 0.6  # the share of its warmth that a cycle loses


class _Step(NamedTuple):
    """The row that a proposal left, the part that it moved and, for an order, how."""

    start: ef.Population
    part: int
    arms: np.ndarray | None
    moves: np.ndarray | None


class OrderWalk(ef.Search):
    """Annealing that learns which moves suit the function: swaps, insertions or reversals.

    It forecasts each move's change from those that it has tried, and evaluates the promising ones.
    Its temperature follows the share of steps that go uphill, so the cost's scale plays no part.
    It cools in cycles of doubling length, each from the best solution. While it is infeasible it
    walks on the violation. Variables beside the orders move only where that loses nothing.
    """

    name = "order-walk"
    domains = ("permutation", "product")
    remembers = ("_current", "_movers", "_thermostats", "_tried", "_cycle", "_seen", "_lead_cost")

    @dataclass(frozen=True)
    class Options:
        uphill: float = ef.option(
            0.22, "The share of its steps that go uphill, at its warmest.", minimum=0, below=1
        )

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        self._parts = parts_of(setting.space)
        self._pairs = sum(order.n**2 for order, _ in orders_of(setting.space, self))
        self._weights = np.array([(p.cardinality > 1) * math.sqrt(p.n) for p, _ in self._parts])
        self._current: ef.Population | None = None
        #: One set for walking on the cost, and one for the violation.
        self._movers: list[list[Mover | None]] = [[None] * len(self._parts) for _ in range(2)]
        self._thermostats = [Thermostat(), Thermostat()]
        self._tried = self._cycle = 0
        #: The journal's length and the run's last gain, when it was last told.
        self._seen = [0, 0]
        self._lead_cost = math.inf

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        count = min(max(count, _ROWS_A_STEP), _MOST_ROWS_A_STEP)
        start = self._current or context.best
        if start is None or not _has_value(start) or not self._weights.any():
            return ef.Proposal(context.space.sample(count, context.rng))
        index = self._part_to_move(start, context)
        (part, columns), rows = self._parts[index], start.x.repeat(count, axis=0)
        arms = moves = None
        if isinstance(part, ef.Permutation) and part.n > 1:
            mover = self._mover(start, index)
            rows[:, columns], arms, moves = mover.propose(rows[0, columns], count, context.rng)
        else:
            own = rows[:, columns].astype(part.dtype)
            rows[:, columns] = part.random_neighbours(own, context.rng)
        return ef.Proposal(rows, _Step(start, index, arms, moves))

    def _part_to_move(self, start: ef.Population, context: ef.Context) -> int:
        if len(self._parts) == 1:
            return 0
        active = context.space.active(start.x)[0]
        weights = self._weights * [active[columns].any() for _, columns in self._parts]
        return int((weights / context.rng.exponential(size=len(weights))).argmax())

    def _mover(self, start: ef.Population, index: int) -> Mover:
        movers = self._movers[bool(start.violation[0])]
        movers[index] = mover = movers[index] or Mover(self._parts[index][0].n)
        return mover

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        step, evaluated = outcomes.memo, outcomes.evaluated
        if step is not None and step.moves is not None:
            self._anneal(step, outcomes, context.rng)
        elif self._current is None or not self._current.beats(evaluated).all():
            self._current = evaluated.best(1)
        self._follow_others(outcomes, context)

    def _anneal(self, step: _Step, outcomes: ef.Outcomes, rng: np.random.Generator) -> None:
        """Only a step from the current row moves the walk. Others teach, and save good moves."""
        start, evaluated = step.start, outcomes.evaluated
        assert step.arms is not None and step.moves is not None
        mover, order = self._mover(start, step.part), start.x[0, self._parts[step.part][1]]
        changes, thermostat = (
            _changes(start, evaluated),
            self._thermostats[bool(start.violation[0])],
        )
        mover.learn(order, step.arms, step.moves, changes[: len(step.moves)], thermostat)
        self._tried += len(evaluated)
        is_saved = changes[: len(step.moves)] < 0
        if self._current is None or np.array_equal(self._current.x, start.x):
            margins = changes - thermostat.temperature * rng.standard_exponential(len(changes))
            chosen = evaluated.order()[0] if start.violation[0] else margins.argmin()
            is_saved |= changes[: len(step.moves)] == 0
            if is_taken := margins[chosen] <= 0:
                self._current = evaluated.take(slice(chosen, chosen + 1))
                is_saved[chosen : chosen + 1] = False
            # Where nearly every neighbour is known, it is time to leave.
            known = max(1 - outcomes.spent / len(evaluated), 0)
            wanted = self._wanted_uphill() + _RESTLESSNESS * known**3
            thermostat.adjust(bool(is_taken and changes[chosen] > 0), wanted)
        if is_saved.any():
            mover.save(order, step.moves[is_saved])

    def _cycles_done(self) -> float:
        return math.log2(1 + self._tried / self._pairs / _FIRST_CYCLE_AGE)

    def _wanted_uphill(self) -> float:
        warmth = min(self._tried / self._pairs / _WARM_AGE, 1)
        return self.options.uphill * warmth * (1 - _COOLING * (self._cycles_done() % 1)) + 1e-3

    def _follow_others(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        """Move to a new best solution, or to a cheaper infeasible one of another search."""
        best, journal, (since, improved_at) = context.best, context.journal, self._seen
        self._seen = [len(journal), context.improved_at]
        if best is None:
            return
        cycle, self._cycle = self._cycle, int(self._cycles_done())
        if context.improved_at > improved_at or self._cycle > cycle:
            self._current = best
        if len(journal) - outcomes.spent > max(since, journal.first):
            others = journal.since(since)
            cheapest = others.cost[: len(others) - outcomes.spent].argmin()
            is_cheaper = others.cost[cheapest] < min(best.cost[0], self._lead_cost)
            if is_cheaper and others.violation[cheapest] and not context.noisy:
                self._current = others.take(np.array([cheapest]))
                self._lead_cost = float(others.cost[cheapest])


def _has_value(row: ef.Population) -> bool:
    return math.isfinite(row.violation[0]) and bool(row.violation[0] or math.isfinite(row.cost[0]))


def _changes(start: ef.Population, evaluated: ef.Population) -> np.ndarray:
    """In the violation if `start` is infeasible, and else in the cost."""
    if start.violation[0]:
        return evaluated.violation - start.violation[0]
    return np.where(evaluated.violation > 0, np.inf, evaluated.cost - start.cost[0])
