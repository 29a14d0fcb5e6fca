from dataclasses import dataclass

import edaforge as ef


class Truncation(ef.Selection):
    """The best share of the population, best first."""

    domains = None
    several_objectives = True

    @dataclass(frozen=True)
    class Options:
        fraction: float = ef.option(0.5, "The share that is selected.", above=0, maximum=1)

    options: Options

    def select(self, population: ef.Population, context: ef.Context) -> ef.Population:
        return population.best(max(round(self.options.fraction * len(population)), 1))
