"""The search `guided-gaussian`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.gaussian.generation import Draw
from edaforge_plugins.searches.gaussian.guide import MAX_TERMS, Guide
from edaforge_plugins.searches.gaussian.model import GroupedGaussian
from edaforge_plugins.searches.gaussian.search import AdaptiveGaussian
from edaforge_plugins.searches.members import fitted_model

LATE_MARGIN = 1.5


class GuidedGaussian(AdaptiveGaussian):
    """`adaptive-gaussian`, with a model of the cost nearby that proposes its minimum.

    The model moves the search only when no sample of the last generation beats its proposal.
    """

    remembers = (*AdaptiveGaussian.remembers, "_guide")

    @dataclass(frozen=True)
    class Options(AdaptiveGaussian.Options):
        model: Any = ef.option("local-quadratic", "The fitted model: a name or an object.")

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [*self.parts, fitted_model(self.options.model, self)]
        self._guide: Guide | None = None

    def adopt(self, named: ef.Plugin) -> bool:
        """`adaptive-gaussian` takes its place: the same search, with no model."""
        if type(named) is not AdaptiveGaussian:
            return super().adopt(named)
        self.name, self.parts = named.name, self.parts[:1]
        self.options = replace(self.options, **named.given_options)
        return True

    def _begin(self, row: np.ndarray, step: float, loyalty: float, context: ef.Context) -> None:
        super()._begin(row, step, loyalty, context)
        is_affordable = 1 + 2 * self._box.n <= MAX_TERMS
        self._guide = Guide() if self.parts[1:] and is_affordable and not context.noisy else None

    def _begin_on_best(self, context: ef.Context) -> None:
        super()._begin_on_best(context)
        self._observe(context.journal.best(2 * MAX_TERMS))

    def _observe(self, samples: ef.Population) -> None:
        if self._guide:
            self._guide.remember(samples, self._gaussian.shape)

    def _add_leading_rows(self, draw: Draw, model: GroupedGaussian, context: ef.Context) -> None:
        super()._add_leading_rows(draw, model, context)
        if self._guide is None or self._sizing.growth > 1:
            return
        row = self._guide.propose(self.parts[1], model, self._size, context)
        if row is not None:
            draw.rows, draw.has_trial = np.vstack((row, draw.rows)), True

    def _follow_others(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        draw: Draw = outcomes.memo
        if draw.has_trial and self._guide:
            trial = outcomes.evaluated.take(slice(1))
            self._observe(trial)
            if np.array_equal(trial.x[0], draw.rows[0]) and self._wins(trial):
                self._progress.note(trial, 0)
                point = self._box.unfold(trial.x[0], self._gaussian.centre)
                self._guide.accept(self._gaussian, point)
            else:
                self._guide.reject()
        super()._follow_others(outcomes, context)

    def _wins(self, trial: ef.Population) -> bool:
        """While samples are pending, a jump wastes them, so it must beat the samples by far."""
        cost, start_cost = trial.cost[0], self._start_cost
        if trial.violation[0] or (start_cost is not None and cost >= start_cost):
            return False
        rivals = [rows for rows in (self._latest, *(part.samples for part in self._pool)) if rows]
        if any(samples.beats(trial).any() for samples in rivals):
            return False
        if self._pending and rivals:
            best, middle = np.sort(rivals[0].cost)[[0, len(rivals[0]) // 2]].tolist()
            return bool(cost < best - LATE_MARGIN * (middle - best))
        return True
