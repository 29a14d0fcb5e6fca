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
    remembers: ClassVar[tuple[str, ...]] = (*ConstrainedTerms.remembers, "_wall")

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        self._wall = math.inf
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
        journal, self._fitted_at = context.journal, len(context.journal)
        self.models = self.models or [self.new_model(), self.new_model()]
        walls = wall_in(journal.cost), self._wall, self._first_wall(context), math.inf
        self._wall = next((wall for wall in walls if wall not in (None, math.inf)), math.inf)  # type: ignore[assignment]
        known = journal.since(0)
        for model, side in zip(
            self.models, (known.cost <= self._wall, known.cost > self._wall), strict=True
        ):
            if (usable := side & np.isfinite(known.cost)).any():
                model.fit(known.x[usable], known.cost[usable], context)

    def _limits(self, context: ef.Context) -> list[Limit] | None:
        known, terms = context.journal.since(0), self.models[1].terms() if self.models else None
        is_inside = known.cost <= self._wall
        if (
            terms is None
            or self.models[1].trust < HIGH_TRUST
            or is_inside.all()
            or not is_inside.any()
        ):
            return None
        sums = terms.evaluate(known.x)
        return [Limit(terms, float(sums[is_inside].max() + sums[~is_inside].min()) / 2, False)]

    def _rows_to_learn_from(self, count: int, context: ef.Context) -> np.ndarray:
        """Once the constraint is known, random rows within it show the true cost."""
        rows, limits = self._space.sample(count, context.rng), self._limits(context)
        if not limits or not self.models[0].is_learning:
            return rows
        sums = programs.additive(limits, None, self._space, 0.0)
        within = ef.Terms(self._space).search.anneal_within(rows, *sums, context.rng, sweeps=30).x
        rows[: len(within) * 7 // 8] = within[: len(within) * 7 // 8]
        return rows
