"""The search `constrained-terms`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.constrained import programs
from edaforge_plugins.searches.constrained.outputs import SITTING_OUT, ModellingSearch, is_penalised
from edaforge_plugins.searches.constrained.programs import Limit

_SHARE_WHILE_LEARNING, _SHARE_AT_REST = 8.0, 0.5
_PATIENCE = 15  # random rows for each variable
_LEAST_BATCH, _LINEAR_CHECKS, _EAGER_SEARCHES = 8, 4, 4
#: Of the cost's model, and of each constraint's, below which they are not solved.
_FAIR_TRUST, HIGH_TRUST = 0.5, 0.9
#: An integer program takes up to this many choices, entries of interactions, and branchings.
_MOST_CHOICES, _MOST_ENTRIES, _NODES = 20_000, 4000, 200
#: The offers to a variable in one annealing: at first, and at the most.
_FIRST_OFFERS, _MOST_OFFERS, _ANNEALED_ROWS = 200_000, 2_000_000, 4


class ConstrainedTerms(ModellingSearch):
    """Fits a sum of terms to the cost and to each constraint, and solves them together.

    Linear constraints, and the terms that a problem exposes, are used as they are. Where nothing
    interacts, or a constraint does, it solves an integer program. Otherwise it anneals the cost's
    terms within the constraints. While the models are learning, it proposes random rows.
    """

    name = "constrained-terms"
    domains = ("discrete",)
    remembers: ClassVar[tuple[str, ...]] = (
        *ModellingSearch.remembers,
        *("_fitted_at", "_solved", "_searches", "_random_rows", "_network"),
    )

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("sparse-terms", "A fitted model that gives its terms.")
        effort: float = ef.option(1.0, "Scales the limits on the work of solving.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._fitted_at = self._random_rows = 0
        #: What tells the terms that it solved last from others, and how often it searched them.
        self._solved: list[float] = []
        self._searches = 0
        self._network: ef.FitnessNetwork | None = None

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        self._space = space = cast(ef.Categorical, setting.space)
        self._knows_all = setting.terms is not None and setting.all_linear
        if not self._knows_all:
            self.check_space(space)
        self._linear_rows = int((space.states - 1).sum()) + 1 + _LINEAR_CHECKS

    def check_space(self, space: Any) -> None:
        self.parts[0].check_space(space)

    def status(self, context: ef.Context) -> ef.Status:
        if not self.sees_constraints(context):
            return SITTING_OUT
        # A linear output is known soon after n rows, but they may not all be independent.
        size, fitted_at, rows = len(context.journal), self._fitted_at, self._linear_rows
        is_due = rows <= size and fitted_at < 1.5 * rows and size > 1.15 * fitted_at
        is_learning = any(model.is_learning for model in self._fitted_models(context))
        share = self._share_for_learning(context) if is_learning else _SHARE_AT_REST
        if 0 < self._searches < _EAGER_SEARCHES and not is_learning:
            share = _SHARE_WHILE_LEARNING
        if (is_due and (is_learning or not fitted_at)) or (self._knows_all and not self._searches):
            share = math.inf
        trust = None if self._network is None else self._network.trust
        return ef.Status(share=share, leads=share == math.inf, model=self._network, trust=trust)

    def _share_for_learning(self, context: ef.Context) -> float:
        """Much if the models are nearly there, and ever less if they do not arrive."""
        trust = min(model.trust for model in self._fitted_models(context))
        doubt = 1 + (self._random_rows / (_PATIENCE * self._linear_rows)) ** 4
        return max(_SHARE_WHILE_LEARNING * (1 + 50 * trust**8) / doubt, _SHARE_AT_REST)

    def _fitted_models(self, context: ef.Context) -> list[ef.FittedModel]:
        return self.models[context.terms is not None :]

    def ask(self, count: int, context: ef.Context) -> np.ndarray:
        journal, is_early = context.journal, self._fitted_at < 1.5 * self._linear_rows
        if not self._knows_all and len(journal) > 1.02 * self._fitted_at:
            self._refit(context)
        rows = self._solutions(context)
        is_tried = journal.find(rows) >= 0
        is_tried |= np.isin(journal.keys_of(rows), journal.keys_of(context.pending))
        if len(rows) and (self._knows_all or not is_tried.all()):
            return rows if self._knows_all else rows[~is_tried]
        size = max(_LEAST_BATCH, self._linear_rows // 8, self._random_rows // 40, count)
        size = 1 if is_early and self._fitted_at else size
        self._random_rows += size
        return self._rows_to_learn_from(size, context)

    def _rows_to_learn_from(self, count: int, context: ef.Context) -> np.ndarray:
        return self._space.sample(count, context.rng)

    def _refit(self, context: ef.Context) -> None:
        journal, had_fitted = context.journal, self._fitted_at > 0
        is_new, self._fitted_at = self.renew_outputs(context), len(journal)
        if journal.first and had_fitted and not is_new:
            return  # the models know more than the rows that are left
        rows = journal.x
        table = self.outputs.table(np.arange(journal.first, len(journal)), rows, context)
        is_feasible = journal.violation[journal.first :] == 0
        for output in range(context.terms is not None, len(self.models)):
            usable = np.isfinite(values := table[:, output])
            if not output and is_penalised(values, is_feasible):
                usable &= is_feasible
            if usable.any():
                self.models[output].fit(rows[usable], values[usable], context)
        if context.terms is None and (terms := self.models[0].terms()) is not None:
            self._network = ef.FitnessNetwork.of(terms.to_factor_graph(), self.models[0].trust)

    def _limits(self, context: ef.Context) -> list[Limit] | None:
        """The constraints that are learned; None unless all are trusted."""
        constraints = self.models[1:]
        is_doubted = any(model.trust < HIGH_TRUST or model.terms() is None for model in constraints)
        if is_doubted or not (self.models or self._knows_all):
            return None
        return [
            Limit(cast(ef.Terms, model.terms()), model.level(0.0), bool(self.outputs.equal[index]))
            for index, model in enumerate(constraints)
        ]

    def _solutions(self, context: ef.Context) -> np.ndarray:
        """Good rows by the models; none if those are not trusted, or have been searched enough."""
        none, cost = context.pending[:0], context.terms
        if cost is None and self.models and self.models[0].trust >= _FAIR_TRUST:
            cost = self.models[0].terms()
        if cost is None or (limits := self._limits(context)) is None:
            return none
        marks = [_mark(terms) for terms in (cost, *(limit.terms for limit in limits))]
        marks += [limit.level for limit in limits]
        if marks != self._solved:
            self._solved, self._searches = marks, 0
        is_exact = all(model.trust > 0.999 for model in self._fitted_models(context))
        if self._searches >= (math.inf if self._knows_all else 12 if is_exact else 1):
            return none
        self._searches += 1
        give = self._setting.equality_tolerance or 0.0
        sums = programs.additive(limits, context.linear, self._space, give)
        tangled = sum(programs.interaction_size(limit.terms) for limit in limits)
        rows = none if tangled else self._annealed(cost, sums, context)
        entries = tangled + programs.interaction_size(cost)
        is_small = self._space.states.sum() <= _MOST_CHOICES and entries <= _MOST_ENTRIES
        if self._searches == 1 and is_small and not len(rows) and not cost.has_infinities:
            nodes = math.ceil(_NODES * self.options.effort)
            best = programs.best_row(cost, limits, sums, nodes, context.seconds_left())
            rows = rows if best is None else np.vstack((best, rows))
        return rows

    def _annealed(self, cost: ef.Terms, sums: programs.Additive, context: ef.Context) -> np.ndarray:
        space, rng = self._space, context.rng
        offers = min(_FIRST_OFFERS * math.sqrt(self._searches), _MOST_OFFERS) * self.options.effort
        sweeps = int(np.clip(offers / space.n, 30, 50 * space.n))
        starts, heat = space.sample(_ANNEALED_ROWS, rng), np.ones(_ANNEALED_ROWS)
        if context.best is not None and self._searches > 1:
            starts[::2], heat[::2] = context.best.x[0], rng.uniform(0.2, 0.8, len(heat[::2]))
        found = cost.search.anneal_within(starts, *sums, rng, sweeps=sweeps, heat=heat)
        context.differences += found.differences * (cost is context.terms)
        return found.x[cost.evaluate(found.x).argsort(kind="stable")] if len(found.x) else found.x

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        """The next fit finds them in the journal."""


def _mark(terms: ef.Terms) -> float:
    tables = terms.tables.log_tables
    return float(np.square(tables[np.isfinite(tables)]).sum())
