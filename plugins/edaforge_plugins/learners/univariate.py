"""Independent variables, learned afresh (UMDA) or incrementally (PBIL)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef
from edaforge.models.covariance import mean_and_scale
from edaforge.models.dag import Dag, DirectedModel


class Univariate(ef.Learner):
    """Each variable's frequencies, or its mean and variance.

    With a learning rate a, each of these is (1 - a) times that of the last model plus a times the
    estimate. The first model moves from uniform frequencies; on reals it is the estimate itself.
    """

    @dataclass(frozen=True)
    class Options:
        learning_rate: float = ef.option(
            1.0, "The weight of the new estimate against the last model.", above=0, maximum=1
        )
        smoothing: float = ef.option(
            1.0, "The count added to each state of a discrete variable.", minimum=0, maximum=1e12
        )

    domains = ("discrete", "real", "mixed")
    remembers = ("_restarts",)
    _restarts = 0

    def fit(self, data: np.ndarray, space: Any, context: ef.Context) -> ef.Model:
        rate, dag, last = self.options.learning_rate, Dag.empty(space.n), context.model
        if not (
            rate < 1
            and context.restarts == self._restarts
            and isinstance(last, DirectedModel)
            and not len(last.parent_indices)
            and last.space == space
        ):
            last = None
        self._restarts = context.restarts

        if space.domain == "mixed":
            fitted = ef.MixedNetwork.fit(data, space, dag, smoothing=self.options.smoothing)
            return fitted if rate == 1 else _blended(last, fitted, rate)

        if space.domain == "real":
            means, deviations = mean_and_scale(data, context.backend)
            if isinstance(last, ef.GaussianNetwork):
                means = last.means + rate * (means - last.means)
                deviations = np.sqrt((1 - rate) * last.deviations**2 + rate * deviations**2)
            return ef.GaussianNetwork.from_arrays(space, dag, np.empty(0), means, deviations)

        estimate = ef.BayesianNetwork.fit(
            data, space, dag, smoothing=self.options.smoothing, backend=context.backend
        )
        if rate == 1:
            return estimate
        uniform = (1 / space.states).repeat(space.states)
        before = last.probabilities if isinstance(last, ef.BayesianNetwork) else uniform
        blend = (1 - rate) * before + rate * estimate.probabilities
        return ef.BayesianNetwork.from_arrays(space, dag, blend)


def _blended(last: ef.Model | None, estimate: ef.MixedNetwork, rate: float) -> ef.MixedNetwork:
    tables = []
    for column, table in enumerate(estimate.tables):
        states = estimate.space.states[column]
        start = np.full_like(table, 1 / states) if states else table
        before = last.tables[column] if isinstance(last, ef.MixedNetwork) else start
        tables.append((1 - rate) * before + rate * table)
        if not states:
            tables[-1][0, 1] = np.hypot((1 - rate) ** 0.5 * before[0, 1], rate**0.5 * table[0, 1])
    return ef.MixedNetwork(estimate.space, estimate.dag, tables)
