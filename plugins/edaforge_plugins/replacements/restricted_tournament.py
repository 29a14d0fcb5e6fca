"""The replacement `restricted-tournament`."""

from dataclasses import dataclass

import numpy as np

import edaforge as ef
from edaforge.compiled import kernel

_MOST_WINDOW = 64


class RestrictedTournament(ef.Replacement):
    """Each offspring competes with the most similar of a few random members, which keeps niches.

    From Harik, "Finding multimodal solutions using restricted tournament selection". Offspring i
    also meets member i, which some samplers breed it from. Similarity is the number of equal
    variables, and a tie in cost goes to the offspring.
    """

    domains = ("discrete",)
    several_objectives = True

    @dataclass(frozen=True)
    class Options:
        window: int | None = ef.option(
            None,
            "The members drawn; none is a twentieth of them, up to n and to 64.",
            minimum=1,
            maximum=1e6,
        )

    options: Options

    def replace(
        self, parents: ef.Population, offspring: ef.Population, context: ef.Context
    ) -> ef.Population:
        everyone, size = parents.join(offspring), context.population_size
        if len(parents) > size:
            everyone = parents.best(size).join(offspring)
        if len(everyone) <= size:
            return everyone
        window = self.options.window or max(min(size // 20, context.space.n, _MOST_WINDOW), 1)
        members, shuffled = np.arange(size), context.rng.permutation(size)
        starts = context.rng.integers(size, size=len(everyone) - size)
        _compete(everyone.x, everyone.ranks(), members, shuffled, starts, window)
        return everyone.take(members)


@kernel(_nrt=False, unroll=False)
def _compete(
    x: np.ndarray,
    ranks: np.ndarray,
    members: np.ndarray,
    shuffled: np.ndarray,
    starts: np.ndarray,
    window: int,
) -> None:
    """Each row past the members meets its own place, and a run of the `shuffled` places."""
    size = len(members)
    for newcomer in range(size, len(x)):
        row, position = x[newcomer], starts[newcomer - size]
        place = (newcomer - size) % size
        nearest, least = place, np.int32(len(row) + 1)
        for _ in range(min(window, size) + 1):
            other, differences = x[members[place]], np.int32(0)
            for column in range(len(row)):
                differences = np.int32(differences + (row[column] != other[column]))
            if differences < least:
                nearest, least = place, differences
            place, position = shuffled[position], position + 1 if position + 1 < size else 0
        if ranks[newcomer] <= ranks[members[nearest]]:
            members[nearest] = newcomer
