"""The replacement `one-to-one`."""

import numpy as np

import edaforge as ef


class OneToOne(ef.Replacement):
    """Offspring i takes the place of member i unless it is worse. The survivors come best first.

    With a truncation that selects everyone, member i is the template of offspring i.
    """

    domains = None
    several_objectives = True

    def offspring_count(self, size: int) -> int:
        return size

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        everyone, size = parents.join(offspring), context.population_size
        if len(parents) == size:
            places = np.append(np.arange(size), np.arange(len(offspring)) % size)
            newest_first = -np.arange(len(everyone))
            contenders = np.lexsort((newest_first, everyone.ranks(), places))
            everyone = everyone.take(
                contenders[np.unique(places[contenders], return_index=True)[1]]
            )
        return everyone.best(size)
