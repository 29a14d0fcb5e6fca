"""The search `neighbour-walk`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef

_FIRST_ROWS = 10
_ROWS_A_STEP = 4
#: The chance that a neighbour takes no further move.
_LAST_MOVE = 0.7


class NeighbourWalk(ef.Search):
    """Iterated local search, which knows a space only by its random neighbours.

    It moves to the best of a few neighbours unless that is worse. When it has stalled, it goes on
    from a few moves away from the run's best solution, and from further away after each failure.
    """

    domains = None
    remembers = ("_current", "_idle", "_failures", "_leg", "_best_seen_at")

    @dataclass(frozen=True)
    class Options:
        patience: int | None = ef.option(
            None, "Neighbours without a gain before it jumps; none is 100 + 2n².", minimum=1
        )

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        self._patience = self.options.patience or 100 + 2 * setting.space.n**2
        self._current: ef.Population | None = None
        self._idle = self._failures = self._best_seen_at = 0
        #: The number of jumps so far. Outcomes from before the last one are ignored.
        self._leg = 0

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        rng, count = context.rng, max(count, _ROWS_A_STEP)
        if self._current is not None:
            start, moves = self._current, rng.geometric(_LAST_MOVE, count)
        elif context.best is not None and self._failures <= context.space.n:
            start, moves = context.best, rng.integers(2, 4 + 2 * self._failures, count)
        else:
            return ef.Proposal(context.space.sample(max(count, _FIRST_ROWS), rng), self._leg)
        rows = start.x[:1].repeat(count, axis=0)
        for move in range(moves.max()):
            moving = moves > move
            rows[moving] = context.space.random_neighbours(rows[moving], rng)
        return ef.Proposal(rows, self._leg)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        if outcomes.memo == self._leg:
            self._step(outcomes.evaluated)
        if context.best is not None and context.improved_at > self._best_seen_at:
            self._best_seen_at, self._failures, self._idle = context.improved_at, 0, 0
            self._current = context.best  # it may be a start, or another search's find
        elif self._idle >= self._patience:
            self._current, self._idle, self._leg = None, 0, self._leg + 1
            self._failures = self._failures % (context.space.n + 1) + 1

    def _step(self, evaluated: ef.Population) -> None:
        best, current = evaluated.best(1), self._current
        gained = current is None or np.all(best.beats(current))
        self._idle = 0 if gained else self._idle + len(evaluated)
        if current is None or not np.all(current.beats(best)):
            self._current = best
