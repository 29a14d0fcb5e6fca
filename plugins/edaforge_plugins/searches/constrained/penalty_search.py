"""The search `penalty-terms`."""

import math
from typing import ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained import programs
from edaforge_plugins.searches.constrained.programs import Limit
from edaforge_plugins.searches.constrained.terms_search import HIGH_TRUST, ConstrainedTerms

#: It looks for a wall among the first so many evaluations for each variable.
_LOOKS = (3, 8, 20)
#: Measured from the least cost: the jump at a wall, and how far the usual penalty lies beyond it.
_GAP, _STEEPNESS, _FEWEST_VALUES = 4.0, 100.0, 8
_BAND = 10.0  # rows that it has yet to see may be this much poorer than the wall's height


def wall_in(costs: np.ndarray) -> float | None:
    """A cost between the ordinary ones and those that a steep penalty has raised, if any has."""
    values = np.unique(costs[np.abs(costs) < 1e100])
    rises = values - values[:1]
    below, above = rises[_FEWEST_VALUES - 1 : -_FEWEST_VALUES], rises[_FEWEST_VALUES:]
    if not len(below):
        return None
    gap = int((above[: len(below)] / below).argmax())
    if above[gap] < _GAP * below[gap] or np.median(above[gap:]) < _STEEPNESS * below[gap]:
        return None
    return float(values[0] + math.sqrt(below[gap] * above[gap]))


class PenaltyTerms(ConstrainedTerms):
    """Takes a steep penalty out of the objective, and solves it as a constraint.

    Such a penalty leaves a gap in the costs. The rows below the gap show the true cost, and those
    above it the constraint, whose limit lies between the two. It sits out unless it sees a gap.
    """

    name = "penalty-terms"
    remembers: ClassVar[tuple[str, ...]] = (*ConstrainedTerms.remembers, "_bands")

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        #: The most that a row within the constraint costs, and the least that one far beyond does.
        self._bands: list[float] = []
        #: What the first evaluations showed, by their number. It follows from the journal.
        self._walls: dict[int, float | None] = {}

    def _first_wall(self, context: ef.Context) -> float | None:
        for count in (each * self._linear_rows for each in _LOOKS):
            if count <= len(context.journal) and count not in self._walls:
                self._walls[count] = wall_in(context.journal.cost[:count])
            if (wall := self._walls.get(count)) is not None:
                return wall
        return None

    def sees_constraints(self, context: ef.Context) -> bool:
        return self._first_wall(context) is not None and not context.has_constraints

    def _refit(self, context: ef.Context) -> None:
        known, self._fitted_at = context.journal.since(0), len(context.journal)
        self.models = self.models or [self.new_model(), self.new_model()]
        wall, cost = self._first_wall(context), known.cost
        if wall is None or not (is_beyond := (cost > wall) & np.isfinite(cost)).any():
            return
        if not self._bands:
            least, rise = cost.min(), np.median(cost[is_beyond]) - cost.min()
            deep = least + math.sqrt((wall - least) * rise)
            self._bands = [float(min(least + _BAND * (wall - least), deep)), float(deep)]
        is_inside, is_deep = cost <= self._bands[0], is_beyond & (cost > self._bands[1])
        if is_deep.any():
            self.models[1].fit(known.x[is_deep], cost[is_deep], context)
        if (terms := self._penalty_terms()) is not None:
            # A slight violation costs no more than a poor solution, but shows in the terms.
            sums = terms.evaluate(known.x)
            is_inside &= sums < sums[cost.argmin()]
            if is_inside.any():
                self.models[0].fit(known.x[is_inside], cost[is_inside], context)

    def _penalty_terms(self) -> ef.Terms | None:
        return (
            self.models[1].terms() if self._bands and self.models[1].trust >= HIGH_TRUST else None
        )

    def _limits(self, context: ef.Context) -> list[Limit] | None:
        """Halfway between the best row and the nearest one that has paid a penalty."""
        if (terms := self._penalty_terms()) is None:
            return None
        known, model = context.journal.since(0), self.models[0]
        sums, best = terms.evaluate(known.x), known.cost.argmin()
        paid = known.cost - (model.predict(known.x) if model.trust == 1 else self._bands[0])
        has_paid = (paid > 1e-6 * (self._bands[0] - known.cost[best])) & (sums >= sums[best])
        unsafe = sums[has_paid].min(initial=sums.max())
        return [Limit(terms, float(unsafe - max(unsafe - sums[best], paid[best]) / 2), False)]

    def _rows_to_learn_from(self, count: int, context: ef.Context) -> np.ndarray:
        """Once the constraint is known, random rows within it show the true cost."""
        rows, limits = self._space.sample(count, context.rng), self._limits(context)
        if not limits or not self.models[0].is_learning:
            return rows
        limits = [
            limits[0]._replace(level=float(limits[0].terms.evaluate(context.journal.best(1).x)[0]))
        ]
        sums = programs.additive(limits, None, self._space, 0.0)
        within = ef.Terms(self._space).search.anneal_within(rows, *sums, context.rng, sweeps=30).x
        rows[: len(within) * 7 // 8] = within[: len(within) * 7 // 8]
        return rows
