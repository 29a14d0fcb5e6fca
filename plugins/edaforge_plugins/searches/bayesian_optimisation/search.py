"""The search `bayesian-optimisation`."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation import handover
from edaforge_plugins.searches.bayesian_optimisation.candidates import ranked_candidates
from edaforge_plugins.searches.bayesian_optimisation.design import spread_out
from edaforge_plugins.searches.bayesian_optimisation.observations import MOST_ROWS, Observations
from edaforge_plugins.searches.bayesian_optimisation.outputs import Outputs
from edaforge_plugins.searches.members import fitted_model

if TYPE_CHECKING:
    from edaforge_plugins.searches.bayesian_optimisation.promise import Promise

_FEWEST_TO_FIT = 3
#: So many proposals count as a generation, for the history and for limits on generations.
_GENERATION = 8
_SHARE_AFTER_LEAD = 2.0
_LIKELY_NEW = 16
#: Under noise, it names one favourite for each so many evaluations of the budget, up to three.
_BUDGET_PER_FAVOURITE = 50


class BayesianOptimisation(ef.Search):
    """Proposes one row at a time: a spread-out start, then the most promising by fitted models.

    The promise is the expected improvement (Jones, Schonlau and Welch 1998), times the probability
    that each constraint holds and that the call does not fail. It learns from the whole journal,
    and keeps away from pending rows. In a portfolio it leads, then shares, and then sits out.
    """

    name = "bayesian-optimisation"
    domains = ("discrete", "real", "mixed")
    remembers = ("_outputs", "_proposed", "_recent", "_shown")

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("gaussian-process", "A fitted model that knows its deviations.")
        start: int = ef.option(5, "The evaluations that are spread out before a fit.", minimum=1)
        lead: int | None = ef.option(
            None,
            "In a portfolio, the evaluations that it has alone. By default, by space.",
            minimum=0,
        )
        evaluations: int | None = ef.option(
            None, "In a portfolio, it sits out after this many. By default, by budget.", minimum=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [fitted_model(self.options.model, self)]
        self._outputs, self._proposed = Outputs(), 0
        #: Its own evaluations of this generation.
        self._recent: ef.Population | None = None
        #: For the result, until another search has a model: where the best rows lie.
        self._shown: ef.Model | None = None

    def prepare(self, setting: ef.Setting) -> None:
        model = self.parts[0]
        if type(model).deviation is ef.FittedModel.deviation:
            raise ef.PluginError(
                f"'{self.name}' needs a model that knows its deviations, unlike '{model.name}'."
            )
        self._setting, lead = setting, self.options.lead
        self._lead = handover.stages_on(setting.space).lead if lead is None else lead

    @staticmethod
    def takes_part(setting: ef.Setting) -> bool:
        """Whether, by default, it wants any evaluations of a portfolio."""
        return handover.horizon(setting, setting.max_evaluations) > 0

    def status(self, context: ef.Context) -> ef.Status:
        share = self._share(context)
        return ef.Status(
            share=share,
            leads=share == math.inf,
            model=self._shown,
            trust=0.0,
            population=self._recent,
            selected=self._recent,
            population_size=1,
        )

    def _share(self, context: ef.Context) -> float:
        last = self.options.evaluations
        if last is None:
            budget = self._setting.max_evaluations and context.max_evaluations
            last = handover.horizon(self._setting, budget)
        if context.nfev + len(context.pending) >= last:
            return 0.0
        # Sampling cannot meet an equality: it only brings the other searches near.
        has_equalities = len(context.journal) > _GENERATION and context.journal.equalities.size
        # On categories, a long warm start may be enough for a model that is exact.
        is_outgrown = context.space.domain == "discrete" and len(context.journal) > MOST_ROWS
        is_leading = context.noisy or (
            self._proposed < self._lead and not (has_equalities or is_outgrown)
        )
        return math.inf if is_leading else _SHARE_AFTER_LEAD

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        self.parts[0].check_space(context.space)
        space, seen = ef.Mixed.of(context.space), Observations.of(context.journal)
        starts = context.x0 if context.x0 is not None and not context.nfev else context.pending[:0]
        taken = np.vstack((seen.rows, seen.failed_rows, context.pending[-MOST_ROWS:], starts))
        is_flat = not seen.constraints and np.all(seen.costs == seen.costs[:1])
        if len(taken) < self.options.start or len(seen.rows) < _FEWEST_TO_FIT or is_flat:
            planned = max(self.options.start, context.in_flight)
            candidates = spread_out(space, taken, planned, context.rng)
            best_first = seen.numbers
        else:
            promise = self.promise(seen, context)
            context.phases.end("learn")
            candidates = ranked_candidates(promise, space, seen.rows[promise.order], context.rng)
            best_first = seen.numbers[promise.order]
            context.notes["trust"] = promise.trust
        self._proposed += 1
        wanted = min((context.max_evaluations or 0) // _BUDGET_PER_FAVOURITE + 1, 3)
        return ef.Proposal(
            _first_new(candidates.astype(context.space.dtype), context),
            is_generation=self._proposed % _GENERATION == 0,
            favourites=best_first[:wanted] if context.noisy and len(best_first) else None,
        )

    def promise(self, seen: Observations, context: ef.Context) -> "Promise":
        """What scores the candidates for the next proposal. SciPy loads here."""
        from edaforge_plugins.searches.bayesian_optimisation.promise import Promise

        return Promise(self.parts[0], self._outputs, seen, context)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        recent = self._recent.join(outcomes.evaluated) if self._recent else outcomes.evaluated
        self._recent = recent.take(slice(-_GENERATION, None))
        if self._proposed % _GENERATION == _FEWEST_TO_FIT and len(context.journal):
            best = context.journal.best(2 * _GENERATION).x
            self._shown = ef.plugin("univariate").fit(best, context.space, context)


def _first_new(candidates: np.ndarray, context: ef.Context) -> np.ndarray:
    """The first that is neither known nor pending, or else the very first."""
    journal = context.journal
    if context.noisy:
        return candidates[:1]
    pending = journal.keys_of(context.pending)
    for part in (candidates[:_LIKELY_NEW], candidates):
        keys = journal.keys_of(part)
        if (is_new := (journal.find_keys(keys) < 0) & ~np.isin(keys, pending)).any():
            return part[is_new][:1]
    return candidates[:1]
