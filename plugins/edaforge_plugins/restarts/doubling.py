"""The restart policy `doubling`."""

import math
from dataclasses import dataclass

import edaforge as ef


class Doubling(ef.Restart):
    """Starts afresh with a larger population once the best member has stopped improving.

    No size has to be chosen: the searches that were too small cost about as much as the last.
    """

    remembers = ("best", "idle")
    #: The violation and cost of the best member, and the generations since it improved.
    best: list[float] | None = None
    idle: float = 0

    @dataclass(frozen=True)
    class Options:
        factor: float = ef.option(
            2.0, "Each population over the one before.", minimum=1, maximum=100
        )
        patience: int | None = ef.option(
            None, "Generations without a gain; none is 6 more than the root of n.", minimum=1
        )

    options: Options

    def plan(self, population: ef.Population, context: ef.Context) -> ef.Plan:
        size, n, first = context.population_size, context.space.n, population.order()[0]
        cost, violation = float(population.cost[first]), float(population.violation[first])
        if self.best is None or ef.is_better(cost, violation, self.best[1], self.best[0]):
            self.best, self.idle = [violation, cost], 0
        else:
            self.idle += 1
        if self.idle < (self.options.patience or 6 + math.isqrt(n)):
            return ef.Plan(population, size, size)
        self.best, self.idle = None, 0
        size = ef.grown_population(size, self.options.factor, context.space)
        return ef.Plan(None, size, size)
