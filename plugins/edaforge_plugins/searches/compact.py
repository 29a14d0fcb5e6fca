"""The search `compact`."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

import edaforge as ef
from edaforge.models.arrays import offsets_of
from edaforge.models.dag import Dag


class Compact(ef.Search):
    """The compact GA: frequencies stand for a population of M, and two rows compete at a time.

    Where they differ, the winner's state gains 1 / M from the loser's. The first row wins a tie.
    The search ends when each variable has one state left. From Harik, Lobo and Goldberg, "The
    Compact Genetic Algorithm".
    """

    domains = ("discrete",)
    remembers = ("_shares", "_model", "_pair", "_is_waiting")

    @dataclass(frozen=True)
    class Options:
        population: int | None = ef.option(
            None,
            "The simulated population; none is 3 √n log n, and at least 50.",
            minimum=2,
            maximum=1e9,
        )

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        space = self._space = cast(ef.Categorical, setting.space)
        default = max(math.ceil(3 * math.sqrt(space.n) * math.log(space.n)), 50)
        self._size = setting.population or self.options.population or default
        self._first, self._dag = offsets_of(space.states)[:-1], Dag.empty(space.n)
        # Whole numbers keep the sums exact: a variable of r states shares out r M, in steps of r.
        self._totals = space.states * self._size
        self._shares = np.full(space.states.sum(), self._size)
        self._model: ef.Model | None = None
        self._pair: ef.Population | None = None
        self._is_waiting = False

    def status(self, context: ef.Context) -> ef.Status:
        return ef.Status(
            finished=self._pair is not None and np.count_nonzero(self._shares) == len(self._first),
            waiting=self._is_waiting,
            model=self._model,
            population=self._pair,
            selected=self._pair,
            population_size=self._size,
        )

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        """A pair or, while that is pending, further pairs from the same frequencies."""
        is_generation, self._is_waiting = not self._is_waiting, True
        shape = (2 if is_generation else count + count % 2, len(self._first))
        draws = (context.rng.random(shape) * self._totals).astype(np.int64)
        places = self._shares.cumsum().searchsorted(draws + self._first * self._size, "right")
        rows = (places - self._first).astype(context.space.dtype)
        return ef.Proposal(rows, memo=is_generation, is_generation=is_generation)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        space, rows = self._space, outcomes.evaluated
        self._shares = self._shares.copy()  # a checkpoint may hold the old array
        self._is_waiting &= not outcomes.memo
        for start in range(0, len(rows) - 1, 2):
            if outcomes.numbers[start : start + 2].min() >= 0:
                self._pair = rows.take(slice(start, start + 2)).best(2)
                winner, loser = self._first + self._pair.x
                moved = np.minimum(space.states, self._shares[loser])
                self._shares[loser] -= moved
                self._shares[winner] += moved
        frequencies = self._shares / self._totals.repeat(space.states)
        self._model = ef.BayesianNetwork.from_arrays(space, self._dag, frequencies)
