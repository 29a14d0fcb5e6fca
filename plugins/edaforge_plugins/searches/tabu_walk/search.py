"""Tabu walks that follow the run's best, and start anew when they find nothing."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.tabu_walk.walker import Score, Walker, beats, score_of

_LEAST_BATCH, _MOST_VALUES = 8, 1 << 24
# Small proposals use few evaluations best, and large ones save time. So a proposal has a row for
# every so many evaluations since the run last gained, up to a limit.
_IDLE_PER_ROW, _MOST_PROPOSED = 16, 512
_SWEEPS_PER_WALKER = 16  # that must have been spent for each, or no walk would get far
_SHAKEN = 0.3  # the share of the best row that is drawn anew, to start a walk from it


class TabuWalk(ef.Search):
    """Changes one variable at a time, and moves to any better row that the run finds.

    In a portfolio it goes first until it has climbed to a local optimum. Where one walker cannot
    keep enough evaluations going, as with many workers, several walk side by side.
    """

    name = "tabu-walk"
    domains = ("discrete",)
    remembers: ClassVar[tuple[str, ...]] = (
        "_idle",
        "_pending",
        "_record",
        "_proposed",
        "_has_peaked",
    )

    @dataclass(frozen=True)
    class Options:
        opening: float = ef.option(
            4.0, "The most sweeps for which its first climb goes before other searches.", minimum=0
        )
        tenure: float = ef.option(
            1.0, "The most steps for which a variable stays tabu, over the root of n.", minimum=0
        )
        patience: float = ef.option(
            1.0, "The steps without a gain after which a walk is given up, over n.", above=0
        )

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        #: The walkers that await no outcomes, the leader first. The others are in the memos.
        self._idle: list[Walker] = []
        self._pending = self._proposed = 0
        #: The best row that a walker has seen or been sent to.
        self._record: Score | None = None
        self._has_peaked = False

    def prepare(self, setting: ef.Setting) -> None:
        self._space = cast(ef.Categorical, setting.space)
        self._sweep_length = ef.Sweep.length(self._space)
        self._least_batch = setting.population or _LEAST_BATCH

    def status(self, context: ef.Context) -> ef.Status:
        # Noise hides the small gains of a climb, and every sweep seems to have some.
        sweeps = min(self.options.opening, 1) if context.noisy else self.options.opening
        is_opening = self._proposed < sweeps * self._sweep_length
        is_ready = self._idle or not self._pending
        return ef.Status(share=math.inf if is_opening and is_ready and not self._has_peaked else 1)

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        self._pending += 1
        if not len(context.journal) and not len(context.pending):
            given = 0 if context.x0 is None else len(context.x0)
            rows = self._space.sample(max(self._least_batch - given, 0), context.rng)
            return ef.Proposal(rows, memo=[])
        self._follow_best(context)
        walker_count, batch = self._layout(count, context)
        walkers = [self._next_walker(context) for _ in range(walker_count)]
        batches = [walker.propose(batch, self._space) for walker in walkers]
        self._proposed += sum(map(len, batches))
        memo = [(walker, len(rows)) for walker, rows in zip(walkers, batches, strict=True)]
        return ef.Proposal(np.concatenate(batches), memo)

    def _layout(self, count: int, context: ef.Context) -> tuple[int, int]:
        """The number of walkers in the next proposal, and the neighbours that each tries."""
        sweep, room = max(self._sweep_length, 1), max(_MOST_VALUES // self._space.n, 1)
        wanted = min((context.nfev - context.improved_at) // _IDLE_PER_ROW, _MOST_PROPOSED, room)
        batch = max(min(sweep // 8, _MOST_PROPOSED), min(wanted, sweep // 2), self._least_batch)
        # With many in flight, a small batch would come back no sooner than a large one.
        batch = min(max(batch, count, context.in_flight), sweep, room)
        return max(min(wanted // batch, self._proposed // (_SWEEPS_PER_WALKER * sweep)), 1), batch

    def _follow_best(self, context: ef.Context) -> None:
        if (best := context.best) is not None and beats(score_of(best), self._record):
            self._record = score_of(best)
            self._idle[:1] = [self._walker_at(best.x[0], context)]

    def _next_walker(self, context: ef.Context) -> Walker:
        space, rng = self._space, context.rng
        if self._idle:
            walker = self._idle.pop(0)
            if walker.steps - walker.record_step <= self.options.patience * space.n:
                return walker
        start = space.sample(1, rng)[0]
        if context.best is not None and rng.random() < 0.5:
            start = np.where(rng.random(space.n) < _SHAKEN, start, context.best.x[0])
        return self._walker_at(start, context)

    def _walker_at(self, start: np.ndarray, context: ef.Context) -> Walker:
        tenure = self.options.tenure * math.sqrt(self._space.n)
        return Walker(start, ef.Sweep(self._space, context.rng), tenure)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        self._pending -= 1
        start = 0
        for walker, count in outcomes.memo:
            walker.advance(outcomes.evaluated.take(slice(start, start + count)), context.rng)
            start += count
            self._has_peaked |= walker.steps > 0
            is_leading = self._record is None or not beats(self._record, walker.record)
            if is_leading:
                self._record = walker.record
            self._idle.insert(0 if is_leading else len(self._idle), walker)
