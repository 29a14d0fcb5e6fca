"""Local search on the fitness differences of a sum of terms."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edaforge.parallel.backend import Backend, even_slices
from edaforge.support.errors import InputError
from edaforge.terms.landscape import INDEX, Landscape, Sums, Walker, build_landscape

if TYPE_CHECKING:
    from edaforge.terms.sums import Terms

# The range of annealing, as shares of the mean rise out of a local minimum.
_HOT, _COLD = 0.3, 0.07
# Only the backend's choice of how to cut the work depends on this.
_SECONDS_PER_STEP = 2e-9


class Found(NamedTuple):
    """One row for each that was given, in the space's storage type, and the effort."""

    x: np.ndarray
    #: How many fitness differences were looked at.
    differences: int


class _Done(NamedTuple):
    rows: np.ndarray
    costs: np.ndarray
    differences: int


class FlipSearch:
    """Improves rows by changing one variable at a time, with no evaluation of the whole sum.

    No row gets worse, beyond rounding. Rows rank by their number of infinite terms first. The
    effort is counted, not timed, so a result depends on the arguments and `rng` (a generator or a
    seed) alone, whatever the backend.
    """

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._land = build_landscape(terms)

    def climb(self, xs: ArrayLike, rng: Any = None, backend: Backend | None = None) -> Found:
        """Take each row to a local minimum, where no change of one variable lowers the cost."""
        return self._found(self._cool(self._rows(xs), np.random.default_rng(rng), backend))

    def anneal(
        self,
        xs: ArrayLike,
        rng: Any = None,
        backend: Backend | None = None,
        *,
        sweeps: int = 200,
        heat: ArrayLike = 1.0,
    ) -> Found:
        """Simulated annealing, with `sweeps` offers to each variable, ending in a local minimum.

        The temperatures follow the size of the costs. `heat`, one number or one for each row,
        scales the first temperature: less keeps more of the start. Rows that have infinite terms
        are first annealed on the number of those.
        """
        rows, rng = self._rows(xs), np.random.default_rng(rng)
        heats = np.asarray(heat, np.float64)
        if heats.shape not in ((), (len(rows),)) or not ((heats > 0) & (heats < np.inf)).all():
            raise InputError("heat must be a positive number, or one for each row.")
        if not isinstance(sweeps, int | np.integer) or sweeps < 0:
            raise InputError(f"sweeps must be a whole number, at least 0, not {sweeps!r}.")
        differences, penalty = 0, self._land.penalty
        if self.terms.has_infinities:
            rows, costs, differences = self._cool(rows, rng, backend)
            stuck = costs > 0.75 * penalty  # the finite terms reach half of it at most
            freed = self._cool(rows[stuck], rng, backend, sweeps, 0.5 * penalty, 0.1 * penalty)
            rows[stuck] = freed.rows
            differences += freed.differences
        hot, cold = self._temperatures
        done = self._cool(rows, rng, backend, sweeps, hot * heats, np.minimum(cold, hot * heats))
        return self._found(done._replace(differences=differences + done.differences))

    def anneal_within(
        self,
        xs: ArrayLike,
        weights: Any,
        limits: np.ndarray,
        equal: np.ndarray,
        tolerances: np.ndarray,
        rng: Any = None,
        *,
        sweeps: int = 200,
        heat: ArrayLike = 1.0,
    ) -> Found:
        """As `anneal`, under limits on sums. A row that never comes within them all is left out.

        `weights` has a row for each limit, and a column for each state of each variable in turn.
        A sum may pass its limit by its tolerance and, if it is `equal`, fall short by no more.
        The walk crosses the limits freely, on an augmented Lagrangian whose prices it adapts.
        """
        from scipy.sparse import csc_array

        from edaforge.terms import flips

        rows, rng, land = self._rows(xs), np.random.default_rng(rng), self._land
        weights = csc_array(weights, dtype=np.float64)
        scales = abs(weights).sum(axis=1) / np.maximum((weights != 0).sum(axis=1), 1)
        scales = np.where(scales > 0, scales, 1.0)
        weights = csc_array(weights.multiply(1 / scales[:, None]))
        listed = weights.indptr.astype(INDEX), weights.indices.astype(INDEX), weights.data
        walker, queue, is_met = _new_walker(land), np.empty(self.terms.n, INDEX), []
        for row, share in zip(rows, np.broadcast_to(heat, len(rows)), strict=True):
            loads = weights[:, land.first_choice[:-1] + row].sum(axis=1) - limits / scales
            floats = loads, tolerances / scales + 1e-9, 0 * loads, np.where(equal, -np.inf, 0.0)
            sums, seed = Sums(*listed, *floats, np.ones(1)), rng.integers(0, 2**64, None, np.uint64)
            schedule = self._schedule_within(sweeps, share, rng)
            is_met.append(flips.anneal_within(land, walker, queue, sums, row, seed, schedule))
        return Found(rows[is_met].astype(self.terms.space.dtype), sweeps * rows.size)

    def _schedule_within(self, sweeps: int, heat: float, rng: np.random.Generator) -> np.ndarray:
        """Each sweep's temperature, stiffness, and change of a price for a unit of load."""
        (hot, cold), progress = self._temperatures, np.linspace(0, 1, sweeps)
        # Prices level the differences of the best rows, so those need more cold than usual.
        temperatures = np.geomspace(max(hot * heat, cold), cold * 0.3 ** rng.uniform(0, 3), sweeps)
        stiffness = temperatures * 0.2 * 10 ** rng.uniform(-0.5, 1)
        closing = 300 ** np.maximum(10 * progress - 9, 0)
        return np.column_stack((temperatures, stiffness * closing, 0.5 * stiffness * closing))

    def recombine(self, xs: ArrayLike, mates: ArrayLike, backend: Backend | None = None) -> Found:
        """Partition crossover: a row that is at least as good as each row and all of its mates.

        The variables on which two rows differ fall into groups that share no term, so the better
        side of each group can be chosen on its own (Tinós, Whitley and Chicano, "Partition
        crossover for pseudo-Boolean optimization"). `mates` has a row for each of `xs`, or a
        matrix of rows for each, which are taken in turn.
        """
        rows, given = self._rows(xs), np.asarray(mates)
        if given.ndim not in (2, 3) or len(given) != len(rows):
            raise InputError(f"Expected mates for {len(rows)} rows, not the shape {given.shape}.")
        turns = given.shape[1] if given.ndim == 3 else 1
        stacks = self._rows(given.reshape(-1, given.shape[-1]))
        stacks = stacks.reshape(len(rows), turns, self.terms.n)
        return self._found(self._map(_recombine, backend, 4 * turns, rows, stacks))

    def _rows(self, xs: ArrayLike) -> np.ndarray:
        return self.terms.space.check(xs, "the solutions").astype(np.uint16)

    def _found(self, done: _Done) -> Found:
        return Found(done.rows.astype(self.terms.space.dtype), done.differences)

    def _cool(
        self,
        rows: np.ndarray,
        rng: np.random.Generator,
        backend: Backend | None,
        sweeps: int = 0,
        hot: ArrayLike = 1.0,
        cold: ArrayLike = 1.0,
    ) -> _Done:
        temperatures = np.empty((len(rows), 2))
        temperatures[:, 0], temperatures[:, 1] = hot, cold
        seeds = rng.integers(0, 2**64, len(rows), np.uint64)
        lengths = np.full(len(rows), sweeps)
        return self._map(_anneal, backend, 4 + sweeps / 2, rows, seeds, temperatures, lengths)

    def _map(
        self, task: Callable[..., _Done], backend: Backend | None, passes: float, *by_row: Any
    ) -> _Done:
        rows, backend = by_row[0], backend or Backend()
        if not len(rows):
            return _Done(rows, np.empty(0), 0)
        seconds = len(rows) * passes * (self.terms.size + self.terms.n) * _SECONDS_PER_STEP
        parts = even_slices(len(rows), backend.parts_for(seconds))
        blocks = [[column[part] for column in by_row] for part in parts]
        done = backend.map(task, self._land, blocks, seconds=seconds)
        found, costs, differences = zip(*done, strict=True)
        return _Done(np.concatenate(found), np.concatenate(costs), sum(differences))

    @cached_property
    def _temperatures(self) -> tuple[float, float]:
        """The first and last temperature, from the rises out of a few local minima."""
        land, space, rng = self._land, self.terms.space, np.random.default_rng(0)
        samples = []
        for _ in range(min(8, 1 + 1000 // space.n)):
            walker = _new_walker(land)
            seeds = np.zeros(1, np.uint64)
            block = self._rows(space.sample(1, rng)), seeds, np.ones((1, 2)), [0]
            _anneal(land, block, walker)
            current = walker.choice_costs[land.first_choice[:-1] + walker.x]
            samples.append(walker.choice_costs - np.repeat(current, space.states))
        rises = np.concatenate(samples)
        rises = rises[(rises > land.tolerance) & (rises <= land.penalty / 2)]
        if not len(rises):
            return _HOT * land.penalty, _COLD * land.penalty
        small = float(np.quantile(rises, 0.1))
        return _HOT * rises.mean(), min(_COLD * rises.mean(), _HOT * small)


def _new_walker(land: Landscape) -> Walker:
    return Walker(*(np.empty_like(array) for array in land.origin))


def _anneal(land: Landscape, block: Any, walker: Walker | None = None) -> _Done:
    from edaforge.terms import flips

    starts, seeds, temperatures, sweeps = block
    rows, costs, queue = starts.copy(), np.empty(len(starts)), np.empty(starts.shape[1], INDEX)
    walker = walker or _new_walker(land)
    differences = flips.anneal(
        land, walker, queue, rows, seeds, temperatures, int(sweeps[0]), costs
    )
    return _Done(rows, costs, differences)


def _recombine(land: Landscape, block: Any) -> _Done:
    from edaforge.terms import flips

    starts, mates = block
    rows, costs, queue = starts.copy(), np.empty(len(starts)), np.empty(starts.shape[1], INDEX)
    marks = np.empty(len(queue), bool), np.empty(len(land.clauses.costs), bool)
    differences = flips.recombine(land, _new_walker(land), queue, *marks, rows, mates, costs)
    return _Done(rows, costs, differences)
