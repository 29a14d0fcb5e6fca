"""The replacement `generational`."""

from dataclasses import dataclass

import edaforge as ef


class Generational(ef.Replacement):
    """The offspring take the places of the worst parents, even of those that are better."""

    domains = None
    several_objectives = True

    @dataclass(frozen=True)
    class Options:
        fraction: float = ef.option(1.0, "The share that is replaced.", above=0, maximum=1)
        elites: int = ef.option(0, "The best parents that always survive.", minimum=0)

    options: Options

    def offspring_count(self, size: int) -> int:
        return max(min(round(self.options.fraction * size), size - self.options.elites), 1)

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        size = context.population_size
        # A restart plugin or a sampler may have bred another number than was asked for.
        staying = min(size - min(self.offspring_count(size), len(offspring)), len(parents))
        if len(offspring) > size - staying:
            offspring = offspring.best(size - staying)
        return parents.best(staying).join(offspring) if staying else offspring
