from dataclasses import dataclass

import numpy as np

import edaforge as ef


class Annealing(ef.Search):
    """Simulated annealing on any space that has neighbours, with a fixed factor of cooling."""

    domains = None
    remembers = ("_current", "_temperature")

    @dataclass(frozen=True)
    class Options:
        temperature: float = ef.option(1.0, "The first temperature, in units of cost.", above=0)
        cooling: float = ef.option(0.995, "Its factor for each row.", above=0, maximum=1)

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        self._current: ef.Population | None = None
        self._temperature = self.options.temperature

    def ask(self, count: int, context: ef.Context) -> np.ndarray:
        if self._current is None:
            return context.space.sample(count, context.rng)
        return context.space.random_neighbours(self._current.x.repeat(count, axis=0), context.rng)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        # The rows come from the outcomes, so neither their order nor a repair can mislead it.
        rival, current = outcomes.evaluated.best(1), self._current
        allowance = self._temperature * context.rng.exponential()
        discounted = ef.Population(rival.x, rival.cost - allowance, rival.violation)
        if current is None or discounted.beats(current)[0]:
            self._current = rival
        self._temperature *= self.options.cooling ** len(outcomes.evaluated)

    def status(self, context: ef.Context) -> ef.Status:
        return ef.Status(population=self._current)
