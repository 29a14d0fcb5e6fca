"""The cost and the constraints as the columns of one table, with a fitted model for each."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.members import fitted_model

SITTING_OUT = ef.Status(share=0.0)


@ef.storable
class Outputs:
    """The columns are the cost, the constraints that must be learned, and then the linear ones."""

    def __init__(self, context: ef.Context) -> None:
        journal, linear = context.journal, context.linear
        self.widths = _widths(journal)
        #: The journal's columns of inequalities, and of equalities, that must be learned.
        self._columns = [np.arange(width) for width in self.widths]
        if linear is not None:
            numbers = journal.kept_numbers()[:256]
            for side, measured in enumerate((journal.constraints, journal.equalities)):
                known = linear.columns_in(journal.rows(numbers), measured[numbers], bool(side))
                self._columns[side] = np.setdiff1d(self._columns[side], known)
        equal = np.repeat([False, True], [len(columns) for columns in self._columns])
        #: The number of columns that have a model.
        self.learned = 1 + len(equal)
        #: For each column after the cost, whether it is an equality.
        self.equal = equal if linear is None else np.append(equal, linear.equal)

    def table(self, numbers: np.ndarray, rows: np.ndarray, context: ef.Context) -> np.ndarray:
        """Of the evaluations with these numbers and rows. What is not finite is NaN."""
        journal, (inequalities, equalities) = context.journal, self._columns
        if not len(journal):
            return np.full((len(rows), 1 + len(self.equal)), np.nan)
        columns = [
            journal.cost[numbers, None],
            journal.constraints[numbers][:, inequalities],
            journal.equalities[numbers][:, equalities],
            *([context.linear.values(rows)] if context.linear is not None else []),
        ]
        table = np.hstack(columns)
        return np.where((np.abs(table) < 1e100) & (numbers[:, None] >= 0), table, np.nan)

    def excess(self, table: np.ndarray) -> np.ndarray:
        """By how much each constraint is missed, in one row of a table or in several."""
        values = table[..., 1:]
        return np.where(self.equal, np.abs(values), np.maximum(values, 0))


def _widths(journal: ef.Journal) -> list[int]:
    return [journal.constraints.shape[1], journal.equalities.shape[1]]


def is_penalised(cost: np.ndarray, is_feasible: np.ndarray) -> bool:
    """Whether infeasible rows cost far more than feasible ones, as under a user's own penalty."""
    inside, outside = cost[is_feasible & np.isfinite(cost)], cost[~is_feasible]
    if min(len(inside), len(outside)) < 3:
        return False
    low, high = np.quantile(inside, [0.1, 0.9])
    return bool(np.mean(outside < high + 3 * (high - low)) < 0.3)


class ModellingSearch(ef.Search):
    """Keeps a copy of its first part, a fitted model, for each output that must be learned.

    In a portfolio it sits out for as long as the run shows no constraints.
    """

    remembers: ClassVar[tuple[str, ...]] = ("outputs",)

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts: list[Any] = [fitted_model(self.options.model, self)]
        self.outputs: Outputs = None  # type: ignore[assignment]
        self.models: list[ef.FittedModel] = []

    def adopt(self, named: ef.Plugin) -> bool:
        """It takes options for its own model, and leaves all else to the members beside it."""
        return type(named) is type(self.parts[0]) and super().adopt(named)

    def check_space(self, space: Any) -> None:
        """Raise an `InputError` if this space is beyond its limits."""

    def can_take(self, space: ef.Space) -> bool:
        """Whether `check_space` passes."""
        try:
            self.check_space(space)
        except ef.InputError:
            return False
        return True

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        self._setting = setting

    def sees_constraints(self, context: ef.Context) -> bool:
        """Whether some were given, or the objective has returned some."""
        return self._setting.given_constraints > 0 or context.has_constraints

    def renew_outputs(self, context: ef.Context) -> bool:
        """Begin with new models if the journal has new columns. Returns whether it has."""
        if self.outputs is not None and self.outputs.widths == _widths(context.journal):
            return False
        self.outputs = Outputs(context)
        self.models = [self.new_model() for _ in range(self.outputs.learned)]
        return True

    def new_model(self) -> ef.FittedModel:
        """One that has seen nothing."""
        return copy.deepcopy(self.parts[0])

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | {"models": [model.get_state() for model in self.models]}

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self.models = [self.new_model() for _ in state["models"]]
        for model, stored in zip(self.models, state["models"], strict=True):
            model.set_state(stored)
