"""The search `front-bayesian`."""

from typing import TYPE_CHECKING

import edaforge as ef
from edaforge_plugins.searches.bayesian_optimisation.observations import Observations
from edaforge_plugins.searches.bayesian_optimisation.search import BayesianOptimisation

if TYPE_CHECKING:
    from edaforge_plugins.searches.bayesian_optimisation.promise import Promise


class FrontBayesian(BayesianOptimisation):
    """`bayesian-optimisation` with a model for each objective.

    A row's gain is its expected lead over the front: the amount by which all its costs could rise
    before another row dominates it.
    """

    name = "front-bayesian"
    several_objectives = True

    def prepare(self, setting: ef.Setting) -> None:
        if setting.objectives == 1:
            raise ef.PluginError(f"Search '{self.name}' needs several objectives.")
        super().prepare(setting)

    def promise(self, seen: Observations, context: ef.Context) -> "Promise":
        from edaforge_plugins.searches.fronts.promise import FrontPromise

        return FrontPromise(self.parts[0], self._outputs, seen, context)
