"""The replacements that are named for several objectives."""

import edaforge as ef
from edaforge_plugins.replacements.elitist import Elitist


class ParetoReplacement(Elitist):
    """NSGA-II's survival: of parents and offspring, whole Pareto levels, then the least crowded.

    That is what `elitist` does wherever there are several objectives.
    """


class DecompositionReplacement(ef.Replacement):
    """Of parents and offspring, the best for each of as many trade-offs as there are members."""

    several_objectives = True

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        everyone = parents.join(offspring)
        return everyone.take(ef.best_for_trade_offs(everyone, context.population_size))
