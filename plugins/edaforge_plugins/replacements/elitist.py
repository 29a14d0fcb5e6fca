import numpy as np

import edaforge as ef


class Elitist(ef.Replacement):
    """Merge parents and offspring and keep the best, best first.

    A parent wins a tie. That keeps the population varied for longer: on spin glasses, it ends a
    run short of the optimum less than half as often as the opposite rule.
    """

    domains = None
    several_objectives = True

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        cost = np.concatenate((parents.cost, offspring.cost))
        violation = np.concatenate((parents.violation, offspring.violation))
        survivors = ef.rank_order(cost, violation)[: context.population_size]
        x = ef.gather_rows(parents.x, offspring.x, survivors)
        return ef.Population(x, cost[survivors], violation[survivors])
