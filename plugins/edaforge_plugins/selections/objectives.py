"""The selections that are named for several objectives."""

import edaforge as ef
from edaforge_plugins.selections.tournament import Tournament
from edaforge_plugins.selections.truncation import Truncation


class ParetoSelection(Truncation):
    """The best share by Pareto level, and within a level by crowding distance.

    That is what `truncation` does wherever there are several objectives.
    """


class CrowdedTournament(Tournament):
    """NSGA-II's tournament: the lower Pareto level wins, and then the larger crowding distance.

    That is what `tournament` does wherever there are several objectives.
    """


class DecompositionSelection(Truncation):
    """The best row for each of many evenly spread trade-offs, by weighted Chebyshev distance."""

    def select(self, population: ef.Population, context: ef.Context) -> ef.Population:
        count = max(round(self.options.fraction * len(population)), 1)
        return population.take(ef.best_for_trade_offs(population, count))
