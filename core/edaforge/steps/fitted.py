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

_DIFFERENCE = 1e-4  # of a number, or of 1 if that is more


class FittedModel(Plugin):
    """Predicts one output from a row. A subclass implements `fit` and `predict`.

    A search keeps one copy for each output that it models.
    """

    kind = "fitted-model"
    several_objectives = True
    #: How well it predicts rows that it was not fitted to: 0 for not at all, 1 for exactly.
    trust: float = 0.0
    #: Whether more random rows are likely to make it much better.
    is_learning: bool = False
    #: Whether `fit` also takes a column for each of several outputs, which `predict` then gives.
    takes_columns: bool = False

    def check_space(self, space: Any) -> None:
        """Before any evaluation: raise an `InputError` if this space is beyond its limits."""

    def focus(self, centre: np.ndarray, scale: np.ndarray, pairs: np.ndarray | None = None) -> None:
        """Say where the next fits matter most. A model of the whole space may ignore it.

        `scale` is each column's unit of distance from `centre`, and `pairs` are the only columns
        that need to interact; None for any.
        """

    @abstractmethod
    def fit(self, rows: np.ndarray, values: np.ndarray, context: Context) -> None:
        """Fit finite `values`, and measure `trust`. It may start from its last fit."""

    def fit_ranking(self, evaluated: Population, context: Context) -> None:
        """Fit the costs or, if they are several, infinite or of infeasible rows, the ranks."""
        cost = evaluated.cost
        is_plain = cost.ndim == 1 and np.isfinite(cost).all() and not evaluated.violation.any()
        self.fit(evaluated.x, evaluated.cost if is_plain else 1.0 * evaluated.ranks(), context)

    @abstractmethod
    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The value of each row."""

    def deviation(self, rows: np.ndarray) -> np.ndarray | None:
        """The standard deviation of each prediction, if the model knows it."""
        return None

    def forecast(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`predict` and `deviation` at once. The deviations are 0 if the model knows none."""
        deviations = self.deviation(rows)
        return self.predict(rows), np.zeros(len(rows)) if deviations is None else deviations

    def assuming(self, rows: np.ndarray) -> Self:
        """The model as it would be if these rows turned out as predicted: surer near them."""
        return self

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values`, its log likelihood in place of the values of the last fit.

        The rows have a deviation of 1, and only differences count. By default there are none.
        """
        return np.zeros(len(values))

    def derivatives(self, row: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The prediction at one row of numbers, with its gradient and its Hessian.

        By default they are differences of 2 n² + 2 n predictions.
        """
        sizes = _DIFFERENCE * np.maximum(np.abs(row), 1)
        steps, hessian = np.diag(sizes), np.empty((len(row), len(row)))

        def slopes(at: np.ndarray, first: int = 0) -> np.ndarray:
            ahead, behind = self.predict(at + steps[first:]), self.predict(at - steps[first:])
            return (ahead - behind) / (2 * sizes[first:])

        for i, step in enumerate(steps):
            change = slopes(row + step, i) - slopes(row - step, i)
            hessian[i, i:] = hessian[i:, i] = change / (2 * sizes[i])
        return float(self.predict(row[None])[0]), slopes(row), hessian

    def differences(self, row: np.ndarray, space: Any) -> tuple[np.ndarray, np.ndarray]:
        """For each variable of a discrete row and each state, what that change adds, and its doubt.

        By default they are differences of predictions, with no doubt.
        """
        gains, neighbours = np.zeros((space.n, space.states.max())), space.neighbours(row)
        changes = neighbours != row
        rises = self.predict(neighbours) - self.predict(row[None])
        gains[changes.argmax(axis=1), neighbours[changes]] = rises
        return gains, np.zeros(gains.shape)

    def pairs(self) -> np.ndarray | None:
        """The columns i < j that interact, with shape (pairs, 2), if the model has found out."""
        return None

    def terms(self) -> Terms | None:
        """The prediction as a sum of small terms, if it is one, or a rising function of one."""
        return None

    def level(self, value: float) -> float:
        """What the terms add up to where the prediction is `value`."""
        return value

    def for_one_run(self) -> Self:
        return copy.deepcopy(self)
