"""A row's expected lead over the front, from a normal forecast of each objective."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtri

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation.promise import Factor, Promise
from edaforge_plugins.searches.bayesian_optimisation.scales import cost_scales
from edaforge_plugins.searches.fronts.leads import leads_over

_DRAWS = 16
#: A row that is this far behind the front still promises something, so that such rows compare.
_SOFTNESS = 0.003


class _Forecaster(NamedTuple):
    """A model on a scale of its own, with the rising costs that its levels stand for."""

    model: ef.FittedModel
    levels: np.ndarray
    costs: np.ndarray

    def draws(self, rows: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """A cost for each row and each of `normals`. Below the least, the scale is straight."""
        mean, deviation = self.model.forecast(rows)
        drawn, near = mean[:, None] + deviation[:, None] * normals, len(self.levels) // 4 + 1
        costs = np.interp(drawn, self.levels, self.costs)
        if near >= len(self.levels):
            return costs
        slope = (self.costs[near] - self.costs[0]) / max(self.levels[near] - self.levels[0], 1e-12)
        return costs + slope * np.minimum(drawn - self.levels[0], 0)


class FrontPromise(Promise):
    """The expected maximin improvement of Svenson and Santner (2016), by a few even draws."""

    def gain(self) -> Factor:
        seen, rng = self._seen, self._context.rng
        forecasters = [self._forecaster(index) for index in range(seen.costs.shape[1])]
        self.trust = float(np.mean([each.model.trust for each in forecasters]))

        def draws(rows: np.ndarray, normals: np.ndarray) -> np.ndarray:
            pairs = zip(forecasters, normals, strict=True)
            return np.column_stack([each.draws(rows, own).ravel() for each, own in pairs])

        zeros = np.zeros((len(forecasters), 1))
        costs = draws(seen.rows, zeros) if self._context.noisy else seen.costs
        leaders = rng.permutation(ef.front_positions(costs, 1.0 - seen.is_feasible))
        self.order = np.append(leaders, np.setdiff1d(self.order, leaders))
        front = costs[leaders]
        gauge = front if len(front) > len(forecasters) else costs[self.order[: len(costs) // 2 + 2]]
        if len(pending := self._pending):
            chances = sum((factor(pending) for factor in self._factors), np.zeros(len(pending)))
            front = np.vstack((front, draws(pending, zeros)[chances > np.log(0.5)]))
        front = ef.unit_costs(front, gauge)
        quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
        normals = rng.permuted(np.tile(quantiles, (len(forecasters), 1)), axis=1)

        def gain(rows: np.ndarray) -> np.ndarray:
            leads = leads_over(front, ef.unit_costs(draws(rows, normals), gauge)) / _SOFTNESS
            # The logarithm of a smooth max(lead, 0).
            logs = np.where(leads < -20, leads, np.log(np.logaddexp(0, leads.clip(-20))))
            return logsumexp(logs.reshape(len(rows), _DRAWS), axis=1)

        return gain

    def _forecaster(self, objective: int) -> _Forecaster:
        costs = self._seen.costs[:, objective]
        model, values = self.fitted(f"cost {objective}", cost_scales(costs))
        distinct, first = np.unique(costs, return_index=True)
        return _Forecaster(model, values[first], distinct)
