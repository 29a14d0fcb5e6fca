"""The search `fitted-search`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import edaforge as ef

_SHARE_WHILE_LEARNING, _SHARE_IF_MISLED, _SHARE_AT_REST = 24.0, 1.0, 0.2
_LEAST_BATCH = 8
_ROWS_PER_BATCH_ROW = 20  # a batch of random rows grows with those before it
_LEAST_GROWTH = 1.02  # of the journal, between two fits
_LINEAR_CHECKS = 4  # rows that confirm a linear function


class FittedSearch(ef.Search):
    """Fits a sum of terms to the journal, and proposes the rows that it likes best.

    Solving the model costs no evaluations. While it has no such rows it proposes random ones, for
    the model to learn from. In a portfolio it asks for most evaluations until the model has
    stopped learning, and for few after that.
    """

    name = "fitted-search"
    domains = ("discrete",)
    remembers: ClassVar[tuple[str, ...]] = ("_network", "_finder", "_fitted_at", "_random_rows")

    @dataclass(frozen=True)
    class Options:
        model: Any = ef.option("sparse-terms", "A fitted model that gives its terms.")
        effort: float = ef.option(1.0, "Scales the limit on the work of searching it.", above=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [part.for_one_run() for part in ef.instantiate(self.options.model)]
        if len(self.parts) != 1 or not _has_terms(self.parts[0]):
            raise ef.PluginError(
                f"Option 'model' of '{self.name}' must be one fitted model that has terms, "
                f"not {self.options.model!r}."
            )
        self._finder = ef.OptimumFinder(self.options.effort)
        self._fitted_at = self._random_rows = 0

    @property
    def model(self) -> ef.FittedModel:
        """The model of the cost."""
        return self.parts[0]

    def adopt(self, named: ef.Plugin) -> bool:
        """Any fitted model that has terms takes the place of its own."""
        if _has_terms(named) and not super().adopt(named):
            self.parts = [named.for_one_run()]
        return _has_terms(named)

    def prepare(self, setting: ef.Setting) -> None:
        space: Any = setting.space
        self.model.check_space(space)
        self._network = ef.FitnessNetwork(space.states)
        self._least_batch = max(setting.population or _LEAST_BATCH, ef.Sweep.length(space) // 4)
        self._linear_rows = int((space.states - 1).sum()) + 1 + _LINEAR_CHECKS

    def status(self, context: ef.Context) -> ef.Status:
        share = _SHARE_AT_REST
        if self.model.is_learning:
            share = _SHARE_IF_MISLED if self._finder.is_misled else _SHARE_WHILE_LEARNING
        if not self._fitted_at and len(context.journal) - context.nfev >= self._linear_rows:
            share = math.inf  # the rows of a warm start may be all that the model needs
        if context.has_constraints:  # one model of the ranks cannot tell them from the cost
            share = 0.0
        return ef.Status(share=share, model=self._network, trust=self._network.trust)

    def ask(self, count: int, context: ef.Context) -> np.ndarray:
        self._refit(context)
        context.notes["trust"] = self.model.trust
        rows = self._finder.favourites(context)
        if len(rows) and self._finder.is_sure:
            return rows
        rows = rows if len(rows) else self._finder.rivals(context)
        if context.noisy and self._finder.best is not None:
            # One unlucky value, or a busy moment in the race, must not lose the run its best row.
            rows = np.vstack((self._finder.best, rows))
        lacking = max(self._batch_size(count, context) - len(rows), 0)
        self._random_rows += lacking
        return np.vstack((rows, context.space.sample(lacking, context.rng)))

    def _batch_size(self, count: int, context: ef.Context) -> int:
        per_row = _ROWS_PER_BATCH_ROW if self.model.is_learning else _ROWS_PER_BATCH_ROW // 4
        size = max(self._least_batch, self._random_rows // per_row)
        short_of_linear = self._linear_rows - len(context.journal) - len(context.pending)
        return max(short_of_linear if 0 < short_of_linear < size else size, count)

    def _refit(self, context: ef.Context) -> None:
        journal, model = context.journal, self.model
        has_grown = len(journal) > _LEAST_GROWTH * self._fitted_at or (
            self._fitted_at < self._linear_rows <= len(journal)
        )
        # Once the journal drops old rows, the model knows more than a new fit would.
        if not has_grown or (journal.first and self._fitted_at):
            return
        self._fitted_at = len(journal)
        model.fit_ranking(journal.since(0), context)
        if (terms := model.terms()) is not None:
            self._network = ef.FitnessNetwork.of(terms.to_factor_graph(), model.trust)
            self._finder.consider(self._network, model.trust, is_final=not model.is_learning)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        """The next fit finds them in the journal."""


def _has_terms(model: ef.Plugin) -> bool:
    return isinstance(model, ef.FittedModel) and type(model).terms is not ef.FittedModel.terms
