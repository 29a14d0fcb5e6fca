"""The search `front-models`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.fronts.breeding import CategoryBreeder, breeder_for
from edaforge_plugins.searches.fronts.evolution import FrontRegions, Pool
from edaforge_plugins.searches.fronts.outputs import Layout, OutputModels, outputs_of
from edaforge_plugins.searches.fronts.solving import Solver, links_of, weighted_optima
from edaforge_plugins.searches.members import fitted_model

#: Its share of the evaluations, over that of a search without models which gains as often.
_ADVANTAGE, _LEAST_SHARE = 5.0, 0.01
#: Its share while a model of the whole space learns from random rows, and once that has had this
#: many for each variable and still predicts next to nothing.
_LEARNING_SHARES, _ROWS_PER_VARIABLE, _FAINT_TRUST = (30.0, 0.1), 20, 0.02
_LEAST_TRUST, _EXACT = 0.15, 0.98
#: Rounds of breeding on models that are rough, and exact; and for a large proposal, to save time.
_ROUNDS, _FEWEST_ROUNDS, _LARGE_PROPOSAL = (4, 8), 2, 200
_FEWEST_CANDIDATES, _CANDIDATES_PER_ROW = 150, 2
#: A model of numbers is fitted to the pool, and to this many of the latest rows.
_FEWEST_RECENT, _MOST_RECENT = 120, 400
#: Rows whose outputs lie this many times as far out as most are left out of it.
_OUTLYING = 30
#: The share of proposals for one region of the front, whose model has the nearest of many rows.
_LOCAL_SHARE, _SEARCHED_ROWS = 0.4, 3000
#: Sums of terms are fitted again once the rows have grown by this factor; more if they are exact.
_GROWTH, _GROWTH_IF_EXACT = 1.1, 2.0


class FrontModels(FrontRegions):
    """Fits each objective and constraint, and breeds on those models before it proposes a row.

    It proposes the rows that the models put furthest ahead of the front, which is where it has
    gaps or can advance. A model that has terms is also annealed for random trade-offs.
    """

    name = "front-models"
    domains = ("discrete", "real", "mixed")
    remembers = (
        *FrontRegions.remembers,
        "_models",
        "_margins",
        "_learning_share",
        "_annealed",
        "_next_fit",
        "_usual_trust",
    )

    @dataclass(frozen=True)
    class Options(FrontRegions.Options):
        model: Any = ef.option(None, "A fitted model: by default sparse-terms or radial-basis.")
        effort: float = ef.option(1.0, "Scales the breeding on the models.", above=0, maximum=1000)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [fitted_model(self.options.model, self)] if self.options.model else []

    def adopt(self, named: ef.Plugin) -> bool:
        """Any fitted model takes the place of its own."""
        if isinstance(named, ef.FittedModel):
            self.parts = [named.for_one_run()]
        return isinstance(named, ef.FittedModel)

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        self.parts = self.parts or [usual_model(setting.space)]
        self.parts[0].check_space(setting.space)
        self._has_terms = type(self.parts[0]).terms is not ef.FittedModel.terms
        self._models = OutputModels()
        #: For each output, how far the last predictions were off: for the front, and for a region.
        self._margins = np.empty(0)
        #: Not 0 while the models want random rows.
        self._learning_share = _LEARNING_SHARES[0] if self._has_terms else 0.0
        #: The proposals so far for which the models were good enough to anneal.
        self._annealed = self._next_fit = 0
        self._usual_trust = 0.0

    def status(self, context: ef.Context) -> ef.Status:
        share = self._learning_share or _LEAST_SHARE + _ADVANTAGE * self._hit_rate
        return dataclasses.replace(super().status(context), share=share)

    def bred(self, pool: Pool, count: int, context: ef.Context) -> ef.Proposal:
        is_local = not self._has_terms and context.rng.random() < _LOCAL_SHARE
        if is_local:
            pool, count = self._region(pool, context), max(count // 3, 8)
        rows, outputs = self._evidence(pool, is_local, context)
        if len(rows) < _FEWEST_RECENT // 20:
            return ef.Proposal(super().bred(pool, count, context).rows)
        models = self._fitted(rows, outputs, context)
        trusts = [model.trust for model in models[: context.objectives]]
        context.notes["trust"] = float(np.mean(trusts))
        context.phases.end("learn")
        random = self._rows_to_learn_from(models, count, context)
        if len(random) and np.mean(trusts) < _LEAST_TRUST:
            return ef.Proposal(random)
        if len(random):  # the more often a rough model's rows gain, the fewer are random
            count = max(int(count * min(_ADVANTAGE * self._hit_rate**2, 0.9)), count // 16, 2)
            random = random[count:]
        spreads = np.ptp(outputs, axis=0).clip(1e-150)
        if self._margins.shape != (2, len(spreads)):
            self._margins = np.zeros((2, len(spreads)))
        is_exact = self._has_terms and min(trusts) > _EXACT
        solver = Solver(
            models,
            pool,
            self._front,
            self._elite.in_units,
            spreads,
            self._margins[int(is_local)],
            context,
        )
        found = solver.best_rows(
            count,
            _FEWEST_ROUNDS if count > _LARGE_PROPOSAL else _ROUNDS[is_exact],
            int(self.options.effort * max(_CANDIDATES_PER_ROW * count, _FEWEST_CANDIDATES)) + 1,
            self._seeds(models, pool, spreads, context) if self._has_terms else rows[:0],
        )
        others = random
        if (lacking := count - len(found.x)) > 0 and not len(random):
            others = super().bred(pool, lacking, context).rows
        return ef.Proposal(np.vstack((found.x, others)), (found.outputs, is_local))

    def _region(self, pool: Pool, context: ef.Context) -> Pool:
        """One member's region. It is often an end of the front, where constraints meet."""
        rng, cost = context.rng, pool.members.cost[: pool.leaders]
        end = cost[:, rng.integers(context.objectives)].argmin()
        centre = end if rng.random() < 0.6 else pool.draw(1, rng)[0]
        members = pool.members.take(pool.breeder.region_of(int(centre)))
        breeder = breeder_for(members.x, self._elite.in_units(members.cost), context)
        return Pool(members, min(len(members), 2), breeder)

    def _fitted(
        self, rows: np.ndarray, outputs: np.ndarray, context: ef.Context
    ) -> list[ef.FittedModel]:
        known = len(context.journal)
        if self._has_terms and known < self._next_fit:
            return self._models.restored(self.parts[0], outputs.shape[1])
        models = self._models.fit(self.parts[0], rows, outputs, context)
        is_settled = all(model.trust > _EXACT and not model.is_learning for model in models)
        self._next_fit = int(known * (_GROWTH_IF_EXACT if is_settled else _GROWTH))
        return models

    def _nearby(self, pool: Pool, is_local: bool, context: ef.Context) -> np.ndarray:
        """The numbers of the pool's rows, and of the latest or those nearest to a region."""
        journal = context.journal
        count = min(max(_FEWEST_RECENT, 5 * context.space.n), _MOST_RECENT)
        first = max(len(journal) - (_SEARCHED_ROWS if is_local else count), journal.first)
        numbers = np.arange(first, len(journal))
        if is_local:
            space = ef.Mixed.of(context.space)
            offsets = space.to_unit(journal.rows(numbers)) - space.to_unit(pool.members.x[0])
            numbers = numbers[np.square(offsets).sum(axis=1).argsort(kind="stable")[:count]]
        members = journal.find(pool.members.x)
        return np.union1d(numbers, members[members >= journal.first])

    def _evidence(
        self, pool: Pool, is_local: bool, context: ef.Context
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows to fit, and their outputs: for sums of terms all, else those near the pool."""
        journal = context.journal
        if self._has_terms:
            numbers, rows = np.arange(journal.first, len(journal)), journal.x
        else:
            rows = journal.rows(numbers := self._nearby(pool, is_local, context))
        outputs = outputs_of(journal, numbers)
        is_usable = (np.abs(outputs) < 1e150).all(axis=1)
        if not self._has_terms and is_usable.any():
            offsets = np.abs(outputs[is_usable] - np.median(outputs[is_usable], axis=0))
            usual = np.quantile(offsets, 0.8, axis=0)
            is_usable[is_usable] = ((offsets <= _OUTLYING * usual) | (usual == 0)).all(axis=1)
        return (rows, outputs) if is_usable.all() else (rows[is_usable], outputs[is_usable])

    def _rows_to_learn_from(
        self, models: list[ef.FittedModel], count: int, context: ef.Context
    ) -> np.ndarray:
        learners = [model for model in models if model.is_learning]
        n, trust = context.space.n, max((model.trust for model in learners), default=0.0)
        self._usual_trust += (trust - self._usual_trust) / 6
        is_slow = context.nfev > _ROWS_PER_VARIABLE * n and self._usual_trust < _FAINT_TRUST
        self._learning_share = _LEARNING_SHARES[bool(is_slow)] if learners else 0.0
        return context.space.sample(max(count, n // 4) if learners else 0, context.rng)

    def _seeds(
        self, models: list[ef.FittedModel], pool: Pool, spreads: np.ndarray, context: ef.Context
    ) -> np.ndarray:
        """Optima of weighted sums: for each of the first proposals, and then ever more rarely."""
        terms: Any = [model.terms() for model in models[: Layout.of(context).inequalities.stop]]
        if any(each is None for each in terms):
            return pool.members.x[:0]
        if isinstance(pool.breeder, CategoryBreeder):
            pool.breeder.links = links_of(terms[: context.objectives])
        self._annealed = 1 if self._learning_share else self._annealed + 1
        if context.rng.random() * self._annealed > (0.5 if self._learning_share else 5):
            return pool.members.x[:0]
        # Terms may be on another scale than their output.
        sample = context.space.sample(32, context.rng)
        scales = np.array([np.ptp(each.evaluate(sample)) or 1.0 for each in terms])
        return weighted_optima(terms, scales, context)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        if outcomes.memo is None:
            return
        predicted, is_local = outcomes.memo
        self.gains_of(outcomes.evaluated.take(slice(len(predicted))))
        numbers = outcomes.numbers[: len(predicted)]
        actual = outputs_of(context.journal, numbers)
        is_known = (numbers >= 0) & np.isfinite(actual).all(axis=1)
        if is_known.any() and actual.shape[1:] == predicted.shape[1:] == self._margins.shape[1:]:
            self._margins[int(is_local)] = np.median(np.abs(actual - predicted)[is_known], axis=0)


def usual_model(space: ef.Space) -> ef.FittedModel:
    """The fitted model that suits a space."""
    if space.domain != "discrete":
        return ef.plugin("radial-basis")
    return ef.plugin("sparse-terms", effort=0.5)  # there are several to fit
