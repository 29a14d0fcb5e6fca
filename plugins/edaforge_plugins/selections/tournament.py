from dataclasses import dataclass

import edaforge as ef


class Tournament(ef.Selection):
    """Each selected row is the best of `size` rows drawn with replacement."""

    domains = None
    several_objectives = True

    @dataclass(frozen=True)
    class Options:
        size: int = ef.option(2, "Rows in each tournament.", minimum=1, maximum=1000)
        fraction: float = ef.option(0.5, "Tournaments per member.", above=0, maximum=1)

    options: Options

    def select(self, population: ef.Population, context: ef.Context) -> ef.Population:
        count = max(round(self.options.fraction * len(population)), 1)
        ranks = context.rng.integers(len(population), size=(self.options.size, count)).min(axis=0)
        return population.take(population.order()[ranks])
