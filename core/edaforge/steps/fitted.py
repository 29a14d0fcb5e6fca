"""A model of one output, objective or constraint, that a search can solve at no evaluation."""

from __future__ import annotations

import copy
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from edaforge.data.population import Population
from edaforge.plugin.base import Plugin
from edaforge.steps.context import Context

if TYPE_CHECKING:
    from edaforge.terms import Terms


class FittedModel(Plugin):
    """Predicts one output from a row. A subclass implements `fit` and `predict`.

    A search keeps one copy for each output that it models.
    """

    kind = "fitted-model"
    #: How well it predicts rows that it was not fitted to: 0 for not at all, 1 for exactly.
    trust: float = 0.0
    #: Whether more random rows are likely to make it much better.
    is_learning: bool = False

    def check_space(self, space: Any) -> None:
        """Before any evaluation: raise an `InputError` if this space is beyond its limits."""

    @abstractmethod
    def fit(self, rows: np.ndarray, values: np.ndarray, context: Context) -> None:
        """Fit finite `values`, and measure `trust`. It may start from its last fit."""

    def fit_ranking(self, evaluated: Population, context: Context) -> None:
        """Fit the costs or, if some are infinite or some rows infeasible, the ranks."""
        is_plain = np.isfinite(evaluated.cost).all() and not evaluated.violation.any()
        self.fit(evaluated.x, evaluated.cost if is_plain else 1.0 * evaluated.ranks(), context)

    @abstractmethod
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The value of each row."""

    def deviation(self, rows: np.ndarray) -> np.ndarray | None:
        """The standard deviation of each prediction, if the model knows it."""
        return None

    def terms(self) -> Terms | None:
        """The prediction as a sum of small terms, if it is one, or a rising function of one."""
        return None

    def level(self, value: float) -> float:
        """What the terms add up to where the prediction is `value`."""
        return value

    def for_one_run(self) -> Self:
        return copy.deepcopy(self)
