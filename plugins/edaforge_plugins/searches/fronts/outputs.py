"""A fitted model for each objective and each constraint."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

import edaforge as ef


class Layout(NamedTuple):
    """Which columns of a table of outputs are the costs, the inequalities and the equalities."""

    costs: slice
    inequalities: slice
    equalities: slice

    @classmethod
    def of(cls, context: ef.Context) -> Self:
        journal, objectives = context.journal, context.objectives
        end = objectives + journal.constraints.shape[1] + _has_plain_violation(journal)
        return cls(slice(objectives), slice(objectives, end), slice(end, None))


def outputs_of(journal: ef.Journal, numbers: np.ndarray) -> np.ndarray:
    """A row for each of these evaluations, as `Layout` describes it."""
    parts = [journal.cost[numbers], journal.constraints[numbers], journal.equalities[numbers]]
    if _has_plain_violation(journal):
        # A violation is flat where it holds, so only its sign tells where the border lies.
        parts.insert(2, np.where(journal.columns()["given_violation"][numbers, None] > 0, 1.0, -1))
    return np.hstack(parts)


def _has_plain_violation(journal: ef.Journal) -> bool:
    return journal.column("given_violation") is not None


@ef.storable
class OutputModels:
    """Holds what the copies of one fitted model remember, however many outputs a run has."""

    def __init__(self) -> None:
        self._states: list[dict] = []

    def restored(self, blank: ef.FittedModel, outputs: int) -> list[ef.FittedModel]:
        """A copy for each output, or one for all if the model takes them together."""
        models = [blank.for_one_run() for _ in range(1 if blank.takes_columns else outputs)]
        for model, state in zip(models, self._states, strict=False):
            model.set_state(state)
        return models

    def fit(
        self, blank: ef.FittedModel, rows: np.ndarray, outputs: np.ndarray, context: ef.Context
    ) -> list[ef.FittedModel]:
        """The models, fitted to a column each."""
        models = self.restored(blank, outputs.shape[1])
        for model, values in zip(
            models, [outputs] if blank.takes_columns else outputs.T, strict=True
        ):
            model.fit(rows, np.ascontiguousarray(values), context)
        self._states = [model.get_state() for model in models]
        return models


def predictions(models: Sequence[ef.FittedModel], rows: np.ndarray) -> np.ndarray:
    """A column for each output."""
    return np.nan_to_num(np.column_stack([model.predict(rows) for model in models]), nan=1e300)
