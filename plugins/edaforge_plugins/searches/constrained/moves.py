"""Moves of several variables at once that gain, and that are expected to keep the constraints."""

from typing import NamedTuple

import numpy as np

_MOST_CELLS = 1 << 11  # of the changes that are looked at, times the constraints


class Changes(NamedTuple):
    """Changes of one variable, with what each should add to the cost and the constraints."""

    variables: np.ndarray
    states: np.ndarray
    costs: np.ndarray
    deviations: np.ndarray
    #: (changes, constraints), in units of each constraint's usual change.
    loads: np.ndarray

    def promising(self, rng: np.random.Generator) -> "Changes":
        """As many as are quick to compare: the cheapest, the cheapest relief, and random ones."""
        most = max(_MOST_CELLS // max(self.loads.shape[1], 1), 192)
        if len(self.costs) <= most:
            return self
        hoped = self.costs + self.deviations * rng.standard_normal(len(self.costs))
        relief = np.where((self.loads < 0).any(axis=1), hoped, np.inf)
        picks = hoped.argsort(), relief.argsort(), rng.permutation(len(hoped))
        kept = np.unique([pick[: most // 3] for pick in picks])
        return Changes(*(part[kept] for part in self))


def compound_moves(
    centre: np.ndarray,
    changes: Changes,
    values: np.ndarray,
    equal: np.ndarray,
    lengths: np.ndarray,
    boldness: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row for each of `lengths`, with its expected violation and its hoped-for rise in cost.

    Each draws its own costs from their deviations. It begins with one change, more often a cheap
    one the lower `boldness` is. Then it mends what is violated, at the least cost for the relief,
    and takes gains that fit until it has its length. `values` are the constraints at the centre.
    """
    count, size = len(lengths), len(changes.costs)
    costs = changes.costs + changes.deviations * rng.standard_normal((count, size))
    costs += 1e-9 * (np.abs(costs).max() or 1.0) * rng.random(costs.shape)  # breaks ties
    rows, loads = np.tile(centre, (count, 1)), np.tile(values, (count, 1))
    rises, is_open = np.zeros(count), np.ones((count, size), bool)
    places = np.minimum(rng.geometric(1 / boldness, count) - 1, rng.integers(size, size=count))
    at, chosen = np.arange(count), np.take_along_axis(costs.argsort(), places[:, None], 1)[:, 0]
    for made in range(1, len(centre) + 1):
        rows[at, changes.variables[chosen]] = changes.states[chosen]
        loads[at] += changes.loads[chosen]
        rises[at] += costs[at, chosen]
        is_open[at] &= changes.variables != changes.variables[chosen, None]
        before = _violation(loads[at], equal)[:, None]
        after = _violation(loads[at, None] + changes.loads, equal)
        own, relief = costs[at], before - after
        is_mending = (relief > 1e-12) & is_open[at]
        is_gaining = (after == 0) & (own < 0) & is_open[at] & (made < lengths[at, None])
        prices = np.where(own > 0, own / np.maximum(relief, 1e-12), own * relief)
        scores = np.where(
            before > 0, np.where(is_mending, prices, np.inf), np.where(is_gaining, own, np.inf)
        )
        chosen = scores.argmin(axis=1)
        goes_on = scores[np.arange(len(at)), chosen] < np.inf
        if not len(at := at[goes_on]):
            break
        chosen = chosen[goes_on]
    return rows, _violation(loads, equal), rises


def _violation(loads: np.ndarray, equal: np.ndarray) -> np.ndarray:
    excess = np.where(equal, np.abs(loads), loads) if equal.any() else loads
    return np.maximum(excess - 1e-9, 0).sum(axis=-1)
