"""The search `front-regions`."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

import edaforge as ef
from edaforge_plugins.searches.fronts.breeding import Breeder, breeder_for
from edaforge_plugins.searches.fronts.elite import Elite
from edaforge_plugins.searches.fronts.leads import leads_over, thinned

_FIRST_MEMBERS, _MOST_MEMBERS = 16, 150
#: A proposal has a row for every so many evaluations before it, within limits.
_EVALUATIONS_PER_ROW, _FEWEST_ROWS, _MOST_ROWS = 20, 10, 1000
#: The share of parents from the first Pareto level, and of moves that are drawn evenly.
_FROM_LEADERS, _EVEN_MOVES = 0.8, 0.4
#: What is left of a move's record, and of the share of rows that joined, after one proposal.
_MEMORY = 0.85
_LEAST_SHARE = 0.05
_TRIES = 4


class Pool(NamedTuple):
    """The parents of one proposal. The first `leaders` are on the front."""

    members: ef.Population
    leaders: int
    breeder: Breeder

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The positions of parents."""
        reach = np.where(rng.random(count) < _FROM_LEADERS, self.leaders, len(self.members))
        return (reach * rng.random(count) ** 1.3).astype(np.int64)


class FrontRegions(ef.Search):
    """Breeds from the journal's best rows, each within its own region of the front.

    On numbers a region's members give a Gaussian to draw from, and on categories the groups of
    variables to copy. The moves that have lately put rows furthest ahead are used the most.
    """

    name = "front-regions"
    domains: ClassVar[tuple[str, ...] | None] = None
    several_objectives = True
    remembers: ClassVar[tuple[str, ...]] = ("_elite", "_front", "_gains", "_uses", "_hit_rate")

    @dataclass(frozen=True)
    class Options:
        population: int | None = ef.option(
            None, "The members; by default they grow with the run.", minimum=2, maximum=2000
        )

    options: Options

    def prepare(self, setting: ef.Setting) -> None:
        if setting.objectives == 1:
            raise ef.PluginError(f"Search '{self.name}' needs several objectives.")
        self._first_rows = setting.population or _FIRST_MEMBERS + 2 * min(setting.space.n, 20)
        self._elite = Elite(setting.space, setting.objectives)
        #: The costs on the front as of the last proposal.
        self._front = np.empty((0, setting.objectives))
        #: For each move, the faded sums of its rows' leads and of their number.
        self._gains = self._uses = np.empty(0)
        self._hit_rate = 0.3

    def status(self, context: ef.Context) -> ef.Status:
        members = self._elite.members or None
        share = _LEAST_SHARE + self._hit_rate
        return ef.Status(
            share=share, population=members, selected=members, population_size=len(members or ())
        )

    def ask(self, count: int, context: ef.Context) -> ef.Proposal:
        lacking = self._first_rows - len(context.journal) - len(context.pending)
        if lacking > 0 or not len(context.journal):
            return ef.Proposal(context.space.sample(max(lacking, count), context.rng))
        pool = self.pool(context)
        return self.bred(pool, self.batch_size(count, context), context)

    def batch_size(self, count: int, context: ef.Context) -> int:
        """Larger proposals save time in a long run."""
        return max(min(context.nfev // _EVALUATIONS_PER_ROW, _MOST_ROWS), _FEWEST_ROWS, count)

    def pool(self, context: ef.Context) -> Pool:
        """The population, brought up to date, and as many further rows of a larger front."""
        elite, best = self._elite, context.best
        grown = _FIRST_MEMBERS + math.isqrt(len(context.journal) * (context.objectives - 1)) // 2
        elite.update(self.options.population or min(grown, _MOST_MEMBERS), context)
        members, leaders = elite.members, elite.leaders
        if best is not None and not best.violation[0] and np.isfinite(best.cost[0]).all():
            self._front = thinned(best.cost)
            if (spare := min(len(best) - (0 if context.noisy else leaders), len(members))) > 0:
                further = best.take(context.rng.choice(len(best), spare, replace=False))
                parts = members.take(slice(leaders)), further, members.take(slice(leaders, None))
                members, leaders = ef.Population.joined(parts), leaders + spare
        context.phases.end("select")
        return Pool(members, leaders, breeder_for(members.x, elite.in_units(members.cost), context))

    def bred(self, pool: Pool, count: int, context: ef.Context) -> ef.Proposal:
        """Children of the pool. One that is known already is moved on."""
        rng, breeder = context.rng, pool.breeder
        homes = pool.draw(count, rng)
        moves = rng.choice(len(breeder.moves), count, p=self._chances(len(breeder.moves)))
        rows = breeder.children(pool.members.x[homes], homes, moves)
        for _ in range(_TRIES):
            if not len(known := np.flatnonzero(context.journal.find(rows) >= 0)):
                break
            moves[known] = rng.integers(len(breeder.moves), size=len(known))
            rows[known] = breeder.children(rows[known], homes[known], moves[known])
        return ef.Proposal(rows, moves)

    def _chances(self, moves: int) -> np.ndarray:
        if len(self._gains) != moves:
            self._gains, self._uses = np.zeros(moves), np.zeros(moves)
        rates = self._gains / (self._uses + 1) + 1e-300
        return _EVEN_MOVES / moves + (1 - _EVEN_MOVES) * rates / rates.sum()

    def tell(self, outcomes: ef.Outcomes, context: ef.Context) -> None:
        if outcomes.memo is None:
            return
        gains, moves = self.gains_of(outcomes.evaluated), outcomes.memo
        shares = np.bincount(moves, gains, len(self._gains)) / (gains.sum() or 1.0)
        self._gains = _MEMORY * self._gains + shares * len(moves)
        self._uses = _MEMORY * self._uses + np.bincount(moves, minlength=len(self._uses))

    def gains_of(self, evaluated: ef.Population) -> np.ndarray:
        """Each row's lead, if it has one, over the front that it was proposed for."""
        elite = self._elite
        leads = leads_over(elite.in_units(self._front), elite.in_units(evaluated.cost))
        is_usable = (evaluated.violation == 0) & np.isfinite(evaluated.cost).all(axis=1)
        gains = np.where(is_usable, leads.clip(0, 1), 0.0)
        if not len(self._front):
            gains += evaluated.violation < elite.members.violation[elite.leaders - 1]
        self._hit_rate += (1 - _MEMORY) * (np.sum(gains > 0) / (len(gains) or 1) - self._hit_rate)
        return gains
