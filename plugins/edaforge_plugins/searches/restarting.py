"""The search `restarting`."""

import copy
import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import edaforge as ef

_IDLE_ROWS_PER_VARIABLE = 4


@ef.storable
@dataclass
class Attempt:
    """The search since it last started afresh."""

    #: The restarts before it, and the population that it was given; None for its own choice.
    number: int = 0
    population: int | None = None
    proposals: int = 0
    spent: int = 0
    best: ef.Population | None = None
    #: The generations, and their rows, since `best` improved.
    idle_generations: int = 0
    idle_rows: int = 0

    def record(self, outcomes: ef.Outcomes, is_generation: bool) -> None:
        self.spent += outcomes.spent
        self.idle_generations += is_generation
        self.idle_rows += len(outcomes.evaluated)
        if len(best := outcomes.evaluated.best(1)) and (not self.best or best.beats(self.best)[0]):
            self.best, self.idle_generations, self.idle_rows = best, 0, 0


class Restarting(ef.Search):
    """Starts a search afresh, with a larger population, when it has finished or stalled.

    No size has to be chosen: the attempts that were too small cost about as much as the last.
    The search forgets all that it `remembers`, and is prepared again with the new population.
    A subclass may override `has_stalled` and `next_population`.
    """

    name = "restarting"
    domains: ClassVar[tuple[str, ...] | None] = None
    remembers: ClassVar[tuple[str, ...]] = ("attempt", "_last_model", "_last_trust")

    @dataclass(frozen=True)
    class Options:
        search: Any = ef.option("eda", "The search to restart: a name or an object.")
        factor: float = ef.option(
            2.0, "Each population over the one before.", minimum=1, maximum=100
        )
        patience: int | None = ef.option(
            None,
            "Generations without a gain that make a stall; 0 waits for the search to finish. "
            "None is 6 more than the root of n, with at least 4 n rows.",
            minimum=0,
        )
        restarts: int | None = ef.option(None, "The most restarts.", minimum=0)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.parts = [part.for_one_run() for part in ef.instantiate(self.options.search)]
        if len(self.parts) != 1 or not isinstance(self.parts[0], ef.Search):
            raise ef.PluginError(
                f"Option 'search' of '{self.name}' must be one search, not {self.options.search!r}."
            )
        self.attempt = Attempt()
        #: The model of the attempt before, which stands until the new one has its own.
        self._last_model: ef.Model | None = None
        self._last_trust: float | None = None

    @property
    def search(self) -> ef.Search:
        """The search that is restarted."""
        return self.parts[0]

    def prepare(self, setting: ef.Setting) -> None:
        super().prepare(setting)
        self._setting = setting
        self._fresh_states = [copy.deepcopy(part.get_state()) for part in self.search.with_parts()]

    def has_stalled(self, context: ef.Context) -> bool:
        """After each proposal's outcomes: whether to give up a search that has not finished."""
        attempt, patience, n = self.attempt, self.options.patience, context.space.n
        if patience is not None:
            return 0 < patience <= attempt.idle_generations
        is_long = attempt.idle_rows >= _IDLE_ROWS_PER_VARIABLE * n
        return is_long and attempt.idle_generations >= 6 + math.isqrt(n)

    def next_population(self, size: int, context: ef.Context) -> int:
        """The population that follows one of `size`, which is 0 for a search that has none."""
        return ef.grown_population(size, self.options.factor, context.space)

    def _may_restart(self) -> bool:
        """A search that finishes before it proposes anything would do so again."""
        most = self.options.restarts
        return self.attempt.proposals > 0 and (most is None or self.attempt.number < most)

    def status(self, context: ef.Context) -> ef.Status:
        status = ef.Status(**vars(self.search.status(context)))
        status.restarts += self.attempt.number
        if status.finished and self._may_restart():
            status.finished, status.waiting, status.share = False, False, status.share or 1.0
        if status.model is None:
            status.model, status.trust = self._last_model, self._last_trust
        return status

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._may_restart() and self.search.status(context).finished:
            self._restart(context)
        proposal = ef.proposal_from(self.search, count, context)
        self.attempt.proposals += 1
        memo = [self.attempt.number, proposal.is_generation, proposal.memo]
        return ef.Proposal(proposal.rows, memo, proposal.source, proposal.is_generation)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        number, is_generation, memo = outcomes.memo
        if number != self.attempt.number:
            return  # the search that proposed them is gone, and the journal has them
        self.attempt.record(outcomes, is_generation)
        own = ef.Outcomes(
            outcomes.evaluated, outcomes.numbers, outcomes.spent, memo, outcomes.unasked
        )
        self.search.tell(own, context)
        if self._may_restart() and self.has_stalled(context):
            self._restart(context)

    def _restart(self, context: ef.Context) -> None:
        status = self.search.status(context)
        if status.model is not None:
            self._last_model, self._last_trust = status.model, status.trust
        size = self.next_population(status.population_size, context)
        self.attempt = Attempt(self.attempt.number + 1, size or None)
        self._begin_attempt()

    def _begin_attempt(self) -> None:
        for part, state in zip(self.search.with_parts(), self._fresh_states, strict=True):
            if state:
                part.set_state(copy.deepcopy(state))
        population = self.attempt.population or self._setting.population
        self.search.prepare(
            dataclasses.replace(self._setting, population=population, restarts=self.attempt.number)
        )

    def set_state(self, state: Mapping[str, Any]) -> None:
        """The search is prepared as it was for this attempt. The run then restores its state."""
        super().set_state(state)
        self._begin_attempt()
