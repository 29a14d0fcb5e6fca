"""A population whose members take groups of linked variables from one another."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.linkage_mixing.kernels import Scratch, mix

_MOST_WITNESSES = 256  # the members over which correlations are measured
_LEAST_THRESHOLD = 0.2
_FROM_BEST, _MUTANTS = 0.05, 0.1
_MOST_IDLE_WEIGHT = 16
# Large proposals save time in a long run: one may have a row for every so many evaluations.
_PROPOSAL_GROWTH, _MOST_PROPOSED, _MOST_GAINS_PER_MEMBER = 32, 1024, 0.25
# The share of trials that gain is averaged over this many for each member. At the usual share,
# the search asks a portfolio for a share of 1.
_RATE_MEMORY, _USUAL_RATE, _LEAST_SHARE, _MOST_SHARE = 8, 0.04, 0.25, 3.0


class LinkageMixing(ef.Search):
    """Gives each member a group of linked variables from another, and keeps it if it is no worse.

    The group starts from one variable on which the two differ, and takes the next most correlated
    one while the mean correlation is above a random threshold (after Hsu and Yu, "Optimization by
    pairwise linkage detection, incremental linkage set, and restricted / back mixing: DSMGA-II").
    Each member first tries every change of one variable, which brings the correlations out.
    It finishes when its best member has long stopped gaining.
    """

    name = "linkage-mixing"
    domains = ("discrete",)
    remembers: ClassVar[tuple[str, ...]] = ("_members", "_sweep", "_trials", "_idle", "_gain_rate")

    @dataclass(frozen=True)
    class Options:
        population: int = ef.option(64, "The first population's size.", minimum=2, maximum=1e6)

    options: Options

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._members: ef.Population | None = None
        #: None until the first members have been proposed.
        self._sweep: ef.Sweep | None = None
        self._trials = 0
        #: The trials of each member since the best one gained.
        self._idle = 0.0
        self._gain_rate = 0.25

    def prepare(self, setting: ef.Setting) -> None:
        self._space = cast(ef.Categorical, setting.space)
        # With fewer members than are in flight, their trials would overtake one another.
        self._size = setting.population or max(self.options.population, setting.in_flight)
        self._patience = ef.Sweep.length(self._space) + math.isqrt(self._space.n) + 6

    def status(self, context: ef.Context) -> ef.Status:
        return ef.Status(
            finished=self._idle >= self._patience,
            waiting=self._members is None and self._sweep is not None,
            share=min(max(self._gain_rate / _USUAL_RATE, _LEAST_SHARE), _MOST_SHARE),
            population=self._members,
            population_size=self._size,
        )

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        if self._sweep is None:
            self._sweep = ef.Sweep(self._space, context.rng)
            return ef.Proposal(self._space.sample(self._size, context.rng))
        if self._members is None:
            return ef.Proposal(self._space.sample(count, context.rng), is_generation=False)
        size = len(self._members)
        count = self._batch_size(count, size, context)
        ages, parents = np.divmod(np.arange(self._trials, self._trials + count), size)
        self._trials += count
        rows = self._members.x[parents]
        is_mutant = (ages < len(self._sweep)) | (context.rng.random(count) < _MUTANTS)
        if not is_mutant.all():
            rows = mixed(rows, self._members.x, self._space, context)
        if len(self._sweep):
            # Each member goes round the moves from a place of its own.
            mutants = parents[is_mutant]
            moves = self._sweep.moves(ages[is_mutant] + mutants * len(self._sweep) // size)
            rows[is_mutant] = self._space.shifted(self._members.x[mutants], *moves)
        return ef.Proposal(rows, memo=parents)

    def _batch_size(self, count: int, size: int, context: ef.Context) -> int:
        """A member gets several trials at once where it is unlikely that two of them gain."""
        affordable = _MOST_GAINS_PER_MEMBER / max(self._gain_rate, 1e-9) * size
        wanted = int(min(context.nfev // _PROPOSAL_GROWTH, affordable, _MOST_PROPOSED))
        return max(wanted, count, size if context.in_flight == 1 else size // 4)

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        members, trials = self._members, outcomes.evaluated
        if outcomes.memo is None:
            # Starting points, and the best of a warm start, may be alike: they get up to half.
            given = outcomes.unasked and outcomes.unasked.best(self._size // 2)
            for others in filter(None, (given, members)):
                trials = trials.join(others)
            self._members = trials.best(self._size)
            return
        assert members is not None
        parents, size = outcomes.memo, len(members)
        # Few new rows mean that the population has converged.
        weight = min(len(trials) / max(outcomes.spent, 1), _MOST_IDLE_WEIGHT)
        has_gained = trials.beats(members.take(members.order()[:1])).any()
        self._idle = 0.0 if has_gained else self._idle + weight * len(trials) / size
        rivals = ef.Population(parents, members.cost[parents], members.violation[parents])
        news = min(len(trials) / (_RATE_MEMORY * size), 1)
        self._gain_rate += news * (float(trials.beats(rivals).mean()) - self._gain_rate)
        kept = (~rivals.beats(trials)).nonzero()[0]
        kept = kept[ef.rank_order(trials.cost[kept], trials.violation[kept])]
        kept = kept[np.unique(parents[kept], return_index=True)[1]]
        survivors = np.arange(size)
        survivors[parents[kept]] = size + kept
        self._members = members.join(trials).take(survivors)


def mixed(
    rows: np.ndarray, members: np.ndarray, space: ef.Categorical, context: ef.Context
) -> np.ndarray:
    """`rows`, each changed in place by a linked group from a random member."""
    rng, n = context.rng, space.n
    seeds, thresholds, choices, chances = rng.random((4, len(rows)))
    donors = members[(choices * len(members)).astype(np.int64)]
    if context.best is not None:
        donors[chances < _FROM_BEST] = context.best.x
    if len(members) > _MOST_WITNESSES:
        members = members[rng.choice(len(members), _MOST_WITNESSES, replace=False)]
    planes = ef.bit_planes(members.T, space)
    holders = np.empty((n, planes.shape[2]), np.uint64)
    scratch = Scratch(np.empty(n, np.int64), holders, np.empty(n), np.empty(n), np.empty(n))
    thresholds = _LEAST_THRESHOLD + (1 - _LEAST_THRESHOLD) * thresholds
    mix(rows, donors, planes, len(members), seeds, thresholds, scratch)
    return rows
