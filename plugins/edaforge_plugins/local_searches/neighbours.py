"""A local search for objectives that show nothing but their values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import edaforge as ef

_MOST_CENTRES = 8
_DRAWS_PER_ROW = 4


class Neighbours(ef.LocalSearch):
    """Appends rows that differ in one variable from the best members, and were never evaluated.

    A better neighbour becomes the next generation's centre, so the best row climbs. Once it has
    no untried neighbours, the next best rows get theirs tried.
    """

    domains = ("discrete",)

    @dataclass(frozen=True)
    class Options:
        share: float = ef.option(
            0.25, "The most rows to add, as a share of those sampled.", above=0, maximum=1000
        )

    options: Options

    def improve(self, xs: np.ndarray, context: ef.Context) -> np.ndarray:
        population, journal = context.population, context.journal
        if population is None:
            return xs
        wanted: list[np.ndarray] = []
        most = int(np.ceil(self.options.share * len(xs)))
        centres = {row.tobytes(): row for row in population.x[population.order()[:_MOST_CENTRES]]}
        seen = {row.tobytes() for row in context.space.check(xs)}
        for centre in centres.values():
            rows = _neighbours(centre, _DRAWS_PER_ROW * most, context.space, context.rng)
            for row in rows[journal.find(rows) < 0]:
                if len(wanted) < most and row.tobytes() not in seen:
                    seen.add(row.tobytes())
                    wanted.append(row)
            if len(wanted) == most:
                break
        return np.vstack((xs, *wanted))


def _neighbours(centre: np.ndarray, most: int, space: Any, rng: np.random.Generator) -> np.ndarray:
    """Up to `most` rows, in random order, that each change one variable."""
    sweep = ef.Sweep(space, rng)
    moves = sweep.laps * len(sweep)
    chosen = rng.choice(moves, min(most, moves), replace=False)
    return space.shifted(np.tile(centre, (len(chosen), 1)), *sweep.moves(chosen))
