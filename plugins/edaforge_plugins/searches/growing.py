"""The search `growing`."""

from dataclasses import dataclass
from typing import Any

import edaforge as ef
from edaforge_plugins.searches.restarting import Restarting

MOST_NUMBERS = 4_000_000  # in one population
MOST_GROWTH = 512
COST_POWER = 0.75  # a search's evaluations grow about as its population to this power
SAFETY = 0.8  # the share of the remaining budget that the last large search is planned for
LEAST_FACTOR = 0.1  # with room for less than this share of the last population, searches are small
STALL = 30  # generations without a gain, for an EDA loop, which never says that it has finished
_USUAL = 0  # the size that leaves the choice to the search


class Growing(Restarting):
    """Starts a search afresh when it has finished, by turns with a larger population and the first.

    Large populations see through ruggedness, and many small searches find narrow basins. The idea
    is from Hansen, "Benchmarking a BI-Population CMA-ES on the BBOB-2009 Function Testbed". Given
    a budget, the last large population is sized to converge within it.
    """

    domains = ("real", "mixed")
    remembers = (*Restarting.remembers, "_first_size", "_large_size", "_large_cost", "_small_cost")

    @dataclass(frozen=True)
    class Options(Restarting.Options):
        search: Any = ef.option("guided-gaussian", "The search to restart: a name or an object.")
        factor: float = ef.option(4.0, "Each large population over the one before.", minimum=1)
        patience: int | None = ef.option(
            None,
            "Generations without a gain that make a stall; 0 waits for the search to finish. "
            "None is 30 for an EDA loop, and otherwise 0.",
            minimum=0,
        )
        small_share: float = ef.option(
            0.2, "The share of evaluations for small searches.", minimum=0, below=1
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._first_size = 0
        #: The latest large population, and the evaluations that its search took.
        self._large_size = self._large_cost = 0
        #: The evaluations of all small searches.
        self._small_cost = 0

    def around(self, search: ef.Search) -> ef.Search | None:
        if "search" in self.given_options or not isinstance(search, ef.Eda):
            return None
        wrapper = self.for_one_run()
        wrapper.parts = [search]
        return wrapper

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if not self.attempt.number and not self._first_size:
            self._first_size = self._large_size = self.search.status(context).population_size
        return super().ask(count, context)

    def has_stalled(self, context: ef.Context) -> bool:
        if self.options.patience is not None:
            return super().has_stalled(context)
        return isinstance(self.search, ef.Eda) and self.attempt.idle_generations >= STALL

    def next_population(self, size: int, context: ef.Context) -> int:
        attempt = self.attempt
        if attempt.population or not attempt.number:
            self._large_cost = attempt.spent
        else:
            self._small_cost += attempt.spent
        wants_small = self._small_cost < self.options.small_share * context.nfev
        if wants_small and not context.noisy and self._large_size > self._first_size:
            return _USUAL
        most = min(MOST_GROWTH * self._first_size, MOST_NUMBERS // context.space.n)
        factor = self._factor(context)
        size = 2 * round(min(factor * self._large_size, most) / 2)
        if size <= self._first_size and (factor < LEAST_FACTOR or self.options.factor == 1):
            return _USUAL
        # One that starts barely above the first still counts as large, and may grow as it goes.
        self._large_size = max(size, self._first_size + 2)
        return self._large_size

    def _factor(self, context: ef.Context) -> float:
        """The option, unless the budget has room for only one more large search."""
        factor = self.options.factor
        if context.max_evaluations is None:
            return factor
        room = SAFETY * (context.max_evaluations - context.nfev) / max(self._large_cost, 1)
        if room < factor**COST_POWER + factor ** (2 * COST_POWER):
            return max(room, 0) ** (1 / COST_POWER)
        return factor
